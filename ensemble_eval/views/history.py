"""The questions on which a run's latest models differ from an earlier one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.growth import models_in_order, steps
from ensemble_eval.run.source import Source
from ensemble_eval.tables import WEIGHT
from ensemble_eval.transcripts import Transcript
from ensemble_eval.views.cards import Chat, Text, as_shown
from ensemble_eval.views.support import weakest
from ensemble_eval.writing import shortened

_MOST_MODELS, _MOST_LISTED, _LONGEST_TEXT, _LONGEST_CHAT = 3, 30, 300, 20_000
_LONGEST_IN_CONTEXT = 4000


@dataclass(frozen=True)
class Change:
    """The questions on which a model differs from the one that it is set against."""

    model: str
    baseline: str
    fails: pd.DataFrame
    """Surest first: ``task``, ``id``, and the two answers' places, ``row`` and ``row_was``."""
    passes: pd.DataFrame
    criterion: str
    verbs: tuple[str, str]
    """What the model does on each of the two."""

    @property
    def sides(self) -> list[tuple[str, pd.DataFrame]]:
        """The failures and the passes, each after its verb."""
        return list(zip(self.verbs, (self.fails, self.passes), strict=True))

    @property
    def about(self) -> str:
        return wording.for_criterion(self.criterion)


def changes(source: Source, result: Result, baseline: str | None) -> list[Change]:
    """The latest models against the baseline; with none, the latest against the one before it."""
    run = source.run
    if not run or not (baseline or steps(run)):
        return []
    models = models_in_order(run)[::-1]
    if baseline is None:
        models, baseline = models[:1], models[:2][-1]
    rows = result.answers.rename(columns={source.outcome.expectation: "expected"}).reset_index(
        names="row"
    )
    rows = rows.assign(question=source.vote_table.votes.question).dropna(subset="expected")
    return [
        _change(source, part, model, baseline, str(criterion))
        for model in [name for name in models if name != baseline][:_MOST_MODELS]
        for criterion, part in rows.groupby(source.outcome.result_criteria(rows))
        if {model, baseline} <= set(part["model"].unique())
    ]


def _change(
    source: Source, rows: pd.DataFrame, model: str, baseline: str, criterion: str
) -> Change:
    keys = ["question", *["criterion"] * source.outcome.weighted]
    taken = {"task": "first", "id": "first", "row": "first", "expected": "mean"}
    taken |= {WEIGHT: "mean"} if source.outcome.weighted else {}
    own, other = (
        rows[rows["model"] == name].groupby(keys).agg(taken) for name in (model, baseline)
    )
    both = own.join(other.add_suffix("_was"), how="inner")
    both = _as_scores(both) if source.outcome.weighted else both
    now, was = both["expected"], both["expected_was"]
    both = both.loc[(now - was).abs().sort_values(ascending=False, kind="stable").index]
    outcome = source.outcome.on(criterion)
    fails, passes = outcome.is_worse(now, was, criterion), outcome.is_worse(was, now, criterion)
    return Change(
        model, baseline, both.loc[fails], both.loc[passes], criterion, outcome.words.changes
    )


def _as_scores(both: pd.DataFrame) -> pd.DataFrame:
    """Each question's two scores, on the line of the criterion that moved them apart most."""
    share = both[WEIGHT] / both[WEIGHT].clip(lower=0).groupby("question").transform("sum")
    parts = both[["expected", "expected_was"]].mul(share, axis=0)
    scores = parts.groupby("question").transform("sum")
    moved = parts.diff(axis=1).iloc[:, 1] * scores.diff(axis=1).iloc[:, 1]
    lines = both.assign(**scores, moved=moved).sort_values("moved", kind="stable")
    return lines.groupby("question").tail(1).droplevel("criterion")


def quoted(source: Source, changed: pd.DataFrame) -> list[dict[str, str]]:
    """The ``task``, ``id`` and ``question`` of the first of these questions."""
    rows = source.text(changed["row"].head(_MOST_LISTED).to_numpy())
    shown = rows[["task", "id", "question"]].astype("str")
    return shown.map(lambda text: shortened(text.strip(), _LONGEST_TEXT)).to_dict("records")


class Listed(NamedTuple):
    """A question as the page lists it, with its one or two responses."""

    task: str
    id: str
    texts: list[Text]
    chats: list[Chat]
    model: str = ""
    outcome: str = ""
    """Its label or its probability, where the list goes by that."""


def listed(source: Source, changed: pd.DataFrame) -> Iterator[Listed]:
    """The first of these questions."""
    head = changed.head(_MOST_LISTED)
    places = {"Before": "row_was", "Now": "row"} if "row_was" in head else {"": "row"}
    sides = (
        as_shown(source.text(head[name].to_numpy()), source.outcome) for name in places.values()
    )
    doubted = weakest(source, head["row"].to_numpy()).to_numpy()
    records = (side.to_dict("records") for side in sides)
    for (sentence, passage), *own in zip(doubted, *records, strict=True):
        row = own[-1]
        given = {
            "Criterion": row["asked"],
            "Question": row["question"],
            "Reference": " | ".join(row["references"]),
        }
        chats = []
        for heading, response in zip(places, (one["response"] for one in own), strict=True):
            if isinstance(response, Transcript):
                chats.append(Chat.of(heading or "Conversation", response, _LONGEST_CHAT))
            else:
                given[heading or "Response"] = response
        given |= {source.outcome.words.extracted: sentence, "Nearest passage": passage}
        most = _LONGEST_TEXT
        if source.outcome.against == "context":
            given["Context"], most = row["context"], _LONGEST_IN_CONTEXT
        texts = [Text.of(name, text.strip(), most) for name, text in given.items() if text]
        yield Listed(row["task"], row["id"], texts, chats)


def listed_as_judged(source: Source, answers: pd.DataFrame) -> Iterator[Listed]:
    """The same for answers of any model, each with its ``label`` or its ``probability``."""
    outcome = source.outcome
    for one, row in zip(listed(source, answers), answers.itertuples(), strict=False):
        if pd.isna(row.label):
            told = outcome.expected_text(row.probability)
        else:
            told = f"labelled {outcome.label_text(row.label, [row.model])}"
        yield one._replace(model=row.model, outcome=told)
