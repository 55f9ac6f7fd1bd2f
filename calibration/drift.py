"""How a panel votes on answers of each quality, period by period, as a slow random walk.

The mean vote is regressed on the label. On right and wrong, its two ends are the share of wrong
answers that pass and the share of right ones: one less the specificity, and the sensitivity.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ensemble_eval.calibration.data import Floats, Ints, indicator
from ensemble_eval.calibration.priors import PRIORS

_FASTER = 2 ** np.arange(0, 6, 0.5)
# Pseudo-labels, as their label and their vote.
_CORNERS = np.array([[0, 0], [1, 1], [0, 1], [1, 0]], float)


class Sample(NamedTuple):
    """Labelled rows, whose weights add up to their effective number in each period."""

    period: Ints
    label: Floats
    vote: Floats
    weight: Floats
    resampled: Floats
    """Rows by draws: a Bayesian bootstrap's weights, less their mean of 1."""


class Ends(NamedTuple):
    mean: Floats
    """Periods by 2: the mean vote on answers at the bottom of the scale, and at the top."""
    draws: Floats
    """Periods by 2 by draws."""
    variance: Floats
    """Of one row's vote, at each end."""
    speed: float
    """How many times as fast as the prior expects the labels show the judges to drift."""


def sides(label: Floats) -> Floats:
    """How much of each end a label, or a mean label, is."""
    return np.stack([1 - label, label], axis=-1)


def fit_ends(sample: Sample, weeks: Floats, rng: np.random.Generator) -> Ends:
    """``weeks`` is each period's time. The draws are of the Gaussian smoother, with the labels'
    part resampled so that a rate near 0 or 1 keeps its skew."""
    period, label, vote, weight, resampled = _with_pseudo_labels(sample, len(weeks), rng)
    x, count = sides(label), len(weeks)
    pooled = np.linalg.solve((weight * x.T) @ x, (weight * vote) @ x)
    variance = (weight * (vote - x @ pooled) ** 2) @ x / (weight @ x)
    # Ends of periods, by rows.
    design = (indicator(period, count).toarray()[:, None] * x.T).reshape(2 * count, -1)
    loading = design * weight / (x @ variance)
    information, score = loading @ design.T, loading @ (vote - x @ pooled)
    steps = np.diff(np.eye(count), axis=0) / np.sqrt(np.diff(weeks))[:, None]

    def smoother(speeds: Floats) -> tuple[Floats, tuple[Floats, bool]]:
        scaled = np.kron(steps, np.diag(1 / (speeds * PRIORS.drift_sd * np.sqrt(variance))))
        return scaled, cho_factor(information + scaled.T @ scaled)

    def log_posterior(speeds: Floats) -> float:
        """A speed's prior has a Pareto tail."""
        factor = smoother(speeds)[1]
        fit = score @ cho_solve(factor, score) / 2 - np.log(factor[0].diagonal()).sum()
        return fit - (len(steps) + 1) * np.log(speeds).sum()

    speeds = np.ones(2)
    for end in np.eye(2, dtype=bool) if np.ptp(period) else ():
        speeds = max((np.where(end, faster, speeds) for faster in _FASTER), key=log_posterior)
    scaled, factor = smoother(speeds)
    mean = np.tile(pooled, count) + cho_solve(factor, score)
    walk = scaled.T @ rng.standard_normal((len(scaled), resampled.shape[1]))
    errors = cho_solve(factor, (loading * (vote - mean @ design)) @ resampled + walk)
    draws = (mean[:, None] + errors).reshape(count, 2, -1)
    return Ends(mean.reshape(count, 2), draws, variance, speeds.max())


def _with_pseudo_labels(sample: Sample, periods: int, rng: np.random.Generator) -> Sample:
    """Half a label of each kind, as in Jeffreys's prior, shared out among the labelled periods.
    While there are few labels, more of them say that the judges are right seven times in eight."""
    seen = sample.weight.sum()
    trust = (PRIORS.prior_sets - 2 * PRIORS.pseudo_count) / (1 + seen / PRIORS.prior_sets)
    size = PRIORS.pseudo_count + np.r_[trust, trust, 0, 0]
    resampled = rng.standard_gamma(size[:, None], (4, sample.resampled.shape[1])) / size[:, None]
    share = np.bincount(sample.period, sample.weight, periods) if seen else np.ones(1)
    period, corner = np.flatnonzero(share).repeat(4), np.tile(np.arange(4), np.count_nonzero(share))
    weight = size[corner] * share[period] / share.sum()
    pseudo = period, *_CORNERS[corner].T, weight, resampled[corner] - 1
    return Sample(*map(np.concatenate, zip(sample, pseudo, strict=True)))
