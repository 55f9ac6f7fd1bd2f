"""``ensemble-eval train``."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ensemble_eval.cli import console, options
from ensemble_eval.errors import InputError
from ensemble_eval.judges.errors import require_extra

_LABELS, _RECIPE = "More labels", "Recipe (each option replaces the recipe's setting)"
_FEW_TASKS = 4


def _setting(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=_RECIPE, show_default=False, **more)


def train(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="Run folders, or answers with labels.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the judge goes.")],
    kind: Annotated[
        Literal["encoder", "extractor"],
        typer.Option(
            metavar="KIND",
            help="encoder, a judge that compares a response with its references; or extractor, "
            "a small LLM that picks out the final answer.",
        ),
    ] = "encoder",
    labels: options.Labels = None,
    columns: options.Columns = None,
    teacher: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="A judge that labels the answers without a label. Several are averaged. "
            "For a run, one of its judges; by default its LLMs.",
            rich_help_panel=_LABELS,
        ),
    ] = None,
    questions: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="More questions and references for the recipe's hard examples. Repeatable.",
            rich_help_panel=_LABELS,
        ),
    ] = None,
    recipe: Annotated[
        str | None,
        _setting(
            "adapt (default), paper (default with --base), shipped or a TOML file.", metavar="NAME"
        ),
    ] = None,
    base: Annotated[
        str | None, _setting("The model to start from: a hub name or a folder.", metavar="MODEL")
    ] = None,
    epochs: Annotated[float | None, _setting("Passes over the rows.", metavar="N")] = None,
    learning_rate: Annotated[
        float | None, _setting("The highest learning rate.", metavar="RATE")
    ] = None,
    batch_size: Annotated[
        int | None, _setting("Rows a step, over all devices.", metavar="N")
    ] = None,
    max_rows: Annotated[
        int | None, _setting("Rows in all, spread evenly over tasks and models.", metavar="N")
    ] = None,
    no_question: Annotated[
        bool, _setting("Hide the question from the judge.", "--no-question")
    ] = False,
    seed: Annotated[
        int | None, _setting("The same seed gives the same judge.", metavar="N")
    ] = None,
    trust_remote_code: Annotated[
        bool,
        typer.Option(
            "--trust-remote-code", help="Let the base run code of its own.", rich_help_panel=_RECIPE
        ),
    ] = False,
) -> None:
    """Train a judge of your own, and see if it beats the shipped one. Repeat to carry on."""
    require_extra("train", "torch", "transformers", "accelerate", "onnx")
    from ensemble_eval.cli import train_data

    given = {
        "base": base,
        "epochs": epochs,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "max_rows": max_rows,
        "seed": seed,
    }
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if kind == "extractor":
        from ensemble_eval.judges.training.extractor import train_extractor

        if labels or teacher or questions or recipe or no_question:
            raise InputError(
                "--labels, --teacher, --questions, --recipe and --no-question are for encoders. "
                "An extractor learns from the answers' 'extracted' column: leave them out."
            )
        records = train_data.records(data, columns or [])
        train_extractor(records, out, trust_remote_code=trust_remote_code, **settings)
        console.tell(
            f"--judge extractor:{out} runs it. It has not been compared with the free judges: "
            "score labelled answers with both, then run ensemble-eval audit."
        )
        return

    from ensemble_eval.judges.training.recipe import load_recipe

    if no_question:
        settings["with_question"] = False
    chosen = load_recipe(recipe or ("paper" if base else "adapt"), **settings)
    if questions and not chosen.hard_examples:
        raise InputError("--questions is for a recipe with [hard_examples]. Leave it out.")
    examples = train_data.examples(data, columns or [], labels or [], teacher or [], chosen.adapt)
    examples += train_data.unanswered(questions or [])

    from ensemble_eval.cli import train_comparison
    from ensemble_eval.judges.training.pipeline import train_by
    from ensemble_eval.judges.training.plan import plan_training
    from ensemble_eval.progress import stages

    plan = plan_training(examples, chosen)
    console.tell(
        f"Split by question: {len(plan.training):,} answers to train on, "
        f"{len(plan.calibrating):,} to calibrate on, and {len(plan.compared):,} on which to "
        "compare it with the shipped judge."
    )
    # Of several processes, the first speaks for all.
    first = os.environ.get("RANK", "0") == "0"
    with stages("Preparing") if first else nullcontext(lambda *_: None) as progress:
        figures = train_by(plan, out, progress, trust_remote_code)
        if figures is None:
            return
        comparisons = train_comparison.compare(plan.compared, out, progress)
    if len(figures["held_out"]) <= _FEW_TASKS:
        _show(figures)
    for warning in figures["warnings"]:
        console.warn(warning)
    train_comparison.conclude(comparisons, out)
    console.tell(f"Its model card, with each task's figures, is {out / 'README.md'}.")


def _show(figures: dict[str, Any]) -> None:
    table = console.new_table(
        "The questions that calibrated it", "task", "answers", "agreement", "Brier score"
    )
    for task, row in figures["held_out"].items():
        shown = (f"{row['rows']:,}", f"{row['agreement']:.3f}", f"{row['brier']:.3f}")
        table.add_row(console.plain(task), *shown)
    console.out.print(table)
