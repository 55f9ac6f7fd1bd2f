"""A conversation as a judge reads it: each turn fenced, and the whole cut to fit."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ensemble_eval.judges.last_answer import last_answer
from ensemble_eval.judges.protocol import Message

CUT_NOTE = "cut to max_characters"
LAST_ANSWER_NOTE = "only the last answer was shown: the prompt does not use the conversation"

# Every bracket that might open a tag, and those that tokenizers may read as one. Comparisons such
# as "x < y" and "x<3" stay as they are.
_OPENER = re.compile(
    r"[<＜﹤](?:(?![\s\d=])|(?=[^\w<＜﹤]*?(?:/|turn|tool_call|conversation|left_out)))", re.I
)
_GAP = "\n[... {:,} characters are left out ...]\n"
# A text keeps this much until whole turns have to go.
_SHORTEST = 200
_LONGEST_NAME = 80


@dataclass(frozen=True, slots=True)
class _Text:
    text: str
    is_result: bool = False
    opening: str = ""
    closing: str = ""
    room: int | None = None

    @property
    def is_cut(self) -> bool:
        return self.room is not None and len(self.text) > self.room

    def within(self, room: int) -> str:
        if len(self.text) <= room:
            return self.text
        kept = room - len(_GAP.format(len(self.text)))
        head = kept // 2
        return self.text[:head] + _GAP.format(len(self.text) - kept) + self.text[head - kept :]

    def size(self, room: int | None = None) -> int:
        shown = min(len(self.text), room or self.room or len(self.text))
        return len(self.opening) + shown + len(self.closing)


_Turn = tuple[_Text, ...]


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: Sequence[Message]

    @classmethod
    def of(cls, messages: Sequence[Message], question: str, response: str) -> "Conversation":
        """The turns, ending in the response if they lack it. With none, they begin as asked."""
        if messages and response.strip() in last_answer(messages):
            return cls(messages)
        asked = [{"role": "user", "content": question}] if question else []
        return cls([*(messages or asked), {"role": "assistant", "content": response}])

    def fenced(self, most: int | None, escape: Callable[[str], str]) -> tuple[str, str]:
        """The turns in about ``most`` characters, and a note if anything was left out."""
        turns, dropped = [_turn(message, escape) for message in _numbered(self.messages)], 0
        if most and _size(turns) > most:
            turns, dropped = _fitted(turns, most)
        lines = [
            "".join(
                part.opening + escape(part.within(part.room or len(part.text))) + part.closing
                for part in turn
            )
            for turn in turns
        ]
        cut = [part.is_result for turn in turns for part in turn if part.is_cut]
        losses = {
            "the middle of {} tool result": sum(cut),
            "the middle of {} other text": len(cut) - sum(cut),
            "{} whole turn": dropped,
        }
        lost = ", ".join(what.format(n) + "s" * (n > 1) for what, n in losses.items() if n)
        return "\n".join(lines), f"conversation {CUT_NOTE}: it lost {lost}" if lost else ""


def without_tags(text: str) -> str:
    """Text that cannot open or close a turn."""
    return _OPENER.sub("&lt;", text)


def _numbered(messages: Sequence[Message]) -> Iterator[Message]:
    """Calls by their number, since an id such as ``toolu_01`` says whose model made them."""
    numbers: dict[object, str] = {}
    count = 0
    for message in messages:
        calls = []
        for call in message.get("tool_calls") or ():
            count += 1
            numbers[call.get("id")] = f"c{count}"
            calls.append({**call, "id": f"c{count}"})
        answered = message["role"] == "tool" and numbers.get(message.get("tool_call_id"))
        yield {**message, "tool_calls": calls, "tool_call_id": answered}


def _turn(message: Message, escape: Callable[[str], str]) -> _Turn:
    def tag(kind: str, **attributes: object) -> str:
        values = {
            name: escape(html.escape(" ".join(str(value).split())[:_LONGEST_NAME]))
            for name, value in attributes.items()
            if value
        }
        return f"<{kind}" + "".join(f' {name}="{value}"' for name, value in values.items()) + ">"

    role, content = message["role"], message.get("content") or ""
    opening = tag("turn", role=role, name=message.get("name"), call=message.get("tool_call_id"))
    parts = [_Text(content, role == "tool", opening)]
    for call in message.get("tool_calls") or ():
        opening = tag("tool_call", name=call["function"]["name"], id=call.get("id"))
        parts.append(_Text(call["function"]["arguments"], False, opening, "</tool_call>"))
    return (*parts, _Text("", closing="</turn>"))


def _size(turns: Sequence[_Turn], room: int | None = None) -> int:
    return sum(1 + sum(part.size(room) for part in turn) for turn in turns)


def _fitted(turns: list[_Turn], most: int) -> tuple[list[_Turn], int]:
    """The longest tool results give way first, then the longest other texts, then middle turns."""
    turns, dropped = _without_middle(turns, most)
    for results in (True, False):
        if _size(turns) > most:
            turns = _shortened(turns, results, most)
    return turns, dropped


def _shortened(turns: list[_Turn], results: bool, most: int) -> list[_Turn]:
    """The tool results, or the other texts, with the most room each that lets the whole fit."""
    parts = [part for turn in turns for part in turn]

    def size(room: int) -> int:
        return len(turns) + sum(p.size(room if p.is_result == results else None) for p in parts)

    room = _SHORTEST + max(bisect_right(range(_SHORTEST, most + 1), most, key=size) - 1, 0)
    return [
        tuple(replace(part, room=room) if part.is_result == results else part for part in turn)
        for turn in turns
    ]


def _without_middle(turns: list[_Turn], most: int) -> tuple[list[_Turn], int]:
    """As many turns from each end as fit when every text is at its shortest."""
    if len(turns) <= 2 or _size(turns, _SHORTEST) <= most:
        return turns, 0

    def ends(count: int) -> list[_Turn]:
        gap = _Text("", opening=f'<left_out turns="{len(turns) - count}"/>')
        return [*turns[: count // 2], (gap,), *turns[count // 2 - count :]]

    fitting = bisect_right(range(2, len(turns)), most, key=lambda n: _size(ends(n), _SHORTEST))
    count = 2 + max(fitting - 1, 0)
    return ends(count), len(turns) - count
