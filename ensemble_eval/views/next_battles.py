"""The battles to fight next, as a table of text."""

from collections.abc import Sequence
from typing import NamedTuple

from ensemble_eval.charts import wording
from ensemble_eval.estimation.results import Result
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.messages import counted


class NextBattles(NamedTuple):
    title: str
    names: dict[str, Sequence[str]]
    columns: dict[str, Sequence[str]]
    note: str


def next_battles(result: Result, main: list[Leaderboard], most: int | None) -> NextBattles | None:
    """Those for the ``main`` leaderboards, if there is more than one pair to choose from."""
    table = result.next_battles
    table = table[table["task"].fillna("").isin([one.task or "" for one in main])]
    if table.empty or sum(len(one.ranks) for one in main) < 3:
        return None
    shown = table.sort_values("settles", ascending=False, na_position="first", kind="stable")[:most]
    names = wording.keys_shown(shown, ["task"] * (shown["task"].nunique() > 1))
    names["pair"] = [
        f"{wording.name(first)} against {wording.name(second)}"
        for first, second in shown[["model_a", "model_b"]].to_numpy()
    ]
    settles = shown["settles"].map("{:.2f}".format).where(shown["settles"].notna(), "links groups")
    unclear = sum(int((~one.gaps["clear"]).sum()) for one in main)
    note = f"The ranks have {counted(unclear, 'unclear gap')}. The last column is how many of them "
    note += "these battles can be expected to make clear."
    if result.estimates["judge_share"].gt(0).any():
        note += " Battles do not remove judge error: that takes labels."
    return NextBattles(
        "Next battles: the pairs that would settle the most ranks",
        names,
        {"battles": wording.numbers(shown["battles"], ",.0f"), "gaps settled": settles.tolist()},
        note,
    )
