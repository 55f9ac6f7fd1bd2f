"""``ensemble-eval label``."""

from pathlib import Path
from typing import Annotated

import typer

from ensemble_eval.cli import options
from ensemble_eval.errors import InputError

_USUAL_ROUND = 30
_PAGE, _GAP, _PEOPLE = "The page", "Deciding a gap or a gate", "Several raters"


def label(
    run: options.RunFolder,
    budget: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Pick this many rows. Repeated after an interruption, the command goes on.",
        ),
    ] = None,
    terminal: Annotated[
        bool,
        typer.Option(
            "--terminal",
            help="Label here, one key a row. Without --budget, go on with the rows that wait.",
        ),
    ] = False,
    browser: Annotated[
        bool,
        typer.Option(
            "--browser",
            help="Label in a web page on this machine. Without --budget, go on with the rows that "
            f"wait, or pick {_USUAL_ROUND}.",
        ),
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            metavar="N",
            rich_help_panel=_PAGE,
            help="The page's port (default: a free one).",
        ),
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to write the sheet, as .csv, .xlsx or a page, .html (default "
            "RUN/to-label-1.csv). Without --budget, write the rows that wait again.",
        ),
    ] = None,
    instructions: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            rich_help_panel=_PAGE,
            help="What the page tells labellers, or a file that holds it. The run keeps it.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            rich_help_panel=_GAP,
            help="Pick the rows that decide the gaps to this model.",
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            rich_help_panel=_GAP,
            help="Only this model's gap. Repeatable.",
        ),
    ] = None,
    raters: Annotated[
        list[str] | None,
        typer.Option(
            "--rater",
            metavar="NAME",
            rich_help_panel=_PEOPLE,
            help="Who labels. Repeat it to split a round among several, with a sheet for each. "
            "The rater 'final' gets the rows on which the others disagree.",
        ),
    ] = None,
    overlap: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            rich_help_panel=_PEOPLE,
            help="The share of the rows that two people label (default 0.25 for several raters).",
        ),
    ] = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Pick the rows whose labels will narrow the intervals most, for a person to label blind."""
    from ensemble_eval.cli.labelling import Labelling
    from ensemble_eval.labels import assignment
    from ensemble_eval.labels.instructions import read
    from ensemble_eval.store import Run

    opened = Run.open(run)
    here = "--browser" if browser else "--terminal" if terminal else None
    if budget is None and not (here or sheet):
        raise InputError("Say how many rows to label, as in --budget 30, or use --browser.")
    if browser and terminal:
        raise InputError("Label either with --browser or with --terminal. Leave one out.")
    if here and (sheet or as_json):
        raise InputError(f"{here} writes no sheet and no JSON. Leave one of the options out.")
    if port is not None and not browser:
        raise InputError("--port is the port of the labelling page. Add --browser.")
    if models and baseline is None:
        raise InputError("--model names one side of a gap. Name the other with --baseline MODEL.")
    raters = assignment.checked(raters or (), overlap)
    if here and len(raters) > 1:
        raise InputError(
            f"{here} is for one person. Assign the round without it, then start it once for each, "
            "with one --rater."
        )
    gap = [] if baseline is None else [baseline, *(models or ())]
    assignment.check_gap(opened, gap)
    told = instructions and read(instructions)
    labelling = Labelling(opened, budget, raters, overlap, gap, seed, told)
    if browser:
        labelling.in_browser(_USUAL_ROUND, port)
    elif terminal:
        labelling.in_terminal()
    else:
        labelling.on_sheets(sheet, as_json)
