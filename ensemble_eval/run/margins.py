"""What a gate asks, and how far below the baseline a model may be on each criterion."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ensemble_eval.errors import InputError
from ensemble_eval.messages import listing, shown
from ensemble_eval.readers.ratings import named

Margins: TypeAlias = Mapping[str, float]
"""By criterion, with ``""`` for all that are not named."""

_FLAG = "--fail-unless-within"


@dataclass(frozen=True, kw_only=True)
class Rule:
    """The gate's flags. With none, the gaps are shown and nothing is decided."""

    if_worse: bool = False
    margins: Margins = field(default_factory=dict)
    allow_partial: bool = False

    @property
    def asked(self) -> bool:
        return self.if_worse or bool(self.margins)

    def tests(self, criterion: str) -> bool:
        return self.if_worse or not math.isnan(margin_of(self.margins, criterion))


def margin_of(margins: Margins, criterion: str) -> float:
    """NaN for a criterion that is held to none."""
    return margins.get(named(criterion, list(margins)) or "", math.nan)


def check_margins(margins: Margins, scales: Mapping[str, tuple[float, float]] | None) -> None:
    """Refuse a margin that could never shut the gate. ``scales`` are those of a run of ratings."""
    if scales is None:
        if set(margins) - {""} or margins.get("", 0) >= 1:
            raise InputError(f"{_FLAG}: give a share from 0 up to 1, such as 0.02 for two points.")
        return
    if unknown := [name for name in margins if name and not named(name, list(scales))]:
        raise InputError(
            f"{_FLAG}: there is no criterion {shown(unknown[0])}. Use {listing(list(scales), 30)}."
        )
    for name, (low, high) in scales.items():
        if (margin := margin_of(margins, name)) >= high - low:
            example = f"{name}=" * (len(scales) > 1) + f"{(high - low) / 20:g}"
            raise InputError(
                f"{_FLAG}: a margin of {margin:g} spans the whole scale {low:g}..{high:g}, so "
                f"anything would pass. Give a smaller one, such as {shown(example)}."
            )
