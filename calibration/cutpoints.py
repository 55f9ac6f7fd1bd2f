"""The levels of each criterion, and where the prior expects the cutpoints between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ensemble_eval.calibration.data import Floats, Ints, Votes, group_mean
from ensemble_eval.calibration.priors import PRIORS

BEYOND = 1e3
"""A cutpoint that no latent score reaches. It pads a criterion that has fewer levels."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Levels:
    """Criteria by levels. A criterion with fewer repeats its highest value, with a share of 0."""

    values: Floats
    shares: Floats
    """How common each level is, by the labels and a few pseudo-labels."""
    of_line: Ints
    """The level of each label."""

    @classmethod
    def of(cls, votes: Votes) -> Levels:
        lines = votes.lines
        found, of_line = [], np.zeros(len(lines.row), int)
        for criterion, listed in enumerate(votes.levels):
            own = votes.criterion[lines.row] == criterion
            values, of_line[own] = _binned(lines.value[own], listed)
            guess = _guess(votes.score[votes.criterion == criterion], values)
            counts = np.bincount(of_line[own], minlength=len(values)) + guess
            if votes.family.contrast:
                counts = counts + counts[::-1]
            found.append((values, counts / counts.sum()))
        most = max(len(values) for values, _ in found)
        return cls(
            values=np.array([np.pad(x, (0, most - len(x)), "edge") for x, _ in found]),
            shares=np.array([np.pad(x, (0, most - len(x))) for _, x in found]),
            of_line=of_line,
        )

    def cutpoints(self, mean: Floats, variance: Floats) -> Floats:
        """Criteria by cutpoints, at which a latent score with these moments has the shares."""
        below = self.shares.cumsum(axis=1)[:, :-1].clip(max=1)
        cutpoints = mean[:, None] + np.sqrt(variance)[:, None] * ndtri(below)
        return np.where(self.shares[:, 1:] > 0, cutpoints, BEYOND)

    def expected(
        self, criterion: Ints, cutpoints: Floats, latent: Floats, sd: Floats | float = 1
    ) -> Floats:
        """The mean label of rows whose latent score is normal."""
        reached = ndtr((latent[:, None] - cutpoints[criterion]) / np.reshape(sd, (-1, 1)))
        return self.values[criterion, 0] + (reached * np.diff(self.values)[criterion]).sum(axis=1)


def _binned(labels: Floats, listed: Floats) -> tuple[Floats, Ints]:
    """Each level's value, and each label's level.

    Where a scale lists none, the labels are cut at their quantiles, and a bin's value is the mean
    of its labels. The scale's ends are always levels, and so are its tenths beyond the labels.
    """
    if len(listed):
        return listed, np.abs(labels[:, None] - listed).argmin(axis=1)
    even = np.linspace(0, 1, PRIORS.most_levels)
    if len(labels) < PRIORS.most_levels:
        # So few say little about where the others lie.
        return _binned(labels, np.union1d(even, labels))
    inner = (labels > 0) & (labels < 1)
    edges = np.quantile(labels[inner], even[1:-1]) if inner.any() else even[:0]
    bins = np.unique(np.searchsorted(edges, labels[inner]), return_inverse=True)[1]
    below, above = (even[x] for x in (even < labels.min() - even[1], even > labels.max() + even[1]))
    below, above = np.union1d(0, below), np.union1d(above, 1)
    values = np.r_[below, group_mean(bins, labels[inner]), above]
    level = np.where(labels > 0, len(values) - 1, 0)
    level[inner] = len(below) + bins
    return values, level


def _guess(scores: Floats, values: Floats) -> Floats:
    """Pseudo-labels by level: one is spread evenly, and the others are as the judges voted."""
    edges = (values[1:] + values[:-1]) / 2
    voted = np.bincount(np.searchsorted(edges, scores[~np.isnan(scores)]), minlength=len(values))
    return (PRIORS.prior_sets - 1) * voted / max(voted.sum(), 1) + 1 / len(values)
