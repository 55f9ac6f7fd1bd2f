"""Inputs that are easily misread into a confident wrong figure, each with its right value."""

import re
import shlex
import shutil

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.labels import log, rounds
from ensemble_eval.store import Run
from tests.run.support import (
    CONTAINS,
    QUICK,
    calls,
    cli,
    cli_json,
    raw_scores,
    refusal,
    save,
    warned,
)

RULES = (*QUICK, "--judge", "regex", "--judge", "extractor")


@pytest.fixture
def case(cases_dir):
    return lambda name: cases_dir / "misread" / name


def figures(document, *names):
    return [tuple(row[name] for name in names) for row in document["estimates"]]


def suggestions(message):
    found = re.findall(r"--columns (\S+?)[.,;]?(?: |$)", " ".join(message.split()))
    return [shlex.split(text)[0] for text in found if "NAME" not in text]


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("ragas-totals-row.csv", [(10, 1)]),
        ("evalscope-several-metrics.jsonl", [(4, 3 / 4)]),
        ("promptfoo-grader-outage.json", [(20, 1)]),
        ("deepeval-score-only.json", [(3, 1)]),
        ("openai-batch-cut", [(2, 1)]),
        ("inspect-cancelled", [(100, 1)]),
        ("lm-eval-revisions", [(4, 1), (4, 0)]),
        ("lm-eval-results-with-samples.json", [(3, 2 / 3), (3, 2 / 3)]),
        ("openai-evals-events.jsonl", [(3, 2 / 3)]),
        ("mlflow-eval_results_table.json", [(3, 2 / 3)]),
        ("results-grouped-by-key.json", [(6, 4 / 6)]),
    ],
)
def test_the_answers_and_their_score(case, name, right):
    judges = QUICK if name.startswith("promptfoo") else RULES
    found = figures(cli_json("score", case(name), *judges), "answers", "raw")
    assert found == [pytest.approx(row) for row in right]


@pytest.mark.parametrize("name", ["lm-eval-prose-yes-no", "lm-eval-numbered-sorted-list"])
def test_right_answers_in_another_form_than_the_harness_asks_for(case, name):
    document = cli_json("score", case(name), *QUICK)
    assert figures(document, "raw") == [(0.8,)]
    assert [(row["score"], row["wrongly_failed"]) for row in document["harness"]] == [(0, 8)]


def test_a_harness_that_fails_the_format_does_not_outvote_a_judge(case):
    answers = ee.read_answers(case("lm-eval-numbered-sorted-list"))
    answers["response"] = [
        f"{text}\n{reference[0] * (number < 8)}"
        for number, (text, reference) in enumerate(answers[["response", "references"]].to_numpy())
    ]
    verdicts = ee.judge(answers, [CONTAINS], out="run")
    assert set(verdicts.query("judge != 'contains'")["status"]) == {"abstained"}
    document = cli_json("score", "run", *QUICK)
    assert figures(document, "raw") == [(0.8,)]
    assert [(row["score"], row["wrongly_failed"]) for row in document["harness"]] == [(0, 8)]
    alone = cli_json("score", "--verdicts", case("lm-eval-numbered-sorted-list"), *QUICK)
    assert figures(alone, "raw") == [(0,)]


def test_failures_on_format_alone_give_no_score(case):
    command = "score", case("lm-eval-prose-yes-no"), "--judge", "regex:Verdict: (\\w+)"
    assert "No judge cast a vote" in refusal(*command)


def test_no_label_is_shared_between_other_choices(case):
    document = cli_json("score", case("choices-without-reference.jsonl"), *QUICK)
    assert figures(document, "model", "labels", "raw") == [("original", 40, 1), ("shuffled", 0, 0)]


def test_each_image_is_a_question(case):
    path = case("images-without-ids.csv")
    assert ee.read_answers(path)["id"].nunique() == 300
    (row,) = cli_json("score", path)["estimates"]
    assert row["labels"] == 3 and row["lower"] < 0.62 < row["upper"] < 1


def labels_counted(**columns):
    table = pd.DataFrame({"question": "Is it red?", "response": "Yes", "label": [1, None, None]})
    path = save(table.assign(**{"verdict:mine": 1}, **columns), "a.jsonl")
    return cli_json("score", path, *QUICK)["estimates"][0]["labels"]


