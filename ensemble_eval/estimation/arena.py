"""The battles of one leaderboard, and the Bradley-Terry strengths that their joint draws give."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ensemble_eval.calibration import bradley_terry
from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, number_rows, ratio
from ensemble_eval.calibration.estimands import Draws
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.style import Battles, style_controlled
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.scores import Scores


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """What a comparison's leaderboards are made from. Figures are from the side of each cell's
    model, whichever the input named first."""

    estimator: Estimator
    scores: Scores
    sizes: Draws
    """By cell: the weight of the battles that have an outcome."""
    raw_sizes: Floats
    expected: Floats
    """By row."""
    styles: pd.DataFrame
    target: str

    @property
    def votes(self) -> Votes:
        return self.estimator.vote_table.votes

    @cached_property
    def sampled(self) -> Bools:
        """The cells whose questions stand for others like them."""
        return self.scores.figures.plain | (self.target == "population")

    def arenas(self) -> Iterator[Arena]:
        """One for each task and, with several tasks, one for all with equal weights."""
        task, names = self.votes.cells.task, self.estimator.vote_table.tasks
        for number in np.unique(task):
            cells = np.flatnonzero(task == number)
            yield Arena(self, names[number], cells, np.ones(len(cells)))
        if task.min() < task.max():
            size = np.bincount(task, self.votes.size)[task]
            yield Arena(self, None, np.arange(len(task)), size.mean() / size)

    @cached_property
    def battles_a_question(self) -> Floats:
        """By cell: how many battles one question gives the less busy of its two models."""
        votes = self.votes
        entrant = number_rows(
            np.tile(votes.cells.task, 2), np.r_[votes.cells.model, votes.cells.opponent]
        )[0].reshape(2, -1)
        of_row = entrant[:, votes.cell].ravel()
        asked = of_row[number_rows(of_row, np.tile(votes.question, 2))[1]]
        return (np.bincount(of_row) / np.bincount(asked))[entrant].min(axis=0)


@dataclass(frozen=True, eq=False)
class Arena:
    """Strengths are the estimate and then draws, by models."""

    evidence: Evidence
    task: str | None
    cells: Ints
    scale: Floats
    """By those cells: what makes the tasks weigh the same."""

    @cached_property
    def _numbered(self) -> tuple[Ints, Ints]:
        cells = self.evidence.votes.cells.take(self.cells)
        return np.unique(np.r_[cells.model, cells.opponent], return_inverse=True)

    @cached_property
    def models(self) -> np.ndarray:
        return self.evidence.estimator.vote_table.models[self._numbered[0]].to_numpy()

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        first, second = self._numbered[1].reshape(2, -1)
        return first, second

    @cached_property
    def group(self) -> Ints:
        return bradley_terry.groups(*self.pairs, len(self.models))

    @cached_property
    def size(self) -> Floats:
        return self.scale * self.evidence.sizes.estimate[self.cells]

    @cached_property
    def rate(self) -> Floats:
        return _rates(self.evidence.scores.figures.draws.estimate[self.cells])

    @cached_property
    def battles(self) -> Ints:
        """By model."""
        size = self.evidence.votes.size[self.cells]
        return np.bincount(np.concatenate(self.pairs), np.tile(size, 2)).astype(int)

    @cached_property
    def strength(self) -> Floats:
        evidence, figures, cells = self.evidence, self.evidence.scores.figures, self.cells
        size = self.scale * evidence.sizes.of[evidence.target][cells].T
        wins = size * _rates(figures.draws.of[evidence.target][cells].T)
        if (smoothed := evidence.sampled[cells] & figures.smoothed).any():
            met = self.scale * evidence.votes.size[cells]
            more = bradley_terry.pseudo_battles(*self.pairs, met, len(self.models), len(size))
            # A pseudo-question is fought by as many models as a real one.
            more *= smoothed * self.scale * (evidence.battles_a_question[cells] + 1) / 2
            wins, size = wins + more[1], size + more.sum(axis=0)
        sd = PRIORS.smoothed_strength_sd if smoothed.all() else PRIORS.strength_sd
        draws = self._fitted(ratio(wins, size, 0.5), size, sd)
        return np.vstack([self._fitted(self.rate[None], self.size), draws])

    @cached_property
    def raw_strength(self) -> Floats:
        """The estimate from the judges' vote as it stands. NaN in a group that it does not link."""
        size = self.scale * self.evidence.raw_sizes[self.cells]
        rate = _rates(self.evidence.scores.raw.draws.estimate[self.cells])
        first, second = (side[size > 0] for side in self.pairs)
        linked = bradley_terry.groups(first, second, len(self.models))
        whole = np.bincount(linked)[linked] == np.bincount(self.group)[self.group]
        return np.where(whole, self._fitted(rate[None], size), np.nan)

    def _fitted(self, rates: Floats, size: Floats, sd: float = PRIORS.strength_sd) -> Floats:
        return bradley_terry.strengths(rates, *self.pairs, size, len(self.models), sd)

    @cached_property
    def style_controlled(self) -> Floats | None:
        evidence, votes = self.evidence, self.evidence.votes
        rows = np.flatnonzero(np.isin(votes.cell, self.cells) & ~np.isnan(evidence.expected))
        style = evidence.styles.iloc[rows].fillna(0).to_numpy(float)
        if not style.any():
            return None
        pair, estimator = np.searchsorted(self.cells, votes.cell[rows]), evidence.estimator
        # Each pair keeps its estimated rate, whatever the mean of its rows' probabilities.
        shift = self.rate - votes.mean(evidence.expected)[self.cells]
        certain = votes.labelled | ~np.isnan(estimator.vote_table.exact)
        battles = Battles(
            first=self.pairs[0][pair],
            second=self.pairs[1][pair],
            question=votes.question[rows],
            weight=votes.weight[rows] * self.scale[pair],
            outcome=evidence.expected[rows] + shift[pair],
            known=1.0 * (certain[rows] | (estimator.method == "raw")),
            style=style[:, style.any(axis=0)],
        )
        return style_controlled(battles, self.strength, np.random.default_rng(estimator.seed))

    @cached_property
    def record(self) -> np.ndarray:
        """By model: why its battles set no limit to its strength, or else None."""
        first, second = self.pairs
        won, lost = self.size * self.rate > 0, self.size * (1 - self.rate) > 0
        winners, losers = np.r_[first[won], second[lost]], np.r_[second[won], first[lost]]
        circle = bradley_terry.groups(winners, losers, len(self.models), circles=True)
        across = circle[winners] != circle[losers]
        beats, beaten = (np.isin(circle, circle[side[across]]) for side in (winners, losers))
        size = np.bincount(circle)[circle]
        # The bulk of a group is what the rest are measured against.
        apart = (beats != beaten) & (2 * size <= np.bincount(self.group)[self.group])
        words = np.where(beats, "unbeaten", "winless").astype(object)
        words[size > 1] += " group"
        words[~apart] = None
        return words


def _rates(values: Floats) -> Floats:
    return np.nan_to_num(values, nan=0.5).clip(0, 1)
