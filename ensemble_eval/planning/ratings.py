"""A pilot of ratings, and what each panel would give on the coming job."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_eval.calibration.moments import Pairs
from ensemble_eval.calibration.ratings import forecast
from ensemble_eval.calibration.ratings.data import Rated, group_mean
from ensemble_eval.calibration.ratings.links import Judged, panel_of
from ensemble_eval.calibration.ratings.raters import Consensus
from ensemble_eval.calibration.ratings.sample import Sample, sample_of
from ensemble_eval.calibration.shares import Array, Interval, ratio, whole_questions
from ensemble_eval.estimation.ratings.arrays import ratings_of
from ensemble_eval.planning.designs import Design
from ensemble_eval.planning.options import NO_JUDGE, Option, facts_of, with_luck
from ensemble_eval.planning.pilot import Pilot
from ensemble_eval.planning.search import Luck, Trial
from ensemble_eval.planning.widths import Job, label_counts
from ensemble_eval.run.source import Source

_MOST_LABELS, _IMAGINED_LABELS = 4000, 1000
# With no labels: the panel's correlation with people, and their deviation as a share of the scale.
_USUAL_CORRELATION, _USUAL_DEVIATION = 0.5, 0.25


class RatingForecaster:
    """Widths are means over the cells, each in the points of its own scale."""

    def __init__(self, source: Source, pilot: Pilot, costs: Array, job: Job) -> None:
        self._source, self._pilot, self._costs, self._job = source, pilot, costs, job
        ratings = ratings_of(source.arrangement)
        self._span = ratings.span[np.unique(ratings.rated.votes.cell[pilot.rows])]
        self._rated = rated = ratings.rated.take(pilot.rows)
        self._counts = label_counts(len(rated.votes.cells), job.size)
        self.fewest = int(self._counts[0])

        truth = label = ratings.agreed.label[pilot.rows]
        self.notes, self._sample = list[str](), _sample(rated, label, _MOST_LABELS)
        scores = Judged.of(rated, self._sample).scores
        if not pilot.has_labels:
            truth = panel_of(rated, scores)
            self._sample = _sample(rated, _imagined(truth), _IMAGINED_LABELS)
        elif (raters := len(ratings.given.row) / ratings.rated.votes.labelled.sum()) > 1.5:
            self.notes.append(
                f"A label is one row rated as in the pilot, by about {raters:.0f} people. Let "
                "--label-cost be the price of them all."
            )
        if (self._rated.pooled(self._sample.count) == 0).any():
            self.notes.append("Some criteria have no labels, so their widths are on the safe side.")
        if len(ratings.scales) > 1:
            self.notes.append(
                "A row, and so a label, is one answer on one criterion. A width is a mean over the "
                "criteria, each in the points of its own scale."
            )

        # Each judge's own line through the truth, so that a mean of judges weighs the better more.
        known, task = ~np.isnan(truth), rated.votes.cells.task[rated.votes.cell]
        self._truth = np.full(len(truth), np.nan)
        self._truth[known] = truth[known] - group_mean(task[known], truth[known])
        self._truth /= 4 * np.nanstd(self._truth) + 1e-12
        self._weight = pilot.weight if pilot.has_labels else np.ones(len(truth))
        centred = np.column_stack([x - group_mean(task, np.nan_to_num(x)) for x in scores.T])
        cast = np.nan_to_num(centred)
        slopes = ratio(self._weight * np.nan_to_num(self._truth) @ cast, self._weight @ cast**2)
        self._value = centred * np.nan_to_num(slopes).clip(1e-3)

    def trial(self, seed: int) -> Trial:
        pilot = replace(
            self._pilot,
            votes=replace(self._pilot.votes, value=self._value),
            truth=self._truth,
            weight=self._weight,
        )
        return replace(pilot.trial(seed), ratings=True)

    def option(self, design: Design, luck: Luck) -> Option:
        rated, job = self._rated, self._job
        rated = replace(rated, votes=design.asks(rated.votes))
        score = np.nan_to_num(design.play(self._value)[0])
        pairs = Pairs.of(score, self._truth, self._weight, rated.prompt)
        agreement = pairs.correlation(1 - job.level)
        # The luck of the choice is known as a factor on the variance that is left unexplained.
        honest = np.sqrt(np.maximum(1 - (1 - agreement.estimate**2) * luck.variance, 0))
        less = np.maximum(agreement.estimate, 0) - honest
        agreement = Interval(*(float(np.nan_to_num(x - less)) for x in agreement))
        names, value = self._source.arrangement.judges, self._rated.votes.value
        return Option(
            design=design,
            facts=facts_of(design, names, value, self._costs * job.size, agreement),
            job=job,
            counts=self._counts,
            widths=with_luck(self._widths(forecast.forecast, rated), luck),
        )

    def labels_only(self) -> Option:
        widths = self._widths(forecast.labels_alone, self._rated)
        return Option(
            design=None, facts=NO_JUDGE, job=self._job, counts=self._counts, widths=widths
        )

    def _widths(self, method: Any, rated: Rated) -> Array:
        job = self._job
        settings = self._counts, job.size / len(rated.answer), job.level, job.target
        return (method(rated, self._sample, *settings) * self._span).mean(axis=1)


def _sample(rated: Rated, label: Array, most: int) -> Sample:
    kept = whole_questions(rated.prompt, ~np.isnan(label), most, 0)
    return sample_of(rated, Consensus.of_one(np.where(kept, label, np.nan)))


def _imagined(panel: Array) -> Array:
    """Labels as people might give them, if the panel is of usual quality."""
    noise = np.random.default_rng(0).standard_normal(len(panel))
    judged = _USUAL_CORRELATION * panel / (panel.std() + 1e-12)
    standard = judged + np.sqrt(1 - _USUAL_CORRELATION**2) * noise
    return (0.5 + _USUAL_DEVIATION * standard).clip(0, 1)
