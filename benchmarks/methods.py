"""The default method beside our other methods and other tools, on the same trials."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.common import publish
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


def column(world: World, count: int) -> dict[str, dict[str, float]]:
    family = world.votes.family
    found = {
        "anchored": measure(world, _LABELS, count),
        "picked labels": measure(world, _LABELS, count, change=picked_labels),
        "no labels": measure(world, 0, count),
    }
    for method in ("strict", "ppi", "raw", *PUBLISHED * family.probabilities):
        times = _SLOW if method == "dawid-skene" else count
        found[method] = measure(world, _LABELS, times, method)
    tallies = {name: one["population"] for name, one in found.items()}
    for name, peer in PEERS.items():
        if len(family.levels) == 2 or name in ANY_SCALE:
            tallies[name] = measure_peer(peer, world, _LABELS, _SLOW if "crowd" in name else count)
    return {name: tally.record() for name, tally in tallies.items()}


def main() -> None:
    count = repetitions(50)
    table = pd.DataFrame({name: column(recorded_world(name), count) for name in SETS})
    publish(
        repetitions=count, slow_repetitions=_SLOW, labels=_LABELS, methods=table.to_dict("index")
    )


if __name__ == "__main__":
    main()
