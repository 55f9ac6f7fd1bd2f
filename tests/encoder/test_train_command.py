import json
import os
import socket
import subprocess
import sys

import pytest
from safetensors.numpy import load_file
from typer.testing import CliRunner

from ensemble_eval.cli import train_data
from ensemble_eval.cli.app import app
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.protocol import Item, Verdict

TEACHER = "tests.encoder.test_train_command:Teacher"


class Teacher:
    name, version = "teacher", "1"

    def judge(self, items):
        return [Verdict(0.1 if "not" in item.response else 0.9) for item in items]


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def unlabelled(rows):
    return [row | {"label": None} for row in rows]


def test_a_teachers_judge_without_the_question_is_used_by_score(rows, write, eurobert, tmp_path):
    answers, out = write("answers.jsonl", unlabelled(rows)), tmp_path / "judge"
    settings = ["--base", eurobert, "--learning-rate", 3e-3, "--epochs", 6, "--no-question"]
    result = run("train", answers, "--out", out, "--teacher", TEACHER, *settings)
    assert result.exit_code == 0, result.output
    assert "colours" in result.stdout
    (comparison,) = json.loads((out / "comparison.json").read_text())["comparisons"]
    assert (comparison["labelled_by"], comparison["new"]) == ("teacher", 1)
    assert ("Use it" in result.stdout) == (comparison["lower"] > 0)
    judge = EncoderJudge(out)
    first, second = judge.judge([Item("it is red", ("red",), text) for text in ("what", "not")])
    assert first.value == second.value == pytest.approx(0.9, abs=0.07)
    assert judge.trained_on([Item(rows[0]["response"], question=rows[0]["question"])]) == [False]

    scored = run("score", answers, "--judge", f"encoder:{out}", "--method", "raw", "--json")
    assert json.loads(scored.stdout)["judges"] == [f"encoder:{out}"]


def test_peoples_labels_come_before_the_teachers(rows, write):
    answers = write("answers.jsonl", unlabelled(rows[:4]))
    labels = write("labels.jsonl", [{"task": "colours", "id": "0", "model": "b", "label": 0}])
    found = train_data.examples([answers], [], [labels], [TEACHER])
    taught = [0.9 if row["label"] else 0.1 for row in rows[:4]]
    assert [e.label for e in found] == pytest.approx([taught[0], 0, *taught[2:]])
    assert [e.human for e in found] == [False, True, False, False]


def test_several_raters_give_an_answer_one_label(rows, write, tmp_path):
    answers = write("answers.jsonl", unlabelled(rows[:4]))
    said = [(0, "ann", 1), (0, "bo", 0), (1, "ann", 0), (1, "final", 1), (2, "bo", 0), (3, "bo", 1)]
    keys = [{key: row[key] for key in ("task", "id", "model")} for row in rows]
    lines = [keys[row] | {"rater": rater, "label": label} for row, rater, label in said]
    labels = write("labels.jsonl", lines)
    scored = run(
        "score", answers, "--judge", TEACHER, "--labels", labels, "--out", tmp_path / "run"
    )
    assert scored.exit_code == 0
    for data in (([answers], [], [labels], []), ([tmp_path / "run"], [], [], [])):
        assert [e.label for e in train_data.examples(*data)] == [0.5, 1, 0, 1]


def test_a_run_gives_its_calibrated_probabilities(rows, write, tmp_path):
    answers = write("answers.jsonl", rows[:40] + unlabelled(rows[40:]))
    assert run("score", answers, "--judge", TEACHER, "--out", tmp_path / "run").exit_code == 0
    found = train_data.examples([tmp_path / "run"], [], [], [])
    assert [(e.label, e.human) for e in found[:40]] == [(row["label"], True) for row in rows[:40]]
    for example, row in zip(found[40:], rows[40:], strict=True):
        assert not example.human
        assert 0 < example.label < 1
        assert round(example.label) == row["label"]


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (unlabelled, [], "no answer has a label"),
        (lambda rows: rows[:2], [], "Give more questions"),
        (lambda rows: [row | {"label": 1} for row in rows], [], "some of each"),
        (list, ["--epochs", "0"], "epochs must be above 0"),
        (list, ["--recipe", "best"], "one of: adapt, paper, shipped"),
        (list, ["--kind", "extractor", "--no-question"], "are for encoders"),
        (list, ["--out", "."], "Use a new --out"),
    ],
)
def test_bad_input(rows, write, eurobert, tmp_path, monkeypatch, change, arguments, message):
    monkeypatch.chdir(tmp_path)
    answers = write("answers.jsonl", change(rows))
    result = run("train", answers, "--out", "judge", "--base", eurobert, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == [answers]


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface of Linux")
def test_two_processes_train_the_judge_that_one_does(rows, write, trained, recipe, tmp_path):
    settings = tmp_path / "recipe.toml"
    names = ("base", "learning_rate", "epochs", "batch_size", "held_out")
    settings.write_text("".join(f"{n} = {json.dumps(getattr(recipe, n))}\n" for n in names))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # What accelerate launch sets for each process.
    shared = os.environ | {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    shared |= {"GLOO_SOCKET_IFNAME": "lo", "ACCELERATE_USE_CPU": "true", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "ensemble_eval", "train", write("answers.jsonl", rows)]
    command += ["--recipe", settings, "--out", tmp_path / "judge"]
    processes = [
        subprocess.Popen(command, env=shared | {"RANK": rank, "LOCAL_RANK": rank}) for rank in "01"
    ]
    try:
        assert [process.wait(timeout=300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    one, two = (
        load_file(path / "checkpoints" / "encoder.safetensors")
        for path in (trained, tmp_path / "judge")
    )
    for name, weights in one.items():
        assert two[name] == pytest.approx(weights, abs=1e-3)
    assert EncoderJudge(tmp_path / "judge").version
