"""How much each label counts. Each function gives one weight for each labelled row."""

import numpy as np

from ensemble_eval.calibration.data import Floats, Ints, Votes, number_rows, ratio


def design_weights(votes: Votes) -> Floats:
    """How many rows each label stands for. Labels with no probability are a uniform sample, and
    where a cell has both kinds, each kind counts by its number of labels."""
    unrecorded = votes.total(votes.labelled & np.isnan(votes.picked))
    cell, picked = votes.cell[votes.labelled], votes.picked[votes.labelled]
    share = 1 - ratio(unrecorded, votes.labels)[cell]
    recorded = np.minimum(ratio(picked, share), 1)
    chance = np.where(np.isnan(picked), ratio(votes.labels, votes.size)[cell], recorded)
    # Once every row has a label, it no longer matters how they were picked.
    return np.where((votes.labels == votes.size)[cell], 1, 1 / chance)


def likelihood_weights(votes: Votes, alike: Ints) -> Floats:
    """Weights under which the labels describe the unlabelled rows that are ``alike``.

    A label that was picked with probability p stands for 1/p - 1 of those (Sverchkov and
    Pfeffermann, 2004). Picking by cell and by the votes cannot bias a model of the label given
    the votes, so only the differences that remain among like rows are weighted away.
    """
    if np.isnan(votes.picked[votes.labelled]).all():
        return np.ones(int(votes.labelled.sum()))
    others, stratum = design_weights(votes) - 1, number_rows(alike[votes.labelled])[0]
    if votes.checklists:
        # Heavy criteria are picked more often because they count for more.
        others *= votes.weight[votes.labelled]
    others[(np.bincount(stratum, others) <= 0)[stratum]] = 1
    # Each stratum's weights add up to its effective number of labels (Kish's formula).
    return others * (np.bincount(stratum, others) / np.bincount(stratum, others**2))[stratum]
