"""Small records in each tracing tool's layout."""

import json


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def span(name, start, end, parent="root", trace="t", kind="CHAIN", error=False, **attributes):
    """An OpenInference span in a flat list. ``given`` and ``gave`` are its input and output."""
    for ours, theirs in (("given", "input.value"), ("gave", "output.value")):
        if (value := attributes.pop(ours, None)) is not None:
            attributes[theirs] = value if isinstance(value, str) else json.dumps(value)
    return {
        "trace_id": trace,
        "span_id": name,
        "parent_span_id": None if name == "root" else parent,
        "name": name.rstrip("0123456789"),
        "start_time": 1_772_445_600 + start,
        "end_time": 1_772_445_600 + end,
        "status": {"code": "ERROR" if error else "OK"},
        "attributes": {"openinference.span.kind": kind, **attributes},
    }


def call(name, start, given, gave, **more):
    return span(name, start, start + 1, kind="LLM", given=given, gave=gave, **more)


def langfuse(number, *scores, **more):
    """Each score is its name, its value, its source and perhaps its author."""
    time = f"2026-03-{1 + number % 28:02}T10:00:00.000Z"
    generation = {"id": "g", "type": "GENERATION", "startTime": time, "model": f"m{number % 2}"}
    return {
        "id": f"t{number}",
        "timestamp": time,
        "observations": [generation | {"input": [user(f"q{number}")], "output": said("a")}],
        "scores": [
            dict(zip(["name", "value", "source", "authorUserId"], one, strict=False))
            for one in scores
        ],
        **more,
    }


def outline(messages):
    """Each turn in a few words: a text, the tools that it calls, or a result after an arrow."""
    return [
        "+".join(one["function"]["name"] + "()" for one in turn.get("tool_calls", ()))
        or "-> " * (turn["role"] == "tool") + turn["content"]
        for turn in messages
    ]
