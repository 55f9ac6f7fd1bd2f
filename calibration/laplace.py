"""A normal approximation to the model's regression, in milliseconds and without a sampler.

It steers the choice of labels, the forecasts and the strict method, and fits profiles. It takes
the priors for normal, and leaves out contamination, clusters and the raters' differences.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import log_ndtr

from ensemble_eval.calibration.data import Floats, Ints
from ensemble_eval.calibration.priors import PRIORS

_DENSE_UP_TO = 2_000_000
FIXED = 0
"""The kind of a coefficient whose scale the labels do not adjust."""


class Observations(NamedTuple):
    """Each says that ``matrix @ coefficients`` plus standard normal noise lay between two ends."""

    matrix: Floats | sparse.csr_array
    lower: Floats
    upper: Floats
    weight: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Approximation:
    coefficients: Floats
    covariance: Floats
    variance: Floats
    """By kind: the prior's, under which the coefficients and their covariance were found."""


def information(matrix: Floats | sparse.csr_array, weights: Floats) -> Floats:
    product = matrix.T @ (matrix * weights[:, None])
    return product if isinstance(product, np.ndarray) else product.toarray()


def invert(precision: Floats) -> Floats:
    return linalg.cho_solve(linalg.cho_factor(precision), np.eye(len(precision)))


def interval_terms(lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """The log of the chance that a standard normal lies between two ends, and its slope and its
    curvature (as a positive number) in the normal's mean."""
    low, high = np.where(lower > 0, [-upper, -lower], [lower, upper])
    log_chance = log_ndtr(high) + np.log1p(
        -np.exp(log_ndtr(low) - log_ndtr(high)).clip(max=1 - 1e-12)
    )
    below, above = (np.exp(-(x**2) / 2 - log_chance) / np.sqrt(2 * np.pi) for x in (lower, upper))
    return log_chance, below - above, (below - above) ** 2 + upper * above - lower * below


def approximate(seen: Observations, kind: Ints, kinds: int) -> Approximation:
    """Newton steps on the coefficients, alternating with MacKay's update of each kind's scale.
    The prior of a coefficient starts as standard normal."""
    matrix, coefficients, variance = seen.matrix, np.zeros(len(kind)), np.ones(kinds)
    if isinstance(matrix, sparse.csr_array) and np.prod(matrix.shape) <= _DENSE_UP_TO:
        matrix = matrix.toarray()
    prior_weight = 0.5 / PRIORS.log_scale_sd**2

    def terms(candidate: Floats) -> tuple[Floats, Floats, Floats]:
        mean = matrix @ candidate
        return interval_terms(seen.lower - mean, seen.upper - mean)

    def loss(candidate: Floats) -> float:
        return float(np.sum(candidate**2 / variance[kind]) / 2 - seen.weight @ terms(candidate)[0])

    for _ in range(30):
        _, slope, curvature = terms(coefficients)
        used, precision = variance, 1 / variance[kind]
        covariance = invert(information(matrix, seen.weight * curvature) + np.diag(precision))
        step = covariance @ (matrix.T @ (seen.weight * slope) - precision * coefficients)
        before = loss(coefficients)
        while loss(coefficients + step) > before + 1e-9:
            step /= 2
        coefficients = coefficients + step
        learned = np.bincount(kind, 1 - np.diag(covariance) * precision, kinds)
        squares = np.bincount(kind, coefficients**2, kinds)
        variance = (prior_weight + squares) / (prior_weight + learned)
        variance[FIXED] = 1
        if np.abs(step).max(initial=0) < 0.02:
            break
    return Approximation(coefficients=coefficients, covariance=covariance, variance=used)
