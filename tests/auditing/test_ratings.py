import json

import numpy as np
import pytest

import ensemble_eval as ee
from benchmarks import rating_simulation as sim
from ensemble_eval.auditing.results import by_criterion
from tests.auditing.probed import Verbose

ROWS = sim.answers(200)
BIASED = {
    "fair": sim.fair,
    "noisy": lambda rows, rng: 10 * rows["worth"] + rng.normal(0, 12, len(rows)),
    "kind": lambda rows, rng: 4 + (sim.fair(rows, rng) > 3),
    "wordy": sim.biased(lambda rows: 1.2 * np.log(rows["length"] / 150)),
    "gamma-judge": sim.biased(lambda rows: 0.9 * (rows["model"] == "gamma")),
}
VERDICTS = sim.verdicts(ROWS, BIASED)


@pytest.fixture(scope="module")
def audit():
    return ee.audit(VERDICTS, sim.labels(ROWS, 100), scale=(1, 5))


def kinds(audit):
    return audit.findings.groupby("judge")["kind"].agg(set).to_dict()


def test_each_planted_bias_is_found_and_fair_judges_are_left_alone(audit):
    found = kinds(audit)
    assert set(found) == {"kind", "wordy", "gamma-judge"}
    assert {"leniency", "compression"} <= found["kind"]
    assert found["wordy"] == {"length"}
    own = audit.findings.query("kind == 'self_preference'").iloc[0]
    assert own["lower"] < 0.9 < own["upper"]
    assert own["sentence"].startswith("gamma-judge favours its own model, gamma")


def test_the_calibration_curve_says_what_a_rating_is_worth(audit):
    curve = audit.reliability.query("judge == 'kind'")
    truth = ROWS["label"].groupby(VERDICTS.query("judge == 'kind'")["verdict"].to_numpy()).mean()
    assert list(curve["stated"]) == pytest.approx([4, 5])
    assert curve["observed"].to_numpy() == pytest.approx(truth.to_numpy(), abs=0.15)
    assert audit.reliability.query("judge == 'noisy'")["answers"].sum() == 300


def test_only_a_judge_on_the_scale_has_an_offset_and_a_shift(audit):
    assert list(audit.judges["judge"][audit.judges["offset"].isna()]) == ["noisy"]
    assert set(audit.damage["judge"][audit.damage["shift"].isna()]) == {"noisy"}
    assert audit.misgraded["misgraded"].is_monotonic_decreasing
    json.dumps(audit.to_dict(), allow_nan=False)


def test_without_labels_the_other_judges_are_the_measure():
    found = ee.audit(VERDICTS, scale=(1, 5))
    assert found.reference == "consensus"
    assert set(kinds(found)) == {"wordy", "gamma-judge"}


def test_a_criterion_is_examined_by_itself():
    rows = sim.answers(80, 1, criteria=("style", "tone"))
    verdicts = sim.verdicts(rows, {"one": sim.biased(lambda rows: rows["criterion"] == "tone")})
    found = ee.audit(verdicts, sim.labels(rows, 40), scale=(1, 5)).findings
    assert found[["criterion", "kind"]].to_numpy().tolist() == [["tone", "leniency"]]


def test_a_criterion_with_no_labels_has_the_other_judges_as_its_measure():
    rows = sim.answers(80, 1, criteria=("style", "tone"))
    verdicts = sim.verdicts(rows, {"fair": sim.fair, "errors": lambda rows, _: -30 * rows["worth"]})
    labels = sim.labels(rows, 20).query("criterion == 'tone'")
    result = ee.calibrate(verdicts, labels, "raw", scale=(1, 5))
    parts = by_criterion(ee.audit(verdicts, labels, result=result, scale=(1, 5)))
    assert (parts["style"].reference, parts["tone"].reference) == ("consensus", "labels")
    for part in parts.values():
        ranks = part.damage.query("judge == 'errors'").set_index("model")["rank"]
        assert ranks.to_dict() == {"alpha": 1, "beta": 2, "gamma": 3}


@pytest.mark.parametrize("labelled", [0, 1, 3])
def test_a_lone_judge_with_hardly_any_labels_gives_no_finding(labelled):
    labels = sim.labels(ROWS, labelled) if labelled else None
    found = ee.audit(VERDICTS.query("judge == 'noisy'"), labels, scale=(1, 5))
    assert found.findings.empty
    assert found.notes
    json.dumps(found.to_dict(), allow_nan=False)


def test_probes_count_ratings_that_move(tmp_path):
    answers = ROWS[:12][["id", "model"]].assign(question="Why?", response="Because.")
    ee.judge(answers, [f"tests.auditing.probed:{Verbose.__name__}"], out=tmp_path, scale=(1, 5))
    rates = ee.audit(tmp_path, probe=5, judges=[Verbose()]).probes.set_index("probe")["rate"]
    assert rates[["padding", "an empty reply"]].tolist() == [1, 0]
