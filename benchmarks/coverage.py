"""Whether the default method's intervals hold on every public set, and how wide they are.

``python -m benchmarks.coverage SET...`` measures only those sets. Each result is kept in
results/coverage.json, beside the last release's in results/release.json.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.agreement import PUBLIC
from benchmarks.common import keep, kept, publish
from benchmarks.profile import unseen_world
from benchmarks.protocol import STANDARD_ERROR, World, measure, shown, until_precise
from benchmarks.sets import PAIRS, SCALES, SCORES, recorded_world
from ensemble_eval.calibration.fit import TARGETS

FREE = tuple(f"free {name}" for name in (*PUBLIC, "truthfulqa-multi"))
SETS = (*SCORES, *FREE, *PAIRS, *SCALES)
TUNED = """yes. The model's form and its priors were chosen with these data in view, so other data
may give lower coverage."""


def world_of(name: str) -> World:
    return unseen_world(name.removeprefix("free ")) if name in FREE else recorded_world(name)


def record(name: str) -> None:
    world = world_of(name)
    # A set of many cells needs few repetitions for its mean, and each of them takes long.
    fewest = int(np.clip(800 // len(world.truth), 10, 80))
    for labels in (20, 50):
        if labels < np.median(world.votes.size):
            found = until_precise(
                lambda first, count, tallies, labels=labels: measure(
                    world, labels, count, gaps=True, tallies=tallies, first=first
                ),
                fewest,
            )
            keep("coverage", name, str(labels), found)


def table() -> pd.DataFrame:
    rows, ours, release = [], kept("coverage"), kept("release")
    for name in filter(ours.__contains__, SETS):
        for labels, found in sorted(ours[name].items()):
            before = release[name][labels]
            gaps = [found[key] for target in TARGETS if (key := f"{target} gaps") in found]
            rows.append(
                {"Set": name, "Labels": labels, "Repetitions": found["population"]["repetitions"]}
                | {f"`{target}`": shown(found[target]) for target in TARGETS}
                | {
                    "Gaps": ", ".join(f"{one['coverage']:.1%}" for one in gaps),
                    "Width over the last release's": ", ".join(
                        f"{found[x]['width'] / before[x]['width']:.2f}" for x in TARGETS
                    ),
                }
            )
    return pd.DataFrame(rows)


def overall() -> str:
    ours, release = kept("coverage"), kept("release")
    rows = pd.DataFrame(
        one | {"key": key, "ratio": one["width"] / before.get(key, {"width": np.nan})["width"]}
        for name, budgets in ours.items()
        for labels, found in budgets.items()
        for before in [release[name][labels]]
        for key, one in found.items()
    )
    means = rows.groupby("key", sort=False)[["coverage", "ratio"]].mean()
    parts = (f"{key}, {held:.1%} at {ratio:.2f}" for key, (held, ratio) in means.iterrows())
    return (
        f"Over all rows, the mean coverage and width over the last release's: {'; '.join(parts)}."
    )


def main() -> None:
    for name in sys.argv[1:] or SETS:
        record(name)
    sys.argv[1:] = []
    publish(
        "Coverage",
        table(),
        overall(),
        method=f"""Each seeded repetition redraws a set's questions with replacement, and reveals
        the labels of 20 or 50 answers for each model, or pair, and task. The truth is people's
        figure on the whole set (`population`) or on the redrawn rows (`benchmark`), and with
        several raters it is the average rater's, by least squares. A cell gives the coverage, that
        of the least covered model or pair, and the mean width as a share of the scale. Repetitions
        go on until each coverage has a standard error of {100 * STANDARD_ERROR:g} points. A single
        model's is larger, so the least of many lies some points below its true value by chance.
        Pairs of figures are for `population` and `benchmark`. The judges are the set's recorded
        ones. A "free" set has the default panel, with a profile fitted without that set; there a
        set with under 60 rows a model counts as one model. vicuna80 to mtbench are win rates, and
        the last five are ratings. Every fit is by the product's own sampler. The last release was
        measured in the same way, with 8 to 30 repetitions.""",
        tuned=TUNED,
    )


if __name__ == "__main__":
    main()
