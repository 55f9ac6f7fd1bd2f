"""The one model of a conversation's turns, and its plain text."""

import json
from importlib.resources import files

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import ensemble_eval as ee
from ensemble_eval.transcripts import Transcript, Turn, in_place
from ensemble_eval.writing import LONGEST_CELL, fitted
from tests.labels.chats import POSING, call, chat, say

TEXTS = st.text(max_size=20) | st.just(POSING) | st.sampled_from(["\n" * 40_000, "a\n" * 9000])
IDS = st.sampled_from(["1", "2", ""])
MESSAGES = st.lists(
    st.builds(say, st.sampled_from(["system", "user", "assistant"]), TEXTS)
    | st.builds(call, IDS, name=TEXTS, arguments=TEXTS, content=TEXTS)
    | st.builds(say, st.just("tool"), TEXTS, tool_call_id=IDS),
    max_size=8,
)


def results(*messages):
    return [(turn.role, turn.result) for turn in Transcript.of(messages).turns]


def test_a_result_joins_its_own_call():
    first, second = (say("tool", id, tool_call_id=id) for id in "12")
    assert results(call("1", "2"), second, first) == [("call", "1"), ("call", "2")]
    assert results(call("1"), call("2"), first, second) == [("call", "1"), ("call", "2")]
    assert results(call("1"), first, call("1"), first | {"content": "again"})[1][1] == "again"
    assert results(call("1", "2"), say("tool", "x")) == [("call", "x"), ("call", None)]
    assert results(call("1"), second) == [("call", None), ("tool", "2")]


def test_a_result_that_came_after_a_claim_stays_after_it():
    late = results(call("1"), say("assistant", "Done."), say("tool", "ok", tool_call_id="1"))
    assert late == [("call", None), ("assistant", None), ("tool", "ok")]


def test_a_call_alone_is_not_empty():
    text = Transcript.of([say("user", "Refund me"), call("1")]).as_text()
    assert text == '[User]\n> Refund me\n[Tool call with no result: refund]\n> {"amount": 900}'


@given(st.text())
def test_escaped_json_becomes_readable_and_keeps_its_meaning(text):
    typed = f'{{"price": 1.10, "note": {json.dumps(text + "é")}}}'
    (turn,) = Transcript.of([call("1", arguments=typed)]).turns
    assert json.loads(turn.text) == json.loads(typed) and "1.10" in turn.text
    assert "é" in turn.text or not text.isprintable()


@given(MESSAGES)
def test_plain_text_fits_a_cell_and_only_its_headings_are_unquoted(messages):
    transcript = Transcript.of(messages)
    text = transcript.as_text()
    assert len(text) <= LONGEST_CELL
    unquoted = [line for line in fitted(text).splitlines() if not line.startswith("> ")]
    assert unquoted == [heading for heading, _ in transcript.blocks()]


def test_results_are_cut_first_then_texts_then_turns():
    whole = Transcript.of(chat(1, result="r" * 50_000, reply="a" * 5000))
    assert whole.within(60_000) == whole
    turns = whole.within(10_000).turns
    assert "characters left out" in turns[2].result and turns[3].text == "a" * 5000
    assert 9000 < len(Transcript(turns).as_text()) <= 10_000
    assert "characters left out" in whole.within(3000).turns[3].text

    many = Transcript.of([say("user", str(number)) for number in range(5000)])
    turns = many.within(10_000).turns
    assert (turns[0].text, turns[-1].text) == ("0", "4999")
    (gap,) = (turn for turn in turns if turn.role == "gap")
    assert gap.title == f"{5001 - len(turns):,} turns left out"


def test_both_sides_of_a_pair_are_drawn_alike():
    plain = [say("user", "Hi"), say("assistant", "A")]
    rows = pd.DataFrame({"messages_a": [plain, [say("system", "S"), *plain]]})
    rows = rows.assign(question="Hi", response_a="A", response_b="B")
    shown = in_place(rows, ["response_a", "response_b"])[["question", "response_a", "response_b"]]
    assert shown.iloc[0].tolist() == ["Hi", "A", "B"]
    assert shown["question"][1] == ""
    assert shown["response_b"][1].turns == (Turn("user", "Hi"), Turn("assistant", "B"))


def test_the_bundled_conversations_are_as_their_readme_says():
    folder = files("ensemble_eval.example") / "conversations"
    rows, labels = (
        ee.read_answers(folder / "conversations.jsonl"),
        pd.read_csv(folder / "labels.csv"),
    )
    assert rows.groupby("week").size().tolist() == [10] * 4
    assert rows.merge(labels, on="id").groupby("week").size().tolist() == [5] * 4
    for messages in rows["messages"]:
        used = [turn for turn in Transcript.of(messages).turns if turn.role in ("call", "tool")]
        assert used and all(turn.role == "call" and turn.result for turn in used)
