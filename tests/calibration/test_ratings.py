import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import ensemble_eval as ee
from benchmarks import rating_simulation as sim
from tests.calibration.support import figures, holds, said, same, width

ROWS = sim.answers(150)
LABELS = sim.labels(ROWS, 25, seed=1)
TRUTH = ROWS.groupby("model")["label"].mean().to_numpy()
JUDGES = {
    "kind": lambda rows, rng: 4 + (sim.fair(rows, rng) > 3),
    "reward": lambda rows, rng: np.exp(rows["worth"] + rng.normal(0, 0.4, len(rows))) - 20,
}
VERDICTS = sim.verdicts(ROWS, JUDGES)


def rate(verdicts=VERDICTS, labels=LABELS, scale=(1, 5), **settings):
    return ee.calibrate(verdicts, labels, scale=scale, **settings)


@pytest.fixture(scope="module")
def result():
    return rate()


def alone(labels):
    by_model = labels.groupby("model")["label"]
    return (2 * stats.t.ppf(0.975, by_model.size() - 1) * by_model.sem()).to_numpy()


def test_judges_on_any_scale_narrow_the_interval_and_do_not_mislead(result):
    assert holds(result.estimates, TRUTH).all()
    assert width(result.estimates).mean() < 0.8 * alone(LABELS).mean()
    assert set(result.estimates["basis"]) == {"labels"}
    assert not result.warnings


def test_intervals_hold_at_their_level_over_many_draws_of_labels():
    found = [rate(labels=sim.labels(ROWS, 15, n), target="benchmark", level=0.8) for n in range(20)]
    assert 0.68 < np.mean([holds(one.estimates, TRUTH) for one in found]) < 0.92


def test_raw_is_the_mean_of_the_judges_on_the_scale(result):
    kind = VERDICTS[VERDICTS["judge"] == "kind"].groupby("model")["verdict"].mean()
    assert result.estimates["raw"].to_numpy() == pytest.approx(kind.to_numpy())


def test_gaps_and_ranks_are_in_points_of_the_scale(result):
    assert list(result.ranks["model"]) == ["alpha", "beta", "gamma"]
    gap = result.differences.query("model_a == 'alpha' and model_b == 'gamma'").iloc[0]
    assert 0.5 < gap["lower"] < TRUTH[0] - TRUTH[2] < gap["upper"]


def test_the_shares_at_each_level_add_up_to_the_mean(result):
    shares = result.shares
    true = [
        (ROWS["label"][ROWS["model"] == x.model] >= x.level).mean() for x in shares.itertuples()
    ]
    assert holds(shares, true).mean() >= 0.9
    total = 1 + shares.groupby("model")["estimate"].sum().to_numpy()
    assert total == pytest.approx(result.estimates["estimate"].to_numpy(), abs=1e-4)


@pytest.mark.parametrize("method", ["ppi", "strict"])
def test_direct_methods_hold_the_truth(method):
    found = rate(method=method).estimates
    assert holds(found, TRUTH).all()
    assert width(found).mean() < alone(LABELS).mean()


@pytest.mark.parametrize("method", ["dawid-skene", "bwrs"])
def test_the_binary_methods_refuse(method):
    with pytest.raises(ee.InputError, match="cannot estimate a mean rating"):
        rate(method=method)


@pytest.mark.parametrize("method", ["anchored", "ppi", "strict"])
def test_a_label_on_every_row_leaves_nothing_unknown_about_them(method):
    found = rate(labels=ROWS.drop(columns="worth"), method=method, target="benchmark")
    assert figures(found) == pytest.approx(np.tile(TRUTH[:, None], 3))


def test_without_labels_the_figure_is_unchecked_or_absent():
    found = rate(labels=None).estimates
    assert set(found["basis"]) == {"unchecked"}
    assert found["estimate"].to_numpy() == pytest.approx(found["raw"].to_numpy())
    elsewhere = rate(VERDICTS[VERDICTS["judge"] == "reward"], None)
    assert elsewhere.estimates["estimate"].isna().all()
    assert elsewhere.judge_scores["score"].notna().all()
    assert said(elsewhere, "no judge is known to rate on the labels' scale")


