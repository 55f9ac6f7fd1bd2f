"""Who leads, or how the models stand to the baseline: a headline and the sentences under it."""

import pandas as pd

from ensemble_eval.charts.shapes import span
from ensemble_eval.charts.wording import ELO, for_criterion, is_named, name, names, on_task
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.messages import counted
from ensemble_eval.outcomes import Outcome
from ensemble_eval.run.gate import Gate
from ensemble_eval.tables import criteria

MOST_NAMED = 4
JUDGES_ALONE = ", and rests on the judges alone"


def of_leaderboard(leaderboard: Leaderboard) -> tuple[str, str]:
    top, units, contenders = (
        leaderboard.ranks.iloc[0],
        leaderboard.outcome.units,
        leaderboard.contenders["model"],
    )
    model, lead = _called(top), _figure(leaderboard, top)
    if leaderboard.gaps.empty:
        return f"{model} {leaderboard.outcome.words.scores} {units.figure(top['estimate'])}", lead
    if contenders.empty:
        return "No model is first: each is clearly behind another", lead
    rival = leaderboard.ranks["model"][1]
    gap = leaderboard.gap(top["model"], rival)
    met = span(leaderboard.gaps.iloc[0], "head_to_head")
    if met and len(leaderboard.ranks) > 2:
        lead += f" Head to head with {name(rival)} it is {units.ranged(*met)}."
    elif not met and gap.lower == gap.upper == 0:
        lead += f" It is level with {name(rival)}."
    elif not met:
        lead += f" Its lead over {name(rival)} is {units.lead(*gap)}."
    if len(contenders) == 1:
        leads = leaderboard.contenders["rank_upper"].iloc[0] == 1
        return (f"{model} leads" if leads else f"Only {names([*contenders])} could be first"), lead
    if len(contenders) > 2:
        headline = f"Too close to call: {len(contenders)} models could be first"
        return headline, f"{lead} No model is clearly ahead of {names([*contenders], 4, 'or')}."
    if leaderboard.gap(*contenders)[1:] == (0, 0):
        return f"{names([*contenders])} tie for first", lead
    return f"Too close to call between {names([*contenders])}", lead


def _called(row: pd.Series) -> str:
    return name(row["model"]) if is_named(row["model"], "model") else "The model"


def _figure(leaderboard: Leaderboard, top: pd.Series) -> str:
    outcome, units = leaderboard.outcome, leaderboard.outcome.units
    what = outcome.measure_text(leaderboard.ranks["model"].tolist())
    what += " over the criteria" if leaderboard.averaged else for_criterion(leaderboard.criterion)
    text = (
        f"{_called(top)}'s {what} is {units.figure(top['estimate'])}"
        f"{f' on a scale of {leaderboard.scale}' * bool(leaderboard.scale)}"
        f"{', averaged over tasks' * (leaderboard.task is None)} "
        f"({100 * leaderboard.level:g}% interval "
        f"{units.figure(top['lower'])} to {units.figure(top['upper'])})."
    )
    moved = units.factor * abs(top.get("raw", top["estimate"]) - top["estimate"])
    if leaderboard.corrected and top.get("basis") != "unchecked" and moved >= 5 * 10**-units.digits:
        text += f" The judges alone give it {units.figure(top['raw'])}."
    if elo := span(top, "elo"):
        text += f" Its Elo is {ELO.ranged(*elo)}."
    return text


