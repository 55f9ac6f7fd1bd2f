"""The rule judges' time against the encoder's, and how it grows with the rows."""

import random
from dataclasses import replace

from benchmarks.agreement import as_item, evaluation, read
from benchmarks.common import DATA, cpu_seconds, listed, publish
from benchmarks.fuzz_rules import PATHOLOGICAL
from benchmarks.rule_timer import forget
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.regex import RegexJudge

SAMPLE, BATCH, REPEATS, MANY = 400, 1000, 3, 100_000


def rules(items: list[Item]) -> None:
    RegexJudge().judge(items)
    ExtractorJudge().judge(items)


def training(name: str, task: str | None = None) -> list[dict]:
    rows = read(DATA / "training" / name / "answers.jsonl.gz")
    return [row for row in rows if task in (None, row["task"])]


def against_encoder(samples: dict[str, list[Item]]) -> dict[str, str]:
    encoder = EncoderJudge()
    found = {}
    for name, items in samples.items():
        encoder.judge(items[:8])
        times = {rules: [], encoder.judge: []}
        for _ in range(REPEATS):
            for work, taken in times.items():
                forget()
                taken.append(cpu_seconds(work, items))
        ours, theirs = (1000 * min(taken) / len(items) for taken in times.values())
        found[name] = f"{ours:.3f} against {theirs:.3f}"
    return found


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
    pool = [item for items in distinct.values() for item in rng.sample(items, 1000)]
    publish(
        "Speed of the rule judges",
        f"""Milliseconds a row, rules against encoder, on {listed(against_encoder(samples))}.
        {growth(pool)} {worst_case()}""",
        method=f"""`regex` and `extractor` together on {SAMPLE} distinct rows of each set, the best
        of {REPEATS} interleaved timings with empty caches. The rest is one timing each.""",
        tuned="yes, the rules were developed on the last three sets and the pathological answers.",
    )


if __name__ == "__main__":
    main()
