"""The blind sheet: writing it, and reading its labels back."""

import io
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from ensemble_eval import transcripts
from ensemble_eval.errors import InputError
from ensemble_eval.labels import log, saves
from ensemble_eval.labels.finding import TICKET, is_page, logged_name, waiting
from ensemble_eval.messages import counted, listing
from ensemble_eval.outcomes import Outcome
from ensemble_eval.outcomes.prompts import READING, SAME_RESPONSE
from ensemble_eval.readers import values
from ensemble_eval.readers.columns import Columns, parse_columns
from ensemble_eval.readers.files import File
from ensemble_eval.readers.frames import table_frames
from ensemble_eval.readers.raters import names_in, naming_cure, owner
from ensemble_eval.readers.schemas import Schema
from ensemble_eval.store import Run
from ensemble_eval.transcripts import Transcript
from ensemble_eval.writing import fitted, safe_csv, write_whole

SHOWN = ["context", "question", "choices", "references"]

_SHEET = Schema(
    "sheets", (), {"id": "", "label": "", "rater": "", "note": "notes comment comments"}
)
_WHOLE = "file"
_WIDTHS = dict.fromkeys(["id", "rater", "label", "kind", READING], 18)
_WIDTHS |= {"criterion": 30, "response": 70, "conversation": 100}
_READABLE = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".json", ".jsonl")


def check_sheet_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx") and not is_page(path):
        raise InputError(f"--sheet: {path} must end in .csv, .xlsx or .html.")
    if path.exists():
        raise InputError(f"{path} exists already and may hold labels. Give --sheet another name.")


def shares(picks: pd.DataFrame, path: Path) -> dict[Path, pd.DataFrame]:
    """Each rater's picks, by the file to write them to: ``path``, or STEM-NAME for several."""
    if picks["rater"].nunique() == 1:
        return {path: picks}
    found: dict[Path, pd.DataFrame] = {}
    for rater, own in picks.groupby("rater"):
        stem = "-".join([path.stem, *re.findall(r"\w+", str(rater).casefold()[:40])])
        while path.with_stem(stem) in found:
            stem += "_"
        found[path.with_stem(stem)] = own
    return found


def write_sheet(shown: pd.DataFrame, outcome: Outcome, path: Path) -> None:
    """Write what is to be labelled, with an empty ``label`` column. It never replaces a file."""
    check_sheet_name(path)
    chats = [name for name in shown if all(isinstance(cell, Transcript) for cell in shown[name])]
    shown = shown.rename(columns={name: transcripts.column(name) for name in chats})
    shown = shown.map(lambda cell: cell.as_text() if isinstance(cell, Transcript) else cell)
    table = [[*shown.columns, "label"], *([*row, ""] for row in shown.to_numpy())]
    menus = [outcome.menu(name) for name in outcome.criteria_of(shown)]
    content = _xlsx(table, menus) if path.suffix.lower() == ".xlsx" else safe_csv(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)


