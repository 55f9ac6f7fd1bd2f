"""The one set of joint draws, as the figures that a result is made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ensemble_eval import progress
from ensemble_eval.calibration.data import Floats, Ints, Votes
from ensemble_eval.calibration.differences import Paired, SharedMeans
from ensemble_eval.calibration.duplicates import shared_labels
from ensemble_eval.calibration.estimands import (
    Draws,
    Estimand,
    LevelShares,
    Means,
    Members,
    Sizes,
    evaluate,
)
from ensemble_eval.calibration.fit import Fit
from ensemble_eval.calibration.intervals import JUDGED, Figures
from ensemble_eval.calibration.repeats import Repeats
from ensemble_eval.estimation.exact import stand_for_partial_credit
from ensemble_eval.estimation.methods import Estimator


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The figures to draw, beside each cell's score."""

    differences: tuple[str, ...] = ()
    """The targets for which models are to be compared."""
    shares: bool = False
    slices: Members | None = None
    repeats: Mapping[int, tuple[list[int], Ints | None]] | None = None
    """By cell: the values of k, and each row's final answer, if known."""


class JointDraws:
    """One fit's figures, all from the same draws of the outcomes and of the questions' weights."""

    def __init__(self, estimator: Estimator, fit: Fit, wanted: Wanted) -> None:
        self._votes = votes = estimator.vote_table.votes
        self._fit, self._means = fit, Means(votes, fit)
        known = shared_labels(votes).labelled | ~np.isnan(estimator.vote_table.exact)
        self._unknown = votes.total(~known) > 0
        self._unknown_slices = wanted.slices is not None and wanted.slices.total(~known) > 0
        self._estimands: dict[str, Estimand] = {"scores": self._means}
        self._shared = {x: SharedMeans(votes, self._means, x) for x in wanted.differences}
        # Where all models answered the same questions, a gap is the difference of two scores.
        self._estimands |= {
            name: x
            for name, x in self._shared.items()
            if fit.error or len(x.cell) > len(votes.cells)
        }
        if votes.family.contrast:
            self._estimands["sizes"] = Sizes(self._means)
        if wanted.shares:
            self._estimands["shares"] = LevelShares(self._means, cutpoints_of(votes))
        if wanted.slices is not None:
            self._estimands["slices"] = within = Means(votes, fit, wanted.slices)
            if wanted.shares and votes.family.contrast:
                self._estimands["slice shares"] = LevelShares(within, cutpoints_of(votes))
        partial = estimator.vote_table.partial_credit
        if partial.any() and fit.simulate:
            partial = stand_for_partial_credit(estimator.vote_table)
        for cell, (ks, final) in (wanted.repeats or {}).items():
            self._estimands[f"repeats {cell}"] = Repeats(votes, fit, cell, ks, final, partial)
        with progress.part("Working out the intervals") as report:
            self._found, self.expected = evaluate(
                votes, fit, self._estimands, estimator.draws, estimator.seed, report
            )
        if votes.checklists:
            # A score is cut at the end, which for a gap is after the method's own error.
            uncut = self._shared.keys() if fit.error else ()
            self._found |= {name: x.cut() for name, x in self._found.items() if name not in uncut}
        for name, shared in self._shared.items():
            self._found.setdefault(name, self._found["scores"].take(shared.cell))

    def figures(self, name: str = "scores") -> Figures:
        estimand, cells = self._estimands[name], self._votes.cells
        # A comparison that was not seen may be a loss, and not just a tie.
        step = np.maximum(self._votes.question_step[estimand.cell], self._votes.family.contrast)
        found, unknown = self._found[name], self._unknown[estimand.cell]
        plain = np.broadcast_to(self._fit.plain, len(cells))[estimand.cell]
        judged = found.of["benchmark"].clip(0, 1) * ~plain[:, None]
        return Figures(
            draws=replace(found, of=found.of | {JUDGED: judged}),
            system=cells.system[estimand.cell],
            questions=estimand.questions,
            step=step if estimand.corrected else np.ones_like(step),
            plain=plain,
            unknown=unknown & self._unknown_slices if name == "slices" else unknown,
            smoothed=self._fit.smoothed,
        )

    def paired(self, cells: Ints, target: str, as_if_right: bool = False) -> Paired:
        """The differences among some cells of one leaderboard. ``as_if_right`` takes the outcomes
        for the truth, so that ``benchmark`` has no error at all."""
        fit, found = self._fit, self._found[target]
        if as_if_right and target == "benchmark":
            draws = np.broadcast_to(found.estimate[:, None], found.of[target].shape)
            fit, found = replace(fit, plain=False), Draws(found.estimate, {target: draws})
        return Paired(self._votes, fit, self._shared[target], found, cells)

    @property
    def sizes(self) -> Draws:
        """The weight of each cell's comparisons that have an outcome."""
        return self._found["sizes"]

    def ties(self, shares: str = "shares") -> Floats:
        """The share of each cell's comparisons that are level, or of each slice's."""
        if self._fit.tie is not None:
            return self._fit.tie
        not_lost, won = self._found[shares].estimate.reshape(-1, 2).T
        return (not_lost - won).clip(0)


def cutpoints_of(votes: Votes) -> int:
    return max(2, *map(len, votes.levels)) - 1
