"""Rows that come again in a later period, which are other rows although their keys are the same."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.readers import Chunk
from ensemble_eval.readers.keys import INVENTED_ID, DuplicateKeyError
from ensemble_eval.readers.periods import column_and_unit, columns_meant, timeline
from ensemble_eval.readers.streaming import NAMED_AFTER_FILE
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from ensemble_eval.tables import DEFAULT_KEYS, name_rows


def _cure(column: str) -> str:
    return f"If each period uses the same ids, add --columns {shlex.quote(f'repeat={column}')}."


@contextmanager
def ids_by_period(request: Request) -> Iterator[None]:
    """Gives a refusal of duplicate keys the cure that suits periods."""
    try:
        yield
    except DuplicateKeyError as error:
        if not (over := request.settings.get("over")):
            raise
        raise InputError(f"{error} {_cure(columns_meant(over)[-1])}") from None


def of_files(run: Run, request: Request, read: Callable[[], Iterable[Chunk]]) -> Iterator[Chunk]:
    """The input's rows. Files that name no model and share no period are one system's."""
    column = _column_that_parts_the_files(run, request, read)
    held = pd.DataFrame(columns=[*run.outcome.answer_keys, column], dtype="str")
    rated = []
    for chunk in read():
        if column:
            chunk = _told_apart(run, request, chunk.of_model(DEFAULT_KEYS["model"]), held, column)
            held = pd.concat([held, chunk.rows[held.columns].astype("str")])
            notes = (note.replace(NAMED_AFTER_FILE, "all of one system") for note in chunk.notes)
            chunk = replace(chunk, notes=tuple(notes))
        others = chunk.rows.columns.drop(run.keys, errors="ignore")
        if "rater" in others and (period := request.period_column(run, others)):
            rated.append(chunk.rows[[*run.outcome.answer_keys, period]].astype("str"))
        yield chunk
    if rated:
        _check_one_period_each(run, request, pd.concat(rated).drop_duplicates())


def _check_one_period_each(run: Run, request: Request, lines: pd.DataFrame) -> None:
    """Lines with the same texts and different raters are read as one answer."""
    keys, column = run.outcome.answer_keys, lines.columns[-1]
    if len(again := lines[lines.duplicated(keys)]):
        raise InputError(
            f"{request.first}: the same answer ({name_rows(again, keys)}) stands in several "
            f"periods. If those are different answers, add --columns "
            f"{shlex.quote(f'repeat={column}')}. If not, give its raters' lines the same {column}."
        )


def _column_that_parts_the_files(
    run: Run, request: Request, read: Callable[[], Iterable[Chunk]]
) -> str | None:
    """It takes a reading of its own, since the rows are stored as they come."""
    over, parts = request.over(run), []
    if not over or (len(request.inputs) == 1 and not request.inputs[0].is_dir()):
        return None
    for chunk in read():
        column = request.period_column(run, chunk.rows.columns.drop(run.keys, errors="ignore"))
        if not (column and chunk.named_after_file):
            return None
        parts.append(chunk.rows[["model", column]].drop_duplicates())
    rows = pd.concat(parts)
    column, unit = column_and_unit(over, rows.columns)
    files = rows["model"].groupby(timeline(rows[column], unit).of_row).nunique()
    return column if (files == 1).all() else None


def as_later_periods(run: Run, request: Request, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Added rows as those of the run's own system. A question that an earlier period had becomes a
    further repeat, unless the user gave its id: a file of labels could not say which it means."""
    held = None
    for chunk in chunks:
        if column := request.period_column(run, chunk.rows.columns.drop(run.keys)):
            if held is None:
                held = run.facts([column]).reindex(columns=[*run.keys, column])
            chunk = _of_the_system(chunk, held["model"].unique())
            chunk = _told_apart(run, request, chunk, held, column)
        yield chunk


def _of_the_system(chunk: Chunk, models: Iterable[str]) -> Chunk:
    name, *others = models
    if others or (chunk.rows["model"] != DEFAULT_KEYS["model"]).any():
        return chunk
    return chunk.of_model(name)


def _told_apart(run: Run, request: Request, chunk: Chunk, held: pd.DataFrame, column: str) -> Chunk:
    keys, rows = run.outcome.answer_keys, chunk.rows
    before = rows[keys].merge(held.drop_duplicates(keys), how="left")[column].set_axis(rows.index)
    period = rows[column].astype("str")
    again = before.notna() & (before.astype("str") != period)
    if not again.any():
        return chunk
    if len(named := rows[again & ~rows["id"].astype("str").str.fullmatch(INVENTED_ID)]):
        raise InputError(
            f"{request.first}: an earlier period of {run.path} has the same keys "
            f"({name_rows(named, keys)}). {_cure(column)}"
        )
    repeat = rows["repeat"].astype("str")
    rows, verdicts = rows.assign(repeat=repeat.mask(again, period + "/" + repeat)), chunk.verdicts
    if verdicts is not None:
        moved = chunk.rows[keys].assign(new=rows["repeat"]).drop_duplicates(keys)
        verdicts = verdicts.merge(moved).drop(columns="repeat").rename(columns={"new": "repeat"})
    return replace(chunk, rows=rows, verdicts=verdicts)
