"""Bounds on a gap that may be looked at again after every label.

They invert an empirical likelihood ratio (Owen, 2001) whose support holds the worst error that no
label has met (Honda and Takemura, 2010). docs/methods.md has the equations.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ensemble_eval.calibration.data import Floats
from ensemble_eval.calibration.priors import PRIORS

_BETS = np.geomspace(1e-3, 1 - 1e-6, 200)


@dataclass(frozen=True, kw_only=True, eq=False)
class GapTest:
    """What some labels say of a gap, on a scale from 0 to 1."""

    estimate: float
    errors: Floats
    """By labelled question: the judges' error, scaled so that the squares add up to the variance
    of the estimate on these very answers."""
    hidden: tuple[float, float]
    """The largest such error that one question could have, downwards and upwards."""
    unreached: float
    """The weight of the answers that no sample of labels stands for."""
    possible: tuple[float, float]
    """The gap if every unlabelled answer were at its worst, and at its best."""
    sampling: float
    """The variance that comes from the sampling of questions."""
    one_question: float
    """How far one question moves the gap by differing one step."""
    labelled: float
    """How many differing questions the labels are worth. On checklists, this and the next three
    go by single criteria."""
    unlabelled: float
    """How many are left."""
    residual: float
    """The variance of the judges' error on one differing question."""
    mass: float
    """The differing questions' share of the gap."""

    def interval(self, target: str, below: float, above: float) -> tuple[float, float]:
        """``below`` and ``above`` are the chances that each end misses, at any look."""
        sampled = target == "population"
        ends = []
        for sign, alpha, hidden, last in zip(
            (-1, 1), (below, above), self.hidden, self.possible, strict=True
        ):
            z = self._boundary(alpha, sampled)
            end = self.unreached + self._reach(sign * self.errors, hidden, z, sampled)
            certain = sign * (last - self.estimate) + self._reach(np.zeros(0), 0, z, sampled)
            ends.append(float(np.clip(self.estimate + sign * min(end, certain), -1, 1)))
        return ends[0], ends[1]

    def _boundary(self, alpha: float, sampled: bool) -> float:
        """How many standard errors count as proof.

        As labels come in it grows like that of a normal mixture (Robbins, 1970). Where questions
        are a sample, labels can remove only a part of the variance, and O'Brien and Fleming's
        boundary for looking without pause is lower.
        """
        information = self.labelled * (1 + self.labelled / max(self.unlabelled, 1))
        z = np.sqrt(np.log1p(information / PRIORS.usual_labels) - 2 * np.log(alpha))
        if not sampled:
            return float(z)
        floor = self.sampling + self.one_question**2
        return float(min(z, -ndtri(alpha / 2) * np.sqrt(1 + self.errors @ self.errors / floor)))

    def _reach(self, errors: Floats, hidden: float, z: float, sampled: bool) -> float:
        """How far above the estimate the likelihood ratio reaches ``z``, by its convex dual."""
        largest = max(hidden, errors.max(initial=0), sampled * self.one_question)
        if largest <= 0:
            return 0.0
        bet = _BETS / largest
        stakes = bet[:, None] * errors
        cumulant = (-np.log1p(-stakes) - stakes).sum(axis=1)
        if sampled:
            # Half a pseudo-question that each model wins, as in every other gap.
            unseen = -PRIORS.pseudo_count * np.log1p(-((bet * self.one_question) ** 2))
            cumulant += bet**2 * self.sampling / 2 + unseen
        return float(((z**2 / 2 + cumulant) / bet).min())

    def shifted(self, by: float) -> "GapTest":
        least, most = self.possible
        return replace(self, estimate=self.estimate + by, possible=(least + by, most + by))

    def after(self, more: float) -> "GapTest":
        """The test to expect once so many more questions are labelled, if the estimate holds."""
        labelled, unlabelled = self.labelled + more, max(self.unlabelled - more, 0)
        left = unlabelled / (labelled + unlabelled)
        weight = self.mass * np.sqrt(left) / labelled
        # As many whole errors, half of them each way, as have the variance.
        count = 2 * max(round(self.residual * labelled / 2), 1)
        errors = weight * np.sqrt(self.residual * labelled / count) * (-1.0) ** np.arange(count)
        # Picks make a question that can hide two errors twice as likely as one that can hide one.
        hidden = 1.5 * weight
        reach = 2 * self.mass * left
        return replace(
            self,
            errors=errors,
            hidden=(hidden, hidden),
            unreached=0.0,
            possible=(self.estimate - reach, self.estimate + reach),
            labelled=labelled,
            unlabelled=unlabelled,
        )
