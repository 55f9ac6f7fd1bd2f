"""A view's tables and heat maps as columns of text. Figures are proportions, as in the JSON."""

import textwrap
from collections.abc import Mapping, Sequence

from ensemble_eval.charts.shapes import Grid, Span
from ensemble_eval.charts.tables import Column, Figures, Table
from ensemble_eval.charts.wording import NOTHING, joined
from ensemble_eval.views.terminal.layout import Columns, fits, header, show_table

_WIDEST_HEADING = 15
_FEW_JUDGES = 4
# What a table on a narrow screen does without, the least missed first.
_DISPENSABLE = ("win rate", "loss", "win", "tie", "answers", "pairs", "checks", "battles", "basis")
_DISPENSABLE_LAST = ("labels", "raw", "rank", "margin")


def show_briefly(table: Table) -> list[str]:
    """In one piece, with the columns that there is room for. Returns their headings."""
    if not len(table):
        return []
    names, columns = dict(table.names), _main(table) | _written(table.details)
    judges: Columns = {header(judge): scores for judge, scores in table.judges.items()}
    figures = next(cells for heading, cells in columns.items() if heading != "raw")
    judges = {
        judge: scores
        for judge, scores in judges.items()
        if table.corrected or list(scores) != figures
    }
    if columns.get("raw") in (figures, *map(list, judges.values())):
        del columns["raw"]
    if len(set(columns.get("basis", ()))) == 1:
        del columns["basis"]
    if set(columns.get("labels", ())) == {"0"}:
        del columns["labels"]
    columns = judges | columns
    # The columns stand closer before any of the last kind goes.
    for gap, headings in (
        (2, [*_DISPENSABLE, *list(judges)[2:][::-1]]),
        (1, [*_DISPENSABLE_LAST, *list(judges)[1:2]]),
    ):
        for heading in headings:
            if not fits(names, columns, gap=gap):
                columns.pop(heading, None)
    note = joined(table.note, table.details_note * bool(columns.keys() & table.details.keys()))
    show_table(table.title, names, columns, full=False, note=note, whole=table.whole)
    return list(columns)


def show(table: Table) -> None:
    """With every column. Those that do not fit beside the rest go underneath."""
    if not len(table):
        return
    names, groups = dict(table.names), [_main(table)]
    if details := _written(table.details):
        groups.append(details)
    judges: Columns = {header(judge): scores for judge, scores in table.judges.items()}
    few = any(cell.startswith("(") for scores in judges.values() for cell in scores)
    note = "A count in brackets is how few rows a judge's own score rests on." * few
    explained = joined(table.note, table.details_note)
    if fits(names, *groups, judges):
        note = joined(explained, note)
        show_table(table.title, names, *groups, judges, note=note, whole=table.whole)
        return
    show_table(table.title, names, *groups, note=explained, whole=table.whole)
    if len(judges) > max(len(table), _FEW_JUDGES):
        heads = (header(" ".join(system)) for system in zip(*names.values(), strict=True))
        names = {"judge": list(table.judges)}
        judges = dict(zip(heads, zip(*table.judges.values(), strict=True), strict=True))
    if judges:
        show_table("Each judge's own score", names, judges, note=note)


def show_side_by_side(title: str, tables: Mapping[str, Table]) -> None:
    """Tables of the same systems, a column each, in the order of the first."""
    keys = list(next(iter(tables.values())).names)
    spans = {
        heading: dict(
            zip(zip(*table.names.values(), strict=True), table.estimates.spans, strict=True)
        )
        for heading, table in tables.items()
    }
    systems = list(dict.fromkeys(system for own in spans.values() for system in own))
    names: Columns = dict(zip(keys, zip(*systems, strict=True), strict=True))
    for form in (".3f", ".2f"):
        columns: Columns = {
            heading: [
                f"{one.estimate:{form}} {_interval(one, form)}" if one else NOTHING
                for one in map(own.get, systems)
            ]
            for heading, own in spans.items()
        }
        if fits(names, columns):
            break
    show_table(title, names, columns, full=False)


def show_grid(grid: Grid, full: bool) -> None:
    columns: Columns = {
        header(heading): [cell.text if cell else NOTHING for cell in cells]
        for heading, cells in zip(grid.columns, zip(*grid.cells, strict=True), strict=True)
    }
    show_table(grid.title, {"model": grid.rows}, columns, full=full, note=grid.caption)


def _main(table: Table) -> Columns:
    unsigned, spans = f".{table.units.decimals}f", table.estimates.spans
    form = "+" * table.signed + unsigned
    columns: Columns = {}
    heading = table.measure
    if table.raw:
        columns["raw"] = _figures(table.raw.spans, unsigned)
        unchecked = "unchecked" in table.written(table.columns).get("basis", ())
        heading = "corrected" if table.corrected and not unchecked else "estimate"
    columns[heading] = _figures(spans, form)
    columns[table.interval] = [_interval(one, form) for one in spans]
    return columns | _written(table.columns)


def _written(columns: Mapping[str, Column]) -> Columns:
    written: Columns = {}
    for heading, column in columns.items():
        heading = textwrap.fill(heading, _WIDEST_HEADING)
        if not isinstance(column, Figures):
            written[heading] = column
            continue
        form = "+.3f" if column.signed else ".3f"
        written[heading] = _figures(column.spans, form)
        if column.with_interval:
            written["its interval"] = [_interval(one, form) for one in column.spans]
    return written


def _figures(spans: Sequence[Span | None], form: str = ".3f") -> list[str]:
    return [format(one.estimate, form) if one else NOTHING for one in spans]


def _interval(one: Span | None, form: str = ".3f") -> str:
    return f"[{one.lower:{form}}, {one.upper:{form}}]" if one else NOTHING
