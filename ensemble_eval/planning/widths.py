"""The mean width of a job's intervals under a design, for a range of label counts."""

from dataclasses import dataclass, replace

import numpy as np

from ensemble_eval.calibration.forecast import Forecast
from ensemble_eval.calibration.shares import Array
from ensemble_eval.charts.wording import SHARES, Units
from ensemble_eval.estimation.profiles import find_profile
from ensemble_eval.planning.designs import Design
from ensemble_eval.planning.pilot import Pilot
from ensemble_eval.run.source import Source

_FORECASTS = 8


@dataclass(frozen=True, kw_only=True)
class Job:
    size: int
    """Answers or comparisons, over all models and tasks."""
    label_cost: float
    level: float
    target: str
    units: Units = SHARES

    def reach(self, width: float) -> str:
        return f"±{self.units.size(width / 2)}"


def label_counts(cells: int, size: int) -> Array:
    """The numbers of labels to forecast for, from the fewest that make sense to one a row."""
    fewest = min(max(10, 2 * cells), size)
    return np.unique(np.geomspace(fewest, size, _FORECASTS).round().astype(int))


class Widths:
    """One design's. Each is a mean over the cells, in the points of their own scales."""

    def __init__(self, source: Source, pilot: Pilot, job: Job, design: Design) -> None:
        vote_table, profile = source.vote_table, source.profile
        names, prior = [vote_table.judges[judge] for judge in design.judges], None
        if profile is None or set(names) & set(profile.judges):
            prior, _ = find_profile(replace(vote_table, judges=names), profile)
        self.forecast = Forecast(design.asks(pilot.votes), prior)
        self._span = abs(vote_table.ends(pilot.votes.cells.criterion[self.forecast.cells])[1])
        self._job = job.size / len(pilot.votes.cell), job.level, job.target

    def with_judges(self, labels: int) -> float:
        return float(np.mean(self._span * self.forecast.widths(labels, *self._job)))

    def labels_alone(self, labels: int) -> float:
        return float(np.mean(self._span * self.forecast.labels_alone(labels, *self._job)))
