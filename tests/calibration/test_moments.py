import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ensemble_eval.calibration.moments import Pairs, means


@given(st.integers(0, 2**32), st.integers(8, 60))
def test_moments_match_scipy_on_independent_rows(seed, count):
    x, y = np.random.default_rng(seed).standard_normal((2, count))
    even, each = np.ones(count), np.arange(count)
    mean = np.ravel(means(x, even, each, 0 * each, 1, 0.05))
    assert mean[1:] == pytest.approx(stats.ttest_1samp(x, 0).confidence_interval(), abs=0.02)
    found, expected = Pairs.of(x, x + y, even, each).correlation(0.05), stats.pearsonr(x, x + y)
    assert found.estimate == pytest.approx(expected.statistic)
    assert found.lower <= expected.confidence_interval().low
