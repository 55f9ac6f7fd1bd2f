"""Answers that are a grid, or nothing but signs. Each cell and each sign must be the same."""

import re

from ensemble_eval.judges.rules.key import Key
from ensemble_eval.judges.rules.maths import same_maths
from ensemble_eval.judges.rules.statements import statements
from ensemble_eval.judges.text.grids import Grid, grids, sole_grid

_SIGNS = re.compile(r"[-!#%&*+/:<=>?@^|~]{1,8}")
_CELL = re.compile(r"-?\d+|[^\s,;/|\[\]()]")


def stated_grid(text: str, question: str) -> Key | None:
    """The grid that follows the last statement of an answer, or else the last new one."""
    stated = statements(text)
    if stated and (after := grids(text[stated[0].start :])):
        return Key(_written(after[0]), tuple(map(_written, after[1:])))
    if stated and re.search(r"\d", stated[0].text):
        return None
    found, given = grids(text), grids(question)
    new = [each for each in found if each not in given] or found
    return Key(_written(new[-1])) if new else None


def same_grid(said: str, reference: str, question: str) -> bool | None:
    wanted = sole_grid(reference) or ()
    if found := grids(said):
        return found[-1] == wanted
    if reference.startswith("["):  # as a matrix, it may have fractions or a factor
        return same_maths(said, reference, question)
    cells, wanted_cells = _CELL.findall(said), [cell for row in wanted for cell in row]
    return cells == wanted_cells if len(cells) == len(wanted_cells) else None


def is_signs(reference: str, question: str) -> bool:
    return bool(_SIGNS.fullmatch(reference))


def same_signs_alone(said: str, reference: str, question: str) -> bool | None:
    said = said.strip("`'\"$ ")
    return said == reference if _SIGNS.fullmatch(said) else None


def _written(grid: Grid) -> str:
    return "\n".join(map(" ".join, grid))
