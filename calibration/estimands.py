"""Figures as functions of one set of joint draws, of the rows' outcomes and the questions' weights.

For ``benchmark`` every question has the weight 1. For ``population`` the weights are those of a
Bayesian bootstrap, the same for every model and criterion, so differences are paired.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    Votes,
    group_mean,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.fit import TARGETS, Fit, Outcomes, of_rows

_OUTCOMES_AT_ONCE = 10_000_000


class Estimand(Protocol):
    """Some figures, each about one cell."""

    cell: Ints
    targets: tuple[str, ...]
    """Those that are needed. Any other is left empty."""
    corrected: bool
    """It is on the scale of a cell's score, so that a fit's correction and error apply to it."""
    questions: Floats
    """How many each figure rests on."""

    def __call__(self, outcomes: Outcomes, weights: Floats | None) -> Floats:
        """Figures by draws. ``weights`` is questions by draws."""


@dataclass(frozen=True, eq=False)
class Draws:
    """Some figures' estimates, and by target their draws, as figures by draws."""

    estimate: Floats
    of: dict[str, Floats]

    def take(self, figures: Ints | Bools | slice) -> Draws:
        return Draws(self.estimate[figures], {name: x[figures] for name, x in self.of.items()})

    def cut(self) -> Draws:
        """To the scale, which negative criteria can take a mean below."""
        return Draws(self.estimate.clip(0, 1), {name: x.clip(0, 1) for name, x in self.of.items()})

    def combined(self, weights: sparse.csr_array) -> Draws:
        """Weighted sums of the figures, such as their averages."""
        return Draws(weights @ self.estimate, {name: weights @ x for name, x in self.of.items()})


class Members(NamedTuple):
    """A line for each row in each of its groups."""

    row: Ints
    group: Ints

    @classmethod
    def of_cells(cls, votes: Votes) -> Members:
        return cls(np.arange(len(votes.cell)), votes.cell)

    def take(self, lines: Bools) -> Members:
        return Members(self.row[lines], self.group[lines])

    def cells(self, votes: Votes) -> Ints:
        """By group."""
        return votes.cell[self.row[number_rows(self.group)[1]]]

    def total(self, values: Floats | Bools) -> Floats:
        return np.bincount(self.group, values[self.row])


class Means:
    """The mean outcome of groups of rows, each within one cell, in which a question has the same
    weight however many samples it has. Rows that the fit leaves out do not count. On checklists
    it is the mean of the answers' scores on the group's criteria."""

    targets: tuple[str, ...] = TARGETS
    corrected = True

    def __init__(self, votes: Votes, fit: Fit, members: Members | None = None) -> None:
        self.cell = members.cells(votes) if members else np.arange(len(votes.cells))
        members = members or Members.of_cells(votes)
        counts = ~np.isnan(fit.point.value[fit.answer[members.row], 0])
        if votes.checklists:
            stakes = votes.stakes(members.group, members.row, counts)
            counts, stakes = stakes > 0, stakes[stakes > 0]
        rows, group = members.take(counts)
        cluster, first = number_rows(group, votes.question[rows])
        self.group, self.question = group[first], votes.question[rows[first]]
        """By cluster, which is the samples of one question in one group."""
        self.weight = votes.question_weight[rows[first]]
        share = stakes if votes.checklists else 1 / np.bincount(cluster)[cluster]
        self._penalties = (np.bincount(cluster, share) - 1).round(12)[:, None]
        shape = len(first), len(fit.point.value)
        self._within = sparse.csr_array((share, (cluster, fit.answer[rows])), shape)
        self._across = sparse.csr_array(
            (self.weight, (self.group, np.arange(len(first)))), (len(self.cell), len(first))
        )
        self._by_question = sparse.csr_array(
            (self.weight, (self.group, self.question)), (len(self.cell), votes.question.max() + 1)
        )
        self._total = self._across.sum(axis=1)[:, None]
        self.questions = ratio(self._total[:, 0] ** 2, self._across.power(2).sum(axis=1), empty=0)
        """By group: how many equally weighted questions it is worth."""

    def by_cluster(self, values: Floats) -> Floats:
        """Clusters by draws, from answers by draws."""
        found = _times(self._within, values)
        return found - self._penalties.astype(found.dtype) if self._penalties.any() else found

    def over_clusters(self, values: Floats, weights: Floats | None) -> Floats:
        """Groups by draws. A group with no row has NaN."""
        if weights is None:
            return ratio(_times(self._across, values), self._total)
        if values.shape[1] == 1:
            # The same outcomes in every draw can be summed by question first.
            own = self.weight * values[:, 0], (self.group, self.question)
            total = _times(sparse.csr_array(own, self._by_question.shape), weights)
        else:
            total = _times(self._across, values * weights.take(self.question, axis=0))
        return ratio(total, _times(self._by_question, weights))

    def sizes(self, weights: Floats | None) -> Floats:
        """Groups by draws: the weight of their questions."""
        return self._total if weights is None else _times(self._by_question, weights)

    def __call__(self, outcomes: Outcomes, weights: Floats | None) -> Floats:
        return self.over_clusters(self.by_cluster(outcomes.value), weights)


class Sizes:
    """The weight behind each mean. Of a mean of one question, it is all that a bootstrap varies."""

    targets: tuple[str, ...] = TARGETS
    corrected = False

    def __init__(self, means: Means) -> None:
        self._means, self.cell, self.questions = means, means.cell, means.questions

    def __call__(self, outcomes: Outcomes, weights: Floats | None) -> Floats:
        return self._means.sizes(weights)


