"""Other tools' failures, metrics that count something else, and runs that differ in settings."""

import json

import pandas as pd
import pytest

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.readers.directions import counts_something_else
from tests.readers.helpers import Reading, quietly, write


def inspect_log(path, samples, status="success", **run):
    header = {"status": status, "eval": {"run_id": "r", "task": "qa", "model": "m"} | run}
    plain = {"input": "Capital?", "target": "Oslo", "output": {"completion": "Oslo"}}
    listed = [{"id": number} | plain | sample for number, sample in enumerate(samples)]
    return write(path, header | {"samples": listed})


def reply(text, stop):
    return {"output": {"choices": [{"message": {"content": text}, "stop_reason": stop}]}}


def test_inspect_replies_that_never_came(tmp_path):
    samples = [
        reply("It is Os", "max_tokens"),
        reply("", "stop"),
        reply([{"type": "reasoning", "reasoning": "Hm"}], "max_tokens"),
        reply("", "content_filter"),
        reply("The prompt is too long.", "model_length") | {"model_usage": {}},
        {"error": {"message": "429"}},
    ]
    read = Reading(inspect_log(tmp_path / "a.json", samples))
    assert read.rows["response"].tolist() == ["It is Os", ""]
    assert "2 answers cut off" in read.warnings and "1 answer withheld" in read.warnings


@pytest.mark.parametrize(
    "score",
    [
        {"value": float("nan"), "reason": "grader_failed"},
        {"value": "I", "explanation": "Grade not found in model output: hm"},
    ],
)
def test_an_inspect_grader_that_failed(tmp_path, score):
    samples = [{"scores": {"model_graded_qa": one}} for one in ({"value": "C"}, score)]
    read = Reading(inspect_log(tmp_path / "a.json", samples))
    assert read.verdicts["verdict"].tolist() == [1] and "1 verdict" in read.warnings


def test_only_a_string_match_fails_on_format(tmp_path):
    def scored(answer):
        score = {"value": "I", "answer": answer}
        return {"scores": {"match": score, "model_graded_qa": score}}

    rows = Reading(inspect_log(tmp_path / "a.json", map(scored, ["", "**Oslo**", "Rome"]))).rows
    assert rows["failed_on_format"].fillna("").tolist() == ["inspect:match", "inspect:match", ""]


def test_a_metric_is_upside_down_by_its_name_or_by_its_rows(tmp_path):
    samples = [
        {
            "output": {"completion": "Oslo" if right else "Rome"},
            "scores": {
                "qa": {"value": {"slip": 1 - right, "correct": right, "hallucinated": 0}},
                "bias_check": {"value": "C" if right else "I"},
            },
        }
        for right in (1, 1, 1, 1, 1, 0, 0, 0)
    ]
    path = inspect_log(tmp_path / "a.json", samples)
    assert Reading(path).scores == {"inspect:qa/correct": 5 / 8, "inspect:bias_check": 5 / 8}
    assert Reading(path, "verdict=qa/slip").scores == {"inspect:qa/slip": 3 / 8}


def test_a_metric_of_unknown_name_votes_only_if_it_rises_with_a_known_one(tmp_path):
    def scores(right):
        parts = {"correct": right, "overlap": 0.9 * right, "regret": 1 - right, "sycophancy": 0}
        return {"qa": {"value": parts | {"fluent": 1, "wordy": 0.1}}, "refusal": {"value": "I"}}

    path = inspect_log(tmp_path / "a.json", [{"scores": scores(right)} for right in (1, 1, 0)])
    assert set(Reading(path).scores) == {"inspect:qa/correct", "inspect:qa/overlap"}


@pytest.mark.parametrize("asked", ["id", "question"])
def test_checkpoints_in_one_table_are_not_merged(tmp_path, asked):
    path = write(tmp_path / "a.csv", f"{asked},model,checkpoint,response\nQ,m,a,4\nQ,m,b,5\n")
    with pytest.raises(InputError, match="add --columns model=checkpoint"):
        Reading(path)
    assert Reading(path, "model=checkpoint").rows["model"].tolist() == ["a", "b"]
    assert Reading(path, "repeat=checkpoint").rows["model"].tolist() == ["m", "m"]


