"""``ensemble-eval plan``."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from ensemble_eval.cli import console, options
from ensemble_eval.errors import InputError


def _option(panel: str | None, metavar: str, text: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


def plan(
    run: options.RunFolder,
    budget: Annotated[
        float | None, _option(None, "MONEY", "Find the narrowest intervals that this buys.")
    ] = None,
    width: Annotated[
        float | None,
        _option(
            None,
            "W",
            "Find the cheapest way to this mean width. ±2 points is 0.04; a rating ±0.1 is 0.2.",
        ),
    ] = None,
    agreement: Annotated[
        float | None,
        _option(
            "Other options",
            "P",
            "Use only panels that grade this share of rows right, or on ratings correlate so well.",
        ),
    ] = None,
    size: Annotated[
        int | None,
        _option(None, "N", "Rows in the coming job, over all models (default: the pilot's)."),
    ] = None,
    label_cost: Annotated[float, _option(None, "MONEY", "The price of a human label.")] = 0.5,
    cost: Annotated[
        list[str] | None,
        _option("Prices", "JUDGE=PRICE", "A judge's price for one row, if not as measured."),
    ] = None,
    hour_cost: Annotated[
        float, _option("Prices", "MONEY", "The price of an hour of a judge that has no price.")
    ] = 0.1,
    target: options.Target = None,
    level: options.Level = None,
    seed: options.Seed = None,
    out: Annotated[
        Path | None,
        _option("Other options", "FILE", "The panel file to write (default RUN/plan.toml)."),
    ] = None,
    full: options.Full = False,
    json: options.Json = False,
) -> None:
    """Choose judges, a cascade and a number of labels for a coming job, from a pilot run."""
    from ensemble_eval import planning
    from ensemble_eval.progress import progress
    from ensemble_eval.store import Run
    from ensemble_eval.views.terminal.plan import show_plan
    from ensemble_eval.views.terminal.screen import ON_FULL, say, show_command

    with progress("Planning"):
        result = planning.plan(
            run,
            budget=budget,
            width=width,
            agreement=agreement,
            size=size,
            label_cost=label_cost,
            costs=dict(map(_price, cost or ())),
            hour_cost=hour_cost,
            target=target,
            level=level,
            seed=seed,
        )
    file = result.save(out or run / "plan.toml") if result.chosen else None
    if json:
        console.print_json(result.to_dict() | {"panel_file": file and str(file)})
    else:
        show_plan(result, full)
    for note in result.notes:
        console.warn(note)
    if file and json:
        console.tell(f"The plan is in {file}. Run it by giving score or compare: --panel {file}")
    elif file:
        say("Next: Run the plan on the coming job's answers.")
        words = Run.open(run).outcome.command, "ANSWERS", "--panel", str(file), "--out", "job"
        show_command(shlex.join(["ensemble-eval", *words]))
    say(ON_FULL * (not json and not full), "dim")


def _price(entry: str) -> tuple[str, float]:
    judge, _, price = entry.rpartition("=")
    try:
        return judge, float(price)
    except ValueError:
        raise InputError(f"--cost {entry}: write it as JUDGE=PRICE, like gpt-4=0.003.") from None
