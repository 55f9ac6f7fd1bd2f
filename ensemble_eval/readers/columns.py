"""Which of a table's columns is which of ours."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.messages import listing, shown
from ensemble_eval.readers import cures, raters, ratings, values
from ensemble_eval.readers.chat_columns import NAMES, chat_columns, is_answered
from ensemble_eval.readers.checklist_cells import are_checklists
from ensemble_eval.readers.schemas import FIELDS, GRADES, INDEXES, RATED, Schema, plain
from ensemble_eval.readers.source import Source

Columns = Mapping[str, str] | str | Sequence[str] | None
"""Our name to the file's name, as a mapping or as text: ``"response=pred,references=gold"``."""


class OtherTableError(InputError):
    """The file holds another kind of table. In a folder, such a file is left out."""


class Header:
    """Tells a table's header from the titles above it and the rows below it."""

    def __init__(self, schema: Schema, columns: Mapping[str, str]) -> None:
        chats = {*NAMES, plain(columns.get("messages") or "messages")}
        chats = chats if "messages" in schema.fields else set()
        self.known = schema.known(columns) | chats
        self._required = [
            {*schema.names(field), "answer", plain(columns.get(field) or field), *chats}
            for field in schema.required
        ]

    def fit(self, cells: Iterable[str]) -> tuple[bool, int]:
        """Greater for a likelier header. Complete ones are equal, so that the first can win."""
        names = self.known.intersection(plain(cell) for cell in cells if len(cell) < 200)
        complete = len(names) > 1 and all(names & wanted for wanted in self._required)
        return complete, 0 if complete else len(names)


# A wrong guess at one of these would change the scores, so two candidates are an error.
_NEVER_GUESSED = {"response", "references", "label"}
_OF_A_JUDGE = re.compile("(?i)^(?:verdict|reasoning):")


def parse_columns(columns: Columns) -> dict[str, str]:
    """The ``--columns`` option as a mapping. An empty name says that there is no such column."""
    pairs: Iterable[Sequence[str]]
    if isinstance(columns, Mapping):
        pairs = columns.items()
    else:
        texts = [columns] if isinstance(columns, str) else columns or []
        pairs = [part.split("=", 1) for text in texts for part in text.split(",") if part.strip()]
    mapping = {}
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(
                f"--columns: cannot read {shown(pair[0])}. "
                "Write it as in --columns response=my_output,references=my_gold."
            )
        ours, theirs = pair[0].strip(), (pair[1] or "").strip()
        if raters.owner(ours):
            mapping[ours] = theirs
            continue
        if plain(ours) == "reference":
            ours = "references"
        if plain(ours) not in FIELDS and plain(theirs) in FIELDS:
            ours, theirs = theirs, ours
        if plain(ours) not in FIELDS:
            raise InputError(
                f"--columns: {shown(ours)} is not a field. Use {', '.join(sorted(FIELDS))}."
            )
        mapping[plain(ours)] = theirs
    return mapping


def find_columns(
    headers: Sequence[str], schema: Schema, columns: Mapping[str, str], source: Source
) -> dict[str, str]:
    """For each of our fields that the table has, the header that holds it."""
    free: dict[str, list[str]] = {}
    for header in headers:
        free.setdefault(plain(header), []).append(header)

    def take(name: str) -> str:
        same = free.pop(plain(name))
        if len(same) > 1 and same.count(name) != 1:
            raise source.error(f"the column {shown(name)} is there twice. Rename or delete one.")
        return name if name in same else same[0]

    found = {}
    for field in schema.fields.keys() & columns.keys():
        if plain(columns[field]) in free and columns[field]:
            found[field] = take(columns[field])
        elif columns[field] == field == "label" and not free.keys().isdisjoint(schema.names(field)):
            continue  # it vouches for the labels, under whichever of their usual names
        elif field in schema.optional:
            if columns[field] and field not in free and not schema.checklist:
                source.warn(f"it has no column {shown(columns[field])}, so it gives no {field}.")
        # The option may be meant for another file, as a rater's is if this one holds the texts.
        elif columns[field] and field not in free and (field != "rater" or schema.noun == "labels"):
            raise OtherTableError(
                f"{source.name}: --columns names {shown(columns[field])}, "
                f"but the columns are {listing(headers)}."
            )
    usual = "response" not in schema.fields or "response" in found
    usual = usual or not free.keys().isdisjoint(schema.names("response"))
    usual = usual or ("answer" in free and not free.keys().isdisjoint(schema.names("references")))
    for field in schema.fields:
        if field in found or columns.get(field) == "":
            continue
        names = [name for name in schema.names(field) if name in free]
        names = names or [name for name in schema.names(field, rarer=not usual) if name in free]
        if len(names) > 1 and names[0] != field and field in _NEVER_GUESSED:
            raise source.error(
                f"each of {listing(names)} could be the {field}. "
                f"Say which: {' or '.join(f'--columns {field}={name}' for name in names)}."
            )
        if names:
            found[field] = take(names[0])
    # "answer" means the model's answer to some people and the right answer to others.
    lacking = ({"response", "references"} & schema.fields.keys()) - found.keys()
    if not found.keys().isdisjoint(INDEXES):
        lacking.discard("references")
    if not schema.paired and "answer" in free and len(lacking) == 1 and lacking.isdisjoint(columns):
        found[lacking.pop()] = take("answer")
    return found


