"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ensemble_eval.messages import plain

WHOLE = 1
"""The total of work that is counted in shares."""
_FIRST_SILENCE, _LONGEST_SILENCE = 10.0, 120.0
_BAR_WIDTH = 20


@dataclass
class Stage:
    """Its pace counts from its first report, since a resumed stage does not start at 0."""

    name: str
    total: int | None
    first: float
    began: float
    done: float = 0

    def status(self, now: float) -> str:
        done, total, spent = self.done, self.total, now - self.began
        count = f"{done:,}" + (f" of {total:,}" if total else "")
        count = f"{done:.0%}" if total == WHOLE else count
        if total and self.first < done < total:
            left = spent / (done - self.first) * (total - done)
            return f"{count}, about {_duration(left)} left"
        return (
            f"{count}, " * bool(done or (total and total != WHOLE)) + f"{_duration(spent)} so far"
        )


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"


# The stages under way, the innermost last. That one is shown.
_under_way: ContextVar[list[Stage] | None] = ContextVar("under_way", default=None)


@contextmanager
def stages(
    name: str, total: int | None = None
) -> Iterator[Callable[[str, float, int | None], None]]:
    """Yields a function to call with a stage's name, the work done in it, and its total."""
    with _shown(Stage(name, total, 0, time.monotonic())) as under_way:
        place = len(under_way) - 1

        def report(name: str, done: float, total: int | None) -> None:
            if (name, total) != (under_way[place].name, under_way[place].total):
                under_way[place] = Stage(name, total, done, time.monotonic())
            under_way[place].done = done

        yield report


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each amount of work done."""
    with _shown(stage := Stage(description, total, 0, time.monotonic())):

        def advance(amount: int) -> None:
            stage.done += amount

        yield advance


@contextmanager
def part(name: str) -> Iterator[Callable[[float], None]]:
    """A part of the stage under way, if any is. Yields a function to call with the share done."""
    if not _under_way.get():
        yield lambda _: None
        return
    with stages(name, WHOLE) as report:
        yield lambda share: report(name, share, WHOLE)


@contextmanager
def _shown(stage: Stage) -> Iterator[list[Stage]]:
    if under_way := _under_way.get():
        under_way.append(stage)
        try:
            yield under_way
        finally:
            under_way.pop()
        return
    stack, console = [stage], Console(stderr=True)
    token = _under_way.set(stack)
    try:
        if console.is_interactive:
            with Live(console=console, transient=True, get_renderable=lambda: _bar(stack[-1])):
                yield stack
        else:
            with _logged(stack):
                yield stack
    finally:
        _under_way.reset(token)


def _bar(stage: Stage) -> Table:
    line = Table.grid(padding=(0, 1))
    bar = ProgressBar(stage.total if stage.done else None, stage.done, _BAR_WIDTH)
    line.add_row(Text(plain(stage.name)), bar, Text(stage.status(time.monotonic())))
    return line


@contextmanager
def _logged(under_way: list[Stage]) -> Iterator[None]:
    """By the clock, since one step may take long. The lines come ever more seldom."""
    finished = threading.Event()

    def log() -> None:
        silence = _FIRST_SILENCE
        while not finished.wait(silence):
            stage, silence = under_way[-1], min(2 * silence, _LONGEST_SILENCE)
            print(f"{plain(stage.name)}: {stage.status(time.monotonic())}", file=sys.stderr)

    thread = threading.Thread(target=log, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
