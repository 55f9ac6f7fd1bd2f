"""A beam search for the subsets and cascades that are worth their cost.

Forecasting a width takes milliseconds and there are millions of designs, so the search uses two
quick measures on the labelled rows: agreement, and the variance of the labels that the design's
score leaves unexplained, which is what sets the width. Both are kept by fold, so that the optimism
of having picked the best of many can be measured on rows that had no part in the pick.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from ensemble_eval.calibration.data import majority, mean_vote, ratio
from ensemble_eval.calibration.shares import Array
from ensemble_eval.planning.designs import Band, Design, doubtful

_FOLDS = 5
_ROUNDS = 6
_BEAM = 7
_FINALISTS = 12
_MOST_STAGES = 3
_MOST_PASSED_ON = 0.9
# Narrowest first. A band that reaches 0 sends on every answer that fails: a strict judge's
# passes are sure, and its fails are not.
_BANDS = sorted(
    product((0.5, 0.35, 0.2, 0.1, 0.03, 0.0), (0.5, 0.65, 0.8, 0.9, 0.97, 1.0)),
    key=lambda band: band[1] - band[0],
)
# A dearer design must gain this much: a share of the unexplained variance, and of the rows.
_LEAST_GAIN = np.array([0.015, 0.001])


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The rows on which designs are tried."""

    value: Array
    applies: Array
    """(rows, judges): the row is of one of the judge's criteria."""
    truth: Array
    weight: Array
    """Zero for a row without a truth."""
    traffic: Array
    """Weights, adding up to 1, under which the rows are like those of a job."""
    question: Array
    decides: bool = True
    """A score is the chance of a pass, so it is a decision, and says how doubtful a row is."""


@dataclass(frozen=True)
class Optimism:
    """Selection bias: how much better a design looks on the pilot than it will be on new rows."""

    agreement: float = 0.0
    variance: float = 1.0
    """The factor by which its unexplained variance will grow."""


