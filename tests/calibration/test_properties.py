import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import log_expit

import ensemble_eval as ee
from ensemble_eval.calibration import bradley_terry
from ensemble_eval.calibration.data import number_rows
from ensemble_eval.calibration.label_design import inclusion_probabilities


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 7, 2**40])] * 3), min_size=1))
def test_rows_get_the_same_number_exactly_when_they_are_equal(rows):
    number, example = number_rows(*np.array(rows).T)
    assert [rows[index] for index in example] == sorted(set(rows))
    assert [rows[example[n]] for n in number] == rows


@settings(max_examples=20)
@given(st.integers(2, 500), st.floats(0.1, 0.9), st.floats(0.5, 0.95))
def test_a_plain_rate_has_jeffreys_interval(count, share, level):
    right = int(np.clip(round(share * count), 1, count - 1))
    verdicts = pd.DataFrame({"id": range(count), "judge": "j", "verdict": np.arange(count) < right})
    row = ee.calibrate(verdicts, method="raw", level=level).estimates.iloc[0]
    expected = stats.beta(right + 0.5, count - right + 0.5)
    ends = row["lower"], row["upper"]
    assert ends == pytest.approx(expected.interval(level), abs=0.25 * expected.std())


@given(st.lists(st.floats(1e-6, 100), min_size=1, max_size=30), st.floats(0, 1))
def test_inclusion_probabilities_spend_the_budget_in_the_weights_order(weights, share):
    count = max(1, round(share * len(weights)))
    found = inclusion_probabilities(np.array(weights), count)
    assert found.sum() == pytest.approx(count)
    assert ((found > 0) & (found <= 1)).all()
    assert (np.diff(found[np.argsort(weights)]) >= -1e-9).all()


@settings(max_examples=25)
@given(st.lists(st.lists(st.floats(0, 1), min_size=6, max_size=6), min_size=2, max_size=2))
def test_strengths_match_a_naive_solver(rates):
    first, second = np.triu_indices(4, 1)
    found = bradley_terry.strengths(np.array(rates), first, second, np.full(6, 30.0), 4)
    for strength, rate in zip(found, np.array(rates), strict=True):

        def loss(s, rate=rate):
            gap = s[first] - s[second]
            return s @ s / 50 - 30 * (rate @ log_expit(gap) + (1 - rate) @ log_expit(-gap))

        assert strength == pytest.approx(optimize.minimize(loss, np.zeros(4)).x, abs=0.01)


_ROWS = st.dictionaries(
    st.tuples(
        st.sampled_from("st"), st.sampled_from("123"), st.sampled_from("mn"), st.sampled_from("jk")
    ),
    st.sampled_from([0, 1, 0.3, 0.5, np.nan]),
    min_size=1,
)


@settings(max_examples=40)
@given(
    _ROWS,
    st.integers(0, 4),
    st.sampled_from(["auto", "raw"]),
    st.sampled_from(["population", "benchmark"]),
)
def test_any_small_table_gives_ordered_intervals(rows, count, method, target):
    verdicts = pd.DataFrame(
        [(*key, vote) for key, vote in rows.items()],
        columns=["task", "id", "model", "judge", "verdict"],
    )
    labels = verdicts[["task", "id", "model"]].drop_duplicates()[:count]
    labels = labels.assign(label=labels.index % 2)
    table = ee.calibrate(verdicts, labels, method, target).estimates
    assert (np.diff(table[["lower", "estimate", "upper"]], prepend=0, append=1) >= 0).all()
    exact = (table["labels"] == table["answers"]) & (target == "benchmark")
    assert ((table["upper"] > table["lower"]) | exact).all()
