"""Identical answers to one question have one truth, and copies of a judge have one vote."""

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.simulation import simulate, simulate_pairs, some
from ensemble_eval.calibration import label_design
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source
from tests.calibration.support import said, width

VERDICTS, LABELS = simulate([0.7], 250)
ANSWERS = LABELS.drop(columns="label").assign(
    question="Question " + LABELS["id"], response="Answer " + LABELS["id"]
)


def with_copy(table):
    return pd.concat([table, table.assign(model="copy")], ignore_index=True)


def gap(labels=None, verdicts=None, answers=None, **settings):
    verdicts = with_copy(VERDICTS) if verdicts is None else verdicts
    answers = with_copy(ANSWERS) if answers is None else answers
    return ee.calibrate(verdicts, labels, answers=answers, **settings).differences.iloc[0]


@pytest.mark.parametrize(("method", "count"), [("auto", 0), ("auto", 30), ("strict", 30)])
def test_a_copy_of_a_model_has_no_gap(method, count):
    labels = some(LABELS, count) if count else None
    exact = gap(labels, method=method, target="benchmark")
    assert exact[["estimate", "lower", "upper"]].tolist() == [0, 0, 0]
    unseen = gap(labels, method=method)
    assert unseen["estimate"] == 0
    assert [-unseen["lower"], unseen["upper"]] == pytest.approx([3 / 250] * 2, abs=0.003)


@pytest.mark.parametrize("target", ["population", "benchmark"])
def test_fifteen_refusals_are_a_loss_by_the_judges_and_bound_the_gap(target):
    passed = VERDICTS.groupby("id")["verdict"].min()
    refused = passed.index[passed == 1][:15]
    verdicts, answers = with_copy(VERDICTS), with_copy(ANSWERS)
    verdicts.loc[(verdicts["model"] == "copy") & verdicts["id"].isin(refused), "verdict"] = 0.0
    answers.loc[(answers["model"] == "copy") & answers["id"].isin(refused), "response"] = "No."
    found = gap(None, verdicts, answers, target=target)
    source = Source.of_tables(verdicts, None, answers)
    result, rule = source.calibrate(target=target), Rule(if_worse=True)
    assert found["model_b"] == "copy"
    assert judge_gate(source, result, found["model_a"], rule=rule).verdicts == ["judged worse"]
    assert -15 / 250 < found["lower"] < 15 / 250 <= found["upper"] + 1e-6 < 0.11


@pytest.mark.parametrize("nothing", ["", " ", None])
def test_empty_answers_are_not_identical(nothing):
    found = gap(answers=with_copy(ANSWERS).assign(response=nothing), target="benchmark")
    assert found["lower"] < -0.02 and found["upper"] > 0.02


def test_a_label_serves_every_identical_answer_and_conflicts_are_kept():
    labels = some(LABELS, 30)
    against = labels[:1].assign(model="copy", label=1 - labels["label"])
    result = ee.calibrate(
        with_copy(VERDICTS), pd.concat([labels, against]), answers=with_copy(ANSWERS)
    )
    assert result.estimates["labels"].tolist() == [30, 30]
    torn = result.answers[result.answers["id"] == against["id"].item()]
    assert sorted(torn["label"]) == [0, 1] and said(result, "2 labels conflict")


def test_no_text_is_picked_twice_or_after_it_has_a_label():
    votes = arrange(with_copy(VERDICTS), some(LABELS, 100), with_copy(ANSWERS)).votes
    rng = np.random.default_rng(0)
    rows, _ = label_design.pick(votes, np.arange(500), 400, np.ones(500), None, rng)
    assert len(rows) == len(set(votes.text[rows]) - set(votes.text[votes.labelled])) == 150


def test_a_pair_of_identical_responses_is_a_tie_whatever_the_judges_say():
    verdicts, pairs = simulate_pairs([1, 0], 200)
    pairs = pairs.drop(columns="label").assign(response_a="Same.", response_b="Same.")
    row = ee.calibrate_pairs(verdicts, pairs=pairs, target="benchmark").estimates.iloc[0]
    assert row[["estimate", "lower", "upper"]].tolist() == [0.5] * 3


def test_labels_correct_the_pairs_that_differ_beside_those_that_do_not():
    verdicts, pairs = simulate_pairs([1, 0], 200)
    same = np.arange(200) < 100
    texts = pairs.drop(columns="label").assign(
        response_a="A.", response_b=np.where(same, "A.", "B.")
    )
    result = ee.calibrate_pairs(verdicts, pairs[~same], pairs=texts, target="benchmark")
    truth = pairs["label"].map({"a": 1, "b": 0, "tie": 0.5}).mask(same, 0.5).mean()
    assert result.estimates["estimate"][0] == pytest.approx(truth, abs=0.01)
    assert not any("cross-check" in line for line in result.warnings)


@pytest.mark.parametrize("flipped", [0, 0.02])
@pytest.mark.parametrize(("method", "count"), [("auto", 0), ("auto", 20), ("strict", 20)])
def test_copies_and_near_copies_of_a_judge_count_as_one(method, count, flipped):
    one, rng = VERDICTS[VERDICTS["judge"] == "judge-0"], np.random.default_rng(0)
    five = pd.concat(
        one.assign(judge=f"copy-{n}", verdict=abs(one["verdict"] - (rng.random(250) < flipped)))
        for n in range(5)
    )
    labels = some(LABELS, count) if count else None
    alone, together = (ee.calibrate(table, labels, method) for table in (one, five))
    assert width(together.estimates) == pytest.approx(width(alone.estimates), rel=0.1)
    assert any("count as one judge" in line for line in together.assumptions)


def test_a_copy_has_no_gap_where_raters_differ():
    ann = some(LABELS, 40).assign(rater="ann")
    labels = pd.concat([ann, ann[:20].assign(rater="bo", label=1)])
    exact = gap(labels, target="benchmark")
    assert exact[["estimate", "lower", "upper"]].tolist() == [0, 0, 0]


@pytest.mark.parametrize("target", ["population", "benchmark"])
def test_ppi_knows_no_gap_between_two_models_with_no_labels(target):
    verdicts, labels = simulate([0.7, 0.8, 0.6], 100)
    first = labels["model"][0]
    result = ee.calibrate(verdicts, labels[labels["model"] == first][:30], "ppi", target)
    blind = result.differences.query("model_a != @first and model_b != @first")
    assert width(blind).item() > 1
