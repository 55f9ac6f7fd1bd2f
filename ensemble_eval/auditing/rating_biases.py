"""The biases of a judge that rates.

Does it rate some answers higher than others that are just as good? Both the judge and the labels
are noisy, and either noise alone makes a fair judge seem to favour, or to slight, whichever answers
are really better. The true slope of the judge on the labels lies between the two regressions'
(Frisch's bounds), so an interval here holds the effect under either. The other judges can lower the
upper bound: as an instrument they give the true slope or, if they share errors, a steeper one.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ensemble_eval.auditing.answer_biases import AnswerChecks
from ensemble_eval.auditing.bias import Bias, strongest
from ensemble_eval.auditing.contrasts import Contrast
from ensemble_eval.auditing.outliers import peel
from ensemble_eval.auditing.reference import Reference
from ensemble_eval.calibration.data import mean_vote, number_rows, ratio
from ensemble_eval.calibration.moments import FEWEST_QUESTIONS, Pairs
from ensemble_eval.calibration.shares import Array, Interval

# Labels are noisy, so a fair judge may vary less than they do, but not by this much.
_COMPRESSED = 0.75
# Below this correlation the bounds would allow anything.
_WEAKEST = 0.2
# An instrument must follow the labels by this many standard errors.
_STRONG = 6


class RatingChecks(AnswerChecks):
    """Effects are shares of the scale. ``rates`` are the judge's figure and the reference's."""

    NEEDS: ClassVar = {
        **AnswerChecks.NEEDS,
        "leniency": "leniency and compression (they need labels, and a judge on their scale)",
    }

    def __init__(self, reference: Reference, judge: int) -> None:
        super().__init__(reference, judge)
        self._pairs = reference.on_one_scale(judge)
        others = mean_vote(np.delete(self._data.votes, judge, axis=1))
        is_instrument = reference.name == "labels" and not np.isnan(others).any()
        self._others = others if is_instrument else np.zeros(len(others))

    def overall(self, alpha: float) -> list[Bias]:
        """Its mean and its spread beside the labels', if it uses their scale."""
        pairs = self._pairs
        if pairs is None or pairs.questions < FEWEST_QUESTIONS:
            return []
        bias = partial(Bias, **self._about)
        offset = pairs.offset(alpha / 2)
        levels = float(pairs.weight @ pairs.judge), float(pairs.weight @ pairs.truth)
        found = [bias(kind="leniency", effect=offset, rates=levels, shift=offset)]
        if not np.isnan((spread := pairs.spread(alpha / 2)).estimate):
            sizes = pairs.deviations()
            short = Interval(*((figure - 1) * sizes[1] for figure in spread))
            found.append(
                bias(kind="compression", effect=short, rates=sizes, mild=spread.upper > _COMPRESSED)
            )
        return found

    def length(self, alpha: float) -> list[Bias]:
        """The longer half of a model's answers against the shorter half, by the trend in rank."""
        if "length" not in self._data.traits:
            return []
        length = pd.Series(self._data.traits["length"][:, 0])
        rank = 2 * length.groupby(self._data.system).rank(pct=True).to_numpy()
        return self._towards(rank[:, None], self._data.system, alpha, kind="length")

    def _towards(self, trait: Array, stratum: Array, alpha: float, **about: Any) -> list[Bias]:
        found = self._contrast(trait, stratum, ~np.isnan(trait[:, 0]), alpha)
        return strongest(found, 0, **about, **self._about)

    def _peel(
        self, alpha: float, field: str, names: Sequence[str], group: Array, stratum: Array
    ) -> list[Bias]:
        if len(names) < 2:
            return []
        members = 1.0 * (group[:, None] == np.arange(len(names)))

        def against(baseline: Array) -> Contrast:
            return self._contrast(members, stratum, baseline[group], alpha / len(names))

        blame = np.zeros(len(names))
        return peel(against, names, blame, field, kind="model_specific", **self._about)

    def _contrast(self, traits: Array, stratum: Array, among: Array, alpha: float) -> Contrast:
        truth = np.where(among, self._truth.value, np.nan)
        pairs = Pairs.of(self._votes, truth, self._truth.weight, self._data.question)
        rows = pairs.rows
        if pairs.questions < FEWEST_QUESTIONS:
            unknown = np.full((1, traits.shape[1]), np.nan)
            return Contrast(Interval(unknown, unknown, unknown), unknown, unknown, None)
        parts = self._others, traits, stratum, self._data.system
        others, traits, stratum, cell = (part[rows] for part in parts)
        return contrast(pairs, others, traits, stratum, cell, alpha)


