"""Leaderboards of comparisons: Bradley-Terry strengths, fitted to each draw of the win rates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ensemble_eval.calibration import bradley_terry
from ensemble_eval.calibration.data import Floats
from ensemble_eval.calibration.differences import Unpaired, rank_ranges
from ensemble_eval.calibration.intervals import interval
from ensemble_eval.charts.wording import is_named
from ensemble_eval.estimation.leaderboard import Tables, joined, ranked
from ensemble_eval.estimation.scores import Scores, named_interval
from ensemble_eval.messages import listed

HEAD_TO_HEAD = ["head_to_head", "head_to_head_lower", "head_to_head_upper"]
_FALSE_WIN = 0.05


def pair_leaderboards(
    scores: Scores, estimates: pd.DataFrame, target: str, level: float, warnings: list[str]
) -> Tables:
    draws, averages = scores.draws(target), scores.averaged("task").table(target, level, False)
    ranks, gaps = rank_pairs(estimates, draws, level, warnings)
    return Tables(estimates, averages, *_head_to_head(ranks, gaps, estimates, averages), draws)


def rank_pairs(
    estimates: pd.DataFrame, draws: Floats, level: float, warnings: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Bradley-Terry leaderboards for each task and, with several tasks, for all together."""
    parts = list(estimates.groupby("task"))
    if len(parts) > 1:
        size = estimates.groupby("task")["answers"].transform("sum")
        even = estimates["answers"] / size * size.mean()
        parts.append((None, estimates.assign(answers=even)))
    leaderboards = [
        leaderboard
        for task, part in parts
        for leaderboard in _strength_leaderboards(task, part, draws[:, part.index], level, warnings)
    ]
    return joined(leaderboards)


def _head_to_head(
    ranks: pd.DataFrame, gaps: pd.DataFrame, estimates: pd.DataFrame, means: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Let each pair's own win rate, where it is clear, overrule its gap against the field.

    A win for the lower model of the two leaves their order open.
    """
    keys, ends = ["task", "model_a", "model_b"], ["estimate", "lower", "upper"]
    met = pd.concat([estimates, means], ignore_index=True)[keys + ends].astype({"task": "str"})
    other_way = met[["task", "model_b", "model_a"]].join(1 - met[["estimate", "upper", "lower"]])
    met = pd.concat([met, other_way.set_axis(met.columns, axis=1)]).drop_duplicates(keys)
    met = met.set_axis([*keys, *HEAD_TO_HEAD], axis=1)
    own = gaps[keys].astype({"task": "str"}).merge(met, how="left")[HEAD_TO_HEAD]
    _, lower, upper = own.to_numpy().T
    gaps = gaps.join(own).assign(clear=(gaps["clear"] | (lower > 0.5)) & ~(upper < 0.5))
    task, clear = ranks["task"].fillna("").astype("str"), gaps[gaps["clear"]]
    place = pd.MultiIndex.from_arrays([task, ranks["model"]])
    ahead, behind = (
        place.get_indexer(pd.MultiIndex.from_arrays([clear["task"].fillna(""), clear[side]]))
        for side in keys[1:]
    )
    ranges = rank_ranges(ahead, behind, len(ranks))
    size = ranks.groupby([task, "group"])["model"].transform("size")
    ranges["rank_upper"] -= len(ranks) - size
    # With one opponent, the win rate against the field is the one head to head.
    duels = ranks[size == 2].astype({"task": "str"}).rename(columns={"model": "model_a"})
    ranks = ranks.assign(**ranges)
    rates = duels[keys[:2]].merge(met.drop_duplicates(keys[:2]), how="left")[HEAD_TO_HEAD]
    ranks.loc[duels.index, ends] = rates.to_numpy()
    return ranks, gaps


def _strength_leaderboards(
    task: str | None, pairs: pd.DataFrame, draws: Floats, level: float, warnings: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    codes, models = pd.factorize(pd.concat([pairs["model_a"], pairs["model_b"]]), sort=True)
    first, second = codes.reshape(2, -1)
    models = models.to_numpy()
    where = "Over all tasks" if task is None else f"On {task}" if is_named(task) else "Here"
    rates = np.vstack([pairs["estimate"].fillna(0.5).to_numpy(), draws])
    size = pairs["answers"].to_numpy(float)
    strength = bradley_terry.strengths(rates, first, second, size, len(models))

    group = bradley_terry.groups(first, second, len(models))
    if group.max() > 0:
        shown = [f"({listed(models[group == number])})" for number in range(group.max() + 1)]
        warnings.append(
            f"{where} the comparisons are disconnected: nothing links the groups {listed(shown)}. "
            "Each group is ranked on its own. Compare models across them to get one leaderboard."
        )
    # One false win can close a circle, so a win must be surer the more pairs there are.
    margin = -ndtri(_FALSE_WIN * min(3 / len(pairs), 1)) * draws.std(axis=0)
    lead = draws.mean(axis=0) - 0.5
    wins, losses = lead > margin, -lead > margin
    winners, losers = np.r_[first[wins], second[losses]], np.r_[second[wins], first[losses]]
    circle = bradley_terry.groups(winners, losers, len(models), circles=True)
    if task is not None and (looped := np.bincount(circle)[circle] > 1).any():
        warnings.append(
            f"{where} the preferences among {listed(models[looped])} run in a circle, so no one "
            "order describes them. Read the pairs' win rates, not the ranks."
        )
    for number in range(group.max() + 1):
        own = strength[:, group == number]
        field = bradley_terry.against_the_field(own)
        figures = pd.DataFrame(interval(field[1:].T, level, field[0])._asdict())
        figures["model"] = models[group == number]
        ranks, gaps = ranked(
            task, figures, Unpaired(np.arange(len(figures)), field[0], field[1:].T), level
        )
        gaps = gaps.drop(columns=["shared", "left_out"])
        columns = pd.DataFrame(named_interval("strength", interval(own[1:].T, level, own[0])))
        yield ranks.join(columns).assign(group=number + 1), gaps
