"""The answers that a gap between two models rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, number_rows, ratio


@dataclass(frozen=True, kw_only=True, eq=False)
class Contrast:
    """A model's gap to a baseline: the sum, over the rows, of weight times (label less a half)."""

    weight: Floats
    """By row. The baseline's are negative. The rows of an answer that both models gave cancel."""
    share: Floats
    """By question: its share of the gap."""
    origin: float = 0.5
    """Stands for that half. Checklists have 1, since a score is 1 less what was lost."""


def contrast(votes: Votes, model: int, baseline: int, among: Bools | bool = True) -> Contrast:
    """On the questions that both answered, ``among`` some rows. Tasks and criteria weigh alike."""
    cells = votes.cells
    ours, theirs = cells.model == model, cells.model == baseline
    if votes.family.contrast:
        ours, theirs = ours & (cells.opponent == baseline), theirs & (cells.opponent == model)
    sign = (1 * ours - theirs)[votes.cell] * among
    rows = np.flatnonzero(sign)
    board = cells.leaderboard[votes.cell[rows]]
    unit = number_rows(board, votes.question[rows])[0]
    sides = 1 if votes.family.contrast else 2
    part = (votes.weight / np.bincount(votes.cluster, votes.weight)[votes.cluster])[rows]
    shared = np.bincount(unit, part)[unit] > sides - 0.5
    share = shared * part * votes.question_weight[rows]
    side = number_rows(board, (sign[rows] > 0) * (sides - 1))[0]
    whole = np.bincount(side, share)[side] * np.count_nonzero(np.bincount(board, share))
    weight = np.zeros(len(sign))
    weight[rows] = sign[rows] * ratio(shared * votes.weight[rows], whole, empty=0)
    share = ratio(share, whole * sides, empty=0)
    net = np.bincount(votes.text, weight)
    return Contrast(
        weight=np.where(np.abs(net[votes.text]) > 1e-12, weight, 0),
        share=np.bincount(votes.question[rows], share, votes.question.max() + 1),
        origin=1.0 if votes.checklists else 0.5,
    )


def differing_rows(votes: Votes, baseline: int, models: Sequence[int] | Ints) -> Bools:
    """The rows that bear on any of these models' gaps to the baseline."""
    rows = np.zeros(len(votes.cell), bool)
    for model in models:
        rows |= contrast(votes, model, baseline).weight != 0
    return rows
