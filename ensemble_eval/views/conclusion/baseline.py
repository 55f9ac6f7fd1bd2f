"""How the models stand to the baseline, and what the gate made of that."""

import pandas as pd

from ensemble_eval.charts.shapes import span
from ensemble_eval.charts.wording import for_criterion, is_named, name, names, on_task
from ensemble_eval.messages import counted
from ensemble_eval.outcomes import Outcome
from ensemble_eval.run.gate import Gate
from ensemble_eval.tables import criteria
from ensemble_eval.views.conclusion.headline import JUDGES_ALONE, MOST_NAMED, Finding

_VERDICTS = {
    "credibly worse": "Credibly worse than {baseline}: {models}{on}.",
    "judged worse": "{who} credibly worse{on} by the judges alone, and no label overturns that.",
    "worse": "{who} worse{on} by more than the margin of {margin}.",
    "undecided": "{who} undecided{on}: the evidence is too thin to rule out a loss beyond the "
    "margin of {margin}.",
    "passed": "{who} at most {margin} worse{on}.",
}


def of_baseline(gate: Gate, outcome: Outcome, tasks: int) -> Finding:
    gaps = gate.leads
    # Losses come first, since they are what a baseline is for, and then the other clear gaps.
    told = gaps.assign(won=gaps["lower"] > 0).sort_values(["worse", "won"], ascending=False)
    told = told.head(MOST_NAMED - 1).assign(task=told["task"] if tasks > 1 else None)
    sentences = [_against(row, outcome) for row in outcome.leads(told).to_dict("records")]
    figures = " ".join(sentences + ["The rest are below."] * (len(gaps) > len(sentences)))
    if not gate.asked:
        return Finding(_standing(gaps, name(gate.baseline)), figures=figures)
    headline = f"The gate {'is shut' if gate.failures else 'passes'} against {name(gate.baseline)}"
    return Finding(headline + JUDGES_ALONE * gate.on_the_judges, _verdicts(gate, outcome), figures)


def _verdicts(gate: Gate, outcome: Outcome) -> str:
    """Why the gate's tests came out as they did, with the margin."""
    gaps = gate.leads.assign(verdict=gate.verdicts, criterion=criteria(gate.leads))
    gaps = gaps.reindex(columns=["model", "criterion", "verdict", "margin", "worse"])
    if not gate.failures:
        gaps = gaps.dropna(subset="margin").assign(verdict="passed")
    else:
        worse = gaps["worse"] & gate.rule.if_worse
        gaps.loc[worse, ["verdict", "margin"]] = "credibly worse", None
        gaps.loc[worse & (gate.leads["upper"] >= 0), "verdict"] = "judged worse"
    sentences = []
    for verdict, sentence in _VERDICTS.items():
        rows = gaps[gaps["verdict"] == verdict]
        if verdict == "worse":
            rows = rows.dropna(subset="margin")
        for margin, own in rows.groupby("margin", dropna=False, sort=False):
            models, on = own["model"].unique(), own["criterion"].unique()
            named = [one for one in on if is_named(one, "criterion")]
            sentences.append(
                sentence.format(
                    baseline=name(gate.baseline),
                    models=names(models),
                    who=f"{names(models)} {'is' if len(models) == 1 else 'are'}",
                    on=f" on {names(named, last='or' if len(models) > 1 else 'and')}" * bool(named),
                    margin=_margin(margin, outcome.on(*on)),
                )
            )
    return " ".join(sentences[:MOST_NAMED])


def _margin(margin: float, outcome: Outcome) -> str:
    size = f"{outcome.units.factor * margin:g}"
    return size + outcome.units.of_gap.removesuffix("s" * (size == "1"))


def _standing(gaps: pd.DataFrame, baseline: str) -> str:
    models = gaps["model"].unique().tolist()
    won, lost = (gaps["model"][side].unique().tolist() for side in _sides(gaps))
    if not models:
        return f"Nothing here is compared with {baseline}"
    if mixed := [model for model in won if model in lost]:
        return f"{names(mixed)} and {baseline} each win somewhere"
    if len(models) == 1 and not (won or lost):
        return f"Too close to call between {names(models)} and {baseline}"
    if not (won or lost):
        return f"No model clearly differs from {baseline}"
    somewhere = _where(gaps)
    if not won:
        return f"{baseline} beats {_some(lost, models)}{somewhere}"
    headline = f"{_some(won, models)} {'beats' if len(won) == 1 else 'beat'} {baseline}"
    if lost:
        headline += f", which beats {_some(lost, models)}"
    return headline[0].upper() * (len(won) > 2) + headline[len(won) > 2 :] + somewhere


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
