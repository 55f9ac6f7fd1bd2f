"""Like with like: the difference between two models, on the questions that both answered."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from ensemble_eval.calibration.data import Floats, Ints, Votes, number_rows, ratio
from ensemble_eval.calibration.estimands import Draws, Means
from ensemble_eval.calibration.fit import Fit, Outcomes
from ensemble_eval.calibration.intervals import ROUNDING, interval, smoothed
from ensemble_eval.calibration.priors import PRIORS


@dataclass(frozen=True, kw_only=True, eq=False)
class Differences:
    """One model less each of several others."""

    estimate: Floats
    draws: Floats
    """Others by draws."""
    shared: Floats
    """The questions that both answered. With none, the difference is unpaired."""
    left_out: Floats
    """The questions that only one answered, and that the difference therefore ignores."""
    questions: Floats
    """Those that stand for others like them, and so take pseudo-counts. Otherwise infinite."""
    step: float


class Leaderboard(Protocol):
    @property
    def models(self) -> Ints: ...

    def against(self, first: int, others: Ints) -> Differences:
        """By the models' places in ``models``."""


@dataclass(frozen=True, eq=False)
class _Overlap:
    """Which questions the cells of one leaderboard answered. Those with the same are a class."""

    cells: Ints
    clusters: list[slice]
    answered: sparse.csr_array
    """Questions by classes."""
    member: Ints
    """By cell: its class."""

    @cached_property
    def shared(self) -> Floats:
        """Cells by cells."""
        counts = (self.answered.T @ self.answered).toarray()
        return counts[np.ix_(self.member, self.member)]


class SharedMeans:
    """Each cell's mean on the questions that each class of its leaderboard answered too.

    Where all models answered the same questions there is one class, and that is the cell's score.
    """

    corrected = False

    def __init__(self, votes: Votes, means: Means, target: str) -> None:
        self.means, self.leaderboards = means, []
        self.targets: tuple[str, ...] = (target,)
        ends = np.searchsorted(means.group, np.arange(len(votes.cells) + 1))
        for leaderboard in range(votes.cells.leaderboard.max() + 1):
            cells = np.flatnonzero(votes.cells.leaderboard == leaderboard)
            clusters = [slice(ends[cell], ends[cell + 1]) for cell in cells]
            classes: dict[bytes, int] = {}
            member = [
                classes.setdefault(means.question[x].tobytes(), len(classes)) for x in clusters
            ]
            asked = [np.frombuffer(key, means.question.dtype) for key in classes]
            place = np.concatenate(asked), np.repeat(np.arange(len(asked)), list(map(len, asked)))
            answered = sparse.csr_array(
                (np.ones(len(place[0]), np.float32), place), (votes.question.max() + 1, len(asked))
            )
            self.leaderboards.append(_Overlap(cells, clusters, answered, np.array(member)))
        parts = [x.cells.repeat(x.answered.shape[1]) for x in self.leaderboards]
        self.starts, self.cell = np.cumsum([0, *map(len, parts)]), np.concatenate(parts)
        self.questions = means.questions[self.cell]

    def __call__(self, outcomes: Outcomes, weights: Floats | None) -> Floats:
        means, parts = self.means, []
        values = means.by_cluster(outcomes.value)
        scores = means.over_clusters(values, weights)
        for leaderboard in self.leaderboards:
            if leaderboard.answered.shape[1] == 1:
                parts.append(scores[leaderboard.cells])
                continue
            for cell, own in zip(leaderboard.cells, leaderboard.clusters, strict=True):
                both = leaderboard.answered[means.question[own]].toarray().T * means.weight[own]
                both = both.astype(values.dtype)
                drawn = (
                    np.ones((both.shape[1], 1), np.float32)
                    if weights is None
                    else weights[means.question[own]]
                )
                found = ratio(both @ (values[own] * drawn), both @ drawn)
                # With no question in common, all that can be compared is each one's own score.
                parts.append(np.where(both.any(axis=1, keepdims=True), found, scores[cell]))
        return np.concatenate(parts)