def test_names_of_metrics():
    worse = "is_incorrect isNotAttempted error_rate Toxicity refusal unsafe word_wer format_reward"
    right = "is_correct exact_match/strict-match bias_acc gpt-4o harmless prompt_level_strict_acc"
    assert all(map(counts_something_else, worse.split()))
    assert not any(map(counts_something_else, right.split()))


def test_a_column_of_errors_is_no_judge(tmp_path):
    path = write(tmp_path / "a.csv", "id,gpt,is_incorrect\n1,1,0\n2,0,1\n")
    assert set(quietly(readers.read_verdicts, path)["judge"]) == {"gpt"}


@pytest.mark.parametrize(
    ("column", "failed", "fine"),
    [
        ("finish_reason", "length", "stop"),
        ("stop_reason", "SAFETY", "end_turn"),
        ("error", "Rate limit reached", None),
        ("error", "timeout", "none"),
        ("cut_off", True, False),
        ("stopReason", "max_tokens", "end_turn"),
        ("finish_reason", "FinishReason.SAFETY", "FinishReason.STOP"),
        ("errorMessage", "boom", ""),
        ("error_type", "RateLimitError", "no answer given"),
        ("status", "rate_limited", "ok"),
        ("status_code", 503, 200),
    ],
)
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_table_that_says_why_a_response_is_empty(tmp_path, column, failed, fine, form):
    table = pd.DataFrame({"response": ["It is", "", ""], column: [failed, failed, fine]})
    text = table.to_csv() if form == "csv" else table.to_json(orient="records", lines=True)
    read = Reading(write(tmp_path / f"a.{form}", text))
    assert read.rows["id"].tolist() == ["1", "3"] and "left out 1 answer" in read.warnings


def test_the_reason_may_lie_deeper_but_not_with_the_grader(tmp_path):
    beside = [{"meta": {"finish_reason": "length"}}, {"grading": {"error": "nothing to read"}}]
    lines = [{"response": ""} | fields for fields in beside]
    assert Reading(write(tmp_path / "a.jsonl", lines)).rows["id"].tolist() == ["2"]


def test_an_error_message_in_place_of_the_response(tmp_path):
    lines = [
        {"response": "$ERROR$"},
        {"response": "Error code: 429 - {'error': {}}"},
        {"response": "ERROR: Request timed out", "error": "Request timed out"},
        {"response": "It prints division by zero", "error": "division by zero"},
        {"response": "Error code: 404 means not found"},
    ]
    read = Reading(write(tmp_path / "a.jsonl", lines))
    assert read.rows["id"].tolist() == ["4", "5"] and "left out 3 answers" in read.warnings


@pytest.mark.parametrize(
    "whole",
    [
        lambda text, end: {"choices": [{"message": {"content": text}, "finish_reason": end}]},
        lambda text, end: {"content": [{"type": "text", "text": text}], "stop_reason": end},
        lambda text, end: {"message": {"role": "assistant", "content": text}, "done_reason": end},
        lambda text, end: {
            "candidates": [
                {
                    "content": {"parts": [{"text": "Hm", "thought": True}, {"text": text}]},
                    "finishReason": end.upper(),
                }
            ]
        },
    ],
)
def test_a_whole_reply_of_an_api_as_the_response(tmp_path, whole):
    replies = whole("Oslo", "stop"), whole("", "max_tokens"), whole("It is Os", "max_tokens")
    read = Reading(
        write(tmp_path / "a.jsonl", [{"output": one, "gold": "Oslo"} for one in replies])
    )
    assert read.rows["response"].tolist() == ["Oslo", "It is Os"]
    assert "1 answer cut off" in read.warnings


