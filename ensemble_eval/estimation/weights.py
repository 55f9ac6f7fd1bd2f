"""The ``weight`` column: a criterion's points on a checklist, or else a question's weight."""

from dataclasses import replace

import numpy as np

from ensemble_eval.calibration.checklists import lacks_criteria
from ensemble_eval.calibration.data import (
    RELATIVE_WEIGHT,
    TRACE,
    Bools,
    Checklists,
    Floats,
    Ints,
    Votes,
    group_mean,
)
from ensemble_eval.calibration.families import BINARY
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.vote_table import VoteTable, turned
from ensemble_eval.messages import counted
from ensemble_eval.outcomes.checklist import NO_MERIT
from ensemble_eval.tables import ANSWER_KEYS, QUESTION_WEIGHT, WEIGHT, name_rows

_PAIRS = "The verdicts' weight column was not used: in a win rate every comparison counts alike."
_CRITERIA = (
    "The verdicts' weight column was not used, since each criterion has a figure of its own. To "
    "score them together as a checklist, leave out --scale, --criterion and --failure."
)


def with_weights(vote_table: VoteTable) -> VoteTable:
    """A question weighs the same however many samples it has: 1, unless the input says."""
    votes = vote_table.votes
    if votes.checklists is not None:
        return _with_points(vote_table, votes.checklists)
    votes = replace(votes, weight=1 / np.bincount(votes.cluster)[votes.cluster])
    vote_table = replace(vote_table, votes=votes)
    if unused := _why_unused(vote_table):
        return replace(vote_table, warnings=[*vote_table.warnings, unused])
    columns = {"verdicts": WEIGHT, "rows": QUESTION_WEIGHT}
    stated = _stated(vote_table, columns, votes.cluster, "question")
    if np.isnan(stated).all():
        return vote_table
    # A row that no judge saw has the weight that its question has for the other models.
    stated = np.where(np.isnan(stated), group_mean(votes.question, stated)[votes.question], stated)
    _refuse(vote_table, np.isnan(stated), "There is no weight for {}. Give every question one.")
    cure = "For a checklist, add a criterion column."
    _refuse(vote_table, stated < 0, f"A question's weight cannot be negative ({{}}). {cure}")
    usual = votes.mean(stated)[votes.cell]
    _refuse(vote_table, usual == 0, "A model has only weights of 0 ({}). Raise one.")
    weight = np.maximum(stated / usual, TRACE)
    # A model's weights may all be on another scale, and its other questions change its mean.
    unlike = _differ(votes.question, stated) & _differ(votes.question, weight)
    warnings = _about_unlike_weights(vote_table, unlike, "it", ["task", "id"])
    votes = _as_evidence(votes, votes.weight * weight, weight)
    return replace(vote_table, votes=votes, warnings=[*vote_table.warnings, *warnings])


def _why_unused(vote_table: VoteTable) -> str:
    """Why the verdicts' weights do not count, if they do not."""
    verdicts, row = vote_table.sources["verdicts"]
    if WEIGHT not in verdicts or verdicts[WEIGHT].isna().all():
        return ""
    if vote_table.outcome.has_opponent:
        return _PAIRS
    if len(vote_table.scales) == 1:
        return ""
    stated = verdicts[WEIGHT].groupby(vote_table.votes.question[row])
    return _CRITERIA * bool((stated.min() < stated.max()).any())


