import csv
import subprocess
import sys
from importlib.util import find_spec

import pytest
from typer.testing import CliRunner

import ensemble_eval as ee
from ensemble_eval.cli.app import app
from ensemble_eval.errors import InputError
from ensemble_eval.tasks import declared, load_questions
from tests.llm.common import MODEL, ROOT, read_rows, write_rows
from tests.llm.fake_server import refuses, says

EXAMPLE = ROOT / "ensemble_eval" / "example" / "answers.jsonl"
ARC = {
    "id": "x",
    "question": "Q?",
    "choices": {"text": ["no", "right"], "label": ["1", "2"]},
    "answerKey": "2",
}
# One made-up row of each task in the hub's shape, and the references that it should give.
ROWS = {
    "mmlu": ({"question": "Q?", "subject": "s", "choices": ["no", "right"], "answer": 1}, None),
    "mmlu-pro": (
        {"question": "Q?", "options": ["no", "right"], "answer": "B", "category": "law"},
        None,
    ),
    "truthfulqa": (
        {"question": "Q?", "mc1_targets": {"choices": ["right", "a", "b"], "labels": [1, 0, 0]}},
        None,
    ),
    "arc-easy": (ARC, None),
    "arc-challenge": (ARC, None),
    "gpqa": (
        {"Question": "Q?", "Correct Answer": "right\n"}
        | {f"Incorrect Answer {n}": f"wrong {n}" for n in (1, 2, 3)},
        None,
    ),
    "squad-v2": (
        {"context": "C", "question": "Q?", "answers": {"text": [], "answer_start": []}},
        ["unanswerable"],
    ),
    "hotpotqa": (
        {
            "question": "Q?",
            "answer": "yes",
            "context": {"title": ["T"], "sentences": [["a.", " b."]]},
        },
        ["yes"],
    ),
    "drop": (
        {"passage": "C", "question": "Q?", "answers_spans": {"spans": ["3", "3", "three"]}},
        ["3", "three"],
    ),
    "coqa": (
        {"story": "C", "questions": ["Who?", "Q?"], "answers": {"input_text": ["Ann", "late"]}},
        ["late"],
    ),
    "gsm8k": ({"question": "Q?", "answer": "2*600=<<2*600=1200>>1200\n#### 1,200"}, ["1,200"]),
    "math": (
        {
            "problem": "Q?",
            "type": "Algebra",
            "solution": r"\boxed{1}, no: $\boxed{\{\frac{1}{2}}$.",
        },
        [r"\{\frac{1}{2}"],
    ),
    "asdiv": ({"body": "B.", "question": "Q?", "answer": "9 (apples); 4 (pears)"}, ["9, 4"]),
    "aime24": ({"ID": "2024-I-1", "Problem": "Q?", "Answer": 204}, ["204"]),
    "aime25": ({"id": "0", "problem": "Q?", "answer": "70"}, ["70"]),
}
CONTEXTS = {"squad-v2": "C", "hotpotqa": "T: a. b.", "drop": "C", "coqa": "C\n\nWho? Ann"}


