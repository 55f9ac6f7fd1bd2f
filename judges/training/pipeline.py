"""From labelled answers to a judge's folder. The same call carries on after an interruption."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from ensemble_eval.judges.training.base import Base, load_base
from ensemble_eval.judges.training.examples import (
    Example,
    mix,
    weighed,
)
from ensemble_eval.judges.training.finishing import finish
from ensemble_eval.judges.training.grounded import (
    labelled_claims,
)
from ensemble_eval.judges.training.loop import fit
from ensemble_eval.judges.training.plan import Plan, people_first, plan_training
from ensemble_eval.judges.training.recipe import Recipe
from ensemble_eval.judges.training.screen import Screen, screen_recipe

WORK = "checkpoints"
_BF16 = ("avx512_bf16", "amx_bf16", "bf16")
Progress = Callable[[str, int, int], None]
"""Told the stage, how many of its steps are done, and how many there are."""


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
    if not training and len({(claim.label or 0) > 0.5 for claim in claims}) < 2:
        raise JudgeError(
            "Training needs sentences that are known to be supported, and others that are known "
            "not to be. A response's label does not say which of its sentences is unsupported. "
            "List those in a column called spans, or label responses of one sentence."
        )
    if recipe.screen:
        screen, training = trainer.screen(training, recipe, random)
    if recipe.adapt and recipe.max_rows:
        chosen = mix(training + claims, replace(recipe, max_rows=0), random)
        chosen = people_first(chosen, recipe.max_rows, random)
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
