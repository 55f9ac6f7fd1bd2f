"""A row's turns may stand in several columns, and a column may only look as if it held turns."""

import json

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval import readers
from ensemble_eval.readers.conversations import as_messages
from tests.readers.helpers import Reading, quietly, write
from tests.readers.spans import outline
from tests.readers.test_conversations import ANSWER, ASKED, CALL, SYSTEM, chat, turn
from tests.run.support import QUICK, cli_json


@pytest.fixture
def read(tmp_path):
    def reading(*rows, suffix="jsonl", pairs=False):
        path = tmp_path / f"rows.{suffix}"
        if suffix == "csv":
            pd.DataFrame(rows).to_csv(path, index=False)
        else:
            write(path, [{"model_a": "x", "model_b": "y"} | r if pairs else r for r in rows])
        found = Reading(path, pairs=pairs)
        again = quietly(readers.tidy_pairs if pairs else readers.tidy_answers, found.rows)
        pd.testing.assert_frame_equal(again, found.rows)
        return found

    return reading


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("name", ["chat_history", "messages"])
def test_the_question_follows_the_history(read, name, suffix):
    replies = ["No", "Maybe", "Never", "Yes", ""]
    earlier = chat("Is it?", "Yes, it is")
    rows = [{name: earlier, "question": "Sure?", "response": reply} for reply in replies]
    found = read(*rows, suffix=suffix).rows
    assert found["messages"].tolist() == [earlier + chat("Sure?", reply) for reply in replies]
    assert found["response"].tolist() == replies


def test_a_history_may_hold_the_question_already(read):
    whole = chat("Hi", "Hello", "Q", "A")
    for question, name in (("Q", "history"), ("Book a flight", "messages")):
        found = read({name: whole, "question": question, "response": "A"})
        assert (found.rows["messages"][0], found.warnings) == (whole, "")


def test_both_sides_of_a_pair_follow_its_history(read):
    row = {"history": chat("Hi", "Yo"), "question": "Q", "response_a": "A", "response_b": "B"}
    (pair,) = read(row, pairs=True).rows.itertuples()
    assert [pair.messages_a, pair.messages_b] == [chat("Hi", "Yo", "Q", one) for one in "AB"]


def test_labels_may_quote_the_history_without_the_question(tmp_path):
    rows = [{"id": n, "history": chat("Hi", "Yo"), "response": "A"} for n in range(4)]
    answers = write(tmp_path / "a.jsonl", [row | {"input": "Q", "gold": "A"} for row in rows])
    labels = write(tmp_path / "l.jsonl", [row | {"label": 1} for row in rows])
    result = cli_json("score", answers, "--labels", labels, "--judge", "regex", *QUICK)
    assert result["estimates"][0]["labels"] == 4


@pytest.mark.parametrize("reply", ["2", ""])
def test_an_example_in_the_prompt_is_never_the_response(read, reply):
    (row,) = read({"prompt": chat("1+1", "2", "2+0"), "completion": reply}).rows.itertuples()
    assert (row.question, row.response) == ("2+0", reply)
    assert row.messages == chat("1+1", "2", "2+0", reply)


def test_a_data_sets_own_answer_is_never_the_response(read):
    found = read(*({"messages": chat("Q", "Paris"), "prediction": one} for one in ("Lyon", "")))
    assert found.rows["response"].tolist() == ["Lyon", ""]
    assert "--columns messages= to ignore them" in found.warnings


@pytest.mark.parametrize("asked", [{"prompt": "Q"}, {"prompt": chat("Q")}, {"messages": chat("Q")}])
def test_a_rollout_with_turns_of_the_users_keeps_its_prompt(read, asked):
    whole = chat("Q", "A", "Try again", "B")
    assert read(asked | {"completion": whole[1:]}).rows["messages"][0] == whole


def test_a_side_that_nobody_answered_loses_no_battle(read):
    sides = [chat("Q", "A"), chat("Q"), None]
    rows = [{"id": n, "conversation_a": sides[0], "conversation_b": b} for n, b in enumerate(sides)]
    found = read(*rows, pairs=True)
    assert found.rows["id"].tolist() == ["0"]
    assert "left out 2 conversations" in found.warnings


@pytest.mark.parametrize(
    ("cell", "warning"),
    [
        ([{"role": "reviewer", "action": "approved"}, {"role": "user", "action": "edited"}], ""),
        ('[00:01] he typed "type": "user"', ""),
        ([{"speaker": "Customer", "text": "Hi"}, {"speaker": "Bob", "text": "Yo"}], "role 'bob'"),
    ],
)
def test_a_column_that_is_no_chat_stops_no_table(read, cell, warning):
    found = read({"question": "Q", "response": "A", "transcript": cell})
    assert "messages" not in found.rows
    assert warning in found.warnings and bool(warning) == bool(found.warnings)


def test_a_record_about_a_user_is_no_turn(read):
    person = {"role": "user", "name": "Al"}
    people = json.dumps([person, person])
    assert read({"question": "Q", "response": people}, suffix="csv").rows["response"][0] == people
    found = read({"question": "Q", "response": person, "reference": person})
    assert found.rows["response"][0] == json.dumps(person)


def test_a_systems_name_is_no_system_prompt(read):
    named = read({"messages": [ASKED, ANSWER], "system": "Claude 3.5 Sonnet"})
    assert named.rows["messages"][0] == [ASKED, ANSWER]
    assert "--columns model=system" in named.warnings
    for prompt in (SYSTEM["content"], "You are helpful", "Answer in French and briefly"):
        found = read({"messages": [ASKED, ANSWER], "system": prompt})
        assert found.rows["messages"][0][0] == turn("system", prompt)


def test_an_answer_column_is_not_passed_over_in_silence(tmp_path):
    path = write(tmp_path / "a.jsonl", [{"messages": chat("Q", "A"), "answer": "B"}])
    assert "references=answer" in Reading(path).warnings
    assert ee.read_answers(path, columns={"references": "answer"})["references"][0] == ["B"]


TEXT = {"type": "text", "text": "Yes."}
NAMED = {"type": "tool-weather", "toolCallId": "1", "input": {}, "output": "-3"}
CODE = [{"executableCode": {"code": "0-3"}}, {"codeExecutionResult": {"output": "-3"}}]
MCP = [{"type": "mcp_list_tools"}, {"type": "mcp_call", "name": "weather", "error": "down"}]


@pytest.mark.parametrize(
    ("turns", "told"),
    [
        ([turn("assistant", [{"type": "step-start"}, NAMED, TEXT])], ["weather()", "-> -3"]),
        ([turn("model", [*CODE, TEXT])], ["executableCode()", "-> -3"]),
        ([*MCP, ANSWER], ["weather()", "-> [error] down"]),
        ([CALL | {"tool_calls": json.dumps(CALL["tool_calls"])}, ANSWER], ["weather()"]),
        ([turn("tool", "down") | {"status": "error"}, ANSWER], ["-> [error] down"]),
        ([turn("assistant", None) | {"audio": {"transcript": "Yes."}}], []),
        ([{"from": "gpt", "text": "Yes."}], []),
    ],
)
def test_what_tools_did_stays_out_of_the_answer(turns, told):
    assert outline(as_messages(turns)) == [*told, "Yes."]
