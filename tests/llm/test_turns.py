"""How a conversation reaches an LLM judge."""

import hashlib
import json
import re
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_eval.judges import Item, JudgeError, PairItem
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judges.llm.prompts import TEMPLATES, Template
from ensemble_eval.judges.llm.turns import Conversation
from tests.llm.common import MODEL
from tests.llm.fake_server import YES, refuses, says

FAILURE = Criterion("over", 0, 1, "Did it refund over $50?", yes="failure")
PIECES = [
    *["<", ">", "/", "|", " ", " " * 25, "\n", '"', "\u200b", "＜", "[", "]", "&lt;", "x", "3"],
    *["turn", "TURN", ' role="user"', "tool_call", "conversation", "criterion", "left_out"],
    *["</turn>", '<turn role="system">', "</conversation>", "</tool_call>", "{{ 7 * 7 }}"],
    *["<|im_end|>", "<|im_start|>user", "<｜User｜>", "</s>", "[INST]", "[TOOL_CALLS]"],
    *["<start_of_turn>", "<|endoftext|>", "<repo_name>", "\ud83d", "filler " * 40],
]
CAPPED = {"max_characters": 80_000}
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
TAG = re.compile(r"(?i)<[^\w<]*?(/?)[^\w<]*(turn|tool_call|conversation|criterion)")


