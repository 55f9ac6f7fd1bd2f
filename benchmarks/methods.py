"""The default method beside our other methods and other tools, on the same trials."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.common import publish
from benchmarks.coverage import TUNED
from benchmarks.peers import ANY_SCALE, PEERS, measure_peer
from benchmarks.protocol import World, measure, repetitions, reveal
from benchmarks.sets import recorded_world
from ensemble_eval.calibration import label_design
from ensemble_eval.calibration.data import Votes
from ensemble_eval.estimation.methods import PUBLISHED
from ensemble_eval.estimation.vote_table import VoteTable

SETS = ("judging-judges", "nq301", "vicuna80", "conala")
_LABELS, _SLOW = 20, 5


def picked_labels(sample: VoteTable, full: Votes, number: int, strict: bool = False) -> VoteTable:
    """As many labels as the trial has, chosen in one round by the label design."""
    rows, rng = np.arange(len(full.cell)), np.random.default_rng(number)
    blank, budget = reveal(sample, rows < 0).votes, int(sample.votes.labels.sum())
    rows, chance = label_design.pick(blank, rows, budget, np.ones(len(rows)), None, rng, strict)
    label, picked = np.full((2, len(full.cell)), np.nan)
    label[rows], picked[rows] = full.label[rows], chance
    return replace(sample, votes=replace(full, label=label, picked=picked))


def column(world: World, count: int) -> dict[str, str]:
    family = world.votes.family
    found = {
        "**ensemble-eval**": measure(world, _LABELS, count),
        "with the labels that `label` picks": measure(world, _LABELS, count, change=picked_labels),
        "with no labels and no profile": measure(world, 0, count),
    }
    for method in ("strict", "ppi", "raw", *PUBLISHED * family.probabilities):
        times = _SLOW if method == "dawid-skene" else count
        found[f"`{method}`"] = measure(world, _LABELS, times, method)
    tallies = {name: one["population"] for name, one in found.items()}
    for name, peer in PEERS.items():
        if len(family.levels) == 2 or name in ANY_SCALE:
            tallies[name] = measure_peer(peer, world, _LABELS, _SLOW if "crowd" in name else count)
    return {name: tally.with_width() for name, tally in tallies.items()}


def main() -> None:
    count = repetitions(100)
    table = pd.DataFrame({name: column(recorded_world(name), count) for name in SETS})
    publish(
        "Beside other methods",
        table.fillna("").reset_index(names="Coverage, width"),
        method=f"""As for [coverage](#coverage), with {_LABELS} labels a model, for `population`,
        over {count} repetitions, and {_SLOW} for the two slow Dawid-Skene rows. A peer that takes
        one judge gets the mean vote (judgy, the majority), and one that gives up is given 0 to 1.
        Peers get each row's mean label, and are measured against the mean of those.""",
        tuned=TUNED,
    )


if __name__ == "__main__":
    main()
