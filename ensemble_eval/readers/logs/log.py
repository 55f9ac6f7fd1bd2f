"""What a log format must say about itself, and what its reader walks the file with."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ensemble_eval.readers.files import File
from ensemble_eval.readers.records import Numbered, json_records, json_stream
from ensemble_eval.readers.turns import ConversationError


@dataclass(frozen=True)
class Setup:
    """What a log says of the run that wrote it."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """Its arguments. Runs of one model that differ in them are different systems."""
    shortfall: str = ""
    """Why it holds only a part of its task."""


@dataclass(frozen=True)
class Log:
    """One harness's format."""

    name: str
    matches: Callable[[File, set[str]], bool]
    """Is given the file's JSON keys, Parquet columns or archive members."""
    rows: Callable[[File], Iterable[Any]]
    """Rows under our column names. A pair has a list under ``verdicts``. An answer may have:

    - ``scores``: the harness's metrics of this answer, the main one first. ``None`` is a metric
      whose grader failed;
    - ``graded``: those of them that are known to be passes, whatever their names;
    - ``compared``: for each metric that only matches strings, what it took for the answer;
    - ``ratings``: its metrics as ratings, where they differ from ``scores``;
    - ``pooled``: its metrics of all the question's samples together;
    - ``prompt``: what the model saw, which may list the options;
    - ``spare``: references to use if the target turns out to be none;
    - ``doubt``: why it has no references.

    Answers with one id and no ``repeat`` are counted as repeats.
    """
    harness: str = ""
    """What its scores are named after, if it has any."""
    identity: Callable[[File], tuple[str, ...]] | None = None
    """Task and model, where a file holds one of each. Files that share them and their
    settings are reruns."""
    setup: Callable[[File], Setup] | None = None
    twin: Callable[[File], Path] | None = None
    """A file of the same run that only looks like more answers."""
    holds_pairs: bool = False
    holds_spans: bool = False
    """Its ``rows`` are spans, which ``readers.traces`` makes a row for each trace of."""
    holds_checklists: bool = False
    """Its answers have a ``rubric``."""
    main_score_only: bool = False
    """Its other scores are no votes on whether an answer is right, unless the user says so."""
    takes_references: bool = False
    """Its references come from a table that is given with it."""
    scale: tuple[int, int] | None = None
    """It holds only ratings, on this scale, each judge's under ``verdict:NAME``."""


def each(file: File, records: Iterable[Numbered] | None = None) -> Iterator[Any]:
    """The file's JSON records, or these. Messages name the one that was taken last."""
    for place, record, size in json_records(file) if records is None else records:
        file.source.place = place, size
        yield record
    file.source.place = None, 0


def listed(file: File, *keys: str) -> Iterator[Any]:
    """The records of the first list that is met on the way down these keys."""
    with json_stream(file) as stream:
        for key in keys:
            if not stream.find(key):
                return
            if stream.peek() == "[":
                yield from each(file, stream.elements())
                return


def member(path: Path, key: str) -> Any:
    """One value of a JSON object, if there is such a file and it has the key."""
    if not path.is_file():
        return None
    with json_stream(File(path)) as stream:
        return stream.value() if stream.find(key) else None


@contextmanager
def laid_out(file: File) -> Iterator[None]:
    """Turn what a reader trips over in a log into a message."""
    source = file.source
    try:
        with file.guard():
            yield
    except ConversationError as error:
        raise source.error(str(error), source.place[0]) from None
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise source.error(
            f"this is not laid out as {source.format} should be ({cause}). "
            "Write the log again, or convert it to a table.",
            source.place[0],
        ) from None


def number(value: Any) -> float:
    """A number, which logs also write as a string. Anything else is NaN."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
