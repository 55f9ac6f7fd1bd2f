"""Which random effects each group of patterns has, and their prior deviations."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ensemble_eval.calibration.data import Bools, Floats, Ints, number_rows
from ensemble_eval.calibration.patterns import Patterns
from ensemble_eval.calibration.predictor import EFFECTS
from ensemble_eval.calibration.priors import Priors


class Slot(NamedTuple):
    """One random effect of each group, with the prior deviations of its intercept and slope."""

    effect: str
    member: Ints
    intercept_sd: Floats | float
    slope_sd: Floats | float


def slots_of(
    patterns: Patterns,
    example: Ints,
    silent: Bools,
    spread: Floats,
    exposure: Floats,
    priors: Priors,
) -> Iterator[Slot]:
    """The random effects of each group, given by one of its patterns."""
    cells = patterns.cells.take(patterns.cell[example])
    stratum, silent = patterns.stratum[example], silent[example]
    task, criterion, system = cells.task, cells.criterion, cells.system
    contrast = patterns.family.contrast

    settings = (
        [task],
        [criterion],
        [task, criterion],
        [task, stratum],
        [patterns.answer_type[example]],
    )
    for member in _distinct(settings, but=0 * task):
        sd = priors.task_sd * spread
        # Each criterion has an intercept of its own already.
        nested = number_rows(member, criterion)[0].max() == criterion.max()
        yield Slot("task", member, sd * (not contrast and not nested), sd)
    intercept, slope = exposure * priors.model_sd, exposure * priors.model_slope_sd
    yield Slot("model", cells.model, intercept, slope)
    if contrast:
        yield Slot("model", cells.opponent, -intercept, slope)
    cell = [system, task, criterion]
    crossings = cell, [system, task], [system, criterion], [*cell, stratum]
    for number, member in enumerate(_distinct(crossings)):
        if (contrast and not number) or member.max() > system.max():
            yield Slot("cell", member, exposure * priors.cell_sd, slope)
    if silent.any():
        yield Slot("unjudged", number_rows(*cell, stratum)[0], priors.unjudged_sd * silent, 0)


def _distinct(keys: tuple[list[Ints], ...], but: Ints | None = None) -> list[Ints]:
    """Each key's numbering of the groups, less those that divide them as an earlier one does."""
    found = [] if but is None else [but]
    for key in keys:
        member = number_rows(*key)[0]
        if not any(x.max() == member.max() == number_rows(x, member)[0].max() for x in found):
            found.append(member)
    return found[but is not None :]


def stacked(slots: list[Slot]) -> tuple[Ints, Floats, dict[str, int]]:
    """The slots as ``Structure`` has them, and the length of each effect's site."""
    used, starts = dict.fromkeys(EFFECTS, 0), []
    for slot in slots:
        # Both sides of a comparison draw on the same models' effects.
        starts.append(0 if slot.effect == "model" else used[slot.effect])
        used[slot.effect] = max(used[slot.effect], starts[-1] + int(slot.member.max()) + 1)
    first = dict(zip(EFFECTS, np.cumsum([0, *used.values()]), strict=False))
    member = [
        first[slot.effect] + start + slot.member for slot, start in zip(slots, starts, strict=True)
    ]
    loading = [np.broadcast_arrays(*slot[1:])[1:] for slot in slots]
    return np.column_stack(member), np.array(loading, np.float32).transpose(2, 0, 1), used
