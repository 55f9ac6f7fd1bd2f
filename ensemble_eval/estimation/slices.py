"""Estimates within the values of any column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Bools, Ints, number_rows
from ensemble_eval.calibration.estimands import Members
from ensemble_eval.errors import InputError
from ensemble_eval.estimation import figures
from ensemble_eval.estimation.draws import JointDraws, Wanted
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.messages import listed
from ensemble_eval.readers.checklists import values_by_name
from ensemble_eval.tables import TAGS

MOST_SLICES = 200


class Slices(NamedTuple):
    """The slices of every cell."""

    members: Members
    values: pd.DataFrame


def with_strata(vote_table: VoteTable, by: Sequence[str]) -> tuple[VoteTable, Slices | None]:
    """With each row's slice, in each of which the judges may then err differently.

    On a checklist, a row whose cell is a list, such as its tags, is in the slice of each value.
    """
    if not by:
        return vote_table, None
    columns = {}
    for name in by:
        if (column := vote_table.column(name)) is None:
            known = ", ".join(vote_table.columns)
            raise InputError(f"There is no column {name!r} to slice by. Choose from: {known}.")
        columns[name] = _as_tags(column, vote_table) if vote_table.votes.checklists else column
    votes, values = vote_table.votes, pd.DataFrame(columns)
    mixed = [name for name in columns if values[name].dtype == object]
    for name in mixed if votes.checklists else ():
        values = values.explode(name)
    # Lists and other values that cannot be sorted are compared as text.
    values = values.assign(**{name: values[name].map(str, na_action="ignore") for name in mixed})
    kind = number_rows(*(pd.factorize(values[name], sort=True)[0] + 1 for name in columns))[0]
    if (count := kind.max() + 1) > MOST_SLICES:
        raise InputError(
            f"Slicing by {', '.join(by)} makes {count:,} slices, and the limit is {MOST_SLICES}. "
            "Group the values first."
        )
    row = values.index.to_numpy()
    lines = np.sort(number_rows(row, kind)[1])
    votes = replace(votes, stratum=_rarest(row[lines], kind[lines]))
    vote_table = replace(vote_table, votes=votes)
    if votes.checklists:
        scored = votes.stakes(number_rows(kind, votes.cell[row])[0][lines], row[lines]) > 0
        warnings = _about_unscored(values, kind, lines, scored)
        vote_table = replace(vote_table, warnings=[*vote_table.warnings, *warnings])
        lines = lines[scored]
    cell = votes.cell[row[lines]]
    group, example = number_rows(votes.cells.leaderboard[cell], kind[lines], cell)
    names = values.iloc[lines[example]].reset_index(drop=True)
    return vote_table, Slices(Members(row[lines], group), names)


def _as_tags(column: pd.Series, vote_table: VoteTable) -> pd.Series:
    """The column ``axis`` has "a, b" for the tags ``axis:a`` and ``axis:b``, which are two."""
    if column.dtype != "str" or not (joined := column.str.contains(", ")).any():
        return column
    if (tags := vote_table.column(TAGS)) is None:
        return column
    name, cells = str(column.name).removeprefix("tag_"), column.tolist()
    for row, own in tags[joined].dropna().items():
        if ", ".join(found := values_by_name(own).get(name, ())) == cells[row]:
            cells[row] = found
    return pd.Series(cells, dtype=object)


def _rarest(row: Ints, kind: Ints) -> Ints:
    """By row: the smallest of the slices that it is in, which says most about it."""
    order = np.lexsort((kind, np.bincount(kind)[kind], row))
    return kind[order][np.diff(row[order], prepend=-1) > 0]


def _about_unscored(values: pd.DataFrame, kind: Ints, lines: Ints, scored: Bools) -> list[str]:
    if scored.all():
        return []
    text = (
        "A slice's score is a share of its positive weights, so it leaves out the answers that "
        "have only negative criteria in it."
    )
    empty = lines[~np.isin(kind[lines], kind[lines[scored]])]
    if len(names := values.iloc[empty].drop_duplicates().to_numpy()):
        text += f" That leaves no score for {listed([', '.join(map(str, x)) for x in names])}."
    return [text]


def table(
    estimator: Estimator,
    slices: Slices,
    draws: JointDraws,
    raw: JointDraws,
    target: str,
    level: float,
) -> pd.DataFrame:
    whole, outcome = estimator.vote_table, estimator.vote_table.outcome
    has_a_vote = ~(np.isnan(whole.exact) & np.isnan(whole.votes.score))
    judged = slices.members.total(has_a_vote) / np.bincount(slices.members.group)
    if estimator.fit.error:
        # A method that speaks of whole cells is run again, with each slice as one.
        estimator = replace(estimator, vote_table=estimator.vote_table.split(slices.members))
        draws, raw = (JointDraws(estimator, x, Wanted()) for x in (estimator.fit, estimator.raw))
        found = figures.scores_of(estimator, draws, raw).table(target, level)
    else:
        found = figures.scores_of(estimator, draws, raw, slices.members).table(target, level)
    if outcome.has_opponent:
        ties = draws.ties("shares" if estimator.fit.error else "slice shares")
        found = found.assign(**figures.win_tie_loss(found["estimate"], ties))
    return _named(found.assign(judged=judged), slices.values, outcome.keys)


def _named(table: pd.DataFrame, values: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The slices' figures, with their values after the task.

    A column of the user's called ``mode`` keeps its name, and that figure becomes
    ``estimate_mode``. One with the name of any other figure gets ``by_`` in front.
    """
    values = values.drop(columns=table.columns.intersection(keys), errors="ignore")
    if "mode" in values:
        table = table.rename(columns={"mode": "estimate_mode"})
    values = values.rename(columns={name: f"by_{name}" for name in table})
    return pd.concat([table.iloc[:, :1], values, table.iloc[:, 1:]], axis=1)
