"""OpenTelemetry: OTLP JSON, Tempo's exports, and spans as the SDKs print them."""

import base64
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from ensemble_eval.readers.files import File
from ensemble_eval.readers.records import JsonStream, Record, json_stream
from ensemble_eval.readers.traces.attributes import described
from ensemble_eval.readers.traces.exports import exported
from ensemble_eval.readers.traces.spans import Span, first, instant, text

_REQUESTS = {"resourceSpans", "resource_spans", "batches"}
_GROUPS = {*_REQUESTS, "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "trace"}
_TRACE, _ID = ("traceId", "trace_id"), ("spanId", "span_id", "id")
_PARENT = ("parentSpanId", "parent_span_id", "parent_id", "parentId")
_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{11}=")


def matches(_: File, keys: set[str]) -> bool:
    wanted = (_TRACE, _ID[:2], _START, ["attributes"])
    return not any(keys.isdisjoint(names) for names in wanted) or "resourceSpans" in keys


def spans(file: File) -> Iterator[Span]:
    if file.kind == "json" and any(f'"{key}"' in file.head()[:200] for key in _REQUESTS):
        with json_stream(file) as stream:
            file.source.unit, numbers = "span", count(1)
            while stream.peek():
                yield from _walk(stream, {}, file, numbers)
    else:
        for record in exported(file, "spans", "data"):
            yield span(record, _attributes(record.get("resource") or {}))


def _walk(
    stream: JsonStream, resource: Record, file: File, numbers: Iterator[int]
) -> Iterator[Span]:
    """One request may hold a whole export, so only a span at a time is parsed."""
    if stream.peek() == "[":
        for _ in stream.entries():
            yield from _walk(stream, resource, file, numbers)
        return
    for key in stream.members():
        if key == "resource":
            resource = _attributes(stream.value() or {})
        elif key == "spans" and stream.peek() == "[":
            for _, record, size in stream.elements():
                file.source.place = next(numbers), size
                yield span(record, resource)
        elif key in _GROUPS and stream.peek() in ("[", "{"):
            yield from _walk(stream, resource, file, numbers)
        else:
            stream.skip()


def span(record: Record, resource: Record) -> Span:
    ids = record.get("context") or record
    attributes = _attributes(record)
    if "span_kind" in record:  # Phoenix takes it out of the attributes
        attributes.setdefault("openinference.span.kind", record["span_kind"])
    events = [(text(event, "name"), _attributes(event)) for event in record.get("events") or ()]
    return Span(
        trace=hexadecimal(text(ids, *_TRACE)),
        id=hexadecimal(text(ids, *_ID)),
        parent=hexadecimal(text(record, *_PARENT) or text(ids, *_PARENT)),
        start=instant(first(record, *_START)),
        end=instant(first(record, *_END)),
        error=_error(record),
        **described(text(record, "name"), attributes, events, resource),
    )


def hexadecimal(name: str) -> str:
    """An id as OTLP asks for it. Protobuf's own JSON has base64, and Python prints 0x."""
    return base64.b64decode(name).hex() if _BASE64.fullmatch(name) else name.removeprefix("0x")


def _error(record: Record) -> str:
    status = record["status"] if isinstance(record.get("status"), dict) else record
    code = text(status, "code", "status_code", "status").upper()
    failed = code == "2" or code.endswith("ERROR")
    return text(status, "message", "description", "status_message") or "error" if failed else ""


def _attributes(owner: Record) -> Record:
    given = owner.get("attributes") or {}
    return _pairs(given) if isinstance(given, list) else dict(given.items())


def _pairs(pairs: list[Record]) -> Record:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs}


def _value(typed: Record) -> Any:
    for kind, value in typed.items():
        if kind.startswith("array"):
            return list(map(_value, value.get("values") or ()))
        return _pairs(value.get("values") or []) if kind.startswith("kvlist") else value
    return None
