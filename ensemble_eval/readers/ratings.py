"""Ratings as people and judges write them, and the criteria that they are on."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.messages import listing, shown
from ensemble_eval.readers import values, yes_no
from ensemble_eval.readers.rubric import UNNAMED, Rubric, letters
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import OWN_CRITERION

_FIGURE = r"[+-]?(?:\d+(?:[.,]\d+)?|[.,]\d+)"
_RATING = re.compile(
    rf"(?:(?:rating|score|grade)\s*[:=]?\s*)?\[*\s*(?P<rating>{_FIGURE})\s*\]*"
    rf"(?:\s*(?:/|out of|of)\s*(?P<top>{_FIGURE}))?(?:\s*(?:stars?|points?|★|⭐))?"
    # The meaning of a level may follow, as in "4 - good".
    r"(?:\s*[-–:=(]\s*[^\W\d]\D*)?"
)
_FEWEST_WORDS = 5
"""In a sentence, as against a name."""
_FEWEST = 3
"""Labels, before their range says anything of their scale."""
_STARS = re.compile("([★⭐]+)☆*")
_MONTH = "jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz]"
_DATE = re.compile(rf"\d+[-./]\d+[-./]\d+|\d\d?[-. ]+(?:{_MONTH})$", re.I)


def rating(word: str, criterion: Criterion | None = None) -> float:
    """A folded word as a rating on the criterion or, with none, as a judge's own number.

    Raises:
        ValueError: It is no rating, or is out of another top than the criterion's.
    """
    word = word.replace("−", "-").replace("\ufe0f", "")
    if stars := _STARS.fullmatch(word):
        return float(len(stars[1]))
    if (found := _RATING.fullmatch(word)) and not _DATE.match(word):
        if criterion and found["top"] and values.grade(found["top"]) != criterion.high:
            raise ValueError(word)
        return values.grade(found["rating"])
    if criterion is None:
        return values.grade(word)
    meant = [at for at, meaning in criterion.levels.items() if values.folded(meaning) == word]
    if len(meant) == 1:
        return meant[0]
    if criterion.scale == "0..1":
        return 0.0 if word == "failed" else values.grade(word)
    word = word.rstrip("% ") if criterion.scale == "0..100" else word
    number = values.grade(word)
    # "yes" is not the lowest rating of 1..5, nor 80% the rating 0.8.
    if not math.isnan(number) and not word[-1].isdigit():
        raise ValueError(word)
    return number


def verdicts(
    table: pd.DataFrame, name: str, rubric: Rubric, source: Source, judge: str = ""
) -> pd.Series:
    """The column's ratings on any scale, and its answers to the yes/no criteria. ``judge`` is the
    one whose column it is, beside the answers."""
    if not rubric.questions:
        return _on_any_scale(table[name], source)
    if judge and "criterion" not in table:
        table = table[[name]].assign(criterion=_of_verdicts(judge, rubric, source))
    numbers = np.full(len(table), np.nan)
    for rows, criterion in _by_criterion(table, name, rubric, source):
        read = partial(yes_no.verdicts, criterion=criterion) if criterion.yes else _on_any_scale
        numbers[rows] = read(table[name][rows], source)
    return pd.Series(numbers, table.index)


def _on_any_scale(column: pd.Series, source: Source) -> pd.Series:
    cure = "Write a number, on any scale, or leave it empty."
    return values.floats(values.ungrouped(column, source), rating, np.isfinite, source, cure)


def _of_verdicts(judge: str, rubric: Rubric, source: Source) -> str:
    """One verdict cannot answer several questions."""
    if (name := of_judge(judge, rubric)) == UNNAMED:
        raise source.error(
            f"nothing says which of {listing(rubric.names)} the verdicts of {shown(judge)} are "
            f"on. Add a criterion column, or call the judge after its criterion, as in "
            f"{shown(f'{judge}:{rubric.names[0]}')}."
        )
    return name


def _by_criterion(
    table: pd.DataFrame, name: str, rubric: Rubric, source: Source
) -> Iterator[tuple[np.ndarray, Criterion]]:
    """The rows of each criterion on which the column has a value."""
    codes, criteria = values.distinct(table.get("criterion", pd.Series(UNNAMED, table.index)))
    for code in np.unique(codes[values.where(table[name], bool)]):
        rows = codes == code
        yield rows, known(criteria[code] or UNNAMED, rubric, source, table.index[rows.argmax()])


def labels(table: pd.DataFrame, name: str, rubric: Rubric, source: Source) -> pd.Series:
    """The column's ratings, each held to the scale of its row's criterion."""
    column, numbers = table[name].rename("label"), np.full(len(table), np.nan)
    for rows, criterion in _by_criterion(table, name, rubric, source):
        own = column[rows]
        if criterion.yes:
            numbers[rows] = yes_no.labels(own, source, criterion)
            continue
        named = "" if criterion.name == UNNAMED else f" of {criterion.name!r}"
        cure = (
            f"The scale{named} is {criterion.scale}: write a number from {criterion.low:g} to "
            f"{criterion.high:g}, leave it empty, or give another --scale."
        )
        if values.where(own, _DATE.match).any():
            cure += " A spreadsheet turns 4/5 into a date: type 4 alone."
        parse, allowed = partial(rating, criterion=criterion), partial(_within, criterion)
        given = values.floats(own, parse, allowed, source, cure).rename("label")
        numbers[rows] = given
        low, high = values.likely_scale(given) or (0, 0)
        if given.count() >= _FEWEST and 0 < 10 * high <= criterion.high and criterion.low <= low:
            source.warn(
                f"every label{named} is from {given.min():g} to {given.max():g}, on a scale of "
                f"{criterion.scale}. If people rated on another, give it, as in "
                f"--scale {low}..{high}."
            )
    return pd.Series(numbers, table.index)


def _within(criterion: Criterion, numbers: np.ndarray) -> np.ndarray:
    return (criterion.low <= numbers) & (numbers <= criterion.high)


def known(name: str, rubric: Rubric, source: Source, row: object = None) -> Criterion:
    try:
        return rubric[name]
    except InputError as error:
        raise source.error(str(error), row) from None


def named(text: str, criteria: Sequence[str]) -> str | None:
    """The criterion that a header, a cell or a metric names, in any letter case."""
    if text in criteria:
        return text
    return next((name for name in criteria if letters(name) == letters(text)), None)


def of_metric(metric: str, criteria: Sequence[str]) -> str | None:
    """DeepEval writes ``Tone [GEval]``, Inspect ``scorer/tone`` and Ragas ``tone(mode=f1)``."""
    bare = metric.rpartition("/")[2].partition("[")[0].partition("(")[0].strip()
    return named(metric, criteria) or named(bare, criteria)


def of_judge(judge: str, rubric: Rubric) -> str:
    """The criterion that a judge is called after, perhaps as ``TOOL:METRIC``, or the only one."""
    metric = judge.partition(":")[2]
    return named(judge, rubric.names) or of_metric(metric, rubric.names) or rubric.implied


def with_criteria(table: pd.DataFrame, rubric: Rubric, source: Source) -> pd.DataFrame:
    """The table with each row's criterion, spelled as the rubric spells it and known to it."""
    table = without_questions(table, rubric, source)
    if rubric.questions and {"judge", "verdict"} <= {*table} and "response" not in table:
        table = _with_judges_criteria(table, rubric, source)
    if "criterion" not in table:
        return table if rubric.implied == UNNAMED else table.assign(criterion=rubric.implied)
    column = values.key(table["criterion"], source, rubric.implied)
    codes, names = column.cat.codes.to_numpy(), []
    for code, text in enumerate(column.cat.categories):
        names.append(named(text, rubric.names) or text)
        if text != UNNAMED and (codes == code).any():
            known(names[-1], rubric, source, table.index[np.argmax(codes == code)])
    compact = values.is_categorical(table["criterion"])
    return table.assign(criterion=values.spelled(names, codes, table.index, compact))


