"""What a judge is measured against: the labels, or else the other judges."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.calibration.data import mean_vote
from ensemble_eval.calibration.moments import Pairs
from ensemble_eval.calibration.shares import Array

FEWEST_LABELS = 10
"""With fewer labels than this, the other judges are the better measure."""


class Truth(NamedTuple):
    """Each row's supposed value (NaN if unknown) and weight, and the odds that it is mistaken."""

    value: Array
    weight: Array
    error_odds: Array

    def only(self, rows: Array) -> "Truth":
        return self._replace(value=np.where(rows, self.value, np.nan))

    def take(self, rows: Array) -> "Truth":
        return Truth(*(part[rows] for part in self))


class Reference(ABC):
    """The truth of some rows on one criterion."""

    name: str
    evidence: Evidence

    @abstractmethod
    def truth(self, *judges: int, clear: bool = True) -> Truth:
        """What to measure these judges against. ``clear`` leaves out the doubtful rows."""

    def about(self, judge: int) -> dict[str, Any]:
        """What every ``Bias`` that is measured here says of itself."""
        data = self.evidence
        return {"judge": data.judges[judge], "basis": self.name, "scaling": data.scaling}

    def on_one_scale(self, judge: int) -> Pairs | None:
        """The judge's votes beside the labels, if their means and spreads can be compared."""
        data = self.evidence
        if self.name != "labels" or not data.scaling.on_scale[judge]:
            return None
        return Pairs.of(data.votes[:, judge], data.label, data.weight, data.question)


class Labels(Reference):
    """The labelled rows, weighted by their chances of having been picked. There may be none."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence.take(~np.isnan(evidence.label))
        self.name = "labels" if len(self.evidence.row) else "none"

    def truth(self, *judges: int, clear: bool = True) -> Truth:
        label = self.evidence.label
        return Truth(label, self.evidence.weight, np.zeros(len(label)))


class Consensus(Reference):
    """The vote of the judges who are not being examined.

    A consensus makes mistakes of its own, and unevenly: among the answers of a strong model that
    it calls wrong, more are really right. A perfect judge would seem to favour that model. So
    each row carries the odds that its consensus is mistaken, if the judges err independently,
    and contrasts widen their intervals by all that such rows could explain.
    """

    name = "consensus"
    _CLEAR = 0.05
    """Rows with higher odds of a mistake are kept out of tests, unless the vote is unanimous."""

    def __init__(self, evidence: Evidence, routed: Collection[str] = ()) -> None:
        self.evidence = evidence
        # A later stage of a cascade sees only the rows on which the others are least reliable.
        self._voters = np.array([judge not in routed for judge in evidence.judges])
        votes = np.where(self._voters, evidence.votes, np.nan)
        self._cast = (~np.isnan(votes)).astype(float)
        self._signed = np.nan_to_num(2 * votes - 1)
        self._net, self._count = self._signed.sum(1), self._cast.sum(1)
        apart = 1 - np.eye(len(self._voters))
        self._overlap = self._cast.T @ self._cast * apart
        self._clashes = (self._overlap - self._signed.T @ self._signed * apart) / 2

    @property
    def exists(self) -> bool:
        return bool(self._overlap.any())

    def truth(self, *judges: int, clear: bool = True) -> Truth:
        out = list(judges)
        net = self._net - self._signed[:, out].sum(1)
        count = self._count - self._cast[:, out].sum(1)
        odds = self._odds(out) ** np.abs(net)
        known = (net != 0) & self._voters[out].all()
        if clear:
            known &= (odds <= self._CLEAR) | (np.abs(net) == count)
        return Truth(np.where(known, net > 0, np.nan), np.ones(len(net)), odds)

    def _odds(self, out: list[int]) -> float:
        """The odds that one of the remaining judges errs, from how often they disagree."""
        rest = np.delete(np.arange(len(self._voters)), out)
        among = np.ix_(rest, rest)
        if self._overlap[among].any():
            clash = (self._clashes[among].sum() + 2) / (self._overlap[among].sum() + 4)
            error = (1 - np.sqrt(max(1 - 2 * clash, 0))) / 2
        else:  # A lone witness may be to blame for every disagreement.
            error = min((self._clashes[rest].sum() + 1) / (self._overlap[rest].sum() + 2), 0.5)
        return float(error / (1 - error))


class MeanRating(Consensus):
    """The mean rating of the judges who are not being examined. It is never sure of a row."""

    def truth(self, *judges: int, clear: bool = True) -> Truth:
        others = self._voters & ~np.isin(np.arange(len(self._voters)), judges)
        value = mean_vote(self.evidence.votes[:, others & self._voters[list(judges)].all()])
        return Truth(value, np.ones(len(value)), np.ones(len(value)))
