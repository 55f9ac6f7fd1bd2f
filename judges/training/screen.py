"""The early exit: a network a hundred times smaller than the encoder, which reads the same input.

Most answers plainly match the reference or plainly name another option. The screen settles those,
so the encoder's time, in training and in judging, goes to the rest.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ensemble_eval.judges.encoder.features.marks import CHANNELS, MARKS_PER_CHANNEL, SENTENCE_MARK
from ensemble_eval.judges.training.recipe import Recipe

_WIDTH = 48
_REACHES = (1, 2, 4)
# With the commonest words only, it learns cues such as "not" and "wait", and no facts.
_WORDS = 600


class Screen(torch.nn.Module):
    def __init__(self, inputs: Sequence[NDArray[np.int32]], vocabulary: int) -> None:
        super().__init__()
        counts = np.bincount(np.concatenate([rows[:, 0] for rows in inputs]), minlength=vocabulary)
        common = np.argsort(-counts, kind="stable")[:_WORDS]
        slots = torch.zeros(vocabulary, dtype=torch.int16)
        slots[common] = torch.arange(1, len(common) + 1, dtype=torch.int16)
        self.register_buffer("slots", slots)
        self.words = torch.nn.Embedding(_WORDS + 1, _WIDTH)
        self.signs = torch.nn.Embedding(CHANNELS * MARKS_PER_CHANNEL, _WIDTH)
        for table in (self.words, self.signs):
            torch.nn.init.normal_(table.weight, std=0.2)
        self.layers = torch.nn.ModuleList(
            torch.nn.Conv1d(_WIDTH, _WIDTH, 5, padding=2 * reach, dilation=reach)
            for reach in _REACHES
        )
        self.head = torch.nn.Sequential(
            torch.nn.Linear(2 * _WIDTH, _WIDTH), torch.nn.ReLU(), torch.nn.Linear(_WIDTH, 1)
        )

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any, marks: Any) -> Any:
        present = attention_mask[:, None, :].float()
        hidden = self.words(self.slots[input_ids].long()) + self.signs(marks).sum(dim=2)
        hidden = hidden.transpose(1, 2) * present
        for layer in self.layers:
            hidden = (hidden + torch.relu(layer(hidden))) * present
        strongest = (hidden + (present - 1) * 1e4).amax(dim=2)
        logits = self.head(torch.cat([hidden[:, :, 0], strongest], dim=1))[:, 0]
        # Shared words say too little about two sentences, so there it never has an opinion.
        return logits * (1 - (marks[:, 0] == SENTENCE_MARK).float().amax(dim=1))


def screen_recipe(recipe: Recipe) -> Recipe:
    return replace(
        recipe,
        bf16=False,
        epochs=3,
        learning_rate=3e-3,
        weight_decay=0.05,
        batch_size=96,
        micro_batch_size=32,
        checkpoint_steps=500,
    )
