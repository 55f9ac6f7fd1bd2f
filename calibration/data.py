"""The one table that every method takes: a row for each answer on each criterion."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ensemble_eval.calibration.families import Family
from ensemble_eval.calibration.priors import PRIORS

# NumPy's stubs type a weighted bincount as integers, so the float type cannot be any stricter.
Floats = NDArray[Any]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

TRACE = 1e-14
"""The weight of a row that counts for nothing, and still shows how the judges err."""
RELATIVE_WEIGHT = "weight"
"""The covariate that sets a row's stated weight against the usual one."""


class CalibrationError(ValueError):
    """The method cannot work on this data. The message gives the cure."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Cells:
    """The things to estimate: a model, or a pair of models, on a task and a criterion."""

    task: Ints
    criterion: Ints
    model: Ints
    opponent: Ints
    """-1 where a model is scored alone."""

    def __len__(self) -> int:
        return len(self.task)

    @cached_property
    def leaderboard(self) -> Ints:
        """Numbers alike the cells of one task and criterion, which can be ranked together."""
        return number_rows(self.task, self.criterion)[0]

    @cached_property
    def system(self) -> Ints:
        """Numbers alike the cells of one model, or of one pair of models."""
        return number_rows(self.model, self.opponent + 1)[0]

    def take(self, cells: Ints) -> Cells:
        return Cells(**{one.name: getattr(self, one.name)[cells] for one in fields(self)})


class Labels(NamedTuple):
    """The labels as people gave them, a line each."""

    row: Ints
    rater: Ints
    """From 1 on. A label by rater 0 is the truth as it stands, and settles its row."""
    value: Floats

    def take(self, lines: Ints | Bools) -> Labels:
        return Labels(*(column[lines] for column in self))

    def of_rows(self, rows: Ints, count: int) -> Labels:
        """The lines of some of ``count`` rows, which are numbered anew."""
        lines = indicator(self.row, count)[rows].tocoo()
        return self.take(lines.col)._replace(row=lines.row)


class Checklists(NamedTuple):
    """By row, where each question has weighted criteria of its own."""

    points: Floats
    """The criterion's weight. A negative one's votes and labels are those of its absence."""
    repeat: Ints
    """Tells a model's answers to one question apart."""
    item: Ints
    """Numbers alike the rows that have the same question and criterion."""

    def take(self, rows: Ints) -> Checklists:
        return Checklists(*(column[rows] for column in self))


