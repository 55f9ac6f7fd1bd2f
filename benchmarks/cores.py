"""How much sooner the free judges finish on two cores than on one."""

import os
import sys
import time

import pandas as pd

import ensemble_eval as ee
from benchmarks.common import DATA, publish
from ensemble_eval.judges.cores import usable_cores

RULES, PANEL = ["regex", "extractor"], ["regex", "extractor", "encoder"]
CASES = {
    "the default panel on evouna-test": (PANEL, ["answers/evouna-test"]),
    "the encoder on mtrag": (["encoder"], ["answers/mtrag"]),
    "the rules on three training sets": (
        RULES,
        ["training/evouna-train", "training/mmlu-pro", "training/craft-md"],
    ),
}


def judged(answers: pd.DataFrame, judges: list[str], cores: int) -> tuple[float, pd.DataFrame]:
    os.environ["OMP_NUM_THREADS"] = str(cores)
    if usable_cores() < cores:
        sys.exit(f"This benchmark needs {cores} cores.")
    start = time.perf_counter()
    verdicts = ee.judge(answers, judges)
    return time.perf_counter() - start, verdicts.drop(columns="seconds")


def main() -> None:
    rows = {}
    for name, (judges, sets) in CASES.items():
        print(name, flush=True)
        answers = ee.read_answers([DATA / each / "answers.jsonl.gz" for each in sets])
        judged(answers.head(8), judges, cores=1)
        # One core comes second, so any warm cache favours it.
        (two, shared), (one, alone) = (judged(answers, judges, cores) for cores in (2, 1))
        rows[name] = {
            "rows": len(answers),
            "one_core": one,
            "two_cores": two,
            "ratio": one / two,
            "same_verdicts": shared.equals(alone),
        }
    publish(work=rows)


if __name__ == "__main__":
    main()
