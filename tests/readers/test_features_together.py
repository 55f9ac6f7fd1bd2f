"""Inputs that use several features at once: conversations, traces, checklists, weights, raters."""

import pandas as pd
import pytest

from ensemble_eval import readers
from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.readers.rubric import CHECKLIST, Rubric
from ensemble_eval.readers.schemas import GROUNDED_ANSWERS, GROUNDED_LABELS
from tests.readers.helpers import Reading, quietly, write

CALL = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "look"}}]}
RESULT = {"role": "tool", "content": "found", "tool_call_id": "1"}


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def trace(name, score="", word="", source="EVAL", **fields):
    scores = [{"name": score, "stringValue": word, "source": source}] if score else []
    return {
        **{"id": name, "timestamp": "2026-03-02T09:00:00Z", "htmlPath": "/", "observations": []},
        **{"input": f"Question {name}?", "output": "An answer.", "scores": scores},
        **fields,
    }


def only_chunk(paths, columns=None, **options):
    (chunk,) = readers.stream_answers(paths, columns, **options)
    return chunk


def test_failed_beside_passed_is_a_wrong_answer_wherever_the_verdicts_stand(tmp_path):
    table = write(tmp_path / "a.csv", "id,response,verdict:t\n1,a,passed\n2,b,failed\n3,c,error\n")
    assert (read := Reading(table)).scores == {"t": 0.5}
    assert "left out 1 verdict on which the grader failed ('3')" in read.warnings
    traces = write(tmp_path / "t.jsonl", [trace("1", "t", "passed"), trace("2", "t", "failed")])
    assert Reading(traces).scores == {"langfuse:t": 0.5}


def test_a_conversation_whose_last_request_failed_is_not_scored_on_an_earlier_turn(tmp_path):
    looking = [*chat("Where is it?"), CALL, RESULT]
    rows = {
        "whole": {"messages": chat("a", "b", "c", "d")},
        "thanked": {"messages": chat("a", "b", "Thanks."), "error": "wrong order"},
        "silent": {"messages": [*looking, *chat("", "")[1:]], "finish_reason": "stop"},
        "out of turns": {"messages": looking, "status": "failed"},
        "limited": {"messages": chat("a", "b", "c"), "error": "RateLimitError"},
        "dropped": {"messages": looking, "error": "APIConnectionError"},
        "cut": {"messages": [*looking, *chat("", "")[1:]], "finish_reason": "length"},
    }
    path = write(tmp_path / "a.jsonl", [{"id": name} | row for name, row in rows.items()])
    assert list(Reading(path).rows["id"]) == ["whole", "thanked", "silent", "out of turns"]


def test_each_sample_has_its_own_finish_reason_and_reasoning(tmp_path):
    row = {
        "responses": ["a", "", ""],
        "finish_reason": ["stop", "length", "stop"],
        "error": [None, None, None],
        "verdict:j": [1, 0, 0],
        "reasoning:j": ["right", "cut", "silent"],
    }
    read = Reading(write(tmp_path / "a.jsonl", [row]))
    assert list(read.rows["repeat"]) == ["0", "2"]
    assert list(read.verdicts["reasoning"]) == ["right", "silent"]


def test_a_lost_answer_counts_once_and_against_its_own_model(tmp_path):
    answers = [("a", 0, "x", ""), ("b", 0, "y", ""), ("b", 1, "z", ""), ("b", 2, "", "timeout")]
    table = pd.DataFrame(answers, columns=["model", "repeat", "response", "error"]).assign(id=1)
    table = table.merge(pd.DataFrame({"criterion": ["tone", "depth"]}), "cross")
    path = write(tmp_path / "a.csv", table.to_csv(index=False))
    chunk = only_chunk(path, rubric=Rubric.of((1, 5)))
    assert chunk.lost.to_numpy().tolist() == [["default", "1", "b", 3]]
    assert "left out 1 answer " in chunk.warnings[0]
    assert "Read 3 answers" in chunk.notes[0]


def test_lost_traces_and_conversations_keep_their_periods(tmp_path):
    broken = {"id": "s", "type": "SPAN", "startTime": "2026-03-02T09:00:00Z", "level": "ERROR"}
    traces = [trace("1"), trace("2", observations=[broken], metadata={"week": "w2"})]
    chats = [{"id": 1, "messages": chat("a", "b")}, {"id": 2, "messages": chat("a"), "week": "w2"}]
    for rows in (traces, chats):
        chunk = only_chunk(write(tmp_path / "a.jsonl", rows))
        assert [(row["id"], row["week"]) for row in chunk.dropped] == [("2", "w2")]
        assert chunk.lost.to_numpy().tolist() == [["default", "2", "model", 1]]


@pytest.mark.parametrize(
    "text",
    [
        "question,response,label:ann,label:bo\nq,a,1,\nq,a,,1\nq,b,0,0\n",
        "question,response,label,rater\nq,a,1,ann\nq,a,,\nq,b,0,ann\nq,b,0,bo\n",
    ],
)
def test_samples_with_the_same_text_are_not_merged_for_having_raters(tmp_path, text):
    rows = Reading(write(tmp_path / "a.csv", text)).rows
    assert list(rows.drop_duplicates("repeat")["response"]) == ["a", "a", "b"]


