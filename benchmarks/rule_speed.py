"""The rule judges' time against the last release's and the encoder's, and how it grows."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd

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


def side_by_side(samples: dict[str, list[Item]]) -> pd.DataFrame:
    encoder, rows = EncoderJudge(), []
    with timers("rule_timer.py") as both:
        for name, items in samples.items():
            print(name, flush=True)
            times = [[timed(each, items) for each in both] for _ in range(REPEATS)]
            ours, theirs = np.min(times, axis=0)
            encoder.judge(items[:8])
            few = items[8 : 8 + ENCODED]
            rows.append(
                {
                    "Set": name,
                    "Both rules, ms a row": 1000 * ours[0] / len(items),
                    f"Times as fast as {RELEASE}": f"{theirs[0] / ours[0]:.1f}",
                    "The extractor alone": f"{theirs[1] / ours[1]:.1f}",
                    "Encoder, ms a row": 1000 * cpu_seconds(encoder.judge, few) / len(few),
                }
            )
    return pd.DataFrame(rows)


def growth(pool: list[Item]) -> str:
    """Times many distinct rows, and the first tenth of them."""
    forget()
    taken = []
    for start in range(0, MANY, BATCH):
        rows = (pool[index % len(pool)] for index in range(start, start + BATCH))
        batch = [replace(row, question=f"{start}. {row.question}") for row in rows]
        taken.append(cpu_seconds(rules, batch))
    small, large = sum(taken[: len(taken) // 10]), sum(taken)
    return (
        f"Both judges take {small:.0f} s on {MANY // 10:,} of these answers and {large:.0f} s on "
        f"{MANY:,}: {large / small:.1f} times as long."
    )


def worst_case() -> str:
    taken = {
        name: max(
            cpu_seconds(rules, [Item(cue + text, (reference,))])
            for cue in ("", "Final answer: ")
            for reference in ("B", "5", "x^2", "Oslo")
        )
        for name, text in PATHOLOGICAL.items()
    }
    name = max(taken, key=taken.get)
    return (
        f"Of {len(taken)} pathological answers, such as `9^9^9^9`, ten thousand open braces and a "
        f"megabyte of spaces, the slowest ({name}) takes {taken[name]:.2f} s."
    )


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
        "Speed of the rule judges",
        side_by_side(samples),
        f"{growth(pool)} {worst_case()}",
        method=f"""`regex` and then `extractor` on {SAMPLE:,} distinct rows of each set, beside
        release {RELEASE} in a second process: the best of {REPEATS} interleaved timings with empty
        caches. The second judge reuses what the first read, on runs of up to 16,000 short answers.
        The encoder is timed on {ENCODED} of the rows. That and the rest are one timing each.""",
        tuned="yes, the rules were profiled on these sets and the pathological answers.",
    )


if __name__ == "__main__":
    main()
