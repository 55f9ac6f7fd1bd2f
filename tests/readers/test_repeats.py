"""Repeats are one question, and the same answers are the same rows in any format."""

import json
import random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ensemble_eval as ee
from ensemble_eval import readers
from ensemble_eval.errors import InputError
from tests.readers.helpers import Reading, write
from tests.readers.test_logs import INSPECT_HEADER, lm_eval_file, lm_eval_line

ANSWER_TEXT = ["response", "question", "context", "references", "choices"]


def test_promptfoo_repeat(cases_dir):
    read = Reading(cases_dir / "logs/promptfoo-repeat16.json")
    assert read.rows.groupby("id").size().tolist() == [16] * 10
    assert read.rows.groupby("id")["question"].nunique().max() == 1


def test_lm_eval_filters_vote_on_a_sample_that_they_scored(public_cases_dir):
    read = Reading(public_cases_dir / "logs/lm-eval-repeats")
    first, majority = "lm-eval:exact_match/score-first", "lm-eval:exact_match/maj@8"
    assert read.scores == {first: 0.875, majority: 0.975}
    both = read.verdicts.merge(read.rows)
    assert set(both[both["judge"] == first]["repeat"]) == {"0"}
    assert both.groupby(["judge", "id"]).size().max() == 1
    right = both["response"].str.extract(r"is (.*)\.$")[0] == both["references"].str[0]
    assert (both["verdict"] == right).all()


@pytest.mark.parametrize(("name", "repeat"), [("maj@4", "2"), ("consensus", "2"), ("maj@2", "1")])
def test_the_majority_is_not_a_sample_that_only_mentions_it(tmp_path, name, repeat):
    samples = ["It is 12", "1 more is 5", "It is 1", "It is 1"]
    line = lm_eval_line(0, samples, 1, name, filtered_resps=["1"])
    assert Reading(lm_eval_file(tmp_path, [line])).verdicts["repeat"].tolist() == [repeat]


def test_opencompass_n_across_parts_with_its_verdicts(tmp_path):
    entries = [{"origin_prompt": f"Q{i % 3}", "prediction": "x", "gold": "y"} for i in range(6)]
    write(tmp_path / "predictions/m/set_0.json", dict(enumerate(entries[:4])))
    write(tmp_path / "predictions/m/set_1.json", dict(enumerate(entries[4:])))
    details = [{"example_abbr": f"s_{i}", "correct": [False, i == 1]} for i in range(3)]
    write(tmp_path / "results/m/set.json", {"details": details})
    read = Reading(tmp_path)
    assert (read.rows["id"] + read.rows["repeat"]).tolist() == ["00", "10", "20", "01", "11", "21"]
    assert read.verdicts.query("verdict == 1")[["id", "repeat"]].values.tolist() == [["1", "1"]]


def test_a_list_of_samples_in_any_table(cases_dir, tmp_path):
    path = cases_dir / "tables/list-of-samples.jsonl"
    answers = readers.read_answers(path)
    assert answers.groupby("id")["repeat"].agg(list).tolist() == [list("0123")] * 2
    assert answers["response"][3] == "\\boxed{5}"
    table = pd.read_json(path, lines=True, dtype=False)
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_parquet(tmp_path / "a.parquet")
    for same in (
        readers.read_answers(tmp_path / "a.csv"),
        readers.read_answers(tmp_path / "a.parquet"),
        readers.tidy_answers(table.rename(columns={"responses": "response"})),
    ):
        pd.testing.assert_frame_equal(same, answers)


def test_each_sample_has_its_own_label():
    row = {"id": 1, "responses": ["a", "b"], "label": [1, None], "verdict:j": [True, False]}
    answers = readers.tidy_answers(pd.DataFrame([row]))
    assert answers["label"].fillna(-1).tolist() == [1, -1]
    assert answers["verdict:j"].tolist() == [1, 0]
    with pytest.raises(InputError, match="label must be a list of 2"):
        readers.tidy_answers(pd.DataFrame([row | {"label": 1}]))


def test_a_chat_is_one_response():
    chat = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]
    assert readers.tidy_answers(pd.DataFrame({"response": [chat]}))["response"].tolist() == ["A"]


def questions(seed):
    """Question, reference, options and samples. No two samples have the same text."""
    rng, count = random.Random(seed), seed + 1
    for i in range(8):
        a, b = rng.sample(range(100), 2)
        options = rng.sample(["Lima", "Quito", "Bogotá", "La Paz"], 3)
        listed = "".join(f"\n{letter}. {text}" for letter, text in zip("ABC", options, strict=True))
        question, pool, choices = rng.choice(
            [
                (f"What is {a} + {b}?", [str(a + b), str(a + b + 1)], []),
                (f"Which city is number {a}?", options, []),
                (f"Which city is number {a}?{listed}", rng.sample("ABC", 3), options),
            ]
        )
        styles = ["The answer is {}.", "Final answer: {}", "I think\nit is **{}**", "\\boxed{{{}}}"]
        samples = [
            f"Part {i}, try {n}. " + rng.choice(styles).format(rng.choice(pool))
            for n in range(count)
        ]
        yield question, pool[0], choices, samples


def flat(items):
    """Each sample in turn, a whole pass over the questions at a time."""
    for n in range(len(items[0][3])):
        for i, (question, reference, choices, samples) in enumerate(items):
            yield i, n, question, reference, choices, samples[n]


