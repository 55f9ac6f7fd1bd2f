"""A slip of the hand changes no label, and a small screen hides nothing that a label rests on."""

import json
import time
from pathlib import Path

import pytest

from tests.browsers import Chromium, until
from tests.labels.pages import MODELS, RUN, scored, stored
from tests.labels.test_page import as_file, downloaded, new_tab, shows, text  # noqa: F401
from tests.run.support import answers, cli
from tests.views.conftest import browser  # noqa: F401

SCALES = "--scale", "depth=1..10", "--scale", "style=0..10", "--scale", "size=5..15"


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):  # noqa: F811
    """One for all the tests, since each run keeps its own things in the browser."""
    page = browser.new_page(has_touch=True)
    yield Chromium(page, tmp_path_factory.mktemp("downloads"))
    page.close()


def labels(tab):
    return tab.evaluate("round.items.map(item => item.label)")


def box(tab, selector):
    return tab.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")


def tap(tab, x, y, when):
    """It carries its own time, so that a busy machine cannot part two taps."""
    screen = tab.page.context.new_cdp_session(tab.page)
    for kind, points in (("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])):
        touch = {"type": kind, "touchPoints": points, "timestamp": when}
        screen.send("Input.dispatchTouchEvent", touch)


def saved(tab, name):
    """What the page saves now, under this name."""
    tab.press("d")
    return downloaded(tab, "page.json").rename(name)


def test_a_double_click_or_tap_labels_one_row_and_a_quick_hand_loses_none(tab):
    scored()
    page = tab.open(as_file("page.html", "--budget", 10), 390, 844).page
    button = box(tab, "#choices button")
    x, y = button["x"] + 20, button["y"] + 10
    start = time.time()
    for seconds, off in ((0, 0), (0.09, 4), (0.4, 0), (0.8, 0)):
        tap(tab, x + off, y, start + seconds)
    shows(tab, "#count", "3 of 10")
    tab.press(*"nnyn")
    for _ in range(3):
        page.keyboard.down("y")
    page.keyboard.up("y")
    assert labels(tab) == [1, 1, 1, 0, 0, 1, 0, 1, None, None]
    page.dblclick("#undo")
    assert text(tab, "#count") == "7 of 10 labelled"
    page.dblclick("#choices button:last-child")
    assert labels(tab)[7:] == [0, None, None]


def test_undo_follows_the_order_of_actions_across_reloads(tab):
    scored()
    tab.open(as_file("page.html", "--budget", 6)).press(*"yyyyy", *["ArrowLeft"] * 4, "n")
    tab.reload()
    tab.press("u")
    assert (labels(tab), text(tab, "#place")) == ([1, 1, 1, 1, 1, None], "2 of 6")
    tab.reload()
    tab.press("u")
    assert labels(tab) == [1, 1, 1, 1, None, None]
    tab.evaluate("localStorage.removeItem(round.shelf + 'history')")
    tab.reload()
    tab.press("u")
    assert labels(tab) == [1, 1, 1, 1, None, None]


def test_the_last_save_counts_in_whatever_order_the_files_come(tab):
    scored()
    tab.open(as_file("out/page.html", "--budget", 4)).press(*"yyy")
    first = saved(tab, "first.json")
    tab.press(*"uun")
    second = saved(tab, "second.json")
    cli("score", RUN, "--labels", first)
    said = cli("score", RUN, "--labels", f"ann={second}").stderr
    assert "Took back 1 label" in said and "Conflicting" not in said
    assert "adds nothing" in cli("score", RUN, "--labels", first).stderr
    assert sorted(stored()[["rater", "label"]].to_numpy().tolist()) == [["ann", 0], ["ann", 1]]

    tab.press(*"uu")
    first.rename("out/page.json")
    saved(tab, "out/page (1).json")
    assert "not taken in" not in cli("score", RUN).stderr
    assert stored().empty

    # Another person's save of the same page is no later save.
    second.write_text(second.read_text().replace('"browser":"', '"browser":"other'))
    cli("score", RUN, "--labels", second.rename("other.json"))
    assert len(stored()) == 2


def test_a_ten_that_is_typed_slowly_is_one_rating(new_tab):  # noqa: F811
    scored(answers(3, **MODELS), *SCALES)
    tab = new_tab()
    tab.page.clock.install(time=0)
    tab.page.clock.pause_at(1000)
    tab.open(as_file("page.html", "--budget", 12)).press("1")
    tab.page.clock.run_for(700)
    tab.press("0", "1", "Enter", "1", "5", "Enter", "1", "5", "5", "1")
    tab.page.clock.run_for(2000)
    tab.press("0", "5", "1", ".", "5", "Enter")
    assert labels(tab) == [10, 1, 15, 1, 5, 5, 1, 0, 5, 1.5, None, None]
    assert tab.errors == []


def test_plain_text_is_drawn_as_it_reads(tab):
    lines = ["US$ 30 - US$ 40", "echo $HOME/$_", "The <think> tag opens it. So 4.", "$2 1/2$"]
    scored(answers(1, one=1).assign(response="\n".join([*lines, "\u202e12"])))
    tab.open(as_file("page.html", "--budget", 1))
    assert text(tab, ".response .text").split("\n\n")[:3] == lines[:3]
    two, one = tab.evaluate(
        "[...document.querySelectorAll('mn')].map(n => n.getBoundingClientRect().toJSON())"
    )[:2]
    assert one["left"] - two["right"] > 3
    assert "<U+202E>12" in text(tab, ".response")


def test_a_phone_shows_the_whole_question_the_reference_and_the_levels(tab):
    levels = [f"The meaning of level {number}." for number in range(1, 6)]
    rubric = f'[[criterion]]\nname = "tone"\nscale = "1..5"\nlevels = {json.dumps(levels)}'
    Path("panel.toml").write_text(f"version = 2\n{rubric}")
    texts = {"question": "User: Well?\n" * 30 + "User: Last.", "references": "A line.\n" * 6}
    scored(answers(1, one=1).assign(response="More.\n" * 80, **texts), "--panel", "panel.toml")
    url = as_file("page.html", "--budget", 1)
    for width, height in ((844, 390), (390, 844)):
        tab.open(url, width, height)
        for part in ("#question", ".references", "#choices"):
            assert tab.evaluate(
                f"(n => n.scrollHeight <= n.clientHeight + 1)(document.querySelector({part!r}))"
            )
        assert all(level in text(tab, "#choices") for level in levels)
    tab.evaluate("scrollTo(0, 1500)")
    last = box(tab, "#question p:last-child")
    assert box(tab, "header")["bottom"] <= last["top"] < last["bottom"] < 0.3 * height
    assert box(tab, "#choices")["bottom"] <= height


def test_no_rating_spills_onto_a_row_that_nobody_has_read(new_tab):  # noqa: F811
    scored(answers(3, **MODELS), "--scale", "0..10")
    tab = new_tab(has_touch=True)
    tab.page.clock.install(time=0)
    tab.page.clock.pause_at(1000)
    tab.open(as_file("page.html", "--budget", 5)).press("1", "7")
    assert labels(tab)[:2] == [7, None]
    tab.press(*"10.0", "Enter", "1")
    tab.page.clock.run_for(1600)
    tab.press("0")
    assert labels(tab) == [7, 10, 10, None, None]

    start = time.time()
    for seconds, place in ((0, 4), (0.09, 6)):
        button = box(tab, f"#choices button:nth-child({place})")
        tap(tab, button["x"] + 9, button["y"] + 9, start + seconds)
    until(lambda: labels(tab)[3])
    assert labels(tab)[3:] == [3, None]
    assert tab.errors == []
