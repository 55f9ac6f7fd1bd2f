"""With labels on the answers that differ, a gate's verdict rests on a test of those labels."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import gate as simulation
from ensemble_eval.labels import log, rounds
from ensemble_eval.store import Run
from tests.run.support import cli, cli_json, save

WITHIN = "--baseline", "old", "--fail-unless-within", 0.03
IF_WORSE = "--baseline", "old", "--fail-if-worse"


def models(loss=0.0, flattery=0.0, seed=0, errors=simulation.ERRORS):
    """Answers with their judges' verdicts, and people's in ``truth``."""
    votes = simulation.simulated(np.random.default_rng(seed), loss, flattery, errors, exactly=True)
    rows = simulation.as_tables(votes)[1].rename(columns={"label": "truth"})
    rows = rows.assign(question="Q" + rows["id"].astype(str), response="A" + rows["response"])
    return rows.assign(**{f"verdict:j{n}": x.astype(int) for n, x in enumerate(votes.value.T)})


def differing(rows):
    return rows.groupby("id")["response"].transform("nunique") > 1


def with_labels(rows, questions, whose=("new", "old")):
    ids = np.random.default_rng(1).permutation(rows["id"][differing(rows)].unique())[:questions]
    return rows.assign(label=rows["truth"].where(rows["id"].isin(ids) & rows["model"].isin(whose)))


def gate(rows, *flags, status, command="score"):
    given = save(rows.drop(columns="truth"), "a.jsonl")
    return json.loads(cli(command, given, *flags, "--json", status=status).stdout)


def label_round(rows, budget, *options):
    """Label one round of ``label --baseline`` as people would."""
    found = cli_json("label", "run", "--baseline", "old", "--budget", budget, *options)
    picks = pd.DataFrame(found["picks"]).astype({"id": int})
    truth = picks.merge(rows, on=["id", "model"]).drop_duplicates("sheet_id").set_index("sheet_id")
    for name in found["sheets"]:
        sheet = pd.read_csv(name)
        sheet.assign(label=sheet["id"].map(truth["truth"])).to_csv(name, index=False)
    return picks


def test_a_model_that_fools_the_judges_passes_on_their_word_and_not_on_labels():
    rows = models(loss=0.06, flattery=0.6)
    alone = gate(rows, *WITHIN[:-1], 0.06, status=0)
    assert alone["conclusion"]["headline"].endswith("rests on the judges alone")
    assert alone["baseline"][0]["basis"] == "judges"
    for questions in (1, 10, 100):
        found = gate(with_labels(rows, questions), *WITHIN[:-1], 0.06, status=1)
        (gap,) = found["baseline"]
        assert gap["basis"] == "labels" and gap["lower"] < -0.06 < gap["upper"]
        assert found["conclusion"]["headline"] == "The gate is shut against old"


def test_a_copy_of_the_baseline_passes_and_says_that_it_rests_on_the_judges():
    old = models().query("model == 'old'")
    save(pd.concat([old, old.assign(model="new")]).drop(columns="truth"), "a.jsonl")
    first = cli("score", "a.jsonl", *WITHIN).stdout.strip().splitlines()[0]
    assert first == "The gate passes against old, and rests on the judges alone"


def test_labels_on_one_side_alone_do_not_open_the_gate():
    found = gate(with_labels(models(), 200, ["new"]), *WITHIN, status=1)
    assert "--baseline old" in found["conclusion"]["command"]


def test_labels_that_are_not_paired_count_too():
    rows = models()
    given = rows.groupby("model").sample(600, random_state=0)["truth"]
    (gap,) = gate(rows.assign(label=given), *WITHIN[:-1], 0.06, status=0)["baseline"]
    assert gap["basis"] == "labels" and gap["lower"] < 0 < gap["upper"]


def test_labels_on_one_task_do_not_vouch_for_another():
    honest, fooled = models().assign(task="a"), models(0.15, 1).assign(task="b")
    fooled["question"] += " again"
    (gap,) = gate(pd.concat([with_labels(honest, 250), fooled]), *WITHIN, status=1)["baseline"]
    assert gap["lower"] < -0.075


def test_with_every_label_the_benchmarks_gap_is_exact():
    rows = with_labels(models(loss=0.02, flattery=0.5), 1000)
    (gap,) = gate(rows, *WITHIN, "--target", "benchmark", status=0)["baseline"]
    assert [gap["lower"], gap["estimate"], gap["upper"]] == pytest.approx([-0.02] * 3)


def test_a_round_picks_both_answers_of_a_question_for_one_rater():
    rows, flags = models(), (*WITHIN, "--target", "benchmark")
    gate(rows, *flags, "--out", "run", status=1)
    picks = label_round(rows, 41, "--rater", "ann", "--rater", "bo", "--overlap", 0)
    assert len(picks) == 40 and picks["id"].isin(rows["id"][differing(rows)]).all()
    both = picks.groupby("id").agg(
        {"model": "nunique", "probability": "nunique", "rater": "nunique"}
    )
    assert (both == [2, 1, 1]).all(axis=None)
    assert picks.groupby("id")["model"].first().nunique() == 2, "the order names no model"
    assert (picks["id"] != picks["id"].shift()).sum() == 20, "they come one after the other"


def test_the_labels_that_the_gate_asks_for_decide_it():
    rows, flags = models(), (*WITHIN, "--target", "benchmark")
    gate(rows, *flags, "--out", "run", status=1)
    label_round(rows, 60)
    said = json.loads(cli("score", "run", *flags, "--json", status=1).stdout)["conclusion"]
    assert "That should decide it" in said["next_step"]
    label_round(rows, int(said["command"].split()[-1]))
    cli("score", "run", *flags)
    assert len(log.current(Run.open("run"))) < 300 and rounds.waiting(Run.open("run")).empty


def test_earlier_rounds_on_the_baseline_do_not_blunt_the_test():
    rows = models()
    old, new = (rows[rows["model"] == name].drop(columns="truth") for name in ("old", "new"))
    cli("score", save(old, "old.jsonl"), "--out", "run")
    picks = pd.DataFrame(cli_json("label", "run", "--budget", 100)["picks"]).astype({"id": int})
    given = picks[["sheet_id", "id", "model"]].merge(rows).rename(columns={"truth": "label"})
    given[["sheet_id", "label"]].rename(columns={"sheet_id": "id"}).to_csv(
        Path("run/to-label-1.csv"), index=False
    )
    cli("score", save(new, "new.jsonl"), "--out", "run", "--add")
    label_round(rows, 200)
    (gap,) = cli_json("score", "run", *WITHIN[:-1], 0.04)["baseline"]
    assert gap["lower"] < 0 < gap["upper"]


def test_a_few_labels_do_not_let_through_a_model_that_the_judges_call_worse():
    rows = models(loss=0.1)
    for questions in (0, 1, 5, 20, 100):
        gate(with_labels(rows, questions), *IF_WORSE, status=1)


def test_labels_clear_a_model_that_the_judges_wrong():
    rows = models()
    unfair = (rows["model"] == "new") & differing(rows) & (rows["id"] % 2 == 0)
    rows.loc[unfair, ["verdict:j0", "verdict:j1", "verdict:j2"]] = 0
    assert "judges alone" in gate(rows, *IF_WORSE, status=1)["gate"]["failures"][0]
    gate(with_labels(rows, 60), *IF_WORSE, status=0)


@pytest.mark.parametrize("target", ["population", "benchmark"])
def test_false_alarms_keep_their_level_over_many_candidates(target):
    """Each of these has a gap that would be clear if it were the only one."""
    ids = np.arange(400)
    old = pd.DataFrame({"id": ids, "model": "old", "verdict:j": 1 * (ids >= 40), "truth": 0})
    old["response"] = "One"
    new = old.assign(model="new", response="Two", **{"verdict:j": 1 * ((ids < 40) | (ids >= 104))})
    flags = *IF_WORSE, "--target", target
    gate(pd.concat([old, new]), *flags, status=1)
    gate(pd.concat([old, *(new.assign(model=f"new{n}") for n in range(10))]), *flags, status=0)


def test_ratings_are_tested_in_their_units():
    rows = models(loss=0.06, flattery=0.6)
    numbers = rows.filter(regex="truth|verdict")
    rows = rows.assign(**(2 + 3 * numbers))
    flags = "--scale", "1..5", *WITHIN[:-1]
    (gap,) = gate(with_labels(rows, 150), *flags, 0.18, status=1)["baseline"]
    assert gap["basis"] == "labels" and -0.4 < gap["lower"] < -0.18 < gap["upper"] < 0.05
    gate(with_labels(rows, 150), *flags, 0.4, status=0)


@pytest.mark.parametrize("first", ["new", "old"])
def test_win_rates_are_tested_whichever_model_is_named_first(first):
    rng = np.random.default_rng(0)
    won = rng.permutation(600) < 240
    liked = won | (rng.random(600) < 0.3)
    sides = np.array(["b", "a"] if first == "new" else ["a", "b"])
    pairs = pd.DataFrame({"id": range(600), "model_a": first})
    pairs["model_b"] = "old" if first == "new" else "new"
    save(pairs.assign(judge="j", verdict=sides[1 * liked]), "v.csv")
    save(pairs.assign(label=sides[1 * won])[:300], "l.csv")
    command = "compare", "--verdicts", "v.csv", "--labels", "l.csv", *WITHIN, "--json"
    (gap,) = json.loads(cli(*command, status=1).stdout)["baseline"]
    assert gap["basis"] == "labels" and gap["lower"] < -0.1 < gap["upper"] < 0


@pytest.mark.parametrize("target", ["population", "benchmark"])
def test_the_error_rates_hold_over_five_looks(target):
    worse = [simulation.passes(seed, target, 0.03, 0.2) for seed in range(300)]
    equal = [simulation.passes(seed, target, 0, 0) for seed in range(300)]
    assert np.mean(worse) <= 0.03
    assert np.mean(equal) >= {"population": 0.5, "benchmark": 0.7}[target]


@pytest.mark.parametrize("picked", [True, False])
def test_the_estimate_is_unbiased_however_the_judges_err(picked):
    whole = simulation.simulated(np.random.default_rng(0), 0.05, 0.5, (0.3,) * 3, exactly=True)
    whole = replace(whole, value=np.where(whole.label[:, None] == 0, 1, whole.value))
    tests = [
        list(simulation.looks(whole, np.random.default_rng(seed), picked=picked))[-1]
        for seed in range(200)
    ]
    estimates = np.array([test.estimate for test in tests])
    assert estimates.mean() == pytest.approx(-0.05, abs=3 * estimates.std() / 200**0.5)
    stated = np.mean([test.errors @ test.errors for test in tests]) ** 0.5
    assert stated == pytest.approx(estimates.std(), rel=0.15)


@pytest.mark.parametrize("labels", ["picked", "in the input"])
def test_an_earlier_candidates_labels_do_not_vouch_for_new_answers(labels):
    rows = models(loss=-0.01)
    later = rows[rows["model"] == "new"].copy()
    slick = later.index[~differing(rows)[later.index] & (later["truth"] == 1)][:80]
    later.loc[slick, ["response", "truth"]] = "Slick", 0
    later.loc[slick, later.filter(like="verdict").columns] = 1
    if labels == "picked":
        gate(rows, "--out", "run", status=0)
        label_round(rows, 200)
        again = later.assign(model="newer"), *WITHIN, "--out", "run", "--add"
    else:
        gate(with_labels(rows, 100), "--out", "run", status=0)
        again = pd.concat([rows[rows["model"] == "old"], later]), *WITHIN, "--out", "run"
    (gap,) = gate(*again, status=1)["baseline"]
    assert gap["lower"] < -0.07


def test_labels_on_the_new_model_alone_can_show_it_to_be_worse():
    rows = models(loss=0.19, flattery=0.9)
    gate(rows.assign(label=rows["truth"].where(rows["model"] == "new")), *IF_WORSE, status=1)


def test_a_pass_on_the_judges_word_asks_for_enough_labels_on_the_gap():
    rows = models()
    rows = rows.assign(label=rows["truth"].where(rows["model"] == "old"))
    command = gate(rows, *WITHIN[:-1], 0.06, status=0)["conclusion"]["command"]
    assert "--baseline old" in command and int(command.split()[-1]) >= 40


def test_labels_picked_for_a_gap_do_not_vouch_for_a_models_own_score():
    rows = models()
    lenient = ~differing(rows) & (rows["id"] % 2 == 0)
    rows.loc[lenient, rows.filter(like="verdict").columns] = 1
    gate(rows, "--out", "run", status=0)
    label_round(rows, 200)
    found = cli_json("score", "run", "--method", "strict")
    assert all(row["lower"] < 0.7 for row in found["estimates"])
    assert any("No label could fall on" in text for text in found["warnings"])
