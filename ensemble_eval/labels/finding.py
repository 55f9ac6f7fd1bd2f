"""Finding the sheets that came back, and telling them from files that only have a like name."""

import glob
import re
import zipfile
from contextlib import suppress
from pathlib import Path

from ensemble_eval.labels import log
from ensemble_eval.store import Run

STEM = "to-label"
TICKET = "row-[a-z]{12}"
"""The id of a sheet's row. It has no digits, so no spreadsheet takes it for a number or a date."""

_BYTES_SEARCHED = 4_000_000
_UNSEARCHABLE = (".ods", ".numbers", ".xls", ".xlsb")


def is_page(path: Path) -> bool:
    """Whether this is the one-file page, whose labels come back in a file that it saves."""
    return path.suffix.lower() in (".html", ".htm")


def expect(run: Run, path: Path) -> None:
    """Have later commands look for labels in this file."""
    run.database.put("sheets", [*run.database.get("sheets", ()), logged_name(run, path)])


def logged_name(run: Run, path: Path) -> str:
    """A file's name in the log. Within the run it is relative, so that the folder can move."""
    path, folder = path.resolve(), run.path.resolve()
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def waiting(run: Run) -> list[Path]:
    """Sheets in the folder and those written elsewhere, under whatever extension, oldest first."""
    if not (asked := set(log.picks(run)["ticket"])):
        return []
    found = set(run.path.glob(f"{STEM}*"))
    for written in (run.path / name for name in run.database.get("sheets", ())):
        for path in _named_like(written) - found:
            tickets = _tickets_in(path)
            # A sheet that has lost its ids, or hides them, must be named in a warning.
            is_sheet = path == written or (path.suffix in _UNSEARCHABLE and not is_page(written))
            if tickets & asked or (is_sheet and not tickets):
                found.add(path)
    found = {path for path in found if path.exists() and not is_page(path)}
    return sorted(found, key=lambda path: (path.stat().st_mtime_ns, path))


def _named_like(written: Path) -> set[Path]:
    """A browser calls the second file that a page saves ``page (1).json`` or ``page-2.json``."""
    like = re.compile(re.escape(written.stem) + r"(\..*|( ?\(\d+\)|[ -]\d+)\.json)")
    beside = written.parent.glob(f"{glob.escape(written.stem)}*")
    return {path for path in beside if like.fullmatch(path.name) and path.is_file()}


def _tickets_in(path: Path) -> set[str]:
    """By the bytes, since a sheet that cannot be read must still be known for ours."""
    starts = []
    with suppress(OSError, zipfile.BadZipFile):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as book:
                parts = (name for name in book.namelist() if name.endswith(".xml"))
                starts = [book.open(name).read(_BYTES_SEARCHED) for name in parts]
        else:
            with path.open("rb") as file:
                starts = [file.read(_BYTES_SEARCHED)]
    # Without its zero bytes, UTF-16 spells an id as UTF-8 does.
    text = b" ".join(starts).replace(b"\0", b"").decode("latin-1")
    # What ``label --json`` prints has the ids too, and is no sheet.
    if '"sheet_id"' in text and '"picks"' in text and '"label"' not in text:
        return set()
    return set(re.findall(TICKET, text.lower()))
