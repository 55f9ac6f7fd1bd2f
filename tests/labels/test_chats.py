"""Conversations, reasoning and yes/no questions, wherever people read them."""

import re
from pathlib import Path

import pandas as pd
import pytest

from ensemble_eval.views import exports, page
from ensemble_eval.views.view import View
from tests.labels.chats import FAILURE, POSING, QUESTION, battles, call, chat, say, scored_chats
from tests.labels.pages import RUN, stored
from tests.labels.test_page import as_file, downloaded, new_tab, tab, text  # noqa: F401
from tests.run.support import QUICK, cli, save
from tests.views.conftest import browser  # noqa: F401

SECRETS = re.compile(r"zebrafish|quokka|reward|0\.4242")
ROLES = ["system", "user", "call", "assistant", "user"]
FITS = "document.documentElement.scrollWidth <= innerWidth"


def each(tab, selector, field):  # noqa: F811
    return tab.evaluate(f"[...document.querySelectorAll({selector!r})].map(one => one.{field})")


def read_sheet(name):
    return pd.read_excel(name) if name.endswith(".xlsx") else pd.read_csv(name)


def report():
    return page.write_page(View.of(RUN)).resolve()


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_sheet_shows_whole_conversations_and_its_labels_come_back(name):
    scored_chats([chat(number, result="x\n" * 20_000 * number) for number in range(4)], *FAILURE)
    cli("label", RUN, "--budget", 4, "--sheet", name)
    sheet = read_sheet(name)
    assert list(sheet) == ["id", "conversation", "criterion", "rubric", "label"]
    for cell in sheet["conversation"]:
        headings = [line for line in cell.splitlines() if not line.startswith("> ")]
        assert " ".join(headings) == (
            "[System prompt] [User] [Tool call: refund] [Result] [Assistant] [User]"
        )
        assert ("left out" in cell) != ("order 0" in cell)
    sheet["label"] = (
        sheet["conversation"].str.contains("order [03]").map({True: "yes", False: "no"})
    )
    (sheet.to_excel if name.endswith(".xlsx") else sheet.to_csv)(name, index=False)
    cli("score", RUN)
    assert stored().set_index("id")["label"].to_dict() == {"0": 1, "1": 0, "2": 0, "3": 1}


def test_a_battles_conversations_change_sides_with_their_labels():
    battles(12)
    cli("label", RUN, "--budget", 12, "--sheet", "sheet.csv")
    sheet = read_sheet("sheet.csv")
    polite = sheet["conversation_a"].str.contains("Hello")
    assert 0 < polite.sum() < 12 and (polite != sheet["conversation_b"].str.contains("Hello")).all()
    sheet.assign(label=polite.map({True: "a", False: "b"})).to_csv("sheet.csv", index=False)
    cli("compare", RUN)
    assert stored()["label"].tolist() == ["a"] * 12

    (written,) = set(exports.tables_of(View.of(RUN))["disputed"]["reasoning:j"])
    assert re.fullmatch(r"(?s).With A .*saw a\n\n.With B .*saw b", written)


def test_raters_see_no_model_verdict_reasoning_or_reward_and_nothing_is_empty():
    chats = [chat(0), [say("user", "Refund me"), call("zebrafish_1")]]
    scored_chats(chats, *FAILURE, reward=0.4242, explanation="quokka thinks so")
    cli("label", RUN, "--budget", 2, "--sheet", "page.html")
    seen = [Path("page.html").read_text("utf-8")]
    for name in ("sheet.csv", "sheet.xlsx"):
        cli("label", RUN, "--sheet", name)
        seen.append(read_sheet(name).to_csv())
    seen.append(cli("label", RUN, "--terminal", keys="yn").output.partition("Labels saved")[0])
    for shown in seen:
        assert "Thanks, bye!" in shown and "Tool call with no result" in shown
        assert "than the tool said?" in shown and not SECRETS.search(shown)
    assert not any("(empty)" in shown for shown in seen[1:])
    assert len(re.findall(r"(?m)^\[Assistant\]", seen[-1])) == 1
    assert not re.search(r'class="said"[^>]*></div>|<dd[^>]*></dd>', report().read_text("utf-8"))


