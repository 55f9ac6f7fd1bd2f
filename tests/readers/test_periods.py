"""Periods as people write them."""

import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_eval.errors import InputError
from ensemble_eval.readers.periods import column_and_unit, timeline


def names(values, unit=None):
    return timeline(pd.Series(values, name="when"), unit).names


@pytest.mark.parametrize(
    "values",
    [
        ["w1", "w2", "w10"],
        ["Week 9", "week 10", "WEEK 11"],
        [1, 2, 10],
        [0.5, 1.25, 10.0],
        ["v1.9", "v1.10", "v2.0"],
        ["Q4 2025", "Q1 2026", "Q2 2026"],
        ["2025-Q4", "2026-Q1"],
        ["2025-W52", "2026-W1", "2026-W10"],
        ["W52 2025", "W2 2026"],
        ["2025-12", "2026-01", "2026-10"],
        ["12/2025", "1/2026", "10/2026"],
        ["December 2025", "Jan 2026", "March 2026"],
        ["Jan-25", "Dec-25", "Feb-26"],
        ["Feb 23-Mar 1", "Mar 2-8", "Mar 9 - 15"],
        ["26-02-23", "26-03-02"],
        ["v1.2.1000", "v1.3.5"],
        ["1.2.9", "1.2.10", "1.3.0"],
        ["1.2.10", "1.2.11", "1.3.11"],
        ["23.2.26", "2.3.26", "6.4.26"],
        [-2, -1, 0],
        ["-2", "-1", "0"],
        list(range(1, 53)),
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
        ["Feb", "March", "April"],
        ["Feb 23", "Mar 2", "Mar 9"],
        ["2026-02-23", "2026-03-02", "2026-12-01"],
        ["2026/2/23", "2026/3/2"],
        [20251229, 20260105],
        [202512, 202601],
        [2025, 2026],
        ["23/02/2026", "02/03/2026", "09/03/2026"],
        ["2/23/26", "3/2/26", "3/9/26"],
        ["09.02.2026", "02.03.2026"],
        ["01/02/2026", "08/02/2026"],
        ["23 Feb 2026", "March 2, 2026", "2026-03-09"],
        ["Week of Feb 23, 2026", "Week of Mar 2, 2026"],
    ],
    ids=str,
)
def test_periods_come_in_their_order_under_their_own_names(values):
    assert names(values[::-1] * 2) == values


@pytest.mark.parametrize(
    "values",
    [
        ["2026-03-02T09:00:00Z", "2026-03-08T23:30:00-08:00", "2026-03-09 00:10:00+02:00"],
        [1772442000, 1773012600, 1773015000],
        [1772442000000, 1773012600000, 1773015000000],
        pd.to_datetime(["2026-03-02 09:00", "2026-03-08 23:30", "2026-03-09 00:10"]),
        ["3/2/2026 9:00 AM", "3/8/2026 11:30 PM", "3/13/2026 12:10 AM"],
    ],
)
def test_times_of_day_are_grouped_by_week_on_their_own_clock(values):
    found = timeline(pd.Series(values, name="when"), None)
    assert found.names == ["2026-W10", "2026-W11"] and list(found.of_row) == [0, 0, 1]
    assert names(values, "month") == ["2026-03"]


def test_spellings_of_one_period_are_one():
    assert len(names(["2026-03-02", "2 March 2026", " 2026-03-02 "])) == 1
    assert len(names(["w1", "W1", "w01"])) == 1


def test_an_ordered_category_keeps_its_order():
    order = ["before", "during", "after"]
    assert names(pd.Categorical(order[::-1], order, ordered=True)) == order


@pytest.mark.parametrize(
    ("values", "unit", "cause"),
    [
        (["before", "after"], None, "in which order"),
        (["01/02/2026", "02/01/2026"], None, "day or the month first"),
        (["01/02/2026", "08/02/2026"], "month", "day or the month first"),
        (["13/02/2026", "02/14/2026"], None, "day first, and some the month"),
        ([51, 52, 1, 2], None, "end of a year"),
        (["Sep", "Oct", "Dec", "Jan", "Apr"], None, "end of a year"),
        ([f"w{n}" for n in (*range(20, 53), 1)], None, "end of a year"),
        (["Q4 FY25", "Q1 FY26"], None, "counts first"),
        (["12/25", "01/26"], None, "counts first"),
        (["W52-25", "W01-26"], None, "counts first"),
        (["23.2.", "2.3."], None, "counts first"),
        (["Nov", "Dec", "Jan"], None, "end of a year"),
        (["2026-03-02", None], None, "1 of the rows have no value"),
        (["2026-03-02", "soon"], None, "'soon' is no date"),
        (["2026-03-02", "2026-02-31"], None, "is no date"),
        (["w1", "w2"], "month", "only dates"),
        (list(range(500)), None, "limit is 400"),
    ],
)
def test_what_cannot_be_ordered_is_refused_with_its_cause(values, unit, cause):
    with pytest.raises(InputError, match=cause):
        names(values, unit)


def test_a_column_may_have_a_colon_in_its_name():
    assert column_and_unit("a:week", ["a", "a:week"]) == ("a:week", None)
    assert column_and_unit("a:Week", ["a"]) == ("a", "week")
    with pytest.raises(InputError, match="no length of period"):
        column_and_unit("a:year", ["a"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.dates(datetime.date(2015, 1, 1), datetime.date(2035, 1, 1)), min_size=1, unique=True
    ),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%Y%m%d"]),
)
def test_dates_are_put_in_their_true_order_or_refused(dates, form):
    try:
        found = names([date.strftime(form) for date in dates])
    except InputError as error:
        assert "day or the month first" in str(error) and "/" in form
    else:
        assert found == [date.strftime(form) for date in sorted(dates)]


def test_values_that_may_be_dates_or_versions_are_refused_where_the_order_depends_on_it():
    with pytest.raises(InputError, match="may be a date or a version"):
        names(["1.2.10", "1.2.11", "1.3.10"])