def test_periods_and_weights_are_no_judges(tmp_path):
    wide = write(tmp_path / "v.csv", "id,Week,one,two\n1,1,0,1\n2,1,0,0\n")
    assert set(readers.read_verdicts(wide)["judge"]) == {"one", "two"}
    ragas = write(tmp_path / "r.csv", "user_input,response,faithfulness,week,n\nq,a,0.5,1,3\n")
    chunk = only_chunk(ragas, "weight=n", rubric=Rubric.of((0, 1)))
    assert chunk.verdicts[["judge", "weight"]].to_numpy().tolist() == [["ragas:faithfulness", 3]]
    assert "week" in chunk.rows


@pytest.mark.parametrize("name", ["weight", "question_weight"])
def test_a_weight_counts_only_where_it_is_named(tmp_path, name):
    table = write(tmp_path / "a.csv", f'id,response,{name}\n1,a,"0,5"\n')
    traces = write(tmp_path / "t.jsonl", [trace("1", metadata={name: 0.5})])
    for path in (table, traces):
        assert "question_weight" not in (read := Reading(path)).rows
        assert f"--columns weight={name}." in read.warnings
        assert list(Reading(path, f"weight={name}").rows["question_weight"]) == [0.5]


def test_grades_of_whole_answers_mark_no_criterion(tmp_path):
    shared = {"id": 1, "messages": chat("a", "b"), "reward": 1}
    lines = [shared | {"criterion": name, "weight": w} for name, w in (("kind", 2), ("rude", -1))]
    assert only_chunk(write(tmp_path / "a.jsonl", lines), rubric=CHECKLIST).verdicts is None
    bare = write(tmp_path / "b.csv", "id,response,verdict:mine\n1,a,1\n")
    assert (chunk := only_chunk(bare, rubric=CHECKLIST)).verdicts is None
    assert "'verdict:mine' was not used" in chunk.warnings[0]


def test_one_set_of_marks_is_not_copied_to_several_samples(tmp_path):
    row = {"responses": ["a", "b"], "rubric": [{"criterion": "Kind.", "criteria_met": True}]}
    with pytest.raises(InputError, match="line 1: there are several responses, and one set"):
        readers.read_answers(write(tmp_path / "a.jsonl", [row]))


def test_a_criteria_column_of_lists_is_a_checklist(tmp_path):
    rubric = [{"criterion": "Kind.", "weight": 2}]
    table = pd.DataFrame([{"id": 1, "response": "a", "criteria": rubric}])
    assert readers.is_a_checklist(table)
    for path in (
        write(tmp_path / "a.jsonl", table.to_dict("records")),
        write(tmp_path / "a.csv", table.to_csv(index=False)),
    ):
        assert list(readers.read_answers(path)["rubric"]) == [rubric]
        assert not readers.holds_checklists(path, "rubric=")


def test_checklists_that_an_answers_own_outrank_are_named(tmp_path):
    answers = write(tmp_path / "a.jsonl", [{"id": 1, "response": "a", "rubric": ["Old."]}])
    newer = write(tmp_path / "b.jsonl", [{"id": 1, "rubric": ["New."]}])
    with pytest.warns(EnsembleEvalWarning, match=r"those in \S+b\.jsonl were not used"):
        readers.read_answers([answers, newer])


def test_geminis_contents_and_a_history_in_pairs_are_conversations(tmp_path):
    turns = [{"role": role, "parts": [{"text": role}]} for role in ("user", "model")]
    gemini = write(tmp_path / "a.jsonl", [{"contents": turns}])
    assert list(Reading(gemini).rows["messages"]) == [chat("user", "model")]
    rows = [{"history": past, "instruction": "c", "output": "d"} for past in ([], [["a", "b"]])]
    for path in (
        write(tmp_path / "b.jsonl", rows),
        write(tmp_path / "b.csv", pd.DataFrame(rows).to_csv(index=False)),
    ):
        assert list(Reading(path).rows["messages"]) == [[], chat("a", "b", "c", "d")]


def test_hallucination_is_not_read_as_groundedness(tmp_path):
    table = "id,context,response,hallucinated\n1,c,a,{}\n"
    for path in (
        write(tmp_path / "a.csv", table.format("yes")),
        write(tmp_path / "t.jsonl", [trace("1", "hallucinated", "1")]),
    ):
        for role in ("label", "verdict"):
            with pytest.raises(InputError, match="'hallucinated' is 1 where a response is unsup"):
                only_chunk(path, f"{role}=hallucinated", schema=GROUNDED_ANSWERS)
    worded = write(tmp_path / "b.csv", table.format("unsupported"))
    assert only_chunk(worded, "label=hallucinated", schema=GROUNDED_ANSWERS).rows["label"][0] == 0


def test_a_traces_score_is_a_label_of_groundedness_only_where_it_is_named(tmp_path):
    path = write(tmp_path / "t.jsonl", [trace("1", "polite", "1", "ANNOTATION")])
    with pytest.raises(InputError, match="it holds no labels"):
        quietly(readers.labels_as, GROUNDED_LABELS, path)
    assert list(quietly(readers.labels_as, GROUNDED_LABELS, path, "label=polite")["label"]) == [1]


def test_a_judges_column_is_known_in_any_letter_case(tmp_path):
    read = Reading(write(tmp_path / "a.csv", "Response,Verdict:Mine,Reasoning:Mine\na,1,Fine.\n"))
    assert read.verdicts[["judge", "reasoning"]].to_numpy().tolist() == [["Mine", "Fine."]]
