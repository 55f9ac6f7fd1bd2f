"""Simulation-based calibration, and the draws that a run keeps."""

import numpy as np
import pytest

import ensemble_eval as ee
from benchmarks.sampler import KINDS, frame_of, ranks, simulations, uniformity
from benchmarks.simulation import simulate, some
from ensemble_eval.calibration import sampler
from tests.calibration.support import same
from tests.run.support import cli


@pytest.mark.parametrize("kind", KINDS)
def test_the_truth_has_a_uniform_rank_among_the_draws(kind):
    found = simulations(frame_of(kind), 30)
    assert uniformity(ranks(found)) > 0.01
    assert (np.abs(ranks(found) - 0.5) < 0.45).mean() == pytest.approx(0.9, abs=0.05)
    # The prior's draws would pass that, but are far from the expected labels.
    truths, means = (np.array([x[n][:, -1].mean() for x in found]) for n in (0, 1))
    assert (means - truths).std() < 0.6 * truths.std()
    too_sure = [(truth, draws.mean(0) + (draws - draws.mean(0)) / 2) for truth, draws in found]
    assert uniformity(ranks(too_sure)) < 0.01


@pytest.fixture
def fits(tmp_path, monkeypatch):
    """A run with labels, and a list that grows whenever the sampler runs."""
    monkeypatch.chdir(tmp_path)
    verdicts, labels = simulate([0.5, 0.8], 100)
    verdicts.to_csv("verdicts.csv", index=False)
    some(labels, 20).to_csv("labels.csv", index=False)
    some(labels, 5, seed=1).to_csv("more.csv", index=False)
    calls, sample = [], sampler.sample
    monkeypatch.setattr(sampler, "sample", lambda *x: calls.append(1) or sample(*x))
    cli("score", "--verdicts", "verdicts.csv", "--labels", "labels.csv", "--out", "run")
    assert len(calls) == 1
    return calls


def test_an_unchanged_run_is_not_fitted_again(fits, tmp_path):
    kept = ee.calibrate("run")
    cli("score", "run")
    cli("report", "run")
    assert len(fits) == 1
    (tmp_path / "run" / "draws.npz").unlink()
    assert same(ee.calibrate("run"), kept) and len(fits) == 2


@pytest.mark.parametrize("change", [("--seed", "1"), ("--labels", "more.csv")])
def test_a_new_seed_or_label_is_fitted(fits, change):
    cli("score", "run", *change)
    assert len(fits) == 2


@pytest.mark.parametrize("left", [0, 100, -100])
def test_stored_draws_that_were_cut_short_are_made_again(fits, tmp_path, left):
    whole, file = ee.calibrate("run"), tmp_path / "run" / "draws.npz"
    file.write_bytes(file.read_bytes()[:left])
    assert same(ee.calibrate("run"), whole) and len(fits) == 2
