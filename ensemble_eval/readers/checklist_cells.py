"""One answer's checklist, however it is written, as a list of ``criterion`` and ``weight``."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

from ensemble_eval.messages import shown, words_of
from ensemble_eval.readers import values
from ensemble_eval.readers.cells import as_text, is_missing, quoted_strings
from ensemble_eval.readers.conversations import parsed
from ensemble_eval.readers.turns import LISTS, ConversationError, first_of

Entry = dict[str, Any]

_TEXT = (
    *("criterion", "criterion_text", "criteria", "requirement", "requirements", "description"),
    *("text", "rubric", "item"),
)
_WEIGHT = ("weight", "points", "point")
_CHILDREN = "sub_tasks"
_CELLS = 20
_NUMBERING = re.compile(r"(?:.* )?(?:id|index|idx|number|order|no)")
_WRITTEN_OUT = re.compile(r"""\s*(?:\[\s*[{"']|\{\s*["'])""")
_CURE = 'Write a list, as in [{"criterion": "Names the capital.", "weight": 2}].'


class ChecklistError(ValueError):
    """A cell is no checklist. The message ends on its cure."""


def lists_criteria(cell: Any) -> bool:
    """Whether a cell is meant as one. A rubric in prose, or a list of a scale's levels, is not."""
    if isinstance(cell, str):
        if not _WRITTEN_OUT.match(cell):
            return False
        try:
            cell = parsed(cell)
        except ConversationError:
            return any(name in cell for name in _WEIGHT)  # so that its fault is named
    if isinstance(cell, dict):
        return _CHILDREN in cell
    if not isinstance(cell, LISTS) or not len(cell):
        return False
    if not isinstance(cell[0], dict):
        return isinstance(cell[0], str)
    names = set(_lower(cell[0]))
    return not names.isdisjoint([*_WEIGHT, *_TEXT[:2]])


def are_checklists(column: Iterable[Any]) -> bool:
    """Whether a column's first filled cells are meant as checklists."""
    return any(map(lists_criteria, islice(filter(as_text, column), _CELLS)))


def as_checklist(cell: Any) -> list[Entry]:
    """A cell's criteria, each with its other fields. An empty cell has none.

    A criterion that is there twice counts twice, as it does for HealthBench, and is numbered.
    """
    if isinstance(cell, str) and cell.strip():
        try:
            cell = parsed(cell)
        except ConversationError:
            raise ChecklistError(f"{shown(cell)} is no list of criteria. {_CURE}") from None
    if isinstance(cell, dict) and _CHILDREN in cell:
        cell = list(_leaves(cell, 1.0))
    if is_missing(cell) or isinstance(cell, str):
        return []
    if not isinstance(cell, LISTS):
        raise ChecklistError(f"{shown(as_text(cell))} is no list of criteria. {_CURE}")
    entries = list(map(_entry, cell))
    if unweighted := [entry for entry in entries if math.isnan(entry["weight"])]:
        if len(unweighted) < len(entries) or any(map(_has_a_number, unweighted)):
            raise ChecklistError(
                f"the criterion {shown(unweighted[0]['criterion'])} has no weight. {_CURE}"
            )
        entries = [entry | {"weight": 1.0} for entry in entries]
    seen = set[str]()
    for entry in entries:
        text, numbers = entry["criterion"], count(2)
        while entry["criterion"] in seen:
            entry["criterion"] = f"{text} ({next(numbers)})"
        seen.add(entry["criterion"])
    return entries


def as_tags(cell: Any) -> list[str]:
    """A list of tags, or a text that has them between commas, semicolons or bars."""
    if isinstance(cell, dict):
        cell = [f"{name}:{as_text(value)}" for name, value in cell.items() if as_text(value)]
    elif not isinstance(cell, LISTS):
        listed = quoted_strings(text := as_text(cell))
        cell = re.split(r"[,;|\n]", text) if listed is None else listed
    return list(dict.fromkeys(tag for one in cell if (tag := as_text(one).strip())))


def _lower(item: dict[Any, Any]) -> Entry:
    return {str(name).strip().lower(): value for name, value in item.items()}


def _entry(item: Any) -> Entry:
    fields = _lower(item) if isinstance(item, dict) else {"criterion": item}
    text = first_of(fields, _TEXT)
    if not isinstance(text, str) or not text.strip():
        raise ChecklistError(f"the entry {shown(as_text(item))} has no criterion. {_CURE}")
    entry = {"criterion": unicodedata.normalize("NFC", as_text(text).strip().replace("\r\n", "\n"))}
    others = {
        name: value
        for name, value in fields.items()
        if name not in ("criterion", *_WEIGHT) and value is not text and not is_missing(value)
    }
    if "tags" in others:
        others["tags"] = as_tags(others["tags"])
    return entry | {"weight": _weight(first_of(fields, _WEIGHT), text)} | others


def _weight(given: Any, criterion: object) -> float:
    try:
        weight = values.signed(values.folded(as_text(given).strip()))
    except ValueError:
        weight = math.inf
    if math.isinf(weight):
        raise ChecklistError(
            f"the weight of {shown(criterion)} is {shown(as_text(given))}. Write a number, which "
            "is negative for a fault."
        )
    return weight


def _has_a_number(entry: Entry) -> bool:
    """One under another name, such as ``score``, may be the weight."""
    return any(
        isinstance(value, int | float) and not isinstance(value, bool)
        for name, value in entry.items()
        if name not in ("weight", "label", "verdict") and not _NUMBERING.fullmatch(words_of(name))
    )


def _leaves(node: Any, share: float) -> Iterator[Entry]:
    """PaperBench's tree, in which a node shares its weight out among its children."""
    if not isinstance(children := node.get(_CHILDREN), LISTS) or not len(children):
        yield {name: value for name, value in node.items() if name != _CHILDREN} | {"weight": share}
        return
    weights = [_entry(child)["weight"] for child in children]
    if not all(weight >= 0 for weight in weights) or not sum(weights):
        raise ChecklistError(
            f"the sub-tasks of {shown(first_of(node, _TEXT))} need weights of 0 or more, and one "
            "above 0. Correct them."
        )
    for child, weight in zip(children, weights, strict=True):
        yield from _leaves(child, share * weight / sum(weights))
