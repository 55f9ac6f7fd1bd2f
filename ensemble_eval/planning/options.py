"""What a design would cost on the coming job, and how wide its intervals would be."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from ensemble_eval.calibration.shares import Array, Interval
from ensemble_eval.planning.agreement import Correlation, Decisions
from ensemble_eval.planning.designs import Design
from ensemble_eval.planning.pilot import Pilot
from ensemble_eval.planning.search import Optimism
from ensemble_eval.planning.widths import Job, Widths, label_counts
from ensemble_eval.run.source import Source

_ONE_DEVIATION = 0.683
NO_JUDGE: dict[str, Any] = {
    "judges": [],
    "cascade": None,
    "description": "no judge",
    "judging_cost": 0.0,
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Option:
    """One design, with any number of labels. Without a design, the labels are all there is."""

    design: Design | None
    facts: dict[str, Any]
    """The columns that do not depend on the number of labels."""
    job: Job
    counts: Array
    widths: Array
    """The forecast at each of ``counts``, which run from the fewest labels to all the rows."""
    width_without_labels: float | None = None

    def width(self, labels: Any) -> Array:
        if len(self.counts) == 1:
            return np.full(np.shape(labels), self.widths[0])
        # Variances are smooth to the end, where widths on exactly these answers drop to zero.
        curve = PchipInterpolator(np.log(self.counts), self.widths**2)
        return np.sqrt(curve(np.log(labels)).clip(0, None))

    def point(self, labels: int, width: float | None = None) -> dict[str, Any]:
        """A row of the frontier."""
        if width is None:
            width = float(self.width(labels)) if labels else self.width_without_labels
        label_cost = labels * self.job.label_cost
        cost = self.facts["judging_cost"] + label_cost
        return self.facts | {
            "labels": labels,
            "cost": cost,
            "width": width,
            "label_cost": label_cost,
        }

    def points(self, counts: Array) -> list[dict[str, Any]]:
        priced = map(self.point, counts.tolist(), self.width(counts).tolist())
        return [*([self.point(0)] if self.width_without_labels else []), *priced]

    def cheapest_for(self, width: float) -> dict[str, Any] | None:
        if self.width_without_labels and self.width_without_labels <= width:
            return self.point(0)
        counts = np.unique(np.geomspace(self.counts[0], self.counts[-1], 2000).round().astype(int))
        enough = counts[self.width(counts) <= width]
        return self.point(int(enough[0])) if len(enough) else None

    def best_for(self, budget: float) -> dict[str, Any] | None:
        left, price = budget - self.facts["judging_cost"], self.job.label_cost
        labels = int(min(left / price + 1e-9, self.job.size)) if price else self.job.size
        choices = [labels] if labels >= self.counts[0] else []
        choices += [0] if self.width_without_labels else []
        points = [self.point(count) for count in choices if left >= 0]
        return min(points, key=lambda point: point["width"], default=None)


def facts_of(
    design: Design, names: Sequence[str], pilot: Pilot, costs: Array, agreement: Interval
) -> dict[str, Any]:
    """``costs`` are each judge's for the whole job."""
    shares = design.play(pilot.votes.value)[1].mean(1)
    calls = design.calls(pilot.votes.value, pilot.applies).mean(0)
    cascade = [
        {"judges": list(stage.judges), "doubtful": list(stage.doubtful), "share": float(part)}
        for stage, part in zip(design.cascade(names), shares, strict=False)
    ]
    return {
        "judges": [names[judge] for judge in design.judges],
        "cascade": cascade or None,
        "description": design.describe(names, shares.tolist()),
        "judging_cost": float(calls @ costs[design.judges]),
        **agreement.columns("agreement"),
    }


def less_optimism(widths: Array, optimism: Optimism) -> Array:
    """With every row labelled the judges play no part. The rest of the variance is theirs, and
    grows by the optimism of having chosen them."""
    theirs = (widths**2 - widths[-1] ** 2).clip(0, None)
    return np.sqrt(widths**2 + (optimism.variance - 1) * theirs)


class Forecaster:
    """Prices designs on one pilot, for one job."""

    def __init__(self, source: Source, pilot: Pilot, costs: Array, job: Job) -> None:
        self._source, self._pilot, self._costs, self._job = source, pilot, costs, job
        self._counts = label_counts(len(pilot.votes.cells), job.size)
        self.fewest = int(self._counts[0])
        self.measure = (Decisions if pilot.votes.family.probabilities else Correlation)(pilot)

    def option(self, design: Design, optimism: Optimism) -> Option:
        pilot, job, names = self._pilot, self._job, self._source.vote_table.judges
        widths = Widths(self._source, pilot, job, design)
        agreement = self.measure.agreement(design, optimism, job.level)
        return Option(
            design=design,
            facts=facts_of(design, names, pilot, self._costs * job.size, agreement),
            job=job,
            counts=self._counts,
            widths=less_optimism(np.array([*map(widths.with_judges, self._counts)]), optimism),
            width_without_labels=widths.with_judges(0) if self._unbiased(design, widths) else None,
        )

    def _unbiased(self, design: Design, widths: Widths) -> bool:
        """Whether the pilot shows a bias within the allowance that a run without labels makes.

        That allowance is the same for a poor judge as for a good one, so the width cannot tell.
        """
        bias, forecast = self.measure.bias(design), widths.forecast
        if bias is None or not self._pilot.has_labels:
            return bias is not None and design == self._pilot.as_run
        # The noise of few labels stays in, so that a doubtful case is refused.
        squares = (bias[forecast.cells] / forecast.prior_widths(_ONE_DEVIATION) * 2) ** 2
        return bool(np.nansum(squares) < np.isfinite(squares).sum())

    def labels_only(self) -> Option:
        widths = Widths(self._source, self._pilot, self._job, self._pilot.as_run)
        found = np.array([*map(widths.labels_alone, self._counts)])
        return Option(design=None, facts=NO_JUDGE, job=self._job, counts=self._counts, widths=found)
