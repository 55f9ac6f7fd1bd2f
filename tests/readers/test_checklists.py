"""Checklists as people have them: on each row, as a table, and in HealthBench's files."""

import json
import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensemble_eval as ee
from ensemble_eval.readers import holds_checklists, stream_answers
from ensemble_eval.readers.checklist_cells import as_checklist
from ensemble_eval.readers.rubric import CHECKLIST
from tests.readers.helpers import quietly, write

LIST = [
    {"criterion": "Names Oslo.", "weight": 2.0, "tags": ["axis:facts"]},
    {"criterion": 'Is "rude", or curt.', "weight": -1.5, "tags": ["axis:tone", "hard"]},
]
ANSWER = {"id": "a", "question": "Norway's capital?", "response": "Oslo."}


def rows_of(*paths, columns=None):
    chunks = list(stream_answers(paths, columns, CHECKLIST))
    return pd.concat(chunk.rows for chunk in chunks), " ".join(chunks[-1].warnings)


def examples(seed=0, count=12):
    """As simple-evals keeps them. The first has one criterion twice."""
    rng = random.Random(seed)
    for number in range(count):
        points = [rng.randint(1, 10), *(rng.choice([-9, -4, 3, 7]) for _ in range(4))]
        yield {
            "prompt": [{"role": "user", "content": f"Question {number % 10}"}],
            "completion": [{"role": "assistant", "content": f"Answer {number} of {seed}"}],
            "prompt_id": f"p{number % 10}",
            "rubric_items": [
                {
                    "criterion": f"Point {place if number else place % 4}",
                    "points": weight,
                    "tags": ["level:example", f"axis:{'abcab'[place]}"],
                    "criteria_met": rng.random() < 0.6,
                    "explanation": f"Why {place}",
                }
                for place, weight in enumerate(points)
            ],
        }


def results(folder, model, listed):
    document = {
        "score": 0.5,
        "metrics": {"overall_score": 0.5},
        "htmls": ["<p>" * 100_000],
        "convos": [],
        "metadata": {"example_level_metadata": listed},
    }
    write(folder / f"healthbench_hard_{model}_20260101_120000.json", document["metrics"])
    return write(folder / f"healthbench_hard_{model}_20260101_120000_allresults.json", document)


def published_score(listed, tag="level:example"):
    """The points met over the positive points, averaged and then cut to 0..1."""
    scores = []
    for example in listed:
        items = [item for item in example["rubric_items"] if tag in item["tags"]]
        if possible := sum(max(item["points"], 0) for item in items):
            scores.append(sum(item["points"] * item["criteria_met"] for item in items) / possible)
    return min(max(sum(scores) / len(scores), 0), 1)


def test_healthbench_results_give_its_own_scores(tmp_path):
    models = {"o3_high": list(examples(1, 10)), "gpt-4.1": list(examples(2, 10))}
    for model, listed in models.items():
        results(tmp_path, model, listed)
    verdicts = ee.read_verdicts(tmp_path)
    assert set(verdicts["task"]) == {"healthbench_hard"}
    assert verdicts["reasoning"].str.startswith("Why").all()
    result = quietly(lambda: ee.calibrate(verdicts, method="raw", by="axis"))
    for row in result.estimates.itertuples():
        assert row.raw == pytest.approx(published_score(models[row.model]))
    assert len(result.slices) == 6
    for row in result.slices.itertuples():
        assert row.raw == pytest.approx(published_score(models[row.model], f"axis:{row.axis}"))


def test_an_example_that_was_run_again_is_a_repeat(tmp_path):
    answers = ee.read_answers(results(tmp_path, "m", list(examples())))
    assert answers["repeat"].tolist() == ["0"] * 10 + ["1"] * 2


def test_healthbench_data_gives_its_checklists_and_chats_to_the_answers(tmp_path, cases_dir):
    lines = (cases_dir / "checklists" / "rubric-on-each-row.jsonl").read_text().splitlines()
    records = [json.loads(line) | {"example_tags": ["theme:home"]} for line in lines]
    whole = write(tmp_path / "whole.jsonl", records)
    said = [{"prompt_id": r["prompt_id"], "completion": r.pop("completion")} for r in records]
    data = write(tmp_path / "set" / "data.jsonl", records)
    answers = write(tmp_path / "set" / "answers.jsonl", said)
    expected, _ = rows_of(whole)
    assert set(expected["theme"]) == {"home"}
    for paths in ([answers, data], [data.parent]):
        assert holds_checklists(paths, answers=True)
        pd.testing.assert_frame_equal(rows_of(*paths)[0], expected, check_like=True)
    with pytest.raises(ee.InputError, match="If the answers are in another file"):
        ee.read_answers(data)
    write(answers, [said[0], said[1] | {"prompt_id": "p9"}])
    with pytest.raises(ee.InputError, match=r"line 2: .* no checklist for the id 'p9'"):
        ee.read_answers([answers, data])


