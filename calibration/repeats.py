"""pass@k, pass^k and maj@k, from several samples of each question, on the joint draws."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    Votes,
    group_mean,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.fit import TARGETS, Fit, Outcomes

_SHUFFLES = 400
# An answer that some raters pass is right for that share of these thresholds.
_THRESHOLDS = (np.arange(6) + 0.5) / 6


@dataclass(frozen=True, eq=False)
class Samples:
    """One model's samples on one task, as units of equal answers."""

    question: Ints
    """Each unit's question, numbered from 0."""
    size: Ints
    unit: Ints
    """Each row's unit."""

    @classmethod
    def of(cls, question: Ints, answer: Ints) -> "Samples":
        unit, example = number_rows(question, answer)
        return cls(number_rows(question)[0][example], np.bincount(unit), unit)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.question, self.size).astype(int)


class Repeats:
    """One cell's pass@k for each of ``ks``, its pass^k and, given its final answers, its maj@k.

    Questions with fewer than k samples are left out. Rows with ``partial_credit`` do not pass.
    """

    targets: tuple[str, ...] = TARGETS
    corrected = False

    def __init__(
        self,
        votes: Votes,
        fit: Fit,
        cell: int,
        ks: list[int],
        final: Ints | None,
        partial_credit: Bools,
    ) -> None:
        rows = np.flatnonzero((votes.cell == cell) & ~np.isnan(fit.point.value[fit.answer, 0]))
        samples = Samples.of(votes.question[rows], rows if final is None else final[rows])
        self._ks, self._counts = ks, samples.counts
        self._question, place = np.unique(votes.question[rows]), samples.question[samples.unit]
        self._answers, own = np.unique(fit.answer[rows], return_inverse=True)

        def by_question(weights: Floats) -> sparse.csr_array:
            shape = len(self._question), len(self._answers)
            counted = (weights * ~partial_credit[rows]).astype(np.float32)
            return sparse.csr_array((counted, (place, own)), shape)

        self._total = by_question(np.ones(len(rows)))
        wins: Floats | list[Floats] = (
            [] if final is None else majority_weights(samples, ks, np.random.default_rng(0))
        )
        self._wins = [by_question(np.nan_to_num(x / samples.size)[samples.unit]) for x in wins]
        self._enough = np.array([samples.counts >= k for k in ks] * (2 + (final is not None)))
        self.cell = np.full(len(self._enough), cell)
        self._weight = group_mean(place, votes.question_weight[rows])[:, None].round(12)
        self.questions = ratio(
            (self._enough @ self._weight[:, 0]) ** 2, self._enough @ self._weight[:, 0] ** 2, 0
        )

    def __call__(self, outcomes: Outcomes, weights: Floats | None) -> Floats:
        value = outcomes.value[self._answers]
        thresholds = _THRESHOLDS if ((value > 0) & (value < 1)).any() else [0.5]
        right = [np.rint(self._total @ (value > x)).astype(int) for x in thresholds]
        values = [
            np.mean(x, axis=0)
            for statistic in (pass_at, pass_all)
            for x in zip(*(statistic(self._counts, x, self._ks) for x in right), strict=True)
        ]
        values += [wins @ value for wins in self._wins]
        drawn = self._weight * (1 if weights is None else weights[self._question])
        return np.array(
            [
                ratio((x * drawn)[enough].sum(axis=0), drawn[enough].sum(axis=0))
                for x, enough in zip(values, self._enough, strict=True)
            ]
        )


def pass_at(samples: Ints, right: Ints, ks: list[int]) -> list[Floats]:
    """For each k, questions by draws: the unbiased estimator (Chen et al., arXiv 2107.03374),
    from each question's number of samples and, by draws, how many of them are right."""
    counts, of_question = np.unique(samples, return_inverse=True)
    total, possible = counts[:, None], np.arange(counts.max(initial=0) + 1)
    tables = []
    for k in ks:
        # Each further right answer is one more that k draws must miss.
        missed = np.clip(1 - k / np.maximum(total - possible + 1, 1), 0, 1)
        missed[:, 0] = 1
        tables.append(np.where(total >= k, 1 - missed.cumprod(axis=1), np.nan))
    return [table[of_question[:, None], right] for table in tables]


def pass_all(samples: Ints, right: Ints, ks: list[int]) -> list[Floats]:
    """The same for pass^k (Yao et al., arXiv 2406.12045): that none of k samples is wrong."""
    return [1 - some_wrong for some_wrong in pass_at(samples, samples[:, None] - right, ks)]


def majority_weights(samples: Samples, ks: list[int], rng: np.random.Generator) -> Floats:
    """Ks by units: the chance that the answer wins among k samples. A tie is drawn by lot."""
    weights = np.full((len(ks), len(samples.size)), np.nan)
    known: dict[bytes, Floats] = {}
    ends = np.cumsum(np.bincount(samples.question))
    for units in np.split(np.arange(len(samples.size)), ends)[:-1]:
        order = np.argsort(samples.size[units])
        sizes = samples.size[units[order]]
        if (key := sizes.tobytes()) not in known:
            known[key] = np.array([_wins(sizes, k, rng) for k in ks])
        weights[:, units[order]] = known[key]
    return weights


def _wins(sizes: Ints, k: int, rng: np.random.Generator) -> Floats:
    if k > sizes.sum():
        return np.full(len(sizes), np.nan)
    if k <= 2:
        return sizes / sizes.sum()
    drawn = rng.multivariate_hypergeometric(sizes, k, _SHUFFLES, method="count")
    best = drawn == drawn.max(axis=1, keepdims=True)
    chance = (best / best.sum(axis=1, keepdims=True)).mean(axis=0)
    alike = np.unique(sizes, return_inverse=True)[1]
    return (np.bincount(alike, chance) / np.bincount(alike))[alike]
