"""The page in a real browser."""

import io

import numpy as np
import pytest
from PIL import Image

from benchmarks.trend import weeks
from ensemble_eval.views.page import write_page
from tests.views.conftest import contents
from tests.views.texts import MARKUP, ODD_JUDGE, ODD_MODEL

SECTIONS = ["conclusion", "leaderboard", "gaps", "audit", "checks", "cost", "disputed", "method"]
OPEN_ALL = "dispatchEvent(new Event('beforeprint'))"


@pytest.fixture
def show(browser):
    pages = []

    def open_report(view, width=1100, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        pages.append(page)
        page.events = []
        page.on("request", lambda request: page.events.append(request.url))
        page.on("console", lambda message: page.events.append(message.text))
        page.on("pageerror", lambda error: page.events.append(error))
        page.goto(write_page(view).as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()


@pytest.mark.parametrize("run", ["scored", "compared", "forty"])
def test_every_section_offline_and_nothing_off_the_side(show, request, run):
    view = request.getfixturevalue(run)
    page = show(view)
    shown = [name for name in SECTIONS if name != "checks" or len(view.result.checks)]
    assert page.eval_on_selector_all("section", "all => all.map(one => one.id)") == shown
    assert page.events == [page.url]
    assert set(view.reasons) == ({"plan"} if run == "compared" else set())
    page.evaluate(OPEN_ALL)
    for width, media in [(1100, "screen"), (870, "screen"), (340, "screen"), (690, "print")]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#leaderboard .plot svg").first.bounding_box()["width"] > 160


def test_the_marks_stand_where_the_figures_say(show, scored):
    table = show(scored).locator("#leaderboard table").first
    ticks = table.locator(".ticks span").all()
    low, high = (float(tick.inner_text().rstrip("%")) / 100 for tick in (ticks[0], ticks[-1]))
    row, plot = scored.leaderboards[0].ranks.iloc[0], table.locator("svg").first
    area = plot.bounding_box()
    for mark, figure in [("> circle", "estimate"), (".raw circle", "raw")]:
        dot = plot.locator(mark).bounding_box()
        along = (dot["x"] + dot["width"] / 2 - area["x"]) / area["width"]
        assert low + along * (high - low) == pytest.approx(row[figure], abs=0.005)
    assert table.locator("td.figure").first.inner_text() == f"{row['estimate']:.1%}"


def test_users_text_is_text(show, scored):
    # With the page's own policy off, so that the escaping alone is what is tested.
    page = show(scored, bypass_csp=True)
    assert page.evaluate("window.ran") is None
    assert page.locator("script").count() == 1 and page.locator("img, i, [onload]").count() == 0
    assert page.locator("h1").inner_text() == f"{ODD_MODEL} leads"
    assert MARKUP in page.locator("article dd").all_inner_texts()


def test_a_card_shows_each_judges_vote(show, scored):
    page = show(scored)
    shown = page.locator("article:visible")
    for menu, value in {"#judge": "shy", "#model": "weak", "#task": "sums"}.items():
        page.select_option(menu, value)
    page.fill("#search", "number7.")
    assert shown.locator("dt").all_inner_texts() == ["Question", "Reference", "Response", "Read as"]
    assert shown.locator(".votes li").all_inner_texts() == [
        "careful ✗ wrong 0.20",
        f"{ODD_JUDGE} ✗ wrong",
        "shy ✓ right",
    ]
    page.select_option("#judge", "")
    page.fill("#search", "NUMBER10.")
    assert shown.count() == 1 and "shy abstained" in shown.inner_text()


def test_without_scripts_everything_is_still_there(show, scored):
    page = show(scored, java_script_enabled=False)
    assert page.locator("article:visible").count() == len(scored.disputes.table)
    assert not page.is_visible("#search")


def test_printing_unfolds_the_tasks_and_folds_them_again(show, forty):
    page = show(forty)
    assert page.locator("#leaderboard table:visible").count() == 1
    page.evaluate(OPEN_ALL)
    assert page.locator("#leaderboard table:visible").count() == 3
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("#leaderboard table:visible").count() == 1


def test_a_win_and_a_loss_differ_to_the_colour_blind(show, compared):
    page = show(compared)
    session = page.context.new_cdp_session(page)
    for sight in ("deuteranopia", "protanopia", "tritanopia"):
        session.send("Emulation.setEmulatedVisionDeficiency", {"type": sight})
        win, loss = (
            Image.open(io.BytesIO(page.locator(f"#gaps .{shade}").first.screenshot())).getpixel(
                (6, 6)
            )
            for shade in ("s4", "s-4")
        )
        assert max(abs(one - other) for one, other in zip(win, loss, strict=True)) > 50


def test_a_trend_marks_its_alarm_and_lists_the_new_failures(show, tmp_path):
    rows = weeks(np.random.default_rng(0), [0.9, 0.9, 0.6, 0.9, 0.6])
    rows = rows.assign(week=MARKUP + "w" + rows["week"].astype(str), response=MARKUP)
    verdicts = rows[["id", "judge", "verdict"]]
    view = contents(
        tmp_path, "score", rows[["id", "week", "response", "label"]], verdicts, over="week"
    )
    page = show(view, width=390)
    chart = page.locator("#trend .curves > svg")
    area, marks = chart.bounding_box(), chart.locator("circle.marked").all()
    places = [(one.bounding_box()["x"] + 6 - area["x"]) / area["width"] for one in marks]
    assert places == pytest.approx([0.5, 1], abs=0.01)
    failed = (rows["verdict"][-400:] == 0).sum()
    assert page.get_by_text(f"{failed} new failures in the last period").is_visible()
    assert page.locator("#trend article dd").first.inner_text() == MARKUP
    assert page.events == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
