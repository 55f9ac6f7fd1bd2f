"""The effect of each judge's bias on scores and ranks, which is ``Audit.damage``."""

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.auditing.results import of_criterion
from ensemble_eval.calibration import bradley_terry
from ensemble_eval.calibration.data import mean_vote, number_rows, ratio
from ensemble_eval.calibration.estimands import Means
from ensemble_eval.calibration.fit import of_rows
from ensemble_eval.calibration.moments import means
from ensemble_eval.calibration.shares import Array, Interval
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.vote_table import VoteTable, turned

NEARLY_ALL = 0.9
_CORRECTED = {
    "estimate": "corrected",
    "lower": "corrected_lower",
    "upper": "corrected_upper",
    "rank": "corrected_rank",
    "rank_lower": "corrected_rank_lower",
    "rank_upper": "corrected_rank_upper",
}


def bias_effects(
    vote_table: VoteTable, data: Evidence, result: Result, alpha: float
) -> pd.DataFrame:
    """Each model's score and rank if one judge alone were believed, beside the corrected ones.

    In a comparison, the score is the win rate against the average opponent. A score on a judge's
    own scale has no shift. On a checklist the judge is believed on the criteria of one sign, and
    the others are as the result has them.
    """
    metric, scaling = measures_on(data).metric, data.scaling
    size, sides = len(data.models), data.sides.shape[1]
    cell, cells = (data.task * size + data.sides.T).ravel(), len(data.tasks) * size
    question, system = np.tile(data.question, sides), data.system
    tables, stated = [], vote_table.votes.question_weight[data.row]
    for judge, name in enumerate(data.judges):
        votes = mean_vote(data.ballots[:, judge])
        cast = np.bincount(system, stated * ~np.isnan(votes))
        weight = np.tile(ratio(stated, cast[system], empty=0), sides)
        values = np.concatenate([votes, 1 - votes][:sides])
        if data.outcome.weighted:
            score = _checklist_scores(vote_table, data, result, votes, alpha)
        else:
            score = metric.means(values, weight, question, cell, cells, alpha)
        if data.outcome.has_opponent:
            score = _against_the_field(score, data, votes, vote_table.votes.weight[data.row])
        if scaling.on_scale[judge]:
            score = Interval(*(end.clip(scaling.in_units(0), scaling.in_units(1)) for end in score))
        opposite = Interval(-score.estimate, -score.upper, -score.lower)
        falls = scaling.backwards[judge] != (scaling.better < 0 and not data.outcome.weighted)
        table = {
            "task": np.repeat(data.tasks, size),
            "model": np.tile(data.models, len(data.tasks)),
            "judge": name,
            "votes": np.bincount(cell[~np.isnan(values)], minlength=cells),
            **score.columns("score"),
            **_ranks(opposite if falls else score, size).columns("rank"),
        }
        tables.append(pd.DataFrame(table).query("votes > 0"))
    return _beside_corrected(pd.concat(tables), data, result)


def _against_the_field(met: Interval, data: Evidence, votes: Array, weight: Array) -> Interval:
    """Win rates against the opponents that each model ``met``, moved to those against all.

    The leaderboard has the latter, so an uneven draw of opponents would pass for a judge's bias.
    """
    size = len(data.models)
    estimate = met.estimate.reshape(-1, size).copy()
    for task in range(len(data.tasks)):
        if not (rows := (data.task == task) & ~np.isnan(votes)).any():
            continue
        pair, example = number_rows(*data.sides[rows].T)
        first, second = data.sides[rows][example].T
        battles = np.bincount(pair, weight[rows])
        rates = ratio(np.bincount(pair, (weight * votes)[rows]), battles, 0.5)
        group = bradley_terry.groups(first, second, size)
        for number in np.flatnonzero(np.bincount(group) > 2):
            strength = bradley_terry.strengths(rates[None], first, second, battles, size)
            own = group == number
            estimate[task, own] = bradley_terry.against_the_field(strength[:, own])[0]
    return Interval(*(end + estimate.ravel() - met.estimate for end in met))


def _checklist_scores(
    vote_table: VoteTable, data: Evidence, result: Result, votes: Array, alpha: float
) -> Interval:
    """By task and model, with these votes on the rows of ``data``."""
    whole, keys = vote_table.votes, vote_table.keys
    met = keys.merge(result.answers, how="left")["probability"].to_numpy(float, copy=True)
    met[data.row] = votes
    fit = of_rows(turned(met, whole.negative))
    questions = Means(whole, fit)
    scores, cells = questions.by_cluster(fit.point.value)[:, 0], whole.cells.take(questions.group)
    task = pd.Index(data.tasks).get_indexer(vote_table.tasks)[cells.task]
    scores[task < 0] = np.nan
    size, place = len(data.tasks) * len(data.models), task * len(data.models) + cells.model
    return means(scores, questions.weight, questions.question, place, size, alpha)


def _beside_corrected(scores: pd.DataFrame, data: Evidence, result: Result) -> pd.DataFrame:
    ranks = of_criterion(result.ranks, data.scaling.criterion.name)
    corrected = ranks[["task", "model", *_CORRECTED]].rename(columns=_CORRECTED)
    table = corrected.merge(scores, on=["task", "model"])
    comparable = table["judge"].isin(np.array(data.judges, object)[data.scaling.on_scale])
    # The judge's score on these answers is a known number, so only the truth is uncertain.
    score = table["score"].where(comparable)
    ends = ("corrected", "corrected_upper", "corrected_lower")
    table = table.assign(**Interval(*(score - table[end] for end in ends)).columns("shift"))
    own = [name for name in table if not name.startswith("corrected")]
    return table[[*own, *_CORRECTED.values()]]


def of_nearly_all_rows(effects: pd.DataFrame) -> pd.DataFrame:
    """A score from a part of the answers says more about that part than about the judge."""
    return effects[_is_nearly_whole(effects)]


def _is_nearly_whole(effects: pd.DataFrame) -> pd.Series:
    cell = list(effects.filter(["criterion", "task", "model"]))
    return effects["votes"] >= NEARLY_ALL * effects.groupby(cell)["votes"].transform("max")


def averaged_effects(effects: pd.DataFrame, ranks: pd.DataFrame) -> pd.DataFrame:
    """Each shift's mean over all the tasks on which the model has one of these ``ranks``. It is
    missing unless the judge voted on nearly all the rows of each."""
    tasks = ranks.groupby("model")["task"].count()
    shift = effects["shift"].where(_is_nearly_whole(effects))
    table = shift.groupby([effects["model"], effects["judge"]], sort=False).agg(["mean", "count"])
    table = table.reset_index()
    table["tasks"] = table["model"].map(tasks)
    table["shift"] = table.pop("mean").where(table.pop("count") == table["tasks"])
    return table


def _ranks(score: Interval, models: int) -> Interval:
    """Ranks within each task. The bounds count the models whose intervals lie wholly beyond."""
    estimate, lower, upper = (figure.reshape(-1, models) for figure in score)

    def beyond(theirs: Array, ours: Array) -> Array:
        return (theirs[:, None, :] > ours[:, :, None] + 1e-12).sum(2).ravel()

    ranked = np.repeat((~np.isnan(estimate)).sum(1), models)
    worst = ranked - beyond(-upper, -lower)
    return Interval(1 + beyond(estimate, estimate), 1 + beyond(lower, upper), worst)
