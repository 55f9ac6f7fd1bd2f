"""Near misses: answers that look like the reference and mean something else."""

import json
from dataclasses import dataclass
from random import Random

from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.phrasing import MATERIAL

_FRAMES = ("{}", "{}", "{}", "{}", "Answer: {}", "The answer is: {}", "**{}**")


@dataclass(frozen=True)
class NearMiss:
    field: str
    question: str
    reference: str
    right: str
    wrong: str

    def answer(self, random: Random) -> tuple[Item, bool]:
        correct = random.random() < 0.5
        said = random.choice(_FRAMES).format(self.right if correct else self.wrong)
        return Item(said, (self.reference,), self.question), correct


def near_misses() -> list[NearMiss]:
    """They were written and labelled by a model."""
    lines = (MATERIAL / "near-misses.jsonl").read_text(encoding="utf-8").splitlines()
    return [NearMiss(**json.loads(line)) for line in lines]
