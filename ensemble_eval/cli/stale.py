"""Taking back an earlier command's verdict, so that a command that fails leaves none to post."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from ensemble_eval.cli.help import Grouped
from ensemble_eval.writing import DATABASE, REPORT, SUMMARY, has_a_verdict, write_whole

GATE_SHUT = 1
_NO_RESULT = (
    "### No result\n\nThe last command on this run did not finish, so nothing was decided. "
    "Its output says why.\n"
)


class GateShut(typer.Exit):
    """The command finished, and its verdict stands."""

    def __init__(self) -> None:
        super().__init__(GATE_SHUT)


class Deciding(Grouped):
    """A command that ends by writing a run's summary."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Before the options are checked, and before anything that could be killed.
        ctx.meta[__name__] = _runs_named(args)
        _withdraw(ctx.meta[__name__])
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except GateShut:
            raise
        except BaseException:
            # This command may have written one, or another that it waited for.
            _withdraw(ctx.meta[__name__])
            raise


def _runs_named(words: list[str]) -> list[Path]:
    """The runs that a command line would write to, however wrong its other options are."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out", nargs="?")
    if {"--dry-run", "--help", "-h"} & set(words):
        return []
    known, others = parser.parse_known_args(words)
    return [Path(word) for word in ([known.out] if known.out else others)]


def _withdraw(folders: list[Path]) -> None:
    for folder in folders:
        # The command itself explains a folder that cannot be written.
        with suppress(OSError, ValueError):
            if (folder / DATABASE).is_file():
                if has_a_verdict(folder):
                    (folder / REPORT).unlink(missing_ok=True)
                _replace(folder / SUMMARY)


def _replace(summary: Path) -> None:
    """Removed first, which a full disk still allows."""
    summary.unlink()
    write_whole(summary, _NO_RESULT.encode())
