"""All that a report says about a run. A part that cannot be computed gives its reason instead."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from ensemble_eval.auditing import Audit, audit
from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.estimation.boards import Board
from ensemble_eval.estimation.results import Result
from ensemble_eval.planning import Plan, plan
from ensemble_eval.run.gate import Gate, stored_gate
from ensemble_eval.run.source import Source, open_run, open_source
from ensemble_eval.store import Run
from ensemble_eval.views import history
from ensemble_eval.views.conclusion import Conclusion, conclude
from ensemble_eval.views.disputes import Disputes, find_disputes

Part = TypeVar("Part")

# Planning takes about 10 ms for each model on each task.
_MOST_CELLS_PLANNED_QUICKLY = 200


@dataclass
class Contents:
    source: Source
    result: Result
    conclusion: Conclusion
    quick: bool = False
    """Leave out the cost plan of a run that has very many models and tasks."""
    gate: Gate | None = None
    reasons: dict[str, str] = field(default_factory=dict)
    """Why ``audit``, ``plan`` or ``disputes`` is missing."""

    @classmethod
    def of(cls, run: Run | str | Path) -> "Contents":
        source = open_run(run)
        result = source.calibrate()
        gate = stored_gate(source, result)
        return cls(source, result, conclude(source, result, gate), gate=gate)

    @property
    def run(self) -> Run:
        assert self.source.run
        return self.source.run

    @property
    def boards(self) -> list[Board]:
        return self.conclusion.boards

    @cached_property
    def changes(self) -> list[history.Change]:
        return history.changes(self.source, self.result, self.gate.baseline if self.gate else None)

    @cached_property
    def audit(self) -> Audit | None:
        # Without judges there is nothing for its charts, and open_source says so.
        return self._attempt(
            "audit", lambda: audit(open_source(self.source, None, None), result=self.result)
        )

    @cached_property
    def plan(self) -> Plan | None:
        return self._attempt("plan", self._plan)

    @cached_property
    def disputes(self) -> Disputes | None:
        return self._attempt("disputes", lambda: find_disputes(self.source, self.result))

    def _plan(self) -> Plan:
        verdicts, _ = self.source.arrangement.sources["verdicts"]
        if not any(
            name in verdicts and verdicts[name].notna().any() for name in ("cost", "seconds")
        ):
            raise InputError(
                "The judges' costs are not known. Give their verdicts a cost column, "
                "or state the costs to ensemble-eval plan."
            )
        if self.quick and len(self.result.estimates) > _MOST_CELLS_PLANNED_QUICKLY:
            raise InputError(
                "With so many models and tasks it takes a while: ensemble-eval report adds it."
            )
        return plan(self.source)

    def _attempt(self, part: str, compute: Callable[[], Part]) -> Part | None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", EnsembleEvalWarning)  # the result has them already
                return compute()
        except InputError as error:
            self.reasons[part] = str(error)
        except Exception as error:  # the scores are worth a report even so
            self.reasons[part] = f"It could not be computed ({type(error).__name__}: {error})."
            message = f"The report has no {part}. {self.reasons[part]}"
            warnings.warn(message, EnsembleEvalWarning, stacklevel=2)
        return None
