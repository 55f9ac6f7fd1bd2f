"""The labelling page in real browsers, served and as a file."""

import json
from pathlib import Path

import pytest

from ensemble_eval.labels.log import history
from ensemble_eval.store import Run
from tests.browsers import Chromium, until
from tests.labels.pages import MODELS, RUN, SECRETS, scored, served, stored
from tests.run.support import CONTAINS, answers, cli, save, truth
from tests.views.conftest import browser  # noqa: F401

MARKUP = "</script><img src=x onerror=alert(1)><b id=mine>{{ 7 * 7 }} &amp; <!--"
RUBRIC = """version = 2
[[criterion]]
name = "tone"
description = "Is it <b>kind</b>?"
scale = "-2..2"
levels = { -2 = "Rude.", 2 = "Warm." }
[[criterion]]
name = "overall"
scale = "0..10"
[[criterion]]
name = "fluency"
scale = "0..100"
"""


@pytest.fixture
def new_tab(browser, tmp_path):  # noqa: F811
    pages = []

    def opened(**options):
        pages.append(browser.new_page(**options))
        return Chromium(pages[-1], tmp_path)

    yield opened
    for page in pages:
        page.close()


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, new_tab):
    return new_tab() if request.param == "chromium" else request.getfixturevalue("firefox")


def text(tab, selector):
    return tab.evaluate(f"document.querySelector({selector!r})?.innerText") or ""


def shows(tab, selector, words):
    return until(lambda: words in text(tab, selector))


def is_right(tab, response=".response"):
    return str(int(text(tab, "#question").split()[2]) + 1000) in text(tab, response)


def label(tab, rows):
    for _ in range(rows):
        tab.press("y" if is_right(tab) else "n")


def as_file(name, *options):
    cli("label", RUN, "--sheet", name, *options)
    return Path(name).resolve().as_uri()


def downloaded(tab, name):
    file = tab.downloads / name
    until(lambda: tab.evaluate("true") and file.exists() and file.read_text().endswith("]\n"))
    return file


def test_two_rounds_by_keyboard_alone(firefox):
    tab = firefox
    scored()
    with served("--budget", 5, "--rater", "ann") as server:
        tab.open(server.url).press("n" if is_right(tab) else "y", "u", "c", *"yes? sure", "Enter")
        label(tab, 1)
        tab.press("s")
        label(tab, 1)
        shows(tab, "#status", "Saved")
        assert len(stored()) == 2
        tab.reload()
        assert text(tab, "#place") == "4 of 5"
        assert text(tab, "#count") == "2 of 5 labelled by ann"
        label(tab, 2)
        assert "You skipped 1" in text(tab, "#end")
        tab.press("Enter")
        label(tab, 1)
        assert text(tab, "#end-title") == "Round 1 is done"
        shows(tab, "#narrowing", "points wide on average")
        tab.press("Enter")
        until(lambda: len(Run.open(RUN).database.select("SELECT * FROM picks")) == 10)
        tab.open(server.url)
        assert text(tab, "#count") == "0 of 5 labelled by ann"
        label(tab, 5)
        shows(tab, "#narrowing", "points wide on average")
        tab.press("Tab", "Tab", "Tab", "Enter")
        shows(tab, "#end-title", "Your labels are stored")
        assert server.wait() == 0
    assert f"To use the labels: ensemble-eval score '{RUN}'" in server.said
    labels = stored()
    assert (labels["label"].tolist(), len(labels)) == (truth(labels), 10)
    assert set(labels["rater"]) == {"ann"}
    assert sorted(labels["note"])[-2:] == ["", "yes? sure"]
    assert tab.errors == []
    assert all(url.startswith(server.url.partition("?")[0]) for url in tab.requests)


def test_a_killed_server_loses_nothing_and_the_traffic_is_blind(new_tab):
    scored()
    tab, traffic = new_tab(), []
    tab.page.on("requestfinished", lambda sent: traffic.append(sent.response().text()))
    with served("--budget", 4) as first:
        label(tab.open(first.url), 2)
        shows(tab, "#status", "Saved")
        first.kill()
    tab.press("u", "s")
    label(tab, 1)
    shows(tab, "#fault", "2 labels not saved")
    assert (text(tab, "#status"), len(stored())) == ("Not saved", 2)
    tab.click("#rescue")
    rescued = downloaded(tab, "to-label-unsaved.json")
    assert "Took back 1 label" in cli("score", RUN, "--labels", rescued).stderr
    label(tab, 1)
    with served("--budget", 4) as second:
        assert second.url != first.url
        shows(tab, "#fault", "not the current one")
        tab.page.on("dialog", lambda dialog: dialog.accept())
        assert text(tab.open(second.url), "#count") == "3 of 4 labelled"
        label(tab, 1)
        shows(tab, "#narrowing", "points wide")
    cli("score", RUN, "--labels", rescued)
    labels = stored()
    assert (labels["label"].tolist(), len(labels)) == (truth(labels), 4)
    assert not SECRETS.search(" ".join([*traffic, *tab.requests]))


