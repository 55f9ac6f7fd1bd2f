"""The model card of a trained judge."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ensemble_eval.judges.encoder.folder import Manifest
from ensemble_eval.judges.training.recipe import Recipe

_GROUNDED = (
    "As `--judge grounded:FOLDER`, the same network reads each claim of a response beside the "
    "passages of its context that bear on it, and gives the probability that all are supported. "
    "For those sets, the table counts claims trained on, and whole responses held out by context."
)


def model_card(recipe: Recipe, manifest: Manifest, figures: dict[str, Any]) -> str:
    """Markdown, with the front matter that the Hugging Face hub reads."""
    parity, trained = figures["parity"], figures["trained"]
    reads = "a question, a response" if recipe.with_question else "a response"
    results = [
        f"| {_cell(task)} | {trained.get(task, 0):,} | {row['rows']:,} | {row['agreement']:.3f} "
        f"| {row['brier']:.3f} | {row['calibration_error']:.3f} |"
        for task, row in figures["held_out"].items()
    ]
    exported = (
        f"On {parity['rows']} held-out answers, the fp32 export's probabilities were within "
        f"{parity['fp32_largest']:.1g} of the trained model's."
    )
    if parity["int8"]:
        exported += (
            f" The int8 file here is {parity['int8_mean']:.3f} from them on average, and "
            f"{parity['int8_largest']:.3f} at most."
        )
    if recipe.screen:
        exported += f" The screen settled {figures['screened']:.0%} of the held-out answers."
    calibrated = (
        f"Its calibration, a scale of {manifest.scale} and a shift of {manifest.shift} in "
        "log-odds, was fitted on these rows."
    )
    if recipe.blend:
        calibrated = (
            "Its blend of signals was fitted on these rows, but each line here is from a blend "
            "fitted without that line's source. The network never saw the sets in `left_out`."
        )
    if recipe.even_labels:
        calibrated += " Right and wrong answers weigh the same in the sets of `even_labels`."
    if recipe.start_from:
        calibrated += f" It started from judge {Manifest.read(Path(recipe.start_from)).digest}."
    settings = [
        f"| {name} | {_cell(json.dumps(value))} |"
        for name, value in asdict(recipe).items()
        if name != "credit"
    ]
    parts = [
        f"---\nbase_model: {json.dumps(recipe.base)}\npipeline_tag: text-classification\n"
        "tags: [ensemble-eval, onnx]\n---",
        f"# Encoder judge {manifest.digest}",
        f"It reads {reads} and a reference, and gives the probability that the response is "
        "correct. Use it with `ensemble-eval score ANSWERS --judge encoder:FOLDER`.",
        *([_GROUNDED] if recipe.grounded else []),
        "## Held-out questions",
        f"It trained on {sum(trained.values()):,} rows. The figures are for the exported files, on "
        f"questions that it did not train on. {calibrated}",
        "\n".join(
            [
                "| Task | Trained on | Held out | Agreement | Brier score | Calibration error |",
                "|---" * 6 + "|",
                *results,
            ]
        ),
        exported,
        "## Limits",
        "It compares a response with the reference, and cannot know that an answer which the "
        "references lack is true. It shares the errors of its labels. Tasks under `hard/` are "
        "built from templates that training also used, and those under `grounded/` were made in "
        "the same way as its training rows, so their figures flatter it. On other tasks "
        "or languages, check it against human labels with `ensemble-eval audit`.",
        *figures["warnings"],
        "## Recipe",
        "\n".join(["| Setting | Value |", "|---|---|", *settings]),
        *(["## Credit", recipe.credit] if recipe.credit else []),
    ]
    return "\n\n".join(parts) + "\n"


def _cell(text: str) -> str:
    """The user's text as a code span, so that it is never read as Markdown or HTML."""
    return "`" + " ".join(text.replace("`", "'").replace("|", r"\|").split()) + "`"
