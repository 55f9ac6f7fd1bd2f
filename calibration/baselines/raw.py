"""The panel's vote as it stands."""

import numpy as np

from ensemble_eval.calibration.data import Floats, Votes, majority, mean_vote
from ensemble_eval.calibration.families import IN_PART
from ensemble_eval.calibration.fit import Fit, Outcomes


def verdict(votes: Votes) -> Floats:
    """The majority's vote on each row, or the mean of the ratings.

    Where a comparison's judges all state a probability, it is their mean, as on the leaderboards
    that publish such win rates.
    """
    if not votes.family.probabilities:
        return votes.score
    if votes.family == IN_PART:
        # A half is a vote for "at least half" and against "wholly", which makes this the median.
        sides = (np.where(votes.value == 0.5, side, votes.value) for side in (0, 1))
        return np.mean([majority(mean_vote(side, votes.copies)) for side in sides], axis=0)
    if not votes.family.contrast:
        return majority(votes.score)
    called = np.isin(votes.value, votes.family.levels).any(axis=1)
    return np.where(called, majority(votes.score), votes.score)


def raw(votes: Votes) -> Fit:
    """The figure on the rows that got a vote, with sampling error under both targets."""
    return Fit(
        answer=np.arange(len(votes.cell)),
        point=Outcomes(verdict(votes)[:, None].astype(float), _above(votes)),
        plain=True,
    )


def _above(votes: Votes) -> Floats | None:
    """The share of the judges above each cutpoint. A rating between two levels is partly above."""
    most = max(map(len, votes.levels))
    if most < 3:
        return None
    if votes.family.probabilities:
        return np.array([majority(votes.score) >= x for x in votes.family.levels[1:]], np.float32)[
            ..., None
        ]
    above = np.zeros((most - 1, len(votes.cell), 1), np.float32)
    for criterion, levels in enumerate(votes.levels):
        rows = np.flatnonzero(votes.criterion == criterion)
        own = np.where(votes.on_scale[criterion], votes.value[rows], np.nan)
        for number, (low, step) in enumerate(zip(levels, np.diff(levels), strict=False)):
            above[number, rows, 0] = mean_vote(((own - low) / step).clip(0, 1), votes.copies)
    return above
