"""A run's warnings, by where they are said."""

from collections.abc import Iterable

from ensemble_eval.estimation.arrays import VERDICTS_FAILED
from ensemble_eval.estimation.exact import CONTRADICTED
from ensemble_eval.estimation.notes import NO_LABELS
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.harness import DISAGREEMENT
from ensemble_eval.run.source import Source

# How the warnings begin after which a figure may be plainly wrong, and not just uncertain.
_GRAVE = (DISAGREEMENT, CONTRADICTED, "The labels contradict the judges", "The sampler failed")


def grave(result: Result) -> list[str]:
    return [warning for warning in result.warnings if warning.startswith(_GRAVE)]


def to_read_first(source: Source, result: Result, warnings: Iterable[str]) -> list[str]:
    """Those about the input, and the grave ones."""
    first = {*source.warnings, *source.vote_table.warnings, *grave(result)}
    return [text for text in warnings if text in first]


def not_said_otherwise(source: Source, result: Result) -> list[str]:
    """Less the one that the conclusion gives in its own words, and the count of failed verdicts
    where each judge's failures have a warning."""
    labelled = result.estimates["labels"].any() or result.exact
    imported = any(judge.source != "live" for judge in source.judges)
    return [
        text
        for text in result.warnings
        if (labelled or not text.startswith(NO_LABELS))
        and (imported or not text.endswith(VERDICTS_FAILED))
    ]
