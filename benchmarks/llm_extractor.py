"""A short LoRA run of SmolLM2-135M as an extractor, beside the rules.

The model and its figures are kept in runs/, so a second run measures only the rules again.
"""

import json

import torch

import ensemble_eval as ee
from benchmarks.common import DATA, ROOT, publish
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.training.extractor import accuracies, split, train_extractor
from ensemble_eval.judges.training.extractor_data import examples_from
from ensemble_eval.judges.training.recipe import Recipe

SETS = ("mmlu-pro", "thoughtsource", "zeroeval-math", "gsm8k-solutions", "qwen-math-boxed")
ROWS, CHARACTERS = 200, 180


def main():
    torch.set_num_threads(1)
    rows = [
        row
        for name in SETS
        for row in ee.read_answers(DATA / "training" / name / "answers.jsonl.gz").to_dict("records")
    ]
    folder = ROOT / "runs" / "llm-extractor"
    train_extractor(rows, folder, max_rows=ROWS, max_characters=CHARACTERS, batch_size=4)
    learned = json.loads((folder / "extractor.json").read_text())["held_out"]
    _, held_out = split(examples_from(rows), Recipe(max_rows=ROWS))
    rules = accuracies(held_out, {"rules": ExtractorJudge()})
    kinds = {
        kind: {"rows": own["rows"], "learned": own["learned"], "rules": rules[kind]["rules"]}
        for kind, own in sorted(learned.items())
    }
    publish(trained_on=ROWS, characters=CHARACTERS, kinds=kinds)


if __name__ == "__main__":
    main()
