"""Labels that say in words whether a context supports a response."""

import re

import pandas as pd

from ensemble_eval.readers import values
from ensemble_eval.readers.source import Source

_SUPPORT = re.compile(r"(un|not[ _-])?(?:supported|grounded|faithful)")
_OF_CORRECTNESS = re.compile(r"(?<![a-z])(?:(?:in)?(?:correct|accurate)|right|wrong)(?![a-z])")


def as_grades(column: pd.Series, source: Source) -> pd.Series:
    """The column with 1 and 0 for those words. The words for a right answer are refused."""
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
