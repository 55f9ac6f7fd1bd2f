"""The tables of a result that belong on its one screen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ensemble_eval.charts.tables import Column, Figures, Table
from ensemble_eval.charts.wording import NOTHING, is_named, joined, name, numbers, on_task
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.views import support, trend
from ensemble_eval.views.conclusion.recorded import (
    across_tasks,
    misranking,
    of_misstating,
    recorded_scores,
)
from ensemble_eval.views.terminal.layout import header
from ensemble_eval.views.terminal.screen import out, say
from ensemble_eval.views.terminal.tables import show_briefly, show_grid, show_side_by_side
from ensemble_eval.views.view import View

_FEW_ROWS, _FEW_PERIODS, _FEW_JUDGES, _FEW_SENTENCES = 9, 8, 3, 3


def finding(view: View) -> tuple[str, str]:
    """The headline and the words under it, with no figure that the tables will show."""
    said = view.conclusion
    if not (only := _only_model(view)):
        return said.headline, said.remarks
    scores = _scores_beside(view, only)
    if misstated := of_misstating(scores, only):
        return misstated, said.remarks
    judged = view.tables.ranking([only]).columns.get("judged")
    share = f"The judges voted on {judged[0]} of the rows." if isinstance(judged, list) else ""
    alone = (
        f"{name(judge)} alone gives it {only.outcome.units.figure(score)}."
        for judge, score in scores.head(_FEW_JUDGES).items()
    )
    return said.headline, joined(said.lead, share, *alone)


def _only_model(view: View) -> Leaderboard | None:
    """The leaderboard of a run whose headline is one model's score."""
    if len(view.main) != 1 or view.gate or len(view.result.trend):
        return None
    return view.main[0] if len(view.main[0].ranks) == 1 and view.conclusion.figures else None


def _is_told_in_words(view: View) -> bool:
    """One score needs no table, unless it shows a recorded score to be wrong."""
    only = _only_model(view)
    return only is not None and not of_misstating(_scores_beside(view, only), only)


def _scores_beside(view: View, only: Leaderboard) -> pd.Series:
    """The recorded scores that neither a table of tasks nor the judges' vote gives."""
    scores = recorded_scores(view.source, view.result, only).iloc[0]
    return scores[:0] if only.task is None or len(view.result.judges) == 1 else scores


def show_overview(view: View) -> list[str]:
    """Returns the headings of the columns that it showed."""
    shown: list[str] = []
    against = view.against_baseline
    if len(view.result.trend):
        shown += show_briefly(trend.latest_table(view.source, view.result, _FEW_PERIODS))
    elif view.gate and against and _has_a_gap_a_model(view):
        shown, against = show_briefly(_with_gaps(_ranking(view, view.main), against)), None
    elif not against or view.head_to_head or len(against) + _rows(view.main) <= _FEW_ROWS:
        shown += _show_rankings(view)
    if against:
        show_briefly(replace(against, whole=True))
    for grid in view.own_means():
        show_grid(grid, full=False)
    for table in view.tables.slices():
        show_briefly(replace(table, whole=True))
    _show_repeats(view)
    _show_unsupported(view)
    return shown


def _show_rankings(view: View) -> list[str]:
    main = view.main
    if _is_told_in_words(view):
        main = [one for one in view.others if one.task is not None and main[0].task is None]
    elif len(main) == 1 and not view.worth_a_table(main):
        return show_briefly(replace(view.head_to_head[0], judges={}))
    if len({one.criterion for one in main}) > 1 and _rows(main) > max(_FEW_ROWS, len(main)):
        for task in dict.fromkeys(one.task for one in main):
            _show_criteria(view, [one for one in main if one.task == task])
        return []
    return show_briefly(_ranking(view, main)) if main else []


def _rows(leaderboards: list[Leaderboard]) -> int:
    return sum(len(one.ranks) for one in leaderboards)


def _has_a_gap_a_model(view: View) -> bool:
    """The gaps to the baseline are those of the one ranking."""
    if not view.gate or view.head_to_head or len(view.main) != 1:
        return False
    gaps, (only,) = view.gate.gaps, view.main
    return bool(
        (gaps["task"].fillna("") == (only.task or "")).all()
        and gaps["model"].is_unique
        and gaps["model"].isin(only.ranks["model"]).all()
    )


