"""The responses that claim nothing. They count as grounded, so a model can gain by refusing."""

import numpy as np
import pandas as pd

from ensemble_eval.estimation.notes import cell_names
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.judges.groundedness import CLAIMS_NOTHING
from ensemble_eval.messages import listed

NO_CLAIMS = "no_claims"
_WORTH_A_WARNING = 0.2


def with_no_claims(
    estimates: pd.DataFrame, vote_table: VoteTable, warnings: list[str]
) -> pd.DataFrame:
    """With their number in each cell, where a judge has looked for claims."""
    (verdicts, row), votes = vote_table.sources["verdicts"], vote_table.votes
    if vote_table.outcome.against != "context" or not {"note", "extracted"} <= {*verdicts}:
        return estimates
    silent = verdicts["note"].isin([CLAIMS_NOTHING]).to_numpy()
    if not silent.any() and verdicts["extracted"].isna().all():
        return estimates
    count = votes.total(np.isin(np.arange(len(votes.cell)), row[silent])).astype(int)
    if (often := count >= _WORTH_A_WARNING * votes.size).any():
        warnings.append(
            f"Many responses of {listed(cell_names(vote_table)[often])} claim nothing. A system "
            "that always refuses is wholly grounded, so check too that it answers the questions."
        )
    return estimates.merge(vote_table.systems().assign(**{NO_CLAIMS: count}), how="left")
