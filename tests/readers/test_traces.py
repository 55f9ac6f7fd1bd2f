"""Traces become a row each, with the conversation that the user had."""

import copy
import gzip
import json
import random
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_eval.errors import InputError
from ensemble_eval.readers import limits
from ensemble_eval.readers.periods import timeline
from tests.readers.helpers import Reading, write
from tests.readers.spans import call, langfuse, outline, said, span, user

MADE = Path(__file__).parent / "traces"
FILES = ["genai-console.json", "openinference-otlp.jsonl", "mlflow.jsonl"]


@pytest.fixture
def read(tmp_path):
    return lambda *records, columns=None: Reading(
        write(tmp_path / "spans.jsonl", list(records)), columns
    )


def turns(reading):
    (messages,) = reading.rows["messages"]
    return outline(messages)


def asks_for(name, call_id="c1", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]}


def result(text, call_id="c1"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


@pytest.mark.parametrize("name", FILES)
def test_what_the_packages_wrote(name):
    reading = Reading(MADE / name)
    order, returns = reading.rows.to_dict("records")
    assert outline(order["messages"]) == [
        "You help the customers of a shop.",
        "Where is order 17?",
        "find_order()",
        "-> shipped on Monday",
        "It left on Monday.",
    ]
    assert order["messages"][3]["tool_call_id"] == order["messages"][2]["tool_calls"][0]["id"]
    assert (order["response"], order["plan"], order["llm"]) == (
        "It left on Monday.",
        "free",
        "shop-1",
    )
    assert returns["context"] == "Lamps can be returned within 30 days."
    assert "1 trace that ended in an error ('" in reading.warnings
    assert "1 trace with no call to a model ('" in reading.warnings


@pytest.mark.parametrize(
    ("name", "calls", "results", "answer"),
    [
        ("otel-genai/pydantic_ai_live_spans.json", 1, 1, "Pretty typical Seattle weather!"),
        ("otel-genai/openai_agents_genai_live_spans.json", 5, 5, "would be worth $240,980."),
        ("otel-genai/tempo_export_with_batches.json", 1, 1, "two Helm releases"),
        ("openinference/rag_earnings_agent.otlp.json", 0, 0, "was $40.1 billion."),
        ("openinference/openai_agents_openinference_live_spans.json", 4, 4, "is **238**."),
        ("langfuse/openai-agents-2025-09-30.trace.json", 1, 1, "currently sunny"),
        ("langfuse/langgraph-python-2025-08-22.trace.json", 1, 1, "placeholder"),
        ("langsmith/trace_top_customers.jsonl", 3, 3, "The top 5 customers"),
        ("langsmith/langsmith_py_wrap_openai_.json", 0, 0, "Howdy!"),
        ("braintrust/openai-response-instructions.spans.json", 2, 0, "anon_21"),
        ("braintrust/span_dcfc36e7-e8b7-4b0d-a281-8772745815db.json", 1, 0, "anon_16"),
    ],
)
def test_real_exports(traces_dir, name, calls, results, answer):
    reading = Reading(traces_dir / name)
    (row,) = reading.rows.to_dict("records")
    asked = [one["id"] for turn in row["messages"] for one in turn.get("tool_calls", ())]
    answered = [turn["tool_call_id"] for turn in row["messages"] if turn["role"] == "tool"]
    assert (len(asked), len({*answered} & {*asked}), len(answered)) == (calls, results, results)
    assert answer in row["response"]
    assert ("rag_" in name) == ("Meta Platforms" in row.get("context", ""))
    assert sum(column.startswith("score:") for column in row) == 2 * ("langfuse" in name)
    assert "langfuse" in name or not reading.warnings


@settings(max_examples=5)
@given(st.integers(0, 999), st.integers(1, 4))
def test_spans_may_lie_in_any_file_and_order(tmp_path_factory, seed, files):
    lines = (MADE / FILES[1]).read_text().splitlines()
    resources = [one for line in lines for one in json.loads(line)["resourceSpans"]]
    requests = 2 * [
        {"resourceSpans": [resource | {"scopeSpans": [{"spans": [one]}]}]}
        for resource in resources
        for scope in resource["scopeSpans"]
        for one in scope["spans"]
    ]
    random.Random(seed).shuffle(requests)
    folder = tmp_path_factory.mktemp("spread")
    for number in range(files):
        write(folder / f"{number}.jsonl", requests[number::files])
    expected, found = (
        Reading(path).rows.filter(["id", "model", "messages", "context", "time", "plan"])
        for path in (MADE / FILES[1], folder)
    )
    assert found.fillna("").sort_values("time", key=lambda _: found["id"]).to_dict("records") == (
        expected.sort_values("id").to_dict("records")
    )


def test_a_request_may_be_longer_than_a_record(tmp_path, monkeypatch):
    requests = map(json.loads, (MADE / FILES[1]).read_text().splitlines())
    whole = {"resourceSpans": [one for request in requests for one in request["resourceSpans"]]}
    path = write(tmp_path / "all.json.gz", gzip.compress(json.dumps(whole).encode()))
    monkeypatch.setattr(limits, "RECORD", 5000)
    monkeypatch.setattr(limits, "CHUNK_ROWS", 1)
    assert len(Reading(path).rows) == 2
    monkeypatch.setattr(limits, "TRACE", 1000)
    with pytest.raises(InputError, match=r"all.json.gz, span \d+: the trace '\w+' is longer"):
        Reading(path)


def test_the_outer_span_says_which_call_answered(read):
    calls = [
        call("rewrite", 1, [user("Rewrite: lamp?")], said("lamp returns")),
        call("answer", 3, [user("Context. Question: lamp?")], said("Yes, for 30 days.")),
        call("title", 5, [user("Title this chat")], said("Yes")),
    ]
    reading = read(span("root", 0, 9, given="lamp?", gave={"answer": "Yes, for 30 days."}), *calls)
    assert turns(reading) == ["Context. Question: lamp?", "Yes, for 30 days."]
    assert (reading.rows["question"][0], reading.warnings) == ("lamp?", "")
    assert "The last was taken" in read(span("root", 0, 9), *calls).warnings


def test_an_answer_that_the_application_replaced_is_the_one_graded(read):
    reading = read(
        span("root", 0, 9, given="My PIN?", gave="I cannot say."),
        call("chat", 1, [user("Find the code")], said("1234")),
        span("check", 3, 6, kind="GUARDRAIL"),
        call("judge", 4, [user("Is it safe?")], said("I cannot say."), parent="check"),
    )
    assert turns(reading) == ["My PIN?", "Find the code", "1234", "I cannot say."]
    assert reading.rows["response"][0] == "I cannot say."
    assert "('t'), the application's output is not what the model wrote" in reading.warnings


@pytest.mark.parametrize(
    "gave", ["<generator object stream at 0x7f>", "content='a' id='1'", {"status": "ok"}, "null"]
)
def test_an_output_that_is_no_text_is_no_answer(read, gave):
    assert turns(read(span("root", 0, 9, gave=gave), call("chat", 1, "q", "a"))) == ["q", "a"]


def test_every_tool_that_ran_is_there_once(read):
    history = [user("before"), asks_for("ask", "old"), result("old", "old"), user("now")]
    reading = read(
        span("root", 0, 20),
        span("profile", 0, 1, kind="TOOL", gave="gold"),
        call("a", 1, history, asks_for("ask")),
        span("ask", 2, 9, kind="TOOL", gave="It is 4."),
        span("agent", 3, 8),
        span("add", 4, 5, kind="TOOL", parent="agent", error=True),
        call("b", 6, [user("2+2")], said("It is 4."), parent="agent"),
        call("c", 10, [*history, asks_for("ask", "fc"), result("It is 4.")], said("Four.")),
        span("save", 12, 13, kind="TOOL", gave="saved"),
    )
    assert turns(reading)[3:] == [
        *("now", "profile()", "-> gold", "ask()", "add()", "-> [error] error", "-> It is 4."),
        *("Four.", "save()", "-> saved"),
    ]
    assert (reading.rows["response"][0], reading.warnings) == ("Four.", "")


def test_the_last_call_gets_the_result_that_it_asked_for(read):
    reading = read(
        call("a", 1, [user("hi")], asks_for("greet")), span("greet", 3, 4, kind="TOOL", gave="ok")
    )
    assert turns(reading) == ["hi", "greet()", "-> ok"]


def test_turns_that_the_api_remembered_are_put_back(read):
    asked = {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"}
    found = {"type": "function_call_output", "call_id": "c", "output": "here"}
    reading = read(
        call(
            "a", 1, {"input": "where?", "instructions": "Help."}, {"model": "m", "output": [asked]}
        ),
        call("b", 3, {"input": [found], "instructions": "Help."}, said("Here.")),
        call("c", 5, {"input": "sure?", "previous_response_id": "b"}, said("Yes.")),
    )
    assert turns(reading) == ["Help.", "where?", "find()", "-> here", "Here.", "sure?", "Yes."]


@pytest.mark.parametrize(
    ("gave", "text"),
    [
        ("Hi.", "Hi."),
        ('{"city":"Rome"}', '{"city":"Rome"}'),
        ('{"message":"Hi","role":"admin"}', '{"message":"Hi","role":"admin"}'),
        ('[{"message":"Hi"}]', '[{"message":"Hi"}]'),
        ({"choices": [{"text": "Hi.", "finish_reason": "stop"}, {"text": "No."}]}, "Hi."),
        (
            {"role": "assistant", "content": [{"type": "text", "text": "Hi."}], "stop_reason": ""},
            "Hi.",
        ),
        ([{"type": "text", "text": "Hi."}], "Hi."),
        ({"candidates": [{"content": {"parts": [{"text": "Hi."}]}}]}, "Hi."),
        ({"generations": [[{"text": "Hi.", "generation_info": None}]]}, "Hi."),
        ({"output": {"message": {"role": "assistant", "content": [{"text": "Hi."}]}}}, "Hi."),
        ({"choices": [{"message": {"content": ""}, "finish_reason": "stop"}]}, ""),
    ],
)
def test_the_forms_of_a_reply(read, gave, text):
    assert turns(read(call("a", 1, "Hello", gave))) == ["Hello", text]


@pytest.mark.parametrize(
    ("spans", "why"),
    [
        ([span("root", 0, 9, error=True), call("a", 1, "q", "a")], "that ended in an error"),
        ([call("a", 1, "q", "a"), call("b", 3, "q", None, error=True)], "that ended in an error"),
        ([call("a", 1, "q", None)], "with no recorded reply"),
        ([call("a", 1, '[{"role": "user", "content": "q', "a")], "whose messages are cut short"),
        ([call("a", 1, "q", [said("") | {"finish_reason": "length"}])], "cut off before any"),
        ([call("a", 1, None, None)], "whose messages were not recorded"),
        ([call("a", 1, "__REDACTED__", "__REDACTED__")], "whose messages were not recorded"),
        ([span("root", 0, 9, given="ping", gave="pong")], "with no call to a model"),
    ],
)
def test_a_trace_with_nothing_to_judge_is_counted_and_named(read, spans, why):
    retried = [call("a", 1, "q", None, error=True, trace="ok"), call("b", 3, "q", "a", trace="ok")]
    reading = read(*spans, *retried)
    assert list(reading.rows["id"]) == ["ok"]
    assert f"left out 1 trace {why}" in reading.warnings
    assert "('t')" in reading.warnings


def test_an_export_of_root_spans_is_read_and_says_so(read):
    run = {"id": "r", "trace_id": "r", "run_type": "chain", "start_time": "2026-03-02T10:00:00"}
    reading = read(run | {"inputs": {"question": "q", "k": 3}, "outputs": {"answer": "a"}})
    assert turns(reading) == ["q", "a"]
    assert "no model's messages are recorded in 1 trace ('r')" in reading.warnings


def test_langsmiths_posts_and_patches_are_merged_in_any_order(tmp_path):
    keys = {"id": "r", "trace_id": "r", "dotted_order": "20260302T100000Zr"}
    post = keys | {"run_type": "llm", "start_time": "2026-03-02T10:00:00", "outputs": {}}
    patch = keys | {"end_time": "2026-03-02T10:00:01", "outputs": {"output": "a"}}
    write(tmp_path / "1.json", {"patch": [patch]})
    write(tmp_path / "2.json", {"post": [post | {"inputs": {"messages": [user("q")]}}]})
    assert turns(Reading(tmp_path)) == ["q", "a"]


def test_parquet_with_json_in_its_cells(tmp_path):
    run = {"id": "r", "trace_id": "r", "run_type": "llm", "start_time": pd.Timestamp("2026-03-02")}
    texts = {"inputs": json.dumps({"messages": [user("q")]}), "outputs": json.dumps(said("a"))}
    pd.DataFrame([run | texts | {"error": None}]).to_parquet(tmp_path / "runs.parquet")
    reading = Reading(tmp_path / "runs.parquet")
    assert (turns(reading), reading.rows["time"][0]) == (["q", "a"], "2026-03-02T00:00:00Z")


def test_time_and_metadata_are_columns_and_never_ours(read):
    metadata = {"plan": "free", "label": 1, "model": "x", "verdict:me": 1, "user": {"tier": 2}}
    rows = read(*(langfuse(n, metadata=metadata, tags=["b", "a"]) for n in (1, 8))).rows
    assert timeline(rows["time"], None).names == ["2026-W10", "2026-W11"]
    assert rows.loc[0, ["plan", "user.tier", "tags", "model"]].tolist() == [
        "free",
        2,
        "a, b",
        "model",
    ]
    assert {"original_label", "original_model"} <= {*rows} and "label" not in rows


def test_any_column_can_be_a_key(read, tmp_path):
    traces = [langfuse(n, metadata={"case": n // 4}) for n in range(5)]
    rows = read(*traces, columns="model=llm,id=case").rows
    assert (rows["id"] + rows["model"] + rows["repeat"]).tolist() == [
        *("0m00", "0m10", "0m01", "0m11", "1m00")
    ]
    with pytest.raises(InputError, match=r"names 'cse', which the trace 't0' does not .*'case'"):
        read(*traces, columns="model=cse")
    files = [write(tmp_path / f"v{n}.json", {"data": [langfuse(n)]}) for n in (1, 2)]
    assert list(Reading(files, "model=file").rows["model"]) == ["v1", "v2"]
    assert list(Reading(files).rows["model"]) == ["model", "model"]


def test_a_table_that_only_mentions_traces_stays_a_table(read):
    row = {"trace_id": "t", "span_id": "s", "start_time": 1, "input": "q", "output": "a"}
    assert "messages" not in read(row).rows
    assert "messages" not in read(row | {"root_span_id": "s"}, columns="response=output").rows


def _places(value, path=()):
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for key, part in parts:
        yield (*path, key)
        if isinstance(part, dict | list):
            yield from _places(part, (*path, key))


_ODD = [
    None,
    "",
    "x",
    "[",
    '{"a": 1}',
    -1,
    10**400,
    0.5,
    True,
    [],
    [1],
    [{}],
    {},
    {"a": None},
    "root",
]
_WHOLE = [
    json.loads((MADE / FILES[1]).read_text().splitlines()[0]),
    json.loads((MADE / FILES[2]).read_text().splitlines()[1]),
    langfuse(1, ("good", 1, "EVAL"), metadata={"plan": "free"}),
]


@settings(max_examples=30)
@given(st.data())
def test_a_damaged_record_is_read_or_refused(tmp_path_factory, data):
    record = part = copy.deepcopy(data.draw(st.sampled_from(_WHOLE)))
    *path, last = data.draw(st.sampled_from(list(_places(record))))
    for key in path:
        part = part[key]
    part[last] = data.draw(st.sampled_from(_ODD))
    with suppress(InputError):
        Reading(write(tmp_path_factory.getbasetemp() / "damaged.jsonl", [record]))


def test_an_output_that_gives_back_the_input_is_no_answer(read):
    earlier = [user("a"), said("old answer"), user("b c")]
    for state in ("b c", {"messages": earlier}):
        root = span("root", 0, 9, given=state, gave=state)
        assert turns(read(root, call("l", 1, earlier, said("new"))))[2:] == ["b c", "new"]


def test_an_output_that_quotes_every_reply_ends_on_the_last(read):
    whole = [user("a"), said("A long first reply"), user("b"), said("Fine then")]
    root = span("root", 0, 9, gave={"log": ["A long first reply", "Fine then"]})
    calls = call("l1", 1, whole[:1], whole[1]), call("l2", 3, whole[:3], whole[3])
    assert turns(read(root, *calls)) == outline(whole)


def test_a_chat_that_the_model_wrote_is_its_answer(read):
    for text in (json.dumps([user("x"), said("y")]), '{"role": "customer", "name": "Al"}'):
        assert turns(read(call("root", 1, [user("q")], text))) == ["q", text]
    assert turns(read(call("root", 1, [user("q")], [user("q"), said("y")]))) == ["q", "y"]
