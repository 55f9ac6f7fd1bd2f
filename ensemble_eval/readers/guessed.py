"""Columns that were taken for the response or the reference by name, and hold something else."""

import re
from collections.abc import Mapping

import pandas as pd

from ensemble_eval.messages import shown
from ensemble_eval.readers import cures, values
from ensemble_eval.readers.cells import as_message, as_references, as_text, last_mention
from ensemble_eval.readers.schemas import plain
from ensemble_eval.readers.source import Source

_ROWS = 200
_TOO_MANY_ALIKE = 20
_IF_IT_IS = "If it is the right answer, call it 'reference'."


def copied_answer(table: pd.DataFrame, columns: Mapping[str, str], source: Source) -> str:
    """The field that was guessed to be the column ``answer``, if that only copies the other one.

    A few short answers may all be right to the letter, but nobody writes whole sentences alike.
    """
    guessed = [
        name for name, header in source.headers.items() if plain(header) in ("answer", "answers")
    ]
    if not guessed or guessed[0] in columns or not {"response", "references"} <= {*table}:
        return ""
    field, header = guessed[0], shown(source.headers[guessed[0]])
    other = shown(source.headers["references" if field == "response" else "response"])
    response, reference = (
        values.text(table[name]).str.strip() for name in ("response", "references")
    )
    same = (response == reference)[response != ""]
    if len(same) < 2:
        return ""
    is_prose = response.str.count(r"\S+").median() >= 4 or response.str.len().median() >= 30
    if is_prose and same.mean() >= 0.9:
        noun = field.removesuffix("s")
        source.warn(f"the column {header} is a copy of {other}, and so is no {noun}.")
        return field
    if field == "response":
        return ""
    if all(map(_ends_on, response.head(_ROWS), reference.head(_ROWS))) and (
        denial := cures.denying(table)
    ):
        source.warn(
            f"the column {header} is what each response ends on, also where {shown(denial)} "
            f"disagrees, and so is no reference. {_IF_IT_IS}"
        )
        return field
    if same.all() and len(same) >= _TOO_MANY_ALIKE:
        source.warn(
            f"the column {header} equals {other} on every row, as a copy would. {_IF_IT_IS}"
        )
        return field
    return ""


def _ends_on(response: str, answer: str) -> bool:
    """An answer that was extracted is empty where the response gave none."""
    end = last_mention(answer, response)
    return not answer or (end >= 0 and not re.search(r"\w", response[end:]))


def check_guesses(table: pd.DataFrame, columns: Mapping[str, str], source: Source) -> None:
    """An object is an answer only where the reference is one like it. Otherwise it holds one."""
    if columns.get("response") or not {"response", "references"} <= {*source.headers}:
        return
    response, reference = (
        next((cell for cell in table[name].head(_ROWS).tolist() if as_text(cell)), None)
        for name in ("response", "references")
    )
    if not isinstance(response, dict) or as_message(response) != as_text(response):
        return
    is_whole = as_references(reference) == [as_text(reference)]
    if isinstance(reference, dict) and is_whole:
        if len(reference) > 1:
            return
    elif "answer" in response or as_text(reference).lstrip().startswith("{") or reference is None:
        return  # the judges read the field "answer"
    header = source.headers["response"]
    raise source.error(
        f"the column {shown(header)} holds objects, and not text. Name the text by its path, as in "
        f"--columns response={header}.NAME. To grade the objects whole, set response to "
        f"{shown(header)} there.{cures.for_objects(table, source.headers)}"
    )
