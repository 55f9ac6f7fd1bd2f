"""What a labeller is asked of a row, and the labels that they can give."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, repeat

from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.readers.rubric import UNNAMED

READING, SAME_RESPONSE = "reading", "same response"
"""A column of a sheet, and what it says where the line above has the same texts."""

_MOST_BUTTONS = 11
# Letters that the page does not use for something else, neighbours first.
_SPARE_KEYS = "fghjklqweop"


@dataclass(frozen=True)
class Choice:
    value: float | str
    text: str
    keys: list[str]
    meaning: str = ""


@dataclass(frozen=True, kw_only=True)
class Prompt:
    name: str = ""
    """The criterion's, if it has one."""
    text: str
    choices: list[Choice]
    range: tuple[float, float] | None = None
    """The ends between which any other number is a label too."""
    typed: bool = False
    """The choices are only a few of the usual labels."""

    def allows(self, label: object) -> bool:
        if self.range and isinstance(label, float):
            return self.range[0] <= label <= self.range[1]
        return any(label == choice.value for choice in self.choices)


def with_buttons(
    text: str, buttons: Mapping[float | str, str], keys: Mapping[str, float | str]
) -> Prompt:
    """``buttons`` are by their labels, and ``keys`` give labels."""
    choices = [
        Choice(value, button, [key for key in keys if keys[key] == value])
        for value, button in buttons.items()
    ]
    return Prompt(text=text, choices=choices)


def on_a_scale(scale: Criterion) -> Prompt:
    """A button for each step. A long scale has a few, and any other rating is typed."""
    is_long = len(scale.steps) > _MOST_BUTTONS
    keys = _landmark_keys(scale) if is_long else _step_keys(scale)
    return Prompt(
        name="" if scale.name == UNNAMED else scale.name,
        text=scale.description or f"Rate the response from {scale.low:g} to {scale.high:g}.",
        range=(scale.low, scale.high),
        typed=is_long,
        choices=[
            Choice(at, f"{at:g}", list(key), scale.levels.get(at, "")) for at, key in keys.items()
        ],
    )


def _step_keys(scale: Criterion) -> dict[float, str]:
    # A digit only ever gives itself, but for the 0 that ends the keyboard's row from 1 to 10.
    own = {10.0: "t" if 0 in scale.steps else "0"} | {float(n): str(n) for n in range(10)}
    spare = iter(_SPARE_KEYS)
    return {step: own.get(step) or next(spare) for step in scale.steps}


def _landmark_keys(scale: Criterion) -> dict[float, str]:
    """The ends and the levels between them or, with none, the quarters. Digits are for typing."""
    marks = {scale.low, *scale.levels, scale.high}
    if len(marks) == 2:
        marks = {scale.steps[round(part * (len(scale.steps) - 1) / 4)] for part in range(5)}
    return dict(zip(sorted(marks), chain(_SPARE_KEYS, repeat("")), strict=False))