def as_table(folder, items):
    names = ["id", "repeat", "question", "reference", "choices", "response"]
    return write(folder / "t.jsonl", [dict(zip(names, row, strict=True)) for row in flat(items)])


def as_lists(folder, items):
    names = ["question", "reference", "choices", "responses"]
    return write(folder / "t.jsonl", [dict(zip(names, row, strict=True)) for row in items])


def as_lm_eval(folder, items):
    lines = [
        lm_eval_line(i, s, 0, target=r, doc={}, arguments=[[f"Q: 1?\nA: 2\n\nQ: {q}\nA:", {}]])
        for i, (q, r, _, s) in enumerate(items)
    ]
    return lm_eval_file(folder, lines)


def as_inspect(folder, items):
    samples = [
        {"id": i, "epoch": n, "input": q, "target": r, "choices": c, "output": {"completion": s}}
        for i, n, q, r, c, s in flat(items)
    ]
    return write(folder / "log.json", INSPECT_HEADER | {"samples": samples})


def as_lighteval(folder, items):
    rows = [
        {
            "doc": {"id": str(i), "query": q, "choices": [r], "gold_index": 0},
            "metric": {"em": 0},
            "model_response": {"text": s},
        }
        for i, (q, r, _, s) in enumerate(items)
    ]
    pq.write_table(pa.Table.from_pylist(rows), write(folder / "details_x.parquet", ""))
    return folder


def as_helm(folder, items):
    states = []
    for i, n, q, r, c, s in flat(items):
        options = dict(zip("ABC", c, strict=False))
        references = [{"output": {"text": options.get(r, r)}, "tags": ["correct"]}]
        states.append(
            {
                "instance": {"id": i, "input": {"text": q}, "references": references},
                "train_trial_index": n,
                "output_mapping": options,
                "request": {"model": "m"},
                "result": {"completions": [{"text": s}]},
            }
        )
    return write(folder / "scenario_state.json", {"adapter_spec": {}, "request_states": states})


def as_opencompass(folder, items):
    entries = [{"origin_prompt": q, "prediction": s, "gold": r} for _, _, q, r, _, s in flat(items)]
    return write(folder / "predictions/m/set.json", dict(enumerate(entries)))


def as_promptfoo(folder, items):
    results = [
        {
            "testIdx": index,
            "provider": {"id": "m"},
            "prompt": {"raw": json.dumps([{"role": "user", "content": q}]), "label": "p"},
            "vars": {"q": q},
            "testCase": {"assert": [{"type": "contains", "value": r}]},
            "response": {"output": s},
            "success": False,
        }
        for index, (_, _, q, r, _, s) in enumerate(flat(items))
    ]
    return write(folder / "out.json", {"evalId": "e", "results": {"results": results}})


def as_deepeval(folder, items):
    cases = [
        {"input": q, "actualOutput": s, "expectedOutput": r} for _, _, q, r, _, s in flat(items)
    ]
    return write(folder / "run.json", {"testCases": cases})


def as_evalscope(folder, items):
    reviews = [
        {
            "index": index,
            "input": f"**System**: \nBe brief.\n**User**: \n{q}",
            "target": r,
            "sample_score": {
                "score": {"value": {"acc": 0}, "extracted_prediction": "", "prediction": s},
                "group_id": i,
            },
        }
        for index, (i, _, q, r, _, s) in enumerate(flat(items))
    ]
    return write(folder / "reviews/m/set.jsonl", reviews)


def as_reasoning_gym(folder, items):
    results = [
        {
            "question": q,
            "expected_answer": r,
            "best_score": 0,
            "completions": [{"full_model_response": s, "score": 0} for s in samples],
        }
        for q, r, _, samples in items
    ]
    return write(folder / "set.json", {"name": "set", "results": results})


def as_batch(folder, items):
    lines, references = [], []
    for i, (q, r, c, samples) in enumerate(items):
        body = {"model": "m", "choices": [{"message": {"content": s}} for s in samples]}
        lines.append({"custom_id": f"t{i}", "response": {"status_code": 200, "body": body}})
        references.insert(0, {"id": f"t{i}", "question": q, "answer": r, "choices": c})
    return [write(folder / "batch.jsonl", lines), write(folder / "refs.jsonl", references)]


FORMATS = [
    *(as_lists, as_lm_eval, as_inspect, as_lighteval, as_helm, as_opencompass, as_promptfoo),
    *(as_deepeval, as_evalscope, as_reasoning_gym, as_batch),
]


@pytest.mark.parametrize("seed", range(3))
def test_the_same_answers_give_the_same_votes_and_clusters_in_every_format(tmp_path, seed):
    items = list(questions(seed))
    tables = [
        Reading(save(tmp_path / save.__name__, items)).rows.assign(task=save.__name__, model="m")
        for save in (as_table, *FORMATS)
    ]
    answers = pd.concat(tables, ignore_index=True)
    answers = answers[["task", "id", "model", "repeat", *ANSWER_TEXT]].fillna({"context": ""})
    votes = ee.judge(answers).merge(answers)

    def seen(name):
        rows, own = answers[answers["task"] == name], votes[votes["task"] == name]
        return (
            sorted(rows[ANSWER_TEXT].values.tolist()),
            sorted(rows.groupby("id")["response"].agg(sorted)),
            sorted(own[["response", "judge", "verdict"]].fillna(-1).round(2).values.tolist()),
        )

    assert votes["verdict"].round().nunique() == 2
    for save in FORMATS:
        assert seen(save.__name__) == seen("as_table"), save.__name__
