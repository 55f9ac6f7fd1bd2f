"""One turn of a conversation, as any API or data set writes it, in OpenAI's chat form."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ensemble_eval.attachments import described
from ensemble_eval.errors import InputError
from ensemble_eval.messages import shown
from ensemble_eval.readers.cells import as_text, is_missing

Turn = dict[str, Any]
LISTS = (list, tuple, np.ndarray)

_CALL = "call"
_SPEAKERS = {
    "system": "system developer",
    "user": "user human customer prompter",
    "assistant": "assistant ai gpt model bot chatbot chatgpt agent",
    "tool": "tool function observation ipython environment function_response tool_response",
    _CALL: "function_call tool_call",
}
ROLES = {name: role for role, names in _SPEAKERS.items() for name in names.split()}
_CONTENT = ("content", "value", "parts", "text", "prompt", "message", "contents")
_CALLS = ("tool_calls", "toolCalls", "function_call")
_EARLIER_CALLS = ("tools_called", "toolsCalled")
"""DeepEval lists on an answer the calls that led to it, each with its output."""
_CALL_ID = ("tool_call_id", "call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_ARGUMENTS = (
    *("arguments", "args", "input", "parameters", "input_parameters", "inputParameters"),
    *("action", "queries", "code"),
)
_RESULT = ("output", "content", "response", "result", "results", "outputs")

# A part's kind is its ``type`` or, for Google and Bedrock, its one key.
_A_CALL = re.compile(
    r"\w+[_-]call|\w*tool_use|functionCall|toolUse|executable_?[cC]ode|mcp_approval_request"
)
_A_RESULT = re.compile(
    r"\w+_call_(?:output|response)|\w*tool[_-]result|function_?[rR]esponse|toolResult"
    r"|code_?[eE]xecution_?[rR]esult"
)
_UNSAID = re.compile(
    r"(?:redacted_)?thinking|reasoning(?:Content)?|mcp_list_tools|mcp_approval_response|step-start"
)
# Vercel's AI SDK keeps a call and its result in one part, named for the tool.
_A_NAMED_CALL = re.compile(r"tool-(?!call$|invocation$)([\w-]+)|dynamic-tool")
_A_FILE = re.compile(
    r"(?:input_|output_)?(image|audio|video|file|document|blob|uri|inline)(?:_url|_?[dD]ata)?"
)


class ConversationError(InputError):
    """A value is not a conversation in any known form. Its reader adds the file and the row."""


def first_of(record: Turn, names: tuple[str, ...]) -> Any:
    """The first of these fields that is set. Parquet gives every record the fields of all."""
    for name in names:
        if (value := record.get(name)) is not None and not is_missing(value):
            return value
    return None


def speaker(entry: Turn) -> str | None:
    """Whose turn a record says that it is, in its own word."""
    if (named := first_of(entry, ("role", "speaker"))) is None and entry.keys() & {"value", "text"}:
        named = entry.get("from")
    if named is None and "content" in entry and as_text(entry.get("type")) in ROLES:
        named = None if is_item(entry) else entry["type"]
    return named.strip().lower() if isinstance(named, str) else None


def is_item(entry: Turn) -> bool:
    """Whether a record is a call, a result or a thought that stands alone, as in Responses."""
    kind = entry.get("type")
    return isinstance(kind, str) and any(
        pattern.fullmatch(kind) for pattern in (_A_CALL, _A_RESULT, _UNSAID)
    )


def is_wordless(entry: Turn) -> bool:
    """Whether a record has no field in which a turn may have words or calls."""
    return entry.keys().isdisjoint((*_CONTENT, *_CALLS, *_EARLIER_CALLS, "refusal"))


def turns_of(entry: Turn) -> Iterator[Turn]:
    """A record may be several turns, since some forms put a tool's result inside another's turn."""
    if (named := speaker(entry)) is None:
        yield from _from_parts("assistant", [entry])
        return
    if named not in ROLES:
        raise ConversationError(
            f"a turn has the role {shown(named)}. Use system, user, assistant or tool."
        )
    role = ROLES[named]
    content = _content(entry, (*_CONTENT, *_RESULT) if role == "tool" else _CONTENT)
    if role == _CALL:
        yield from _from_parts("assistant", _written_calls(content))
        return
    if role == "tool" and not any(_A_RESULT.fullmatch(_kind(one)[0]) for one in _parts(content)):
        turns = [_result(entry, content)]
    else:
        earlier, calls = (
            [{**call, "type": "tool_call"} for call in _records(first_of(entry, names))]
            for names in (_EARLIER_CALLS, _CALLS)
        )
        spoken = entry["audio"].get("transcript") if isinstance(entry.get("audio"), dict) else None
        parts = _parts(content) or _parts(entry.get("refusal")) or _parts(spoken)
        # LangChain and Inspect may give a call both as a part and in the list of calls.
        listed = {_call_id(call) for call in calls} - {""}
        parts = [one for one in parts if not isinstance(one, dict) or _call_id(one) not in listed]
        turns = [*_from_parts(role, earlier), *_from_parts(role, parts + calls)]
        turns = turns or [{"role": role, "content": ""}]
    if role == "tool" and entry.get("requestor") == "user":  # tau2-bench's users have tools too
        turns = [{"role": "user", "content": f"[result: {turn['content']}]"} for turn in turns]
    yield from turns


def _content(entry: Turn, names: tuple[str, ...]) -> Any:
    """Words under a name that we do not know must not pass for a silent turn."""
    if is_wordless(entry) and entry.keys().isdisjoint(names):
        for name, cell in entry.items():
            if isinstance(cell, str) and " " in cell and not _UNSAID.match(str(name)):
                raise ConversationError(
                    f"a turn has no 'content'. If {shown(name)} holds its text, rename that field."
                )
    return first_of(entry, names)


def _from_parts(role: str, parts: list[Any]) -> Iterator[Turn]:
    texts: list[str] = []
    calls: list[Turn] = []
    outputs: list[Turn] = []

    def so_far() -> Iterator[Turn]:
        if calls and role != "assistant":
            texts.extend("[call: {name}({arguments})]".format(**one["function"]) for one in calls)
            calls.clear()
        if texts or calls:
            turn = {"role": role, "content": "\n".join(texts)}
            yield turn | {"tool_calls": calls[:]} if calls else turn
        yield from outputs
        for pending in (texts, calls, outputs):
            pending.clear()

    for given in parts:
        if isinstance(given, str):
            texts.append(as_text(given))
            continue
        kind, part = _kind(given)
        if _A_RESULT.fullmatch(kind):
            yield from so_far()
            yield _result(part, first_of(part, _RESULT))
        elif (named := _A_NAMED_CALL.fullmatch(kind)) or _A_CALL.fullmatch(kind):
            calls.append(call := _call((named and named[1]) or kind, part))
            if (output := first_of(part, ("output", "result", "results", "outputs"))) is not None:
                outputs.append(_result(call | call["function"], output))
            elif (error := first_of(part, ("error", "errorText"))) is not None:
                outputs.append(_result(call | call["function"] | {"error": True}, error))
        elif text := _text(given):
            if outputs:
                yield from so_far()
            texts.append(text)
    yield from so_far()


def _parts(content: Any) -> list[Any]:
    if isinstance(content, str):
        return [content] if content else []
    if isinstance(content, LISTS):
        return list(content)
    return [] if is_missing(content) else [content]


def _records(value: Any) -> list[Turn]:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    parts = _parts(value)
    if not all(isinstance(part, dict) for part in parts):
        raise ConversationError("a tool call is not an object. Give its name and its arguments.")
    return parts


def _kind(part: Any) -> tuple[str, Any]:
    if not isinstance(part, dict):
        return "text", part
    if isinstance(kind := part.get("type"), str):
        return kind, part
    inner = ((key, cell) for key, cell in part.items() if isinstance(cell, dict))
    return next(((str(key), cell) for key, cell in inner), ("", part))


def _text(given: Any) -> str:
    """A thought is no part of what was said, and a file is named in brackets."""
    if not isinstance(given, dict):
        return as_text(given)
    kind, part = _kind(given)
    if _UNSAID.fullmatch(kind) or given.get("thought") is True:
        return ""
    if medium := _A_FILE.fullmatch(kind):
        if isinstance(source := part.get("source"), dict) and source.get("type") == "text":
            return as_text(source.get("data"))
        held = {key: cell for key, cell in part.items() if key not in ("type", "cache_control")}
        return f"[{'image' if medium[1] == 'image' else 'file'}: {described(held)}]"
    if kind.endswith(("text", "refusal")) or (not kind and isinstance(part.get("text"), str)):
        return as_text(first_of(part, ("text", "refusal", "content")))
    return as_text(given)


def _call_id(part: Turn) -> str:
    return as_text(first_of(part, _CALL_ID))


def _call(kind: str, part: Turn) -> Turn:
    inner = first_of(part, ("function", "custom"))
    own = inner if isinstance(inner, dict) else part
    name = first_of(own, ("name", "toolName", "function")) or kind.removesuffix("_call")
    arguments = first_of(own, _ARGUMENTS)
    function = {
        "name": as_text(name),
        "arguments": "{}" if arguments is None else as_text(arguments),
    }
    return {"id": _call_id(part), "type": "function", "function": function}


def _written_calls(content: Any) -> list[Turn]:
    """ShareGPT's calls are JSON inside a string. Any other text there is the arguments."""
    try:
        calls = _records(content)
    except ConversationError:
        calls = [{"arguments": content}]
    return [{**call, "type": "function_call"} for call in calls]


def _result(part: Turn, content: Any) -> Turn:
    parts = _parts(content)
    # A list of plain records is data, and not the parts of a message.
    typed = all(isinstance(one, dict) and not {"type", "text"}.isdisjoint(one) for one in parts)
    whole = isinstance(content, LISTS) and typed and all(map(_is_known, parts))
    text = "\n".join(map(_text, parts)) if whole else as_text(content)
    error = first_of(part, ("is_error", "error")) or as_text(part.get("status")) == "error"
    if isinstance(error, dict):
        text = "\n".join(filter(None, [text, as_text(error.get("message", error))]))
    if error is True or isinstance(error, dict):
        text = f"[error] {text}"
    turn = {"role": "tool", "content": text, "tool_call_id": _call_id(part)}
    name = as_text(first_of(part, ("name", "toolName", "function")))
    return turn | {"name": name} if name else turn


def _is_known(part: Turn) -> bool:
    kind = as_text(part.get("type"))
    if not kind:
        return len(part) == 1
    return kind.endswith("text") or (kind != "file" and bool(_A_FILE.fullmatch(kind)))
