"""The people who labelled, as charts."""

from typing import Any

from ensemble_eval.auditing import Audit
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Chart, Intervals, Line, span
from ensemble_eval.estimation.results import Result, outcome_in
from ensemble_eval.outcomes import Outcome


def rater_charts(result: Result, audit: Audit | None) -> dict[str, Chart]:
    """None with one rater."""
    charts = {
        "raters": _leans(result),
        "ceiling": _ceiling(audit, outcome_in(result)) if audit else None,
    }
    return {name: chart for name, chart in charts.items() if chart and chart.lines}


def _named(row: dict[str, Any], key: str) -> str:
    criterion = row.get("criterion")
    parts = [criterion] * bool(wording.is_named(criterion, "criterion")) + [row[key]]
    return " · ".join(map(wording.name, parts))


def _leans(result: Result) -> Intervals:
    outcome, table = outcome_in(result), result.raters.rename(columns={"lean": "estimate"})
    table = table.sort_values([*outcome.facets, "estimate"], kind="stable")
    units = outcome.units
    lines = [
        Line(
            _named(row, "rater"),
            lean,
            cells=(f"{row['labels']:,.0f}", f"{row['shared']:,.0f}", units.figure(row["noise"])),
        )
        for row in table.to_dict("records")
        if (lean := span(row))
    ]
    title = f"Each rater's lean, {outcome.words.severity}"
    columns = ("Labels", "Shared with another", "Noise")
    return Intervals(
        title,
        "Rater",
        f"Lean{units.of_gap and ', points'}",
        result.level,
        lines,
        columns,
        True,
        0.0,
        (),
        units,
    )


def _ceiling(audit: Audit, outcome: Outcome) -> Intervals:
    rising = [True] * len(outcome.facets) + [False]
    table = audit.ceiling.sort_values(
        [*outcome.facets, "agreement"], ascending=rising, kind="stable"
    )
    metric = measures_of(outcome).metric
    measure, units = metric.name.capitalize(), metric.units
    lines = []
    for row in table.to_dict("records"):
        if (own := span(row, "agreement")) and (gap := span(row, "gap")):
            cells = units.figure(row["person"]), "{} ({} to {})".format(*map(units.gap, gap))
            lines.append(Line(_named(row, "judge"), own, cells=cells))
    title = f"{measure} with one person: each judge beside a second person"
    columns = ("A second person", "The judge less that person")
    return Intervals(title, "Judge", measure, audit.level, lines, columns, units=units)
