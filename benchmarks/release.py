"""Timing this tree beside the last release: a process for each, which take turns."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import astuple
from tempfile import TemporaryDirectory

from benchmarks.common import ROOT
from ensemble_eval.judges.protocol import Item

RELEASE = "49a102a"


@contextmanager
def timers(script: str) -> Iterator[list[subprocess.Popen[str]]]:
    """A script of this folder, running on this tree and on the release's."""
    with ExitStack() as stack:
        release = stack.enter_context(TemporaryDirectory())
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        yield [stack.enter_context(_timer(script, tree)) for tree in (str(ROOT), release)]


def _timer(script: str, tree: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", ROOT / "benchmarks" / script],
        env=os.environ | {"PYTHONPATH": tree, "OMP_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def timed(process: subprocess.Popen[str], items: list[Item]) -> list[float]:
    """The numbers that a timer replies with."""
    print(json.dumps([astuple(item)[:4] for item in items]), file=process.stdin, flush=True)
    return [float(number) for number in process.stdout.readline().split()]
