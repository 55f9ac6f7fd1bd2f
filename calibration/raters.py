"""The average rater: who stands for them on a row, and what they would have said instead."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ensemble_eval.calibration.data import Floats, Ints, Votes, group_mean, indicator, number_rows
from ensemble_eval.calibration.duplicates import counted_lines
from ensemble_eval.calibration.frame import reached
from ensemble_eval.calibration.inference import Posterior
from ensemble_eval.calibration.predictor import CLUSTERS, Lines
from ensemble_eval.calibration.priors import PRIORS

# So many raters, rows and draws stand for them all.
_RATERS, _ROWS, _DRAWS = 4, 48, 125
_LINES_AT_ONCE = 4000


@dataclass(frozen=True, eq=False)
class Pools:
    """The raters of each task and criterion. They count equally, but for those with few labels."""

    votes: Votes

    @cached_property
    def _weights(self) -> Floats:
        """Leaderboards by raters."""
        lines, leaderboard = self.votes.lines, self.votes.cells.leaderboard
        counts = np.zeros((leaderboard.max() + 1, lines.rater.max(initial=0) + 1))
        np.add.at(counts, (leaderboard[self.votes.cell[lines.row]], lines.rater), 1)
        weights = (counts > 0) * np.minimum(counts.sum(axis=0) / PRIORS.prior_rows, 1)
        weights[:, 0] = ~weights[:, 1:].any(axis=1)
        return weights / weights.sum(axis=1, keepdims=True)

    def size(self, rows: Ints) -> Ints:
        return (self._weights > 0).sum(axis=1)[self.votes.cells.leaderboard[self.votes.cell[rows]]]

    @cached_property
    def usual(self) -> int:
        """How many people rate one row, on the task where they are fewest."""
        rows, count = np.unique(
            self.votes.lines.row[self.votes.lines.rater > 0], return_counts=True
        )
        each = group_mean(self.votes.cells.task[self.votes.cell[rows]], 1.0 * count)
        return int(np.rint(np.nanmin(each, initial=_RATERS))) if len(rows) else 1

    def assign(self, rows: Ints, count: int) -> Ints:
        """``count`` by rows: raters from each row's pool, spread evenly over the rows."""
        leaderboard = self.votes.cells.leaderboard[self.votes.cell[rows]]
        # Multiples of the golden ratio fill 0 to 1 evenly, in any stretch of the rows.
        place = (np.arange(len(rows)) * (5**0.5 - 1) / 2 + np.arange(count)[:, None] / count) % 1
        edges = self._weights.cumsum()
        found = np.searchsorted(edges, leaderboard + place.clip(1e-6, 1 - 1e-6))
        return found % self._weights.shape[1]


def _above(posterior: Posterior, rows: Ints, raters: Ints, latent: Floats | None = None) -> Floats:
    """Lines by cutpoints by draws: the chance that the rater puts the row above the cutpoint.

    ``latent`` is the row's own standard normal effect. With none it is integrated out.
    """
    design = posterior.frame.design
    draws = np.linspace(0, len(posterior.informed) - 1, _DRAWS).astype(int)
    sites = dict(posterior.sites(draws, np.random.default_rng(0)))
    found, parts = posterior.parameters(sites), []
    cluster = np.full((len(rows), len(CLUSTERS)), -1)
    if latent is not None:
        sites["row"], cluster[:, -1] = latent[:, None], np.arange(len(rows))
    side = (design.votes.side[rows] * (raters > 0)).astype(np.float32)
    for part in np.array_split(np.arange(len(rows)), 1 + len(rows) // _LINES_AT_ONCE):
        terms = design.terms.take(design.pattern[rows[part]])
        lines = Lines(terms, cluster[part], slice(None), None, None, raters[part], side[part])
        parts.append(reached(found, sites, design.structure, lines))
    return np.concatenate(parts)


class Corrections(NamedTuple):
    rows: Ints
    above: Floats
    """Cutpoints by those rows by draws: the average rater's chance, less that of the row's own."""

    def value(self, posterior: Posterior) -> Floats:
        design = posterior.frame.design
        steps = np.diff(design.levels.values)[design.votes.criterion[self.rows]]
        return np.einsum("krd,rk->rd", self.above, steps)


def corrections(posterior: Posterior, pools: Pools) -> Corrections:
    """For the labelled rows that only some of their pool rated, and that no one has settled."""
    lines = counted_lines(pools.votes.lines)
    lines = lines.take(lines.rater > 0)
    lines = lines.take(np.bincount(lines.row)[lines.row] < pools.size(lines.row))
    if not len(lines.row):
        cutpoints = posterior.frame.design.structure.cutpoints.shape[1]
        return Corrections(lines.row, np.zeros((cutpoints, 0, 1), np.float32))
    rows, place = np.unique(lines.row, return_inverse=True)
    own = _above(posterior, lines.row, lines.rater)
    mean = indicator(place, len(rows), 1 / np.bincount(place)[place])
    own = (mean @ own.reshape(len(own), -1)).reshape(-1, *own.shape[1:])
    usual = np.mean([_above(posterior, rows, x) for x in pools.assign(rows, _RATERS)], axis=0)
    return Corrections(rows, (usual - own).swapaxes(0, 1).astype(np.float32))


def severity_and_noise(posterior: Posterior) -> tuple[Floats, Floats]:
    """From rater 1 on, on the scale of 0 to 1. Raters by draws: how far each one's labels lie
    above the average rater's. By rater: the deviation of one label, given the row."""
    design, rng = posterior.frame.design, np.random.default_rng(0)
    votes, pools = design.votes, Pools(design.votes)
    lines = votes.lines.take(votes.lines.rater > 0)
    leaderboard, rater = votes.cells.leaderboard[votes.cell], lines.rater
    severities, noises = [], []
    # Each rater is tried on the same rows of the task that they labelled most.
    _, example = number_rows(rater)
    tried = {
        one: rng.choice(np.flatnonzero(leaderboard == one), _ROWS)
        for one in leaderboard[lines.row[example]]
    }
    latent = rng.standard_normal(_ROWS).astype(np.float32)

    def moments(rows: Ints, raters: Ints) -> tuple[Floats, Floats]:
        values = design.levels.values[votes.criterion[rows[0]]]
        above = _above(posterior, rows, raters, np.resize(latent, len(rows)))
        mean, square = (np.einsum("rkd,k->rd", above, np.diff(values**x)) for x in (1, 2))
        return (mean * votes.side[rows, None]).mean(axis=0), (square - mean**2).mean()

    usual = {
        one: moments(np.tile(rows, _RATERS), pools.assign(rows, _RATERS).ravel())[0]
        for one, rows in tried.items()
    }
    for line in example:
        one = leaderboard[lines.row[line]]
        mean, variance = moments(tried[one], np.full(_ROWS, rater[line]))
        severities.append(mean - usual[one])
        noises.append(np.sqrt(np.maximum(variance, 0)))
    return np.array(severities), np.array(noises)
