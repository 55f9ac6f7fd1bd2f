"""Elo, style control and the next battles."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import expit

import ensemble_eval as ee
from benchmarks.arena_simulation import bradley_terry_elo, simulate_arena
from ensemble_eval import styles
from tests.calibration.support import said

ELO = ["elo", "elo_lower", "elo_upper"]
STYLE_ELO = ["style_elo", "style_elo_lower", "style_elo_upper"]


def battles(*results):
    """One judge's verdicts from (model, opponent, wins, losses), each on a question of its own."""
    rows = [(a, b, x) for a, b, wins, losses in results for x in "a" * wins + "b" * losses]
    table = pd.DataFrame(rows, columns=["model_a", "model_b", "verdict"])
    return table.assign(id=table.index, judge="judge")


def calibrated(verdicts, **settings):
    result = ee.calibrate_pairs(verdicts, method="raw", **settings)
    return result, result.ranks.set_index("model").sort_index()


def test_elo_is_the_odds_against_the_mean_model_or_the_baseline():
    verdicts = battles(("a", "b", 75, 25))
    lead = 400 * np.log10(3)
    assert calibrated(verdicts)[1]["elo"].tolist() == pytest.approx(
        [1000 + lead / 2, 1000 - lead / 2], abs=0.5
    )
    result, ranks = calibrated(verdicts, baseline="b")
    rate = result.estimates[["estimate", "lower", "upper"]].iloc[0].to_numpy(float)
    assert ranks.loc["a", ELO].tolist() == pytest.approx(
        1000 + 400 * np.log10(rate / (1 - rate)), abs=4
    )
    assert ranks.loc["b", ELO].tolist() == [1000] * 3
    with pytest.raises(ee.InputError, match="no model 'c'"):
        calibrated(verdicts, baseline="c")


def test_pairs_that_met_once_give_the_likelihoods_elo_and_intervals_around_it():
    rng = np.random.default_rng(0)
    truth = np.linspace(700, 1300, 40)
    first, second = np.triu_indices(40, 1)
    won = rng.random(len(first)) < 1 / (1 + 10 ** ((truth[second] - truth[first]) / 400))
    results = zip(100 + first, 100 + second, 1 * won, 1 - won, strict=True)
    ranks = calibrated(battles(*results))[1]
    assert ranks["elo"].tolist() == pytest.approx(bradley_terry_elo(first, second, won, 40), abs=8)
    assert ((ranks["elo_lower"] < truth) & (truth < ranks["elo_upper"])).mean() >= 0.875
    middle = (ranks["elo_lower"] + ranks["elo_upper"]) / 2
    assert np.polyfit(ranks["elo"], middle, 1)[0] == pytest.approx(1, abs=0.1)
    assert 220 < (ranks["elo_upper"] - ranks["elo_lower"]).median() < 300


def test_a_failed_verdict_is_no_battle():
    verdicts = battles(("a", "b", 30, 10), ("b", "c", 30, 10), ("a", "c", 40, 0))
    verdicts.loc[80:, ["verdict", "status"]] = None, "failed"
    elo = calibrated(verdicts.fillna({"status": "ok"}))[1]["elo"]
    assert elo.tolist() == pytest.approx(1000 + 400 * np.log10([3, 1, 1 / 3]), abs=2)


def test_groups_that_never_met_share_no_scale_and_are_told_to_meet():
    verdicts = battles(("a", "b", 30, 10), ("c", "d", 35, 5))
    result, ranks = calibrated(verdicts)
    assert ranks.groupby("group")["elo"].mean().tolist() == pytest.approx([1000, 1000])
    assert said(result, "cannot be compared")
    (link,) = result.next_battles.itertuples()
    assert ranks["group"][link.model_a] != ranks["group"][link.model_b]
    assert calibrated(verdicts, baseline="a")[1]["elo"].isna().tolist() == [0, 0, 1, 1]


def test_an_unbeaten_model_is_marked_and_its_interval_reaches_far_up():
    verdicts = battles(("a", "b", 6, 0), ("b", "c", 30, 20), ("c", "d", 6, 0))
    result, ranks = calibrated(verdicts, baseline="b")
    assert ranks["record"].fillna("").tolist() == ["unbeaten", "", "", "winless"]
    assert 1000 < ranks["elo_lower"]["a"] < 1200 < 2000 < ranks["elo_upper"]["a"] < np.inf
    assert "unbeaten or winless model (a, d)" in " ".join(result.assumptions)


