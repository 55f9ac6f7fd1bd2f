"""Whether two equal models come out equal, though a harsh and a kind rater labelled them."""

import warnings

import numpy as np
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


def case(story: str, shared: int, count: int) -> dict[str, object]:
    named, unnamed = [], []
    for seed in range(count):
        verdicts, labels, truth = world(story, seed, _OWN, shared)
        named.append(_outcome(story, verdicts, labels, truth))
        if seed < count // 4:
            one = labels.sample(frac=1, random_state=seed).drop_duplicates(list(labels)[:2])
            unnamed.append(_outcome(story, verdicts, one.drop(columns="rater"), truth))

    def shown(outcomes: list[list[float]]) -> str:
        held, width, gap, false, _ = np.mean(outcomes, axis=0)
        error = np.std(outcomes, axis=0)[0] / np.sqrt(len(outcomes))
        return f"{held:.0%} ± {error:.0%}, {width:.2f}, {gap:+.2f}, {false:.0%}"

    return {
        "Raters": story,
        "Shared rows a model": shared,
        "Named: coverage, width, gap, false gaps": shown(named),
        "Warned": f"{np.mean(named, axis=0)[-1]:.0%}",
        "With no names": shown(unnamed),
    }


def main() -> None:
    count = repetitions(200)
    warnings.simplefilter("ignore", ee.EnsembleEvalWarning)
    table = pd.DataFrame(case(story, shared, count) for story, shared in _CASES)
    publish(
        "Harsh and kind raters",
        table,
        """With no shared row the gap stays biased, and only the wider interval covers it. These
        severities are about as large as the prior expects; larger ones would not be covered.""",
        method=f"""Two equal models answer {QUESTIONS} questions before three judges. Each has
        {_OWN} rows labelled by its own rater, and the shared rows by both. The raters are alike; or
        set their thresholds one standard deviation of the latent score apart, on right and wrong,
        on pairs or on ratings from 1 to 5; or one fails 30% of right answers while the other passes
        40% of wrong ones; or one gives the opposite label 30% of the time. The truth is the two
        raters' mean, so the true gap is 0, and a false gap is an interval for it that excludes 0.
        Default method, at 95%, over {count} simulations, with one standard error. The peer, over
        the first {count // 4}, is the same method on one label a row with no names. Warned is the
        share of runs that say that rater and model cannot be told apart.""",
        tuned="yes, the model was developed with these simulations in view.",
    )


if __name__ == "__main__":
    main()
