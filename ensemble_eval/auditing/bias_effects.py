"""The effect of each judge's bias on scores and ranks, which is ``Audit.damage``."""

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.auditing.results import of_criterion
from ensemble_eval.calibration.shares import Array, Interval, mean_cast
from ensemble_eval.estimation.results import Result

NEARLY_ALL = 0.9
_CORRECTED = {
    "estimate": "corrected",
    "lower": "corrected_lower",
    "upper": "corrected_upper",
    "rank": "corrected_rank",
    "rank_lower": "corrected_rank_lower",
    "rank_upper": "corrected_rank_upper",
}


def bias_effects(data: Evidence, result: Result, alpha: float) -> pd.DataFrame:
    """Each model's score and rank if one judge alone were believed, beside the corrected ones.

    In a comparison, the score is the win rate against the average opponent. A score on a judge's
    own scale has no shift.
    """
    metric, scaling = measures_on(data).metric, data.scaling
    size, sides = len(data.models), data.sides.shape[1]
    cell, cells = (data.task * size + data.sides.T).ravel(), len(data.tasks) * size
    question, system = np.tile(data.question, sides), data.system
    tables = []
    for judge, name in enumerate(data.judges):
        votes = mean_cast(data.ballots[:, judge])
        cast = np.bincount(system, ~np.isnan(votes))
        weight = np.tile(1 / np.maximum(cast, 1)[system], sides)
        values = np.concatenate([votes, 1 - votes][:sides])
        score = metric.means(values, weight, question, cell, cells, alpha)
        if scaling.on_scale[judge]:
            score = Interval(*(end.clip(scaling.in_units(0), scaling.in_units(1)) for end in score))
        turned = Interval(-score.estimate, -score.upper, -score.lower)
        falls = scaling.backwards[judge] != (scaling.better < 0)
        table = {
            "task": np.repeat(data.tasks, size),
            "model": np.tile(data.models, len(data.tasks)),
            "judge": name,
            "votes": np.bincount(cell[~np.isnan(values)], minlength=cells),
            **score.columns("score"),
            **_ranks(turned if falls else score, size).columns("rank"),
        }
        tables.append(pd.DataFrame(table).query("votes > 0"))
    return _beside_corrected(pd.concat(tables), data, result)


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
    cell = list(effects.filter(["criterion", "task", "model"]))
    most = effects.groupby(cell)["votes"].transform("max")
    return effects[effects["votes"] >= NEARLY_ALL * most]


def _ranks(score: Interval, models: int) -> Interval:
    """Ranks within each task. The bounds count the models whose intervals lie wholly beyond."""
    estimate, lower, upper = (figure.reshape(-1, models) for figure in score)

    def beyond(theirs: Array, ours: Array) -> Array:
        return (theirs[:, None, :] > ours[:, :, None] + 1e-12).sum(2).ravel()

    ranked = np.repeat((~np.isnan(estimate)).sum(1), models)
    worst = ranked - beyond(-upper, -lower)
    return Interval(1 + beyond(estimate, estimate), 1 + beyond(lower, upper), worst)