def _holds_questions(table: pd.DataFrame, rubric: Rubric) -> bool:
    """Whether the ``criterion`` column says what is asked of each row, and names no criterion."""
    if not rubric.questions or "criterion" not in table or OWN_CRITERION in table:
        return False
    cells = [cell for cell in values.distinct(table["criterion"])[1] if cell not in ("", UNNAMED)]
    if not cells or any(named(cell, rubric.names) for cell in cells):
        return False
    return rubric.by_row or all(
        cell.endswith(("?", "？")) or len(cell.split()) >= _FEWEST_WORDS for cell in cells
    )


def without_questions(table: pd.DataFrame, rubric: Rubric, source: Source) -> pd.DataFrame:
    """The table with a ``criterion`` column of questions under another name."""
    if not _holds_questions(table, rubric):
        return table
    if rubric.by_row:
        return table.rename(columns={"criterion": OWN_CRITERION})
    source.warn(
        "its 'criterion' column holds each row's own question, and that is not what is asked. To "
        'ask it, give --criterion met="{criterion}". To pass over it, add --columns criterion=.'
    )
    return table.rename(columns={"criterion": "original_criterion"})


def check_own_questions(table: pd.DataFrame, source: Source) -> None:
    """Refuse a row that has no question for ``{criterion}`` to stand for."""
    if OWN_CRITERION not in table:
        raise source.error(
            "{criterion} stands for each row's own question, and no column holds those. Add a "
            "'criterion' column, or name yours with --columns criterion=NAME."
        )
    values.key(table[OWN_CRITERION].rename("criterion"), source)


def _with_judges_criteria(table: pd.DataFrame, rubric: Rubric, source: Source) -> pd.DataFrame:
    stated = table.get("criterion", pd.Series("", table.index))
    if not (general := values.where(stated, lambda name: name in ("", UNNAMED))).any():
        return table
    judges = values.text(table["judge"])
    own = {judge: _of_verdicts(judge, rubric, source) for judge in judges[general].unique()}
    return table.assign(criterion=np.where(general, judges.map(own), values.text(stated)))


def by_criterion(table: pd.DataFrame, value: str, rubric: Rubric, source: Source) -> pd.DataFrame:
    """A table with a column for each of the rubric's criteria, as a row for each."""
    columns = {name: found for name in table if (found := named(name, rubric.names))}
    if not columns:
        return table
    source.note("a criterion from each of the columns " + ", ".join(map(repr, columns)))
    shared = table.drop(columns=list(columns))
    return pd.concat(
        shared.assign(criterion=criterion, **{value: values.text(table[name])})
        for name, criterion in columns.items()
    )
