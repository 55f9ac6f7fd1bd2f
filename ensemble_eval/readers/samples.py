"""Rows that hold a list of samples, as one row for each."""

from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.readers import cells, values
from ensemble_eval.readers.checklists import is_marked
from ensemble_eval.readers.failures import may_tell_of_a_failure
from ensemble_eval.readers.replies import ToolUse
from ensemble_eval.readers.schemas import Schema, plain
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.turns import LISTS
from ensemble_eval.readers.wide import REASONING, RECORDED


def one_sample_a_row(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
    """The samples of a row are repeats of its question. Its label, if any, is a list too."""
    plural = plain(source.headers.get("response", "")).endswith("s")
    if table["response"].dtype != object and (source.has_lists or not plural):
        return table
    lists = [_samples(cell, plural, source) for cell in table["response"].tolist()]
    sizes = [len(samples) for samples in lists]
    changed = {"response": [sample for samples in lists for sample in samples]}
    if max(sizes, default=0) > 1:
        source.note("each list of responses as repeats")
        if schema.checklist and "rubric" in table and "criterion" not in table:
            _check_unmarked(table["rubric"][np.greater(sizes, 1)], source)
        given = values.text(table["repeat"]) if "repeat" in table else ["0"] * len(table)
        changed["repeat"] = [
            repeat if size == 1 else str(i) if repeat in ("", "0") else f"{repeat}-{i}"
            for repeat, size in zip(given, sizes, strict=True)
            for i in range(size)
        ]
        for name in table:
            rows = zip(table[name].items(), sizes, strict=True)
            if name in ("label", "probability") or name.startswith(RECORDED):
                changed[name] = [
                    one
                    for (row, cell), size in rows
                    for one in _each(cell, size, name, row, source)
                ]
            elif name.startswith(REASONING) or may_tell_of_a_failure(name):
                changed[name] = [one for (_, cell), size in rows for one in _spread(cell, size)]
        table = table.iloc[np.repeat(np.arange(len(table)), sizes)]
    return table.assign(**{k: pd.Series(v, table.index, dtype=object) for k, v in changed.items()})


def _check_unmarked(rubrics: pd.Series, source: Source) -> None:
    if (marked := rubrics.map(is_marked)).any():
        raise source.error(
            "there are several responses, and one set of marks in the rubric. Give each response "
            "a row of its own.",
            marked.idxmax(),
        )


def _samples(cell: Any, plural: bool, source: Source) -> list[Any]:
    if isinstance(cell, str):
        return (plural and not source.has_lists and cells.quoted_strings(cell)) or [cell]
    if not isinstance(cell, list | tuple | np.ndarray) or not len(cell):
        return [cell]
    # A chat, or the parts of one message, is one response.
    roles = {str(part.get("role")) for part in cell if isinstance(part, dict)}
    texts = all(part is None or isinstance(part, str | ToolUse) for part in cell)
    return list(cell) if texts or roles == {"assistant"} or (plural and not roles) else [cell]


def _spread(cell: Any, size: int) -> list[Any]:
    """A remark on each sample, or one on them all."""
    listed = cells.as_choices(cell) if isinstance(cell, str) and cell.startswith("[") else cell
    return list(listed) if isinstance(listed, LISTS) and len(listed) == size else [cell] * size


def _each(cell: Any, size: int, name: str, row: object, source: Source) -> list[Any]:
    if isinstance(cell, str) and cell.startswith("["):
        cell = cells.as_choices(cell)
    if isinstance(cell, list | tuple | np.ndarray):
        if len(cell) == size:
            return list(cell)
    elif size == 1 or name == "probability" or not cells.as_text(cell).strip():
        return [cell] * size
    raise source.error(
        f"there are {size} responses, so the {name} must be a list of {size}, or empty.", row
    )
