"""A checklist's score and a question's weight, in every figure."""

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.checklist_simulation import KEYS, checklists, scores
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.label_design import in_two_stages
from ensemble_eval.calibration.regression import Regression
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")


def lines(*rows, columns=("id", "criterion", "weight", "verdict")):
    return pd.DataFrame(rows, columns=list(columns)).assign(judge="grader")


def by_model(table, column="estimate"):
    return table.set_index("model")[column].sort_index()


def split(rows):
    return rows.drop(columns="label"), rows[[*KEYS, "label"]]


@pytest.fixture(scope="module")
def rows():
    """The second model has two answers to some questions, and some criteria have two tags."""
    rows = checklists((0.6, 0.3), 30, 6).assign(repeat="0")
    again = checklists((0.6, 0.3), 30, 6, missed=0.9).assign(repeat="1")
    rows = pd.concat([rows, again[(again["model"] == "model-1") & (again["id"] < "q2")]])
    each = zip(rows["axis"], rows["weight"], strict=True)
    tags = [[axis, *["heavy"] * (abs(w) > 5), *["fault"] * (w < 0)] for axis, w in each]
    return rows.assign(tags=tags).reset_index(drop=True)


@pytest.fixture(scope="module")
def raw(rows):
    return ee.calibrate(rows.drop(columns="label"), method="raw", by="tags")


def test_raw_is_the_mean_of_the_answers_scores(rows, raw):
    expected = scores(rows, "verdict").to_numpy()
    assert by_model(raw.estimates).to_numpy() == pytest.approx(expected)
    assert by_model(raw.judge_scores, "score").to_numpy() == pytest.approx(expected)
    assert raw.differences["estimate"].item() == pytest.approx(np.ptp(expected))
    assert raw.answers.merge(rows, on=[*KEYS, "repeat"]).eval("vote == verdict").all()


def test_a_score_is_cut_at_the_end_and_not_for_each_answer():
    table = lines((1, "a", 15, 0.5), (1, "b", -3, 0), (2, "c", 15, 0), (2, "d", -5, 1))
    worse = table.assign(model="worse", verdict=[0, 1, 0, 1])
    result = ee.calibrate(pd.concat([table.assign(model="better"), worse]), method="raw")
    assert by_model(result.estimates).tolist() == pytest.approx([(1 / 2 - 1 / 3) / 2, 0])
    assert result.differences["estimate"].item() == pytest.approx(1 / 12)
    assert result.estimates["lower"].min() == 0 < result.estimates["upper"].min()


def test_several_judges_give_their_median_and_a_failure_is_left_out():
    table = lines((1, "a", 3, 1), (1, "b", 1, 1), (1, "c", 4, np.nan))
    others = [table.assign(judge=name, verdict=[0.5, 1, np.nan]) for name in "xy"]
    assert ee.calibrate(pd.concat([table, *others]), method="raw").estimates["raw"].item() == 0.625


def test_a_tags_score_uses_the_answers_with_a_positive_criterion_under_it(rows, raw):
    for tag in ("safety", "heavy"):
        own = rows[rows["tags"].map(lambda tags, tag=tag: tag in tags)]
        own = own[own.groupby(["model", "id", "repeat"])["weight"].transform("max") > 0]
        found = by_model(raw.slices[raw.slices["tags"] == tag])
        assert found.to_numpy() == pytest.approx(scores(own, "verdict").to_numpy())
    assert "fault" not in set(raw.slices["tags"])
    assert any("no score for fault" in warning for warning in raw.warnings)


def test_the_losses_add_up_and_come_worst_first(raw):
    axes = raw.losses[raw.losses["tag"].isin(["accuracy", "completeness", "safety"])]
    lost = axes.groupby("model")["lost"].sum()
    assert (1 - lost).to_numpy() == pytest.approx(by_model(raw.estimates).to_numpy())
    table = lines((1, "a", 8, 1), (1, "b", 2, 0), (1, "rude", -5, 1), (2, "c", 4, 1))
    losses = ee.calibrate(table, method="raw").losses
    found = losses[["criterion", "id", "lost", "met"]].to_numpy().tolist()
    assert found == [["rude", "1", 0.25, 1], ["b", "1", 0.1, 0]]


