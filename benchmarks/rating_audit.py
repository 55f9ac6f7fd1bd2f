"""Whether the audit of ratings finds planted biases, and how often it raises a false alarm."""

import sys
import warnings

import numpy as np

import ensemble_eval as ee
from benchmarks import rating_simulation as sim
from benchmarks.common import publish

_MEANS = {"alpha": 4.0, "beta": 3.4, "gamma": 2.9, "delta": 2.3}
_FAIR: dict[str, sim.Judge] = {
    "alpha-judge": sim.fair,
    "noisy": lambda rows, rng: sim.stars(rows["worth"] + rng.normal(0, 1, len(rows))),
    "curved": lambda rows, rng: np.exp((rows["worth"] + rng.normal(0, 0.6, len(rows))) / 2) * 10,
}
_PLANTED = {
    "leniency": lambda rows: 0.5,
    "compression": lambda rows: -0.7 * (rows["worth"] - 3.15),
    "length": lambda rows: 0.5 * (rows["length"] > rows["length"].median()) - 0.25,
    "self_preference": lambda rows: 0.5 * (rows["model"] == "gamma"),
}


def audits(repetitions: int) -> tuple[dict[str, int], dict[str, int]]:
    """The number of audits with a false alarm, and the number that found each planted bias."""
    alarms, found = dict.fromkeys(["400 labels", "80 labels", "no labels"], 0), []
    for seed in range(repetitions):
        rows = sim.answers(200, seed, _MEANS)
        # Better answers are longer, which a fair judge must not be blamed for.
        rows["length"] *= np.exp(0.2 * rows["worth"])
        verdicts, labels = sim.verdicts(rows, _FAIR, seed), sim.labels(rows, 100, seed)
        for name, given in zip(alarms, (labels, sim.labels(rows, 20, seed), None), strict=True):
            alarms[name] += not ee.audit(verdicts, given, scale=(1, 5)).findings.empty
        planted = {f"{kind}-bias": sim.biased(by) for kind, by in _PLANTED.items()}
        verdicts = sim.verdicts(rows, _FAIR | planted, seed)
        own = {"self_preference-bias": ["gamma"]}
        audit = ee.audit(verdicts, labels, scale=(1, 5), families=own).findings
        found += list(audit["kind"][audit["judge"] == audit["kind"] + "-bias"])
    return alarms, {kind: found.count(kind) for kind in _PLANTED}


def main(repetitions: int = 40) -> None:
    warnings.simplefilter("ignore", ee.EnsembleEvalWarning)
    alarms, found = audits(repetitions)
    publish(runs=repetitions, alarms=alarms, found=found)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
