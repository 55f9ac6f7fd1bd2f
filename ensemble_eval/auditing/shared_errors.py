"""Which judges make the same mistakes, and how many independent judges they are worth."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from ensemble_eval.auditing.bias import Bias, strongest
from ensemble_eval.auditing.contrasts import Cells, Contrast
from ensemble_eval.auditing.reference import Reference, Truth
from ensemble_eval.calibration.data import ratio
from ensemble_eval.calibration.shares import Array, Interval

_BLOCKS = 100
_DRAWS = 400
_SURE = 0.01
"""A mistaken consensus looks like an error that two judges share, so only sure rows count."""


class ErrorCorrelations:
    """Correlations between what the truth leaves unexplained of the judges' votes.

    Noise in the labels raises them, so by themselves they prove no fault.
    """

    def __init__(self, reference: Reference, seed: int) -> None:
        self._reference = reference
        data = reference.evidence
        self._pairs = list(combinations(range(len(data.judges)), 2))
        random = np.random.default_rng(seed)
        # A Bayesian bootstrap over blocks of whole questions. Its first draw is the data itself.
        block = random.permutation(int(data.question.max(initial=0)) + 1)[data.question] % _BLOCKS
        draws = np.vstack([np.ones(_BLOCKS), random.exponential(size=(_DRAWS, _BLOCKS))])
        self._draws = np.full((_DRAWS + 1, len(self._pairs)), np.nan)
        self._rows = np.zeros(len(self._pairs))
        for index, pair in enumerate(self._pairs):
            truth = reference.truth(*pair)
            votes = data.votes[:, pair]
            rows = self._usable(truth) & (truth.error_odds <= _SURE) & ~np.isnan(votes).any(1)
            weight = truth.weight[rows]
            x, y = _residuals(votes[rows], truth.value[rows], weight).T
            xy, xx, yy = (
                draws @ np.bincount(block[rows], weight * product, _BLOCKS)
                for product in (x * y, x * x, y * y)
            )
            self._draws[:, index] = ratio(xy, np.sqrt(xx * yy))
            # When errors are rare, it is their number that limits what is known, not the rows'.
            masses = (weight, *(weight * residual**2 for residual in (x, y)))
            effective_rows, *errors = np.nan_to_num([ratio(m.sum() ** 2, m @ m) for m in masses])
            self._rows[index] = min(effective_rows, 4 * min(errors))

    def _usable(self, truth: Truth) -> Array:
        return ~np.isnan(truth.value)

    def table(self, alpha: float) -> pd.DataFrame:
        """A row for each pair of judges whose correlation can be measured, highest first."""
        names = self._reference.evidence.judges
        table = pd.DataFrame(
            {
                "judge": [names[first] for first, _ in self._pairs],
                "other": [names[second] for _, second in self._pairs],
                **_correlation(self._draws, self._rows, alpha).columns("correlation"),
            }
        )
        return table.dropna().sort_values("correlation", ascending=False, ignore_index=True)

    def effective_judges(self, alpha: float) -> Interval | None:
        return None

    def biases(self, alpha: float) -> list[Bias]:
        return []


class SharedErrors(ErrorCorrelations):
    """Among rows of one true class, votes go together only where their errors do."""

    def _usable(self, truth: Truth) -> Array:
        return np.isin(truth.value, (0, 1))

    def effective_judges(self, alpha: float) -> Interval | None:
        """How many independent judges would give a mean vote as steady as the panel's."""
        known = ~np.isnan(self._draws[0])
        if known.sum() <= len(known) / 2:
            return None
        size = len(self._reference.evidence.judges)
        mean = self._draws[:, known].mean(1, keepdims=True)
        estimate, lower, upper = (
            size / (1 + (size - 1) * max(float(figure[0]), 0))
            for figure in _correlation(mean, self._rows[known].mean(), alpha)
        )
        return Interval(estimate, upper, lower)

    def biases(self, alpha: float) -> list[Bias]:
        """How much likelier each judge is to err when its closest partner does."""
        data = self._reference.evidence
        size = len(data.judges)
        evidence = np.full((size, size), -np.inf)
        strength = np.nan_to_num(self._draws[0] * np.sqrt(self._rows), nan=-np.inf)
        for (first, second), value in zip(self._pairs, strength, strict=True):
            evidence[first, second] = evidence[second, first] = value
        biases = []
        for judge, partner in enumerate(evidence.argmax(1)):
            if np.isfinite(evidence[judge, partner]):
                # The partner was chosen for standing out, so every possible one is paid for.
                contrast = self._follows(judge, partner, alpha / size / (size - 1))
                about = {"detail": data.judges[partner], **self._reference.about(judge)}
                biases += strongest(contrast, 1, kind="shared_errors", **about)
        return biases

    def _follows(self, judge: int, partner: int, alpha: float) -> Contrast:
        """Within a true class, passing when the partner passes is erring when it errs."""
        data = self._reference.evidence
        truth: Truth = self._reference.truth(judge, partner)
        leader = data.votes[:, partner]
        group = np.where(np.isin(leader, (0, 1)), leader, -1).astype(np.intp)
        stratum = np.zeros(len(group), dtype=np.intp)
        both = Cells(data.votes[:, judge], truth, data.question, stratum, group, 2).contrast(alpha)
        overall = Interval(*(figure[-1:] for figure in both.effect))
        return Contrast(overall, both.inside[-1:], both.outside[-1:], None)


def _residuals(votes: Array, truth: Array, weight: Array) -> Array:
    """Votes less their regression on the truth, which for two classes is each class's mean."""
    line, root = np.c_[np.ones(len(truth)), truth], np.sqrt(weight)[:, None]
    slopes = np.linalg.lstsq(line * root, votes * root)[0]
    # A judge that never errs must be left with no residual at all.
    return (votes - line @ slopes).round(9)


def _correlation(draws: Array, rows: Array, alpha: float) -> Interval:
    """The wider of the bootstrap's interval and Fisher's, since a few rows bootstrap badly."""
    estimate = draws[0]
    centre = np.arctanh(estimate * rows / (rows + 1))
    reach = special.ndtri(1 - alpha / 2) / np.sqrt(np.maximum(rows - 3, 0.01))
    lower, upper = np.quantile(draws, [alpha / 2, 1 - alpha / 2], axis=0)
    return Interval(
        estimate,
        np.minimum(lower, np.tanh(centre - reach)),
        np.maximum(upper, np.tanh(centre + reach)),
    )
