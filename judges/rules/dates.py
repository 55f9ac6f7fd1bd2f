"""Dates in any common order, as far as they are given. A pattern finds them and dateutil reads."""

import re
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from dateutil import parser

_MONTH = "|".join(sorted(chain(*parser.parserinfo.MONTHS), key=len, reverse=True)).lower()
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:1\d{3}|20\d\d)"
_DATE = re.compile(
    rf"\b(?:{_YEAR}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]{_YEAR}|{_YEAR}"
    rf"|(?:{_DAY} (?:of )?)?(?:{_MONTH})\b\.?(?: (?:the )?{_DAY}\b)?(?: ?,? (?:of )?{_YEAR})?)\b"
)
# A part that a text leaves out comes from the default, so it differs between these two readings.
# So do the day and the month of 04/07/1776.
_READINGS = ((datetime(4, 1, 1), False), (datetime(8, 3, 3), True))


class Date(NamedTuple):
    """A part that is not given is 0."""

    year: int
    month: int
    day: int


def dates(text: str) -> list[Date]:
    """The years, months and days in the text."""
    return [date for found in _DATE.findall(text.lower()) if (date := _date(found))]


def sole_date(text: str) -> Date | None:
    """The date, if the text is nothing more."""
    text = text.lower().strip(" .").removeprefix("in ").removeprefix("on ")
    return _date(text) if _DATE.fullmatch(text) else None


def same_date(said: Date, reference: Date) -> bool | None:
    """False if they conflict, and None if what was said leaves out part of the reference."""
    if any(
        ours and theirs and ours != theirs for ours, theirs in zip(said, reference, strict=True)
    ):
        return False
    return all(ours for ours, theirs in zip(said, reference, strict=True) if theirs) or None


@lru_cache(maxsize=4096)
def _date(text: str) -> Date | None:
    """None for "may" alone, for a day that does not exist and for one that reads in two ways."""
    if text.isdigit():
        return Date(int(text), 0, 0)
    try:
        first, second = (
            parser.parse(
                text.replace("the ", ""), default=default, dayfirst=swaps and not text[:4].isdigit()
            ).timetuple()[:3]
            for default, swaps in _READINGS
        )
    except (ValueError, OverflowError):
        return None
    date = Date(*(a if a == b else 0 for a, b in zip(first, second, strict=True)))
    return date if date.month and (date.year or date.day) else None
