"""What ``score`` and ``compare`` print beside the view: the work done or foreseen."""

from dataclasses import asdict

from ensemble_eval.cli import console
from ensemble_eval.judging.voting import Work
from ensemble_eval.run.notices import about_input
from ensemble_eval.run.pipeline import Evaluation
from ensemble_eval.views.terminal.layout import Columns, show_table


def show_forecast(evaluation: Evaluation, as_json: bool) -> None:
    work, warnings = evaluation.work, about_input(evaluation.run)
    total = sum(one.cost for one in work)
    if evaluation.run.stages:
        warnings.append(
            "A stage that has not run yet decides no row here, so this is an upper bound."
        )
    if any(one.tokens and one.cost for one in work):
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
        "cost": [_cost([one]) for one in work],
    }
    show_table("Still to judge, estimated", {"judge": [one.judge for one in work]}, columns)
    console.out.print(f"Estimated cost: {_cost(work)}. Nothing was judged or changed.")


def _cost(work: list[Work]) -> str:
    known = all(one.priced or not one.calls for one in work)
    return f"{sum(one.cost for one in work):.4f}" if known else "unknown"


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
