"""Any table file, in chunks under our column names. Nothing is converted yet."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ensemble_eval import progress
from ensemble_eval.messages import shown
from ensemble_eval.readers.chat_columns import is_a_conversation
from ensemble_eval.readers.chat_records import as_rows, with_written_chats
from ensemble_eval.readers.columns import Header, find_columns, rename
from ensemble_eval.readers.files import File
from ensemble_eval.readers.grids import delimited_frames, sheet_frames
from ensemble_eval.readers.guessed import check_guesses, copied_answer
from ensemble_eval.readers.label_studio import flattened
from ensemble_eval.readers.nesting import unnested
from ensemble_eval.readers.parquet import parquet_frames
from ensemble_eval.readers.records import batches, frame, json_records
from ensemble_eval.readers.replies import with_reply_texts
from ensemble_eval.readers.schemas import Schema
from ensemble_eval.readers.shapes import by_model, check_keys, without_totals
from ensemble_eval.readers.wide import check_stray_labels


def table_frames(file: File, schema: Schema, columns: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    if file.kind == "json":
        tables = _json_frames(file, schema, columns)
    elif file.kind == "parquet":
        tables = parquet_frames(file)
    else:
        read = sheet_frames if file.kind == "zip" else delimited_frames
        tables = read(file, Header(schema, columns))
    for number, given in enumerate(tables):
        given, named = by_model(_with_nested(given, columns), columns, file.source)
        table = rename(given, schema, named, file.source)
        if not number and (copy := copied_answer(table, named, file.source)):
            columns = {**columns, copy: ""}
            file.source.notes.remove(f"{copy} from the column {shown(file.source.headers[copy])}")
            table = rename(given, schema, {**named, copy: ""}, file.source)
        if "messages" in schema.fields and not file.source.has_lists:
            table = with_written_chats(table)
        table = with_reply_texts(table) if "response" in schema.fields else table
        if not number:
            check_guesses(table, named, file.source)
        check_keys(table, schema, file.source)
        table = without_totals(table, file.source) if schema.required else table
        if "label" in table and "label" in schema.fields and not file.source.has_lists:
            check_stray_labels(table, schema, file.source)
        yield table


def whole_table(file: File, schema: Schema, columns: Mapping[str, str]) -> pd.DataFrame:
    tables = []
    with file.guard(), progress.part(f"Reading {schema.noun}") as report:
        for table in table_frames(file, schema, columns):
            tables.append(table)
            report(file.position / max(file.size, 1))
    if not tables:
        raise file.source.error(f"it is empty: there are no {schema.noun} in it.")
    return pd.concat(tables)


def _json_frames(file: File, schema: Schema, columns: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    names: dict[str, None] = {}
    rows = json_records(file)
    if "messages" in schema.fields and not columns.get("response"):
        rows = as_rows(rows)
    rows = unnested(rows, schema, columns, file.source)
    # A user who reaches into the export by paths gets it as it is.
    if not any(name.startswith(("data.", "annotations.")) for name in columns.values()):
        rows = flattened(rows, columns.get("label", ""), schema.rubric, file.source)
    for numbers, records in batches(rows):
        table = frame(numbers, records, file.source)
        # Records may leave keys out, but a chunk must not lose a column that earlier ones had.
        names |= dict.fromkeys(table.columns)
        table = table.assign(**{name: None for name in names if name not in table})
        whole, named = by_model(_with_nested(table, columns), columns, file.source)
        response = find_columns(list(whole), schema, named, file.source).get("response")
        if response in names and table[response].isna().any():
            for number, record in zip(numbers, records, strict=True):
                if response not in record and not is_a_conversation(record):
                    raise file.source.error(
                        f"this record has no {response!r}. "
                        'Add it, as "" if the model gave none, or delete the record.',
                        number,
                    )
        yield table


def _with_nested(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Add the columns that ``--columns`` names by a path, such as ``output.choices.0.text``."""
    for name in (name for given in columns.values() for name in given.split("+")):
        top, *path = name.split(".")
        if path and name not in table and top in table:
            cells = [_follow(cell, path) for cell in table[top]]
            if any(cell is not None for cell in cells):
                table = table.assign(**{name: pd.Series(cells, table.index, dtype=object)})
    return table


def _follow(cell: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(cell, list) and step.isdecimal() and int(step) < len(cell):
            cell = cell[int(step)]
        else:
            cell = cell.get(step) if isinstance(cell, dict) else None
    return cell
