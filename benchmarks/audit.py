"""Does the audit find planted and real biases, and keep quiet about unbiased judges?"""

import sys
from dataclasses import replace

import pandas as pd

from benchmarks import audit_simulation as simulated
from benchmarks.audit_simulation import World
from benchmarks.common import publish
from benchmarks.sets import recorded
from ensemble_eval.auditing import audit
from ensemble_eval.auditing.api import sample_with_traits
from ensemble_eval.auditing.criteria import each_criterion
from ensemble_eval.auditing.evidence import gather
from ensemble_eval.auditing.examination import examine
from ensemble_eval.run.source import open_source

RUNS = 40
STANDARD = World()
UNEVEN = World(accuracies=(0.3, 0.55, 0.75, 0.92), skills=(0.7, 0.8, 0.85, 0.9, 0.95), telling=True)
HOW = {
    "wrong": "passes more wrong answers",
    "right": "fails more right answers",
    "overrule": "passes 15% unread",
    "careless": "errs more both ways",
}
PLANTED = [
    *(("leniency", how) for how in ("wrong", "right", "overrule")),
    *(("model_specific", how) for how in HOW),
    *(
        (kind, how)
        for kind in ("length", "format", "self_preference")
        for how in ("wrong", "overrule")
    ),
]
UNBIASED = {
    "4 models, 5 judges, 4,000 labels": STANDARD,
    "20 models, 12 judges": World(accuracies=(0.6,) * 20, skills=(0.85,) * 12),
    "uneven": UNEVEN,
    "uneven, 80 labels": replace(UNEVEN, labels=80),
    "uneven, 800 labels picked where judges disagree": replace(UNEVEN, labels=800, picked=True),
    "uneven, 10 identical repeats": replace(UNEVEN, repeats=10),
    "uneven, no labels": replace(UNEVEN, labels=0),
    "uneven, no labels, 3 judges": replace(UNEVEN, labels=0, skills=(0.75, 0.85, 0.95)),
}


def findings(verdicts, rows):
    """The findings of ``audit``, without the calibration that only its other tables need."""
    source = open_source(verdicts, None, rows)
    (data,) = each_criterion(gather(source.vote_table))
    data = sample_with_traits(source, data, seed=0, most=len(data.row))
    return [bias for bias in examine(data, alpha=0.05, seed=0).biases if bias.found]


def power(make, kind, runs, **options):
    def found(seed):
        model = STANDARD.models[1] if kind == "model_specific" else None
        return any(
            (bias.judge, bias.kind) == (STANDARD.judges[0], kind) and model in (None, bias.model)
            for bias in findings(*make(STANDARD, seed, kind, **options))
        )

    return sum(map(found, range(runs))) / runs


def false_alarms(make, world, runs):
    return sum(bool(findings(*make(world, seed))) for seed in range(runs)) / runs


def real_faults():
    verdicts, rows = recorded("judging-judges")
    found = audit(verdicts, rows=rows).findings.query("kind == 'model_specific'")
    known = found.query("judge == 'gpt-4-turbo' or (judge == 'gemma-2b' and effect > 0)")
    faults = known[["judge", "among", "model", "effect", "lower", "upper"]]
    verdicts, rows = recorded("vicuna80")
    result = audit(verdicts, rows=rows)
    flagged = set(result.findings.query("kind == 'position'")["judge"])
    positions = result.judges[["judge", "first"]]
    return faults, positions.assign(finding=positions["judge"].isin(flagged))


def main(runs=RUNS):
    half = runs // 2
    planted = [
        ("score", kind, HOW[how], power(simulated.answers, kind, half, how=how))
        for kind, how in PLANTED
    ]
    shared = power(simulated.answers, "shared_errors", half)
    planted.append(("score", "shared_errors", "copies another judge on 15%", shared))
    position = power(simulated.pairs, "position", half)
    planted.append(("compare", "position", "picks the first 65% of the time", position))
    planted += [
        ("compare", kind, "picks that side on 15% unread", power(simulated.pairs, kind, half))
        for kind in ("length", "self_preference")
    ]
    unbiased = [
        ("score", name, false_alarms(simulated.answers, world, runs))
        for name, world in UNBIASED.items()
    ]
    unbiased += [
        ("compare", name, false_alarms(simulated.pairs, UNBIASED[name], runs))
        for name in ("uneven", "uneven, no labels")
    ]
    faults, positions = real_faults()
    publish(
        planted_runs=half,
        unbiased_runs=runs,
        planted=pd.DataFrame(planted, columns=["command", "kind", "how", "found"]),
        unbiased=pd.DataFrame(unbiased, columns=["command", "world", "alarms"]),
        faults=faults,
        positions=positions,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
