"""A model's reply as an API returns it: OpenAI's, Anthropic's, Google's or Ollama's."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from ensemble_eval.readers.cells import as_message, as_text
from ensemble_eval.readers.conversations import as_messages
from ensemble_eval.readers.turns import ConversationError, Turn


@dataclass(frozen=True)
class ToolUse:
    """One sample that calls tools, and so is more than its text."""

    turns: list[Turn]


class Reply(NamedTuple):
    text: str
    finish: object
    """Why it ended."""
    body: Any = None
    """The part of the whole that holds this sample's turns."""

    @property
    def said(self) -> str | ToolUse:
        try:
            turns = as_messages(self.body)
        except ConversationError:
            return self.text
        return ToolUse(turns) if any("tool_calls" in turn for turn in turns) else self.text


def replies_in(body: Any) -> list[Reply]:
    """One for each sample. Anything but an API's reply has none."""
    if not isinstance(body, dict):
        return []
    if choices := _records(body.get("choices")):
        return [_choice(choice) for choice in choices]
    if candidates := _records(body.get("candidates")):
        return [_candidate(one) for one in candidates if {"content", "finishReason"} & {*one}]
    if isinstance(body.get("output"), list) and not {"status", "model"}.isdisjoint(body):
        return [_response(body)]
    if "stop_reason" in body and "content" in body:
        return [Reply(as_message(body["content"]), body["stop_reason"], _own(body))]
    if "done_reason" in body:
        text = as_message(body.get("message", body.get("response")))
        return [Reply(text, body["done_reason"], _own(body.get("message")))]
    return []


def with_reply_texts(table: pd.DataFrame) -> pd.DataFrame:
    """Answers with the text in place of each whole reply, and why it ended beside it."""
    if "response" not in table or table["response"].dtype != object:
        return table
    given = table["response"].tolist()
    found = list(map(replies_in, given))
    if not any(found):
        return table
    texts = [[one.said for one in own] or cell for own, cell in zip(found, given, strict=True)]
    finishes = [
        next((one.finish for one in own if not one.text), own[0].finish) if own else None
        for own in found
    ]
    changed = {"response": texts} | (
        {} if "finish_reason" in table else {"finish_reason": finishes}
    )
    return table.assign(**{k: pd.Series(v, table.index, dtype=object) for k, v in changed.items()})


def _records(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _own(message: Any) -> Turn | None:
    return message | {"role": "assistant"} if isinstance(message, dict) else None


def _choice(choice: dict[str, Any]) -> Reply:
    message = choice.get("message")
    body = _own(message)
    if isinstance(message, dict):
        message = message.get("content") or message.get("refusal")
    return Reply(as_message(message or choice.get("text")), choice.get("finish_reason"), body)


def _candidate(candidate: dict[str, Any]) -> Reply:
    content = candidate.get("content")
    parts = _records(content.get("parts") if isinstance(content, dict) else None)
    said = (as_text(part.get("text")) for part in parts if not part.get("thought"))
    finish = candidate.get("finishReason", candidate.get("finish_reason"))
    return Reply("".join(said), finish, _own(content))


def _response(body: dict[str, Any]) -> Reply:
    """Commentary is what the model says on the way to its answer."""
    parts = (
        as_text(part.get("text", part.get("refusal")))
        for item in _records(body["output"])
        if item.get("type") == "message" and item.get("phase") != "commentary"
        for part in _records(item.get("content"))
    )
    details = body.get("incomplete_details")
    reason = details.get("reason") if isinstance(details, dict) else None
    return Reply("\n".join(parts), reason or body.get("status"), body["output"])
