"""Weighted, clustered proportions, and intervals for sums of them.

Nearly every figure of an audit is a proportion or a difference of proportions. Findings are
decided far out in the tails and often on a handful of errors, where normal approximations raise
false alarms. So each proportion gets an exact (Clopper-Pearson) interval on its effective sample
size, and sums of them are joined by the method of variance estimates recovery (MOVER).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ensemble_eval.calibration.data import ratio

Array = NDArray[Any]


class Interval(NamedTuple):
    """An estimate and its bounds: three floats, or three arrays of one shape."""

    estimate: Any
    lower: Any
    upper: Any

    def columns(self, name: str) -> dict[str, Any]:
        return {name: self.estimate, f"{name}_lower": self.lower, f"{name}_upper": self.upper}


class Share(NamedTuple):
    """Proportions, and how many independent rows each is worth. With no rows the rate is NaN."""

    rate: Array
    size: Array

    def interval(self, alpha: float) -> Interval:
        hits = np.clip(self.rate, 0, 1) * self.size
        misses = self.size - hits
        lower = np.where(hits > 1e-9, special.betaincinv(hits, misses + 1, alpha / 2), 0.0)
        upper = np.where(misses > 1e-9, special.betaincinv(hits + 1, misses, 1 - alpha / 2), 1.0)
        known = np.where(np.isnan(self.rate), np.nan, 1.0)
        return Interval(self.rate, lower * known, upper * known)

    def pick(self, index: Any) -> "Share":
        return Share(self.rate[index], self.size[index])


def combine(terms: Sequence[tuple[Any, Interval]]) -> Interval:
    """The interval of a weighted sum of independent figures. A zero weight drops its term."""
    estimate = below = above = np.zeros(())
    for weight, part in terms:
        value, low, high = (np.where(weight == 0, 0.0, weight * figure) for figure in part)
        estimate = estimate + value
        below = below + (value - np.minimum(low, high)) ** 2
        above = above + (np.maximum(low, high) - value) ** 2
    return Interval(estimate, estimate - np.sqrt(below), estimate + np.sqrt(above))


def blend(weights: Array, parts: Sequence[Share], alpha: float) -> Interval:
    """The interval of a mean of shares, whose weights (on the first axis) add up to 1.

    ``combine`` alone would take two shares of one row each for real evidence. So the mean is also
    treated as a single share of the same variance, and the wider bounds are kept.
    """
    mean, lower, upper = combine(
        [(weight, part.interval(alpha)) for weight, part in zip(weights, parts, strict=True)]
    )
    size = np.array([part.size for part in parts])[:, None]
    rate = (np.nan_to_num([part.rate for part in parts])[:, None] * size + 2) / (size + 4)
    centre = (weights * rate).sum(0)
    variance = np.nansum(ratio(weights**2 * rate * (1 - rate), size), axis=0)
    whole = Share(mean, ratio(centre * (1 - centre), variance)).interval(alpha)
    return Interval(mean, np.minimum(lower, whole.lower), np.maximum(upper, whole.upper))


def shares(
    values: Array, weight: Array, question: Array, group: Array | None = None, groups: int = 1
) -> Share:
    """The weighted mean of values in [0, 1] in each group. NaN values and group -1 are left out."""
    if group is None:
        group = np.zeros(len(values), dtype=np.intp)
    kept = ~np.isnan(values) & (group >= 0)
    values, weight, question = values[kept], weight[kept], question[kept]
    group = group[kept].astype(np.intp)

    def total(terms: Array | None, by: Array = group) -> Array:
        return np.bincount(by, terms, groups)

    mass = total(weight)
    rate = ratio(total(weight * values), mass)
    cells, cluster = np.unique(question.astype(np.int64) * groups + group, return_inverse=True)
    owner = cells % groups
    cluster_mass = total(np.bincount(cluster, weight) ** 2, owner)
    row_mass = total(weight**2)
    clusters = np.maximum(total(None, owner), 1)
    independent = ratio(mass**2, row_mass)

    # One imagined question on which everything errs together keeps the design effect from
    # looking small only because no error has been seen yet.
    residual = np.bincount(cluster, weight * (values - rate[group]))
    observed = total(residual**2, owner) + cluster_mass / clusters
    expected = row_mass * (rate * (1 - rate) + 1 / clusters)
    # Few questions measure that effect badly: pay for it as Student's t does.
    few = _student(clusters) / _student(total(None))
    size = independent / np.maximum(ratio(observed, expected) * few**2, 1)
    # Even if the rows of a question always erred together, the questions themselves would count.
    floor = ratio(mass**2, cluster_mass) / np.maximum(_tilt(values, weight, rate, group), 1)
    return Share(rate, np.nan_to_num(np.maximum(size, np.minimum(floor, independent))))


def _student(count: Array) -> Array:
    return special.stdtrit(np.maximum(count - 1, 1), 0.999)


def _tilt(values: Array, weight: Array, rate: Array, group: Array) -> Array:
    """How much the variance grows because the heavy rows are the unusual ones."""
    squares = np.bincount(group, (weight * (values - rate[group])) ** 2, len(rate))
    even = np.bincount(group, weight**2, len(rate)) * rate * (1 - rate)
    return np.nan_to_num(ratio(squares, even))


def share(values: Array, weight: Array, question: Array) -> Share:
    """One weighted mean over all the rows."""
    return shares(values, weight, question).pick(0)


def whole_questions(question: Array, among: Array, limit: int, seed: int) -> Array:
    """A mask of about ``limit`` of the rows ``among``, drawn a question at a time."""
    if among.sum() <= limit:
        return among
    priority = np.random.default_rng(seed).random(question.max() + 1)[question]
    return among & (priority <= np.partition(priority[among], limit)[limit])
