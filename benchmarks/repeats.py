"""Coverage of pass@k, pass^k and maj@k with judges that err, beside the uncorrected figures."""

import sys

import numpy as np
import pandas as pd

from benchmarks.common import publish
from ensemble_eval.calibration.repeats import Samples, majority_weights, pass_all, pass_at
from ensemble_eval.estimation.api import result_of
from ensemble_eval.estimation.arrays import arrange

QUESTIONS, SAMPLES, LABELS = 100, 32, 150
KS = [2, 4, 8, 16, 32]
TRIALS = 4
"""An agent's samples of a question."""
CASES = [
    (False, True, SAMPLES),
    (True, True, SAMPLES),
    (False, False, SAMPLES),
    (True, False, TRIALS),
]
"""Whether errors repeat on equal answers, whether the answers are given, and the samples."""
ERRORS = {"lenient": (0.08, 0.03), "strict": (0.03, 0.12)}
"""Each judge's share of false passes and of false fails."""


def sampled_answers(random: np.random.Generator, questions: int, samples: int) -> np.ndarray:
    """Questions by samples. Answer 0 is right; a quarter of the questions are never solved."""
    solved = random.beta(0.6, 0.8, (questions, 1)) * (random.random((questions, 1)) > 0.25)
    wrong = np.minimum(random.zipf(1.6, (questions, samples)), 50)
    return np.where(random.random((questions, samples)) < solved, 0, wrong)


def true_figures(answers: np.ndarray, ks: list[int]) -> pd.Series:
    samples = Samples.of(np.arange(answers.size) // answers.shape[1], answers.ravel())
    right = np.bincount(samples.unit, answers.ravel() == 0) / samples.size
    count = (answers == 0).sum(axis=1, keepdims=True)
    passes = [x.mean() for of in (pass_at, pass_all) for x in of(samples.counts, count, ks)]
    wins = majority_weights(samples, ks, np.random.default_rng(0)) @ right / len(answers)
    index = pd.MultiIndex.from_product(
        [["pass@k", "pass^k", "maj@k"], ks], names=["statistic", "k"]
    )
    return pd.Series([*passes, *wins], index, name="truth")


def tables(
    random: np.random.Generator, answers: np.ndarray, repeated: bool, labels: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Verdicts and labels. With ``repeated``, a judge makes the same mistake on equal answers."""
    question, repeat = np.divmod(np.arange(answers.size), answers.shape[1])
    said = answers.ravel()
    rows = pd.DataFrame({"id": question, "repeat": repeat, "extracted": said.astype(str)})
    verdicts = []
    for judge, (passes, fails) in ERRORS.items():
        luck = (
            random.random((len(answers), 51))[question, said]
            if repeated
            else random.random(len(said))
        )
        verdict = np.where(said == 0, luck > fails, luck < passes)
        verdicts.append(rows.assign(judge=judge, verdict=verdict * 1))
    given = rows[["id", "repeat"]].assign(label=(said == 0) * 1)
    return pd.concat(verdicts), given.sample(labels, random_state=random)


def trial(
    seed: int, repeated: bool, told: bool, samples: int, population: pd.Series
) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    answers = sampled_answers(random, QUESTIONS, samples)
    vote_table = arrange(*tables(random, answers, repeated, min(LABELS, answers.size // 5)))
    said = vote_table.column("extracted").astype("str").mask(np.full(answers.size, not told))
    truths = {"population": population, "benchmark": true_figures(answers, KS).dropna()}
    found, one_fit = [], {}
    for target, truth in truths.items():
        for name, method in (("corrected", "auto"), ("uncorrected", "raw")):
            settings = method, target, 0.95, None, seed, ()
            table = result_of(vote_table, *settings, lambda: said, cache=one_fit).repeats
            table = table.join(truth, on=["statistic", "k"], how="inner")
            found.append(
                table[["statistic", "k"]].assign(
                    figure=name,
                    target=target,
                    covered=table["truth"].between(table["lower"] - 1e-6, table["upper"] + 1e-6),
                    error=table["estimate"] - table["truth"],
                    width=table["upper"] - table["lower"],
                )
            )
    errors = "repeated on equal answers" if repeated else "independent"
    errors += "" if told else "; no answers given"
    return pd.concat(found).assign(errors=errors, samples=samples)


def summary(part: pd.DataFrame) -> dict[str, float]:
    """The coverage over every k, and the error and the width at the largest."""
    by_k = part.groupby("k")["covered"].mean()
    last = part[part["k"] == part["k"].max()]
    return {"coverage": by_k.mean(), "worst": by_k.min(), **last[["error", "width"]].mean()}


def main(repetitions: int = 50) -> None:
    population = true_figures(sampled_answers(np.random.default_rng(0), 30_000, SAMPLES), KS)
    trials = []
    for seed in range(repetitions):
        print(f"Run {seed + 1} of {repetitions}", flush=True)
        trials += [trial(2000 + seed, *case, population) for case in CASES]
    keys = ["samples", "errors", "target", "statistic"]
    cases = [
        dict(zip(keys, case, strict=True))
        | {figure: summary(part) for figure, part in own.groupby("figure")}
        for case, own in pd.concat(trials).groupby(keys)
    ]
    publish(
        runs=repetitions,
        questions=QUESTIONS,
        samples=SAMPLES,
        labels=LABELS,
        agent_samples=TRIALS,
        agent_labels=QUESTIONS * TRIALS // 5,
        cases=cases,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
