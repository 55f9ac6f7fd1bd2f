"""Which of a table's columns hold its conversations. A name is not enough: the cells must agree."""

from collections.abc import Mapping
from itertools import filterfalse, islice
from typing import Any

import pandas as pd

from ensemble_eval.messages import shown
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.conversations import are_exchanges, as_messages, is_conversation
from ensemble_eval.readers.schemas import ANSWERS, Schema, plain
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.turns import ConversationError
from ensemble_eval.tables import MESSAGES

HISTORY = ("chat_history", "conversation_history", "history")
"""These may hold only the turns before the row's question."""
NAMES = (
    *("messages", "conversation", "conversations", "traj", "trajectory", "turns", "transcript"),
    *("chat", "dialogue", "dialog", *HISTORY, "request", "request_body", "body", "contents"),
)
"""In order of preference. A pair's have ``_a`` and ``_b``, or ``_1`` and ``_2``, after them."""

_ENDINGS = {"messages": [""], "messages_a": ["_a", "_1"], "messages_b": ["_b", "_2"]}
_CELLS = 20


def chat_columns(
    table: pd.DataFrame, schema: Schema, columns: Mapping[str, str], source: Source
) -> dict[str, str]:
    """``--columns``, with the header of each of the schema's conversations, or "" for none."""
    found = dict(columns)
    fields = [name for name in MESSAGES.values() if name in schema.fields and name not in columns]
    headers = {plain(name): str(name).strip() for name in table}
    if "judge" in schema.fields and {"traj", "task_id"} <= {*headers} and "id" not in headers:
        found.setdefault("id", headers["task_id"])  # tau-bench's results, given as verdicts
    if not fields:
        return found
    named = {plain(name) for name in columns.values()}
    free = {plain(name): column for name, column in table.items() if plain(name) not in named}
    answered = columns.get("response") or _has(free, "response")
    for field in fields:
        names = [name + ending for name in NAMES for ending in _ENDINGS[field]]
        if not schema.paired and not answered and not _has(free, "references"):
            names.append("input")  # a request to OpenAI's Responses API
        holding = [name for name in names if name in free and _holds_chats(free[name], name)]
        if not schema.paired and not answered and field in free:
            holding.append(field)  # so that its fault is named
        elif answered:
            holding = [name for name in holding if name == field or _is_read(free[name], source)]
        found[field] = str(free[holding[0]].name).strip() if holding else ""
    if schema.paired:  # the turns that both responses reply to
        asks = "question" in columns or _has(free, "question")
        field, shared = ("messages_a", HISTORY) if asks else ("question", NAMES)
        filled = [name for name in shared if name in free and _first_cells(free[name])]
        holding = [name for name in filled if _holds_chats(free[name], name)]
        is_free = field not in columns and not found.get(field)
        if holding and is_free and _is_read(free[holding[0]], source):
            found[field] = str(free[holding[0]].name).strip()
    if plain(found.get("messages")) == "traj" and "task_id" in free and not _has(free, "id"):
        found.setdefault("id", str(free["task_id"].name).strip())  # as tau-bench has it
    return found


def is_answered(cell: Any) -> bool:
    """Whether the assistant speaks in a conversation. One with a fault is left to its reader."""
    try:
        return any(turn["role"] == "assistant" for turn in as_messages(cell))
    except ConversationError:
        return True


def is_a_conversation(record: Mapping[str, Any]) -> bool:
    """Whether a JSON record is a row by virtue of the conversation in it."""
    return any(
        plain(key) in (*NAMES, "input") and is_conversation(cell) and is_answered(cell)
        for key, cell in record.items()
    )


def _has(free: Mapping[str, pd.Series], field: str) -> bool:
    return not free.keys().isdisjoint(ANSWERS.names(field, rarer=True))


def _holds_chats(column: pd.Series, name: str) -> bool:
    if column.dtype.kind != "O":
        return False
    if not (cells := _first_cells(column)):
        return name in MESSAGES.values()
    if name in HISTORY and all(map(are_exchanges, cells)):
        return True
    return any(map(is_conversation, cells)) or all(map(_is_a_request, cells))


def _is_read(column: pd.Series, source: Source) -> bool:
    """Beside a response, a column that cannot be read as turns is no reason to refuse a table."""
    faults = []
    for cell in (cells := _first_cells(column)):
        try:
            as_messages(cell)
        except ConversationError as error:
            faults.append(error)
    if faults and len(faults) == len(cells):
        source.warn(f"no judge sees the column {shown(column.name)}, because {faults[0]}")
        return False
    return True


def _first_cells(column: pd.Series) -> list[Any]:
    return list(islice(filterfalse(_is_blank, column), _CELLS))


def _is_a_request(cell: Any) -> bool:
    return isinstance(cell, dict) and "model" in cell and isinstance(cell.get("input"), str)


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell in ("", "[]")
    return not len(cell) if hasattr(cell, "__len__") else not as_text(cell)
