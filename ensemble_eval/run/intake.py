"""Reading answers or pairs into a run."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.judging.panel import Panel
from ensemble_eval.labels import log
from ensemble_eval.messages import Tell
from ensemble_eval.progress import WHOLE, stages
from ensemble_eval.readers import Chunk, cures, values
from ensemble_eval.readers.columns import parse_columns
from ensemble_eval.readers.schemas import plain
from ensemble_eval.run import growth, periods
from ensemble_eval.run.checklists import of_criteria
from ensemble_eval.run.layout import Layout
from ensemble_eval.run.recorded import Recorded
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run, verdicts
from ensemble_eval.store.rows import RowWriter
from ensemble_eval.tables import EXACT_JUDGE, HARNESS_SCORED, LOG_LIKELIHOOD, TAGS, flagged

_SAID = ["label", "probability", "rater"]


@dataclass
class Intake:
    """What the input turned out to hold."""

    warnings: list[str] = field(default_factory=list)
    models: set[str] = field(default_factory=set)
    readable: int = 0
    """Rows that have a response column and are not scored by log-likelihood."""
    referenced: int = 0
    in_context: int = 0
    """Readable rows that have a context."""
    settled: bool = False
    """Its own verdicts are exact, as an environment's rewards are."""
    lacking: int = 0
    """Readable rows with neither a reference nor a harness's score in its place."""
    first_lacking: pd.DataFrame | None = None
    cure: str = ""
    """How ``--columns`` might give those rows references or grades."""
    winners: bool = False
    """It has no label column, but says who won."""
    by_people: bool = False
    """It names raters, or has a row more than once."""


def take_rows(
    run: Run,
    request: Request,
    panel: Panel | None,
    recorded: Recorded,
    layout: Layout,
    tell: Tell,
) -> Intake | None:
    """Make the input the run's rows, with its label column and a harness's own scores."""
    if request.again:
        return None
    chunks = layout.chunks(_chunks(run, request, panel or Panel(), recorded))
    if request.add:
        chunks = growth.additions(run, request, chunks, tell)
    else:
        for part in ("imported", "warnings", "steps", "unpaired", "lost", "lost in"):
            run.database.put(part, {})
    writer, intake = RowWriter(run.database, adding=request.add), Intake()
    start, read, labelled, scores = writer.count, [], [], []
    with stages("Reading", WHOLE) as report, _rare_collections():
        for chunk in chunks:
            read += (numbers := writer.add(chunk.rows))
            if "label" in chunk.rows:
                given = chunk.rows.filter([*run.keys, *_SAID]).assign(row=numbers)
                labelled.append(given.dropna(subset="label"))
            if chunk.verdicts is not None:
                scores.append(chunk.verdicts)
            _keep_absences(run, request, chunk)
            for note in chunk.notes:
                tell(note)
            _survey(run, chunk, intake)
            report("Reading", chunk.share_read, WHOLE)
    if not writer.count and request.table is None:
        raise InputError(f"{request.first} holds no rows. Check that it is the right file.")
    intake.by_people |= len(set(read)) < len(read)
    if labelled:
        given = run.outcome.read.tidy_labels(pd.concat(labelled, ignore_index=True))
        new = log.add(run, given, log.IN_THE_INPUT)
        intake.warnings += log.about_revisions(run, new, log.IN_THE_INPUT)
    if request.add:
        growth.close_step(run, request, start)
    if scores:
        table = pd.concat(scores).merge(run.index()[["row", *run.keys]], on=run.keys)
        if intake.by_people:
            table = table.drop_duplicates(table.columns.drop(TAGS, errors="ignore"))
        verdicts.save_imported(run.database, verdicts.HARNESS, table, read)
        intake.settled |= EXACT_JUDGE in table and table[EXACT_JUDGE].eq(table["judge"]).any()
        imported = run.database.get("imported")
        names = [*imported.get(verdicts.HARNESS, ()), *map(str, table["judge"].unique())]
        run.database.put("imported", imported | {verdicts.HARNESS: list(dict.fromkeys(names))})
    # Rows are numbered as they arrive. Labels cannot be a sample of those that came after them.
    run.database.put("arrivals", sorted({*run.database.get("arrivals", ()), max(read, default=0)}))
    run.keep_warnings(f"rows of {request.first}", intake.warnings)
    return intake


