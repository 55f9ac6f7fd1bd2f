"""What ``plan`` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.estimation.results import records
from ensemble_eval.judging.panel_files import write_panel
from ensemble_eval.readers.rubric import Rubric
from ensemble_eval.store import JudgeRecord, Stage

_AGREEMENT = ["agreement", "agreement_lower", "agreement_upper"]
PANEL = ["judges", "cascade", "description", "judging_cost", *_AGREEMENT]
POINT = ["judges", "cascade", "labels", "cost", "width", *PANEL[2:], "label_cost"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Plan:
    """Which judges and how many labels to use on a coming job. A width is upper less lower.

    On ratings a width is in points of the scale, and ``agreement`` is a correlation.

    Attributes:
        summary: The plan and its alternatives, in sentences.
        notes: What the plan assumes, and what the pilot could not show.
        chosen: The row of ``frontier`` that meets the goal, or None where nothing can.
        frontier: Cheapest first, each narrower than the last, up to the budget: ``judges``,
            ``cascade``, ``labels``, ``cost``, ``width``, ``description``, ``judging_cost``,
            ``label_cost`` and the cross-validated per-answer ``agreement`` with its ``_lower`` and
            ``_upper``.
        panels: The frontier of ``judging_cost`` against ``agreement``, whatever the labels.
        baselines: The columns of ``frontier`` under each ``name``: ``labels only``, ``best judge on
            everything`` and ``whole panel``.
        costs: ``judge``, its ``cost`` a row, and the ``source`` of that figure.
        size: The rows of the coming job.
    """

    summary: tuple[str, ...]
    notes: tuple[str, ...]
    chosen: dict[str, Any] | None
    frontier: pd.DataFrame
    panels: pd.DataFrame
    baselines: pd.DataFrame
    costs: pd.DataFrame
    size: int
    _records: tuple[JudgeRecord, ...] = field(default=())
    _rubric: Rubric | None = None
    _measures: str = ""

    @property
    def costs_known(self) -> bool:
        """Whether every judge has a price."""
        return bool((self.costs["source"] != "unknown").all())

    def save(self, path: str | Path) -> Path:
        """Write the chosen plan as a panel file, which ``score --panel`` runs.

        Args:
            path: Where to write it.

        Returns:
            The path.

        Raises:
            InputError: No plan meets the goal.
        """
        if self.chosen is None:
            raise InputError(f"There is no plan to write. {self.summary[0]}")
        judges = [judge for judge in self._records if judge.name in self.chosen["judges"]]
        stages = [
            Stage(tuple(stage["judges"]), tuple(stage["doubtful"]))
            for stage in self.chosen["cascade"] or ()
        ]
        return write_panel(path, judges, stages, self.summary[0], self._rubric, self._measures)

    def to_dict(self) -> dict[str, Any]:
        """Give what ``--json`` prints.

        Returns:
            Plain values, with ``None`` for missing ones.
        """
        tables = ("frontier", "panels", "baselines", "costs")
        return {
            "summary": list(self.summary),
            "notes": list(self.notes),
            "size": self.size,
            "chosen": self.chosen,
            **{name: records(getattr(self, name)) for name in tables},
        }

    def __repr__(self) -> str:
        return "\n".join([*self.summary, *self.notes])
