"""The questions on which each of a run's later models differs from an earlier one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.gate import Gate
from ensemble_eval.run.growth import steps
from ensemble_eval.run.source import Source
from ensemble_eval.store import Run
from ensemble_eval.tables import WEIGHT

_HEAD_TO_HEAD = ("loses on", "wins on")


@dataclass(frozen=True)
class Change:
    """The questions on which a model differs from the one that it is set against."""

    model: str
    baseline: str
    fails: pd.DataFrame
    """Surest first: ``task``, ``id``, ``model``, ``baseline``, and the places of their two
    answers, ``row`` and ``row_was``."""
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


def changes(source: Source, result: Result, gate: Gate | None) -> list[Change]:
    """The gate's models against its baseline, then each added model against the one before it.
    The latest come first."""
    pairs = list(_successions(source.run))[::-1] if source.run else []
    if gate:
        pairs = [*((model, gate.baseline) for model in gate.gaps["model"].unique()), *pairs]
    if not pairs:
        return []
    outcome = source.outcome
    rows = result.answers.rename(columns={outcome.expectation: "expected"}).reset_index(names="row")
    rows = rows.assign(question=source.vote_table.votes.question).dropna(subset="expected")
    rows = outcome.both_ways(rows, ["expected"]).rename(columns={outcome.systems[0]: "model"})
    own = dict(iter(rows.groupby([outcome.result_criteria(rows), "model"], observed=True)))
    found = (
        _change(source, own[criterion, model], own[criterion, baseline], criterion)
        for model, baseline in dict.fromkeys(pairs)
        for criterion in dict.fromkeys(criterion for criterion, _ in own)
        if {(criterion, model), (criterion, baseline)} <= own.keys()
    )
    return [change for change in found if change]


def _successions(run: Run) -> Iterator[tuple[str, str]]:
    """Each model that an addition brought, and the last one that the run held before. In a
    comparison, the last of those that it met."""
    if not (starts := [start for start, _ in steps(run)]):
        return
    sides = run.index()[list(run.outcome.systems)].to_numpy()
    # A model that is in every pair is what the others are measured by, and no forerunner.
    fixed = {model for model in sides[0] if (sides == model).any(axis=1).all()}
    for start, end in pairwise([*starts, len(sides)]):
        held, added = list(pd.unique(sides[:start].ravel())), sides[start:end]
        for model in pd.unique(added.ravel()):
            if held and model not in held:
                met = set(added[(added == model).any(axis=1)].ravel())
                yield model, max(held[::-1], key=lambda one: (one not in fixed, one in met))


def _change(
    source: Source, own: pd.DataFrame, other: pd.DataFrame, criterion: str
) -> Change | None:
    """None where the two have no question in common."""
    outcome, model, baseline = source.outcome, own["model"].iloc[0], other["model"].iloc[0]
    keys, verbs = (
        ["question", *["criterion"] * outcome.weighted],
        outcome.on(criterion).words.changes,
    )
    if outcome.has_opponent and (met := own["model_b"] == baseline).any():
        own, other, verbs = own[met], other[other["model_b"] == model], _HEAD_TO_HEAD
    elif outcome.has_opponent:
        keys.append("model_b")
    taken = {"task": "first", "id": "first", "row": "first", "expected": "mean"}
    taken |= {WEIGHT: "mean"} if outcome.weighted else {}
    own, other = (rows.groupby(keys, observed=True).agg(taken) for rows in (own, other))
    both = own.join(other.add_suffix("_was"), how="inner")
    if both.empty:
        return None
    both = _as_scores(both) if outcome.weighted else both
    if "model_b" in keys:
        means = both[["expected", "expected_was"]].groupby("question").mean()
        both = both.groupby("question").first().assign(**means)
    now, was = both["expected"], both["expected_was"]
    both = both.loc[(now - was).abs().sort_values(ascending=False, kind="stable").index]
    both = both[["task", "id", "row", "row_was"]].assign(model=model, baseline=baseline)
    is_worse = outcome.on(criterion).is_worse
    fails, passes = is_worse(now, was, criterion), is_worse(was, now, criterion)
    return Change(model, baseline, both.loc[fails], both.loc[passes], criterion, verbs)


def _as_scores(both: pd.DataFrame) -> pd.DataFrame:
    """Each question's two scores, on the line of the criterion that moved them apart most."""
    share = both[WEIGHT] / both[WEIGHT].clip(lower=0).groupby("question").transform("sum")
    parts = both[["expected", "expected_was"]].mul(share, axis=0)
    scores = parts.groupby("question").transform("sum")
    moved = parts.diff(axis=1).iloc[:, 1] * scores.diff(axis=1).iloc[:, 1]
    lines = both.assign(**scores, moved=moved).sort_values("moved", kind="stable")
    return lines.groupby("question").tail(1).droplevel("criterion")
