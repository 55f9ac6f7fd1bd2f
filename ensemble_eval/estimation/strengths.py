"""Leaderboards of comparisons: Elo ratings, ranks and gaps, from Bradley-Terry strengths."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ensemble_eval.calibration import bradley_terry
from ensemble_eval.calibration.data import Bools, Floats
from ensemble_eval.calibration.differences import Unpaired, rank_ranges
from ensemble_eval.calibration.intervals import interval
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.charts.wording import is_named, names
from ensemble_eval.estimation.arena import Arena, Evidence
from ensemble_eval.estimation.leaderboard import Tables, joined, ranked
from ensemble_eval.estimation.methods import DESIGN_BASED
from ensemble_eval.estimation.next_battles import next_battles
from ensemble_eval.estimation.scores import named_interval
from ensemble_eval.messages import counted, listed

HEAD_TO_HEAD = ["head_to_head", "head_to_head_lower", "head_to_head_upper"]
_FALSE_WIN = 0.05
_ELO_ORIGIN, _ELO_UNIT = 1000, 400 / np.log(10)


def pair_leaderboards(
    evidence: Evidence,
    estimates: pd.DataFrame,
    level: float,
    baseline: str | None,
    warnings: list[str],
) -> Tables:
    """A leaderboard for each task and, with several tasks, one for all together."""
    scores, target, arenas = evidence.scores, evidence.target, list(evidence.arenas())
    rates = scores.figures.of(target)
    for arena in arenas:
        warnings += [*_about_groups(arena, baseline), *_about_circles(arena, rates[arena.cells])]
    if any(len(arena.models) > 2 for arena in arenas):
        warnings += _about_method(evidence)
    if unknown := int(evidence.styles.isna().any(axis=1).sum()):
        warnings.append(
            f"Style control takes the two sides to be alike in {counted(unknown, 'comparison')} "
            "whose text or length is missing."
        )
    averages = scores.averaged("task").table(target, level, False)
    found = joined([one for arena in arenas for one in _leaderboards(arena, level, baseline)])
    ranks, gaps = _head_to_head(*found, estimates, averages)
    wanted = [
        next_battles(arena, gaps[gaps["task"].fillna("") == (arena.task or "")], level)
        for arena in arenas
    ]
    return Tables(
        estimates,
        averages,
        ranks,
        gaps,
        scores.draws(target),
        next_battles=pd.concat(wanted, ignore_index=True),
        assumptions=tuple(_assumptions(ranks, evidence)),
    )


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


def _leaderboards(
    arena: Arena, level: float, baseline: str | None
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The ranks and gaps of each group of models that comparisons link."""
    for number in range(arena.group.max() + 1):
        own = arena.group == number
        field = bradley_terry.against_the_field(arena.strength[:, own])
        figures = pd.DataFrame(interval(field[1:].T, level, field[0])._asdict())
        figures["model"] = arena.models[own]
        among = Unpaired(np.arange(len(figures)), field[0], field[1:].T)
        ranks, gaps = ranked(arena.task, figures, among, level)
        ranks = ranks.join(_ratings(arena, own, level, baseline)).assign(group=number + 1)
        yield ranks, gaps.drop(columns=["shared", "left_out"])


def _ratings(arena: Arena, own: Bools, level: float, baseline: str | None) -> pd.DataFrame:
    anchor = arena.models[own] == baseline if baseline else np.ones(own.sum(), bool)

    def elo(strength: Floats) -> Floats:
        strength = strength[:, own]
        origin = strength[:, anchor].mean(axis=1, keepdims=True) if anchor.any() else np.nan
        return _ELO_ORIGIN + _ELO_UNIT * (strength - origin)

    def columns(name: str, values: Floats) -> dict[str, Floats]:
        return named_interval(name, interval(values[1:].T, level, values[0]))

    found = columns("strength", arena.strength[:, own]) | columns("elo", elo(arena.strength))
    found["raw_elo"] = elo(arena.raw_strength)[0]
    if arena.style_controlled is not None:
        found |= columns("style_elo", elo(arena.style_controlled))
    table = pd.DataFrame(found).assign(
        elo_anchor=baseline, battles=arena.battles[own], record=arena.record[own]
    )
    return table.astype({"elo_anchor": "str", "record": "str"})


def _where(arena: Arena) -> str:
    task = arena.task
    return "Over all tasks" if task is None else f"On {task}" if is_named(task) else "Here"


def _about_groups(arena: Arena, baseline: str | None) -> Iterator[str]:
    group, models = arena.group, arena.models
    if group.max() > 0:
        shown = [f"({listed(models[group == number])})" for number in range(group.max() + 1)]
        elo = (
            f"has no Elo unless it holds {baseline}"
            if baseline
            else "its Elo cannot be compared with another's"
        )
        yield (
            f"{_where(arena)} the comparisons are disconnected: nothing links the groups "
            f"{listed(shown)}. Each group is ranked on its own, and {elo}. Compare models across "
            "them to get one leaderboard."
        )
    elif baseline and baseline not in models:
        yield f"{_where(arena)} no model met {baseline}, so there is no Elo against it."


def _about_method(evidence: Evidence) -> Iterator[str]:
    estimator = evidence.estimator
    unlabelled = estimator.method in DESIGN_BASED and not estimator.checked.all()
    if not estimator.by_row and (unlabelled or np.median(evidence.votes.size) < PRIORS.enough_rows):
        yield (
            f"{estimator.method} estimates each pair alone, and some have too few battles or "
            "labels for that, so the leaderboard may be pulled towards the middle. For Elo, use "
            "the default method."
        )


def _about_circles(arena: Arena, rates: Floats) -> Iterator[str]:
    first, second = arena.pairs
    # One false win can close a circle, so a win must be surer the more pairs there are.
    margin = -ndtri(_FALSE_WIN * min(3 / len(rates), 1)) * rates.std(axis=1)
    lead = rates.mean(axis=1) - 0.5
    wins, losses = lead > margin, -lead > margin
    winners, losers = np.r_[first[wins], second[losses]], np.r_[second[wins], first[losses]]
    circle = bradley_terry.groups(winners, losers, len(arena.models), circles=True)
    if arena.task is not None and (looped := np.bincount(circle)[circle] > 1).any():
        yield (
            f"{_where(arena)} the preferences among {listed(arena.models[looped])} run in a "
            "circle, so no one order describes them. Read the pairs' win rates, not the ranks."
        )


def _assumptions(ranks: pd.DataFrame, evidence: Evidence) -> Iterator[str]:
    if len(unbounded := ranks["model"][ranks["record"].notna()].unique()):
        yield (
            f"The battles set no limit to the Elo of an unbeaten or winless model "
            f"({listed(unbounded)}). Only a prior keeps it finite, so trust only the end of its "
            "interval that is nearer the other models."
        )
    if "style_elo" in ranks:
        yield (
            f"Style control holds {names(list(evidence.styles), 4)} equal. It takes each to be "
            "worth the same to every model, and also removes any merit that comes with it."
        )
