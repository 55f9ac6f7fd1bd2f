"""A result's gaps, slices and pairs, as charts."""

from dataclasses import replace
from typing import Any

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import (
    Axis,
    Cell,
    Chart,
    Curve,
    Curves,
    Grid,
    Intervals,
    Line,
    Span,
    even_axis,
    span,
)
from ensemble_eval.estimation.boards import Board, counts, line, winners_first
from ensemble_eval.estimation.results import Result, is_corrected, outcome_in

MOST_IN_GRID = 60
_MARKS = {
    "*": "Not clear head to head, but clear from the results against all opponents, so the ranks "
    "count it too.",
    "†": "The winner does worse against all opponents, so the ranks leave these two open.",
    wording.NOTHING: "These two never met.",
}
_ALL_PAIRS_UP_TO, _ROOMY_UP_TO = 4, 16
_MOST_TASKS, _MOST_CURVES = 6, 4


def win_rates(result: Result) -> Intervals:
    """Each pair of models that was compared directly, under the name of its winner."""
    one_task = result.estimates["task"].nunique() == 1
    table = winners_first(result.estimates if one_task else result.averages)
    extras = {"tie": "Ties", "length_controlled": "At equal length"}
    extras = {
        key: title for key, title in extras.items() if key in table and table[key].notna().any()
    }
    lines = [
        line(
            f"{wording.name(row['model_a'])} {row['verb']} {wording.name(row['model_b'])}",
            row,
            is_corrected(result),
            *(wording.percent(row[key]) for key in extras),
            *counts(row),
        )
        for row in table.to_dict("records")
    ]
    title = "Head to head" + ("" if one_task else ", averaged over tasks")
    columns = (*extras.values(), "Pairs", "Labels")
    return Intervals(title, "Result", "Its win rate", result.level, lines, columns, mark=0.5)


def slices(result: Result) -> Intervals:
    outcome = outcome_in(result)
    words = outcome.words
    keys = list(result.slices.columns[: result.slices.columns.get_loc("estimate")])
    keys = [key for key in keys if result.slices[key].nunique(dropna=False) > 1] or keys[-1:]
    lines = [
        line(
            " · ".join(wording.name(row[key], 40) for key in keys),
            row,
            is_corrected(result),
            *counts(row),
        )
        for row in result.slices.dropna(subset="estimate").to_dict("records")
    ]
    of, figure = wording.name(" · ".join(keys)), words.system_figure
    if outcome.has_opponent:
        figure = "Win rate of model_a"
    columns = (f"{words.row.title()}s", "Labels")
    return Intervals("Slices", of, figure, result.level, lines, columns, units=outcome.units)


def gaps(board: Board) -> Intervals:
    """Every gap among a few models. Among many, each model's lead over the next."""
    every = len(board.ranks) <= _ALL_PAIRS_UP_TO
    shown = board.gaps if every else board.gaps.query("second == first + 1")
    lines = [
        Line(
            f"{wording.name(gap.model_a)} over {wording.name(gap.model_b)}",
            Span(gap.estimate, gap.lower, gap.upper),
            cells=("clear" if gap.clear else "unclear",),
        )
        for gap in shown.itertuples()
    ]
    title = f"{board.title}: {'the gaps' if every else 'each model over the next'}"
    units = board.outcome.units
    measure = units.of_gap.strip().title() or "Gap"
    return Intervals(title, "Pair", measure, board.level, lines, ("Verdict",), True, 0.0, (), units)


def who_beats_whom(board: Board) -> Grid:
    """A cell is coloured by the rule that makes the ranks."""
    models = [wording.name(model) for model in board.ranks["model"][:MOST_IN_GRID]]
    cells: list[list[Cell | None]] = [[None] * len(models) for _ in models]
    shown, units = board.gaps.query(f"second < {len(models)}"), board.outcome.units
    units = replace(units, digits=units.digits - (len(models) > _ROOMY_UP_TO))
    for gap in shown.to_dict("records"):
        for row, column, side in (("first", "second", 1), ("second", "first", -1)):
            cells[gap[row]][gap[column]] = (
                _meeting(gap, side)
                if board.outcome.has_opponent
                else Cell(units.gap(side * gap["estimate"]), 4 * side * gap["ahead"], gap["clear"])
            )
    interval = f"{100 * board.level:g}% interval"
    caption = (
        f"The row's lead over the column{units.of_gap and ', in' + units.of_gap}. Bold on colour "
        f"marks a clear gap, whose {interval} leaves out zero. The ranks count these."
    )
    if board.outcome.has_opponent:
        caption = (
            "The row's win rate against the column, head to head, in per cent. Bold on colour "
            f"marks a clear result, whose {interval} leaves out 50. The ranks count these."
        )
        marks = {cell.text[-1] for row in cells for cell in row if cell}
        caption += "".join(f" {mark} {text}" for mark, text in _MARKS.items() if mark in marks)
    if len(board.ranks) > len(models):
        caption += f" Only the best {len(models)} models are shown."
    return Grid(f"{board.title}: who beats whom", caption, models, models, cells)


def _meeting(gap: dict[str, Any], side: int) -> Cell:
    met = span(gap, "head_to_head")
    text = f"{50 + 100 * side * (met.estimate - 0.5):.0f}" if met else wording.NOTHING
    if won := met and (met.lower > 0.5) - (met.upper < 0.5):
        return Cell(text + "†" * (won < 0), 4 * side * won, True)
    return Cell(text + "*" * gap["clear"], 2 * side * gap["ahead"])


def repeats(result: Result) -> list[Chart]:
    """Each statistic against k, for the best few models of the first tasks; then the figures."""
    charts: list[Chart] = []
    tasks = result.repeats["task"].unique()
    shown = result.repeats[result.repeats["task"].isin(tasks[:_MOST_TASKS])]
    for (task, statistic), table in shown.groupby(["task", "statistic"], sort=False):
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
        charts.append(Curves(title, "Samples (k)", statistic, x, y, curves))
    lines = []
    for row in result.repeats.to_dict("records"):
        names = [
            *[row["task"]] * (len(tasks) > 1),
            row["model"],
            f"{row['statistic'][:-1]}{row['k']}",
        ]
        label = " · ".join(wording.name(name, 40) for name in names)
        lines.append(line(label, row, is_corrected(result)))
    figures = Intervals("pass@k and maj@k in figures", "Model", "Estimate", result.level, lines)
    return [*charts, figures] if lines else []
