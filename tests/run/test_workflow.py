"""The manual's GitHub workflow, step by step as it is written there, with a simulated cache."""

import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import yaml

from tests.conftest import ROOT
from tests.run.support import answers, save

(WORKFLOW,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
STEPS = yaml.safe_load(WORKFLOW)["jobs"]["evaluate"]["steps"]


class Runner:
    """Each job has a fresh checkout. A cache entry is written once, and the newest is restored."""

    def __init__(self):
        self.cache, self.jobs = {}, count()

    def job(self, baseline, candidate, run_id, attempt=1):
        """Whether the job passed, its summary and its log. With no candidate, the program fails."""
        folder = Path(f"job-{next(self.jobs)}").resolve()
        folder.mkdir()
        save(baseline, folder / "baseline.jsonl")
        if candidate is not None:
            save(candidate.drop(columns="model"), folder / "said")
        (folder / "answer-questions").write_text("#!/bin/sh\ncat said\n")
        (folder / "answer-questions").chmod(0o755)
        summary = folder / "step-summary"
        summary.touch()
        context = {"sha": f"commit{run_id}", "run_id": run_id, "run_attempt": attempt}
        environment = os.environ | {
            "GITHUB_SHA": context["sha"],
            "GITHUB_STEP_SUMMARY": str(summary),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        passed, log = True, ""
        for step in STEPS:
            if not {None: passed, "always()": True}[step.get("if")]:
                continue
            if "uses" in step:
                self.action(step, folder, context)
            elif not step["run"].startswith("pip install"):
                done = subprocess.run(
                    ["bash", "-e", "-c", step["run"]],
                    cwd=folder,
                    env=environment,
                    capture_output=True,
                    text=True,
                )
                passed, log = passed and done.returncode == 0, log + done.stderr
        return passed, summary.read_text("utf-8"), log

    def action(self, step, folder, context):
        name = step["uses"].partition("@")[0]
        if name in ("actions/checkout", "actions/setup-python"):
            return
        assert name in ("actions/cache/restore", "actions/cache/save")
        given = step["with"]
        key = re.sub(r"\$\{\{ github\.(\w+) }}", lambda found: str(context[found[1]]), given["key"])
        path = folder / given["path"]
        if name.endswith("restore"):
            keys = [key] if key in self.cache else [*reversed(self.cache)]
            if keys := [one for one in keys if one.startswith(given["restore-keys"])]:
                shutil.copytree(self.cache[keys[0]], path)
        elif key not in self.cache and path.exists():
            self.cache[key] = shutil.copytree(path, Path(f"cache-{len(self.cache)}"))


def test_the_workflow_outlives_a_new_baseline_a_shut_gate_a_rerun_and_a_crash():
    runner = Runner()
    first, second = answers(200, baseline=150), answers(200, baseline=170)

    passed, summary, log = runner.job(first, answers(200, new=170), run_id=1)
    assert passed and summary.startswith("### The gate passes"), log

    passed, summary, log = runner.job(second, None, run_id=2)
    assert not passed and "gate passes" not in summary

    passed, summary, log = runner.job(second, answers(200, new=100), run_id=3)
    assert not passed and summary.startswith("### The gate is shut"), log
    assert "regex 50," in log

    # The shut gate's verdicts were kept, so only the 10 answers that are new are judged.
    mended = answers(200, new=180)
    mended.loc[100:104] = answers(200, new=100).loc[100:104]
    passed, summary, log = runner.job(second, mended, run_id=3, attempt=2)
    assert passed and summary.startswith("### The gate passes"), log
    assert "regex 10," in log
