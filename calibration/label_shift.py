"""One system's figure in each period, when its quality moves and the judges' ways hardly do.

The chance that a passed answer is right moves with the failure rate, so the model of the label
given the votes cannot be carried from one period to the next. The votes given the label can. This
is Rogan and Gladen's estimator (1978), for any bounded outcome, joined with a period's own labels.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ensemble_eval.calibration.baselines.raw import verdict
from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    Votes,
    group_mean,
    indicator,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.drift import Ends, Sample, fit_ends, sides
from ensemble_eval.calibration.estimands import Draws
from ensemble_eval.calibration.periods import Periods, panel_vote
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.weights import design_weights

_LEAST_SLOPE = 1e-3


class Shifted(NamedTuple):
    """By cell, and within it by period."""

    estimate: Floats
    benchmark: Floats
    population: Floats
    null: Floats
    """Draws for a test of no change. They are ``population``'s, linear about the series' mean, so
    that doubt about the judges' accuracy scales no difference between periods."""
    slope: Floats
    """Of the label on the mean vote."""
    checked: Bools
    """Some label measures these judges."""
    wanted: Floats
    """How many fresh labels would make up for the age of the others, or 0 while they will do."""
    speed: Floats

    @property
    def draws(self) -> Draws:
        return Draws(self.estimate, {"benchmark": self.benchmark, "population": self.population})


def label_shift(votes: Votes, periods: Periods, count: int, seed: int) -> tuple[Shifted, Floats]:
    """The figures, and each row's expected label. Cells, and panels, share no labels."""
    group, first = number_rows(votes.cell, periods.of_row)
    period = periods.of_row[first]
    series = number_rows(votes.cell[first], periods.panel[first])[0]
    vote, rng = panel_vote(votes, periods), np.random.default_rng(seed)
    votes, parts = votes.split(group), []
    for number in range(series.max() + 1):
        rows = np.flatnonzero(series[group] == number)
        own, weeks = votes.take(rows).without_empty_cells(), periods.weeks[period[series == number]]
        parts.append(_series(own, vote[rows], weeks, count, rng))
    place = np.argsort(np.argsort(series, kind="stable"))
    found = Shifted(*(np.concatenate(part)[place] for part in zip(*parts, strict=True)))
    lift = np.nan_to_num(vote - votes.mean(vote)[group])
    expected = (found.estimate[group] + found.slope[group] * lift).clip(0, 1)
    return found, np.where(votes.labelled, votes.label, expected)


def total_of_periods(votes: Votes, periods: Periods, found: Draws, expected: Floats) -> Draws:
    """Each cell's figure: the mean of its periods', each by its size.

    A question that comes again in a later period is no new draw from the population, so the
    sampling error grows by the design effect of clustering on questions.
    """
    group, first = number_rows(votes.cell, periods.of_row)
    size = np.bincount(group, votes.weight) / votes.total(votes.weight)[votes.cell[first]]
    total = found.combined(indicator(votes.cell[first], len(votes.cells), size))
    residual = votes.weight * (expected - group_mean(group, expected, votes.weight)[group])

    def variance(cluster: Ints) -> Floats:
        """With a pseudo-question that is alike in every period, in case no other varies."""
        seen, unseen = (
            votes.total(x * np.bincount(cluster, x)[cluster]) for x in (residual, votes.weight)
        )
        return seen + PRIORS.pseudo_count * votes.step**2 * unseen / votes.questions

    effect = variance(votes.cluster) / variance(number_rows(group, votes.question)[0])
    benchmark, population = total.of["benchmark"], total.of["population"]
    further = (np.sqrt(effect.clip(min=1)) - 1)[:, None] * (population - benchmark)
    return Draws(total.estimate, total.of | {"population": (population + further).clip(0, 1)})


def _effective_questions(votes: Votes, among: Bools | bool = True) -> Floats:
    """A column: how many equally weighted questions these rows of each cell are worth (Kish)."""
    weight = votes.weight * among
    return ratio(votes.total(weight) ** 2, votes.total(weight * votes.question_weight), 0)[:, None]


class _FromVotes:
    """Each period's figure, from its mean vote and how the judges vote at each end of the scale."""

    def __init__(self, votes: Votes, vote: Floats, ends: Ends, rng: np.random.Generator) -> None:
        self.ends, self.mean_vote = ends, votes.mean(vote)[:, None]
        self._judged = _effective_questions(votes, ~np.isnan(vote))
        self._normal = rng.standard_normal(ends.draws[:, 0].shape)
        self._sign = np.where(np.diff(ends.mean) < 0, -1, 1)
        self.slope = self._sign * np.maximum(np.abs(np.diff(ends.mean)), _LEAST_SLOPE)
        self._centre = np.nan_to_num((self.mean_vote - ends.mean[:, :1]) / self.slope, nan=0.5)
        self.estimate = self._centre.clip(0, 1)

    def _noise(self, figure: Floats) -> Floats:
        """How far the judges' errors on a period's own rows lie from their usual rate."""
        variance = sides(figure) @ self.ends.variance
        return np.sqrt(variance / self._judged.clip(1)) * self._normal

    def draws(self) -> Floats:
        """They may lie beyond the scale, but not so far that they outweigh a period's labels."""
        low, high = self.ends.draws.swapaxes(0, 1)
        slope = self._sign * np.maximum(self._sign * (high - low), _LEAST_SLOPE)
        solved = (self.mean_vote - self._noise(self.estimate) - low) / slope
        anything = 0.5 + self._normal / 3
        return np.where(self._judged, solved - self._centre + self.estimate, anything).clip(-1, 2)

    def vote_errors(self, figure: Floats) -> Floats:
        """Draws of the error in the mean vote that is expected of this figure."""
        errors = self.ends.draws - self.ends.mean[..., None]
        return np.einsum("pe,ped->pd", sides(figure[:, 0]), errors)

    def linear(self, figure: Floats) -> Floats:
        """The draws by the delta method, about this figure."""
        errors = (self.vote_errors(figure) + self._noise(figure)) / self.slope
        return np.where(self._judged, self.estimate - errors, 10 * self._normal)