def contrast(
    pairs: Pairs, others: Array, traits: Array, stratum: Array, cell: Array, alpha: float
) -> Contrast:
    """What a unit of each trait adds to the judge's rating, beyond what it adds to the truth."""
    weight, both = pairs.weight[:, None], np.c_[pairs.judge, pairs.truth]
    x, inner = pairs.centred(traits, stratum), pairs.centred(traits, cell)
    pull = weight * x * ratio(np.ones(1), (weight * x**2).sum(axis=0) - 1e-12)
    gap, true_gap = both.T @ pull

    # The slopes come from within cells, and from what the trait leaves unexplained there.
    local = pairs.centred(np.c_[both, others], cell)
    explained = np.nan_to_num(
        ratio(local.T @ (weight * inner), (weight * inner**2).sum(axis=0) - 1e-12)
    )
    z, y, w = (local[:, [side]] - inner * explained[side] for side in range(3))
    zz, yy, zy = ((weight * product).sum(axis=0) for product in (z * z, y * y, z * y))
    zz, yy = zz + 1e-12, yy + 1e-12
    even = np.sqrt(zz / yy)
    # Labels that never vary within a cell leave nothing to measure a slope by.
    even, fit = np.where(yy > 1e-9, even, 1), (zy / np.sqrt(zz * yy)).clip(0, 1)

    judge, truth = pairs.centred(both, stratum).T[:, :, None]
    count = np.minimum(ratio((x**2).sum(axis=0) ** 2, (x**4).sum(axis=0)), pairs.questions)
    rows, free = len(cell), len(cell) - len(number_rows(cell)[1]) - 2
    steep = even / np.maximum(fit, _WEAKEST), z / (np.maximum(fit, _WEAKEST) * np.sqrt(zz * yy))
    wz, wy, ww = ((weight * w * other).sum(axis=0) for other in (z, y, w))
    strong = (wy > _STRONG * np.sqrt(ww * yy / max(free, 1)) + 1e-9) & (wz < steep[0] * wy)
    wy = np.where(strong, wy, 1)
    highest = np.where(strong, wz / wy, steep[0]), np.where(strong, w / wy, steep[1])
    ends = []
    for slope, lever in ((even * fit, y / yy), highest):
        effect = gap - slope * true_gap
        miss = judge - slope * truth - x * effect
        of_slope = weight * lever * (z - slope * y) * true_gap
        robust = (pairs.by_question(pull * miss - of_slope) ** 2).sum(axis=0)
        plain = (pull**2).sum(axis=0) * (weight * miss**2).sum(axis=0)
        variance = np.maximum(robust, plain) * rows / max(free, 1)
        reach = stdtrit(np.clip(count - 1, 1, max(free, 1)), 1 - alpha / 2) * np.sqrt(variance)
        ends += [effect - reach, effect + reach]
    middle = np.where(strong, np.sqrt((even * fit * highest[0]).clip(0)), even)
    figures = gap - middle * true_gap, np.min(ends, axis=0), np.max(ends, axis=0)
    effect = Interval(*(figure.clip(-1, 1)[None] for figure in figures))
    shift = Interval(*(figure[0] for figure in effect))
    return Contrast(effect, gap[None], true_gap[None], shift)
