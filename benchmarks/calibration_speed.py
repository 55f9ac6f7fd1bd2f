"""The calibration layer's speed and memory, each beside a peer or a smaller job in the same run."""

import json
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np

import ensemble_eval as ee
from benchmarks.common import ROOT, cpu_seconds, publish
from benchmarks.protocol import World, take
from benchmarks.sets import recorded
from benchmarks.simulation import simulate, simulate_pairs, some

# Models, tasks, questions in a task, and labels in a cell.
_SHAPES = {
    "small": (3, 1, 100, 20),
    "unlabelled": (3, 1, 100, 0),
    "million": (36, 15, 1852, 20),
    "two models": (2, 1, 16_000, 800),
    "40 by 40": (40, 40, 20, 1),
    "50 by 50": (50, 50, 20, 1),
}


def effective_draws_a_second() -> tuple[float, float]:
    """Of the prevalence, warm-up included and compilation not, for us and for PyMC."""
    import pymc as pm
    from numpyro.diagnostics import effective_sample_size

    from ensemble_eval.calibration.baselines.dawid_skene import fit_cell

    whole = World.of(*recorded("judging-judges")).vote_table
    votes = take(whole, np.flatnonzero(whole.votes.cell == 0)).votes.value
    votes = (votes[~np.isnan(votes).any(axis=1)] > 0.5).astype(int)
    judges, found = votes.shape[1], []

    def ours() -> None:
        patterns, counts = np.unique(votes, axis=0, return_counts=True)
        prior = np.tile(1 + np.eye(2), (judges, 1, 1))
        no_labels = np.zeros((len(counts), 2))
        fit = fit_cell(
            np.eye(2)[patterns], counts * 1.0, no_labels, prior, np.random.default_rng(0)
        )
        found.append(fit.prevalence[:, 1].reshape(2, -1))

    spent = cpu_seconds(ours, repeats=3)
    logging.getLogger("pymc").setLevel(logging.ERROR)
    majority = (votes.mean(axis=1) > 0.5).astype(int)
    with pm.Model():
        rate = pm.Beta("rate", 1, 1)
        accuracy = pm.Beta("accuracy", 2, 1, shape=(2, judges))
        truth = pm.Bernoulli("truth", rate, shape=len(votes), initval=majority)
        passes = pm.math.switch(truth[:, None], accuracy[1], 1 - accuracy[0])
        pm.Bernoulli("votes", passes, observed=votes)
        ticks = []
        trace = pm.sample(
            500,
            tune=100,
            chains=2,
            cores=1,
            random_seed=0,
            progressbar=False,
            compute_convergence_checks=False,
            callback=lambda **_: ticks.append(time.process_time()),
        )
    theirs = effective_sample_size(trace.posterior["rate"].to_numpy()) / (ticks[-1] - ticks[0])
    return effective_sample_size(found[-1].astype(float)) / spent, theirs


def growth() -> list[float]:
    times = []
    for questions in (2_000, 20_000):
        verdicts, labels = simulate(np.linspace(0.3, 0.9, 10), questions, judges=5)
        times.append(cpu_seconds(ee.calibrate, verdicts, some(labels, 20), repeats=3))
    keys = ["task", "id", "model"]
    pivot = cpu_seconds(
        lambda: verdicts.pivot(index=keys, columns="judge", values="verdict"), repeats=3
    )
    return [*times, pivot]


def job(name: str) -> None:
    """One job in a process of its own. Prints its first and second time, and its peak memory."""
    if name.startswith("pairs"):
        count = int(name.removeprefix("pairs"))
        verdicts, labels = simulate_pairs(np.linspace(-1.5, 1.5, 50), count, judges=5)
        labels, calibrate = labels.sample(count // 50, random_state=0), ee.calibrate_pairs
    else:
        models, tasks, questions, each = _SHAPES[name]
        verdicts, labels = simulate(np.linspace(0.3, 0.9, models), questions, 5, tasks=tasks)
        labels, calibrate = some(labels, each) if each else None, ee.calibrate
    times = [cpu_seconds(calibrate, verdicts, labels) for _ in range(2)]
    print(json.dumps([*times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]))


def alone(name: str, cache: str) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.calibration_speed", name]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))


def main() -> None:
    ours, theirs = effective_draws_a_second()
    small, large, pivot = growth()
    with tempfile.TemporaryDirectory() as cache:
        cold, cached, bare, million, two, forty, fifty, tenth, pairs = (
            alone(name, cache) for name in ("small", *_SHAPES, "pairs10000", "pairs100000")
        )

    def warm(measured: list[float]) -> dict[str, float]:
        return {"seconds": measured[1], "peak_gb": measured[2]}

    jobs = {
        "300 answers, a machine's first fit": {"seconds": cold[0]},
        "300 answers, a later process's first fit": {"seconds": cached[0]},
        "300 answers, after that": {"seconds": cached[1]},
        "300 answers, no labels": {"seconds": bare[0]},
        "20,000 answers": {"seconds": small},
        "200,000 answers": {"seconds": large, "ratio": large / pivot, "peer": "a pandas pivot"},
        "a million answers": warm(million),
        "100,000 comparisons": warm(pairs)
        | {"ratio": pairs[1] / tenth[1], "peer": "a tenth as many"},
        "40 tasks by 40 models": warm(forty)
        | {"ratio": forty[1] / two[1], "peer": "the same rows of two models"},
        "50 tasks by 50 models": warm(fifty),
    }
    publish(jobs=jobs, effective_draws_a_second={"ours": ours, "pymc": theirs})


if __name__ == "__main__":
    job(sys.argv[1]) if len(sys.argv) > 1 else main()