class _FromLabels:
    """Each period's figure from its own labels, which rests on no judge."""

    def __init__(self, votes: Votes, sample: Sample, rng: np.random.Generator) -> None:
        period, periods = sample.period, len(votes.cells)
        self.count = np.bincount(period, sample.weight, periods)[:, None]
        total = np.bincount(period, sample.weight * sample.label, periods)[:, None]
        self.estimate = ratio(total, self.count, empty=0)
        residual = sample.label - self.estimate[period, 0]
        most = PRIORS.pseudo_count + (total * (1 - self.estimate)).sum()
        self.dispersion = (PRIORS.pseudo_count + sample.weight @ residual**2) / most
        """A label's variance over the most that its mean allows: 1 for right and wrong."""
        size = self.count.clip(1)
        errors = indicator(period, periods, sample.weight * residual) @ sample.resampled / size
        unseen = self.variance(self.estimate, self.count) / size - errors.var(axis=1)[:, None]
        errors = errors + np.sqrt(unseen.clip(0)) * rng.standard_normal(errors.shape)
        unlabelled = 1 - votes.mean(votes.labelled).round(9)[:, None]
        self.draws = self.estimate + np.sqrt(unlabelled) * errors

    def variance(self, mean: Floats, size: Floats) -> Floats:
        """Of one label, with the mean kept off the ends as in Agresti and Coull's interval."""
        mean = (size * mean + PRIORS.prior_sets / 2) / (size + PRIORS.prior_sets)
        return self.dispersion * mean * (1 - mean)


def _series(
    votes: Votes, vote: Floats, weeks: Floats, count: int, rng: np.random.Generator
) -> Shifted:
    """Of a table in which each cell is a period, under one panel. Figures are columns here."""
    sample = _sample(votes, vote, count, rng)
    ends = fit_ends(Sample(*(x[~np.isnan(sample.vote)] for x in sample)), weeks, rng)
    judged, own = _FromVotes(votes, vote, ends, rng), _FromLabels(votes, sample, rng)

    # The two estimates' difference is a control variate: a period's own, and then that of all.
    linear, share = judged.linear(judged.estimate), own.count.T / max(own.count.sum(), 1)
    apart = linear - own.draws
    weight = _slope(linear, apart).clip(0, 1) * (own.count > 0)
    pull = _slope(linear - weight * apart, share @ apart)

    def joined(of_votes: Floats, of_labels: Floats, apart: Floats) -> Floats:
        return of_votes - weight * (of_votes - of_labels) - pull * (share @ apart)

    estimate = joined(judged.estimate, own.estimate, judged.estimate - own.estimate).clip(0, 1)
    benchmark, size = joined(judged.draws(), own.draws, apart), _effective_questions(votes)
    usual = np.full(size.shape, np.average(estimate, weights=size))
    sampling = rng.standard_normal(benchmark.shape) / np.sqrt(size)
    null = joined(judged.linear(usual), own.draws, apart)

    if not (checked := bool(own.count.any())):
        estimate = np.nan_to_num(votes.mean(verdict(votes)), nan=0.5)[:, None]
    least, most = (votes.mean(np.nan_to_num(votes.label, nan=end))[:, None] for end in (0, 1))
    covariance = judged.slope * own.dispersion * estimate * (1 - estimate)
    worth = sides(usual[:, 0]) @ ends.variance / judged.vote_errors(usual).var(axis=1)
    goal = min(own.count.sum(), PRIORS.usual_labels)
    return Shifted(
        estimate=estimate.clip(least, most)[:, 0],
        benchmark=benchmark.clip(least, most),
        population=(benchmark + np.sqrt(own.variance(estimate, size)) * sampling).clip(0, 1),
        null=null + np.sqrt(own.variance(usual, size)) * sampling,
        slope=ratio(covariance[:, 0], votes.mean((vote - judged.mean_vote[votes.cell, 0]) ** 2), 0),
        checked=np.full(len(weeks), checked),
        wanted=np.where((worth < goal / 2) & (own.count[:, 0] == 0), goal - worth, 0),
        speed=np.full(len(weeks), ends.speed),
    )


def _slope(y: Floats, x: Floats) -> Floats:
    """Of each row of draws on the other's."""
    x = x - x.mean(axis=1, keepdims=True)
    return ratio((x * y).sum(axis=1, keepdims=True), (x * x).sum(axis=1, keepdims=True), empty=0)


def _sample(votes: Votes, vote: Floats, count: int, rng: np.random.Generator) -> Sample:
    period, weight = votes.cell[votes.labelled], design_weights(votes)
    weight = weight * votes.weight[votes.labelled]
    cluster = number_rows(votes.cluster[votes.labelled])[0]
    squares = np.bincount(period, weight * np.bincount(cluster, weight)[cluster])
    weight = weight * ratio(np.bincount(period, weight), squares)[period]
    resampled = rng.standard_exponential((cluster.max(initial=-1) + 1, count), np.float32)[cluster]
    return Sample(period, votes.label[votes.labelled], vote[votes.labelled], weight, resampled - 1)
