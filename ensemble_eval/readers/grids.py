"""Rows of cells under a header: delimited text and spreadsheets."""

import csv
import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.messages import shown
from ensemble_eval.readers import limits
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.columns import Header
from ensemble_eval.readers.files import File
from ensemble_eval.readers.records import Numbered, batches
from ensemble_eval.readers.schemas import plain
from ensemble_eval.readers.source import Source

_SEPARATORS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"}
_TITLE_ROWS = 50
_Row = tuple[int, list[str]]


def delimited_frames(file: File, header: Header) -> Iterator[pd.DataFrame]:
    source = file.source
    source.unit = "line"
    csv.field_size_limit(max(csv.field_size_limit(), limits.FIELD))
    with file.text() as text:
        sample = io.StringIO(text.read(1 << 18), newline="").readlines()
    top = [(number, line) for number, line in enumerate(sample) if line.strip()][:_TITLE_ROWS]
    if not top:
        return
    # csv.Sniffer and CleverCSV know no header: they split a lone column at its commas, and take
    # the apostrophes and backslashes of answers for quoting.
    candidates = (
        (header.fit(cells), -start, len(cells), separator)
        for start, line in top
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    )
    _, before, _, separator = max(candidates, key=lambda candidate: candidate[:3])
    start = -before
    source.format = _SEPARATORS[separator]
    dialect: dict[str, Any] = {
        "delimiter": separator,
        "strict": True,
        # Spaces after the header's separators are the writer's habit, and no part of the cells.
        "skipinitialspace": sample[start].count(separator + " ") == sample[start].count(separator),
    }
    if separator == "\t" and not _quotes_balance(file, start, dialect):
        dialect["quoting"] = csv.QUOTE_NONE
    yield from _frames(_delimited_rows(file, start, dialect), header.known, source)


def _quotes_balance(file: File, start: int, dialect: dict[str, Any]) -> bool:
    """Many TSV writers never quote, so that a quotation mark is only text."""
    try:
        for _ in csv.reader(itertools.islice(file.lines(), start, None), **dialect):
            pass
    except csv.Error:
        return False
    return True


def _delimited_rows(file: File, start: int, dialect: dict[str, Any]) -> Iterator[_Row]:
    reader = csv.reader(itertools.islice(file.lines(), start, None), **dialect)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.field_too_long(file.source, line) from None
        raise file.source.error(
            "a quotation mark is not closed, or stands alone inside a quoted cell. "
            'Put the cell in quotes and write each quotation mark in it as "".',
            line,
        ) from None


def _frames(rows: Iterator[_Row], known: set[str], source: Source) -> Iterator[pd.DataFrame]:
    """Tables of text from rows, of which the first is the header."""
    _, header = next(rows)
    while header and not header[-1].strip():
        header.pop()
    limits.check_width(len(header), source)
    # A column with no name is a margin, or the row numbers that pandas writes.
    named = {position: name.strip() for position, name in enumerate(header) if name.strip()}
    for position in [position + 1 for position in named if plain(named[position]) == "label"]:
        if position < len(header):  # labels may have been typed there
            named.setdefault(position, f"column {position + 1}")
    named = dict(sorted(named.items()))
    for numbers, batch in batches(_body(rows, header, known, source)):
        columns = list(zip(*batch, strict=True))
        table = pd.DataFrame({i: pd.array(columns[i], dtype="str") for i in named}, numbers)
        yield table.set_axis(list(named.values()), axis="columns")


def _body(
    rows: Iterator[_Row], header: list[str], known: set[str], source: Source
) -> Iterator[Numbered]:
    width, blank = len(header), 0
    # Writers leave off empty cells at the end of a row, but a row without these is broken.
    optional = {"label", "verdict", "probability", "extracted", "choices", "context"}
    needed = max(
        (i + 1 for i, name in enumerate(header) if plain(name) in known - optional), default=0
    )
    for number, cells in rows:
        text = "".join(cells)
        if not text.strip(" \t\x1a"):
            blank += 1
            limits.check_blank_rows(blank, source)
            continue
        if len(cells) != width:
            if len(cells) < needed or "".join(cells[width:]).strip():
                raise source.error(
                    f"the row that starts {shown(cells[0])} has {len(cells)} cells, and the header "
                    f"has {width}. Put quotes around cells that hold a separator or a line "
                    "break, delete rows that are not data, and keep labels in their column.",
                    number,
                )
            cells = (cells + [""] * width)[:width]
        if cells[1:] != header[1:] or cells[0].lstrip("\ufeff") != header[0]:  # joined files
            yield number, cells, len(text)


