"""How a run's models compare over time: their scores in the order added, and what changed."""

from dataclasses import dataclass

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Intervals
from ensemble_eval.estimation.boards import counts, line
from ensemble_eval.estimation.results import Result, is_corrected, of_criterion
from ensemble_eval.run.growth import models_in_order, steps
from ensemble_eval.run.source import Source
from ensemble_eval.writing import shortened

_MOST_MODELS, _MOST_LISTED, _LONGEST_TEXT = 3, 30, 300
# As a share of the scale: a little under one step of 1 to 5.
_CLEAR_MOVE = 0.2


@dataclass(frozen=True)
class Change:
    """The questions on which a model differs from the one that it is set against."""

    model: str
    baseline: str
    fails: pd.DataFrame
    """Surest first: ``task``, ``id``, and the two answers' places, ``row`` and ``row_was``."""
    passes: pd.DataFrame
    criterion: str | None = None
    """What was rated. Failing is then being rated clearly lower."""

    @property
    def sides(self) -> list[tuple[str, pd.DataFrame]]:
        """The failures and the passes, each after its verb."""
        rated = self.criterion is not None
        verbs = ("falls on", "rises on") if rated else ("newly fails", "newly passes")
        return list(zip(verbs, (self.fails, self.passes), strict=True))

    @property
    def about(self) -> str:
        return _for(self.criterion)


def in_order(source: Source, result: Result) -> list[Intervals]:
    """A chart for each criterion, and none for a run that was never added to."""
    if not (source.run and steps(source.run)) or source.outcome.has_opponent:
        return []
    models = models_in_order(source.run)
    if "criterion" not in result.averages:
        return [_in_order(source, result, models, None)]
    criteria = result.averages.dropna(subset="estimate")["criterion"].unique()
    return [_in_order(source, of_criterion(result, name), models, name) for name in criteria]


def _in_order(
    source: Source, result: Result, models: list[str], criterion: str | None
) -> Intervals:
    table = result.averages.dropna(subset="estimate").set_index("model", drop=False)
    table = table.loc[[model for model in models if model in table.index]]
    lines = [
        line(wording.name(row["model"]), row, is_corrected(result), *counts(row))
        for row in table.to_dict("records")
    ]
    title = f"Scores{_for(criterion)} in the order added"
    title += ", averaged over tasks" if table["tasks"].max() > 1 else ""
    figure, units = source.outcome.words.figure, source.outcome.units
    return Intervals(
        title, "Model", figure, result.level, lines, ("Answers", "Labels"), units=units
    )


def _for(criterion: str | None) -> str:
    return f" for {wording.name(criterion)}" if wording.is_named(criterion, "criterion") else ""


def changes(source: Source, result: Result, baseline: str | None) -> list[Change]:
    """The latest models against the baseline; with none, the latest against the one before it."""
    run = source.run
    if not run or source.outcome.has_opponent or not (baseline or steps(run)):
        return []
    models = models_in_order(run)[::-1]
    if baseline is None:
        models, baseline = models[:1], models[:2][-1]
    rows = result.answers.rename(columns={"probability": "expected"}).reset_index(names="row")
    rows = rows.assign(question=source.arrangement.votes.question).dropna(subset="expected")
    parts = rows.groupby("criterion") if "criterion" in rows else [(None, rows)]
    return [
        _change(source, part, model, baseline, criterion and str(criterion))
        for model in [name for name in models if name != baseline][:_MOST_MODELS]
        for criterion, part in parts
        if {model, baseline} <= set(part["model"].unique())
    ]


def _change(
    source: Source, rows: pd.DataFrame, model: str, baseline: str, criterion: str | None
) -> Change:
    own, other = (
        rows[rows["model"] == name]
        .groupby("question")
        .agg({"task": "first", "id": "first", "row": "first", "expected": "mean"})
        for name in (model, baseline)
    )
    both = own.join(other, how="inner", rsuffix="_was")
    now, was = both["expected"], both["expected_was"]
    both = both.loc[(now - was).abs().sort_values(ascending=False, kind="stable").index]
    if criterion is None:
        fails, passes = (now < 0.5) & (was > 0.5), (now > 0.5) & (was < 0.5)
    else:
        scale = source.outcome.scale_of(criterion)
        least = _CLEAR_MOVE * (scale.high - scale.low)
        fails, passes = was - now >= least, now - was >= least
    return Change(model, baseline, both.loc[fails], both.loc[passes], criterion)


def quoted(source: Source, changed: pd.DataFrame) -> list[dict[str, str]]:
    """The first of these questions, with their references and both responses."""
    head = changed.head(_MOST_LISTED)
    now, was = (source.text(head[name].to_numpy()) for name in ("row", "row_was"))
    now = now.assign(references=now["references"].map(" | ".join), was=was["response"])
    shown = now[["task", "id", "question", "references", "response", "was"]].astype("str")
    return shown.map(lambda text: shortened(text.strip(), _LONGEST_TEXT)).to_dict("records")
