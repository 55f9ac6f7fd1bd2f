"""``--max-cost`` against what the server itself bills, and the key against the run's files."""

import json
import threading

import pytest
from typer.testing import CliRunner

from ensemble_eval.cli.app import app
from ensemble_eval.judges.errors import CapReachedError
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.store import Run
from tests.llm.common import item, write_rows
from tests.llm.fake_server import YES, Answer, refuses, says
from tests.llm.hosted import PRICES, Hosted


def score(tmp_path, server, *flags, **options):
    rows = [{"id": n, "response": f"Paris {n}", "references": "Paris"} for n in range(150)]
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in options.items())
    panel = tmp_path / "panel.toml"
    panel.write_text(f'[[judge]]\nspec = "{server.spec}"\n{lines}')
    answers = write_rows(tmp_path / "answers.jsonl", rows)
    arguments = [answers, "--panel", panel, "--method", "raw", "--out", tmp_path / "run", *flags]
    return CliRunner().invoke(app, ["score", *map(str, arguments)]).output


def stored_cost(tmp_path):
    return Run.open(tmp_path / "run").verdicts()["cost"].sum()


@pytest.mark.parametrize(
    "habits",
    [{"thinks": 700}, {"thinks": 700, "thinking_only_in_total": True}, {"thinks": 10**5}],
    ids=str,
)
def test_the_cap_holds_against_thinking(serve, tmp_path, habits):
    model = Hosted(**habits)
    output = score(tmp_path, serve(model), "--max-cost", 5, **PRICES)
    assert 2.5 < model.billed <= 5
    assert stored_cost(tmp_path) == pytest.approx(model.billed)
    assert "--max-cost" in output


def test_the_cap_holds_against_calls_that_are_billed_and_lost(serve, tmp_path):
    model, release = Hosted(thinks=400), threading.Event()

    def script(call):
        answer, number = model(call), int(call.response.split()[1])
        if number % 10 == 0:
            release.wait(60)
        return {1: None, 2: refuses(504)}.get(number % 10, answer)

    score(tmp_path, serve(script), "--max-cost", 5, timeout=0.5, retries=1, **PRICES)
    release.set()
    assert 2 < model.billed <= stored_cost(tmp_path) <= 5


def test_calls_in_flight_cannot_pass_the_cap_when_rows_turn_dear(serve):
    model = Hosted()
    judge = build_llm_judge(serve(model).spec, mode="reasoned", concurrency=32, **PRICES)
    judge.judge([item("Paris")])
    model.thinks, model.billed = 511, 0
    judge.spend_at_most(0.5)
    with pytest.raises(CapReachedError):
        judge.judge([item("Paris")] * 100)
    assert 0.4 < model.billed <= 0.5


@pytest.mark.parametrize(
    ("first", "billed"),
    [(refuses(429), False), (refuses(500), True), (None, True), (Answer("{"), True)],
)
def test_a_4xx_is_free_and_an_unknown_cost_is_the_worst_case(serve, first, billed):
    answers = iter([first, says("Yes")])
    server = serve(lambda _: next(answers))
    [verdict] = build_llm_judge(server.spec, mode="reasoned").judge([item("Paris")])
    prompt = server.calls[0].body["messages"][0]["content"]
    assert verdict.tokens >= 101 + len(prompt) + 512 if billed else verdict.tokens == 101


def test_what_was_paid_before_a_stop_is_kept_and_a_retry_adds_to_it(serve, tmp_path):
    model = Hosted(thinks=600)
    server = serve(lambda call: refuses(402) if len(model.limits) == 2 else model(call))
    assert "out of credit" in score(tmp_path, server, **PRICES)
    assert stored_cost(tmp_path) == pytest.approx(model.billed)
    server.script = model
    score(tmp_path, server, **PRICES)
    assert stored_cost(tmp_path) == pytest.approx(model.billed)


@pytest.mark.parametrize(
    ("script", "options", "warning"),
    [
        (Hosted(thinks=900, honours_limit=False), PRICES, "does not keep to its output limit"),
        (lambda _: Answer(YES.body | {"usage": None}), PRICES, "calls count at their worst case"),
    ],
)
def test_a_cap_that_cannot_be_relied_on_is_warned_of(serve, tmp_path, script, options, warning):
    assert warning in score(tmp_path, serve(script), "--max-cost", 0.3, **options)


@pytest.mark.parametrize("prices", [{}, {"price_input": 20}], ids=str)
def test_a_cap_without_prices_is_refused_before_any_call(serve, tmp_path, prices):
    server = serve(Hosted())
    assert "cannot stop" in score(tmp_path, server, "--max-cost", 0.3, **prices)
    assert "has no price" in score(tmp_path, server, "--max-cost", 0.3, "--dry-run", **prices)
    assert not server.calls


def test_a_dry_run_does_not_call_an_unpriced_judge_free(serve, tmp_path):
    shown = score(tmp_path, serve(Hosted()), "--dry-run")
    assert "Estimated cost: unknown" in shown and "0.0000" not in shown
    free = score(tmp_path, serve(Hosted()), "--dry-run", price_input=0, price_output=0)
    assert "Estimated cost: 0.0000" in free


def test_a_dry_run_says_that_thinking_can_multiply_it(serve, tmp_path):
    assert "thinks" in score(tmp_path, serve(Hosted()), "--dry-run", **PRICES)


def test_an_echoed_key_reaches_no_file_and_no_screen(serve, tmp_path, monkeypatch):
    key = "sk-Zq81mmTT/pLw0cc3e+Vb7/x9x9x9x9"
    monkeypatch.setenv("MY_KEY", key)
    echoes = [
        Answer(json.dumps({"error": f"bad header {key}"}).replace("/", "\\/"), 400),
        Answer(f"saw {key[:20]}...", 500),
        says(None, refusal=f"not with {key}", model=key),
        says(f"What is {key}?".replace("/", "\\/")),
    ]
    server = serve(lambda call: [*echoes, YES][int(call.response.split()[1]) % 5])
    output = score(tmp_path, server, api_key_env="MY_KEY", retries=0)
    files = [path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert "[key]" in output and (tmp_path / "run" / "report.html").exists()
    for part in ("Zq81mmTT", "pLw0cc3e"):
        assert not any(part.encode() in content for content in [output.encode(), *files])


@pytest.mark.parametrize(
    ("written", "prices", "cost"),
    [
        ({"prompt_tokens_details": {"cache_write_tokens": 80}}, {}, 120),
        ({"cache_creation_input_tokens": 80}, {"price_cache_write": 2}, 180),
        (
            {"prompt_tokens_details": {"cache_write_tokens": 40, "cached_tokens": 50}},
            {"price_cached": 0.1},
            65,
        ),
    ],
)
def test_tokens_written_to_a_cache_have_their_price(serve, written, prices, cost):
    server = serve(lambda _: Answer(YES.body | {"usage": YES.body["usage"] | written}))
    judge = build_llm_judge(server.spec, price_input=1, price_output=0, **prices)
    assert judge.judge([item("Paris")])[0].cost == pytest.approx(cost / 1e6)


def test_the_cap_allows_for_a_prompt_that_is_all_written_to_the_cache(serve):
    server = serve(lambda _: YES)
    judge = build_llm_judge(server.spec, price_input=0, price_output=0, price_cache_write=1e6)
    judge.spend_at_most(99)
    with pytest.raises(CapReachedError):
        judge.judge([item("Paris")])
    assert not server.calls
