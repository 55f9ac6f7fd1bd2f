"""Kill ``score`` and ``label`` at random moments, and count what is lost."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pandas as pd

from benchmarks.common import ROOT, publish
from ensemble_eval.errors import InputError
from ensemble_eval.labels.log import current
from ensemble_eval.store import Run

# The libraries are loaded before the clock starts, so that no kill is wasted on start-up.
_COMMAND = """
import sys, types
import ensemble_eval.cli.document, ensemble_eval.cli.output
import ensemble_eval.estimation.api, ensemble_eval.labels.rounds
from ensemble_eval.cli import main
if not {report}:
    sys.modules["ensemble_eval.views.page"] = types.SimpleNamespace(write_report=lambda *_: None)
print("ready", flush=True)
main()
"""
_JUDGE = """
import json, time

class Logged:
    name, version, batch_size = "logged", "1", 16

    def judge(self, items):
        with open("batches.log", "a") as log:
            log.write(json.dumps([item.response for item in items]) + "\\n")
        time.sleep(0.001)
        return [float(item.references[0] == item.response) for item in items]
"""
_SCORE = ["score", "answers.jsonl", "--judge", "logged:Logged", "--labels", "labels.csv"]
_SCORE += ["--method", "raw", "--out", "run"]
_LABEL = ["label", "run", "--budget", "40", "--terminal"]


class Trial:
    """A run folder whose input grows before each command, so that there is always work to lose."""

    def __init__(self, folder: Path, step: int, report: bool) -> None:
        self.folder, self.step, self.size = folder, step, 0
        self.code = _COMMAND.format(report=report)
        self.judging_ended = 0.0
        self.counts: Counter[str] = Counter()
        self.finished: set[str] = set()
        self.labelled: set[str] = set()
        self.asked: Counter[str] = Counter()
        (folder / "logged.py").write_text(_JUDGE)

    def grow(self, times: int = 1) -> None:
        self.size += times * self.step
        numbers = pd.Series(range(self.size))
        table = pd.DataFrame(
            {"id": numbers.astype(str), "response": "answer " + numbers.astype(str)}
        )
        table["references"] = table["response"].where(numbers % 3 > 0, "another")
        table.to_json(self.folder / "answers.jsonl", orient="records", lines=True)
        labels = table[["id"]].assign(label=(numbers % 3 > 0).astype(int))
        labels[::10].to_csv(self.folder / "labels.csv", index=False)

    def command(
        self, arguments: list[str], kill_after: float | None = None, batches: int = 0
    ) -> float:
        """Run a command and check the folder afterwards. Returns the time that it had.

        The clock for the kill starts once the judge has been given this many batches.
        """
        with (
            (self.folder / "out.log").open("w+") as output,
            subprocess.Popen(
                [sys.executable, "-u", "-c", self.code, *arguments],
                cwd=self.folder,
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.DEVNULL,
            ) as process,
        ):
            process.stdin.write(b"y" * 40)
            process.stdin.close()
            while not (self.folder / "out.log").stat().st_size and process.poll() is None:
                time.sleep(0.005)
            while self._batches_begun() < batches and process.poll() is None:
                time.sleep(0.001)
            start = time.time()
            try:
                assert process.wait(kill_after) == 0, arguments
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
                self.counts["kills"] += 1
                self.counts["kills in the midst of writing"] += any(
                    self.folder.glob("run/*.sqlite-*")
                )
        seconds = time.time() - start
        if kill_after is None and arguments is _SCORE:
            self.judging_ended = (self.folder / "batches.log").stat().st_mtime - start
        # The screen moves on to row n only when the labels before it are saved.
        shown = re.findall(r"(\d+) of \d+", (self.folder / "out.log").read_text())
        self._check(typed=int(shown[-1]) - 1 if shown else 0)
        return seconds

    def _batches_begun(self) -> int:
        log = self.folder / "batches.log"
        return log.read_text().count("\n") if log.exists() else 0

    def _check(self, typed: int) -> None:
        log = self.folder / "batches.log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        log.unlink(missing_ok=True)
        batches = [json.loads(line) for line in lines]
        self.asked.update(text for batch in batches for text in batch)
        # A batch is finished once the judge has been given the next.
        self.finished.update(text for batch in batches[:-1] for text in batch)
        try:
            run = Run.open(self.folder / "run")
            verdicts, labels = run.verdicts(), set(current(run)["id"])
            with closing(sqlite3.connect(run.path / "run.sqlite")) as connection:
                sound = connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        except (InputError, OSError):
            self.counts["unreadable folders"] += 1
            return
        stored = set("answer " + verdicts["id"])
        self.counts["unreadable folders"] += not sound
        self.counts["verdicts lost"] += len(self.finished - stored)
        self.counts["verdicts stored twice"] += len(verdicts) - len(stored)
        wrong = verdicts["verdict"] != (verdicts["id"].astype(int) % 3 > 0)
        self.counts["verdicts on the wrong row"] += int(wrong.sum())
        gone = len(self.labelled - labels) + max(0, typed - len(labels - self.labelled))
        self.counts["labels lost"] += gone
        self.finished, self.labelled = self.finished | stored, self.labelled | labels


def survive(kills: int, step: int, report: bool, seed: int = 0) -> Counter[str]:
    """What went wrong over this many kills."""
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder), step, report)
        # The first commands set the pace, so they get an input of about the later size.
        trial.grow(times=1 + kills // 8)
        whole = _SCORE, trial.command(_SCORE), 0
        early = _SCORE, trial.judging_ended, 0
        # Judging is too short a part of the command to be hit often by chance.
        judging = _SCORE, 0.005, step // 32
        turns = [early, whole, judging, (_LABEL, trial.command(_LABEL), 0)]
        while trial.counts["kills"] < kills:
            arguments, seconds, batches = turns[trial.counts["kills"] % len(turns)]
            if arguments is _SCORE:
                trial.grow()
            trial.command(
                arguments, chance.uniform(0, seconds), batches and chance.randint(1, batches)
            )
        trial.grow()
        trial.command(_SCORE)
    trial.counts["rows left unjudged at the end"] = trial.size - len(trial.finished)
    trial.counts["rows judged again"] = trial.asked.total() - len(trial.asked)
    return trial.counts


def main() -> None:
    publish(counts=survive(50, step=400, report=True))


if __name__ == "__main__":
    main()
