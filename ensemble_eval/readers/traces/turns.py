"""What a span took and gave, out of the wrappers that frameworks and tracing put around it."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.conversations import SYSTEM, as_messages, is_conversation
from ensemble_eval.readers.replies import replies_in
from ensemble_eval.readers.traces.spans import Span, decoded, first, mapping, text
from ensemble_eval.readers.turns import ConversationError, Turn

_PROMPT = ("messages", "contents", "input", "prompt", "prompts")
_ASKED = ("messages", "input", "question", "query", "prompt", "user_input", "message", "text")
_ANSWERED = ("messages", "answer", "output", "response", "final_output", "result", "text")
_OF_A_SAMPLE = {"finish_reason", "generation_info"}
_PARTS = ("text", "tool_use", "thinking")
# What a tracer writes for an object that it cannot turn into JSON.
_PRINTED = re.compile(r"""<[^<>]+ at 0x\w+>|<[\w.]+>$|(?:\w+\()?\w+=['"\[{]|\w+\(\w+=|None$""")
_PASSAGE = ("page_content", "pageContent", "content", "text")


class Said(NamedTuple):
    messages: list[Turn]
    finish: object = None


def request(span: Span) -> list[Turn]:
    """What a model was given."""
    given, system = _whole(span.input), span.instructions
    if isinstance(given, dict) and "role" not in given:
        given = mapping(given.get("kwargs")) or given
        system = first(given, *SYSTEM) or system
        given = first(given, *_PROMPT) or given
    if isinstance(given, list) and len(given) == 1 and not isinstance(given[0], dict):
        given = given[0]  # LangChain sends a batch of one
    messages = _messages(given, "user")
    system = decoded(system or mapping(span.output).get("instructions"))
    if system and messages and messages[0]["role"] != "system":
        content = system.get("parts", system) if isinstance(system, dict) else system
        return as_messages([{"role": "system", "content": content}]) + messages
    return messages


def follows_on(span: Span) -> bool:
    """Whether the API kept the earlier turns, so that the request does not repeat them."""
    return any(mapping(part).get("previous_response_id") for part in (span.input, span.output))


def reply(span: Span) -> Said:
    """What a model answered. Of several samples, the first."""
    body = _whole(span.output)
    if isinstance(body, dict) and set(body) == {"output"}:
        body = body["output"]
    if isinstance(body, dict) and body.get("generations"):
        body = body["generations"]
        body = body[0] if isinstance(body[0], list) else body
    if isinstance(body, list) and body and isinstance(sample := body[0], dict):
        finish = (sample.get("generation_info") or sample).get("finish_reason")
        if "role" not in sample and (_OF_A_SAMPLE & {*sample} or mapping(sample.get("message"))):
            own = sample.get("message") or {"role": "assistant"} | sample
            return Said(_messages(own, "assistant"), finish)
        if finish:
            samples = len(body) > 1 and "finish_reason" in body[1]
            return Said(_messages(body[:1] if samples else body, "assistant"), finish)
    for one in replies_in(body):
        return Said(_messages(one.body or one.text, "assistant"), one.finish)
    if body is None or is_conversation(body) or _are_parts(body):
        messages = _messages(body, "assistant")
        if all(one["role"] in ("assistant", "tool") for one in messages):
            return Said(messages)
        # Some wrappers repeat the request. Any other user's turn is one that the model made up.
        given = [one for one in request(span) if one["role"] != "system"]
        messages = [one for one in messages if one["role"] != "system"]
        if given and messages[: len(given)] == given:
            return Said(messages[len(given) :])
    # A structured answer keeps the text that it was written in.
    written = isinstance(span.output, str) and span.output.startswith(("{", "["))
    return Said(_messages(span.output if written else as_text(body), "assistant"))


def asked(span: Span) -> list[Turn]:
    """What the application was given, if that is a text or a chat."""
    return _own(span.input, _ASKED, "user")


def answered(span: Span) -> list[Turn]:
    """What the application gave back, if that is a text or a chat."""
    return _own(span.output, _ANSWERED, "assistant")


def _own(value: Any, names: tuple[str, ...], role: str) -> list[Turn]:
    value = decoded(value)
    while isinstance(value, dict) and "role" not in value:
        if replies_in(value):
            return reply(Span("", output=value)).messages
        if "type" in value and is_conversation(value):
            break
        value = first(value, *names)
    is_text = isinstance(value, str) and bool(value.strip())
    is_text = is_text and not (_is_cut(value) or _PRINTED.match(value))
    is_chat = isinstance(value, dict | list) and is_conversation(value)
    if is_text or is_chat or type(value) in (int, float):
        with suppress(ConversationError):  # the application's own state need not be a chat
            return _messages(value, role)
    return []


def arguments(span: Span) -> str:
    """What a tool was called with."""
    given = decoded(span.input)
    if isinstance(given, dict) and set(given) == {"input"}:
        given = decoded(given["input"])
    return as_text({} if given is None else given)


def result(span: Span) -> str:
    """What a tool gave back."""
    given = decoded(span.output)
    if isinstance(given, dict) and set(given) == {"output"}:
        given = given["output"]
    if isinstance(given, dict) and "tool_call_id" in (
        turn := mapping(given.get("kwargs")) or given
    ):
        given = turn.get("content")
    return f"[error] {as_text(given) or span.error}" if span.error else as_text(given)


def documents(span: Span) -> list[str]:
    """The texts that a retriever found."""
    found = decoded(span.output)
    if isinstance(found, dict):
        inside = first(found, "documents", "output", "outputs", "results", "result")
        found = found if inside is None else inside
    return list(filter(None, map(_passage, found if isinstance(found, list) else [found])))


def _passage(document: Any) -> str:
    if not isinstance(document, dict):
        return as_text(document)
    own = mapping(first(document, "kwargs", "node")) or document
    return text(own, *_PASSAGE) or ("" if own.keys() <= {"id", "score"} else as_text(own))


def _is_cut(value: str) -> bool:
    return value.startswith(("[", "{")) and is_conversation(value)


def _whole(value: Any) -> Any:
    """Exporters cut long attributes short, and half a list of messages is no prompt."""
    if isinstance(value := decoded(value), str) and _is_cut(value):
        return as_messages(value)
    return value


def _messages(given: Any, role: str) -> list[Turn]:
    if given is None or given == []:
        return []
    if _are_parts(given):
        return as_messages([{"role": role, "content": given}])
    if isinstance(given, str) or not is_conversation(given):
        return [{"role": role, "content": as_text(given)}]
    turns = given if isinstance(given, list) else [given]
    return as_messages([_plain(turn) for turn in turns if not _is_on_offer(turn)])


def _are_parts(given: Any) -> bool:
    """Some wrappers record only a message's content."""
    return isinstance(given, list) and all(mapping(part).get("type") in _PARTS for part in given)


def _is_on_offer(turn: Any) -> bool:
    """Langfuse lists the tools that a model may call among its messages."""
    if not isinstance(turn, dict) or turn.get("role") != "tool" or turn.get("tool_call_id"):
        return False
    content = turn.get("content")
    return isinstance(content, dict) and not content.keys().isdisjoint(("function", "input_schema"))


def _plain(turn: Any) -> Any:
    """OpenInference has parts under ``contents``, and LangChain calls under its extra fields."""
    if not isinstance(turn, dict):
        return turn
    if "contents" in turn and "role" in turn and not turn.get("content"):
        turn = turn | {"content": turn["contents"]}
    if not turn.get("tool_calls") and (extra := turn.get("additional_kwargs")):
        turn = turn | {"tool_calls": extra.get("tool_calls")}
    return turn
