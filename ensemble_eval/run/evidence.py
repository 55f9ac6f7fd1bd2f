"""What a gate's gaps rest on: labels on the answers that differ, or else the judges alone."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ensemble_eval.calibration import paired
from ensemble_eval.calibration.data import Votes
from ensemble_eval.calibration.differing import contrast
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.sequential import GapTest
from ensemble_eval.charts.shapes import Span
from ensemble_eval.estimation.methods import DESIGN_BASED
from ensemble_eval.estimation.profiles import find_profile, with_copies
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.vote_table import VoteTable, line_of_each_row, turned
from ensemble_eval.labels import frames
from ensemble_eval.labels.inclusion import IN_ITS_ROUND
from ensemble_eval.run.source import Source

LABELS, JUDGES, EXACT = "labels", "judges", "exact"


class Tested(NamedTuple):
    figures: dict[str, Any]
    """``estimate``, ``lower``, ``upper``, ``basis``, and ``judged_upper``: the upper end of the
    judges' own gap, or NaN where labels speak against that gap."""
    test: GapTest | None
    """The test that labels on the differing answers are, or would be, put to."""
    span: float


class Evidence:
    """``alarms`` is the number of gaps that could each raise a false alarm of being worse."""

    def __init__(self, source: Source, result: Result, alarms: int) -> None:
        self._source, self._result = source, result
        self._below = (1 - result.level) / 2
        self._above = self._below / max(alarms, 1)
        self._by_design = result.method in ("anchored", *DESIGN_BASED)

    def of(self, gap: dict[str, Any]) -> Tested:
        """For a row of ``Gate.leads``, which comes with the method's own interval."""
        table, votes = self._table, self._table.votes
        among = table.rows_behind(task=gap["task"], criterion=gap.get("criterion"))
        span = abs(float(table.ends(votes.criterion[among][:1])[1][0]))
        model, baseline = table.models.get_indexer([gap["model"], gap["baseline"]])
        weights = contrast(votes, model, baseline, among)
        estimate, stretch = gap["estimate"], ndtri(self._above) / ndtri(self._below)
        own = Span(
            estimate, gap["lower"], min(estimate + (gap["upper"] - estimate) * stretch, span)
        )
        if table.certain[among & np.isin(votes.cells.model[votes.cell], [model, baseline])].all():
            return Tested(own._asdict() | {"basis": EXACT, "judged_upper": np.nan}, None, span)
        if self._result.method == "raw" or not weights.weight[np.isnan(table.exact)].any():
            return Tested(own._asdict() | {"basis": JUDGES, "judged_upper": np.nan}, None, span)

        voted = among & ~(np.isnan(votes.score) & np.isnan(table.exact))
        judged = paired.judges_alone(
            votes, contrast(votes, model, baseline, voted), self._predicted
        )
        judged_gap, judged_error = span * np.array(judged)
        judged_upper = judged_gap - ndtri(self._above) * judged_error
        candidates = weights.weight != 0 if votes.family.contrast else weights.weight > 0
        labelled = np.isin(votes.text[candidates], votes.text[votes.labelled]).any()
        found, test = own, None
        if self._by_design:
            test = paired.gap_test(self._votes, weights, self._samples, self._predicted)
        if test and labelled:
            found = self._by_the_test(test, own, span)
            if self._shows_more_than(test, judged_gap / span):
                judged_upper = np.nan
            if test.unreached:
                # The test is blind to some answers, of which the model may know more.
                judged_upper = np.fmin(judged_upper, own.upper)
        elif own.lower > judged_gap:
            judged_upper = np.nan
        figures = {"basis": LABELS if labelled else JUDGES, "judged_upper": judged_upper}
        return Tested(found._asdict() | figures, test, span)

    def _by_the_test(self, test: GapTest, own: Span, span: float) -> Span:
        lower, upper = (
            span * x for x in test.interval(self._result.target, self._below, self._above)
        )
        if len(self._result.raters):
            # Only the model knows how unsure the raters' severity is.
            lower, upper = min(lower, own.lower), max(upper, own.upper)
        return Span(span * test.estimate, lower, upper)

    def _shows_more_than(self, test: GapTest, gap: float) -> bool:
        """Whether the labels, taken as they stand, put the gap above this one. A few do not show
        how much the judges' errors vary."""
        least = test.estimate + ndtri(self._below) * np.linalg.norm(test.errors)
        return least > gap + 1e-9 and (test.labelled >= PRIORS.prior_rows or not test.unlabelled)

    @cached_property
    def _table(self) -> VoteTable:
        """With copies of a judge as one, as in the result."""
        table = self._source.vote_table
        return with_copies(table, find_profile(table, self._source.profile)[0])

    @cached_property
    def _votes(self) -> Votes:
        """With the average rater's labels, and the outcomes that need no judge as labels too."""
        table, votes = self._table, self._table.votes
        low, span = table.ends(votes.criterion)
        label = turned((self._result.answers["label"].to_numpy() - low) / span, table.swapped)
        label = np.where(votes.labelled, label, table.exact)
        return replace(votes, label=label)

    @cached_property
    def _predicted(self) -> np.ndarray:
        exact = self._table.exact[:, None]
        return np.where(np.isnan(exact), paired.predictors(self._table.votes), exact * [1, 0])

    @cached_property
    def _samples(self) -> paired.Samples:
        votes = self._table.votes
        number = np.where(np.isnan(votes.picked), paired.UNRECORDED, paired.RECORDED)
        number, chance = np.where(votes.labelled, number, paired.KNOWN), votes.picked
        labels, row = self._table.sources.get("labels", (pd.DataFrame(), votes.cell[:0]))
        if IN_ITS_ROUND in labels:
            rounds = labels[["round", IN_ITS_ROUND]].reset_index(drop=True).astype(float)
            own = rounds.reindex(line_of_each_row(row, len(number))).to_numpy().T
            number = np.where(np.isnan(own[1]), number, own[0]).astype(int)
            chance = np.where(np.isnan(own[1]), chance, own[1])
        if (run := self._source.run) is None:
            return paired.Samples(number, chance)
        stored = self._source.stored["row"].to_numpy()
        batch = np.searchsorted(run.database.get("arrivals", []), stored)
        return paired.Samples(number, chance, frames.of_rounds(run, set(number), stored), batch)
