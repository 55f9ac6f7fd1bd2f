"""How a judge's closeness to the truth is put into figures: by agreement, or by correlation.

Every method takes the evidence on one criterion.
"""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np
import pandas as pd

from ensemble_eval.auditing.agreement import by_correlation, by_matches
from ensemble_eval.auditing.evidence import A_FIRST, ABSTAINED, B_FIRST, FAILED, UNSEEN, Evidence
from ensemble_eval.auditing.pair_biases import first_share
from ensemble_eval.auditing.reference import Reference, Truth
from ensemble_eval.calibration.data import majority, mean_vote, ratio
from ensemble_eval.calibration.moments import UNKNOWN, Pairs, means
from ensemble_eval.calibration.shares import Array, Interval, Share, combine, share, shares
from ensemble_eval.charts.wording import RATINGS, SHARES, Units

_BINS = 10
_ROWS_A_BIN = 15
_DRAWS = 2000


class Metric(ABC):
    name: str
    units: Units
    chance: float
    """What a judge that guesses would reach."""
    distance: Literal["nominal", "interval"]
    """Between two labels, for Krippendorff's alpha."""
    least_miss: float
    """A smaller ``miss`` is not worth listing."""
    expectation: str
    """How to say a row's ``expected`` value. It may use the outcome's ``words``."""
    hidden: tuple[str, ...] = ()
    """The figures that would mislead beside their usual headings."""

    @abstractmethod
    def label(self, given: Array, adjusted: Array) -> Array:
        """The truth, from the labels as given and as adjusted for their raters' severity."""

    @abstractmethod
    def agreement(self, data: Evidence, judge: int, truth: Truth, alpha: float) -> Interval:
        """The one figure by which judges are ranked."""

    @abstractmethod
    def details(
        self, reference: Reference, judge: int, alpha: float, seed: int
    ) -> dict[str, Interval]:
        """The other figures against the reference, by their columns."""

    def habits(self, data: Evidence, judge: int) -> dict[str, Share]:
        """The figures that need no reference."""
        status = data.status[:, judge]
        return {
            name: _even_share(data, mean_vote(np.where(status == UNSEEN, np.nan, status == code)))
            for name, code in (("abstained", ABSTAINED), ("failed", FAILED))
        }

    @abstractmethod
    def beside_people(
        self, data: Evidence, judge: int, lines: pd.DataFrame, alpha: float
    ) -> list[Interval]:
        """The judge with one rater, a second rater with that one, and the gap.

        ``data`` has a row for each of the raters' ``lines``.
        """

    @abstractmethod
    def means(
        self, values: Array, weight: Array, question: Array, group: Array, groups: int, alpha: float
    ) -> Interval:
        """The mean of votes or labels in each group."""

    @abstractmethod
    def miss(self, data: Evidence, vote: Array, expected: Array) -> Array:
        """How badly the panel's vote misgrades each row, from 0 to 1."""

    @abstractmethod
    def _bins(self, reference: Reference, judge: int, rows: Array) -> Array | None:
        """Each row's bin on the judge's calibration curve, or None if it has no curve."""

    def curve(self, reference: Reference, judge: int, alpha: float) -> pd.DataFrame:
        """The mean truth ``observed`` where the judge ``stated`` so much, with each bin's
        ``answers`` and its ``share`` of their weight."""
        data, truth = reference.evidence, reference.truth(judge, clear=False)
        rows = ~np.isnan(data.stated[:, judge] + truth.value)
        if (bins := self._bins(reference, judge, rows)) is None:
            rows, bins = np.zeros_like(rows), np.zeros(0)
        group, weight = np.unique(bins, return_inverse=True)[1], truth.weight[rows]
        mass = np.bincount(group, weight)
        mean = self.means(truth.value[rows], weight, data.question[rows], group, len(mass), alpha)
        observed = Interval(*(data.scaling.in_units(figure.clip(0, 1)) for figure in mean))
        return pd.DataFrame(
            {
                "stated": np.bincount(group, weight * data.stated[rows, judge]) / mass,
                **observed.columns("observed"),
                "answers": np.bincount(group),
                "share": mass / mass.sum(),
            }
        )


