"""A judge whose verdicts are the truth, and pass^k."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from tests.readers.test_conversations import WHOLE
from tests.readers.test_targets import lm_eval
from tests.run.support import cli, cli_json, refusal, save

FIGURES = ["estimate", "lower", "upper"]
pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")


def trials(model="m", shift=0):
    """Ten tasks of four trials. Task n passes n % 5 of them, less the shift."""
    task, trial = np.divmod(np.arange(40), 4)
    reward = 1.0 * (trial < task % 5 - shift)
    return pd.DataFrame({"id": task, "repeat": trial, "model": model, "reward": reward})


def statistic(result, name):
    return result.repeats[result.repeats["statistic"] == name]["estimate"].tolist()


def test_tau_bench_gives_its_published_figures(data_dir):
    verdicts = ee.read_verdicts(data_dir / "conversations/tau-bench/verdicts.csv.gz")
    result = ee.calibrate(verdicts, exact=["reward"])
    assert np.round(statistic(result, "pass^k"), 3).tolist() == [0.420, 0.273, 0.220, 0.200]
    assert result.estimates.loc[0, ["lower", "upper"]].tolist() == pytest.approx(
        [0.32, 0.52], abs=0.015
    )


def test_other_judges_and_labels_do_not_move_it_and_benchmark_has_no_width():
    table = pd.concat([trials("a"), trials("b", 1)]).assign(llm=1)
    labels = table[["id", "repeat", "model"]].head(5).assign(label=1)
    result = ee.calibrate(table, labels, target="benchmark", exact=["reward"])
    assert result.estimates[FIGURES].to_numpy().tolist() == [[0.5] * 3, [0.3] * 3]
    assert result.differences[FIGURES].to_numpy() == pytest.approx(0.2)
    assert (result.repeats["lower"] == result.repeats["upper"]).all()
    assert set(result.estimates["basis"]) == {"exact"}
    assert result.judge_scores["score"].tolist() == [0.5, 1, 0.3, 1]
    assert result.warnings[0].startswith("The labels contradict an exact judge on 4 of 5 rows")


def test_a_fraction_is_partial_credit_and_no_pass():
    table = trials().replace({"reward": {0.0: 0.9}})
    result = ee.calibrate(table, exact=["reward"])
    assert result.estimates["estimate"].item() == pytest.approx(0.95)
    assert statistic(result, "pass^k") == pytest.approx([1 / 2, 1 / 3, 1 / 4, 1 / 5])
    assert "partial credit" in result.warnings[0]


def test_a_missing_verdict_is_unknown_and_only_it_adds_width():
    table = trials().assign(llm=lambda rows: rows["reward"])
    table.loc[[0, 19], "reward"] = np.nan
    result = ee.calibrate(table, target="benchmark", exact=["reward"])
    row = result.estimates.iloc[0]
    assert 19 / 40 - 1e-6 <= row["lower"] < row["upper"] <= 21 / 40 + 1e-6
    assert (row["labels"], row["basis"]) == (0, "labels")
    assert len(result.warnings) == 1 and "no verdict by reward on 2 rows" in result.warnings[0]


def test_a_failure_mode_passes_where_it_is_absent():
    table = trials().assign(reward=lambda rows: 1 - rows["reward"] * (rows["id"] < 5))
    scale = {"rude": {"question": "Is it rude?", "failure": True}}
    result = ee.calibrate(table, scale=scale, exact=["reward"])
    assert result.estimates["estimate"].item() == pytest.approx(0.75)
    assert statistic(result, "pass^k") == pytest.approx([1 / 4, 1 / 6, 1 / 8, 1 / 10])
    assert set(result.repeats["criterion"]) == {"rude"}


def test_a_checklist_has_its_exact_score_with_faults_and_halves():
    weight, met = [6, 2, -4, 5, -1], [1, 0.5, 1, 1, 0]
    rows = pd.DataFrame({"id": [1, 1, 1, 2, 2], "criterion": list("abcde"), "weight": weight})
    table = pd.concat(
        [rows.assign(judge="tests", verdict=met), rows.assign(judge="llm", verdict=1)]
    )
    result = ee.calibrate(table, target="benchmark", exact=["tests"])
    assert result.estimates.loc[0, FIGURES].tolist() == pytest.approx([(3 / 8 + 1) / 2] * 3)
    assert (result.estimates["basis"].item(), result.warnings) == ("exact", ())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exact": ["rewards"]}, "no judge 'rewards'"),
        ({"exact": ["reward", "llm"]}, "differ on 20 rows"),
        ({"exact": ["reward"], "scale": (0, 5)}, "these are ratings"),
    ],
)
def test_what_cannot_be_the_truth_is_refused(settings, message):
    with pytest.raises(ee.InputError, match=message):
        ee.calibrate(trials().assign(llm=1), **settings)


def test_a_run_keeps_it_and_its_report_never_asks_for_labels():
    path = save(pd.concat([trials("a"), trials("b", 1)]), "trials.csv")
    said = cli("score", "--verdicts", path, "--exact", "reward", "--out", "run").stdout
    for text in (said, *(Path("run", name).read_text() for name in ("summary.md", "report.html"))):
        assert "pass^k" in text.replace("\\", "") and "ensemble-eval label" not in text
    assert ee.calibrate("run").exact == ("reward",)
    gate = "--baseline", "a", "--fail-if-worse", "--target", "benchmark"
    gated = cli("score", "run", *gate, status=1)
    assert "Credibly worse" in gated.stderr and "judges alone" not in gated.output
    assert "exact judge" in refusal("label", "run", "--budget", 5, "--json")
    assert ee.calibrate("run", method="raw", exact=[]).exact == ()


def test_a_gate_takes_the_worst_case_for_a_missing_verdict():
    new = trials("b").assign(reward=lambda rows: rows["reward"].mask(rows["repeat"] == 0))
    path = save(pd.concat([trials("a"), new]), "trials.csv")
    gate = "--baseline", "a", "--fail-unless-within", 0.35, "--method", "raw"
    said = cli("score", "--verdicts", path, "--exact", "reward", *gate, status=1)
    assert "not tested whole" in said.stderr


def test_the_audit_and_the_plan_go_by_it():
    table = trials().assign(llm=lambda rows: rows["reward"].where(rows["id"] > 0, 1))
    judges = ee.audit(table, exact=["reward"]).judges
    assert judges["judge"].tolist() == ["llm"]
    assert judges["agreement"].item() == pytest.approx(0.9, abs=0.02)
    small, large = (ee.plan(table, exact=["reward"], size=size).chosen for size in (40, 160))
    assert (small["judges"], small["labels"]) == (["reward"], 0)
    assert small["width"] == pytest.approx(2 * large["width"])


def test_a_trend_needs_no_labels():
    table = pd.concat([trials().assign(week=1), trials(shift=4).assign(week=2, id=range(10, 50))])
    trend = ee.calibrate(table, target="benchmark", over="week", exact=["reward"]).trend
    assert trend[FIGURES].to_numpy().tolist() == [[0.5] * 3, [0] * 3]
    assert trend[["basis", "alarm"]].to_numpy().tolist() == [["exact", False], ["exact", True]]


def test_logs_set_it_only_for_an_environment_or_a_test_suite(tmp_path):
    def exact(verdicts):
        return ee.calibrate(verdicts, method="raw").exact

    tau = pd.DataFrame({"task_id": 7, "trial": [0, 1], "reward": [0, 1], "traj": [WHOLE] * 2})
    path = save(tau, "tau.jsonl")
    assert cli_json("score", path)["exact"] == ["reward"]
    assert cli_json("score", path, "--no-exact", "--method", "raw")["exact"] == []
    assert exact(ee.read_verdicts(path)) == ("reward",)
    chats = save(tau.rename(columns={"task_id": "id", "traj": "messages"}), "chats.jsonl")
    assert cli_json("score", chats, "--method", "raw")["exact"] == []

    for basis, names in (("DB", ("reward",)), ("NL_ASSERTION", ())):
        reward = {"reward": 1.0, "reward_basis": [basis]}
        run = {"task_id": "1", "reward_info": reward, "messages": WHOLE}
        log = save(pd.DataFrame([{"simulations": [run]}]), "tau2.json")
        assert exact(ee.read_verdicts(log)) == names
    run |= {"reward_info": {"reward": 1.0}, "policy": "Refund only unused tickets."}
    log = save(pd.DataFrame([{"simulations": [run]}]), "tau2.json")
    assert "grounded" not in cli("score", log, "--dry-run").output
    for target, names in (("assert f({})", ("lm-eval:pass@1",)), ("{}", ())):
        assert exact(ee.read_verdicts(lm_eval(tmp_path, target.format, {"pass@1": 1}))) == names
