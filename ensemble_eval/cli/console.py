"""Where commands write. Results go to standard output, and all else to standard error."""

import json
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO

from rich.console import Console

from ensemble_eval.errors import EnsembleEvalWarning
from ensemble_eval.messages import plain as plain
from ensemble_eval.messages import unticked
from ensemble_eval.views.terminal.screen import has_edge, wrapped
from ensemble_eval.views.terminal.screen import new_table as new_table
from ensemble_eval.views.terminal.screen import out as out

err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)

_LOG_WIDTH = 160
_warned: list[str] = []


def tell(message: str, style: str = "dim") -> None:
    """In a log it stays on one line, to be searched for."""
    err.print(wrapped(message, err.width) if err.is_terminal else plain(message), style=style)


def shares_a_screen() -> bool:
    """Whether standard error goes where the results go, so that it need not repeat them."""
    with suppress(OSError):
        return os.path.sameopenfile(out.file.fileno(), err.file.fileno())
    return False


def warn(message: str) -> None:
    """Show a warning, once in a command."""
    if message not in _warned:
        _warned.append(message)
        tell(f"Warning: {unticked(message)}", "yellow")


def print_json(document: Any) -> None:
    """Strict JSON, in which a number that is not finite is null."""
    strict = json.loads(json.dumps(document), parse_constant=lambda _: None)
    out.file.write(json.dumps(strict, indent=2) + "\n")


@contextmanager
def warnings_shown() -> Iterator[None]:
    """Show our own warnings in our own form, and those of libraries only on request."""
    logger, handler = logging.getLogger("ensemble_eval"), _Handler(logging.WARNING)
    with warnings.catch_warnings():
        if not sys.warnoptions:
            warnings.simplefilter("ignore")
        warnings.simplefilter("always", EnsembleEvalWarning)
        warnings.showwarning = _show
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)


def _show(message: object, *_: object, **__: object) -> None:
    warn(str(message))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


@contextmanager
def warnings_held() -> Iterator[None]:
    """Hide warnings that the result carries too, so that they can follow its tables."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", EnsembleEvalWarning)
        yield


def warned() -> list[str]:
    """The warnings that this command has shown so far."""
    return list(_warned)


@contextmanager
def results_only_on_stdout() -> Iterator[None]:
    """Send what plug-ins and libraries print to standard error, away from ``--json``."""
    _warned.clear()
    with _own_stdout() as out.file, redirect_stdout(sys.stderr):
        if not has_edge():
            out.width = _LOG_WIDTH
        yield


@contextmanager
def _own_stdout() -> Iterator[TextIO]:
    """Engines also print from C and from child processes, so the descriptor itself is moved."""
    stdout, is_real = sys.stdout, sys.stdout is sys.__stdout__
    if not is_real:
        yield stdout
        return
    stdout.flush()
    with os.fdopen(os.dup(stdout.fileno()), "w", 1, stdout.encoding, errors="replace") as copy:
        os.dup2(sys.stderr.fileno(), stdout.fileno())
        try:
            yield copy
        finally:
            os.dup2(copy.fileno(), stdout.fileno())
