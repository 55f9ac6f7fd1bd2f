"""The keys that are pressed in a terminal."""

import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.15


@contextmanager
def key_presses(repeatable: str) -> Iterator[Iterator[str]]:
    """The keys as they are pressed, until the input ends. Arrows and the like are left out, and
    so are the repeats of a key that is held down, unless it is one of ``repeatable``."""
    if not sys.stdin.isatty():
        yield iter(lambda: sys.stdin.read(1), "")
    elif sys.platform == "win32":
        import typer

        yield iter(typer.getchar, "")
    else:
        import termios
        import tty

        terminal = sys.stdin.fileno()
        before = termios.tcgetattr(terminal)
        # For the whole session, so that a key pressed while the screen is drawn is not lost.
        tty.setcbreak(terminal)
        try:
            yield _typed(terminal, repeatable)
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _typed(terminal: int, repeatable: str) -> Iterator[str]:
    def read(patience: float | None) -> str:
        is_ready = select.select([terminal], [], [], patience)[0]
        return os.read(terminal, 64).decode(errors="ignore") if is_ready else ""

    last = ""
    while (typed := read(None)) not in ("", "\x04"):
        if typed[0] == last and last not in repeatable:
            # A terminal does not say that a key is held. Only the pace of its repeats shows it.
            while not typed.lstrip(last) and (more := read(_REPEAT_SECONDS)):
                typed += more
            if typed.startswith(2 * last):
                typed = typed.lstrip(last)
        # The up arrow arrives as Escape, "[" and "A", which must not count as the key "a".
        keys = typed.partition("\x1b")[0]
        last = keys[-1:] or last
        yield from keys
