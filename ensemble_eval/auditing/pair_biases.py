"""The biases of a judge of pairs.

A bias towards one side (the longer response, the judge's own) is measured as a *preference*: how
far above one half the judge would pick that side if it were the better one exactly half the time.
"""

from typing import Any, ClassVar

import numpy as np

from ensemble_eval.auditing.bias import Bias, strongest
from ensemble_eval.auditing.checks import Checks
from ensemble_eval.auditing.contrasts import Cells, Contrast, error_rates
from ensemble_eval.auditing.evidence import A_FIRST, B_FIRST, UNSEEN, Evidence
from ensemble_eval.auditing.outliers import peel
from ensemble_eval.auditing.reference import Truth
from ensemble_eval.calibration.shares import Array, Interval, Share, share, shares


class PairChecks(Checks):
    """One judge's votes beside the truth, seen from the side that has some trait."""

    NEEDS: ClassVar = {
        **Checks.NEEDS,
        "position": "position (it needs verdicts that say which was shown first)",
    }

    @staticmethod
    def without_reference(data: Evidence, judge: int, alpha: float) -> list[Bias]:
        """Position bias, from the comparisons that were seen in both orders."""
        rate, lower, upper = map(float, first_share(data, judge, balanced=True).interval(alpha))
        if np.isnan(rate):
            return []
        bias = Bias(
            judge=data.judges[judge],
            kind="position",
            basis="orders",
            scaling=data.scaling,
            effect=Interval(rate - 0.5, lower - 0.5, upper - 0.5),
            rates=(rate, 1 - rate),
        )
        return [bias]

    def overall(self, alpha: float) -> list[Bias]:
        """Position bias in one order only, where a fair judge need not pick each side as often."""
        seen = self._data.status[:, self._judge, [A_FIRST, B_FIRST]] != UNSEEN
        return self._towards(seen, self._data.system, alpha, kind="position")

    def models(self, alpha: float) -> list[Bias]:
        sides, names = self._data.sides, self._data.models
        errors = self._data.by_model(np.abs(self._votes - self._truth.value), self._truth.weight)

        def contrast(baseline: Array) -> Contrast:
            group = np.where(baseline[sides].all(1, keepdims=True), sides, -1)
            return self._preference(group, len(names), alpha / len(names))

        # Where a strong model loses, it is often a close call or the label's mistake, so even a
        # fair judge leans its way there. Only a judge that also inflates its win rate is at fault.
        about = {"kind": "model_specific", "must_shift": True, **self._about}
        return peel(contrast, names, errors.rate, "model", **about)

    def tasks(self, alpha: float) -> list[Bias]:
        """Tasks on which the judge picks the better response more or less often than elsewhere."""
        names, truth = self._data.tasks, self._truth
        if len(names) < 2:
            return []
        # Both classes become one, in which a vote of 1 is for the better response.
        decided = np.isin(truth.value, (0, 1))
        right = np.where(decided, 1 - np.abs(self._votes - truth.value), np.nan)
        one_class = truth._replace(value=np.where(decided, 1.0, np.nan))
        stratum = np.zeros(len(right), dtype=np.intp)
        cells = Cells(right, one_class, self._data.question, stratum, self._data.task, len(names))
        rates = shares(right, truth.weight, self._data.question, self._data.task, len(names))
        slack = float(np.max(truth.error_odds[decided], initial=0))

        def contrast(baseline: Array) -> Contrast:
            result = cells.contrast(alpha / len(names), baseline)
            estimate, lower, upper = result.effect
            effect = Interval(estimate, lower - slack, upper + slack)
            return result._replace(effect=effect, shift=None)

        return peel(contrast, names, 1 - rates.rate, "task", kind="model_specific", **self._about)

    def length(self, alpha: float) -> list[Bias]:
        if "length" not in self._data.traits:
            return []
        return self._towards(self._data.traits["length"], self._data.system, alpha, kind="length")

    def _towards(self, trait: Array, stratum: Array, alpha: float, **about: Any) -> list[Bias]:
        """The preference for whichever side has more of a trait. A pair is a stratum by itself."""
        group = np.where(trait > trait[:, ::-1], 0, -1)
        return strongest(self._preference(group, 1, alpha), 0, **about, **self._about)

    def _preference(self, group: Array, groups: int, alpha: float) -> Contrast:
        """Stack side a on side b, so that each side is like an answer that wins or loses."""
        value, weight, odds = self._truth
        truth = Truth(np.concatenate([value, 1 - value]), np.tile(weight, 2), np.tile(odds, 2))
        votes = np.concatenate([self._votes, 1 - self._votes])
        question = np.tile(self._data.question, 2)
        gap = error_rates(votes, truth, question, group.T.ravel(), groups, alpha)
        return gap._replace(effect=Interval(*(figure / 2 for figure in gap.effect)))


def first_share(data: Evidence, judge: int, *, balanced: bool) -> Share:
    """How often the judge picks the response shown first, ties aside.

    ``balanced`` keeps the comparisons seen in both orders, on which a fair judge gives one half.
    """
    orders = [A_FIRST, B_FIRST]
    ballots = data.ballots[:, judge, orders]
    first = np.where(ballots == 0.5, np.nan, ballots == [1, 0])
    first[np.isnan(ballots)] = np.nan
    if balanced:
        # Were one order's vote missing, the other would only tell which response is better.
        first[np.isnan(ballots).any(1)] = np.nan
    return share(first.ravel(), np.ones(first.size), np.repeat(data.question, 2))
