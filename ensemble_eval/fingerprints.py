"""Numbers that stand for a row's texts, so that rows can be compared without holding the texts."""

import json
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import pandas as pd

from ensemble_eval import attachments
from ensemble_eval.judges.last_answer import adds_nothing, as_asked
from ensemble_eval.judges.protocol import Message
from ensemble_eval.tables import MESSAGES

PREFIX = "fingerprint:"
QUESTION, KEY = f"{PREFIX}question", f"{PREFIX}references"


def fingerprints(table: pd.DataFrame, responses: Sequence[str]) -> pd.DataFrame:
    """Those of the question with its attachments, of the references with the choices, and of each
    response with its conversation, context and attachments. An empty or absent text has 0."""
    if QUESTION in table:
        return table[[QUESTION, KEY, *(PREFIX + name for name in responses)]]

    def texts(name: str) -> list[str]:
        return list(map(_text, table[name].tolist())) if name in table else [""] * len(table)

    # Spacing does not make another question, but it may make another answer.
    asked = [" ".join(question.split()) for question in questions(table, responses)]
    columns = {
        QUESTION: _together(asked, attachments.of_questions(table)),
        KEY: _together(texts("references"), texts("choices")),
    }
    # One id may be worded in several ways. Only its references show that they ask the same.
    unkeyed = ["" if key else text for key, text in zip(texts("references"), asked, strict=True)]
    beside = _together(_together(texts("context"), unkeyed), attachments.of_rows(table))
    for name in responses:
        pairs = zip(texts(name), beside, strict=True)
        columns[PREFIX + name] = [a.strip() and f"{a}\0{b}" for a, b in pairs]
        if MESSAGES[name] in table:
            rows = zip(_chats(table, name), texts("question"), texts(name), strict=True)
            whole = ["" if adds_nothing(*row) else json.dumps(row[0]) for row in rows]
            columns[PREFIX + name] = list(map(str.__add__, columns[PREFIX + name], whole))
    numbers = {name: np.array([*map(_number, cells)], np.int64) for name, cells in columns.items()}
    return pd.DataFrame(numbers, table.index)


def questions(table: pd.DataFrame, responses: Sequence[str] = tuple(MESSAGES)) -> list[str]:
    """Each row's question or, of a conversation, all the turns of its system and its user."""
    given = list(map(_text, table.get("question", pd.Series("", table.index)).tolist()))
    sides = [
        list(map(as_asked, _chats(table, name), given))
        for name in responses
        if MESSAGES[name] in table
    ]
    return ["\0".join(sorted({*own} - {""})) for own in zip(*sides, strict=True)] or given


def _chats(table: pd.DataFrame, response: str) -> list[Sequence[Message]]:
    return [cell if isinstance(cell, list) else () for cell in table[MESSAGES[response]].tolist()]


def _together(first: list[str], second: list[str]) -> list[str]:
    return [(a or b) and f"{a}\1{b}" for a, b in zip(first, second, strict=True)]


def _text(cell: object) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return "\0".join(map(str, cell))
    return "" if pd.isna(cell) else str(cell)


def _number(text: str) -> int:
    if not text:
        return 0
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=7).digest())
