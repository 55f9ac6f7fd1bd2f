"""Disputed rows as the page shows them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from ensemble_eval.charts import wording
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.outcomes import Outcome
from ensemble_eval.tables import WEIGHT
from ensemble_eval.transcripts import Transcript, Turn, in_place
from ensemble_eval.views.disputes import Disputes
from ensemble_eval.writing import shortened

_AT_ONCE = 2000
_LEAST_KEPT, _MOST_KEPT = 4000, 100_000
_LEAST_KEPT_OF_A_CHAT = 20_000
_FOLDED_FROM, _FOLDED_LINES = 700, 8
_MOST_LABEL_VALUES = 11
_name = cache(wording.name)


def whole(text: str) -> Markup:
    """A text that has been cut to size already, which the page must not cut again."""
    return escape(wording.visible(text))


class Vote(NamedTuple):
    who: str
    text: str
    side: str
    """``yes``, ``no`` or ``none``, for its colour."""
    dissents: bool = False


class Text(NamedTuple):
    heading: str
    body: Markup
    long: bool
    cut: bool

    @classmethod
    def of(cls, heading: str, text: str, most: int) -> "Text":
        long = len(text) > _FOLDED_FROM or text.count("\n") >= _FOLDED_LINES
        return cls(heading, whole(shortened(text, most)), long, len(text) > most)


class Chat(NamedTuple):
    heading: str
    turns: tuple[Turn, ...]
    cut: bool

    @classmethod
    def of(cls, heading: str, transcript: Transcript, most: int) -> "Chat":
        kept = transcript.within(most)
        return cls(heading, kept.turns, kept != transcript)

    @property
    def long(self) -> bool:
        spoken = sum(len(turn.text) for turn in self.turns if not turn.is_folded)
        return len(self.turns) > _FOLDED_LINES or spoken > 2 * _FOLDED_FROM


@dataclass(frozen=True)
class Card:
    """One disputed row, ready to show."""

    task: str
    criterion: str
    models: list[str]
    id: str
    repeat: str
    kinds: list[str]
    uncut: str
    """Those of its names that are too long to show whole, for the search."""
    label: str
    """What the filter calls its label."""
    outcome: str
    votes: dict[str, list[Vote]]
    """By the title of their line. The judges' has none."""
    texts: list[Text]
    chats: list[Chat]
    reasoning: list[tuple[Vote, Text]]
    """Each judge's, after its vote. Those that dissent come first."""

    @property
    def cuts(self) -> int:
        texts = [*self.texts, *(text for _, text in self.reasoning)]
        return sum(text.cut for text in texts) + sum(chat.cut for chat in self.chats)


