"""The model's own last turn in a rollout, which may also hold tools' output and users' messages.

A trainer hands over a list of messages, or one decoded text with or without its special tokens.
"""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_eval.judges.text.characters import has_any
from ensemble_eval.judges.text.conventions import CLEANER
from ensemble_eval.readers import cells
from ensemble_eval.readers.conversations import as_messages, is_conversation

_OWN_ROLES = ("assistant", "model", "ai", "gpt", "chatbot")
_TOOL_ROLES = ("tool", "ipython", "observation", "function", "functions", "environment")
_CALL_FIELDS = ("tool_calls", "function_call")
_CALL_PARTS = ("tool_use", "tool_call", "function_call")
_THOUGHT_FIELDS = ("reasoning_content", "reasoning", "thinking")

# Ways to head a turn. The group that takes part holds the role.
_SPECIAL_HEADING = re.compile(
    r"<\|im_start\|>(\w+)|<\|(?:start_header_id|header_start)\|>(\w+)<\|\w+\|>"
    r"|<start_of_turn>(\w+)|<\|turn>(\w+)|<\|start\|>(\w+)"
    r"|<[|｜]((?i:system|user|assistant|tool|observation))[|｜]>"
    r"|<\|(USER|SYSTEM|CHATBOT)_TOKEN\|>|\[(INST)\]|\[/INST\]"
)
# What is left of those once special tokens are dropped. Llama's then follows the text directly.
_BARE_HEADING = re.compile(
    r"(?m)^(user|tool|ipython|assistant|model)(?:\n|\Z)|(?<=\S)(user|ipython|assistant)\n\n"
)
_WRITTEN_HEADING = re.compile(
    r"(?im)^(?:#+ |\*\*)?(user|human|tool|function|environment|assistant|AI):(?:\*\*)?"
)
# Without one of its signs, in lower case, a heading cannot give the turn to somebody else.
_HEADINGS = {
    _SPECIAL_HEADING: ("<", "inst]"),
    _BARE_HEADING: ("user", "tool", "ipython"),
    _WRITTEN_HEADING: ("user:", "human:", "tool:", "function:", "environment:"),
}

_TOOL_TAG = (
    r"(?:\w+:)?(?:tool|function|search)[_ ]?(?:call|use|response|result|output)s?"
    r"|search|information|observation|documents|interpreter|execution_results?|llm-code-output"
)
# How a call to a tool, or its result, opens and closes.
_TOOL_BLOCKS = (
    (rf"<(?:{_TOOL_TAG})(?: [^<>]{{0,200}})?>", rf"</(?:{_TOOL_TAG})>"),
    # These tags hold a tool's output only after a call. Elsewhere they may hold the answer.
    (
        r"(?:(?<=</search>)|(?<=</python>)|(?<=</code>)|(?<=```))\s*<(?:result|output)>",
        r"</(?:result|output)>",
    ),
    (r"```(?:output|tool_\w+)\b", r"```"),
    (r"<function=", r"</function>"),
    (r"<\|tool_(?:call|response)>", r"<tool_(?:call|response)\|>"),
    (r"<start_function_\w+>", r"<end_function_\w+>"),
    (r"<\|begin_of_(?:documents|query)\|>", r"<\|end_of_(?:documents|query)\|>"),
    (r"<｜tool▁(?:output|call)s?▁begin｜>", r"(?:<｜tool▁(?:output|call)s?▁end｜>)+"),
    (r"\[TOOL_(?:CALLS|RESULTS)\]", r"\[/TOOL_RESULTS\]"),
    (r"<\|python_tag\|>", r"<\|eom_id\|>"),
    (r"\bto=(?:functions\.|browser\.|python|assistant)", r"(?=assistant(?:final|analysis))"),
    # ReAct
    (
        r"^Action(?: \d+)?:(?! finish\[)(?=.*\n(?:Action Input|Observation)\b)",
        r"^(?=(?:Thought(?: \d+)?|(?:Final )?Answer):)",
    ),
)
_FLAGS = re.IGNORECASE | re.MULTILINE
# Text with none of these, in lower case, has no such block.
_TOOL_SIGNS = ("```output", "```tool_", "[tool_", "to=", "action input", "\nobservation")
_TOOL_TAG_SIGN = re.compile(
    r"<[^<>\s]{0,40}?(?:tool|function|search|information|observation|documents|interpreter|result"
    r"|output|query|python_tag)"
)
_TOOL_OPENS = re.compile("|".join(f"({opens})" for opens, _ in _TOOL_BLOCKS), _FLAGS)
_TOOL_CLOSES = [re.compile(closes, _FLAGS) for _, closes in _TOOL_BLOCKS]
_RESULT_CLOSES = re.compile(r"</(?:tool|function)_(?:response|result|output)s?>")
_BARE_CALL = re.compile(r'\s*\[?\{\s*"name": ?"[\w.-]+",\s*"(?:arguments|parameters)":')
_THOUGHT_MARK = re.compile(f"(?P<opens>{CLEANER.thought_opens})|{CLEANER.thought_closes}")
_LONGEST_MARK = 60


@dataclass(frozen=True, slots=True)
class InThought:
    """A response that begins inside a thought, which the chat template opened."""

    response: Any


