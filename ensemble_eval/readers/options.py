"""A question's options, and references that are an index into them."""

import string

import pandas as pd

from ensemble_eval.messages import shown
from ensemble_eval.readers import cells, values
from ensemble_eval.readers.schemas import INDEXES
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import LOG_LIKELIHOOD


def choices(table: pd.DataFrame, source: Source) -> list[list[str] | None] | None:
    if "choices" not in table:
        letters = [letter for letter in string.ascii_uppercase if letter in table]
        if len(letters) < 2 or "".join(letters) != string.ascii_uppercase[: len(letters)]:
            return None
        source.note(f"choices from the columns A to {letters[-1]}")
        rows = zip(*(values.text(table[letter]) for letter in letters), strict=True)
        return [
            list(row[: max((i + 1 for i, x in enumerate(row) if x), default=0)]) for row in rows
        ]
    lists = [cells.as_choices(cell) for cell in table["choices"].tolist()]
    if None in lists:
        position = lists.index(None)
        raise source.error(
            f"the choices are {shown(table['choices'].iloc[position])}, which is not a list. "
            'Write them as ["first", "second"] or as first|second.',
            table.index[position],
        )
    return lists


def without_indexes(table: pd.DataFrame, stated: int | None, source: Source) -> pd.DataFrame:
    """The table with letters for the references that count options, from ``stated`` if given."""
    references, options = table["references"].tolist(), table["choices"].tolist()
    tasks = values.text(table["task"]).tolist() if "task" in table else [""] * len(table)
    picked = table[LOG_LIKELIHOOD].tolist() if LOG_LIKELIHOOD in table else [False] * len(table)
    by_task: dict[str, list[int]] = {}
    for row, task in enumerate(tasks):
        if options[row] and references[row] and picked[row] is not True:
            by_task.setdefault(task, []).append(row)
    found = {}
    for task, rows in by_task.items():
        pairs = [(text.strip(), options[row]) for row in rows for text in references[row]]
        fitting = [sum(_fits(*pair, base) for pair in pairs) for base in (0, 1)]
        strangers = sum(is_no_option(*pair) for pair in pairs)
        if (known := source.index_bases.get(task, stated)) is not None:
            found[task] = {known}
        elif 3 * strangers > len(pairs) and max(fitting) > 0.8 * len(pairs):
            found[task] = {base for base in (0, 1) if fitting[base] == max(fitting)}
        elif strangers:
            source.warn(
                "some references are numbers that no choice holds, and they do not all count the "
                "choices from 0 or from 1. Write the letter or the choice's text instead."
            )
    # A small task may not show where the count starts, when the file's other tasks do.
    elsewhere = {min(bases) for bases in found.values() if len(bases) == 1}
    for task, bases in found.items():
        bases = bases if len(bases) == 1 else elsewhere
        if len(bases) != 1:
            column = source.headers.get("references", "references")
            raise source.error(
                "the references count the choices, but none shows whether from 0 or from 1. "
                f"Say which: --columns {INDEXES[0]}={column} or --columns {INDEXES[1]}={column}."
            )
        base = source.index_bases[task] = min(bases)
        source.note(f"references as an index into the choices, from {base}")
        for row in by_task[task]:
            if not all(_fits(text.strip(), options[row], base) for text in references[row]):
                raise source.error(
                    f"{shown(references[row][0])} is no index from {base} into "
                    f"{len(options[row])} choices. Correct it.",
                    table.index[row],
                )
            places = (int(text) - base for text in references[row])
            references[row] = [chr(65 + i) if i < 26 else options[row][i] for i in places]
    return table.assign(references=pd.Series(references, table.index, dtype=object))


def is_no_option(reference: str, options: list[str]) -> bool:
    return reference.isdecimal() and all(cells.last_mention(reference, one) < 0 for one in options)


def _fits(reference: str, options: list[str], base: int) -> bool:
    return (
        reference.isdecimal() and len(reference) < 5 and 0 <= int(reference) - base < len(options)
    )
