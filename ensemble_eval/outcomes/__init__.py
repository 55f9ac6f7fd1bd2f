"""The kinds of outcome that a run can estimate. Each module here that sets ``OUTCOME`` adds one."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from ensemble_eval.outcomes.base import Outcome
from ensemble_eval.readers.schemas import is_checklist

__all__ = ["OUTCOMES", "Outcome", "outcome_of"]

_modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
OUTCOMES: dict[str, Outcome] = {
    module.OUTCOME.kind: module.OUTCOME for module in _modules if "OUTCOME" in vars(module)
}
"""By the name under which runs and profiles store them."""


def outcome_of(table: Any) -> Outcome:
    """The outcome of a table of rows, verdicts or estimates, by the systems that it names.

    Never ratings: their scale must be stated, and without one ``criterion`` is a column like any,
    unless a ``weight`` beside it makes the table one of checklists.
    """
    columns = set(getattr(table, "columns", ()))
    if is_checklist(columns):
        return OUTCOMES["checklist"]
    named = (
        outcome
        for outcome in OUTCOMES.values()
        if set(outcome.systems) <= columns and not outcome.facets
    )
    return max(named, key=lambda outcome: len(outcome.systems), default=OUTCOMES["score"])
