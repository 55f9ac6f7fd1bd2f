"""A logistic head on a judge's vote and features, cross-fitted on a run's labels.

Every row, with a label or not, has a fold and gets the head that was fitted without that fold.
So no vote knows its own label, and labelled and unlabelled rows get their votes in the same way.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ensemble_eval.calibration.data import Bools, Floats, Ints, majority, ratio
from ensemble_eval.calibration.patterns import FINITE_VALUES
from ensemble_eval.calibration.priors import PRIORS

FOLDS = 20
Features = Sequence[Mapping[str, float]]
"""By row. Rows may have different names, or none."""

_SUREST = np.nanmin(FINITE_VALUES), np.nanmax(FINITE_VALUES)
# In standard deviations. An answer far longer than any that was labelled earns nothing more.
_FURTHEST = 3


class Head(NamedTuple):
    names: list[str]
    centre: Floats
    scale: Floats
    weights: Floats
    """Folds by terms: what is added to the vote's log-odds for a constant, for those log-odds
    and for each standardised feature."""

    def reaches(self, features: Features) -> Bools:
        """The rows that have some feature which the head knows."""
        known = set(self.names)
        return np.array([not known.isdisjoint(row) for row in features], bool)

    def votes(self, value: Floats, features: Features, fold: Ints | None = None) -> Floats:
        """Probabilities at even prior odds. With no ``fold``, those of the mean head."""
        terms = self.terms(value, features)
        weights = self.weights.mean(axis=0) if fold is None else self.weights[fold]
        taught = expit(terms[:, 1] + (terms * weights).sum(axis=1))
        return np.where(self.reaches(features), taught, value)

    def terms(self, value: Floats, features: Features) -> Floats:
        standard = np.nan_to_num((_table(features, self.names) - self.centre) / self.scale)
        own = logit(value.astype(float).clip(*_SUREST))
        return np.column_stack([np.ones(len(own)), own, standard.clip(-_FURTHEST, _FURTHEST)])


class Sample(NamedTuple):
    """Labelled rows."""

    label: Floats
    fold: Ints
    weight: Floats
    """In the likelihood."""
    stands_for: Floats
    """The number of rows that each label represents."""

    def take(self, rows: Bools) -> "Sample":
        return Sample(*(column[rows] for column in self))

    @property
    def enough(self) -> bool:
        """Whether there are enough right answers and enough wrong ones to learn from."""
        return bool(min(self.label.sum(), (1 - self.label).sum()) >= PRIORS.head_labels)


def fit_head(value: Floats, features: Features, sample: Sample) -> Head | None:
    """The posterior mode under a prior that is centred on the judge's own vote."""
    counts = Counter(name for row in features for name in row)
    names = sorted(name for name, count in counts.items() if count >= PRIORS.head_labels)
    head = _standardiser(names, _table(features, names))
    reached = head.reaches(features)
    if not (sample := sample.take(reached)).enough:
        return None
    terms = head.terms(value, features)[reached]
    # The features share one budget of variance, so that more of them do not overfit more.
    each = PRIORS.head_feature_sd / np.sqrt(max((terms[:, 2:] ** 2).mean(axis=0).sum(), 1))
    sd = np.r_[PRIORS.head_intercept_sd, PRIORS.head_slope_sd, np.full(len(head.names), each)]
    others = sample.fold != np.arange(FOLDS)[:, None]
    # The other folds' pass rate is an offset, and no part of the vote. If it were, a fold of
    # right answers would get lower votes for having been left out.
    share = others * sample.stands_for / sample.stands_for.mean()
    rate = (share @ sample.label + 1) / (share.sum(axis=1) + 2)
    offset, scaled, weight = terms[:, 1] + logit(rate)[:, None], terms * sd, others * sample.weight

    def loss(standard: Floats, fold: int) -> tuple[float, Floats]:
        log_odds = offset[fold] + scaled @ standard
        misfit = weight[fold] @ (np.logaddexp(0, log_odds) - sample.label * log_odds)
        slope = (weight[fold] * (expit(log_odds) - sample.label)) @ scaled
        return misfit + standard @ standard / 2, slope + standard

    start = np.zeros(len(sd))
    found = [minimize(loss, start, (fold,), "L-BFGS-B", jac=True).x for fold in range(FOLDS)]
    return head._replace(weights=(sd * found).round(5))


def _standardiser(names: list[str], table: Floats) -> Head:
    """A feature that never varies says something only by being there."""
    centre, sd = np.nanmean(table, axis=0), np.nanstd(table, axis=0)
    flag = sd < 1e-9
    centre = np.where(flag, centre - 1, centre)
    scale = np.where(flag, 1, np.hypot(sd, PRIORS.head_least_sd))
    kept = np.flatnonzero(~flag | np.isnan(table).any(axis=0))
    return Head([names[n] for n in kept], centre[kept].round(5), scale[kept].round(5), np.zeros(0))


def _table(features: Features, names: list[str]) -> Floats:
    cells = [[row.get(name, np.nan) for name in names] for row in features]
    return np.array(cells, float).reshape(len(features), len(names))


class Gain(NamedTuple):
    """How the panel's mean vote agrees with labels that its heads did not see."""

    own: float
    taught: float
    """Both are balanced agreements."""
    clear: bool


def gain(own: Floats, taught: Floats, sample: Sample) -> Gain:
    """It is ``clear`` by the balanced Brier score, which is far less noisy than agreement."""
    label = sample.label
    right, wrong = sample.stands_for * label, sample.stands_for * (1 - label)
    right, wrong = (ratio(x, 2 * x.sum(), empty=0) for x in (right, wrong))

    def errors(vote: Floats) -> Floats:
        return right * (1 - vote) ** 2 + wrong * vote**2

    saved = errors(own) - errors(taught)
    least = max(PRIORS.head_z * np.linalg.norm(saved), PRIORS.head_least_gain * errors(own).sum())
    before, after = (float(right @ x + wrong @ (1 - x)) for x in map(majority, (own, taught)))
    return Gain(before, after, bool(saved.sum() > least and after >= before))