def with_own_votes(run: Run, request: Request, intake: Intake | None, tell: Tell) -> Request:
    """A list of battles is its own file of labels, where its winners cannot be a judge's or are
    all that there is to go by."""
    if intake is None or not intake.winners or {*request.inputs} & {*request.verdicts}:
        return request
    alone = not (intake.readable or request.verdicts or request.labels or run.judges)
    if not request.inputs or not (intake.by_people or alone):
        return request
    tell(
        "The winners count as people's labels. If a judge chose them, give the file as --verdicts."
    )
    return replace(request, labels=[*request.inputs, *request.labels])


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Reading makes many short-lived objects, and each full garbage collection that they set off
    walks every key read so far. At the usual pace that cost grows faster than the input."""
    before = gc.get_threshold()
    gc.set_threshold(100_000, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _chunks(run: Run, request: Request, panel: Panel, recorded: Recorded) -> Iterable[Chunk]:
    if request.table is not None:
        return [run.outcome.chunk(request.table)]
    if request.inputs:
        graded = all(member.record.by_correctness for member in panel.members)
        columns = parse_columns(request.columns)
        if {*request.inputs} & {*request.verdicts} and not run.outcome.rubric:
            columns.pop("verdict", None)  # that column is read with the verdicts
        named = [f"{ours}={theirs}" for ours, theirs in columns.items()]
        read = partial(run.outcome.stream, request.inputs, named, request.baseline, graded)
        return periods.of_files(run, request, read)
    keys = pd.concat(map(recorded, request.verdicts))
    others = keys.columns.drop(run.keys)
    by = request.settings.get("by", run.settings.by if request.keeps else ())
    wanted = [*by, request.period_column(run, others)]
    wanted += of_criteria(keys) if run.outcome.weighted else []
    kept = [*run.keys, *others.intersection(wanted)]
    return [Chunk(keys[kept].drop_duplicates(run.keys, ignore_index=True))]


def _keep_absences(run: Run, request: Request, chunk: Chunk) -> None:
    """What the input should have had and has not, which a gate must know."""
    lost = () if chunk.lost is None else chunk.lost.to_numpy().tolist()
    column = request.period_column(run, chunk.rows.columns)
    periods = [(str(row["id"]), row[column]) for row in chunk.dropped if column and column in row]
    for part, entries in (("unpaired", chunk.unpaired), ("lost", lost), ("lost in", periods)):
        if entries:
            run.database.put(part, [*run.database.get(part, ()), *entries])


def _survey(run: Run, chunk: Chunk, intake: Intake) -> None:
    intake.warnings += [text for text in chunk.warnings if text not in intake.warnings]
    intake.models.update(*(chunk.rows[name].unique() for name in run.outcome.systems))
    intake.models.update(name for entry in chunk.unpaired for name in entry[:2])
    headers = set(map(plain, chunk.rows))
    intake.winners |= run.outcome.has_opponent and "winner" in headers and "label" not in headers
    intake.by_people |= "rater" in headers
    if run.outcome.responses[0] not in chunk.rows:
        return
    rows = chunk.rows[~flagged(chunk.rows, LOG_LIKELIHOOD)]
    referenced = rows.get("references", pd.Series(False, rows.index)).map(bool).astype(bool)
    lacking = rows[~referenced & ~flagged(rows, HARNESS_SCORED)]
    intake.readable += len(rows)
    intake.referenced += int(referenced.sum())
    intake.in_context += int(values.where(rows["context"], bool).sum()) if "context" in rows else 0
    intake.lacking += len(lacking)
    if intake.first_lacking is None and len(lacking):
        intake.first_lacking = lacking.head()
        intake.cure = cures.for_references(lacking) if "response" in lacking else ""
