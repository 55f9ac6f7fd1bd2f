"""The Grader one call at a time: beside Math-Verify, beside a batch, over time and at its worst."""

import logging
import time
import warnings
from collections.abc import Callable
from random import Random
from statistics import geometric_mean

import numpy as np
import psutil
from math_verify import parse, verify

import ensemble_eval as ee
from benchmarks.agreement import SETS
from benchmarks.common import publish
from benchmarks.fuzz_rules import PATHOLOGICAL
from benchmarks.rule_timer import forget
from ensemble_eval.readers.limits import FIELD

MATHS = (
    "gsm8k-solutions",
    "zeroeval-gsm8k",
    "zeroeval-math-level-5",
    "qwen-math-boxed",
    "hardverify-math",
    "physics-traces",
)
SHORT = ("evouna-test", "nq301")
SAMPLE, REPEATS, CALLS = 400, 3, 100_000

Answer = tuple[str, tuple[str, ...], str]


def sample(name: str) -> tuple[list[Answer], np.ndarray]:
    rows = SETS[name]()
    labels = {
        (r["response"] or "", tuple(r["references"]), r["question"]): r["label"] for r in rows
    }
    answers = Random(0).sample(list(labels), min(len(labels), SAMPLE))
    return answers, np.array([labels[answer] for answer in answers])


def clock() -> float:
    """CPU time, with that of the child in which the rules run Math-Verify."""
    me = psutil.Process()
    ended = me.cpu_times().children_user + me.cpu_times().children_system
    return time.process_time() + ended + sum(sum(one.cpu_times()[:2]) for one in me.children())


def race(*ways: Callable[[], list]) -> list[tuple[float, np.ndarray]]:
    """Each way's least time, and what it returned."""
    times, returned = [[] for _ in ways], [[] for _ in ways]
    for _ in range(REPEATS):
        for place, way in enumerate(ways):
            forget()
            start = clock()
            returned[place] = way()
            times[place].append(clock() - start)
    return [(min(taken), np.array(said)) for taken, said in zip(times, returned, strict=True)]


def math_verify(response: str, references: tuple[str, ...], bare: bool) -> bool:
    """It reads only delimited LaTeX, so references and bare answers are boxed for it."""
    said = parse(rf"$\boxed{{{response.strip('$')}}}$" if bare else response)
    return any(verify(parse(rf"$\boxed{{{one.strip('$')}}}$"), said) for one in references)


def beside_math_verify(grader: ee.Grader, name: str) -> dict:
    answers, labels = sample(name)
    (ours, chances), (theirs, passed) = race(
        lambda: [grader(*answer) for answer in answers],
        lambda: [math_verify(*answer[:2], name == "hardverify-math") for answer in answers],
    )
    return {
        "rows": len(answers),
        "proved": np.isin(chances, (0, 1)).mean(),
        "ms": 1000 * ours / len(answers),
        "peer_ms": 1000 * theirs / len(answers),
        "ratio": theirs / ours,
        "agreement": np.mean((chances > 0.5) == labels),
        "peer_agreement": np.mean(passed == labels),
    }


def beside_a_batch(grader: ee.Grader, name: str) -> dict[str, float]:
    answers, _ = sample(name)
    (single, _), (batch, _) = race(
        lambda: [grader(*answer) for answer in answers],
        lambda: grader.batch(*zip(*answers, strict=True)),
    )
    return {"ms": 1000 * single / len(answers), "over_batch": single / batch}


def memory(grader: ee.Grader) -> list[dict[str, float]]:
    """No two calls share a question, a response or a reference, so every cache fills."""
    pool = [answer for name in MATHS[:4] for answer in sample(name)[0]] + sample(SHORT[0])[0][:60]
    Random(0).shuffle(pool)
    resident = []
    for call in range(1, CALLS + 1):
        response, references, question = pool[call % len(pool)]
        grader(f"Case {call}.\n{response}", [*references, str(call)], f"{call}. {question}")
        if call in (CALLS // 100, CALLS // 4, CALLS // 2, CALLS):
            resident.append({"calls": call, "mb": psutil.Process().memory_info().rss / 1e6})
    return resident


def worst_case(grader: ee.Grader) -> dict[str, float]:
    def slowest(texts: dict[str, str]) -> float:
        taken = {}
        for name, text in texts.items():
            for reference in ("5", "x^2", "Oslo"):
                start = clock()
                grader(text, reference)
                taken[name] = max(clock() - start, taken.get(name, 0))
        return max(taken.values())

    longest = {name: text * (FIELD // len(text)) for name, text in PATHOLOGICAL.items()}
    return {
        "responses": len(PATHOLOGICAL),
        "seconds": slowest(PATHOLOGICAL),
        "seconds_at_limit": slowest(longest),
    }


def main() -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    grader = ee.Grader()
    resident = memory(grader)
    sets = {name: beside_math_verify(grader, name) for name in MATHS}
    publish(
        timings=REPEATS,
        sets=sets,
        mean_ratio=geometric_mean(one["ratio"] for one in sets.values()),
        short={name: beside_a_batch(grader, name) for name in SHORT},
        memory=resident,
        pathological=worst_case(grader),
    )


if __name__ == "__main__":
    main()