def cards(disputes: Disputes, room: int) -> Iterator[Card]:
    """One at a time. Texts are cut only as far as it takes for all to share ``room`` bytes."""
    data, outcome = disputes.evidence, disputes.source.outcome
    few = len(np.unique(data.label[~np.isnan(data.label)])) <= _MOST_LABEL_VALUES
    spoken = [outcome.on(scaling.criterion.name) for scaling in data.scalings]
    for start in range(0, len(disputes), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        given = defaultdict(list)
        own = disputes.raters[disputes.raters["row"].isin(data.row[part])]
        for row, rater, value in own[["row", "rater", "value"]].itertuples(index=False):
            given[row].append((_name(rater), value))
        votes = disputes.votes(part).to_numpy().tolist()
        rows, written = (
            as_shown(disputes.texts(part), disputes.source.outcome),
            disputes.reasoning(part),
        )
        long_texts = len(outcome.responses) + 1 + ("context" in rows) + written.shape[1]
        share = room // len(disputes) // long_texts
        most = min(max(share, _LEAST_KEPT), _MOST_KEPT)
        reasons = written.to_dict("index")
        for at, row in enumerate(rows.to_dict("records"), start):
            models = [_name(row[key]) for key in outcome.systems]
            label, criterion = data.label[at], None if outcome.weighted else row.get("criterion")
            named = told = "not labelled"
            outcome = spoken[data.criterion[at]]
            raters = [Vote(who, *outcome.vote_text(value)) for who, value in given[data.row[at]]]
            if not np.isnan(label):
                named = told = f"labelled {outcome.label_text(label, models)}"
            elif not np.isnan(disputes.likely[at]):
                told = outcome.expected_text(disputes.likely[at])
            if not (few or np.isnan(label)):
                named = f"labelled about {_nearest(label, outcome.scale_of(criterion)):g}"
            texts = list(_texts(row, models, most, outcome))
            cast = _votes(disputes, at, votes[at - start], outcome)
            names = (str(row[key]) for key in ("task", "id", *outcome.systems))
            yield Card(
                task=_name(row["task"]) if wording.is_named(row["task"]) else "",
                criterion=_name(criterion) if wording.is_named(criterion, "criterion") else "",
                models=models,
                id=wording.name(row["id"]),
                repeat="" if row.get("repeat", "0") == "0" else _name(row["repeat"]),
                kinds=disputes.kinds_of[at],
                uncut=" ".join(name for name in names if len(name) > len(wording.name(name))),
                label=named,
                outcome=told,
                votes=cast | {"Raters": raters},
                texts=[text for text in texts if isinstance(text, Text)],
                chats=[chat for chat in texts if isinstance(chat, Chat)],
                reasoning=_reasoning(reasons[at - start], cast, most),
            )


def as_shown(rows: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """The rows with their conversations in place, and the question ``asked`` of each."""
    each = zip(outcome.criteria_of(rows), outcome.prompts(rows), strict=True)
    asked = [
        prompt.text if outcome.weighted or outcome.scale_of(name).yes else ""
        for name, prompt in each
    ]
    if outcome.weighted and len(rows):
        asked = [f"{text} (weight {at:+g})" for text, at in zip(asked, rows[WEIGHT], strict=True)]
    return in_place(rows, outcome.responses).assign(asked=asked)


def _reasoning(
    written: dict[str, str], votes: dict[str, list[Vote]], most: int
) -> list[tuple[Vote, Text]]:
    cast = {vote.who: vote for line in votes.values() for vote in line}
    found = [
        (cast.get(_name(judge), Vote(_name(judge), "", "none")), Text.of("", text.strip(), most))
        for judge, text in written.items()
        if text
    ]
    return sorted(found, key=lambda pair: not pair[0].dissents)


def _nearest(label: float, scale: Criterion) -> float:
    steps = scale.steps
    if not 2 < len(steps) <= _MOST_LABEL_VALUES:
        steps = tuple(np.linspace(scale.low, scale.high, 5))
    return min(steps, key=lambda step: abs(step - label))


def _votes(
    disputes: Disputes, at: int, votes: list[Any], outcome: Outcome
) -> dict[str, list[Vote]]:
    data = disputes.evidence
    each = zip(data.judges, votes, disputes.dissents[at], disputes.said[at], strict=True)
    usual, others = list[Vote](), list[Vote]()
    for number, (judge, value, dissents, said) in enumerate(each):
        if isinstance(value, str):
            usual.append(Vote(_name(judge), value, "none"))
        elif pd.notna(value):
            text, side = outcome.vote_text(value)
            cast = {one for one in data.ballots[at, number].tolist() if pd.notna(one)}
            if len(cast) > 1:
                sides = (outcome.vote_text(one)[0] for one in sorted(cast, reverse=True))
                text = f"{' or '.join(sides)}, by the order"
            vote = Vote(_name(judge), text, side, bool(dissents))
            (others if np.isnan(said) else usual).append(vote)
    return {"": usual, "On their own scales": others}


def _texts(
    row: dict[str, Any], models: list[str], most: int, outcome: Outcome
) -> Iterator[Text | Chat]:
    question = row.get("question")
    headings = {
        "asked": "Criterion",
        "question": "Question",
        "choices": "Choices",
        "references": "Reference",
        "response": "Response",
        "response_a": f"A: {models[0]}",
        "response_b": f"B: {models[-1]}",
        "extracted": outcome.words.extracted,
        "passage": "Nearest passage",
        "context": "Context",
    }
    for key, heading in headings.items():
        if key not in row:
            continue
        text = row[key]
        if isinstance(text, list) and key == "choices":
            text = "   ".join(f"({chr(65 + i)}) {option}" for i, option in enumerate(text[:26]))
        elif isinstance(text, list):
            text = " | ".join(text)
        if isinstance(text, Transcript):
            title = "Conversation" if key == "response" else heading
            yield Chat.of(title, text, max(most, _LEAST_KEPT_OF_A_CHAT))
        elif isinstance(text, str) and (text := text.strip()):
            yield Text.of(heading, text, most)
        elif key.startswith("response") and isinstance(question, str) and question:
            yield Text(heading, Markup(), False, False)
