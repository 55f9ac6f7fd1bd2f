"""The commands, and the frame that turns their errors into one message and an exit status."""

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from ensemble_eval.cli import console
from ensemble_eval.cli.audit import audit
from ensemble_eval.cli.evaluate import compare, score
from ensemble_eval.cli.example import example
from ensemble_eval.cli.generate import generate
from ensemble_eval.cli.help import Grouped
from ensemble_eval.cli.label import label
from ensemble_eval.cli.plan import plan
from ensemble_eval.cli.report import report
from ensemble_eval.cli.stale import Deciding
from ensemble_eval.cli.train import train
from ensemble_eval.errors import InputError
from ensemble_eval.judges.errors import JudgeError

BAD_INPUT, SYSTEM_FAULT, INTERRUPTED = 2, 3, 130

_OUT_OF_MEMORY = (
    "The machine ran out of memory. What was stored is safe. Give the command more memory, or "
    "fewer models or tasks at a time."
)

# Defaults only: a user who sets one of these gets the library's own output back.
_QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "2",
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ensemble-eval {version('ensemble-eval')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Corrected accuracies and win rates for language models, with intervals that hold.

    Start with: ensemble-eval score ANSWERS --out RUN

    Each command has its own --help.
    """


def _framed(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        with console.results_only_on_stdout(), console.warnings_shown():
            try:
                command(**options)
            except BrokenPipeError:
                raise
            except (InputError, JudgeError, FileNotFoundError, IsADirectoryError) as error:
                _stop(f"Error: {error}", BAD_INPUT)
            except OSError as error:
                _stop(f"Error: {error}", SYSTEM_FAULT)
            except MemoryError:
                _stop(f"Error: {_OUT_OF_MEMORY}", SYSTEM_FAULT)
            except KeyboardInterrupt:
                _stop("Stopped. What was stored is safe: repeat the command to go on.", INTERRUPTED)

    return run


def _stop(message: str, status: int) -> None:
    console.tell(message, "red")
    raise typer.Exit(status)


def _add(command: Callable[..., None], kind: type[Grouped]) -> None:
    # Left to itself, the list of commands cuts each summary short.
    summary = " ".join((command.__doc__ or "").partition("\n\n")[0].split())
    app.command(cls=kind, short_help=summary)(_framed(command))


for _command in (score, compare):
    _add(_command, Deciding)
for _command in (label, audit, plan, report, generate, train, example):
    _add(_command, Grouped)


def _skip_last_collection() -> None:
    # transformers imports Triton if it is installed. Left uncollected, it prints a page of leaks.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    # Imports make millions of objects that live to the end. Searching them for cycles, as they
    # come and again at exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    try:
        app(prog_name="ensemble-eval")
    except Exception:
        # Python's own status for a crash is 1, which is the gate's.
        traceback.print_exc()
        sys.exit(SYSTEM_FAULT)
