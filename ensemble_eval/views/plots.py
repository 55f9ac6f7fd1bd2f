"""The parts of a result that are heat maps or curves."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import (
    MOST_IN_GRID,
    Axis,
    Cell,
    Curve,
    Curves,
    Grid,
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
}
_ROOMY_UP_TO = 16
_MOST_TASKS, _MOST_CURVES = 6, 4


def who_beats_whom(leaderboard: Leaderboard) -> Grid:
    """A cell is coloured by the rule that makes the ranks."""
    models = [wording.name(model) for model in leaderboard.ranks["model"][:MOST_IN_GRID]]
    cells: list[list[Cell | None]] = [[None] * len(models) for _ in models]
    outcome = leaderboard.outcome
    units = replace(outcome.units, digits=outcome.units.digits - (len(models) > _ROOMY_UP_TO))
    for gap in leaderboard.gaps.query(f"second < {len(models)}").to_dict("records"):
        for row, column, side in (("first", "second", 1), ("second", "first", -1)):
            cells[gap[row]][gap[column]] = _cell(gap, side, units)
    caption = outcome.words.heat_map.format(
        unit=units.of_gap and f", in{units.of_gap}", level=f"{100 * leaderboard.level:g}%"
    )
    marks = {cell.text[-1] for row in cells for cell in row if cell}
    caption += "".join(f" {mark} {text}" for mark, text in _MARKS.items() if mark in marks)
    if len(leaderboard.ranks) > len(models):
        caption += f" Only the best {len(models)} models are shown."
    return Grid(f"{leaderboard.name}: who beats whom", caption, models, models, cells)


def _cell(gap: dict[str, Any], side: int, units: wording.Units) -> Cell:
    """The gap or, where models meet, the win rate."""
    if "head_to_head" not in gap:
        return Cell(units.gap(side * gap["estimate"]), 4 * side * gap["ahead"], gap["clear"])
    met = span(gap, "head_to_head")
    text = f"{50 + 100 * side * (met.estimate - 0.5):.0f}" if met else wording.NOTHING
    if won := met and (met.lower > 0.5) - (met.upper < 0.5):
        return Cell(text + "†" * (won < 0), 4 * side * won, True)
    return Cell(text + "*" * gap["clear"], 2 * side * gap["ahead"])


def repeats(result: Result) -> Iterator[Curves]:
    """Each statistic against k, for the best few models of the first tasks."""
    tasks = result.repeats["task"].unique()
    shown = result.repeats[result.repeats["task"].isin(tasks[:_MOST_TASKS])]
    grouped = shown.groupby(["task", criteria(shown), "statistic"], sort=False)
    for (task, criterion, statistic), table in grouped:
        best = table.groupby("model")["estimate"].first().nlargest(_MOST_CURVES).index
        table = table[table["model"].isin(best)]
        curves = []
        for model, own in table.groupby("model", sort=False):
            estimate, lower, upper = (
                list(zip(own["k"], own[name], strict=True))
                for name in ("estimate", "lower", "upper")
            )
            curves.append(Curve(wording.name(model), estimate, [*lower, *upper[::-1]]))
        x = Axis(tuple(sorted(table["k"].unique())), "{:.0f}".format, log=True)
        y = even_axis([*table["lower"], *table["upper"]])
        title = statistic + (f" on {wording.name(task)}" if len(tasks) > 1 else "")
        title += wording.for_criterion(criterion)
        yield Curves(title, "Samples (k)", statistic, x, y, curves)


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
