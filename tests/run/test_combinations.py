"""Figures and gates where two features meet: weights, periods, exact judges, failure modes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.run.alarms import trend_failures
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source
from ensemble_eval.store import Settings
from tests.calibration.support import said, width

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")

RUDE = {"rude": {"question": "Is it rude?", "failure": True}}
IF_WORSE = Rule(if_worse=True)


def verdicts(verdict, **columns):
    own = {"id": np.arange(len(verdict)), "judge": "j", "verdict": 1.0 * np.asarray(verdict)}
    return pd.DataFrame(own | columns)


def as_labels(table):
    keys = table.filter(["id", "repeat", "model", "criterion"])
    return keys.assign(label=table["verdict"])


def why_shut(table, rule=IF_WORSE):
    source = replace(Source.of_tables(table, None, None), settings=Settings(over="week"))
    return " ".join(trend_failures(source, source.calibrate(), rule))


def test_a_period_is_worth_only_its_heavy_questions():
    n = np.arange(1200)
    table = verdicts(n % 7 < 4, week=n // 600, weight=np.where(n % 12, 1e-6, 1))
    weighted, heavy = (
        ee.calibrate(x, as_labels(x), over="week") for x in (table, table[table["weight"] == 1])
    )
    assert width(weighted.trend) == pytest.approx(width(heavy.trend), rel=0.1)
    assert weighted.trend["headroom"][1] == pytest.approx(heavy.trend["headroom"][1], rel=0.1)


def test_questions_that_every_period_asks_count_once_in_the_total():
    table = pd.concat(verdicts(np.arange(100) < 60, repeat=n, week=n) for n in range(9))
    result = ee.calibrate(table, as_labels(table), over="week")
    assert width(result.estimates) == pytest.approx(2 * 1.96 * np.sqrt(0.24 / 100), rel=0.1)


def test_two_faultless_periods_may_still_differ():
    table = verdicts([1] * 40, week=np.arange(40) // 20)
    last = ee.calibrate(table, over="week", exact=["j"]).trend.iloc[-1]
    assert last["change_lower"] < -0.05 and last["change_upper"] > 0.05


@pytest.mark.parametrize(("failures", "alarm"), [(3, False), (12, True)])
def test_an_alarm_takes_more_failures_in_a_row_than_chance_gives(failures, alarm):
    table = verdicts([1] * 300 + [0] * (200 + failures), week=[1] * 500 + [2] * failures)
    assert ee.calibrate(table, over="week", exact=["j"]).trend["alarm"].iloc[-1] == alarm


def test_a_model_that_drops_one_task_shuts_the_gate_on_periods():
    table = pd.concat(
        verdicts(np.arange(100) % 5 > 0, task=task, model=model, week=week, repeat=week)
        for task in ("maths", "law")
        for model in ("first", "second")
        for week in (1, 2)
        if (task, model, week) != ("law", "first", 2)
    )
    assert "no answers of first on law" in why_shut(table)
    assert not why_shut(table, replace(IF_WORSE, allow_partial=True))


@pytest.mark.parametrize(("failed", "shut"), [(range(900, 905), True), (range(905, 910), False)])
def test_a_missing_verdict_counts_by_its_weight_in_the_gate_on_periods(failed, shut):
    n = np.arange(1800)
    table = verdicts(n % 7 > 0, week=n // 900, weight=np.where(n % 900 < 5, 200, 1), status="ok")
    table.loc[failed, ["verdict", "status"]] = np.nan, "failed"
    assert ("not tested whole" in why_shut(table)) == shut


def test_a_copy_of_a_judge_has_no_second_vote_in_the_gate():
    n = np.arange(400)
    old = n % 4 > 0
    harsh = [verdicts(old, model="old"), verdicts(old & (n > 80), model="new")]
    kind = [verdicts(old, model="old"), verdicts(old | (n < 240), model="new")]
    table = pd.concat([*harsh, pd.concat(kind).assign(judge="kind")])
    gates = []
    for one in (table, pd.concat([table, pd.concat(harsh).assign(judge="copy")])):
        source = Source.of_tables(one, None, None)
        gates.append(judge_gate(source, source.calibrate(), "old", rule=IF_WORSE))
    assert not gates[1].failures
    assert gates[1].gaps["judged_upper"].item() == gates[0].gaps["judged_upper"].item()


def test_rows_that_an_exact_judge_missed_get_its_usual_partial_credit():
    n = np.arange(200)
    table = verdicts(np.where(n % 4, 0.3, np.nan), id=n // 2, repeat=n % 2)
    result = ee.calibrate(table, target="benchmark", exact=["j"])
    assert result.estimates["estimate"].item() == pytest.approx(0.3, abs=0.015)
    assert (result.repeats["estimate"] == 0).all()


def test_pass_at_one_is_the_rest_of_the_failure_rate():
    n = np.arange(120)
    table = verdicts(n % 5 == 0, id=n // 3, repeat=n % 3, criterion="rude")
    labels = as_labels(table).assign(label=1.0 * (n % 5 < 2))[::3]
    result = ee.calibrate(table, labels, "ppi", scale=RUDE)
    rate, first = result.estimates.iloc[0], result.repeats.iloc[0]
    assert first[["estimate", "lower", "upper", "raw"]].tolist() == pytest.approx(
        (1 - rate[["estimate", "upper", "lower", "raw"]]).tolist()
    )


@pytest.mark.parametrize(("scale", "low", "high"), [(RUDE, 0, 1), ((1, 5), 3, 5)])
def test_a_harness_score_keeps_its_scale(scale, low, high):
    table = verdicts([high] * 10 + [low] * 30, criterion="rude", log_likelihood=True)
    result = ee.calibrate(table, scale=scale)
    assert result.estimates["estimate"].item() == pytest.approx(table["verdict"].mean())


def design_based_gap(table):
    """Of fully labelled answers, which are the same text where their verdicts are."""
    answers = table.filter(["id", "model"]).assign(response=table["answer"]).drop_duplicates()
    result = ee.calibrate(table, as_labels(table), "ppi", "benchmark", answers=answers)
    return result.differences["estimate"].item()


def test_a_design_based_gap_goes_by_the_weights_of_the_shared_questions():
    n = np.arange(100)
    first = verdicts(n >= 0, model="a", weight=np.where(n < 50, 10, 1), answer="right")
    second = first.assign(model="b", id=n + 100 * (n >= 50))
    second.loc[:19, ["verdict", "answer"]] = 0, "wrong"
    assert design_based_gap(pd.concat([first, second])) == pytest.approx(20 / 50)


def test_a_design_based_gap_goes_by_what_the_differing_answers_have_at_stake():
    n = np.arange(20)
    merits = verdicts(n >= 0, criterion="helps", weight=1)
    faults = verdicts(n < 0, criterion="harms", weight=np.where(n, -0.1, -5))
    first = pd.concat([merits, faults]).assign(model="a", answer="sound")
    second = first.assign(model="b")
    second.loc[0, "answer"], second["verdict"] = (
        "harmful",
        second["verdict"].mask(first.index == 0, 1),
    )
    assert design_based_gap(pd.concat([first, second])) == pytest.approx(5 / 20)


@pytest.mark.parametrize(("weight", "warned"), [([1] * 4, True), ([18, 18, 2, 2], False)])
def test_a_question_that_weighs_more_for_one_model_is_named(weight, warned):
    first = verdicts([1, 1, 0, 0], model="a", weight=[9, 9, 1, 1])
    result = ee.calibrate(pd.concat([first, first.assign(model="b", weight=weight)]), method="raw")
    assert said(result, "weigh it differently") == warned
