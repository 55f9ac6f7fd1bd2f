"""A conversation as people read it. The labelling page, the report and plain text all draw this.

It holds no speaker's name and no call's id, since either can tell a rater whose model it is.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import pandas as pd

from ensemble_eval.judges.last_answer import adds_nothing
from ensemble_eval.judges.protocol import Message
from ensemble_eval.messages import counted, plain
from ensemble_eval.tables import MESSAGES
from ensemble_eval.writing import LONGEST_CELL, shortened

_TITLES = {
    "system": "System prompt",
    "user": "User",
    "assistant": "Assistant",
    "call": "Tool call",
    "tool": "Tool result",
}
_LONGEST_NAME, _LONGEST_PREVIEW = 80, 160
# No text is cut shorter than this, and a turn's heading and any note of a cut take about that.
_LEAST_KEPT, _FRAME = 400, 80
_ESCAPE = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")


@dataclass(frozen=True)
class Turn:
    role: str
    """``system``, ``user`` or ``assistant``; ``call``, a tool call with its result; ``tool``, a
    result that follows no call; or ``gap``, where turns are left out."""
    text: str = ""
    """What is said, or a call's arguments."""
    name: str = ""
    """The tool's."""
    result: str | None = None

    @property
    def title(self) -> str:
        if self.role == "call" and self.result is None:
            return "Tool call with no result"
        return self.text if self.role == "gap" else _TITLES[self.role]

    @property
    def is_folded(self) -> bool:
        return self.role in ("system", "call", "tool")

    @property
    def parts(self) -> list[tuple[str, str]]:
        """Its texts. Only the result of a call has a heading of its own."""
        own = [] if self.role in ("tool", "gap") else [("", self.text)]
        return own if self.result is None else [*own, ("Result" if own else "", self.result)]

    @property
    def previews(self) -> list[str]:
        """Of a folded turn, the start of each part on one line."""
        return [_one_line(text, _LONGEST_PREVIEW) for _, text in self.parts if self.is_folded]


@dataclass(frozen=True)
class Transcript:
    turns: tuple[Turn, ...]

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Transcript":
        """A result joins its call, unless somebody spoke in between: the order may matter."""
        turns: list[Turn] = []
        waiting: dict[int, Message] = {}
        for message in messages:
            role, text = message["role"], message.get("content") or ""
            calls = message.get("tool_calls") or ()
            if role == "tool":
                if (place := _answered(message, waiting)) is None:
                    name = _one_line(message.get("name") or "", _LONGEST_NAME)
                    turns.append(Turn(role, name=name, result=_unescaped(text)))
                else:
                    turns[place] = replace(turns[place], result=_unescaped(text))
                    del waiting[place]
            elif text.strip() or not calls:
                turns.append(Turn(role, text))
                waiting = {}
            for call in calls:
                waiting[len(turns)] = call
                name = _one_line(call["function"]["name"], _LONGEST_NAME)
                turns.append(Turn("call", _unescaped(call["function"]["arguments"]), name))
        return cls(tuple(turns))

    def asks(self, question: str) -> bool:
        return any(turn.role == "user" and question.strip() in turn.text for turn in self.turns)

    def within(self, most: int) -> "Transcript":
        """About ``most`` characters of it. The tools' results lose their middles first, then the
        other long texts, and at last the middle turns go. A note stands at each cut."""
        turns = self.turns
        for field in ("result", "text"):
            if (excess := sum(map(_size, turns)) - most) <= 0:
                return Transcript(turns)
            turns = _trimmed(turns, field, excess)
        return Transcript(_ends(turns, most))

    def as_text(self) -> str:
        """Plain text that a spreadsheet's cell can hold. Every line of a turn is quoted, so that
        none can pass for a heading."""
        room = LONGEST_CELL
        while len(text := "\n".join(self.within(room)._lines())) > LONGEST_CELL:
            room = room * 9 // 10
        return text

    def blocks(self) -> Iterator[tuple[str, str | None]]:
        """Each heading, with the text below it if it has one."""
        for turn in self.turns:
            title = f"{turn.title}: {turn.name}" if turn.name else turn.title
            if not turn.parts:
                yield f"[{title}]", None
            for heading, text in turn.parts:
                yield f"[{heading or title}]", "\n".join(text.splitlines()).strip("\n") or "(empty)"

    def _lines(self) -> Iterator[str]:
        for heading, text in self.blocks():
            yield heading
            yield from (f"> {line}" for line in (text or "").splitlines())


