"""The questions on which a run's latest models differ from an earlier one."""

from dataclasses import dataclass

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.growth import models_in_order, steps
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria
from ensemble_eval.writing import shortened

_MOST_MODELS, _MOST_LISTED, _LONGEST_TEXT = 3, 30, 300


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
        for criterion, part in rows.groupby(criteria(rows))
        if {model, baseline} <= set(part["model"].unique())
    ]


def _change(
    source: Source, rows: pd.DataFrame, model: str, baseline: str, criterion: str
) -> Change:
    own, other = (
        rows[rows["model"] == name]
        .groupby("question")
        .agg({"task": "first", "id": "first", "row": "first", "expected": "mean"})
        for name in (model, baseline)
    )
    both = own.join(other.add_suffix("_was"), how="inner")
    now, was = both["expected"], both["expected_was"]
    both = both.loc[(now - was).abs().sort_values(ascending=False, kind="stable").index]
    outcome = source.outcome.on(criterion)
    fails, passes = outcome.is_worse(now, was, criterion), outcome.is_worse(was, now, criterion)
    return Change(
        model, baseline, both.loc[fails], both.loc[passes], criterion, outcome.words.changes
    )


def quoted(source: Source, changed: pd.DataFrame) -> list[dict[str, str]]:
    """The first of these questions, with their references and their one or two responses."""
    head = changed.head(_MOST_LISTED)
    now = source.text(head["row"].to_numpy())
    was = source.text(head["row_was"].to_numpy())["response"] if "row_was" in head else ""
    now = now.assign(references=now["references"].map(" | ".join), was=was)
    shown = now[["task", "id", "question", "references", "response", "was"]].astype("str")
    return shown.map(lambda text: shortened(text.strip(), _LONGEST_TEXT)).to_dict("records")
