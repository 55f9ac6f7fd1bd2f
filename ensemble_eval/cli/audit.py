"""``ensemble-eval audit``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ensemble_eval.cli import console, options
from ensemble_eval.errors import InputError

_PROBES, _MORE = "With --probe", "Other options"


def audit(
    run: options.RunFolder,
    probe: Annotated[
        bool,
        typer.Option(
            "--probe", help="Ask the run's judges again about changed answers, and count the flips."
        ),
    ] = False,
    probe_rows: Annotated[
        int,
        typer.Option(
            min=1,
            metavar="N",
            help="Rows to probe, at up to 7 calls a judge each.",
            rich_help_panel=_PROBES,
        ),
    ] = 50,
    judges: Annotated[
        list[str] | None,
        typer.Option(
            "--judge",
            metavar="SPEC",
            help="Name a plug-in again, to probe it. Repeatable.",
            rich_help_panel=_PROBES,
        ),
    ] = None,
    panel: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Name the judges to probe again, with their options.",
            rich_help_panel=_PROBES,
        ),
    ] = None,
    family: Annotated[
        list[str] | None,
        typer.Option(
            metavar="JUDGE=MODEL",
            help="A judge's own model or relative, where the names do not tell. Repeatable.",
            rich_help_panel=_MORE,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to list the answers most probably misgraded (default RUN/misgraded.csv).",
            rich_help_panel=_MORE,
        ),
    ] = None,
    level: options.Level = None,
    seed: options.Seed = None,
    full: options.Full = False,
    json: options.Json = False,
) -> None:
    """Say how each judge errs, and how much that moves the scores."""
    from ensemble_eval import auditing
    from ensemble_eval.auditing.misgraded import write_misgraded
    from ensemble_eval.progress import progress
    from ensemble_eval.run.source import open_source
    from ensemble_eval.views.conclusion.next_step import after_an_audit
    from ensemble_eval.views.terminal.audit import show_audit
    from ensemble_eval.views.terminal.result import show_step
    from ensemble_eval.views.terminal.screen import ON_FULL, say

    families: dict[str, list[str]] = {}
    for entry in family or ():
        judge, equals, model = entry.rpartition("=")
        if not equals:
            raise InputError(f"--family {entry}: write it as JUDGE=MODEL.")
        families.setdefault(judge, []).append(model)
    source, given = open_source(run, None, None, judged=False), {"level": level, "seed": seed}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with progress("Calibrating"):
        scores, rows = source.calibrate(**chosen), probe_rows if probe else 0
    result = auditing.audit(
        source,
        result=scores,
        families=families,
        probe=rows,
        level=level,
        seed=seed,
        judges=judges or (),
        panel=panel,
    )
    file = out or run / "misgraded.csv"
    if json:
        console.print_json(result.to_dict())
    else:
        show_audit(result, full)
        if step := after_an_audit(source, scores):
            show_step(step)
        say(ON_FULL * (not full), "dim")
    if result.judges.empty:
        return
    try:
        write_misgraded(result.misgraded, file)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Name another file with --out.") from error
    if len(result.misgraded):
        console.tell(f"The rows most probably misgraded ({len(result.misgraded):,}) are in {file}")
