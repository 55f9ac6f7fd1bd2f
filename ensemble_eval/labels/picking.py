"""The rows whose labels would narrow the intervals most."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_eval.calibration import label_design
from ensemble_eval.calibration.data import Floats
from ensemble_eval.calibration.differing import differing_rows
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.profiles import find_profile
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.messages import listing
from ensemble_eval.outcomes import Outcome

# Rows on which the two agree keep some chance, so that the labels still speak for each model.
_AGREEING = 0.01


def pick(
    verdicts: pd.DataFrame,
    labels: pd.DataFrame | None,
    budget: int,
    seed: int = 0,
    rows: pd.DataFrame | None = None,
    method: str = "auto",
    gap: Sequence[str] = (),
    outcome: Outcome | None = None,
) -> pd.DataFrame:
    """Up to ``budget`` unlabelled rows in random order: their keys, and the ``probability``
    that each had of being picked. ``gap`` is a baseline and the models whose gaps to it matter."""
    if budget < 1:
        raise InputError(f"The budget must be 1 label or more, not {budget}.")
    vote_table = arrange(verdicts, labels, rows, outcome)
    votes, rng = vote_table.votes, np.random.default_rng(seed)
    eligible = np.isnan(vote_table.exact) * (_interest(vote_table, gap) if gap else 1.0)
    keys = [name for name in vote_table.keys if name not in vote_table.outcome.facets]
    answer = vote_table.keys.groupby(keys, sort=False).ngroup().to_numpy()
    profile = find_profile(vote_table, None)[0]
    picked, probability = label_design.pick(
        votes, answer, budget, eligible, profile, rng, strict=method == "strict"
    )
    return vote_table.keys.iloc[picked].assign(probability=probability).reset_index(drop=True)


def _interest(vote_table: VoteTable, gap: Sequence[str]) -> Floats:
    votes, names = vote_table.votes, vote_table.models
    if unknown := [name for name in gap if name not in names]:
        raise InputError(f"There is no model {unknown[0]!r}. Use {listing(list(names))}.")
    baseline, *models = names.get_indexer(gap).tolist()
    rows = differing_rows(
        votes, baseline, models or [n for n in range(len(names)) if n != baseline]
    )
    if not (rows & ~votes.labelled).any():
        raise InputError(
            f"No unlabelled answer differs from that of {gap[0]}, so no label can narrow that gap."
        )
    return np.where(rows, 1, _AGREEING * (votes.total(rows) > 0)[votes.cell])