def opens_thought(prompt: Any) -> bool:
    """Whether a prompt leaves a thought open. A chat may end in the model's first words."""
    if (chat := _as_chat(prompt)) is not None:
        prompt = chat[-1].get("content") if _is_own(chat[-1]) else None
    if not isinstance(prompt, str):
        return False
    end = prompt.rstrip().removesuffix("<|message|>")[-_LONGEST_MARK:]
    return any(mark["opens"] and mark.end() == len(end) for mark in _thought_marks(end))


def _thought_marks(text: str) -> Iterable[re.Match[str]]:
    return _THOUGHT_MARK.finditer(text) if has_any(text, CLEANER.token_signs) else ()


def last_message(response: Any, in_thought: bool) -> tuple[str, bool]:
    """The model's last message of a chat, or else the whole text, and whether a thought is open."""
    if isinstance(response, InThought):
        response, in_thought = response.response, True
    if not isinstance(response, str) and str(response) == object.__repr__(response):
        raise TypeError("Its text would be only its type and address.")
    if (chat := _as_chat(response)) is None:
        return cells.as_message(response), in_thought
    message: dict[str, Any] = next(filter(_is_own, reversed(chat)), {})
    content: Any = message.get("content", message.get("parts"))
    parts = [part for part in content if isinstance(part, dict)] if _is_list(content) else []
    kinds = {part.get("type") for part in parts}
    if any(message.get(name) for name in _CALL_FIELDS) or not kinds.isdisjoint(_CALL_PARTS):
        return "", False
    # A trainer that splits the thought off has seen it closed, or else leaves no content.
    split_off = any(message.get(name) for name in _THOUGHT_FIELDS)
    if parts:
        texts = (part for part in parts if part.get("type", "text") in ("text", "output_text"))
        content = "\n".join(cells.as_text(part.get("text")) for part in texts)
    return cells.as_message(content), in_thought and not split_off and kinds.isdisjoint(
        _THOUGHT_FIELDS
    )


def last_turn(text: str, in_thought: bool) -> str:
    """What the model wrote last. It is empty if that was a call, or a thought that never ends."""
    own = [turn for is_own, turn in _turns(text) if is_own]
    stretches = _between_tools(own[-1] if own else "")
    marks = deque((mark for one in stretches for mark in _thought_marks(one)), maxlen=1)
    unfinished = bool(marks[0]["opens"]) if marks else in_thought
    return "" if unfinished or _BARE_CALL.match(stretches[-1]) else stretches[-1]


def first_turn(text: str) -> str:
    """A single completion, without the turns that a model invents when nothing stops it."""
    return next((turn for is_own, turn in _turns(text) if is_own and turn.strip()), "")


def _turns(text: str) -> list[tuple[bool, str]]:
    """Each turn's text, and whether it is the model's. The text begins in a turn of the model's."""
    lowered = text.lower()
    for heading, signs in _HEADINGS.items():
        if not has_any(lowered, signs):
            continue
        found = list(heading.finditer(text))
        roles = [one[one.lastindex].lower() if one.lastindex else "assistant" for one in found]
        ends = [*(one.start() for one in found), len(text)]
        turns = [(True, text[: ends[0]])]
        turns += [
            (role in _OWN_ROLES, text[one.end() : end])
            for role, one, end in zip(roles, found, ends[1:], strict=True)
        ]
        # A word such as "model" on a line may be an answer, unless somebody else speaks too.
        others_speak = any(turn.strip() for is_own, turn in turns if not is_own)
        if others_speak or (found and heading is _SPECIAL_HEADING):
            # A turn that a tool answers was a call, in whatever form.
            return [
                (is_own, "" if is_own and after in _TOOL_ROLES else turn)
                for (is_own, turn), after in zip(turns, [*roles, ""], strict=True)
            ]
    return [(True, text)]


def _between_tools(text: str) -> list[str]:
    """The stretches of text around calls and their results. The last is empty if one is open."""
    lowered = text.lower()
    if not has_any(lowered, _TOOL_SIGNS) and not _TOOL_TAG_SIGN.search(lowered):
        return [text]
    stretches: list[str] = []
    start = 0
    while opening := _TOOL_OPENS.search(text, start):
        assert opening.lastindex
        closing = _TOOL_CLOSES[opening.lastindex - 1].search(text, opening.end())
        if closing is None:
            # A thought may name a tag without using it.
            is_thought = re.search(CLEANER.thought_opens, text[start : opening.start()])
            if is_thought and (
                ended := re.compile(CLEANER.thought_closes).search(text, opening.end())
            ):
                return [*stretches, text[start : opening.start()] + text[ended.start() :]]
            return [*stretches, text[start : opening.start()], ""]
        stretches.append(text[start : opening.start()])
        start = closing.end()
    # A result may hold a closing tag of its own, and then ends at the last one.
    return [*stretches, _RESULT_CLOSES.split(text[start:])[-1]]


def in_another_form(value: Any) -> bool:
    """Whether a value is a conversation with turns that have no ``role``, such as ShareGPT's."""
    if isinstance(value, str):
        return False
    messages = value if _is_list(value) else [value]
    roleless = any(isinstance(message, dict) and "role" not in message for message in messages)
    return roleless and is_conversation(value)


def _as_chat(value: Any) -> list[dict[str, Any]] | None:
    if isinstance(value, str):
        return None
    messages = list(value) if _is_list(value) else [value]
    if in_another_form(value):
        return as_messages(value) or None
    is_chat = any(isinstance(message, dict) and "role" in message for message in messages)
    return messages if is_chat else None


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _is_own(message: dict[str, Any]) -> bool:
    return str(message.get("role")).lower() in _OWN_ROLES
