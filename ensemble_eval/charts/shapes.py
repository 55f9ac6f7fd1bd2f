"""What a chart shows. The page draws these in HTML and SVG, and ``plots`` in Matplotlib."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import pandas as pd

from ensemble_eval.charts import wording

MOST_IN_GRID = 60
"""Rows or columns of a heat map."""
MOST_LINES = 200
"""Rows of an interval chart."""


class Span(NamedTuple):
    estimate: float
    lower: float
    upper: float


def span(row: Any, figure: str = "estimate") -> Span | None:
    """A table row's figure with its interval, if it has the figure."""
    prefix = "" if figure in ("estimate", "effect") else f"{figure}_"
    value = row.get(figure)
    if pd.isna(value):
        return None
    ends = (row.get(f"{prefix}{end}") for end in ("lower", "upper"))
    return Span(value, *(value if pd.isna(end) else end for end in ends))


@dataclass(frozen=True)
class Axis:
    """Evenly spaced ticks, from one end to the other."""

    ticks: tuple[float, ...]
    label: Callable[[float], str]
    log: bool = False

    def place(self, value: float) -> float:
        """How far along the axis a value lies, in per cent."""
        low, high = self.ticks[0], self.ticks[-1]
        value = min(max(value, low), high)
        share = math.log(value / low, high / low) if self.log else (value - low) / (high - low)
        return round(100 * share, 2)


def even_axis(
    values: Iterable[float], units: wording.Units = wording.SHARES, signed: bool = False
) -> Axis:
    values = list(values) or [0.0, 1.0]
    low, high = min(values), max(values)
    for step in (part * 10.0**power for power in count(-2) for part in (1, 2, 2.5, 5)):
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= 6 and step != 0.025:
            break
    if first == last:
        first, last = (first - 1, last) if last > 0 else (first, last + 1)
    units = replace(units, digits=len(f"{step * units.factor:g}".partition(".")[2]))
    return Axis(
        tuple(step * n for n in range(first, last + 1)), units.gap if signed else units.figure
    )


def money_axis(values: Sequence[float]) -> Axis:
    """Powers of ten. What is free, or nearly so, stands at the left end."""
    paid = [value for value in values if value > 0] or [1.0]
    last = max(math.ceil(math.log10(max(paid))), -1)
    first = min(max(math.floor(math.log10(min(paid))), last - 4, -2), last - 1)
    ticks = tuple(10.0**power for power in range(first, last + 1))
    cut = ticks[0] if min(values) < ticks[0] else None
    return Axis(ticks, lambda value: "≤" * (value == cut) + wording.money(value), log=True)


@dataclass(frozen=True)
class Line:
    """One row of an interval chart."""

    label: str
    span: Span
    raw: Span | None = None
    cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class Intervals:
    """Estimates with their intervals, a row each."""

    title: str
    of: str
    """What the rows are, such as "Model"."""
    measure: str
    level: float
    lines: Sequence[Line]
    columns: tuple[str, ...] = ()
    """The headings of the lines' further cells."""
    signed: bool = False
    """The figures are differences."""
    mark: float | None = None
    """A value to draw a rule at, such as no difference."""
    reach: tuple[float, ...] = ()
    """Further values for the axis to hold, so that several charts can share one."""
    units: wording.Units = wording.SHARES
    note: str = ""

    @cached_property
    def axis(self) -> Axis:
        spans = (part for line in self.lines for part in (line.span, line.raw) if part)
        values = [*self.reach, *(value for part in spans for value in part)]
        values += [] if self.mark is None else [self.mark]
        return even_axis(values, self.units, self.signed)

    @property
    def has_raw(self) -> bool:
        return any(line.raw for line in self.lines)

    def figure(self, value: float) -> str:
        return (self.units.gap if self.signed else self.units.figure)(value)

    def ends(self, part: Span) -> str:
        return f"{self.figure(part.lower).rstrip('%')} to {self.figure(part.upper).rstrip('%')}"


class Cell(NamedTuple):
    text: str
    shade: int
    """From -4 (orange) through 0 (none) to 4 (blue)."""
    bold: bool = False
    detail: str = ""
    """What there is no room for in the cell, such as the figure's interval."""


def shade(value: float, full: float) -> int:
    return round(4 * max(-1.0, min(1.0, value / full)))


@dataclass(frozen=True)
class Grid:
    """A heat map. Every cell also has its figure, so that colour is never all there is."""

    title: str
    caption: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[Cell | None]]


@dataclass(frozen=True)
class Curve:
    label: str
    points: Sequence[tuple[float, float]]
    band: Sequence[tuple[float, float]] = ()
    """The outline of its interval."""


@dataclass(frozen=True)
class Curves:
    """At most five curves, each with a colour and a dash of its own."""

    title: str
    x_title: str
    y_title: str
    x: Axis
    y: Axis
    curves: Sequence[Curve]
    marked: Curve | None = None
    """Points to call attention to."""
    note: str = ""


Chart = Intervals | Grid | Curves