class Agreement(Metric):
    """For a judge that puts an answer in a class."""

    name, units, chance, distance = "agreement", SHARES, 0.5, "nominal"
    least_miss = 0.05
    expectation = "{expected:.0%} likely to be {words.success}"

    def label(self, given: Array, adjusted: Array) -> Array:
        """An adjusted label is no longer a class, so the raters' majority stands."""
        return majority(given)

    def _agrees(self, data: Evidence, judge: int, truth: Truth) -> Array:
        """A vote of one half earns half."""
        return 1 - np.abs(data.votes[:, judge] - truth.value)

    def agreement(self, data: Evidence, judge: int, truth: Truth, alpha: float) -> Interval:
        return share(self._agrees(data, judge, truth), truth.weight, data.question).interval(alpha)

    def details(
        self, reference: Reference, judge: int, alpha: float, seed: int
    ) -> dict[str, Interval]:
        data, truth = reference.evidence, reference.truth(judge, clear=False)
        size = float(share(self._agrees(data, judge, truth), truth.weight, data.question).size)
        sensitivity, specificity = (
            self.agreement(data, judge, truth.only(truth.value == value), alpha) for value in (1, 0)
        )
        figures = {
            "kappa": _kappa(data.ballots[:, judge], truth, size, alpha, seed),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "gap": combine([(1, sensitivity), (-1, specificity)]),
            "brier": UNKNOWN,
            "calibration_error": UNKNOWN,
        }
        if len(curve := self.curve(reference, judge, alpha)):
            squared = (data.stated[:, judge] - truth.value) ** 2
            figures["brier"] = share(squared, truth.weight, data.question).interval(alpha)
            figures["calibration_error"] = _calibration_error(curve)
        return figures

    def beside_people(
        self, data: Evidence, judge: int, lines: pd.DataFrame, alpha: float
    ) -> list[Interval]:
        truth = Truth(lines["value"].to_numpy(), data.weight, np.zeros(len(lines)))
        return by_matches(lines, self._agrees(data, judge, truth), alpha)

    def means(
        self, values: Array, weight: Array, question: Array, group: Array, groups: int, alpha: float
    ) -> Interval:
        return shares(values, weight, question, group, groups).interval(alpha)

    def miss(self, data: Evidence, vote: Array, expected: Array) -> Array:
        """The chance that the decision is wrong. A split that is no tie is half wrong."""
        decision = majority(vote)
        undecided = ~np.isnan(vote) & ~np.isin(decision, data.outcome.levels or (0, 1))
        return np.where(undecided, 0.5, np.abs(decision - expected))

    def _bins(self, reference: Reference, judge: int, rows: Array) -> Array | None:
        """Tenths of probability. A judge that only says yes or no has none."""
        stated, votes = (
            reference.evidence.stated[rows, judge],
            reference.evidence.votes[rows, judge],
        )
        return None if np.allclose(stated, votes) else np.minimum(stated * _BINS, _BINS - 1) // 1


class YesNo(Agreement):
    """For a judge that says yes or no. The positive class is a label of 1."""

    hidden = ("sensitivity", "specificity")

    def details(
        self, reference: Reference, judge: int, alpha: float, seed: int
    ) -> dict[str, Interval]:
        figures = super().details(reference, judge, alpha, seed)
        tpr, tnr = figures["sensitivity"], figures["specificity"]
        balanced = combine([(0.5, tpr), (0.5, tnr)])
        figures |= {"tpr": tpr, "tnr": tnr, "balanced_agreement": balanced}
        if reference.evidence.outcome.facets:
            # Programs read these columns from any run with a scale.
            figures |= {"offset": UNKNOWN, "spread": UNKNOWN}
        return figures


class PairAgreement(Agreement):
    """For a judge that sees two orders, and may call a tie."""

    hidden = ("sensitivity", "specificity")

    def _agrees(self, data: Evidence, judge: int, truth: Truth) -> Array:
        """Ties are a class among labels, but not in a consensus."""
        if truth.error_odds.any():
            return super()._agrees(data, judge, truth)
        return _matches(data.ballots[:, judge], truth.value)

    def habits(self, data: Evidence, judge: int) -> dict[str, Share]:
        ballots = data.ballots[:, judge]
        alike = _matches(ballots[:, [A_FIRST]], ballots[:, B_FIRST])
        return super().habits(data, judge) | {
            "ties": _even_share(data, _matches(ballots, np.full(len(ballots), 0.5))),
            "order_agreement": _even_share(data, alike),
            "first": first_share(data, judge, balanced=False),
        }


