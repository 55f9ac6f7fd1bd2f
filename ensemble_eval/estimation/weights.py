"""The ``weight`` column: a criterion's points on a checklist, or else a question's weight."""

from dataclasses import replace

import numpy as np

from ensemble_eval.calibration.data import (
    TRACE,
    Bools,
    Checklists,
    Floats,
    Ints,
    group_mean,
    number_rows,
)
from ensemble_eval.calibration.families import BINARY
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.vote_table import VoteTable, turned
from ensemble_eval.messages import counted
from ensemble_eval.tables import ANSWER_KEYS, QUESTION_WEIGHT, WEIGHT, name_rows


def with_weights(vote_table: VoteTable) -> VoteTable:
    """A question weighs the same however many samples it has: 1, unless the verdicts say."""
    votes = vote_table.votes
    if votes.checklists is not None:
        return _with_points(vote_table, votes.checklists)
    weight = 1 / np.bincount(votes.cluster)[votes.cluster]
    stated = _stated(vote_table, QUESTION_WEIGHT, votes.cluster, "question")
    if np.isnan(stated).all():
        return replace(vote_table, votes=replace(votes, weight=weight))
    # A row that no judge saw has the weight that its question has for the other models.
    stated = np.where(np.isnan(stated), group_mean(votes.question, stated)[votes.question], stated)
    _refuse(vote_table, np.isnan(stated), "There is no weight for {}. Give every question one.")
    _refuse(
        vote_table,
        stated < 0,
        "A question's weight cannot be negative ({}). For a checklist, add a criterion column.",
    )
    usual = group_mean(votes.cell, stated, weight)[votes.cell]
    _refuse(
        vote_table, usual == 0, "All of a model's questions have a weight of 0 ({}). Raise one."
    )
    return replace(
        vote_table, votes=replace(votes, weight=weight * np.maximum(stated / usual, TRACE))
    )


def _with_points(vote_table: VoteTable, lists: Checklists) -> VoteTable:
    """With each negative criterion as its absence."""
    votes = vote_table.votes
    points = _stated(vote_table, WEIGHT, np.arange(len(votes.cell)), "criterion")
    _refuse(vote_table, np.isnan(points), "There is no weight for {}. Give every criterion one.")
    answer = number_rows(votes.cluster, lists.repeat)[0]
    _refuse(
        vote_table,
        np.bincount(answer, points > 0)[answer] == 0,
        "A score is a share of the positive weights, and there is none for {}. Give the question "
        "a positive criterion, or leave it out.",
        ANSWER_KEYS,
    )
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
    votes = replace(votes, weight=votes.stakes(votes.cell))
    warnings = _about_unlike_lists(vote_table, answer, lists.item)
    return replace(vote_table, votes=votes, warnings=[*vote_table.warnings, *warnings])


def _stated(vote_table: VoteTable, in_rows: str, group: Ints, noun: str) -> Floats:
    """By row: the one weight that its group has in the verdicts or ``in_rows``, or NaN."""
    least, most = np.full((2, group.max() + 1), np.nan)
    for source, (table, row) in vote_table.sources.items():
        if (name := {"verdicts": WEIGHT, "rows": in_rows}.get(source)) in table:
            stated = table[name].to_numpy(float, na_value=np.nan)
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
        raise InputError(
            message.format(name_rows(vote_table.keys[rows][keys].drop_duplicates(), keys))
        )


def _about_unlike_lists(vote_table: VoteTable, answer: Ints, item: Ints) -> list[str]:
    question = vote_table.votes.question
    asked = np.bincount(question[number_rows(item)[1]])[question]
    if not (short := np.bincount(answer)[answer] < asked).any():
        return []
    answers = vote_table.keys[short][ANSWER_KEYS].drop_duplicates()
    return [
        f"Some of the question's criteria are absent for {counted(len(answers), 'answer')} "
        f"({name_rows(answers, ANSWER_KEYS)}). Each answer is scored on the criteria that it has. "
        "If rows were lost, add them."
    ]
