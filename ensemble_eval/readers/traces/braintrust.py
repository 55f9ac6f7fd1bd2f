"""Braintrust: the rows of a project's logs or of an experiment, which are a span each."""

from collections.abc import Iterator

from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import number
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.traces.exports import exported
from ensemble_eval.readers.traces.spans import (
    GRADER,
    LLM,
    PERSON,
    PROGRAM,
    TOOL,
    Score,
    Span,
    instant,
    mapping,
    text,
)

_KINDS = {
    **{"llm": LLM, "tool": TOOL},
    **dict.fromkeys(["score", "review", "classifier", "facet", "automation"], GRADER),
}
_SCORERS = {"review": PERSON, "score": PROGRAM}


def matches(_: File, keys: set[str]) -> bool:
    return {"root_span_id", "span_id"} <= keys


def spans(file: File) -> Iterator[Span]:
    for row in exported(file, "events", "data"):
        attributes, metrics = mapping(row.get("span_attributes")), mapping(row.get("metrics"))
        kind, metadata = text(attributes, "type"), mapping(row.get("metadata"))
        version = number(row.get("_xact_id") or 0)
        yield Span(
            text(row, "root_span_id"),
            text(row, "span_id"),
            parent=str((row.get("span_parents") or [""])[0]),
            kind=GRADER if attributes.get("purpose") == "scorer" else _KINDS.get(kind, ""),
            name=text(attributes, "name"),
            start=instant(metrics.get("start") or row.get("created")),
            end=instant(metrics.get("end")),
            input=row.get("input"),
            output=row.get("output"),
            instructions=metadata.get("instructions") if kind == "llm" else None,
            model=text(metadata, "model") or text(row, "model"),
            error=text(row, "error"),
            expected=row.get("expected"),
            metadata=metadata | ({"tags": row["tags"]} if row.get("tags") else {}),
            scores=[
                _score(name, value, kind, row, version)
                for name, value in mapping(row.get("scores")).items()
            ],
            version=version,
        )


def _score(name: str, value: object, kind: str, row: Record, version: float) -> Score:
    """A score on the application's own span is a person's if it was set on Braintrust's site."""
    edits = [
        edit
        for edit in row.get("audit_data") or ()
        if edit.get("source") == "app" and _sets(mapping(edit.get("audit_data")), name)
    ]
    who = text(mapping(edits[-1].get("metadata")), "user_id") if edits else ""
    by = PERSON if edits else _SCORERS.get(kind, "")
    if kind == "review":
        who = who or text(mapping(row.get("metadata")), "user_id")
    return Score(name, value, by, who, time=version, is_mean=not by)


def _sets(change: Record, name: str) -> bool:
    path = change.get("path")
    return path == ["scores", name] or (path == ["scores"] and name in mapping(change.get("to")))
