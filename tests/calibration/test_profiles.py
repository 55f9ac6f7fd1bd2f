import json
from pathlib import Path

import numpy as np
import pytest

import ensemble_eval as ee
from benchmarks.simulation import simulate, some
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.estimation.profiles import SHIPPED, load_profile
from ensemble_eval.judging.panel import DEFAULT_JUDGES
from ensemble_eval.judging.specs import build_judge
from tests.calibration.support import holds, said, same, truth, width

LENIENT = {"sensitivity": 0.97, "specificity": 0.55, "shared": 0.6}
PROFILE = ee.fit_profile(*simulate([0.4, 0.6, 0.8], 300, tasks=4, seed=1, **LENIENT))
VERDICTS, LABELS = simulate([0.45, 0.7], 600, seed=2, **LENIENT)


@pytest.mark.parametrize("method", ["auto", "bwrs"])
def test_a_profile_corrects_a_run_without_labels(method):
    table = ee.calibrate(VERDICTS, method=method, profile=PROFILE).estimates
    assert holds(table, truth(LABELS)).all()
    assert (abs(table["estimate"] - truth(LABELS)) < abs(table["raw"] - truth(LABELS)) / 2).all()


def test_a_profile_is_dawid_skenes_prior_from_other_data():
    few = VERDICTS[VERDICTS["id"].str.len() == 2]
    bare, informed = (ee.calibrate(few, method="dawid-skene", profile=p) for p in (None, PROFILE))
    assert not same(bare, informed)
    assert "a profile says" in informed.assumptions[-1]


def test_labels_narrow_a_profiles_interval_and_overrule_a_wrong_one():
    before, after = (
        ee.calibrate(VERDICTS, few, profile=PROFILE) for few in (None, some(LABELS, 40))
    )
    assert (width(after.estimates) < width(before.estimates)).all()
    strict, labels = simulate([0.45, 0.7], 600, sensitivity=0.6, specificity=0.97, shared=0.6)
    assert holds(
        ee.calibrate(strict, some(labels, 80), profile=PROFILE).estimates, truth(labels)
    ).all()


def test_it_widens_where_the_judges_disagree_abstain_or_meet_a_new_answer_type():
    def mean_width(verdicts):
        return width(ee.calibrate(verdicts, profile=PROFILE, target="benchmark").estimates).mean()

    usual, odd = mean_width(VERDICTS), VERDICTS["judge"] == "judge-0"
    assert (
        mean_width(VERDICTS.assign(verdict=VERDICTS["verdict"].mask(odd, 1 - VERDICTS["verdict"])))
        > usual
    )
    assert mean_width(VERDICTS.assign(verdict=VERDICTS["verdict"].mask(odd))) > usual
    assert mean_width(VERDICTS.assign(answer_type="math")) > usual


def test_it_records_how_much_the_error_varies_between_data_sets():
    verdicts, labels = simulate([0.4, 0.6, 0.8], 300, tasks=4, seed=1, **LENIENT)
    spoilt = labels["task"].isin(["task-0", "task-1"]) & (labels.index % 2 == 0)
    varied = ee.fit_profile(verdicts, labels.assign(label=labels["label"].mask(spoilt, 0)))
    assert varied.answer_types["any"]["spread"] > 1.3 * PROFILE.answer_types["any"]["spread"]


def test_the_fewer_its_data_sets_the_more_it_widens(monkeypatch):
    def mean_widths():
        tables = (ee.calibrate(VERDICTS, profile=p).estimates for p in (single, PROFILE))
        return np.array([width(table).mean() for table in tables])

    single = ee.fit_profile(*simulate([0.4, 0.6, 0.8], 300, seed=1, **LENIENT))
    widened = mean_widths()
    monkeypatch.setattr(ProfilePrior, "widening", lambda *_: 1)
    of_one, of_four = widened / mean_widths()
    assert of_one > of_four > 1


def test_a_profile_serves_part_of_its_panel_and_a_larger_one():
    part = VERDICTS[VERDICTS["judge"] == "judge-1"]
    assert holds(ee.calibrate(part, profile=PROFILE).estimates, truth(LABELS)).all()
    assert said(
        ee.calibrate(VERDICTS.replace("judge-2", "new"), profile=PROFILE), "does not cover new"
    )
    with pytest.raises(ee.InputError, match="shares a judge"):
        ee.calibrate(part.assign(judge="new"), profile=PROFILE)


def test_a_saved_profile_gives_the_same_result(tmp_path):
    PROFILE.save(tmp_path / "profile.json")
    assert same(*(ee.calibrate(VERDICTS, profile=p) for p in (PROFILE, tmp_path / "profile.json")))


def test_a_version_1_profile_still_opens():
    result = ee.calibrate(VERDICTS, profile=Path(__file__).with_name("profile-version-1.json"))
    assert (result.estimates["estimate"] < result.estimates["raw"]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "Upgrade"),
        ({"format": "other"}, "not a judge profile"),
        ({"answer_types": {}}, "not a judge profile"),
        ({"judges": dict.fromkeys("abcde", "")}, "not a judge profile"),
    ],
)
def test_a_newer_or_broken_profile_is_refused(tmp_path, change, message):
    path = tmp_path / "profile.json"
    PROFILE.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ee.InputError, match=f"profile.json.*{message}"):
        load_profile(path)


def test_the_shipped_profile_was_fitted_on_todays_judges():
    current = {name: build_judge(name).version for name in DEFAULT_JUDGES}
    assert load_profile(SHIPPED).judges == current, "refit it: python -m benchmarks.profile"


def test_the_shipped_profile_applies_only_to_our_own_judges():
    ours = load_profile(SHIPPED).judges
    verdicts = VERDICTS.assign(judge=np.repeat(list(ours), len(LABELS)), answer_type="short_answer")
    assert said(ee.calibrate(verdicts), "no profile covers")
    assert said(
        ee.calibrate(verdicts.assign(judge_version=verdicts["judge"].map(ours))), "a profile says"
    )
