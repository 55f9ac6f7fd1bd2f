"""Centring the prior: the cutpoints on the labels, and each cell on its raw figure."""

import numpy as np

from ensemble_eval.calibration.baselines.raw import verdict
from ensemble_eval.calibration.cutpoints import Levels
from ensemble_eval.calibration.data import Floats, Ints, Votes, group_mean, number_rows, ratio
from ensemble_eval.calibration.patterns import Patterns
from ensemble_eval.calibration.priors import Priors


def matching_cutpoints(levels: Levels, criterion: Ints, latent: Floats, rows: Floats) -> Floats:
    def mean(values: Floats) -> Floats:
        total, count = (
            np.bincount(criterion, x, len(levels.values)) for x in (rows * values, rows)
        )
        return ratio(total, count, empty=0)

    return levels.cutpoints(mean(latent), 1 + mean(latent**2) - mean(latent) ** 2)


def raw_rates(votes: Votes, stratum: Ints, priors: Priors) -> Floats:
    """Each stratum's raw figure, kept off the ends. NaN where no judge votes on the scale."""
    raw = verdict(votes) - votes.covariates.get("position", 0) / 2
    count = np.bincount(stratum, votes.weight * ~np.isnan(raw))
    total = count * group_mean(stratum, raw, votes.weight).clip(0, 1)
    return (total + priors.pseudo_count) / (count + 2 * priors.pseudo_count)


def shift_to(
    rate: Floats, latent: Floats, part: Ints, patterns: Patterns, levels: Levels, cutpoints: Floats
) -> Floats:
    """What to add to the latent scores of each part, for its mean label to be its ``rate``."""
    # Patterns with nearly the same latent score are solved for together.
    kind, example = number_rows(part, np.rint(20 * (latent - latent.min())).astype(int))
    rows, criterion = np.bincount(kind, patterns.rows), patterns.cells.criterion[patterns.cell]
    shift, stride = np.zeros(part.max() + 1), 4.0
    for _ in range(12):
        moved = latent[example] + shift[part[example]]
        excess = levels.expected(criterion[example], cutpoints, moved) - rate[example]
        shift -= stride * np.sign(np.bincount(part[example], rows * excess))
        stride /= 2
    return shift[part]


def faded(shift: Floats, votes: Votes, pattern: Ints, priors: Priors) -> Floats:
    """Free cutpoints are centred on the labels, so a shift to the raw figure gives way to them.

    What the labelled rows share of it fades with their criterion's labels, and the rest with each
    cell's own.
    """
    cell = votes.cell[number_rows(pattern)[1]]
    criterion, seen = votes.cells.criterion[cell], np.bincount(pattern, votes.labelled)
    shared = np.nan_to_num(group_mean(criterion, shift, seen))[criterion]
    of_all, own = (priors.prior_sets + np.bincount(x, seen)[x] for x in (criterion, cell))
    return priors.prior_sets * (shared / of_all + (shift - shared) / own)
