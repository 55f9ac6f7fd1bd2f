"""One system's figure in each period, when its quality moves and the judges' ways hardly do.

The chance that a passed answer is right moves with the failure rate, so the model of the label
given the votes cannot be carried from one period to the next. The votes given the label can. This
is Rogan and Gladen's estimator (1978), for any bounded outcome, joined with a period's own labels.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensemble_eval.calibration.baselines.raw import verdict
from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    Votes,
    mean_vote,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.drift import Sample, fit_ends, sides
from ensemble_eval.calibration.estimands import Draws
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.signals import signed_ranks
from ensemble_eval.calibration.weights import design_weights

_LEAST_SLOPE = 1e-3


@dataclass(frozen=True, eq=False)
class Periods:
    of_row: Ints
    weeks: Floats
    """By period: its time."""
    panel: Ints
    """By period: those with one number had the same judges, in the same versions."""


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


def panel_vote(votes: Votes) -> Floats:
    """From 0 to 1. A row on which every judge abstains is in the middle, and one with no verdict
    is NaN."""
    if not votes.on_scale.all():
        ranked = mean_vote(signed_ranks(votes), votes.copies)
        return np.where(votes.on_scale[votes.criterion].all(axis=1), votes.score, ranked)
    return np.where(np.isnan(votes.score) & votes.abstained.any(axis=1), 0.5, votes.score)


def label_shift(votes: Votes, periods: Periods, count: int, seed: int) -> tuple[Shifted, Floats]:
    """The figures, and each row's expected label. Cells, and panels, share no labels."""
    group, first = number_rows(votes.cell, periods.of_row)
    period = periods.of_row[first]
    series = number_rows(votes.cell[first], periods.panel[period])[0]
    vote, rng = panel_vote(votes), np.random.default_rng(seed)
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


def _series(
    votes: Votes, vote: Floats, weeks: Floats, count: int, rng: np.random.Generator
) -> Shifted:
    """Of a table in which each cell is a period, under one panel."""
    sample, voted = _sample(votes, vote, count, rng), ~np.isnan(vote)
    ends = fit_ends(Sample(*(x[voted[votes.labelled]] for x in sample)), weeks, rng)
    mean_of_votes, judged = votes.mean(vote), votes.total(votes.weight * voted)
    blind = (judged == 0)[:, None]
    sign = np.where(np.diff(ends.mean) < 0, -1, 1)

    def solved(low: Floats, high: Floats, noise: Floats | float = 0) -> Floats:
        slope = sign * np.maximum(sign * (high - low), _LEAST_SLOPE)
        return np.nan_to_num((mean_of_votes[:, None] - noise - low) / slope, nan=0.5)

    def smoothed(mean: Floats, size: Floats) -> Floats:
        """Kept off the ends, as in Agresti and Coull's interval."""
        return (size * mean + PRIORS.prior_sets / 2) / (size + PRIORS.prior_sets)

    low, high = ends.mean.T[..., None]
    slope = sign * np.maximum(np.abs(high - low), _LEAST_SLOPE)
    centre = solved(low, high)[:, 0]
    carried, normal = centre.clip(0, 1), rng.standard_normal((3, len(weeks), count))

    def noise(mean: Floats) -> Floats:
        """How far the judges' errors on a period's own rows lie from their usual rate."""
        return np.sqrt(sides(mean) @ ends.variance / judged.clip(1))[:, None] * normal[0]

    def linear(about: Floats) -> Floats:
        errors = np.einsum("pe,ped->pd", sides(about), ends.draws - ends.mean[..., None])
        return np.where(blind, 10 * normal[0], carried[:, None] - (errors + noise(about)) / slope)

    # A period's own labels are a second estimate, which rests on no judge.
    labels = np.bincount(sample.period, sample.weight, len(weeks))
    own = ratio(np.bincount(sample.period, sample.weight * sample.label, len(weeks)), labels, 0)
    residual = sample.label - own[sample.period]
    # The variance of a label, as a share of the most that its mean allows: 1 for right and wrong.
    most = PRIORS.pseudo_count + labels @ (own * (1 - own))
    dispersion = (PRIORS.pseudo_count + sample.weight @ residual**2) / most

    def variance(mean: Floats, size: Floats) -> Floats:
        return dispersion * smoothed(mean, size) * (1 - smoothed(mean, size))

    errors = np.zeros((len(weeks), count))
    np.add.at(errors, sample.period, (sample.weight * residual)[:, None] * sample.resampled)
    errors /= labels.clip(1)[:, None]
    unseen = (variance(own, labels) / labels.clip(1) - errors.var(axis=1)).clip(0)
    unlabelled = np.sqrt(1 - votes.mean(votes.labelled).round(9))[:, None]
    direct = own[:, None] + unlabelled * (errors + np.sqrt(unseen)[:, None] * normal[1])
    # The two estimates' difference is a control variate: a period's own, and then that of all.
    apart = linear(carried) - direct
    weight = _slope(linear(carried), apart).clip(0, 1) * (labels > 0)[:, None]
    share = labels / max(labels.sum(), 1)
    pull = _slope(linear(carried) - weight * apart, share[None] @ apart)

    def joined(of_votes: Floats, of_labels: Floats = direct, apart: Floats = apart) -> Floats:
        return of_votes - weight * (of_votes - of_labels) - pull * (share @ apart)

    estimate = joined(*(x[:, None] for x in (carried, own, carried - own)))[:, 0].clip(0, 1)
    of_votes = (
        solved(ends.draws[:, 0], ends.draws[:, 1], noise(carried)) - (centre - carried)[:, None]
    )
    of_votes = np.where(blind, rng.uniform(-0.1, 1.1, of_votes.shape), of_votes)
    # Beyond the scale a draw is cut only at the end, but a wild one must not outweigh the labels.
    benchmark, size = joined(of_votes.clip(-1, 2)), votes.questions
    usual = np.full(len(weeks), np.average(estimate, weights=size))

    def sampling(mean: Floats) -> Floats:
        return np.sqrt(variance(mean, size) / size)[:, None] * normal[2]

    checked = bool(len(sample.label))
    if not checked:
        estimate = np.nan_to_num(votes.mean(verdict(votes)), nan=0.5)
    least, most = (votes.mean(np.nan_to_num(votes.label, nan=end))[:, None] for end in (0, 1))
    spread = votes.mean((vote - mean_of_votes[votes.cell]) ** 2)
    known = np.einsum("pe,ped->pd", sides(usual), ends.draws).var(axis=1)
    worth, goal = sides(usual) @ ends.variance / known, min(labels.sum(), PRIORS.usual_labels)
    return Shifted(
        estimate=estimate.clip(least[:, 0], most[:, 0]),
        benchmark=benchmark.clip(least, most),
        population=(benchmark + sampling(estimate)).clip(0, 1),
        null=joined(linear(usual)) + sampling(usual),
        slope=ratio(slope[:, 0] * dispersion * estimate * (1 - estimate), spread, empty=0),
        checked=np.full(len(weeks), checked),
        wanted=np.where((worth < goal / 2) & (labels == 0), goal - worth, 0),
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
