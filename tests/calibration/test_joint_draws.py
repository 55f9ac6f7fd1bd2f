"""Figures that agree with each other, because all are functions of the same draws."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.simulation import simulate, some
from tests.calibration.support import figures, holds, repeated, said, width
from tests.run.support import cli, cli_json

EXAMPLE = Path(ee.__file__).parent / "example" / "answers.jsonl"


@pytest.fixture
def scored(cases_dir):
    def tables(name, *options):
        found = cli_json("score", *options, str(cases_dir / name))
        return {key: pd.DataFrame(x) for key, x in found.items() if isinstance(x, list)}

    return tables


def test_a_question_weighs_the_same_however_many_samples_it_has(scored):
    found = scored("statistics/unequal-repeats.jsonl", "--judge", "regex")
    assert found["estimates"][["estimate", "raw"]].to_numpy() == pytest.approx(0.5, abs=0.02)
    assert found["repeats"].query("k <= 2")["raw"].to_numpy() == pytest.approx(0.5)


def test_the_same_answers_in_other_numbers_leave_no_gap(scored):
    found = scored("statistics/unequal-repeats-two-models.jsonl", "--judge", "regex")
    (gap,) = found["differences"].itertuples()
    assert gap.estimate == pytest.approx(0, abs=1e-6) and not gap.clear


def test_a_total_is_the_mean_of_its_slices(scored):
    found = scored("statistics/labels-from-one-week.jsonl", "--by", "week")
    assert found["estimates"]["estimate"].item() == pytest.approx(
        found["slices"]["estimate"].mean()
    )
    assert holds(found["estimates"], 0.8).all() and holds(found["slices"], [0.9, 0.7]).all()


def test_pass_at_k_without_labels_is_the_judges_own_count(scored):
    repeats = scored("statistics/pass-at-k-without-labels.jsonl", "--verdicts")["repeats"]
    found = repeats.query("k == 4 and statistic == 'pass@k'")
    assert len(found) == 1
    assert found[["estimate", "raw"]].to_numpy() == pytest.approx(0.72)


@pytest.mark.parametrize(
    "name", ["misread/lm-eval-numbered-sorted-list", "statistics/unequal-repeats.jsonl"]
)
def test_one_score_has_one_interval(scored, name):
    found = scored(name)
    shared = ["estimate", "lower", "upper", "raw", "raw_lower", "raw_upper"]
    pd.testing.assert_frame_equal(found["estimates"][shared], found["averages"][shared])


def regression(seed):
    """Two models with the same text but for a fifth of the answers, which the second gets wrong."""
    rng = np.random.default_rng(seed)
    right = rng.random(400) < 0.8
    regressed = right & (rng.random(400) < 0.25)
    rows = pd.DataFrame(
        {
            "id": np.tile(np.arange(400), 2),
            "model": np.repeat(["main", "candidate"], 400),
            "response": np.where(np.r_[np.zeros(400, bool), regressed], "new", "old"),
            "label": 1 * np.r_[right, right & ~regressed],
        }
    )
    return rows.assign(question=rows["id"].astype(str))


@pytest.mark.parametrize("labels", [0, 20])
def test_the_gap_to_a_model_that_changed_few_answers_is_covered(labels):
    held = []
    for seed in range(40):
        rows = regression(seed)
        verdicts = rows[["id", "model"]].assign(judge="j", verdict=rows["label"])
        few = some(rows[["id", "model", "label"]], labels, seed) if labels else None
        result = ee.calibrate(verdicts, few, answers=rows.drop(columns="label"))
        held.append(holds(result.differences, 0.2).item())
    assert sum(held) >= 36


def test_labels_that_agree_with_the_judges_never_widen_the_interval():
    answers = ee.read_answers(EXAMPLE).drop(columns="label")
    verdicts = ee.judge(answers)
    none = ee.calibrate(verdicts, answers=answers)
    votes = none.answers.dropna(subset="vote").sample(frac=1, random_state=0)
    agreeing = votes[["task", "id", "model", "repeat"]].assign(label=1 * (votes["vote"] > 0.5))
    widths = [
        width(ee.calibrate(verdicts, agreeing[:count], answers=answers).estimates).mean()
        for count in (2, 20, 30)
    ]
    # The draws' own noise is a few percent.
    assert widths[0] < 1.05 * width(none.estimates).mean()
    assert max(widths[1:]) < width(none.estimates).mean()


def test_the_first_label_changes_little():
    verdicts, labels = simulate([0.5, 0.7], 300)
    vote = verdicts.groupby(["model", "id"], sort=False)["verdict"].mean().to_numpy()
    one = labels[vote == labels["label"]][:1]
    before, after = (figures(ee.calibrate(verdicts, x)) for x in (None, one))
    assert after == pytest.approx(before, abs=0.15 * np.ptp(before, axis=1).mean())


def test_a_plan_does_not_take_repeats_for_questions(public_cases_dir, tmp_path):
    log, run = public_cases_dir / "logs" / "lm-eval-repeats", tmp_path / "run"
    cli("score", str(log), "--out", str(run))
    promised = ee.plan(run).baselines.query("name == 'whole panel' and labels == 0")["width"]
    assert promised.item() == pytest.approx(width(ee.calibrate(run).estimates).mean(), rel=0.15)


def test_each_cell_of_a_large_leaderboard_is_fitted_and_covered():
    verdicts, labels = simulate(np.linspace(0.3, 0.9, 30), 20, tasks=30)
    result = ee.calibrate(verdicts, some(labels, 1), target="benchmark")
    truth = labels.groupby(["task", "model"])["label"].mean().to_numpy()
    assert holds(result.estimates, truth).mean() > 0.93
    assert not any("failed its checks" in warning for warning in result.warnings)


@pytest.mark.parametrize("method", ["anchored", "ppi", "strict"])
def test_a_judge_of_the_labelled_rows_alone_is_left_out_and_named(method):
    verdicts, labels = simulate([0.5], 2000, judges=1, sensitivity=1, specificity=0.5)
    few = some(labels, 200)
    oracle = few.rename(columns={"label": "verdict"}).assign(judge="oracle")
    profile = ee.fit_profile(verdicts, labels)
    result = ee.calibrate(pd.concat([verdicts, oracle]), few, method, profile=profile)
    assert result.estimates["estimate"].item() == pytest.approx(labels["label"].mean(), abs=0.05)
    assert said(result, "leave out oracle")


@pytest.mark.parametrize("method", ["anchored", "strict"])
def test_one_label_without_a_probability_is_one_among_the_others(method):
    verdicts, labels = simulate([0.7], 1000, judges=1)
    picked = some(labels, 100).assign(probability=0.1)
    misjudged = labels[(verdicts["verdict"] > labels["label"])].drop(picked.index, errors="ignore")
    before, after = (
        figures(ee.calibrate(verdicts, few, method))
        for few in (picked, pd.concat([picked, misjudged[:1]]))
    )
    assert after == pytest.approx(before, abs=0.025)


def test_an_average_with_an_exact_task_keeps_its_judge_error():
    verdicts, _ = simulate([0.6], 400, judges=1, tasks=2)
    result = ee.calibrate(verdicts.assign(log_likelihood=verdicts["task"] == "task-1"))
    assert result.estimates["judge_share"].round().tolist() == [1, 0]
    assert result.averages["judge_share"].item() > 0.9


def test_a_copy_with_several_samples_has_no_gap_under_strict():
    verdicts, labels = (repeated(x, 2) for x in simulate([0.7], 100, judges=1))
    verdicts, labels = (pd.concat([x, x.assign(model="copy")]) for x in (verdicts, labels))
    answers = labels.drop(columns="label").assign(response=labels["id"] + labels["repeat"])
    found = ee.calibrate(verdicts, some(labels, 30), "strict", "benchmark", answers=answers)
    assert found.differences[["lower", "upper"]].to_numpy().tolist() == [[0, 0]]


def test_a_slice_with_every_label_is_exact():
    verdicts, labels = simulate([0.6], 200)
    answers = labels.drop(columns="label").assign(part=np.arange(200) // 100)
    found = ee.calibrate(verdicts, labels[:100], target="benchmark", answers=answers, by="part")
    assert (width(found.slices) > 0).tolist() == [False, True]
