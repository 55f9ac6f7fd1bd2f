"""Whether the default method's intervals hold on every public set, and how wide they are.

``python -m benchmarks.coverage SET...`` measures only those sets, and keeps the others' results.
"""

import sys

import numpy as np

from benchmarks.agreement import PUBLIC
from benchmarks.common import publish_case
from benchmarks.profile import unseen_world
from benchmarks.protocol import World, measure, until_precise
from benchmarks.sets import PAIRS, SCALES, SCORES, recorded_world

FREE = tuple(f"free {name}" for name in (*PUBLIC, "truthfulqa-multi"))
SETS = (*SCORES, *FREE, *PAIRS, *SCALES)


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
            publish_case(name, labels, found)


def main() -> None:
    for name in sys.argv[1:] or SETS:
        record(name)


if __name__ == "__main__":
    main()
