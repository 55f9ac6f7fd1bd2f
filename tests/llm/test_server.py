"""Fallbacks, faults and keys, against a server that misbehaves to order."""

import threading
from itertools import count

import pytest

from ensemble_eval.judges import JudgeError, PairItem
from ensemble_eval.judges.llm.client import PendingRequest
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judges.llm.keys import key_variable
from tests.llm.common import item
from tests.llm.fake_server import YES, Answer, refuses, says

KEY = "sk-secret-1234567890"


def in_turn(*answers):
    remaining = iter(answers)
    return lambda _: next(remaining)


def verdict_of(server, **options):
    return build_llm_judge(server.spec, **options).judge([item("Paris")])[0]


def test_a_direct_verdict_is_one_token_with_its_probability_and_its_price(serve):
    server = serve(lambda _: YES)
    verdict = verdict_of(server, price_input=2, price_output=10)
    assert (verdict.value, verdict.cost) == pytest.approx((0.75, 210e-6))
    assert (verdict.tokens, verdict.note) == (101, "")
    assert verdict.seconds > 0
    assert [call.body["max_tokens"] for call in server.calls] == [1]
    assert verdict_of(server).cost is None


def test_a_pair_gets_a_winner_and_a_probability(serve):
    server = serve(lambda _: says("B", {"A": 0.2, "B": 0.6, "Tie": 0.2}))
    [verdict] = build_llm_judge(server.spec).compare([PairItem("x", "y")])
    assert (verdict.winner, verdict.probability_first) == ("second", pytest.approx(0.3))


def test_an_empty_response_is_wrong_and_free(serve):
    server = serve(lambda _: YES)
    judge = build_llm_judge(server.spec, price_input=1)
    verdicts = judge.judge([item(" "), item("Paris"), item("")])
    assert [verdict.value for verdict in verdicts] == pytest.approx([0, 0.75, 0])
    assert len(server.calls) == 1
    assert judge.estimate([item(" ")]) == (0, 0)


@pytest.mark.parametrize(
    ("mode", "answers", "value", "note"),
    [
        ("direct", [says("No")], 0, "no log-probs"),
        ("direct", [says("<think>"), says("<think>No...</think>Yes")], 1, "whole reply"),
        ("direct", [says(None), says('{"verdict": "Yes"}', reasoning="No?")], 1, "whole reply"),
        (
            "direct",
            [refuses(400, "max_tokens or model output limit was reached"), says("No")],
            0,
            "whole reply",
        ),
        ("direct", [says("I"), says("I cannot say.")], None, "unreadable reply"),
        (
            "direct",
            [says("<think>"), says("<think>Yes", finish="length"), says("</think>No")],
            0,
            "whole reply",
        ),
        ("reasoned", [says('{"reasoning": "Same.", "verdict": "Yes"}')], 1, ""),
        ("reasoned", [says("Other city.\nVerdict: No")], 0, "no structured output"),
        (
            "reasoned",
            [says('{"reasoning": "' + "So. " * 99, finish="length"), says("Yes")],
            1,
            "second call",
        ),
        ("reasoned", [says("Hard."), says("Still hard.")], None, "unreadable reply"),
    ],
)
def test_each_fallback_is_stated_and_paid_for(serve, mode, answers, value, note):
    verdict = verdict_of(serve(in_turn(*answers)), mode=mode)
    assert (verdict.value, verdict.failed) == (value, value is None)
    assert note in verdict.note and bool(note) == bool(verdict.note)
    assert verdict.tokens == 101 * sum(answer.status == 200 for answer in answers)


def test_a_model_that_always_thinks_is_not_asked_twice_for_long(serve):
    server = serve(lambda call: says("<think>" if call.body["max_tokens"] == 1 else "</think>Yes"))
    verdicts = build_llm_judge(server.spec, concurrency=1).judge([item("Paris")] * 30)
    assert {verdict.value for verdict in verdicts} == {1}
    assert len(server.calls) == 31


def test_parameters_that_a_server_refuses_are_dropped(serve):
    def strict(call):
        if "max_tokens" in call.body:
            return refuses(400, "Use 'max_completion_tokens' instead.")
        for name in ("temperature", "logprobs"):
            if name in call.body:
                return refuses(422, f"Unsupported parameter: {name}")
        return says("Yes")

    verdicts = build_llm_judge(serve(strict).spec).judge([item("Paris")] * 12)
    assert {verdict.value for verdict in verdicts} == {1}


