"""Each habit of a hosted model, judged through with no option set."""

import html
import json
import time
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble_eval.judges import JudgeError
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judges.llm.keys import Key
from tests.llm.common import item
from tests.llm.fake_server import YES, Answer, refuses, says
from tests.llm.hosted import PRICES, Hosted

ROWS = [item("Paris"), item("Lyon")] * 10


def judged(server, rows=ROWS, **options):
    return build_llm_judge(server.spec, **options).judge(rows)


@pytest.mark.parametrize("mode", ["direct", "reasoned"])
@pytest.mark.parametrize(
    "habits",
    [
        {"strict": True},
        {"least": 16},
        {"least": 1024},
        {"thinks": 300},
        {"thinks": 8000, "strict": True, "least": 16},
        {"thinks": 900, "thinking_only_in_total": True},
        {"thinks": 3000, "most": 4096},
        {"cached": 128},
    ],
    ids=str,
)
def test_it_learns_once_judges_rightly_and_counts_the_whole_bill(serve, habits, mode):
    model = Hosted(**habits)
    verdicts = judged(serve(model), mode=mode, **PRICES)
    assert [verdict.value for verdict in verdicts] == [1, 0] * 10
    assert model.refusals <= 4 and len(model.limits) <= len(ROWS) + 3
    assert sum(verdict.tokens for verdict in verdicts) == model.tokens
    assert sum(verdict.cost for verdict in verdicts) == pytest.approx(model.billed)


def test_an_extractor_is_given_room_too(serve):
    server = serve(
        lambda call: says("Paris") if call.body["max_tokens"] > 600 else says("", finish="length")
    )
    assert build_llm_judge(f"extractor:{server.spec}").judge(ROWS[:1])[0].value == 1


def test_room_grows_to_a_cap(serve):
    model = Hosted(thinks=10**5)
    [verdict] = judged(serve(model), ROWS[:1])
    assert model.limits == [1, 512, 2048, 8192, 16384]
    assert verdict.failed and "still thinking after 16,384" in verdict.note
    assert verdict.tokens == model.tokens


@pytest.mark.parametrize("mode", ["direct", "reasoned"])
@pytest.mark.parametrize("limit", [{"max_tokens": 512}, {"extra_body": {"max_tokens": 512}}])
def test_the_users_limit_is_never_exceeded(serve, limit, mode):
    model = Hosted(thinks=600)
    verdicts = judged(serve(model), mode=mode, **limit)
    assert max(model.limits) == 512 and len(model.limits) <= len(ROWS) + 1
    assert all(verdict.failed and "raise max_tokens" in verdict.note for verdict in verdicts)


def test_a_limit_below_the_servers_minimum_stops_the_run(serve):
    with pytest.raises(JudgeError, match="needs room for 16 tokens"):
        judged(serve(Hosted(least=16)), max_tokens=8)


def test_the_first_word_of_a_thought_is_no_verdict(serve):
    def script(call):
        if call.body["max_tokens"] == 1:
            return says("", {"Yes": 0.9, "No": 0.1}, "length", reasoning_content="Yes")
        return says("No", reasoning_content="Yes, let me see.")

    assert judged(serve(script), ROWS[:1])[0].value == 0


