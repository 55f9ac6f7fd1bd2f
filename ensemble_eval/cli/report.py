"""``ensemble-eval report``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ensemble_eval.cli import console, options
from ensemble_eval.errors import InputError


class Form(StrEnum):
    CSV = "csv"
    MARKDOWN = "md"
    LATEX = "tex"
    SVG = "svg"
    PNG = "png"


def report(
    run: options.RunFolder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to write it (default RUN/report.html)."),
    ] = None,
    export: Annotated[
        list[Form] | None,
        typer.Option(
            metavar="FORMAT",
            case_sensitive=False,
            help="Also write the tables as csv, md or tex, or the plots as svg or png, "
            "in RUN/exports. Repeatable.",
        ),
    ] = None,
) -> None:
    """Write one HTML file that opens offline: the conclusion, leaderboard, audit and disputes."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out: {out} must end in .html.")
    from ensemble_eval.progress import progress
    from ensemble_eval.views import exports
    from ensemble_eval.views.page import write_page, write_report
    from ensemble_eval.views.view import View

    with progress("Calibrating"), console.warnings_held():
        view = View.of(run)
    for warning in view.unstored_gate:
        console.warn(warning)
    with progress("Writing the report"):
        path = write_page(view, out) if out else write_report(view)
        files = exports.export(view, export or (), run / "exports")
    console.tell(f"The report is in {path}")
    if files:
        console.tell(f"{len(files)} tables and plots are in {files[0].parent}")