@dataclass(frozen=True, kw_only=True, eq=False)
class Votes:
    """A row for each answer and criterion, and a column for each judge.

    Every scale runs from 0 to 1. A comparison is an answer whose outcome is 1 when the cell's
    model wins, 0 when its opponent wins, and a half for a tie.
    """

    family: Family
    cells: Cells
    levels: tuple[Floats, ...]
    """By criterion: the values that a label can have. Empty where they are too many to list."""
    on_scale: Bools
    """Criteria by judges: the judge votes on the labels' scale, not in numbers of its own."""
    copies: Ints
    """Numbers the judges, with copies of one judge alike."""

    cell: Ints
    question: Ints
    """Rows with the same number are one cluster, whatever their model and criterion."""
    text: Ints
    """Rows with the same number are the same answer to one question, so they have one truth."""
    weight: Floats
    """The row's weight in its cell. The samples of one question share that question's weight.
    On a checklist it is the row's ``stakes``."""
    stratum: Ints
    """The slice that the row is in. The judges may err differently in each."""
    answer_type: Ints
    side: Floats
    """-1 where the input names a comparison's opponent first, and otherwise 1."""
    value: Floats
    """Each judge's vote. NaN where it abstained, failed or did not run."""
    abstained: Bools
    tied: Bools
    """The judge called a tie. A half that is not tied is a judge in two minds."""
    label: Floats
    """NaN where there is none. It may lie between the levels where raters differ."""
    picked: Floats
    """A label's probability of having been picked. NaN where it was not recorded."""
    covariates: dict[str, Floats] = field(default_factory=dict)
    """Further evidence on a scale of about -1 to 1, such as length."""
    by_raters: Labels | None = None
    """Who said what, where several people labelled."""
    checklists: Checklists | None = None
    """With these, all the criteria are one in ``cells``, and make one score."""
    equal_samples: Floats | None = None
    """Where duplicates were merged: how many of a model's samples each row stands for."""

    @cached_property
    def labelled(self) -> Bools:
        return ~np.isnan(self.label)

    @cached_property
    def lines(self) -> Labels:
        """Every label with its rater. Those of a single rater are the truth as they stand."""
        if self.by_raters is not None:
            return self.by_raters.take(self.labelled[self.by_raters.row])
        row = np.flatnonzero(self.labelled)
        return Labels(row, np.zeros_like(row), self.label[row])

    @cached_property
    def criterion(self) -> Ints:
        return self.cells.criterion[self.cell]

    @cached_property
    def step(self) -> Floats:
        """By cell: the least difference between two labels that people would care about."""
        finest = 1 / (PRIORS.most_levels - 1)
        steps = [np.diff(levels).min() if len(levels) else finest for levels in self.levels]
        return np.array(steps)[self.cells.criterion]

    @cached_property
    def question_step(self) -> Floats:
        """By cell: how far a step of one label can move its question's score, up to 1."""
        if self.checklists is None:
            return self.step
        largest = np.zeros(len(self.cells))
        np.maximum.at(largest, self.cell, self.stakes(self.sample))
        return np.minimum(self.step * largest, 1)

    @cached_property
    def size(self) -> Floats:
        """Rows in each cell."""
        return self.total(np.ones(len(self.cell)))

    @cached_property
    def labels(self) -> Floats:
        """Labels in each cell."""
        return self.total(self.labelled)

    @cached_property
    def score(self) -> Floats:
        """The mean of the votes that were cast on the labels' scale. NaN where there is none."""
        if self.on_scale.all():
            return mean_vote(self.value, self.copies)
        own = np.where(self.on_scale[self.criterion], self.value, np.nan)
        return mean_vote(own, self.copies).clip(0, 1)

    @cached_property
    def cluster(self) -> Ints:
        """Numbers the samples of one question in one cell alike, in the order of the cells."""
        return number_rows(self.cell, self.question)[0]

    @cached_property
    def sample(self) -> Ints:
        """Numbers alike the rows of one answer on a checklist."""
        assert self.checklists
        return number_rows(self.cluster, self.checklists.repeat)[0]

    @property
    def item(self) -> Ints:
        """Numbers alike the rows that a gap's labels are picked by: those of one question or, on a
        checklist, of one of its criteria."""
        return self.checklists.item if self.checklists else self.question

    @cached_property
    def questions(self) -> Floats:
        """Questions in each cell."""
        return self.total(1 / np.bincount(self.cluster)[self.cluster])

    @cached_property
    def question_weight(self) -> Floats:
        """By row: the weight of its whole question in its cell."""
        if self.checklists:
            return np.ones(len(self.cell))
        return np.bincount(self.cluster, self.weight)[self.cluster]

    @cached_property
    def negative(self) -> Bools:
        """The rows of a checklist's negative criteria."""
        return self.checklists.points < 0 if self.checklists else np.zeros(len(self.cell), bool)

    @cached_property
    def at_stake(self) -> Floats:
        """By cell: how far its score falls if every row goes from 1 to 0. Only negative criteria
        make that more than 1."""
        if self.checklists is None:
            return np.ones(len(self.cells))
        return ratio(self.total(self.weight), self.questions, empty=1)

    def stakes(
        self, group: Ints, rows: Ints | slice = slice(None), present: Bools | None = None
    ) -> Floats:
        """What each of these rows of a checklist can cost its question's score within its group.

        An answer's score is the weights met over the sum of its positive weights, which is 1 less
        the stakes that it lost. An answer with no positive weight has no score, and no stakes.
        The rows that are ``present`` stand for all of their answer's criteria of the same sign.
        """
        assert self.checklists
        points, cluster = self.checklists.points[rows], number_rows(group, self.question[rows])[0]
        answer, example = number_rows(cluster, self.checklists.repeat[rows])
        size = np.maximum(np.abs(points), TRACE)
        if present is not None:
            alike = 2 * answer + (points < 0)
            whole, left = (np.bincount(alike, size * x) for x in (1, present))
            size = size * present * ratio(whole, left, empty=0)[alike]
        possible = np.bincount(answer, size * (points > 0))
        samples = np.bincount(cluster[example], possible > 0)[cluster]
        return ratio(size, possible[answer] * samples, empty=0)

    def total(self, values: Floats | Bools) -> Floats:
        """Sums by cell, with NaN as nothing."""
        return np.bincount(self.cell, np.nan_to_num(values), minlength=len(self.cells))

    def weights_among(self, present: Bools) -> Floats:
        """The rows' weights, where those that are ``present`` stand for their whole question."""
        whole, left = (np.bincount(self.cluster, self.weight * x) for x in (1, present))
        return self.weight * present * ratio(whole, left, empty=0)[self.cluster]

    def mean(self, values: Floats | Bools) -> Floats:
        """Weighted means by cell, of the values that are not NaN."""
        missing = np.isnan(values)
        weight = self.weights_among(~missing) if missing.any() else self.weight
        return ratio(self.total(weight * values), self.total(weight))

    def take(self, rows: Ints) -> Votes:
        """Some of the rows, in the same cells."""
        return replace(
            self,
            covariates={name: values[rows] for name, values in self.covariates.items()},
            by_raters=self.by_raters and self.by_raters.of_rows(rows, len(self.cell)),
            checklists=self.checklists and self.checklists.take(rows),
            equal_samples=None if self.equal_samples is None else self.equal_samples[rows],
            **{name: getattr(self, name)[rows] for name in _BY_ROW},
        )

    def split(self, group: Ints) -> Votes:
        """With each group of rows, which lies within one cell, as a cell of its own."""
        parent, cluster = self.cell[number_rows(group)[1]], number_rows(group, self.question)[0]
        weight = self.question_weight / np.bincount(cluster)[cluster]
        weight = self.stakes(group) if self.checklists else weight
        return replace(self, cells=self.cells.take(parent), cell=group, weight=weight)

    def without_empty_cells(self) -> Votes:
        cell, example = number_rows(self.cell)
        return replace(self, cells=self.cells.take(self.cell[example]), cell=cell)

    def with_judges(self, columns: Ints) -> Votes:
        return replace(
            self,
            value=self.value[:, columns],
            abstained=self.abstained[:, columns],
            tied=self.tied[:, columns],
            on_scale=self.on_scale[:, columns],
            copies=self.copies[columns],
        )