def test_pairs_in_one_file_come_back_for_the_right_sides(tab):
    scored(answers(**dict(zip(MODELS, (20, 0), strict=True))), command="compare")
    tab.open(as_file("pairs.html", "--budget", 14, "--rater", "bo"))
    assert not SECRETS.search(Path("pairs.html").read_text())
    left, right = tab.evaluate(
        "[...document.querySelectorAll('.response')].map(n => n.getBoundingClientRect().toJSON())"
    )
    assert left["top"] == right["top"] and left["right"] < right["left"]
    keys = []
    for place in range(13):
        keys.append("a" if is_right(tab) else "b")
        tab.press(keys[-1])
        if place == 6:
            tab.reload()
    tab.press("c", *"=1+1", "Enter", "t", "d")
    assert set(keys) == {"a", "b"}
    cli("compare", RUN, "--labels", downloaded(tab, "pairs.json"))
    labels = stored()
    winners = [row.get(f"model_{row['label']}", row["note"]) for _, row in labels.iterrows()]
    assert sorted(winners) == ["=1+1", *["zebrafish-9b"] * 13]
    assert set(labels["rater"]) == {"bo"}
    assert tab.errors == []
    assert all(url.endswith("pairs.html") for url in tab.requests)


def test_a_rubric_is_shown_and_each_scale_takes_its_ratings(tab):
    Path("panel.toml").write_text(RUBRIC)
    scored(answers(1, **MODELS), "--panel", "panel.toml")
    tab.open(as_file("rubric.html", "--budget", 6, "--rater", "ann"))
    assert not SECRETS.search(Path("rubric.html").read_text())
    # The keys, and the rating that they mean. Each criterion is asked of two answers.
    keys = {
        "tone": [(["7", "2"], 2), (["-", "1", ".", "5", "Enter"], -1.5)],
        "overall": [(["1", "0"], 10), (["3", ".", "5", "Enter"], 3.5)],
        "fluency": [([*"175", "Enter", *["Backspace"] * 3, *"15", "Enter"], 15), (["j"], 75)],
    }
    meant = []
    for _ in range(6):
        name = text(tab, "#ask b").strip(": ")
        if name == "tone":
            assert "Is it <b>kind</b>?" in text(tab, "#ask") and "Rude." in text(tab, "#choices")
        presses, rating = keys[name].pop()
        meant.append((name, text(tab, ".response .text"), rating))
        tab.press(*presses)
    assert text(tab, "#end-title") == "Round 1 is done"
    tab.press("d")
    cli("score", RUN, "--labels", downloaded(tab, "rubric.json"))
    found = stored()[["criterion", "response", "label"]].itertuples(index=False)
    assert sorted(found) == sorted(meant)
    assert tab.errors == []


def test_text_stays_text_and_long_rows_stay_readable(tab):
    response = (
        f"<think>Pondering.</think>{MARKUP}\n```python\nif x:\n    y = '{'z' * 200}'\n```\n"
        + f"$$\\frac{{1}}{{2}}$$ {'w' * 300}\n"
        + "More.\n" * 200
    )
    texts = {name: f"{name} {MARKUP}" for name in ("question", "context", "references")}
    scored(answers(2).assign(response=response, **texts))
    url = as_file("page.html", "--budget", 1, "--instructions", f"Be fair {MARKUP}")
    for width in (1100, 360):
        tab.open(url, width, 700)
        for part in ("#question", ".context", ".references", ".response", "#instructions"):
            assert MARKUP in text(tab, part)
        assert tab.evaluate("document.querySelectorAll('img, #mine').length") == 0
        assert text(tab, ".response pre").startswith("if x:\n    y =")
        top, bottom = tab.evaluate(
            "[...document.querySelector('mfrac').children].map(n => n.getBoundingClientRect().top)"
        )
        assert top < bottom
        tab.evaluate("scrollTo(0, 2000)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        for part in ("question", "choices"):
            box = tab.evaluate(
                f"document.getElementById('{part}').getBoundingClientRect().toJSON()"
            )
            assert 0 <= box["top"] < box["bottom"] <= 700
    assert "Pondering" not in text(tab, ".response")
    tab.press("r")
    assert "Pondering" in text(tab, ".response")
    tab.press("v")
    assert response.strip() in text(tab, ".response")
    assert tab.errors == []


def test_a_dark_phone_that_keeps_nothing_labels_by_touch_and_says_so(new_tab):
    scored()
    tab = new_tab(color_scheme="dark", has_touch=True, is_mobile=True)
    tab.page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    tab.open(as_file("page.html", "--budget", 2), 360, 640)
    colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(json.loads(f"[{colour[4:-1]}]")) < 60
    for name in ("Correct", "Undo", "Wrong", "Skip"):
        button = tab.page.get_by_role("button", name=name)
        assert button.bounding_box()["height"] >= 36
        button.tap()
    assert "keeps no progress" in text(tab, "#fault")
    tab.page.tap("#download-all")
    downloaded(tab, "page.json")
    # A file that lies beside its page is found without --labels.
    assert "cannot be read" not in cli("score", RUN).stderr
    assert history(Run.open(RUN))["label"].tolist() == [0]


def test_the_page_says_when_the_gate_is_decided_and_not_which_way(new_tab):
    table = answers(60, **dict(zip(MODELS, (60, 0), strict=True)))
    baseline = next(iter(MODELS))
    save(table, "answers.jsonl")
    gate = "--baseline", baseline, "--fail-unless-within", 0.05
    cli("score", "answers.jsonl", "--judge", CONTAINS, "--out", RUN, *gate, status=1)
    tab = new_tab()
    with served("--baseline", baseline, "--budget", 60) as server:
        label(tab.open(server.url), 2)
        shows(tab, "#gate", "not decided yet. The gap is known to ±")
        label(tab, 28)
        shows(tab, "#gate", "The gate is decided")
        assert not SECRETS.search(text(tab, "body"))
    assert f"--browser --baseline {baseline}" in server.said
    assert tab.errors == []
