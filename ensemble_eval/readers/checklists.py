"""Tables of checklists: a ``rubric`` on each answer, or a row for each criterion."""

from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.messages import listing, shown
from ensemble_eval.readers import values
from ensemble_eval.readers.checklist_cells import ChecklistError, Entry, as_checklist, as_tags
from ensemble_eval.readers.keys import Ledger, check_unique
from ensemble_eval.readers.records import frame
from ensemble_eval.readers.schemas import CHECKLISTS, FIELDS, plain
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.wide import FLAGS, REASONING, RECORDED
from ensemble_eval.tables import (
    ANSWER_KEYS,
    DEFAULT_KEYS,
    FAILED_ON_FORMAT,
    QUESTION_WEIGHT,
    WEIGHT,
)

GRADER = "grader"
"""The judge of the verdicts that stand in a checklist's entries, and name none."""

_GRADES = {
    **dict.fromkeys(["criteria_met", "criterion_met", "met", "verdict"], RECORDED + GRADER),
    "human_label": "label",
}
_MARKS = _GRADES | dict.fromkeys(["explanation", "reasoning"], REASONING + GRADER)
_OF_AN_ENTRY = ("criterion", "weight", "tags", "label", "rater")
# HealthBench's own answers, which a run would otherwise store again for each criterion.
_IDEAL_ANSWERS = "ideal_completions_data"
_TAGS = ("tags", "example_tags")


