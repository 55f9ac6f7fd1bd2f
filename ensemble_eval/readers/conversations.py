"""A whole conversation, in any form that we know, as a list in OpenAI's chat form."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ensemble_eval.messages import shown
from ensemble_eval.readers import limits
from ensemble_eval.readers.cells import as_text, is_missing
from ensemble_eval.readers.turns import (
    LISTS,
    ROLES,
    ConversationError,
    Turn,
    first_of,
    is_item,
    is_wordless,
    speaker,
    turns_of,
)

SYSTEM = ("system", "system_prompt", "instructions", "system_instruction", "systemInstruction")
"""The fields in which a request may hold its system prompt."""

_ASKED = ("messages", "conversations", "contents", "input")
_WRITTEN_OUT = re.compile(
    r"""(?s)[\s\[]*+\{.*?["'](?:role|from|speaker|type)["']\s*:\s*["']"""
    rf"(?i:{'|'.join(ROLES)})[\"']"
)
_CURE = 'Write a list of turns, as in [{"role": "user", "content": "Hi"}].'


def as_messages(value: Any) -> list[Turn]:
    """The turns of a list of messages, of a request, of a reply, or of any of those as JSON text.

    An empty cell has none. Thoughts are left out. Every call has an id, which its result repeats.

    Raises:
        ConversationError: The value is something else.
    """
    if isinstance(value, str):
        value = parsed(value) if value.strip() else None
    if isinstance(value, LISTS) and are_exchanges(value) and value[0][0] not in ROLES:
        value = alternating(*zip(*value, strict=True))
    messages: list[Turn] = []
    for entry in _entries(value):
        # Where each call is a record of its own, they belong to the turn before.
        stands_alone = speaker(entry) in (None, "function_call", "tool_call")
        for turn in turns_of(entry):
            last = messages[-1] if messages else {}
            if stands_alone and "tool_calls" in turn and last.get("role") == "assistant":
                last["tool_calls"] = last.get("tool_calls", []) + turn["tool_calls"]
            else:
                messages.append(turn)
    return linked(messages)


def is_conversation(value: Any) -> bool:
    """Whether a value is meant as one, by a quick look. ``as_messages`` may still find a fault."""
    if isinstance(value, str):
        return bool(_WRITTEN_OUT.match(value))
    if isinstance(value, LISTS):
        return any(isinstance(part, dict) and _is_turn(part) for part in value)
    if not isinstance(value, dict):
        return False
    inside = (part for part in _inside(value) if not isinstance(part, str))
    return _is_turn(value) or any(map(is_conversation, inside))


def are_exchanges(value: Any) -> bool:
    """Whether a value is a history as Gradio and LLaMA-Factory keep it: a question and its answer,
    and then the next."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ConversationError):
            value = parsed(value)
    if not isinstance(value, LISTS) or not len(value):
        return False
    pairs = all(isinstance(pair, LISTS) and len(pair) == 2 for pair in value)
    return pairs and all(isinstance(text, str) for pair in value for text in pair)


def parsed(text: str) -> Any:
    """A cell that holds JSON, or a list as Python or NumPy prints it."""
    try:
        try:
            value = json.loads(text, strict=False)
        except ValueError:
            value = ast.literal_eval(text.strip().replace("}\r\n {", "},{").replace("}\n {", "},{"))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise ConversationError(
            f"{shown(text)} is not valid JSON, and may have been cut short. {_CURE}"
        ) from None
    if limits.nests_too_deep(value):
        raise ConversationError(f"it nests more than {limits.NESTING} levels deep. {_CURE}")
    return value


def alternating(asked: Sequence[str], answered: Sequence[str]) -> list[Turn]:
    """The conversation in which each question gets its answer, for as long as there are both."""
    return [
        {"role": role, "content": text}
        for exchange in zip(asked, answered, strict=False)
        for role, text in zip(("user", "assistant"), exchange, strict=True)
    ]


def linked(messages: list[Turn]) -> list[Turn]:
    """Number the calls that have no id. A result with none is for its tool's oldest open call."""
    waiting: list[Turn] = []
    count = 0
    for turn in messages:
        if "tool_calls" in turn:
            for call in turn["tool_calls"]:
                count += 1
                call["id"] = call["id"] or f"call_{count}"
            waiting = turn["tool_calls"]
        elif turn["role"] == "tool":
            own = [call for call in waiting if call["function"]["name"] == turn.get("name")]
            if waiting and not turn["tool_call_id"]:
                turn["tool_call_id"] = (own or waiting)[0]["id"]
            waiting = [call for call in waiting if call["id"] != turn["tool_call_id"]]
    return messages


def _is_turn(record: Turn) -> bool:
    record = _unwrapped(record)
    if (named := speaker(record)) is None:
        return is_item(record)
    # {"role": "customer", "name": "Al"} is about somebody, and no turn of theirs.
    return named in ROLES and (named == "assistant" or len(record) == 1 or not is_wordless(record))


def _unwrapped(record: Turn) -> Turn:
    """LangChain serialises a message under ``kwargs`` or ``data``, with its class beside it."""
    if "role" in record or not isinstance(inner := first_of(record, ("kwargs", "data")), dict):
        return record
    path = record.get("id")
    kind = as_text(path[-1] if isinstance(path, list) and path else record.get("type")).lower()
    kind = kind.removesuffix("chunk").removesuffix("message")
    return {"role": kind} | inner if kind in ROLES else record


def _inside(body: Turn) -> list[Any]:
    """What a request asks, and what a reply says."""
    replies = [first_of(body, ("output", "message"))]
    if isinstance(samples := first_of(body, ("choices", "candidates")), LISTS):
        samples = [one for one in samples if isinstance(one, dict)]
        replies += [first_of(one, ("message", "content")) for one in samples[:1]]
    found = [first_of(body, _ASKED), *(one for one in replies if not isinstance(one, str))]
    return [one for one in found if one is not None]


def _entries(value: Any) -> Iterator[Turn]:
    if isinstance(value, LISTS):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:
            yield {"role": value[0], "content": value[1]}
            return
        for part in value:
            yield from _entries(part)
    elif not isinstance(value, dict):
        if not is_missing(value):
            raise ConversationError(f"{shown(as_text(value))} is not a turn. {_CURE}")
    elif speaker(value := _unwrapped(value)) is not None or is_item(value):
        yield value
    elif inside := _inside(value):
        if (system := first_of(value, SYSTEM)) is not None and as_text(system):
            content = system.get("parts", system) if isinstance(system, dict) else system
            yield {"role": "system", "content": content}
        for part in inside:
            yield from _entries(
                {"role": "user", "content": part} if isinstance(part, str) else part
            )
    else:
        raise ConversationError(f"the turn {shown(as_text(value))} has no role. {_CURE}")
