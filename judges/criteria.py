"""What a rubric asks of an answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

_MOST_STEPS = 100
_OWN_QUESTION = re.compile(r"\{\{\s*criterion\s*\}\}|\{criterion\}")


@dataclass(frozen=True)
class Criterion:
    """One thing that answers are rated on, and its scale.

    Attributes:
        name: What tables and results call it.
        low: The lowest rating.
        high: The highest rating.
        description: What a judge or a labeller is to look for.
        levels: What ratings mean, for some or all of them.
        yes: For a yes/no criterion, whose ``description`` is the question: whether a yes, which
            is 1, is a ``"pass"`` or a ``"failure"``. Empty for a rating.
        in_checklist: It is an entry of its question's checklist, and both ``name`` and
            ``description`` are its text. 1 is "met", also where it describes a fault.
    """

    name: str
    low: float
    high: float
    description: str = ""
    levels: Mapping[float, str] = field(default_factory=dict, hash=False)
    yes: Literal["", "pass", "failure"] = ""
    in_checklist: bool = False

    @classmethod
    def of_checklist(cls, text: str) -> "Criterion":
        """An entry of a checklist, by its text."""
        return cls(text, 0.0, 1.0, text, yes="pass", in_checklist=True)

    @property
    def scale(self) -> str:
        """The scale as ``--scale`` takes it, such as ``1..5``."""
        return f"{self.low:g}..{self.high:g}"

    @property
    def by_row(self) -> bool:
        """Its question has ``{criterion}`` in it, which stands for each row's own."""
        return bool(self.yes and not self.in_checklist and _OWN_QUESTION.search(self.description))

    def asking(self, own: str) -> "Criterion":
        """As it is asked of a row that has this question of its own."""
        if not (own and self.by_row):
            return self
        return replace(self, description=_OWN_QUESTION.sub(lambda _: own, self.description))

    @property
    def ends(self) -> tuple[float, float]:
        """The worst value, and then the best."""
        return (self.high, self.low) if self.yes == "failure" else (self.low, self.high)

    @property
    def steps(self) -> tuple[float, ...]:
        """The ratings to choose from: the whole numbers, and every level that has a meaning.

        A scale that has too many whole numbers, or does not end on them, is cut in ten.
        """
        low, span = self.low, self.high - self.low
        whole = low % 1 == 0 and span % 1 == 0 and span <= _MOST_STEPS
        parts = int(span) if whole else 10
        even = (round(low + span * part / parts, 9) for part in range(parts + 1))
        return tuple(sorted({*map(float, even), *self.levels}))

    @property
    def text(self) -> str:
        """The criterion as a judge or a labeller reads it, a line for each level."""
        if self.in_checklist:
            return self.description
        scale = "1 for yes, 0 for no" if self.yes else f"{self.low:g} to {self.high:g}"
        heading = f"{self.name} ({scale})"
        lines = [f"{heading}: {self.description}" if self.description else heading]
        return "\n".join(lines + [f"{at:g}: {self.levels[at]}" for at in sorted(self.levels)])
