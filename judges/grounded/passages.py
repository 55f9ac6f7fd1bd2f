"""A context as short passages that can each be read alone: sentences, rows or records."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ensemble_eval.judges.encoder.features.passages import size, windows

_LONGEST_PASSAGE = 56
_LONGEST_HEADER = 5
_FEWEST_ROWS = 3
_DEEPEST = 32
_ADDRESS = re.compile(r"https?://\S{30,}")
_WORD_JOINT = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_TIME_MARK = re.compile(r"(?<=\d{4}-\d\d-\d\d)T(?=\d\d:)")
# A full stop after an initial or a title ends no sentence.
_STOP = (
    r"[.!?](?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|Mt|Jr|Sr|vs|No|Co)\.)"
    r"(?<!\b(?:Mrs|Inc|Ltd|Sen|Rep|Gov|Gen|e\.g|i\.e)\.)(?<!\bProf\.)(?<!\bapprox\.)"
)
_SENTENCE = re.compile(rf"\S.*?(?:{_STOP}[\"”')*]{{0,2}}(?:\[\d+\])*(?= +[^a-z ])|$)", re.MULTILINE)
_RULE = re.compile(r"[\s|:+=-]*")
# Names that only say what a value is for in the file, not what it means.
_BARE_KEYS = {"name", "value", "text", "content", "page_content", "key"}


def passages(context: str) -> list[str]:
    """The passages in order, each once."""
    record = _record(context)
    blocks = re.split(r"\n\s*\n", context) if record is None else []
    found = [*_of_record(record, ()), *(text for block in blocks for text in _of_block(block))]
    parts = (part for text in found for part in windows(_ADDRESS.sub("", text), _LONGEST_PASSAGE))
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def sentences(text: str) -> list[str]:
    return _SENTENCE.findall(text)


def markdown_rows(lines: list[str]) -> list[tuple[str, str]]:
    """Each row of a Markdown table, as written and as a sentence. Other lines give none."""
    if len(lines) < _FEWEST_ROWS or not _RULE.fullmatch(lines[1]):
        return []
    rows = [line for line in lines if not _RULE.fullmatch(line)]
    shapes = set(map(_shape, rows))
    if len(shapes) != 1 or shapes.pop()[0] != "|":
        return []
    header = _cells(rows[0], "|")
    return [(row, _as_sentence(header, _cells(row, "|"))) for row in rows[1:]]


def _as_sentence(header: list[str], cells: list[str]) -> str:
    """The network learned from claims that are sentences, and doubts a bare list of cells."""
    named = [
        f"{name} {cell}".strip() if cell else "" for name, cell in zip(header, cells, strict=True)
    ]
    subject = cells[0] if any(map(str.isalpha, cells[0])) else named[0]
    rest = " and ".join(filter(None, named[1:]))
    return f"{subject} has {rest}." if subject and rest else subject or rest


def _record(text: str) -> Any:
    """The value of JSON or of Python's printing of it, and None for any other text."""
    text = text.strip().removeprefix("```json").strip("`").strip()
    if text[:1] + text[-1:] not in ("{}", "[]"):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return None if _is_too_deep(value) else value
    return None


def _is_too_deep(value: Any) -> bool:
    """Such a record is read as plain text, since each level is a call and a pass over the rest."""
    level = [value]
    for _ in range(_DEEPEST):
        nested = (each for each in level if isinstance(each, dict | list | tuple))
        level = [x for each in nested for x in (each.values() if isinstance(each, dict) else each)]
    return bool(level)


def _of_block(block: str) -> Iterator[str]:
    if (record := _record(block)) is not None:
        yield from _of_record(record, ())
        return
    lines = [line for line in block.splitlines() if not _RULE.fullmatch(line)]
    # One row under a header is a table only where Markdown's rule says so.
    fewest = 2 if len(lines) == 2 and markdown_rows(block.strip().splitlines()) else _FEWEST_ROWS
    for (separator, width), group in groupby(lines, _shape):
        rows = list(group)
        if width > 1 and len(rows) >= fewest and (table := _of_table(rows, separator)):
            yield from table
            continue
        for line in rows:
            record = _record(line)
            yield from sentences(line) if record is None else _of_record(record, ())


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line.strip().strip("|")], delimiter=separator))
    return [cell.strip() for cell in row]


def _shape(line: str) -> tuple[str, int]:
    """A row's separator and number of cells. Prose has a space after each comma."""
    found = re.search(r"[|\t]", line) or re.search(r"[,;](?! )", line)
    if not found or len(line) > csv.field_size_limit() or line.lstrip().startswith("{"):
        return "", 0
    return found[0], len(_cells(line, found[0]))


def _of_table(lines: list[str], separator: str) -> list[str]:
    header, *rows = (_cells(line, separator) for line in lines)
    if any(len(name.split()) > _LONGEST_HEADER for name in header):
        return []
    return [
        ", ".join(f"{name} {cell}".strip() for name, cell in zip(header, row, strict=True) if cell)
        for row in rows
    ]


def _of_record(value: Any, path: tuple[str, ...]) -> Iterator[str]:
    """Fields that fit together stay together, under the names that lead to them."""
    if value is None:
        return
    lead = f"{' '.join(path[-2:])}: " if path else ""
    if not isinstance(value, dict | list | tuple):
        yield from (lead + sentence for sentence in sentences(_flat(value)))
        return
    short: list[str] = []
    for name, child in _fields(value):
        text = f"{name} {_flat(child)}".strip()
        if size(text) > _LONGEST_PASSAGE:
            yield from _of_record(child, (*path, name) if name else path)
            continue
        # An item of a list of records, or a nested record, is a thing of its own.
        if short and (
            isinstance(child, dict) or size(" ".join([*short, text])) > _LONGEST_PASSAGE / 2
        ):
            yield lead + ", ".join(short)
            short = []
        short.append(text)
    if short:
        yield lead + ", ".join(short)


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    """Its parts that say something: not those left empty, links, or a named thing's row number."""
    if not isinstance(value, dict):
        return (("", child) for child in value if _is_stated(child))
    return (
        ("" if key in _BARE_KEYS else _WORD_JOINT.sub(" ", str(key)), child)
        for key, child in value.items()
        if _is_stated(child) and not (key == "id" and "name" in value and isinstance(child, int))
    )


def _is_stated(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(_fields(value))
    return value is not None and not _ADDRESS.fullmatch(str(value))


def _flat(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        return ", ".join(f"{name} {_flat(child)}".strip() for name, child in _fields(value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return _TIME_MARK.sub(" ", str(value))
