"""The biases of a judge of correctness."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ensemble_eval.auditing.bias import Bias, strongest
from ensemble_eval.auditing.checks import Checks
from ensemble_eval.auditing.contrasts import AMONG, Cells, error_rates
from ensemble_eval.auditing.outliers import peel
from ensemble_eval.calibration.shares import Array, shares


class AnswerChecks(Checks):
    """Effects are differences in pass rate between answers that are equally right."""

    def overall(self, alpha: float) -> list[Bias]:
        """Leniency, as sensitivity less specificity. Unlike a net error, it ignores accuracy."""
        everyone = np.zeros(len(self._votes), dtype=np.intp)
        gap = error_rates(self._votes, self._truth, self._data.question, everyone, 1, alpha)
        return strongest(gap, 0, kind="leniency", **self._about)

    def models(self, alpha: float) -> list[Bias]:
        return self._peel(
            alpha, "model", self._data.models, self._data.sides[:, 0], self._data.task
        )

    def tasks(self, alpha: float) -> list[Bias]:
        return self._peel(alpha, "task", self._data.tasks, self._data.task, self._data.sides[:, 0])

    def length(self, alpha: float) -> list[Bias]:
        """Long against short answers of one model, on one task, that are equally right."""
        if "length" not in self._data.traits:
            return []
        length = self._data.traits["length"][:, 0]
        # Halves of a task catch a threshold. Thirds of a cell catch a gradual trend, and still
        # split the answers when length goes closely with the model or with being right.
        # Against a consensus both classes need the same cut, or its mistakes cannot be counted.
        cell = self._data.system
        if not self._truth.error_odds.any():
            cell = cell * 2 + (self._truth.value == 1)
        splits = (_split(length, self._data.task, 1 / 2), _split(length, cell, 1 / 3))
        biases = [
            bias
            for split in splits
            for bias in self._towards(split[:, None], self._data.system, alpha / 2, kind="length")
        ]
        return sorted(biases, key=_clarity)[-1:]

    def _cells(self, stratum: Array, group: Array, groups: int) -> Cells:
        return Cells(self._votes, self._truth, self._data.question, stratum, group, groups)

    def _towards(self, trait: Array, stratum: Array, alpha: float, **about: Any) -> list[Bias]:
        cells = self._cells(stratum, np.nan_to_num(trait[:, 0], nan=-1).astype(np.intp), 2)
        return strongest(cells.contrast(alpha / len(AMONG)), 1, **about, **self._about)

    def _peel(
        self, alpha: float, field: str, names: Sequence[str], group: Array, stratum: Array
    ) -> list[Bias]:
        if len(names) < 2:
            return []
        cells = self._cells(stratum, group, len(names))
        error = np.abs(self._votes - self._truth.value)
        errors = shares(error, self._truth.weight, self._data.question, group, len(names))
        contrast = partial(cells.contrast, alpha / len(AMONG) / len(names))
        return peel(contrast, names, errors.rate, field, kind="model_specific", **self._about)


def _split(length: Array, within: Array, part: float) -> Array:
    """1 for the longest ``part`` of each group, 0 for the shortest, NaN between."""
    in_order = length[np.lexsort((length, within))]
    sizes, known = np.bincount(within), np.bincount(within, ~np.isnan(length))
    start, step = (np.cumsum(sizes) - sizes)[within], np.maximum(known - 1, 0)[within]
    low = in_order[start + np.floor(part * step).astype(np.intp)]
    high = in_order[start + np.ceil((1 - part) * step).astype(np.intp)]
    # Where many answers have just the length of the cut, they join the emptier side.
    fewer_above = (np.bincount(within, length > high) < np.bincount(within, length < low))[within]
    long = (length > high) | ((length == high) & ((high > low) | fewer_above))
    return np.where(long, 1.0, np.where(length <= low, 0.0, np.nan))


def _clarity(bias: Bias) -> float:
    """How far the interval lies from zero."""
    return max(bias.effect.lower, -bias.effect.upper)
