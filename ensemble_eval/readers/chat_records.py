"""Conversations and replies that a file holds in another shape than a column of lists."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from ensemble_eval.readers.conversations import as_messages, is_conversation, parsed
from ensemble_eval.readers.records import Numbered
from ensemble_eval.readers.replies import replies_in
from ensemble_eval.readers.schemas import ANSWERS, plain
from ensemble_eval.readers.turns import ConversationError

_REPLIES = (
    ("choices",),
    ("candidates",),
    ("role", "content", "stop_reason"),
    ("message", "done_reason"),
)
"""The fields that hold what was said, in OpenAI's, Google's, Anthropic's and Ollama's replies."""


def as_rows(records: Iterable[Numbered]) -> Iterator[Numbered]:
    """A record may be a bare list of turns, or an API's reply with or without its request."""
    return ((place, _as_row(record), size) for place, record, size in records)


def _as_row(record: Any) -> Any:
    if isinstance(record, list) and is_conversation(record):
        return {"messages": record}
    if not isinstance(record, dict):
        return record
    for fields in _REPLIES:
        if fields[-1] not in record:
            continue
        reply = {name: record.get(name) for name in fields}
        names = ANSWERS.names("response", rarer=True)
        if is_conversation(reply) and replies_in(reply) and not {*names} & {*map(plain, record)}:
            others = {name: cell for name, cell in record.items() if name not in reply}
            return others | {"response": reply}
    return record


def with_written_chats(table: pd.DataFrame) -> pd.DataFrame:
    """A flat file's questions or responses as chats, where they are JSON and more than text.

    Every cell of the column must be one, so that no model's words can pose as turns.
    """
    found = {name: _chats(table[name]) for name in ("question", "response") if name in table}
    found = {name: cells for name, cells in found.items() if cells}
    chats = (as_messages(cell) for cells in found.values() for cell in cells)
    if "messages" not in table and not any(map(_is_more_than_text, chats)):
        return table
    return table.assign(**{k: pd.Series(v, table.index, dtype=object) for k, v in found.items()})


def _chats(column: pd.Series) -> list[Any]:
    cells: list[Any] = []
    for cell in column:
        if not isinstance(cell, str) or not cell.strip():
            cells.append(None)
            continue
        try:
            value = parsed(cell) if is_conversation(cell) else None
            if not (is_conversation(value) and as_messages(value)):
                return []
        except ConversationError:
            return []
        cells.append(value)
    return cells if any(cells) else []


def _is_more_than_text(chat: list[dict[str, Any]]) -> bool:
    said = [turn for turn in chat if turn["role"] != "system"]
    return len(said) > 1 or any("tool_calls" in turn for turn in said)
