"""A column of dates, weeks or releases, as periods in their order."""

import re
import warnings
from collections.abc import Collection
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.messages import listing, shown

MOST_PERIODS = 400
_UNITS = {"day": ("D", "%Y-%m-%d"), "week": ("W", "%G-W%V"), "month": ("M", "%Y-%m")}
_SHORT_DATE = r"^(\d{1,2})([./-])(\d{1,2})\2(?:\d{2}|\d{4})(?!\d)"
_A_DATE = re.compile(
    rf"{_SHORT_DATE}|^\d{{4}}[./-]\d\d?(?![\d.])|^\d{{4}}\.\d\d?\.\d|^(19|20)\d\d[01]\d[0-3]\d$"
    r"|^\d\d?[./-]\d{4}$|(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.I,
)
_WEEK_OF_A_YEAR = r"(?i)^(\d{4})\W*w(?:eek|k)?\W*(\d\d?)$|^w(?:eek|k)?\W*(\d\d?)\W+(\d{4})$"
_A_YEAR = r"\d{4}|\d\W+\w+\W+\d\d|'\d\d"
_RANGE = r"(?i)^([a-z]+\.? \d\d?) ?[-–] ?(?:[a-z]+\.? )?\d\d?\b"
_VERSION = r"(?i)[a-z _-]*\d+(\.\d+)*"
# A version such as 1.2.10 looks like a date, and the next one like a year later.
_DOTTED = r"(?:0|[1-9]\d?)(?:\.(?:0|[1-9]\d{0,2}))+"
_FAR_APART = pd.Timedelta(days=300)
_ZONE = r"(?<=\d:\d\d)((?::\d\d)?(?:\.\d+)?) ?(Z|UTC|[+-]\d\d:?\d\d)$"
# Seconds since 1970 have ten digits from 2001 on.
_UNIX_TIME = re.compile(r"\d{10}(\d{3}){0,3}(\.\d+)?")


class Timeline(NamedTuple):
    of_row: np.ndarray
    names: list[object]
    weeks: np.ndarray
    """Each period's time. Periods that are no dates are taken to be a week apart."""


def columns_meant(over: str | None) -> list[str]:
    """The names that the column may have, since its own may hold a colon."""
    return [name for name in (over, (over or "").rpartition(":")[0]) if name]


def column_and_unit(over: str, columns: Collection[str]) -> tuple[str, str | None]:
    """From ``COLUMN``, or ``COLUMN:week``."""
    column, _, unit = over.rpartition(":")
    column, grouped = (column, unit.lower()) if column and over not in columns else (over, None)
    if column not in columns:
        raise InputError(f"--over: there is no column {column!r}. Use {listing([*columns], 30)}.")
    if grouped not in (None, *_UNITS):
        raise InputError(f"--over: {unit!r} is no length of period. Use {listing([*_UNITS])}.")
    return column, grouped


def timeline(values: pd.Series, unit: str | None) -> Timeline:
    """Each distinct value is a period, but times of day are grouped by week, or by ``unit``."""
    if pd.api.types.is_float_dtype(values) and (values.dropna() % 1 == 0).all():
        values = values.astype("Int64")
    of_row, given = pd.factorize(values)
    written = pd.Series([" ".join(str(value).split()) for value in given], dtype="str")
    if (blank := np.r_[written == "", True][of_row]).any():
        _refuse(values, f"{blank.sum():,} of the rows have no value. Give each its period")
    times = _times(values, written, grouped=bool(unit))
    if times is None and unit:
        _refuse(values, f"only dates can be grouped by {unit}, not {shown(written[0])}")
    names = pd.Series(given.tolist(), dtype=object)
    if times is None:
        ordered = isinstance(given, pd.CategoricalIndex) and given.ordered
        place = np.asarray(given.codes) if ordered else _ranks(values, written)
    else:
        if unit is None and (times != times.dt.normalize()).any():
            unit = "week" if times.dt.to_period("W").nunique() > 1 else "day"
        if unit:
            times = times.dt.to_period(_UNITS[unit][0]).dt.start_time
            names = times.dt.strftime(_UNITS[unit][1])
        elif not all(isinstance(name, str | int) for name in names):
            names = times.dt.strftime("%Y-%m-%d")
        place = ((times - times.min()) / pd.Timedelta(weeks=1)).to_numpy()
    # Of several spellings of one period, the first in the alphabet names it.
    order = np.argsort(written.to_numpy(), kind="stable")
    weeks, first = np.unique(place[order], return_index=True)
    if len(weeks) > MOST_PERIODS:
        _refuse(
            values,
            f"it makes {len(weeks):,} periods, and the limit is {MOST_PERIODS}. Group dates, as "
            f"in --over {values.name}:week or {values.name}:month",
        )
    number = np.searchsorted(weeks, place)
    return Timeline(number[of_row], names.iloc[order[first]].tolist(), weeks.astype(float))


def _refuse(values: pd.Series, why: str) -> NoReturn:
    raise InputError(f"--over {values.name}: {why}.")