@pytest.mark.parametrize("method", ["anchored", "ppi", "strict"])
def test_with_every_label_each_figure_is_peoples(method):
    rows = checklists((0.6, 0.3), 12, 6)
    rows.loc[::7, "label"] = 0.5
    result = ee.calibrate(*split(rows), method, "benchmark")
    for end in ("estimate", "lower", "upper"):
        found = by_model(result.estimates, end).to_numpy()
        assert found == pytest.approx(scores(rows).to_numpy(), abs=1e-5)


def test_ppi_corrects_by_the_stakes_and_the_chances():
    rows = checklists((0.2,), 600, missed=0.9)
    chance = 0.05 + 0.05 * rows["weight"].abs()
    verdicts, labels = split(rows)
    labels = labels.assign(probability=chance)[np.random.default_rng(0).random(len(rows)) < chance]
    found = ee.calibrate(verdicts, labels, "ppi", "benchmark").estimates.iloc[0]
    assert found["lower"] < scores(rows).item() < found["upper"] < found["raw"]


def test_the_judges_errors_on_negative_criteria_are_learned_apart():
    rows = checklists((0.0,), 200)
    negative = rows["weight"] < 0
    # The judge is right about every merit, and guesses at the faults.
    rows["verdict"] = rows["label"].mask(negative, 1.0 * (rows.index % 2))
    verdicts, labels = split(rows)
    votes = arrange(verdicts, labels.sample(600, random_state=0)).votes
    design = build_design(votes)
    expected = pd.Series(Regression(design).fit().expected()[design.pattern])
    means = expected.groupby([votes.negative, votes.score]).mean().unstack()
    assert means.loc[False, 1] - means.loc[False, 0] > 0.9
    assert abs(means.loc[True, 1] - means.loc[True, 0]) < 0.25


def test_the_intervals_hold_the_truth_of_the_case(cases_dir):
    folder = cases_dir / "checklists" / "per-question"
    verdicts = ee.read_verdicts(folder / "verdicts.csv")
    found = ee.calibrate(verdicts, ee.read_labels(folder / "labels.csv")).estimates
    truth = found["model"].map({"safe": 0.578, "reckless": 0.327})
    assert len(found) == 2
    assert truth.between(found["lower"], found["upper"]).all()
    assert (found["upper"] - found["lower"]).max() < 0.4


def gate(verdicts, labels=None, method="raw", **rule):
    source = Source.of_tables(verdicts, labels, None)
    result = source.calibrate(method=method, target="benchmark")
    return judge_gate(source, result, "model-0", rule=Rule(**rule))


def test_the_gate_tests_the_gap_of_the_scores():
    rows = checklists((0.6, 0.3), 20, 6, fooled=2)
    (gap,) = gate(*split(rows), "ppi", if_worse=True).gaps.to_dict("records")
    assert gap["estimate"] == gap["upper"] == pytest.approx(scores(rows).diff().iloc[1])
    assert gap["worse"]


@pytest.mark.parametrize(("weight", "shut"), [(-1, False), (-10, True)])
def test_a_failed_verdict_shuts_the_gate_by_what_its_criterion_could_cost(weight, shut):
    table = pd.concat(lines((n, "a", 10, 1), (n, "fault", weight, 0)) for n in range(200))
    table = pd.concat([table.assign(model=f"model-{n}") for n in (0, 1)], ignore_index=True)
    failed = (table["model"] == "model-1") & (table["weight"] < 0) & (table["id"] < 40)
    table["status"] = np.where(failed, "failed", "ok")
    assert gate(table, margins={"": 0.1}).gaps["incomplete"].item() == shut


