"""What the page's server takes and refuses, and the options that go with the page."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
import requests

from ensemble_eval.labels import log, rounds
from ensemble_eval.labels.page.content import round_data
from ensemble_eval.labels.page.session import AnnotationSession, RefusedError
from ensemble_eval.store import Run
from ensemble_eval.views.conclusion.narrowing import narrowing
from tests.labels.pages import RUN, SECRETS, scored, served, stored
from tests.run.support import CONTAINS, QUICK, cli, cli_json, refusal, truth


@pytest.fixture(autouse=True)
def _run(_own_folder, _no_report, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    scored()


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def tickets(page):
    return [item["ticket"] for item in data_of(page)["items"]]


def post(server, path, body, **options):
    return requests.post(server.url.replace("/?", f"/{path}?"), json=body, **options)


def test_it_answers_only_its_own_page_and_only_true_labels():
    with served() as server:
        address, page = urlsplit(server.url), requests.get(server.url)
        listening = [c.laddr for c in psutil.Process(server.pid).net_connections() if not c.raddr]
        assert listening == [("127.0.0.1", address.port)]
        assert len(tickets(page.text)) == 30
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        good = {"ticket": tickets(page.text)[0], "label": 1, "note": "half \ud83d"}

        for query in ("", "token=", "token=é", address.query[:-1]):
            for method, path in (("GET", "/"), ("POST", "/label"), ("POST", "/finish")):
                url = address._replace(path=path, query=query).geturl()
                assert requests.request(method, url, json=good).status_code == 403
        for header in (
            {"Host": f"other.invalid:{address.port}"},
            {"Host": "localhost.other.invalid"},
            {"Origin": "http://other.invalid"},
            {"Origin": "null"},
            {"Origin": f"http://127.0.0.1:{address.port + 1}"},
        ):
            assert requests.get(server.url, headers=header).status_code == 403
            assert post(server, "label", good, headers=header).status_code == 403
        changes = [{"label": label} for label in (0.5, "a", "1", [1], True)]
        changes += [{"ticket": "row-x"}, {"ticket": {}}, {"note": 1}, {"note": "x" * 2001}]
        for body in (None, [], {}, *(good | change for change in changes)):
            assert post(server, "label", body).status_code == 400
        assert post(server, "round", {"budget": 0, "after": 1}).status_code == 400
        assert stored().empty

        assert post(server, "label", good, headers={"Host": "localhost:8000"}).ok
        assert stored()[["label", "note"]].to_numpy().tolist() == [[1, "half ?"]]
        for _ in range(2):
            assert post(server, "round", {"budget": 3, "after": 1}).ok
        assert rounds.next_round(Run.open(RUN)) == 3

        file = Path(RUN, "run.sqlite")
        whole = file.read_bytes()
        file.write_bytes(b"not a database" * 1000)
        failed = post(server, "label", good | {"label": 0})
        assert failed.status_code == 503 and not SECRETS.search(failed.text)
        file.write_bytes(whole)
        assert post(server, "label", good | {"label": None}).ok
    assert stored().empty
    assert server.returncode == 0
    assert "run.sqlite is damaged" in server.said
    assert f"To go on: ensemble-eval label '{RUN}' --browser" in server.said


def test_two_raters_at_once():
    cli("label", RUN, "--budget", 8, "--rater", "ann", "--rater", "bo", "--overlap", 1)
    assert "--rater ann" in refusal("label", RUN, "--browser")
    with served("--rater", "ann") as ann, served("--rater", "bo") as bo:
        own = {server: tickets(requests.get(server.url).text) for server in (ann, bo)}
        assert post(ann, "label", {"ticket": own[bo][0], "label": 1}).status_code == 400

        def label(server, value):
            return all(post(server, "label", {"ticket": t, "label": value}).ok for t in own[server])

        with ThreadPoolExecutor() as pool:
            assert all(pool.map(label, (ann, bo), (1, 0)))
    assert stored().value_counts(["rater", "label"]).to_dict() == {("ann", 1): 8, ("bo", 0): 8}


def test_the_widths_are_those_that_score_gave_before_and_gives_after():
    run, widths = Run.open(RUN), []
    for _ in range(2):
        cli("label", RUN, "--budget", 14)
        picks = rounds.waiting(run)
        for place, label in enumerate(truth(rounds.shown(run, picks))):
            rounds.record(run, picks.iloc[place], label)
        found = pd.DataFrame(cli_json("score", RUN, "--method", "ppi")["estimates"])
        widths.append(100 * (found["upper"] - found["lower"]).mean())
        entries = len(log.history(run))
        told = narrowing(run.path, picks, "")
        (group,) = told["groups"]
        assert told["room"] == round(100 - 100 * (1 - found["judge_share"].max()) ** 0.5)
        assert group["before"] == (pytest.approx(widths[0], abs=0.01) if widths[1:] else None)
        assert group["after"] == pytest.approx(widths[-1], abs=0.01)
        assert len(log.history(run)) == entries


def test_a_rating_must_be_on_its_own_scale_and_narrows_its_own_criterion():
    scales = ("--scale", "tone=1..3", "--scale", "fluency=0..100")
    cli("score", "answers.jsonl", "--judge", CONTAINS, *scales, *QUICK, "--out", "rated")
    cli("label", "rated", "--budget", 24)
    run = Run.open("rated")
    picks = rounds.waiting(run)
    annotation, data = (
        AnnotationSession(run, "ann", picks, 1, None, None),
        round_data(run, picks, "", served=True),
    )
    names = [data["asks"][item["ask"]]["name"] for item in data["items"]]
    assert names[:2] == ["tone", "fluency"]
    for place, (item, name) in enumerate(zip(data["items"], names, strict=True)):
        low, high = (1.0, 3.0) if name == "tone" else (0.0, 100.0)
        annotation.label(item["ticket"], high if place % 3 else low, "")
    for label in (50.0, 0.0, float("nan"), "2"):
        with pytest.raises(RefusedError):
            annotation.label(data["items"][0]["ticket"], label, "")
    cli("score", "rated", "--method", "ppi")
    widths = {one["name"]: one["after"] for one in narrowing(run.path, picks, "ann")["groups"]}
    assert 0 < widths["tone"] <= 2 < widths["fluency"] <= 100


def test_a_waiting_round_is_written_again_in_any_form():
    assert "No picked row is waiting" in refusal("label", RUN, "--sheet", "none.html")
    cli("label", RUN, "--budget", 5, "--sheet", "first.html")
    ids = tickets(Path("first.html").read_text())
    cli("label", RUN, "--sheet", "second.csv", "--rater", "ann")
    sheet = pd.read_csv("second.csv")
    assert sheet["id"].tolist() == ids
    sheet.assign(label=[1, 0, None, None, None]).to_csv("second.csv", index=False)
    cli("label", RUN, "--sheet", "third.xlsx")
    cli("label", RUN, "--sheet", f"{RUN}/to-label.html")
    assert pd.read_excel("third.xlsx")["id"].tolist() == ids[2:]
    assert tickets(Path(RUN, "to-label.html").read_text()) == ids[2:]
    assert stored()["rater"].tolist() == ["ann", "ann"]
    assert rounds.next_round(Run.open(RUN)) == 2
    assert ".html" not in cli("score", RUN).stderr
    assert "first.json" in refusal("score", RUN, "--labels", "first.html")
    assert "exists already" in refusal("label", RUN, "--sheet", "first.html")


def test_instructions_come_from_a_file_and_are_kept():
    Path("my guide.txt").write_text("Accept café.\r\n", encoding="utf-16")
    cli("label", RUN, "--budget", 2, "--instructions", "my guide.txt")
    cli("label", RUN, "--sheet", "kept.html")
    cli("label", RUN, "--sheet", "cleared.html", "--instructions", "")
    assert data_of(Path("kept.html").read_text())["instructions"] == [["p", {}, "Accept café."]]
    assert data_of(Path("cleared.html").read_text())["instructions"] == []
    assert "no such file" in refusal("label", RUN, "--budget", 2, "--instructions", "guide.md")


def test_options_that_cannot_work_pick_nothing():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"--port {port} cannot be used" in refusal("label", RUN, "--browser", "--port", port)
    for options, cure in [
        (("--browser", "--terminal"), "Leave one out"),
        (("--browser", "--sheet", "page.html"), "writes no sheet"),
        (("--browser", "--rater", "ann", "--rater", "bo"), "for one person"),
        (("--budget", 3, "--port", 8000), "Add --browser"),
    ]:
        assert cure in refusal("label", RUN, *options)
    assert log.picks(Run.open(RUN)).empty
