"""Checklists with a known truth: negative weights, and a judge that is lenient on them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

KEYS = ["id", "model", "criterion"]
AXES = ["accuracy", "completeness", "safety"]


def checklists(
    abilities: Sequence[float],
    questions: int,
    criteria: int = 12,
    seed: int = 0,
    *,
    missed: float = 0.4,
    fooled: float = 0.0,
) -> pd.DataFrame:
    """A row for each answer and criterion, with its ``label`` and one judge's ``verdict``.

    A quarter of the criteria are negative. The judge errs on about an eighth of the others, and
    misses the share ``missed`` of the faults. Its errors go together within an answer and on a
    criterion, and differ by model. The last model has it ``fooled`` by so many probits more.
    """
    rng, shape = np.random.default_rng(seed), (len(abilities), questions, criteria)

    def normal(*axes: int) -> np.ndarray:
        return rng.standard_normal([size if n in axes else 1 for n, size in enumerate(shape)])

    negative = (rng.random(shape[1:]) < 0.3) & (np.arange(criteria) >= criteria / 6)
    weight = rng.integers(1, 11, shape[1:]) * np.where(negative, -1, 1)
    ease = 0.4 * normal(1) + 0.6 * normal(1, 2) + 0.4 * normal(0, 1) + 0.5 * negative
    good = np.reshape(abilities, (-1, 1, 1)) + ease + normal(0, 1, 2) > 0
    kindness = 0.5 * normal(0, 1) + 0.4 * normal(1, 2) + 0.1 * normal(0) + 0.77 * normal(0, 1, 2)
    kindness[-1] += fooled
    passed = np.where(good, np.where(negative, 0.96, 0.9), np.where(negative, missed, 0.15))
    looks_good = kindness + ndtri(passed) > 0

    model, question, criterion = (x.ravel() for x in np.indices(shape))
    item = question * criteria + criterion
    names = pd.Series(range(questions * criteria)).map("criterion {}".format).array
    return pd.DataFrame(
        {
            "id": pd.Series(range(questions)).map("q{}".format).array[question],
            "model": pd.Series(range(shape[0])).map("model-{}".format).array[model],
            "criterion": names[item],
            "weight": weight.ravel()[item],
            "axis": pd.array(AXES, "str")[criterion % len(AXES)],
            "judge": "grader",
            "verdict": 1.0 * (looks_good != negative).ravel(),
            "label": 1.0 * (good != negative).ravel(),
        }
    )


def answer_scores(rows: pd.DataFrame, column: str) -> pd.Series:
    """By model and answer: the weights met over the sum of the positive weights."""
    answer = [rows[key] for key in ("model", "id", "repeat") if key in rows]
    met, possible = rows["weight"] * rows[column], rows["weight"].clip(lower=0)
    return met.groupby(answer).sum() / possible.groupby(answer).sum()


def scores(rows: pd.DataFrame, column: str = "label") -> pd.Series:
    """By model: the mean over questions, cut to 0 to 1 at the end."""
    by_question = answer_scores(rows, column).groupby(["model", "id"]).mean()
    return by_question.groupby("model").mean().clip(0, 1)
