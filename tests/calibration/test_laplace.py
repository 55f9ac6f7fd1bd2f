import numpy as np
import pytest

import ensemble_eval as ee
from benchmarks.simulation import simulate, some
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.regression import Regression
from ensemble_eval.estimation.arrays import arrange


@pytest.mark.parametrize("seed", range(3))
def test_the_laplace_fit_expects_what_the_sampler_does(seed):
    verdicts, labels = simulate([0.3, 0.6, 0.9], 600, tasks=2, seed=seed)
    few = some(labels, 40)
    design = build_design(arrange(verdicts, few).votes)
    expected = Regression(design).fit().expected()[design.pattern]
    means = design.votes.mean(np.where(design.votes.labelled, design.votes.label, expected))
    assert means == pytest.approx(ee.calibrate(verdicts, few).estimates["estimate"], abs=0.02)
