"""Estimates within the values of any column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Ints, number_rows
from ensemble_eval.errors import InputError
from ensemble_eval.estimation import figures
from ensemble_eval.estimation.draws import JointDraws, Wanted
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.vote_table import VoteTable

MOST_SLICES = 200


class Slices(NamedTuple):
    """The slices of every cell."""

    of_row: Ints
    values: pd.DataFrame


def with_strata(vote_table: VoteTable, by: Sequence[str]) -> tuple[VoteTable, Slices | None]:
    """With each row's slice, in each of which the judges may then err differently."""
    if not by:
        return vote_table, None
    columns = {}
    for name in by:
        if (column := vote_table.column(name)) is None:
            known = ", ".join(vote_table.columns)
            raise InputError(f"There is no column {name!r} to slice by. Choose from: {known}.")
        # Lists and other values that cannot be sorted are compared as text.
        columns[name] = column.map(str, na_action="ignore") if column.dtype == object else column
    votes, values = vote_table.votes, pd.DataFrame(columns)
    codes = [pd.factorize(values[name], sort=True)[0] + 1 for name in columns]
    if (count := len(number_rows(*codes)[1])) > MOST_SLICES:
        raise InputError(
            f"Slicing by {', '.join(by)} makes {count:,} slices, and the limit is {MOST_SLICES}. "
            "Group the values first."
        )
    stratum, cells = number_rows(*codes)[0], votes.cells
    of_row, example = number_rows(cells.leaderboard[votes.cell], stratum, votes.cell)
    found = Slices(of_row, values.iloc[np.asarray(example)].reset_index(drop=True))
    return replace(vote_table, votes=replace(votes, stratum=stratum)), found


def table(
    estimator: Estimator,
    slices: Slices,
    draws: JointDraws,
    raw: JointDraws,
    target: str,
    level: float,
) -> pd.DataFrame:
    outcome = estimator.vote_table.outcome
    if estimator.fit.error:
        # A method that speaks of whole cells is run again, with each slice as one.
        estimator = replace(estimator, vote_table=estimator.vote_table.split(slices.of_row))
        draws, raw = (JointDraws(estimator, x, Wanted()) for x in (estimator.fit, estimator.raw))
        found = figures.scores_of(estimator, draws, raw).table(target, level)
    else:
        found = figures.scores_of(estimator, draws, raw, slices.of_row).table(target, level)
    if outcome.has_opponent:
        ties = draws.ties("shares" if estimator.fit.error else "slice shares")
        found = found.assign(**figures.win_tie_loss(found["estimate"], ties))
    return _named(found, slices.values, outcome.keys)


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
