"""What a checklist's other rows say about one of its criteria."""

from dataclasses import replace

import numpy as np

from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, group_mean, number_rows


def with_checklist_context(votes: Votes) -> Votes:
    """With the negative criteria in strata of their own, and with the votes on the answer's other
    criteria and on the criterion's other answers.

    A pass is more often false on a weak answer, and on a criterion that other models miss.
    """
    assert votes.checklists
    stratum = 2 * votes.stratum.astype(int) + votes.negative
    alike = number_rows(votes.cell, 1 * votes.negative)[0]
    excess = np.nan_to_num(2 * (votes.score - group_mean(alike, votes.score)[alike]))
    context = {
        "other criteria": _of_others(votes.sample, excess),
        "other models": _of_others(votes.checklists.item, excess),
    }
    return replace(votes, stratum=stratum, covariates=votes.covariates | context)


def _of_others(group: Ints, excess: Floats) -> Floats:
    """The group's mean, in which a row's own vote gives way to an ordinary one."""
    return (np.bincount(group, excess)[group] - excess) / np.bincount(group)[group]


def lacks_criteria(votes: Votes) -> Bools:
    """The rows of the answers that have only some of their question's criteria."""
    assert votes.checklists
    asked = np.bincount(votes.question[number_rows(votes.checklists.item)[1]])
    return np.bincount(votes.sample)[votes.sample] < asked[votes.question]
