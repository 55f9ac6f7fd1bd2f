"""Tables that are not simply a row for each answer, and the ``--columns`` that read them."""

import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from tests.readers.helpers import Reading, write


def records(*numbers, **more):
    return [{"question": f"Q{n}?", "prediction": f"r{n}", "gold": "x"} | more for n in numbers]


@given(st.lists(st.sampled_from(["results", "predictions", "data", "run 1"]), max_size=4))
def test_records_are_found_under_any_keys(tmp_path_factory, keys):
    document = {"easy": records(0, 1), "hard": records(2, 3)}
    for key in keys:
        document = {"accuracy": 0.5, "correct": 2, "config": {"seed": 1}, key: document}
    rows = Reading(write(tmp_path_factory.mktemp("a") / "a.json", document)).rows
    assert rows[["response", "key"]].to_numpy().tolist() == [
        [f"r{n}", "easy" if n < 2 else "hard"] for n in range(4)
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", {"gpt": records(0, 1), "llama": records(0, 1)}),
        (
            "a.json",
            {model: dict(zip("ab", records(0, 1), strict=True)) for model in ("gpt", "llama")},
        ),
        (
            "a.jsonl",
            [
                {"id": n, "gold": "x", "by": {"gpt": {"output": "a"}, "llama": {"output": "b"}}}
                for n in range(2)
            ],
        ),
    ],
)
def test_keys_that_hold_the_same_questions_must_be_named(tmp_path, name, content):
    path = write(tmp_path / name, content)
    with pytest.raises(InputError, match="--columns model=key if"):
        Reading(path)
    rows = Reading(path, "model=key").rows
    assert rows.groupby("model")["id"].nunique().to_dict() == {"gpt": 2, "llama": 2}
    assert rows["id"].nunique() == 2 and rows["references"].tolist() == [["x"]] * 4


def test_no_group_is_dropped_for_a_faulty_record(tmp_path):
    groups = {"a": records(0, 1), "b": records(2, 3), "c": [{"question": "Q4?"}, *records(5)]}
    with pytest.raises(InputError, match="this record has no 'prediction'"):
        Reading(write(tmp_path / "a.json", {"results": groups}))


def test_groups_that_number_other_questions_alike_are_tasks(tmp_path):
    groups = {
        task: {"correct": 1, "items": [{"id": n, "output": "a", "gold": task} for n in range(2)]}
        for task in ("sums", "logic")
    }
    path = write(tmp_path / "a.json", {"args": {"output": "runs/"}} | groups)
    with pytest.raises(InputError, match="Add --columns task=key"):
        Reading(path)
    rows = Reading(path, "task=key").rows
    assert rows["task"].tolist() == ["sums", "sums", "logic", "logic"] and "correct" not in rows


def test_records_under_one_question_are_its_samples(tmp_path):
    lines = [{"id": n, "gold": "x", "tries": [{"output": "a"}, {"output": "b"}]} for n in range(2)]
    rows = Reading(write(tmp_path / "a.jsonl", lines)).rows
    assert (rows["id"] + rows["repeat"]).tolist() == ["00", "01", "10", "11"]


def test_a_list_for_each_column_beside_a_total(tmp_path):
    document = {"accuracy": 0.0, "predictions": ["1", "2"], "references": ["2", "1"]}
    rows = Reading(write(tmp_path / "a.json", document)).rows
    assert rows[["response", "references"]].to_numpy().tolist() == [["1", ["2"]], ["2", ["1"]]]


def test_one_of_several_lists(tmp_path):
    path = write(tmp_path / "a.json", {"all": records(0, 1, 2), "wrong": records(1)})
    with pytest.raises(InputError, match="records=PATH"):
        Reading(path)
    assert len(Reading(path, "records=all").rows) == 3