def rename(
    table: pd.DataFrame, schema: Schema, columns: Mapping[str, str], source: Source
) -> pd.DataFrame:
    """The table under our column names. Its other columns keep theirs."""
    headers = [str(name).strip() for name in table.columns]
    columns = chat_columns(table, schema, columns, source)
    if "rubric" in schema.fields:
        columns = _listed_criteria(table, schema) | columns
    own = _own(headers, columns, source) if "rater" in schema.fields else {}
    found = find_columns([name for name in headers if name not in own], schema, columns, source)
    value = "verdict" if "judge" in schema.fields else "label"
    if own:
        shared = {found[name]: name for name in ("label", "rater") if name in found}
        table = table.set_axis([shared.get(name, name) for name in headers], axis="columns")
        table, columns = raters.by_rater(table, own, source), {**columns, "label": "label"}
        headers = list(table.columns)
        found = find_columns(headers, schema, columns, source)
    if schema.rubric and "response" not in schema.fields and not {value, "criterion"} & {*found}:
        table = table.set_axis(headers, axis="columns")
        table = ratings.by_criterion(table, value, schema.rubric, source)
        headers = list(table.columns)
        found = find_columns(headers, schema, columns, source)
    for field in schema.required:
        graded = any(plain(columns.get(name) or "?") in map(plain, headers) for name in GRADES)
        if field in found or (schema.grades_suffice and graded and "references" not in found):
            continue
        if field == "response" and "messages" in found:
            chats = table.iloc[:, headers.index(found["messages"])]
            if source.rows or chats.empty or any(map(is_answered, chats)):
                if "answer" in map(plain, {*headers} - {*found.values()}):
                    source.warn(
                        "the column 'answer' was not used. Say what it is with --columns "
                        "references=answer or response=answer."
                    )
                continue
        places = [place for place, name in enumerate(headers) if name not in found.values()]
        others = table.set_axis(headers, axis="columns").iloc[:, places]
        hint = _about_ratings(others, schema) if field == "label" else ""
        if field == "response":
            named = table.set_axis(headers, axis="columns")
            references, labels = (
                named.iloc[:, headers.index(found[name])] if name in found else None
                for name in ("references", "label")
            )
            hint = cures.for_response(others, references, labels)
        raise missing_column(field, headers, source, hint)
    if columns.get("rater") and "label" in found and "rater" not in found and schema.required:
        source.warn(f"it has no column {shown(columns['rater'])}, so its labels name no rater.")
    source.headers = found
    ours = {header: field for field, header in found.items()}
    names: list[str] = []
    for header in headers:
        name = ours.get(header) or (
            f"original_{header}"
            if plain(header) in schema.fields
            else _OF_A_JUDGE.sub(lambda prefix: prefix[0].lower(), header)
        )
        while name in names:
            name += "_"
        names.append(name)
        if header in ours and plain(header) != name:
            source.note(f"{name} from the column {shown(header)}")
    table = table.set_axis(names, axis="columns")
    # A column that tells repeats apart, such as a week, still serves for slices and periods.
    if (own_name := columns.get("repeat") and found.get("repeat")) and own_name not in names:
        table[own_name] = table["repeat"]
    return table


def _listed_criteria(table: pd.DataFrame, schema: Schema) -> dict[str, str]:
    """A column ``criteria`` holds one criterion on each row, or a whole checklist."""
    headers = {plain(name): name for name in table}
    if "criteria" not in headers or not headers.keys().isdisjoint(schema.names("rubric")):
        return {}
    return {"rubric": "criteria"} if are_checklists(table[headers["criteria"]]) else {}


def _own(headers: Sequence[str], columns: Mapping[str, str], source: Source) -> dict[str, str]:
    """The rater of each column that is one rater's."""
    spelled = {plain(header): header for header in headers}
    named = {
        raters.owner(ours): spelled.get(plain(theirs), theirs)
        for ours, theirs in columns.items()
        if raters.owner(ours)
    }
    return raters.own_columns(headers, named, source)


def _about_ratings(others: pd.DataFrame, schema: Schema) -> str:
    """The cure for labels whose columns of numbers may be ratings."""
    rated = [(str(name), column) for name, column in others.items() if values.scale_hint(column)]
    if schema.paired or not rated:
        return ""
    name, column = next((one for one in rated if plain(one[0]) in RATED["label"].split()), rated[0])
    if plain(name) in RATED["label"].split() and (hint := schema.scale_hint(column)):
        return hint
    scale = shlex.quote(f"{name}={'..'.join(map(str, values.likely_scale(column) or ()))}")
    return f" If each criterion's ratings have a column, name them, as in --scale {scale}."


def missing_column(
    field: str, headers: Sequence[str], source: Source, hint: str = ""
) -> InputError:
    return OtherTableError(
        f"{source.name}: there is no {field!r} column. The columns are {listing(headers)}. "
        f"Add it, or name it with --columns {field}=NAME.{hint}"
    )
