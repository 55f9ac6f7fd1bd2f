"""pass@k, pass^k and maj@k."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

import ensemble_eval as ee
from benchmarks.repeats import sampled_answers, tables, true_figures
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.duplicates import distinct_answers, with_equal_answers
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.judges.rules.canonical import canonical


@given(st.lists(st.integers(0, 3), min_size=2, max_size=7), st.data())
def test_the_estimators_are_the_means_over_all_subsets(answers, data):
    k = data.draw(st.integers(1, len(answers)))
    subsets = [np.bincount(subset) for subset in combinations(answers, k)]
    found = true_figures(np.array([answers]), [k])
    assert found["pass@k", k] == pytest.approx(np.mean([counts[0] > 0 for counts in subsets]))
    assert found["pass^k", k] == pytest.approx(np.mean([counts[0] == k for counts in subsets]))
    wins = [(counts[0] == counts.max()) / (counts == counts.max()).sum() for counts in subsets]
    assert found["maj@k", k] == pytest.approx(np.mean(wins), abs=0.08)


@pytest.mark.parametrize("repeated", [False, True])
def test_false_passes_among_many_samples_are_corrected(repeated):
    random = np.random.default_rng(0)
    answers = sampled_answers(random, 150, 48)
    result = ee.calibrate(*tables(random, answers, repeated, 400), target="benchmark")
    table = result.repeats.set_index(["statistic", "k"])
    assert table.loc["pass@k"].index.tolist() == [1, 2, 4, 8, 16, 32, 48]
    assert table.loc["pass@k", "estimate"].is_monotonic_increasing
    assert table.loc[("maj@k", 1), "estimate"] == result.estimates["estimate"][0]
    truth = true_figures(answers, [48])
    for key, right in truth.items():
        assert table.loc[key, "lower"] - 1e-6 <= right <= table.loc[key, "upper"] + 1e-6
    errors = (table.loc[("pass@k", 48), ["estimate", "raw"]] - truth["pass@k", 48]).abs()
    assert errors["estimate"] < errors["raw"] / 2


@pytest.mark.parametrize("spellings", [1, 1000])
def test_passes_speak_for_a_different_answer_only_where_several_are_right(spellings):
    random = np.random.default_rng(0)
    answers = sampled_answers(random, 100, 32)
    vote_table = arrange(*tables(random, answers, True, 10))
    question, repeat = vote_table.keys[["id", "repeat"]].astype(int).to_numpy().T
    said = answers[question, repeat]
    final = np.where(said == 0, 100 + random.integers(spellings, size=len(said)), said)
    distinct, place = distinct_answers(with_equal_answers(vote_table.votes, final))
    design = build_design(distinct)
    prior_chance = ndtr(design.terms.offset[design.pattern[place]])

    easy = (answers == 0).mean(axis=1)[question] > 0.8
    credited = prior_chance[easy & (vote_table.votes.score == 0)].mean()
    assert credited < 0.1 if spellings == 1 else credited > 0.5


@pytest.mark.parametrize("judges", [["extractor"], None], ids=["ours", "recorded"])
def test_equal_answers_vote_together_however_they_are_spelled(judges):
    said = ["1/2", "0.5", r"\frac{2}{4}", "3", "3"]
    rows = pd.DataFrame(
        {"id": question, "repeat": n, "references": ["0.5"], "response": f"Final answer: {text}"}
        for question in range(4)
        for n, text in enumerate(said)
    )
    recorded = rows[["id", "repeat"]].assign(judge="j", verdict=(rows["repeat"] < 3) * 1)
    result = ee.calibrate(
        ee.judge(rows, judges) if judges else recorded, method="raw", answers=rows
    )
    last = result.repeats.query("k == 5")
    found = dict(zip(last["statistic"], last["estimate"], strict=True))
    assert found == {"pass@k": 1, "pass^k": 0, "maj@k": 1}
    assert result.to_dict()["repeats"][0]["k"] == 1


def test_without_answers_there_is_no_majority_and_without_repeats_no_table():
    votes = pd.DataFrame(
        {"id": [1, 1, 2, 2], "repeat": [0, 1, 0, 1], "judge": "j", "verdict": [1, 0, 0, 0]}
    )
    assert set(ee.calibrate(votes).repeats["statistic"]) == {"pass@k", "pass^k"}
    assert ee.calibrate(votes.query("repeat == 0")).repeats.empty


def test_only_equal_answers_share_a_form():
    groups = [
        ["1/2", "0.50", r"$\dfrac12$", "x = 1/2"],
        ["x+1", "1 + x"],
        ["y+1"],
        ["Paris", "the paris."],
        ["B", "(B)"],
        ["A"],
        ["1,000", "one thousand", "10^3"],
        ["(1, 2)", "(1.0,2)"],
        ["(2, 1)"],
        [r"2\sqrt{2}", r"\sqrt8"],
        ["123456789012345"],
        ["123456789012346"],
        ["C++"],
        ["C"],
    ]
    forms = [set(map(canonical, group)) for group in groups]
    assert all(len(form) == 1 for form in forms) and len(set.union(*forms)) == len(groups)


def test_an_answer_on_which_raters_differ_is_partly_right_at_every_k():
    rows = pd.DataFrame({"id": n // 2, "repeat": n % 2} for n in range(80))
    verdicts = rows.assign(judge="j", verdict=1, extracted=rows["repeat"].astype(str))
    labels = pd.concat(
        rows.assign(rater=name, label=(rows["id"] % 3 != n) * 1) for n, name in enumerate("abc")
    )
    with pytest.warns(ee.EnsembleEvalWarning, match="strict gives pass@k, .* for k = 1 only"):
        table = ee.calibrate(verdicts, labels, "strict", "benchmark").repeats
    assert table["k"].tolist() == [1, 2] * 3
    assert table["estimate"].tolist() == pytest.approx([2 / 3] * 6, abs=0.04)
