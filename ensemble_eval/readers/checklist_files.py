"""Which files hold checklists, and joining a file of them to answers that have none."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.messages import listing
from ensemble_eval.readers import values
from ensemble_eval.readers.checklist_cells import are_checklists
from ensemble_eval.readers.checklists import as_rubrics, with_checklists
from ensemble_eval.readers.columns import Columns, parse_columns
from ensemble_eval.readers.frames import table_frames, whole_table
from ensemble_eval.readers.inputs import Input, Paths, as_input, as_paths, files_in
from ensemble_eval.readers.keys import check_unique
from ensemble_eval.readers.schemas import ANSWERS, CHECKLISTS, LABELS, VERDICTS, is_checklist, plain
from ensemble_eval.readers.source import Source

_MENTION = re.compile("rubric|checklist|criteri", re.IGNORECASE)
_GRADES = {"judge", *VERDICTS.names("verdict"), *LABELS.names("label")}
_KEYS = ["task", "id", "model"]
_LONG_LINE = 50_000


def is_a_checklist(table: pd.DataFrame) -> bool:
    """Whether a table has a checklist on each row, or a ``criterion`` with a ``weight``."""
    headers = {plain(name): column for name, column in table.items()}
    columns = [
        headers[name] for name in (*CHECKLISTS.names("rubric"), "criteria") if name in headers
    ]
    return is_checklist(headers) or any(map(are_checklists, columns[:1]))


def holds_checklists(paths: Paths, columns: Columns = None, *, answers: bool = False) -> bool:
    """Whether to read these files as checklists. A folder of ``answers`` may also hold verdicts
    and labels, which are not read with them."""
    mapping = parse_columns(columns)
    for one, in_a_folder in _inputs(paths, mapping):
        if one.log:
            if one.log.holds_checklists:
                return True
        elif is_a_checklist(table := _first_rows(one, mapping)) and not (
            answers and in_a_folder and _is_graded(table)
        ):
            return True
    return False


def names_criteria(paths: Paths, columns: Columns = None) -> bool:
    """Whether each of these labels is on a criterion."""
    mapping = parse_columns(columns)
    tables = (_first_rows(one, mapping) for one, _ in _inputs(paths, mapping) if not one.log)
    return any("criterion" in one and values.where(one["criterion"], bool).all() for one in tables)


def lists_checklists(columns: Mapping[str, str], one: Input) -> bool:
    """Whether a file in a folder is one of checklists, and not of their verdicts or labels."""
    table = _first_rows(one, columns)
    return is_a_checklist(table) and not _is_graded(table)


def _is_graded(table: pd.DataFrame) -> bool:
    headers = set(map(plain, table))
    answered = not headers.isdisjoint([*ANSWERS.names("response"), "messages"])
    return not answered and not headers.isdisjoint(_GRADES)


def _inputs(paths: Paths, columns: Mapping[str, str]) -> Iterator[tuple[Input, bool]]:
    """The files that may have criteria. A fault in one is reported when it is read."""
    for path in as_paths(paths):
        files: list[Path] = list(files_in(path)) if path.is_dir() else [path]
        for file in files:
            with suppress(InputError):
                one = as_input(file)
                is_text = one.file.kind in ("json", "delimited")
                named = columns.get("rubric") or columns.get("criterion")
                if one.log or named or not is_text or _may_have_criteria(one.file.head()):
                    yield one, path.is_dir()


def _may_have_criteria(start: str) -> bool:
    """A very long text may push them beyond the file's start."""
    return bool(_MENTION.search(start)) or max(map(len, start.split("\n"))) > _LONG_LINE


def _first_rows(one: Input, columns: Mapping[str, str]) -> pd.DataFrame:
    ours = {name: columns[name] for name in CHECKLISTS.optional if name in columns}
    with suppress(InputError), one.file.guard():
        table = next(table_frames(as_input(one.file.path).file, CHECKLISTS, ours), pd.DataFrame())
        return table.drop(columns=[name for name in table if _is_set_aside(name, ours)])
    return pd.DataFrame()


def _is_set_aside(header: str, columns: Mapping[str, str]) -> bool:
    return any(plain(header) in CHECKLISTS.names(name) for name in columns if not columns[name])


class Checklists:
    """What files such as HealthBench's data say of each question, for the answers to it."""

    def __init__(self, inputs: Sequence[Input], columns: Mapping[str, str]) -> None:
        self.sources = [one.file.source for one in inputs]
        self._tables = [_checklists(one, columns) for one in inputs]
        self._unanswered = {name for table in self._tables for name in table["id"]}

    def join(self, answers: pd.DataFrame, source: Source) -> pd.DataFrame:
        """The answers with the columns that they lack, the ``rubric`` among them."""
        if not self._tables:
            return answers
        table, name = pd.concat(self._tables), self.sources[0].name
        if "id" not in answers:
            raise source.error(
                f"it has no ids by which to find its checklists in {name}. Add an id column, or "
                "name yours with --columns id=NAME."
            )
        keys = [key for key in _KEYS if key in table and key in answers]
        check_unique(table[keys], self.sources[-1], "Give each question one checklist.")
        wanted = pd.DataFrame({key: values.text(values.key(answers[key], source)) for key in keys})
        added = wanted.merge(table, "left", keys).set_axis(answers.index)
        if (lacking := added["rubric"].isna().to_numpy()).any():
            row, which = values.first_row(answers["id"], lacking)
            raise source.error(
                f"{name} has no checklist for the id {which}. Make the {' and '.join(keys)} of the "
                "two files agree, or delete the row.",
                row,
            )
        self._unanswered -= set(wanted["id"])
        if "rubric" in answers or {"criterion", "weight"} <= {*answers}:
            source.warn(f"it has checklists of its own, so those in {name} were not used for it.")
        else:
            source.note(f"checklists from {name}")
        absent = added.columns.difference([*answers, "model"], sort=False)
        return answers.assign(**{column: added[column].array for column in absent})

    def tell_unanswered(self) -> None:
        if self._unanswered:
            self.sources[0].warn_of_unanswered(self._unanswered)


def _checklists(one: Input, columns: Mapping[str, str]) -> pd.DataFrame:
    source = one.file.source
    ours = {name: columns[name] for name in CHECKLISTS.optional if name in columns}
    table = whole_table(one.file, CHECKLISTS, ours)
    if "id" not in table and columns.get("id") in table:
        table = table.rename(columns={columns["id"]: "id"})
    if "id" not in table:
        raise source.error(
            f"it has checklists, and no answers or ids. The columns are {listing(table.columns)}. "
            "Add an id column, or name the answers with --columns response=NAME."
        )
    keys = [key for key in _KEYS if key in table]
    table = table.assign(**{key: values.text(values.key(table[key], source)) for key in keys})
    if "criterion" in table:
        table = table.drop(columns=[name for name in table if plain(name) in _GRADES])
        table = as_rubrics(table, keys)
    return with_checklists(table, source)
