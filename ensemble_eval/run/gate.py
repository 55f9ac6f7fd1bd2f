"""Every model against a named one, and whether that lets a change through."""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.charts.shapes import Span
from ensemble_eval.charts.wording import is_named
from ensemble_eval.estimation.results import Result
from ensemble_eval.messages import counted, listing
from ensemble_eval.outcomes import Outcome
from ensemble_eval.readers.rubric import UNNAMED
from ensemble_eval.run.evidence import JUDGES, LABELS, Evidence, Tested
from ensemble_eval.run.margins import Margins, Rule, margin_of
from ensemble_eval.run.missing import MissingRows, WorstCase, unpaired
from ensemble_eval.run.power import Step, advise
from ensemble_eval.run.source import Source
from ensemble_eval.store import Run
from ensemble_eval.tables import criteria
from ensemble_eval.writing import SUMMARY, has_a_verdict

_FIGURES = ["estimate", "lower", "upper"]
_JUDGES_ALONE = (
    " That rests on the judges alone, or in part. If you doubt them, label with --baseline."
)
UNCHECKED = "The gate rests on unchecked figures: no label or profile stands behind them."
_PARTIAL = "To test only some of the questions on purpose, add --allow-partial."


@dataclass(frozen=True, kw_only=True)
class Gate:
    baseline: str
    gaps: pd.DataFrame
    """``task``, any ``criterion``, ``model``, ``baseline``, ``estimate``, ``lower``, ``upper``, and
    ``worse`` where the whole interval is below zero. With margins, also the row's ``margin``, and
    ``within`` unless the interval reaches below that. With either gate, the figures are those of
    its test, whose ``basis`` is ``labels``, ``judges`` or ``exact``; ``worse`` also goes by
    ``judged_upper``, the upper end of the judges' own lead; and a row is ``incomplete`` where it
    passes only if the missing rows are left out. A gap of failure rates is worse above zero."""
    leads: pd.DataFrame
    """The same, with each gap as the model's lead, which is what the gate tests."""
    warnings: list[str]
    failures: list[str]
    """Why the gate is shut. Empty where it is open, or none was asked for."""
    failed_tests: list[str]
    """Those of the failures that the gaps themselves show."""
    steps: list[Step]
    """What would decide each gap that the margin leaves undecided."""
    rule: Rule
    on_the_judges: bool = False
    """The verdict rests, at least in part, on judges whom no label checks where it matters."""

    @property
    def asked(self) -> bool:
        return self.rule.asked

    @property
    def verdicts(self) -> list[str]:
        """A word or two for each gap."""
        return [_verdict(gap) for gap in self.leads.to_dict("records")]

    @property
    def decided(self) -> bool:
        """Labels have settled the verdict, so that more of them are not needed."""
        verdicts = pd.Series(self.verdicts, dtype="str")
        held = "undecided" if self.rule.margins else "unclear"
        settled = ~verdicts.isin([held, "judged worse", "incomplete"]) & ~self.on_the_judges
        lost = (verdicts == "worse") & (self.gaps["basis"] == LABELS)
        return bool((len(verdicts) and settled.all()) or lost.any())


def _verdict(gap: dict[str, Any]) -> str:
    if gap.get("incomplete"):
        return "incomplete"
    if gap["lower"] > 0:
        return "better"
    if math.isnan(margin := gap.get("margin", math.nan)):
        if gap["worse"] and gap["upper"] >= 0:
            return "judged worse"
        return "worse" if gap["worse"] else "unclear"
    if gap["within"]:
        return f"within {margin:g}"
    return "undecided" if gap["upper"] >= -margin else "worse"


