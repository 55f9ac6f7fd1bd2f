"""Fine-tune a small language model with LoRA to extract key answers, and measure it."""

import hashlib
import json
import math
import os
import random
import shutil
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from ensemble_eval.judges.answer_types import answer_type
from ensemble_eval.judges.errors import JudgeError, require_extra
from ensemble_eval.judges.llm.extractor import CARD, CARD_FORMAT, TEMPLATE, LearnedExtractor
from ensemble_eval.judges.llm.options import Spec
from ensemble_eval.judges.llm.prompts import TEMPLATES, Template
from ensemble_eval.judges.protocol import Judge
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.training.extractor_data import Example, augmented, examples_from
from ensemble_eval.judges.training.recipe import Recipe
from ensemble_eval.judges.training.split import held_out_question

DEFAULT_BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
_MOST_HELD_OUT = 2000
_CHECKPOINT_STEPS = 10


def train_extractor(
    rows: Sequence[Mapping[str, Any]],
    out: Path,
    *,
    base: str = DEFAULT_BASE,
    epochs: float = 1.0,
    learning_rate: float = 5e-4,
    batch_size: int = 8,
    max_rows: int = 0,
    max_characters: int = 1500,
    seed: int = 0,
    trust_remote_code: bool = False,
) -> Path:
    """Make the folder for ``extractor:FOLDER``. The same call carries on after an interruption.

    ``rows`` are records of the answers table whose ``extracted`` is the answer that they state.
    """
    require_extra("train", "torch", "transformers", "xgrammar", "peft", "accelerate")
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise JudgeError("An extractor trains on one device. Run it without accelerate launch.")
    recipe = Recipe(
        base=base,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        micro_batch_size=2,
        weight_decay=0.0,
        max_rows=max_rows,
        seed=seed,
        checkpoint_steps=_CHECKPOINT_STEPS,
    )
    training, held_out = split(examples_from(rows), recipe)
    template = Template(TEMPLATES / TEMPLATE, max_characters)
    inputs = repr([asdict(recipe), max_characters, template.source, training])
    digest = hashlib.sha256(inputs.encode(errors="replace")).hexdigest()[:16]
    card = _card_so_far(out, digest)
    checkpoint = out / f"{digest}.checkpoint"
    if card is None:
        from ensemble_eval.judges.training.extractor_lora import fine_tune

        out.mkdir(parents=True, exist_ok=True)
        fine_tune(augmented(training, seed), template, recipe, checkpoint, trust_remote_code)
        shutil.copyfile(TEMPLATES / TEMPLATE, out / TEMPLATE)
        card = {
            "format": CARD_FORMAT,
            "run": digest,
            "base": base,
            "training_rows": len(training),
            "max_characters": max_characters,
        }
        _write_card(out, card)
    checkpoint.with_suffix(".safetensors").unlink(missing_ok=True)
    if "held_out" not in card:
        learned = LearnedExtractor(Spec("llm", str(out)), {"trust_remote_code": trust_remote_code})
        card["held_out"] = accuracies(held_out, {"learned": learned, "rules": ExtractorJudge()})
        _write_card(out, card)
    figures = card["held_out"]["all"]
    print(
        f"Key answers found in {figures['rows']} responses to held-out questions: "
        f"{figures['learned']:.3f} by this extractor, {figures['rules']:.3f} by the rules.",
        file=sys.stderr,
    )
    return out


def split(examples: Sequence[Example], recipe: Recipe) -> tuple[list[Example], list[Example]]:
    """Training and held-out examples, with no question in common."""
    sides: dict[bool, list[Example]] = {False: [], True: []}
    for example in examples:
        sides[held_out_question(example.item.question or example.item.response)].append(example)
    if not all(sides.values()):
        raise JudgeError(
            f"{len(examples)} rows have a usable 'extracted' column, too few to train on and hold "
            "some questions out. Fill it with the answer that each response states (a letter, for "
            "multiple choice) or with 'no valid answer'."
        )
    checked = min(math.ceil(recipe.max_rows / 2) or _MOST_HELD_OUT, _MOST_HELD_OUT)
    training = _balanced(sides[False], recipe.seed)[: recipe.max_rows or None]
    return training, _balanced(sides[True], recipe.seed)[:checked]


def _balanced(examples: Sequence[Example], seed: int) -> list[Example]:
    """Shuffled so that any first part is even over answer types, and repeats few questions."""
    asked: dict[str, int] = defaultdict(int)
    kinds = defaultdict(list)
    for example in random.Random(seed).sample(examples, len(examples)):
        asked[example.item.question] += 1
        kinds[answer_type(example.item)].append((asked[example.item.question], example))
    queues = [sorted(kinds[kind], key=lambda entry: entry[0]) for kind in sorted(kinds)]
    return [entry[1] for entry in chain.from_iterable(zip_longest(*queues)) if entry]


def accuracies(examples: Sequence[Example], judges: Mapping[str, Judge]) -> dict[str, Any]:
    """How often each judge extracts the key, in all and by answer type."""
    # Extraction never looks at the reference, but a judge abstains on a row that has none.
    items = [example.item if example.item.references else example.stated for example in examples]
    hits: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for name, judge in judges.items():
        for example, verdict in zip(examples, judge.judge(items), strict=True):
            for kind in ("all", answer_type(example.item)):
                hits[kind][name].append(not verdict.failed and example.is_found(verdict.extracted))
    return {
        kind: {"rows": len(next(iter(found.values())))}
        | {name: sum(each) / len(each) for name, each in found.items()}
        for kind, found in hits.items()
    }


def _card_so_far(out: Path, digest: str) -> dict[str, Any] | None:
    """The card if this very run has finished training. Nothing else's folder is written over."""
    try:
        card = json.loads((out / CARD).read_text(encoding="utf-8"))
        if card["run"] == digest:
            return card
    except (OSError, ValueError, KeyError, TypeError):
        pass
    if out.exists() and not any(out.glob(f"{digest}.*")) and (out.is_file() or any(out.iterdir())):
        raise JudgeError(
            f"{out} holds something else, or a run with other data or settings. Use a new --out."
        )
    return None


def _write_card(out: Path, card: dict[str, Any]) -> None:
    partial = out / f"{CARD}.partial"
    partial.write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")
    partial.replace(out / CARD)
