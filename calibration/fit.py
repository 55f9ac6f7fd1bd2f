"""What every method hands back: joint draws of each row's outcome."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes

TARGETS = ("population", "benchmark")
POSTERIOR_DRAWS = 500
MOST_DRAWS = 2000
"""A posterior draw serves up to four draws of the rows' outcomes and the questions' weights."""
_OUTCOMES_IN_ALL = 4_000_000


def draw_count(votes: Votes, level: float) -> int:
    """Fewer for a large table, unless the interval reaches far into the tails."""
    affordable = _OUTCOMES_IN_ALL // len(votes.cell) // POSTERIOR_DRAWS * POSTERIOR_DRAWS
    return MOST_DRAWS if level > 0.99 else int(np.clip(affordable, POSTERIOR_DRAWS, MOST_DRAWS))


class Outcomes(NamedTuple):
    value: Floats
    """Answers by draws: the label that people would give."""
    above: Floats | None = None
    """Cutpoints by answers by draws: the share of the raters who put the answer above it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """A figure is a function of the outcomes. A method that says nothing of single rows has the
    same outcomes in every draw, and an ``error`` for each cell."""

    answer: Ints
    """By row: its place in the outcomes, which duplicates share."""
    point: Outcomes
    """One draw, from which estimates are made. NaN is a row to leave out."""
    simulate: Callable[[Ints], Outcomes] | None = None
    """The outcomes in the draws with these numbers."""
    averaged: Bools | bool = False
    """By cell: its estimates are the means of their draws, and not made from ``point``."""
    exchangeable: Ints | None = None
    """By answer: those with one number have one expected outcome."""
    correction: Floats | float = 0.0
    """By cell: what to add to an estimate."""
    error: dict[str, Floats] = field(default_factory=dict)
    """By target, cells by draws: what to add to a draw."""
    plain: Bools | bool = False
    """By cell: there is no judge error to show, so both targets show sampling error."""
    smoothed: bool = True
    """Its ``population`` figures take pseudo-counts. The published methods have their own."""
    tie: Floats | None = None
    """By cell: the share of ties, where the outcomes do not tell."""
    diagnostics: dict[str, float] = field(default_factory=dict)


def of_rows(values: Floats) -> Fit:
    """The fit in which each row has this outcome."""
    return Fit(answer=np.arange(len(values)), point=Outcomes(values[:, None].astype(float)))


def with_exact_rows(fit: Fit, votes: Votes, exact: Floats, fitted: Ints, certain: Bools) -> Fit:
    """``fit`` is of the rows ``fitted``. ``exact`` is the outcome of those that need no judge,
    and NaN on the others. ``certain`` marks the cells that an exact judge graded whole."""
    known, count = ~np.isnan(exact), len(fit.point.value)
    values, place = np.unique(exact[known], return_inverse=True)
    answer = np.zeros(len(exact), int)
    answer[fitted] = fit.answer
    answer[known] = count + place

    def extended(outcomes: Outcomes) -> Outcomes:
        own = np.repeat(
            values[:, None].astype(outcomes.value.dtype), outcomes.value.shape[1], axis=1
        )
        if outcomes.above is None:
            return Outcomes(np.concatenate([outcomes.value, own]))
        # Only right and wrong answers and pairs have exact rows, and their levels are even.
        levels = np.linspace(0, 1, len(outcomes.above) + 1)[1:, None, None]
        above = np.concatenate([outcomes.above, own >= levels], axis=1)
        return Outcomes(np.concatenate([outcomes.value, own]), above)

    simulate, alike, share = fit.simulate, fit.exchangeable, votes.mean(~known)
    return replace(
        fit,
        answer=answer,
        point=extended(fit.point),
        simulate=simulate and (lambda draws: extended(simulate(draws))),
        exchangeable=alike if alike is None else np.r_[len(values) + alike, : len(values)],
        correction=share * fit.correction,
        error={target: share[:, None] * error for target, error in fit.error.items()},
        # A harness's task keeps the plain interval. Identical responses are a tie for certain.
        plain=np.where(share == 0, ~certain & (not votes.family.contrast), fit.plain),
        tie=fit.tie if fit.tie is None else share * fit.tie + votes.mean(exact == 0.5),
    )
