"""Whole columns as keys, text, numbers and votes.

Words and numbers are worked out once for each distinct value, so a long column costs little.
"""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval.errors import InputError
from ensemble_eval.messages import shown
from ensemble_eval.readers import limits
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import factorize

FAILED = {"failed", "error", "timeout"}
_ABSTAINED = {"abstain", "abstained", "unsure", "unknown", "skip", "skipped", "?"}
_BLANK = {"", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n"}
_RIGHT = "yes y true t pass passed correct right accurate good ✓ ✔ ✅ 👍 wahr vrai verdadero"
_WRONG = "no n false f fail incorrect wrong inaccurate bad ✗ ✘ ❌ 👎 falsch faux falso"
_GRADES = {**dict.fromkeys(_RIGHT.split(), 1.0), **dict.fromkeys(_WRONG.split(), 0.0)}
_IN_WORDS = re.compile(
    r"(not[ _-])?(?:(?:fully|completely)[ _-])?([a-z]+)"
    r"(?:[ _-](?:answer|response|output|prediction))? ?[✓✔✅✗✘❌]?"
)
_NO_ANSWER = re.compile(r"refus(?:al|ed)(?: to answer)?|no[ _]answer|not[ _]attempted|unanswered")
_SIDES = {
    **dict.fromkeys(["a", "model_a", "model a", "model_1", "response_a", "a>b", "a>>b"], "a"),
    **dict.fromkeys(["b", "model_b", "model b", "model_2", "response_b", "b>a", "b>>a"], "b"),
    **dict.fromkeys(["tie", "draw", "equal", "a=b", "tie (bothbad)", "both_bad"], "tie"),
}
_STATUSES = {
    **dict.fromkeys(["ok", "success", *_BLANK], 0),
    **dict.fromkeys(_ABSTAINED, 1),
    **dict.fromkeys([*FAILED, "fail", "failure"], 2),
}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_OUT_OF = re.compile(r"([+-]?\d{1,9}(?:[.,]\d+)?)(?:\s*/\s*(\d{1,9}))?(?![\d.,])")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


def distinct(column: pd.Series) -> tuple[NDArray[np.int64], list[str]]:
    """Codes, and the trimmed text of each. The last text is empty: code -1 is a missing cell."""
    if column.dtype == object:
        column = text(column)
    codes, values = factorize(column)
    return codes, [*(as_text(value).strip() for value in values.tolist()), ""]


def where(column: pd.Series, test: Callable[[str], object]) -> NDArray[np.bool_]:
    """Which cells' trimmed text passes a test."""
    codes, words = distinct(column)
    return np.array([bool(test(word)) for word in words])[codes]


def folded(word: str) -> str:
    """A keyword or number without its letter case, full-width forms and full stop."""
    return unicodedata.normalize("NFKC", word).casefold().removesuffix(".")


def first_row(column: pd.Series, mask: Any) -> tuple[object, str]:
    """The row number and the quoted value of the first cell where ``mask`` holds."""
    position = int(np.argmax(mask))
    return column.index[position], shown(as_text(column.iloc[position]))


def text(column: pd.Series, convert: Callable[[Any], str] = as_text) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str").fillna("")
    if column.dtype != object:
        codes, values = factorize(column)
        return spelled([*map(convert, values.tolist()), ""], codes, column.index)
    return pd.Series([convert(value) for value in column.tolist()], column.index, dtype="str")


def as_json(column: pd.Series, source: Source) -> pd.Series:
    """With its objects and lists written out, as a CSV file has them."""
    if column.dtype != object:
        return column
    written = partial(json.dumps, default=lambda value: np.asarray(value).tolist())
    cells = [written(x) if isinstance(x, dict | list | np.ndarray) else x for x in column.tolist()]
    return pd.Series(cells, column.index, dtype="str")


def spelled(
    words: Sequence[str | None], codes: Any, index: pd.Index, categorical: bool = False
) -> pd.Series:
    """The column whose cells are ``words[codes]``."""
    cells = pd.Categorical(words) if categorical else pd.array(words, dtype="str")
    return pd.Series(cells.take(codes), index)


def is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def key(column: pd.Series, source: Source, blank: str | None = None) -> pd.Series:
    """A key column, as categories of trimmed strings. Only with ``blank`` may a cell be empty."""
    if column.dtype == object:
        all_text = pd.api.types.infer_dtype(column, skipna=True) == "string"
        column = column if all_text else text(column)
    codes, values = factorize(column)
    words = pd.concat([text(pd.Series(values)).str.strip(), pd.Series([""], dtype="str")])
    if not words.str.isascii().all():  # macOS writes an accent as a character of its own
        words = words.str.normalize("NFC")
    empty = (words == "").to_numpy()
    if blank is not None:
        words = words.mask(empty, blank)
    elif (empty[:-1].any() or (codes < 0).any()) and empty[codes].any():
        raise source.error(
            f"the {column.name} is empty. Fill it in, or delete the row.",
            first_row(column, empty[codes])[0],
        )
    if not (codes < 0).any():
        words = words.iloc[:-1]
    merged, categories = pd.factorize(words)
    small = merged.astype(np.min_scalar_type(-len(merged) - 1))
    return pd.Series(
        pd.Categorical.from_codes(small[codes], categories, validate=False), column.index
    )


def check_length(column: pd.Series, source: Source) -> None:
    long = column.str.len() > limits.FIELD
    if long.any():
        raise limits.field_too_long(source, column.index[np.argmax(long)], f"the {column.name}")


def _parsed(
    column: pd.Series, parse: Callable[[str], Any], source: Source, cure: str
) -> tuple[NDArray[np.int64], list[Any]]:
    """Codes and each one's parsed value. ``parse`` raises ``ValueError`` at what it cannot read."""
    codes, words = distinct(column)
    parsed = []
    for code, word in enumerate(words):
        try:
            parsed.append(parse(folded(word)))
        except (ValueError, KeyError):
            if (codes == code).any():  # a categorical may list a value that no cell has
                row, value = first_row(column, codes == code)
                raise source.error(f"the {column.name} is {value}. {cure}", row) from None
            parsed.append(parse(""))
    return codes, parsed


def _number(word: str, whole: bool = False) -> float:
    """A number with a point or a comma as its decimal mark, and perhaps grouped digits."""
    if word in _BLANK:
        return math.nan
    word = re.sub(r"[\s'’$€£]", "", word)
    scale = 100 if word.endswith("%") else 1
    word = word.removesuffix("%")
    grouped = _GROUPED.fullmatch(word)
    if grouped and (whole or grouped[2]):
        word = word.replace(grouped[1], "")
    elif "," in word and "." in word:
        word = word.replace(min(",.", key=word.rindex), "")
    word = word.replace(",", ".")
    if len(word) > 400 or not _NUMBER.fullmatch(word):
        raise ValueError(word)
    return float(word) / scale


def signed(word: str) -> float:
    """A number that may have a typeset minus sign."""
    return _number(re.sub("^[−–](?=.)", "-", word))


def grade(word: str) -> float:
    """A label's or a verdict's word or number, as a number. No vote is NaN."""
    if word in FAILED or word in _ABSTAINED:
        return math.nan
    if (said := _IN_WORDS.fullmatch(word)) and said[2] in _GRADES:
        return 1 - _GRADES[said[2]] if said[1] else _GRADES[said[2]]
    return _GRADES[word] if word in _GRADES else _number(word)


def side(word: str) -> str | None:
    """A preference as ``a``, ``b`` or ``tie``. No vote is ``None``."""
    return None if word in _BLANK or word in FAILED or word in _ABSTAINED else _SIDES[word]


def floats(
    column: pd.Series,
    parse: Callable[[str], float],
    allowed: Callable[[NDArray[np.float64]], NDArray[np.bool_]],
    source: Source,
    cure: str,
) -> pd.Series:
    """A column as numbers. The first cell that is unreadable or not ``allowed`` is refused."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        values = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        codes, parsed = _parsed(column, parse, source, cure)
        values = np.array(parsed)[codes]
    wrong = ~(allowed(values) | np.isnan(values))
    if wrong.any():
        row, value = first_row(column, wrong)
        raise source.error(f"the {column.name} is {value}. {cure}", row)
    return pd.Series(values, column.index, copy=False)


def labels(column: pd.Series, source: Source, hint: Callable[[], str] = str) -> pd.Series:
    """``hint`` gives the cure for a column that holds something else."""
    graded = _grades_of(column)

    def parse(word: str) -> float:
        return 0.0 if word == "failed" else graded(word)  # the opposite of "passed"

    cure = "Write 1 or 0 (or yes/no, true/false, pass/fail, correct/incorrect), or leave it empty."
    try:
        return floats(column, parse, lambda x: (x == 0) | (x == 1), source, cure)
    except InputError as error:
        # Where some cells are grades, the others are slips, and the column is what it seems.
        mixed = where(column, lambda word: word.isalpha() and folded(word) in _GRADES).mean() > 0.5
        raise InputError(f"{error}{'' if mixed else hint()}{scale_hint(column)}") from None


def verdicts(column: pd.Series, source: Source) -> pd.Series:
    cure = "Write 1 or 0 (or yes/no, true/false, pass/fail), a probability, or leave it empty."
    cure += scale_hint(column)
    return floats(column, _grades_of(column), lambda x: (x >= 0) & (x <= 1), source, cure)


def _grades_of(column: pd.Series) -> Callable[[str], float]:
    """Beside "correct", a refusal is a wrong answer. Beside other words it may be the right one."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return grade
    if not any("correct" in word.casefold() for word in distinct(column)[1]):
        return grade
    return lambda word: 0.0 if _NO_ANSWER.fullmatch(word) else grade(word)


def likely_scale(column: pd.Series) -> tuple[int, int] | None:
    """The usual scale that holds a column's numbers, if it has any."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        numbers, tops = column.to_numpy(float, na_value=np.nan), []
    else:
        found = [match for word in distinct(column)[1] if (match := _OUT_OF.match(word))]
        numbers = np.array([_number(match[1]) for match in found])
        tops = [float(match[2]) for match in found if match[2]]
    if not len(numbers := numbers[np.isfinite(numbers)]):
        return None
    low, high = math.floor(numbers.min()), math.ceil(max([numbers.max(), *tops]))
    low = min(low, 1 if 1 < high <= 10 else 0)
    return low, next((top for top in (1, 3, 4, 5, 7, 10, 100) if high <= top), high)


def scale_hint(*columns: pd.Series) -> str:
    """A suggestion of ``--scale``, where columns hold numbers that may be ratings."""
    if not (scales := list(filter(None, map(likely_scale, columns)))):
        return ""
    low, high = max(scales, key=lambda ends: ends[1])
    return (
        f" If these are ratings, give the scale that people rate on, as in --scale {low}..{high}, "
        f"or scale=({low}, {high}) in Python."
    )


def probabilities(column: pd.Series, source: Source) -> pd.Series:
    cure = "Write a number from 0 to 1, or leave it empty."
    return floats(column, _number, lambda x: (x >= 0) & (x <= 1), source, cure)


def weights(column: pd.Series, source: Source) -> pd.Series:
    return floats(ungrouped(column, source), signed, np.isfinite, source, "Write a number.")


def flags(column: pd.Series, source: Source) -> pd.Series:
    return stated_flags(column, source).fillna(False).astype(bool)


def stated_flags(column: pd.Series, source: Source) -> pd.Series:
    """True, false, or missing where the cell is empty."""
    cure = "Write true or false, or leave it empty."
    return floats(column, grade, lambda x: (x == 0) | (x == 1), source, cure).astype("boolean")


def counts(column: pd.Series, source: Source) -> pd.Series:
    """Whole numbers, in which ``1,234`` and ``1.234`` can only be thousands."""
    return _amounts(column, source, whole=True)


def amounts(column: pd.Series, source: Source) -> pd.Series:
    """Seconds or money."""
    return _amounts(ungrouped(column, source), source, whole=False)


def ungrouped(column: pd.Series, source: Source) -> pd.Series:
    """``1,234`` and ``1.234`` are read by the decimal mark that the other cells use."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column
    codes, words = distinct(column)
    cells = pd.Series(words, dtype="str")
    unclear = {mark: cells.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ",."}
    decimal = {mark: cells.str.contains(rf"[{mark}]\d+$") & ~unclear[mark] for mark in ",."}
    if unclear[","].any() and (decimal["."] | unclear["."]).any() and not decimal[","].any():
        mark = ","
    elif unclear["."].any() and decimal[","].any() and not decimal["."].any():
        mark = "."
    elif unclear[","].any() and not decimal[","].any():
        row, value = first_row(column, unclear[","].to_numpy()[codes])
        raise source.error(
            f"the {column.name} is {value}, where the comma may mark decimals or thousands. "
            "Write it with a decimal point and no grouping.",
            row,
        )
    else:
        return column
    cells = cells.mask(unclear[mark], cells.str.replace(mark, ""))
    return spelled(cells.tolist(), codes, column.index).rename(column.name)


def _amounts(column: pd.Series, source: Source, whole: bool) -> pd.Series:
    cure = "Write a number that is not negative, or leave it empty."
    return floats(
        column, lambda word: _number(word, whole), lambda x: (x >= 0) & (x < np.inf), source, cure
    )


def sides(table: pd.DataFrame, name: str, source: Source) -> pd.Series:
    """A column of ``a``, ``b``, ``tie`` or nothing. A cell may also name the winning model."""
    column = table[name]
    if (unknown := where(column, lambda word: not reads_as(side, word))).any():
        column = text(column).str.strip().rename(name)
        for letter in "ab":
            column = column.mask(unknown & (column == text(table[f"model_{letter}"])), letter)
    cure = "Write a, b or tie, or leave it empty."
    codes, parsed = _parsed(column, side, source, cure)
    return spelled(parsed, codes, table.index, is_categorical(column))


def reads_as(parse: Callable[[str], object], word: str) -> bool:
    try:
        parse(folded(word))
    except (ValueError, KeyError):
        return False
    return True


def statuses(column: pd.Series, source: Source) -> NDArray[np.int8]:
    """0 for ok, 1 for abstained and 2 for failed."""
    cure = "Write ok, abstained or failed, or leave it empty."
    codes, parsed = _parsed(column, _STATUSES.__getitem__, source, cure)
    return np.array(parsed, dtype=np.int8)[codes]
