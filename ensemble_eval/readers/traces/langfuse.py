"""Langfuse: a trace with its observations and scores, or the exports that hold each apart."""

from collections.abc import Iterator

from ensemble_eval.readers import ratings, values
from ensemble_eval.readers.files import File
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.traces.exports import exported
from ensemble_eval.readers.traces.spans import (
    GRADER,
    LLM,
    PERSON,
    PROGRAM,
    RETRIEVER,
    TOOL,
    WHOLE,
    Score,
    Span,
    first,
    instant,
    mapping,
    text,
)

_KINDS = {
    **{"GENERATION": LLM, "TOOL": TOOL, "RETRIEVER": RETRIEVER},
    **dict.fromkeys(["EVALUATOR", "GUARDRAIL"], GRADER),
}
# Both a program's scores and a user's thumbs come in through the API.
_SCORERS = {"ANNOTATION": PERSON, "EVAL": PROGRAM}
_TRACE, _START = ("traceId", "trace_id"), ("startTime", "start_time")
_COLUMNS = {
    "session_id": ("sessionId", "session_id"),
    "user_id": ("userId", "user_id"),
    **{name: (name,) for name in ("environment", "release", "version", "tags")},
}
_OF_OPENTELEMETRY = ("attributes", "resourceAttributes", "scope")
_SIGNS = (
    *({"observations", name} for name in ("startTime", "htmlPath", "html_path")),
    {"traceId", "parentObservationId"},
    {"trace_id", "parent_observation_id"},
    {"traceId", "dataType", "source"},
    {"trace_id", "data_type", "source"},
    {"id", "timestamp", "bookmarked", "public"},
)


def matches(_: File, keys: set[str]) -> bool:
    return any(sign <= keys for sign in _SIGNS)


def spans(file: File) -> Iterator[Span]:
    for record in exported(file, "data"):
        if "source" in record and "type" not in record:
            yield from _scored(record, text(record, *_TRACE), file)
        elif first(record, *_START):
            yield _span(record, text(record, *_TRACE), text(record, "id"))
        else:
            yield from _whole(record, file)


def _whole(record: Record, file: File) -> Iterator[Span]:
    """A download has the observations twice, once without their texts. A list has only ids."""
    parts = [record["trace"], record] if isinstance(record.get("trace"), dict) else [record]
    trace = text(parts[0], "id")
    yield _span(parts[0], trace, WHOLE)
    for part in parts:
        for one in part.get("observations") or ():
            if isinstance(one, dict):
                yield _span(one, trace, text(one, "id"))
        for one in part.get("scores") or ():
            if isinstance(one, dict):
                yield from _scored(one, trace, file)
            else:
                file.source.warn("its scores are only ids. Give the export of the scores with it.")


def _span(record: Record, trace: str, name: str) -> Span:
    own = {column: first(record, *names) for column, names in _COLUMNS.items()}
    stated = mapping(record.get("metadata"))
    failed = name != WHOLE and record.get("level") == "ERROR"  # a trace's is that of any part
    return Span(
        trace,
        name,
        parent=text(record, "parentObservationId", "parent_observation_id"),
        kind=_KINDS.get(text(record, "type").upper(), ""),
        name=text(record, "name"),
        start=instant(first(record, *_START, "timestamp")),
        end=instant(first(record, "endTime", "end_time")),
        input=record.get("input"),
        output=record.get("output"),
        model=text(record, "model", "providedModelName", "provided_model_name"),
        error=text(record, "statusMessage", "status_message") or "error" if failed else "",
        metadata={key: value for key, value in stated.items() if key not in _OF_OPENTELEMETRY}
        | {column: value for column, value in own.items() if value},
        version=instant(first(record, "updatedAt", "updated_at")),
    )


def _scored(record: Record, trace: str, file: File) -> Iterator[Span]:
    if not trace:
        file.source.warn("scores of whole sessions or runs were left out, as a row is one trace.")
        return
    value, word = record.get("value"), text(record, "stringValue", "string_value")
    # A category's number means something only where a configuration gave it one.
    if word and (
        values.reads_as(ratings.rating, word) or not first(record, "configId", "config_id")
    ):
        value = word
    score = Score(
        text(record, "name"),
        value,
        _SCORERS.get(text(record, "source"), ""),
        text(record, "authorUserId", "author_user_id"),
        text(record, "comment"),
        instant(record.get("timestamp")),
    )
    yield Span(trace, text(record, "observationId", "observation_id"), scores=[score])
