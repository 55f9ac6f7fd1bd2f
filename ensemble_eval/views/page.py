"""The report: one HTML file that needs nothing else."""

import base64
import datetime
import hashlib
import platform
from collections.abc import Iterable
from functools import partial
from importlib import metadata, resources
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from ensemble_eval.auditing.results import by_criterion
from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import MOST_LINES, Chart, Grid, Intervals
from ensemble_eval.charts.tables import Table
from ensemble_eval.labels.page.document import chat_style
from ensemble_eval.leaderboards import is_corrected
from ensemble_eval.messages import counted, unticked
from ensemble_eval.run.alarms import latest
from ensemble_eval.run.power import row_noun, step
from ensemble_eval.views import gaps, plots
from ensemble_eval.views.audit_charts import (
    MOST_CRITERIA,
    audit_charts,
    frontier_chart,
    rater_charts,
)
from ensemble_eval.views.cards import cards, whole
from ensemble_eval.views.listed import listed, listed_as_judged
from ensemble_eval.views.summary import summary
from ensemble_eval.views.view import View
from ensemble_eval.writing import REPORT, SUMMARY, write_whole

# These keep the page under 5 MB, however many answers, models and tasks there are.
_MOST_BYTES = 4_900_000
_MOST_BYTES_LISTED = 1_500_000
_MOST_CHANGES_LISTED = 24
_LINES_IN_A_SECTION = 1200
_CELLS_AS_A_LINE = 25
_LONGEST_TEXT = 3000
_PLANS_SHOWN = 8
_DISPUTED = Markup("<!--disputed-->")


def write_report(view: View) -> Path:
    """Write the page and the Markdown summary that end a run, in its folder."""
    if not view.unstored_gate:
        write_whole(view.run.path / SUMMARY, summary(view).encode())
    return write_page(view)


def write_page(view: View, path: str | Path | None = None) -> Path:
    path = view.run.path / REPORT if path is None else Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, render(view).encode())
    return path


def render(view: View) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.globals |= {"wording": wording, "counted": counted, "most_lines": MOST_LINES}
    environment.filters |= {"unticked": unticked, "whole": whole}
    environment.tests |= {
        "intervals": lambda chart: isinstance(chart, Intervals),
        "grid": lambda chart: isinstance(chart, Grid),
    }
    style, script = (
        resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
        for name in ("report.css", "report.js")
    )
    # The browser is told to run this script and no other, and to fetch nothing.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assets = {
        "style": Markup(style + chat_style()),
        "script": Markup(script),
        "script_digest": digest,
    }
    environment.globals["listed"] = partial(_listed, view, environment)
    page = environment.get_template("report.html.jinja").render(assets | _sections(view))
    room = _MOST_BYTES - len(page.encode())
    return page.replace(_DISPUTED, _disputed(view, environment, room))


def _disputed(view: View, environment: jinja2.Environment, room: int) -> str:
    """As many disputes as there is room for beside the other sections."""
    if not (disputes := view.disputes):
        return ""
    macros: Any = environment.get_template("disputes.html.jinja").module
    shown, cut = [], 0
    for card in cards(disputes, room):
        html = macros.card(card)
        if (room := room - len(html.encode())) < 0:
            break
        shown.append(html)
        cut += card.cuts
    command = step(view.source, "", "report", "--export", "csv").command
    kinds, noun = disputes.counts, row_noun(view.source)
    note = view.outcome.words.disputes_note
    return str(macros.section(shown, kinds, len(disputes), cut, noun, note, command))


def _listed(view: View, environment: jinja2.Environment, questions: pd.DataFrame) -> list[Markup]:
    """The first of some changes or new failures, as many as fit this list's share of the room."""
    macros: Any = environment.get_template("disputes.html.jinja").module
    lists = [
        view.new_failures,
        view.unsupported,
        *(rows for one in view.changes[:_MOST_CHANGES_LISTED] for _, rows in one.sides),
    ]
    if not any(questions is rows for rows in lists):
        return []
    room = _MOST_BYTES_LISTED // max(1, sum(len(rows) > 0 for rows in lists if rows is not None))
    shown = []
    for row in (listed_as_judged if questions is view.unsupported else listed)(
        view.source, questions
    ):
        html = macros.question(row)
        if (room := room - len(html.encode())) < 0:
            break
        shown.append(html)
    return shown


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return wording.visible(value[:_LONGEST_TEXT])
    return value


