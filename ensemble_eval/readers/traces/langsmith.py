"""LangSmith: runs and feedback as its client lists them, and the posts and patches of its SDK."""

from collections.abc import Iterator

from ensemble_eval.readers.files import File
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.traces.exports import exported
from ensemble_eval.readers.traces.spans import (
    LLM,
    PERSON,
    PROGRAM,
    RETRIEVER,
    TOOL,
    Score,
    Span,
    first,
    instant,
    mapping,
    text,
)

_KINDS = {"llm": LLM, "tool": TOOL, "retriever": RETRIEVER}
# Both a program's scores and a user's thumbs come in through the API.
_SCORERS = {"app": PERSON, **dict.fromkeys(["model", "auto_eval", "evaluator"], PROGRAM)}
_SIGNS = (
    *({"run_type", name} for name in ("trace_id", "parent_run_id", "child_runs")),
    {"dotted_order"},
    {"feedback_source", "run_id"},
)


def matches(_: File, keys: set[str]) -> bool:
    return any(sign <= keys for sign in _SIGNS)


def spans(file: File) -> Iterator[Span]:
    for record in exported(file, "post", "patch", "runs", "feedback"):
        if "key" in record and "run_id" in record:
            run = text(record, "run_id")
            yield Span(text(record, "trace_id") or run, run, scores=[_score(record)])
        else:
            yield from _runs(record, "", "")


def _runs(run: Record, trace: str, parent: str) -> Iterator[Span]:
    extra = mapping(run.get("extra"))
    metadata = mapping(extra.get("metadata"))
    parent = text(run, "parent_run_id") or parent
    first_in_order = text(run, "dotted_order").partition(".")[0].partition("Z")[2]
    trace = text(run, "trace_id") or trace or first_in_order or parent or text(run, "id")
    means = [
        Score(name, stats["avg"], is_mean=True)
        for name, stats in mapping(run.get("feedback_stats")).items()
        if stats.get("avg") is not None
    ]
    yield Span(
        trace,
        str(run["id"]),
        parent,
        kind=_KINDS.get(text(run, "run_type"), ""),
        name=text(run, "name"),
        start=instant(run.get("start_time")),
        end=instant(run.get("end_time")),
        input=run.get("inputs") or None,
        output=run.get("outputs") or None,
        model=text(metadata, "ls_model_name"),
        call_id=text(extra, "tool_call_id"),
        error=text(run, "error") or "error" * (run.get("status") == "error"),
        metadata=metadata | ({"tags": run["tags"]} if run.get("tags") and not parent else {}),
        scores=[*means, *map(_score, run.get("feedback") or ())],
        version=instant(run.get("end_time")),
    )
    for child in run.get("child_runs") or ():
        yield from _runs(child, trace, str(run["id"]))


def _score(feedback: Record) -> Score:
    source = mapping(feedback.get("feedback_source"))
    by = _SCORERS.get(text(source, "type"), "")
    return Score(
        text(feedback, "key"),
        first(feedback, "score", "value"),
        by,
        text(source, "user_name", "user_id") if by == PERSON else "",
        text(feedback, "comment"),
        instant(first(feedback, "modified_at", "created_at")),
        failed=bool(mapping(feedback.get("extra")).get("error")),
    )
