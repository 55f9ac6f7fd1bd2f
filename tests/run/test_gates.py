"""A gate passes only what it has tested, whole."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemble_eval.errors import InputError
from ensemble_eval.judges.calls import GRADE
from ensemble_eval.judging.stored import rebuilt
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.run.missing import MissingRows
from ensemble_eval.run.source import Source
from ensemble_eval.store import JudgeRecord, Run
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
)

JUDGE = "--judge", CONTAINS
ADD = "--out", "run", "--add"
IF_WORSE = "--baseline", "old", "--fail-if-worse"
WITHIN = "--baseline", "old", "--fail-unless-within", 0.05
GATES = pytest.mark.parametrize("gate", [IF_WORSE, WITHIN], ids=["if-worse", "within"])


def shut(*arguments):
    """Why the gate is shut."""
    gate = json.loads(cli(*arguments, "--json", status=1).stdout)["gate"]
    assert not gate["passed"]
    return " ".join(gate["failures"])


def recorded(outcome, failed=0, absent=0):
    """A command on two equal models with 400 questions, the first few of which "new" lacks."""
    table = pd.DataFrame({"id": range(400), "judge": "j", "status": "ok"})
    if outcome == "pairs":
        rival = table.assign(model_a="old", model_b="other", verdict="tie")
        # The two sides take turns at being named first.
        odd = table["id"] % 2 == 1
        own = table.assign(model_a=np.where(odd, "new", "old"), model_b=np.where(odd, "old", "new"))
        own, command = own.assign(verdict="tie"), ["compare"]
    else:
        good, bad = (0.75, 0.25) if outcome == "ratings" else (1, 0)
        table["verdict"] = np.where(table["id"] % 10 == 9, bad, good)
        table = table.assign(on_scale=True) if outcome == "ratings" else table
        own, rival = table.assign(model="new"), table.assign(model="old")
        command = ["score", *["--scale", "0..1"] * (outcome == "ratings")]
    broke = own["id"] < failed
    own = own.assign(verdict=own["verdict"].mask(broke), status=own["status"].mask(broke, "failed"))
    return *command, "--verdicts", save(pd.concat([own[absent:], rival]), "v.csv"), *QUICK


OUTCOMES = pytest.mark.parametrize("outcome", ["scores", "pairs", "ratings"])


@GATES
@OUTCOMES
def test_failed_rows_shut_a_gate_only_if_they_could_change_its_verdict(outcome, gate):
    cli(*recorded(outcome, failed=2), *gate)
    for more in ([], ["--allow-partial"]):
        said = shut(*recorded(outcome, failed=120), *gate, *more)
        assert "a verdict failed on 120 of the 400 questions" in said


@GATES
@OUTCOMES
def test_a_part_of_the_questions_passes_only_on_purpose(outcome, gate):
    cli(*recorded(outcome, absent=2), *gate)
    command = *recorded(outcome, absent=200), *gate
    assert "200 of old's 400 questions" in shut(*command)
    cli(*command, "--allow-partial")


@GATES
def test_the_baselines_failed_rows_count_too(gate):
    table = pd.DataFrame({"id": range(400), "judge": "j", "verdict": [0.0, 1.0] * 200})
    old = table.assign(model="old", status="ok")
    old.loc[:159, ["verdict", "status"]] = np.nan, "failed"
    votes = save(pd.concat([old, table.assign(model="new", status="ok")]), "v.csv")
    assert "At worst its gap is -0.200" in shut("score", "--verdicts", votes, *QUICK, *gate)


@pytest.mark.parametrize("lenient", [[], ["--judge", f"{PLUGINS}:Constant"]])
def test_a_judge_that_fails_on_the_wrong_answers_does_not_let_a_model_through(lenient):
    table = answers(400, old=360, new=240)
    table.loc[(table["model"] == "new") & table["id"].between("240", "359"), "response"] += " Boom"
    command = "score", save(table, "a.jsonl"), "--judge", f"{PLUGINS}:Allergic", *lenient
    assert "new is not tested whole" in shut(*command, *IF_WORSE)


def test_failed_rows_do_not_count_where_both_models_gave_the_answer_or_people_labelled_it():
    old = answers(200, old=200).assign(response=lambda t: t["response"] + " Boom")
    old.loc[100:, "response"] = old["response"].str.removesuffix(" Boom")
    command = "score", "a.jsonl", "--judge", f"{PLUGINS}:Allergic", *IF_WORSE
    save(pd.concat([old, old.assign(model="new")]), "a.jsonl")
    cli(*command, *QUICK)
    both = pd.concat([old, old.assign(model="new", response="So. " + old["response"])])
    save(both, "a.jsonl")
    shut(*command, *QUICK)
    save(both.assign(label=1), "a.jsonl")
    cli(*command)


@GATES
def test_answers_that_were_never_paired_count_in_a_comparison(gate):
    table = answers(400, old=360, new=360)
    command = "compare", "a.jsonl", *JUDGE, *QUICK, *gate
    save(table[:-2], "a.jsonl")
    cli(*command)
    save(table[:-200], "a.jsonl")
    assert "200 of old's 400 questions" in shut(*command, "--out", "run")
    assert "200 of old's 400 questions" in shut("compare", "run", *gate)
    cli(*command, "--allow-partial")
    save(pd.concat([table, table[:400].assign(task="more")]), "a.jsonl")
    assert "new has no answers on 'more'" in shut(*command)
    save(pd.concat([table, table[:400].assign(task="more", model="lost")]), "a.jsonl")
    assert "Nothing here compares 'lost'" in shut(*command, "--allow-partial")


def cut_off(table, rows):
    cut = table.index.isin(rows)
    finish = np.where(cut, "length", "stop")
    return table.assign(response=table["response"].mask(cut, ""), finish_reason=finish)


@pytest.mark.parametrize("command", ["score", "compare"])
@pytest.mark.parametrize("whose", ["old", "new", "both"])
def test_answers_that_were_cut_off_are_no_subset_on_purpose(command, whose):
    table = answers(400, old=280, new=280)
    # The baseline's lost answers could have been right where the other's are wrong, and so on.
    starts = {"old": [280], "new": [400], "both": [0, 400]}[whose]
    for count, more in ((2, []), (120, []), (120, ["--allow-partial"])):
        rows = [start + place for start in starts for place in range(count)]
        words = command, save(cut_off(table, rows), "a.jsonl"), *JUDGE, *QUICK, *WITHIN, *more
        assert cli(*words) if count == 2 else "on 120 of the 400 questions" in shut(*words)


def test_samples_that_were_cut_off_count_until_they_are_supplied():
    old, new = (answers(100, **{name: 100}) for name in ("old", "new"))
    samples = pd.concat([new.assign(repeat=0), new.assign(repeat=1)], ignore_index=True)
    cli("score", save(old, "old.jsonl"), *JUDGE, *QUICK, "--out", "run")
    first = save(cut_off(samples, range(100, 160)).drop(columns="model"), "new.jsonl")
    assert "At worst its gap is -0.300" in shut("score", first, *ADD, *JUDGE, *WITHIN)
    cli("score", save(samples[100:160], "rest.jsonl"), *ADD, *JUDGE, *WITHIN)


def test_a_task_may_be_left_out_on_purpose():
    both = pd.concat([answers(old=10, new=10), answers(old=10).assign(task="more")])
    command = "score", save(both, "a.jsonl"), *JUDGE, *QUICK, *IF_WORSE
    assert "new has no answers on 'more'" in shut(*command)
    cli(*command, "--allow-partial")


@GATES
def test_a_gate_with_no_model_or_no_shared_question_is_shut(gate):
    table = answers(800, old=800, new=800)
    command = "score", "a.jsonl", *JUDGE, *QUICK, *gate, "--allow-partial"
    save(table[:400], "a.jsonl")
    assert "no model to set against old" in shut(*command)
    save(pd.concat([table[:400], table[-400:]]), "a.jsonl")
    assert "400 of old's 400 questions" in shut(*command)


def test_a_gate_is_shut_until_judging_is_whole():
    paid = "--judge", f"{PLUGINS}:Paid"
    cli("score", save(answers(200, old=180), "old.jsonl"), *paid, *QUICK, "--out", "run")
    command = "score", save(answers(200, new=140), "new.jsonl"), *ADD, *paid, *IF_WORSE
    assert "--max-cost stopped" in shut(*command, "--max-cost", 0.03, "--allow-partial")
    assert "--max-cost stopped" in shut("score", "run", *IF_WORSE)
    assert shut(*command) == "Credibly worse than old: new."


def test_a_nameless_candidate_is_not_merged_into_the_baseline(cases_dir):
    folder = cases_dir / "gates/nothing-tested"
    cli("score", folder / "main.jsonl", "--judge", "regex", *QUICK, "--out", "run")
    shut("score", folder / "candidate.jsonl", *ADD, "--baseline", "model", "--fail-if-worse")
    assert raw_scores(cli_json("score", "run")) == {"model": 0.9, "candidate": 0.2}


def test_a_gate_refuses_an_addition_to_the_baseline_alone():
    table = answers(40, old=20)
    cli("score", save(table[:20], "a.jsonl"), *JUDGE, *QUICK, "--out", "run")
    more = "score", save(table[20:], "b.jsonl"), *ADD, *JUDGE
    assert "only add to the baseline" in refusal(*more, *IF_WORSE)
    nameless = save(table[20:].drop(columns="model"), "old.jsonl")
    assert "Rename the file" in refusal("score", nameless, *ADD, *JUDGE)
    assert raw_scores(cli_json("score", "run")) == {"old": 1}
    assert raw_scores(cli_json(*more)) == {"old": 0.5}


def test_files_keep_the_dots_in_their_names():
    cli("score", save(answers(old=10), "a.jsonl"), *JUDGE, *QUICK, "--out", "run")
    for name in ("ckpt-0.5.jsonl", "ckpt-0.7.jsonl.gz", "v1.2.csv", "lr-0.1"):
        cli("score", save(answers(new=12).drop(columns="model"), name), *ADD, *JUDGE)
    assert {*Run.open("run").index()["model"]} == {"old", "ckpt-0.5", "ckpt-0.7", "v1.2", "lr-0.1"}


@pytest.fixture
def passed():
    command = "score", save(answers(old=10, new=10), "a.jsonl"), *JUDGE, *QUICK, *IF_WORSE
    cli(*command, "--out", "run")
    assert verdicts_left() == ["report.html", "summary.md"]
    return command


def verdicts_left():
    return sorted(
        path.name for path in Path("run").iterdir() if b"gate passes" in path.read_bytes()
    )


def test_a_failed_command_leaves_no_verdict_in_the_summary_or_the_report(passed):
    kept = {path: path.read_bytes() for path in map(Path, ["run/summary.md", "run/report.html"])}
    for words in (
        ["absent.jsonl", *ADD, *JUDGE, *IF_WORSE],
        ["a.jsonl", "--out=run", "--fail-if-worse"],
        ["a.jsonl", "--fail-if-wurse", *ADD],
        ["a.jsonl", *ADD, "--level", "7"],
        ["a.jsonl", *ADD, "--baseline"],
        ["run", "--baseline", "nobody", "--fail-if-worse"],
        ["--method", "guess", "run"],
    ):
        for path, content in kept.items():
            path.write_bytes(content)
        cli("score", *words, status=2)
        assert verdicts_left() == [], words
        assert Path("run/summary.md").read_text().startswith("### No result")


def test_a_report_that_cannot_be_written_takes_the_verdict_back(passed, monkeypatch):
    cli(*passed, "--out", "run", "--dry-run"), cli(*passed, "--out", "run", "--help")
    assert len(verdicts_left()) == 2

    def full_disk(*_):
        raise OSError("No space left")

    monkeypatch.setattr("ensemble_eval.views.page.write_page", full_disk)
    assert cli(*passed, "--out", "run", "--json", status=3).stdout == ""
    assert verdicts_left() == []


def test_a_summary_that_is_not_a_runs_is_left_alone():
    Path("notes").mkdir()
    Path("notes/summary.md").write_text("Mine")
    cli("score", "absent.jsonl", "--out", "notes", status=2)
    assert Path("notes/summary.md").read_text() == "Mine"


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        ({"spec": "planted:Judge"}, "is a plug-in"),
        ({"spec": "planted"}, "is a plug-in"),
        (
            {"spec": "openai:m@http://127.0.0.1:1/v1", "options": {"api_key_env": "MY_SECRET"}},
            "api_key_env",
        ),
        ({"spec": "encoder:folder", "options": {"trust_remote_code": True}}, "own code"),
    ],
)
def test_a_stored_run_chooses_no_code_and_no_key(stored, reason):
    cli("score", save(answers(old=10), "a.jsonl"), *JUDGE, *QUICK, "--out", "run")
    database = Run.open("run").database
    database.put("judges", [database.get("judges")[0] | stored])
    Path("planted.py").write_text("open('imported', 'w').close()")
    assert reason in refusal("score", save(answers(new=10), "b.jsonl"), *ADD)
    assert reason in refusal("audit", "run", "--probe")
    cli("score", "run"), cli("audit", "run")
    assert not Path("imported").exists()


def test_the_judges_that_a_refusal_names_are_not_paid_twice():
    cli("score", save(answers(old=10), "a.jsonl"), *JUDGE, *QUICK, "--out", "run")
    command = "score", save(answers(new=12), "b.jsonl"), *ADD
    assert f"--judge {CONTAINS}" in refusal(*command)
    calls(), cli(*command, *JUDGE)
    assert len(calls()) == 2


@pytest.mark.parametrize("seed", range(12))
def test_the_worst_case_is_what_the_worst_verdicts_would_have_given(seed):
    random = np.random.default_rng(seed)
    old = random.random(300) < 0.8
    new = np.r_[random.permutation(old[:30]), old[30:]]
    table = pd.DataFrame({"id": [*range(300)] * 2, "model": np.repeat(["old", "new"], 300)})
    table = table.assign(judge="j", verdict=np.r_[old, new].astype(float), status="ok")
    broke = random.random(600) < seed / 250
    holed = table.assign(
        verdict=table["verdict"].mask(broke), status=table["status"].mask(broke, "failed")
    )
    worst = table.assign(verdict=table["verdict"].mask(broke, 1.0 * (table["model"] == "old")))
    source, completed = (Source.of_tables(votes, None, None) for votes in (holed, worst))
    result = source.calibrate(method="raw")
    (gap,) = judge_gate(source, result, "old").gaps.to_dict("records")
    bound = MissingRows(source, result, allow_partial=False).worst_case(gap)
    (truth,) = judge_gate(completed, completed.calibrate(method="raw"), "old").gaps.itertuples()
    assert bound.estimate == pytest.approx(truth.estimate, abs=0.002)
    # The ends err towards shutting the gate, but for the noise of the draws.
    assert truth.lower - 0.02 < bound.lower < truth.lower + 0.004
    assert truth.upper - 0.02 < bound.upper < truth.upper + 0.004


def test_a_stored_address_gets_no_key_over_plain_http(monkeypatch):
    """Building a judge contacts no server."""
    plain, secure = (
        [JudgeRecord("llm", spec=f"openai:m@{scheme}://judge.invalid/v1")]
        for scheme in ("http", "https")
    )
    assert rebuilt(plain, GRADE)
    monkeypatch.setenv("ENSEMBLE_EVAL_KEY_JUDGE_INVALID", "a-secret")
    assert rebuilt(secure, GRADE)
    with pytest.raises(InputError, match="plain http"):
        rebuilt(plain, GRADE)


@pytest.mark.parametrize(("right", "status"), [(280, 1), (356, 0)])
def test_without_labels_the_judges_own_gap_shuts_the_gate(right, status):
    passed = np.r_[np.arange(400) < 360, np.arange(400) >= 400 - right]
    table = pd.DataFrame({"id": [*range(400)] * 2, "model": np.repeat(["old", "new"], 400)})
    save(table.assign(judge="j", verdict=1 * passed), "v.csv")
    command = "score", "--verdicts", "v.csv", "--baseline", "old", "--fail-if-worse"
    assert ("judges alone" in " ".join(cli(*command, status=status).stderr.split())) == status


@pytest.mark.parametrize(("unanswered", "status"), [(2, 0), (120, 1)])
def test_battles_that_a_model_did_not_answer_count_against_a_gate(unanswered, status):
    asked = [[{"role": "user", "content": f"Question {n}"}] for n in range(400)]
    old, new = ([[*x, {"role": "assistant", "content": text}] for x in asked] for text in "AB")
    battles = pd.DataFrame({"id": range(400), "model_a": "old", "model_b": "new"})
    votes = battles.assign(judge="j", verdict="tie")[unanswered:]
    battles = battles.assign(
        conversation_a=old, conversation_b=asked[:unanswered] + new[unanswered:]
    )
    command = "compare", save(battles, "a.jsonl"), "--verdicts", save(votes, "v.csv"), *QUICK
    cli(*command, *WITHIN, status=status)
