"""A run that grows with --add, and the gates that guard it."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from ensemble_eval.labels.log import current
from ensemble_eval.store import Run
from tests.run.support import (
    CONTAINS,
    PLUGINS,
    QUICK,
    answers,
    calls,
    cli,
    cli_json,
    raw_scores,
    refusal,
    save,
    truth,
    warned,
)

FIRST = (*QUICK, "--judge", CONTAINS, "--out", "run")
ADD = ("--judge", CONTAINS, "--out", "run", "--add")
KEYS = ["task", "id", "model"]


def week(name, right, questions=20):
    return save(answers(questions, **{name: right}), f"{name}.jsonl")


def test_adding_keeps_models_verdicts_labels_and_settings_without_their_files():
    first = answers(one=10)
    recorded = save(first[KEYS].assign(judge="gpt", verdict=1), "v.csv")
    old = save(first.assign(label=truth(first)), "one.jsonl")
    cli("score", old, "--verdicts", recorded, "--level", 0.8, *FIRST)
    old.unlink(), recorded.unlink(), calls()
    document = cli_json("score", week("two", 14), *ADD)
    assert len(calls()) == 4
    assert (document["level"], document["judges"]) == (0.8, ["contains", "gpt"])
    assert raw_scores(document) == {"one": 0.75, "two": 0.7}
    assert len(current(Run.open("run"))) == 20
    assert cli_json("score", "two.jsonl", *ADD)["estimates"] == document["estimates"]


def test_a_file_of_verdicts_may_grow_with_the_run():
    votes = answers(one=10, two=5).pipe(lambda t: t[KEYS].assign(judge="gpt", verdict=truth(t)))
    cli("score", week("one", 10), "--verdicts", save(votes[:20], "v.csv"), *QUICK, "--out", "run")
    document = cli_json("score", week("two", 5), "--verdicts", save(votes, "v.csv"), *ADD)
    assert raw_scores(document) == {"one": 0.5, "two": 0.25}


def test_a_harnesss_scores_are_kept_for_the_earlier_models():
    for name, score in (("one", 1), ("two", 0)):
        log = save(answers(**{name: 10}).assign(**{"verdict:harness:acc": score}), "log.jsonl")
        document = cli_json("score", log, *FIRST, "--add")
    assert {row["model"]: row["score"] for row in document["harness"]} == {"one": 1, "two": 0}


def test_a_nameless_file_is_a_new_model_unless_its_questions_are_new():
    table = answers(30, one=10).drop(columns="model")
    cli("score", save(table[:20], "first.jsonl"), *FIRST)
    for _ in range(2):
        assert raw_scores(cli_json("score", save(table[20:], "rest.jsonl"), *ADD)) == {
            "model": 1 / 3
        }
    document = cli_json("score", save(table, "week2.jsonl"), *ADD)
    assert raw_scores(document) == {"model": 1 / 3, "week2": 1 / 3}


def test_adding_never_replaces_an_answer():
    cli("score", week("one", 10), *FIRST)
    assert "already holds another text for 5 rows" in refusal("score", week("one", 15), *ADD)
    assert raw_scores(cli_json("score", "run")) == {"one": 0.5}
    assert "--out RUN" in refusal("score", "one.jsonl", "--add")


def test_an_interrupted_add_loses_nothing_and_is_still_gated(monkeypatch):
    options = "--judge", f"{PLUGINS}:Streaming", "--out", "run"
    cli("score", week("one", 20), *QUICK, *options)
    command = "score", week("two", 0), *options, "--add", "--baseline", "one", "--fail-if-worse"
    monkeypatch.setenv("STREAM_LIMIT", "7")
    cli(*command, status=130)
    monkeypatch.delenv("STREAM_LIMIT"), calls()
    cli(*command, status=1)
    assert len(calls()) == 13 and raw_scores(cli_json("score", "run")) == {"one": 1, "two": 0}


def test_the_gates_look_only_at_the_added_models_and_are_not_stored():
    cli("score", save(answers(400, good=300, bad=100), "a.jsonl"), *FIRST)
    gates = "--baseline", "good", "--fail-if-worse", "--fail-unless-within", 0.02
    document = cli_json("score", week("next", 300, 400), *ADD, *gates)
    assert [gap["model"] for gap in document["baseline"]] == ["next"] and document["gate"]["passed"]
    assert "bad is worse" in cli("score", "run", *gates, status=1).stderr
    assert "gate" not in cli_json("score", "run")


def test_thin_evidence_shuts_only_the_gate_that_asks_for_evidence():
    command = "score", week("old", 15), week("new", 12), *FIRST, "--baseline", "old"
    cli(*command, "--fail-if-worse")
    message = cli(*command, "--fail-unless-within", 0.02, status=1).stderr
    assert "new is undecided" in message and "times as many questions" in message
    alone = "score", "old.jsonl", *FIRST, "--baseline", "old", "--fail-unless-within", 0.02
    assert "no model to set against" in cli(*alone, status=1).stderr


def test_an_undecided_gate_says_which_labels_decide_it_and_they_do():
    old = answers(200, old=150)
    new = old.assign(
        model="new", response=old["response"].mask(old.index % 5 == 0, "So. " + old["response"])
    )
    options = "--judge", f"{PLUGINS}:Unsure", "--target", "benchmark", "--out", "run"
    gate = "--baseline", "old", "--fail-unless-within", 0.005
    message = cli("score", save(pd.concat([old, new]), "a.jsonl"), *options, *gate, status=1).stderr
    assert "80 unlabelled answers that could separate old from new" in message
    cli(*shlex.split(re.search("ensemble-eval (label .*)", message)[1]))
    sheet = pd.read_csv("run/to-label-1.csv", dtype=str)
    assert (sheet["references"].astype(int) % 5 == 0).mean() > 0.8
    sheet["label"] = [int(row.references in row.response) for row in sheet.itertuples()]
    sheet.to_csv("run/to-label-1.csv")
    cli("score", "run", *gate)


@pytest.mark.parametrize("drifted", [False, True])
def test_new_labels_can_show_that_the_judges_have_drifted(drifted):
    old, new = answers(80, one=60), answers(80, two=70)
    cli("score", save(old.assign(label=truth(old)), "one.jsonl"), *FIRST)
    new = new.assign(response="So. " + new["response"], label=truth(new))
    new.loc[:24, "label"] = int(not drifted)
    document = cli_json("score", save(new, "two.jsonl"), *ADD)
    assert warned(document, "drifted", "pass wrongly 31%", "'two'") == drifted


def test_the_report_and_the_summary_show_what_changed():
    cli("score", week("z-first", 15), *FIRST)
    new = answers(**{"<b>@all|": 13})
    new.loc[19, "response"] = "Final answer: 1019"
    cli(
        "score",
        save(new, "new.jsonl"),
        *ADD,
        "--baseline",
        "z-first",
        "--fail-unless-within",
        0.01,
        status=1,
    )
    page = (
        Path("run/report.html").read_text("utf-8").split('id="changes"')[1].split("</section>")[0]
    )
    assert page.index("z-first") < page.index("&lt;b&gt;@all|") and "<b>" not in page
    fails, passes = page.split("Newly passes 1 question")
    assert re.findall(r"What is (\d+)", fails) == ["13", "14"] and "What is 19" in passes
    summary = Path("run/summary.md").read_text("utf-8")
    assert summary.startswith("### The gate is shut") and "newly fails 2 questions" in summary
    assert "<b>" not in summary and "\\@all\\|" in summary