class Paired:
    """The models of one task and criterion, in the order of their cells."""

    def __init__(
        self, votes: Votes, fit: Fit, estimand: SharedMeans, found: Draws, cells: Ints
    ) -> None:
        """``cells`` are those to compare, of one leaderboard."""
        leaderboard = votes.cells.leaderboard[cells[0]]
        self._leaderboard, (self._target,) = estimand.leaderboards[leaderboard], estimand.targets
        self._votes, self._fit = votes, fit
        self._worth = estimand.means.questions[self._leaderboard.cells].round(6)
        self._place = np.searchsorted(self._leaderboard.cells, cells)
        self.models, self._step = votes.cells.model[cells], float(votes.question_step[cells].max())
        own = found.take(slice(*estimand.starts[leaderboard : leaderboard + 2]))
        self._estimate = np.nan_to_num(own.estimate, nan=0.5).reshape(
            len(self._leaderboard.cells), -1
        )
        self._draws = np.nan_to_num(own.of[self._target], nan=0.5).reshape(
            *self._estimate.shape, -1
        )
        plain = np.broadcast_to(fit.plain, len(votes.cells))[cells].any()
        self._sampled = plain or self._target == "population"

    def against(self, first: int, others: Ints) -> Differences:
        member, shared = self._leaderboard.member, self._leaderboard.shared
        first, others = self._place[first], self._place[others]
        ours, theirs = (first, member[others]), (others, member[first])
        estimate = self._estimate[ours] - self._estimate[theirs]
        draws = self._draws[ours] - self._draws[theirs]
        both, size = shared[first, others], shared.diagonal()
        if self._fit.error:
            estimate, draws = self._with_error(first, others, estimate, draws)
        worth = np.minimum(self._worth[first], self._worth[others])
        questions = np.where(both > 0, np.minimum(both, worth), worth)
        return Differences(
            estimate=estimate,
            draws=draws,
            shared=both,
            left_out=(size[first] + size[others] - 2 * both) * (both > 0),
            questions=np.where(self._sampled, questions.clip(1), np.inf),
            step=self._step,
        )

    def _with_error(
        self, first: int, others: Ints, estimate: Floats, draws: Floats
    ) -> tuple[Floats, Floats]:
        """With each cell's own correction and error, as far as their answers differ."""
        cells, fit = self._leaderboard.cells, self._fit
        differing = self._differing(first, others)
        least, most = (-differing - estimate)[:, None], (differing - estimate)[:, None]
        correction = np.broadcast_to(fit.correction, len(self._votes.cells))[:, None]
        correction, error = (
            np.clip(x[cells[first]] - x[cells[others]], least, most)
            for x in (correction, fit.error[self._target])
        )
        return estimate + correction[:, 0], draws + error

    def _differing(self, first: int, others: Ints) -> Floats:
        """How much of either score, on the shared questions, rests on answers that the other
        model did not give. With no question in common, that is all of it."""
        weight, stake, answers = self._weights
        asked, own = weight.sign(), answers[[first]]

        def on_shared(table: sparse.csr_array) -> Floats:
            """2 by others: the first's total, and each other's."""
            totals = table[[first]] @ asked[others].T, asked[[first]] @ table[others].T
            return sparse.vstack(totals).toarray()

        scale = ratio(np.ones(1), on_shared(weight))
        ours, theirs = scale[..., None]
        same = np.minimum(ours * own.data, theirs * answers[others][:, own.indices].toarray())
        differing = (scale * on_shared(stake)).max(axis=0) - same.sum(axis=1)
        whole = self._votes.at_stake[self._leaderboard.cells].max()
        return np.nan_to_num(differing, nan=whole).clip(0)

    @cached_property
    def _weights(self) -> tuple[sparse.csr_array, ...]:
        """Cells by questions: their weights, and their rows'. And the rows', by distinct answer."""
        votes, cells = self._votes, self._leaderboard.cells
        rows = np.flatnonzero(np.isin(votes.cell, cells))
        cell, weight = np.searchsorted(cells, votes.cell[rows]), votes.weight[rows]
        question, text = (number_rows(x[rows])[0] for x in (votes.question, votes.text))
        share = (votes.question_weight / np.bincount(votes.cluster)[votes.cluster])[rows]
        parts = (share, question), (weight, question), (weight, text)
        return tuple(sparse.csr_array((values, (cell, column))) for values, column in parts)


class Averaged:
    """Several leaderboards, each pair compared on the mean over those that it shares.

    Criteria are of the ``same_questions``, and tasks each have their own.
    """

    def __init__(self, leaderboards: Sequence[Leaderboard], same_questions: bool = False) -> None:
        self._leaderboards, self._same_questions = leaderboards, same_questions
        self.models = np.unique(
            np.concatenate([leaderboard.models for leaderboard in leaderboards])
        )
        self._place = np.full((len(leaderboards), len(self.models)), -1)
        for place, leaderboard in zip(self._place, leaderboards, strict=True):
            place[np.searchsorted(self.models, leaderboard.models)] = np.arange(
                len(leaderboard.models)
            )

    def against(self, first: int, others: Ints) -> Differences:
        """Where two models share no leaderboard, the estimate is NaN."""
        found = [
            (
                place[others] >= 0,
                leaderboard.against(place[first], place[others][place[others] >= 0]),
            )
            for leaderboard, place in zip(self._leaderboards, self._place, strict=True)
            if place[first] >= 0
        ]
        paired = np.zeros(len(others), bool)
        for both, part in found:
            paired[both] |= part.shared > 0
        count, estimate, shared, left_out, inverse = np.zeros((5, len(others)))
        draws = np.zeros((len(others), found[0][1].draws.shape[1]), np.float32)
        for both, part in found:
            # A task on which two models share no question counts only if every task is so.
            use = (part.shared > 0) | ~paired[both]
            at = np.flatnonzero(both)[use]
            count[at] += 1
            estimate[at] += part.estimate[use]
            draws[at] += part.draws[use]
            shared[at] += part.shared[use]
            left_out[at] += part.left_out[use]
            inverse[at] += 1 / part.questions[use]
        each = count if self._same_questions else 1
        return Differences(
            estimate=ratio(estimate, count),
            draws=draws / count.clip(1)[:, None].astype(np.float32),
            shared=ratio(shared, each + 0 * count, 0),
            left_out=ratio(left_out, each + 0 * count, 0),
            questions=ratio(count**2 / np.maximum(each, 1), inverse, np.inf),
            step=min(part.step for _, part in found),
        )