def test_absent_criteria_are_named_and_shut_the_gate():
    rows = checklists((0.6, 0.6), 100, 6).drop(columns="label")
    kept = rows[(rows["model"] == "model-0") | (rows["weight"] > 0)]
    assert any("criteria are absent" in text for text in arrange(kept).warnings)
    assert gate(kept, margins={"": 0.1}).gaps["incomplete"].item()


def test_the_audit_and_the_plan_take_the_criteria_together():
    rows = checklists((0.0, 0.3), 80, missed=0.7)
    verdicts, labels = split(rows)
    result = ee.calibrate(verdicts, labels, "ppi")
    audit = ee.audit(verdicts, labels, result=result)
    tpr = audit.judges.set_index("criterion")["tpr"]
    assert tpr["negative criteria"] < 0.45 < 0.8 < tpr["positive criteria"]
    assert audit.misgraded["criterion"].isin(rows["criterion"]).all()
    shifts = audit.damage.groupby("model")["shift"].sum()
    assert shifts.to_numpy() == pytest.approx((scores(rows, "verdict") - scores(rows)).to_numpy())

    plan = ee.plan(verdicts, labels, budget=1e6, label_cost=1)
    width = (result.estimates["upper"] - result.estimates["lower"]).mean()
    assert plan.chosen["width"] == pytest.approx(width, rel=0.25)


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (lines((1, "a", -2, 1)), {}, "positive criterion"),
        (lines((1, "a", 2, 1), (1, "b", np.nan, 1)), {}, "weight"),
        (lines((1, "a", 2, 1)), {"method": "bwrs"}, "cannot use weights"),
        (lines((1, "a", 2, 1)), {"over": "id"}, "--by"),
        (lines((1, -2, 1), columns=("id", "weight", "verdict")), {}, "cannot be negative"),
        (
            lines((1, 0, 2, 1), (1, 1, 3, 1), columns=("id", "repeat", "weight", "verdict")),
            {},
            "two different weights",
        ),
    ],
)
def test_what_has_no_score_is_refused(table, settings, message):
    with pytest.raises(ee.InputError, match=message):
        ee.calibrate(table, **settings)


def test_a_weight_with_no_criterion_is_the_questions(cases_dir):
    verdicts = ee.read_verdicts(cases_dir / "checklists" / "weights.jsonl")
    result = ee.calibrate(verdicts, method="raw")
    assert by_model(result.estimates).to_dict() == pytest.approx({"safe": 5 / 6, "reckless": 1 / 6})
    assert result.differences["estimate"].item() == pytest.approx(2 / 3)
    labels = verdicts[["id", "model"]].assign(label=verdicts["verdict"])
    source = Source.of_tables(verdicts, labels, None)
    found = judge_gate(source, source.calibrate(method="ppi"), "safe", rule=Rule(if_worse=True))
    assert found.gaps["estimate"].item() == pytest.approx(-2 / 3)


def test_pass_at_k_goes_by_the_questions_weights():
    rows = (1, 0, 3, 1), (1, 1, 3, 0), (2, 0, 1, 0), (2, 1, 1, 0), (3, 0, 0, 1), (3, 1, 0, 1)
    table = lines(*rows, columns=("id", "repeat", "weight", "verdict"))
    found = ee.calibrate(table, method="raw").repeats.query("statistic == 'pass@k'")
    assert found["estimate"].tolist() == pytest.approx([0.375, 0.75])


def test_weights_that_do_not_count_are_named():
    table = lines((1, "a", 2, 1), (1, "b", -1, 0))
    result = ee.calibrate(table, method="raw", scale=(0, 1))
    assert any("weight column was not used" in warning for warning in result.warnings)


def test_picks_in_two_stages_are_as_good_as_independent_ones():
    answer, kind = np.arange(1200) // 12, np.tile(np.arange(12) / 12, 100)
    means = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        rows, chance = in_two_stages(np.ones(1200), answer, 90, np.zeros(100, int), kind, rng)
        means.append(np.average(kind[rows], weights=1 / chance))
    assert np.std(means) < 1.2 * kind.std() / np.sqrt(90)
