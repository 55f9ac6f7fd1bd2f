"""What a gate asks, and how far below the baseline a model may be on each criterion."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ensemble_eval.charts.wording import is_named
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

    @property
    def flags(self) -> list[str]:
        """As they are typed."""
        words = ["--fail-if-worse"] * self.if_worse
        for name, margin in self.margins.items():
            words += [_FLAG, f"{name}={margin:.12g}" if name else f"{margin:.12g}"]
        return words + ["--allow-partial"] * self.allow_partial

    def tests(self, criterion: str) -> bool:
        return self.if_worse or not math.isnan(margin_of(self.margins, criterion))


def margin_of(margins: Margins, criterion: str) -> float:
    """NaN for a criterion that is held to none."""
    return margins.get(named(criterion, list(margins)) or "", math.nan)


def check_margins(margins: Margins, scales: Mapping[str, tuple[float, float]]) -> None:
    """Refuse a margin that could never shut the gate, given the ends of each criterion's scale."""
    if unknown := [name for name in margins if name and not named(name, list(scales))]:
        known = [name for name in scales if is_named(name, "criterion")]
        cure = f"Use {listing(known, 30)}." if known else "Give the margin alone, such as 0.02."
        raise InputError(f"{_FLAG}: there is no criterion {shown(unknown[0])}. {cure}")
    for name, (low, high) in scales.items():
        if (margin := margin_of(margins, name)) >= high - low:
            example = f"{name}=" * (len(scales) > 1) + f"{(high - low) / 20:g}"
            raise InputError(
                f"{_FLAG}: a margin of {margin:g} spans the whole scale {low:g}..{high:g}, so "
                f"anything would pass. Give a smaller one, such as {shown(example)}."
            )
