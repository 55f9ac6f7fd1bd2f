"""Numbers that stand for a row's texts, so that rows can be compared without holding the texts."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import pandas as pd

from ensemble_eval import attachments

PREFIX = "fingerprint:"
QUESTION, KEY = f"{PREFIX}question", f"{PREFIX}references"


def fingerprints(table: pd.DataFrame, responses: Sequence[str]) -> pd.DataFrame:
    """Those of the question with its attachments, of the references with the choices, and of each
    response with its context and attachments. An empty or absent text has 0."""
    if QUESTION in table:
        return table[[QUESTION, KEY, *(PREFIX + name for name in responses)]]

    def texts(name: str) -> list[str]:
        return list(map(_text, table[name].tolist())) if name in table else [""] * len(table)

    # Spacing does not make another question, but it may make another answer.
    asked = [" ".join(question.split()) for question in texts("question")]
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
    numbers = {name: np.array([*map(_number, cells)], np.int64) for name, cells in columns.items()}
    return pd.DataFrame(numbers, table.index)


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
