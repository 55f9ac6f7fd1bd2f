"""Times of day, on either clock and in words."""

import re
from typing import NamedTuple

from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.text.numbers import SPELLED_NUMBER, spelled_value

_HALF = r"(?P<half>[ap])\.? ?m\b\.?|(?:in the |at )(?P<part>morning|afternoon|evening|night)"
_TIME = re.compile(
    r"(?<![\d:.])(?:(?P<offset>half|quarter|\d\d?)(?: minutes)? (?P<way>past|after|to) )?"
    r"(?:(?:12(?::00)? )?(?P<named>\b(?:noon|midday|midnight))"
    r"|(?P<hour>[012]?\d)(?:(?:[:h]|\.(?=\d\d ?(?:[ap]\.?m|uhr))| ?[時点] ?| hours?(?: and)? )"
    r"(?P<minute>[0-5]?\d)"
    rf"(?::(?P<second>[0-5]\d))?)?(?![\d:]|\.\d)(?P<mark> ?(?:o'clock|uhr))? ?(?:{_HALF})?)"
)
_SPELLED = re.compile(rf"\b{SPELLED_NUMBER}")
_SIGN_OF_A_TIME = re.compile(r":\d\d|[ap]\.? ?m\b|noon|mid|clock")
_ABOUT_TIME = re.compile(r"(?i)\b(?:time|when|clock|hours?|minutes?|hh|long|[ap]\.?m)\b|\d:\d\d")


class _Time(NamedTuple):
    seconds: int
    certain: bool
    """Whether it shows the half of the day."""


def is_clock(reference: str, question: str) -> bool:
    """Whether the reference is a time rather than a ratio or a verse."""
    if len(reference) > 30 or not _SIGN_OF_A_TIME.search(reference.lower()):
        return False
    found = _TIME.fullmatch(plain_maths(reference).lower())
    time = _time(found) if found else None
    if not found or not time or (found[0].endswith(" pm") and not found["minute"]):
        return bool(time and _ABOUT_TIME.search(question))  # 5 pm may be picometres
    is_marked = found["half"] or found["named"] or found["mark"] or found[0][0] == "0"
    return bool(is_marked or (_ABOUT_TIME.search(question) and "ratio" not in question))


def same_clock(said: str, reference: str, question: str) -> bool | None:
    """Whether the one time that was said, other than the question's own, is the reference."""
    (wanted,), given = _times(reference)[:1], _times(said)
    asked = {each.seconds % 43200 for each in _times(question)}
    new = [each for each in given if each.seconds % 43200 not in asked] or given
    if len({each.seconds % 43200 for each in new}) != 1 or re.search(r"\bnot\b|n't\b", said):
        return None
    ours = max(new, key=lambda each: each.certain)
    if ours.seconds == wanted.seconds:
        return True
    if (ours.seconds - wanted.seconds) % 43200:
        return False if not re.search(r"\b[A-Z]{1,2}[SDM]T\b|UTC", said) else None
    if ours.certain:
        return not wanted.certain
    # "5:15" leaves out a half of the day that the question has already given.
    halves = {each.seconds // 43200 for each in _times(question) if each.certain}
    return halves == {wanted.seconds // 43200} or None


def _times(text: str) -> list[_Time]:
    text = plain_maths(text).lower()
    text = _SPELLED.sub(lambda words: str(spelled_value(words[0])), text)
    return [time for found in _TIME.finditer(text) if (time := _time(found))]


def _time(found: re.Match[str]) -> _Time | None:
    half = found["half"] or (found["part"] and ("a" if found["part"] == "morning" else "p"))
    spoken = found["way"] in ("past", "after") or found["offset"] == "quarter"
    if not (half or spoken or found["named"] or found["minute"] or found["mark"]):
        return None
    hour = int(found["hour"] or (0 if found["named"] == "midnight" else 12))
    if hour > 24 or (found["minute"] and len(found["minute"]) < 2 and ":" in found[0]):
        return None
    certain = bool(half or found["named"] or hour > 12 or found["hour"][0] == "0")
    hour = hour % 12 + 12 * (half == "p") if half and hour <= 12 else hour
    offset = {"half": 30, "quarter": 15}.get(found["offset"]) or int(found["offset"] or 0)
    if found["minute"]:  # "9 to 10:30" is a span
        offset = 0
    minutes = hour * 60 + int(found["minute"] or 0) + (-offset if found["way"] == "to" else offset)
    return _Time(minutes % 1440 * 60 + int(found["second"] or 0), certain)