def judge_gate(
    source: Source,
    result: Result,
    baseline: str,
    models: Collection[str] | None = None,
    rule: Rule | None = None,
) -> Gate:
    """Set ``models``, or all, against the baseline."""
    rule, systems = rule or Rule(), list(source.outcome.systems)
    estimates = result.estimates.assign(criterion=criteria(result.estimates))
    if models is None:
        models = {*estimates[systems].melt()["value"], *chain(*unpaired(source))}
    tested = sorted(set(models) - {baseline})
    gated = _tested_criteria(source, estimates, rule.margins)
    gaps = _gaps(source, result, baseline)
    gaps = gaps[gaps["model"].isin(tested) & criteria(gaps).isin(gated)].reset_index(drop=True)
    evidence = Evidence(source, result, len(gaps) * rule.if_worse)
    tests = [evidence.of(gap) for gap in gaps.to_dict("records") if rule.asked]
    if rule.asked:
        columns = [*_FIGURES, "basis", "judged_upper"]
        gaps = gaps.assign(**pd.DataFrame([one.figures for one in tests], columns=columns))
    gaps["worse"] = gaps.filter(["upper", *["judged_upper"] * rule.if_worse]).min(axis=1) < 0
    if rule.margins:
        gaps["margin"] = [margin_of(rule.margins, name) for name in criteria(gaps)]
        gaps["within"] = [_within(gap["lower"], gap) for gap in gaps.to_dict("records")]

    tasks, figures = _lacking(source, estimates, baseline, tested)
    blind = _uncompared(gaps, tested, gated)
    warnings = [*tasks, *figures, *blind.values()]
    failures: list[str] = []
    found: list[str] = []
    steps: list[Step] = []
    if rule.asked:
        failures += about_unfinished(source)
        failures += [f"There is no model to set against {baseline}."] * (not tested)
        failures += [] if rule.allow_partial else [f"{text} {_PARTIAL}" for text in tasks]
        failures += figures
        failures += [text for name, text in blind.items() if rule.tests(name)]
        reasons = _about_missing(source, result, gaps, rule)
        gaps["incomplete"] = [reason is not None for reason in reasons]
        failures += filter(None, reasons)
        found, steps = _failed_tests(source, result, gaps, tests, rule)
        failures += found
        own = estimates[estimates[systems].isin(tested).any(axis=1)]
        if (own["basis"][own["criterion"].isin(gated)] == "unchecked").any():
            warnings.append(UNCHECKED)
    # A harness's own metric needs no judge.
    judged = source.outcome.has_opponent or not source.vote_table.exact_cells.all()
    return Gate(
        baseline=baseline,
        gaps=source.outcome.leads(gaps),
        leads=gaps,
        warnings=warnings,
        failures=failures,
        failed_tests=found,
        steps=steps,
        rule=rule,
        on_the_judges=judged and any(one.figures["basis"] == JUDGES for one in tests),
    )


def _within(lower: float, gap: dict[str, Any]) -> bool:
    margin = gap.get("margin", math.nan)
    return math.isnan(margin) or lower >= -margin - 1e-12


def _failed_tests(
    source: Source, result: Result, gaps: pd.DataFrame, tests: list[Tested], rule: Rule
) -> tuple[list[str], list[Step]]:
    """What the intervals themselves say against the models, and what would decide the rest."""
    failures: list[str] = []
    steps: list[Step] = []
    if rule.if_worse and gaps["worse"].any():
        worse = criteria(gaps)[gaps["worse"]].groupby(gaps["model"], sort=False).unique()
        said = (f"{model}{_on(*names)}" for model, names in worse.items())
        failure = f"Credibly worse than {gaps['baseline'].iloc[0]}: {', '.join(said)}."
        failures.append(failure + _JUDGES_ALONE * bool((gaps["upper"][gaps["worse"]] >= 0).any()))
    for gap, tested in zip(gaps.to_dict("records"), tests, strict=True):
        step, within = None, gap.get("within", True)
        # A gap that passes on the judges' word can be put to the labels' test.
        unconfirmed = within and tested.test and gap["basis"] != LABELS and gap.get("margin", 0) > 0
        if unconfirmed or _verdict(gap) == "undecided":
            model, margin = gap["model"], gap["margin"]
            undecided = {model: Span(*(gap[name] + margin for name in _FIGURES))}
            test = {model: tested.test.shifted(margin / tested.span)} if tested.test else {}
            criterion = gap.get("criterion", UNNAMED)
            flags = ["--baseline", gap["baseline"], *rule.flags]
            step = advise(source, result, gap["baseline"], undecided, criterion, test, flags)
        if step and (step.labels or not within):
            steps.insert(len(steps) * within, step)
        if not within:
            failures.append(_why_not(gap, step, source.outcome))
    return failures, steps