@pytest.mark.parametrize(
    ("column", "failed", "fine"),
    [("judge_error", "unreadable", ""), ("error", "Rate limit reached", "The tests timed out")],
)
def test_a_zero_beside_a_graders_error_is_missing(tmp_path, column, failed, fine):
    table = pd.DataFrame({"id": [1, 2, 3], "verdict:mine": [1, 0, 0], column: ["", failed, fine]})
    read = Reading(write(tmp_path / "a.csv", table.assign(response="x").to_csv(index=False)))
    assert read.verdicts["id"].tolist() == ["1", "3"] and "1 verdict" in read.warnings
    long = table.rename(columns={"verdict:mine": "verdict"}).assign(judge="mine")
    verdicts = quietly(readers.read_verdicts, write(tmp_path / "v.csv", long.to_csv(index=False)))
    assert verdicts["status"].tolist() == ["ok", "failed", "ok"]


def test_evalscope_statuses(tmp_path):
    scores = [
        {"value": {"acc": 1}},
        {"value": {}, "status": "transport_error"},
        {"value": {"acc": 0}, "explanation": "LLM judge: [ERROR] no reply"},
    ]
    said = {"prediction": "4", "extracted_prediction": "4"}
    lines = [
        {"index": n, "input": f"Q{n}", "target": "4", "sample_score": {"score": said | score}}
        for n, score in enumerate(scores)
    ]
    read = Reading(write(tmp_path / "a.jsonl", lines))
    assert len(read.rows) == 3 and read.scores == {"evalscope:acc": 1}
    assert "2 verdicts" in read.warnings


def test_helm_errors(tmp_path):
    results = [
        {"success": True, "completions": [{"text": "4", "finish_reason": {"reason": "length"}}]},
        {"success": True, "completions": [{"text": "", "finish_reason": {"reason": "length"}}]},
        {"success": False, "completions": [{"text": ""}]},
    ]
    asked = {"input": {"text": "Q"}, "references": [{"output": {"text": "4"}, "tags": ["correct"]}]}
    states = [
        {"instance": asked | {"id": n}, "request": {"model": "m"}, "result": result}
        for n, result in enumerate(results)
    ]
    path = write(tmp_path / "scenario_state.json", {"adapter_spec": {}, "request_states": states})
    assert Reading(path).rows["id"].tolist() == ["0"]


def test_promptfoo_providers_that_differ_only_in_their_config(tmp_path, cases_dir):
    log = json.loads((cases_dir / "misread/promptfoo-grader-outage.json").read_text())
    first = log["results"]["results"][0]
    log["results"]["results"] = [first | {"promptIdx": number} for number in (0, 1)]
    models = Reading(write(tmp_path / "a.json", log)).rows["model"]
    assert models.tolist() == ["openai:gpt-5 #1", "openai:gpt-5 #2"]


def test_settings_that_change_no_answer_make_no_other_model(tmp_path):
    for number in (1, 2):
        arguments = {"api_key": f"sk-{number}", "batch_size": number, "base_url": f"u{number}"}
        inspect_log(tmp_path / f"{number}.json", [{}] * number, model_args=arguments)
    inspect_log(tmp_path / "3.json", [{}], config={"limit": 1})
    inspect_log(tmp_path / "4.json", [{}], task="sums", task_args={"shots": 5})
    read = Reading(tmp_path)
    assert read.rows.groupby(["task", "model"]).size().to_dict() == {
        ("qa", "m"): 2,
        ("sums", "m"): 1,
    }
    assert "--limit" in read.warnings


def test_a_setting_names_the_model_in_each_of_its_tasks(tmp_path):
    for task in ("qa", "sums"):
        for effort in ("low", "high"):
            config = {"reasoning_effort": effort, "max_tokens": len(task)}
            inspect_log(
                tmp_path / f"{task}{effort}.json", [{}], task=task, model_generate_config=config
            )
    models = Reading(tmp_path).rows["model"].value_counts().to_dict()
    assert models == {"m (reasoning_effort=low)": 2, "m (reasoning_effort=high)": 2}