def _with_points(vote_table: VoteTable, lists: Checklists) -> VoteTable:
    """With each negative criterion as its absence."""
    votes, columns = vote_table.votes, {"verdicts": WEIGHT, "rows": WEIGHT}
    _refuse_unlisted(vote_table)
    points = _stated(vote_table, columns, np.arange(len(votes.cell)), "criterion")
    _refuse(vote_table, np.isnan(points), "There is no weight for {}. Give every criterion one.")
    merits = np.bincount(votes.sample, points > 0)[votes.sample]
    _refuse(vote_table, merits == 0, NO_MERIT, ANSWER_KEYS)
    labels = vote_table.sources.get("labels", ({"label": ()},))[0]["label"]
    halves = (votes.value == 0.5).any() or (np.asarray(labels) == 0.5).any()
    family, negative = votes.family if halves else BINARY, points < 0
    votes = replace(
        votes,
        family=family,
        levels=(np.array(family.levels),),
        checklists=lists._replace(points=points),
        value=turned(votes.value, negative[:, None]),
        label=turned(votes.label, negative),
    )
    votes = _as_evidence(votes, votes.stakes(votes.cell), votes.stakes(votes.sample))
    unlike, keys = _differ(votes.item, points), ["task", "id", "criterion"]
    warnings = _about_unlike_lists(vote_table)
    warnings += _about_unlike_weights(vote_table, unlike, "a criterion", keys)
    return replace(vote_table, votes=votes, warnings=[*vote_table.warnings, *warnings])


def _as_evidence(votes: Votes, weight: Floats, size: Floats) -> Votes:
    """With the rows' weights. The judges may err otherwise on rows of a great ``size``."""
    size = np.log(size)
    relative = np.tanh((size - group_mean(votes.cell, size, weight)[votes.cell]) / 2)
    covariates = {RELATIVE_WEIGHT: relative} if np.ptp(relative) > 1e-9 else {}
    return replace(votes, weight=weight, covariates=votes.covariates | covariates)


def _stated(vote_table: VoteTable, columns: dict[str, str], group: Ints, noun: str) -> Floats:
    """By row: the one weight that its group has in these tables' columns, or NaN."""
    least, most = np.full((2, group.max() + 1), np.nan)
    for source, (table, row) in vote_table.sources.items():
        if columns.get(source) in table:
            stated = table[columns[source]].to_numpy(float, na_value=np.nan)
            np.fmin.at(least, group[row], stated)
            np.fmax.at(most, group[row], stated)
    torn = (most - least > 1e-9 * np.abs(most))[group]
    _refuse(vote_table, torn, f"A {noun} has two different weights ({{}}). Keep one.")
    return most[group]


def _refuse(
    vote_table: VoteTable, rows: Bools, message: str, keys: list[str] | None = None
) -> None:
    if rows.any():
        keys = keys or vote_table.outcome.keys
        named = name_rows(vote_table.keys[rows][keys].drop_duplicates(), keys)
        raise InputError(message.format(named))


def _refuse_unlisted(vote_table: VoteTable) -> None:
    """A criterion that a verdict spells otherwise would count as one more."""
    if "rows" not in vote_table.sources:
        return
    sample = vote_table.votes.sample
    listed = np.bincount(vote_table.sources["rows"][1], minlength=len(sample)) > 0
    _refuse(
        vote_table,
        ~listed & (np.bincount(sample, listed)[sample] > 0),
        "A verdict is on a criterion that its answer's checklist lacks ({}). Spell it as the "
        "checklist does, or leave the verdict out.",
    )


def _differ(group: Ints, weights: Floats) -> Bools:
    return ~np.isclose(weights, group_mean(group, weights)[group], atol=0)


def _about_unlike_weights(
    vote_table: VoteTable, unlike: Bools, what: str, keys: list[str]
) -> list[str]:
    if not unlike.any():
        return []
    named = name_rows(vote_table.keys[unlike][keys].drop_duplicates(), keys)
    return [
        f"The answers to one question weigh {what} differently ({named}). "
        "Each is scored by its own weights, so their gaps are not like for like. Give them the "
        "same weights."
    ]


def _about_unlike_lists(vote_table: VoteTable) -> list[str]:
    if not (short := lacks_criteria(vote_table.votes)).any():
        return []
    answers = vote_table.keys[short][ANSWER_KEYS].drop_duplicates()
    return [
        f"Some of the question's criteria are absent for {counted(len(answers), 'answer')} "
        f"({name_rows(answers, ANSWER_KEYS)}). Each answer is scored on the criteria that it has. "
        "If rows were lost, add them."
    ]
