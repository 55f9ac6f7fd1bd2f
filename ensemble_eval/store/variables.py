"""The columns that a judge's prompt uses. Its verdict on a row rests on their values."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval.judges.abilities import ROW_TEXTS
from ensemble_eval.store.database import Database, as_list
from ensemble_eval.store.records import JudgeRecord
from ensemble_eval.store.rows import read_index
from ensemble_eval.tables import OWN_CRITERION

KEYS = ("task", "id")
"""The keys that a prompt may use. The others name the models, or a sample."""

_OWN_QUESTION = {OWN_CRITERION: OWN_CRITERION}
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


def keyed(database: Database, judge: JudgeRecord, subjects: pd.DataFrame) -> pd.Series:
    """For each subject, a ``second`` that also stands for the columns that the judge is shown."""
    second = subjects["second"].copy()
    if _asks_by_row(database, judge):
        index = read_index(database)
        names = [name for name in database.outcome.criteria if database.outcome.asked(name).by_row]
        own = subjects["row"].isin(index["row"][index["criterion"].isin(names)])
        second[own] = _numbers(database, _OWN_QUESTION, subjects[own])
    if judge.variables:
        second[:] = _numbers(database, judge.variables, subjects.assign(second=second))
    return second


def filled(
    database: Database, judge: JudgeRecord, subjects: pd.DataFrame, items: Sequence[Any]
) -> Sequence[Any]:
    """The subjects' items with the judge's columns, and each with its row's own question."""
    if _asks_by_row(database, judge):
        each = zip(items, each_values(database, _OWN_QUESTION, subjects), strict=True)
        items = [replace(x, criterion=x.criterion.asking(own[OWN_CRITERION])) for x, own in each]
    if judge.variables:
        each = zip(items, each_values(database, judge.variables, subjects), strict=True)
        items = [replace(item, columns=own) for item, own in each]
    return items


def _asks_by_row(database: Database, judge: JudgeRecord) -> bool:
    rubric = database.outcome.rubric
    return bool(rubric and rubric.by_row and not judge.by_correctness)


def _numbers(
    database: Database, variables: Mapping[str, str], subjects: pd.DataFrame
) -> NDArray[np.int64]:
    """Negative, so that none is the number of a text."""
    each = zip(subjects["second"].tolist(), each_values(database, variables, subjects), strict=True)
    said = (json.dumps([second, variables, own], sort_keys=True).encode() for second, own in each)
    return np.array(
        [-1 - int.from_bytes(blake2b(x, digest_size=7).digest()) for x in said], np.int64
    )


def _as_text(cell: Any) -> str:
    # A column of whole numbers is stored as floats where it has a gap.
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, list) and all(isinstance(line, str) for line in cell):
        return "\n".join(cell)
    return json.dumps(cell, ensure_ascii=False)