def test_an_average_of_unchecked_criteria_keeps_the_judges_bias():
    verdicts = sim.verdicts(sim.answers(40, criteria=("a", "b", "c")), {"fair": sim.fair})
    found = rate(verdicts, None, average_criteria=True).estimates
    average = found["criterion"] == "average"
    # Three independent biases would leave 0.58 of the width.
    assert width(found[average]).mean() > 0.8 * width(found[~average]).mean()


def test_neither_the_order_of_lines_nor_a_judge_s_units_matter(result):
    other = VERDICTS["verdict"].where(VERDICTS["judge"] == "kind", VERDICTS["verdict"] * 64)
    shuffled = VERDICTS.assign(verdict=other).sample(frac=1, random_state=0)
    assert same(rate(shuffled, LABELS[::-1]), result)


def test_a_measure_of_error_is_read_in_reverse():
    turned = rate(VERDICTS.assign(verdict=-VERDICTS["verdict"]))
    assert holds(turned.estimates, TRUTH).all()
    assert said(turned, "fall as the labels rise")


def test_a_model_that_fools_the_judges_is_named_and_not_believed():
    rows = sim.answers(150, 1, {f"m{n}": 2.8 + n / 10 for n in range(6)})
    fooled = {"fooled": lambda rows, rng: sim.fair(rows, rng) + 1.5 * (rows["model"] == "m0")}
    found = rate(sim.verdicts(rows, fooled), sim.labels(rows, 30))
    assert holds(found.estimates, rows.groupby("model")["label"].mean().to_numpy())[0]
    assert said(found, "too kind to m0")


def test_a_judge_of_the_labelled_rows_alone_adds_no_confidence():
    perfect = LABELS.rename(columns={"label": "verdict"}).assign(judge="perfect")
    weak = sim.verdicts(ROWS, {"weak": lambda rows, rng: rng.random(len(rows))})
    both = rate(pd.concat([weak, perfect]))
    assert figures(both) == pytest.approx(figures(rate(weak)), abs=0.03)


def test_a_model_that_no_judge_rated_rests_on_its_own_labels():
    exact = sim.verdicts(ROWS, {"exact": lambda rows, rng: rows["label"]})
    exact.loc[exact["model"] == "alpha", "verdict"] = np.nan
    found = rate(exact).estimates
    assert holds(found, TRUTH).all()
    assert width(found)[0] > 0.85 * alone(LABELS)[0]


def test_labels_on_the_best_answers_draw_a_warning():
    best = ROWS.nlargest(75, "worth").drop(columns="worth")
    assert said(rate(labels=best), "do not look like a random sample")


def test_slices_have_their_own_means():
    rows = ROWS.assign(part=np.where(ROWS.groupby("id")["worth"].transform("mean") > 3, "a", "b"))
    found = rate(answers=rows.drop(columns=["label", "worth"]), by="part").slices
    truth = rows.groupby(["model", "part"])["label"].mean()
    assert holds(
        found, truth[list(zip(found["model"], found["part"], strict=True))].to_numpy()
    ).all()


def test_criteria_share_strength_and_keep_their_own_scales():
    rows = sim.answers(100, 2, criteria=("style", "tone"))
    verdicts = sim.verdicts(rows, {"weak": lambda r, rng: r["worth"] + rng.normal(0, 2, len(r))})
    tone = rows["criterion"] == "tone"
    rows["label"] = rows["label"].mask(tone, 25 * rows["label"] - 25)
    few = sim.labels(rows[tone], 6)
    scale = {"style": (1, 5), "tone": (0, 100)}
    together = rate(verdicts, pd.concat([few, sim.labels(rows[~tone], 70)]), scale)
    own = together.estimates.query("criterion == 'tone'")
    apart = rate(verdicts.query("criterion == 'tone'"), few, scale).estimates
    assert holds(own, rows[tone].groupby("model")["label"].mean().to_numpy()).all()
    assert width(own).mean() < 0.9 * width(apart).mean()
    assert set(together.ranks["criterion"]) == {"style", "tone"}
    assert set(together.shares["criterion"]) == {"style"}


def by_two_raters(overlap):
    rows = sim.answers(120, 3, {"first": 3.0, "second": 3.0})
    place = rows.groupby("model").cumcount()
    parts = [
        rows[(place < overlap) | (rows["model"] == model)].assign(rater=rater, lean=lean)
        for rater, model, lean in (("harsh", "first", -0.6), ("kind", "second", 0.6))
    ]
    labels = pd.concat(parts, ignore_index=True)
    noise = np.random.default_rng(0).normal(0, 0.4, len(labels))
    labels["label"] = sim.stars(labels["worth"] + labels["lean"] + noise)
    return sim.verdicts(rows, {"fair": sim.fair}), labels[["model", "id", "rater", "label"]]


