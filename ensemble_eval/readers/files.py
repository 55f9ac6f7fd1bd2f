"""A file's bytes as text, whatever its compression and encoding."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, cast

from bs4 import UnicodeDammit

from ensemble_eval.errors import InputError
from ensemble_eval.readers import limits
from ensemble_eval.readers.source import Source

# Latin-1 fits any bytes, and so keeps the library from asking whichever detector is installed.
_TRIED = ["utf-8", "cp1252", "latin-1"]
# The codecs that also take off a byte-order mark. Any other text is held to UTF-8.
_CODECS = {
    **dict.fromkeys(["utf-16le", "utf-16be"], "utf-16"),
    **dict.fromkeys(["utf-32le", "utf-32be"], "utf-32"),
    "cp1252": "cp1252",
}


class File:
    """One input file. ``kind`` goes by the content, since names are often wrong."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.source = Source(str(path))
        self._opened: IO[bytes] | None = None
        with self.guard():
            self.size = path.stat().st_size
            if not path.is_file():  # we read it more than once, which a pipe does not allow
                raise self.source.error("this is not an ordinary file. Save its content in one.")
            with path.open("rb") as raw:
                self.gzipped = raw.read(2) == b"\x1f\x8b"
            self._start = self._read(256)

    def _read(self, size: int) -> bytes:
        with self.guard(), self.binary() as data:
            return data.read(size)

    @property
    def stem(self) -> str:
        return Path(self.path.name.removesuffix(".gz")).stem

    @cached_property
    def kind(self) -> str:
        """``parquet``, ``zip``, ``json`` or ``delimited``."""
        if self._start.startswith(b"PAR1"):
            return "parquet"
        if self._start.startswith(b"PK\x03\x04"):
            return "zip"
        if self._start.startswith(b"\xd0\xcf\x11\xe0"):
            raise self.source.error(
                "this is an old or encrypted Excel file. Save it as xlsx or CSV."
            )
        suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix
        head = self.head().lstrip()
        if "\0" in re.split("[\r\n]", head[:200])[0] or self._start.startswith(b"\x80"):
            raise self.source.error(
                "this is not a format that can be read. Save it as JSONL, JSON, CSV, TSV, "
                "xlsx or Parquet, gzipped or not. UTF-16 needs its byte-order mark."
            )
        if head.startswith("{") or "".join(head[:200].split()).startswith(("[{", "[]")):
            return "json"
        return "json" if suffix in (".json", ".jsonl", ".ndjson") else "delimited"

    def head(self) -> str:
        """The start of the text, read loosely: enough to tell the format by."""
        return self._read(1 << 18).decode(self._encoding, errors="replace")

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Turn the ways in which reading can fail into a message."""
        try:
            yield
        except FileNotFoundError:
            raise self.source.error("there is no such file. Check the path.") from None
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            raise self.source.error(
                f"the compressed data is damaged or cut short ({error}). Copy the file again."
            ) from None
        except OSError as error:
            raise self.source.error(f"it cannot be read: {error.strerror or error}.") from None
        except UnicodeError:
            raise self.source.error(
                "its text is damaged, or in several encodings. Save it as UTF-8."
            ) from None
        except MemoryError:
            raise self.source.error("it does not fit in memory. Save it as JSONL.") from None

    def binary(self) -> IO[bytes]:
        self._opened = self._open()
        return self._opened

    def _open(self) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(self.path)) if self.gzipped else self.path.open("rb")

    @property
    def position(self) -> int:
        """How many of the bytes on disk the latest reading has got through."""
        if self._opened is None or self._opened.closed:
            return self.size
        return os.lseek(self._opened.fileno(), 0, os.SEEK_CUR)

    def seekable(self) -> IO[bytes]:
        """The bytes, for formats that are read from the end."""
        if not self.gzipped:
            return self.binary()
        with self.binary() as data:
            content = data.read(limits.EXPANDED + 1)
        if len(content) > limits.EXPANDED:
            raise self.source.error(
                f"it decompresses to more than the limit of {limits.EXPANDED // 10**6} MB. "
                "Unpack it with gunzip first."
            )
        return io.BytesIO(content)

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        with self.seekable() as data, zipfile.ZipFile(data) as archive:
            yield archive

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text. Only CR and LF end a line: U+2028 and its like are part of an answer."""
        try:
            with self._decoded("strict") as text:
                yield text
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.source.name}, line {self._damaged_line()}: the byte "
                f"0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}. "
                "Retype that character or, if the whole file is in another encoding, save it as "
                "UTF-8."
            ) from None

    def _decoded(self, errors: str) -> IO[str]:
        return io.TextIOWrapper(self.binary(), self._encoding, errors, newline="")

    def _damaged_line(self) -> int:
        with self._decoded("replace") as marked, self._decoded("backslashreplace") as spelled:
            lines = enumerate(zip(marked, spelled, strict=True), 1)
            return next((number for number, (one, other) in lines if one != other), 1)

    def lines(self) -> Iterator[str]:
        with self.text() as text:
            number = 0
            while line := text.readline(limits.RECORD + 1):
                number += 1
                if len(line) > limits.RECORD:
                    raise limits.record_too_long(self.source, number)
                yield line

    @cached_property
    def _encoding(self) -> str:
        if self.gzipped:
            with self.guard(), self.path.open("rb") as raw, gzip.open(raw) as data:
                while data.read(1 << 22):
                    limits.check_expansion(data.tell(), raw.tell(), self.source)
        sample = self._sample()
        found = UnicodeDammit(sample or b" ", user_encodings=_TRIED).original_encoding
        if found == "cp1252":
            if _is_damaged_utf8(sample):
                return "utf-8-sig"  # and reading stops at the damage
            self.source.warn(
                "it is not valid UTF-8 and was read as Windows-1252. If it is in another "
                "encoding, its accents are now wrong: save it as UTF-8."
            )
        return _CODECS.get(found or "", "utf-8-sig")

    def _sample(self) -> bytes:
        """The start of the file, up to a point that is not inside a character."""
        with self.guard(), self.binary() as data:
            parts = [data.read(limits.ENCODING_SAMPLE), data.read(4)]
            while not parts[-1].isascii() and len(parts) < 1 << 16:
                parts.append(data.read(4))
        return b"".join(parts)


def _is_damaged_utf8(sample: bytes) -> bool:
    """Nearly any bytes pass for Windows-1252, whose accents are UTF-8 only by a rare chance."""
    text = sample.decode(errors="replace")
    stray = text.count("\ufffd")
    sound = len(text) - stray - len(text.encode("ascii", errors="ignore"))
    return 4 * sound > stray