def test_a_label_is_shared_across_timing_and_cost_and_no_other_column():
    assert labels_counted(latency=[1, 2, 3], cost=[0.1, 0.2, 0.3], judge_reason=[*"abc"]) == 3
    assert labels_counted(scene=["porch", "barn", "dock"]) == 1
    assert labels_counted(review=["A fine film", "A dull film", "No film"]) == 1
    assert labels_counted(review=["I agree", None, None]) == 3
    assert labels_counted(generated_image=["a.png", "b.png", "c.png"]) == 1


def test_a_label_stays_with_its_image():
    table = pd.DataFrame(
        {"id": [1, 2], "image": ["a.png", "b.png"], "response": "3", "reference": "3"}
    )
    labels = save(pd.DataFrame({"id": [1], "label": [0]}), "labels.csv")

    def labelled(table, *options):
        cli("score", save(table, "a.csv"), *QUICK, "--judge", CONTAINS, "--out", "run", *options)
        return log.current(Run.open("run"))["id"].tolist()

    assert labelled(table, "--labels", labels) == ["1"]
    assert labelled(table.assign(image=["b.png", "a.png"])) == ["2"]
    assert labelled(table.assign(image=["c.png", "d.png"])) == []
    assert labelled(table) == labelled(table.drop(columns="image")) == ["1"]
    assert calls() == ["3"]


def test_a_rater_is_told_which_image_it_is(case):
    cli("score", case("images-without-ids.csv"), *QUICK, "--out", "run")
    cli("label", "run", "--budget", "3", "--sheet", "sheet.csv")
    assert pd.read_csv("sheet.csv")["context"].str.fullmatch(r"image: img\d+\.png").sum() == 3
    assert len(rounds.waiting(Run.open("run"))) == 3


@pytest.mark.parametrize("release", ["release-1", "release-2"])
def test_stored_runs_with_images_keep_their_labels_and_verdicts(cases_dir, release):
    stored = cases_dir / "stored-attachments"
    shutil.copytree(stored / release, "run")
    right = {"img1.png": 0, "img2.png": 1, "img4.png": 0, "photo0.jpg": 1, "photo1.jpg": 0}
    again = stored / "no-ids.csv", stored / "ids.csv", "--out", "run", "--judge", CONTAINS, *QUICK
    for command in (["run"], again, [*again, "--labels", "run/labels.csv"]):
        assert figures(cli_json("score", *command), "labels", "raw") == [(3, 0.5), (2, 1)]
        run = Run.open("run")
        assert dict(log.current(run).merge(run.rows())[["image", "label"]].to_numpy()) == right
    assert calls() == []


def test_a_copy_of_the_response_is_no_reference(case):
    message = refusal("score", case("answer-copies-prediction.csv"), "--judge", "regex")
    assert "no references" in message and "copy of 'prediction'" in message
    assert not suggestions(message)


def test_a_stray_byte_is_refused_with_its_line(case):
    assert "line 11: the byte 0x92" in refusal("score", case("stray-byte.csv"), *RULES)


def test_there_is_no_score_while_the_judges_cannot_read_the_answers(case):
    command = "score", case("one-vote-in-forty.jsonl"), "--judge", "regex"
    document = cli_json(*command)
    said = document["conclusion"]
    assert said["headline"].startswith("No score") and "%" not in said["headline"] + said["lead"]
    assert [row["share"] for row in document["judged"]] == [1 / 40]
    assert re.search(r" judged .*\n.*\nmodel +0\.000 .* 2% ", cli(*command, *QUICK).stdout)


def test_a_column_of_ones_own_verdicts_is_a_judge_like_any_other(case):
    document = cli_json("score", case("own-verdict-column.jsonl"), *QUICK, "--out", "run")
    assert figures(document, "raw") == [(0.7,)] and "harness" not in document
    assert [(one.name, one.source) for one in Run.open("run").judges] == [("mine", "recorded")]


def test_metrics_in_which_higher_is_worse_do_not_vote(case):
    verdicts = ee.read_verdicts(case("evalscope-several-metrics.jsonl"))
    assert verdicts.groupby("judge")["verdict"].mean().to_dict() == {"evalscope:is_correct": 0.75}


@pytest.mark.parametrize(
    ("name", "votes", "missing"),
    [
        ("promptfoo-grader-outage.json", 20, "20 verdicts"),
        ("deepeval-nan-score.json", 2, "1 verdict"),
    ],
)
def test_a_graders_failure_is_missing(case, name, votes, missing):
    document = cli_json("score", "--verdicts", case(name), *QUICK)
    assert figures(document, "answers", "raw") == [(votes, 1)]
    assert warned(document, missing, "grader failed")