def with_checklists(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Answers with each ``rubric`` in its one form, less the grades of whole answers."""
    if {"criterion", "weight"} <= {*table}:
        return table
    if "weight" in table:
        source.warn(
            f"the column {shown(source.headers.get('weight', 'weight'))} was not used: with "
            "checklists, the criteria have weights and every question weighs the same."
        )
        table = table.rename(columns={"weight": "original_weight"})
    if "rubric" not in table:  # the criteria are those of the verdicts or the labels
        return table if "criterion" in table else _without_whole_grades(table, [], source)
    found = []
    for row, cell in table["rubric"].items():
        try:
            found.append(as_checklist(cell))
        except ChecklistError as error:
            header = shown(source.headers.get("rubric", "rubric"))
            raise source.error(
                f"in the column {header}, {error} To leave it out, add --columns rubric=.", row
            ) from None
        if not found[-1]:
            raise source.error("the rubric is empty. List its criteria, or delete the row.", row)
    table = _without_whole_grades(table, ["label"], source)
    table = table.rename(columns={"criterion": "original_criterion"})
    return table.assign(rubric=pd.Series(found, table.index, dtype=object))


def _without_whole_grades(table: pd.DataFrame, also: list[str], source: Source) -> pd.DataFrame:
    whole = [name for name in table if name in also or name.startswith(RECORDED)]
    if used := [name for name in whole if values.where(table[name], bool).any()]:
        source.warn(
            f"{listing(used)} was not used, since it grades whole answers and not their criteria. "
            "Give those grades in a table with a criterion column."
        )
    return table.drop(columns=[*whole, *FLAGS, FAILED_ON_FORMAT], errors="ignore")


def is_marked(rubric: list[Entry]) -> bool:
    """Whether a checklist also says which of its criteria an answer meets."""
    return any(name == "label" or name in _GRADES for entry in rubric for name in entry)


def check_one_response(lines: pd.DataFrame, ledger: Ledger, source: Source) -> None:
    """Refuse an answer whose criteria stand beside different responses, as merged cells leave."""
    keys = lines[ANSWER_KEYS].astype("str")
    keys = keys[~ledger.further(keys.assign(response=lines["response"].array))]
    cure = (
        "The two lines are one answer's, and have different responses. Put the same response "
        "beside each of its criteria, or tell the answers apart with a model or repeat column."
    )
    check_unique(keys, source, cure)
    ledger.add(keys, source, cure)


def one_criterion_a_row(answers: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Tidy answers once for each criterion of their ``rubric``, with its fields as columns."""
    if "rubric" not in answers or "criterion" in answers:
        return answers
    lists = answers["rubric"].tolist()
    rows = answers.drop(columns=["rubric", _IDEAL_ANSWERS], errors="ignore")
    rows = _repeated(rows, np.repeat(range(len(lists)), [*map(len, lists)]))
    entries = frame(list(rows.index), [entry for own in lists for entry in own], source)
    entries = entries.reindex(columns=entries.columns.union(["criterion", "weight"], sort=False))
    entries.columns = [_column_of(name, entries, rows) for name in entries]
    for name in entries:
        if name == "label" or name.startswith(RECORDED):
            entries[name] = CHECKLISTS.outcomes(entries, name, source)
    if "tags" in entries and "tags" in rows:
        both = zip(entries["tags"], rows["tags"], strict=True)
        entries["tags"] = [[*as_tags(own), *as_tags(shared)] for own, shared in both]
    return with_tags(rows.assign(**{name: entries[name].array for name in entries}))


def _repeated(answers: pd.DataFrame, places: Any) -> pd.DataFrame:
    """As objects, an answer's texts are held once however many criteria it has."""
    texts = answers.columns.intersection(["question", "context", "response"])
    return answers.astype(dict.fromkeys(texts, object)).iloc[places]


def _column_of(field: str, entries: pd.DataFrame, answers: pd.DataFrame) -> str:
    """An entry's ``id`` or ``question`` is not the answer's."""
    if field in _MARKS and field == next(n for n in entries if _MARKS.get(n) == _MARKS[field]):
        return _MARKS[field]
    taken = field in answers or plain(field) in FIELDS
    return f"criterion_{field}" if taken and field not in _OF_AN_ENTRY else field


def with_tags(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its ``tags`` as lists. ``axis:accuracy`` also fills a column ``axis``."""
    if not (names := [name for name in _TAGS if name in table]) or table.empty:
        return table
    cells = list(zip(*(map(_hashable, table[name].tolist()) for name in names), strict=True))
    codes, distinct = pd.factorize(pd.Series(cells, dtype=object))
    tags = [as_tags([tag for cell in own for tag in as_tags(cell)]) for own in distinct]
    columns = pd.DataFrame(map(_by_name, tags), range(len(tags)), dtype="str")
    columns = columns.rename(columns=lambda name: f"tag_{name}" if plain(name) in FIELDS else name)
    columns = columns.drop(columns=columns.columns.intersection(table.columns))
    columns["tags"] = pd.Series(tags, dtype=object)
    table = table.drop(columns=names)
    return table.assign(**{name: columns[name].array.take(codes) for name in columns})


def _hashable(cell: Any) -> Any:
    if isinstance(cell, dict):
        return tuple(as_tags(cell))
    return tuple(map(str, cell)) if isinstance(cell, list | np.ndarray) else cell


def _by_name(tags: list[str]) -> dict[str, str]:
    return {name: ", ".join(own) for name, own in values_by_name(tags).items()}


def values_by_name(tags: list[str]) -> dict[str, list[str]]:
    """Of the tags that are written as ``name:value``."""
    found: dict[str, list[str]] = {}
    for name, _, value in (tag.partition(":") for tag in tags):
        if name.strip() and value.strip():
            found.setdefault(name.strip(), []).append(value.strip())
    return {name: sorted(own) for name, own in found.items()}


def as_rubrics(lines: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A line for each criterion as a line for each checklist, with a ``rubric``."""
    shared = lines.columns.intersection([*keys, "question", "context", "references", "choices"])
    entries: dict[tuple[Any, ...], list[Entry]] = {}
    named = lines[keys].itertuples(index=False, name=None)
    for key, entry in zip(named, lines.drop(columns=shared).to_dict("records"), strict=True):
        entries.setdefault(key, []).append(entry)
    first = lines[shared].drop_duplicates(keys)
    return first.assign(rubric=pd.Series([*entries.values()], first.index, dtype=object))


def with_criteria_of(
    answers: pd.DataFrame, lines: pd.DataFrame, columns: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tidy answers once for each criterion that tidy verdicts or labels name for them, with these
    ``columns``. One that they do not name gets those of its question. Also returns the answers
    that are left with none."""
    keys = [
        key
        for key in ANSWER_KEYS
        if not any((part[key] == DEFAULT_KEYS.get(key)).all() for part in (answers, lines))
    ]
    columns = ["criterion", *lines.columns.intersection(columns)]
    answers = answers.drop(columns=columns, errors="ignore").reset_index(drop=True)
    left = answers[keys].astype("str").rename_axis("place").reset_index()
    lines, parts = lines[[*keys, *columns]].astype(dict.fromkeys(keys, "str")), []
    for on in (keys, [key for key in keys if key in ("task", "id")]):
        own = lines.drop_duplicates([*on, "criterion"])[[*on, *columns]]
        parts.append(left.merge(own, on=on))
        left = left[~left["place"].isin(parts[-1]["place"])]
    found = pd.concat(parts).sort_values("place", kind="stable")
    rows = _repeated(answers, found["place"]).reset_index(drop=True)
    return rows.assign(**{name: found[name].array for name in columns}), answers.iloc[left["place"]]


def with_question_weights(table: pd.DataFrame, named: str | None, source: Source) -> pd.DataFrame:
    """Beside answers a ``weight`` may be a patient's or a parcel's, so the user says."""
    table = table.rename(columns={QUESTION_WEIGHT: f"original_{QUESTION_WEIGHT}"})
    headers = {plain(name).removeprefix("original_"): name for name in table}
    headers |= {plain(name): name for name in table}
    if named and plain(named) in headers:
        source.note(f"each question's weight from the column {shown(named)}")
        weights = values.weights(table[headers[plain(named)]].rename("weight"), source)
        return table.assign(**{QUESTION_WEIGHT: weights})
    if named:
        source.warn(f"it has no column {shown(named)}, so it gives its questions no weights.")
    elif named is None and (found := [one for one in (WEIGHT, QUESTION_WEIGHT) if one in headers]):
        header = headers[found[0]].removeprefix("original_")
        source.warn(
            f"the column {shown(header)} was not used, so every question weighs the same. If it "
            f"is each question's weight in the score, add --columns weight={header}. If it is "
            "only data, add --columns weight=."
        )
    return table
