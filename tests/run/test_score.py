"""``ensemble-eval score`` as a user meets it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.cli import console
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
)

SCORE = ("score", "answers.jsonl", *QUICK)
KEYS = ["task", "id", "model"]


@pytest.fixture(autouse=True)
def _answers(_own_folder):
    save(answers(), "answers.jsonl")


def test_help_loads_no_heavy_library():
    code = (
        "import sys\nfrom ensemble_eval.cli.app import app\n"
        "for command in ([], ['score'], ['label']):\n"
        "    app([*command, '--help'], standalone_mode=False)\n"
        "heavy = {'jax', 'torch', 'onnxruntime', 'pandas', 'numpy'} & set(sys.modules)\n"
        "assert not heavy, heavy"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--max-cost" in done.stdout


def test_the_table_shows_scores_ranks_gaps_and_each_judge():
    shown = cli(*SCORE, "--judge", "regex", "--judge", CONTAINS, "--full").stdout
    header, strong = (
        next(line.split() for line in shown.splitlines() if line.startswith(word))
        for word in ("model ", "strong  ")
    )
    assert {"model", "raw", "answers", "labels", "rank", "regex", "contains"} <= set(header)
    assert strong[:2] == ["strong", "0.800"]
    assert strong[-2:] == ["0.800", "0.800"]
    assert "The gap, paired by question" in shown


def test_a_score_from_few_votes_says_so():
    shown = cli(*SCORE, "--judge", f"{PLUGINS}:Unsure", "--full").stdout
    assert shown.count("(15) 0.") == 2
    assert "A count in brackets" in " ".join(shown.split())


def test_a_narrow_terminal_cuts_no_figure(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(console.out, "width", 80)
    table = answers(**{"an-organisation/" * 4: 16, "weak": 8})
    votes = table[KEYS].assign(**{f"judge-{number}": truth(table) for number in range(9)})
    shown = cli("score", *QUICK, "--verdicts", save(votes, "votes.csv"), "--full").stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert len(re.findall(r"\[0\.\d{3}, 0\.\d{3}\] +20 +0", shown)) == 2
    assert re.search(r"judge-8 +0.800 +0.400", shown)


def test_out_writes_the_report():
    assert "report.html" in cli(*SCORE, "--judge", "regex", "--out", "run").stderr
    assert "strong" in Path("run/report.html").read_text(encoding="utf-8")


def test_what_a_judge_prints_below_python_stays_out_of_the_json():
    Path("noisy.py").write_text(f"import os\nos.write(1, b'engine up')\nfrom {PLUGINS} import *")
    command = [sys.executable, "-m", "ensemble_eval", *SCORE, "--judge", "noisy:Chatty", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["judges"] == ["contains"]
    assert "engine up" in done.stderr


def test_names_are_shown_as_text():
    save(answers(**{"[bold red]x[/]": 5, "\x1b[2J:smile:": 9}), "answers.jsonl")
    shown = cli(*SCORE, "--judge", "regex").stdout
    assert "[bold red]x[/]" in shown
    assert "[2J:smile:" in shown
    assert "\x1b" not in shown


def test_json_is_alone_on_standard_output():
    result = cli(*SCORE, "--judge", f"{PLUGINS}:Chatty", "--json")
    assert result.stdout.startswith("{")
    assert "loading my model" in result.stderr


@pytest.mark.filterwarnings("ignore::ensemble_eval.errors.EnsembleEvalWarning")
@pytest.mark.parametrize("recorded", [False, True])
def test_json_has_the_figures_of_the_python_interface(recorded):
    table = answers(40, strong=33, weak=15)
    table["label"] = pd.Series(truth(table)).where(table.index % 4 == 0)
    save(table, "answers.jsonl")
    read = ee.read_answers("answers.jsonl")
    verdicts = ee.judge(read, ["regex", f"{PLUGINS}:Unsure"])
    options = ("--judge", "regex", "--judge", f"{PLUGINS}:Unsure")
    if recorded:
        verdicts = verdicts[[*KEYS, "judge", "verdict"]]
        options = ("--verdicts", save(verdicts, "votes.csv"))
    expected = ee.calibrate(verdicts, read, answers=read, level=0.9, seed=3).to_dict()
    document = cli_json("score", "answers.jsonl", *options, "--level", 0.9, "--seed", 3)
    assert {name: document[name] for name in expected} == expected
    assert document["method"] == "anchored"


def test_a_rerun_judges_only_what_is_new():
    command = (*SCORE, "--judge", CONTAINS, "--out", "run")
    cli(*command)
    assert len(calls()) == 40
    cli(*command)
    assert not calls()
    save(answers(22).sample(frac=1, random_state=0).assign(task="renamed"), "answers.jsonl")
    cli(*command)
    assert len(calls()) == 4
    cli(*SCORE, "--judge", f"{PLUGINS}:Newer", "--out", "run")
    assert len(calls()) == 44


def test_a_rerun_retries_only_the_failed_rows(monkeypatch):
    command = (*SCORE, "--judge", f"{PLUGINS}:Flaky", "--out", "run")
    monkeypatch.setenv("FLAKY", "1")
    assert any("out of coffee" in warning for warning in cli_json(*command)["warnings"])
    calls()
    monkeypatch.delenv("FLAKY")
    assert not any("failed" in warning for warning in cli_json(*command)["warnings"])
    assert len(calls()) == 2


def test_naming_the_run_keeps_its_settings_and_needs_neither_input_nor_judge():
    Path("short_lived.py").write_text(f"from {PLUGINS} import Contains")
    options = ("--judge", "short_lived:Contains", "--level", 0.8, "--seed", 5, "--out", "run")
    first = cli_json(*SCORE, *options)
    Path("answers.jsonl").unlink()
    Path("short_lived.py").write_text("raise SystemExit('imported')")
    del sys.modules["short_lived"]
    again = cli_json("score", "run")
    assert (again["estimates"], again["level"], again["seed"]) == (first["estimates"], 0.8, 5)
    assert "short_lived" not in sys.modules
    assert cli_json("score", "run", "--judge", "regex")["judges"] == ["regex"]


def test_recorded_verdicts_stand_as_they_are_and_no_judge_runs():
    save(answers().assign(response=""), "answers.jsonl")
    votes = answers()[KEYS].assign(judge="old", verdict=truth(answers()))
    stray = pd.DataFrame([["sums", "999", "strong", "old", 1]], columns=votes.columns)
    document = cli_json(*SCORE, "--verdicts", save(pd.concat([votes, stray]), "votes.csv"))
    assert document["judges"] == ["old"]
    assert raw_scores(document) == {"strong": 0.8, "weak": 0.4}
    assert any("1 verdict" in text and "'999'" in text for text in document["warnings"])
    alone = cli_json("score", *QUICK, "--verdicts", save(votes, "votes.csv"))
    assert alone["estimates"] == document["estimates"]


def test_labels_that_match_nothing_are_reported_also_later():
    labels = pd.DataFrame({"id": ["001", "1"], "model": "weak", "label": ["yes", "no"]})
    cli(*SCORE, "--judge", "regex", "--labels", save(labels, "labels.csv"), "--out", "run")
    assert current(Run.open("run"))[["id", "label"]].to_numpy().tolist() == [["001", 1]]
    assert any("id '1'" in warning for warning in cli_json("score", "run")["warnings"])
    message = refusal("score", "run", "--labels", save(labels.assign(model="w"), "other.csv"))
    assert "other.csv" in message
    assert "model 'strong'" in message


def test_labels_that_trained_a_judge_are_marked_even_when_they_come_later():
    cli(*SCORE, "--judge", f"{PLUGINS}:Learned", "--out", "run")
    cli("score", "run", "--labels", save(answers()[KEYS].assign(label=1), "labels.csv"))
    assert current(Run.open("run")).query("trained_on")["id"].tolist() == ["000", "000"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"response": "a", "references": "a"}\n{"response": \n', "line 2"),
        ('{"text": "a", "references": "a"}\n', "response"),
        ('{"response": "a"}\n', "references"),
        ('{"id": 1, "response": "a", "references": "a"}\n' * 2, "duplicate"),
    ],
)
def test_bad_input_is_named_and_leaves_the_run_as_it_was(content, cause):
    command = (*SCORE, "--judge", "regex", "--out", "run")
    before = cli_json(*command)["estimates"]
    Path("answers.jsonl").write_text(content)
    message = refusal(*command)
    assert "answers.jsonl" in message
    assert cause in message
    assert cli_json("score", "run")["estimates"] == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--by", "colour"), "colour"),
        (("--labels", "absent.csv"), "absent.csv"),
        (("--verdicts", "absent.csv"), "absent.csv"),
        (("--profile", "answers.jsonl"), "not a judge profile"),
        (("--baseline", "strnog"), "'strong'"),
        (("--fail-if-worse",), "--baseline"),
        (("--out", "answers.jsonl"), "is the input"),
        (("--out", __file__), "is a file"),
        (("--level", "95"), "0.95"),
        (("--judge", "gpt"), "Unknown judge"),
        (("--save-profile", "profile.json"), "needs labels"),
    ],
)
def test_a_bad_option_is_refused_before_any_judge_runs(options, cause):
    assert cause in refusal(*SCORE, "--judge", CONTAINS, *options)
    assert not calls()


def test_a_refused_command_leaves_no_folder_and_no_unusable_setting():
    refusal("score", "absent.jsonl", "--judge", "regex", "--out", "run")
    assert not Path("run").exists()
    cli(*SCORE, "--judge", "regex", "--out", "run")
    assert "label" in refusal("score", "run", "--method", "ppi")
    assert cli_json("score", "run")["method"] == "raw"


def test_slices_averages_and_a_missing_reference():
    table = pd.concat([answers(), answers().assign(task="more")], ignore_index=True)
    table["part"] = ["007" if int(number) < 8 else "x" * 400 for number in table["id"]]
    table.at[39, "references"] = []
    save(table, "answers.jsonl")
    command = (*SCORE, "--judge", "regex", "--by", "part")
    document = cli_json(*command)
    assert {row["raw"] for row in document["slices"] if row["part"] == "007"} == {1}
    assert (len(document["estimates"]), len(document["averages"])) == (4, 2)
    assert any("id '019', model 'weak'" in warning for warning in document["warnings"])
    assert "Average over tasks" in (screen := cli(*command).stdout)
    (partly,) = [row for row in document["slices"] if row["judged"] < 1]
    assert (partly["model"], partly["judged"]) == ("weak", pytest.approx(11 / 12))
    assert "92%" in screen


def test_a_saved_profile_narrows_a_run_without_labels_and_stays_with_it():
    table = answers(150, strong=120, weak=60)
    save(table.assign(label=truth(table)), "labelled.jsonl")
    cli("score", "labelled.jsonl", *QUICK, "--judge", CONTAINS, "--save-profile", "profile.json")
    save(table, "answers.jsonl")
    command = ("score", "answers.jsonl", "--judge", CONTAINS, "--target", "benchmark")
    blind = cli_json(*command)["estimates"][0]
    informed = cli_json(*command, "--profile", "profile.json", "--out", "run")["estimates"][0]
    assert informed["upper"] - informed["lower"] < blind["upper"] - blind["lower"]
    Path("profile.json").unlink()
    assert cli_json("score", "run")["estimates"][0] == informed


@pytest.mark.parametrize(
    ("baseline", "status"), [("strong", 1), ("close", 1), ("weak", 0)], ids=str
)
def test_the_gate_fails_only_on_a_credible_gap(baseline, status):
    save(answers(60, strong=50, close=49, weak=20), "answers.jsonl")
    options = ("--judge", "regex", "--baseline", baseline, "--fail-if-worse")
    result = cli(*SCORE, *options, status=status)
    assert (f"worse than {baseline}: weak." in result.stderr) == bool(status)


def test_a_harness_joins_the_panel_and_its_misgrading_is_shown(formats_dir):
    log = next((formats_dir / "inspect").glob("*tiny-choice*"))
    document = cli_json("score", log, "--judge", "extractor", "--judge", "encoder")
    assert document["judges"] == ["extractor", "encoder", "inspect:choice"]
    assert document["harness"][0]["score"] == 1 / 16
    misgraded = {(row["id"], row["repeat"]) for row in document["misgraded"]}
    assert {("8", "1"), ("4", "2")} <= misgraded


def test_a_log_likelihood_task_is_not_judged(formats_dir):
    result = cli("score", formats_dir / "lm-eval", "--judge", CONTAINS, "--out", "run")
    assert len(calls()) == 8
    assert "log-likelihood" in result.stderr.lower()
    choice = next(row for row in cli_json("score", "run")["estimates"] if "choice" in row["task"])
    assert (choice["raw"], choice["judge_share"]) == (0.625, 0)
