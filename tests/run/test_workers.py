"""A free judge's rows, shared with workers on other cores."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import pandas as pd
import psutil
import pytest

import ensemble_eval as ee
from ensemble_eval.judges import cores
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judging import guard, workers

ITEMS = [ee.Item(f"The answer is {n % 7}.", ("3",), f"Question {n}?") for n in range(200)]


def workers_of(process):
    return [c for c in process.children() if "ensemble_eval.judging.worker" in c.cmdline()]


@pytest.fixture
def judged_here(monkeypatch):
    """Two cores, and a judge that seems slow. This process dawdles, so a worker gets its turn."""
    rows, ask = [], guard.ask

    def slowly(judge, items, call):
        rows.extend(items)
        if workers_of(psutil.Process()):
            time.sleep(0.5)
        return ask(judge, items, call)

    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(ExtractorJudge, "pace", 100)
    monkeypatch.setattr(guard, "ask", slowly)
    return rows


def table(items):
    rows = [(item.question, item.response, item.references[0]) for item in items]
    return pd.DataFrame(rows, columns=["question", "response", "reference"])


def test_a_worker_takes_part_and_changes_no_verdict(judged_here):
    verdicts = ee.judge(table(ITEMS), ["extractor"])
    assert verdicts["verdict"].tolist() == [n % 7 == 3 for n in range(len(ITEMS))]
    assert 0 < len(judged_here) < len(ITEMS)
    assert not workers_of(psutil.Process())


def test_a_small_input_starts_no_worker(monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 64)
    assert workers.workers_for(ExtractorJudge(), ITEMS, rows=2000) == 0
    assert workers.workers_for(EncoderJudge(), ITEMS, rows=300) == 0
    assert workers.workers_for(EncoderJudge(), ITEMS, rows=100_000) == 63


def test_a_subclass_is_not_copied(monkeypatch):
    class Counting(ExtractorJudge):
        pass

    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    assert workers.may_share(ExtractorJudge())
    assert not workers.may_share(Counting())


def test_the_share_of_a_dead_worker_is_judged_here(judged_here, monkeypatch):
    exchange, sent = workers._exchange, []

    def dies_on_its_first_share(child, items):
        sent.append(items)
        if len(sent) == 2:
            child.kill()
            monkeypatch.setattr(time, "sleep", lambda _: None)
        return exchange(child, items)

    monkeypatch.setattr(workers, "_exchange", dies_on_its_first_share)
    with closing(workers.Workers(ExtractorJudge(), 1, ITEMS)) as shared:
        places = [place for finished in shared.ask(ITEMS) for place, _ in finished]
    assert len(sent) == 2
    assert sorted(places) == list(range(len(ITEMS)))
    assert len(judged_here) == len(ITEMS)


def test_rows_that_fail_in_a_worker_are_judged_here(judged_here, monkeypatch):
    def out_of_memory(child, items):
        monkeypatch.setattr(time, "sleep", lambda _: None)
        return [[(place, ee.Verdict(None, failed=True)) for place in range(len(items))]]

    monkeypatch.setattr(workers, "_exchange", out_of_memory)
    with closing(workers.Workers(ExtractorJudge(), 1, ITEMS)) as shared:
        statuses = [verdict.status for finished in shared.ask(ITEMS) for _, verdict in finished]
    assert statuses == ["ok"] * len(ITEMS)


SCRIPT_WITH_NO_GUARD = """
from contextlib import closing
from ensemble_eval.judges import Item
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judging.workers import Workers

items = [Item(f"The answer is {n}.", ("3",)) for n in range(500)]
with closing(Workers(ExtractorJudge(), 1, items)) as shared:
    print("started", flush=True)
    while True:
        list(shared.ask(items))
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_program(tmp_path, ending):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT_WITH_NO_GUARD)
    with subprocess.Popen(
        [sys.executable, script],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as program:
        program.stdout.readline()
        (worker,) = workers_of(psutil.Process(program.pid))
        program.send_signal(ending)
        assert program.stdout.read() == b""
    deadline = time.monotonic() + 60
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if worker.status() == psutil.STATUS_ZOMBIE:
                raise psutil.ZombieProcess(worker.pid)
            time.sleep(0.05)


def test_the_encoders_verdicts_do_not_depend_on_the_share():
    words = ["The", "river", "that", "runs", "through", "Paris", "is", "called", "the", "Seine"]
    items = [
        ee.Item(" ".join(words[start:end]), (reference,), "Which river runs through Paris?")
        for start, end in [(0, 10), (8, 10), (0, 6), (3, 10)]
        for reference in ("Seine", "the Loire")
    ]
    judge = EncoderJudge()
    alone = [judge.judge([item])[0] for item in items]
    for one, other in zip(alone, judge.judge(items), strict=True):
        assert replace(one, features={}) == replace(other, features={})


@pytest.mark.parametrize(
    ("threads", "quota", "expected"),
    [("", "max 100000", 6), ("4,2", "max 100000", 4), ("0", "150000 100000", 2), ("99", "", 6)],
)
def test_the_cores_stay_within_every_limit(monkeypatch, tmp_path, threads, quota, expected):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    monkeypatch.setattr(cores, "_QUOTA", tmp_path / "cpu.max")
    if quota:
        (tmp_path / "cpu.max").write_text(quota)
    with cores.one_core():
        assert cores.usable_cores() == 1
    assert cores.usable_cores() == expected
