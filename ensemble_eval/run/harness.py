"""A harness's own score beside ours: where they disagree, and what that cost each model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_eval.charts.wording import on_task
from ensemble_eval.estimation.results import Result
from ensemble_eval.store import Run
from ensemble_eval.tables import HARNESS_SCORED

DISAGREEMENT = "The free judges and the harness's own metric disagree on most rows"

_FEWEST_COMPARED = 3


@dataclass(frozen=True)
class Misgrading:
    models: pd.DataFrame
    """By ``task``, ``model`` and ``judge``: its ``score``, the corrected ``estimate`` of the
    ``answers`` that it scored, the counts ``wrongly_failed`` and ``wrongly_passed``, and the
    ``cost``: the estimate less the score, or 0 where it misgraded nothing."""
    answers: pd.DataFrame
    """The answers that are more probably misgraded than not, surest first."""


def misgrading(run: Run, result: Result) -> Misgrading | None:
    """``None`` where no harness graded any text, or nothing checks it."""
    harness = tuple(judge for judge in run.judges if judge.source == "harness")
    if run.outcome.has_opponent or run.outcome.rubric or not harness:
        return None
    if len(harness) == len(run.judges) and result.answers["label"].isna().all():
        return None
    index = run.index().query(f"judged and not {HARNESS_SCORED}")
    votes = run.verdicts_by_row(index, harness)[["row", "judge", "verdict"]].dropna()
    if votes.empty:
        return None
    votes = index[["row", *run.keys]].merge(votes).drop(columns="row")
    votes = votes.merge(result.answers[[*run.keys, "probability"]])
    votes["wrongly_failed"] = (votes["verdict"] < 0.5) & (votes["probability"] > 0.5)
    votes["wrongly_passed"] = (votes["verdict"] > 0.5) & (votes["probability"] < 0.5)
    models = (
        votes.groupby(["task", "model", "judge"], as_index=False)
        .agg(
            score=("verdict", "mean"),
            answers=("verdict", "size"),
            own=("probability", "mean"),
            wrongly_failed=("wrongly_failed", "sum"),
            wrongly_passed=("wrongly_passed", "sum"),
        )
        .merge(result.estimates[["task", "model", "estimate"]])
    )
    # A filter that scores one sample of several is held against those samples alone.
    whole = result.answers.groupby(["task", "model"], as_index=False)["probability"].mean()
    models["estimate"] += models.pop("own") - models[["task", "model"]].merge(whole)["probability"]
    models["estimate"] = models["estimate"].clip(0, 1)
    wrong = votes[votes.pop("wrongly_failed") | votes.pop("wrongly_passed")]
    surest = (wrong["probability"] - wrong["verdict"]).abs().sort_values(ascending=False).index
    misgraded = models["wrongly_failed"] + models["wrongly_passed"] > 0
    cost = (models["estimate"] - models["score"]).where(misgraded, 0.0)
    return Misgrading(models.assign(cost=cost), wrong.loc[surest])


def logged_scores(run: Run) -> pd.DataFrame:
    """By ``task``, ``model`` and ``judge``: a harness's ``score`` and ``votes`` as its log has
    them, with the failures on format that count as abstentions in our panel."""
    harness = tuple(judge for judge in run.judges if judge.source == "harness")
    with run.database.reading():
        index = run.index()
        votes = run.verdicts_by_row(index, harness)[["row", "judge", "verdict"]].dropna()
    cell = ["task", "model", "judge"]
    votes = index[["row", *run.keys]].merge(votes)
    questions = votes.groupby([*cell, "id"])["verdict"].agg(["mean", "size"])
    return questions.groupby(cell).agg(score=("mean", "mean"), votes=("size", "sum"))


def about_disagreement(run: Run, verdicts: pd.DataFrame) -> list[str]:
    """A warning where the free judges and a harness's metric differ on most of a model's rows."""
    free = [judge.name for judge in run.judges if judge.needs_references]
    harness = [judge.name for judge in run.judges if judge.source == "harness"]
    if not free or not harness or run.outcome.rubric:
        return []
    votes = verdicts[[*run.keys, "judge"]].assign(margin=run.outcome.votes(verdicts) - 0.5).dropna()
    ours = votes[votes["judge"].isin(free)].groupby(run.keys)["margin"].mean().rename("ours")
    both = votes[votes["judge"].isin(harness)].merge(ours.reset_index())
    both["differ"] = np.sign(both["margin"] * both["ours"]) < 0
    cells = both.groupby(["task", *run.outcome.systems, "judge"])["differ"].agg(["sum", "size"])
    cells = cells[(2 * cells["sum"] > cells["size"]) & (cells["size"] >= _FEWEST_COMPARED)]
    if cells.empty:
        return []
    cases = [
        f"{judge} on {differ:,} of {size:,} rows of {' against '.join(models)}{on_task(task)}"
        for (task, *models, judge), differ, size in cells.head(3).itertuples()
    ]
    return [
        f"{DISAGREEMENT}: {'; '.join(cases)}{'; and more' * (len(cells) > 3)}. Either the metric "
        "fails right answers for their form, or the log's targets are not reference answers and "
        "our figures are wrong. Read a few rows before you rely on either. To keep the "
        "harness's metric alone, give the log as --verdicts."
    ]