def about_unfinished(source: Source) -> list[str]:
    """The rows that were reached first are no fair sample: those already judged cost nothing."""
    stopped = source.run and source.run.database.get("unfinished")
    return [f"{stopped} The gate is shut until every row is judged."] if stopped else []


def _about_missing(
    source: Source, result: Result, gaps: pd.DataFrame, rule: Rule
) -> list[str | None]:
    """For each gap that passes, why it might not have, had no row been missing."""

    def passes(lower: float, upper: float, gap: dict[str, Any]) -> bool:
        return _within(lower, gap) and not (rule.if_worse and upper < 0)

    missing, said = MissingRows(source, result, allow_partial=rule.allow_partial), []
    for gap in gaps.to_dict("records"):
        reason, gap["upper"] = None, np.fmin(gap["upper"], gap["judged_upper"])
        if rule.tests(gap.get("criterion", UNNAMED)) and passes(gap["lower"], gap["upper"], gap):
            worst = missing.worst_case(gap)
            if not worst.tested or not passes(worst.lower, worst.upper, gap):
                reason = _why_incomplete(gap, worst, rule, source.outcome)
        said.append(reason)
    return said


def _why_incomplete(gap: dict[str, Any], worst: WorstCase, rule: Rule, outcome: Outcome) -> str:
    model, baseline = gap["model"], gap["baseline"]
    asked = counted(worst.untested + worst.failed + worst.tested, "question")
    said = [f"{model} is not tested whole{_on(gap.get('criterion', UNNAMED))}."]
    if worst.untested and not (rule.allow_partial and worst.tested):
        said.append(
            f"An answer is absent or unjudged on {worst.untested:,} of {baseline}'s {asked}."
        )
    if worst.failed:
        said.append(f"An answer or a verdict failed on {worst.failed:,} of the {asked}.")
    if worst.tested:
        at_worst = _as_gap(gap | {"estimate": worst.estimate}, outcome).estimate
        said.append(f"At worst its gap is {at_worst:+.3f}, which would shut the gate.")
    if worst.failed:
        said.append("Repeat the command to retry what failed, add a judge, or label those rows.")
    if worst.untested and worst.tested and not rule.allow_partial:
        said.append(_PARTIAL)
    return " ".join(said)


def store_gate(run: Run, rule: Rule, models: Collection[str] | None) -> None:
    """Keep what a command asked, so that its report can be written again with the verdict."""
    tested = None if models is None else sorted(models)
    run.database.put("last gate", {"rule": asdict(rule), "models": tested})


def stored_rule(run: Run) -> Rule:
    """That of the command that last scored the run."""
    return Rule(**run.database.get("last gate", {}).get("rule", {}))


def about_unstored_gate(run: Run) -> list[str]:
    """Version 0.1.0 kept no rule, so its summary is the only record of the verdict."""
    if run.database.get("last gate") is not None or not has_a_verdict(run.path):
        return []
    return [
        f"An earlier version gated this run, and its verdict is only in {SUMMARY}, which is left "
        "as it was. Repeat the gate's command to bring the verdict into the report."
    ]


def stored_gate(source: Source, result: Result) -> Gate | None:
    """The gate as the run was last scored, if it had a baseline and still has that model."""
    run = source.run
    if not run or (baseline := run.database.get("baseline")) not in source.vote_table.models:
        return None
    models = run.database.get("last gate", {}).get("models")
    return judge_gate(source, result, baseline, models, stored_rule(run))


def _on(*names: str) -> str:
    named = [name for name in names if is_named(name, "criterion")]
    return f" on {' and '.join(named)}" if named else ""