class Correlation(Metric):
    """For a judge that gives a number, perhaps on a scale of its own."""

    name, units, chance, distance = "correlation", RATINGS, 0.0, "interval"
    least_miss = 0.125  # half a step on a scale of 1 to 5
    expectation = "people would give about {expected:.3g}"

    def label(self, given: Array, adjusted: Array) -> Array:
        return np.where(np.isnan(given + adjusted), given, adjusted)

    def agreement(self, data: Evidence, judge: int, truth: Truth, alpha: float) -> Interval:
        pairs = Pairs.of(data.stated[:, judge], truth.value, truth.weight, data.question)
        return pairs.correlation(alpha)

    def details(
        self, reference: Reference, judge: int, alpha: float, seed: int
    ) -> dict[str, Interval]:
        if (pairs := reference.on_one_scale(judge)) is None:
            return {"offset": UNKNOWN, "spread": UNKNOWN}
        offset = Interval(*(reference.evidence.scaling.span * end for end in pairs.offset(alpha)))
        return {"offset": offset, "spread": pairs.spread(alpha)}

    def beside_people(
        self, data: Evidence, judge: int, lines: pd.DataFrame, alpha: float
    ) -> list[Interval]:
        return by_correlation(lines, data.stated[:, judge], alpha)

    def means(
        self, values: Array, weight: Array, question: Array, group: Array, groups: int, alpha: float
    ) -> Interval:
        return means(values, weight, question, group, groups, alpha)

    def miss(self, data: Evidence, vote: Array, expected: Array) -> Array:
        return np.abs(vote - expected)

    def _bins(self, reference: Reference, judge: int, rows: Array) -> Array | None:
        """Each of the judge's numbers or, if they are many, bands that hold equally many rows."""
        if reference.name != "labels":
            return None
        stated = reference.evidence.stated[rows, judge]
        if len(np.unique(stated)) <= _BINS + 1:
            return stated
        bands = np.clip(len(stated) // _ROWS_A_BIN, 2, _BINS)
        return (pd.Series(stated).rank(pct=True).to_numpy() * bands - 1e-9) // 1


def _even_share(data: Evidence, values: Array) -> Share:
    return share(values, np.ones(len(values)), data.question)


def _matches(ballots: Array, target: Array) -> Array:
    """The share of each row's ballots that equal its target."""
    gap = ballots - target[:, None]
    return mean_vote(np.where(np.isnan(gap), np.nan, gap == 0))


def _kappa(ballots: Array, truth: Truth, size: float, alpha: float, seed: int) -> Interval:
    """Cohen's kappa, with an interval from Dirichlet draws of the confusion table."""
    classes = (0.0, 0.5, 1.0)
    said = np.nan_to_num([_matches(ballots, np.full(len(ballots), value)) for value in classes])
    table = said @ np.array([truth.weight * (truth.value == value) for value in classes]).T
    if not table.any():
        return UNKNOWN
    table /= table.sum()
    used = (table.sum(0) + table.sum(1) > 0) | [True, False, True]
    counts = size * table + 0.5 * np.outer(used, used)
    draws = np.random.default_rng(seed).gamma(counts, size=(_DRAWS, 3, 3))
    tables = np.concatenate([table[None], draws / draws.sum((1, 2), keepdims=True)])
    chance = (tables.sum(1) * tables.sum(2)).sum(1)
    kappa = ratio(np.trace(tables, axis1=1, axis2=2) - chance, 1 - chance)
    lower, upper = np.quantile(kappa[1:], [alpha / 2, 1 - alpha / 2])
    return Interval(kappa[0], np.minimum(lower, kappa[0]), np.maximum(upper, kappa[0]))


def _calibration_error(curve: pd.DataFrame) -> Interval:
    """Noise can only add to the measured error, so its bounds come from each bin's own interval."""
    below, above = (curve["stated"] - curve[f"observed_{end}"] for end in ("lower", "upper"))
    gaps = (
        (curve["stated"] - curve["observed"]).abs(),
        np.maximum(np.maximum(above, -below), 0),
        np.maximum(below.abs(), above.abs()),
    )
    return Interval(*(gap @ curve["share"] for gap in gaps))
