"""Judges' votes on a common footing, whatever scale and direction each judge has."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ensemble_eval.calibration.data import Bools, Floats, Votes, group_mean, ratio
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.weights import design_weights


def comparable(votes: Votes) -> Votes:
    """With each vote from 0 to 1: a probability as it is, and any other number by its rank.

    A judge that saw hardly any row but the labelled ones is left out, since the labels would
    then vouch for a panel that the other rows lack.
    """
    value = votes.value if votes.family.probabilities else signed_ranks(votes)
    votes = replace(votes, value=value, on_scale=np.ones_like(votes.on_scale))
    kept = ~of_labelled_rows_alone(votes)
    return votes if kept.all() else votes.with_judges(np.flatnonzero(kept))


def signed_ranks(votes: Votes) -> Floats:
    """Each vote's rank as a share, from the other end for a judge that is reversed."""
    ranks = _ranks(votes)
    return np.where(_falling(votes, ranks)[votes.criterion], 1 - ranks, ranks)


def reversed_judges(votes: Votes) -> Bools:
    """Criteria by judges: those that clearly fall as the labels rise, as an error rate does."""
    if votes.family.probabilities:
        return np.zeros_like(votes.on_scale)
    return _falling(votes, _ranks(votes))


def _ranks(votes: Votes) -> Floats:
    """Each judge's mid-ranks on each criterion, as shares."""
    ranks = np.full(votes.value.shape, np.nan, np.float32)
    for criterion in np.unique(votes.cells.criterion):
        rows = np.flatnonzero(votes.criterion == criterion)
        for judge, column in enumerate(votes.value[rows].T):
            cast = ~np.isnan(column)
            _, place, count = np.unique(column[cast], return_inverse=True, return_counts=True)
            ranks[rows[cast], judge] = ((count.cumsum() - count / 2) / max(cast.sum(), 1))[place]
    return ranks


def _falling(votes: Votes, ranks: Floats) -> Bools:
    falling = np.zeros(votes.on_scale.shape, bool)
    cell, criterion = votes.cell[votes.labelled], votes.criterion[votes.labelled]
    label = votes.label[votes.labelled]
    for judge, rank in enumerate(ranks[votes.labelled].T):
        product = np.nan_to_num(
            (rank - group_mean(cell, rank)[cell]) * (label - group_mean(cell, label)[cell])
        )
        total, square = (np.bincount(criterion, x, len(falling)) for x in (product, product**2))
        falling[:, judge] = total < ndtri(PRIORS.false_alarms) * np.sqrt(square)
    return falling


def of_labelled_rows_alone(votes: Votes) -> Bools:
    """The judges for whom each label stands for many times more rows than they really saw."""
    seen = ~np.isnan(votes.value) | votes.abstained
    represented = (design_weights(votes) - 1) @ seen[votes.labelled]
    enough = seen[votes.labelled].sum(axis=0) >= PRIORS.prior_rows
    return enough & (ratio(seen[~votes.labelled].sum(axis=0), represented) < 1 / PRIORS.prior_rows)
