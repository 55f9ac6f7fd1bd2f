"""The model card of a trained judge."""

import json
from dataclasses import asdict
from typing import Any

from ensemble_eval.judges.encoder.folder import CARD, Manifest
from ensemble_eval.judges.training.recipe import Recipe

_GROUNDED = (
    "As `--judge grounded:FOLDER`, the same network reads each claim of a response beside the "
    "passages of its context that bear on it, and gives the probability that all are supported. "
    "For those sets, the table counts claims trained on, and whole responses held out by context."
)


_ADAPTED = (
    "It keeps the reading, screen and embedder of the judge that it started from, and falls back "
    "on n-grams in other languages. `--judge grounded:FOLDER` also runs its network, but unless it "
    "trained on rows with a context and no reference, nothing has checked it at that."
)
_CREDIT = "\n## Credit\n"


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
    if manifest.screen:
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
    if recipe.adapt and manifest.blend:
        calibrated = "Its blend of signals was refitted on these rows, so they flatter it a little."
    if recipe.even_labels:
        calibrated += " Right and wrong answers weigh the same in the sets of `even_labels`."
    credit = recipe.credit
    if recipe.start:
        calibrated += f" It started from judge {Manifest.read(recipe.start).digest}."
        # Its licence may ask that the credit stay with every judge that is made from it.
        if (card := recipe.start / CARD).exists():
            earlier = card.read_text(encoding="utf-8").partition(_CREDIT)[2].strip()
            credit = credit if earlier in credit else f"{credit}\n\n{earlier}".strip()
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
        "correct. `ensemble-eval score ANSWERS --judge encoder:FOLDER` runs it.",
        *([_ADAPTED] if recipe.adapt else []),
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
        *([_CREDIT.strip(), credit] if credit else []),
    ]
    return "\n\n".join(parts) + "\n"


def _cell(text: str) -> str:
    """The user's text as a code span, so that it is never read as Markdown or HTML."""
    return "`" + " ".join(text.replace("`", "'").replace("|", r"\|").split()) + "`"
