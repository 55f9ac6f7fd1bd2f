"""Spans wait on disk until every file is read, since a trace's last may come anywhere."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter

from ensemble_eval.messages import shown
from ensemble_eval.readers import limits
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.traces.spans import Span


@dataclass(slots=True)
class _Entry:
    number: int
    file: int
    place: object
    """Where in that file it begins."""
    size: int = 0


class Spool:
    """Holds the spans of one tool's files. A trace belongs to the first file that has a part."""

    def __init__(self) -> None:
        # With no name, SQLite keeps a private file and deletes it.
        self._database = sqlite3.connect("", check_same_thread=False)  # any thread may close it
        self._database.execute("CREATE TABLE spans (trace INTEGER, span BLOB)")
        self._database.execute("CREATE INDEX by_trace ON spans (trace)")
        self._entries: dict[str, _Entry] = {}

    def add(self, file: int, source: Source, spans: Iterable[Span]) -> None:
        rows = (self._row(file, source, span) for span in spans)
        try:
            self._database.executemany("INSERT INTO spans VALUES (?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise source.error(
                f"its spans do not fit in the temporary folder ({error}). Set TMPDIR to another."
            ) from None

    def _row(self, file: int, source: Source, span: Span) -> tuple[int, bytes]:
        if not span.trace:
            raise KeyError("trace id")
        if (entry := self._entries.get(span.trace)) is None:
            entry = self._entries[span.trace] = _Entry(len(self._entries), file, source.place[0])
        packed = pickle.dumps(tuple(span))
        entry.size += len(packed)
        if entry.size > limits.TRACE:
            raise source.error(
                f"the trace {shown(span.trace)} is longer than the limit of "
                f"{limits.TRACE // 10**6} MB. Shorten its spans, or remove it.",
                source.place[0],
            )
        return entry.number, packed

    def traces(self, file: int) -> Iterator[tuple[object, list[Span]]]:
        """Where each of a file's traces begins, and its spans in the order of time."""
        if not (own := [entry for entry in self._entries.values() if entry.file == file]):
            return
        rows = self._database.execute(
            "SELECT trace, span FROM spans WHERE trace BETWEEN ? AND ? ORDER BY trace, rowid",
            (own[0].number, own[-1].number),
        )
        for entry, (_, group) in zip(own, groupby(rows, itemgetter(0)), strict=True):
            yield entry.place, _merged(Span(*pickle.loads(packed)) for _, packed in group)

    def close(self) -> None:
        self._database.close()


def _merged(parts: Iterable[Span]) -> list[Span]:
    spans: dict[str, Span] = {}
    for part in sorted(parts, key=attrgetter("version")):
        if old := spans.get(part.id):
            fields = zip(old, part, Span(""), strict=True)
            part = Span._make(was if new == blank else new for was, new, blank in fields)._replace(
                metadata={**(old.metadata or {}), **(part.metadata or {})},
                scores=[*old.scores, *part.scores],
            )
        spans[part.id] = part
    return sorted(spans.values(), key=attrgetter("start", "end", "id"))
