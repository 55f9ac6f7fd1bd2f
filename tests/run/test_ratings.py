"""Runs of ratings through the commands: scales, criteria, rubrics, growth and the gate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from tests.conftest import ROOT
from tests.run.support import PLUGINS, QUICK, calls, cli, cli_json, refusal, save, warned

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")

EXAMPLE = ROOT / "ensemble_eval/example/rubric"
RATER = "--judge", f"{PLUGINS}:Rater"
TWO = "--scale", "tone=1..5", "--scale", "depth=1..5"


def said(questions=40, **models):
    """Answers that state their own ratings, which are the model's mean, less or plus one."""
    rows = [
        {
            "id": f"{number:02}",
            "model": model,
            "question": f"Question {number}",
            "half": "ab"[number % 2],
            "response": json.dumps(
                {"by": model} | {name: mean + (-1) ** number for name, mean in means.items()}
            ),
        }
        for model, means in models.items()
        for number in range(questions)
    ]
    return pd.DataFrame(rows)


def labels_of(table):
    ratings = pd.DataFrame(map(json.loads, table["response"]), table.index).drop(columns="by")
    return table[["id", "model"]].join(ratings)


def traded():
    """A new model with a better tone and less depth, and every answer labelled."""
    table = said(old={"tone": 2, "depth": 4}, new={"tone": 4, "depth": 3})
    files = save(table, "a.jsonl"), "--labels", save(labels_of(table), "labels.csv")
    return "score", *files, *RATER, "--target", "benchmark", "--baseline", "old"


def figures(rows, column="estimate"):
    return {(row["criterion"], row["model"]): row[column] for row in rows}


def test_labels_correct_a_kind_judge_in_every_slice():
    table = said(200, one={"tone": 2}, two={"tone": 3})
    truth = labels_of(table)
    kind = truth[["id", "model"]].assign(judge="kind", verdict=np.where(truth["tone"] > 2, 5, 4))
    labels = truth[truth["id"].astype(int) < 30].rename(columns={"tone": "rating"})
    document = cli_json(
        *("score", save(table, "a.jsonl"), "--verdicts", save(kind, "v.csv")),
        *("--labels", save(labels, "l.csv"), "--scale", "1..5", "--by", "half"),
    )
    assert [row["raw"] for row in document["estimates"]] == [4.5, 4.5]
    assert [row["estimate"] for row in document["estimates"]] == pytest.approx([2, 3], abs=0.15)
    slices = {(row["model"], row["half"]): row["estimate"] for row in document["slices"]}
    expected = {("one", "a"): 3, ("one", "b"): 1, ("two", "a"): 4, ("two", "b"): 2}
    assert slices == pytest.approx(expected, abs=0.25)


def test_the_gate_tests_each_criterion_in_its_own_units():
    command = *traded(), *TWO, *QUICK
    shut = cli(*command, "--fail-if-worse", "--json", status=1)
    gaps = json.loads(shut.stdout)["baseline"]
    assert figures(gaps) == pytest.approx({("tone", "new"): 2, ("depth", "new"): -1})
    assert "new on depth" in shut.stderr and "tone" not in shut.stderr.splitlines()[-1]
    within = "--fail-unless-within"
    assert "new is worse on depth" in cli(*command, within, 0.5, status=1).stderr
    cli(*command, within, 0, within, "Depth=1.5", "--json")
    cli(*command, within, "tone=0.1", "--json")
    assert "'wit'" in refusal(*command, within, "wit=1")
    calls()
    assert "1..5" in refusal(*command, within, 4) and not calls()


def test_criteria_are_averaged_only_on_request_and_on_one_scale():
    command = *traded(), *TWO, "--out", "run"
    document = cli_json(*command, "--average-criteria", "--fail-if-worse")
    assert figures(document["estimates"])["average", "new"] == pytest.approx(3.5)
    assert figures(document["baseline"]) == pytest.approx({("average", "new"): 0.5})
    assert "average" in set(ee.calibrate("run", method="raw").estimates["criterion"])
    assert "average" not in set(ee.calibrate("run", average_criteria=False).ranks["criterion"])
    assert len(cli_json("score", "run", "--no-average-criteria", *QUICK)["estimates"]) == 4
    calls()
    mixed = *traded(), "--scale", "tone=1..5,depth=0..5", "--average-criteria"
    assert "different scales" in refusal(*mixed) and not calls()
    assert "--scale" in refusal("score", "a.jsonl", *RATER, "--average-criteria")


def test_an_undecided_average_counts_each_question_once():
    table = labels_of(said(old={"tone": 3, "depth": 3}, new={"tone": 3, "depth": 3}))
    table.loc[table["model"] == "new", ["tone", "depth"]] = 3
    labels = "--labels", save(table, "l.csv"), "--verdicts", save(table, "v.csv"), *TWO
    gate = "--average-criteria", "--baseline", "old", "--fail-unless-within", 0.01
    failure = cli("score", *labels, *gate, "--json", status=1).stderr.splitlines()[-1]
    assert "new is undecided on average" in failure and "these 40 questions" in failure


