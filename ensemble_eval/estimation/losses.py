"""The criteria, and their tags, that cost each model most of its score on a checklist."""

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Floats, Ints, number_rows, ratio
from ensemble_eval.estimation.vote_table import VoteTable, turned
from ensemble_eval.tables import TAGS, factorize

MOST_LOSSES = 20
"""Of criteria, and of tags, for each model and task."""
_NAMES = ["task", "model", "criterion", "tag", "id"]
_FIGURES = ["lost", "raw", "weight", "met"]
_COUNTS = ["questions", "labels"]


def no_losses() -> pd.DataFrame:
    types = dict.fromkeys(_NAMES, "str") | dict.fromkeys(_FIGURES, "float")
    types |= dict.fromkeys(_COUNTS, "int")
    return pd.DataFrame(columns=list(types)).astype(types)


def table(vote_table: VoteTable, expected: Floats, raw: Floats) -> pd.DataFrame:
    """``Result.losses``, from each row's expected outcome and from the judges' vote on it."""
    if vote_table.votes.checklists is None:
        return no_losses()
    every = np.arange(len(expected))
    kinds = {"criterion": (every, vote_table.keys["criterion"])}
    if (tags := vote_table.column(TAGS)) is not None:
        tags = tags.explode().dropna().astype("str")
        kinds["tag"] = tags.index.to_numpy(), tags
    parts = [
        _costliest(vote_table, rows, names.rename(kind), expected, raw)
        for kind, (rows, names) in kinds.items()
        if len(rows)
    ]
    found = pd.concat(parts).sort_index(kind="stable", ignore_index=True)
    return found.reindex(columns=no_losses().columns).astype(no_losses().dtypes.to_dict())


def _costliest(
    vote_table: VoteTable, rows: Ints, names: pd.Series, expected: Floats, raw: Floats
) -> pd.DataFrame:
    """Indexed by cell. ``names`` say what each of the ``rows`` counts towards."""
    votes = vote_table.votes
    assert votes.checklists
    group, example = number_rows(votes.cell[rows], factorize(names)[0])
    cell = votes.cell[rows[example]]

    def total(values: Floats) -> Floats:
        return np.bincount(group, np.nan_to_num(values[rows]))

    def lost(outcomes: Floats) -> Floats:
        """A row with no outcome leaves its answer's score to the other criteria."""
        stakes = votes.stakes(votes.cell, present=~np.isnan(outcomes))
        scored = np.bincount(votes.cluster, stakes > 0)[votes.cluster]
        questions = votes.total(ratio(1.0 * (stakes > 0), scored, empty=0))
        return ratio(total(stakes * (1 - outcomes)), questions[cell]).round(9)

    questions = np.bincount(group[number_rows(group, votes.question[rows])[1]])
    found = pd.DataFrame(
        {
            names.name: names.array[example],
            "id": vote_table.keys["id"].take(rows[example]).where(questions == 1).array,
            "lost": lost(expected),
            "raw": lost(raw),
            "weight": total(votes.checklists.points) / np.bincount(group),
            "met": ratio(total(turned(expected, votes.negative)), total(~np.isnan(expected))),
            "questions": questions,
            "labels": total(votes.labelled),
        },
        index=cell,
    )
    found = found[found["lost"] > 0]
    place = found.groupby(level=0)["lost"].rank("min", ascending=False)
    found = found[(place <= MOST_LOSSES).to_numpy()]
    found = found.sort_values(["lost", str(names.name)], ascending=[False, True])
    found = found.groupby(level=0).head(MOST_LOSSES)
    return found.join(vote_table.systems())
