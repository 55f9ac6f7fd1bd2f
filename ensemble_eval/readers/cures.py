"""The ``--columns`` that would read a table, as far as its names and its cells show it."""

import re
import shlex
from collections.abc import Iterable, Iterator

import pandas as pd

from ensemble_eval.messages import words_of
from ensemble_eval.readers import values
from ensemble_eval.readers.cells import as_references, as_text, last_mention
from ensemble_eval.readers.directions import counts_something_else

_ROWS = 200
_A_RESPONSE = re.compile(r"pred|generat|respons|\bout(?:put|\b)|completion|repl(?:y|ies)|answer")
_A_REFERENCE = re.compile(
    r"\b(?:true|truth|groundtruth|gt|gold\w*|refs?|references?|expect\w*|targets?|solutions?|labels?"
    r"|ideal|(?:correct|right) \w+|human answers?|answer key)\b"
)
_OF_THE_MODEL = re.compile(r"pred|generat|extract|pars|output|response|model|final|reason")
# What was asked, and what somebody said about the answer.
_NEITHER = re.compile(
    r"\b(?:q|question|prompt|inputs?|query|instruction|problem|contexts?|passages?|documents?"
    r"|retrieved|choices|options|rationale|explanation|reasoning|thinking|thoughts?|notes?|comments?"
    r"|feedback|judge|grader|wrong|incorrect|distractors?|finish|stop|role|type|tokens?)\b"
)
_A_GRADE = re.compile(
    r"correct|pass|\b(?:score|grade|verdict|ok|right|acc|accuracy|eval\w*|judg\w*|human|match"
    r"|em|reward|success|label|result)\b"
)
_A_NUMBERING = re.compile(r"(?<!answer )\b(?:id|idx|index|key|repeat|seed|turn|epoch|row|no)$")
_GUESSED = ("answer", "answers")
_OURS = {"task", "model", "question", "context", "choices", "references", "response", "rater"}

Leaves = dict[str, pd.Series]


def option(**columns: str) -> str:
    pairs = (f"{field}={name.removeprefix('original_')}" for field, name in columns.items())
    return f"--columns {shlex.quote(','.join(pairs))}"


def for_response(
    others: pd.DataFrame, references: pd.Series | None, labels: pd.Series | None = None
) -> str:
    """For a table of answers with no response. ``others`` are the columns of unknown meaning."""
    columns = dict(_leaves(others))
    if {"judge", "verdict"} <= set(map(words_of, columns)) and references is None:
        return " If it is a table of judges' verdicts, give it as --verdicts FILE."
    if references is None and labels is not None and not _holds_grades(labels):
        columns[str(labels.name)] = labels.head(_ROWS)
    grades = [name for name, column in columns.items() if _holds_grades(column)]
    texts = {name: column for name, column in columns.items() if name not in grades}
    if grades and references is None and not any(_is(_A_RESPONSE, name) for name in texts):
        if len(grades := _likeliest_grades(grades)) == 1:
            return _as_grades(grades)
        each = "+".join(grades)
        return (
            f" If each of these is one model's grades, add {option(label=each)} where people gave "
            f"them, or {option(verdict=each)} where a judge did."
        )
    # Answers may be yes and no, or 0 and 1.
    texts |= {name: columns[name] for name in grades if not _is(_A_GRADE, name)}
    found = {}
    if references is None and (name := _named_reference(texts)):
        found, references = {"references": name}, texts.pop(name)
    return _as_responses(_responses(texts, references), found) or (
        " With a column for each model, join their names with +." * (len(texts) > 1)
    )


def for_objects(answers: pd.DataFrame, headers: dict[str, str]) -> str:
    """For answers, under our column names, whose responses or references are objects."""
    parts = {
        field: dict(_under(headers[field], answers[field].head(_ROWS).tolist()))
        for field in ("response", "references")
    }
    if len(parts["references"]) != 1:
        return ""
    ((name, references),) = parts["references"].items()
    found = {} if name == headers["references"] else {"references": name}
    # Every path begins with the response's name, so only its end says what it holds.
    ends = {path.rpartition(".")[2]: path for path in parts["response"]}
    texts = {end: parts["response"][path] for end, path in ends.items()}
    if len(ends) < len(parts["response"]):
        ends, texts = {path: path for path in parts["response"]}, parts["response"]
    responses = _responses(texts, references)
    return _as_responses([ends[end] for end in responses], found)


