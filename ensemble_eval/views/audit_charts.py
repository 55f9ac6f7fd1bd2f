"""The audit and the cost plan, as charts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd

from ensemble_eval.auditing import Audit
from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import (
    MOST_IN_GRID,
    Cell,
    Chart,
    Curve,
    Curves,
    Grid,
    Intervals,
    Line,
    even_axis,
    money_axis,
    shade,
    span,
)
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.outcomes import Outcome
from ensemble_eval.planning import Plan
from ensemble_eval.views.audit import ACCURACY, HABITS, RATES, AuditView, Measure

_MOST_CURVES = 6
MOST_CRITERIA = 12
_PLAIN = wording.RATINGS


def audit_charts(audit: Audit, outcome: Outcome) -> dict[str, dict[str, Chart]]:
    """For each criterion, the charts that it has figures for, by the name that their files get."""
    found = {}
    parts = AuditView(audit, outcome).by_criterion() if len(audit.judges) else {}
    for criterion, part in list(parts.items())[:MOST_CRITERIA]:
        scale = outcome.scale_of(criterion)
        charts = {
            "judges": _agreement(part),
            "comparisons": _comparisons(part),
            **_calibration_curves(part, scale),
            "biases": _biases(part),
            "damage": _bias_effects(part, scale),
            "agreement-by-model": _by_model(part),
            "shared-errors": _shared_errors(part.audit),
            "format-failures": _format_failures(part),
        }
        found[criterion] = {name: chart for name, chart in charts.items() if chart}
    return {criterion: charts for criterion, charts in found.items() if charts}


def rater_charts(audit: Audit | None, outcome: Outcome) -> dict[str, Chart]:
    """None with one rater."""
    if audit is None or audit.ceiling.empty:
        return {}
    ceiling = AuditView(audit, outcome).ceiling()
    return {"ceiling": ceiling.chart()} if len(ceiling) else {}


def _agreement(part: AuditView) -> Intervals | None:
    first, *shown = part.main
    shown += [one for one in part.telling([*ACCURACY, *HABITS]) if not one.detail]
    lines = [
        Line(wording.name(row["judge"]), ends, cells=tuple(_cell(row, one) for one in shown))
        for row in part.judges.to_dict("records")
        if (ends := span(row, first.key))
    ]
    measure, units = first.heading.capitalize(), part.metric.units
    title = f"{measure} with {part.against}"
    columns = tuple(one.heading[0].upper() + one.heading[1:] for one in shown)
    chart = Intervals(title, "Judge", measure, part.audit.level, lines, columns, units=units)
    bare = part.judges["judge"][part.judges[first.key].isna()].tolist()
    note = f"It cannot be measured for {wording.names(bare, last='or')}." * bool(bare)
    return replace(chart, note=note) if lines else None


def _cell(row: Mapping[str, float], measure: Measure) -> str:
    if measure in RATES and (ends := span(row, measure.key)):
        return "{} ({} to {})".format(*map(measure.write, ends))
    return measure.write(row[measure.key])


def _comparisons(part: AuditView) -> Intervals | None:
    if part.audit.comparisons.empty:
        return None
    table = part.comparisons(len(part.judges))
    return table.chart() if len(table) else None


def _biases(part: AuditView) -> Intervals | None:
    # Shared errors are a correlation, not a number of points.
    lines = [
        Line(wording.name(row["sentence"].partition(": ")[0], 100), ends)
        for row in part.biases.to_dict("records")
        if (ends := span(row, "effect"))
    ]
    chart = Intervals("The size of each bias", "Bias", "Points", part.audit.level, lines)
    return replace(chart, signed=True, mark=0.0, units=part.units) if lines else None


def _grid(
    table: pd.DataFrame,
    keys: tuple[str, str],
    value: str,
    cell: Callable[[float], Cell],
    title: str,
    caption: str,
) -> Grid | None:
    """``table`` has one row for each cell."""
    if table[value].isna().all():
        return None
    rows = table[keys[0]].unique()
    columns = rows if keys[1] == "other" else table[keys[1]].unique()
    whole = table.set_index(list(keys))[value].unstack().reindex(index=rows, columns=columns)
    shown = whole.iloc[:MOST_IN_GRID, :MOST_IN_GRID]
    if shown.shape != whole.shape:
        caption += f" Only the first {MOST_IN_GRID} rows and columns are shown."
    cells = [[None if pd.isna(x) else cell(x) for x in row] for row in shown.to_numpy()]
    down, across = ([wording.name(name) for name in axis] for axis in shown.axes)
    return Grid(title, caption, down, across, cells)


def _in_a_cell(units: wording.Units) -> wording.Units:
    """To a hundredth, or to a whole per cent with no mark."""
    return replace(units, digits=2 - round(math.log10(units.factor)), mark="")


def _bias_effects(part: AuditView, scale: Criterion) -> Grid | None:
    effects, units = part.audit.average_damage, _in_a_cell(part.units)
    width = scale.high - scale.low
    tasks = ", averaged over all its tasks" * bool((effects["tasks"] > 1).any())
    is_full = effects["shift"].count() == effects["model"].nunique() * effects["judge"].nunique()
    blank = (
        f" A blank is where the judge left out over a tenth of the rows{' of a task' * bool(tasks)}"
        f"{', or rates on a scale of its own' * (not part.judges['on_scale'].all())}."
    )
    return _grid(
        effects,
        ("model", "judge"),
        "shift",
        lambda shift: Cell(units.gap(shift), shade(shift, 0.2 * width)),
        "If you believed one judge",
        "Points by which each judge alone would put a model above (+) or below (−) its estimate"
        f"{tasks}.{blank * (not is_full)}",
    )


def _by_model(part: AuditView) -> Grid | None:
    if part.audit.by_model["model"].nunique() < 2:
        return None
    metric, units = part.metric, _in_a_cell(part.metric.units)
    mark = f" ({metric.units.mark})" if metric.units.mark else ""
    return _grid(
        part.audit.by_model,
        ("model", "judge"),
        "agreement",
        lambda share: Cell(units.figure(share), shade(share - 1, 1 - metric.chance)),
        "Agreement by model",
        f"Each judge's {metric.name}{mark} with {part.against} on each model.",
    )


def _shared_errors(audit: Audit) -> Grid | None:
    pairs = audit.shared_errors
    return _grid(
        pd.concat([pairs, pairs.rename(columns={"judge": "other", "other": "judge"})]),
        ("judge", "other"),
        "correlation",
        lambda value: Cell(_PLAIN.figure(value), shade(-value, 1.0)),
        "Shared mistakes",
        "The correlation of two judges' errors. Near 1, the second judge adds little.",
    )


def _format_failures(part: AuditView) -> Grid | None:
    return _grid(
        part.format_failures,
        ("model", "judge"),
        "rate",
        lambda share: Cell(f"{100 * share:.1f}", shade(-share, 1.0)),
        "Format failures",
        "The share of each model's responses, in per cent, in which a judge found no answer.",
    )


def _calibration_curves(part: AuditView, scale: Criterion) -> dict[str, Chart]:
    """For the best judges: what the reference gives where the judge gives so much."""
    low, high, units = scale.low, scale.high, part.units
    charts: dict[str, Chart] = {}
    found = [curve for curve in part.curves() if len(curve[-1]) > 1]
    for judge, on_scale, own in found[:_MOST_CURVES]:
        mean, lower, upper = (
            list(zip(own["stated"], own[name].fillna(end), strict=True))
            for name, end in (("observed", low), ("observed_lower", low), ("observed_upper", high))
        )
        curves = [Curve("observed", mean, [*lower, *upper[::-1]])]
        x = y = even_axis([low, high], units)
        across = "What the judge gives"
        if on_scale:
            curves.append(Curve("if they agreed", [(low, low), (high, high)]))
        else:
            x, across = even_axis(own["stated"], _PLAIN), f"{across}, on its own scale"
        chart = Curves(wording.name(judge), across, f"Mean of {part.against}", x, y, curves)
        if len(charts) + 1 == _MOST_CURVES:
            chart = replace(chart, note=wording.only(_MOST_CURVES, len(found), "judges' curves"))
        charts[f"curve-{len(charts) + 1}"] = chart
    return charts


def frontier_chart(plan: Plan, units: wording.Units) -> Curves:
    parts = [("best plan", plan.frontier), *plan.baselines.groupby("name", sort=False)]
    curves = [
        Curve(label, sorted(zip(part["cost"], part["width"] / 2, strict=True)))
        for label, part in parts
        if len(part)
    ]
    costs, margins = zip(*(point for curve in curves for point in curve.points), strict=True)
    x, y = money_axis(costs), even_axis([0.0, *margins], units)
    return Curves("What a narrower interval costs", "Cost", "Margin of error (±)", x, y, curves)
