"""What only ratings have: shares of each level, and judges' own scales."""

from collections.abc import Iterator

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Cell, Grid, shade
from ensemble_eval.estimation.boards import heading
from ensemble_eval.estimation.results import Result
from ensemble_eval.views.boards import MOST_IN_GRID


def _parts(table: pd.DataFrame, result: Result) -> Iterator[tuple[str, pd.DataFrame]]:
    tasks = result.estimates["task"].nunique()
    for (criterion, task), own in table.groupby(["criterion", "task"], sort=False):
        yield heading(criterion, task, tasks), own


def _grid(title: str, caption: str, cells: pd.DataFrame) -> Grid:
    shown = cells.iloc[:MOST_IN_GRID, :MOST_IN_GRID]
    if shown.shape != cells.shape:
        caption += f" Only the first {MOST_IN_GRID} rows and columns are shown."
    rows, columns = ([wording.name(name) for name in axis] for axis in shown.axes)
    lines = [[x if isinstance(x, Cell) else None for x in row] for row in shown.to_numpy()]
    return Grid(title, caption, rows, columns, lines)


def shares(result: Result) -> Iterator[Grid]:
    caption = (
        "The share of each model's answers that people would rate at or above a level, in per "
        f"cent, with its {100 * result.level:g}% interval."
    )
    for title, own in _parts(result.shares.dropna(subset="estimate"), result):
        cells = [
            Cell(f"{100 * mid:.0f} ({100 * low:.0f}–{100 * high:.0f})", shade(mid, 1.0))
            for mid, low, high in own[["estimate", "lower", "upper"]].to_numpy()
        ]
        table = pd.Series(cells, pd.MultiIndex.from_frame(own[["model", "level"]])).unstack()
        best = own.groupby("model")["estimate"].mean().sort_values(ascending=False, kind="stable")
        table = table.loc[best.index].rename(columns="{:g} or more".format)
        yield _grid(f"{title}: the share at each level", caption, table)


def own_means(result: Result) -> Iterator[Grid]:
    """Where there is no estimate, the judges' own figures are all that there is to show."""
    if result.scales.empty:
        return
    keys = ["task", "criterion", "model"]
    unknown = result.estimates.loc[result.estimates["estimate"].isna(), keys]
    caption = (
        "These are not ratings on your scale, and nothing has checked them. Compare them only "
        "down a column."
    )
    for title, own in _parts(result.judge_scores.merge(unknown).dropna(subset="score"), result):
        table = own.pivot_table("score", "model", "judge", sort=False)
        cells = table.map(
            lambda mean: Cell(f"{mean:,.{3 * (abs(mean) < 100)}f}", 0), na_action="ignore"
        )
        yield _grid(f"{title}: each judge's own mean", caption, cells)
