"""One measured bias, and the rule that decides whether it is a finding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ensemble_eval.auditing.contrasts import AMONG, Contrast
from ensemble_eval.auditing.evidence import Scaling
from ensemble_eval.calibration.moments import UNKNOWN
from ensemble_eval.calibration.shares import Interval

_NAMES = ["judge", "kind", "model", "task", "detail", "among", "basis"]
_FIGURES = ["effect", "lower", "upper", "shift", "shift_lower", "shift_upper"]

SMALLEST = 0.03
"""With enough rows every judge differs a little everywhere. Smaller effects are not reported."""

_LENIENCY_TOLERANCE = 0.04
"""No judge errs exactly as often both ways, so leniency must be confidently larger than this."""


@dataclass(frozen=True, kw_only=True)
class Bias:
    """An effect whose interval holds jointly with all the others of its audit.

    Its figures are shares of the criterion's scale.
    """

    judge: str
    kind: str
    basis: str
    """What the judge was measured against: ``labels``, ``consensus`` or ``orders``."""
    scaling: Scaling = field(compare=False)
    effect: Interval
    rates: tuple[float, float]
    """The two rates that were compared."""
    among: str = "all"
    shift: Interval | None = None
    """How far it moves the score of the answers concerned."""
    model: str | None = None
    task: str | None = None
    detail: str | None = None
    """The format, the judge's relation to the models, or the other judge."""
    peers: float | None = None
    """For self-preference: the ``shift`` that unrelated judges typically give the same models."""
    must_shift: bool = False
    """It counts only if the score moves the same way, and not just the errors."""
    mild: bool = False
    """It may be no more than a fair judge would show."""

    @property
    def subject(self) -> tuple[str | None, ...]:
        """What was measured, whatever it was measured against."""
        return (self.judge, self.kind, self.model, self.task, self.detail)

    @property
    def found(self) -> bool:
        estimate, lower, upper = self.effect
        tolerance = _LENIENCY_TOLERANCE if self.kind == "leniency" and not self.detail else 0.0
        either_way = self.kind not in ("self_preference", "shared_errors")
        better = self.scaling.better if self.kind == "self_preference" else 1
        if better < 0:
            lower, upper = -upper, -lower
        clear = lower > tolerance or (either_way and upper < -tolerance)
        moved = math.copysign(1, estimate) * self.shift.estimate if self.shift else 0.0
        if self.mild or (self.must_shift and moved < SMALLEST):
            return False
        # A model that every judge overrates shows nothing about its own judge.
        if self.peers is not None and moved < better * self.peers + SMALLEST:
            return False
        return bool(clear and abs(estimate) >= SMALLEST)


def strongest(contrast: Contrast, group: int, **about: Any) -> list[Bias]:
    """A group's bias on the class of answers where it shows most clearly, if it can be measured."""
    strength = contrast.strength[:, group]
    overall = len(strength) - 1
    among = int(strength.argmax()) if strength.max() > 1 else overall
    effect = Interval(*(float(figure[among, group]) for figure in contrast.effect))
    shift = contrast.shift and Interval(*(float(figure[group]) for figure in contrast.shift))
    if math.isnan(effect.estimate):
        return []
    rates = (float(contrast.inside[among, group]), float(contrast.outside[among, group]))
    name = "all" if among == overall else AMONG[among]
    return [Bias(effect=effect, rates=rates, among=name, shift=shift, **about)]


def bias_table(biases: Sequence[Bias]) -> pd.DataFrame:
    """A row each, with the figures in the units of its criterion."""
    names = pd.DataFrame([[getattr(b, name) for name in _NAMES] for b in biases], columns=_NAMES)
    figures = [[b.scaling.span * x for x in (*b.effect, *(b.shift or UNKNOWN))] for b in biases]
    table = names.join(pd.DataFrame(figures, columns=_FIGURES, dtype=float))
    table["criterion"] = pd.Series([bias.scaling.criterion.name for bias in biases], dtype="str")
    return table[["criterion", *_NAMES[:2], *_FIGURES[:3], *_NAMES[2:], *_FIGURES[3:]]]