@pytest.mark.parametrize("form", ["jsonl", "json text", "python text", "parquet", "long", "apart"])
def test_every_form_gives_the_same_rows(tmp_path, form):
    table, paths = pd.DataFrame([ANSWER | {"rubric": LIST}]), [tmp_path / "answers.csv"]
    lines = pd.DataFrame(LIST).assign(id="a", tags=lambda t: t["tags"].map("; ".join))
    if form == "jsonl":
        paths = [write(tmp_path / "a.jsonl", [ANSWER | {"rubric": LIST}])]
    elif form == "parquet":
        table.to_parquet(paths[0])
    elif form == "long":
        lines.assign(**ANSWER).to_csv(paths[0], index=False, sep=";", decimal=",")
    elif form == "apart":
        table.drop(columns="rubric").to_csv(paths[0], index=False)
        paths.append(write(tmp_path / "criteria.csv", lines.to_csv(index=False)))
    else:
        written = json.dumps(LIST) if form == "json text" else repr(LIST)
        table.assign(rubric=written).to_csv(paths[0], index=False)
    assert holds_checklists(paths)
    rows, warnings = rows_of(*paths)
    assert rows[["criterion", "weight", "tags"]].to_dict("records") == LIST
    assert rows["axis"].tolist() == ["facts", "tone"]
    assert set(rows["response"]) == {"Oslo."}
    assert not warnings


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ([], "the rubric is empty"),
        ([LIST[0], {"criterion": "Other"}], "'Other' has no weight"),
        ([{"criterion": "Other", "score": 3}], "'Other' has no weight"),
        ([{"criterion": "Other", "weight": "high"}], "the weight of 'Other' is 'high'"),
        ([{"criterion": " ", "weight": 1}], "has no criterion"),
        ("Be kind.", "is no list of criteria"),
    ],
)
def test_a_bad_checklist_is_refused_by_its_line(tmp_path, cell, message):
    path = write(tmp_path / "a.jsonl", [ANSWER | {"rubric": LIST}, ANSWER | {"rubric": cell}])
    with pytest.raises(ee.InputError, match=f"a.jsonl, line 2: .*{message}"):
        ee.read_answers(path)


def test_a_rubric_that_is_no_checklist_stays_data(tmp_path):
    for cell, columns in (
        ("Be kind.", None),
        ([{"score": 1, "text": "Bad"}], None),
        (LIST, "rubric="),
    ):
        path = write(tmp_path / "a.jsonl", [ANSWER | {"rubric": cell}])
        assert not holds_checklists(path, columns)
        assert ee.read_answers(path, columns)["rubric"].tolist() == [cell]


def test_a_tree_shares_its_weight_out_among_its_leaves():
    def node(text, weight, *children):
        return {"requirements": text, "weight": weight, "sub_tasks": list(children)}

    tree = node("all", 5, node("a", 3, node("b", 1), node("c", 2)), node("d", 1))
    found = {entry["criterion"]: entry["weight"] for entry in as_checklist(tree)}
    assert found == pytest.approx({"b": 0.25, "c": 0.5, "d": 0.25})


@given(st.lists(st.tuples(st.sampled_from(["a", "a (2)", "a (3)", " a"]), st.integers(-9, 9))))
def test_no_criterion_is_lost_and_reading_again_changes_nothing(entries):
    found = as_checklist([{"criterion": text, "points": weight} for text, weight in entries])
    assert [entry["weight"] for entry in found] == [weight for _, weight in entries]
    assert len({entry["criterion"] for entry in found}) == len(entries)
    assert as_checklist(found) == found


def test_a_folder_of_verdicts_is_checklists_but_not_the_answers_beside_them(tmp_path):
    write(tmp_path / "verdicts.csv", "id,criterion,points,verdict\na,x,2,met\na,y,−1,0.5\n")
    assert ee.read_verdicts(tmp_path)[["weight", "verdict"]].to_numpy().tolist() == [
        [2, 1],
        [-1, 0.5],
    ]
    write(tmp_path / "answers.jsonl", [ANSWER])
    assert not holds_checklists(tmp_path, answers=True)


def test_labels_keep_their_criteria_and_may_be_half_met(tmp_path):
    text = "id,criterion,label\na,x,Met\na,y,met\na,z,half met\nb,x,not_met\nb,y,0.5\n"
    assert ee.read_labels(write(tmp_path / "l.csv", text))["label"].tolist() == [1, 1, 0.5, 0, 0.5]
    windows = write(tmp_path / "w.csv", 'id,criterion,label\r\na,"Both:\r\n- x",1\r\n')
    assert ee.read_labels(windows)["criterion"].tolist() == ["Both:\n- x"]
    with pytest.raises(ee.InputError, match=r"line 7: the label is '0.7'.*half met"):
        ee.read_labels(write(tmp_path / "l.csv", text + "b,z,0.7\n"))
