"""A table of estimates with their intervals, which each medium draws in its own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Intervals, Line, Span, span

RANK = "rank"
_LONGEST_PART = 40


@dataclass(frozen=True)
class Figures:
    """A column in its table's units."""

    spans: Sequence[Span | None]
    with_interval: bool = False
    signed: bool = False
    """They are differences."""

    @classmethod
    def of(cls, rows: pd.DataFrame, name: str, *, with_interval: bool = False) -> "Figures":
        return cls([span(row, name) for row in rows.to_dict("records")], with_interval)


Column = Sequence[str] | Figures


@dataclass(frozen=True, kw_only=True)
class Table:
    title: str
    names: Mapping[str, Sequence[str]]
    """The columns that say what each row is."""
    measure: str
    """What is estimated, as a heading."""
    estimates: Figures
    level: float
    units: wording.Units
    raw: Figures | None = None
    """The judges' vote, as it stands."""
    corrected: bool = False
    """The estimates allow for the judges' errors, so they differ from the raw vote."""
    columns: Mapping[str, Column] = field(default_factory=dict)
    details: Mapping[str, Column] = field(default_factory=dict)
    """Further columns, for where there is room."""
    judges: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each judge's own figure."""
    signed: bool = False
    """The estimates are differences."""
    mark: float | None = None
    """A value to draw a rule at, such as no difference."""
    reach: tuple[float, ...] = ()
    """Further values for the axis to hold, so that several charts can share one."""
    whole: bool = False
    """Every row is shown, where another table would be cut short."""
    note: str = ""
    """What to know in order to read it."""
    details_note: str = ""
    """The same for its ``details``."""

    def __len__(self) -> int:
        return len(self.estimates.spans)

    @property
    def interval(self) -> str:
        """The heading of the intervals."""
        return f"{100 * self.level:g}% interval"

    @property
    def heading(self) -> str:
        """The heading of the estimates, with the unit of a difference."""
        unit = self.units.of_gap if self.signed else ""
        return f"{self.measure},{unit}" if unit else self.measure

    def written(self, columns: Mapping[str, Column]) -> dict[str, Sequence[str]]:
        """These columns as text, in the units in which people speak of the figures."""

        def text(one: Span | None, column: Figures) -> str:
            if one is None:
                return wording.NOTHING
            write = self.units.gap if column.signed else self.units.figure
            if not column.with_interval:
                return write(one.estimate)
            return "{} ({} to {})".format(*map(write, one))

        return {
            heading: [text(one, column) for one in column.spans]
            if isinstance(column, Figures)
            else column
            for heading, column in columns.items()
        }

    def chart(self) -> Intervals:
        """The rows that have an estimate, as an interval plot."""
        columns = self.written({**self.columns, **self.details})
        headings = sorted(columns, key=lambda heading: heading != RANK)
        raw = self.raw.spans if self.raw and self.corrected else [None] * len(self)
        most = (_LONGEST_PART,) if len(self.names) > 1 else ()
        labels = [
            " · ".join(wording.name(names[row], *most) for names in self.names.values())
            for row in range(len(self))
        ]
        bare = [label for label, one in zip(labels, self.estimates.spans, strict=True) if not one]
        absent = f"There is no estimate for {wording.names(bare, last='or')}." * bool(bare)
        lines = [
            Line(
                labels[row],
                estimate,
                raw[row],
                tuple(columns[heading][row] for heading in headings),
            )
            for row, estimate in enumerate(self.estimates.spans)
            if estimate
        ]
        return Intervals(
            title=self.title,
            of=_capital(wording.name(" · ".join(self.names))),
            measure=_capital(self.heading),
            level=self.level,
            lines=lines,
            columns=tuple(map(_capital, headings)),
            signed=self.signed,
            mark=self.mark,
            reach=self.reach,
            units=self.units,
            note=wording.joined(self.note, self.details_note, absent),
        )


def _capital(heading: str) -> str:
    return heading[:1].upper() + heading[1:]
