"""What goes wrong only on a GPU, with stand-ins for one."""

from dataclasses import replace

import pytest
import torch
from transformers import TrainingArguments

from ensemble_eval.judges.training import loop, pipeline
from ensemble_eval.judges.training.recipe import Recipe


class FirstStepTakenError(Exception):
    pass


class OnMeta(torch.nn.Module):
    """Like a GPU's, this device's tensors cannot be mixed with the CPU's."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1, device="meta"))

    def forward(self, input_ids, **_):
        return (input_ids * self.weight).sum(dim=1)


def test_the_loss_stays_on_the_networks_device(examples, recipe, tmp_path, monkeypatch):
    load_base = pipeline.load_base

    def first_step(network, loss, *_):
        assert loss([0, 1]).device.type == "meta"
        raise FirstStepTakenError

    monkeypatch.setattr(
        pipeline, "load_base", lambda *given: replace(load_base(*given), network=OnMeta())
    )
    monkeypatch.setattr(pipeline, "fit", first_step)
    with pytest.raises(FirstStepTakenError):
        pipeline.train_judge(examples, recipe, tmp_path)


def test_one_process_that_sees_several_gpus_trains_on_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr(TrainingArguments, "n_gpu", property(lambda _: 4))
    network, seen = torch.nn.Linear(1, 1), []

    def loss(rows):
        seen.append(rows)
        return network(torch.ones(1)).sum()

    recipe, lengths = Recipe(batch_size=8, micro_batch_size=2), [1] * 32
    loop.fit(network, loss, lengths, recipe, tmp_path / "run", lambda *_: None)
    assert seen == [rows for step in loop.schedule(lengths, recipe) for rows in step]
