"""The ``--columns`` that would read a table, as far as its cells show it."""

import re
import shlex
from collections.abc import Iterable, Iterator

import pandas as pd

from ensemble_eval.readers import values
from ensemble_eval.readers.cells import as_references, as_text, last_mention
from ensemble_eval.readers.directions import counts_something_else

_ROWS = 200
_A_RESPONSE = re.compile(r"pred|generat|response|output|completion|reply|answer|content|text", re.I)
_A_REFERENCE = re.compile(
    r"(?:^|[\W_])(?:true|truth|gt|gold\w*|ref\w*|expect\w*|target|solution|label|correct_\w+)"
    r"(?:$|[\W_])",
    re.I,
)
_OF_THE_MODEL = re.compile(r"pred|generat|extract|pars|output|response|model|final|reason", re.I)
_A_NUMBERING = re.compile(r"(?:^|_)(?:id|idx|index|key|repeat|seed|turn|epoch|row|no)$", re.I)
_OURS = {"task", "model", "question", "context", "choices", "references", "response", "rater"}


def option(**columns: str) -> str:
    pairs = (f"{field}={name.removeprefix('original_')}" for field, name in columns.items())
    return f"--columns {shlex.quote(','.join(pairs))}"


def for_response(others: pd.DataFrame, references: pd.Series | None) -> str:
    """For a table of answers with no response. ``others`` are the columns of unknown meaning."""
    columns = dict(_leaves(others))
    grades = [name for name, column in columns.items() if _holds_grades(column)]
    texts = [name for name in columns if name not in grades]
    if grades and references is None and not any(map(_A_RESPONSE.search, texts)):
        if len(grades) == 1:
            return _as_grades(grades)
        each = "+".join(grades)
        return (
            f" If each of these is one model's grades, add {option(label=each)} where people gave "
            f"them, or {option(verdict=each)} where a judge did."
        )
    found = {}
    if references is None and len(named := list(filter(_A_REFERENCE.search, texts))) == 1:
        found, references = {"references": named[0]}, columns[named[0]]
    texts = [name for name in texts if not _A_REFERENCE.search(name)]
    responses = list(filter(_A_RESPONSE.search, texts))
    if not responses and references is not None:
        responses = [name for name in texts if _times_given(references, columns[name])]
    if len(responses) == 1:
        return f" It looks like {option(response=responses[0], **found)}."
    if responses and not any(map(_A_RESPONSE.search, responses)):
        each = "+".join(responses)
        return f" If each of these is one model's, add {option(response=each, **found)}."
    return " With a column for each model, join their names with +." * (len(texts) > 1)


def _times_given(references: pd.Series, responses: pd.Series) -> int:
    """On how many of the first rows the response holds a reference."""
    rows = zip(references.head(_ROWS).tolist(), responses.head(_ROWS).tolist(), strict=True)
    return sum(
        any(last_mention(text, as_text(response)) >= 0 for text in as_references(cell))
        for cell, response in rows
    )


def for_references(answers: pd.DataFrame) -> str:
    """For answers, under our column names, that have no references."""
    cure = _as_grades([name for name, column in _leaves(answers) if _holds_grades(column)])
    if found := _references_in(answers):
        return f" To take them from {found!r}, add {option(references=found)}.{cure}"
    return cure


def for_labels(answers: pd.DataFrame, header: str) -> str:
    """For a ``label`` column, called ``header`` in the file, that holds something else."""
    if "response" not in answers:
        return ""
    ignore = " If it holds no grades, add {}."
    if "references" in answers and answers["references"].map(bool).any():
        return ignore.format(option(label=""))
    found = _references_in(answers)
    if found == "label":
        return f" If this column holds the right answer, add {option(references=header)}."
    return ignore.format(option(label="", **({"references": found} if found else {})))


def _references_in(answers: pd.DataFrame) -> str:
    """The column that the responses give most often, of those that are named like a reference."""
    responses = values.text(answers["response"].head(_ROWS)).tolist()
    shares = {}
    for name, column in _leaves(answers):
        given = _times_given(column, answers["response"])
        named = _A_REFERENCE.search(name) or re.search("answer", name, re.I)
        # A "label" may as well be a topic, and grades are no references unless responses give them.
        doubtful = name.lower().endswith("label") or _holds_grades(column)
        is_copy = values.text(column).tolist() == responses and not _A_REFERENCE.search(name)
        if named and not _OF_THE_MODEL.search(name) and not is_copy and (given or not doubtful):
            shares[name] = given
    return max(shares, key=shares.__getitem__, default="")


def _as_grades(names: list[str]) -> str:
    return "".join(
        f" If {name!r} says which answers are right, add {option(verdict=name)} where a program "
        f"or a judge said so, or {option(label=name)} where people did."
        for name in names[:2]
    )


def _holds_grades(column: pd.Series) -> bool:
    name = str(column.name)
    if counts_something_else(name) or name.startswith("verdict:"):
        return False
    words = [values.folded(word) for word in values.distinct(column)[1] if word]
    return bool(words) and all(
        values.reads_as(values.grade, word) and not abs(values.grade(word) - 0.5) > 0.5
        for word in words
    )


def _leaves(table: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """The first rows of each column of unknown meaning, with nested ones under their paths."""
    for name, column in table.head(_ROWS).items():
        if name not in _OURS:
            yield from _under(str(name), column.tolist())


def _under(path: str, cells: list[object]) -> Iterable[tuple[str, pd.Series]]:
    nested = [cell if isinstance(cell, dict) else {} for cell in cells]
    if keys := list(next(filter(None, nested), {}))[:50]:
        for key in keys:
            yield from _under(f"{path}.{key}", [cell.get(key) for cell in nested])
    elif not _A_NUMBERING.search(path) and any(map(as_text, cells)):
        yield path, pd.Series(cells, dtype=object, name=path)