def in_place(rows: pd.DataFrame, responses: Sequence[str]) -> pd.DataFrame:
    """The rows with a ``Transcript`` in place of each response that ends a conversation, and
    without a question that the conversation itself asks."""
    if not any(found := _of_rows(rows, responses)):
        return rows
    records = rows.to_dict("records")
    for row, sides in zip(records, found, strict=True):
        row |= sides
        if sides and all(side.asks(row["question"]) for side in sides.values()):
            row["question"] = ""
    changed = pd.DataFrame(records, rows.index, ["question", *responses], object)
    return rows.assign(**changed)


def as_columns(rows: pd.DataFrame, responses: Sequence[str]) -> pd.DataFrame:
    """The rows with their conversations as plain text, and not as lists of messages."""
    found = _of_rows(rows, responses)
    texts = {
        column(name): [sides[name].as_text() if sides else "" for sides in found]
        for name in responses
        if any(found)
    }
    return rows.drop(columns=list(MESSAGES.values()), errors="ignore").assign(**texts)


def _of_rows(rows: pd.DataFrame, responses: Sequence[str]) -> list[dict[str, Transcript]]:
    """Each row's conversations, by their responses' columns: none where it is just a question and
    an answer. Both sides of a pair are drawn alike, or the form of its file would give one away."""
    if not any(MESSAGES[name] in rows for name in responses):
        return [{}] * len(rows)
    found = []
    for row in rows.to_dict("records"):
        question, sides, is_plain = row["question"], {}, True
        for name in responses:
            messages = row.get(MESSAGES[name]) or ()
            is_plain &= adds_nothing(messages, question, row[name])
            turns = Turn("user", question), Turn("assistant", row[name])
            sides[name] = Transcript.of(messages) if messages else Transcript(turns)
        found.append({} if is_plain else sides)
    return found


def column(response: str) -> str:
    """What a table for people calls the conversations of a column of responses."""
    return response.replace("response", "conversation")


def _answered(result: Message, waiting: dict[int, Message]) -> int | None:
    """The place of the call with the result's id or, if it has none, the first of its tool."""
    ticket, name = result.get("tool_call_id"), result.get("name")
    for place, call in waiting.items():
        if ticket and call.get("id"):
            if call["id"] == ticket:
                return place
        elif not name or name == call["function"]["name"]:
            return place
    return None


def _one_line(text: str, most: int) -> str:
    line = " ".join(plain(" ".join(text[: 10 * most].split())).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def _unescaped(text: str) -> str:
    """JSON with its ``\\u00e9`` as é. Loading and dumping it would also rewrite its numbers."""

    def letters(found: re.Match[str]) -> str:
        meant = json.loads(f'"{found[0]}"')
        return meant if meant != "\\" and meant.isprintable() else found[0]

    return _ESCAPE.sub(letters, text) if text.startswith(("{", "[")) else text


def _size(turn: Turn) -> int:
    return _FRAME + len(turn.name) + len(turn.text) + len(turn.result or "")


def _trimmed(turns: tuple[Turn, ...], field: str, excess: int) -> tuple[Turn, ...]:
    """The longest texts of this field, cut to the one length that saves ``excess`` characters."""
    texts = [getattr(turn, field) or "" for turn in turns]
    sums = accumulate(sorted(map(len, texts), reverse=True))
    most = max(_LEAST_KEPT, *((total - excess) // count for count, total in enumerate(sums, 1)))
    return tuple(
        replace(turn, **{field: shortened(text, most - _FRAME)}) if len(text) > most else turn
        for turn, text in zip(turns, texts, strict=True)
    )


def _ends(turns: tuple[Turn, ...], most: int) -> tuple[Turn, ...]:
    """The first turns and more of the last, as ``shortened`` keeps of a text."""
    sizes = list(map(_size, turns))
    if sum(sizes) <= most:
        return turns
    head = max(1, sum(total <= most // 3 for total in accumulate(sizes)))
    tail = max(1, sum(total <= 2 * most // 3 for total in accumulate(reversed(sizes))))
    if (left_out := len(turns) - head - tail) < 1:
        return turns
    return (*turns[:head], Turn("gap", f"{counted(left_out, 'turn')} left out"), *turns[-tail:])