def _as_responses(names: list[str], found: dict[str, str]) -> str:
    if len(names) > 1:
        each = "+".join(names)
        return f" If each of these is one model's, add {option(response=each, **found)}."
    return f" It looks like {option(response=names[0], **found)}." if names else ""


def _is(kind: re.Pattern[str], name: str) -> bool:
    return bool(kind.search(words_of(name)))


def _is_neither(name: str) -> bool:
    """Of a path such as ``inputs.ground_truth``, the end says what it holds."""
    return _is(_NEITHER, name.rpartition(".")[2])


def _named_reference(columns: Leaves) -> str:
    """The one column that is named like a reference. Beside a response, so is a bare "answer"."""
    names = [name for name in columns if not _is_neither(name)]
    named = [name for name in names if _is(_A_REFERENCE, name)]
    bare = [name for name in names if words_of(name.rpartition(".")[2]) == "answer"]
    if not named and sum(_is(_A_RESPONSE, name) for name in names) > len(bare):
        named = [name for name in bare if not _is(_OF_THE_MODEL, name)]
    return named[0] if len(named) == 1 else ""


def _responses(columns: Leaves, references: pd.Series | None) -> list[str]:
    """The columns that are named like a response, or else that give some of the references."""
    names = [name for name in columns if not _is_neither(name) and not _is(_A_REFERENCE, name)]
    named = [name for name in names if _is(_A_RESPONSE, name)]
    if references is None:
        return named if len(named) == 1 else []
    giving = [name for name in named or names if _times_given(references, columns[name])]
    # A model may have got none of these rows right.
    return named if giving and named else giving or named[: len(named) == 1]


def _times_given(references: pd.Series, responses: pd.Series) -> int:
    """On how many of the first rows the response holds a reference."""
    rows = zip(references.head(_ROWS).tolist(), responses.head(_ROWS).tolist(), strict=True)
    return sum(
        any(last_mention(text, as_text(response)) >= 0 for text in as_references(cell))
        for cell, response in rows
    )


def for_references(answers: pd.DataFrame) -> str:
    """For answers, under our column names, that have no references."""
    grades = [name for name, column in _leaves(answers) if _holds_grades(column)]
    cure = _as_grades(_likeliest_grades(grades))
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


def denying(answers: pd.DataFrame) -> str:
    """A column by which some of these answers are wrong, though each gives its reference."""
    for name, column in _leaves(answers):
        if _holds_grades(column):
            said = (values.grade(values.folded(word)) for word in values.distinct(column)[1])
            if _is(_A_GRADE, name) and 0 in said:
                return name
        elif _is(_A_REFERENCE, name) and not _is_neither(name) and name != "label":
            agreeing = _times_given(answers["references"], column)
            if len(column) / 4 <= agreeing <= 0.9 * len(column):
                return name
    return ""


def _references_in(answers: pd.DataFrame) -> str:
    """The column that the responses give most often, of those that are named like a reference."""
    responses = values.text(answers["response"].head(_ROWS)).tolist()
    shares = {}
    for name, column in _leaves(answers):
        given = _times_given(column, answers["response"])
        # A column "answer" would be the reference already, had it not been found to be a copy.
        is_copy = values.text(column).tolist() == responses or words_of(name) in _GUESSED
        # A "label" may as well be a topic, and grades are no references unless responses give them.
        doubtful = name.lower().endswith("label") or _holds_grades(column)
        if _is(_A_REFERENCE, name):
            fits = not _is(_OF_THE_MODEL, name) or given
        else:
            fits = "answer" in name.lower() and not _is(_OF_THE_MODEL, name) and not is_copy
        if fits and not _is_neither(name) and (given or not doubtful):
            shares[name] = _is(_A_REFERENCE, name), given
    return max(shares, key=shares.__getitem__, default="")


def _likeliest_grades(names: list[str]) -> list[str]:
    """Beside ``correct``, another column of yes and no is some flag."""
    return [name for name in names if _is(_A_GRADE, name)] or names


def _as_grades(names: list[str]) -> str:
    if "label" in names:
        return f" If its labels say which answers are right, add {option(label='label')}."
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
    elif not _is(_A_NUMBERING, path) and any(map(as_text, cells)):
        yield path, pd.Series(cells, dtype=object, name=path)
