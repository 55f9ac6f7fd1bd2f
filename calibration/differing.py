"""The rows that a gap between two models rests on."""

from collections.abc import Sequence

import numpy as np

from ensemble_eval.calibration.data import Bools, Votes


def differing_rows(votes: Votes, baseline: int, models: Sequence[int]) -> Bools:
    """Either side's answers, to a question that both answered, that the other did not give.
    In a comparison, the rows that set one of the models against the baseline."""
    own = votes.cells.model[votes.cell]
    if votes.family.contrast:
        other = votes.cells.opponent[votes.cell]
        return (own == baseline) & np.isin(other, models) | (other == baseline) & np.isin(
            own, models
        )
    rows = np.zeros(len(own), bool)
    for model in models:
        for ours, theirs in ((own == model, own == baseline), (own == baseline, own == model)):
            shared = np.isin(votes.question, votes.question[theirs])
            rows |= ours & shared & ~np.isin(votes.text, votes.text[theirs])
    return rows