def _with_gaps(ranking: Table, against: Table) -> Table:
    place = {model: row for row, model in enumerate(against.names["model"])}
    rows = [place.get(model) for model in ranking.names["model"]]

    def in_order(column: Column) -> Column:
        if isinstance(column, Figures):
            return replace(column, spans=[None if x is None else column.spans[x] for x in rows])
        return [NOTHING if row is None else column[row] for row in rows]

    columns = {"gap": in_order(Figures(against.estimates.spans, with_interval=True, signed=True))}
    for heading, cells in against.columns.items():
        columns[heading] = in_order(cells)
    note = f"Gap: {against.title}."
    return replace(ranking, columns={**columns, **ranking.columns}, note=note, whole=True)


def _ranking(view: View, leaderboards: list[Leaderboard]) -> Table:
    """With the scores that the user had before, and first one that would rank wrongly."""
    table = view.tables.ranking(leaderboards, _title(leaderboards))
    parts, wrong = [], []
    for one in leaderboards:
        scores = recorded_scores(view.source, view.result, one)
        if len(one.gaps) and (found := misranking(scores, one)):
            wrong.append(found[0])
        keys = {"task": one.task or "all", "criterion": one.criterion, "model": scores.index}
        parts.append(scores.set_axis(pd.MultiIndex.from_frame(pd.DataFrame(keys))))
    every, names, judges = pd.concat(parts), dict(table.names), {}
    if len(every.columns):
        rows = pd.DataFrame(names).merge(every.index.to_frame(index=False), how="left")
        every = every.reindex(pd.MultiIndex.from_frame(rows[every.index.names]))
        every = every if wrong else across_tasks(view.source, every)
        shown = list(dict.fromkeys([*wrong, *every.columns]))[:_FEW_JUDGES]
        judges = {judge: numbers(every[judge]) for judge in shown}
    if len(leaderboards) > 1 and len(set(names["model"])) == 1:
        names = _but_the_model(names)
    return replace(table, names=names, judges=judges)


def _title(leaderboards: list[Leaderboard]) -> str:
    """A single leaderboard has its own."""
    tasks = {one.task for one in leaderboards}
    if len(tasks) > 1:
        return "Each task"
    kind = "criterion" if len({one.criterion for one in leaderboards}) > 1 else "group"
    return f"Each {kind}{', averaged over tasks' * (tasks == {None})}" * (len(leaderboards) > 1)


def _show_criteria(view: View, leaderboards: list[Leaderboard]) -> None:
    first = leaderboards[0]
    where = on_task(first.task) if first.task else ", averaged over tasks"
    where *= view.result.estimates["task"].nunique() > 1
    show_side_by_side(
        f"{view.outcome.words.figure} and its {first.table().interval}{where}",
        {
            f"{header(one.criterion)}\n{one.scale or one.outcome.words.measure}": one.table()
            for one in leaderboards
        },
    )


def _show_repeats(view: View) -> None:
    """At the largest k, where that is a short table."""
    tables = view.tables.repeats(most=1)
    if tables and max(map(len, tables)) <= _FEW_ROWS:
        if view.result.estimates["model"].nunique() == 1:
            tables = [replace(one, names=_but_the_model(one.names)) for one in tables]
        title = f"With k samples of a question, and the {tables[0].interval}"
        show_side_by_side(title, {table.measure: table for table in tables})


def _but_the_model(names: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    return {key: cells for key, cells in names.items() if key != "model"}


def _show_unsupported(view: View) -> None:
    if view.unsupported is None:
        return
    rows = view.unsupported[view.unsupported["sentence"] != ""].head(_FEW_SENTENCES)
    if len(rows):
        say(support.TITLE, "bold")
        for row in rows.itertuples():
            whose = f" of {name(row.model)}" * is_named(row.model, "model")
            line = f"{name(row.id)}{whose}: {name(row.sentence, 4 * out.width)}"
            out.print(line, no_wrap=True, overflow="ellipsis")
        out.print()
