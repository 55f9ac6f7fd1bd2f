"""From labelled answers to a judge's folder. The same call carries on after an interruption."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits

from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.layouts import pad
from ensemble_eval.judges.encoder.network import forward, run_network
from ensemble_eval.judges.encoder.scoring import settled
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.training import hard
from ensemble_eval.judges.training.base import Base, load_base, readable
from ensemble_eval.judges.training.examples import (
    PEOPLE,
    Example,
    balanced,
    mix,
    named,
    split,
    thinned,
    weighed,
)
from ensemble_eval.judges.training.finishing import finish
from ensemble_eval.judges.training.grounded import (
    BARE,
    WRITTEN,
    bare_answers,
    labelled_claims,
    written_responses,
)
from ensemble_eval.judges.training.hard_near import near_misses
from ensemble_eval.judges.training.hard_text import written_facts
from ensemble_eval.judges.training.hard_written import written_answers
from ensemble_eval.judges.training.loop import fit
from ensemble_eval.judges.training.recipe import Recipe
from ensemble_eval.judges.training.screen import Screen, screen_recipe
from ensemble_eval.judges.training.split import held_out_question, position

WORK = "checkpoints"
_MOST_HELD_OUT = 2500
_MOST_COMPARED = 1000
# Calibrating takes fewer questions than telling two judges apart does.
_CALIBRATES_ONE_IN = 3
_BF16 = ("avx512_bf16", "amx_bf16", "bf16")
Progress = Callable[[str, int, int], None]
"""Told the stage, how many of its steps are done, and how many there are."""


@dataclass(frozen=True)
class Plan:
    """What each row is for. No question is in two of the three parts."""

    recipe: Recipe
    training: list[Example]
    calibrating: list[Example]
    compared: list[Example]
    """For measuring the finished judge against another."""
    seen: list[Example]
    """The rows whose labels cannot vouch for the judge later."""
    fingerprint: str


def plan_training(examples: Sequence[Example], recipe: Recipe) -> Plan:
    usable = _usable(examples, recipe)
    labelled = [e for e in usable if e.label is not None]
    held_out = [e for e in split(labelled, recipe)[1] if e.task not in (BARE, WRITTEN)]
    aside = set() if recipe.blend else _set_aside(held_out)
    rest = [e for e in usable if position(e.subject) not in aside] if aside else usable
    seen = [e for e in examples if e.named_by(recipe.blend) or not e.named_by(recipe.left_out)]
    if recipe.adapt and recipe.start:
        seen = readable(labelled, recipe.start, recipe.input_layout)
        if labelled and not seen:
            raise JudgeError(
                "No labelled answer is in English, which is all that the shipped network reads. "
                "score already learns from labels in other languages. To train a network on them, "
                "give a multilingual --base."
            )
        rest = [e for e in seen if position(e.subject) not in aside]
    training, calibrating = _rows(rest, recipe)
    used = {position(e.subject) for e in (*training, *calibrating)}
    if recipe.start_from:
        earlier = folder.read_trained_on(Path(recipe.start_from))
        used |= {position(e.subject) for e in held_out if folder.content_hash(e.item) in earlier}
    unused = [e for e in held_out if e.labelled_by and position(e.subject) not in used]
    compared = _people_first(unused, _MOST_COMPARED, Random(recipe.seed))
    return Plan(recipe, training, calibrating, compared, seen, _fingerprint(examples, recipe))


def train_judge(
    examples: Sequence[Example],
    recipe: Recipe,
    out: Path,
    progress: Progress = lambda *_: None,
    trust_remote_code: bool = False,
) -> dict[str, Any] | None:
    """Train, calibrate and export a judge for ``encoder:OUT``, and return its held-out figures.

    Under ``accelerate launch`` every process calls this, and all but the first get ``None``.
    """
    return train_by(plan_training(examples, recipe), out, progress, trust_remote_code)


def train_by(
    plan: Plan, out: Path, progress: Progress, trust_remote_code: bool
) -> dict[str, Any] | None:
    recipe, training = plan.recipe, plan.training
    processes = PartialState(cpu=not torch.accelerator.is_available())
    with processes.main_process_first():
        _claim(out, plan.fingerprint, processes.is_main_process)
    if (out / folder.MANIFEST).exists():
        figures = json.loads((out / folder.FIGURES).read_text(encoding="utf-8"))
        return figures if processes.is_main_process else None
    with processes.main_process_first():
        base = load_base(recipe, trust_remote_code)
    trainer = _Trainer(base, out / WORK, progress)
    random = Random(recipe.seed)

    claims = weighed(labelled_claims([e for e in training if e.grounded], base.checker), recipe)
    screen, training = None, [e for e in training if not e.grounded]
    if recipe.screen:
        screen, training = trainer.screen(training, recipe, random)
    if recipe.adapt and recipe.max_rows:
        chosen = mix(training + claims, replace(recipe, max_rows=0), random)
        chosen = _people_first(chosen, recipe.max_rows, random)
    else:
        chosen = mix(training + claims, recipe, random)
    trainer.fit("encoder", base.network, chosen, recipe)
    processes.destroy_process_group()
    if not processes.is_main_process:
        return None

    earlier = folder.read_trained_on(recipe.start) if recipe.start else frozenset()
    folder.write_trained_on(
        out, earlier | {folder.content_hash(e.item) for e in plan.seen if e.human}
    )
    counts = Counter(example.named_by(recipe.blend) or example.task for example in chosen)
    return finish(base, screen, plan.calibrating, recipe, counts, out, progress)


def _usable(examples: Sequence[Example], recipe: Recipe) -> list[Example]:
    """Rows with a reference and, if the recipe teaches groundedness, those with only a context."""
    usable = [e for e in examples if any(map(str.strip, e.item.references))]
    if recipe.grounded:
        usable += bare_answers(usable, Random(recipe.seed))
        usable += [e for e in examples if e.grounded] + written_responses(examples)
    elif recipe.adapt:
        usable += [e for e in examples if e.grounded]
    return usable


def _set_aside(held_out: Sequence[Example]) -> set[float]:
    """The positions of the held-out questions that do not calibrate.

    They are dealt in turn, so that even a few questions, or a few with people's labels, are shared.
    """
    by_people = {position(e.subject) for e in held_out if e.labelled_by == PEOPLE}
    others = {position(e.subject) for e in held_out} - by_people
    dealt = sorted(by_people) + sorted(others)
    return set(dealt) - set(dealt[::_CALIBRATES_ONE_IN])


def _people_first(examples: Sequence[Example], rows: int, random: Random) -> list[Example]:
    first = balanced([e for e in examples if e.labelled_by == PEOPLE], rows, random)
    others = [e for e in examples if e.labelled_by != PEOPLE]
    return first + balanced(others, rows - len(first), random)


def _rows(examples: Sequence[Example], recipe: Recipe) -> tuple[list[Example], list[Example]]:
    """Labelled rows for training and for checking, each with hard examples from its own side."""
    sides = []
    random = Random(recipe.seed)
    all_facts, all_written, all_near = written_facts(), written_answers(), near_misses()
    for aside, seeds in enumerate(split(examples, recipe)):
        # An empty response is wrong without asking the model, so it has nothing to teach it.
        rows = [e for e in seeds if e.label is not None and e.item.response.strip()]
        if not rows:
            raise JudgeError(
                f"No labelled answer with a reference is left to {('train', 'check')[aside]} on, "
                f"once {recipe.held_out:.0%} of the questions are held out. Give more questions."
            )
        share = recipe.held_out if aside else 1
        counts = {kind: int(count * share) for kind, count in recipe.hard_examples.items()}
        facts = [f for f in all_facts if held_out_question(f[1], recipe.held_out) == aside]
        # Whole fields are held out, so that the card's figure is for subjects never seen.
        written = [w for w in all_written if held_out_question(w.field, recipe.held_out) == aside]
        near = [n for n in all_near if held_out_question(n.field, recipe.held_out) == aside]
        seeds = [e for e in seeds if not e.grounded]
        built = hard.build(counts, seeds, facts, written, random, near)
        sides.append(weighed(rows + built, recipe))
    training, held_out = thinned(sides[0], recipe, random), sides[1]
    if len({(example.label or 0) > 0.5 for example in training}) == 1:
        raise JudgeError("The labels are all correct, or all wrong. A judge needs some of each.")
    if recipe.blend:
        drawn = (balanced(named(held_out, name), n, random) for name, n in recipe.blend.items())
        return training, [example for rows in drawn for example in rows]
    most = min(_MOST_HELD_OUT, recipe.max_rows or _MOST_HELD_OUT)
    by_people = balanced([example for example in held_out if example.human], most, random)
    return training, by_people + balanced([e for e in held_out if not e.human], most, random)


def _fingerprint(examples: Sequence[Example], recipe: Recipe) -> str:
    settings = asdict(recipe) | {"checkpoint_steps": None, "credit": None}
    if settings.pop("adapt") and recipe.start:
        settings["adapts"] = folder.Manifest.read(recipe.start).digest
    digest = hashlib.sha256(repr(settings).encode())
    for example in examples:
        digest.update(ascii(example).encode())
    return digest.hexdigest()[:16]


def _claim(out: Path, fingerprint: str, write: bool) -> None:
    """Take a new folder, or one that this very run began. Nothing else is written over."""
    stamp = out / WORK / f"{fingerprint}.run"
    # A run that stopped before its first checkpoint, as on a mistyped base, left only its stamp.
    stamps = list(stamp.parent.glob("*.run"))
    taken = out.is_file() or any(path not in (stamp.parent, *stamps) for path in out.rglob("*"))
    if taken and stamp not in stamps:
        raise JudgeError(
            f"{out} holds something else, or a run with other data or settings. Use a new --out."
        )
    if write and stamp not in stamps:
        for old in stamps:
            old.unlink()
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()


def _has_bf16() -> bool:
    """Whether the processor has it. Emulated, it is many times slower than fp32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    on_cpu = not torch.accelerator.is_available()
    return on_cpu and any(map(torch.cpu.get_capabilities().get, _BF16))


