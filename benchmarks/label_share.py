"""The experiment of arXiv 2411.04424: each method's error as the labelled share grows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.common import ROOT, publish
from benchmarks.protocol import World, repetitions, reveal, take
from benchmarks.sets import recorded
from ensemble_eval.calibration.intervals import mode
from ensemble_eval.estimation.draws import JointDraws, Wanted
from ensemble_eval.estimation.vote_table import VoteTable

SHARES = (0.0, 0.1, 0.3, 0.6, 1.0)
METHODS = {"raw": "#777777", "bwrs": "#E69F00", "dawid-skene": "#CC79A7", "anchored": "#0072B2"}
_SWAPPED_RATE = 0.8


def load(name: str) -> VoteTable:
    verdicts, pairs = recorded(name)
    if name == "hanna":
        whole = World.of(verdicts, pairs).vote_table
        systems = whole.systems()
        wanted = (systems["model_a"] == "GPT-2") | (systems["model_b"] == "GPT-2")
        wanted &= (systems["model_a"] != "Human") & (systems["model_b"] != "Human")
        return take(whole, np.flatnonzero(wanted.to_numpy()[whole.votes.cell]))
    # One pair of slots, and the judges that all three of these sets have.
    common = recorded("mtbench")[0]["judge"].unique()
    tables = verdicts[verdicts["judge"].isin(common)], pairs
    return World.of(*(t.assign(id=t["task"] + t["id"], task=name) for t in tables)).vote_table


def swap_sides(sample: VoteTable, rng: np.random.Generator) -> VoteTable:
    """Swap the two responses of chosen comparisons, until the first slot wins 80% of them."""
    votes = sample.votes
    wins = rng.permutation(len(votes.cell)) < round(_SWAPPED_RATE * len(votes.cell))
    swap = wins != votes.label
    swapped = replace(
        votes,
        value=np.where(swap[:, None], 1 - votes.value, votes.value),
        label=wins.astype(float),
        covariates={name: np.where(swap, -part, part) for name, part in votes.covariates.items()},
    )
    return replace(sample, votes=swapped)


def errors(name: str, count: int) -> pd.DataFrame:
    whole, rows = load(name), []
    for repetition in range(count):
        rng = np.random.default_rng(repetition)
        world = World(whole if name == "hanna" else swap_sides(whole, rng))
        cell = world.vote_table.votes.cell
        place = pd.Series(rng.random(len(cell))).groupby(cell).rank(pct=True).to_numpy()
        for share in SHARES:
            for method in METHODS if share else (m for m in METHODS if m != "bwrs"):
                estimator = world.estimator(reveal(world.vote_table, place <= share), method)
                rates = JointDraws(estimator, estimator.fit, Wanted()).figures()
                points = {"estimate": rates.draws.estimate, "mode": mode(rates.of("population"))}
                for point, found in points.items():
                    rows.append([method, point, share, np.abs(found - world.truth).mean()])
    table = pd.DataFrame(rows, columns=["method", "point", "share", "error"])
    return table.pivot_table("error", "share", ["method", "point"])


def main() -> None:
    counts = dict.fromkeys(("hanna", "llmbar", "llmeval2", "mtbench"), count := repetitions(3))
    counts["hanna"] = max(count // 3, 1)
    found = {name: errors(name, counts[name]) for name in counts}
    figure = Figure(figsize=(11, 3), layout="constrained")
    for axes, (name, table) in zip(figure.subplots(1, 4, sharey=True), found.items(), strict=True):
        for method, colour in METHODS.items():
            axes.plot(
                100 * table.index, table[method, "estimate"], "o-", color=colour, label=method, ms=4
            )
        axes.plot(
            100 * table.index, table["bwrs", "mode"], ":", color=METHODS["bwrs"], label="bwrs, mode"
        )
        axes.set(title=name, xlabel="labelled share (%)")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set(ylabel="mean error of the win rate", ylim=(0, None))
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    figure.savefig(ROOT / "docs" / "label-share.png", dpi=100)
    rows = [
        {"set": name, "repetitions": counts[name], "share": share}
        | {method: row[method, "estimate"] for method in METHODS}
        | {"bwrs_mode": row["bwrs", "mode"]}
        for name, table in found.items()
        for share, row in table.iterrows()
    ]
    publish(swapped_rate=_SWAPPED_RATE, errors=rows)


if __name__ == "__main__":
    main()
