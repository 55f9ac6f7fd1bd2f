"""Rows that look alike are counted, not listed, so that fitting does not grow with the rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_eval.calibration.data import (
    Cells,
    Floats,
    Ints,
    Votes,
    mean_vote,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.families import Family

# A vote is rounded to one of these, more finely near 0 and 1, where small steps mean most.
# Profiles store votes in this form.
LEVELS = np.array([0, 0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98, 1])
_EDGES = np.array([0.005, 0.05, 0.17, 0.33, 0.499, 0.501, 0.67, 0.83, 0.95, 0.995])
TIE, ABSTAINED, MISSING = len(LEVELS), len(LEVELS) + 1, len(LEVELS) + 2
VALUES = np.append(LEVELS, [0.5, np.nan, np.nan])
FINITE_VALUES = VALUES.clip(_EDGES[0], _EDGES[-1])
"""For transforms under which 0 and 1 are infinite."""
# Covariates are rounded to quarters. The push of the order is part of the vote, and is finer.
_STEP, _POSITION_STEP = 0.25, 0.05


@dataclass(frozen=True, kw_only=True, eq=False)
class Patterns:
    """The distinct combinations of cell, stratum, answer type, covariates and votes."""

    family: Family
    cells: Cells
    cell: Ints
    stratum: Ints
    answer_type: Ints
    codes: Ints
    """Patterns by judges: an index into ``VALUES``."""
    covariates: dict[str, Floats]
    rows: Floats
    """The summed weight of each pattern's rows."""
    copies: Ints

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.cell, values, minlength=len(self.cells))

    @cached_property
    def score(self) -> Floats:
        """The mean of the votes cast. NaN where there is none."""
        return mean_vote(VALUES.astype(np.float32)[self.codes], self.copies)

    @cached_property
    def judge_weights(self) -> Floats:
        """Each judge's share of the panel."""
        return 1 / (np.bincount(self.copies)[self.copies] * len(np.unique(self.copies)))

    @cached_property
    def independent_judges(self) -> float:
        """How many the panel is worth: the participation ratio of the votes' correlations. It is
        1 for any number of copies."""
        if not self.codes.size:
            return 1
        value = VALUES.astype(np.float32)[self.codes]
        value = np.where(np.isnan(value), np.nan_to_num(self.score, nan=0.5)[:, None], value)
        value -= np.average(value, axis=0, weights=self.rows)
        covariance = value.T @ (value * self.rows[:, None])
        scale = np.outer(covariance.diagonal(), covariance.diagonal())
        alike = ratio(covariance**2, scale - 1e-12, empty=1)
        return 1 / float(self.judge_weights @ alike @ self.judge_weights)


def encode(votes: Votes) -> Ints:
    codes = np.searchsorted(_EDGES, votes.value).astype(np.int8)
    codes[np.isnan(votes.value)] = MISSING
    codes[votes.abstained] = ABSTAINED
    codes[votes.tied] = TIE
    return codes


def count_patterns(votes: Votes) -> tuple[Patterns, Ints]:
    """The patterns, and the pattern of each row."""
    codes = encode(votes)
    size = {name: _POSITION_STEP if name == "position" else _STEP for name in votes.covariates}
    steps = {name: np.rint(x / size[name]).astype(np.int64) for name, x in votes.covariates.items()}
    shifted = [step - step.min() for step in steps.values()]
    pattern, example = number_rows(votes.cell, votes.stratum, votes.answer_type, *shifted, *codes.T)
    patterns = Patterns(
        family=votes.family,
        cells=votes.cells,
        cell=votes.cell[example],
        stratum=votes.stratum[example],
        answer_type=votes.answer_type[example],
        codes=codes[example],
        covariates={name: step[example] * size[name] for name, step in steps.items()},
        rows=np.bincount(pattern, votes.weight),
        copies=votes.copies,
    )
    return patterns, pattern


def count_outcomes(votes: Votes, pattern: Ints, weights: Floats | float = 1.0) -> Floats:
    """Patterns by 3: how many labels say wrong (or lost), tied, and right (or won).

    ``weights`` are of the labelled rows. A label between two outcomes is shared between them.
    """
    label, place = votes.label[votes.labelled], pattern[votes.labelled]
    tie = (1 - np.abs(2 * label - 1)) * (0.5 in votes.family.levels)
    shares = 1 - label - tie / 2, tie, label - tie / 2
    counts = [np.bincount(place, weights * x.clip(0), int(pattern.max()) + 1) for x in shares]
    return np.column_stack(counts).astype(float)
