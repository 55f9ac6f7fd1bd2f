"""All the tables of a result, which ``--full`` prints."""

from dataclasses import replace

from ensemble_eval.charts.wording import name
from ensemble_eval.views import support
from ensemble_eval.views.losses import Losses
from ensemble_eval.views.terminal.harness import show_misgrading
from ensemble_eval.views.terminal.layout import Columns, show_table
from ensemble_eval.views.terminal.screen import out, say
from ensemble_eval.views.terminal.tables import show, show_grid
from ensemble_eval.views.view import View

_FEW_LOSSES, _MOST_SENTENCES = 3, 12


def show_everything(view: View) -> None:
    tables = replace(view.tables, full=True)
    rankings = [tables.ranking([one]) for one in view.leaderboards]
    gaps = tables.head_to_head() or [tables.gaps(one) for one in view.main]
    shown = [*view.trend_tables(), *rankings, *gaps, tables.raters(), view.checks]
    # A comparison's gaps to the baseline are pairs, which come after its leaderboard.
    shown.insert(len(shown) * bool(view.head_to_head), view.against_baseline)
    for table in filter(None, shown):
        show(table)
    if view.losses:
        _show_losses(view.losses)
    if wanted := view.next_battles():
        show_table(wanted.title, wanted.names, wanted.columns, note=wanted.note)
    for grid in [*view.own_means(), *view.shares()]:
        show_grid(grid, full=True)
    for table in [*tables.slices(), *tables.repeats()]:
        show(table)
    if view.misgrading:
        show_misgrading(view.run, view.misgrading)
    if view.unsupported is not None and (lines := support.lines(view.unsupported, _MOST_SENTENCES)):
        say(support.TITLE, "bold")
        for line in lines:
            say(line, indent="  ")
        out.print()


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
