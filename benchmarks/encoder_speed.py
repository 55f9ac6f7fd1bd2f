"""The shipped encoder's speed against the last release's and a peer's."""

import os
from collections.abc import Callable
from random import Random

import numpy as np
import torch
from transformers import (
    AutoTokenizer,
    EuroBertConfig,
    EuroBertForSequenceClassification,
)

from benchmarks.agreement import as_item, evaluation
from benchmarks.common import cpu_seconds, publish
from benchmarks.release import RELEASE, timed, timers
from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.features.view import nearest_reference
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.recipe import load_recipe

ROUNDS, ROWS, WARM_UP = 2, 512, 8
PEER_ROWS, PEER_BATCHES = 24, (1, 4)
SETS = {"mtrag": 96, "saf-en": 160, "physics-traces": 64, "agents-hotpot": 128, "evouna-test": 512}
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
    """Each round has rows of its own, so that no cache helps the judge."""
    judge = EncoderJudge()
    judge.judge(items[-WARM_UP:])
    manifest = folder.Manifest.read(folder.SHIPPED)
    reading = folder.read_reading(folder.SHIPPED, manifest)
    tokenizer = AutoTokenizer.from_pretrained(load_recipe("shipped").base)
    large = EuroBertForSequenceClassification(EuroBertConfig(**EUROBERT_210M)).eval()

    seconds = {"ours": 0.0, **dict.fromkeys(PEER_BATCHES, 0.0)}
    for start in range(0, ROUNDS * ROWS, ROWS):
        print(f"Against EuroBERT's shape: {start} of {ROUNDS * ROWS}", flush=True)
        part = items[start : start + ROWS]
        seconds["ours"] += cpu_seconds(judge.judge, part) / ROWS
        whole = [f"{it.question} {it.response} {nearest_reference(it, reading)}" for it in part]
        whole = typical(tokenizer(whole)["input_ids"], PEER_ROWS)
        for size in PEER_BATCHES:
            seconds[size] += cpu_seconds(in_transformers(large, tokenizer, whole, size)) / PEER_ROWS
    return {"ours": ROUNDS / seconds.pop("ours"), "peer": ROUNDS / min(seconds.values())}


def beside_release() -> dict[str, dict[str, float]]:
    table = {}
    with timers("encoder_timer.py") as both:
        for name, count in SETS.items():
            print(name, flush=True)
            rows = Random(0).sample(evaluation(name), count + WARM_UP)
            items = [as_item(row) for row in rows]
            for timer in both:
                timed(timer, items[count:])
            size = count // ROUNDS
            parts = (items[start : start + size] for start in range(0, count, size))
            replies = np.array([[timed(timer, part) for timer in both] for part in parts])
            ours, theirs = count / replies[:, :, 0].sum(axis=0)
            verdicts = np.hstack(replies[:, :, 1:])
            right = np.array([row["label"] == 1 for row in rows[:count]])
            agreed = np.where(right, verdicts > 0.5, verdicts <= 0.5).mean(axis=1)
            table[name] = {
                "rows": count,
                "rows_a_second": ours,
                "ratio": ours / theirs,
                "agreement": agreed[0],
                "release_agreement": agreed[1],
            }
    return table


def largest_move(items: list[Item]) -> float:
    judge = EncoderJudge()
    together = np.array([verdict.value for verdict in judge.judge(items)], dtype=float)
    alone = np.array([judge.judge([item])[0].value for item in items], dtype=float)
    return np.nanmax(np.abs(together - alone))


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    rows = Random(0).sample(evaluation("evouna-test"), ROUNDS * ROWS + WARM_UP)
    items = [as_item(row) for row in rows]
    ours, peer = speeds(items).values()
    publish(
        release=RELEASE,
        rounds=ROUNDS,
        sets=beside_release(),
        rows=ROUNDS * ROWS,
        peer_rows=ROUNDS * PEER_ROWS,
        rows_a_second={"ours": ours, "peer": peer},
        largest_move=largest_move(items[:128]),
    )


if __name__ == "__main__":
    main()
