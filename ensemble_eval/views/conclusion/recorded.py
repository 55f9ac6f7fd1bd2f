"""The scores that the user had before this run: a harness's own metric, or an imported judge's."""

import pandas as pd

from ensemble_eval.charts.wording import is_named, name
from ensemble_eval.estimation.results import Result
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.run.source import Source
from ensemble_eval.views.conclusion.coverage import MOST_OF_THE_ROWS

_HARNESS = "The harness"


def recorded_scores(source: Source, result: Result, leaderboard: Leaderboard) -> pd.DataFrame:
    """A row for each of the leaderboard's models, and a column for each such judge, a harness's
    first. A score is missing unless it is on the figure's scale and covers the same answers."""
    kinds = {judge.name: judge.source for judge in source.judges}
    judges = [x for x in result.judges if kinds.get(x, "live") != "live" and x not in result.exact]
    judges.sort(key=lambda judge: kinds[judge] != "harness")
    models = leaderboard.ranks["model"]
    if not judges or source.outcome.has_opponent:
        return pd.DataFrame(index=models)
    cells = result.estimates.filter(["task", "criterion", "model", "answers"])
    if "criterion" in cells:
        cells = cells[cells["criterion"] == leaderboard.criterion]
    if leaderboard.task is not None:
        cells = cells[cells["task"] == leaderboard.task]
    scores = _as_logged(source, result.judge_scores).merge(cells)
    whole = scores["votes"] >= MOST_OF_THE_ROWS * scores["answers"]
    scores = scores[whole & scores.get("on_scale", True)]
    table = scores.pivot(index=["task", "model"], columns="judge", values="score")
    table = table.reindex(pd.MultiIndex.from_frame(cells[["task", "model"]]), columns=judges)
    table = across_tasks(source, table)
    covered = table.notna().groupby("model").all()
    return table.groupby("model").mean().where(covered).reindex(models).dropna(axis=1, how="all")


def _as_logged(source: Source, scores: pd.DataFrame) -> pd.DataFrame:
    """A harness's score is the one that it reported, whatever our panel sets aside."""
    if (logged := source.logged_scores) is None:
        return scores
    own = scores.join(logged, on=logged.index.names, rsuffix="_logged")
    fuller = own["votes_logged"] > own["votes"]
    return scores.assign(
        score=own["score"].mask(fuller, own["score_logged"]),
        votes=own["votes"].mask(fuller, own["votes_logged"]),
    )


def across_tasks(source: Source, scores: pd.DataFrame) -> pd.DataFrame:
    """Tasks often name their metrics differently. Each task's first then stands for the harness."""
    harness = {judge.name for judge in source.judges if judge.source == "harness"}
    metrics = scores[[judge for judge in scores if judge in harness]]
    if len(metrics.columns) < 2 or not metrics.isna().any().all():
        return scores
    first = metrics.bfill(axis=1).iloc[:, 0].rename(_HARNESS)
    return pd.concat([first, scores.drop(columns=metrics.columns)], axis=1)


def misranking(scores: pd.DataFrame, leaderboard: Leaderboard) -> tuple[str, str] | None:
    """The first of these judges whose best model is clearly behind ours, and that model."""
    gaps = leaderboard.gaps.query("first == 0 and ahead > 0")
    behind, sign = set(gaps["model_b"]), -1 if leaderboard.outcome.yes == "failure" else 1
    for judge, own in (sign * scores).items():
        best = own.index[own >= own.max() - 1e-9]
        if pd.notna(own.iloc[0]) and set(best) <= behind:
            return str(judge), best[0]
    return None


def of_misranking(judge: str, model: str, leaderboard: Leaderboard, where: str = "") -> str:
    top = leaderboard.ranks["model"].iloc[0]
    lead = leaderboard.outcome.units.lead(*leaderboard.gap(top, model))
    return (
        f"{name(judge)} alone would put {name(model)} first{where}, but {name(top)} is ahead of it "
        f"by {lead}."
    )


def of_misstating(scores: pd.Series, leaderboard: Leaderboard) -> str:
    """A headline, where the first of a lone model's recorded scores lies outside its interval.
    A figure that nothing has checked shows no judge to be wrong."""
    row, outcome = leaderboard.ranks.iloc[0], leaderboard.outcome
    if scores.empty or row["basis"] == "unchecked":
        return ""
    judge, score = next(scores.items())
    if row["lower"] <= score <= row["upper"]:
        return ""
    whose = f"{name(row['model'])}'s" if is_named(row["model"], "model") else "the"
    verb = "understates" if score < row["estimate"] else "overstates"
    size = outcome.units.size(score - row["estimate"])
    return f"{name(judge)} {verb} {whose} {outcome.words.measure} by {size}"
