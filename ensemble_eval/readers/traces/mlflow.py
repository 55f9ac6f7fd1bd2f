"""MLflow: ``Trace.to_json``, or the table of ``search_traces``. The spans are OpenTelemetry's."""

from collections.abc import Iterator

from ensemble_eval.readers.files import File
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.traces import otel
from ensemble_eval.readers.traces.exports import exported
from ensemble_eval.readers.traces.spans import (
    PERSON,
    PROGRAM,
    Score,
    Span,
    first,
    instant,
    mapping,
    text,
)

_SCORERS = {"HUMAN": PERSON, **dict.fromkeys(["LLM_JUDGE", "AI_JUDGE", "CODE"], PROGRAM)}
_RENAMED = {"mlflow.trace.session": "session_id", "mlflow.trace.user": "user_id"}
_SIGNS = (
    {"info", "trace_location"},
    {"info", "request_id", "timestamp_ms"},
    {"trace", "trace_metadata", "request_time"},
)


def matches(_: File, keys: set[str]) -> bool:
    return any(sign <= keys for sign in _SIGNS)


def spans(file: File) -> Iterator[Span]:
    for record in exported(file, "traces"):
        whole = mapping(record.get("trace")) or record
        info = whole["info"]
        trace = text(info, "trace_id", "request_id")
        assessments = info.get("assessments") or ()
        stated = mapping(first(info, "trace_metadata", "request_metadata"))
        expected = [
            one["expectation"].get("value")
            for one in assessments
            if "expectation" in one and _name(one) == "expected_response" and one.get("valid", True)
        ]
        yield Span(
            trace,
            start=instant(first(info, "request_time", "timestamp_ms")),
            error="error" * (text(info, "state", "status") == "ERROR"),
            expected=expected or None,
            metadata={
                _RENAMED.get(key, key): value
                for key, value in (stated | mapping(info.get("tags"))).items()
                if key in _RENAMED or not key.startswith("mlflow.")
            },
            scores=[_score(one) for one in assessments if _counts(one)],
        )
        for span in whole["data"].get("spans") or ():
            yield otel.span(span, {})._replace(trace=trace, metadata=None)


def _name(assessment: Record) -> str:
    return text(assessment, "assessment_name", "name")


def _counts(assessment: Record) -> bool:
    """A verdict that was overridden is marked invalid, but is still what that judge said."""
    return "feedback" in assessment and (
        assessment.get("valid", True) or _score(assessment).by != PERSON
    )


def _score(assessment: Record) -> Score:
    source, feedback = assessment.get("source") or {}, assessment["feedback"] or {}
    return Score(
        _name(assessment),
        feedback.get("value"),
        _SCORERS.get(text(source, "source_type"), ""),
        text(source, "source_id"),
        text(assessment, "rationale"),
        instant(assessment.get("create_time")),
        failed=bool(feedback.get("error")),
    )
