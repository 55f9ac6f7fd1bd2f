"""The shipped encoder's speed against two peers, and whether a batch moves its probabilities."""

import os
from collections.abc import Callable
from random import Random

import numpy as np
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    EuroBertConfig,
    EuroBertForSequenceClassification,
)

from benchmarks.agreement import as_item, evaluation
from benchmarks.common import cpu_seconds, listed, publish
from benchmarks.rule_timer import forget
from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.features.view import nearest_reference
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.encoder.scoring import Exported
from ensemble_eval.judges.encoder.sources import find
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.recipe import load_recipe

ROWS, PLAIN_ROWS, LARGE_ROWS, REPEATS = 512, 64, 32, 2
LONG_SETS, LONG_ROWS = ("agents-hotpot", "physics-traces", "saf-en", "mtrag"), 64
EUROBERT_210M = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
}


def in_transformers(model, tokenizer, inputs: list[list[int]], size: int) -> Callable[[], None]:
    """The peer gets its tokens ready-made and sorted by length, which only favours it."""
    ordered = sorted(inputs, key=len)
    batches = [
        tokenizer.pad({"input_ids": ordered[i : i + size]}, return_tensors="pt")
        for i in range(0, len(ordered), size)
    ]

    def run() -> None:
        with torch.inference_mode():
            for batch in batches:
                model(**batch)

    return run


def typical(inputs: list[list[int]], count: int) -> list[list[int]]:
    """A few inputs with the lengths of them all: the peers are too slow to run on every row."""
    step = len(inputs) // count
    return sorted(inputs, key=len)[step // 2 :: step][:count]


def speeds(items: list[Item]) -> dict[str, float]:
    judge = EncoderJudge()
    judge.judge(items[:8])
    loaded = find(folder.SHIPPED, False).load()
    encoded = [loaded.encoder.encode(item)[0] for item in items]
    unscreened = Exported(folder.SHIPPED, folder.Manifest(loaded.encoder.layout, 0))
    few = typical(encoded, PLAIN_ROWS)

    base = load_recipe("shipped").base
    tokenizer = AutoTokenizer.from_pretrained(base)
    own = AutoModelForSequenceClassification.from_pretrained(base).eval()
    large = EuroBertForSequenceClassification(EuroBertConfig(**EUROBERT_210M)).eval()
    whole = [
        f"{item.question} {item.response} {nearest_reference(item, loaded.encoder.reading)}"
        for item in items
    ]
    whole = typical(tokenizer(whole)["input_ids"], LARGE_ROWS)
    ids = [rows[:, 0].tolist() for rows in few]

    ours, plain, peer = "the shipped judge", "its network in transformers", "EuroBERT-210m's shape"
    work = {
        (ours, 0): (len(items), lambda: judge.judge(items)),
        ("its int8 network on every row, without the screen", 0): (
            len(few),
            lambda: unscreened(few),
        ),
        **{(plain, n): (len(ids), in_transformers(own, tokenizer, ids, n)) for n in (4, 8, 16, 32)},
        **{(peer, n): (len(whole), in_transformers(large, tokenizer, whole, n)) for n in (1, 4)},
    }
    best: dict[str, float] = {}
    for _ in range(REPEATS):
        for (name, _size), (rows, run) in work.items():
            forget()
            best[name] = max(best.get(name, 0), rows / cpu_seconds(run))
    return best


def largest_move(items: list[Item]) -> float:
    judge = EncoderJudge()
    together = np.array([verdict.value for verdict in judge.judge(items)])
    return np.abs(together - [judge.judge([item])[0].value for item in items]).max()


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    items = [as_item(row) for row in Random(0).sample(evaluation("evouna-test"), ROWS)]
    rates = {name: f"{rate:.1f}" for name, rate in speeds(items).items()}
    judge, longer = EncoderJudge(), {}
    for name in LONG_SETS:
        long = [as_item(row) for row in Random(0).sample(evaluation(name), LONG_ROWS)]
        judge.judge(long[:1])
        longer[name] = f"{LONG_ROWS / cpu_seconds(judge.judge, long, repeats=REPEATS):.1f}"
    publish(
        "Encoder speed",
        f"""Rows a second for {listed(rates)}. Much of the lead comes from the screen, which never
        settles a row whose reference is a sentence. On {LONG_ROWS} longer answers from each of four
        sets, the shipped judge's rows a second are {listed(longer)}. Judged alone and then in one
        call, a probability moved by at most {largest_move(items[:128]):.4f}.""",
        method=f"""{ROWS} random rows of evouna-test on one thread, the best of {REPEATS}
        interleaved timings. The shipped judge is timed from text to verdict. The others get
        ready-made tokens with the same spread of lengths, at their best batch size. The
        transformers peers are fp32, and EuroBERT's has random weights and reads the whole question,
        response and one reference.""",
        tuned="the screen trained on other questions of EVOUNA.",
    )


if __name__ == "__main__":
    main()
