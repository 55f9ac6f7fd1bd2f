"""JSON and JSONL, one record at a time, and records gathered into tables."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import pandas as pd

from ensemble_eval.readers import limits
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.files import File
from ensemble_eval.readers.schemas import ANSWERS, plain
from ensemble_eval.readers.source import Source

Record = dict[str, Any]
Numbered = tuple[object, Any, int]
"""A row's number for messages, the row, and about how many characters it takes."""

# Python writes NaN where JSON has null, and people leave tabs inside strings.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_SPACE = re.compile(r"\S")


def parse(text: str, source: Source, row: object) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise limits.too_deep(source, row) from None
    except ValueError as error:
        raise source.error(_broken(error), row) from None
    return _checked(value, text, source, lambda: row)


def _checked(value: Any, text: str, source: Source, row: Callable[[], object]) -> Any:
    if text.count("[") + text.count("{") > limits.NESTING and limits.nests_too_deep(value):
        raise limits.too_deep(source, row())
    # A cut at a token limit can leave half of an emoji, which cannot be stored as UTF-8.
    if _SURROGATE.search(text):
        return _DECODER.decode(as_text(json.dumps(value, ensure_ascii=False)))
    return value


def _broken(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        return f"this is not valid JSON ({cause}). Mend the line or delete it."
    return "a number has thousands of digits. Put it in quotes."


def json_lines(file: File) -> Iterator[Numbered]:
    file.source.unit = "line"
    blank = 0
    for number, line in enumerate(file.lines(), 1):
        if text := line.strip(" \t\r\n\ufeff\x1a"):  # joined files have a mark in the middle
            yield number, parse(text, file.source, number), len(text)
        else:
            blank += 1
            limits.check_blank_rows(blank, file.source)


class JsonStream:
    """Walks a JSON document of any size, holding one of its records at a time.

    The streaming libraries refuse what real logs hold: ijson stops at NaN, which Python and
    Inspect write, and json-stream at half an emoji, which a token limit leaves.
    """

    def __init__(self, text: IO[str], name: str) -> None:
        self._text = text
        self._source = Source(name, "line")
        self._buffer = ""
        self._position = 0
        self._lines_passed = 0
        self.last_size = 0

    def _line(self, position: int) -> int:
        return self._lines_passed + self._buffer.count("\n", 0, position) + 1

    def _read_more(self) -> bool:
        more = self._text.read(max(1 << 20, len(self._buffer) - self._position))
        if more:
            self._lines_passed = self._line(self._position) - 1
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._position)):
            self._position = len(self._buffer)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def _expect(self, marks: str) -> str:
        mark = self.peek()
        if not mark or mark not in marks:
            problem = f"expecting {' or '.join(marks)}" if mark else "the file ends too early"
            raise self._source.error(
                f"this is not valid JSON ({problem}). Mend the file or write it again.",
                self._line(self._position),
            )
        self._position += 1
        return mark

    def value(self) -> Any:
        self.peek()
        while True:
            start = self._position
            try:
                value, end = _DECODER.raw_decode(self._buffer, start)
            except RecursionError:
                raise limits.too_deep(self._source, self._line(start)) from None
            except ValueError as error:
                at = getattr(error, "pos", start)
                cut_short = "Unterminated" in str(error) or at > len(self._buffer) - 16
                if cut_short and len(self._buffer) - start > limits.RECORD:
                    raise limits.record_too_long(self._source, self._line(start)) from None
                if cut_short and self._read_more():
                    continue
                raise self._source.error(_broken(error), self._line(at)) from None
            if end > len(self._buffer) - 3 and self._read_more():  # a number may go on
                continue
            if end - start > limits.RECORD:
                raise limits.record_too_long(self._source, self._line(start))
            self._position, self.last_size = end, end - start
            return _checked(
                value, self._buffer[start:end], self._source, partial(self._line, start)
            )

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        while self.peek() != closing:
            yield
            if self._expect("," + closing) == closing:
                return
        self._expect(closing)

    def entries(self) -> Iterator[None]:
        """Stops before each element of a list, which the caller then reads."""
        return self._entries("[", "]")

    def elements(self) -> Iterator[Numbered]:
        for number, _ in enumerate(self.entries(), 1):
            yield number, self.value(), self.last_size

    def members(self) -> Iterator[str]:
        """An object's keys. The caller reads each key's value before it asks for the next."""
        for _ in self._entries("{", "}"):
            key = self.value()
            self._expect(":")
            yield str(key)

    def skip(self, opening: bool = True) -> None:
        """Pass a value, which may be a list of any length or an object of such lists."""
        if self.peek() == "[":
            for _ in self.elements():
                pass
        elif self.peek() == "{" and opening:
            for _ in self.members():
                self.skip(opening=False)
        else:
            self.value()

    def find(self, key: str) -> bool:
        """Go to the value of ``key`` in the object that comes next."""
        for found in self.members():
            if found == key:
                return True
            self.skip()
        return False


