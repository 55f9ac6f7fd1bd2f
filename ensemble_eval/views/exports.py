"""A report's tables as CSV, Markdown and LaTeX, and its plots as SVG and PNG."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Chart
from ensemble_eval.views import plots
from ensemble_eval.views.audit_charts import audit_charts, frontier_chart, rater_charts
from ensemble_eval.views.listed import with_texts
from ensemble_eval.views.view import View
from ensemble_eval.writing import safe_csv, write_whole

_MARKDOWN = re.compile(r"[\\`*\[\]|~$!#@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        **{mark: "{" + mark + "}" for mark in "[]*`"},  # which \\ and ligatures would take up
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def _cell(value: object, number: str) -> str:
    if isinstance(value, list | tuple):
        return " | ".join(_cell(part, number) for part in value)
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        # Prices of a row can be far below the third decimal place.
        return format(value, ".2g" if 0 < value < 5e-4 and number == ".3f" else number)
    return str(value)


def _rows(table: pd.DataFrame, number: str) -> list[list[str]]:
    whole = [name for name in table if re.search("(^|_)rank(_|$)", str(name))]
    table = table.astype(
        {
            name: "Int64"
            for name in whole
            if table[name].dtype == float and (table[name].dropna() % 1 == 0).all()
        }
    )
    lines = [table.columns, *table.astype(object).itertuples(index=False)]
    return [[_cell(value, number) for value in line] for line in lines]


def _one_line(table: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    rows = _rows(table, ".3f")
    return [[escape(" ".join(wording.visible(cell).split())) for cell in row] for row in rows]


def _is_number(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]


def to_csv(table: pd.DataFrame) -> bytes:
    """CSV in which a spreadsheet runs nothing."""
    return safe_csv(_rows(table, ".6g"))


def as_markdown(text: str) -> str:
    """Text that stays text: no markup, link or mention."""
    marked = _MARKDOWN.sub(r"\\\g<0>", text)
    return marked.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def to_markdown(table: pd.DataFrame, to_the_right: Sequence[bool] = ()) -> bytes:
    """By default the columns of numbers are aligned to the right."""
    header, *body = _one_line(table, as_markdown)
    rule = ["---:" if right else "---" for right in to_the_right or _is_number(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *body]).encode()


def to_latex(table: pd.DataFrame) -> bytes:
    """A ``tabular`` that needs no package."""
    header, *body = (
        " & ".join(row) + r" \\" for row in _one_line(table, lambda text: text.translate(_LATEX))
    )
    alignment = "".join("r" if number else "l" for number in _is_number(table))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""]).encode()


_WRITERS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}


def tables_of(view: View) -> dict[str, pd.DataFrame]:
    result, audit, plan, disputes = (
        view.result,
        view.audit,
        view.plan,
        view.disputes,
    )
    ranks = pd.concat([one.ranks for one in view.leaderboards] or [result.ranks], ignore_index=True)
    if "group" in ranks and ranks["group"].nunique() == 1:
        ranks = ranks.drop(columns="group")
    unused = [
        name for name in ("elo_anchor", "record") if name in ranks and not ranks[name].count()
    ]
    ranks = ranks.drop(columns=unused)
    tables = {
        "leaderboard": ranks.fillna({"task": "(all)"}),
        "estimates": result.estimates,
        "differences": result.differences.astype({"task": "str"}).fillna({"task": "(all)"}),
        "next-battles": result.next_battles.fillna({"task": "(all)"}),
        "slices": result.slices,
        "trend": result.trend.astype({"task": "str"}).fillna({"task": "(all)"}),
        "repeats": result.repeats,
        "shares": result.shares,
        "losses": result.losses,
        "raters": result.raters,
        "judge-scores": result.judge_scores,
    }
    if view.new_failures is not None:
        tables["new-failures"] = with_texts(view.source, view.new_failures)
    if view.unsupported is not None:
        tables["least-supported"] = with_texts(view.source, view.unsupported)
    if audit:
        names = "judges", "comparisons", "choice", "findings", "damage"
        tables |= {name: getattr(audit, name) for name in names}
    if plan:
        tables["frontier"] = plan.frontier.drop(columns=["judges", "cascade"])
    changed = [
        with_texts(
            view.source,
            questions[["task", "id", "row", "row_was"]].assign(
                **dict.fromkeys(view.run.outcome.result_facets, one.criterion),
                model=one.model,
                baseline=one.baseline,
                newly=verb.rpartition("newly ")[2].removesuffix(" on"),
            ),
        )
        for one in view.changes
        for verb, questions in one.sides
        if len(questions)
    ]
    if changed:
        tables["changes"] = pd.concat(changed)
    if disputes:
        tables["disputed"] = disputes.table
    return {name: table for name, table in tables.items() if len(table)}


def charts_of(view: View) -> dict[str, Chart]:
    tables = view.tables
    charts: dict[str, Chart] = _numbered("own-means", view.own_means())
    if not view.main:
        return charts
    first = view.main[0]
    charts["leaderboard"] = tables.ranking([first]).chart()
    others = (one for one in view.leaderboards if one is not first)
    for number, leaderboard in enumerate(others, 1):
        charts[f"leaderboard-{_slug(number, leaderboard.name)}"] = tables.ranking(
            [leaderboard]
        ).chart()
        if len(leaderboard.gaps):
            charts[f"gaps-{_slug(number, leaderboard.name)}"] = tables.gaps(leaderboard).chart()
    if len(first.gaps):
        charts["who-beats-whom"] = plots.who_beats_whom(first)
    named = {
        "gaps": view.gaps(),
        "win-rates": next(iter(view.head_to_head), None),
        "baseline": view.against_baseline,
        "raters": tables.raters(),
        "checks": view.checks,
    }
    charts |= {name: table.chart() for name, table in named.items() if table}
    repeats: list[Chart] = [
        *plots.repeats(view.result),
        *(table.chart() for table in tables.repeats()),
    ]
    charts |= _numbered("trend", view.trend_charts())
    charts |= _numbered("repeats", repeats) | _numbered("shares", view.shares())
    audited = audit_charts(view.audit, view.run.outcome) if view.audit else {}
    for number, (criterion, own) in enumerate(audited.items(), 1):
        for name, chart in own.items():
            if len(audited) > 1:
                name = f"{name}-{_slug(number, criterion)}"
                chart = replace(chart, title=f"{wording.name(criterion)}: {chart.title}")
            charts[name] = chart
    charts |= rater_charts(view.audit, view.outcome)
    if view.plan and len(view.plan.frontier):
        charts["frontier"] = frontier_chart(view.plan, view.run.outcome.units)
    return charts


def _numbered(name: str, charts: Iterable[Chart]) -> dict[str, Chart]:
    return {f"{name}-{number}": chart for number, chart in enumerate(charts, 1)}


def _slug(number: int, title: str) -> str:
    """The number keeps apart titles that differ only in what a file's name cannot hold."""
    return f"{number}-{re.sub('[^a-z0-9]+', '-', title.lower()).strip('-')[:40]}".rstrip("-")


def export(view: View, forms: Iterable[str], folder: Path) -> list[Path]:
    """Write every table or plot in each of ``csv``, ``md``, ``tex``, ``svg`` and ``png``."""
    written = []
    for form in dict.fromkeys(forms):
        folder.mkdir(exist_ok=True)
        if form in _WRITERS:
            files = {name: _WRITERS[form](table) for name, table in tables_of(view).items()}
        else:
            from ensemble_eval.charts.plots import as_bytes, draw  # Matplotlib is slow to import

            files = {name: as_bytes(draw(one), form) for name, one in charts_of(view).items()}
        for name, content in files.items():
            written.append(folder / f"{name}.{form}")
            write_whole(written[-1], content)
    return written
