"""What a run folder keeps of a server's replies, and what it makes of an earlier release's."""

import base64
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import openai
import pytest
from typer.testing import CliRunner

import ensemble_eval as ee
from ensemble_eval.cli.app import app
from ensemble_eval.judges import JudgeError
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.run import notices
from ensemble_eval.store import Run
from tests.llm.common import item, write_rows
from tests.llm.fake_server import YES, Answer, refuses, says, writes_up_to_the_limit

RELEASED = Path(__file__).with_name("release-1")
"""Four answers as version 0.1.0 judged them: by log-probs, by a first token, by a whole reply, and
one that the server refused."""
KEY = "sk-secret-1234567890"
ENCODED = base64.b64encode(KEY.encode()).decode()
BODY = f"zebra {ENCODED}"


def score(answers, spec, run, options=""):
    panel = run.parent / "panel.toml"
    panel.write_text(f'version = 1\n[[judge]]\nname = "grader"\nspec = "{spec}"\n{options}')
    arguments = ["score", answers, "--panel", panel, "--method", "raw", "--out", run]
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_only_verdicts_from_a_first_token_are_paid_for_again(serve, tmp_path):
    (run := tmp_path / "run").mkdir()
    shutil.copy(RELEASED / "run.sqlite", run)
    before = Run.open(run).verdicts()
    assert (before["status"] == "ok").sum() == 3
    warnings = " ".join(notices.about_run(Run.open(run), before))
    assert "read 1 verdict from the first token" in warnings
    assert "HTTP 400" in warnings and "echo of the request" not in warnings

    server = serve(writes_up_to_the_limit("Correct answer: Oslo. Verdict: INCORRECT"))
    # The port is part of the version, and cannot be chosen.
    with closing(sqlite3.connect(run / "run.sqlite")) as database, database:
        database.execute("UPDATE judges SET version = ?", [build_llm_judge(server.spec).version])
    for _ in range(2):
        outcome = score(RELEASED / "answers.jsonl", server.spec, run, "concurrency = 1")
        assert outcome.exit_code == 0 and "first token" not in outcome.output
        assert [call.response for call in server.calls] == ["cut", "cut", "refused"]
    after = Run.open(run).verdicts().set_index("id")
    expected = {"weighed": 0.75, "cut": 0, "whole": 1, "refused": 0}
    assert after["verdict"].to_dict() == pytest.approx(expected)
    assert after["tokens"]["cut"] == 3 * 101


def test_no_file_holds_an_error_body(serve, tmp_path, monkeypatch, caplog):
    faults = {
        "refused": refuses(400, BODY),
        "long": refuses(400, f"context length {BODY}"),
        "filtered": refuses(400, f"content filter {BODY}"),
        "limited": refuses(429, BODY, retry_after=0),
        "broken": Answer(BODY, 500),
        "gateway": Answer({"error": {"code": 502, "message": BODY}}),
        "no status": Answer({"error": BODY}),
        "ended": Answer({"choices": [{"finish_reason": "error", "error": BODY}]}),
        "bad header": Answer("", headers={f"x\r\n{BODY}\r\ny": ""}),
        "as content": says(f"Bad key {ENCODED}"),
        "as refusal": says(None, refusal=f"Bad key {ENCODED}"),
    }
    server = serve(lambda call: faults.get(call.response, YES))
    monkeypatch.setenv("MY_KEY", KEY)
    rows = [{"id": text, "response": text, "references": "0"} for text in ["fine", *faults]]
    answers, run = write_rows(tmp_path / "answers.jsonl", rows), tmp_path / "run"
    outcome = score(answers, server.spec, run, 'retries = 0\napi_key_env = "MY_KEY"')
    assert (Run.open(run).verdicts()["status"] == "failed").sum() == len(faults)
    assert (run / "report.html").exists()
    written = [path.read_bytes().decode("latin-1") for path in run.rglob("*") if path.is_file()]
    for text in [*written, outcome.output, caplog.text]:
        assert "zebra" not in text and ENCODED[:12] not in text


@pytest.mark.parametrize("status", [307, 401, 402, 403, 404])
def test_no_error_that_stops_the_run_holds_one(serve, status):
    with pytest.raises(JudgeError, match=f"HTTP {status}") as error:
        build_llm_judge(serve(lambda _: refuses(status, BODY)).spec).judge([item("Paris")])
    assert "zebra" not in str(error.value)


def test_nor_does_the_failure_of_a_users_own_judge(serve):
    server = serve(lambda _: refuses(400, BODY))

    class Own:
        name = version = "own"

        def judge(self, items):
            try:
                client = openai.OpenAI(base_url=server.url, api_key=KEY)
                client.chat.completions.create(model="m", messages=[])
            except openai.APIError as error:
                raise RuntimeError(f"The call failed: {error}") from error

    _, verdicts = ee.Grader([Own()]).explain("Paris", "Paris")
    assert verdicts["own"].note == "RuntimeError: HTTP 400"


def test_an_azure_address_is_called_as_given_and_stored_whole(serve, tmp_path, monkeypatch):
    path = "/openai/deployments/m/chat/completions?api-version=2025-01-01-preview"
    server = serve(
        lambda call: YES if (call.path, call.headers["api-key"]) == (path, KEY) else refuses(404)
    )
    monkeypatch.setenv("MY_KEY", KEY)
    spec = server.spec.removesuffix("/v1") + path
    answers = write_rows(tmp_path / "answers.jsonl", [{"response": "Oslo", "references": "Oslo"}])
    outcome = score(answers, spec, tmp_path / "run", 'api_key_env = "MY_KEY"')
    assert outcome.exit_code == 0, outcome.output
    assert [judge.spec for judge in Run.open(tmp_path / "run").judges] == [spec]
    with pytest.raises(JudgeError, match="any query but api-version"):
        build_llm_judge(f"{spec}&api-key={KEY}")
