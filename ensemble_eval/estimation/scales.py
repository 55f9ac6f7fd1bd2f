"""Every criterion's scale brought to 0 to 1: which judges use it, and which levels it has."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Bools, Floats
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.raters import opinions
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.messages import listing
from ensemble_eval.tables import ON_SCALE

AVERAGE = "average"
"""The criterion that stands for the mean of the others."""


def check_averageable(criteria: list[Criterion]) -> None:
    if len({(one.low, one.high) for one in criteria}) > 1:
        scales = listing([f"{one.name}={one.scale}" for one in criteria])
        raise InputError(f"Criteria on different scales cannot be averaged: {scales}.")
    if any(one.name == AVERAGE for one in criteria):
        raise InputError(f"A criterion is called {AVERAGE!r} already. Rename it to average them.")


def average_of(vote_table: VoteTable) -> Criterion:
    """Of failure modes it is a failure rate. Among other criteria, a failure's absence counts."""
    return replace(vote_table.scales[0], name=AVERAGE, yes=vote_table.outcome.on(AVERAGE).yes)


def with_unit_scales(vote_table: VoteTable) -> VoteTable:
    """With the labels, and the votes of the judges that use their scale, from 0 to 1."""
    votes = vote_table.votes
    if votes.family.probabilities and all(one.ends == (0, 1) for one in vote_table.scales):
        return vote_table
    low, span = vote_table.ends(votes.criterion)
    if votes.family.probabilities:
        value = ((votes.value - low[:, None]) / span[:, None]).astype(votes.value.dtype)
        turned = replace(votes, value=abs(value), label=abs((votes.label - low) / span))
        return replace(vote_table, votes=turned)
    on_scale, guessed = _on_scale(vote_table)
    own = (votes.value - low[:, None]) / span[:, None]
    value = np.where(on_scale[votes.criterion], own, votes.value)
    label, lines = (votes.label - low) / span, opinions(vote_table)
    row = lines["row"].to_numpy() if len(lines) else np.flatnonzero(votes.labelled)
    given = ((lines["value"].to_numpy() if len(lines) else votes.label[row]) - low[row]) / span[row]
    levels = []
    for number, scale in enumerate(vote_table.scales):
        seen = given[votes.criterion[row] == number]
        if not len(seen):
            seen = own[votes.criterion == number][:, on_scale[number]]
        levels.append(_levels(scale, seen[~np.isnan(seen)]))
    return replace(
        vote_table,
        votes=replace(votes, value=value, label=label, on_scale=on_scale, levels=tuple(levels)),
        guessed_scale=np.array(vote_table.judges, object)[guessed.any(axis=0)].tolist(),
    )


def _levels(scale: Criterion, ratings: Floats) -> Floats:
    """The scale's steps, if they are few and every rating is one. 0 to 1 may have a half too."""
    steps = (np.array(scale.steps) - scale.low) / (scale.high - scale.low)
    seen = np.unique(ratings.astype(float).round(6))
    for levels in (steps, np.array([0, 0.5, 1]))[: 1 + (len(steps) == 2)]:
        if len(seen) and len(levels) <= PRIORS.most_levels and np.isin(seen, levels.round(6)).all():
            return levels
    return np.array([])


def _on_scale(vote_table: VoteTable) -> tuple[Bools, Bools]:
    """Criteria by judges: who rates on the labels' scale, and where that was not stated.

    Unless the verdicts say, a judge does if it stays on the scale and reaches its top quarter.
    """
    criterion = vote_table.votes.criterion
    by_criterion = pd.DataFrame(vote_table.votes.value).groupby(criterion)
    least, most = by_criterion.min().to_numpy(), by_criterion.max().to_numpy()
    ends = np.array([(scale.low, scale.high) for scale in vote_table.scales])
    low, high = ends[:, :1], ends[:, 1:]
    margin, alike = 1e-6 * (high - low), (ends[:, None] == ends).all(axis=2)
    outside = alike @ ((least < low - margin) | (most > high + margin))
    found = ~outside & (alike @ (most > high - (high - low) / 4))

    stated = np.full(found.shape, np.nan)
    verdicts, row = vote_table.sources["verdicts"]
    if ON_SCALE in verdicts:
        judge = pd.Index(vote_table.judges).get_indexer(verdicts["judge"])
        flags, known = verdicts[ON_SCALE].to_numpy(float, na_value=np.nan), judge >= 0
        np.fmin.at(stated, (criterion[row[known]], judge[known]), flags[known])
    stated[[bool(scale.yes) for scale in vote_table.scales]] = 1
    found = np.where(np.isnan(stated), found, stated == 1) & ~np.isnan(most)
    return found, found & np.isnan(stated)