def test_fewer_log_probs_are_tried_before_none(serve):
    too_many = refuses(400, "top_logprobs must be at most 5")
    server = serve(lambda call: YES if call.body["top_logprobs"] <= 5 else too_many)
    assert verdict_of(server).value == pytest.approx(0.75)


def test_passing_faults_are_retried(serve):
    faults = [refuses(429), refuses(503), None, Answer("{"), Answer({"choices": []})]
    verdict = verdict_of(serve(in_turn(*faults, YES)))
    assert verdict.status == "ok"


def test_waits_grow_and_follow_retry_after(serve, monkeypatch):
    faults = [refuses(500), refuses(500), refuses(429, retry_after=7)]
    server, waits = serve(in_turn(*faults, YES)), []

    async def recorded(_, seconds):
        waits.extend([seconds] if seconds else [])

    monkeypatch.setattr(PendingRequest, "sleep", recorded)
    assert verdict_of(server).status == "ok"
    assert 0 < waits[0] < waits[1] < waits[2] == pytest.approx(7.01, abs=0.01)
    waits.clear()
    server.script = lambda _: YES
    build_llm_judge(server.spec, requests_per_minute=0.1).judge([item("Paris")] * 3)
    assert sorted(waits) == pytest.approx([600, 1200], abs=60)


def test_a_row_fails_alone(serve):
    release = threading.Event()

    def script(call):
        if call.response == "slow":
            release.wait(60)
        faults = {
            "long": refuses(400, "This model's maximum context length is 2048 tokens"),
            "filtered": refuses(400, "content filter"),
            "broken": refuses(500),
        }
        return faults.get(call.response, YES)

    server = serve(script)
    rows = [item(text) for text in ("long", "filtered", "broken", "slow", "fine")]
    verdicts = build_llm_judge(server.spec, timeout=1, retries=2).judge(rows)
    release.set()
    assert [verdict.status for verdict in verdicts] == ["failed"] * 4 + ["ok"]
    for verdict, note in zip(
        verdicts, ["too long", "filter", "HTTP 500", "timed out"], strict=False
    ):
        assert note in verdict.note
    asked = [call.response for call in server.calls]
    assert [asked.count(text) for text in ("long", "broken", "slow")] == [1, 3, 2]


@pytest.mark.parametrize(
    ("answer", "cure"),
    [
        (refuses(401), "wants a key.*ENSEMBLE_EVAL_KEY_127_0_0_1_"),
        (refuses(404), "no chat model 'm'"),
        (refuses(400, "The model `m` does not exist"), "no chat model 'm'"),
        (refuses(429, "insufficient_quota"), "out of credit"),
        (refuses(429, retry_after="Fri, 01 Jan 2100 00:00:00 GMT"), "asks for a wait"),
        (Answer("<!DOCTYPE html>"), "web page"),
    ],
)
def test_a_wrong_set_up_stops_at_once(serve, answer, cure):
    server = serve(lambda _: answer)
    with pytest.raises(JudgeError, match=cure):
        build_llm_judge(server.spec, concurrency=2).judge([item("Paris")] * 50)
    assert len(server.calls) <= 2


def test_a_server_that_is_not_there_or_has_gone_stops_the_run(serve):
    server = serve(lambda _: None)
    with pytest.raises(JudgeError, match="stopped answering"):
        build_llm_judge(server.spec, retries=1).judge([item("Paris")] * 500)
    assert len(server.calls) < 100
    server.close()
    with pytest.raises(JudgeError, match=r"Cannot reach.*Start the server"):
        verdict_of(server)


def test_a_rate_limit_that_never_lifts_stops_the_run_but_failing_rows_do_not(serve):
    server = serve(lambda _: refuses(429))
    with pytest.raises(JudgeError, match="requests_per_minute"):
        build_llm_judge(server.spec, retries=1).judge([item("Paris")] * 500)
    assert len(server.calls) < 100
    server = serve(lambda _: refuses(500))
    assert all(v.failed for v in build_llm_judge(server.spec).judge([item("Paris")] * 60))


