import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ensemble_eval as ee
from benchmarks.protocol import World, measure
from benchmarks.sets import recorded
from benchmarks.simulation import simulate, some
from ensemble_eval.calibration.baselines import dawid_skene
from tests.calibration.support import METHODS, holds, said, same, truth, width


@pytest.mark.parametrize("real", [False, True])
def test_the_default_covers_where_plain_dawid_skene_does_not(real, request):
    if real:
        request.getfixturevalue("data_dir")
        world = World.of(*recorded("nq301"))
    else:
        world = World.of(*simulate([0.4, 0.55, 0.7, 0.8], 500, specificity=0.6, shared=0.8))
    assert measure(world, 20, 25 if real else 60)["population"].coverage >= 0.9
    assert measure(world, 20, 4, "dawid-skene")["population"].coverage < 0.8


def test_dawid_skene_recovers_independent_judges():
    verdicts, labels = simulate([0.65], 5000, sensitivity=0.9, specificity=0.7)
    votes = verdicts.pivot(index="id", columns="judge", values="verdict").to_numpy(int)
    patterns, counts = np.unique(votes, axis=0, return_counts=True)
    prior, rng = np.tile(1 + np.eye(2), (3, 1, 1)), np.random.default_rng(0)
    fit = dawid_skene.fit_cell(np.eye(2)[patterns], counts * 1.0, np.zeros((8, 2)), prior, rng)
    assert fit.prevalence[:, 1].mean() == pytest.approx(truth(labels).item(), abs=0.03)
    assert fit.confusion[:, :, 1, 1].mean(axis=0) == pytest.approx([0.9] * 3, abs=0.03)
    assert fit.confusion[:, :, 0, 0].mean(axis=0) == pytest.approx([0.7] * 3, abs=0.04)


def test_dawid_skene_with_every_label_is_the_conjugate_beta():
    verdicts, labels = simulate([0.7], 60)
    right = labels["label"].sum()
    table = ee.calibrate(verdicts, labels, "dawid-skene").estimates
    expected = stats.beta.interval(0.95, 1 + right, 61 - right)
    assert (table["lower"].item(), table["upper"].item()) == pytest.approx(expected, abs=0.002)


def test_the_prior_from_other_data_is_the_papers():
    prior = dawid_skene._prior(np.array([[[7.0, 3], [2, 18]], [[0, 0], [0, 0]]]))
    assert prior[0, 1] == pytest.approx([2 * 3 / 22, 2 * 19 / 22])
    assert prior[1].tolist() == [[2, 1], [1, 2]]


def test_bwrs_follows_the_papers_formula():
    verdicts, labels = simulate([0.6], 2000, judges=1)
    few = some(labels, 300)
    says, true = verdicts["verdict"][few.index] == 1, few["label"] == 1
    rng = np.random.default_rng(0)
    q0, q1, k = (
        rng.beta(1 + right.sum(), 1 + (~right).sum(), 100_000)
        for right in (says[true], ~says[~true], verdicts["verdict"] == 1)
    )
    expected = (k + q1 - 1) / (q0 + q1 - 1)
    row = ee.calibrate(verdicts, few, "bwrs").estimates.iloc[0]
    assert [row["lower"], row["mode"], row["upper"]] == pytest.approx(
        np.quantile(expected, [0.025, 0.5, 0.975]), abs=0.015
    )


def test_bwrs_names_a_judge_that_is_no_better_than_chance():
    verdicts, labels = simulate([0.6], 400, judges=2)
    coin = verdicts["judge"] == "judge-1"
    verdicts.loc[coin, "verdict"] = np.arange(400) % 2
    result = ee.calibrate(verdicts, some(labels, 80), "bwrs")
    assert said(result, "judge-1 is better than chance")
    assert not said(result, "judge-0")
    assert result.diagnostics["dropped_draws"] > 0.05


