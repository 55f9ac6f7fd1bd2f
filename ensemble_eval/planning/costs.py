"""What each judge costs for one answer or comparison."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.estimation.vote_table import VoteTable

_SECONDS_AN_HOUR = 3600


def judge_costs(
    vote_table: VoteTable, stated: Mapping[str, float], hour_cost: float
) -> pd.DataFrame:
    """``judge``, ``cost`` and its ``source``: ``stated``, ``measured``, ``time`` or ``unknown``."""
    if unknown := [name for name in stated if name not in vote_table.judges_as_given]:
        raise InputError(
            f"A cost is given for '{unknown[0]}', which is not among the judges: "
            f"{', '.join(vote_table.judges_as_given)}."
        )
    verdicts, row = vote_table.sources["verdicts"]
    effort = verdicts.reindex(columns=["cost", "seconds"]).astype(float).assign(row=row)
    by_judge = effort.groupby(verdicts["judge"].astype(str))
    # A judge that sees both orders of a comparison is paid twice.
    calls = by_judge.size() / by_judge["row"].nunique()
    means = by_judge[["cost", "seconds"]].mean().mul(calls, axis=0)
    rows = []
    for judge in vote_table.judges:
        money, seconds = means.loc[judge]
        options = {
            "stated": stated.get(judge, np.nan),
            "measured": money,
            "time": seconds * hour_cost / _SECONDS_AN_HOUR,
            "unknown": 0.0,
        }
        source = next(name for name, cost in options.items() if not np.isnan(cost))
        rows.append((judge, float(options[source]), source))
    return pd.DataFrame(rows, columns=["judge", "cost", "source"])
