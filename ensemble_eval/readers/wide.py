"""Votes that stand in columns of their own: a judge's verdicts, or labels typed astray."""

from collections.abc import Sequence

import pandas as pd

from ensemble_eval.messages import counted, listing, shown
from ensemble_eval.readers import raters, values
from ensemble_eval.readers.columns import OtherTableError, missing_column
from ensemble_eval.readers.directions import counts_something_else
from ensemble_eval.readers.schemas import ANSWERS, PAIRS, Schema, plain
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import (
    EXACT_JUDGE,
    HARNESS_SCORED,
    LOG_LIKELIHOOD,
    QUESTION_WEIGHT,
    WEIGHT,
)

RECORDED = "verdict:"
"""In a table of answers, a column ``verdict:NAME`` holds the verdicts that NAME already gave."""

REASONING = "reasoning:"
"""Beside ``verdict:NAME``, a column ``reasoning:NAME`` holds what NAME wrote before each."""

FLAGS = (LOG_LIKELIHOOD, HARNESS_SCORED)
"""Boolean columns that an answer passes on to its verdicts."""

_PERIODS = {
    unit + ending
    for unit in ("day", "week", "month", "quarter", "year", "period", "release", "version", "epoch")
    for ending in ("", "_id", "_index", "_no", "_num", "_number")
}
_NOT_VOTES = {
    *ANSWERS.known({}),
    *PAIRS.known({}),
    *(*FLAGS, EXACT_JUDGE, "trained_on", "index", WEIGHT, QUESTION_WEIGHT),
    *(*_PERIODS, "date", "time", "timestamp"),
}


def lengthen(
    table: pd.DataFrame, schema: Schema, source: Source, judge: str = "", chosen: bool = False
) -> pd.DataFrame:
    """The table with a ``judge`` and a ``verdict`` column. ``judge`` names a lone one."""
    if "judge" in table or table.empty:
        if "verdict" not in table and not table.empty:
            raise missing_column("verdict", table.columns, source)
        return table.assign(**{name: "" for name in ("judge", "verdict") if name not in table})
    others = other_columns(table, schema)
    judges = [name for name in others if name.startswith(RECORDED)]
    if not judges:
        judges = [name for name in others if holds_votes(table, name, schema)]
        aside = [] if schema.rubric else list(filter(counts_something_else, judges))
        if aside and "verdict" not in table:
            source.warn(
                f"{listing(aside)} did not vote: by its name, such a column does not count right "
                "answers. If it does, call the judges' columns verdict:NAME."
            )
        judges, others = (
            [name for name in names if name not in aside] for names in (judges, others)
        )
    if "verdict" in table:
        if judges and not chosen:
            read = source.headers.get("verdict", "verdict")
            source.warn(
                f"only {shown(read)} was read, though {listing(judges)} may hold verdicts too. "
                "To read a judge from each column, add --columns verdict= or name them all "
                f"verdict:NAME. To read that one alone, add --columns verdict={read}."
            )
        return table.assign(judge=judge or "imported")
    if not judges:
        raise OtherTableError(
            f"{source.name}: no column holds verdicts. The columns are {listing(table.columns)}. "
            "Add 'judge' and 'verdict' columns, or one column of votes for each judge."
            + values.scale_hint(*(table[name] for name in others))
        )
    source.note(f"a judge from each of the columns {listing(judges)}")
    for name in others:
        if name not in judges and values.where(table[name], _is_number).any():
            source.warn(
                f"{shown(name)} was not read as a judge: most of its cells are no votes."
                + schema.scale_hint(table[name])
            )
    return melt(table, judges)


def other_columns(table: pd.DataFrame, schema: Schema) -> list[str]:
    """The columns that mean nothing to us, and so may be a judge's."""
    return [
        name
        for name in table
        if name not in schema.fields
        and plain(name) not in _NOT_VOTES
        and not plain(name).startswith(("unnamed:", raters.OWN_COLUMN))
    ]


def melt(table: pd.DataFrame, judges: Sequence[str]) -> pd.DataFrame:
    shared = table.drop(columns=judges)
    votes = [table[name] for name in judges]
    if not all(pd.api.types.is_numeric_dtype(column.dtype) for column in votes):
        votes = [values.text(column) for column in votes]
    else:
        votes = [column.astype("Float64") for column in votes]
    parts = (
        shared.assign(judge=name.removeprefix(RECORDED), verdict=column)
        for name, column in zip(judges, votes, strict=True)
    )
    return pd.concat(parts)


def holds_votes(table: pd.DataFrame, name: str, schema: Schema) -> bool:
    """Whether most filled cells are votes. The rest are then errors, and not a reason to skip."""
    votes = schema.votes_in(table, name)
    return bool(2 * votes.sum() > values.where(table[name], bool).sum())


def _is_number(word: str) -> bool:
    return bool(word) and values.reads_as(values.grade, word)


def _is_side(word: str) -> bool:
    return values.reads_as(values.side, word)


def check_stray_labels(table: pd.DataFrame, schema: Schema, source: Source) -> None:
    """Warn of votes in a column beside ``label`` that stand just where the label is empty."""
    place, is_vote = list(table).index("label"), schema.is_vote
    for name in table.columns[max(place - 1, 0) : place + 2]:
        if name == "label" or plain(name) in _NOT_VOTES or name.startswith(RECORDED):
            continue
        typed = values.where(table[name], lambda w: w.strip("-–—?") and (is_vote(w) or _is_side(w)))
        labelled = values.where(table["label"], bool)
        if (stray := typed & ~labelled).any() and (typed & labelled).sum() <= labelled.sum() / 2:
            source.warn(
                f"the column {shown(name)} holds what looks like "
                f"{counted(int(stray.sum()), 'label')} beside an empty label, from "
                f"{source.unit} {table.index[stray.argmax()]}. They were not used: "
                "if they are labels, move them into the label column."
            )
