"""All that ``score`` and ``compare`` print, for people or as JSON."""

from dataclasses import asdict
from typing import Any

from ensemble_eval.charts.wording import is_named, keys_shown
from ensemble_eval.cli import console
from ensemble_eval.cli.leaderboards import show_result
from ensemble_eval.cli.tables import Columns, figures, intervals, show_table
from ensemble_eval.estimation.results import Result, records
from ensemble_eval.judging.voting import Work
from ensemble_eval.run.gate import Gate
from ensemble_eval.run.harness import Misgrading, misgrading
from ensemble_eval.run.notices import about_input
from ensemble_eval.run.pipeline import Evaluation
from ensemble_eval.run.prospects import Step
from ensemble_eval.store import Run
from ensemble_eval.views.conclusion import Conclusion
from ensemble_eval.views.conclusion.coverage import share_judged

_EXAMPLES = 5
_MOST_MISGRADED = 1000
_GLIMPSE = 60
_WIDEST_PROSE = 110


def show_forecast(evaluation: Evaluation, as_json: bool) -> None:
    work, warnings = evaluation.work, about_input(evaluation.run)
    total = sum(one.cost for one in work)
    if evaluation.run.stages:
        warnings.append(
            "A stage that has not run yet decides no row here, so this is an upper bound."
        )
    if any(one.tokens for one in work):
        warnings.append(
            "A model that thinks before it answers can cost many times this estimate. Try it "
            "with a small --max-cost first."
        )
    for warning in warnings:
        console.warn(warning)
    if as_json:
        judges = [judge.name for judge in evaluation.run.judges]
        document = {"dry_run": True, "judges": judges, "warnings": warnings, "cost": total}
        console.print_json(document | {"work": [asdict(one) for one in work]})
        return
    columns: Columns = {
        "calls": [f"{one.calls:,}" for one in work],
        "tokens": [f"{one.tokens:,.0f}" for one in work],
        "cost": [f"{one.cost:.4f}" for one in work],
    }
    show_table("Still to judge, estimated", {"judge": [one.judge for one in work]}, columns)
    console.out.print(f"Estimated cost: {total:.4f}. Nothing was judged or changed.")


def tell_work(work: list[Work]) -> None:
    if not work:
        return
    done = [
        f"{one.judge} {one.calls:,}"
        + (f" ({one.tokens:,.0f} tokens, cost {one.cost:.4g})" if one.cost else "")
        for one in work
        if one.calls
    ]
    if done:
        console.tell(f"New verdicts: {', '.join(done)}.")
    elif not any(one.left for one in work):
        console.tell("Every verdict was stored already, so no judge ran.")


def as_document(
    evaluation: Evaluation, result: Result, conclusion: Conclusion, gate: Gate | None
) -> dict[str, Any]:
    document = result.to_dict()
    document["warnings"] = list(dict.fromkeys([*console.warned(), *result.warnings]))
    document["complete"] = not evaluation.run.database.get("unfinished")
    document["work"] = [asdict(one) for one in evaluation.work]
    cells = result.estimates.filter(evaluation.run.keys)
    document["judged"] = records(cells.assign(share=share_judged(result, cells)))
    document["conclusion"] = {
        **{part: getattr(conclusion, part) for part in ("headline", "lead", "gaps", "trust")},
        "next_step": conclusion.step.text,
        "command": conclusion.step.command,
    }
    if gate:
        document["baseline"] = records(gate.gaps)
    if gate and gate.asked:
        document["gate"] = {"passed": not gate.failures, "failures": gate.failures}
    if found := misgrading(evaluation.run, result):
        document["harness"] = records(found.models)
        document["misgraded"] = records(found.answers.head(_MOST_MISGRADED))
    return document


def show_summary(
    evaluation: Evaluation, result: Result, conclusion: Conclusion, gate: Gate | None, full: bool
) -> None:
    console.out.print()
    _say(conclusion.headline, "bold")
    _say(f"{conclusion.lead} {conclusion.gaps}")
    _say(conclusion.trust)
    show_step(conclusion.step)
    console.out.print()
    if gate and len(gate.gaps):
        _show_baseline(evaluation.run, gate, full)
    show_result(result, conclusion.boards, full)
    if found := misgrading(evaluation.run, result):
        _show_misgrading(evaluation.run, found, full)
    lines = [f"Method: {result.method}. Target: {result.target}."]
    if full:
        lines += [text for text in result.assumptions if text not in " ".join(result.warnings)]
    _say(" ".join(lines + ["--full prints every table."] * (not full)), "dim")


def show_step(step: Step) -> None:
    browser = " Add --browser to label in a web page." * step.in_a_browser
    _say(f"Next: {step.text}{browser}")
    # A terminal that wraps the line itself keeps it one line to copy.
    console.out.print(f"  {console.plain(step.command)}", style="bold", soft_wrap=True)


def _say(text: str, style: str | None = None) -> None:
    console.out.print(console.plain(text), style=style, width=min(console.out.width, _WIDEST_PROSE))


def _show_misgrading(run: Run, found: Misgrading, full: bool) -> None:
    models = found.models
    show_table(
        "The harness's own scores, and what its misgrading cost each model",
        keys_shown(models, ["task", "model", "judge"]),
        {
            "answers": figures(models["answers"], ","),
            "its\nscore": figures(models["score"]),
            "cost": figures(models["cost"], "+.3f"),
            "wrongly\nfailed": figures(models["wrongly_failed"], ","),
            "wrongly\npassed": figures(models["wrongly_passed"], ","),
        },
        full=full,
    )
    surest = found.answers.drop_duplicates(run.keys).head(_EXAMPLES if full else _EXAMPLES // 2)
    if surest.empty:
        return
    console.out.print("The answers that it most probably misgraded", style="bold")
    for vote, row in zip(surest.itertuples(), run.rows(surest).itertuples(), strict=True):
        repeat = "" if row.repeat == "0" else f" (repeat {row.repeat})"
        did = "passed" if vote.verdict > 0.5 else "failed"
        line = (
            f"{f'{row.task} ' * is_named(row.task)}{row.id}{repeat}, {row.model}: {did} "
            f"{_glimpse(row.response)} against {_glimpse(' / '.join(row.references))}"
        )
        console.out.print(console.plain(line), soft_wrap=True)
    console.out.print()


def _glimpse(text: str) -> str:
    """The end of a text, where the answer usually is."""
    text = " ".join(text[-10 * _GLIMPSE :].split())
    return repr(text if len(text) <= _GLIMPSE else "..." + text[-_GLIMPSE:])


def _show_baseline(run: Run, gate: Gate, full: bool) -> None:
    gaps = gate.gaps
    names = keys_shown(gaps, ["model", *run.outcome.facets, "task"])
    columns: Columns = {
        "gap": figures(gaps["estimate"], "+.3f"),
        "interval": intervals(gaps, form="+.3f"),
    }
    if "left_out" in gaps and gaps["left_out"].any():
        columns["shared\nquestions"] = figures(gaps["shared"], ",.0f")
        columns["left\nout"] = figures(gaps["left_out"], ",.0f")
    show_table(
        f"{run.outcome.words.gap} the baseline, {gate.baseline}",
        names,
        columns | {"": gate.verdicts},
        full=full,
    )
