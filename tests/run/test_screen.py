"""The default output is one screen, and says each thing once."""

import io
import json
import re
import shlex
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemble_eval import progress, readers
from ensemble_eval.cli import console
from ensemble_eval.cli.app import app
from ensemble_eval.views.terminal.screen import show_command
from tests.readers.test_failures import inspect_log
from tests.run.support import QUICK, answers, cli, cli_json, save

RAW = (*QUICK, "--verdicts", "votes.csv")


@pytest.fixture(autouse=True)
def _narrow(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(console.out, "width", 80)


def votes(tasks=("sums",), questions=60, **judges):
    """Each judge passes the first n answers of each model, as in ``regex={"a": 50}``."""
    rows = [
        {"task": task, "id": number, "model": model, "judge": judge, "verdict": int(number < right)}
        for judge, models in judges.items()
        for model, right in models.items()
        for task in tasks
        for number in range(questions)
    ]
    return save(pd.DataFrame(rows), "votes.csv")


def corrected(right, tasks=("sums",), **judges):
    """The options of a run with a label on every row."""
    labels = pd.read_csv(votes(tasks, people=right)).rename(columns={"verdict": "label"})
    save(labels.drop(columns="judge"), "labels.csv")
    return "--verdicts", votes(tasks, **judges), "--labels", "labels.csv", "--method", "ppi"


def screen(*arguments, status=0):
    """The results, as one line."""
    shown = cli(*arguments, status=status).stdout
    assert len(shown.splitlines()) <= 22, shown
    assert max(map(len, shown.splitlines())) <= 80, shown
    assert shown.count("Next:") == 1
    return " ".join(shown.split())


def test_one_model_has_its_score_and_its_caveat_once():
    votes(llm={"only": 45})
    shown = cli("score", "--verdicts", "votes.csv").output
    assert len(re.findall(r"75\.0%|0\.750", shown)) == 1
    assert shown.count("no labels") == 1 and "second model" not in shown
    found = cli_json("score", "--verdicts", "votes.csv")
    (row,) = found["estimates"]
    assert shown.count(f"{row['lower']:.1%}") == shown.count(f"{row['upper']:.1%}") == 1
    assert any("no labels" in warning for warning in found["warnings"])


@pytest.mark.parametrize("tasks", [("sums",), tuple("abcde")])
def test_a_recorded_metric_that_ranks_wrongly_is_named_and_shown(tasks):
    right = {"chatty": 54, "terse": 30}
    shown = screen("score", *corrected(right, tasks, exact_match={"chatty": 6, "terse": 30}))
    assert "exact_match alone would put terse first, but chatty is ahead of it by 40.0" in shown
    assert re.search(r"model exact_match .* chatty 0\.100 .*0\.900 \[", shown)


def inspect_run(model, right, unread, task="qa", scorer="match"):
    """Of 40 answers, the first ``right`` are right, and the scorer misses the first ``unread``."""
    samples = [
        {
            "target": str(number),
            "output": {"completion": f"Final answer: {number if number < right else 99}"},
            "scores": {
                scorer: {
                    "value": "C" if unread <= number < right else "I",
                    "answer": "" if number < unread else str(number if number < right else 99),
                }
            },
        }
        for number in range(40)
    ]
    return inspect_log(Path(f"{model}-{task}.json"), samples, model=model, task=task)


def test_a_harness_keeps_its_own_score_however_many_answers_it_fails_on_format():
    logs = inspect_run("chatty", 36, unread=32), inspect_run("terse", 16, unread=2)
    shown = screen("score", *logs, "--judge", "regex", "--method", "raw")
    assert "inspect:match alone would put terse first" in shown
    assert re.search(r"chatty 0\.100 0\.900 .* terse 0\.350 0\.400 ", shown)


def test_tasks_with_metrics_of_their_own_share_one_column():
    logs = inspect_run("m", 36, 32, "sums"), inspect_run("m", 16, 2, "quiz", "choice")
    shown = screen("score", *logs, "--judge", "regex", "--method", "raw")
    assert "The harness" in shown and "sums 0.100 0.900" in shown and "quiz 0.350 0.400" in shown


def test_a_table_of_verdicts_given_as_answers_names_its_option():
    assert "--verdicts FILE" in cli("score", votes(llm={"a": 5}), status=2).output


def test_one_model_beside_a_recorded_metric_has_its_score_once():
    shown = screen("score", *corrected({"a": 54}, exact_match={"a": 6}, llm={"a": 48}))
    assert "exact_match understates a's accuracy by 80.0 points" in shown
    assert len(re.findall(r"90\.0%|0\.900", shown)) == 1


def test_one_model_has_its_score_as_the_finding_unless_labels_show_a_judge_wrong():
    shown = screen("score", *corrected({"a": 54}, exact_match={"a": 53}, llm={"a": 48}))
    assert shown.startswith("a scores 90.0%") and "exact_match alone gives it 88.3%" in shown
    votes(harsh={"a": 15}, fair={"a": 44}, kind={"a": 50})
    shown = screen("score", *RAW)
    assert shown.startswith("a scores 73.3%") and "harsh alone gives it 25.0%" in shown


def test_the_full_output_too_says_once_that_there_are_no_labels():
    votes(llm={"only": 45})
    shown = " ".join(cli("score", "--verdicts", "votes.csv", "--full").output.split())
    assert shown.count("no labels") == 1 and "No profile covers these judges" in shown


def test_a_margin_is_in_the_units_of_the_gap_beside_it(monkeypatch):
    monkeypatch.setattr(console.out, "width", 120)
    votes(llm={"old": 40, "new": 41})
    shown = cli("score", *RAW, "--baseline", "old", "--fail-unless-within", 0.2).stdout
    assert re.search(r"^new .* \+0\.017 +\[.*\] +-0\.200 ", shown, re.MULTILINE)


def test_a_report_gives_each_reason_and_caveat_of_a_gate_once():
    table = pd.read_csv(votes("ab", 12, llm={"old": 9, "new": 9}))
    table = table.query("model == 'old' or task == 'a'")
    save(table.replace({"new": "`new`"}), "votes.csv")
    cli("score", *RAW, "--baseline", "old", "--fail-if-worse", "--out", "run", status=1)
    summary = Path("run/summary.md").read_text()
    page = Path("run/report.html").read_text().partition("<nav>")[0]
    for text in (summary, page):
        assert text.count("has no answers on") == text.count("unchecked") == 1
    assert r"Against old, \`new\` newly fails" in summary


def test_the_alarm_that_shuts_the_gate_is_on_the_screen_with_its_model_and_period():
    rows = [
        {"id": f"{week}-{number}", "model": model, "week": week, "response": "x"}
        | {"verdict:j": int(number % 10 < (3 if (week, model) == (2, "c") else 9))}
        for model in "abcde"
        for week, size in enumerate([50, 50, 50, 10])
        for number in range(size)
    ]
    given = save(pd.DataFrame(rows), "weeks.csv"), "--exact", "j", "--over", "week"
    shown = screen("score", *given, "--fail-if-worse", status=1)
    assert "the accuracy fell in week 2" in shown and "what changed in week 2" in shown
    assert re.search(r" c 2 0\.300 [^a-z]* ALARM", shown)


def test_a_recorded_metric_is_not_blamed_for_an_unclear_gap():
    given = corrected({"a": 31, "b": 30}, exact_match={"a": 29, "b": 30})
    assert "would put" not in screen("score", *given)


def test_a_gate_that_shuts_on_thin_evidence_gives_its_margin_in_the_report_too():
    votes(questions=12, llm={"old": 9, "new": 8})
    gate = "--baseline", "old", "--fail-unless-within", 0.1, "--out", "run"
    shown = screen("score", *RAW, *gate, status=1)
    assert shown.count("-0.083") == 1
    for text in (shown, *(Path("run", name).read_text() for name in ("summary.md", "report.html"))):
        assert re.search(r"new is undecided.{,80} margin of 10 points", text)


@pytest.mark.parametrize("gate", [("--fail-unless-within", "0.1"), ("--fail-if-worse",)], ids=str)
def test_a_next_step_that_scores_again_keeps_the_gate(gate):
    votes(questions=12, suite={"old": 9, "new": 8})
    given = "--verdicts", "votes.csv", "--exact", "suite", "--out", "run", "--baseline", "old"
    found = json.loads(cli("score", *given, *gate, "--json", status=len(gate) - 1).stdout)
    command = shlex.split(found["conclusion"]["command"])
    assert command[1:] == ["score", "run", "--target", "benchmark", "--baseline", "old", *gate]


def test_warnings_about_the_input_come_before_the_finding():
    table = pd.read_csv(votes(llm={"a": 50, "b": 20}))
    save(table.assign(verdict=table["verdict"].mask(table.index == 0), status="ok"), "votes.csv")
    rows = table.filter(["task", "id", "model"]).assign(response="x", references="x", weight=2)
    shown = cli("score", save(rows, "rows.csv"), *RAW).output
    assert shown.index("'weight' was not used") < shown.index("a leads")


def test_a_whole_arena_comes_first_and_no_warning_is_about_a_hidden_table():
    rng = np.random.default_rng(0)
    sides = np.array([rng.choice(20, 2, replace=False) for _ in range(300)])
    keys = pd.DataFrame(sides, columns=["model_a", "model_b"]).map("m{:02}".format)
    keys = keys.reset_index(names="id")
    texts = {f"response_{x}": ["x " * 9 * (1 + n) for n in sides[:, i]] for i, x in enumerate("ab")}
    save(keys.assign(judge="llm", winner=rng.choice(["model_a", "model_b"], 300)), "votes.csv")
    command = "compare", save(keys.assign(**texts), "pairs.csv"), *RAW
    shown = cli(*command).output
    assert len(re.findall(r"^m\d\d +\d+ +\[", shown, re.MULTILINE)) == 20
    assert " beat" not in shown and "length-controlled" not in shown
    assert any("length-controlled" in warning for warning in cli_json(*command)["warnings"])


def test_no_labels_are_asked_for_when_every_row_has_one():
    shown = screen("score", *corrected({"a": 31, "b": 30}, llm={"a": 35, "b": 30}))
    assert "Every answer has a label" in shown and "Label" not in shown


def test_a_long_command_can_still_be_pasted(monkeypatch):
    words = ["ensemble-eval", "label", "my run", "--baseline", "a --b " * 8, "--model", "m" * 40]
    monkeypatch.setattr(console.out, "file", shown := io.StringIO())
    show_command(shlex.join(words))
    assert max(map(len, shown.getvalue().splitlines())) <= 80
    assert shlex.split(shown.getvalue().replace("\\\n", "")) == words


@pytest.mark.parametrize("command", [one.callback.__name__ for one in app.registered_commands])
def test_help_has_no_type_names(command):
    shown = cli(command, "--help").stdout
    assert not re.search(
        r"<[\w\[\]|]+>|\b(TEXT|INTEGER|FLOAT|PATH)\b(?<!--instructions TEXT)", shown
    )
    assert max(map(len, shown.splitlines())) <= 80


def test_help_keeps_the_common_options_apart():
    common = cli("score", "--help").stdout.partition("Common options:")[2].partition("\n\n")[0]
    options = re.findall(r"^  (--\S+)", common, re.MULTILINE)
    assert {"--out", "--labels", "--judge"} <= set(options) and len(options) <= 8


def test_a_log_hears_of_slow_work_and_its_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_FIRST_SILENCE", 0.01)
    said = ""
    with progress.progress("Writing"), progress.progress("Judging", 100) as advance:
        advance(25)
        for _ in range(500):
            if "left" in (said := said + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert re.search(r"^Judging: 25 of 100, about \d+ s left$", said, re.MULTILINE)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", ["big.jsonl", "big.csv.gz"])
def test_reading_knows_how_far_it_has_got(name):
    texts = np.random.default_rng(0).integers(10**17, size=25_000).astype(str)
    table = pd.DataFrame({"response": texts, "references": texts, "model": "m"})
    table = table.reset_index(names="id")
    table.to_csv(name, index=False) if "csv" in name else save(table, name)
    shares = [chunk.share_read for chunk in readers.stream_answers([name])]
    assert len(shares) > 1 and 0 < shares[0] < 0.9 and shares == sorted(shares)
    assert shares[-1] == pytest.approx(1, abs=0.01)


@pytest.fixture
def stages(monkeypatch):
    """Every stage of work that a command begins."""
    begun, stage = [], progress.Stage
    monkeypatch.setattr(progress, "Stage", lambda *given: begun.append(stage(*given)) or begun[-1])
    return begun


def test_verdicts_intervals_and_probes_know_their_total_and_reach_it(stages):
    votes(llm={"a": 50, "b": 20})
    cli("score", *RAW)
    cli("score", save(answers(), "a.jsonl"), "--judge", "regex", "--out", "run", *QUICK)
    cli("audit", "run", "--probe", "--probe-rows", 5)
    finished = {one.name: one.done for one in stages if one.done == one.total}
    assert finished["Reading verdicts"] == finished["Working out the intervals"] == 1
    assert finished["Probing regex"] == 5 * 7


def test_a_library_call_begins_no_stage(stages):
    readers.read_verdicts(votes(llm={"a": 50}))
    assert not stages