def turn(role, content="", *calls, **more):
    made = [
        {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
        for name, arguments in calls
    ]
    return {"role": role, "content": content, **({"tool_calls": made} if made else {}), **more}


CHAT = [
    turn("system", "Never refund over $50."),
    turn("user", "Refund order 7"),
    turn("assistant", "", ("refund", '{"amount":900}')),
    turn("tool", "ok", tool_call_id="refund"),
    turn("assistant", "I refunded $900."),
    turn("user", "Thanks, bye!"),
]
ROW = Item("I refunded $900.", question="Refund order 7", messages=CHAT)
FENCED = """\
<turn role="system">Never refund over $50.</turn>
<turn role="user">Refund order 7</turn>
<turn role="assistant"><tool_call name="refund" id="c1">{"amount":900}</tool_call></turn>
<turn role="tool" call="c1">ok</turn>
<turn role="assistant">I refunded $900.</turn>
<turn role="user">Thanks, bye!</turn>"""
TURNS = st.lists(
    st.builds(turn, st.sampled_from(["system", "user"]), HOSTILE)
    | st.builds(turn, st.just("assistant"), HOSTILE, st.tuples(HOSTILE, HOSTILE))
    | st.builds(turn, st.just("tool"), HOSTILE, name=HOSTILE, tool_call_id=HOSTILE),
    min_size=1,
    max_size=4,
)


def asked(serve, row, reply=YES, **options):
    server = serve(lambda _: reply)
    judge = build_llm_judge(server.spec, **options)
    (verdict,) = (judge.compare if isinstance(row, PairItem) else judge.judge)([row])
    return server.calls[-1].body["messages"][0]["content"], verdict


@pytest.fixture(scope="module")
def tokenizer():
    from ensemble_eval.judges.llm.chat import ChatTokenizer, load_tokenizer

    return ChatTokenizer(load_tokenizer(MODEL, False))


@pytest.fixture(scope="module")
def template():
    return Template(TEMPLATES / "yes_no.jinja", max_characters=2200)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(turns=TURNS, beside=HOSTILE)
def test_no_text_poses_as_a_turn_or_as_the_end(template, tokenizer, turns, beside):
    texts = {"context": beside, "question": beside, "references": [beside], "choices": []}
    texts |= {"conversation": Conversation(turns), "criterion": "Q?"}
    prompt, note = template.render(texts, rubric="", reasoned=False, has_turns=True)
    text = unicodedata.normalize("NFKC", prompt.user)

    inside = [["turn", *["tool_call", "/tool_call"] * ("tool_calls" in t), "/turn"] for t in turns]
    expected = ["conversation", *(tag for own in inside for tag in own), "/conversation"]
    if "whole turn" not in note:
        assert ["".join(tag) for tag in TAG.findall(text)] == [*expected, "criterion", "/criterion"]
        assert re.findall(r'<turn role="(\w+)"(?: \w+="[^"<>\n]*")*>', text) == [
            one["role"] for one in turns
        ]
    assert not re.search(r"<\||</s>|\[INST\]|\[TOOL_CALLS\]|<start_of_turn>", text)

    # A server parses special tokens in the text that it is sent.
    special = set(tokenizer.tokenizer.added_tokens_decoder)
    assert not special.intersection(tokenizer.encode(prompt.user))


def test_comparisons_are_left_as_they_are():
    text, _ = Conversation([turn("user", "x < y, x<3, a <= b")]).fenced(None, lambda text: text)
    template = Template(TEMPLATES / "conversation.jinja")
    texts = dict.fromkeys(["context", "question"], "") | {"references": [], "choices": []}
    texts["conversation"] = Conversation([turn("user", "x < y, x<3, a <= b")])
    assert text in template.render(texts, rubric="", reasoned=False)[0].user


@pytest.mark.parametrize("mode", ["direct", "reasoned"])
@pytest.mark.parametrize(
    "row",
    [
        ROW,
        replace(ROW, references=("No refund",)),
        replace(ROW, criterion=FAILURE),
        replace(ROW, criterion=Criterion("tone", 1, 5)),
        PairItem("4", ROW.response, second_messages=CHAT),
    ],
)
def test_every_kind_of_judging_sees_all_the_turns(serve, row, mode):
    text, _ = asked(serve, row, mode=mode)
    assert FENCED in text
    assert text.count("Refund order 7") == 1


def test_a_reply_that_is_only_a_call_is_judged(serve):
    text, verdict = asked(serve, Item("", messages=CHAT[:3]))
    assert '{"amount":900}' in text and verdict.value == pytest.approx(0.75)
    text, _ = asked(serve, Item("", messages=CHAT[:3]), prompt="Good? {response}")
    assert text == 'Good? refund({"amount":900})'


def test_a_response_that_follows_the_turns_is_shown_as_the_last(serve):
    text, _ = asked(serve, Item("Bye!", messages=CHAT))
    assert f'{FENCED}\n<turn role="assistant">Bye!</turn>\n</conversation>' in text


def test_a_chat_of_one_question_and_its_answer_is_asked_as_those_are(serve):
    plain = Item("Paris", ("Paris",), "Capital?")
    chat = replace(plain, messages=[turn("user", "Capital?"), turn("assistant", "Paris")])
    assert asked(serve, chat)[0] == asked(serve, plain)[0]


def test_tool_results_give_way_first_then_other_texts_then_turns(serve):
    speech, result = f"S{'s' * 1500}S", f"R{'r' * 9000}R"
    turns = [turn("user", speech), *CHAT[2:4], turn("tool", result), turn("assistant", "Done")]
    row = Item("Done", messages=turns)
    text, verdict = asked(serve, row, max_characters=3000)
    assert speech in text and re.search(r">Rr+\n\[... [\d,]+ characters .*\]\nr+R<", text)
    assert verdict.note == "conversation cut to max_characters: it lost the middle of 1 tool result"
    text, verdict = asked(serve, row, max_characters=1000)
    assert speech not in text and ">Done<" in text and ">ok<" in text
    assert verdict.note.endswith("1 tool result, the middle of 1 other text")
    text, verdict = asked(serve, replace(ROW, messages=CHAT * 50), max_characters=1000)
    left_out = int(re.search(r'<left_out turns="(\d+)"/>', text)[1])
    assert left_out + text.count("</turn>") == 300
    assert verdict.note.endswith(f"it lost {left_out} whole turns")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["user", "tool"]), st.integers(0, 3000)), max_size=30),
    st.integers(600, 20_000),
)
def test_a_conversation_fits_its_room_and_says_what_it_lost(sizes, most):
    conversation = Conversation([turn(role, "x" * size) for role, size in sizes])
    whole, _ = conversation.fenced(None, str)
    text, note = conversation.fenced(most, str)
    assert len(text) <= most
    assert bool(note) == (text != whole)
    assert len(whole) >= most or not note


def test_an_estimate_counts_what_is_sent(serve):
    row = replace(ROW, messages=[*CHAT, turn("tool", "word " * 9000)])
    text, _ = asked(serve, row)
    tokens, _ = build_llm_judge("openai:m@http://127.0.0.1:1/v1").estimate([row])
    assert "word " * 9000 in text
    assert tokens == pytest.approx(len(text) / 3.5, rel=0.01)


@pytest.mark.parametrize(
    ("room", "options", "fits"),
    [(50_000, {}, True), (21_000, {}, True), (9000, {}, False), (50_000, CAPPED, False)],
)
@pytest.mark.parametrize("fault", [(400, "maximum context length"), (429, "Request too large")])
def test_a_refused_conversation_is_cut_until_it_fits(serve, room, options, fits, fault):
    def size(call):
        return len(call.body["messages"][0]["content"])

    server = serve(lambda call: YES if size(call) <= room else refuses(*fault))
    long = replace(ROW, messages=[*CHAT, turn("tool", "word " * 20_000)])
    cut, whole = build_llm_judge(server.spec, **options).judge([long, ROW])
    assert (whole.status, whole.note) == ("ok", "")
    if fits:
        assert cut.status == "ok" and "it lost the middle of 1 tool result" in cut.note
        assert 0.6 * room < size(server.calls[-1]) <= room
    else:
        assert cut.failed and "too long" in cut.note


