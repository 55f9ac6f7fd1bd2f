"""What every method keeps to."""

import jax
import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.simulation import simulate, some
from ensemble_eval.calibration import diagnostics, sampler
from tests.calibration.support import METHODS, figures, repeated, said, same, truth, width

VERDICTS, LABELS = simulate([0.5, 0.8], 300)
FEW = some(LABELS, 30)


@pytest.mark.parametrize("method", ["anchored", "dawid-skene"])
def test_the_sampler_is_not_compiled_again_for_thirty_times_the_rows(method, caplog):
    ee.calibrate(VERDICTS, FEW, method)
    verdicts, labels = simulate([0.5, 0.8], 9000)
    with jax.log_compiles():
        ee.calibrate(verdicts, some(labels, 30), method)
        jax.jit(lambda x: x + 1)(0)
    assert "lambda" in caplog.text and sampler._chain.__name__ not in caplog.text
    assert jax.config.jax_compilation_cache_dir


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_benchmark_target_leaves_out_the_sampling_of_questions(method):
    wide, narrow = (
        ee.calibrate(VERDICTS, some(LABELS, 150), method, t) for t in ("population", "benchmark")
    )
    assert (width(narrow.estimates) < width(wide.estimates)).all()
    assert wide.estimates["judge_share"].between(0.01, 0.99).all()


def test_with_every_label_the_benchmark_is_exact_and_the_population_is_binomial():
    exact = ee.calibrate(VERDICTS, LABELS, target="benchmark")
    assert np.allclose(figures(exact), truth(LABELS)[:, None])
    rate = truth(LABELS)
    expected = 2 * 1.96 * np.sqrt(rate * (1 - rate) / 300)
    # A width from 2,000 draws has a standard error of 2%.
    assert width(ee.calibrate(VERDICTS, LABELS).estimates) == pytest.approx(expected, rel=0.05)


def test_a_few_rows_without_labels_or_votes_cannot_move_the_rate_far():
    rest = LABELS["id"].isin([f"q{n}" for n in range(15)])
    verdicts = VERDICTS.assign(status=np.where(np.tile(rest, 3), "failed", "ok"))
    result = ee.calibrate(verdicts, LABELS[~rest])
    assert (width(result.estimates) < 1.25 * width(ee.calibrate(VERDICTS, LABELS).estimates)).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_failure_is_missing_data(method):
    lost = (VERDICTS["judge"] == "judge-0") & (VERDICTS.index % 3 == 0)
    failed = VERDICTS.assign(
        verdict=VERDICTS["verdict"].mask(lost), status=np.where(lost, "failed", "ok")
    )
    assert same(ee.calibrate(failed, FEW, method), ee.calibrate(VERDICTS[~lost], FEW, method))


@pytest.mark.parametrize("method", ["anchored", "dawid-skene"])
@pytest.mark.parametrize("on", [0, 1])
def test_an_abstention_is_evidence_for_whatever_it_goes_with(method, on):
    verdicts, labels = simulate([0.5], 600, judges=1)
    silent = (labels["label"] == on) & (labels.index % 2 == 0)
    verdicts["verdict"] = verdicts["verdict"].mask(silent)
    result = ee.calibrate(verdicts, some(labels, 150), method)
    unsure = result.answers[result.answers["vote"].isna() & result.answers["label"].isna()]
    assert unsure["probability"].mean() == pytest.approx(on, abs=0.15)


@pytest.mark.parametrize("method", METHODS)
def test_no_order_of_rows_or_judges_breaks_a_tie(method):
    two = VERDICTS[VERDICTS["judge"] != "judge-2"]
    assert same(ee.calibrate(two, FEW, method), ee.calibrate(two[::-1], FEW[::-1], method))


def test_an_even_split_is_a_half_and_no_vote_is_nothing():
    verdicts = pd.DataFrame(
        {"id": [1, 1, 2, 2], "judge": list("abab"), "verdict": [1, 0, None, None]}
    )
    assert ee.calibrate(verdicts, method="raw").estimates["estimate"].item() == 0.5


def test_differences_are_paired_by_question():
    verdicts, _ = simulate([0.6], 400)
    twins = pd.concat([verdicts, verdicts.assign(model="twin")])
    strangers = pd.concat([verdicts, verdicts.assign(model="twin", id="x" + verdicts["id"])])
    paired, unpaired = (
        ee.calibrate(table, method="raw").differences for table in (twins, strangers)
    )
    assert 0 < width(paired) < width(unpaired) / 5


