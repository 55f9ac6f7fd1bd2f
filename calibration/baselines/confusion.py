"""Counts of what each judge said against what was true: the two published methods' input."""

import numpy as np

from ensemble_eval.calibration.data import Floats, Ints, majority
from ensemble_eval.calibration.patterns import ABSTAINED, MISSING, TIE, VALUES, Patterns
from ensemble_eval.calibration.profile_prior import ProfilePrior

NO, EVEN, YES, UNSURE = range(4)


def said(patterns: Patterns) -> Floats:
    """Patterns by judges by (no, tie, yes, unsure), one-hot. A missing vote is all zeros.

    A probability counts as its side. A flip between two orders is unsure, as an abstention is.
    """
    kind: Ints = np.rint(2 * majority(np.nan_to_num(VALUES))).astype(int)
    kind[kind == EVEN] = UNSURE
    kind[TIE], kind[ABSTAINED] = EVEN, UNSURE
    table = np.eye(4, dtype=np.float32)[kind]
    table[MISSING] = 0
    return table[patterns.codes]


def confusion(patterns: Patterns, outcomes: Floats) -> Floats:
    """Cells by judges by true outcome (wrong, tie, right) by what the judge said."""
    seen = np.flatnonzero(outcomes.sum(axis=1))
    counts = np.zeros((len(patterns.cells), patterns.codes.shape[1], 3, 4))
    each = np.einsum("pk,pjv->pjkv", outcomes[seen], said(patterns)[seen])
    np.add.at(counts, patterns.cell[seen], each)
    return counts


def confusion_elsewhere(
    patterns: Patterns, outcomes: Floats, profile: ProfilePrior | None
) -> Floats:
    """The same counts from other data: the profile, or else the run's other cells.

    Without a profile, a cell that has labels of its own borrows none.
    """
    own = confusion(patterns, outcomes)
    if profile is None:
        borrowed = own.sum(axis=0) * (own.sum(axis=(1, 2, 3)) == 0)[:, None, None, None]
    else:
        borrowed = np.zeros_like(own)
        past = profile.past.patterns
        for answer_type, known in enumerate(profile.answer_types):
            rows = patterns.rows * (patterns.answer_type == answer_type)
            share = patterns.total(rows) / patterns.total(patterns.rows)
            like = (past.answer_type == known) | (known == profile.past.types)
            counts = confusion(past, profile.past.outcomes * like[:, None]).sum(axis=0)
            borrowed[:, profile.judges] += share[:, None, None, None] * counts
    if patterns.family.contrast:
        # Which model is called "a" in another pair is an accident.
        borrowed = (borrowed + borrowed[:, :, ::-1][..., [YES, EVEN, NO, UNSURE]]) / 2
    return borrowed
