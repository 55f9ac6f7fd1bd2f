"""From draws to intervals and modes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from ensemble_eval.calibration.data import Bools, Floats, Ints, indicator, ratio
from ensemble_eval.calibration.estimands import Draws
from ensemble_eval.calibration.fit import MOST_DRAWS
from ensemble_eval.calibration.priors import PRIORS

HIGHEST_LEVEL = 1 - 2 / MOST_DRAWS
"""Beyond it an interval would end outside the draws."""
ROUNDING = 2e-6
JUDGED = "judged"
"""Beside the targets: the draws that judge error alone gives."""


class Interval(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats


def interval(draws: Floats, level: float, estimate: Floats) -> Interval:
    """The central interval of each row of draws, stretched if need be to hold its estimate."""
    ordered = np.sort(draws, axis=1).astype(float)
    tail = max(int((draws.shape[1] + 1) * (1 - level) / 2 + 1e-9) - 1, 0)
    ends = np.minimum(ordered[:, tail], estimate), np.maximum(ordered[:, -1 - tail], estimate)
    # The draws have 32 bits, and what is known exactly should have no width.
    return Interval(
        estimate, *(np.where(np.abs(x - estimate) < ROUNDING, estimate, x) for x in ends)
    )


def pseudo_weights(member: Ints, count: int) -> Floats:
    """2 by members by draws: the bootstrap's weights for half a question on either side."""
    rng = np.random.default_rng(0)
    members, place = np.unique(member, return_inverse=True)
    return rng.standard_gamma(PRIORS.pseudo_count, (2, len(members), count), np.float32)[:, place]


def smoothed(
    draws: Floats, questions: Floats, below: Floats, above: Floats, weights: Floats
) -> Floats:
    """Bootstrap draws of means over some ``questions``, with pseudo-questions of two values.

    A bootstrap knows only the values that it saw, so without these it would be certain of a model
    that never failed. On right and wrong they make it Jeffreys's interval.
    """
    low, high = weights / questions.astype(np.float32)[:, None]
    return (draws + low * below + high * above) / (1 + low + high)


@dataclass(frozen=True, kw_only=True, eq=False)
class Figures:
    """Figures from 0 to 1, with what their intervals need beside their draws."""

    draws: Draws
    system: Ints
    questions: Floats
    step: Floats
    """How far from the mean a question that was not seen is taken to lie."""
    plain: Bools
    """Both targets show sampling error."""
    unknown: Bools
    """Some of the rows have no label."""
    smoothed: bool = True

    def take(self, figures: Ints | Bools) -> Figures:
        names = ("system", "questions", "step", "plain", "unknown")
        return replace(
            self,
            draws=self.draws.take(figures),
            **{name: getattr(self, name)[figures] for name in names},
        )

    def averaged(self, group: Ints) -> Figures:
        """The equally weighted mean of each group of figures."""
        size = np.bincount(group)
        weights = sparse.csr_array(indicator(group, len(size)) / size[:, None])
        example = np.unique(group, return_index=True)[1]
        return replace(
            self.take(example),
            draws=self.draws.combined(weights),
            questions=size**2 / np.bincount(group, ratio(np.ones(1), self.questions, np.inf)),
            plain=np.bincount(group, self.plain) > 0,
            unknown=np.bincount(group, self.unknown) > 0,
        )

    def of(self, target: str) -> Floats:
        """Figures by draws."""
        draws = np.nan_to_num(self.draws.of[target], nan=0.5).clip(0, 1)
        sampled = self.smoothed & (self.plain | (target == "population"))
        if sampled.any():
            step = self.step.astype(np.float32)[:, None]
            ends = (draws - step).clip(min=0), (draws + step).clip(max=1)
            weights = pseudo_weights(self.system, draws.shape[1])
            draws = smoothed(
                draws, np.where(sampled, self.questions.clip(1e-3), np.inf), *ends, weights
            )
        return draws

    def interval(self, target: str, level: float) -> Interval:
        estimate = np.nan_to_num(self.draws.estimate, nan=0.5).clip(0, 1)
        _, lower, upper = interval(self.of(target), level, estimate)
        if target == "population":
            # Where all of these answers may be right, or wrong, an end within half a question of
            # the scale's is taken for it.
            _, least, most = interval(np.nan_to_num(self.draws.of["benchmark"]), level, estimate)
            near = PRIORS.pseudo_count / self.questions.clip(1)
            lower = np.where((least < ROUNDING) & (lower < near), 0, lower)
            upper = np.where((most > 1 - ROUNDING) & (upper > 1 - near), 1, upper)
        # While a row has no label the figure is not certain, even if nearly every draw is the same.
        one_more = (self.unknown & (upper == lower)) * self.step / self.questions.clip(1)
        return Interval(estimate, (lower - one_more).clip(0, 1), (upper + one_more).clip(0, 1))

    def judge_share(self, target: str) -> Floats:
        """The part of each figure's variance that is judge error."""
        judged = self.draws.of[JUDGED].var(axis=1)
        share = ratio(
            np.nan_to_num(judged) * (judged > ROUNDING**2), self.of(target).var(axis=1), 0
        )
        return np.minimum(share, 1) if target == "population" else np.ceil(share.clip(0, 1))


def mode(draws: Floats) -> Floats:
    """The peak of a kernel density estimate of each row, with Scott's bandwidth."""
    peaks = draws[:, 0].astype(float)
    for number, row in enumerate(draws.astype(float)):
        if np.ptp(row) > ROUNDING:
            counts, edges = np.histogram(row, 200)
            bandwidth = row.std() * len(row) ** -0.2 / (edges[1] - edges[0])
            peak = gaussian_filter1d(counts.astype(float), bandwidth).argmax()
            peaks[number] = (edges[peak] + edges[peak + 1]) / 2
    return peaks
