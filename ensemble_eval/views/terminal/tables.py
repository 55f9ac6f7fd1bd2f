"""A view's tables and heat maps as columns of text. Figures are proportions, as in the JSON."""

import textwrap
from collections.abc import Mapping, Sequence

from ensemble_eval.charts.shapes import Grid, Span
from ensemble_eval.charts.tables import Column, Figures, Table
from ensemble_eval.charts.wording import NOTHING
from ensemble_eval.views.terminal.layout import Columns, fits, header, show_table

_WIDEST_HEADING = 15
_FEW_JUDGES = 4


def show(table: Table, full: bool) -> None:
    """Further columns go beside the rest if there is room, or with ``full`` underneath."""
    if not len(table):
        return
    names, groups = dict(table.names), [_main(table)]
    details = _written(table.details)
    if details and (full or fits(names, *groups, details)):
        groups.append(details)
    judges: Columns = {header(judge): scores for judge, scores in table.judges.items()}
    few = any(cell.startswith("(") for scores in judges.values() for cell in scores)
    note = "A count in brackets is how few rows a judge's own score rests on." * few
    if fits(names, *groups, judges):
        note = f"{table.note} {note}".strip()
        show_table(table.title, names, *groups, judges, full=full, note=note, whole=table.whole)
        return
    show_table(table.title, names, *groups, full=full, note=table.note, whole=table.whole)
    if len(judges) > max(len(table), _FEW_JUDGES):
        heads = (header(" ".join(system)) for system in zip(*names.values(), strict=True))
        names = {"judge": list(table.judges)}
        judges = dict(zip(heads, zip(*table.judges.values(), strict=True), strict=True))
    if judges and full:
        show_table("Each judge's own score", names, judges, full=full, note=note)


def show_side_by_side(title: str, tables: Mapping[str, Table], models: Sequence[str]) -> None:
    """Several leaderboards of the same models, a column each."""
    columns: Columns = {}
    for heading, table in tables.items():
        spans = dict(zip(table.names["model"], table.estimates.spans, strict=True))
        columns[heading] = [
            f"{one.estimate:.2f} {_interval(one, '.2f')}" if (one := spans.get(model)) else NOTHING
            for model in models
        ]
    show_table(title, {"model": models}, columns, full=False)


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
