"""Figures and users' text as people are shown them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ensemble_eval.tables import DEFAULT_KEYS

# Control codes break XML and LaTeX, and direction marks could reorder the text around them.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
NOTHING = "–"


def visible(text: object) -> str:
    return _UNSEEN.sub("\ufffd", str(text).replace("\r\n", "\n"))


def name(text: object, most: int = 70) -> str:
    """A name on one line. A long one keeps both ends, since models often differ only at the end."""
    line = " ".join(visible(text).split())
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-(most // 2 - 1) :]}"


def names(texts: Sequence[object], most: int = 3, last: str = "and") -> str:
    shown = [name(text) for text in texts]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most} others"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def only(shown: int, total: int, what: str) -> str:
    """A sentence for a table or a chart that leaves some out, and otherwise nothing."""
    return f"Only {shown:,} of the {total:,} {what} are shown." if shown < total else ""


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def is_named(value: object, key: str = "task") -> bool:
    """Whether the input gave this key, which otherwise holds a stand-in that nobody should see."""
    return pd.notna(value) and value != DEFAULT_KEYS[key]


def on_task(task: object) -> str:
    return f" on {name(task)}" if is_named(task) else ""


def for_criterion(criterion: object) -> str:
    return f" for {name(criterion)}" if is_named(criterion, "criterion") else ""


def keys_shown(table: pd.DataFrame, keys: Sequence[str]) -> dict[str, Sequence[str]]:
    """These columns as text, less a task or a criterion that the input never named."""
    optional = {"task", "criterion"}
    return {
        key: ["all" if key in optional and pd.isna(cell) else str(cell) for cell in table[key]]
        for key in keys
        if key in table and (key not in optional or any(is_named(x, key) for x in table[key]))
    }


def numbers(values: pd.Series, form: str = ".3f") -> list[str]:
    return [NOTHING if pd.isna(value) else format(value, form) for value in values]


def percent(value: float, digits: int = 1) -> str:
    return NOTHING if pd.isna(value) else f"{100 * value:.{digits}f}%"


def points(value: float, digits: int = 1) -> str:
    """A difference in percentage points, with its sign."""
    return _signed(100 * value, digits)


def _signed(value: float, digits: int) -> str:
    if pd.isna(value):
        return NOTHING
    text = f"{value:+.{max(digits, 0)}f}"
    return text[1:] if float(text) == 0 else text.replace("-", "−")


@dataclass(frozen=True)
class Units:
    """How a figure is written, and a gap between two."""

    factor: float
    digits: int
    mark: str
    """What follows a figure."""
    of_gap: str
    """What follows the size of a gap."""
    decimals: int = 3
    """Of a figure as the JSON has it, in the terminal."""

    def figure(self, value: float) -> str:
        return NOTHING if pd.isna(value) else self.gap(value).lstrip("+") + self.mark

    def gap(self, value: float) -> str:
        return _signed(self.factor * value, self.digits)

    def size(self, value: float) -> str:
        return self.gap(abs(value)).lstrip("+") + self.of_gap

    def ranged(self, *figures: float) -> str:
        """A figure with the two ends of its interval."""
        return "{} ({} to {})".format(*map(self.figure, figures))

    def lead(self, estimate: float, lower: float, upper: float) -> str:
        """A gap with its interval, which has signs only if it reaches zero."""
        ends = (self.gap(end).lstrip("+" * int(lower > 0)) for end in (lower, upper))
        return f"{self.gap(estimate).lstrip('+')}{self.of_gap} ({' to '.join(ends)})"


SHARES = Units(100, 1, "%", " points")
RATINGS = Units(1, 2, "", "")
ELO = Units(1, 0, "", " points", decimals=0)


def chance(probability: float) -> str:
    """A few thousand draws cannot show that anything is certain."""
    return (
        ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else percent(probability, 0)
    )


def money(amount: float) -> str:
    if 0 < amount < 0.01:
        return "<$0.01"
    return f"${amount:,.2f}".removesuffix(".00")
