"""The report: one HTML file that needs nothing else."""

import base64
import datetime
import hashlib
import platform
from collections import Counter
from collections.abc import Iterable
from functools import partial
from importlib import metadata, resources
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Chart, Grid, Intervals
from ensemble_eval.estimation.boards import Board, main_boards
from ensemble_eval.estimation.results import (
    Result,
    is_corrected,
    outcome_in,
    own_estimates,
    row_noun,
)
from ensemble_eval.messages import counted, unticked
from ensemble_eval.run.gate import Gate
from ensemble_eval.run.prospects import step
from ensemble_eval.run.source import Source
from ensemble_eval.views import boards, history, pull_request, rating_charts
from ensemble_eval.views.audit_charts import MOST_CRITERIA, audit_charts, frontier_chart
from ensemble_eval.views.cards import cards
from ensemble_eval.views.conclusion import Conclusion
from ensemble_eval.views.contents import Contents
from ensemble_eval.views.rater_charts import rater_charts
from ensemble_eval.writing import REPORT, SUMMARY, write_whole

# These keep the page under 5 MB, however many answers, models and tasks there are.
_MOST_BYTES = 4_900_000
_MOST_LINES = 200
_LINES_IN_A_SECTION = 1200
_CELLS_AS_A_LINE = 25
_LONGEST_TEXT = 3000
_PLANS_SHOWN = 8
_DISPUTED = Markup("<!--disputed-->")


def write_report(
    source: Source, result: Result, conclusion: Conclusion, gate: Gate | None = None
) -> Path:
    """Write the page and the Markdown summary that end a run, in its folder."""
    contents = Contents(source, result, conclusion, quick=True, gate=gate)
    write_whole(contents.run.path / SUMMARY, pull_request.summary(contents).encode())
    return write_page(contents)


def write_page(contents: Contents, path: str | Path | None = None) -> Path:
    path = contents.run.path / REPORT if path is None else Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, render(contents).encode())
    return path


def render(contents: Contents) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.globals |= {"wording": wording, "counted": counted, "most_lines": _MOST_LINES}
    environment.filters["unticked"] = unticked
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
    assets = {"style": Markup(style), "script": Markup(script), "script_digest": digest}
    page = environment.get_template("report.html.jinja").render(assets | _sections(contents))
    room = _MOST_BYTES - len(page.encode())
    return page.replace(_DISPUTED, _disputed(contents, environment, room))


def _disputed(contents: Contents, environment: jinja2.Environment, room: int) -> str:
    """As many disputes as there is room for beside the other sections."""
    if not (disputes := contents.disputes):
        return ""
    macros: Any = environment.get_template("disputes.html.jinja").module
    shown, cut = [], 0
    for card in cards(disputes, room):
        html = macros.card(card)
        if (room := room - len(html.encode())) < 0:
            break
        shown.append(html)
        cut += sum(text.cut for text in card.texts)
    command = step(contents.source, "", "report", "--export", "csv").command
    kinds, rated = dict(Counter(disputes.kind).most_common()), len(contents.result.scales)
    noun = row_noun(contents.result)
    return str(macros.section(shown, kinds, len(disputes), cut, noun, rated, command))


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return wording.visible(value[:_LONGEST_TEXT])
    return value


def _sections(contents: Contents) -> dict[str, Any]:
    run, result, audit, plan = contents.run, contents.result, contents.audit, contents.plan
    folder, outcome = run.path.resolve().name, run.outcome
    main = main_boards(contents.boards)
    others = [board for board in contents.boards if not any(board is one for one in main)]
    extra = [boards.slices(result)] if len(result.slices) else []
    disputes = contents.disputes

    def gap_charts(board: Board) -> list[Chart]:
        charts: list[Chart] = [boards.who_beats_whom(board)] if len(board.ranks) > 2 else []
        return charts if outcome.has_opponent or board.gaps.empty else [*charts, boards.gaps(board)]

    first_gaps = [chart for board in main[:1] for chart in gap_charts(board)]
    first_gaps += [boards.win_rates(result)] if outcome.has_opponent else []
    return {
        "folder": folder,
        "result": result,
        "outcome": outcome,
        "corrected": is_corrected(result),
        "unchecked": (result.estimates["basis"] == "unchecked").any(),
        "facts": _facts(result),
        "conclusion": contents.conclusion,
        "leaderboards": _fitting((board.chart() for board in [*main, *others]), len(main)),
        "extra": extra,
        "noun": row_noun(result) + "s",
        "own_means": _fitting(rating_charts.own_means(result), 0),
        "shares": _fitting(rating_charts.shares(result), int(len(contents.boards) == 1)),
        "raters": rater_charts(result, audit),
        "repeats": boards.repeats(result),
        "in_order": history.in_order(contents.source, result),
        "changes": contents.changes,
        "quoted": partial(history.quoted, contents.source),
        "gaps": _fitting(
            chain(
                first_gaps, (chart for one in [*main[1:], *others] for chart in gap_charts(one)[:1])
            ),
            len(first_gaps),
        ),
        "audit": audit,
        "audit_charts": audit_charts(audit, outcome) if audit else {},
        "most_criteria": MOST_CRITERIA,
        "plan": plan,
        "frontier": frontier_chart(plan, outcome.units) if plan and len(plan.frontier) else None,
        "plans": _some_plans(contents),
        "disputes": disputes,
        "disputed": _DISPUTED,
        "reasons": contents.reasons,
        "judges": run.judges,
        "stages": run.stages,
        "profile": run.settings.profile,
        "versions": _versions(),
        "date": datetime.date.today().isoformat(),
    }


def _fitting(charts: Iterable[Chart], prominent: int) -> dict[str, Any]:
    """As many charts as a section has room for. The first few are open, and the rest folded."""
    kept: list[Chart] = []
    room, cut = float(_LINES_IN_A_SECTION), False
    for chart in charts:
        if isinstance(chart, Grid):
            room -= len(chart.rows) * (0.5 + len(chart.columns) / _CELLS_AS_A_LINE)
        elif isinstance(chart, Intervals):
            room -= 2 + min(len(chart.lines), _MOST_LINES)
        if cut := room < 0:
            break
        kept.append(chart)
    return {"open": kept[:prominent], "folded": kept[prominent:], "cut": cut}


def _facts(result: Result) -> list[str]:
    table, criteria = own_estimates(result), own_estimates(result).filter(["criterion"]).nunique()
    models = table[list(outcome_in(result).systems)].stack().nunique()
    return [
        counted(models, "model"),
        counted(table["task"].nunique(), "task"),
        *(f"{count} criteria" for count in criteria if count > 1),
        counted(int(table["answers"].sum()), row_noun(result)),
        counted(len(result.judges), "judge"),
        f"{int(table['labels'].sum()):,} labelled",
    ]


def _some_plans(contents: Contents) -> list[dict[str, Any]]:
    """A few points spread along the frontier, always with the chosen one."""
    if contents.plan is None:
        return []
    chosen = contents.plan.chosen or {}
    points = [
        point | {"chosen": all(point[key] == chosen.get(key) for key in ("cost", "width"))}
        for point in contents.plan.frontier.to_dict("records")
    ]
    step = max(1, -(-len(points) // _PLANS_SHOWN))
    return [point for place, point in enumerate(points) if place % step == 0 or point["chosen"]]


def _versions() -> dict[str, str]:
    packages = ("ensemble-eval", "numpyro", "jax", "numpy", "pandas")
    return {name: metadata.version(name) for name in packages} | {
        "Python": platform.python_version()
    }