def test_a_list_in_each_line_takes_the_lines_fields(tmp_path):
    lines = [{"model": "m", "topic": t, "qa": records(n, n + 1)} for t, n in (("a", 0), ("b", 2))]
    rows = Reading(write(tmp_path / "a.jsonl", lines)).rows
    assert rows["topic"].tolist() == [*"aabb"] and set(rows["model"]) == {"m"}


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.csv", "topic,ours,truth\nsums,4,4\nsums,5,6\n", "response=ours,references=truth"),
        ("a.csv", "topic,gold,gpt,llama\nsums,4,4,It is 4\n", "response=gpt+llama"),
        ("a.csv", "prompt_text,gold,gpt\n4 or 5?,4,4\n5 or 6?,6,5\n", "response=gpt."),
        ("a.csv", "gold,gpt,rationale\n4,4,So 4\n6,5,So 6\n", "response=gpt."),
        (
            "a.csv",
            "input_text,label,pred_text\nQ,4,4\nR,6,5\n",
            "response=pred_text,references=label",
        ),
        (
            "a.csv",
            "groundTruth,modelOutput\n4,4\n6,5\n",
            "response=modelOutput,references=groundTruth",
        ),
        (
            "a.csv",
            "answer,x_answer,y_answer\n4,4,5\n",
            "response=x_answer+y_answer,references=answer",
        ),
        (
            "a.json",
            {"meta": {"n": 2}, "data": {"items": [{"said": "4", "truth": "4"}] * 2}},
            "response=said,references=truth",
        ),
        ("a.jsonl", [{"output": {"text": "4", "n": 1}, "gold": "4"}] * 2, "response=output.text"),
        (
            "a.jsonl",
            [{"responses": {"x": "4", "y": "4"}, "gold": "4"}],
            "response=responses.x+responses.y",
        ),
        (
            "a.jsonl",
            [{"output": {"answer": "4"}, "expected": {"answer": "4"}}] * 2,
            "response=output.answer,references=expected.answer",
        ),
        ("a.csv", "sys_reply,true_value\n4,4\n5,6\n", "response=sys_reply,references=true_value"),
        (
            "a.jsonl",
            [{"n": n, "run": {"reply": "4"}, "doc": {"gt": "4"}} for n in range(2)],
            "response=run.reply,references=doc.gt",
        ),
        (
            "a.json",
            {"n": 2, "out": {"all": [{"reply": "4", "gt": "4"}, {"reply": "5", "gt": "6"}]}},
            "response=reply,references=gt",
        ),
    ],
)
def test_unknown_names_are_suggested(tmp_path, name, content, columns):
    path = write(tmp_path / name, content)
    with pytest.raises(InputError, match=re.escape(f"--columns {columns}")):
        Reading(path)
    rows = Reading(path, columns.rstrip(".")).rows
    assert len(rows) == 2 and rows["references"][0] == [rows["response"][0]] == ["4"]


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("response,label\nIt is Paris,Paris\nRome,Oslo\n", "references=label."),
        ("response,label\nIt is Paris,cities\nRome,cities\n", "--columns label=."),
        ("response,gold,label\nParis,Paris,Paris\n", "--columns label=."),
    ],
)
def test_labels_are_suggested_as_references_only_where_they_are(tmp_path, text, cure):
    with pytest.raises(InputError) as caught:
        Reading(write(tmp_path / "a.csv", text))
    assert str(caught.value).endswith(cure)


def test_a_refusal_is_a_wrong_answer_only_beside_correct_ones(tmp_path):
    with pytest.raises(InputError, match="'refusal'"):
        readers.read_labels(write(tmp_path / "a.csv", "id,label\n1,pass\n2,refusal\n"))


def test_a_column_for_each_model(tmp_path):
    text = "question,gold,gpt,llama,gpt ok,llama ok\nQ1,4,4,5,1,0\nQ2,6,7,6,0,1\n"
    rows = Reading(write(tmp_path / "a.csv", text), "response=gpt+llama,label=gpt ok+llama ok").rows
    assert rows[["model", "response", "label"]].to_numpy().tolist() == [
        ["gpt", "4", 1],
        ["gpt", "7", 0],
        ["llama", "5", 0],
        ["llama", "6", 1],
    ]
    assert rows["id"].nunique() == 2


@pytest.mark.parametrize(
    ("last", "count"),
    [
        ("Total,,,1.5", 2),
        ("Average:,,,75%\nSUM,,,2", 2),
        (",,,1.5", 2),
        (",Average,,7.5E-01", 2),
        ("Accuracy,0.75,,", 2),
        ("TOTAL (2 rows),,,1.5\nPass rate,,,75%", 2),
        ("Mean of 2 and 4?,3,,1", 3),
        ("Total?,,,0", 3),
        ("Total,,12,0", 3),
        ("Total,12,12,1", 3),
    ],
)
def test_totals_are_no_answers(tmp_path, last, count):
    text = f"question,response,reference,points\nQ1,4,4,1\nQ2,,5,0.5\n{last}\n"
    assert len(Reading(write(tmp_path / "a.csv", text)).rows) == count