@pytest.mark.parametrize("method", METHODS)
def test_repeats_of_a_question_are_one_cluster(method):
    once = width(ee.calibrate(VERDICTS, FEW, method).estimates)
    copies = width(ee.calibrate(repeated(VERDICTS, 5), FEW, method).estimates)
    assert (copies > 0.8 * once).all()


def test_labelled_repeats_count_as_one_label():
    once = width(ee.calibrate(VERDICTS, FEW).estimates)
    copies = width(ee.calibrate(repeated(VERDICTS, 5), repeated(FEW, 5)).estimates)
    assert copies == pytest.approx(once, rel=0.15)


def test_an_average_weighs_its_value_and_its_interval_alike():
    large, small = simulate([0.9], 3000)[0], simulate([0.3], 50)[0].assign(task="small")
    result = ee.calibrate(pd.concat([large, small]), method="raw")
    (average,) = result.averages.itertuples()
    assert average.estimate == pytest.approx(result.estimates["estimate"].mean())
    assert width(result.averages) == pytest.approx(np.hypot(*width(result.estimates)) / 2, rel=0.06)
    assert (average.lower + average.upper) / 2 == pytest.approx(average.estimate, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", ["population", "benchmark"])
def test_intervals_have_width_inside_zero_and_one_at_the_extremes(method, target):
    verdicts, labels = simulate([0.0, 1.0], 50, sensitivity=1, specificity=1)
    for count in (5, 49):
        table = ee.calibrate(verdicts, some(labels, count), method, target).estimates
        assert (width(table) > 0).all()
        assert (np.diff(table[["lower", "estimate", "upper"]], prepend=0, append=1) >= 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_intervals_follow_the_level(method):
    widths = [
        width(ee.calibrate(VERDICTS, FEW, method, level=x).estimates) for x in (0.5, 0.9, 0.99)
    ]
    assert (np.diff(widths, axis=0) > 0).all()


def test_a_fit_that_fails_its_checks_is_retried_and_then_owned_up_to(monkeypatch):
    sound = ee.calibrate(VERDICTS, FEW)
    assert sound.diagnostics["attempts"] == 1
    assert sound.diagnostics["r_hat"] < 1.02
    monkeypatch.setattr(diagnostics, "LEAST_EFFECTIVE_DRAWS", 10**9)
    result = ee.calibrate(VERDICTS, FEW)
    assert result.diagnostics["attempts"] == 3
    assert said(result, "failed its checks")


@pytest.mark.parametrize("seed", range(4))
def test_dawid_skene_does_not_swap_the_classes(seed):
    verdicts, labels = simulate([0.15], 500, sensitivity=0.8, specificity=0.8, seed=seed)
    result = ee.calibrate(verdicts, method="dawid-skene", seed=seed)
    assert result.estimates["estimate"].item() == pytest.approx(truth(labels).item(), abs=0.08)


def test_labels_that_trained_a_judge_do_not_calibrate_it():
    labels = LABELS.assign(trained_on=~LABELS.index.isin(FEW.index))
    result = ee.calibrate(VERDICTS, labels)
    assert same(result, ee.calibrate(VERDICTS, FEW))
    assert said(result, "trained one of the judges")


def test_labels_that_look_picked_get_a_warning_unless_they_say_how():
    doubted = VERDICTS.groupby(["model", "id"], sort=False)["verdict"].mean().to_numpy() < 0.9
    picked = some(LABELS[doubted], 30)
    assert said(ee.calibrate(VERDICTS, picked), "random sample")
    assert not said(ee.calibrate(VERDICTS, picked.assign(probability=0.2)), "random sample")
    assert not said(ee.calibrate(VERDICTS, FEW), "random sample")


def test_without_labels_the_assumption_is_stated_and_carried():
    with pytest.warns(ee.EnsembleEvalWarning, match="assumed, not measured"):
        result = ee.calibrate(VERDICTS)
    table = result.estimates
    assert "allow for a bias" in result.assumptions[0]
    assert (table["estimate"] == table["raw"]).all()
    assert (width(table) > 1.5 * (table["raw_upper"] - table["raw_lower"])).all()
