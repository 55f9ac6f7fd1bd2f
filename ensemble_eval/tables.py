"""The key columns of the tables, and quick ways to compare rows by them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ANSWER_KEYS = ["task", "id", "model", "repeat"]
RATING_KEYS = [*ANSWER_KEYS, "criterion"]
PAIR_KEYS = ["task", "id", "model_a", "model_b"]

DEFAULT_KEYS = {"task": "default", "model": "model", "repeat": "0", "criterion": "rating"}
"""What a key column holds when the input has no such column."""

MESSAGES = {"response": "messages", "response_a": "messages_a", "response_b": "messages_b"}
"""For each column of responses, that of the conversations whose last answers they are."""

LOG_LIKELIHOOD = "log_likelihood"
"""A boolean column of answers and verdicts. Where it is true the model wrote no text: a harness
compared the options' likelihoods, so its verdict is exact and there is nothing to judge."""

HARNESS_SCORED = "harness_scored"
"""A boolean column of answers and verdicts. Where it is true the log holds no reference, so the
free judges do not vote and the harness's own metric is the score."""

EXACT_JUDGE = "exact_judge"
"""A column of answers and verdicts. It names the recorded judge, if any, that the log shows to be
an environment's reward or a test suite, and so the truth."""

FAILED_ON_FORMAT = "failed_on_format"
"""A column of answers. It names, one on a line, the harness's metrics that failed the answer
without finding it in the form that they ask for."""

OWN_CRITERION = "own_criterion"
"""A column of answers: the row's own question, which the input had as its ``criterion``."""

FEATURES = "features"
"""In verdicts: ``Verdict.features``, as a JSON object."""

MEASURES = "measures"
"""A column of verdicts: what they are of, where that is not whether the answer is right."""

WEIGHT = "weight"
"""A column of verdicts: the criterion's weight on a checklist, or else the question's."""

TAGS = "tags"
"""A column of a checklist's rows: the list of the criterion's tags."""

QUESTION_WEIGHT = "question_weight"
"""A column of answers: the weight in the score that the user has given the question."""

FINAL = "final"
"""The rater whose label settles a row."""

NO_NAME = "(no name)"
"""In results, the one rater of all the labels that name nobody."""

FURTHER_VOTE = "(vote {})"
"""Stands for the rater of a second or later vote on a pair, where a file names nobody."""


def criteria(table: pd.DataFrame) -> pd.Series:
    """Each row's criterion. A table that has no such column is all on one."""
    return table.get("criterion", pd.Series(DEFAULT_KEYS["criterion"], table.index, "str"))


def anonymous(raters: pd.Series) -> pd.Series:
    """Where nobody is named as the rater."""
    return raters.astype("str").str.fullmatch(r"(\(vote \d+\))?")


ON_SCALE = "on_scale"
"""A boolean column of verdicts on ratings. Where it is true the judge is known to rate on the
labels' own scale, and where it is false known not to. It is missing where nothing says."""


def row_codes(table: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.int64]:
    """An integer a row, equal exactly where the rows agree on ``columns``. Not consecutive."""
    combined = np.zeros(len(table), dtype=np.int64)
    size = 1
    for name in columns:
        codes, values = factorize(table[name])
        width = len(values) + 1  # a missing value has the code -1
        if size * width >= 2**62:
            combined, seen = pd.factorize(combined)
            size = len(seen)
        combined *= width
        combined += codes
        size *= width
    return combined


def factorize(column: pd.Series) -> tuple[NDArray[np.int64], pd.Index]:
    """A column as codes into its distinct values, which is free for a categorical one."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories
    return pd.factorize(column)


def describe_key(row: pd.Series, columns: Sequence[str]) -> str:
    """A row's key for a message, without the parts that the input never had."""
    stated = (
        name for name in columns if pd.notna(row[name]) and row[name] != DEFAULT_KEYS.get(name)
    )
    return ", ".join(f"{name} {row[name]!r}" for name in stated)


def flagged(table: pd.DataFrame, name: str) -> pd.Series:
    """Where a boolean column is true, if the table has it at all."""
    if name not in table:
        return pd.Series(False, index=table.index)
    return table[name].astype(object).isin([True])


def name_rows(rows: pd.DataFrame, keys: Sequence[str], total: int | None = None) -> str:
    """The first few rows by their keys, for a message."""
    names = [describe_key(row, keys) for _, row in rows[list(keys)].head(3).iterrows()]
    more = (total or len(rows)) - len(names)
    return "; ".join(names) + (f"; and {more:,} more" if more else "")
