"""The disputed answers' search and filters, in both browsers, with the report opened as a file."""

import json
import random

import pytest

from ensemble_eval.views.page import write_page
from tests.browsers import until
from tests.views.texts import MIDDLE

SHOWN = "[...document.querySelectorAll('#disputed article:not([hidden])')]"


class Chromium:
    """A Playwright page with the methods of the tests' Firefox."""

    def __init__(self, page):
        self.evaluate, self.click, self._page, self.errors = page.evaluate, page.click, page, []
        page.on("pageerror", lambda error: self.errors.append(error))

    def open(self, url, width=1100):
        self._page.set_viewport_size({"width": width, "height": 800})
        self._page.goto(url)

    def press(self, *keys):
        for key in keys:
            self._page.keyboard.press(key)


@pytest.fixture(scope="module")
def address(scored):
    return write_page(scored).as_uri()


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, address):
    if request.param == "firefox":
        tab = request.getfixturevalue("firefox")
        tab.open("about:blank")
    else:
        page = request.getfixturevalue("browser").new_page(offline=True)
        request.addfinalizer(page.close)
        tab = Chromium(page)
    tab.open(address)
    yield tab
    assert not tab.errors


def choose(tab, **values):
    """Returns how many rows the page says that it found."""
    text = tab.evaluate(
        f"(Object.entries({json.dumps(values)}).forEach(([name, value]) => {{"
        "  const control = document.getElementById(name); control.value = value;"
        "  control.dispatchEvent(new Event('input', {bubbles: true})); }),"
        "document.getElementById('count').textContent)"
    )
    return 0 if text == "Nothing matches." else int(text.split()[-1].rstrip("."))


def test_the_counts_are_those_of_the_data(tab, scored):
    table, pick = scored.disputes.table, random.Random(0).choice
    truth, anything = table["probability"] > 0.5, table["id"].notna()

    def dissents(judge):
        votes = table[f"vote:{judge}"].replace("abstained", float("nan")).astype(float)
        return votes.notna() & ((votes > 0.5) != truth)

    menus = {
        "kind": {name: table["dispute"] == name for name in table["dispute"]},
        "model": {name: table["model"] == name for name in table["model"]},
        "task": {"sums": table["task"] == "sums"},
        "judge": {name: dissents(name) for name in scored.result.judges if dissents(name).any()},
        "label": {
            "labelled right": table["label"] == 1,
            "labelled wrong": table["label"] == 0,
            "not labelled": table["label"].isna(),
        },
        "search": {"NUMBER1": table["question"].str.contains("number1"), "7": anything},
    }
    for _ in range(15):
        chosen = {name: pick(["", "", *menu]) for name, menu in menus.items()}
        others = anything
        for name, value in chosen.items():
            others = others & (menus[name][value] if value and name != "label" else anything)
        found = (others & menus["label"].get(chosen["label"], anything)).sum()
        assert choose(tab, **chosen) == found, chosen
        assert tab.evaluate(f"{SHOWN}.length") == min(found, 10)
        options = tab.evaluate("[...document.querySelectorAll('#label option')].map(o => o.text)")
        assert options[1:] == [
            f"{x} ({(others & rows).sum()})" for x, rows in menus["label"].items()
        ]


def test_the_search_reads_texts_and_not_headings(tab, scored):
    assert [choose(tab, search=word) for word in ("reference", "careful")] == [0, 0]
    assert choose(tab, search="35") == (scored.disputes.table["id"] == "35").sum() > 0
    tab.click("#clear")
    assert choose(tab) == len(scored.disputes)
    assert tab.evaluate("document.getElementById('search').value") == ""


def test_the_search_finds_a_model_a_task_and_a_phrase(tab, scored):
    table = scored.disputes.table
    weak, sums, seventh = table["model"] == "weak", table["task"] == "sums", table["id"] == "7"
    expected = {
        "WEAK": weak,
        "eak sums": weak & sums,
        '"question  number7."': seventh,
        "“Question number7.” weak": seventh & weak,
        "'question number7.'": seventh,
        '"question number7.': seventh,
    }
    for asked, rows in expected.items():
        assert choose(tab, search=asked) == rows.sum() > 0, asked
    assert choose(tab, search='"number7. question"') == 0 < choose(tab, search="number7. question")


def test_the_filters_hold_after_back(tab, scored, tmp_path):
    found = choose(tab, model="weak", search="number1")
    (elsewhere := tmp_path / "elsewhere.html").write_text("<!doctype html><title>Elsewhere</title>")
    tab.click("nav a")
    tab.open(elsewhere.as_uri())
    tab.evaluate("void setTimeout(() => history.back())")

    def values():
        try:
            return tab.evaluate("['model', 'search'].map(x => document.getElementById(x).value)")
        except Exception:  # the page is on its way
            return None

    until(lambda: values() == ["weak", "number1"])
    assert 0 < choose(tab) == found == tab.evaluate(f"{SHOWN}.length") < 10


def test_show_more_hands_the_focus_to_the_first_new_row(tab, scored):
    tab.evaluate("document.getElementById('more').focus()")
    tab.press("Enter")
    assert tab.evaluate(f"{SHOWN}.length") == len(scored.disputes)
    assert tab.evaluate(f"{SHOWN}.indexOf(document.activeElement)") == 10


def test_a_long_response_opens_whole(tab):
    text = f"{SHOWN}[0].querySelector('.long')"
    hidden = f"{text}.scrollHeight > {text}.clientHeight"
    assert choose(tab, search="45") and tab.evaluate(hidden)
    tab.click("article:not([hidden]) .opener button")
    assert not tab.evaluate(hidden)
    tab.click("article:not([hidden]) .opener button")
    assert tab.evaluate(hidden)
    assert choose(tab, search=MIDDLE) and not tab.evaluate(hidden)


def test_a_phone_says_that_a_table_scrolls_and_cuts_no_name(tab, forty):
    tab.open(write_page(forty).as_uri(), 360)
    until(lambda: tab.evaluate("!document.querySelector('#gaps .sideways').hidden"))
    names = "[...document.querySelectorAll('#gaps .grid th span')]"
    assert tab.evaluate(f"{names}.every(one => one.scrollWidth <= one.clientWidth + 1)")
    assert tab.evaluate(f"{names}[0].textContent") == forty.result.ranks["model"].iloc[-40]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
