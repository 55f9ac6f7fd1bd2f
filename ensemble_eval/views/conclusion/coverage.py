"""How much of each model's rows the judges voted on, and the headline where it is too little."""

import pandas as pd

from ensemble_eval.charts.wording import is_named, name
from ensemble_eval.estimation.results import Result
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.messages import counted
from ensemble_eval.outcomes import Outcome

CELL = ["task", "criterion", "model", "model_a", "model_b"]
MOST_OF_THE_ROWS = 0.9
"""A figure that rests on a smaller share of its rows says so, or is not shown."""


def votes_cast(result: Result, outcome: Outcome) -> pd.DataFrame:
    """For each system and task, from either side: its ``size``, and the rows ``judged``."""
    cells = result.answers.groupby([key for key in CELL if key in result.estimates], observed=True)
    counts = cells["vote"].agg(size="size", judged="count")
    return outcome.both_ways(counts.reset_index(), [])


def share_judged(cast: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """For rows of ``estimates`` or ``averages``, the share of their answers that got a vote."""
    cell = [key for key in CELL if key in rows and rows[key].notna().all()]
    counts = cast.groupby(cell, observed=True)[["judged", "size"]].sum()
    shares = (counts["judged"] / counts["size"]).reset_index(name="judged")
    texts = dict.fromkeys(cell, "str")
    found = rows[cell].astype(texts).merge(shares.astype(texts), how="left")
    return found["judged"].set_axis(rows.index)


def of_unjudged(result: Result, leaderboards: list[Leaderboard]) -> tuple[str, str] | None:
    """A headline and its lead, where neither a judge nor a label speaks for most of the rows of a
    model that would be named first. Its figure is then the prior's, and no score."""
    for leaderboard in leaderboards:
        outcome = leaderboard.outcome
        model, answers = leaderboard.ranks["model"].iloc[0], result.answers
        own = answers[answers[list(outcome.systems)].eq(model).any(axis=1)]
        own = own if leaderboard.task is None else own[own["task"] == leaderboard.task]
        own = own[outcome.result_criteria(own) == leaderboard.criterion]
        judged = int(own["vote"].notna().sum())
        if 2 * judged < len(own) and own["label"].isna().all():
            noun = outcome.words.row
            whose = f"{name(model)}'s" if is_named(model, "model") else "the"
            return (
                f"No score yet: the judges cannot grade most {noun}s",
                f"They voted on {judged:,} of {whose} {counted(len(own), noun)}, and no label "
                "speaks for the rest.",
            )
    return None
