"""Tables that fit the terminal."""

import re
import sys
from collections.abc import Sequence

from rich.cells import cell_len

from ensemble_eval.messages import plain
from ensemble_eval.views.terminal.screen import new_table, out, say

Columns = dict[str, Sequence[str]]

_MOST_ROWS, _ROWS_ON_A_SCREEN = 60, 12
_MOST_MEASURED = 1000
_LONGEST_HEADER = 20
_NARROWEST_NAME = 12


def show_table(
    title: str,
    names: Columns,
    *groups: Columns,
    full: bool = True,
    note: str = "",
    whole: bool = False,
) -> None:
    """Print columns of figures beside columns of names. What is too wide goes on underneath."""
    most, rest = (_MOST_ROWS, "--json") if full else (_ROWS_ON_A_SCREEN, "--full")
    # The line that says how many more there are could as well be the last row.
    most = sys.maxsize if whole or len(next(iter(names.values()), ())) == most + 1 else most
    gap = 2 if _width(names) + _width(groups[0]) <= out.width else 1
    widths = _name_widths(names, max(out.width // 3, out.width - _width(groups[0], gap)), gap)
    room = out.width - sum(widths) - gap * len(widths)
    pages: list[Columns] = [{}]
    for group in groups:
        if pages[-1] and _width(pages[-1] | group, gap) > room:
            pages.append({})
        for heading, cells in group.items():
            if pages[-1] and _width(pages[-1] | {heading: cells}, gap) > room:
                pages.append({})
            pages[-1][heading] = cells
    say(title, "bold")
    for page in pages:
        table = new_table(None, *names, *page, names=len(names))
        table.padding = (0, gap - 1)
        for column, width in zip(table.columns, widths, strict=False):
            column.max_width = width
        rows = list(zip(*names.values(), *page.values(), strict=True))
        for row in rows[:most]:
            table.add_row(*map(plain, row))
        out.print(table)
        if len(rows) > most:
            out.print(f"and {len(rows) - most:,} more, which {rest} has", style="dim")
        if note and page is pages[-1]:
            say(note, "dim")
        out.print()


def fits(*groups: Columns, gap: int = 2) -> bool:
    return sum(_width(group, gap) for group in groups) <= out.width


def _width(columns: Columns, gap: int = 2) -> int:
    return sum(
        gap + max(map(cell_len, [*heading.split("\n"), *cells[:_MOST_MEASURED]]))
        for heading, cells in columns.items()
    )


def _name_widths(names: Columns, room: int, gap: int) -> list[int]:
    """The longest names are folded, so that the main figures stay on one line."""
    widths = [_width({heading: cells}, 0) for heading, cells in names.items()]
    while sum(widths) + gap * len(widths) > room and max(widths) > _NARROWEST_NAME:
        widths[widths.index(max(widths))] -= 1
    return widths


def header(name: str) -> str:
    """A long name on several lines. The last space keeps a judge called "raw" apart from ours."""
    lines = [""]
    for part in re.findall(rf"[^:/@ ]{{0,{_LONGEST_HEADER}}}[:/@ ]?", name):
        if lines[-1] and len(lines[-1] + part) > _LONGEST_HEADER:
            lines.append("")
        lines[-1] += part
    return "\n".join(filter(None, lines)) + " "
