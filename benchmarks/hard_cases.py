"""Coverage where it is hardest to keep: rare failures, skewed ratings, fooled judges, one judge."""

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks import rating_simulation
from benchmarks.common import publish_case
from benchmarks.protocol import Tally, World, measure, until_precise
from benchmarks.sets import SCORES, recorded_world
from benchmarks.simulation import simulate
from ensemble_eval.calibration.priors import PRIORS, Priors
from ensemble_eval.outcomes.rating import Rating

Case = Callable[[int], tuple[World, int | None]]
"""For a repetition: its world, and any cell that is tallied apart from the rest."""

_RARE = (0.9, 0.93, 0.95, 0.965, 0.98)
_FOUR = (0.35, 0.55, 0.7, 0.85)
_WORLDS, _FEWEST = 5, 80


def _simulated(accuracies: tuple[float, ...], **settings: float) -> Case:
    @cache
    def world(seed: int) -> World:
        return World.of(*simulate(accuracies, questions=500, seed=seed, **settings))

    return lambda number: (world(number % _WORLDS), None)


@cache
def _skewed(seed: int) -> World:
    return World.of(*rating_simulation.skewed(seed=seed), outcome=Rating(["0..100"]))


def _fooling(world: Callable[[], World]) -> Case:
    """Each model in turn gets a tenth of its answers past every judge."""

    def case(number: int) -> tuple[World, int]:
        cell = number % len(world().truth)
        return world().fooled_by(cell), cell

    return case


def _alone(number: int) -> tuple[World, None]:
    """The sets take turns, each with a model and a judge at random."""
    world, rng = recorded_world(SCORES[number % len(SCORES)]), np.random.default_rng(number)
    cell = rng.choice(np.flatnonzero(world.votes.size >= np.median(world.votes.size)))
    return world.alone(cell, rng.integers(len(world.vote_table.judges))), None


CASES: dict[str, tuple[Case, tuple[int, ...]]] = {
    "failures of 2-10%, weak judges": (
        _simulated(_RARE, sensitivity=0.93, specificity=0.45, shared=0.5),
        (20, 50),
    ),
    "skewed ratings from 0 to 100": (lambda number: (_skewed(number % _WORLDS), None), (20, 50)),
    "fooled judges, simulated": (
        _fooling(cache(lambda: World.of(*simulate([0.4, 0.5, 0.6, 0.7, 0.8], shared=0.6)))),
        (20, 50),
    ),
    "fooled judges, nq301": (_fooling(partial(recorded_world, "nq301")), (20, 50)),
    "one model and one judge": (_alone, (50, 100)),
    "useless judges": (_simulated(_FOUR, sensitivity=0.6, specificity=0.4), (20,)),
    "inverted judges": (_simulated(_FOUR, sensitivity=0.15, specificity=0.15), (20,)),
    "seven judges that share errors": (
        _simulated(_FOUR, judges=7, specificity=0.65, shared=0.8),
        (20,),
    ),
}


def measure_case(
    case: Case,
    labels: int,
    first: int,
    count: int,
    tallies: dict[str, Tally] | None = None,
    priors: Priors = PRIORS,
) -> dict[str, Tally]:
    tallies = defaultdict(Tally) if tallies is None else tallies
    for number in range(first, first + count):
        world, cell = case(number)
        measure(replace(world, priors=priors), labels, 1, tallies=tallies, apart=cell, first=number)
    return tallies


def main() -> None:
    for name in sys.argv[1:] or CASES:
        case, budgets = CASES[name]
        for labels in budgets:
            found = until_precise(partial(measure_case, case, labels), _FEWEST)
            publish_case(name, labels, found)


if __name__ == "__main__":
    main()