@dataclass(frozen=True, eq=False)
class Unpaired:
    """Differences between figures comparable as they stand, where ``leaderboard`` has none."""

    models: Ints
    estimate: Floats
    draws: Floats
    leaderboard: Leaderboard | None = None

    def against(self, first: int, others: Ints) -> Differences:
        estimate, none = self.estimate[first] - self.estimate[others], np.zeros(len(others))
        draws = self.draws[first] - self.draws[others]
        if self.leaderboard is None:
            return Differences(
                estimate=estimate,
                draws=draws,
                shared=none,
                left_out=none,
                questions=none + np.inf,
                step=0,
            )
        found = self.leaderboard.against(first, others)
        lacking = np.isnan(found.estimate)
        return replace(
            found,
            estimate=np.where(lacking, estimate, found.estimate),
            draws=np.where(lacking[:, None], draws, found.draws),
        )


def standings(
    leaderboard: Leaderboard, estimate: Floats, level: float, unchecked: Leaderboard | None = None
) -> tuple[dict[str, Ints], dict[str, Floats]]:
    """The models' ranks, best first, and the difference of each ``first`` and later ``second``.

    A rank is 1 and the number of models that are ahead in their difference from this one. Its range
    counts only the differences that are ``clear`` of zero. One model's are in memory at a time.
    An interval also holds that of the judges' own difference, where they are ``unchecked``.
    """
    models, parts = len(estimate), []
    rank = np.ones(models, int)
    for first in range(models):
        others = np.arange(first + 1, models)
        found = leaderboard.against(first, others)
        draws = _smoothed(found)
        gap, lower, upper = interval(draws, level, found.estimate)
        if unchecked:
            own = unchecked.against(first, others)
            _, least, most = interval(_smoothed(own), level, own.estimate)
            lower, upper = np.minimum(lower, least), np.maximum(upper, most)
        gap, lower, upper = (
            np.where(np.abs(x) > ROUNDING, x, 0).clip(-1, 1) for x in (gap, lower, upper)
        )
        rank[first] += (gap < 0).sum()
        rank[first + 1 :] += gap > 0
        lead = (draws > ROUNDING).mean(axis=1) - (draws < -ROUNDING).mean(axis=1)
        columns = gap, lower, upper, lead, found.shared, found.left_out
        parts.append(np.broadcast_arrays(first, others, *columns))
    order = np.lexsort((-estimate, rank))
    a, b, gap, lower, upper, lead, shared, left_out = map(np.concatenate, zip(*parts, strict=True))
    place = np.argsort(order)
    turn = place[a] > place[b]
    table = {
        "first": np.where(turn, b, a),
        "second": np.where(turn, a, b),
        "estimate": np.where(turn, 0 - gap, gap),
        "lower": np.where(turn, 0 - upper, lower),
        "upper": np.where(turn, 0 - lower, upper),
        "probability_a_better": (1 + np.where(turn, -lead, lead)) / 2,
        "shared": shared.astype(int),
        "left_out": left_out.astype(int),
    }
    won, lost = lower > 0, upper < 0
    table["clear"] = won | lost
    ranges = rank_ranges(np.r_[a[won], b[lost]], np.r_[b[won], a[lost]], models)
    ranks = {name: column[order] for name, column in ({"rank": rank} | ranges).items()}
    rows = np.lexsort((place[table["second"]], place[table["first"]]))
    return {"model": order} | ranks, {name: column[rows] for name, column in table.items()}


def _smoothed(found: Differences) -> Floats:
    """With a pseudo-question that each model wins (Bonett and Price, 2012). Two models that never
    differed on n questions may then differ by 3/n, as in the rule of three."""
    if np.isinf(found.questions).all():
        return found.draws
    shape = 2, 1, found.draws.shape[1]
    weights = np.random.default_rng(0).standard_gamma(2 * PRIORS.pseudo_count, shape, np.float32)
    ends = (found.draws - found.step).clip(min=-1), (found.draws + found.step).clip(max=1)
    return smoothed(found.draws, found.questions, *ends, weights)


def rank_ranges(ahead: Ints, behind: Ints, models: int) -> dict[str, Ints]:
    """The places that each model may hold, given the two sides of every clear difference."""
    return {
        "rank_lower": 1 + np.bincount(behind, minlength=models),
        "rank_upper": models - np.bincount(ahead, minlength=models),
    }