def _sections(view: View) -> dict[str, Any]:
    run, result, audit, plan = view.run, view.result, view.audit, view.plan
    outcome, tables = view.outcome, view.tables
    first_gaps = gaps.first_charts(view)
    raters = tables.raters()
    return {
        "folder": run.path.resolve().name,
        "result": result,
        "outcome": outcome,
        "corrected": is_corrected(result),
        "exact": (result.estimates["basis"] == "exact").all(),
        "unchecked": (result.estimates["basis"] == "unchecked").any(),
        "facts": _facts(view),
        "counts": view.counts,
        "gate": view.gate,
        "conclusion": view.conclusion,
        "failures": view.other_failures,
        "warnings": view.warnings,
        "trend": list(zip(view.trend_charts(), _charts(view.trend_tables()), strict=True)),
        "new_failures": view.new_failures,
        "alarmed": len(result.trend) and latest(result.trend)["alarm"].any(),
        "baseline": _charts([view.against_baseline]),
        "leaderboards": _leaderboards(view),
        "next_battles": view.next_battles(MOST_LINES),
        "slices": _fitting((table.chart() for table in tables.slices()), 0),
        "questions": [one for one in map(outcome.scale_of, outcome.criteria) if one.yes],
        "noun": row_noun(view.source) + "s",
        "own_means": _fitting(view.own_means(), 0),
        "shares": _fitting(view.shares(), int(len(view.leaderboards) == 1)),
        "raters": [*_charts([raters]), *rater_charts(audit, outcome).values()],
        "repeats": plots.repeats(result),
        "repeats_tables": _charts(tables.repeats()),
        "in_order": _charts(view.in_order()),
        "losses": view.losses,
        "unsupported": view.unsupported,
        "changes": view.changes,
        "gaps": _fitting(chain(first_gaps, gaps.further_charts(view)), len(first_gaps)),
        "checks": view.checks,
        "audit": audit,
        "audit_charts": audit_charts(audit, outcome) if audit else {},
        "audited_criteria": (MOST_CRITERIA, len(by_criterion(audit)) if audit else 0),
        "plan": plan,
        "frontier": frontier_chart(plan, outcome.units) if plan and len(plan.frontier) else None,
        "plans": _some_plans(view),
        "disputes": view.disputes,
        "disputed": _DISPUTED,
        "reasons": view.reasons,
        "judges": run.judges,
        "stages": run.stages,
        "profile": run.settings.profile,
        "versions": _versions(),
        "date": datetime.date.today().isoformat(),
    }


def _charts(tables: Iterable[Table | None]) -> list[Chart]:
    return [table.chart() for table in tables if table]


def _fitting(charts: Iterable[Chart], prominent: int) -> dict[str, Any]:
    """As many charts as a section has room for. The first few are open, and the rest folded."""
    kept: list[Chart] = []
    room, cut = float(_LINES_IN_A_SECTION), False
    for chart in charts:
        if isinstance(chart, Grid):
            room -= len(chart.rows) * (0.5 + len(chart.columns) / _CELLS_AS_A_LINE)
        elif isinstance(chart, Intervals):
            room -= 2 + min(len(chart.lines), MOST_LINES)
        if cut := room < 0:
            break
        kept.append(chart)
    return {"open": kept[:prominent], "folded": kept[prominent:], "cut": cut}


def _facts(view: View) -> list[str]:
    counts = view.counts
    return [
        counted(counts["models"], "model"),
        counted(counts["tasks"], "task"),
        *[f"{counts['criteria']} criteria"] * (counts["criteria"] > 1),
        counted(counts["rows"], row_noun(view.source)),
        counted(counts["judges"], "judge"),
        f"{counts['labelled']:,} labelled",
    ]


def _leaderboards(view: View) -> dict[str, Any]:
    """One model's figures on several tasks make one chart for each criterion."""
    shown = [*view.main * (not view.has_its_score_in_the_headline), *view.others]
    groups, prominent = [[one] for one in shown], len(view.main)
    if view.counts["models"] == 1:
        alike = groupby(shown, lambda one: (one.criterion, one.task is None))
        groups, prominent = [list(own) for _, own in alike], len(shown)
    tables = (
        view.tables.ranking(
            own, f"Each task{wording.for_criterion(own[0].criterion)}" * (len(own) > 1)
        )
        for own in groups
    )
    return _fitting((table.chart() for table in tables), prominent)


def _some_plans(view: View) -> list[dict[str, Any]]:
    """A few points spread along the frontier, always with the chosen one."""
    if view.plan is None:
        return []
    chosen = view.plan.chosen or {}
    points = [
        point | {"chosen": all(point[key] == chosen.get(key) for key in ("cost", "width"))}
        for point in view.plan.frontier.to_dict("records")
    ]
    step = max(1, -(-len(points) // _PLANS_SHOWN))
    return [point for place, point in enumerate(points) if place % step == 0 or point["chosen"]]


def _versions() -> dict[str, str]:
    packages = ("ensemble-eval", "numpyro", "jax", "numpy", "pandas")
    return {name: metadata.version(name) for name in packages} | {
        "Python": platform.python_version()
    }