def test_replies_that_were_paid_for_come_out_before_a_stop(serve):
    both = threading.Barrier(2)

    def script(call):
        both.wait(60)
        return refuses(402) if call.response == "a" else YES

    stream = build_llm_judge(serve(script).spec).stream([item("a"), item("b")])
    assert next(stream)[0] == 1
    with pytest.raises(JudgeError):
        next(stream)


def test_concurrency_is_reached_and_bounded(serve):
    four = threading.Barrier(4)
    server = serve(lambda _: (four.wait(60), YES)[1])
    taken = count()
    rows = (item(str(next(taken))) for _ in range(1000))
    stream = build_llm_judge(server.spec, concurrency=4).stream(rows)
    assert next(stream)[1].status == "ok"
    assert next(taken) == len(server.calls) == 4


def test_a_server_that_answers_with_another_model_is_reported_once(serve, caplog):
    server = serve(lambda _: says("Yes", model="other"))
    build_llm_judge(server.spec).judge([item("Paris")] * 3)
    assert caplog.text.count("answered with 'other'") == 1


def test_nothing_meant_for_openai_goes_to_another_server(serve, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}\nX-Key: {KEY}")
    server = serve(lambda _: YES)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert verdict_of(server).status == "ok"
    assert "authorization" not in server.calls[0].headers
    assert KEY not in repr(server.calls)
    with pytest.raises(JudgeError, match="OPENAI_API_KEY is sent only to"):
        verdict_of(server, api_key_env="OPENAI_API_KEY")


def test_each_server_has_a_variable_of_its_own():
    urls = ["https://api.openai.com/v1", "http://api.openai.com/v1", "https://api.openai.com.test"]
    urls += ["https://a.b.test/v1", "https://a-b.test/v1", "https://a.b.test:8000/v1"]
    names = [key_variable(url, None) for url in urls]
    assert names[0] == "OPENAI_API_KEY"
    assert len(set(names)) == len(urls)


def test_a_key_goes_to_its_server_and_no_further(serve, monkeypatch):
    other = serve(lambda _: YES)
    server = serve(lambda _: refuses(307, location=f"{other.url}/chat/completions"))
    monkeypatch.setenv(f"ENSEMBLE_EVAL_KEY_127_0_0_1_{server.server_port}", KEY)
    monkeypatch.setenv("HTTP_PROXY", other.url)
    with pytest.raises(JudgeError, match="redirects are not followed"):
        verdict_of(server)
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert not other.calls
    verdict_of(other)
    assert "authorization" not in other.calls[0].headers


def test_a_key_is_in_no_message(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    server = serve(in_turn(refuses(400, f"bad {KEY}"), refuses(401, f"{KEY} or sk-sec*****7890")))
    judge = build_llm_judge(server.spec, api_key_env="MY_KEY")
    said = [judge.judge([item("Paris")]), judge.settings, judge.name]
    attempts = [
        lambda: judge.judge([item("Paris")]),
        lambda: build_llm_judge(server.spec, api_key_env=KEY),
        lambda: build_llm_judge(server.spec, api_key=KEY),
        lambda: build_llm_judge(f"{server.spec}?key={KEY}"),
        lambda: build_llm_judge(server.spec.replace("//", f"//me:{KEY}@")),
    ]
    for attempt in attempts:
        with pytest.raises(JudgeError) as error:
            attempt()
        said.append(str(error.value))
    assert "sk-sec" not in repr(said)


@pytest.mark.parametrize(
    ("reply", "value", "extracted"),
    [
        ('{"answer": "B"}', 1, "B"),
        ("<think>B?</think> A", 0, "A"),
        ("[No valid answer]", 0, "no valid answer"),
        ("It picks B", None, None),
    ],
)
def test_an_extractor_on_a_server_is_checked_against_the_range(serve, reply, value, extracted):
    server = serve(lambda _: says(reply))
    row = item("The second.", choices=("Lyon", "Paris"), references=("B",))
    [verdict] = build_llm_judge(f"extractor:{server.spec}").judge([row])
    assert (verdict.value, verdict.extracted, verdict.failed) == (value, extracted, value is None)
    schema = server.calls[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["A", "B", "[No valid answer]"]


def test_an_extractor_never_sees_the_reference(serve):
    server = serve(lambda _: says("Lyon"))
    [verdict] = build_llm_judge(f"extractor:{server.spec}").judge([item("I say Lyon.")])
    assert verdict.extracted == "Lyon"
    assert "Paris" not in repr(server.calls)
