"""Fine-tuning with transformers' Trainer, on a CPU, a GPU or several. It resumes exactly."""

import math
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.training.recipe import Recipe

# The marks start from nothing, while every other weight only needs a nudge.
_MARKS_SPEED_UP = 20
_SORTED_TOGETHER = 2048


def schedule(lengths: Sequence[int], recipe: Recipe, processes: int = 1) -> list[list[list[int]]]:
    """Every step's micro-batches of row numbers.

    A micro-batch holds rows of one length, so little is spent on padding, and a step holds several
    lengths, so that it is not all of one task, as with the Trainer's own grouping by length.
    """
    per_step = processes * math.ceil(recipe.batch_size / recipe.micro_batch_size / processes)
    size = math.ceil(recipe.batch_size / per_step)
    steps = math.ceil(len(lengths) * recipe.epochs / (per_step * size))
    random = np.random.default_rng(recipe.seed)
    micro_batches: list[list[int]] = []
    while len(micro_batches) < steps * per_step:
        order = random.permutation(len(lengths)).tolist()
        pool_size = size * max(1, _SORTED_TOGETHER // size)
        epoch = []
        for start in range(0, len(order), pool_size):
            pool = sorted(order[start : start + pool_size], key=lengths.__getitem__)
            epoch += [pool[i : i + size] for i in range(0, len(pool), size)]
        micro_batches += [epoch[i] for i in random.permutation(len(epoch))]
    return [micro_batches[step * per_step : (step + 1) * per_step] for step in range(steps)]


def fit(
    network: Any,
    loss: Callable[[list[int]], Any],
    lengths: Sequence[int],
    recipe: Recipe,
    checkpoint: Path,
    on_step: Callable[[int, int], None],
) -> None:
    """Minimise ``loss``, the mean over the given row numbers.

    The folder ``checkpoint`` lasts while training does. The trained weights then lie beside it.
    """
    arguments = _OneDeviceEach(
        str(checkpoint),
        per_device_train_batch_size=1,
        train_sampling_strategy="sequential",
        num_train_epochs=1,
        bf16=recipe.bf16,
        use_cpu=not torch.accelerator.is_available(),
        save_steps=recipe.checkpoint_steps,
        save_total_limit=1,
        seed=recipe.seed,
        logging_strategy="no",
        disable_tqdm=True,
        remove_unused_columns=False,
        ddp_find_unused_parameters=False,
    )
    network.train(recipe.dropout).to(arguments.device)
    weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
    trained = checkpoint.with_suffix(".safetensors")
    if trained.exists():
        network.eval().load_state_dict(load_file(trained), strict=False)
        return
    steps = schedule(lengths, recipe, arguments.world_size)
    arguments.gradient_accumulation_steps = len(steps[0]) // arguments.world_size
    arguments.warmup_steps = math.ceil(recipe.warmup * len(steps))
    trainer = Trainer(
        _Objective(weights, loss),
        arguments,
        data_collator=lambda batch: {"rows": batch[0]},
        train_dataset=[rows for step in steps for rows in step],
        optimizers=(_optimiser(weights, recipe), None),
        callbacks=[_Progress(on_step)],
    )
    trainer.remove_callback(PrinterCallback)
    # The state is written last, so a checkpoint that was cut short has none.
    saved = sorted(checkpoint.glob("*/trainer_state.json"), key=lambda path: path.stat().st_mtime)
    trainer.train(resume_from_checkpoint=str(saved[-1].parent) if saved else None)
    network.eval()
    trainer.accelerator.wait_for_everyone()
    if trainer.is_world_process_zero():
        save_file({name: w.detach().cpu() for name, w in weights.items()}, checkpoint / "weights")
        (checkpoint / "weights").replace(trained)
        shutil.rmtree(checkpoint)


class _OneDeviceEach(TrainingArguments):
    """Left to itself, a process that sees several GPUs would draw a micro-batch for each."""

    @property
    def n_gpu(self) -> int:
        return min(super().n_gpu, 1)


class _Objective(torch.nn.Module):
    """It owns only the weights that train, so a checkpoint holds nothing else."""

    def __init__(self, weights: dict[str, Any], loss: Callable[[list[int]], Any]) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterList(weights.values())
        self._loss = loss

    def forward(self, rows: list[int]) -> dict[str, Any]:
        loss = self._loss(rows)
        if not loss.isfinite():
            raise JudgeError(f"The loss is {loss.item()}. Lower the learning rate.")
        return {"loss": loss}


class _Progress(TrainerCallback):
    def __init__(self, on_step: Callable[[int, int], None]) -> None:
        self._on_step = on_step

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._on_step(state.global_step, state.max_steps)


def _optimiser(weights: dict[str, Any], recipe: Recipe) -> Any:
    marks = [w for name, w in weights.items() if name.startswith("marks.")]
    rest = [w for name, w in weights.items() if not name.startswith("marks.")]
    groups = [
        ([w for w in rest if w.ndim > 1], recipe.learning_rate, recipe.weight_decay),
        ([w for w in rest if w.ndim <= 1], recipe.learning_rate, 0.0),
        (marks, recipe.learning_rate * _MARKS_SPEED_UP, 0.0),
    ]
    return torch.optim.AdamW(
        [{"params": w, "lr": lr, "weight_decay": decay} for w, lr, decay in groups if w],
        fused=True,
    )