def test_totals_are_no_verdicts(tmp_path):
    path = write(tmp_path / "a.csv", "id,gpt,llama\nmean,1,0\n2,1,1\nMean,1,0.5\n")
    assert readers.read_verdicts(path)["id"].tolist() == ["mean", "2"] * 2


def test_short_answers_may_all_be_right(tmp_path):
    rows = Reading(write(tmp_path / "a.csv", "prediction,answer\n4,4\nRome,Rome\nB,B\n")).rows
    assert rows["references"].tolist() == [["4"], ["Rome"], ["B"]]


def test_an_object_is_an_answer_where_the_reference_is_one(tmp_path):
    line = {"output": {"city": "Oslo", "n": 1}, "expected": {"city": "Oslo", "n": 1}}
    (row,) = Reading(write(tmp_path / "a.jsonl", [line])).rows.itertuples()
    assert [row.response] == row.references == ['{"city": "Oslo", "n": 1}']


@pytest.mark.parametrize(
    ("beside", "is_reference"),
    [
        ({"truth": ["4", "7"]}, False),
        ({"correct": [True, False]}, False),
        ({"solution": ["It is 4", "It is 6"], "cached": [True, False]}, True),
        ({"response": ["It is 4.", "Not 6 but 7."], "correct": [True, False]}, True),
    ],
)
def test_an_answer_that_was_extracted_is_no_reference(tmp_path, beside, is_reference):
    table = pd.DataFrame({"response": ["It is 4.", "So **6**"], "answer": ["4", "6"]} | beside)
    rows = Reading(write(tmp_path / "a.csv", table.to_csv(index=False))).rows
    assert rows["references"].tolist() == ([["4"], ["6"]] if is_reference else [[], []])


def test_many_short_answers_that_all_equal_the_response_are_a_copy(tmp_path):
    path = write(tmp_path / "a.csv", "prediction,answer\n" + "Rome,Rome\nB,B\n" * 10)
    assert not Reading(path).rows["references"].any()
    assert Reading(path, "references=answer").rows["references"].all()


def chat(number):
    parts = [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": number}}]
    return [{"role": "user", "content": parts}]


@pytest.mark.parametrize(
    ("columns", "questions"),
    [
        ({"Audio Path": ["x", "y"]}, 2),
        ({"source": ["a/1.JPG", "a/2.JPG"]}, 2),
        ({"image": [{"bytes": b"\xff1", "path": None}, {"bytes": b"\xff2", "path": None}]}, 2),
        ({"input": ["Oslo", "Rome"]}, 2),
        ({"question": [chat("u1"), chat("u2")]}, 2),
        ({"latency_ms": [1, 2], "input_tokens": [3, 4], "created_at": ["9:00", "9:01"]}, 1),
    ],
)
def test_what_makes_another_question(tmp_path, columns, questions):
    table = pd.DataFrame({"question": "What?", "response": ["a", "a"]} | columns)
    read = Reading(write(tmp_path / "a.parquet", table.to_parquet()))
    assert read.rows["id"].nunique() == questions and not read.warnings


def test_an_unknown_column_can_be_named_as_part_of_the_question(tmp_path):
    path = write(tmp_path / "a.csv", "question,scene,response\nRed?,barn,Yes\nRed?,dock,Yes\n")
    assert "--columns attachment=scene" in Reading(path).warnings
    assert Reading(path, "attachment=scene").rows["id"].nunique() == 2


def task(data, *results):
    return {"data": data, "annotations": [{"result": list(results)}]}


@pytest.mark.parametrize(("shown", "labels"), [("text1,text2", "ab"), ("answer_b,answer_a", "ba")])
def test_label_studio_pairwise(tmp_path, shown, labels):
    tasks = [
        task(
            {"id": side, "model_a": "x", "model_b": "y"},
            {"from_name": "better", "to_name": shown, "value": {"selected": side}},
        )
        for side in ("left", "right")
    ]
    assert readers.read_pair_labels(write(tmp_path / "a.json", tasks))["label"].tolist() == [
        *labels
    ]


def test_label_studio_ratings_on_several_criteria(tmp_path):
    said = {"Tone": {"rating": 2}, "facts": {"number": 5}, "remark": {"text": ["Fine."]}}
    results = ({"from_name": name, "value": value} for name, value in said.items())
    path = write(tmp_path / "a.json", [task({"id": 1}, *results)])
    labels = readers.read_labels(path, scale={"tone": (1, 3), "facts": (1, 5)})
    assert dict(labels[["criterion", "label"]].to_numpy()) == {"tone": 2, "facts": 5}
