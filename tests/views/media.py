"""The tables and the prose of the report, the summary and the terminal, read back from the text."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

_CHUNK = re.compile(r"\S+(?: \S+)*")


class Cell(NamedTuple):
    table: int
    column: object
    """What the cells share that must all show the same field."""
    title: str
    row: str
    heading: str
    text: str


@dataclass
class Shown:
    cells: list[Cell] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)


def _text(element):
    return " ".join(element.get_text().split())


def read_page(html):
    page, shown = BeautifulSoup(html, "html.parser"), Shown()
    # Users' own texts, the axes, and the versions of the software.
    for part in page.select("article, svg, .ticks, code, #method, script, style"):
        part.clear()
    for number, table in enumerate(page.select("table")):
        around = table.find_parents(["figure", "details"])
        title = " ".join(_text(one.find(["figcaption", "summary"])) for one in around)
        _add_table(shown, number, title, table)
    shown.prose = [_text(one) for one in page.select("h1, h3, p, li, summary, figcaption")]
    return shown


def read_summary(markdown):
    page = BeautifulSoup(MarkdownIt().enable("table").render(markdown), "html.parser")
    shown = Shown(prose=[_text(one) for one in page.select("h3, p, li")])
    for number, table in enumerate(page.select("table")):
        _add_table(shown, number, _text(table.find_previous("strong")), table)
    return shown


def _add_table(shown, number, title, table):
    headings, *rows = (row.find_all(["th", "td"]) for row in table.select("tr"))
    is_grid = "grid" in table.get("class", ())
    for row in rows:
        whole = _text(row[0]) if is_grid else " | ".join(map(_text, row))
        for place, (heading, cell) in enumerate(zip(headings, row, strict=True)):
            column = "cells" if is_grid else place
            for kind, text in enumerate([_text(cell), cell.get("title", "")]):
                shown.cells.append(Cell(number, (column, kind), title, whole, _text(heading), text))


def read_screen(text):
    """A table has a rule under its headings, and its columns of figures end at the same place."""
    shown = Shown()
    for number, block in enumerate(re.split(r"\n\s*\n", text)):
        lines = block.splitlines()
        rule = next((place for place, line in enumerate(lines) if line.startswith("──")), None)
        if rule is None:
            shown.prose.append(" ".join(block.split()))
            continue
        top = max(place for place in range(rule - 1) if not lines[place].startswith(" "))
        headings = [chunk for line in lines[top + 1 : rule] for chunk in _CHUNK.finditer(line)]
        shown.prose.append(" ".join(lines[: top + 1]))
        for line in lines[rule + 1 :]:
            if len(chunks := list(_CHUNK.finditer(line))) < 2:
                shown.prose.append(line)
                continue
            for chunk in chunks:
                heading = " ".join(one[0] for one in headings if abs(one.end() - chunk.end()) < 2)
                shown.cells.append(Cell(number, chunk.end(), lines[top], line, heading, chunk[0]))
    return shown
