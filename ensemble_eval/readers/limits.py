"""How large an input may be. Each limit is far above real use, and keeps a reader under 2 GB."""

from typing import Any

from ensemble_eval.errors import InputError
from ensemble_eval.readers.source import Source

FIELD = 10_000_000
"""Characters in one field."""
RECORD = 32_000_000
"""Characters in one line, or in one record of a JSON file."""
TRACE = 128_000_000
"""Bytes in all the spans of one trace."""
NESTING = 100
"""Levels of lists and objects in one record."""
COLUMNS = 2_000
BLANK_ROWS = 2_000_000
"""Empty rows in a file: a spreadsheet can pad one to 1,048,576 rows."""
EXPANDED = 256_000_000
EXPANSION = 500
"""A compressed file may pass ``EXPANDED`` bytes only up to this many times its own size."""
ENCODING_SAMPLE = 64_000_000
"""Bytes from which a file's encoding is told."""

CHUNK_ROWS = 20_000
CHUNK_CHARACTERS = 32_000_000
"""A chunk ends at whichever of the two comes first."""


def check_expansion(expanded: int, stored: int, source: Source) -> None:
    if expanded > max(EXPANDED, EXPANSION * stored):
        raise source.error(
            f"it decompresses to more than {EXPANDED // 10**6} MB and {EXPANSION} times its own "
            "size, which is the limit. If it is real data, save it uncompressed as JSONL or CSV."
        )


def check_width(columns: int, source: Source) -> None:
    if columns > COLUMNS:
        raise source.error(
            f"it has more than {COLUMNS:,} columns, which is the limit. Keep the ones you need."
        )


def check_blank_rows(count: int, source: Source) -> None:
    if count > BLANK_ROWS:
        raise source.error(
            f"it has more than {BLANK_ROWS:,} empty rows, which is the limit. Delete them."
        )


def nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def too_deep(source: Source, row: object) -> InputError:
    return source.error(
        f"it nests more than {NESTING} levels deep, which is the limit. Flatten the record.", row
    )


def field_too_long(source: Source, row: object, name: str = "a field") -> InputError:
    return source.error(
        f"{name} is longer than the limit of {FIELD:,} characters. Shorten it or remove the row.",
        row,
    )


def record_too_long(source: Source, row: object) -> InputError:
    return source.error(
        f"the record is longer than the limit of {RECORD:,} characters. "
        "Shorten it, or write the file as JSONL with one answer a line.",
        row,
    )
