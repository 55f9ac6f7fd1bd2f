"""Gates, trends and plans on several criteria, where a judge answers only some of them."""

import json

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from tests.run.support import cli, cli_json, save

FAILURES = {name: {"question": "Is it?", "failure": True} for name in ("rude", "slow")}
GATE = "--failure=rude=Is it?", "--failure=slow=Is it?", "--over", "week", "--fail-if-worse"

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")


def traffic(last=0.1):
    """Three weeks, with a judge for each failure mode. ``last`` is how rude the last week is."""
    random = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(900), FAILURES], names=["id", "criterion"])
    rows = rows.to_frame(index=False).assign(week=lambda table: 1 + table["id"] // 300)
    failed = random.random(len(rows)) < np.where(last_rude(rows), last, 0.1)
    said = random.random(len(rows)) < np.where(failed, 0.9, 0.05)
    verdicts = rows.assign(judge=rows["criterion"], verdict=1.0 * said, status="ok")
    return verdicts, rows.assign(label=1 * failed)[rows["id"] < 100]


def last_rude(rows):
    return (rows["week"] == 3) & (rows["criterion"] == "rude")


def shut(verdicts, *options):
    said = cli("score", "--verdicts", save(verdicts, "v.csv"), *GATE, *options, "--json", status=1)
    return " ".join(json.loads(said.stdout)["gate"]["failures"])


def test_judges_that_are_not_asked_do_not_shut_the_gate():
    cli("score", "--verdicts", save(traffic()[0], "v.csv"), *GATE)


@pytest.mark.parametrize(("labelled", "left"), [(False, 0), (True, 0), (True, 1)])
def test_a_failure_mode_whose_judge_was_down_does_not_pass(labelled, left):
    verdicts, labels = traffic()
    down = last_rude(verdicts) & (verdicts["id"] < 900 - left)
    verdicts.loc[down, ["verdict", "status"]] = np.nan, "failed"
    assert "for rude" in shut(verdicts, *["--labels", save(labels, "l.csv")] * labelled)


@pytest.mark.parametrize(
    ("gone", "words"), [("week == 3", "the criterion 'rude'"), ("week < 3", "a figure for 'rude'")]
)
def test_a_failure_mode_that_cannot_be_compared_does_not_pass(gone, words):
    verdicts = traffic()[0].assign(judge="both")
    assert words in shut(verdicts.query(f"not (criterion == 'rude' and {gone})"))


def test_tied_judges_raise_the_alarm_beside_a_rating():
    verdicts = traffic(last=0.35)[0]
    tone = verdicts.query("judge == 'slow'").assign(criterion="tone", judge="tone", verdict=5)
    scale = FAILURES | {"tone": (1, 5)}
    trend = ee.calibrate(pd.concat([verdicts, tone]), scale=scale, over="week").trend
    assert trend.query("alarm")[["criterion", "period"]].to_numpy().tolist() == [["rude", 3]]
    assert (trend.query("criterion == 'slow'")["upper"] < 0.5).all()


def test_a_plan_keeps_a_judge_for_each_failure_mode_and_pays_for_its_calls():
    verdicts, labels = traffic()
    plan = ee.plan(verdicts, labels, scale=FAILURES, costs={"rude": 0.01, "slow": 0.02})
    for table in (plan.frontier, plan.panels, plan.baselines.query("name != 'labels only'")):
        assert set(table["description"]) == {"rude + slow"}
        np.testing.assert_allclose(table["judging_cost"], 900 * 0.03)


def test_a_model_that_one_judge_never_reached_does_not_pass():
    old = traffic()[0].query("week == 1").assign(model="old")
    new = old.query("criterion == 'slow'").assign(model="new")
    gate = *GATE[:2], "--baseline", "old", "--fail-if-worse"
    said = cli("score", "--verdicts", save(pd.concat([old, new]), "v.csv"), *gate, status=1)
    assert "rude" in said.stderr


def test_a_table_of_gaps_says_where_lower_is_better():
    verdicts = traffic()[0].assign(model=lambda table: "v" + table["week"].astype("str"))
    verdicts["id"] %= 300
    options = GATE[0], "--criterion=slow=Is it?", "--baseline", "v1", "--method", "raw"
    said = cli("score", "--verdicts", save(verdicts, "v.csv"), *options).stdout
    assert "baseline, v1. Failure rates, where lower is better: rude" in " ".join(said.split())


def test_the_audit_of_a_sliced_run_has_the_runs_own_figures():
    verdicts, labels = (table.query("criterion == 'rude'") for table in traffic(last=0.5))
    columns = {"response": verdicts["id"].map("Reply {}".format), "verdict:j": verdicts["verdict"]}
    rows = verdicts[["id", "week"]].assign(**columns, label=labels["label"])
    found = cli_json("score", save(rows, "a.csv"), GATE[0], "--by", "week", "--out", "run")
    (audited,) = cli_json("audit", "run")["damage"]
    assert audited["corrected"] == pytest.approx(found["estimates"][0]["estimate"])