def sheet_frames(file: File, header: Header) -> Iterator[pd.DataFrame]:
    """The workbook's sheet that looks most like the table."""
    import openpyxl  # slow to import, and most runs never need it

    source = file.source
    source.format = "xlsx"
    with file.seekable() as data, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        _check_workbook(zipfile.ZipFile(data), source)
        try:
            # A text that starts with "=" is often saved as a formula that has no value.
            results, typed = (
                openpyxl.load_workbook(data, read_only=True, data_only=only, keep_links=False)
                for only in (True, False)
            )
            headers = {
                sheet.title: _find_header(_sheet_rows(sheet, typed[sheet.title], None), header)
                for sheet in results.worksheets
            }
            title = max(headers, key=lambda name: headers[name][0])
            if not headers[title][1]:
                return
            if len(headers) > 1:
                source.note(f"sheet {shown(title)}")
            for other, (score, _) in headers.items():
                if other != title and score == headers[title][0]:
                    source.warn(f"the sheet {shown(other)} was not read. Save it as its own file.")
            rows = _sheet_rows(results[title], typed[title], source)
            yield from _frames(
                itertools.islice(rows, headers[title][1] - 1, None), header.known, source
            )
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, IndexError, SyntaxError) as error:
            raise source.error(f"the workbook is damaged ({error}). Save it again.") from None


def _check_workbook(archive: zipfile.ZipFile, source: Source) -> None:
    if "[Content_Types].xml" not in archive.namelist():
        raise source.error(
            "this archive is not an xlsx workbook or an Inspect log. Unpack it, or save it as xlsx."
        )
    if sum(member.file_size for member in archive.infolist()) > limits.EXPANDED:
        raise source.error(
            f"the workbook decompresses to more than the limit of {limits.EXPANDED // 10**6} MB. "
            "Save it as CSV."
        )


def _find_header(rows: Iterator[_Row], header: Header) -> tuple[tuple[bool, int], int]:
    """How well the likeliest header fits, and its row number: 0 in an empty sheet."""
    top = [
        (header.fit(cells), number)
        for number, cells in itertools.islice(rows, _TITLE_ROWS)
        if any(cells)
    ]
    return max(top, key=lambda candidate: candidate[0], default=((False, -1), 0))


def _sheet_rows(results: Any, typed: Any, source: Source | None) -> Iterator[_Row]:
    for sheet in (results, typed):
        sheet.reset_dimensions()  # writers often state them wrongly
    width = 0
    rows: Iterable[tuple[Sequence[Any], Sequence[Any]]]
    rows = zip(results.iter_rows(), typed.iter_rows(values_only=True), strict=True)
    for number, (cells, formulas) in enumerate(rows, 1):
        texts = [_cell_text(cell, formula) for cell, formula in zip(cells, formulas, strict=True)]
        if source and any(len(text) > limits.FIELD for text in texts):
            raise limits.field_too_long(source, number)
        dates = [cell for cell in cells if isinstance(cell.value, datetime.date | datetime.time)]
        if source and dates and not any("as a date" in text for text in source.warnings):
            source.warn(
                f"cell {dates[0].coordinate} is stored as a date. A spreadsheet does that to an "
                "answer such as 1/2: if so, format the column as text and enter it again."
            )
        width = max(width, len(texts))
        yield number, texts + [""] * (width - len(texts)) if texts else []


def _cell_text(cell: Any, formula: Any) -> str:
    value = formula if cell.value is None and isinstance(formula, str) else cell.value
    if isinstance(value, str):
        return as_text(
            re.sub("_x(00[01][0-9A-F]|005F)_", lambda code: chr(int(code[1], 16)), value)
        )
    if type(value) in (int, float):
        if re.fullmatch("00+", cell.number_format):
            return as_text(value).zfill(len(cell.number_format))
        if cell.number_format.endswith("%"):
            return f"{value * 100:.12g}%"
    return as_text(value)