def test_a_harsh_and_a_kind_rater_leave_equal_models_equal():
    verdicts, labels = by_two_raters(overlap=15)
    found = rate(verdicts, labels)
    gap = found.differences.iloc[0]
    assert gap["lower"] < 0 < gap["upper"]
    assert abs(gap["estimate"]) < 0.25
    assert found.raters["lean"].to_numpy() == pytest.approx([-0.55, 0.55], abs=0.15)
    assert same(rate(verdicts, labels[::-1]), found)
    assert not said(found, "cannot be told apart")


def test_raters_with_no_overlap_cannot_be_told_from_their_models():
    assert said(rate(*by_two_raters(overlap=0)), "cannot be told apart")


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("abc"),
            st.sampled_from(["style", "tone"]),
            st.sampled_from([np.nan, -3.0, 1.0, 5.0, 1e6]),
            st.sampled_from([np.nan, 1.0, 5.0, 2.5]),
            st.sampled_from(["ann", "bo", "final"]),
        ),
        min_size=1,
        max_size=25,
    ),
    st.sampled_from(["anchored", "strict", "ppi"]),
    st.sampled_from(["population", "benchmark"]),
)
def test_any_small_table_gives_ordered_intervals_on_the_scale(lines, method, target):
    lines = [("a", "tone", 2.0, 3.0, "ann"), *lines]
    table = pd.DataFrame(lines, columns=["model", "criterion", "verdict", "label", "rater"])
    table["id"] = table.groupby(["model", "criterion"]).cumcount().astype(str)
    verdicts = table.drop(columns=["label", "rater"]).assign(judge="j")
    found = rate(verdicts, table.drop(columns="verdict").dropna(), method=method, target=target)
    known = found.estimates.query("basis == 'labels'")
    steps = np.diff(np.c_[np.ones(len(known)), known[["lower", "estimate", "upper"]]], append=5)
    assert len(known)
    assert (steps >= -1e-9).all()


@settings(max_examples=12)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=30), st.sampled_from(["anchored", "ppi"]))
def test_shares_fall_with_the_level_and_add_up_to_the_mean(ratings, method):
    verdicts = VERDICTS[VERDICTS["model"] == "alpha"]
    labels = ROWS[["model", "id"]][: len(ratings)].assign(label=ratings)
    found = rate(verdicts, labels, method=method)
    shares = found.shares["estimate"].to_numpy()
    assert (np.diff(shares) <= 1e-6).all()
    assert 1 + shares.sum() == pytest.approx(found.estimates["estimate"].item(), abs=1e-3)


def exactly_judged(means, top):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"model": np.repeat(list(means), 300), "id": [*range(300)] * len(means)})
    noise = rng.normal(0, top / 20, len(rows))
    rows["label"] = (rows["model"].map(means) + noise).round().clip(0, top)
    return rows.assign(judge="j", on_scale=True).rename(columns={"label": "verdict"}), rows


def test_a_few_ratings_that_agree_with_the_judge_do_not_pull_towards_the_middle():
    verdicts, labels = exactly_judged({"m": 92}, 100)
    none, *some = (
        rate(verdicts, labels[:n] if n else None, (0, 100)).estimates for n in (0, 1, 3, 10)
    )
    for found, error in zip(some, (9, 6, 4), strict=True):
        assert found["estimate"].item() == pytest.approx(92, abs=error)
        assert holds(found, 92).all() and width(found) < 1.1 * width(none)


def test_a_fine_scale_reaches_the_models_beyond_the_labelled_range():
    verdicts, labels = exactly_judged({"a": 85, "b": 55, "c": 25}, 100)
    found = rate(verdicts, labels[:40], (0, 100)).estimates
    assert found["estimate"].to_numpy() == pytest.approx([85, 55, 25], abs=16)


@pytest.mark.parametrize(("method", "lower"), [("strict", 0.87), ("ppi", 0.94)])
def test_twenty_labels_above_a_level_leave_room_for_some_below_it(method, lower):
    verdicts, labels = exactly_judged({"m": 6}, 10)
    assert rate(verdicts, labels[:20], (0, 10), method=method).shares["lower"][0] < lower