class Search:
    """Tries designs on construction. ``costs`` are per row, and infinite for a barred judge."""

    def __init__(self, trial: Trial, costs: Array, seed: int) -> None:
        self._trial, self._costs = trial, costs
        self._cast = ~np.isnan(trial.value)
        self._value = np.nan_to_num(trial.value)
        self._truth = np.nan_to_num(trial.truth)
        fold = np.random.default_rng(seed).permutation(trial.question.max() + 1) % _FOLDS
        self._folds = (fold[trial.question] == np.arange(_FOLDS)[:, None]) * trial.weight
        self._folds /= self._folds.sum()
        self._base_rate = float(self._folds.sum(0) @ self._truth)
        self._outcomes = self._folds @ np.column_stack([self._truth**n for n in range(3)])

        self.designs: list[Design] = []
        self._parts: list[tuple[Array, Array]] = []
        self._add_to(Design(((),)))
        expanded: set[Design] = set()
        for _ in range(_ROUNDS - 1):
            self._collect()
            for index in self._frontier(_BEAM, np.arange(len(self.designs))):
                if (design := self.designs[index]) not in expanded:
                    expanded.add(design)
                    self._add_to(design)
        self._collect()
        # A design that leaves a criterion with no judge is a step in the search, and no plan.
        kinds = np.unique(trial.applies[trial.applies.any(axis=1)], axis=0)
        self._whole = np.flatnonzero([kinds[:, one.judges].any(1).all() for one in self.designs])

    def finalists(self) -> dict[Design, Optimism]:
        best = self._frontier(_FINALISTS, self._whole) if len(self._whole) else []
        return {self.designs[index]: self._optimism(index) for index in best}

    def best_judge(self) -> tuple[Design, Optimism] | None:
        """Or, where none answers every criterion, the best of the smallest panels that do."""
        if not len(whole := self._whole):
            return None
        index = whole[np.lexsort((self._faults[whole, 1], self._size[whole]))[0]]
        return self.designs[index], self._optimism(index)

    def _add_to(self, design: Design) -> None:
        """Try each other judge in the design's last stage, and in a new stage after it."""
        trial = self._trial
        others = np.setdiff1d(np.flatnonzero(np.isfinite(self._costs)), design.judges)
        if not len(others):
            return
        score, reached = design.play(trial.value)
        calls = trial.traffic @ design.calls(trial.value, trial.applies)
        spent = calls @ self._costs[design.judges]
        score = np.nan_to_num(score, nan=self._base_rate)
        standing = self._sums(slice(None), score[:, None])

        def record(designs: Iterable[Design], rows: Array, judges: Array, new: Array) -> None:
            old = score[rows, None]
            sums = self._sums(rows, np.column_stack([old, np.where(np.isnan(new), old, new)]))
            self.designs += designs
            cost = spent + (trial.traffic[rows] @ trial.applies[rows])[judges] * self._costs[judges]
            self._parts.append((cost, standing + sums[1:] - sums[:1]))

        rows, last = np.flatnonzero(reached[-1]), list(design.stages[-1])
        total, count = (
            table[rows][:, last].sum(1, keepdims=True) + table[rows][:, others]
            for table in (self._value, self._cast)
        )
        record((design.joined_by(int(j)) for j in others), rows, others, ratio(total, count))

        # A further stage saves something only if its judge is dearer than those before it.
        dearer = others[self._costs[others] > self._costs[design.judges].max(initial=0)]
        if last and len(dearer) and len(design.stages) < _MOST_STAGES and trial.decides:
            for band, passed in self._bands(rows, mean_vote(trial.value[rows][:, last])):
                designs = (design.followed_by(int(judge), band) for judge in dearer)
                record(designs, passed, dearer, trial.value[passed][:, dearer])

    def _bands(self, rows: Array, score: Array) -> list[tuple[Band, Array]]:
        """The bands that pass on different sets of rows, and those rows."""
        distinct: dict[bytes, tuple[Band, Array]] = {}
        for band in _BANDS:
            passed = doubtful(score, band)
            if 0 < passed.sum() <= _MOST_PASSED_ON * len(rows):
                distinct.setdefault(passed.tobytes(), (band, rows[passed]))
        return list(distinct.values())

    def _sums(self, rows: Array | slice, scores: Array) -> Array:
        """(designs, 4, folds): the weighted sums of s, s², s * truth and disagreement."""
        truth, folds = self._truth[rows, None], self._folds[:, rows]
        # A row that nobody voted on holds the base rate, and earns half.
        decision = np.where(scores == self._base_rate, 0.5, majority(scores))
        misses = np.abs(decision - truth) if self._trial.decides else (scores - truth) ** 2
        terms = (scores, scores**2, scores * truth, misses)
        return np.stack([folds @ term for term in terms]).transpose(2, 0, 1)

    def _collect(self) -> None:
        self._cost = np.concatenate([cost for cost, _ in self._parts])
        self._by_fold = np.concatenate([sums for _, sums in self._parts])
        self._size = np.array([len(d.judges) + len(d.bands) for d in self.designs])
        whole = self._by_fold.sum(2), self._outcomes.sum(0)
        self._faults = _faults(*whole, *whole)

    def _frontier(self, most: int, among: Array) -> list[int]:
        """For each of the two measures, up to ``most`` designs that nothing cheaper matches."""
        chosen: list[int] = []
        scales = (np.log(self._faults[:, 0] + 1e-3), self._faults[:, 1])
        for fault, gain in zip(scales, _LEAST_GAIN, strict=True):
            # Between designs of one cost, each further judge must earn its place too.
            fault = fault + gain / 2 * self._size
            order = among[np.lexsort((fault[among], self._cost[among]))]
            records = order[fault[order] <= np.minimum.accumulate(fault[order])]
            kept = [records[0]]
            for index in records[1:]:
                if fault[index] < fault[kept[-1]] - gain:
                    kept.append(index)
            picks = np.linspace(0, len(kept) - 1, min(most, len(kept))).round().astype(int)
            chosen += [int(kept[pick]) for pick in picks]
        return list(dict.fromkeys(chosen))

    def _optimism(self, index: int) -> Optimism:
        """Repeat the choice among designs as cheap and simple, leaving out each fold in turn."""
        candidates = (self._cost <= self._cost[index]) & (self._size <= self._size[index])
        sums, held_out = self._by_fold[candidates], np.zeros(2)
        for fold in range(_FOLDS):
            test = sums[:, :, fold], self._outcomes[fold]
            train = sums.sum(2) - test[0], self._outcomes.sum(0) - test[1]
            picks = _faults(*train, *train).argmin(0)
            held_out += _faults(*train, *test)[picks, [0, 1]]
        variance, errors = self._faults[candidates].min(0)
        growth = (held_out[0] + 1e-3) / (variance + 1e-3)
        return Optimism(max(float(held_out[1] - errors), 0), max(float(growth), 1))


def _faults(train: Array, train_outcomes: Array, test: Array, test_outcomes: Array) -> Array:
    """(designs, 2): the squared error on ``test`` of a line fitted on ``train``, and the errors."""
    mass, y, _ = train_outcomes
    s, ss, sy, _ = train.T
    slope = np.nan_to_num(ratio(mass * sy - s * y, mass * ss - s * s - 1e-12)).clip(0, None)
    start = np.nan_to_num(ratio(y - slope * s, mass))
    mass, y, yy = test_outcomes
    s, ss, sy, errors = test.T
    squares = (
        yy + start**2 * mass + slope**2 * ss + 2 * (start * slope * s - start * y - slope * sy)
    )
    return np.column_stack([squares.clip(0, None), errors])
