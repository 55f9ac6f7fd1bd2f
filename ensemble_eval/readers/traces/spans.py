"""The one form of a span and of a score, whichever tool recorded them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ensemble_eval.errors import InputError
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.logs.log import number
from ensemble_eval.readers.records import parse
from ensemble_eval.readers.source import Source

LLM, TOOL, RETRIEVER, GRADER = "llm", "tool", "retriever", "grader"
"""The kinds of span that matter. What happens inside a grader is no part of the conversation."""

PERSON, PROGRAM = "person", "program"

WHOLE = ""
"""The id of the span that stands for what a tool records of the trace itself."""

_NOWHERE = Source("")
_YEAR_5000 = 1e11


class Score(NamedTuple):
    name: str
    value: Any
    by: str = ""
    """``PERSON``, ``PROGRAM``, or empty where the file does not say."""
    who: str = ""
    reasoning: str = ""
    time: float = 0
    failed: bool = False
    is_mean: bool = False
    """It may only sum up the trace's other scores of its name, and then gives way to them."""


class Span(NamedTuple):
    """A span, or some of its fields: records with one id are merged, by rising ``version``."""

    trace: str
    id: str = WHOLE
    parent: str = ""
    kind: str = ""
    name: str = ""
    start: float = 0
    end: float = 0
    input: Any = None
    output: Any = None
    instructions: Any = None
    """The system prompt, where it is not in the input."""
    model: str = ""
    call_id: str = ""
    error: str = ""
    expected: Any = None
    metadata: Mapping[str, Any] | None = None
    scores: Sequence[Score] = ()
    version: float = 0


def decoded(value: Any) -> Any:
    """What a string of JSON holds, however often it was encoded. Other text stays as it is."""
    while isinstance(value, str) and value[:1] in ("[", "{", '"'):
        try:
            value = parse(value, _NOWHERE, None)
        except InputError:
            break
    return None if isinstance(value, str) and value == "null" else value


def mapping(value: Any) -> dict[str, Any]:
    return found if isinstance(found := decoded(value), dict) else {}


def first(record: Mapping[str, Any], *names: str) -> Any:
    """The first of these fields that is filled."""
    for name in names:
        if (value := record.get(name)) is not None and value != "":
            return value
    return None


def text(record: Mapping[str, Any], *names: str) -> str:
    return "" if (value := first(record, *names)) is None else as_text(value)


def instant(value: Any) -> float:
    """Seconds since 1970, from a date or from a count of any unit. No zone means UTC."""
    if isinstance(value, str) and value and not value.replace(".", "", 1).isdecimal():
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise TypeError(f"{value[:40]!r} is no time") from None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if isinstance(value, list):  # JavaScript's seconds and nanoseconds
        return value[0] + value[1] / 1e9
    count = number(value)
    return next((count / unit for unit in (1, 1e3, 1e6, 1e9) if 0 <= count / unit < _YEAR_5000), 0)
