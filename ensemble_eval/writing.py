"""Files for people: written whole, and safe in a spreadsheet whatever text they hold."""

import csv
import errno
import io
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

DATABASE, REPORT, SUMMARY = "run.sqlite", "report.html", "summary.md"
"""The files of a run folder."""

# A spreadsheet's cell holds 32,767 characters.
LONGEST_CELL = 30_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")
# A formula starts a cell. A program that splits at another separator than ours starts new cells
# after each semicolon, tab and line break, so an equals sign is guarded there too.
_FORMULA = re.compile(r"\A(?=\s*[=+\-@＝＋－＠]|\t)|(?<=[;\t\n])(?=[ \"]{0,20}[=＝])")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?(e[-+]?\d+)?")
# Excel would show the answer 1/2 as the 2nd of January.
_DATE = re.compile(r"\A(?=\d{1,2}[/-]\d{1,4}\Z)")


def shortened(text: str, most: int) -> str:
    """A long text's start and, since the answer is usually there, more of its end."""
    if len(text) <= most:
        return text
    head, tail = most // 3, 2 * most // 3
    gap = f"[... {len(text) - head - tail:,} characters left out ...]"
    return f"{text[:head]}\n{gap}\n{text[-tail:]}"


def fitted(text: str) -> str:
    """Text that a cell can hold."""
    return shortened(_CONTROL.sub("", text), LONGEST_CELL)


def _guarded(text: str) -> str:
    text = fitted(text)
    return text if _NEGATIVE_NUMBER.fullmatch(text) else _DATE.sub("'", _FORMULA.sub("'", text))


def safe_csv(table: Iterable[Sequence[str]]) -> bytes:
    """The rows as CSV, with an apostrophe before anything that would run as a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(map(_guarded, row) for row in table)
    text = buffer.getvalue()
    # Excel needs the byte-order mark to read UTF-8. Other programs trip on it, so ASCII has none.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that a kill or a full disk never leaves half of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def has_a_verdict(folder: Path) -> bool:
    """Whether a run's summary gives a gate's."""
    summary = folder / SUMMARY
    return summary.is_file() and summary.read_bytes().startswith(b"### The gate ")


def unwritable(path: Path, error: OSError) -> OSError:
    """The error with its place and its cure."""
    cure = (
        "Free some disk space"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        else "If the folder is read-only, work on a copy of it, or read it with "
        "ensemble-eval audit RUN or ensemble-eval report RUN --out FILE"
    )
    return OSError(f"{path} cannot be written ({error.strerror}). {cure}.")
