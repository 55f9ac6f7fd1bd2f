"""What ``score`` and ``compare`` print beside the view: the work done or foreseen, and JSON."""

from dataclasses import asdict
from typing import Any

from ensemble_eval.cli import console
from ensemble_eval.estimation.results import records
from ensemble_eval.judging.voting import Work
from ensemble_eval.run.notices import about_input
from ensemble_eval.run.pipeline import Evaluation
from ensemble_eval.views.conclusion.coverage import share_judged, votes_cast
from ensemble_eval.views.terminal.layout import Columns, show_table
from ensemble_eval.views.view import View

_MOST_MISGRADED = 1000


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


def as_document(evaluation: Evaluation, view: View) -> dict[str, Any]:
    result, conclusion, gate = view.result, view.conclusion, view.gate
    document = result.to_dict()
    document["warnings"] = list(dict.fromkeys([*console.warned(), *result.warnings]))
    document["complete"] = not evaluation.run.database.get("unfinished")
    document["work"] = [asdict(one) for one in evaluation.work]
    cells = result.estimates.filter(evaluation.run.keys)
    document["judged"] = records(
        cells.assign(share=share_judged(votes_cast(result, view.outcome), cells))
    )
    document["conclusion"] = {
        **{part: getattr(conclusion, part) for part in ("headline", "lead", "gaps", "trust")},
        "next_step": conclusion.step.text,
        "command": conclusion.step.command,
    }
    if gate:
        document["baseline"] = records(gate.gaps)
    if view.rule.asked:
        document["gate"] = {"passed": not view.failures, "failures": view.failures}
    if found := view.misgrading:
        document["harness"] = records(found.models)
        document["misgraded"] = records(found.answers.head(_MOST_MISGRADED))
    return document
