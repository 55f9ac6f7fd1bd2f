"""What a row holds, beside its texts, that a rater would look at: an image, a table, a document.

The rule goes by a column's name or by a single cell, so that a row's attachments are the same in
any table that holds it, and in any run that stored it.
"""

import re
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.messages import words_of
from ensemble_eval.tables import OWN_CRITERION

OF_RESPONSE = "response_attachment"

_NAMED = re.compile(
    r"(?:(?:original|input|question|source|output|response|generated|predicted) )?"
    r"(?:attachment|image|img|picture|photo|figure|chart|diagram|screenshot|audio|video|clip|media"
    r"|document|article|table|schema|paragraph|story|sentence|premise|hypothesis|claim|input)"
    r"s?(?: ?(?:\d+|id|path|file|filename|name|url|uri|link|hash|base64|b64|data|text|content)s?)?"
)
_MEDIA = (
    r"^data:[a-z]+/[\w.+-]+;base64,|\.(?:png|jpe?g|gif|webp|bmp|tiff?|svg|dcm|pdf|wav|mp3|flac|ogg"
    r"|m4a|mp4|mov|avi|mkv|webm)(?:[?#]\S*)?['\"\]}]*$"
)
_OF_THE_MODEL = re.compile(r"output|response|answer|generat|pred|result")
_INCIDENTAL = re.compile(
    r"\b(?:verdict|judg\w*|grad\w*|scor\w*|label\w*|rat(?:er|ing)|annotat\w*|review\w*|vote|correct"
    r"|time\w*|date|created|started|ended|finish\w*|stop|latency|seconds|duration|elapsed|cost"
    r"|price|tokens?|usage|length|seed|temperature|status|error|log|report|run|trace|request|session"
    r"|uuid|fingerprint|notes?|comments?|extracted|failed)\b"
)
_OURS = {
    *("task", "id", "model", "model_a", "model_b", "repeat", "criterion", "answer_type"),
    *("question", "context", "choices", "references", "response", "response_a", "response_b"),
    *("messages", "messages_a", "messages_b"),
}
_LONGEST = 200


def is_incidental(name: object) -> bool:
    """Whether a column is one of ours, or tells of timing, cost or somebody's verdict."""
    return name in _OURS or bool(_INCIDENTAL.search(words_of(name)))


def of_questions(table: pd.DataFrame) -> list[str]:
    """What came with each row's question, as text. It is empty where nothing did."""
    return _joined(table, _columns(table, of_the_model=False))


def of_rows(table: pd.DataFrame) -> list[str]:
    """The same, with what came with the response."""
    return _joined(table, _columns(table, of_the_model=False) | _columns(table, of_the_model=True))


def as_shown(table: pd.DataFrame) -> list[str]:
    """What came with each question, for a rater: a text in full, and a file by its name."""

    def line(name: str, cell: Any) -> str:
        is_text = isinstance(cell, str) and " " in cell.strip()
        return (short := described(cell)) and f"{name}: {cell if is_text else short}"

    columns = _columns(table, of_the_model=False)
    columns.pop(OWN_CRITERION, None)  # a rater is asked that
    return _joined(table, columns, line)


def _columns(table: pd.DataFrame, of_the_model: bool) -> dict[str, pd.Series]:
    found = {}
    for name in sorted(table, key=str):
        column, words = table[name], words_of(name)
        if is_incidental(name) or bool(_OF_THE_MODEL.search(words)) != of_the_model:
            continue
        if _NAMED.fullmatch(words) or name == OWN_CRITERION:
            found[name] = column
        elif column.dtype.kind == "O":
            media = column.astype("str").str.contains(_MEDIA, case=False, na=False)
            if media.any():
                found[name] = column.astype(object).where(media)
    return found


def _joined(
    table: pd.DataFrame,
    columns: dict[str, pd.Series],
    line: Callable[[str, Any], str] = lambda _, cell: described(cell),
) -> list[str]:
    if not columns:
        return [""] * len(table)
    lines = ([line(name, cell) for cell in column.tolist()] for name, column in columns.items())
    return ["\n".join(filter(None, cells)) for cells in zip(*lines, strict=True)]


def described(cell: Any) -> str:
    """A cell as a short text that is the same once it has been through JSON."""
    if isinstance(cell, dict):
        cell = [cell[key] for key in sorted(cell, key=str)]
    if isinstance(cell, list | tuple | np.ndarray):
        return " ".join(filter(None, map(described, cell)))
    if isinstance(cell, bytes):
        return "#" + blake2b(cell, digest_size=10).hexdigest()
    if pd.isna(cell):
        return ""
    text = f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())
    return text if len(text) <= _LONGEST else described(text.encode(errors="replace"))


def agree(one: str, other: str) -> bool:
    """Whether two rows' attachments are the same, but for columns that only one of them has."""
    ours, theirs = ({*text.split("\n")} - {""} for text in (one, other))
    return one == other or ours < theirs or theirs < ours
