"""How far ``train`` has got, and how long each stage has left."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.progress import BarColumn, Progress, TextColumn

from ensemble_eval.cli import console

_LONGEST_SILENCE = 300


@dataclass
class Stage:
    """Its pace counts from its first report, since a resumed stage does not start at 0."""

    name: str
    total: int
    first: int
    began: float
    logged: tuple[int, bool] | None = None
    logged_at: float = 0.0

    def status(self, done: int, now: float) -> str:
        count = f"{done:,} of {self.total:,}"
        if not self.first < done < self.total:
            return count
        left = (now - self.began) / (done - self.first) * (self.total - done)
        return f"{count}, about {_duration(left)} left"

    def is_news(self, done: int, now: float) -> bool:
        """A log gets each tenth, the first estimate, and a sign of life in between."""
        reached = 10 * done // self.total, done > self.first
        if reached == self.logged and now - self.logged_at < _LONGEST_SILENCE:
            return False
        self.logged, self.logged_at = reached, now
        return True


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"


@contextmanager
def stages() -> Iterator[Callable[[str, int, int], None]]:
    """A bar in a terminal, and lines in a log."""
    layout = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[status]}")
    first_process = os.environ.get("RANK", "0") == "0"
    with Progress(*layout, console=console.err, transient=True, disable=not first_process) as bar:
        job = bar.add_task("Preparing", total=None, status="")
        stage = Stage("", 0, 0, 0.0)

        def advance(name: str, done: int, total: int) -> None:
            nonlocal stage
            now = time.monotonic()
            if (name, total) != (stage.name, stage.total):
                stage = Stage(name, total, done, now)
            status = stage.status(done, now)
            bar.update(job, description=name, total=total, completed=done, status=status)
            if first_process and not console.err.is_terminal and stage.is_news(done, now):
                console.tell(f"{name}: {status}")

        yield advance
