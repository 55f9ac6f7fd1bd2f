"""Nothing is lost, and nothing stale is used."""

import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.kills import survive
from ensemble_eval.labels.log import current
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from tests.run import plugins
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

FIXTURE = Path(__file__).parent / "run-version-1"
KEYS = ["task", "id", "model"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def score(judge=CONTAINS):
    return ("score", "answers.jsonl", *QUICK, "--judge", judge, "--out", "run")


def start(*arguments, before=""):
    code = f"{before}\nfrom ensemble_eval.cli import main\nmain()"
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for_calls(process, count):
    log = Path("calls.log")
    while not log.exists() or log.read_text().count("\n") < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@posix
def test_kills_at_random_moments_lose_nothing():
    counts = survive(4, step=200, report=False)
    assert counts.pop("kills") == 4
    assert counts.pop("rows judged again") <= 4 * 16
    del counts["kills in the midst of writing"]
    assert "verdicts lost" in counts
    assert not +counts


@posix
def test_ctrl_c_keeps_the_finished_batches():
    save(answers(400), "answers.jsonl")
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start(*score(f"{PLUGINS}:Slow"), before=restore)
    wait_for_calls(process, 24)
    process.send_signal(signal.SIGINT)
    message = process.communicate()[1]
    assert (process.returncode, "Traceback" in message) == (130, False)
    stored = len(Run.open("run").verdicts())
    assert len(calls()) - 8 <= stored < 800
    assert not cli_json("score", "run")["complete"]
    cli(*score())
    assert len(calls()) == 800 - stored


def test_each_paid_verdict_of_a_stream_is_stored_as_it_comes(monkeypatch):
    save(answers(), "answers.jsonl")
    monkeypatch.setenv("STREAM_LIMIT", "7")
    cli(*score(f"{PLUGINS}:Streaming"), status=130)
    assert len(Run.open("run").verdicts()) == 7


@posix
@pytest.mark.parametrize("more", ["answers", "verdicts"])
def test_a_full_disk_leaves_the_run_readable(more):
    save(answers(1500).assign(label=1), "answers.jsonl")
    cli(*score())
    cli(*score())
    if more == "answers":
        save(answers(3000), "answers.jsonl")
    room = Path("run/run.sqlite").stat().st_size + 20_000
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    process = start(*score(f"{PLUGINS}:Newer"), before=limit)
    message = process.communicate()[1]
    assert (process.returncode, "Traceback" in message) == (3, False)
    assert "disk space" in message
    run = Run.open("run")
    assert len(current(run)) == len(run.rows()) == 3000
    assert 0 < len(run.verdicts()) <= 3000
    calls()
    save(answers(1500), "answers.jsonl")
    cli(*score())
    assert not calls()


def test_two_commands_on_one_folder_judge_each_row_once():
    save(answers(200), "answers.jsonl")
    first = start(*score(f"{PLUGINS}:Slow"))
    wait_for_calls(first, 16)
    assert len(Run.open("run").verdicts()) >= 8
    second = cli(*score())
    first.communicate()
    assert first.returncode == 0
    assert "Waiting for another command" in second.stderr
    assert len(calls()) == len(Run.open("run").verdicts()) == 400


def test_a_command_that_has_the_run_open_holds_up_no_other():
    class Peeking(plugins.Contains):
        def judge(self, items):
            readers.append(Run.open("run"))
            return super().judge(items)

    readers = []
    request = Request(inputs=[save(answers(), "a.jsonl")], judges=[Peeking()], out=Path("run"))
    judged(OUTCOMES["score"], request).database.close()
    assert [len(reader.verdicts()) for reader in readers] == [40] * 5


def test_a_version_1_folder_is_read():
    shutil.copytree(FIXTURE, "run")
    save(answers(6, strong=5, weak=2), "answers.jsonl")
    document = cli_json("score", "run")
    assert (document["judges"], document["level"]) == (["contains", "old"], 0.9)
    assert raw_scores(document) == pytest.approx({"strong": 5 / 6, "weak": 2 / 6})
    cli(*score())
    assert not calls()
    labels = current(Run.open("run"))
    assert (len(labels), labels["probability"].count()) == (4, 2)


@pytest.mark.parametrize(
    "command", [score(), ("score", "run"), ("label", "run", "--budget", 1)], ids=str
)
def test_a_newer_format_is_refused_untouched(command):
    shutil.copytree(FIXTURE, "run")
    save(answers(), "answers.jsonl")
    with closing(sqlite3.connect("run/run.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 4")
    before = contents("run")
    assert "newer" in refusal(*command)
    assert contents("run") == before


def test_another_file_under_the_same_name_is_left_alone():
    save(answers(), "answers.jsonl")
    Path("run").mkdir()
    Path("run/run.sqlite").write_text("my notes " * 100)
    before = contents("run")
    assert "not a run" in refusal(*score())
    assert contents("run") == before


def test_changed_answers_get_new_verdicts():
    save(answers(), "answers.jsonl")
    cli(*score())
    calls()
    save(answers(strong=10, weak=8), "answers.jsonl")
    assert raw_scores(cli_json(*score()))["strong"] == 0.5
    assert len(calls()) == 6


@pytest.mark.parametrize("name", ["old.csv", "a-copy.csv"])
@pytest.mark.parametrize(("option", "column"), [("--labels", "label"), ("--verdicts", "other")])
def test_an_old_file_is_not_applied_to_changed_answers(option, column, name):
    def used():
        run = Run.open("run")
        return len(current(run) if column == "label" else run.verdicts().query("judge == 'other'"))

    def file_for(table, name):
        return save(table[KEYS].assign(**{column: truth(table)}), name)

    save(answers(), "answers.jsonl")
    cli(*score(), option, file_for(answers(), "old.csv"))
    changed = answers(strong=10, weak=8)
    save(changed, "answers.jsonl")
    for _ in range(2):
        warnings = cli_json(*score(), option, file_for(answers(), name))["warnings"]
        assert any("has changed" in warning and "id '010'" in warning for warning in warnings)
        assert used() == 34
    cli(*score(), option, file_for(changed, "new.csv"))
    assert used() == 40


def test_no_write_ahead_log_is_kept_while_judges_run():
    class Peeking(plugins.Contains):
        def judge(self, items):
            seen.update(path.name for path in Path("run").iterdir())
            return super().judge(items)

    seen = set()
    request = Request(inputs=[save(answers(), "a.jsonl")], judges=[Peeking()], out=Path("run"))
    judged(OUTCOMES["score"], request)
    assert seen == {"run.sqlite", ".lock"}


@pytest.mark.parametrize(
    ("fault", "said"), [("MemoryError", "of memory"), ("KeyError", "Traceback")]
)
def test_a_crash_does_not_exit_as_the_gate_does(fault, said):
    save(answers(), "answers.jsonl")
    crash = f"import ensemble_eval.run.source as s\ndef f(*_): raise {fault}\ns.result_of = f"
    process = start(*score(), before=crash)
    assert said in process.communicate()[1] and process.returncode == 3


def test_a_read_only_run_gets_a_message_with_the_cure(monkeypatch):
    def denied(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    save(answers(), "answers.jsonl")
    cli(*score())
    monkeypatch.setattr("filelock.FileLock.acquire", denied)
    assert "work on a copy" in cli("score", "run", status=3).stderr
