"""Answers to a yes/no criterion, as people and judges write them. A yes is 1."""

import re
from functools import partial

import pandas as pd

from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.messages import shown, words_of
from ensemble_eval.readers import values
from ensemble_eval.readers.source import Source

_YES_OR_NO = re.compile("yes|y|true|t|wahr|vrai|verdadero|no|n|false|f|falsch|faux|falso")
_OF_A_FAILURE = {"pass": 0.0, "passed": 0.0, "fail": 1.0, "failure": 1.0}
_SUCCESS = re.compile(r"(?:is )?(?:correct|pass(?:ed)?|success(?:ful)?|good|ok)")


def answer(word: str, criterion: Criterion) -> float:
    """A folded word as the chance of a yes.

    Raises:
        ValueError: It is no answer. On a failure mode, "correct", "good" or a tick may say that
            the failure is there, or that all is well.
    """
    if criterion.yes != "failure" or _YES_OR_NO.fullmatch(word):
        return values.grade(word)
    if word in _OF_A_FAILURE:
        return _OF_A_FAILURE[word]
    number = values.grade(word)
    if pd.notna(number) and not any(map(str.isdigit, word)):
        raise ValueError(word)
    return number


def labels(column: pd.Series, source: Source, criterion: Criterion) -> pd.Series:
    def parse(word: str) -> float:
        return answer("fail" if word == "failed" else word, criterion)

    _check_header(column, source, criterion)
    cure = _cure(criterion) + " For several people's labels, give each a line and a rater."
    return values.floats(column, parse, lambda x: (x == 0) | (x == 1), source, cure)


def verdicts(column: pd.Series, source: Source, criterion: Criterion) -> pd.Series:
    _check_header(column, source, criterion)
    parse, cure = partial(answer, criterion=criterion), _cure(criterion, "a probability, ")
    return values.floats(column, parse, lambda x: (x >= 0) & (x <= 1), source, cure)


def _cure(criterion: Criterion, more: str = "") -> str:
    meaning = "the failure occurred" if criterion.yes == "failure" else "it is met"
    return (
        f"For {shown(criterion.name)}, write 1, yes or true where {meaning}, and otherwise 0, no "
        f"or false; or pass or fail, {more}or nothing."
    )


def _check_header(column: pd.Series, source: Source, criterion: Criterion) -> None:
    """Under "correct" or "passed", a 1 is the opposite of a failure."""
    header = source.headers.get(str(column.name), str(column.name).rpartition(":")[2])
    if criterion.yes == "failure" and _SUCCESS.fullmatch(words_of(header)):
        raise source.error(
            f"by its name, the column {shown(header)} has 1 for a good answer, and on the failure "
            f"mode {shown(criterion.name)} a 1 is the failure. Rename the column if that is what "
            "it holds, or else ask the opposite question with --criterion."
        )
