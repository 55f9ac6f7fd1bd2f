"""The columns that a judge's prompt uses. Its verdict on a row rests on their values."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import pandas as pd

from ensemble_eval.judges.abilities import ROW_TEXTS
from ensemble_eval.store.database import Database, as_list

KEYS = ("task", "id")
"""The keys that a prompt may use. The others name the models, or a sample."""

_SIDE = re.compile(r"(?<=[_ ])[ab12]$", re.IGNORECASE)
_OTHER_SIDE = str.maketrans("abAB12", "baBA21")
_ROWS_AT_ONCE = 5000


def _read(
    database: Database, variables: Mapping[str, str], rows: Sequence[int], swapped: Sequence[bool]
) -> list[dict[str, str]]:
    """In a swapped pair, ``notes_a`` and ``notes_b`` change places."""
    columns = {name: column for name, column in variables.items() if column not in ROW_TEXTS}
    if not columns:
        return [{} for _ in rows]
    with database.reading():
        found = database.connection.execute(
            f"SELECT row, facts, bulk, {', '.join(KEYS)} FROM rows "
            "WHERE row IN (SELECT value FROM json_each(?))",
            (as_list(rows),),
        ).fetchall()
    cells = {
        row: json.loads(facts or "{}")
        | json.loads(bulk or "{}")
        | dict(zip(KEYS, keys, strict=True))
        for row, facts, bulk, *keys in found
    }
    others = {
        column: _SIDE.sub(lambda x: x[0].translate(_OTHER_SIDE), column)
        for column in columns.values()
    }

    def text(row: int, column: str, turned: bool) -> str:
        own = cells[row]
        return _as_text(own.get(others[column] if turned and others[column] in own else column))

    return [
        {name: text(row, column, turned) for name, column in columns.items()}
        for row, turned in zip(rows, swapped, strict=True)
    ]


def each_values(
    database: Database, variables: Mapping[str, str], subjects: pd.DataFrame
) -> Iterator[dict[str, str]]:
    """The ``Item.columns`` of each subject, by its ``row`` and ``side``."""
    for start in range(0, len(subjects), _ROWS_AT_ONCE):
        part = subjects.iloc[start : start + _ROWS_AT_ONCE]
        yield from _read(database, variables, part["row"].tolist(), list(part["side"] == "b"))


def keyed(database: Database, variables: Mapping[str, str], subjects: pd.DataFrame) -> list[int]:
    """For each subject, a ``second`` that also stands for what the variables hold."""
    pairs = zip(
        subjects["second"].tolist(), each_values(database, variables, subjects), strict=True
    )
    said = (json.dumps([second, variables, own], sort_keys=True).encode() for second, own in pairs)
    return [-1 - int.from_bytes(blake2b(text, digest_size=7).digest()) for text in said]


def _as_text(cell: Any) -> str:
    # A column of whole numbers is stored as floats where it has a gap.
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, list) and all(isinstance(line, str) for line in cell):
        return "\n".join(cell)
    return json.dumps(cell, ensure_ascii=False)