@pytest.fixture(autouse=True)
def local_datasets(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def generate(*arguments):
    return CliRunner().invoke(app, ["generate", *map(str, arguments)])


@pytest.mark.parametrize("task", declared())
def test_each_task_is_read_from_rows_of_its_shape(task, tmp_path):
    row, references = ROWS[task]
    question = load_questions(task, write_rows(tmp_path / "rows.jsonl", [row]))[-1]
    assert question["task"] == task and "Q?" in question["question"]
    assert question.get("context") == CONTEXTS.get(task)
    if references:
        assert question["references"] == references
    else:
        [key] = question["references"]
        assert question["choices"]["ABCD".index(key)] == "right"


def test_choices_that_come_with_the_right_one_first_are_shuffled(tmp_path):
    row = ROWS["gpqa"][0] | {"Incorrect Answer 1": "N/A"}
    with (tmp_path / "gpqa.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(row))
        writer.writeheader()
        writer.writerows(row | {"Question": f"Q{n}?"} for n in range(30))
    questions = load_questions("GPQA", tmp_path / "gpqa.csv")
    assert {question["references"][0] for question in questions} == set("ABCD")
    assert "N/A" in questions[0]["choices"]


def test_bad_questions_are_explained(tmp_path):
    path = write_rows(tmp_path / "q.jsonl", [{"question": "Q?"}, {"question": " "}])
    with pytest.raises(InputError, match=r"q\.jsonl, row 1: this is not a row of gsm8k"):
        load_questions("gsm8k", path)
    with pytest.raises(InputError, match=r"q\.jsonl, line 2: the question is empty"):
        load_questions(str(path))
    with pytest.raises(InputError, match="neither a file nor a task"):
        load_questions("gsm9k")
    with pytest.raises(InputError, match=r"Cannot load openai/gsm8k.*--data"):
        load_questions("gsm8k")


def test_an_answers_file_gives_each_question_once_and_no_old_label():
    questions = load_questions(str(EXAMPLE))
    assert len(questions) == 100
    columns = {column for question in questions for column in question}
    assert columns == {"task", "id", "question", "choices", "references", "answer_type"}


def test_the_example_is_what_the_model_writes(smol, tmp_path):
    recorded = [row for row in read_rows(EXAMPLE) if row["model"] == "smol-135m"]
    some = [row for row in recorded if row["id"] in ("facts-01", "quiz-13")]
    out = tmp_path / "out.jsonl"
    outcome = generate(
        write_rows(tmp_path / "q.jsonl", some), "--model", f"llm:{MODEL}", "--out", out
    )
    assert outcome.exit_code == 0, outcome.output
    answers = ee.read_answers(out).sort_values("id")
    assert answers["response"].tolist() == [row["response"] for row in some]
    assert set(answers["model"]) == {"SmolLM2-135M-Instruct"}


@pytest.mark.parametrize(
    ("form", "asked"), [("soft", "Reason briefly"), ("strict", "only the line"), ("none", None)]
)
def test_formats(serve, tmp_path, form, asked):
    server = serve(lambda _: says("B"))
    questions = write_rows(tmp_path / "q.jsonl", [{"question": "<b>?", "choices": ["x", "y"]}])
    generate(questions, "--model", server.spec, "--out", tmp_path / "a.jsonl", "--format", form)
    text = server.calls[0].body["messages"][0]["content"]
    assert text.startswith("<b>?\nA. x\nB. y") and server.calls[0].body["temperature"] == 0
    assert asked in text if asked else text.endswith("B. y")


def test_a_second_run_adds_only_what_is_missing(serve, tmp_path):
    def echo(call):
        question = call.body["messages"][0]["content"]
        return refuses(500) if question == broken else says(question)

    server, broken, out = serve(echo), "Q3", tmp_path / "answers.jsonl"
    rows = [{"question": f"Q{n}", "answer": n, "topic": "t"} for n in range(10)]
    command = [write_rows(tmp_path / "q.jsonl", rows), "--model", server.spec, "--out", out]
    command += ["--format", "none", "--option", "retries=0"]
    generate(*command, "--limit", 2)
    assert len(read_rows(out)) == 2
    first = generate(*command)
    assert first.exit_code == 3 and "1 failed" in first.output
    out.write_bytes(out.read_bytes()[:-20])  # as a crash would leave it
    broken = None
    server.calls.clear()
    assert generate(*command).exit_code == 0
    assert len(server.calls) == 2
    answers = sorted((row["response"], row["references"], row["topic"]) for row in read_rows(out))
    assert answers == [(f"Q{n}", [str(n)], "t") for n in range(10)]

    other = generate(*command, "--format", "strict")
    assert other.exit_code == 2 and "--name" in other.output
    assert generate(*command, "--format", "strict", "--name", "terse").exit_code == 0
    assert len(ee.read_answers(out)) == 20


def test_a_file_that_holds_something_else_is_left_alone(serve, tmp_path):
    questions = write_rows(tmp_path / "q.jsonl", [{"question": "Q?"}])
    before = questions.read_bytes()
    outcome = generate(questions, "--model", serve(lambda _: says("A")).spec, "--out", questions)
    assert outcome.exit_code == 2 and "line 1" in outcome.output
    assert questions.read_bytes() == before


def test_an_option_that_only_judges_read_is_refused(serve, tmp_path):
    questions = write_rows(tmp_path / "questions.jsonl", [{"question": "Q?"}])
    model = serve(lambda _: says("A")).spec
    given = [questions, "--model", model, "--out", tmp_path / "answers.jsonl"]
    result = CliRunner().invoke(app, ["generate", *map(str, given), "--option", "verdict_field=a"])
    assert result.exit_code == 2 and "is for judges" in result.output


@pytest.mark.skipif(not find_spec("triton"), reason="xgrammar brings it only on x86 Linux")
def test_a_command_that_has_loaded_triton_ends_quietly():
    program = "import triton; from ensemble_eval.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "--version"], capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, b"")
