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
from ensemble_eval.estimation.methods import DESIGN_BASED
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.vote_table import line_of_each_row, turned
from ensemble_eval.labels.log import IN_ITS_ROUND
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria

LABELS, JUDGES = "labels", "judges"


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
        self._table, self._result = source.vote_table, result
        self._below = (1 - result.level) / 2
        self._above = self._below / max(alarms, 1)
        self._by_design = result.method in ("anchored", *DESIGN_BASED)

    def of(self, gap: dict[str, Any]) -> Tested:
        """For a row of ``Gate.leads``, which comes with the method's own interval."""
        table, votes, result = self._table, self._table.votes, self._result
        # An average has no rows of its own, and rests on those of all its tasks or criteria.
        among = np.ones(len(votes.cell), bool)
        for key, column in (("task", table.keys["task"]), ("criterion", criteria(table.keys))):
            if (own := (column == gap.get(key)).to_numpy()).any():
                among &= own
        span = abs(float(table.ends(votes.criterion[among][:1])[1][0]))
        sides = table.models.get_indexer([gap["model"], gap["baseline"]])
        weights = contrast(votes, sides[0], sides[1], among)
        estimate, lower = gap["estimate"], gap["lower"]
        stretch = ndtri(self._above) / ndtri(self._below)
        upper = min(estimate + (gap["upper"] - estimate) * stretch, span)
        basis, judged_upper, test = JUDGES, np.nan, None
        if result.method != "raw" and (weights.weight != 0)[np.isnan(table.exact)].any():
            voted = among & (~np.isnan(votes.score) | ~np.isnan(table.exact))
            own_gap = contrast(votes, sides[0], sides[1], voted)
            judged, error = paired.judges_alone(votes, own_gap, self._predicted)
            judged_upper = span * (judged - ndtri(self._above) * error)
            labelled = np.isin(votes.text, votes.text[votes.labelled])
            own = weights.weight != 0 if votes.family.contrast else weights.weight > 0
            basis = LABELS if (labelled & own).any() else JUDGES
            if self._by_design:
                test = paired.gap_test(self._votes, weights, self._samples, self._predicted)
            if test and basis == LABELS:
                ends = [span * x for x in test.interval(result.target, self._below, self._above)]
                if len(result.raters):
                    # Only the model knows how unsure the raters' severity is.
                    ends = [min(ends[0], lower), max(ends[1], upper)]
                estimate, (lower, upper) = span * test.estimate, ends
                noise = -ndtri(self._below) * np.linalg.norm(test.errors)
                if test.estimate - noise > judged + 1e-9 and test.labelled >= self._enough(test):
                    judged_upper = np.nan
            if lower > span * judged:
                judged_upper = np.nan
        figures = {"estimate": estimate, "lower": lower, "upper": upper}
        return Tested(figures | {"basis": basis, "judged_upper": judged_upper}, test, span)

    @staticmethod
    def _enough(test: GapTest) -> float:
        """Fewer labelled questions do not show how much the judges' errors vary."""
        return PRIORS.prior_rows * (test.unlabelled > 0)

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
        return paired.Samples(number, chance)