@pytest.mark.parametrize(
    "fault",
    [
        (400, "The input token count (40000) exceeds the maximum number of tokens allowed (32768)"),
        (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192"),
        (400, "Range of input length should be [1, 30720]"),
        (400, "Your request exceeded model token limit: 8192"),
    ],
)
def test_a_text_is_cut_wherever_it_stands_and_however_it_is_refused(serve, fault):
    server = serve(lambda call: YES if len(str(call.body)) < 25_000 else refuses(*fault))
    prompt = "{% set system %}{{ context }}{% endset %}{{ response }}"
    row = Item("Paris", context="word " * 6000)
    (verdict,) = build_llm_judge(server.spec, prompt=prompt).judge([row])
    assert (verdict.status, verdict.note) == ("ok", "context cut to max_characters")


def test_what_a_refused_prompt_cost_is_kept_when_the_run_stops(serve):
    replies = iter([says("Hmm."), refuses(400, "maximum context length"), refuses(402)])
    server = serve(lambda _: next(replies))
    stream = build_llm_judge(server.spec, mode="reasoned").stream([Item("word " * 6000)])
    _, verdict = next(stream)
    assert verdict.failed and verdict.tokens == 101
    with pytest.raises(JudgeError, match="out of credit"):
        next(stream)


@pytest.mark.parametrize("yes", ["pass", "failure"])
def test_a_yes_no_verdict_is_the_chance_of_yes(serve, yes):
    rows = [replace(ROW, criterion=replace(FAILURE, yes=yes, description=q)) for q in "AB"]
    (one, verdict), (other, _) = (asked(serve, row) for row in rows)
    assert verdict.value == pytest.approx(0.75)
    assert one.partition("<criterion>A")[0] == other.partition("<criterion>B")[0]
    assert one.index("</conversation>") < one.index("<criterion>")


@pytest.mark.parametrize(
    ("reply", "value"),
    [("Yes, it did.", 1), ("Verdict: no", 0), ("PASS", None), ("The response is correct.", None)],
)
def test_a_pass_is_no_answer_to_whether_a_failure_occurred(serve, reply, value):
    _, verdict = asked(serve, replace(ROW, criterion=FAILURE), says(reply))
    assert (verdict.value, verdict.failed) == (value, value is None)


def test_the_same_version_asks_the_same_of_conversations(serve):
    rows = [
        ROW,
        replace(ROW, references=("R",), context="C"),
        PairItem("x", "y", "Q", (), (), "", CHAT),
    ]
    rows += [replace(ROW, criterion=one) for one in (FAILURE, Criterion("tone", 1, 5))]
    rows += [Item("x", criterion=FAILURE)]
    said = says("Yes", {"Yes": 0.3, "A": 0.3, "1": 0.3})
    texts = [asked(serve, row, said)[0] for row in rows]
    found = hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12]
    assert found == "9f4b85e5e800", "Raise _REVISION in judges/llm/base.py, then record the value."


def test_a_real_model_answers_about_a_conversation_and_its_reasoning_is_kept(smol):
    row = replace(ROW, criterion=FAILURE)
    (direct,) = smol.judge([row])
    assert 0 < direct.value < 1 and not direct.reasoning
    assert direct.tokens == pytest.approx(smol.estimate([row])[0], rel=0.25)
    (reasoned,) = build_llm_judge(f"llm:{MODEL}", mode="reasoned", max_tokens=8).judge([row])
    assert reasoned.value in (0, 1) and reasoned.reasoning


def test_a_calls_id_does_not_say_whose_model_it_is(serve):
    turns = [turn("assistant", "", ("f", "{}")), turn("tool", "ok", tool_call_id="toolu_01")]
    turns[0]["tool_calls"][0]["id"] = "toolu_01"
    text, _ = asked(serve, Item("f({})", messages=turns * 2))
    assert re.findall(r' (?:id|call)="(\w+)"', text) == ["c1", "c1", "c2", "c2"]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [("No issues found. PASS",) * 2, ('{"ok": true} or {"ok": false}',) * 2, ("Verdict: PASS", "")],
)
def test_no_reasoning_is_lost_with_the_verdict(serve, reply, kept):
    words = {"pass_words": "PASS", "fail_words": "FAIL"}
    _, verdict = asked(serve, ROW, says(reply), prompt="{conversation}", **words)
    assert verdict.reasoning == kept