@dataclass(frozen=True)
class _Trainer:
    base: Base
    work: Path
    progress: Progress

    def encode(self, examples: Sequence[Example]) -> list[NDArray[np.int32]]:
        inputs = []
        for example in examples:
            inputs.append(self.base.encode(example))
            if len(inputs) % 500 == 0 or len(inputs) == len(examples):
                self.progress("Reading", len(inputs), len(examples))
        return inputs

    def fit(
        self,
        name: str,
        network: Any,
        examples: Sequence[Example],
        recipe: Recipe,
        inputs: Sequence[NDArray[np.int32]] = (),
    ) -> None:
        inputs = inputs or self.encode(examples)
        labels = torch.tensor([example.label for example in examples], dtype=torch.float32)
        weights = torch.tensor([example.weight for example in examples])

        def loss(rows: list[int]) -> Any:
            logits = forward(network, pad([inputs[row] for row in rows], self.base.pad_id))
            wanted, weight = labels[rows].to(logits.device), weights[rows].to(logits.device)
            return binary_cross_entropy_with_logits(logits.float(), wanted, weight)

        on_step = partial(self.progress, f"Training the {name}")
        recipe = replace(recipe, bf16=recipe.bf16 and _has_bf16())
        fit(network, loss, [len(rows) for rows in inputs], recipe, self.work / name, on_step)

    def screen(
        self, examples: Sequence[Example], recipe: Recipe, random: Random
    ) -> tuple[Screen, list[Example]]:
        """The trained screen, and the rows that are left for the encoder."""
        # Many responses come down to the same input, such as "The answer is (B)".
        distinct = {
            (rows.tobytes(), example.label): (example, rows)
            for example, rows in zip(examples, self.encode(examples), strict=True)
        }
        examples, inputs = zip(*distinct.values(), strict=True)
        screen = Screen(inputs, self.base.tokenizer.get_vocab_size())
        self.fit("screen", screen, examples, screen_recipe(recipe), inputs)
        easy = settled(run_network(screen, inputs, self.base.pad_id), recipe.screen)
        return screen, [
            example
            for example, is_easy in zip(examples, easy, strict=True)
            if not is_easy or random.random() < recipe.easy_share
        ]
