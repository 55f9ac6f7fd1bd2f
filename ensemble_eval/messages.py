"""Users' values and counts, as messages quote them."""

import re
from collections.abc import Callable, Collection, Sequence

Tell = Callable[[str], None]
"""Receives a line of news for the user, such as what was read."""

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def shown(value: object, width: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def listing(values: Sequence[object], most: int = 12, width: int = 60) -> str:
    names = ", ".join(shown(value, width) for value in values[:most])
    return names if len(values) <= most else f"{names} and {len(values) - most:,} more"


def listed(names: Collection[str], most: int = 4) -> str:
    """Names as they are, without quotation marks."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(list(names)[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def plain(text: object) -> str:
    """Text without the control codes that could redraw a terminal."""
    return _CONTROL.sub("", str(text))


def unticked(message: str) -> str:
    """A message for a reader, to whom backticks mean nothing."""
    return re.sub(r"`([^`\n]+)`", r"'\1'", message)


def words_of(name: object) -> str:
    """A name in lower-case words, whether it is written ``like_this`` or ``likeThis``."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))).lower().strip()
