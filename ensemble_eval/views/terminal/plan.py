"""A plan in the terminal."""

import numpy as np
import pandas as pd

from ensemble_eval.charts.wording import numbers
from ensemble_eval.messages import plain
from ensemble_eval.planning import Plan
from ensemble_eval.planning.goals import money
from ensemble_eval.views.terminal.layout import Columns, show_table
from ensemble_eval.views.terminal.screen import new_table, out, say

_MOST_ROWS, _FEW_ROWS = 14, 5
_BASELINES = {"labels only": "labels\nonly", "best judge on everything": "best\njudge"}


def show_plan(plan: Plan, full: bool = False) -> None:
    verdict, *comparisons = plan.summary
    say(verdict, "bold")
    say(" ".join(comparisons))
    if not full:
        _other_choices(plan)
        return
    if len(plan.frontier):
        _frontier(plan)
    table = new_table("Judging cost against per-answer agreement", "judges", "cost", "agreement")
    for row in plan.panels.itertuples():
        agreement = f"{row.agreement:.3f} [{row.agreement_lower:.3f}, {row.agreement_upper:.3f}]"
        table.add_row(plain(row.description), money(row.judging_cost), agreement)
    out.print("", table)
    table = new_table("Prices", "judge", "from", "1,000 rows", names=2)
    for row in plan.costs.itertuples():
        table.add_row(plain(row.judge), row.source, money(1000 * row.cost))
    out.print("", table)


def _other_choices(plan: Plan) -> None:
    """A few points of the frontier, from end to end. The verdict has the chosen one."""
    out.print()
    rows = plan.frontier[plan.frontier["cost"] != (plan.chosen or {}).get("cost")]
    if rows.empty:
        return
    rows = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, _FEW_ROWS).round().astype(int))]
    columns: Columns = {
        "labels": numbers(rows["labels"], ",.0f"),
        "cost": [money(cost) for cost in rows["cost"]],
        "interval width": numbers(rows["width"]),
    }
    title = "Other choices" if plan.chosen else "What can be had"
    show_table(f"{title}, cheapest first", {"judges": rows["description"].tolist()}, columns)


def _frontier(plan: Plan) -> None:
    headers = ("judges", "labels", "cost", "width", "agreement", *_BASELINES.values())
    table = new_table("Cost against width, cheapest first", *headers)
    table.caption = "The last two columns: the width that as much money buys that way."
    step = -(-len(plan.frontier) // _MOST_ROWS)
    for row in plan.frontier.itertuples():
        chosen = plan.chosen is not None and row.cost == plan.chosen["cost"]
        if chosen or row.Index % step == 0 or row.Index == len(plan.frontier) - 1:
            table.add_row(
                "* " * chosen + plain(row.description),
                f"{row.labels:,}",
                money(row.cost),
                f"{row.width:.3f}",
                f"{row.agreement:.3f}",
                *(_width_at(plan.baselines, name, row.cost) for name in _BASELINES),
                style="bold" if chosen else None,
            )
    out.print("", table)


def _width_at(baselines: pd.DataFrame, name: str, cost: float) -> str:
    own = baselines[baselines["name"] == name]
    affordable = own[own["cost"] <= cost]
    if affordable.empty:
        return "-"
    between = np.interp(cost, own["cost"], own["width"])
    return f"{min(between, affordable['width'].min()):.3f}"
