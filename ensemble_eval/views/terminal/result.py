"""What ``score`` and ``compare`` print: a screen or, with ``--full``, all that lies behind it."""

from dataclasses import replace

import pandas as pd

from ensemble_eval.charts.wording import name, on_task
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.messages import plain
from ensemble_eval.run.power import Step
from ensemble_eval.views import support
from ensemble_eval.views.losses import Losses
from ensemble_eval.views.terminal.harness import show_misgrading
from ensemble_eval.views.terminal.layout import Columns, header, show_table
from ensemble_eval.views.terminal.screen import out
from ensemble_eval.views.terminal.tables import show, show_grid, show_side_by_side
from ensemble_eval.views.view import View

_WIDEST_PROSE = 110
_FEW_ROWS, _FEW_SERIES, _FEW_LOSSES, _FEW_BATTLES, _FEW_SENTENCES = 12, 3, 3, 3, 3


def show_view(view: View, full: bool) -> None:
    result, conclusion, tables = view.result, view.conclusion, replace(view.tables, full=full)
    out.print()
    _say(conclusion.headline, "bold")
    _say(f"{conclusion.lead} {conclusion.gaps}".strip())
    _say(conclusion.trust)
    show_step(conclusion.step)
    out.print()
    # A comparison's gaps to the baseline are pairs, which come after its leaderboard.
    if view.against_baseline and not view.head_to_head:
        show(view.against_baseline, full)
    trend = view.trend_tables(None if full else _FEW_ROWS)
    for table in trend[: None if full else _FEW_SERIES]:
        show(table, full)
    if full:
        _show_everything(view)
    elif not trend or view.gate:
        _show_overview(view)
    if view.against_baseline and view.head_to_head:
        show(view.against_baseline, full)
    if wanted := view.next_battles(None if full else _FEW_BATTLES):
        show_table(wanted.title, wanted.names, wanted.columns, note=wanted.note)
    shares = view.shares()
    for grid in [*view.own_means(), *shares * (full or len(shares) == 1)]:
        show_grid(grid, full)
    for table in [*tables.slices(), *tables.repeats(None if full else _FEW_ROWS)]:
        show(table, full)
    if view.misgrading:
        show_misgrading(view.run, view.misgrading, full)
    if view.unsupported is not None:
        _show_unsupported(support.lines(view.unsupported, _FEW_ROWS if full else _FEW_SENTENCES))
    method = (
        "none, as the verdicts are exact" if view.source.vote_table.certain.all() else result.method
    )
    lines = [f"Method: {method}. Target: {result.target}."]
    if full:
        lines += [text for text in result.assumptions if text not in " ".join(result.warnings)]
    _say(" ".join(lines + ["--full prints every table."] * (not full)), "dim")


def show_step(step: Step) -> None:
    browser = " Add --browser to label in a web page." * step.in_a_browser
    _say(f"Next: {step.text}{browser}")
    # A terminal that wraps the line itself keeps it one line to copy.
    out.print(f"  {plain(step.command)}", style="bold", soft_wrap=True)


def _say(text: str, style: str | None = None) -> None:
    out.print(plain(text), style=style, width=min(out.width, _WIDEST_PROSE))


def _show_unsupported(lines: list[str]) -> None:
    if lines:
        _say(support.TITLE, "bold")
        for line in lines:
            _say(line)
        out.print()


def _show_everything(view: View) -> None:
    tables = replace(view.tables, full=True)
    rankings = [tables.ranking([one]) for one in view.leaderboards]
    gaps = tables.head_to_head() or [tables.gaps(one) for one in view.main]
    for table in [*rankings, *gaps, tables.raters(), *filter(None, [view.checks])]:
        show(table, full=True)
    if view.losses:
        _show_losses(view.losses)


def _show_losses(losses: list[Losses]) -> None:
    lines = [
        (one.model + one.task, loss)
        for one in losses
        for loss in (*one.tags[:_FEW_LOSSES], *one.criteria[:_FEW_LOSSES])
    ]
    names: Columns = {
        "model": [model for model, _ in lines],
        "tag or criterion": [name(loss.name) for _, loss in lines],
    }
    figures: Columns = {
        "score lost": [f"{loss.lost:.4f}" for _, loss in lines],
        "questions": [f"{loss.questions:,}" for _, loss in lines],
    }
    show_table("What costs each model most", names, figures)


def _show_overview(view: View) -> None:
    """The ranking that the conclusion speaks of, and each task's where they are small."""
    main, tables = view.main, view.overview()
    if len({one.criterion for one in main}) > 1 and _rows(main) > _FEW_ROWS:
        for task in dict.fromkeys(one.task for one in main):
            _show_criteria(view, [one for one in main if one.task == task])
        return
    tasks = view.worth_a_table([one for one in view.others if one.task is not None])
    if 0 < _rows(tasks) <= _FEW_ROWS:
        tables.insert(1, view.tables.ranking(tasks, "Each task"))
    for table in tables:
        show(table, full=False)


def _rows(leaderboards: list[Leaderboard]) -> int:
    return sum(len(one.ranks) for one in leaderboards)


def _show_criteria(view: View, leaderboards: list[Leaderboard]) -> None:
    first = leaderboards[0]
    places = pd.concat(one.ranks for one in leaderboards).groupby("model")["rank"].mean()
    where = on_task(first.task) if first.task else ", averaged over tasks"
    where *= view.result.estimates["task"].nunique() > 1
    show_side_by_side(
        f"{view.outcome.words.figure} and its {first.table().interval}{where}",
        {
            f"{header(one.criterion)}\n{one.scale or one.outcome.words.measure}": one.table()
            for one in leaderboards
        },
        places.sort_values(kind="stable").index.tolist(),
    )
