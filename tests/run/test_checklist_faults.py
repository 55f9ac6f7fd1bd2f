"""Checklists that are incomplete, or at odds with themselves."""

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.estimation.arrays import arrange
from tests.calibration.test_checklists import gate, lines
from tests.run.support import QUICK, calls, cli_json, raw_scores, refusal, save
from tests.run.test_checklist_runs import MARKER, SCORES, Marker, listed

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")


@pytest.mark.parametrize(
    ("verdicts", "score"),
    [([np.nan, 1, 1, 0], 0.6), ([1, 0, 1, np.nan], 0.4), ([np.nan, np.nan, 1, 1], 1)],
)
def test_criteria_of_the_same_sign_stand_in_for_one_with_no_verdict(verdicts, score):
    first = zip("abcd", (9, 1, -4, -1), verdicts, strict=True)
    table = lines(*((1, *line) for line in first), (2, "a", 1, 1))
    result = ee.calibrate(table, method="raw")
    assert result.estimates["raw"].item() == pytest.approx((score + 1) / 2)
    assert result.losses["lost"].sum() == pytest.approx((1 - score) / 2)
    assert any("no verdict on" in text and "id '1'" in text for text in result.warnings)


def test_the_gate_gives_the_baseline_the_best_of_what_has_no_verdict():
    def table(model, *verdicts):
        own = list(zip("abc", (1, 2, 1), verdicts, strict=True))
        rows = [(n, *line) for n in range(100) for line in own]
        return lines(*rows, ("whole", "a", 1, 1)).assign(model=model)

    # The baseline scores between 1/4 and 3/4, and the other model 1/2.
    both = pd.concat([table("model-0", 1, np.nan, 0), table("model-1", 0, 1, 0)])
    assert gate(both, margins={"": 0.2}).gaps["incomplete"].item()
    assert not gate(both, margins={"": 0.35}).gaps["incomplete"].item()


def test_a_criterion_with_two_values_of_a_tag_is_in_both_slices():
    table = lines((1, "a", 1, 1), (1, "b", 3, 0), (1, "c", 1, 1))
    table["tags"] = [["axis:x", "axis:y"], ["axis:x"], ["axis:y, z"]]
    slices = ee.calibrate(table, method="raw", by="axis").slices
    assert dict(zip(slices["axis"], slices["raw"], strict=True)) == {"x": 0.25, "y": 1, "y, z": 1}


def test_models_whose_weights_differ_are_named():
    table = lines((1, "a", 5, 1), (1, "b", 1, 0))
    same = pd.concat([table.assign(model="one"), table.assign(model="two")])
    assert not arrange(same).warnings
    (warning,) = arrange(same.assign(weight=[5, 1, 5, -1])).warnings
    assert "differently (id '1', criterion 'b')" in warning


def test_verdicts_take_their_weights_from_the_answers_and_add_no_criterion():
    answers = listed()
    verdicts = ee.judge(answers, [Marker()]).drop(columns="weight")
    found = ee.calibrate(verdicts, answers=answers, method="raw").estimates
    assert found.set_index("model")["raw"].to_dict() == SCORES
    verdicts.loc[0, "criterion"] = "Other."
    with pytest.raises(ee.InputError, match=r"checklist lacks.*'Other\.'"):
        ee.calibrate(verdicts.assign(weight=np.nan), answers=answers, method="raw")


def test_a_question_with_no_positive_weight_is_refused_before_any_call():
    table = listed(2)
    table["rubric"][2][:] = [{"criterion": "Rude.", "weight": -2}, {"criterion": "x", "weight": 0}]
    said = " ".join(refusal("score", save(table, "a.jsonl"), *MARKER, *QUICK).split())
    assert (
        "a.jsonl: A score is a share of the positive weights, and there is none for id '1'" in said
    )
    assert not calls()


def test_an_added_model_is_judged_with_the_questions_and_named_after_its_answers():
    good = listed(3).query("model == 'good'")
    lists = save(good[["id", "question", "rubric"]], "lists.jsonl")
    options = (*MARKER, *QUICK, "--out", "run")
    cli_json("score", lists, save(good[["id", "model", "response"]], "good.csv"), *options)
    new = save(good[["id"]].assign(response="Small 0."), "new.csv")
    assert "has no questions" in " ".join(refusal("score", new, *options, "--add").split())
    document = cli_json("score", lists, new, *options, "--add")
    assert raw_scores(document) == pytest.approx({"good": 3 / 4, "new": 1 / 12})


SHEET = pd.DataFrame({"question": "Q", "response": "A", "criterion": [*"ab"], "weight": [1, 3]})


@pytest.mark.parametrize("other", ["", "B"])
def test_an_answers_criteria_have_one_response(other):
    path = save(SHEET.assign(id=1, response=["A", other]), "a.csv")
    with pytest.raises(ee.InputError, match=r"line 3.*different responses"):
        ee.read_answers(path)


@pytest.mark.filterwarnings("error::ensemble_eval.EnsembleEvalWarning")
def test_a_sheet_with_no_ids_is_one_answer_whatever_its_weights():
    answers = ee.read_answers(save(SHEET, "a.csv"))
    assert len(answers[["id", "repeat"]].drop_duplicates()) == 1


def test_a_criterion_that_a_table_has_twice_gets_its_cure():
    with pytest.raises(ee.InputError, match="has this criterion twice"):
        ee.calibrate(lines((1, "a", 5, 1), (1, "a", 2, 0)))


def test_a_rubric_is_found_behind_a_long_text():
    table = listed(1).assign(question="Why? " * 60_000).rename(columns={"rubric": "rubrics"})
    assert "rubric" in ee.read_answers(save(table, "a.jsonl"))
