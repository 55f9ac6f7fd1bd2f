"""The questions of a list, such as a model's new failures, with their texts."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from ensemble_eval import transcripts
from ensemble_eval.charts import wording
from ensemble_eval.run.source import Source
from ensemble_eval.transcripts import Transcript
from ensemble_eval.views.cards import Chat, Text, as_shown
from ensemble_eval.views.support import weakest
from ensemble_eval.writing import shortened

_MOST_LISTED, _LONGEST_TEXT, _LONGEST_CHAT = 30, 4000, 20_000
_LONGEST_QUOTED = 300
_SIDES = {"baseline": "row_was", "model": "row"}


class Listed(NamedTuple):
    """A question as the page lists it, with its one or two responses."""

    task: str
    id: str
    texts: list[Text]
    chats: list[Chat]
    model: str = ""
    outcome: str = ""
    """Its label or its probability, where the list goes by that."""


def quoted(source: Source, questions: pd.DataFrame) -> list[dict[str, str]]:
    """The ``task``, ``id`` and ``question`` of each."""
    shown = source.text(questions["row"].to_numpy())[["task", "id", "question"]].astype("str")
    return shown.map(lambda text: shortened(text.strip(), _LONGEST_QUOTED)).to_dict("records")


def listed(source: Source, questions: pd.DataFrame) -> Iterator[Listed]:
    """The first of these questions: with the answer at ``row``, and any other at ``row_was``."""
    head, outcome = questions.head(_MOST_LISTED), source.outcome
    sides = [as_shown(text, outcome).to_dict("records") for text in _sides(source, head).values()]
    doubted = weakest(source, head["row"].to_numpy()).to_numpy()
    for named, (sentence, passage), *own in zip(head.itertuples(), doubted, *sides, strict=True):
        row = own[-1]
        given = {
            "Criterion": row["asked"],
            "Question": row["question"],
            "Reference": " | ".join(row["references"]),
        }
        chats, headings = [], _headings(source, named) if len(own) > 1 else [""]
        for heading, one in zip(headings, own, strict=True):
            if isinstance(response := one[outcome.responses[0]], Transcript):
                chats.append(Chat.of(heading or "Conversation", response, _LONGEST_CHAT))
            else:
                given[heading or "Response"] = response
        given |= {outcome.words.extracted: sentence, "Nearest passage": passage}
        if outcome.against == "context":
            given["Context"] = row["context"]
        texts = [Text.of(name, text.strip(), _LONGEST_TEXT) for name, text in given.items() if text]
        yield Listed(row["task"], row["id"], texts, chats, named.model if len(own) == 1 else "")


def listed_as_judged(source: Source, answers: pd.DataFrame) -> Iterator[Listed]:
    """The same, each with its ``label`` or its ``probability``."""
    outcome = source.outcome
    for one, row in zip(listed(source, answers), answers.itertuples(), strict=False):
        if pd.isna(row.label):
            told = outcome.expected_text(row.probability)
        else:
            told = f"labelled {outcome.label_text(row.label, [row.model])}"
        yield one._replace(outcome=told)


def with_texts(source: Source, questions: pd.DataFrame) -> pd.DataFrame:
    """For an export: every question with its texts, in place of its answers' row numbers."""
    table, outcome = questions.drop(columns=list(_SIDES.values()), errors="ignore"), source.outcome
    if table.empty or not source.texts:
        return table
    columns: dict[str, pd.Series] = {}
    for side, text in reversed(_sides(source, questions).items()):
        text = transcripts.as_columns(text, outcome.responses)
        if side == "model":
            columns |= dict(text.filter(["question", outcome.against]).items())
        for name in text.filter([outcome.responses[0], transcripts.column(outcome.responses[0])]):
            columns["baseline_" * (side == "baseline") + name.removesuffix("_a")] = text[name]
    return table.reset_index(drop=True).assign(**columns)


def _sides(source: Source, questions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The texts of the baseline's rows, if any, and of the model's. In a pair its side is first."""
    sides, outcome = {}, source.outcome
    for side, place in _SIDES.items():
        if place in questions:
            text = source.text(questions[place].to_numpy())
            is_second = text[outcome.systems[0]].to_numpy() != questions[side].to_numpy()
            turned = outcome.turned(text[is_second])
            sides[side] = pd.concat([text[~is_second], turned]).sort_index()
    return sides


def _headings(source: Source, question: pd.Series) -> list[str]:
    if source.outcome.has_opponent:
        return [f"By {wording.name(name)}" for name in (question.baseline, question.model)]
    return ["Before", "Now"]
