"""Records that lie under keys, as the rows of one table."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ensemble_eval.readers.chat_columns import is_a_conversation
from ensemble_eval.readers.conversations import is_conversation
from ensemble_eval.readers.records import Numbered, Record, table_in
from ensemble_eval.readers.replies import replies_in
from ensemble_eval.readers.schemas import ANSWERS, GRADES, Schema, plain
from ensemble_eval.readers.source import Source

KEY = "key"
"""The column of the key that a record lay under. Deeper keys are ``key_2`` and so on."""

_LABEL_STUDIO = "annotations"
_NAMING = ("id", "question", "model", "repeat")


def unnested(
    records: Iterable[Numbered], schema: Schema, columns: Mapping[str, str], source: Source
) -> Iterator[Numbered]:
    """The file's rows. Its first record shows whether they lie deeper."""
    records = iter(records)
    first = list(itertools.islice(records, 2))
    records = itertools.chain(first, records)
    if path := columns.get("records"):
        records = ((place, _at(path, record, source), size) for place, record, size in records)
    walk = _Walk(_marks(schema, columns), "messages" in schema.fields)
    if len(first) == 1 and source.one_object:
        yield from _numbered(walk.document(next(records)[1], source))
    elif len(first) > 1 and _under_their_ids(first[0][1], first[1][1]):
        for place, record, size in records:
            yield from ((place, row, size) for row in _by_id(record))
    elif path or (first and walk.goes_deeper(first[0][1])):
        source.unnested = True
        for place, record, size in records:
            rows = list(walk.rows(record, {}, ())) or [record]
            yield from ((place, row, size // len(rows)) for row in rows)
    else:
        yield from records


def _under_their_ids(one: Any, other: Any) -> bool:
    """Whether two lines are each one record, under a key of its own."""
    return (
        all(isinstance(line, dict) and len(line) == 1 for line in (one, other))
        and all(isinstance(cell, dict) for cell in (*one.values(), *other.values()))
        and one.keys() != other.keys()
    )


def _by_id(line: Any) -> list[Any]:
    if not isinstance(line, dict):
        return [line]
    return [{"id": key} | cell if isinstance(cell, dict) else cell for key, cell in line.items()]


def _numbered(rows: list[Any]) -> Iterator[Numbered]:
    return ((place, row, 0) for place, row in enumerate(rows, 1))


def _marks(schema: Schema, columns: Mapping[str, str]) -> list[set[str]]:
    """The sets of keys by which a record is known. It has all the keys of one of them."""

    def names(field: str) -> set[str]:
        given = columns.get(field, "")
        if not given:
            return set(schema.names(field, rarer=True)) if field in schema.fields else set()
        return {plain(given), plain(given.split("+")[0].split(".")[0])}

    if "response" not in schema.fields:
        return [{name} for field in {*schema.fields} - {"task", "model"} for name in names(field)]
    if columns.get("response"):
        return [{name} for name in names("response")]
    grades = [name for field in GRADES if columns.get(field) for name in names(field)]
    return [{name} for name in (*names("response"), *grades)] + [
        {"answer", name} for name in names("references")
    ]


def _at(path: str, value: Any, source: Source) -> Any:
    for step in path.split("."):
        if not isinstance(value, dict) or step not in value:
            raise source.error(f"--columns names the records {path!r}, but there is no {step!r}.")
        value = value[step]
    return value


def _nests(value: Any) -> bool:
    is_list = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
    return is_list or (isinstance(value, dict) and bool(value))


class _Walk:
    def __init__(self, marks: list[set[str]], chats: bool) -> None:
        self._marks, self._known, self._chats = marks, set().union(*marks), chats

    def _is_chat(self, value: Record) -> bool:
        """A conversation may also be the prompt of the records that lie beside it."""
        if not self._chats or not is_a_conversation(value):
            return False
        others = (cell for cell in value.values() if not is_conversation(cell))
        return not any(isinstance(cell, list) and self._holds_records(cell) for cell in others)

    def _is_record(self, value: Record) -> bool:
        """A mark such as ``predictions`` may also be the key that the records lie under."""
        keys = {
            plain(key)
            for key, cell in value.items()
            if plain(key) in self._known and not self._holds_records(cell)
        }
        return any(mark <= keys for mark in self._marks) or self._is_chat(value)

    def _holds_records(self, value: Any) -> bool:
        return _nests(value) and any(
            map(self._has, value if isinstance(value, list) else value.values())
        )

    def _is_row(self, value: Any) -> bool:
        return isinstance(value, dict) and self._is_record(value)

    def _has(self, value: Any) -> bool:
        return self._is_row(value) or self._holds_records(value)

    def goes_deeper(self, record: Any) -> bool:
        if not isinstance(record, dict) or _LABEL_STUDIO in record:
            return False
        if any(mark <= {*map(plain, record)} for mark in self._marks) or self._is_chat(record):
            return False
        # One object inside a record is a part of it, which a dotted path can reach.
        rows = list(itertools.islice(self.rows(record, {}, ()), 2))
        listed = any(
            isinstance(cell, list) and self._holds_records(cell) for cell in record.values()
        )
        return len(rows) > 1 or (bool(rows) and (listed or all(map(_nests, record.values()))))

    def document(self, value: Any, source: Source) -> list[Any]:
        """The rows of a file that is one value. Its other fields are summaries, and no row's."""
        if not isinstance(value, dict):
            return value if isinstance(value, list) else [value]
        if self._is_chat(value) or (self._chats and replies_in(value.get("response"))):
            return [value]
        table = table_in(value) or []
        if _LABEL_STUDIO in value or self._is_record(value):
            return table or [value]
        nested = {key: cell for key, cell in value.items() if _nests(cell)}
        shared = {key: value[key] for key in ("task", "model") if key in value.keys() - nested}
        rows = list(self.rows(nested, shared, ()))
        # A table that is plain but for its wrapper is taken as it stands.
        groups = (row for row in table if not self._is_row(row) and self._holds_records(row))
        source.unnested = bool(rows) and (any(groups) or not any(map(self._is_row, table)))
        if source.unnested:
            return rows
        return table if rows else _likeliest(value, table)

    def rows(self, value: Any, above: Record, keys: tuple[str, ...]) -> Iterator[Any]:
        """The records in a value, with the fields and the keys that stand above them."""
        if self._is_row(value):
            yield _keyed(value, above, keys)
        elif isinstance(value, list):
            for number, cell in enumerate(value):
                # Several records under one question, with nothing to name them, are its samples.
                is_sample = _has_field(above, "id") and not _has_field(cell, *_NAMING)
                fields = {"repeat": number} | above if is_sample and self._is_row(cell) else above
                yield from list(self.rows(cell, fields, keys)) or [_keyed(cell, fields, keys)]
        elif isinstance(value, dict):
            yield from self._members(value, above, keys)

    def _members(self, value: Record, above: Record, keys: tuple[str, ...]) -> Iterator[Any]:
        inside = {key: cell for key, cell in value.items() if self._has(cell)}
        are_rows = len(inside) > 1 and all(map(self._is_row, inside.values()))
        # Among records under their keys, one with no mark is a faulty record and not a field.
        if are_rows and all(isinstance(cell, dict) for cell in value.values()):
            inside = value
        elif len(inside) > 1 and not are_rows:  # settings beside the records may name an "output"
            inside = {key: cell for key, cell in inside.items() if not self._is_row(cell)}
        fields = {key: cell for key, cell in value.items() if key not in inside}
        if not _has_field(fields, "id", "question", "references"):
            # A group's numbers are its totals, and no record's.
            fields = {
                key: cell for key, cell in fields.items() if not isinstance(cell, int | float)
            }
        above = above | fields
        for key, cell in inside.items():
            if not are_rows:
                yield from self.rows(cell, above, (*keys, key) if len(inside) > 1 else keys)
            elif "id" in cell or _has_field(above, "id", "question", "references"):
                yield _keyed(cell, above, (*keys, key))
            else:
                yield _keyed({"id": key} | cell, above, keys)


def _has_field(record: Any, *fields: str) -> bool:
    names = {name for field in fields for name in ANSWERS.names(field)}
    return isinstance(record, dict) and not names.isdisjoint(map(plain, record))


def _keyed(record: Any, above: Record, keys: tuple[str, ...]) -> Any:
    named = {f"{KEY}_{depth}" if depth > 1 else KEY: key for depth, key in enumerate(keys, 1)}
    return named | above | record if isinstance(record, dict) else record


def _likeliest(document: Record, table: list[Any]) -> list[Any]:
    """With no key that we know, the likeliest rows, so that a refusal can list their columns."""
    value: Any = document
    while isinstance(value, dict) and (inner := [cell for cell in value.values() if _nests(cell)]):
        value = max(inner, key=lambda cell: len(str(cell)))
    largest = value if isinstance(value, list) else [value]
    is_the_bulk = len(largest) >= len(table) and 2 * len(str(largest)) > len(str(document))
    return largest if is_the_bulk or not table else table
