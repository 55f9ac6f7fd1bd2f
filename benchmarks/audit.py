"""Does the audit find planted and real biases, and keep quiet about unbiased judges?"""

import sys
from dataclasses import replace

from benchmarks import audit_simulation as simulated
from benchmarks.audit_simulation import World
from benchmarks.common import listed, publish
from benchmarks.sets import recorded
from ensemble_eval.auditing import audit
from ensemble_eval.auditing.api import sample_with_traits
from ensemble_eval.auditing.criteria import each_criterion
from ensemble_eval.auditing.evidence import gather
from ensemble_eval.auditing.examination import examine
from ensemble_eval.run.source import open_source

RUNS = 100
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

    return f"{sum(map(found, range(runs))) / runs:.0%}"


def false_alarms(make, world, runs):
    return f"{sum(bool(findings(*make(world, seed))) for seed in range(runs)) / runs:.0%}"


def real_faults():
    verdicts, rows = recorded("judging-judges")
    found = audit(verdicts, rows=rows).findings.query("kind == 'model_specific'")
    known = found.query("judge == 'gpt-4-turbo' or (judge == 'gemma-2b' and effect > 0)")
    faults = {
        f"{row.judge} on {row.among} answers of {row.model}": (
            f"{row.effect:+.3f} [{row.lower:.3f}, {row.upper:.3f}]"
        )
        for row in known.itertuples()
    }
    verdicts, rows = recorded("vicuna80")
    result = audit(verdicts, rows=rows)
    flagged = set(result.findings.query("kind == 'position'")["judge"])
    return faults, {
        row.judge: f"{row.first:.0%}{' (a finding)' * (row.judge in flagged)}"
        for row in result.judges.itertuples()
    }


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
    weaker = {f"`{run}`, {kind}, {how}": rate for run, kind, how, rate in planted if rate != "100%"}
    unbiased = {
        name: false_alarms(simulated.answers, world, runs) for name, world in UNBIASED.items()
    }
    for name in ("uneven", "uneven, no labels"):
        unbiased[f"`compare`, {name}"] = false_alarms(simulated.pairs, UNBIASED[name], runs)
    faults, positions = real_faults()
    publish(
        "The audit",
        f"""Of {len(planted)} planted biases, {len(planted) - len(weaker)} are found in every run.
        The others are {listed(weaker) or "none"}. With no biased judge, the share of runs with any
        finding is, for {listed(unbiased)}.""",
        f"""On judging-judges, these findings on two known faults give the difference in pass rate
        from the other models, for {listed(faults)}. On vicuna80, ties aside, the first answer is
        picked by {listed(positions)}.""",
        method=f"""A bias of 15 points (leniency, model, length, format, self-preference, shared
        errors or position) is planted in one of 5 judges that are right 85% of the time, with 4
        models of accuracy 0.6 and 4,000 labels, in {half} seeded simulations. Each unbiased world
        has {runs}. In the uneven one, the models' accuracies run from 0.3 to 0.92 and the judges'
        from 0.7 to 0.95, and right answers are longer and more often in markdown.""",
        tuned="yes, the checks were developed with these simulations and real faults in view.",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
