"""Balanced agreement, the mean of TPR and TNR: paired differences, and the best judge's figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ensemble_eval.calibration.data import mean_vote, ratio
from ensemble_eval.calibration.shares import Array, Interval, combine, share

_FOLDS, _REPEATS = 20, 20
_POWER = 0.8


class Differences(NamedTuple):
    """One judge less each of some others, on the labelled rows that both judged."""

    interval: Interval
    error: Array
    """The standard error."""
    labels: Array

    def more_labels(self, gap: Array, alpha: float) -> Array:
        """How many more labels, picked alike, would show a true ``gap`` four times in five."""
        reach = (special.ndtri(1 - alpha / 2) + special.ndtri(_POWER)) * self.error
        return np.ceil(self.labels * np.maximum((reach / gap) ** 2 - 1, 0))


@dataclass(frozen=True, eq=False)
class Confusion:
    """The judges' votes on labelled rows. A label that is neither 0 nor 1 is in no class."""

    votes: Array
    """(rows, judges), and NaN where no vote was cast."""
    label: Array
    weight: Array
    question: Array

    @cached_property
    def _agrees(self) -> Array:
        classed = np.where(np.isin(self.label, (0, 1)), self.label, np.nan)
        return 1 - np.abs(self.votes - classed[:, None])

    @cached_property
    def _by_question(self) -> list[sparse.csr_array]:
        """For each class, a matrix that takes its rows' weighted sum within each question."""
        question = np.unique(self.question, return_inverse=True)[1]
        places = question, np.arange(len(question))
        return [sparse.csr_array((self.weight * (self.label == one), places)) for one in (1, 0)]

    def _sums(self, values: Array) -> tuple[Array, Array]:
        """The weighted sums of values, and their weights: (classes, questions, columns)."""
        parts = np.nan_to_num(values), (~np.isnan(values)).astype(float)
        total, mass = (np.array([one @ part for one in self._by_question]) for part in parts)
        return total, mass

    def balanced(self, judge: int, alpha: float) -> Interval:
        rates = (np.where(self.label == one, self._agrees[:, judge], np.nan) for one in (1, 0))
        parts = [share(rate, self.weight, self.question).interval(alpha) for rate in rates]
        return Interval(*map(float, combine([(0.5, part) for part in parts])))

    def differences(self, judge: int, others: Array, alpha: float) -> Differences:
        """Bonett and Price's adjusted Wald interval in each class, with a sandwich variance.

        Each class gains two pseudo-questions, one won by each judge. Without them, judges that
        have seldom differed so far would seem known to be equal.
        """
        gaps = self._agrees[:, [judge]] - self._agrees[:, others]
        total, mass = self._sums(gaps)
        whole = mass.sum(1)
        # A class may lack a row of large weight only because such rows are seldom picked.
        typical = np.average(self.weight, weights=self.weight)
        pseudo = np.maximum(ratio((mass**2).sum(1), whole), typical)
        padded = whole + 2 * pseudo
        centre = total.sum(1) / padded
        residual = ((total - mass * centre[:, None]) / padded[:, None]).mean(0)
        variance = (residual**2).sum(0) + ((1 + centre**2) * (pseudo / padded) ** 2).mean(0)
        error, questions = np.sqrt(variance), mass.any(0).sum(0)
        reach = special.stdtrit(questions + 1, 1 - alpha / 2) * error
        estimate = ratio(total.sum(1), whole).mean(0)
        lower = np.minimum(centre.mean(0) - reach, estimate).clip(-1)
        upper = np.maximum(centre.mean(0) + reach, estimate).clip(None, 1)
        return Differences(Interval(estimate, lower, upper), error, (~np.isnan(gaps)).sum(0))

    def chosen(self, judges: Array, alpha: float, seed: int) -> tuple[Interval, int]:
        """The figure of the first of ``judges``, which was chosen as their best, and the number
        of contenders: those that it is not shown to beat, and itself.

        The spread of held-out scores would give too narrow an interval. Choosing can only flatter,
        so the judge's own upper bound stands, and its lower one is Bonferroni's over contenders.
        """
        best, estimate = judges[0], self.cross_validated(judges, seed)
        beaten = self.differences(best, judges, alpha).interval.lower > 0
        contenders = int((~beaten).sum())
        lower = self.balanced(best, alpha / contenders).lower
        upper = self.balanced(best, alpha).upper
        return Interval(estimate, min(lower, estimate), max(upper, estimate)), contenders

    def cross_validated(self, judges: Array, seed: int) -> float:
        """The balanced agreement, on held-out questions, of whichever of ``judges`` is best on
        the rest. Judges that tie share the choice."""
        sums = np.array(self._sums(self._agrees[:, judges]))
        held_out = np.zeros((2, 2))
        for fold in _folds(sums.shape[2], seed):
            inside = fold @ sums
            rest = (inside.sum(2, keepdims=True) - inside).round(9)
            score = np.nan_to_num(mean_vote(np.moveaxis(ratio(*rest), 0, -1))).round(9)
            best = score == score.max(1, keepdims=True)
            held_out += (inside * best / best.sum(1, keepdims=True)).sum((2, 3))
        return float(ratio(*held_out).mean())


def _folds(questions: int, seed: int) -> Iterator[Array]:
    """Random splits, each as a matrix of folds by questions."""
    random = np.random.default_rng(seed)
    for _ in range(_REPEATS):
        yield (random.permutation(questions) % _FOLDS == np.arange(_FOLDS)[:, None]).astype(float)
