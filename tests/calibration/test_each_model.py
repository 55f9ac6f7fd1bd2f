"""What one model's figure rests on, and whether it holds when that model is the odd one."""

from functools import partial

import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.methods import picked_labels
from benchmarks.protocol import World, measure
from benchmarks.simulation import simulate, simulate_pairs, some
from tests.calibration.support import holds, said, truth

VERDICTS, LABELS = simulate([0.4, 0.5, 0.6, 0.7], 400, sensitivity=0.97, specificity=0.95)


def test_basis_says_what_each_figure_rests_on():
    def basis(*arguments, **settings):
        return ee.calibrate(VERDICTS, *arguments, **settings).estimates["basis"].tolist()

    few = some(LABELS, 20)
    assert basis() == basis(few, "raw") == ["unchecked"] * 4
    assert basis(profile=ee.fit_profile(VERDICTS, LABELS)) == ["profile"] * 4
    assert basis(few) == ["labels"] * 4
    assert basis(few[:60], "strict") == ["labels"] * 3 + ["unchecked"]


def test_a_model_that_fools_every_judge_is_covered_and_named():
    wrong = LABELS[(LABELS["model"] == "model-01") & (LABELS["label"] == 0)]["id"][:60]
    fooled = (VERDICTS["model"] == "model-01") & VERDICTS["id"].isin(wrong)
    verdicts, labels = (
        VERDICTS.assign(verdict=VERDICTS["verdict"].mask(fooled, 1)),
        some(LABELS, 60),
    )
    result = ee.calibrate(verdicts, labels)
    assert holds(result.estimates, truth(LABELS))[1] and said(result, "too kind to model-01")
    assert not said(ee.calibrate(VERDICTS, labels), "more than elsewhere")


@pytest.mark.parametrize("picking", [None, partial(picked_labels, strict=True)])
def test_strict_covers_a_model_that_fools_every_judge(picking):
    world = World.of(VERDICTS, LABELS).fooled_by(1, share=0.25)
    assert measure(world, 20, 50, "strict", picking)["benchmark"].worst >= 0.88


def test_strict_covers_win_rates_under_judges_that_are_inverted_on_one_pair():
    verdicts, labels = simulate_pairs([0, 0.5, 1], 900)
    odd = (verdicts["model_a"] == "model-00") & (verdicts["model_b"] == "model-02")
    verdicts.loc[odd, "verdict"] = verdicts["verdict"].replace({"a": "b", "b": "a"})
    assert measure(World.of(verdicts, labels), 20, 60, "strict")["population"].worst >= 0.88


def test_an_interval_on_few_questions_does_not_reach_for_the_ends():
    verdicts = pd.DataFrame({"id": range(10), "judge": "j", "verdict": [0, 1] * 5})
    row = ee.calibrate(verdicts).estimates.iloc[0]
    assert 0.03 < row["lower"] < 0.3 and 0.7 < row["upper"] < 0.97
