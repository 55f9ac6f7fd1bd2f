"""Ragas, DeepEval, EvalScope, Reasoning Gym, OpenAI Batch, Arena-Hard and Label Studio."""

import json
import sys

import pandas as pd
import pytest

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.readers import logs
from ensemble_eval.readers.files import File
from ensemble_eval.readers.frames import table_frames
from ensemble_eval.readers.schemas import Schema
from tests.readers.helpers import Reading, write


def test_a_new_format_is_one_new_file(tmp_path, monkeypatch, request):
    module = """
from ensemble_eval.readers.logs.log import Log, each
def _rows(file):
    return ({"id": record["n"], "response": record["said"]} for record in each(file))
NEW = Log("a new log", lambda _, keys: "said" in keys, _rows)
"""
    write(tmp_path / "formats/new.py", module)
    monkeypatch.setattr(logs, "__path__", [*logs.__path__, str(tmp_path / "formats")])
    logs.known_logs.cache_clear()
    request.addfinalizer(logs.known_logs.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop(f"{logs.__name__}.new"))
    assert Reading(write(tmp_path / "a.jsonl", [{"n": 1, "said": "x"}])).row("1")["response"] == "x"


def test_ragas_as_jsonl_and_as_csv(cases_dir, tmp_path):
    path = cases_dir / "logs/ragas.jsonl"
    answers = readers.read_answers(path)
    assert answers.iloc[0][["question", "context", "references"]].tolist() == [
        "How long do I have to return an item?",
        "Returns: 30 days.\n\nShipping: 5 days.",
        ["30 days"],
    ]
    pd.read_json(path, lines=True).to_csv(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(readers.read_answers(tmp_path / "a.csv"), answers)


@pytest.mark.parametrize(
    ("name", "count", "scores", "first"),
    [
        ("deepeval.json", 3, {"deepeval:success": 2 / 3}, ["What is the capital of Peru?", "Lima"]),
        ("evalscope.jsonl", 3, {"evalscope:acc": 2 / 3}, ["What is 15 times 4?", "60"]),
        ("reasoning-gym.json", 4, {"reasoning-gym:score": 1 / 4}, None),
    ],
)
def test_the_tools_own_score(cases_dir, name, count, scores, first):
    read = Reading(cases_dir / "logs" / name)
    assert (len(read.rows), read.rows["id"].nunique()) == (count, count)
    assert read.scores == pytest.approx(scores) and not read.warnings
    row = read.rows.iloc[0]
    assert row["references"][0] in row["response"]
    assert first in (None, [row["question"], *row["references"]])


def test_a_deepeval_metric_that_crashed_is_no_wrong_answer(cases_dir, tmp_path):
    run = json.loads((cases_dir / "logs/deepeval.json").read_text())["testRunData"]
    run["testCases"][2]["metricsData"][0]["error"] = "Rate limit"
    path = write(tmp_path / "run.json", run)
    assert Reading(path).scores == {"deepeval:success": 1}
    assert Reading(path, "verdict=Correctness [GEval]").scores == {
        "deepeval:Correctness [GEval]": 1
    }


def test_evalscope_and_reasoning_gym_folders_name_the_model(cases_dir, tmp_path):
    write(tmp_path / "e/reviews/m/sums.jsonl", (cases_dir / "logs/evalscope.jsonl").read_text())
    write(tmp_path / "e/predictions/m/sums.jsonl", [{"index": 0, "model": "m", "model_output": {}}])
    assert Reading(tmp_path / "e").rows[["task", "model"]].values.tolist() == [["sums", "m"]] * 3
    task = json.loads((cases_dir / "logs/reasoning-gym.json").read_text())
    task["results"][0]["expected_answer"] = "None"
    write(tmp_path / "g/algorithmic/word_sorting.json", task)
    write(tmp_path / "g/summary.json", {"total_datasets": 1, "model": "m"})
    write(tmp_path / "g/results.json", {"metadata": {}, "categories": [{"datasets": [task]}]})
    rows = Reading(tmp_path / "g").rows
    assert rows[["task", "model"]].values.tolist() == [["word_sorting", "m"]] * 4
    assert rows["harness_scored"].tolist() == [True, False, False, False]


def test_openai_batch_joined_to_its_references(cases_dir, tmp_path):
    said = {"type": "message", "content": [{"type": "output_text", "text": "Six."}]}
    body = {"model": "small-model", "output": [{"type": "reasoning"}, said]}
    more = [
        {"custom_id": "task_3", "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "task_4", "response": {"status_code": 500, "body": {"error": {}}}},
        {"custom_id": "task_5", "response": {"status_code": 200, "body": body}},
    ]
    text = (cases_dir / "logs/openai-batch.jsonl").read_text() + "\n".join(map(json.dumps, more))
    batch = write(tmp_path / "batch.jsonl", text)
    assert "to add references" in Reading(batch).notes
    table = "Custom ID;Question;Answer\ntask_1;Days?;366\ntask_0;Peru?;Lima\ntask_2;Who?;Picasso\n"
    references = write(tmp_path / "refs.csv", table + "task_3;Q;A\n")
    read = Reading([references, batch])
    assert read.rows["references"].tolist() == [["Lima"], ["366"], ["Picasso"], []]
    assert read.row("task_0")[["model", "question", "response"]].tolist() == [
        "small-model",
        "Peru?",
        "Lima is the capital.",
    ]
    assert read.row("task_5")["response"] == "Six." and not readers.holds_pairs([references, batch])
    for words in ("2 requests that failed", "no row for 1 id ('task_5')", "1 question with no ans"):
        assert words in read.warnings
    with pytest.raises(InputError, match=r"refs\.csv, line 5: duplicate"):
        Reading([batch, write(references, table + "task_1;Q;A\n")])


def test_arena_hard_answers(cases_dir, tmp_path):
    row = Reading(cases_dir / "logs/arena-hard-answers.jsonl").row("u0")
    assert row[["model", "question", "response"]].tolist() == [
        "m",
        "Name a use for a paper clip.",
        "It holds sheets together.",
    ]
    older = [
        {"question_id": i, "answer_id": "a", "model_id": "m", "choices": [{"turns": [turn]}]}
        for i, turn in enumerate([{"content": "Yes."}, {"content": "$ERROR$"}])
    ]
    assert Reading(write(tmp_path / "m.jsonl", older)).rows["response"].tolist() == ["Yes."]


@pytest.mark.parametrize(
    "game",
    [
        lambda prompt: {"user_prompt": prompt},
        lambda prompt: {"prompt": [{"role": "system"}, {"role": "user", "content": prompt}]},
    ],
)
def test_arena_hard_texts_are_read_only_where_both_games_agree(tmp_path, game):
    def read(*orders):
        games = []
        for order in orders:
            prompt = "<|User Prompt|>\nWhy?"
            for side, text in zip("AB", order, strict=True):
                mark = f"of Assistant {side}'s Answer|>"
                prompt += f"\n\n<|The Start {mark}\n{text}\n<|The End {mark}"
            games.append(game(prompt) | {"score": "A=B"})
        line = {"uid": "u", "model": "m", "judge": "j", "games": games}
        return Reading(write(tmp_path / "m.jsonl", [line]), pairs=True)

    row = read(["base", "own"], ["own", "base"]).row("u")
    assert row[["question", "response_a", "response_b"]].tolist() == ["Why?", "own", "base"]
    muddled = read(["base", "own"], ["other", "base"])
    assert "response_a" not in muddled.rows and "different texts" in muddled.warnings


def test_options_that_stand_only_in_a_few_shot_prompt(cases_dir):
    row = Reading(cases_dir / "logs/opencompass-run-on").row("0")
    assert row["question"].startswith("Where would you keep milk cold?")
    assert row["choices"] == ["oven", "fridge", "drawer", "garden", "sofa"]


def studio_task(key, *annotations, **data):
    results = (
        [{"from_name": name, "value": {"choices": [choice]}} for name, choice in picks.items()]
        for picks in annotations
    )
    return {
        "id": 99,
        "data": {"id": key, **data},
        "annotations": [{"result": result, "was_cancelled": not result} for result in results],
    }


def test_label_studio(tmp_path):
    tasks = [
        studio_task("a", {"grade": "Correct"}, label=""),
        studio_task("b", {}, {"grade": "Incorrect"}),
        studio_task("c"),
    ]
    labels = readers.read_labels(write(tmp_path / "export.json", tasks))
    assert labels[["id", "label"]].fillna(-1).values.tolist() == [["a", 1], ["b", 0], ["c", -1]]
    file = File(write(tmp_path / "1.json", studio_task("row-abcdefghijkl", {"pick": "Tie"})))
    (sheet,) = table_frames(file, Schema("labels", (), {"id": "", "label": ""}), {})
    assert sheet[["id", "label"]].values.tolist() == [["row-abcdefghijkl", "Tie"]]


def test_label_studio_is_not_guessed_at(tmp_path):
    path = write(tmp_path / "e.json", [studio_task("a", {"right": "No", "polite": "Yes"})])
    with pytest.raises(InputError, match="--columns label=right"):
        readers.read_labels(path)
    assert readers.read_labels(path, "label=right")["label"].tolist() == [0]
    with pytest.raises(InputError, match="labels differ"):
        readers.read_labels(write(path, [studio_task("a", {"g": "No"}, {"g": "Yes"})]))
