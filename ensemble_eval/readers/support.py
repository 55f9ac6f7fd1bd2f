"""Labels that say in words whether a context supports a response."""

import re
import shlex

import pandas as pd

from ensemble_eval.messages import shown, words_of
from ensemble_eval.readers import values
from ensemble_eval.readers.source import Source

_SUPPORT = re.compile(r"(un|not[ _-])?(?:supported|grounded|faithful)")
_OPPOSITE = re.compile(
    r"(?<!\bno )(?<!\bnot )(?<!\bnon )\bhalluc\w*\b(?! free)"
    r"|\b(?:un|not )(?:supported|grounded|faithful)"
)
_OF_CORRECTNESS = re.compile(r"(?<![a-z])(?:(?:in)?(?:correct|accurate)|right|wrong)(?![a-z])")


def check_direction(name: str, source: Source) -> None:
    """Refuse a column or a score whose name says that its 1 is the opposite of ours."""
    if _OPPOSITE.search(words_of(name)):
        raise source.error(
            f"by its name, {shown(name)} is 1 where a response is unsupported, and in this run 1 "
            "means supported. Give the opposite under another name, or measure it as it is with "
            f"--failure {shlex.quote(f'{name}=QUESTION')} in place of groundedness."
        )


def as_grades(column: pd.Series, source: Source) -> pd.Series:
    """The column with 1 and 0 for those words. The words for a right answer are refused."""
    header = source.headers.get(str(column.name), str(column.name).removeprefix("verdict:"))
    # A harness's score, as in deepeval:Hallucination, says whether the answer passed.
    is_bare = values.where(column, lambda x: x and not _SUPPORT.fullmatch(values.folded(x))).any()
    if ":" not in header and is_bare:
        check_direction(header, source)
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column
    if (other := values.where(column, lambda x: _OF_CORRECTNESS.search(x.casefold()))).any():
        row, value = values.first_row(column, other)
        raise source.error(
            f"the {column.name} is {value}, which says whether an answer is right, and this run "
            "measures groundedness. Write 1 or 0, or supported or unsupported, by the context. To "
            f"leave the column out, add --columns {column.name}=.",
            row,
        )
    codes, words = values.distinct(column)
    found = (_SUPPORT.fullmatch(values.folded(word)) for word in words)
    grades = [
        ("0" if said[1] else "1") if said else word for word, said in zip(words, found, strict=True)
    ]
    return pd.Series([grades[code] for code in codes], column.index, "str", column.name)
