"""A slip of the hand changes no label, and a small screen hides nothing that a label rests on."""

import json
from pathlib import Path

import pytest

from tests.labels.pages import MODELS, RUN, scored, stored
from tests.labels.test_page import as_file, downloaded, new_tab, shows, text  # noqa: F401
from tests.run.support import answers, cli
from tests.views.conftest import browser  # noqa: F401

PHONE = {"has_touch": True, "is_mobile": True}
SCALES = "--scale", "depth=1..10", "--scale", "style=0..10"


@pytest.fixture
def tab(new_tab):  # noqa: F811
    return new_tab()


def labels(tab):
    return tab.evaluate("round.items.map(item => item.label)")


def box(tab, selector):
    return tab.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")


def saved(tab, name):
    """What the page saves now, under this name."""
    tab.press("d")
    return downloaded(tab, "page.json").rename(name)


def test_a_double_click_or_tap_labels_one_row_and_a_quick_hand_loses_none(new_tab):  # noqa: F811
    scored()
    url = as_file("page.html", "--budget", 12)
    for options in ({}, PHONE):
        tab = new_tab(**options).open(url, 390, 844)
        page, button = tab.page, box(tab, "#choices button")
        press = page.touchscreen.tap if options else page.mouse.click
        at = button["x"] + 20, button["y"] + 10
        press(*at)
        page.wait_for_timeout(90)
        press(at[0] + 4, at[1] + 3)
        assert text(tab, "#count") == "1 of 12 labelled"
        for _ in range(2):
            page.wait_for_timeout(520)
            press(*at)
        tab.press(*"nnyn")
        for _ in range(3):
            page.keyboard.down("y")
        page.keyboard.up("y")
        assert labels(tab) == [1, 1, 1, 0, 0, 1, 0, 1, *[None] * 4]
        page.dblclick("#undo")
        assert text(tab, "#count") == "7 of 12 labelled"
        page.dblclick("#choices button:last-child")
        assert labels(tab)[7:9] == [0, None]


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


def test_two_peoples_saves_of_one_page_are_not_taken_for_one_persons(new_tab):  # noqa: F811
    scored()
    url, files = as_file("out/page.html", "--budget", 1), []
    for name, key in (("ann", "y"), ("bo", "n")):
        tab = new_tab().open(url)
        tab.press(key)
        files += ["--labels", saved(tab, f"{name}.json")]
    assert "Conflicting labels on 1 row" in cli("score", RUN, *files).stderr


def test_a_ten_that_is_typed_slowly_is_one_rating(tab):
    scored(answers(3, **MODELS), *SCALES)
    tab.open(as_file("page.html", "--budget", 8)).press("1")
    tab.page.wait_for_timeout(700)
    assert "for 10" in text(tab, "#digit")
    tab.press("0", "1", "Enter", "1", "5", "1")
    shows(tab, "#ask", "style")
    tab.press("0", "1", ".", "5", "Enter")
    assert labels(tab) == [10, 1, 1, 5, 1, 0, 1.5, None]
    assert tab.errors == []


def test_a_rating_of_two_digits_is_not_taken_for_its_last(tab):
    scored(answers(3, **MODELS), "--scale", "5..15")
    tab.open(as_file("page.html", "--budget", 2)).press("1", "5", "Enter", "5")
    assert labels(tab) == [15, 5]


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


def test_a_phone_shows_the_whole_question_the_reference_and_the_levels(new_tab):  # noqa: F811
    levels = [f"The meaning of level {number}." for number in range(1, 6)]
    rubric = f'[[criterion]]\nname = "tone"\nscale = "1..5"\nlevels = {json.dumps(levels)}'
    Path("panel.toml").write_text(f"version = 2\n{rubric}")
    texts = {"question": "User: Well?\n" * 30 + "User: Last.", "references": "A line.\n" * 6}
    scored(answers(1, one=1).assign(response="More.\n" * 80, **texts), "--panel", "panel.toml")
    url, tab = as_file("page.html", "--budget", 1), new_tab(**PHONE)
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
