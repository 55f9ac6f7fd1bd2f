"""What each tuned part of the model is for: coverage and width without it, where it matters."""

from dataclasses import replace

import pandas as pd

from benchmarks.common import publish
from benchmarks.hard_cases import CASES, Case, measure_case
from benchmarks.protocol import World, repetitions
from benchmarks.sets import recorded_world
from benchmarks.simulation import simulate
from ensemble_eval.calibration.priors import PRIORS

_NONE, _LABELS = 1e-3, 20


def _whole(name: str) -> Case:
    return lambda _: (recorded_world(name), None)


def _same_questions(number: int) -> tuple[World, None]:
    """Six models with the same verdicts and truths, and labels on the same questions."""
    tables = simulate([0.6], 400, seed=number % 5)
    world = World.of(*(pd.concat([x.assign(model=m) for m in "abcdef"]) for x in tables))
    return replace(world, same_questions=True), None


_OTHERS = {"nq301": _whole("nq301"), "the same questions labelled": _same_questions}
ABLATIONS = (
    ("models' effects", "nq301", {"model_sd": _NONE, "model_slope_sd": _NONE}),
    ("heavy tails", "nq301", {"tail_weight": _NONE, "log_scale_sd": _NONE}),
    ("slopes on single judges", "nq301", {"judge_sd": _NONE}),
    ("contamination", "fooled judges, simulated", {"contamination_hurdle": 10.0}),
    ("the contextual slope", "failures of 2-10%, weak judges", {"contextual_sd": _NONE}),
    ("the cap on independent judges", "useless judges", {"most_independent_judges": 100.0}),
    ("questions' effects", "the same questions labelled", {"cluster_sd": _NONE}),
)


def main() -> None:
    count, rows, whole = repetitions(30), [], {}
    for part, name, changes in ABLATIONS:
        case = _OTHERS.get(name) or CASES[name][0]
        if name not in whole:
            whole[name] = measure_case(case, _LABELS, 0, count)["benchmark"].record()
        without = measure_case(case, _LABELS, 0, count, priors=PRIORS._replace(**changes))
        rows.append(
            {
                "part": part,
                "case": name,
                "with": whole[name],
                "without": without["benchmark"].record(),
            }
        )
    publish(repetitions=count, labels=_LABELS, parts=rows)


if __name__ == "__main__":
    main()
