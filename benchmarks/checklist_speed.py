"""A large table of checklists, beside as many right and wrong answers."""

import json
import resource
import subprocess
import sys

import numpy as np

import ensemble_eval as ee
from benchmarks.checklist_simulation import AXES, KEYS, checklists
from benchmarks.common import ROOT, cpu_seconds, publish
from benchmarks.simulation import simulate, some

MODELS, QUESTIONS, CRITERIA, LABELS = 10, 5000, 12, 100


def job(name: str) -> None:
    """One job in a process of its own. Prints its best time and its peak memory."""
    if name == "plain":
        verdicts, labels = simulate(np.linspace(0.3, 0.9, MODELS), QUESTIONS * CRITERIA, judges=1)
        labels = some(labels, LABELS)
    else:
        verdicts = checklists(np.linspace(-0.2, 0.8, MODELS), QUESTIONS, CRITERIA)
        verdicts["tags"] = verdicts["axis"].map({axis: [axis, "example"] for axis in AXES})
        labels = verdicts.groupby("model").sample(LABELS, random_state=0)[[*KEYS, "label"]]
        del verdicts["label"]
    seconds = cpu_seconds(ee.calibrate, verdicts, labels, repeats=2)
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]))


def alone(name: str) -> list[float]:
    print(name, flush=True)
    command = [sys.executable, "-m", "benchmarks.checklist_speed", name]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def main() -> None:
    (ours, memory), (plain, plain_memory) = alone("checklists"), alone("plain")
    publish(
        models=MODELS,
        questions=QUESTIONS,
        criteria=CRITERIA,
        labels=LABELS,
        checklists={"seconds": ours, "peak_gb": memory},
        plain={"seconds": plain, "peak_gb": plain_memory},
        ratio=ours / plain,
    )


if __name__ == "__main__":
    job(sys.argv[1]) if len(sys.argv) > 1 else main()
