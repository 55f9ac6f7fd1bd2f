"""A run's verdicts and labels as arrays, a row for each answer or comparison."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import majority, mean_vote
from ensemble_eval.calibration.shares import Array, Share, shares
from ensemble_eval.calibration.signals import reversed_judges
from ensemble_eval.calibration.weights import design_weights
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.outcomes import Outcome

UNSEEN, OK, ABSTAINED, FAILED = range(4)
NO_ORDER, A_FIRST, B_FIRST = range(3)
BY_SIGN = [
    Criterion("positive criteria", 0.0, 1.0, yes="pass"),
    Criterion("negative criteria", 0.0, 1.0, yes="failure"),
]
"""A checklist is audited as these two, since each of its own criteria has too few rows."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """A criterion's scale, and how the judges' numbers stand to it."""

    criterion: Criterion
    on_scale: Array
    """By judge: its numbers are on this scale."""
    backwards: Array
    """By judge: its numbers fall as the labels rise."""
    positive: str = ""
    """Where a label is a yes or a no, what 1 means: a key of ``wording.POSITIVE``."""

    @property
    def better(self) -> int:
        """The sign of a move that is to a model's credit."""
        return -1 if self.criterion.yes == "failure" else 1

    @property
    def span(self) -> float:
        return self.criterion.high - self.criterion.low

    def in_units(self, share: Any) -> Any:
        return self.criterion.low + self.span * share

    def as_share(self, value: Any) -> Any:
        return (value - self.criterion.low) / self.span


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """In a comparison, 1 means that ``model_a`` wins, 0 that it loses, and a half is a tie."""

    outcome: Outcome
    judges: tuple[str, ...]
    tasks: tuple[str, ...]
    models: tuple[str, ...]
    scalings: tuple[Scaling, ...]
    criterion: Array
    """Each row's position in ``scalings``."""
    row: Array
    """Each row's position in the vote table, whose ``keys`` name it."""
    task: Array
    question: Array
    sides: Array
    """(rows, 1 or 2): the model of an answer, or the two of a comparison."""
    status: Array
    """(rows, judges, orders). A score has one order, ``NO_ORDER``."""
    ballots: Array
    """(rows, judges, orders): what each verdict comes down on, and NaN where no vote was cast."""
    votes: Array
    """(rows, judges): the mean of a judge's ballots, so that both orders are one judge."""
    stated: Array
    """(rows, judges): like ``votes``, but the probability wherever the judge gave one."""
    label: Array
    expected: Array
    """The calibrated value of each row, and NaN until a result has supplied it."""
    weight: Array
    """The inverse of a labelled row's chance of having been picked."""
    traits: Mapping[str, Array] = field(default_factory=dict)
    """``length`` and the formats, each with a column for each of ``sides``."""

    @property
    def formats(self) -> dict[str, Array]:
        """Those that are known of each response, which a pair's one ``format`` column is not."""
        return {
            name: trait
            for name, trait in self.traits.items()
            if name != "length" and trait.shape == self.sides.shape
        }

    @property
    def scaling(self) -> Scaling:
        """Of the evidence on one criterion."""
        (scaling,) = self.scalings
        return scaling

    @cached_property
    def system(self) -> Array:
        """A number for each task and model, or task and pair of models."""
        size = len(self.models)
        cell = (self.task.astype(np.int64) * size + self.sides[:, 0]) * size + self.sides[:, -1]
        return pd.factorize(cell)[0]

    def by_model(self, values: Array, weight: Array) -> Share:
        """The mean of a value over the rows that each model takes part in."""
        values, weight, question = (
            np.tile(column, self.sides.shape[1]) for column in (values, weight, self.question)
        )
        return shares(values, weight, question, self.sides.T.ravel(), len(self.models))

    def take(self, rows: Array) -> Evidence:
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        arrays = {name: part[rows] for name, part in parts.items() if isinstance(part, np.ndarray)}
        traits = {name: trait[rows] for name, trait in self.traits.items()}
        return replace(self, traits=traits, **arrays)  # type: ignore[arg-type]