@pytest.mark.parametrize(
    ("answer", "reason", "tokens"),
    [
        (says(None, refusal="I can't help with that."), "refused: I can't help", 101),
        (says("Yes", {"Yes": 0.9, "No": 0.1}, "content_filter"), "content filter", 101),
        (
            Answer(YES.body | {"choices": [{"finish_reason": "content_filter: PROHIBITED"}]}),
            "prohibited",
            101,
        ),
        (refuses(400, "The prompt triggered the content management policy."), "content filter", 0),
        (
            refuses(403, "This model requires moderation. Your input was flagged."),
            "content filter",
            0,
        ),
    ],
)
def test_a_refusal_fails_its_row_with_the_reason(serve, answer, reason, tokens):
    server = serve(lambda call: answer if call.response == "Lyon" else YES)
    refused, fine = judged(server, ROWS[1:3])
    assert refused.failed and reason in refused.note and refused.tokens == tokens
    assert fine.status == "ok" and len(server.calls) == 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (refuses(400, "Your credit balance is too low to access the API."), "out of credit"),
        (refuses(402, "Insufficient Balance"), "out of credit"),
        (refuses(403, "Your team doesn't have any credits. Get an API key."), "out of credit"),
        (refuses(429, "insufficient_quota"), "out of credit"),
        (Answer({"error": {"code": 402, "message": "Top up."}}), "out of credit"),
        (refuses(403, "Country, region, or territory not supported"), "denies access"),
        (refuses(403, "This API key's project has no access to model m"), "denies access"),
        (refuses(401, "You have insufficient permissions. Missing scopes."), "denies access"),
        (refuses(401, "Incorrect API key provided"), "refused the key"),
        (refuses(400, "API key not valid. Please pass a valid API key."), "refused the key"),
    ],
)
def test_the_run_stops_at_once_and_only_a_bad_key_is_called_one(serve, monkeypatch, answer, cause):
    monkeypatch.setenv("MY_KEY", "sk-secret-1234567890")
    server = serve(lambda _: answer)
    with pytest.raises(JudgeError, match=cause):
        judged(server, api_key_env="MY_KEY")
    assert len(server.calls) == 1


def test_a_rate_limit_that_speaks_of_billing_is_waited_out(serve):
    limited = refuses(429, "You exceeded your current quota, please check your billing details.")
    answers = iter([limited, YES])
    assert judged(serve(lambda _: next(answers)), ROWS[:1])[0].status == "ok"


@pytest.mark.parametrize(("context", "words"), [(1000, 3000), (2048, 1900), (2050, 4000)])
def test_a_prompt_that_was_silently_cut_fails(serve, context, words):
    model = Hosted(context=context)
    long = [item("Paris " + "word " * (words - n)) for n in range(3)]
    server = serve(model)
    *cut, whole = judged(server, [*long, item("Paris " + "word " * 500)], concurrency=1)
    assert all(v.failed and f"silently cut it to {context:,}" in v.note for v in cut)
    assert whole.value == 1 and len(server.calls) == 5
    assert sum(verdict.tokens for verdict in [*cut, whole]) == model.tokens


def test_a_whole_prompt_with_a_suspicious_count_passes(serve):
    model = Hosted()
    around_a_power_of_two = [item("Paris " + "x" * n) for n in range(3300, 3600, 4)]
    very_short_words = [item("Paris " + "a " * n) for n in range(1000, 1010)]
    verdicts = judged(serve(model), around_a_power_of_two + very_short_words, concurrency=1)
    assert {verdict.value for verdict in verdicts} == {1}
    assert 1 < len(model.limits) - len(verdicts) <= 10


@pytest.mark.parametrize("drips", ["headers", "body"])
def test_a_server_that_drips_cannot_outlast_the_time_out(serve, drips):
    server = serve(lambda _: Answer(YES.body, drips=drips))
    [verdict] = judged(server, ROWS[:1], timeout=0.3)
    assert verdict.failed and "timed out" in verdict.note
    # It drips for a minute unless it is hung up on.
    deadline = time.monotonic() + 30
    while server.hung_up < len(server.calls) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert server.hung_up == len(server.calls) > 0


def escaped(text):
    return json.dumps(text)[1:-1].replace("/", "\\/")


@given(
    st.text('abcXYZ019/+=-_"\\&<', min_size=12, max_size=40),
    st.sampled_from(
        [
            str,
            escaped,
            lambda text: escaped(escaped(text)),
            lambda text: "".join(f"\\u{ord(c):04X}" for c in text),
            lambda text: quote(text, safe=""),
            html.escape,
        ]
    ),
)
def test_a_key_is_blanked_however_it_is_escaped(secret, escape):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MY_KEY", f"s{secret}k")
        key = Key("http://127.0.0.1", "MY_KEY")
    assert key.blanked(f"got {escape(f's{secret}k')}.") == "got [key]."
