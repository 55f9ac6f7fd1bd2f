import json

import numpy as np
import pytest

import ensemble_eval as ee
from benchmarks.simulation import simulate, some
from ensemble_eval.labels.picking import pick
from tests.calibration.support import holds, truth, width

VERDICTS, LABELS = simulate([0.3, 0.6, 0.6, 0.9], 300, tasks=2)


@pytest.fixture(scope="module")
def result():
    return ee.calibrate(VERDICTS, some(LABELS, 25))


def test_ranks_separate_only_what_the_data_separates(result):
    overall = result.ranks[result.ranks["task"].isna()].set_index("model")
    places = overall[["rank_lower", "rank_upper"]].sort_index().to_numpy().tolist()
    assert places == [[4, 4], [2, 3], [2, 3], [1, 1]]


def test_differences_and_their_probabilities_come_from_the_draws(result):
    cells = result.estimates[result.estimates["task"] == "task-0"]
    column = dict(zip(cells["model"], cells.index, strict=True))
    rows = result.differences[result.differences["task"] == "task-0"]
    assert len(rows) == 6
    for row in rows.itertuples():
        gap = result.draws[:, column[row.model_a]] - result.draws[:, column[row.model_b]]
        # A gap has two pseudo-questions of its own.
        assert row.probability_a_better == pytest.approx((gap > 0).mean(), abs=0.02)
        assert row.lower == pytest.approx(np.quantile(gap, 0.025), abs=2 / 300)


def test_each_answers_probability_is_calibrated(result):
    rows = result.answers.merge(LABELS, on=["task", "model", "id"], suffixes=("", "_true"))
    known, rest = rows[rows["label"].notna()], rows[rows["label"].isna()]
    assert (known["probability"] == known["label"]).all()
    for _, part in rest.groupby(rest["probability"] > 0.5):
        assert part["probability"].mean() == pytest.approx(part["label_true"].mean(), abs=0.06)


def test_a_result_is_plain_json_and_shows_as_a_table(result):
    assert len(json.loads(json.dumps(result.to_dict(), allow_nan=False))["estimates"]) == 8
    assert "model-03" in repr(result)
    assert result.plot().axes
    page = ee.calibrate(VERDICTS.replace("model-00", "<b>x"))._repr_html_()
    assert "<table" in page
    assert "<b>" not in page


def test_a_slice_may_have_its_own_judge_error():
    verdicts, labels = simulate([0.5, 0.6], 800)
    labels["topic"] = np.where(labels.index % 2, "law", "art")
    lenient = np.tile((labels["topic"] == "law") & (labels.index % 4 == 1), 3)
    verdicts.loc[lenient, "verdict"] = 1.0
    result = ee.calibrate(
        verdicts, some(labels, 200), answers=labels.drop(columns="label"), by="topic"
    )
    rates = labels.groupby(["topic", "model"])["label"].mean()
    slices = result.slices.set_index(["topic", "model"]).loc[rates.index]
    assert holds(slices, rates).all()
    assert slices["answers"].tolist() == [400] * 4


def test_log_likelihood_tasks_keep_the_plain_interval():
    exact = VERDICTS[(VERDICTS["task"] == "task-1") & (VERDICTS["judge"] == "judge-0")]
    verdicts = VERDICTS[VERDICTS["task"] == "task-0"].assign(log_likelihood=False)
    verdicts = verdicts.merge(exact.assign(judge="acc", log_likelihood=True), how="outer")
    table = ee.calibrate(verdicts).estimates.set_index("task")
    assert (table.loc["task-1", "lower"] == table.loc["task-1", "raw_lower"]).all()
    assert (table.loc["task-0", "lower"] < table.loc["task-0", "raw_lower"]).all()
    assert (
        table.loc["task-1", "estimate"].tolist()
        == exact.groupby("model")["verdict"].mean().tolist()
    )


def test_picks_happen_as_often_as_their_recorded_probabilities_say():
    verdicts, labels = simulate([0.5, 0.8], 20)
    known = some(labels, 3)
    rounds = [pick(verdicts, known, 10, seed).chosen for seed in range(60)]
    assert {len(picked) for picked in rounds} == {10}
    assert all(picked.merge(known).empty for picked in rounds)
    # Weighting the picks by their probabilities recovers the number of unlabelled rows.
    assert np.mean([(1 / picked["probability"]).sum() for picked in rounds]) == pytest.approx(
        34, rel=0.12
    )
    assert len(pick(verdicts, known, 1000).chosen) == 34


def test_picked_labels_narrow_the_intervals_more_than_random_ones():
    verdicts, labels = simulate([0.6, 0.7, 0.8], 1500, judges=7)
    picked = pick(verdicts, None, 120).chosen.merge(labels)
    ours, random = (
        ee.calibrate(verdicts, few, target="benchmark") for few in (picked, some(labels, 40))
    )
    assert width(ours.estimates).mean() < width(random.estimates).mean()
    assert holds(ours.estimates, truth(labels)).all()
