"""The rule judges' time against the last release's and the encoder's, and how it grows."""

import random
from dataclasses import replace

import numpy as np

from benchmarks.agreement import as_item, evaluation, read
from benchmarks.common import DATA, cpu_seconds, publish
from benchmarks.fuzz_rules import PATHOLOGICAL
from benchmarks.release import RELEASE, timed, timers
from benchmarks.rule_timer import forget
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.regex import RegexJudge

SAMPLE, ENCODED, BATCH, REPEATS, MANY = 1000, 100, 1000, 3, 50_000


def rules(items: list[Item]) -> None:
    RegexJudge().judge(items)
    ExtractorJudge().judge(items)


def training(name: str, task: str | None = None) -> list[dict]:
    rows = read(DATA / "training" / name / "answers.jsonl.gz")
    return [row for row in rows if task in (None, row["task"])]


def side_by_side(samples: dict[str, list[Item]]) -> dict[str, dict[str, float]]:
    encoder, rows = EncoderJudge(), {}
    with timers("rule_timer.py") as both:
        for name, items in samples.items():
            print(name, flush=True)
            times = [[timed(each, items) for each in both] for _ in range(REPEATS)]
            ours, theirs = np.min(times, axis=0)
            encoder.judge(items[:8])
            few = items[8 : 8 + ENCODED]
            rows[name] = {
                "ms": 1000 * ours[0] / len(items),
                "ratio": theirs[0] / ours[0],
                "extractor_ratio": theirs[1] / ours[1],
                "encoder_ms": 1000 * cpu_seconds(encoder.judge, few) / len(few),
            }
    return rows


def growth(pool: list[Item]) -> dict[str, float]:
    """Times many distinct rows, and the first tenth of them."""
    forget()
    taken = []
    for start in range(0, MANY, BATCH):
        rows = (pool[index % len(pool)] for index in range(start, start + BATCH))
        batch = [replace(row, question=f"{start}. {row.question}") for row in rows]
        taken.append(cpu_seconds(rules, batch))
    small, large = sum(taken[: len(taken) // 10]), sum(taken)
    return {"rows": MANY, "seconds": large, "over_a_tenth": large / small}


def worst_case() -> dict[str, object]:
    taken = {
        name: max(
            cpu_seconds(rules, [Item(cue + text, (reference,))])
            for cue in ("", "Final answer: ")
            for reference in ("B", "5", "x^2", "Oslo")
        )
        for name, text in PATHOLOGICAL.items()
    }
    name = max(taken, key=taken.get)
    return {"responses": len(taken), "slowest": name, "seconds": taken[name]}


def main() -> None:
    sets = {
        "evouna-test": evaluation("evouna-test"),
        "nq301": evaluation("nq301"),
        "mmlu-pro": training("mmlu-pro"),
        "gsm8k-solutions": training("gsm8k-solutions"),
        "zeroeval-gsm8k": training("zeroeval-math", "gsm8k"),
    }
    rng = random.Random(0)
    distinct = {name: list(dict.fromkeys(map(as_item, rows))) for name, rows in sets.items()}
    samples = {name: rng.sample(items, SAMPLE) for name, items in distinct.items()}
    pool = [item for items in samples.values() for item in items]
    publish(
        release=RELEASE,
        rows=SAMPLE,
        encoder_rows=ENCODED,
        timings=REPEATS,
        sets=side_by_side(samples),
        growth=growth(pool),
        pathological=worst_case(),
    )


if __name__ == "__main__":
    main()
