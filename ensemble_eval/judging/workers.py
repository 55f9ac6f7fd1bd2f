"""Sharing a free judge's rows between this process and a worker on each other core.

The workers are plain subprocesses. ``multiprocessing`` would run a script with no main guard
again, and a fork is unsafe once JAX has started. This process judges too, never waits for a
worker to start, and does whatever a dead one left, so that workers change nothing but the time.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from ensemble_eval.judges.abilities import Paced, batch_size, offers
from ensemble_eval.judges.calls import GRADE
from ensemble_eval.judges.cores import one_core, usable_cores
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judging import guard

# Starting takes about a second, so each process should have more work than that.
_SECONDS_EACH = 1.5
# A share is what a kill loses, and what the last process to finish keeps the others waiting for.
_LONGEST_SHARE, _SHORTEST_SHARE = 2.0, 0.05
# What any row costs, and the most that the free judges read of one, in characters.
_EMPTY_ROW, _FULL_ROW = 100, 12_000


class _Share(NamedTuple):
    start: int
    items: Sequence[Item]


def may_share(judge: Any) -> bool:
    """Only our own judges are copied: a subclass may keep state, or live in a notebook."""
    return (
        type(judge).__module__.startswith("ensemble_eval.judges.")
        and usable_cores() > 1
        # In a frozen program, the executable is that program.
        and bool(sys.executable)
        and not hasattr(sys, "frozen")
        and offers(judge, Paced)
        and judge.pace is not None
    )


def workers_for(judge: Paced, sample: Sequence[Item], rows: int) -> int:
    """How many workers would pay their way on ``rows`` items like those of the sample."""
    seconds = rows * sum(_seconds(judge, sample)) / len(sample)
    return max(0, min(usable_cores(), int(seconds / _SECONDS_EACH)) - 1)


def _seconds(judge: Paced, items: Sequence[Item]) -> list[float]:
    pace = judge.pace
    assert pace
    sizes = (len(item.response) + sum(map(len, item.references[:1])) for item in items)
    return [min(_EMPTY_ROW + size, _FULL_ROW) / pace for size in sizes]


class Workers:
    """Close it to end the workers."""

    def __init__(self, judge: Any, count: int, sample: Sequence[Item]) -> None:
        self._judge = judge
        self._waiting: SimpleQueue[_Share | None] = SimpleQueue()
        self._done: SimpleQueue[tuple[_Share, list[guard.Finished] | None]] = SimpleQueue()
        self._running: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []
        copy = pickle.dumps(judge)
        with suppress(OSError):  # The system may allow fewer processes.
            for _ in range(count):
                child = _start()
                thread = threading.Thread(target=self._serve, args=(child, copy, sample[:1]))
                thread.daemon = True
                self._running.append((child, thread))
                thread.start()

    def ask(self, items: Sequence[Item]) -> Iterator[guard.Finished]:
        """As ``guard.ask`` does."""
        shares = list(self._shares(items))
        for share in shares:
            self._waiting.put(share)
        for _ in shares:
            share, said = self._next()
            # A failure may be the worker's own, such as a lack of memory.
            if said is None or any(verdict.failed for part in said for _, verdict in part):
                with one_core():
                    said = list(guard.ask(self._judge, share.items, GRADE))
            for finished in said:
                yield [(share.start + place, verdict) for place, verdict in finished]

    def close(self) -> None:
        for child, _ in self._running:
            child.kill()
            self._waiting.put(None)
        for _, thread in self._running:
            thread.join()

    def _shares(self, items: Sequence[Item]) -> Iterator[_Share]:
        """They shrink towards the end, so that all processes finish together."""
        seconds = _seconds(self._judge, items)
        most_rows = batch_size(self._judge)
        left, start, taken = sum(seconds), 0, 0.0
        for end, each in enumerate(seconds, start=1):
            taken += each
            fair = max(left / (3 * (len(self._running) + 1)), _SHORTEST_SHARE)
            if taken >= min(fair, _LONGEST_SHARE) or end - start == most_rows or end == len(items):
                yield _Share(start, items[start:end])
                left, start, taken = left - taken, end, 0.0

    def _next(self) -> tuple[_Share, list[guard.Finished] | None]:
        """A share with a worker's verdicts, or with None if it is to be judged here."""
        if self._done.empty():
            with suppress(Empty):
                if share := self._waiting.get_nowait():
                    return share, None
        return self._done.get()

    def _serve(self, child: subprocess.Popen[bytes], copy: bytes, trial: Sequence[Item]) -> None:
        assert child.stdin
        # Whatever stops a worker, this process meets it again if it matters, and reports it.
        with suppress(Exception), child:
            child.stdin.write(copy)
            _exchange(child, trial)  # It loads its model before it takes a share.
            while share := self._waiting.get():
                said = None
                try:
                    said = _exchange(child, share.items)
                finally:
                    self._done.put((share, said))


def _start() -> subprocess.Popen[bytes]:
    path = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "ensemble_eval.judging.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )


def _exchange(child: subprocess.Popen[bytes], items: Sequence[Item]) -> list[guard.Finished]:
    assert child.stdin and child.stdout
    pickle.dump(items, child.stdin)
    child.stdin.flush()
    return pickle.load(child.stdout)
