"""One criterion's rows, with every judge brought to the labels' scale, as 0 to 1."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.reference import Consensus, Labels, Reference, Truth
from ensemble_eval.calibration.moments import Pairs
from ensemble_eval.calibration.ratings.links import Judged
from ensemble_eval.calibration.shares import Array, mean_cast
from ensemble_eval.estimation.ratings.arrays import Ratings
from ensemble_eval.judges.criteria import Criterion

_TOO_FEW_LABELS = 10


class Others(Consensus):
    """The mean rating of the judges who are not being examined."""

    def truth(self, *judges: int, clear: bool = True) -> Truth:
        others = self._voters & ~np.isin(np.arange(len(self._voters)), judges)
        value = mean_cast(self.evidence.votes[:, others & self._voters[list(judges)].all()])
        return Truth(value, np.ones(len(value)), np.zeros(len(value)))


@dataclass(frozen=True, kw_only=True, eq=False)
class View:
    scale: Criterion
    data: Evidence
    """Its ``stated`` are the judges' own numbers. In its ``votes``, a judge on another scale has
    the labels' mean and deviation, and rises with them."""
    on_scale: Array
    backwards: Array
    routed: tuple[str, ...]

    @property
    def span(self) -> float:
        return self.scale.high - self.scale.low

    def in_units(self, values: Array) -> Array:
        return self.scale.low + self.span * values

    @cached_property
    def reference(self) -> Reference | None:
        labelled, others = ~np.isnan(self.data.label), Others(self.data, self.routed)
        if labelled.sum() < _TOO_FEW_LABELS and others.exists:
            return others
        return Labels(self.data.take(labelled)) if labelled.any() else None

    @property
    def has_labels(self) -> bool:
        return isinstance(self.reference, Labels)

    def pairs(self, judge: int, stated: bool = False) -> Pairs:
        """A judge beside the reference. The ``rows`` are those of the reference's evidence."""
        reference = self.reference or Labels(self.data)
        data, truth = reference.evidence, reference.truth(judge)
        values = (data.stated if stated else data.votes)[:, judge]
        return Pairs.of(values, truth.value, truth.weight, data.question)


def views(ratings: Ratings, data: Evidence, routed: tuple[str, ...]) -> list[View]:
    """``data`` may be a sample of the rows. A criterion keeps only the judges that it has."""
    column = pd.Index(ratings.arrangement.judges).get_indexer(data.judges)
    backwards = Judged.of(ratings.rated, ratings.sample).backwards
    data, found = replace(data, label=ratings.agreed.label[data.row]), []
    for number, scale in enumerate(ratings.scales):
        own = data.take(ratings.rated.row_criterion[data.row] == number)
        if not (seen := own.status.any(axis=(0, 2))).any():
            continue
        # A judge that never voted has no column, and takes the False that is put at the end.
        on_scale, turned = (
            np.append(flags[number], False)[column[seen]] for flags in (ratings.on_scale, backwards)
        )
        stated, (tasks, task) = own.stated[:, seen], np.unique(own.task, return_inverse=True)
        votes = (stated - scale.low) / (scale.high - scale.low)
        like = mean_cast(votes[:, on_scale])
        if np.isfinite(own.label).sum() >= _TOO_FEW_LABELS:
            like = own.label
        else:
            turned = _against_the_rest(stated) & ~on_scale
        matched = _matched(np.where(turned, -stated, stated), like)
        own = replace(
            own,
            judges=tuple(np.array(own.judges, object)[seen]),
            tasks=tuple(own.tasks[one] for one in tasks),
            task=task,
            status=own.status[:, seen],
            ballots=own.ballots[:, seen],
            stated=stated,
            votes=np.where(on_scale, votes, matched),
        )
        found.append(
            View(scale=scale, data=own, on_scale=on_scale, backwards=turned, routed=routed)
        )
    return found


def _against_the_rest(values: Array) -> Array:
    """The judges whose numbers fall as those of most others rise."""
    signs = np.sign(np.nan_to_num(pd.DataFrame(values).corr().to_numpy()).round(1))
    return signs.sum(axis=1) < 0


def _matched(values: Array, like: Array) -> Array:
    """Each column with the mean and the deviation of ``like``, or else of ordinary ratings."""
    like = like[~np.isnan(like)]
    mean, deviation = (like.mean(), like.std()) if len(np.unique(like)) > 1 else (0.5, 0.25)
    centred = values - mean_cast(values.T)
    return mean + deviation * centred / np.maximum(np.sqrt(mean_cast(centred.T**2)), 1e-12)
