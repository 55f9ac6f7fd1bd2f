"""The console that results go to. It needs no more than Rich, so that ``--help`` stays quick."""

import os
import shlex
import textwrap

from rich import box
from rich.console import Console
from rich.table import Table

from ensemble_eval.messages import plain

# Names and answers are the user's text, so nothing in them is read as Rich's markup.
out = Console(markup=False, emoji=False, highlight=False)

ON_FULL = "--full prints every table."
_WIDEST_PROSE = 100


def has_edge() -> bool:
    """Whether the output is for a screen of known width, and not for a log."""
    return out.is_terminal or "COLUMNS" in os.environ


def wrapped(text: str, width: int, indent: str = "") -> str:
    """Lines are broken only at spaces, so that a path or an option stays whole."""
    return "\n".join(
        textwrap.fill(
            line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )
        for line in plain(text).split("\n")
    )


def say(text: str, style: str | None = None, indent: str = "") -> None:
    if text:
        width = min(out.width, _WIDEST_PROSE) if has_edge() else out.width
        out.print(wrapped(text, width, indent), style=style, overflow="fold")


def show_command(command: str) -> None:
    """One that is too long goes on after a backslash, so that it can still be pasted."""
    parts: list[str] = []
    for word in map(shlex.quote, shlex.split(plain(command))):
        if parts and not word.startswith("--"):
            parts[-1] += f" {word}"
        else:
            parts.append(word)
    lines = ["  "]
    for part in parts:
        if has_edge() and lines[-1].strip() and len(lines[-1] + part) + 2 > out.width:
            lines[-1:] = [lines[-1] + "\\", "    "]
        lines[-1] += part + " "
    out.print("\n".join(lines).rstrip(), style="bold", soft_wrap=True)


def new_table(title: str | None, *headers: str, names: int = 1) -> Table:
    """A table whose first ``names`` columns hold text, and the others figures."""
    table = Table(
        title=title and plain(title),
        title_justify="left",
        title_style="bold",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        min_width=min(len(title or ""), out.width),
    )
    for number, header in enumerate(headers):
        table.add_column(
            plain(header), justify="left" if number < names else "right", overflow="fold"
        )
    return table
