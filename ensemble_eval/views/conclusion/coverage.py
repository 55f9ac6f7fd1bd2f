"""How much of each model's rows the judges voted on, and the headline where it is too little."""

import pandas as pd

from ensemble_eval.charts.wording import is_named, name
from ensemble_eval.estimation.boards import Board
from ensemble_eval.estimation.results import Result, outcome_in
from ensemble_eval.messages import counted

_CELL = ["task", "criterion", "model", "model_a", "model_b"]


def share_judged(result: Result, rows: pd.DataFrame) -> pd.Series:
    """For rows of ``estimates`` or ``averages``, the share of their answers that got a vote."""
    cell = [key for key in _CELL if key in rows and rows[key].notna().all()]
    answers = result.answers.assign(judged=result.answers["vote"].notna())
    if "model_b" in cell:
        other_way = answers.rename(columns={"model_a": "model_b", "model_b": "model_a"})
        answers = pd.concat([answers, other_way])
    shares = answers.groupby(cell, observed=True, as_index=False)["judged"].mean()
    texts = dict.fromkeys(cell, "str")
    found = rows[cell].astype(texts).merge(shares.astype(texts), how="left")
    return found["judged"].set_axis(rows.index)


def of_unjudged(result: Result, boards: list[Board]) -> tuple[str, str] | None:
    """A headline and its lead, where neither a judge nor a label speaks for most of the rows of a
    model that would be named first. Its figure is then the prior's, and no score."""
    outcome = outcome_in(result)
    if outcome.rubric:
        return None
    for board in boards:
        model, answers = board.ranks["model"].iloc[0], result.answers
        own = answers[answers[list(outcome.systems)].eq(model).any(axis=1)]
        own = own if board.task is None else own[own["task"] == board.task]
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
