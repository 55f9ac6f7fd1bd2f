"""Means, correlations and contrasts of ratings, weighted, with whole questions as the sample."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from ensemble_eval.calibration.data import Floats, Ints, number_rows, ratio
from ensemble_eval.calibration.shares import Interval

UNKNOWN = Interval(np.nan, np.nan, np.nan)
FEWEST_QUESTIONS = 5


def means(
    values: Floats, weight: Floats, question: Ints, group: Ints, groups: int, alpha: float
) -> Interval:
    """By group, leaving out NaN. One pseudo-observation varies as all the values do."""
    kept = ~np.isnan(values)
    values, weight, group = values[kept], weight[kept], group[kept]
    mass = np.bincount(group, weight, groups)
    mean = ratio(np.bincount(group, weight * values, groups), mass)
    cluster, example = number_rows(question[kept], group)
    count = np.bincount(group[example], minlength=groups)
    misses = np.bincount(cluster, weight * (values - mean[group])) ** 2
    prior = ratio(mass, count) ** 2 * (values.var() if len(values) else 0)
    variance = ratio(np.bincount(group[example], misses, groups) + prior, mass**2)
    reach = stdtrit(np.maximum(count - 1, 1), 1 - alpha / 2) * np.sqrt(variance)
    return Interval(mean, mean - reach, mean + reach)


@dataclass(frozen=True, eq=False)
class Pairs:
    """The rows that have both a judge's number and one to measure it against."""

    judge: Floats
    truth: Floats
    weight: Floats
    """Adds up to 1."""
    question: Ints
    """Numbered without gaps."""
    rows: Ints

    @classmethod
    def of(cls, judge: Floats, truth: Floats, weight: Floats, question: Ints) -> "Pairs":
        rows = np.flatnonzero(~np.isnan(judge + truth) & (weight > 0))
        weight, question = weight[rows], number_rows(question[rows])[0]
        return cls(judge[rows], truth[rows], weight / weight.sum(), question, rows)

    @property
    def questions(self) -> int:
        return int(self.question.max(initial=-1)) + 1

    def deviations(self) -> tuple[float, float]:
        """The standard deviations of the judge and of the truth."""
        judge, truth = (self.weight @ (x - self.weight @ x) ** 2 for x in (self.judge, self.truth))
        return float(np.sqrt(judge)), float(np.sqrt(truth))

    def correlation(self, alpha: float) -> Interval:
        if self.questions < FEWEST_QUESTIONS or min(self.deviations()) < 1e-9:
            return UNKNOWN
        x, y = self._standard()
        r = float(np.clip(self.weight @ (x * y), -1 + 1e-9, 1 - 1e-9))
        robust = self._variance(x * y - r * (x**2 + y**2) / 2) / (1 - r**2) ** 2
        reach = self._reach(max(robust, 1 / max(1 / (self.weight @ self.weight) - 3, 1)), alpha)
        return Interval(r, *np.tanh(np.arctanh(r) + np.array([-reach, reach])))

    def spread(self, alpha: float) -> Interval:
        """The judge's standard deviation over the truth's."""
        judge, truth = self.deviations()
        if self.questions < FEWEST_QUESTIONS or truth < 1e-9:
            return UNKNOWN
        x, y = self._standard()
        reach = self._reach(self._variance((x**2 - y**2) / 2) + 4 / self.questions**2, alpha)
        return Interval(*(judge / truth * np.exp([0, -reach, reach])))

    def offset(self, alpha: float) -> Interval:
        """The judge's mean less the truth's."""
        if self.questions < FEWEST_QUESTIONS:
            return UNKNOWN
        found = means(self.judge - self.truth, self.weight, self.question, 0 * self.rows, 1, alpha)
        return Interval(*(float(figure[0]) for figure in found))

    def centred(self, values: Floats, stratum: Ints) -> Floats:
        """Rows by columns, each less its mean in the row's stratum."""
        stratum = number_rows(stratum)[0]
        share = self.weight / np.bincount(stratum, self.weight)[stratum]
        return values - _sums(stratum, share[:, None] * values)[stratum]

    def by_question(self, terms: Floats) -> Floats:
        return _sums(self.question, terms)

    def _standard(self) -> list[Floats]:
        both = zip((self.judge, self.truth), self.deviations(), strict=True)
        return [(values - self.weight @ values) / max(size, 1e-9) for values, size in both]

    def _variance(self, influence: Floats) -> float:
        terms = self.by_question(self.weight * (influence - self.weight @ influence))
        return float(terms @ terms) * self.questions / (self.questions - 1)

    def _reach(self, variance: float, alpha: float) -> float:
        return float(stdtrit(self.questions - 1, 1 - alpha / 2) * np.sqrt(variance))


def _sums(group: Ints, terms: Floats) -> Floats:
    """The total of each group's rows, which may have several columns."""
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group))))) @ terms