def _xlsx(table: list[list[str]], menus: list[str]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    for row in table:
        sheet.append([fitted(cell) or None for cell in row])
    for name, column in zip(table[0], sheet.iter_cols(), strict=True):
        width = _WIDTHS.get(name.partition("_")[0], 40)
        sheet.column_dimensions[get_column_letter(table[0].index(name) + 1)].width = width
        for cell in column:
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if cell.value is not None:
                # openpyxl takes text that starts with "=" for a formula.
                cell.data_type, cell.number_format = "s", "@"
        column[0].font = Font(bold=True)
    if READING in table[0]:
        # What has been read already takes one faint line.
        texts = table[0].index(READING)
        for cells in (row for row in sheet.iter_rows() if row[texts].value == SAME_RESPONSE):
            for cell in cells[1:texts]:
                cell.alignment, cell.font = Alignment("fill", "top"), Font(color="999999")
    last = get_column_letter(len(table[0]))
    for allowed in filter(None, dict.fromkeys(menus)):
        menu = DataValidation(type="list", formula1=f'"{allowed}"', allow_blank=True)
        for line in (line for line, own in enumerate(menus, 2) if own == allowed):
            menu.add(f"{last}{line}")
        sheet.add_data_validation(menu)
    sheet.freeze_panes = "A2"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def attribute(run: Run, path: Path, rater: str, columns: Columns, *, keep: bool) -> None:
    """Note whose labels a sheet holds: one rater's, or as ``--columns`` says. With ``keep`` what
    was said before stands, since every command reads a waiting sheet again."""
    stored, name = run.database.get("raters", {}), logged_name(run, path)
    said = {k: v for k, v in parse_columns(columns).items() if k == "rater" or owner(k)}
    said = (stored.get(name, {}) if keep else {}) | said | ({_WHOLE: rater} if rater else {})
    if said != stored.get(name, {}):
        run.database.put("raters", stored | {name: said})


def read(run: Run, path: Path) -> tuple[pd.DataFrame | None, list[str]]:
    """A sheet's labels and notes by ``row`` and ``rater``, and warnings. ``None`` where the file is
    no sheet of ours. A line that names nobody is by the file's rater, or else the pick's."""
    if is_page(path):
        raise InputError(
            f"{path} is a page, and holds no labels: they stay in the browser that gave them. "
            f"Press 'Save labels' there, and give the file that it saves, {path.stem}.json."
        )
    if path.exists() and (path.is_dir() or path.suffix.lower() not in _READABLE):
        return None, [
            f"{path} was not read, because labels cannot be read from that kind of file. "
            "Save it as .csv or .xlsx beside it, and remove it."
        ]
    file, columns = File(path), run.database.get("raters", {}).get(logged_name(run, path), {})
    rater = columns.pop(_WHOLE, "")
    with file.guard():
        frames = table_frames(file, _SHEET, columns)
        first = next(frames, pd.DataFrame())
        # The ids are found by their look: a wrong encoding garbles the first heading.
        ids = next((n for n in first if _tickets(first[n]).str.fullmatch(TICKET).any()), None)
        if ids is None:
            return None, [f"{path} was not read, because it has lost its id column."]
        sheet = pd.concat([first, *frames])
    if "label" not in sheet:
        raise file.source.error("the sheet has no 'label' column. Put its heading back.")
    note = values.text(sheet["note"]).str.strip() if "note" in sheet else ""
    filled = sheet[["label"]].assign(
        ticket=_tickets(sheet[ids]), rater=names_in(sheet, rater), note=note
    )
    if file.kind == "json" and saves.is_save(sheet):
        saved = pd.to_numeric(sheet["saved"], errors="coerce").fillna(0)
        filled = filled.assign(browser=values.text(sheet["browser"]), saved=saved)
    else:
        filled = filled[values.where(filled["label"], bool) | (filled["note"] != "")]
    asked = log.picks(run)
    known = filled["ticket"].isin(asked["ticket"])
    filled, unknown = filled[known], filled["ticket"][~known].tolist()
    # A line's criterion is that of its pick, whatever has become of the sheet's own column.
    rows = pd.concat([run.index(), run.former()])
    of_pick = asked.merge(rows.drop_duplicates("row"), on="row").set_index("ticket")
    facets = {name: filled["ticket"].map(of_pick[name]) for name in run.outcome.facets}
    filled["label"] = run.outcome.sheet_labels(filled.assign(**facets), file.source)
    labelled = filled.dropna(subset="label").drop_duplicates(["ticket", "rater", "label"])
    if (twice := labelled.duplicated(["ticket", "rater"])).any():
        raise file.source.error(
            f"this id has two different labels. Keep one. {naming_cure(sheet)}", twice.idxmax()
        )
    if unknown and filled.empty:
        raise InputError(
            f"{path} is a sheet of another run: {run.path} never asked for its rows. Keep it out "
            "of that folder, and give it with --labels to the run that wrote it."
        )
    warnings = [f"{path}: {warning}" for warning in file.source.warnings]
    if unknown:
        warnings.append(
            f"{path}: {counted(len(unknown), 'label')} not used, because this run never asked for "
            f"those ids ({listing(unknown, 3)}). Restore the ids."
        )
    filled = filled.sort_values("label", key=pd.notna, kind="stable")
    filled = filled.merge(asked.drop(columns="probability"), on="ticket", suffixes=("", "_asked"))
    filled["rater"] = filled["rater"].mask(filled["rater"] == "", filled.pop("rater_asked"))
    if saves.is_save(filled):
        filled = saves.not_outdated(run, filled, logged_name(run, path))
    return unswapped(run, filled), warnings


def unswapped(run: Run, given: pd.DataFrame) -> pd.DataFrame:
    """Labels for the sides as the run has them, from those for the sides as they were shown."""
    turned = run.outcome.turned(given)["label"]
    return given.assign(label=given["label"].mask(given["swapped"].astype(bool), turned))


def _tickets(column: pd.Series) -> pd.Series:
    return values.text(column).str.strip().str.lower()


def about_unread(run: Run) -> list[str]:
    """Warnings about sheets that cannot be read, and labels that still wait in one."""
    warnings, stored = [], log.history(run)[["row", "rater"]].drop_duplicates()
    for path in waiting(run):
        with suppress(InputError):
            table, said = read(run, path)
            if table is None:
                warnings += said
            elif count := table["label"].count() - table.merge(stored)["label"].count():
                warnings.append(
                    f"{path} has {counted(count, 'label')} that the run has not taken in. "
                    f"To use them: ensemble-eval {run.outcome.command} {run.path}"
                )
    return warnings