def of_leaderboards(leaderboards: list[Leaderboard]) -> tuple[str, str]:
    """Several criteria, or models that no one ranking covers."""
    told: dict[str, list[str]] = {}
    leaders: dict[str, int] = {}
    for leaderboard in leaderboards:
        top, contenders = leaderboard.ranks.iloc[0], leaderboard.contenders["model"].tolist()
        model, where = _called(top), leaderboard.name
        if leaderboard.gaps.empty or top["rank_upper"] == 1:
            outcome = leaderboard.outcome
            what = f"{outcome.words.measure} " * bool(outcome.yes)
            where += f" ({what}{outcome.units.figure(top['estimate'])})"
            verb = "is scored" if leaderboard.gaps.empty else "leads"
            leaders[model] = leaders.get(model, 0) + len(leaderboard.gaps.head(1))
            told.setdefault(f"{model} {verb}", []).append(where)
        else:
            open_to = names(sorted(contenders), 2, "or") or "No model"
            told.setdefault(f"{open_to} could be first", []).append(where)
    sentences = [f"{who} on {names(where, 2 * MOST_NAMED)}." for who, where in told.items()]
    lead = " ".join(sentences[:MOST_NAMED] + ["The rest are below."] * (len(told) > MOST_NAMED))
    number = len({leaderboard.criterion for leaderboard in leaderboards})
    every = "both criteria" if number == 2 else f"all {number} criteria"
    if number < len(leaderboards):
        return "No single ranking covers these models", lead
    if all(leaderboard.gaps.empty for leaderboard in leaderboards):
        return f"{names(list(leaders))} on {number} criteria", lead
    if not (leaders := {model: count for model, count in leaders.items() if count}):
        return f"Too close to call on {every}", lead
    if len(leaders) > 1:
        return "The leader depends on the criterion", lead
    ((model, count),) = leaders.items()
    share = every if count == number else f"{count} of the {number} criteria"
    return f"{model} leads on {share}", lead


def of_baseline(gate: Gate, outcome: Outcome, tasks: int) -> tuple[str, str]:
    gaps, baseline = gate.leads, name(gate.baseline)
    # Losses come first, since they are what a baseline is for, and then the other clear gaps.
    told = gaps.assign(won=gaps["lower"] > 0).sort_values(["worse", "won"], ascending=False)
    told = told.head(MOST_NAMED - 1).assign(task=told["task"] if tasks > 1 else None)
    sentences = [_against(row, outcome) for row in outcome.leads(told).to_dict("records")]
    lead = " ".join(sentences + ["The rest are below."] * (len(gaps) > len(sentences)))
    if gate.asked:
        headline = f"The gate {'is shut' if gate.failures else 'passes'} against {baseline}"
        return headline + JUDGES_ALONE * gate.on_the_judges, lead
    models = gaps["model"].unique().tolist()
    won, lost = (gaps["model"][side].unique().tolist() for side in _sides(gaps))
    if not models:
        return f"Nothing here is compared with {baseline}", lead
    if mixed := [model for model in won if model in lost]:
        return f"{names(mixed)} and {baseline} each win somewhere", lead
    if len(models) == 1 and not (won or lost):
        return f"Too close to call between {names(models)} and {baseline}", lead
    if not (won or lost):
        return f"No model clearly differs from {baseline}", lead
    somewhere = _where(gaps)
    if not won:
        return f"{baseline} beats {_some(lost, models)}{somewhere}", lead
    headline = f"{_some(won, models)} {'beats' if len(won) == 1 else 'beat'} {baseline}"
    if lost:
        headline += f", which beats {_some(lost, models)}"
    return headline[0].upper() * (len(won) > 2) + headline[len(won) > 2 :] + somewhere, lead


def _where(gaps: pd.DataFrame) -> str:
    """Where the clear gaps are, unless each model that has one has them everywhere."""
    clear = (gaps["lower"] > 0) | (gaps["upper"] < 0)
    if clear[gaps["model"].isin(gaps["model"][clear])].all():
        return ""
    first, *others = criteria(gaps)[clear].unique()
    if is_named(first, "criterion") and not others and gaps["task"].nunique() < 2:
        return f" on {name(first)}"
    return ", at least in part"


def _sides(gaps: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return gaps["lower"] > 0, gaps["upper"] < 0


def _some(chosen: list[str], models: list[str]) -> str:
    if len(chosen) <= 2:
        return names(chosen)
    others = counted(len(models), "other model")
    return f"all {others}" if len(chosen) == len(models) else f"{len(chosen)} of the {others}"


def _against(row: dict[str, object], outcome: Outcome) -> str:
    gap = span(row)
    assert gap
    where = on_task(row["task"]) + for_criterion(row.get("criterion"))
    return outcome.on(str(row.get("criterion"))).gap_text(
        name(row["model"]), name(row["baseline"]), where, gap
    )
