"""Whole commands: scoring a stored run again, and the memory of very many models."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from resource import struct_rusage

from benchmarks.common import ROOT, publish

MODELS, QUESTIONS, TIMINGS = 500, 20, 5
_SCORE = ("-m", "ensemble_eval", "score")


def usage_of(*arguments: object) -> struct_rusage:
    """What Python used, in a process of its own."""
    with tempfile.TemporaryFile() as output:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        assert status == 0, output.read().decode()
    return usage


def _seconds(*arguments: object) -> float:
    usage = usage_of(*arguments)
    return usage.ru_utime + usage.ru_stime


def again(folder: Path) -> dict[str, dict[str, float]]:
    answers, run = ROOT / "ensemble_eval/example/answers.jsonl", folder / "example"
    usage_of(*_SCORE, answers, "--out", run)
    timings = [
        (
            _seconds("-c", "import numpyro, pandas"),
            _seconds(*_SCORE, run),
            _seconds("-m", "ensemble_eval", "report", run),
            _seconds(*_SCORE, answers, "--out", run),
            _seconds(*_SCORE, run, "--seed", seed),
        )
        for seed in random.sample(range(10**6), TIMINGS)
    ]
    peer, *ours = (min(column) for column in zip(*timings, strict=True))
    names = ("score RUN", "report RUN", "score ANSWERS --out RUN", "score RUN --seed NEW")
    return {
        name: {"seconds": time, "ratio": time / peer}
        for name, time in zip(names, ours, strict=True)
    }


def peak_with_many_models(folder: Path, labelled: float) -> dict[str, float]:
    chance, answers = random.Random(0), folder / "many.jsonl"
    with answers.open("w") as file:
        for model in range(MODELS):
            for question in range(QUESTIONS):
                right = chance.random() < 0.3 + 0.6 * model / MODELS
                row = {
                    "model": f"model-{model}",
                    "question": f"What follows {question}?",
                    "references": str(question + 1),
                    "response": f"Try {model}.\nFinal answer: {question + 2 - right}",
                    "label": int(right) if chance.random() < labelled else None,
                }
                file.write(json.dumps(row) + "\n")
    run = folder / f"many-{labelled}"
    peak = usage_of(*_SCORE, answers, "--out", run).ru_maxrss
    assert (run / "report.html").exists()
    return {"labelled": labelled, "peak_gb": peak * 1024 / 1e9}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commands = again(folder)
        memory = [peak_with_many_models(folder, labelled) for labelled in (0, 0.1)]
    publish(timings=TIMINGS, models=MODELS, questions=QUESTIONS, commands=commands, memory=memory)


if __name__ == "__main__":
    main()
