"""Fitting the weights of the fallback for other languages.

To write them again, run: python -m ensemble_eval.judges.training.fallback TRAINING_FOLDER
"""

import gzip
import json
import sys
from pathlib import Path
from random import Random

import numpy as np

from ensemble_eval.judges.encoder.blend import Signals
from ensemble_eval.judges.encoder.fallback.judge import (
    MULTILINGUAL,
    TRANSLATED,
    WEIGHTS,
    Compared,
    Fallback,
)
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.calibration import fit_blend
from ensemble_eval.judges.training.reading import READING

# The signals are of no one language, so English sets serve. The sets in Czech and Chinese, and
# TruthfulQA's, are kept for measuring. The figures are how many rows of each label are taken.
SOURCES = {"scientsbank": 150, "beetle": 150, "evouna-train": 300, "tengu": 50}
OF_NUMBERS = {"gsm8k-solutions": 400, "evouna-train": 4000}
# The other signals, such as lengths, mean different things in different sets. A run's labels may
# still give them weight.
_WEIGHED = {
    *("constant", "ngram_recall", "ngram_precision", "ngram_cosine", "ngram_best_claim"),
    *("denials_agree", "both_deny", "last_figure", "first_figure", "right_figures"),
    *("multilingual_beyond_question", "multilingual_best_claim", "multilingual_cosine"),
}


def examples(folder: Path, source: str, each: int) -> list[tuple[Item, int]]:
    """As many right answers as wrong ones, since one set's share says nothing of another's."""
    with gzip.open(folder / source / "answers.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["response"]]
    Random(0).shuffle(rows)
    right, wrong = ([row for row in rows if row["label"] == label][:each] for label in (1, 0))
    return [
        (Item(row["response"], tuple(row["references"]), row["question"]), row["label"])
        for pair in zip(right, wrong, strict=False)
        for row in pair
    ]


def fit(folder: Path, fallback: Fallback) -> dict[str, dict[str, float]]:
    found = []
    for sources, of_numbers in ((SOURCES, False), (OF_NUMBERS, True)):
        for source, each in sources.items():
            for item, label in examples(folder, source, each):
                if of_numbers and not item.references[0].isdigit():
                    continue
                row = fallback.read(item, READING)
                if isinstance(row, Compared) and (row.texts is None) == of_numbers:
                    found.append((row, label, source))
    rows, labels, names = zip(*found, strict=True)
    taught = []
    for (kind, values), label, name in zip(fallback.signals(rows), labels, names, strict=True):
        weighed = {signal: x for signal, x in values.items() if signal in _WEIGHED}
        if kind != TRANSLATED:
            taught.append((Signals(kind, weighed), label, name))
        # Few answers are translated, but meaning is the same in any language.
        if meaning := {signal: x for signal, x in weighed.items() if MULTILINGUAL in signal}:
            taught.append((Signals(TRANSLATED, {"constant": 1.0, **meaning}), label, name))
    signals, labels, names = zip(*taught, strict=True)
    return fit_blend(signals, np.array(labels, dtype=float), np.ones(len(labels)), names)


if __name__ == "__main__":
    weights = {
        name: fit(Path(sys.argv[1]), Fallback(embeds=name == MULTILINGUAL))
        for name in ("ngrams", MULTILINGUAL)
    }
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")
