"""The parts of a result that are heat maps or curves."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import (
    MOST_IN_GRID,
    Axis,
    Cell,
    Curve,
    Curves,
    Grid,
    Span,
    even_axis,
    shade,
    span,
)
from ensemble_eval.estimation.results import Result
from ensemble_eval.leaderboards import Leaderboard, parts, short_heading
from ensemble_eval.tables import criteria

_MARKS = {
    "*": "Not clear head to head, but clear from the results against all opponents, so the ranks "
    "count it too.",
    "†": "The winner does worse against all opponents, so the ranks leave these two open.",
    wording.NOTHING: "These two never met.",
    f"{wording.NOTHING}*": "These two never met, but their results against other opponents clearly "
    "differ, so the ranks count it.",
}
_ROOMY_UP_TO = 16
_MOST_CURVES, _MOST_CHARTS = 4, 48


def who_beats_whom(leaderboard: Leaderboard) -> Grid:
    """A cell is coloured by the rule that makes the ranks."""
    models = [wording.name(model) for model in leaderboard.ranks["model"][:MOST_IN_GRID]]
    cells: list[list[Cell | None]] = [[None] * len(models) for _ in models]
    outcome, is_dense = leaderboard.outcome, len(models) > _ROOMY_UP_TO
    for gap in leaderboard.gaps.query(f"second < {len(models)}").to_dict("records"):
        for row, column, side in (("first", "second", 1), ("second", "first", -1)):
            cells[gap[row]][gap[column]] = _cell(gap, side, outcome.units, is_dense)
    caption = outcome.words.heat_map.format(
        unit=outcome.units.of_gap and f", in{outcome.units.of_gap}",
        level=f"{100 * leaderboard.level:g}%",
    )
    marks = {cell.text.lstrip("0123456789") for row in cells for cell in row if cell}
    caption += "".join(
        f" {mark}\N{NO-BREAK SPACE}{text}" for mark, text in _MARKS.items() if mark in marks
    )
    if len(leaderboard.ranks) > len(models):
        caption += f" Only the best {len(models)} models are shown."
    return Grid(f"{leaderboard.name}: who beats whom", caption, models, models, cells)


def _cell(gap: dict[str, Any], side: int, units: wording.Units, is_dense: bool) -> Cell:
    """The gap or, where models meet, the win rate."""
    if "head_to_head" not in gap:
        lead, *ends = (side * gap[name] for name in Span._fields)
        text = replace(units, digits=units.digits - is_dense).gap(lead)
        detail = "{}{} ({} to {})".format(
            units.gap(lead), units.of_gap, *map(units.gap, sorted(ends))
        )
        return Cell(text, 4 * side * gap["ahead"], gap["clear"], detail)
    if not (met := span(gap, "head_to_head")):
        return Cell(
            wording.NOTHING + "*" * gap["clear"], 2 * side * gap["ahead"], False, "never met"
        )
    rate, *ends = (0.5 + side * (figure - 0.5) for figure in met)
    text, detail = f"{100 * rate:.0f}", units.ranged(rate, *sorted(ends))
    if won := (met.lower > 0.5) - (met.upper < 0.5):
        return Cell(text + "†" * (won < 0), 4 * side * won, True, detail)
    return Cell(text + "*" * gap["clear"], 2 * side * gap["ahead"], False, detail)


def repeats(result: Result) -> list[Curves]:
    """Each statistic against k. A chart holds a few models, so the rest go on in the next."""
    table, found = result.repeats.dropna(subset="estimate"), []
    grouped = table.groupby(["task", criteria(table), "statistic"], sort=False)
    for (task, criterion, statistic), rows in grouped:
        title = statistic + (f" on {wording.name(task)}" if table["task"].nunique() > 1 else "")
        title += wording.for_criterion(criterion)
        best = rows.groupby("model")["estimate"].first().sort_values(ascending=False, kind="stable")
        groups = np.array_split(best.index.to_numpy(), math.ceil(len(best) / _MOST_CURVES))
        for number, models in enumerate(groups, 1):
            found.append(
                (title + f" ({number} of {len(groups)})" * (len(groups) > 1), rows, models)
            )
    charts = [_against_k(*one) for one in found[:_MOST_CHARTS]]
    if cut := wording.only(len(charts), len(found), "charts"):
        charts[-1] = replace(charts[-1], note=f"{cut} The exported tables have every figure.")
    return charts


def _against_k(title: str, rows: pd.DataFrame, models: Iterable[str]) -> Curves:
    """The axes hold all the ``rows``, so that one statistic's charts can be read together."""
    curves = []
    for model in models:
        own = rows[rows["model"] == model]
        estimate, lower, upper = (list(zip(own["k"], own[x], strict=True)) for x in Span._fields)
        curves.append(Curve(wording.name(model), estimate, [*lower, *upper[::-1]]))
    x = Axis(tuple(sorted(rows["k"].unique())), "{:.0f}".format, log=True)
    y = even_axis([*rows["lower"], *rows["upper"]])
    return Curves(title, "Samples (k)", rows["statistic"].iloc[0], x, y, curves)


def shares(result: Result) -> Iterator[Grid]:
    """Where a scale has levels, how much of each model's work reaches each."""
    caption = (
        "The share of each model's answers that people would rate at or above a level, in per "
        f"cent, with its {100 * result.level:g}% interval."
    )
    for name, own in _named_parts(result.shares.dropna(subset="estimate"), result):
        cells = [
            Cell(f"{100 * mid:.0f} ({100 * low:.0f}–{100 * high:.0f})", shade(mid, 1.0))
            for mid, low, high in own[["estimate", "lower", "upper"]].to_numpy()
        ]
        table = pd.Series(cells, pd.MultiIndex.from_frame(own[["model", "level"]])).unstack()
        best = own.groupby("model")["estimate"].mean().sort_values(ascending=False, kind="stable")
        table = table.loc[best.index].rename(columns="{:g} or more".format)
        yield _grid(f"{name}: the share at each level", caption, table)


def own_means(result: Result, systems: tuple[str, ...]) -> Iterator[Grid]:
    """Where there is no estimate, the judges' own figures are all that there is to show."""
    unknown = result.estimates[result.estimates["estimate"].isna()]
    scores = result.judge_scores.merge(unknown.filter(["task", "criterion", *systems]))
    caption = (
        "Each judge's own mean is on its own scale, and nothing has checked it. Compare them only "
        "down a column."
    )
    for name, own in _named_parts(scores.dropna(subset="score"), result):
        table = own.pivot_table("score", list(systems), "judge", sort=False)
        cells = table.map(
            lambda mean: Cell(f"{mean:,.{3 if abs(mean) < 100 else 1}f}", 0), na_action="ignore"
        )
        yield _grid(f"{name}: each judge's own mean", caption, cells)


def _named_parts(table: pd.DataFrame, result: Result) -> Iterator[tuple[str, pd.DataFrame]]:
    tasks = result.estimates["task"].nunique()
    for criterion, task, own in parts(table):
        yield short_heading(criterion, task, tasks), own


def _grid(title: str, caption: str, cells: pd.DataFrame) -> Grid:
    shown = cells.iloc[:MOST_IN_GRID, :MOST_IN_GRID]
    if shown.shape != cells.shape:
        caption += f" Only the first {MOST_IN_GRID} rows and columns are shown."
    rows, columns = ([wording.name(name) for name in axis] for axis in shown.axes)
    lines = [[x if isinstance(x, Cell) else None for x in row] for row in shown.to_numpy()]
    return Grid(title, caption, rows, columns, lines)