def test_a_method_that_takes_each_pair_alone_warns_of_sparse_battles():
    verdicts = battles(("a", "b", 3, 1), ("b", "c", 3, 1))
    labels = verdicts.rename(columns={"verdict": "label"}).drop(columns="judge")[:2]
    assert said(ee.calibrate_pairs(verdicts, labels, "ppi"), "each pair alone")


def test_markdown_is_counted_outside_code_and_over_all_turns():
    text = "# A\n####### no\n#no\n- - x\n  12. y\n**b** __c__ *d*\n```\n# code\n- **z**\n```"
    turns = [{"role": role, "content": "- **x**"} for role in ("user", "assistant") * 2]
    table = pd.DataFrame(
        {"response_a": [text, "- **x**", None], "response_b": ["", "plain", ""]}
        | {"messages_a": [[], turns, []]}
    )
    counts = styles.count_styles(table, ["response_a", "response_b"])
    own = counts.filter(like="response_a").fillna(-1)
    assert own.to_numpy().tolist() == [[1, 2, 2, -1], [0, 2, 2, 15], [-1] * 4]


def test_style_control_recovers_merit_whichever_model_is_named_first():
    arena = simulate_arena(8, 4000)
    votes, truth = arena.verdicts.assign(verdict=arena.pairs["label"]), arena.truth["style_elo"]
    ranks = calibrated(votes, pairs=arena.texts)[1]
    assert truth.between(ranks["style_elo_lower"], ranks["style_elo_upper"]).sum() >= 7
    assert (ranks["style_elo"] - truth).abs().mean() < (ranks["elo"] - truth).abs().mean() / 2

    turned = arena.texts.rename(columns=lambda x: x[:-1] + {"a": "b", "b": "a", "d": "d"}[x[-1]])
    other = calibrated(votes, pairs=turned)[1]
    assert other[STYLE_ELO].to_numpy() == pytest.approx(ranks[STYLE_ELO].to_numpy(), abs=0.1)


def test_style_control_agrees_with_lmarenas_regression_on_standardised_differences():
    pairs = simulate_arena(8, 3000).pairs
    first, second = (
        np.c_[
            pairs[f"length_{side}"],
            *(pairs[f"response_{side}"].str.count(mark) for mark in ("Part", "point", "note")),
        ]
        for side in "ab"
    )
    style = (first - second) / (first + second + 1)
    sides = pd.get_dummies(pairs["model_a"], dtype=int) - pd.get_dummies(pairs["model_b"])
    design = np.c_[np.log(10) * sides, (style - style.mean(axis=0)) / style.std(axis=0)]
    won = pairs["label"].map({"a": 1, "tie": 0.5, "b": 0}).to_numpy(float)
    found = optimize.root(
        lambda x: (won - expit(design @ x)) @ design - x / 2, np.zeros(design.shape[1])
    ).x

    verdicts = pairs[["id", "model_a", "model_b"]].assign(judge="people", verdict=pairs["label"])
    ranks = calibrated(verdicts, pairs=pairs.drop(columns=["label", "verdict"]))[1]
    assert ranks["style_elo"].to_numpy() == pytest.approx(1000 + 400 * found[:8], abs=1)


@pytest.mark.parametrize(("share", "told_apart"), [(0.8, True), (1, False)])
def test_markdown_alone_is_controlled_as_far_as_it_varies(share, told_apart):
    rng = np.random.default_rng(0)
    listing = rng.random(1000) < share
    won = rng.random(1000) < np.where(listing, 0.75, 0.5)
    pairs = pd.DataFrame({"id": range(1000), "model_a": "lists", "model_b": "plain"})
    verdicts = pairs.assign(judge="judge", verdict=np.where(won, "a", "b"))
    pairs = pairs.assign(response_a=np.where(listing, "- a\n- b", "a and b"), response_b="b and a")
    row = calibrated(verdicts, pairs=pairs, baseline="plain")[1].loc["lists"]
    assert row["style_elo_lower"] < 1000 < row["elo_lower"]
    assert (row["style_elo_upper"] < row["elo_lower"]) == told_apart


def test_the_next_battles_are_those_that_can_settle_a_gap():
    level = ("c", "d", 500, 500)
    known = [("b", "c", 900, 100), ("b", "d", 900, 100), level]
    result, _ = calibrated(battles(("a", "b", 13, 7), *known))
    best = result.next_battles.iloc[0]
    assert {best["model_a"], best["model_b"]} == {"a", "b"}
    assert 0.6 < best["settles"] <= result.next_battles["settles"].sum() < 1.1
    assert calibrated(battles(("a", "b", 80, 20), ("b", "c", 80, 20)))[0].next_battles.empty