def _times(values: pd.Series, written: pd.Series, grouped: bool) -> pd.Series | None:
    """``None`` where the values are no dates."""
    weeks = written.str.extract(_WEEK_OF_A_YEAR)
    if weeks.notna().any(axis=1).all():
        monday = weeks[0].fillna(weeks[3]) + " " + weeks[1].fillna(weeks[2]) + " 1"
        times = pd.to_datetime(monday, format="%G %V %u", errors="coerce")
        # Some calendars have a week 0, or a week 53 every year. Their numbers still give the order.
        return None if times.hasnans else times
    if all(map(_UNIX_TIME.fullmatch, written)):
        return pd.to_datetime(written.str[:10].astype(int), unit="s")
    # This is how a spreadsheet shows a month. It shows a day as 25-Jan.
    if not (months := pd.to_datetime(written, format="%b-%y", errors="coerce")).hasnans:
        return months
    if not (dated := written.map(_A_DATE.search).notna()).any():
        return None
    short = written.str.extract(_SHORT_DATE).dropna()
    dotted = written.str.fullmatch(_DOTTED).all()
    if dotted and (len(short) < len(written) or (short[[0, 2]] == "0").any(axis=None)):
        return None
    first, second = (short[part].astype(int).max() > 12 for part in (0, 2))
    if first and second:
        _refuse(values, "some dates have the day first, and some the month. Write them one way")
    readings = [first] if first or second or short.empty else [(short[1] == ".").all(), True]
    times, *others = _plausible(written, short.index, readings)
    if (unread := times.isna() | ~dated).any():
        if unread.all():
            return None
        _refuse(values, f"{shown(written[unread].iloc[0])} is no date. Write it as 2026-03-02")
    if dotted and times.sort_values().diff().max() > _FAR_APART:
        if not times.iloc[np.argsort(_ranks(values, written))].is_monotonic_increasing:
            _refuse(
                values,
                f"{shown(written[0])} may be a date or a version, and the order depends on it. "
                "Write dates as 2026-03-02, and versions as v1.2.10",
            )
        return None
    for other in others:
        # Where each date is a period of its own, only their order matters much.
        exact = grouped or (times != times.dt.normalize()).any()
        if not (times.equals(other) if exact else times.rank().equals(other.rank())):
            _refuse(
                values,
                f"{shown(written[short.index[0]])} may have the day or the month first, and the "
                "periods depend on it. Write dates as 2026-03-02",
            )
        times = min(times, other, key=lambda one: one.max() - one.min())
    if not written.str.contains(_A_YEAR).all():
        _check_one_year(values, times.dt.day_of_year / 7)
    return times


def _plausible(written: pd.Series, short: pd.Index, readings: list[bool]) -> list[pd.Series]:
    """The dates with the day first or not, or with a year of two digits first if that alone keeps
    them within a few years."""
    found = [_parsed(written, short, day_first) for day_first in readings]
    digits = written.str.replace(r"[./]", "-", regex=True)
    year_first = pd.to_datetime(digits, format="%y-%m-%d", errors="coerce")
    spans = [(one.max() - one.min()).days for one in (year_first, found[0]) if not one.hasnans]
    return [year_first] if len(spans) == 2 and spans[0] < 365 < spans[1] / 2 else found


def _parsed(written: pd.Series, short: pd.Index, day_first: bool) -> pd.Series:
    """Times keep the clock that they were written in."""
    text = written.str.replace(_ZONE, r"\1", regex=True)
    text = text.str.replace(r"(?i)^week (of|starting|beginning|ending) ", "", regex=True)
    text = text.str.replace(_RANGE, r"\1", regex=True)
    text = text.where(text.str.contains(_A_YEAR), text + " 2000")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of time zones that it does not know
        parts = [
            pd.to_datetime(part, format="mixed", dayfirst=first, errors="coerce", utc=True)
            for part, first in ((text[short], bool(day_first)), (text.drop(short), False))
        ]
    return pd.concat(part for part in parts if len(part)).sort_index().dt.tz_localize(None)


def _ranks(values: pd.Series, written: pd.Series) -> np.ndarray:
    """By the numbers in values such as ``w9``, ``Q1 2026`` or ``v1.10``."""
    if pd.api.types.is_numeric_dtype(values):
        numbers = written.astype(float)
        if (numbers % 1 == 0).all():
            _check_one_year(values, numbers)
        return numbers.rank(method="dense").to_numpy()
    words = written.str.lower().str.replace(r"[\W\d_]+", "", regex=True)
    parts = written.str.findall(r"-?\d+" if written.str.fullmatch(r"-?\d+").all() else r"\d+")
    if len(written) > 1 and (words.nunique() > 1 or not parts.all()):
        _refuse(
            values,
            f"nothing says in which order {listing(sorted(written))} come. Use dates, or number "
            "them alike, as in w1 and w2",
        )
    numbers = pd.DataFrame(parts.tolist()).astype(float).fillna(0)
    numbers = numbers.loc[:, numbers.nunique() > 1]
    years = numbers.apply(lambda part: part.between(1900, 2100).all()).astype(bool)
    if numbers.shape[1] == 1:
        _check_one_year(values, numbers.iloc[:, 0])
    elif numbers.shape[1] > 1 and not written.str.fullmatch(_VERSION).all():
        if not years.any():
            _refuse(
                values,
                f"nothing says which number of {shown(written[0])} counts first. Write any year "
                "with four digits, as in 2026-Q1",
            )
        numbers = numbers[years.sort_values(ascending=False, kind="stable").index]
    return np.unique(numbers.assign(any=0).to_numpy(), axis=0, return_inverse=True)[1]


def _check_one_year(values: pd.Series, weeks: pd.Series) -> None:
    """Weeks or dates with no year, at both ends of one, may run from December into January."""
    around = max(52 - weeks.max() + weeks.min(), 1)
    if weeks.between(0, 53).all() and weeks.sort_values().diff().max() > 1.5 * around:
        _refuse(values, "the periods may run over the end of a year. Add the year, as in 2026-W01")
