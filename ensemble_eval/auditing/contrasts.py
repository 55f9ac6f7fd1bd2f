"""Does a judge pass one group of answers more often than others that are just as good?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensemble_eval.auditing.reference import Truth
from ensemble_eval.calibration.data import ratio
from ensemble_eval.calibration.shares import Array, Interval, Share, blend, combine, shares

AMONG = ("wrong", "right", "all")
"""The answers on which groups are compared, in the order of a contrast's first axis."""


class Contrast(NamedTuple):
    """Each group against the rest. Every array has the shape (``AMONG``, groups)."""

    effect: Interval
    inside: Array
    outside: Array
    shift: Interval | None
    """How far each group's score is moved. It has no first axis."""

    @property
    def strength(self) -> Array:
        """The effect in units of its uncertainty: above 1, the interval excludes zero."""
        estimate, lower, upper = self.effect
        reach = np.where(estimate > 0, estimate - lower, upper - estimate)
        return np.nan_to_num(ratio(np.abs(estimate), reach))


@dataclass(frozen=True)
class _Sums:
    """Totals over one class of answers, each of the shape (strata, groups)."""

    mass: Array
    passed: Array
    squares: Array
    misclassed: Array
    """The expected weight of the rows that a consensus has put in this class by mistake."""


class Cells:
    """A judge's votes, tallied once by true class, stratum and group.

    Groups are compared only within a stratum (a task, say), so that what sets the strata apart
    cannot pass for a difference between the groups.
    """

    def __init__(
        self, votes: Array, truth: Truth, question: Array, stratum: Array, group: Array, groups: int
    ) -> None:
        usable = ~np.isnan(votes) & (group >= 0)
        shape = (int(stratum.max(initial=0)) + 1, groups)
        cell = stratum.astype(np.intp) * groups + group

        def total(rows: Array, terms: Array) -> Array:
            return np.bincount(cell[rows], terms[rows], shape[0] * groups).reshape(shape)

        self._sums: list[_Sums] = []
        self._design: list[tuple[Array, Array]] = []
        for value in (0, 1):
            rows = usable & (truth.value == value)
            sums = _Sums(
                total(rows, truth.weight),
                total(rows, truth.weight * votes),
                total(rows, truth.weight**2),
                total(usable & (truth.value == 1 - value), truth.weight * truth.error_odds),
            )
            data = (votes[rows], truth.weight[rows], question[rows])
            mass, squares = sums.mass.sum(0), sums.squares.sum(0)
            own = ratio(shares(*data, group[rows], groups).size * squares, mass**2)
            if groups == 2:
                others = own[::-1]
            else:
                others = ratio(shares(*data).size * squares.sum(), mass.sum() ** 2)
            self._sums.append(sums)
            self._design.append((own, others))

    def contrast(self, alpha: float, baseline: Array | None = None) -> Contrast:
        """Each group's pass rate less that of the other groups in the ``baseline`` mask."""
        parts, information, slack = [], [], []
        for sums, (own, others) in zip(self._sums, self._design, strict=True):
            rest = _Sums(*(_others(table, baseline) for table in vars(sums).values()))
            sizes = [np.nan_to_num(ratio(side.mass**2, side.squares)) for side in (sums, rest)]
            # Mantel-Haenszel weights give both sides one mix of strata.
            overlap = np.nan_to_num(ratio(sizes[0] * sizes[1], sizes[0] + sizes[1]))
            mix = ratio(overlap, overlap.sum(0))
            inside, inside_misclassed = _mixed(sums, mix, own)
            outside, outside_misclassed = _mixed(rest, mix, others)
            parts.append((inside, outside))
            information.append(overlap.sum(0))
            slack.append(np.maximum(inside_misclassed, outside_misclassed))

        # Rows of this matrix say how much each class counts in "wrong", "right" and "all".
        part = ratio(information[0], information[0] + information[1])
        ones, zeros = np.ones_like(part), np.zeros_like(part)
        counts = np.array([[ones, zeros, part], [zeros, ones, 1 - part]])
        inside_rate, outside_rate = (
            blend(counts, [pair[side] for pair in parts], alpha) for side in (0, 1)
        )
        estimate, lower, upper = combine([(1, inside_rate), (-1, outside_rate)])
        margin = np.nansum(counts * np.array(slack)[:, None], axis=0)
        effect = Interval(estimate, np.maximum(lower - margin, -1), np.minimum(upper + margin, 1))
        shift = Interval(*(figure[-1] for figure in effect))
        return Contrast(effect, inside_rate.estimate, outside_rate.estimate, shift)


def _others(table: Array, baseline: Array | None) -> Array:
    """For each group, the total over the other groups of the baseline."""
    members = np.ones(table.shape[1], dtype=bool) if baseline is None else baseline
    # A product, and not a total less the group's own, so that an empty rest is exactly zero.
    return table @ (members[:, None] * (1 - np.eye(len(members))))


def _mixed(sums: _Sums, mix: Array, efficiency: Array) -> tuple[Share, Array]:
    """The pass rate under a mix of strata, and the share of its rows that may be misclassed."""
    per_row = np.nan_to_num(ratio(mix, sums.mass))
    size = np.nan_to_num(ratio(efficiency, (per_row**2 * sums.squares).sum(0)))
    rate = np.where(size > 0, (per_row * sums.passed).sum(0), np.nan)
    return Share(rate, size), np.minimum((per_row * sums.misclassed).sum(0), 1)


def error_rates(
    votes: Array, truth: Truth, question: Array, group: Array, groups: int, alpha: float
) -> Contrast:
    """How much more often wrong answers pass than right ones fail, in each group.

    The first axis has one entry. ``inside`` holds the false passes, ``outside`` the false fails.
    """
    rates, slack = [], []
    voted = ~np.isnan(votes) & (group >= 0)
    for value in (0, 1):
        rows, opposite = voted & (truth.value == value), voted & (truth.value == 1 - value)
        errors = np.where(rows, np.abs(votes - value), np.nan)
        rates.append(shares(errors, truth.weight, question, group, groups).interval(alpha))
        misclassed = np.bincount(
            group[opposite], (truth.weight * truth.error_odds)[opposite], groups
        )
        slack.append(ratio(misclassed, np.bincount(group[rows], truth.weight[rows], groups)))
    estimate, lower, upper = combine([(1, rates[0]), (-1, rates[1])])
    gap = (estimate, np.maximum(lower - slack[0], -1), np.minimum(upper + slack[1], 1))
    too_high, too_low = (
        shares(np.maximum(error, 0), truth.weight, question, group, groups).interval(alpha)
        for error in (votes - truth.value, truth.value - votes)
    )
    return Contrast(
        Interval(*(figure[None] for figure in gap)),
        rates[0].estimate[None],
        rates[1].estimate[None],
        combine([(1, too_high), (-1, too_low)]),
    )
