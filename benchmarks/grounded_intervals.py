"""Whether intervals of groundedness hold at 50 labels, and what the judge takes off their width."""

import zlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from benchmarks.common import publish
from benchmarks.grounded import SETS
from benchmarks.grounded_profile import judged, profile_without
from benchmarks.head import intervals
from benchmarks.protocol import LEVEL, Tally, repetitions
from ensemble_eval.calibration.fit import TARGETS
from ensemble_eval.calibration.intervals import Interval
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.heads import Taught, with_heads
from ensemble_eval.tables import ANSWER_KEYS

_LABELS, _ANSWERS = 50, 500


def trials(name: str, count: int) -> Iterator[pd.DataFrame]:
    """Verdicts with their labels, drawn with replacement, each as a question of its own."""
    whole = pd.merge(*judged(name, one_model=True))
    for repetition in range(count):
        rng = np.random.default_rng([zlib.crc32(name.encode()), repetition])
        drawn = whole.sample(_ANSWERS, replace=True, random_state=rng, ignore_index=True)
        yield drawn.assign(id=drawn.index.astype("str"), repeat="0")


def labels_alone(labels: pd.Series) -> dict[str, Interval]:
    """Wilson's interval, which for ``benchmark`` shrinks by the share that is labelled."""
    mean = labels.mean()
    ends = np.array(binomtest(int(labels.sum()), len(labels)).proportion_ci(LEVEL, "wilson"))
    shrunk = mean + (ends - mean) * np.sqrt((_ANSWERS - len(labels)) / (_ANSWERS - 1))
    return {"population": Interval(mean, *ends), "benchmark": Interval(mean, *shrunk)}


def measure(name: str, count: int) -> dict[str, float]:
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    population, used = judged(name)[1]["label"].mean(), 0
    for seed, drawn in enumerate(trials(name, count)):
        labels = drawn[[*ANSWER_KEYS, "label"]].head(_LABELS)
        sample = arrange(drawn.drop(columns="label"), labels)
        # As by default, but the profile that stands in for the shipped one has not seen this set.
        lesson = with_heads(sample, None, None)
        taught = Taught(profile=profile_without(name), value=lesson.value)
        used += bool(lesson.lessons)
        found = {
            "ours": intervals(sample, taught, seed),
            "alone": labels_alone(labels["label"]),
        }
        truths = {"population": population, "benchmark": drawn["label"].mean()}
        for who, ends in found.items():
            for target in TARGETS:
                tallies[who, target].add(ends[target], np.array([truths[target]]))
    figures = {"used": used / count}
    for target in TARGETS:
        ours, alone = tallies["ours", target], tallies["alone", target]
        figures[f"{target}_coverage"] = ours.coverage
        figures[f"{target}_ratio"] = ours.width / alone.width
    print(name, figures, flush=True)
    return figures


def main() -> None:
    count = repetitions(80)
    table = pd.DataFrame({name: measure(name, count) for name in SETS}).T
    table.loc["mean"] = table.mean()
    publish(redraws=count, answers=_ANSWERS, labels=_LABELS, sets=table.to_dict("index"))


if __name__ == "__main__":
    main()
