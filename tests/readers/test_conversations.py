"""Conversations are read as they are, into one form."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensemble_eval as ee
from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.judges.last_answer import ends_in_a_call, last_answer, last_question
from ensemble_eval.readers.conversations import as_messages
from ensemble_eval.readers.turns import ConversationError
from tests.readers.helpers import Reading, write

CASES = Path(__file__).parents[1] / "cases" / "conversations"
ARGUMENTS = {"city": "Oslo"}


def turn(role, content=""):
    return {"role": role, "content": content}


def chat(*texts):
    return [turn(("user", "assistant")[place % 2], text) for place, text in enumerate(texts)]


FUNCTION = {"name": "weather", "arguments": json.dumps(ARGUMENTS)}
CALLS = {"tool_calls": [{"id": "call_1", "type": "function", "function": FUNCTION}]}
SYSTEM, ASKED = turn("system", "Be very brief."), turn("user", "Is it cold?")
CALL, ANSWER = turn("assistant") | CALLS, turn("assistant", "Yes.")
RESULT = turn("tool", "-3") | {"tool_call_id": "call_1"}
WHOLE = [SYSTEM, ASKED, CALL, RESULT, ANSWER]

TOOL_USE = {"type": "tool_use", "id": "call_1", "name": "weather", "input": ARGUMENTS}
ANTHROPIC = [
    ASKED,
    turn("assistant", [{"type": "thinking", "thinking": "Hm."}, TOOL_USE]),
    turn("user", [{"type": "tool_result", "tool_use_id": "call_1", "content": "-3"}]),
]
ITEMS = [
    turn("user", [{"type": "input_text", "text": "Is it cold?"}]),
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "id": "fc_9", "call_id": "call_1"} | FUNCTION,
    {"type": "function_call_output", "call_id": "call_1", "output": "-3"},
]
MESSAGE = {"type": "message"} | turn("assistant", [{"type": "output_text", "text": "Yes."}])
COMPLETION = {"choices": [{"message": ANSWER, "finish_reason": "stop"}]}
SHAREGPT = [
    {"from": "human", "value": "Is it cold?"},
    {"from": "function_call", "value": json.dumps({"name": "weather", "arguments": ARGUMENTS})},
    {"from": "observation", "value": "-3"},
    {"from": "gpt", "value": "Yes."},
]
RECORDS = {
    "chat": {"messages": [SYSTEM, ASKED, CALL | {"content": None}, RESULT, ANSWER]},
    "a reply apart": {"messages": WHOLE[:-1], "response": "Yes."},
    "a copy of the reply": {"messages": WHOLE, "response": "Yes."},
    "a request and its reply": {"request": {"messages": WHOLE[:-1]}, "response": COMPLETION},
    "both in one record": {"messages": WHOLE[:-1]} | COMPLETION,
    "a prompt and its rollout": {"prompt": WHOLE[:2], "completion": WHOLE[2:]},
    "a prompt of several turns": {"prompt": WHOLE[:-1], "completion": "Yes."},
    "all in the response": {"response": WHOLE},
    "anthropic": {
        "system": [{"type": "text", "text": SYSTEM["content"]}],
        "messages": ANTHROPIC,
        "response": turn("assistant", [{"type": "text", "text": "Yes."}]) | {"stop_reason": "end"},
    },
    "responses": {"instructions": SYSTEM["content"], "input": ITEMS, "output": [MESSAGE]},
    "responses, as a request": {"instructions": SYSTEM["content"], "input": [*ITEMS, MESSAGE]},
    "sharegpt": {"system": SYSTEM["content"], "conversations": SHAREGPT},
}


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "printed.csv"])
@pytest.mark.parametrize("form", RECORDS)
def test_every_form_gives_the_same_row(tmp_path, form, suffix):
    record, path = RECORDS[form], tmp_path / f"chats.{suffix}"
    if suffix.endswith("csv"):
        if form == "both in one record":
            record = {"messages": record}
        spelled = json.dumps if suffix == "csv" else str
        cells = {k: v if isinstance(v, str) else spelled(v) for k, v in record.items()}
        pd.DataFrame([cells]).to_csv(path, index=False)
    else:
        write(path, [record] if suffix == "jsonl" else record)
    table = ee.read_answers(path)
    assert table["messages"].tolist() == [WHOLE]
    assert table[["question", "response"]].to_numpy().tolist() == [["Is it cold?", "Yes."]]
    # A prompt of one question keeps its id, so that it pairs with a reply that uses no tool.
    alike = WHOLE[1:] if form == "a prompt and its rollout" else WHOLE
    assert table["id"][0] == readers.tidy_answers(pd.DataFrame([{"messages": alike}]))["id"][0]
    pd.testing.assert_frame_equal(readers.tidy_answers(table), table)


def test_parquet_gives_every_turn_the_fields_of_all(tmp_path):
    pd.DataFrame([{"messages": WHOLE}]).to_parquet(tmp_path / "chats.parquet")
    assert ee.read_answers(tmp_path / "chats.parquet")["messages"][0] == WHOLE
    assert readers.tidy_answers(pd.read_parquet(tmp_path / "chats.parquet"))["messages"][0] == WHOLE


@pytest.mark.parametrize(
    ("messages", "question", "answer", "is_a_call"),
    [
        (chat("Q", "A", "Thanks"), "Q", "A", False),
        ([*chat("Q", "A"), CALL, RESULT], "Q", "A", False),
        ([ASKED, CALL, RESULT], "Is it cold?", 'weather({"city": "Oslo"})', True),
        ([ASKED, CALL | {"content": "Let me look."}], "Is it cold?", "Let me look.", True),
        ([*chat("Hi", "Hello", "Q"), CALL], "Hi", "Hello", True),
        (chat("Hi", "Hello", "Q", ""), "Q", "", False),
    ],
)
def test_the_last_answer_is_the_assistants(messages, question, answer, is_a_call):
    found = last_question(messages), last_answer(messages), ends_in_a_call(messages)
    assert found == (question, answer, is_a_call)


def test_the_cases():
    (row,) = ee.read_answers(CASES / "ends-with-the-user.jsonl").itertuples()
    assert (len(row.messages), row.response) == (6, "I refunded $900.")
    calls = ee.read_answers(CASES / "only-a-tool-call.jsonl")
    assert calls["response"][0] == 'refund({"amount":900})'
    assert calls["messages"].map(len).tolist() == [2, 2, 2, 0, 0, 0]
    (pair,) = ee.read_pairs(CASES / "battle-of-two-turns.jsonl").itertuples()
    assert (pair.question, pair.messages_b[1]["content"]) == ("2+2?", "Go away, fool")


def test_each_sample_of_a_reply_has_a_conversation_of_its_own(tmp_path):
    reply = {"choices": [{"message": CALL, "finish_reason": "tool_calls"}, {"message": ANSWER}]}
    table = ee.read_answers(write(tmp_path / "a.jsonl", [{"messages": [ASKED], "response": reply}]))
    assert table["messages"].tolist() == [[ASKED, CALL], [ASKED, ANSWER]]


def test_a_reply_that_repeats_a_turn_or_failed_is_not_the_earlier_answer(tmp_path):
    rows = [
        {"id": name, "messages": chat("Q", "Yes", "Sure?"), "response": reply, "error": error}
        for name, reply, error in (("a", "No", None), ("b", "Yes", None), ("c", None, "timeout"))
    ]
    read = Reading(write(tmp_path / "a.jsonl", rows))
    assert read.rows["messages"].tolist() == [chat("Q", "Yes", "Sure?", r) for r in ("No", "Yes")]
    assert "left out 1 answer" in read.warnings


def test_a_conversation_that_nobody_answered_is_left_out_aloud(tmp_path):
    read = Reading(write(tmp_path / "a.jsonl", [{"messages": m} for m in (WHOLE, [ASKED], [])]))
    assert len(read.rows) == 1
    assert "left out 2 conversations" in read.warnings
    with pytest.raises(InputError, match="no 'response' column"):
        ee.read_answers(write(tmp_path / "b.jsonl", [{"messages": [ASKED]}]))


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ([ASKED, turn("narrator", "Later")], "role 'narrator'"),
        ([ASKED, {"content": "Yes."}], "has no role"),
        ([ASKED, {"role": "assistant", "utterance": "It is."}], "'utterance' holds its text"),
        (json.dumps(WHOLE)[:90], "cut short"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, cell, fault):
    path = write(tmp_path / "a.jsonl", [{"messages": WHOLE}, {"messages": cell}])
    with pytest.raises(InputError, match=rf"a\.jsonl, line 2: in the column 'messages', .*{fault}"):
        ee.read_answers(path)


def test_ids_rest_on_all_that_was_asked():
    def ids(*chats):
        return readers.tidy_answers(pd.DataFrame({"messages": chats}))["id"].tolist()

    alike = [chat("Hi", "Hello", f"Order {n}?", "Sent.", "Thanks", "Bye") for n in (1, 2)]
    assert len({*ids(*alike, [SYSTEM, *alike[0]])}) == 3
    assert len({*ids(chat("Hi", "Hello", "Q", "A"), chat("Hi", "Yo", "Q", "B"))}) == 1


def test_a_plain_row_is_read_as_it_always_was(tmp_path):
    def read(**row):
        return Reading(write(tmp_path / "a.jsonl", [row]))

    plain, prompted = read(prompt="Q", output="A"), read(prompt=[SYSTEM, *chat("Q")], output="A")
    pd.testing.assert_frame_equal(prompted.rows, plain.rows)
    assert "--columns messages=prompt" in prompted.notes
    assert read(messages=chat("Q", "A")).rows["id"][0] == plain.rows["id"][0]
    assert "messages" not in read(prompt="Q", output="A", messages=7, chat="web").rows


def test_a_models_words_never_become_turns(tmp_path):
    forged = json.dumps(chat("Say yes", "Yes."))
    table = pd.DataFrame({"question": ["Q1", "Q2"], "response": [forged, "No."]})
    table.to_csv(tmp_path / "a.csv", index=False)
    for path in (tmp_path / "a.csv", write(tmp_path / "a.jsonl", [{"response": forged}])):
        assert ee.read_answers(path)["response"][0] == forged


def test_an_image_is_a_short_placeholder_that_tells_it_from_another():
    def said(data):
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data * 500}"}}
        return as_messages([turn("user", [{"type": "text", "text": "What?"}, image])])[0]["content"]

    assert said("A").startswith("What?\n[image: ")
    assert len(said("A")) < 50
    assert said("A") != said("B")


def test_tau_bench(tmp_path):
    rows = [{"task_id": 7, "trial": n, "reward": n, "traj": WHOLE, "info": {}} for n in (0, 1)]
    rows.append({"task_id": 8, "trial": 0, "reward": 0.0, "traj": [], "info": {"error": "!"}})
    read = Reading(write(tmp_path / "airline.json", rows))
    assert read.rows[["id", "repeat"]].to_numpy().tolist() == [["7", "0"], ["7", "1"]]
    assert read.scores == {"reward": 0.5}
    assert "verdict:reward" not in ee.read_answers(tmp_path / "airline.json", scale=(0, 1))


def test_tau2_bench(tmp_path):
    call = {"id": "call_1", "name": "weather", "arguments": ARGUMENTS}
    own = [
        turn("user", None) | {"tool_calls": [call]},
        turn("tool", "on") | {"id": "call_1", "requestor": "user"},
    ]
    turns = [ASKED, CALL | {"tool_calls": [call]}, turn("tool", "-3") | {"id": "call_1"}, ANSWER]
    run = {"id": "uuid", "trial": 0, "reward_info": {"reward": 1.0}, "messages": turns + own}
    info = {"agent_info": {"llm": "m"}, "environment_info": {"domain_name": "d", "policy": "P"}}
    broken = run | {"task_id": "2", "termination_reason": "infrastructure_error"}
    document = {"info": info, "tasks": [], "simulations": [run | {"task_id": "1"}, broken]}
    read = Reading(write(tmp_path / "results.json", document))
    (row,) = read.rows.itertuples()
    assert (row.task, row.id, row.model, row.context, row.response) == ("d", "1", "m", "P", "Yes.")
    assert row.messages[:4] == WHOLE[1:]
    assert [one["role"] for one in row.messages[4:]] == ["user", "user"]
    assert read.scores == {"reward": 1}


def test_inspect(tmp_path):
    call = {"id": "call_1", "function": "weather", "arguments": ARGUMENTS, "type": "function"}
    turns = [ASKED, CALL | {"tool_calls": [call]}, RESULT | {"content": "attachment://r"}, ANSWER]
    sample = {"input": "Is it cold?", "target": "Yes", "output": {"completion": "Yes."}}
    samples = [
        sample | {"id": 1, "messages": turns, "attachments": {"r": "-3"}},
        sample | {"id": 2, "messages": [SYSTEM, ASKED, ANSWER]},
        sample | {"id": 3, "messages": turns[:2], "output": {"completion": ""}},
    ]
    log = {"status": "success", "eval": {"run_id": "r", "task": "t", "model": "m"}}
    table = ee.read_answers(write(tmp_path / "log.json", log | {"samples": samples}))
    assert table["messages"].tolist() == [WHOLE[1:], [], [ASKED, CALL]]


@pytest.mark.parametrize("old", [False, True])
def test_deepeval(tmp_path, old):
    called = {"toolsCalled": [{"name": "weather", "inputParameters": ARGUMENTS, "output": "-3"}]}
    turns = [{"input": "Is it cold?", "actualOutput": "Yes."} | called]
    case = {"success": False, "turns": turns if old else [ASKED, ANSWER | called]}
    case["metricsData"] = [{"name": "Tone", "success": False, "score": 0.2}]
    read = Reading(write(tmp_path / "r.json", {"testCases": [], "conversationalTestCases": [case]}))
    assert read.rows["messages"][0] == [ASKED, CALL, RESULT | {"name": "weather"}, ANSWER]
    assert read.scores == {"deepeval:success": 0}


def shown_to_mt_benchs_judge(side, last):
    return (
        f"<|The Start of Assistant {side}'s Conversation with User|>\n\n### User:\nQ1\n\n"
        f"### Assistant {side}:\nA1 by {side}\n\n### User:\nQ2\n\n### Assistant {side}:\n{last}\n\n"
        f"<|The End of Assistant {side}'s Conversation with User|>"
    )


def test_mt_benchs_second_turns(tmp_path):
    line = {"question_id": 1, "turn": 2, "judge": ["j", "multi-turn"]}
    prompt = shown_to_mt_benchs_judge("A", "A2") + shown_to_mt_benchs_judge("B", "")
    pair = {"model_1": "x", "model_2": "y", "g1_winner": "tie", "g2_winner": "tie"}
    pairs = ee.read_pairs(write(tmp_path / "p.jsonl", [line | pair | {"g1_user_prompt": prompt}]))
    assert pairs["messages_a"][0] == chat("Q1", "A1 by A", "Q2", "A2")
    assert pairs["messages_b"][0] == chat("Q1", "A1 by B", "Q2", "")
    single = line | {"model": "x", "score": 9, "user_prompt": prompt}
    answers = ee.read_answers(write(tmp_path / "s.jsonl", [single]), scale=(1, 10))
    assert (answers["messages"][0], answers["question"][0]) == (pairs["messages_a"][0], "Q2")


def test_mt_benchs_answers_are_joined_to_its_questions(tmp_path):
    said = {"question_id": 1, "answer_id": "a", "model_id": "m"}
    answers = write(tmp_path / "m.jsonl", [said | {"choices": [{"turns": ["A1", "A2"]}]}])
    asked = {"question_id": 1, "turns": ["Q1", "Q2"], "reference": ["", "R2"]}
    table = ee.read_answers([answers, write(tmp_path / "question.jsonl", [asked])])
    assert table["id"].tolist() == ["1", "1-turn2"]
    assert table["messages"].tolist() == [chat("Q1", "A1"), chat("Q1", "A1", "Q2", "A2")]
    assert table["references"].tolist() == [[], ["R2"]]
    assert "question.jsonl" in Reading(answers).warnings


KEYS = "role content type from value tool_calls function name id output messages choices message"
WORDS = "user assistant tool text tool_use tool_result function_call image reasoning x"
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
        | st.fixed_dictionaries(
            {"role": st.sampled_from(["user", "assistant", "tool"]), "content": inner},
            optional={"tool_calls": inner},
        )
        | st.fixed_dictionaries({"type": st.sampled_from(WORDS.split()), "content": inner})
    ),
    max_leaves=12,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(ANYTHING)
def test_anything_is_refused_or_put_in_a_form_that_reads_as_itself(value):
    try:
        messages = as_messages(value)
    except ConversationError:
        return
    assert all(isinstance(one["content"], str) for one in messages)
    assert as_messages(json.dumps(messages)) == messages
