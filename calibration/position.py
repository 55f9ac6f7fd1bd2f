"""A pair judge's liking for whichever response it reads first."""

import numpy as np

from ensemble_eval.calibration.data import Floats, Ints, number_rows, ratio
from ensemble_eval.calibration.priors import PRIORS


def position_bias(judge: Ints, cell: Ints, first: Floats, value: Floats, judges: int) -> Floats:
    """For each judge, how far being shown first lifts a response's vote, on a scale of -1 to 1.

    ``first`` is 1 where the cell's model was shown first, -1 where its opponent was, and 0 where
    that is unknown. The orders are compared within a cell, so a judge that saw each pair of
    models in one order only gets NaN: its bias cannot be told from the models' quality.
    """
    known = first != 0
    judge, first, signed = judge[known], first[known], 2 * value[known] - 1
    if not len(judge):
        return np.full(judges, np.nan)
    group = number_rows(judge, cell[known])[0]
    centred = first - (np.bincount(group, first) / np.bincount(group))[group]
    variation = np.bincount(judge, centred**2, judges)
    # A few unbiased pseudo-verdicts keep a handful of real ones from deciding.
    bias = ratio(np.bincount(judge, centred * signed, judges), variation + PRIORS.prior_rows)
    return np.where(variation > 0, bias, np.nan)
