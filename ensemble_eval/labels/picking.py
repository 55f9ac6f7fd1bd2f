"""The rows whose labels would narrow the intervals most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ensemble_eval.calibration import label_design
from ensemble_eval.calibration.differing import Contrast, contrast
from ensemble_eval.calibration.duplicates import shared_labels
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.profiles import find_profile
from ensemble_eval.estimation.trend import find_periods
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.labels.assignment import TOGETHER
from ensemble_eval.messages import listing
from ensemble_eval.outcomes import Outcome


class Picks(NamedTuple):
    chosen: pd.DataFrame
    frame: pd.DataFrame
    """The keys of the rows that could have been picked, but for having a label."""


def pick(
    verdicts: pd.DataFrame,
    labels: pd.DataFrame | None,
    budget: int,
    seed: int = 0,
    rows: pd.DataFrame | None = None,
    method: str = "auto",
    gap: Sequence[str] = (),
    outcome: Outcome | None = None,
    over: str | None = None,
    exact: Sequence[str] | None = None,
) -> Picks:
    """Up to ``budget`` unlabelled rows in random order: their keys, and the ``probability``
    that each had of being picked. ``gap`` is a baseline and the models whose gaps to it matter.
    With ``over`` the rows are of the latest period that has any left."""
    if budget < 1:
        raise InputError(f"The budget must be 1 label or more, not {budget}.")
    vote_table = arrange(verdicts, labels, rows, outcome, exact)
    votes, rng = vote_table.votes, np.random.default_rng(seed)
    keys = [name for name in vote_table.keys if name not in vote_table.outcome.facets]
    answer = vote_table.keys.groupby(keys, sort=False).ngroup().to_numpy()
    eligible = np.isnan(vote_table.exact)
    if gap:
        gaps = _contrasts(vote_table, gap)
        eligible &= np.any([one.weight != 0 for one in gaps], axis=0)
        picked, probability = label_design.pick_for_gaps(votes, gaps, budget, eligible, rng)
        if not len(picked):
            raise InputError(
                f"No unlabelled answer differs from that of {gap[0]}, so no label can narrow that "
                "gap."
            )
        # A question's answers come in random order, so that their places name no model.
        order = np.argsort(rng.permutation(answer.max() + 1)[answer[picked]], kind="stable")
        picked, probability, together = picked[order], probability[order], votes.question
    else:
        profile, together = find_profile(vote_table, None)[0], answer
        if over:
            period = find_periods(vote_table, over)[0].of_row
            eligible &= period == period[eligible & ~shared_labels(votes).labelled].max(initial=0)
        # A judge's sensitivity is measured on the answers that look certain.
        even = method == "strict" or bool(over)
        picked, probability = label_design.pick(
            votes, answer, budget, 1.0 * eligible, profile, rng, strict=even
        )
    chosen = vote_table.keys.iloc[picked].reset_index(drop=True)
    chosen = chosen.assign(probability=probability, **{TOGETHER: together[picked]})
    return Picks(chosen, vote_table.keys[eligible])


def _contrasts(vote_table: VoteTable, gap: Sequence[str]) -> list[Contrast]:
    names = vote_table.models
    if unknown := [name for name in gap if name not in names]:
        raise InputError(f"There is no model {unknown[0]!r}. Use {listing(list(names))}.")
    baseline, *models = names.get_indexer(gap).tolist()
    others = [model for model in models or range(len(names)) if model != baseline]
    return [contrast(vote_table.votes, model, baseline) for model in others]
