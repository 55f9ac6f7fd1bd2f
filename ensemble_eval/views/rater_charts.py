"""The people who labelled, as charts."""

from typing import Any

from ensemble_eval.auditing import Audit
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Chart, Intervals, Line, span
from ensemble_eval.outcomes import Outcome


def rater_charts(audit: Audit | None, outcome: Outcome) -> dict[str, Chart]:
    """None with one rater."""
    ceiling = _ceiling(audit, outcome) if audit else None
    return {"ceiling": ceiling} if ceiling and ceiling.lines else {}


def _named(row: dict[str, Any], key: str) -> str:
    criterion = row.get("criterion")
    parts = [criterion] * bool(wording.is_named(criterion, "criterion")) + [row[key]]
    return " · ".join(map(wording.name, parts))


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