@contextmanager
def json_stream(file: File) -> Iterator[JsonStream]:
    file.source.unit = "record"
    with file.guard(), file.text() as text:
        yield JsonStream(text, file.source.name)


def json_records(file: File) -> Iterator[Numbered]:
    """The records of JSONL or a JSON list."""
    source = file.source
    source.has_lists = True
    if _is_json_lines(file):
        source.format = source.format or "JSONL"
        yield from json_lines(file)
        return
    source.format = source.format or "JSON"
    with json_stream(file) as stream:
        while stream.peek() == "[":
            yield from stream.elements()
        number = 0
        while stream.peek():  # one object, or several printed one after another
            number += 1
            record = stream.value()
            source.one_object = number == 1 and not stream.peek()
            yield number, record, stream.last_size


def _is_json_lines(file: File) -> bool:
    first = re.split("[\r\n]", file.head().lstrip(), maxsplit=1)[0].strip()
    if first.startswith("[") or first == "{":
        return False
    if {".jsonl", ".ndjson"} & {suffix.lower() for suffix in file.path.suffixes}:
        return True
    file.source.unit = "line"
    lines = list(itertools.islice((line for line in file.lines() if line.strip()), 2))
    return len(lines) == 2 and lines[0].rstrip().endswith("}")


def table_in(document: Record) -> list[Any] | None:
    """The rows of an object that wraps a list of records, or that pandas wrote."""
    names, rows = document.get("columns"), document.get("data")
    if "annotations" in document and isinstance(rows, dict):  # one task of Label Studio
        return None
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(row, list) for row in rows)
    ):
        return [dict(zip(map(as_text, names), row, strict=False)) for row in rows]
    parts = list(document.values())
    lengths = {len(part) if isinstance(part, list) else 0 for part in parts}
    if len(parts) > 1 and len(lengths) == 1 and 0 not in lengths:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if columns := _beside_totals(document):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for key in parts[0]):
            return [{name: part.get(row) for name, part in document.items()} for row in parts[0]]
        return [part if "id" in part else {"id": key, **part} for key, part in document.items()]
    tables = [
        part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)
    ]
    if len(tables) == 1 and document.keys().isdisjoint(ANSWERS.names("response")):
        shared = {key: document[key] for key in ("task", "model") if key in document}
        return [shared | row if isinstance(row, dict) else row for row in tables[0]]
    return None


def _beside_totals(document: Record) -> Record:
    """A list for each column, where the object's other fields name no one question."""
    lists = {name: part for name, part in document.items() if isinstance(part, list)}
    others = set(map(plain, document.keys() - lists))
    if not others.isdisjoint([*ANSWERS.names("id"), *ANSWERS.names("question")]):
        return {}
    size = next((len(lists[name]) for name in lists if name in ANSWERS.names("response")), 0)
    columns = {name: part for name, part in lists.items() if len(part) == size > 1}
    return columns if len(columns) > 1 else {}


def batches(rows: Iterable[Numbered]) -> Iterator[tuple[list[object], list[Any]]]:
    """Row numbers and rows, in groups of bounded size."""
    numbers: list[object] = []
    batch: list[Any] = []
    characters = 0
    for number, row, size in rows:
        numbers.append(number)
        batch.append(row)
        characters += size
        if len(batch) >= limits.CHUNK_ROWS or characters >= limits.CHUNK_CHARACTERS:
            yield numbers, batch
            numbers, batch, characters = [], [], 0
    if batch:
        yield numbers, batch


def frame(numbers: list[object], records: list[Any], source: Source) -> pd.DataFrame:
    """Records as a table. No cell changes its type to suit its neighbours."""
    names: dict[str, Any] = {}
    for number, record in zip(numbers, records, strict=True):
        if not isinstance(record, dict):
            raise source.error(
                'this is not a record. Write each row as {"column": value, ...}.', number
            )
        names |= record
    limits.check_width(len(names), source)
    columns = {as_text(name): _column([record.get(name) for record in records]) for name in names}
    return pd.DataFrame(columns, range(len(records))).set_axis(numbers)


def _column(cells: list[Any]) -> pd.Series:
    column = pd.Series(cells, dtype=object)
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind == "string":
        return column.astype("str")
    return column.infer_objects() if kind == "floating" or None not in cells else column