def gather(vote_table: VoteTable) -> Evidence:
    """Add what calibration averages away: each order's ballot, failures and exact lengths.

    Comparisons face the way that the input first had them.
    """
    outcome, votes, keys = vote_table.outcome, vote_table.votes, vote_table.keys
    cells, cell = votes.cells, votes.cell
    sides = np.column_stack([vote_table.models.get_indexer(keys[key]) for key in outcome.systems])

    names = outcome.lengths
    length = np.full(sides.shape, np.nan)
    # A length stated beside the verdicts goes before one that was counted in the text.
    for table, row in filter(None, map(vote_table.sources.get, ("verdicts", "rows"))):
        if set(names) <= set(table):
            given = table[names].apply(pd.to_numeric, errors="coerce").to_numpy(float)
            given = np.where(_reversed(outcome, table, row, keys)[:, None], given[:, ::-1], given)
            use = (given > 0).all(1) & (row >= 0) & np.isnan(length[row, 0])
            length[row[use]] = given[use]

    verdicts, row = vote_table.sources["verdicts"]
    judge, judges = pd.factorize(verdicts["judge"])
    status, ballots, stated = _ballots(outcome, verdicts, row, judge, keys)
    scales, criterion = vote_table.scales, votes.criterion
    on_scale, backwards = votes.on_scale, reversed_judges(votes)
    if outcome.weighted:
        scales, criterion = BY_SIGN[: 1 + votes.negative.any()], 1 * votes.negative
        on_scale, backwards = (x.repeat(len(scales), axis=0) for x in (on_scale, backwards))
    # A judge that never voted has no column in the vote table.
    column = pd.Index(vote_table.judges).get_indexer(judges)
    scalings = tuple(
        Scaling(scale, np.append(on, False)[column], np.append(back, False)[column])
        for scale, on, back in zip(scales, on_scale, backwards, strict=True)
    )
    scalings = tuple(
        _as_yes_no(one, vote_table, number, stated[criterion == number])
        for number, one in enumerate(scalings)
    )
    yes_no = np.array([bool(one.positive) for one in scalings])[criterion]
    ballots[yes_no] = majority(ballots[yes_no])
    label = np.where(vote_table.swapped, 1 - votes.label, votes.label)
    weight = np.ones(len(keys))
    weight[votes.labelled] = design_weights(votes)
    return Evidence(
        outcome=outcome,
        judges=tuple(judges),
        tasks=tuple(vote_table.tasks),
        models=tuple(vote_table.models),
        scalings=scalings,
        criterion=criterion,
        row=np.arange(len(keys)),
        task=cells.task[cell],
        question=votes.question,
        sides=sides,
        status=status,
        ballots=ballots,
        votes=mean_vote(ballots),
        stated=mean_vote(stated),
        label=vote_table.in_units(label, votes.criterion),
        expected=np.full(len(keys), np.nan),
        weight=weight,
        traits={} if np.isnan(length).all() else {"length": length},
    )


def _as_yes_no(scaling: Scaling, vote_table: VoteTable, number: int, stated: Array) -> Scaling:
    """Mark a criterion whose labels, or else verdicts, are all 0 or 1, or that is a question.

    A judge on a scale of its own says neither yes nor no, so with one it remains a rating.
    """
    outcome, criterion = vote_table.outcome, scaling.criterion
    if outcome.has_opponent or (criterion.low, criterion.high) != (0, 1):
        return scaling
    plain = (np.isnan(stated) | np.isin(stated, (0, 1))).all(axis=(0, 2))
    if not (outcome.weighted or (scaling.on_scale | plain).all()):
        return scaling
    if not (criterion.yes or outcome.levels == (0, 1)):
        given = _labels_given(vote_table, number)
        binary = np.isin(given, (0, 1)).all() if len(given) else plain.all()
        if not (binary and outcome.rubric):
            return scaling
    everyone = np.ones_like(scaling.on_scale)
    passed = outcome.words.success if outcome.measures else "right"
    positive = criterion.yes or ("yes" if outcome.facets else passed)
    return replace(scaling, on_scale=everyone, backwards=~everyone, positive=positive)


def _labels_given(vote_table: VoteTable, criterion: int) -> Array:
    """Each rater's own, since the mean of a yes and a no is neither."""
    if "labels" not in vote_table.sources:
        return np.zeros(0)
    table, row = vote_table.sources["labels"]
    given = vote_table.outcome.numbers(table["label"])
    return given[(row >= 0) & (vote_table.votes.criterion[row] == criterion) & ~np.isnan(given)]


def _reversed(outcome: Outcome, table: pd.DataFrame, row: Array, keys: pd.DataFrame) -> Array:
    """The lines of a table that name their models the other way round than ``keys``."""
    first = outcome.systems[0]
    return table[first].to_numpy(object) != keys[first].to_numpy(object)[row]


def _ballots(
    outcome: Outcome, verdicts: pd.DataFrame, row: Array, judge: Array, keys: pd.DataFrame
) -> tuple[Array, Array, Array]:
    shown = verdicts.get("shown_first", pd.Series(np.nan, verdicts.index))
    parts = outcome.numbers(verdicts["verdict"]), outcome.votes(verdicts), outcome.numbers(shown)
    turned = _reversed(outcome, verdicts, row, keys)
    value, said, first = (np.where(turned, 1 - part, part) for part in parts)
    orders = outcome.orders
    order = np.select([first == 1, first == 0], [A_FIRST, B_FIRST], NO_ORDER).clip(0, orders - 1)

    shape = (len(keys), judge.max(initial=-1) + 1, orders)
    status = np.full(shape, UNSEEN, dtype=np.int8)
    ballots, stated = np.full(shape, np.nan), np.full(shape, np.nan)
    failed = (verdicts["status"] == "failed").to_numpy(bool)
    status[row, judge, order] = np.select([failed, np.isnan(value)], [FAILED, ABSTAINED], OK)
    ballots[row, judge, order] = outcome.called(value)
    stated[row, judge, order] = said
    return status, ballots, stated