def test_ppi_is_the_power_tuned_estimator():
    verdicts, labels = simulate([0.6], 5000)
    few = some(labels, 400)
    score = verdicts.groupby("id", sort=False)["verdict"].mean().to_numpy()
    label, seen = few["label"].to_numpy(), score[few.index]
    weight = min(np.cov(label, seen, ddof=0)[0, 1] / score.var(), 1)
    variance = (label - weight * seen).var() / 400 + weight**2 * score.var() / 5000
    table = ee.calibrate(verdicts, few, "ppi").estimates
    assert table["estimate"].item() == pytest.approx(
        label.mean() + weight * (score.mean() - seen.mean())
    )
    assert width(table) == pytest.approx(2 * 1.96 * variance**0.5, rel=0.06)


@pytest.mark.parametrize("method", ["ppi", "bwrs"])
def test_methods_that_need_labels_say_so(method):
    with pytest.raises(ee.InputError, match="labels"):
        ee.calibrate(simulate([0.5])[0], method=method)


@pytest.mark.parametrize("method", ["anchored", "ppi"])
def test_recorded_probabilities_undo_picking_by_the_label_itself(method):
    errors, held = [], []
    for seed in range(12):
        verdicts, labels = simulate([0.7], 4000, sensitivity=0.75, specificity=0.7, seed=seed)
        labels["probability"] = np.where(labels["label"] == 1, 0.05, 0.3)
        picked = labels[np.random.default_rng(99 + seed).random(4000) < labels["probability"]]
        table = ee.calibrate(verdicts, picked, method).estimates
        errors.append(table["estimate"][0] - labels["label"].mean())
        held.append(holds(table, truth(labels)).all())
    assert abs(np.mean(errors)) < 0.015
    assert sum(held) >= 10


def test_the_labels_find_the_one_model_that_fools_every_judge():
    verdicts, labels = simulate([0.5] * 5, 600)
    verdicts.loc[(verdicts["model"] == "model-00") & (verdicts.index % 2 == 0), "verdict"] = 1.0
    table = ee.calibrate(verdicts, some(labels, 120)).estimates
    assert table["raw"][0] > 0.7
    assert holds(table, truth(labels)).all()


def test_the_predictive_check_finds_the_model_that_the_judges_treat_differently():
    verdicts, labels = simulate([0.5] * 5, 600)
    few = some(labels, 60)
    assert ee.calibrate(verdicts, few).checks["p_value"].min() > 0.01
    verdicts.loc[(verdicts["model"] == "model-00") & (verdicts.index % 4 > 0), "verdict"] = 1.0
    odd, *others = ee.calibrate(verdicts, few).checks.itertuples()
    assert odd.observed < odd.lower < odd.expected and odd.p_value < min(x.p_value for x in others)


def test_labels_on_the_same_questions_for_every_model_count_for_less():
    verdicts, labels = simulate([0.6], 600)
    verdicts, labels = (
        pd.concat([t.assign(model=m) for m in "abcdef"], ignore_index=True)
        for t in (verdicts, labels)
    )
    together = labels[labels["id"].isin([f"q{n}" for n in range(40)])]
    apart, together = (
        ee.calibrate(verdicts, few, target="benchmark").estimates
        for few in (some(labels, 40), together)
    )
    assert width(together).mean() > 1.15 * width(apart).mean()


@pytest.mark.parametrize("method", METHODS)
def test_probabilities_and_partial_judges_are_taken(method):
    verdicts, labels = simulate([0.45, 0.75], 400)
    soft = verdicts["judge"] == "judge-0"
    verdicts.loc[soft, "verdict"] = 0.2 + 0.7 * verdicts["verdict"][soft]
    verdicts = verdicts[(verdicts["judge"] != "judge-1") | (verdicts["model"] == "model-00")]
    result = ee.calibrate(verdicts, some(labels, 80), method)
    assert result.estimates["estimate"].to_numpy() == pytest.approx(truth(labels), abs=0.1)
    assert same(result, ee.calibrate(verdicts, some(labels, 80), method))


@pytest.mark.parametrize(
    "bad", [{"method": "mean"}, {"target": "all"}, {"level": 95}, {"seed": -1}, {"by": "colour"}]
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ee.InputError, match=str(*bad.values())):
        ee.calibrate(simulate([0.5], 20)[0], **bad)


def test_labels_that_match_nothing_are_reported():
    verdicts, labels = simulate([0.5], 20)
    result = ee.calibrate(verdicts, labels.assign(model="other"), "raw")
    assert said(result, "20 labels match no judged row")
