"""Users pay again when an LLM judge's version changes, and keep stale verdicts when it does not."""

import hashlib
import json

import pytest

from ensemble_eval.judges import PairItem
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.llm.factory import build_llm_judge
from tests.llm.common import MODEL, item
from tests.llm.fake_server import says

SERVER = "openai:m@http://127.0.0.1:1/v1"
CURE = "Verdicts can change: raise _REVISION in judges/llm/base.py, then record the new values."


@pytest.mark.parametrize(
    ("spec", "options", "version"),
    [
        (SERVER, {}, "1-61e4f8e6187e493c"),
        (SERVER, {"price_input": 1, "timeout": 5, "max_tokens": 512}, "1-61e4f8e6187e493c"),
        (SERVER, {"mode": "reasoned", "max_tokens": 200}, "1-cc80106b383edc22"),
        (f"llm:{MODEL}", {}, "1-9c0d444c88d9577a"),
        (f"llm:{MODEL}", {"mode": "reasoned", "max_tokens": 512}, "1-125e745946674f5d"),
    ],
)
def test_versions_are_those_that_stored_runs_hold(spec, options, version):
    assert build_llm_judge(spec, **options).version == version


def test_the_same_rating_version_asks_and_reads_the_same(serve):
    replies = iter([says("1", {"1": 0.2, " 9": 0.5, "x": 0.1}), says("So so.\nScore: 7/10")])
    server = serve(lambda _: next(replies))
    row = item("<b>Paris</b>", context="C", criterion=Criterion("tone", 1, 10, "D", {1: "Rude"}))
    judges = [build_llm_judge(server.spec, mode=mode) for mode in ("direct", "reasoned")]
    said = [round(judge.judge([row])[0].value, 3) for judge in judges]
    asked = json.dumps([call.body for call in server.calls], sort_keys=True)
    found = judges[0].rating_version, said, hashlib.sha256(asked.encode()).hexdigest()[:12]
    stored = "1-0dbb7bef", [9.286, 7], "444108254fa7"
    assert found == stored, "Raise _RATING_REVISION in judges/llm/judge.py."


def test_the_same_version_asks_and_reads_the_same(serve):
    server = serve(lambda _: says("Yes", {"Yes": 0.3, " no": 0.1, "True": 0.1, "B": 0.4}))
    rows = [item("<b>Paris</b>", context="C"), item("B", choices=("Lyon", "Paris"))]
    said = []
    for options in ({}, {"rubric": "Polite.", "mode": "reasoned"}):
        judge = build_llm_judge(server.spec, concurrency=1, **options)
        said += [round(verdict.value, 6) for verdict in judge.judge(rows)]
        said += [verdict.winner for verdict in judge.compare([PairItem("x", "y", "Q?")])]
    asked = json.dumps([call.body for call in server.calls], sort_keys=True)
    assert said == [0.8, 0.8, "second", 1, 1, None], CURE
    assert hashlib.sha256(asked.encode()).hexdigest()[:12] == "09cfdf984a43", CURE
