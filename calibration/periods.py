"""Which period each row is in, and which rows' votes can be compared from period to period."""

from dataclasses import dataclass

import numpy as np

from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    Votes,
    indicator,
    mean_vote,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.signals import signed_ranks

# A pattern of silences is an outage where its share of a period is this much above what it was.
# Failures that triple may triple the abstentions too.
_SURGE, _NOTICEABLE = 4, 0.05


@dataclass(frozen=True, eq=False)
class Periods:
    of_row: Ints
    weeks: Floats
    """By period: its time."""
    panel: Ints
    """By row: the periods of a criterion with one number had the same judges and versions."""
    failed: Bools
    """By row: one of its judges failed."""


def panel_vote(votes: Votes, periods: Periods) -> Floats:
    """The mean vote, from 0 to 1. A row on which every judge abstains is in the middle.

    It is NaN where a judge's vote is missing, since the others' mean stands for something else.
    """
    vote = votes.score
    if not votes.on_scale.all():
        ranked = mean_vote(signed_ranks(votes), votes.copies)
        voted = indicator(votes.criterion, len(votes.on_scale)) @ ~np.isnan(votes.value) > 0
        vote = np.where((voted & ~votes.on_scale).any(axis=1)[votes.criterion], ranked, vote)
    vote = np.where(np.isnan(vote) & votes.abstained.any(axis=1), 0.5, vote)
    return np.where(periods.failed | _outage(votes, periods), np.nan, vote)


def _outage(votes: Votes, periods: Periods) -> Bools:
    """The rows whose judges are silent in a way that was rare when the judges were measured: in
    the labelled periods or, with no labels, the first."""
    series = number_rows(votes.cell, periods.panel)[0]
    group = number_rows(series, periods.of_row)[0]
    silent = np.isnan(votes.value)
    pattern, size = number_rows(series, *silent.T)[0], np.bincount(group)[group]
    first = np.full(series.max() + 1, len(periods.weeks))
    np.minimum.at(first, series, periods.of_row)
    weight = np.bincount(group, votes.labelled)[group] / size
    weight = np.where(np.bincount(series, weight)[series], weight, periods.of_row == first[series])
    usual = ratio(np.bincount(pattern, weight)[pattern], np.bincount(series, weight)[series])
    alike = number_rows(group, pattern)[0]
    whole = np.bincount(series, silent.sum(axis=1) * weight) / np.bincount(series, weight)
    surged = np.bincount(alike)[alike] / size > _NOTICEABLE + _SURGE * usual
    return surged & (silent.sum(axis=1) > whole[series]) & (np.bincount(alike)[alike] > _SURGE)
