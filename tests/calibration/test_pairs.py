import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.sets import recorded
from benchmarks.simulation import simulate_pairs, some
from tests.calibration.support import METHODS, figures, holds, said, same, swapped, width

STRENGTHS = [-0.8, 0.0, 0.8]
VERDICTS, LABELS = simulate_pairs(STRENGTHS, 900)
FEW = some(LABELS, 60)
WORTH = {"a": 1, "tie": 0.5, "b": 0}


def rates(labels):
    return labels["label"].map(WORTH).groupby([labels["model_a"], labels["model_b"]]).mean()


def games(*results):
    """One judge's verdicts from (winner, loser, wins of 100)."""
    rows = [
        {"id": n, "model_a": a, "model_b": b, "judge": "j", "verdict": "a" if n < wins else "b"}
        for a, b, wins in results
        for n in range(100)
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("method", METHODS)
def test_swapping_the_models_gives_one_minus_the_win_rate(method):
    result = ee.calibrate_pairs(VERDICTS, FEW, method)
    other = ee.calibrate_pairs(swapped(VERDICTS), swapped(FEW), method)
    assert other.estimates["model_a"].tolist() == result.estimates["model_b"].tolist()
    assert figures(other) == pytest.approx(1 - figures(result)[:, [0, 2, 1]])
    table = result.estimates
    assert (table["win"] + table["tie"] / 2).to_numpy() == pytest.approx(table["estimate"])
    assert (table[["win", "tie", "loss"]] >= -1e-9).all().all()


def test_the_default_recovers_rates_ties_and_strengths():
    result = ee.calibrate_pairs(VERDICTS, FEW)
    assert holds(result.estimates, rates(LABELS).to_numpy()).all()
    assert result.estimates["tie"].mean() == pytest.approx(
        (LABELS["label"] == "tie").mean(), abs=0.05
    )
    ranks = result.ranks.sort_values("model")
    assert (ranks["strength_lower"] <= STRENGTHS).all()
    assert (ranks["strength_upper"] >= STRENGTHS).all()
    assert ranks["rank"].tolist() == [3, 2, 1]


def test_a_pair_without_labels_borrows_the_others():
    others = FEW[(FEW["model_a"] != "model-00") | (FEW["model_b"] != "model-02")]
    for method in ("anchored", "bwrs"):
        table = ee.calibrate_pairs(VERDICTS, others, method).estimates
        assert table["labels"].tolist() == [60, 0, 60]
        assert holds(table, rates(LABELS).to_numpy()).all()
        assert width(table)[1] < 0.5


def test_labels_may_name_a_pair_in_either_order():
    assert same(ee.calibrate_pairs(VERDICTS, FEW), ee.calibrate_pairs(VERDICTS, swapped(FEW)))


def test_both_orders_are_one_judge_and_a_flip_is_doubt():
    rows = [("1", "twice", "a", "a"), ("1", "twice", "b", "a"), ("1", "once", "a", "b")]
    rows += [("2", "twice", "a", "a"), ("2", "twice", "b", "b")]
    verdicts = pd.DataFrame(rows, columns=["id", "judge", "shown_first", "verdict"])
    result = ee.calibrate_pairs(verdicts.assign(model_a="x", model_b="y"), method="raw")
    assert result.answers["vote"].tolist() == [0.5, 0.5]


def test_a_judges_error_is_not_a_tie():
    verdicts = games(("x", "y", 100))
    verdicts.loc[:49, "verdict"] = None
    row = ee.calibrate_pairs(
        verdicts.assign(status=verdicts["verdict"].isna().map({True: "failed", False: "ok"})),
        method="raw",
    ).estimates.iloc[0]
    assert (row["estimate"], row["tie"]) == (1, 0)


def test_a_judge_seen_in_one_order_is_corrected_for_position():
    verdicts, _ = simulate_pairs([0, 0], 3000, judges=1, position=1.2)
    mostly_a = np.where(verdicts["id"].astype(int) % 5, "a", "b")
    row = ee.calibrate_pairs(verdicts[verdicts["shown_first"] == mostly_a]).estimates.iloc[0]
    assert row["raw"] > 0.58
    assert row["estimate"] == pytest.approx(0.5, abs=0.035)
    assert said(ee.calibrate_pairs(verdicts[verdicts["shown_first"] == "a"]), "one order only")


def test_disconnected_and_circular_comparisons_are_named():
    apart = ee.calibrate_pairs(games(("a", "b", 70), ("c", "d", 90)), method="raw")
    assert said(apart, "disconnected")
    assert apart.ranks.groupby("group")["rank"].min().tolist() == [1, 1]
    assert len(apart.differences) == 2
    circle = ee.calibrate_pairs(games(("a", "b", 80), ("b", "c", 80), ("c", "a", 80)), method="raw")
    assert said(circle, "run in a circle")


def test_chance_among_many_pairs_is_not_called_a_circle():
    verdicts, _ = simulate_pairs(np.zeros(40), 30_000, judges=1)
    assert not said(ee.calibrate_pairs(verdicts, method="raw"), "run in a circle")


def test_a_chain_with_an_unbeaten_model_is_ranked():
    result = ee.calibrate_pairs(
        games(("a", "b", 100), ("b", "c", 70), ("c", "d", 70)), method="raw"
    )
    assert result.warnings == ()
    assert result.ranks["model"].tolist() == list("abcd")
    assert np.isfinite(result.ranks["strength_upper"]).all()


def test_the_length_controlled_rate_removes_what_length_won():
    rng = np.random.default_rng(0)
    longer = rng.normal(0.6, 0.6, 1500)
    won = np.where(rng.random(1500) < 1 / (1 + np.exp(-2 * np.tanh(longer))), "a", "b")
    pairs = pd.DataFrame({"id": range(1500), "model_a": "wordy", "model_b": "terse"})
    pairs = pairs.assign(length_a=np.rint(500 * np.exp(longer)), length_b=500)
    verdicts = pairs[["id", "model_a", "model_b"]].assign(judge="j", verdict=won)
    row = ee.calibrate_pairs(verdicts, pairs.assign(label=won)[::5], pairs=pairs).estimates.iloc[0]
    assert row["lower"] > 0.6
    assert row["length_controlled_lower"] < 0.5 < row["length_controlled_upper"] < row["lower"]


def test_published_figures_of_vicuna80(data_dir):
    verdicts, pairs = recorded("vicuna80")
    both = verdicts.merge(pairs[["id", "model_a", "model_b", "label"]])
    accuracy = (both["verdict"] == both["label"]).groupby(both["judge"]).mean()
    assert accuracy[["gpt-4", "gpt-3.5", "claude"]].tolist() == pytest.approx(
        [0.6425, 0.620625, 0.606875]
    )
    table = ee.calibrate_pairs(verdicts, pairs, target="benchmark").estimates
    wins = pd.concat(
        [table.set_index("model_a")["estimate"], 1 - table.set_index("model_b")["estimate"]]
    )
    assert wins.groupby(level=0).mean().to_dict() == pytest.approx(
        {
            "gpt-4": 0.821875,
            "claude": 0.6890625,
            "vicuna-13b": 0.3890625,
            "gpt-3.5": 0.3140625,
            "bard": 0.2859375,
        }
    )


def test_published_figures_of_hanna(data_dir):
    verdicts, pairs = recorded("hanna")
    table = ee.calibrate_pairs(verdicts, pairs, "ppi", "benchmark").estimates
    wins = pd.concat(
        [
            table[table["model_a"] == "GPT-2"].set_index("model_b")["win"],
            table[table["model_b"] == "GPT-2"].set_index("model_a")["loss"],
        ]
    )
    others = ["Fusion", "HINT", "RoBERTa", "TD-VAE", "XLNet"]
    assert (96 * wins[others]).tolist() == pytest.approx([78, 88, 60, 63, 68])


@pytest.mark.parametrize(
    ("judge", "expected"), [("GPT-4/Vanilla", [95.5, 95]), ("ChatGPT/Vanilla", [81.5, 71])]
)
def test_published_figures_of_llmbar(data_dir, judge, expected):
    verdicts, pairs = recorded("llmbar")
    own = verdicts[(verdicts["judge"] == judge) & (verdicts["task"] == "natural")]
    own = own.merge(pairs[["task", "id", "label"]])
    right = (own["verdict"] == own["label"]).groupby(own["id"])
    assert [100 * right.mean().mean(), (right.nunique() == 1).sum()] == pytest.approx(expected)


def test_published_figures_of_alpaca_eval(data_dir):
    verdicts, pairs = recorded("alpaca-eval")
    found = ee.calibrate_pairs(verdicts, pairs=pairs).estimates.set_index("model_a")
    turbo = "gpt-3.5-turbo-1106"
    order = ["claude-2", f"{turbo}_verbose", turbo, f"{turbo}_concise", "vicuna-13b"]
    published = [0.1719, 0.1276, 0.0918, 0.0742, 0.0583]
    assert found.loc[order, "raw"].tolist() == pytest.approx(published, abs=1e-4)
    assert found.loc[order, "estimate"].tolist() == pytest.approx(published, abs=1e-4)
    assert found["length_controlled"].sort_values(ascending=False).index.tolist() == order


def test_a_few_wins_leave_room_for_losses():
    (rate,) = ee.calibrate_pairs(games(("x", "y", 100))[:6], method="raw").estimates.itertuples()
    assert rate.lower == pytest.approx(0.67, abs=0.05), "as in the interval of Jeffreys"
