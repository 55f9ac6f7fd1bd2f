"""Judges that vote almost alike are one judge."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ensemble_eval.calibration.data import Bools, Ints, Votes, ratio
from ensemble_eval.calibration.priors import PRIORS


def find_copies(votes: Votes, distinct: Bools) -> Ints:
    """Numbers the judges, with near copies alike. No two ``distinct`` ones are linked."""
    cast, value = (~np.isnan(votes.value)).astype(float), np.nan_to_num(votes.value).astype(float)
    count, slack = cast.T @ cast, 1 - PRIORS.copy_concordance
    mean, square, product = (
        ratio(total, count, empty=0)
        for total in (value.T @ cast, value.T**2 @ cast, value.T @ value)
    )
    by_chance = square + square.T - 2 * mean * mean.T
    alike = square + square.T - 2 * product <= slack * by_chance + 1e-9
    # A judge that abstains where another votes is no copy of it, while a failure says nothing.
    alone = votes.abstained.T.astype(float) @ cast
    alike &= (count >= PRIORS.enough_rows) & (alone + alone.T <= slack * count)
    return connected_components(alike & ~np.outer(distinct, distinct), directed=False)[1]