def test_replies_that_were_cut_off_or_filtered_are_reported(case):
    document = cli_json("score", case("openai-batch-cut"), *QUICK, "--judge", CONTAINS)
    assert calls() == ["Paris"]
    assert warned(document, "2 answers cut off") and warned(document, "1 answer", "filter")


def test_a_cancelled_log_is_warned_of(case):
    folder = case("inspect-cancelled")
    for path, answers in ((folder, 100), (next(folder.glob("*_b.eval")), 7)):
        document = cli_json("score", "--verdicts", path, *QUICK)
        assert figures(document, "answers") == [(answers,)] and warned(document, "cancelled")


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("inspect-task-args", {"openai/m (prompt=plain)": 1, "openai/m (prompt=cot)": 0}),
        (
            "lm-eval-revisions",
            {f"EleutherAI/pythia (revision=step{n}000)": 2 - n for n in (1, 2)},
        ),
    ],
)
def test_runs_that_differ_in_their_arguments_are_two_models(case, name, right):
    files = [path for path in case(name).rglob("*") if path.suffix in (".eval", ".jsonl")]
    assert raw_scores(cli_json("score", "--verdicts", case(name), *QUICK)) == right
    assert set(ee.read_answers(files)["model"]) == set(right)


def test_label_studio_ratings(case):
    labels = ee.read_labels(case("label-studio-rating.json"), scale=(1, 5))
    assert labels["label"].tolist() == [4] * 5


def test_labels_in_words(case):
    labels = ee.read_answers(case("worded-human-labels.jsonl"))["label"]
    assert labels.tolist() == [1, 0, 1, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "right", "count"),
    [
        ("one-key-per-line.jsonl", {"model": 2 / 3}, 1),
        ("human-grades-column-per-model.csv", {"Before": 4 / 8, "After": 6 / 8}, 2),
        ("verdict-column-no-reference.jsonl", {"model": 3 / 4}, 2),
    ],
)
def test_each_suggestion_of_a_refusal_gives_the_right_figure(case, name, right, count):
    suggested = suggestions(refusal("score", case(name)))
    assert len(suggested) == count
    for columns in suggested:
        by_people = re.match(r"label=\w", columns)
        document = cli_json(
            "score", case(name), "--columns", columns, *(() if by_people else QUICK)
        )
        assert dict(figures(document, "model", "estimate")) == pytest.approx(right, abs=0.005)


@pytest.mark.parametrize(
    ("beside", "count"),
    [
        ({"cached": False, "stream": True, "is_correct": [1, 1, 1, 0]}, 2),
        ({"human_label": ["Good", "Good", "Fully correct ✅", "Bad"]}, 1),
        ({"answer": [*"4445"], "truth": [*"4444"]}, 1),
        ({"key_fact": "x", "wrong_answer": "5", "run": [{"groundTruth": "4"}] * 4}, 1),
    ],
)
def test_each_suggestion_for_answers_with_no_references_is_right(beside, count):
    table = pd.DataFrame({"id": range(4), "response": [f"It is {n}." for n in "4445"]} | beside)
    path = save(table, "a.jsonl")
    suggested = suggestions(refusal("score", path))
    assert len(suggested) == count
    for columns in suggested:
        method = () if columns.startswith("label=") else QUICK
        document = cli_json("score", path, "--columns", columns, *method)
        assert figures(document, "estimate") == [pytest.approx((0.75,), abs=0.005)]


def test_labels_that_all_lie_at_the_foot_of_their_scale_are_warned_of(case):
    with pytest.warns(ee.EnsembleEvalWarning, match=r"--scale 1\.\.[45]"):
        ee.read_labels(case("label-studio-rating.json"), scale=(0, 100))


def test_a_label_is_kept_where_the_judge_that_saw_it_does_not_vote():
    class Unread:
        name, version = "unread", "1"

        def judge(self, items):
            return [ee.Verdict(None if item.response == "ano" else 1.0) for item in items]

        def trained_on(self, items):
            return [True] * len(items)

    table = pd.DataFrame({"id": [1, 2], "response": ["ano", "yes"], "reference": "x", "label": 1})
    ee.judge(table, [Unread()], out="run")
    assert log.current(Run.open("run"))["trained_on"].tolist() == [False, True]