def test_a_chat_is_labelled_by_keyboard_on_a_phone(tab):  # noqa: F811
    scored_chats([chat(number, result=POSING + "x" * 500) for number in range(2)], *FAILURE)
    tab.open(as_file("chats.html", "--budget", 2), width=390)
    assert each(tab, ".chat > li", "className") == ROLES
    assert each(tab, ".chat details", "open") == [False, False]
    assert QUESTION in text(tab, "#ask")
    assert each(tab, "#choices span", "firstChild.data") == ["Yes", "No"]
    tab.press("Tab", "Enter")
    assert each(tab, ".chat details", "open") == [True, False]
    first = re.search(r"order (\d)", text(tab, ".user"))[1]
    tab.press("r", "y")
    assert each(tab, ".chat details", "open") == [False, True]
    assert "<img src=x" in text(tab, ".call .role + .said") and tab.evaluate(FITS)
    tab.press("v")
    assert each(tab, ".chat > li", "className") == ROLES
    tab.press("n", "d")
    assert not tab.errors and not tab.evaluate("window.ran")
    cli("score", RUN, "--labels", downloaded(tab, "chats.json"))
    assert stored().query("label == 1")["id"].tolist() == [first]


def test_the_report_draws_a_dispute_with_its_question_and_reasoning(new_tab):  # noqa: F811
    chats = [chat(0, result=f"{'x ' * 3000}needle"), chat(1)]
    scored_chats(chats, *FAILURE, label=[1, None])
    tab = new_tab().open(report().as_uri(), width=390)  # noqa: F811
    assert QUESTION in text(tab, "#leaderboard") and QUESTION in text(tab, "#disputed article")
    assert each(tab, "#disputed .chat > li", "className") == ROLES * 2
    tab.click("#search")
    tab.press(*"needle")
    card = "article:not([hidden])"
    assert each(tab, f"{card} .chat details", "open") == [False, True]
    assert text(tab, f"{card} .outcome") == "labelled failure"
    assert each(tab, f"{card} .reasons dt", "textContent") == [
        "quokka-kind ✓ no failure",
        "quokka-harsh ✗ failure",
    ]
    assert each(tab, f"{card} .reasons b", "className") == ["yes", "no"]
    assert text(tab, f"{card} .reasons dd").startswith("quokka-kind on 0")
    assert tab.evaluate(FITS) and not tab.errors and not tab.evaluate("window.ran")


def test_the_export_has_each_disputes_own_conversation_and_reasoning():
    scored_chats([chat(number) for number in range(5)], *FAILURE)
    table = exports.tables_of(View.of(RUN))["disputed"].set_index("id")
    assert len(table) == 5 and "messages" not in table
    for id, row in table.iterrows():
        assert f"order {id} " in row["conversation"]
        assert row["reasoning:quokka-kind"].startswith(f"quokka-kind on {id}:")


def test_long_conversations_keep_the_report_within_its_size(monkeypatch):
    monkeypatch.setattr(page, "_MOST_BYTES", 900_000)
    monkeypatch.setattr(page, "_MOST_BYTES_LISTED", 500_000)
    rows = pd.DataFrame([(id, model) for model in ("old", "new") for id in range(20)])
    rows.columns = ["id", "model"]
    chats = [chat(id, '"' * 60_000, f"By {model}.") for id, model in rows.to_numpy()]
    verdicts = pd.concat(
        rows.assign(judge=judge, verdict=rows["model"].map({"old": vote, "new": 1.0}))
        for judge, vote in (("sure", 0.0), ("unsure", 0.6))
    )
    given = save(rows.assign(messages=chats), "a.jsonl"), "--verdicts", save(verdicts, "v.jsonl")
    cli("score", *given, *FAILURE, *QUICK, "--baseline", "old", "--out", RUN)
    html = report().read_text("utf-8")
    assert 700_000 < len(html.encode()) < 905_000
    changes = html.partition('id="changes"')[2].partition("</section>")[0]
    assert "Newly fails 20 questions" in changes and "Here are the surest 2." in changes
    assert re.search(r"(?s)Before</dt>.*characters left out.*By old.*Now</dt>.*By new", changes)
    assert "This page has room for" in html and "long texts is left out" in html


def test_a_trends_new_failure_is_drawn_as_a_chat():
    weeks, labels = [1, 1, 2, 2], [0, 0, 1, 0]
    scored_chats([*map(chat, range(4))], *FAILURE, "--over", "week", week=weeks, label=labels)
    trend = report().read_text("utf-8").partition('id="trend"')[2].partition("</section>")[0]
    assert "order 2" in trend and "order 3" not in trend
    assert re.findall(r'<li class="(\w+)">', trend) == ROLES