def _tested_criteria(source: Source, estimates: pd.DataFrame, margins: Margins) -> list[str]:
    """Each one or, if the user has them averaged, the average and those with their own margin."""
    names = list(estimates["criterion"].unique())
    averages = set(names) - {scale.name for scale in source.vote_table.scales}
    if not averages:
        return names
    own = {name: margin for name, margin in margins.items() if name}
    return [name for name in names if name in averages or pd.notna(margin_of(own, name))]


def _lacking(
    source: Source, estimates: pd.DataFrame, baseline: str, tested: list[str]
) -> tuple[list[str], list[str]]:
    """The tasks, and the figures, that the baseline has and a model has not, as after a crash."""
    cells = estimates.melt(["task", "criterion", "estimate"], list(source.outcome.systems))
    left_out, of_tasks, of_figures = unpaired(source), [], []
    for model in tested:
        own, wanted = (cells[cells["value"] == name] for name in (model, baseline))
        if tasks := sorted(
            {*wanted["task"], *left_out.get((baseline, model), ())} - {*own["task"]}
        ):
            of_tasks.append(f"{model} has no answers on {listing(tasks)}, which {baseline} has.")
        own, wanted = (
            set(part.dropna().set_index(["task", "criterion"]).index) for part in (own, wanted)
        )
        if names := sorted({name for task, name in wanted - own if task not in tasks}):
            of_figures.append(f"{model} lacks a figure{_on(*names)} that {baseline} has.")
    return of_tasks, of_figures


def _uncompared(gaps: pd.DataFrame, tested: list[str], gated: list[str]) -> dict[str, str]:
    """By criterion, the models that have no gap."""
    return {
        name: f"Nothing here compares {listing(apart)} with the baseline{_on(name)}."
        for name in gated
        if (apart := sorted(set(tested) - set(gaps["model"][criteria(gaps) == name])))
    }


def _gaps(source: Source, result: Result, baseline: str) -> pd.DataFrame:
    """Each model's lead over the baseline, or its win rate against it less a half.

    A model is tested once for a criterion, on the average over tasks, because a test for each
    task would raise false alarms. A model that has no such average is tested task by task.
    """
    several = result.estimates["task"].nunique() > 1
    figures = result.averages.assign(task=None) if several else result.estimates
    table = source.outcome.gaps(result.differences, figures)
    below = table[table["model_b"] == baseline].rename(columns={"model_a": "model"})
    above = table[table["model_a"] == baseline].rename(columns={"model_b": "model"})
    above = above.assign(estimate=-above["estimate"], lower=-above["upper"], upper=-above["lower"])
    gaps = pd.concat([below, above]).assign(baseline=baseline)
    test = [*source.outcome.result_facets, "model"]
    gaps = gaps.filter(["task", *test, "baseline", *_FIGURES, "shared", "left_out"])
    gaps = gaps.dropna(subset="estimate").drop_duplicates(["task", *test], ignore_index=True)
    overall = gaps["task"].isna()
    gaps = gaps[overall | ~overall.groupby([gaps[key] for key in test]).transform("any")]
    return source.outcome.leads(gaps).sort_values("estimate", ascending=False, ignore_index=True)


def _as_gap(lead: dict[str, Any], outcome: Outcome) -> Span:
    """A lead as the tables show it."""
    return Span(*outcome.leads(pd.DataFrame([lead])).loc[0, _FIGURES])


def _why_not(gap: dict[str, Any], step: Step | None, outcome: Outcome) -> str:
    figures = "its gap to {} is {:+.3f} [{:+.3f}, {:+.3f}]".format(
        gap["baseline"], *_as_gap(gap, outcome)
    )
    side, sign = (
        ("below", "-") if _as_gap(gap | {"estimate": 1}, outcome)[0] > 0 else ("above", "+")
    )
    said = f"{gap['model']} is {_verdict(gap)}{_on(gap.get('criterion', UNNAMED))}: {figures}"
    if step is None:
        return f"{said}, all {side} the margin of {sign}{gap['margin']:g}."
    return f"{said}, and the margin is {sign}{gap['margin']:g}. {step}"
