"""What a span's attributes say, in the conventions of GenAI, OpenInference and MLflow."""

import re
from collections.abc import Iterator
from typing import Any

from ensemble_eval.readers import limits
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.traces.spans import (
    GRADER,
    LLM,
    PERSON,
    PROGRAM,
    RETRIEVER,
    TOOL,
    Score,
    decoded,
    first,
    mapping,
    text,
)

_KIND = (
    *("openinference.span.kind", "mlflow.spanType", "gen_ai.operation.name"),
    *("traceloop.span.kind", "llm.request.type"),
)
_KINDS = {
    **dict.fromkeys(["llm", "chat", "chat_model", "generate_content"], LLM),
    **dict.fromkeys(["completion", "text_completion"], LLM),
    **dict.fromkeys(["tool", "execute_tool"], TOOL),
    **dict.fromkeys(["retriever", "retrieval"], RETRIEVER),
    **dict.fromkeys(["evaluator", "guardrail"], GRADER),
}
# A list may be spread over attributes with numbers in their names, as in gen_ai.prompt.0.role.
_LISTS = {
    "input": ("llm.input_messages", "gen_ai.prompt"),
    "output": ("llm.output_messages", "gen_ai.completion", "retrieval.documents"),
}
_FIELDS = {
    "input": (
        *("gen_ai.input.messages", "gen_ai.prompt", "gen_ai.tool.call.arguments"),
        *("input.value", "mlflow.spanInputs", "traceloop.entity.input"),
    ),
    "output": (
        *("gen_ai.output.messages", "gen_ai.completion", "gen_ai.tool.call.result"),
        *("gen_ai.retrieval.documents", "output.value", "mlflow.spanOutputs"),
        "traceloop.entity.output",
    ),
    "instructions": ("gen_ai.system_instructions",),
}
_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "mlflow.llm.model")
_SCORES = ("evaluations", "annotations", "trace.evaluations", "trace.annotations")
_SCORERS = {"HUMAN": PERSON, "LLM": PROGRAM, "CODE": PROGRAM}
_CARRIES_CONTENT = ("gen_ai.client.inference.operation.details", "gen_ai.content.")
_NUMBERED = re.compile(r"([\w.]+?)\.(\d{1,6}\..+)")
_RENAMED = {
    **dict.fromkeys(["session.id", "gen_ai.conversation.id"], "session_id"),
    **{"user.id": "user_id", "tag.tags": "tags", "gen_ai.agent.name": "agent"},
}
_NO_METADATA = (
    *("gen_ai.", "llm.", "input.", "output.", "openinference.", "mlflow.", "traceloop.", "tool."),
    *("retrieval.", "graph.", "logfire.", "pydantic_ai.", "gcp.vertex.", "final_result"),
    *("http.", "url.", "network.", "server.", "client.", "user_agent.", "code.", "db."),
    *("telemetry.", "process.", "os.", "host.", "k8s.", "container.", "service.instance."),
)


def described(
    name: str, attributes: Record, events: list[tuple[str, Record]], resource: Record
) -> Record:
    """The fields of a ``Span`` that these fill."""
    for event, own in events:
        if event.startswith(_CARRIES_CONTENT):
            attributes = own | attributes
    lists, single = _lists(_without_redacted(attributes))
    fields = {field: first(single, *names) for field, names in _FIELDS.items()}
    fields |= {field: own for field, names in _LISTS.items() if (own := first(lists, *names))}
    stated = str(decoded(first(single, *_KIND)) or "").lower()
    model = str(decoded(first(single, *_MODEL)) or "")
    is_a_call = not stated and model and fields["input"] is not None
    kind = LLM if is_a_call else _KINDS.get(stated, "")
    if (finish := single.get("llm.finish_reason")) and lists.get("llm.output_messages"):
        fields["output"][0]["finish_reason"] = finish
    return fields | {
        "kind": kind,
        "name": text(single, "gen_ai.tool.name", "tool.name") or name,
        "model": model,
        "call_id": text(single, "gen_ai.tool.call.id", "tool_call.id", "tool.id"),
        "metadata": _metadata(resource | single),
        "scores": list(_scores(lists, events)),
    }


def _without_redacted(attributes: Record) -> Record:
    """OpenInference can hide texts. Messages that lack them are no conversation."""
    hidden = tuple(
        re.split(r"\.\d", key)[0]
        for key, value in attributes.items()
        if value == "__REDACTED__" and key.endswith((".value", ".content", ".text"))
    )
    return {key: value for key, value in attributes.items() if not key.startswith(hidden)}


def _lists(attributes: Record) -> tuple[Record, Record]:
    """The lists that were flattened, and the other attributes."""
    trees: Record = {}
    single = {}
    for key, value in attributes.items():
        if not (numbered := _NUMBERED.fullmatch(key)):
            single[key] = value
            continue
        *path, last = numbered[2].split(".", limits.NESTING)
        branch = trees.setdefault(numbered[1], {})
        for step in path:
            if not isinstance(branch.get(step), dict):
                branch[step] = {}
            branch = branch[step]
        branch.setdefault(last, value)
    return {name: _unflattened(tree) for name, tree in trees.items()}, single


def _unflattened(tree: Any) -> Any:
    """OpenInference names each item for what it is, as in ``0.message.role``."""
    if not isinstance(tree, dict):
        return tree
    if all(key.isdecimal() and len(key) < 7 for key in tree):
        items = (_unflattened(tree[key]) for key in sorted(tree, key=int))
        return [_unwrapped(item) for item in items]
    return {key: _unflattened(value) for key, value in tree.items()}


def _unwrapped(item: Any) -> Any:
    inner = next(iter(item.values())) if isinstance(item, dict) and len(item) == 1 else None
    return inner if isinstance(inner, dict) else item


def _metadata(attributes: Record) -> Record:
    found = {
        _RENAMED.get(key, key): value
        for key, value in attributes.items()
        if key in _RENAMED or not key.startswith(_NO_METADATA)
    }
    return mapping(found.pop("metadata", None)) | found


def _scores(lists: Record, events: list[tuple[str, Record]]) -> Iterator[Score]:
    for one in (one for name in _SCORES for one in lists.get(name, ()) if "name" in one):
        by = _SCORERS.get(text(one, "annotator_kind").upper(), "")
        yield Score(
            text(one, "name"), first(one, "score", "label"), by, "", text(one, "explanation")
        )
    for own in (own for event, own in events if event == "gen_ai.evaluation.result"):
        yield Score(
            text(own, "gen_ai.evaluation.name"),
            first(own, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label"),
            reasoning=text(own, "gen_ai.evaluation.explanation"),
            failed="error.type" in own,
        )
