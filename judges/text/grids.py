"""Grids of cells, whether they are written as lines, nested lists, a table or a LaTeX matrix."""

import re

Grid = tuple[tuple[str, ...], ...]

_LONGEST = 12_000
_MATRIX = re.compile(
    r"\\begin\{\w*(?:matrix|array)\}(?:\{[clr| ]*\})?|\\end\{\w*(?:matrix|array)\}"
)
_ROW_BREAK = re.compile(r"\\\\|\],?\s*+\[|\[\s*+\[|\]\s*+\]|</?answer>|```\w*|: ")
_RULING = re.compile(r"[-+|:= ]{5,}")
_DECORATION = re.compile(r"""\\hline|[\[\]|&,"']|\*\*""")
_CELL = re.compile(r"-?\d{1,9}|\S")
_WHOLE = re.compile(r"\[\[[^.]*\]\]|[^\[\]\\]*\n[^\[\]\\]*")


def grids(text: str) -> list[Grid]:
    """Each run of two or more rows of one length. A cell is a whole number or one character."""
    lines = _ROW_BREAK.sub("\0", _MATRIX.sub("\0", text[-_LONGEST:]))
    found: list[list[tuple[str, ...]]] = [[]]
    for line in re.split(r" *+(?:\0\s*+|\n)", lines):
        if _RULING.fullmatch(line):
            continue
        row = tuple(_DECORATION.sub(" ", line).removesuffix(".").split())
        is_a_row = len(row) > 1 and all(map(_CELL.fullmatch, row))
        if is_a_row:
            found[-1].append(row)
        elif found[-1]:
            found.append([])
    return [tuple(rows) for rows in found if len(rows) > 1]


def sole_grid(text: str) -> Grid | None:
    """The grid, if the text is one and nothing more."""
    text = text.strip()
    if not ("\n" in text or text.startswith("[[")) or not _WHOLE.fullmatch(text):
        return None
    found = grids(text)
    if len(found) != 1 or len(set(map(len, found[0]))) != 1:
        return None
    cells = [cell for row in found[0] for cell in row]
    if cells != _DECORATION.sub(" ", text).split() or "=" in cells:
        return None
    # A column of names beside one of numbers is a list of pairs, in any order.
    columns = ["".join(column) for column in zip(*found[0], strict=True)]
    are_pairs = any(map(str.isalpha, columns)) and any(map(str.isdigit, columns))
    return None if are_pairs else found[0]
