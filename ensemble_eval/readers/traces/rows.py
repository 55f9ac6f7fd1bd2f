"""One tool's traces as tables of answers, with a column for each thing to slice by."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import pandas as pd

from ensemble_eval.messages import counted, listing, shown
from ensemble_eval.readers.cells import as_references, as_text
from ensemble_eval.readers.conversations import SYSTEM
from ensemble_eval.readers.inputs import Input
from ensemble_eval.readers.keys import TEXTS
from ensemble_eval.readers.logs.log import laid_out
from ensemble_eval.readers.records import Numbered, Record, batches, frame
from ensemble_eval.readers.schemas import FIELDS, Schema, plain
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.traces.conversation import NO_MODEL, NO_TEXT, Conversation, conversation
from ensemble_eval.readers.traces.roles import Roles, Survey
from ensemble_eval.readers.traces.scores import with_scores
from ensemble_eval.readers.traces.spans import LLM, Span, decoded
from ensemble_eval.readers.traces.spool import Spool
from ensemble_eval.readers.traces.tree import Trace, has_text
from ensemble_eval.readers.wide import FLAGS
from ensemble_eval.tables import DEFAULT_KEYS, TAGS

_OURS = ("trace_id", "time", "llm", "trace_name", "file")
_RESERVED = {*FIELDS, *FLAGS, *_OURS, "error", "winner", *SYSTEM} - {TAGS}
_MAY_BE_NAMED = ("task", "id", "model", "repeat", "references", "question", "context")
_OF_A_FRAMEWORK = ("ls_", "lc_", "langgraph_", "checkpoint_", "LANGSMITH_", "LANGCHAIN_", "_")
_LONGEST = 200
"""Characters in a value that is worth slicing by."""

_NO_SPANS, _GUESSED, _CLASH, _BARE = "no spans", "guessed", "clash", "bare"
_REWORDED = "reworded"
_WARNINGS = {
    NO_MODEL: f"left out {{}} {NO_MODEL} ({{}}).",
    NO_TEXT: f"left out {{}} {NO_TEXT} ({{}}). Have the instrumentation record their content on "
    "the spans.",
    _NO_SPANS: "left out the scores of {} whose spans are in no file that was given ({}).",
    _GUESSED: "in {} ({}), some calls to a model are no part of the last call's conversation, and "
    "no outer span shows which gave the answer. The last was taken: check that it did.",
    _BARE: "no model's messages are recorded in {} ({}), so the input and the output of the whole "
    "trace stand for them.",
    _REWORDED: "in {} ({}), the application's output is not what the model wrote. It was added as "
    "the last turn, and is the response.",
    _CLASH: "in {} ({}), scores of one name by one scorer differ, and were left out.",
}


class Traces:
    """Reads all its files when the first is asked for, as a trace may lie in several."""

    def __init__(self, inputs: Sequence[Input], columns: Mapping[str, str], schema: Schema) -> None:
        self._inputs, self._columns, self._schema = list(inputs), columns, schema
        self._named = {ours: columns[ours] for ours in _MAY_BE_NAMED if ours in columns}
        self._repeats: dict[int, int] = {}
        self._has_calls = False
        self._parts = self._read()

    def tables(self) -> Iterator[pd.DataFrame]:
        """Those of its next file."""
        return next(self._parts)

    def _read(self) -> Iterator[Iterator[pd.DataFrame]]:
        survey = Survey()
        with closing(Spool()) as spool:
            for number, one in enumerate(self._inputs):
                assert one.log
                with laid_out(one.file):
                    spool.add(number, one.file.source, self._surveyed(one, survey))
            log, source = self._inputs[0].log, self._inputs[0].file.source
            assert log
            roles = Roles(survey, log.harness, self._columns, self._schema, source)
            for number, one in enumerate(self._inputs):
                yield self._tables(one, spool.traces(number), roles)

    def _surveyed(self, one: Input, survey: Survey) -> Iterator[Span]:
        assert one.log
        for span in one.log.rows(one.file):
            self._has_calls |= span.kind == LLM and has_text(span)
            for score in span.scores:
                survey.add(score)
            yield span

    def _tables(
        self, one: Input, traces: Iterator[tuple[object, list[Span]]], roles: Roles
    ) -> Iterator[pd.DataFrame]:
        source, named = one.file.source, {kind: list[object]() for kind in _WARNINGS}
        with laid_out(one.file):
            for places, groups in batches(self._rows(one, traces, roles, named)):
                numbers = [place for place, own in zip(places, groups, strict=True) for _ in own]
                table = frame(numbers, [row for own in groups for row in own], source)
                self._check_named(table, source)
                yield table
        roles.describe(source)
        if self._inputs[1:] and "model" not in self._named:
            source.note("as one system: to compare files, add --columns model=file")
        for kind, ids in named.items():
            if ids:
                source.warn(_WARNINGS[kind].format(counted(len(ids), "trace"), listing(ids, 3)))

    def _check_named(self, table: pd.DataFrame, source: Source) -> None:
        for ours in filter(self._named.get, ("task", "id", "model")):
            if (lacking := table[ours].isna()).any():
                raise source.error(
                    f"--columns names {shown(self._named[ours])}, which the trace "
                    f"{shown(table['trace_id'][lacking].iloc[0])} does not have. The columns are "
                    f"{listing(table.columns[table.count() > 0], 30)}."
                )

    def _rows(
        self,
        one: Input,
        traces: Iterator[tuple[object, list[Span]]],
        roles: Roles,
        named: dict[str, list[object]],
    ) -> Iterator[Numbered]:
        """Each trace's rows together, so that no chunk has only a part of them."""
        source = one.file.source
        for place, spans in traces:
            source.place, name, trace = (place, 0), spans[0].trace, Trace(spans)
            if not any(span.start or span.name or has_text(span) for span in spans):
                named[_NO_SPANS].append(name)
                continue
            said = conversation(trace, needs_a_model=self._has_calls)
            row = self._keyed(_columns(trace, one.name if self._inputs[1:] else "") | _texts(said))
            if said.missing in named:
                named[said.missing].append(name)
            elif said.missing:
                source.leave_out("trace", said.missing, row.get("id") or name)
                source.dropped.append({key: row[key] for key in row if key not in TEXTS})
            else:
                if said.others:
                    source.note("without the calls to a model that are outside each conversation")
                named[_REWORDED] += [name] * said.reworded
                named[_BARE] += [name] * said.bare
                named[_GUESSED] += [name] * said.guessed
                rows, differ = with_scores(row, trace, roles, source)
                named[_CLASH] += [name] * differ
                size = len(str(said.messages)) + sum(map(len, said.context))
                yield place, rows, size * len(rows)

    def _keyed(self, row: Record) -> Record:
        """Traces are all one system's, and each is a question of its own, unless the user says."""
        keys = {"id": row["trace_id"], "model": DEFAULT_KEYS["model"]}
        if not self._named:
            del row["trace_id"]
            return keys | row
        row = keys | row
        spelled = {plain(name): name for name in row}
        for ours, theirs in self._named.items():
            own = spelled.get(plain(f"original_{theirs}")) or spelled.get(plain(theirs), "")
            if theirs or ours not in keys:
                row[ours] = row.get(own)
            if not theirs and ours in ("task", "repeat"):
                del row[ours]
        if self._named.get("id") and "repeat" not in self._named:
            key = hash(str([row.get("task"), row["id"], row["model"]]))
            row["repeat"] = self._repeats[key] = self._repeats.get(key, -1) + 1
        return row


