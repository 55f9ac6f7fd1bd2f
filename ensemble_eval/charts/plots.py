"""Charts as Matplotlib figures. No window opens, and no global setting changes."""

import io
import textwrap
import warnings

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import MOST_LINES, Chart, Curves, Grid, Intervals

# Okabe and Ito's colours, which stay apart for the colour-blind. Shapes and dashes differ too.
_BLUE, _GREY, _RULE, _ALARM = "#0072b2", "#6b7280", "#e3e6ea", "#c62828"
_CURVES = ((_BLUE, "-"), ("#d55e00", "--"), ("#009e73", "-."), ("#cc79a7", ":"), (_GREY, ":"))
_WIDEST_NOTE = 80


class _Plot(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure without pyplot."""
        return as_bytes(self, "png")


def draw(*charts: Chart) -> Figure:
    """The charts, one above another."""
    widths, heights = zip(*map(_inches, charts), strict=True)
    with rc_context({"text.usetex": False, "font.size": 9}):
        figure = _Plot(figsize=(max(widths), sum(heights)), layout="constrained")
        column = figure.subplots(len(charts), squeeze=False, height_ratios=heights)[:, 0]
        for axes, chart in zip(column, charts, strict=True):
            axes.set_title(_literal(chart.title), loc="left", fontweight="bold")
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
            if isinstance(chart, Intervals):
                _intervals(axes, chart)
            elif isinstance(chart, Grid):
                _grid(axes, chart)
            else:
                _curves(axes, chart)
    return figure


def as_bytes(figure: Figure, form: str) -> bytes:
    """The figure as ``png`` or ``svg``. An SVG keeps its text, so the viewer's fonts draw it."""
    data = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(
            data, format=form, dpi=150, metadata={"Date": None} if form == "svg" else None
        )
    return data.getvalue()


def _literal(text: str) -> str:
    """Matplotlib would read what stands between two dollar signs as maths."""
    return text.replace("$", r"\$")


def _label_below(axes: Axes, title: str, note: str) -> None:
    axes.set_xlabel(_literal("\n".join([title, *textwrap.wrap(note, _WIDEST_NOTE)])))


def _inches(chart: Chart) -> tuple[float, float]:
    def room(labels: list[str]) -> float:
        return 0.075 * max(map(len, labels), default=0)

    if isinstance(chart, Intervals):
        lines = chart.lines[:MOST_LINES]
        return 6.5 + room([line.label for line in lines]), 1.4 + 0.32 * len(lines)
    if isinstance(chart, Grid):
        width = max(4.5, 1 + 0.42 * len(chart.columns)) + room([*chart.rows])
        return width, 1 + 0.3 * len(chart.rows) + 0.75 * room([*chart.columns])
    return 7.0, 4.2


def _intervals(axes: Axes, chart: Intervals) -> None:
    lines = chart.lines[:MOST_LINES]
    level = f"{100 * chart.level:g}% interval"
    places = np.arange(len(lines))
    estimate, lower, upper = np.transpose([line.span for line in lines])
    above = places - 0.14 * chart.has_raw
    axes.hlines(above, lower, upper, color=_BLUE, linewidth=2.4)
    axes.plot(estimate, above, "o", color=_BLUE, label="estimate", clip_on=False)
    if chart.has_raw:
        estimate, lower, upper = np.transpose([line.raw or (np.nan,) * 3 for line in lines])
        axes.hlines(places + 0.2, lower, upper, color=_GREY, linewidth=1)
        axes.plot(
            estimate,
            places + 0.2,
            "D",
            color=_GREY,
            mfc="white",
            ms=4,
            label="raw vote",
            clip_on=False,
        )
    if chart.mark is not None:
        axes.axvline(chart.mark, color=_GREY, linewidth=0.8)
    ticks = chart.axis.ticks
    axes.set_xticks(ticks, [chart.axis.label(tick) for tick in ticks])
    axes.set_yticks(range(len(lines)), [_literal(line.label) for line in lines])
    axes.set(xlim=(ticks[0], ticks[-1]), ylim=(len(lines) - 0.4, -0.6))
    cut = wording.only(len(lines), len(chart.lines), "rows")
    _label_below(axes, f"{chart.measure}, with {level}", wording.joined(chart.note, cut))
    axes.grid(axis="x", color=_RULE)
    figures = axes.secondary_yaxis("right")
    ranked = chart.columns[:1] == ("Rank",)
    figures.set_yticks(
        range(len(lines)),
        [
            f"{chart.figure(line.span.estimate)} ({chart.ends(line.span)})"
            + (f", rank {line.cells[0]}" if ranked else "")
            for line in lines
        ],
    )
    for side, spine in ((axes, "left"), (figures, "right")):
        side.tick_params(axis="y", length=0, pad=6)
        side.spines[spine].set_visible(False)
    if chart.has_raw:
        axes.legend(
            loc="lower left", bbox_to_anchor=(0.68, 1), ncols=2, frameon=False, borderaxespad=0
        )


def _grid(axes: Axes, chart: Grid) -> None:
    shades = [[cell.shade if cell else np.nan for cell in row] for row in chart.cells]
    # The range is wider than the shades, so that black text can be read on every cell.
    axes.pcolormesh(shades, cmap="RdBu", vmin=-8, vmax=8, edgecolors="white", linewidth=1)
    for y, row in enumerate(chart.cells):
        for x, cell in enumerate(row):
            if cell:
                weight = "bold" if cell.bold else "normal"
                axes.text(
                    x + 0.5,
                    y + 0.5,
                    cell.text,
                    ha="center",
                    va="center",
                    size=8,
                    weight=weight,
                    in_layout=False,
                )
    columns, rows = ([_literal(name) for name in names] for names in (chart.columns, chart.rows))
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=45, ha="right")
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.set_xlabel(chart.caption, wrap=True, size=8)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _curves(axes: Axes, chart: Curves) -> None:
    drawn = []
    for curve, (colour, dash) in zip(chart.curves, _CURVES, strict=False):
        x, y = np.transpose(curve.points)
        x, marker = np.maximum(x, chart.x.ticks[0]), "o" * (len(x) == 1)
        drawn += axes.plot(x, y, color=colour, linestyle=dash, marker=marker)
        if curve.band:
            axes.fill(*np.transpose(curve.band), color=colour, alpha=0.12, linewidth=0)
    if chart.marked:
        x, y = np.transpose(chart.marked.points)
        drawn += axes.plot(x, y, "o", color=_ALARM, markersize=9, clip_on=False)
    axes.set_xscale("log" if chart.x.log else "linear")
    axes.minorticks_off()
    for axis, scale in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        axis.set_ticks(scale.ticks, [_literal(scale.label(tick)) for tick in scale.ticks])
    axes.set_ylabel(chart.y_title)
    _label_below(axes, chart.x_title, chart.note)
    axes.grid(color=_RULE)
    named = filter(None, [*chart.curves, chart.marked])
    axes.legend(drawn, [_literal(curve.label) for curve in named], frameon=False)
