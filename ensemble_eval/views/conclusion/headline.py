"""Who leads: a headline and the sentences under it."""

from typing import NamedTuple

import pandas as pd

from ensemble_eval.charts.shapes import span
from ensemble_eval.charts.wording import ELO, for_criterion, is_named, name, names
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.views.conclusion.recorded import misranking, of_misranking

MOST_NAMED = 4
_WIDEST_TOLD = 0.5
JUDGES_ALONE = ", and rests on the judges alone"


class Finding(NamedTuple):
    headline: str
    remarks: str = ""
    """What the tables do not say."""
    figures: str = ""
    """What they do say, in words."""


def of_leaderboard(leaderboard: Leaderboard, recorded: pd.DataFrame) -> Finding:
    """``recorded`` has the scores that the user had before."""
    top, outcome = leaderboard.ranks.iloc[0], leaderboard.outcome
    if leaderboard.gaps.empty:
        headline = f"{_called(top)} {outcome.words.scores} {outcome.units.figure(top['estimate'])}"
        return Finding(headline, figures=_only_figure(leaderboard, top))
    figures, contenders = _figure(leaderboard, top), leaderboard.contenders["model"].tolist()
    if not contenders:
        return Finding("No model is first: each is clearly behind another", figures=figures)
    wrong = misranking(recorded, leaderboard)
    remarks = of_misranking(*wrong, leaderboard) if wrong else _lead(leaderboard)
    if len(contenders) == 1:
        leads = leaderboard.contenders["rank_upper"].iloc[0] == 1
        headline = (
            f"{names(contenders)} leads" if leads else f"Only {names(contenders)} could be first"
        )
    elif len(contenders) > 2:
        headline = f"Too close to call: {len(contenders)} models could be first"
        figures += f" No model is clearly ahead of {names(contenders, 4, 'or')}."
    elif leaderboard.gap(*contenders)[1:] == (0, 0):
        headline = f"{names(contenders)} tie for first"
    else:
        headline = f"Too close to call between {names(contenders)}"
    return Finding(headline, remarks, figures)


def _lead(leaderboard: Leaderboard) -> str:
    """The first model's over the second."""
    model, rival = leaderboard.ranks["model"][:2]
    units, gap = leaderboard.outcome.units, leaderboard.gap(model, rival)
    if met := span(leaderboard.gaps.iloc[0], "head_to_head"):
        # A pair that has hardly met tells nothing, and two models' rate is in their table.
        if len(leaderboard.ranks) == 2 or met.upper - met.lower >= _WIDEST_TOLD:
            return ""
        return f"{name(model)}'s win rate against {name(rival)} is {units.ranged(*met)}."
    if gap.lower == gap.upper == 0:
        return ""
    return f"{name(model)}'s lead over {name(rival)} is {units.lead(*gap)}."


def _called(row: pd.Series) -> str:
    return name(row["model"]) if is_named(row["model"], "model") else "The model"


def _what(leaderboard: Leaderboard) -> tuple[str, str]:
    """What a leaderboard's figure is, and what follows its number."""
    what = leaderboard.outcome.measure_text(leaderboard.ranks["model"].tolist())
    what += " over the criteria" if leaderboard.averaged else for_criterion(leaderboard.criterion)
    scale = f" on a scale of {leaderboard.scale}" * bool(leaderboard.scale)
    return what, scale + ", averaged over tasks" * (leaderboard.task is None)


def _only_figure(leaderboard: Leaderboard, top: pd.Series) -> str:
    """The headline has the number."""
    lower, upper = map(leaderboard.outcome.units.figure, top[["lower", "upper"]])
    what, interval = "".join(_what(leaderboard)), f"{100 * leaderboard.level:g}% interval"
    text = f"That is its {what}, with a {interval} of {lower} to {upper}."
    if what in leaderboard.outcome.words.scores:
        text = f"The {interval} is {lower} to {upper}."
    return text + _uncorrected(leaderboard, top)


def _figure(leaderboard: Leaderboard, top: pd.Series) -> str:
    units, (what, where) = leaderboard.outcome.units, _what(leaderboard)
    text = (
        f"{_called(top)}'s {what} is {units.figure(top['estimate'])}{where} "
        f"({100 * leaderboard.level:g}% interval {units.figure(top['lower'])} to "
        f"{units.figure(top['upper'])}).{_uncorrected(leaderboard, top)}"
    )
    if elo := span(top, "elo"):
        text += f" Its Elo is {ELO.ranged(*elo)}."
    return text


def _uncorrected(leaderboard: Leaderboard, top: pd.Series) -> str:
    units = leaderboard.outcome.units
    moved = units.factor * abs(top.get("raw", top["estimate"]) - top["estimate"])
    if leaderboard.corrected and top.get("basis") != "unchecked" and moved >= 5 * 10**-units.digits:
        return f" The judges alone give it {units.figure(top['raw'])}."
    return ""


def of_leaderboards(leaderboards: list[Leaderboard]) -> Finding:
    """Several criteria, or models that no one ranking covers."""
    headline, said = _of_several(leaderboards)
    if any(leaderboard.gaps.empty for leaderboard in leaderboards):
        return Finding(headline, figures=said)
    return Finding(headline, said)


def _of_several(leaderboards: list[Leaderboard]) -> tuple[str, str]:
    told: dict[str, list[str]] = {}
    leaders: dict[str, int] = {}
    for leaderboard in leaderboards:
        top, contenders = leaderboard.ranks.iloc[0], leaderboard.contenders["model"].tolist()
        model, where = _called(top), leaderboard.name
        if leaderboard.gaps.empty or top["rank_upper"] == 1:
            outcome = leaderboard.outcome
            what = f"{outcome.words.measure} " * bool(outcome.yes)
            where += f" ({what}{outcome.units.figure(top['estimate'])})" * leaderboard.gaps.empty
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
