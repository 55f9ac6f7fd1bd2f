"""Whether two equal models come out equal, though a harsh and a kind rater labelled them."""

import warnings

import pandas as pd

import ensemble_eval as ee
from benchmarks.common import publish
from benchmarks.protocol import repetitions
from benchmarks.rater_simulation import QUESTIONS, SCALE, world

_OWN = 80
_CASES = (
    ("alike", 20),
    ("other thresholds", 20),
    ("other thresholds", 0),
    ("one-sided slips", 20),
    ("one careless", 20),
    ("pairs", 20),
    ("ratings", 20),
    ("ratings", 0),
)


def _outcome(story: str, verdicts: pd.DataFrame, labels: pd.DataFrame, truth: float) -> list[float]:
    if story == "pairs":
        result = ee.calibrate_pairs(verdicts, labels)
    else:
        result = ee.calibrate(verdicts, labels, scale=SCALE if story == "ratings" else None)
    estimates = result.estimates
    gaps = result.differences[result.differences.isin(["first", "second"]).sum(axis=1) == 2]
    return [
        ((estimates["lower"] <= truth) & (truth <= estimates["upper"])).mean(),
        (estimates["upper"] - estimates["lower"]).mean(),
        estimates["estimate"].diff().iloc[1],
        (gaps["lower"] * gaps["upper"] > 0).any(),
        any("cannot be told apart" in warning for warning in result.warnings),
    ]


def _mean(outcomes: list[list[float]]) -> dict[str, float]:
    table = pd.DataFrame(outcomes, columns=["coverage", "width", "gap", "false_gaps", "warned"])
    return {**table.mean(), "standard_error": table["coverage"].sem(ddof=0)}


def case(story: str, shared: int, count: int) -> dict[str, object]:
    named, unnamed = [], []
    for seed in range(count):
        verdicts, labels, truth = world(story, seed, _OWN, shared)
        named.append(_outcome(story, verdicts, labels, truth))
        if seed < count // 4:
            one = labels.sample(frac=1, random_state=seed).drop_duplicates(list(labels)[:2])
            unnamed.append(_outcome(story, verdicts, one.drop(columns="rater"), truth))

    return {"raters": story, "shared": shared, "named": _mean(named), "unnamed": _mean(unnamed)}


def main() -> None:
    count = repetitions(32)
    warnings.simplefilter("ignore", ee.EnsembleEvalWarning)
    publish(
        runs=count,
        unnamed_runs=count // 4,
        questions=QUESTIONS,
        own_rows=_OWN,
        cases=[case(story, shared, count) for story, shared in _CASES],
    )


if __name__ == "__main__":
    main()
