"""The kinds of outcome that a run can estimate. Each module here that sets ``OUTCOME`` adds one."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.outcomes.base import Outcome
from ensemble_eval.readers import is_a_checklist
from ensemble_eval.readers.schemas import is_checklist
from ensemble_eval.tables import MEASURES, WEIGHT

__all__ = ["OUTCOMES", "Outcome", "measuring", "outcome_of", "stated_measure"]

_modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
OUTCOMES: dict[str, Outcome] = {
    module.OUTCOME.kind: module.OUTCOME for module in _modules if "OUTCOME" in vars(module)
}
"""By the name under which runs and profiles store them."""


def measuring(measure: str, who: object = "A judge") -> Outcome:
    """The outcome of judges that say they measure this. With nothing said, right and wrong."""
    known = {outcome.measures: outcome for outcome in OUTCOMES.values() if outcome.measures}
    if measure and measure not in known:
        raise InputError(
            f"{who} says that it measures {measure!r}. Use {', '.join(map(repr, known))}, or "
            "leave that out where the verdicts say whether an answer is right."
        )
    return known.get(measure, OUTCOMES["score"])


def stated_measure(table: Any) -> str:
    """What a table of verdicts says that they measure. Any other word there is mere data."""
    if MEASURES not in getattr(table, "columns", ()):
        return ""
    known = [outcome.measures for outcome in OUTCOMES.values() if outcome.measures]
    return next((name for name in known if table[MEASURES].isin([name]).any()), "")


def outcome_of(table: Any, answers: Any = None) -> Outcome:
    """The outcome of a table of rows, verdicts or estimates, by the systems that it names.

    Never ratings: their scale must be stated, and without one ``criterion`` is a column like any,
    unless a ``weight`` beside it or in the ``answers`` makes the table one of checklists.
    """
    columns = set(getattr(table, "columns", ()))
    is_listed = isinstance(answers, pd.DataFrame) and is_a_checklist(answers)
    if is_checklist(columns | {WEIGHT} if is_listed else columns):
        return OUTCOMES["checklist"]
    if measure := stated_measure(table):
        return measuring(measure)
    named = (
        outcome
        for outcome in OUTCOMES.values()
        if set(outcome.systems) <= columns and not (outcome.facets or outcome.measures)
    )
    return max(named, key=lambda outcome: len(outcome.systems), default=OUTCOMES["score"])