_BY_ROW = (
    *("cell", "question", "text", "weight", "stratum", "answer_type", "side"),
    *("value", "abstained", "tied", "label", "picked"),
)


def indicator(group: Ints, groups: int, weights: Floats | float = 1.0) -> sparse.csr_array:
    """Groups by members: multiplying by it takes each group's weighted sum."""
    weights = np.broadcast_to(np.asarray(weights, np.float32), len(group))
    return sparse.csr_array((weights, (group, np.arange(len(group)))), (groups, len(group)))


def group_mean(group: Ints, values: Floats, weights: Floats | float = 1.0) -> Floats:
    """For each group, the weighted mean of its values that are not NaN."""
    weights = weights * ~np.isnan(values)
    return ratio(np.bincount(group, weights * np.nan_to_num(values)), np.bincount(group, weights))


def ratio(top: Floats | Ints, bottom: Floats | Ints, empty: float = np.nan) -> Floats:
    """``top / bottom``, or ``empty`` where there is nothing to divide by."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), empty, float)
    return np.divide(top, bottom, out=out, where=bottom > 0)


def mean_vote(value: Floats, copies: Ints | None = None) -> Floats:
    """Each row's mean of the votes cast, in which the copies of a judge have one vote together."""
    if copies is not None and len(np.unique(copies)) < len(copies):
        value = np.column_stack([mean_vote(value[:, copies == one]) for one in np.unique(copies)])
    return ratio(np.nansum(value, axis=-1, dtype=float), (~np.isnan(value)).sum(axis=-1))


def majority(score: Floats) -> Floats:
    """1 above a half and 0 below it. An even split stays a half, whatever the judges' order."""
    return (np.sign(np.round(score - 0.5, 6)) + 1) / 2


def number_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """Number the distinct rows of non-negative columns; also give one row index for each."""
    key = np.zeros(len(columns[0]), np.int64)
    span = 1
    for column in columns:
        width = int(column.max(initial=0)) + 1
        if span * width >= 2**62:
            key = np.unique(key, return_inverse=True)[1]
            span = int(key.max()) + 1
        key = key * width + column
        span *= width
    if span <= 4 * len(key):
        # A table of all keys is quicker than a sort.
        present = np.zeros(span, bool)
        present[key] = True
        number = (np.cumsum(present) - 1)[key]
    else:
        number = np.unique(key, return_inverse=True)[1]
    example = np.empty(int(number.max(initial=-1)) + 1, np.int64)
    example[number] = np.arange(len(key))
    return number, example
