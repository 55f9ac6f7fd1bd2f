"""Labels by several people: who said what, and how each of them leans."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ensemble_eval.calibration.data import Ints, Labels, group_mean, number_rows
from ensemble_eval.calibration.duplicates import counted_lines
from ensemble_eval.calibration.predictive import Predictive
from ensemble_eval.calibration.raters import severity_and_noise
from ensemble_eval.estimation.vote_table import VoteTable, turned
from ensemble_eval.messages import listed
from ensemble_eval.tables import FINAL, NO_NAME, anonymous, flagged

# How far a model's mix of raters may lie from that of its rivals, as a distance between shares.
_LIKE_MIX = 0.2


def opinions(vote_table: VoteTable) -> pd.DataFrame:
    """A line for each label in use, in an order that is not the input's: ``row``, ``rater`` and
    ``value``, which for a comparison faces as the row does. Those with no name are one rater's."""
    table, row = vote_table.sources.get("labels", (None, None))
    if table is None or "rater" not in table:
        return pd.DataFrame({"row": [], "rater": [], "value": []}).astype(
            {"row": int, "rater": str}
        )
    outcome, first = vote_table.outcome, vote_table.outcome.systems[0]
    value = outcome.numbers(table["label"])
    other_side = table[first].to_numpy(object) != vote_table.keys[first].to_numpy(object)[row]
    lines = pd.DataFrame({"row": row, "rater": table["rater"].astype("str").to_numpy()})
    lines["value"] = turned(value, other_side)
    used = np.append(vote_table.votes.labelled, False)[row] & ~flagged(table, "trained_on")
    lines = lines[used.to_numpy()].dropna().groupby(["row", "rater"], as_index=False).mean()
    if outcome.has_opponent:
        # One rater who labelled both orders, and differently, calls a tie.
        lines["value"] = (np.sign(lines["value"] - 0.5) + 1) / 2
    lines["rater"] = lines["rater"].mask(anonymous(lines["rater"]), NO_NAME)
    return lines.sort_values(list(lines), ignore_index=True)


def with_raters(vote_table: VoteTable) -> tuple[VoteTable, pd.DataFrame]:
    """With each label's rater, where a task has several; and from rater 1 on, who they are.

    A person who rates on several criteria is a rater of their own on each.
    """
    lines, votes = opinions(vote_table), vote_table.votes
    row, named = lines["row"].to_numpy(), (lines["rater"] != FINAL).to_numpy()
    people = lines[named].assign(criterion=votes.criterion[row[named]])
    leaderboard = votes.cells.leaderboard[votes.cell[people["row"]]]
    if people["row"].is_unique and people.groupby(leaderboard)["rater"].nunique().le(1).all():
        return vote_table, people[:0]
    grouped, rater = people.groupby(["criterion", "rater"]), np.zeros(len(row), int)
    rater[named] = 1 + grouped.ngroup()
    people["shared"] = people["row"].duplicated(keep=False)
    names = people.groupby(["criterion", "rater"], as_index=False).agg(
        labels=("row", "size"), shared=("shared", "sum")
    )
    low, span = vote_table.ends(votes.criterion[row])
    value = turned((lines["value"].to_numpy() - low) / span, vote_table.swapped[row])
    given, label = Labels(row, rater, value), votes.label.copy()
    counted = counted_lines(given)
    label[np.unique(row)] = group_mean(number_rows(counted.row)[0], counted.value)
    warnings = _about_overlap(
        votes.cell[row[named]], leaderboard, row[named], rater[named] - 1, names["rater"].tolist()
    )
    votes = replace(votes, label=label, by_raters=given)
    return replace(vote_table, votes=votes, warnings=[*vote_table.warnings, *warnings]), names


def no_raters() -> pd.DataFrame:
    types = {"rater": "str", "labels": int, "shared": int}
    figures = dict.fromkeys(["lean", "lower", "upper", "noise"], float)
    return pd.DataFrame(columns=[*types, *figures]).astype(types | figures)


def table(
    fitted: Predictive | None, vote_table: VoteTable, names: pd.DataFrame, level: float
) -> pd.DataFrame:
    """``Result.raters``."""
    found, criterion = no_raters(), np.zeros(0, int)
    if fitted:
        criterion, (lean, noise) = (
            names["criterion"].to_numpy(),
            severity_and_noise(fitted.posterior),
        )
        span = abs(vote_table.ends(criterion)[1])
        lower, middle, upper = span * np.quantile(lean, [(1 - level) / 2, 0.5, (1 + level) / 2], 1)
        found = names.drop(columns="criterion")
        found = found.assign(lean=middle, lower=lower, upper=upper, noise=span * noise)
    for facet in vote_table.outcome.result_facets:
        found.insert(0, facet, pd.array([vote_table.scales[x].name for x in criterion], "str"))
    return found


def _about_overlap(
    cell: Ints, leaderboard: Ints, row: Ints, rater: Ints, names: list[str]
) -> list[str]:
    """A warning where raters who share no row labelled different models, from each label's
    cell, leaderboard, row and rater."""
    rated = sparse.csr_array((np.ones(len(row)), (rater, row)))
    group = connected_components(rated @ rated.T, directed=False)[1]
    lines = pd.DataFrame({"task": leaderboard, "cell": cell, "group": group[rater]})
    apart: set[int] = set()
    for _, own in lines.groupby("task"):
        mix = pd.crosstab(own["cell"], own["group"], normalize="index")
        if np.linalg.norm(mix - mix.mean(), axis=1).max() > _LIKE_MIX:
            apart.update(mix.columns)
    if not apart:
        return []
    who = listed(sorted({name for name, one in zip(names, group, strict=True) if one in apart}))
    return [
        f"Rater and model cannot be told apart: {who} labelled different models or different "
        "shares of them, with no overlap, so a harsh rater looks like a weak model. The intervals "
        "allow for the usual differences between people, and no more. Have some rows labelled "
        "twice, with the label command's --rater NAME --overlap 1."
    ]