def test_a_model_that_lacks_a_criterion_does_not_pass_the_gate():
    table = labels_of(said(old={"tone": 2, "depth": 2}, new={"tone": 4, "depth": 4}))
    table = table.melt(["id", "model"], var_name="criterion", value_name="verdict")
    crashed = (table["model"] == "new") & (table["criterion"] == "depth")
    gate = "--scale", "1..5", "--baseline", "old", *QUICK
    failed = table.assign(verdict=table["verdict"].mask(crashed))
    for rest, flag in ((table[~crashed], "--fail-unless-within=1"), (failed, "--fail-if-worse")):
        command = "score", "--verdicts", save(rest.assign(judge="j"), "v.csv"), *gate, flag
        assert "new lacks a figure on depth" in cli(*command, status=1).stderr


def test_a_rated_run_grows_and_its_report_and_summary_say_what_changed():
    first = save(said(old={"tone": 2, "depth": 4}), "old.jsonl")
    cli("score", first, *RATER, *TWO, "--out", "run")
    calls()
    new = save(said(new={"tone": 4, "depth": 2}).drop(columns="model"), "new.jsonl")
    gate = "--baseline", "old", "--fail-if-worse"
    cli("score", new, *RATER, "--out", "run", "--add", *gate, status=1)
    assert len(calls()) == 80
    summary = Path("run/summary.md").read_text("utf-8")
    assert summary.startswith("### The gate is shut")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in summary.splitlines()]
    assert [(row[1], row[-1]) for row in rows if row[:1] == ["new"]] == [
        ("tone", "unclear"),
        ("depth", "judged worse"),
    ]
    assert "for depth, new falls on 40 questions and rises on 0" in summary
    page = Path("run/report.html").read_text("utf-8")
    assert "Scores for tone in the order added" in page and "Rises on 40 questions" in page


def test_rewording_a_criterion_rates_only_that_one_again():
    rubric = "[[criterion]]\nname = 'tone'\nscale = '1..5'\ndescription = '{}'\n"
    rubric += "[[criterion]]\nname = 'depth'\nscale = [1, 5]\n"
    answers = save(said(4, one={"tone": 2, "depth": 4}), "a.jsonl")
    for description, asked in (("Kind?", 8), ("Kind?", 0), ("Polite?", 4)):
        Path("panel.toml").write_text(rubric.format(description))
        document = cli_json("score", answers, *RATER, "--panel", "panel.toml", "--out", "run")
        assert len(calls()) == asked
    assert figures(document["estimates"], "raw") == {("tone", "one"): 2, ("depth", "one"): 4}
    assert {row["basis"] for row in document["estimates"]} == {"unchecked"}
    assert "rubric has changed" in refusal("score", "run", "--scale", "tone=1..3")


def test_another_scale_for_stored_labels_is_not_taken_in_silence():
    labels = labels_of(said(8, one={"tone": 2}))
    verdicts = save(labels[["id", "model"]].assign(judge="kind", verdict=4), "verdicts.csv")
    files = "--verdicts", verdicts, "--labels", save(labels, "labels.csv")
    cli("score", *files, "--scale", "tone=1..5", "--method", "raw", "--out", "run")
    assert not warned(cli_json("score", "run", "--scale", "tone=1..5"), "were given on")
    assert warned(cli_json("score", "run", "--scale", "tone=1..10"), "were given on the scale 1..5")


def test_with_no_labels_and_no_judge_on_the_scale_there_is_no_estimate():
    bleu = pd.DataFrame({"id": list("abab"), "model": list("xxyy"), "bleu": [0.1, 0.3, 0.5, 0.7]})
    command = "score", "--verdicts", save(bleu, "v.csv"), "--scale", "1..5"
    document = cli_json(*command)
    assert [row["estimate"] for row in document["estimates"]] == [None, None]
    assert [row["score"] for row in document["judge_scores"]] == pytest.approx([0.2, 0.6])
    assert "0.600" in cli(*command).stdout
    cli(*command, "--baseline", "x", "--fail-unless-within", 1, status=1)


def test_mt_benchs_grades_are_the_unchecked_figure(cases_dir):
    document = cli_json("score", cases_dir / "logs/mt-bench-single.jsonl", "--scale", "1..10")
    assert figures(document["estimates"], "raw") == {("rating", "a"): 8, ("rating", "b"): 6}
    assert warned(document, "1 grade failed")


@pytest.mark.parametrize("method", ["dawid-skene", "bwrs"])
def test_the_binary_methods_refuse_before_any_judge_runs(method):
    message = refusal(*traded(), *TWO, "--method", method)
    assert "right for wrong" in message and "anchored" in message and not calls()


def test_bad_labels_are_refused_before_any_judge_runs():
    answers = save(said(3, one={"tone": 2}).assign(label=[1, 7, 3]), "a.csv")
    assert "--scale 1..7" in refusal("score", answers, *RATER)
    assert "line 3" in refusal("score", answers, *RATER, "--scale", "1..5")
    assert not calls()


def test_the_bundled_rubric_run_is_marked_as_model_labelled():
    document = cli_json(
        *("score", EXAMPLE / "answers.jsonl", "--panel", EXAMPLE / "panel.toml"),
        *("--verdicts", EXAMPLE / "verdicts.csv", "--labels", EXAMPLE / "labels.csv"),
    )
    assert [row["basis"] for row in document["estimates"]] == ["labels"] * 6
    concision = figures(document["estimates"])
    assert concision["concision", "smol-360m"] < 2 < concision["concision", "smol-360m-strict"]
    assert set(pd.read_csv(EXAMPLE / "labels.csv")["label_source"]) == {"model"}