def _texts(said: Conversation) -> Record:
    texts = {"question": said.question, "messages": said.messages, "context": said.context}
    return {name: cell for name, cell in (texts | {"llm": said.model}).items() if cell}


def _columns(trace: Trace, file: str) -> Record:
    """An outer span's metadata outranks an inner one's."""
    start = min((span.start for span in trace.spans if span.start), default=0)
    spans = [*trace.outer, *trace.calls[-1:]]
    expected = next((span.expected for span in spans if span.expected is not None), None)
    own = {
        "trace_id": trace.spans[0].trace,
        "time": start and f"{datetime.fromtimestamp(start, UTC):%Y-%m-%dT%H:%M:%SZ}",
        "trace_name": next((span.name for span in spans if span.name), ""),
        "file": file,
        "references": as_references(expected),
    }
    row = {name: cell for name, cell in own.items() if cell}
    for span in spans:
        for name, cell in _flat(span.metadata or {}):
            row.setdefault(_header(name), cell)
    return row


@lru_cache(maxsize=4096)
def _header(name: str) -> str:
    """Metadata never stands in for one of our columns, such as a label."""
    return f"original_{name}" if plain(name) in _RESERVED or ":" in name else name


def _flat(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, given in metadata.items():
        if name.startswith(_OF_A_FRAMEWORK):
            continue
        value = decoded(given)
        if isinstance(value, dict):
            if prefix.count(".") < 2:
                yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            if value and all(isinstance(part, str) for part in value):
                yield prefix + name, ", ".join(sorted(value))[:_LONGEST]
        elif value is not None and 0 < len(as_text(value)) <= _LONGEST:
            yield prefix + name, value