def _times(matrix: sparse.csr_array, values: Floats) -> Floats:
    """Draws have 32 bits, to be quick. An estimate has 64, so that 8 of 10 is 0.8."""
    return matrix.astype(values.dtype, copy=False) @ values


class LevelShares:
    """For each cell and cutpoint in turn, the share of the labels above it."""

    targets: tuple[str, ...] = TARGETS
    corrected = False

    def __init__(self, means: Means, cutpoints: int) -> None:
        self._means, self._cutpoints = means, cutpoints
        self.cell, self.questions = means.cell.repeat(cutpoints), means.questions.repeat(cutpoints)

    def __call__(self, outcomes: Outcomes, weights: Floats | None) -> Floats:
        above = outcomes.value[None] if outcomes.above is None else outcomes.above
        shares = [
            self._means(Outcomes(np.nan_to_num(one)), weights) for one in above[: self._cutpoints]
        ]
        shares += [0 * shares[0]] * (self._cutpoints - len(shares))
        return np.stack(shares, axis=1).reshape(len(self.cell), -1)


def _batches(votes: Votes, count: int, seed: int) -> Iterator[tuple[Ints, Floats]]:
    """Some draws' numbers and their questions' weights, few enough to hold their outcomes."""
    rng = np.random.Generator(np.random.SFC64([seed, 2]))
    size = len(votes.cell) * max(2, *map(len, votes.levels)) // 2
    for draws in np.array_split(
        np.arange(count), min(1 + count * size // _OUTCOMES_AT_ONCE, count)
    ):
        yield draws, rng.standard_exponential((votes.question.max() + 1, len(draws)), np.float32)


def evaluate(
    votes: Votes,
    fit: Fit,
    estimands: Mapping[str, Estimand],
    count: int,
    seed: int,
    report: Callable[[float], None] = lambda _: None,
) -> tuple[dict[str, Draws], Floats]:
    """Each estimand's draws, and each row's expected outcome. ``report`` gets the share done."""
    cells = len(votes.cells)
    plain, averaged = (np.broadcast_to(x, cells) for x in (fit.plain, fit.averaged))
    sampled = {name: plain.any() or "population" in x.targets for name, x in estimands.items()}
    found = {
        name: {target: np.empty((len(x.cell), count), np.float32) for target in x.targets}
        for name, x in estimands.items()
    }
    means = {name: np.zeros(len(x.cell)) for name, x in estimands.items()}
    expected = np.zeros(len(fit.point.value))
    fixed = fit.point._replace(value=fit.point.value.astype(np.float32))
    for draws, weights in _batches(votes, count, seed):
        outcomes = fit.simulate(draws) if fit.simulate else fixed
        part = slice(draws[0], draws[-1] + 1)
        expected += outcomes.value.mean(axis=1) * len(draws) / count
        for name, estimand in estimands.items():
            values = {"benchmark": estimand(outcomes, None)}
            means[name] += values["benchmark"].mean(axis=1) * len(draws) / count
            if sampled[name]:
                values["population"] = estimand(outcomes, weights)
                values["benchmark"] = np.where(
                    plain[estimand.cell, None], values["population"], values["benchmark"]
                )
            for target, table in found[name].items():
                table[:, part] = values[target]
        report(float(part.stop / count))

    figures = {}
    for name, estimand in estimands.items():
        point = estimand(fit.point, None)[:, 0]
        estimate = np.where(averaged[estimand.cell], means[name].round(6), point)
        if estimand.corrected:
            estimate = estimate + np.broadcast_to(fit.correction, cells)[estimand.cell]
            for target in fit.error.keys() & found[name].keys():
                found[name][target] += fit.error[target][estimand.cell]
        figures[name] = Draws(estimate, found[name])
    if fit.exchangeable is not None:
        expected = group_mean(fit.exchangeable, expected)[fit.exchangeable]
    by_row = np.where(averaged[votes.cell], expected[fit.answer], fit.point.value[fit.answer, 0])
    return figures, by_row


def bootstrap(votes: Votes, values: Floats, count: int, seed: int) -> Draws:
    """Each cell's mean of values that are known, under the weights that ``evaluate`` draws."""
    fit = of_rows(values)
    return evaluate(votes, fit, {"": Means(votes, fit)}, count, seed)[0][""]


def normal_scores(draws: Floats, rng: np.random.Generator) -> Floats:
    """Exact standard normal quantiles in the order of each row's draws. Ties go by lot."""
    order = np.argsort(np.nan_to_num(draws) + 1e-7 * rng.random(draws.shape), axis=1)
    scores = np.empty(draws.shape)
    quantiles = ndtri((np.arange(draws.shape[1]) + 0.5) / draws.shape[1])
    np.put_along_axis(scores, order, quantiles[None], axis=1)
    return scores


def with_scores(values: Floats, base: Draws, scores: Draws) -> Fit:
    """The fit of a method that gives each cell's ``scores`` whole. ``base`` is the ``bootstrap`` of
    the rows' ``values``, by which differences on some of the questions are still paired."""
    error = {target: scores.of[target] - base.of[target] for target in TARGETS}
    correction = scores.estimate - base.estimate
    return replace(of_rows(values), correction=correction, error=error, smoothed=False)
