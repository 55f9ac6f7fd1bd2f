"""What a reader finds on the page after real commands, in a real browser."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ensemble_eval.charts.wording import SHARES
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run import pipeline
from ensemble_eval.run.request import Request
from ensemble_eval.views.disputes import ORDER, SPLIT
from ensemble_eval.views.view import View
from tests.run.support import cli
from tests.views.runs import MODELS, PPI, RAW, answers, battles, files, judged

OPEN_ALL = "document.querySelectorAll('details').forEach(one => one.open = true)"
ALONE = {"ruth": 0.0}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def scored(folder, *arguments, status=0):
    return json.loads(cli(*arguments, "--out", folder / "run", "--json", status=status).stdout)


def added(folder, command, rows, _, verdicts, is_first):
    """What ``--add`` does, without the figures and the report of each step."""
    request = Request(
        inputs=[rows],
        verdicts=[verdicts],
        out=folder / "run",
        add=not is_first,
        settings={"method": "raw"},
    )
    pipeline.judged(OUTCOMES[command], request)


@pytest.fixture(scope="module")
def show(browser):
    """Opens the report in a folder's run. One tab does for all, since a new one is slow."""
    page = browser.new_page(offline=True)

    def opened(folder, width=1100, unfolded=True):
        page.set_viewport_size({"width": width, "height": 800})
        if page.url != (address := (folder / "run/report.html").as_uri()):
            page.goto(address)
        if unfolded:
            page.evaluate(OPEN_ALL)
        return page

    return opened


def heat_map(page, title):
    """Each cell's text, by its row and column."""
    table = page.locator(f"figure:has(figcaption:has-text('{title}')) table").first
    (_, *columns), *rows = table.evaluate(
        "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return {
        (row[0], name): text for row in rows for name, text in zip(columns, row[1:], strict=True)
    }


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    """Six models on two tasks, with repeats. Fir lacks a task, and saul skips half of elm's."""
    folder, random = tmp_path_factory.mktemp("six"), np.random.default_rng(0)
    rows = answers(random, 12, MODELS, task=["maths", "trivia"], repeat=["a", "b"])
    rows = rows.query("model != 'fir' or task == 'maths'")
    verdicts = judged(random, rows, {"ruth": 0.0, "saul": 0.2})
    skipped = "judge == 'saul' and model == 'elm' and task == 'maths' and repeat == 'a'"
    return folder, scored(folder, *files(folder, rows, verdicts.query(f"not ({skipped})")), *RAW)


def test_an_average_has_every_task_or_is_blank(show, six):
    page, damage = show(six[0]), View.of(six[0] / "run").audit.damage
    cells = heat_map(page, "If you believed one judge")
    assert cells.pop(("elm", "saul")) == "" and len(cells) == 11
    means = damage.groupby(["model", "judge"])["shift"].mean()
    for key, text in cells.items():
        assert float(text.replace("−", "-")) == pytest.approx(100 * means[key], abs=0.5)
    overall = page.locator("#leaderboard table").first
    assert "1 of 2" in overall.locator("tr", has_text="fir").inner_text()


def test_the_repeats_draw_every_model(show, six):
    charts = show(six[0]).locator("#repeats figure", has_text="pass@k on maths")
    assert sorted(map(str.strip, charts.locator(".legend span").all_inner_texts())) == MODELS
    assert charts.locator("polyline").count() == 6


def test_any_two_models_gap_has_its_interval(show, six):
    page = show(six[0], 390)
    gaps = [gap for gap in six[1]["differences"] if gap["task"] is None]
    rows = page.locator("#gaps details", has_text="All tasks. Every gap").locator("tbody tr")
    assert len(gaps) == rows.count() == 15
    last = gaps[4]
    ends = f"{SHARES.gap(last['lower'])} to {SHARES.gap(last['upper'])}"
    assert ends in rows.filter(has_text=f"{last['model_a']} over {last['model_b']}").inner_text()
    page.locator(f"#gaps .grid td[title$='({ends})']").first.click()
    picked = page.locator("#gaps .picked").first.inner_text()
    assert picked.startswith(f"{last['model_a']} against {last['model_b']}") and ends in picked


def test_each_criterion_has_its_gaps(show, tmp_path, random):
    rows = answers(random, 20, MODELS[:3], range(1, 6), criterion=["tone", "depth"])
    given = files(tmp_path, rows, judged(random, rows, ALONE))
    document = scored(tmp_path, *given, *RAW, "--scale", "1..5")
    ends = show(tmp_path, unfolded=False).locator("#gaps td.ends:visible").all_inner_texts()
    expected = [f"{gap['lower']:+.2f} to {gap['upper']:+.2f}" for gap in document["differences"]]
    assert sorted(text.replace("−", "-") for text in ends) == sorted(expected) and len(ends) == 6


def test_an_undecided_gate_keeps_its_verdict_and_margin_when_written_again(show, tmp_path, random):
    rows = answers(random, 30, MODELS[:3])
    rows["truth"] = 1 * (rows.index % 7 > 1)
    old, new = rows[rows["model"] != "cedar"], rows[rows["model"] == "cedar"]
    added(tmp_path, *files(tmp_path, old, judged(random, old, ALONE), name="old"), True)
    gate = "--add", "--baseline", "alder", "--fail-unless-within", "0.02"
    scored(tmp_path, *files(tmp_path, new, judged(random, new, ALONE)), *gate, status=1)
    written = [tmp_path / "run" / name for name in ("report.html", "summary.md")]
    before = [path.read_text("utf-8") for path in written]
    for path in written:
        path.unlink()
    cli("report", tmp_path / "run", "--export", "csv")
    assert [path.read_text("utf-8") for path in written] == before
    page = show(tmp_path)
    said = page.inner_text("#conclusion")
    assert "gate is shut" in page.inner_text("h1") and "undecided" in said and "margin" in said
    (row,) = page.locator("#baseline tbody tr").all_inner_texts()
    assert re.fullmatch(r"cedar\s.*\s−2.0\s+undecided", row, re.S)


def test_a_trends_gate_keeps_its_verdict_too(show, tmp_path, random):
    rows = answers(random, 120, MODELS[:1]).assign(week=np.repeat([1, 2], 60))
    rows["truth"] = 1 * (rows.index < 70)
    given = files(tmp_path, rows, judged(random, rows, ALONE))
    scored(tmp_path, *given, *RAW, "--over", "week", "--fail-if-worse", status=1)
    cli("report", tmp_path / "run", "--export", "csv")
    assert "gate is shut" in show(tmp_path).inner_text("h1")
    failures = pd.read_csv(tmp_path / "run/exports/new-failures.csv")
    assert len(failures) == 50 and failures["response"].str.startswith("By alder").all()


@pytest.mark.parametrize("kind", ["answers", "against one opponent", "head to head"])
def test_each_addition_has_its_changes_and_the_export_their_texts(show, tmp_path, random, kind):
    """Each week's model gets one more question wrong than the last, or loses it."""
    weeks = MODELS[:4]
    for week, model in enumerate(weeks):
        if kind == "answers":
            rows = answers(random, 6, [model])
            rows["truth"] = 1 * (rows.index >= week)
        elif kind == "against one opponent":
            rows = battles(random, 6, [("fir", model)])
            rows["truth"] = np.where(rows.index >= week, "b", "a")
        else:
            rows = battles(random, 6, [(["elm", *weeks][week], model)])
            rows["truth"] = np.where(rows.index == week - 1, "a", "tie")
            rows = (
                rows
                if week
                else battles(random, 6, [("elm", model), ("fir", model), ("elm", "fir")])
            )
        added(tmp_path, *files(tmp_path, rows, judged(random, rows, ALONE), name=model), not week)
    cli("report", tmp_path / "run", "--export", "csv")
    page = show(tmp_path)
    steps = [(weeks[week], weeks[week - 1], f"item00{week - 1}") for week in (3, 2, 1)]
    assert page.locator("#changes h3").all_inner_texts() == [
        f"{a} against {b}" for a, b, _ in steps
    ]
    table = pd.read_csv(tmp_path / "run/exports/changes.csv")
    cards = page.locator("#changes article").all_inner_texts()
    for (now, before, id), card, row in zip(steps, cards, table.itertuples(), strict=True):
        assert re.search(f"(?s)By {before}, on {id}.*By {now}, on {id}", card)
        assert (row.model, row.baseline, row.question) == (now, before, f"What is {id}?")
        assert row.response.startswith(f"By {now}") and f"By {before}" in row.baseline_response
        assert row.newly == ("fails" if kind == "answers" else "loses")


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    """Every row has a label, and the best and the worst model never met."""
    folder, random = tmp_path_factory.mktemp("arena"), np.random.default_rng(0)
    pairs = [pair for pair in combinations([*MODELS[::2], "fir"], 2) if pair != ("alder", "fir")]
    rows = battles(random, 30, pairs)
    verdicts = judged(random, rows, {"ruth": 0.1, "saul": 0.2})
    return folder, scored(folder, *files(folder, rows, verdicts, 30), *PPI), verdicts


def test_a_row_counts_under_each_kind_of_its_dispute(show, arena):
    folder, _, verdicts = arena
    keys = ["id", "model_a", "model_b"]
    flips = (verdicts.groupby([*keys, "judge"])["verdict"].nunique() > 1).groupby(keys).any().sum()
    page = show(folder)
    assert f"{ORDER} ({flips})" in page.locator("#disputed p").first.inner_text()
    page.select_option("#kind", ORDER)
    assert page.inner_text("#count").endswith(f"of {flips}.")
    assert page.locator("article:visible", has_text=SPLIT).count()
    page.select_option("#kind", "")
    page.fill("#search", "m02")
    assert set(page.locator("article:visible .id").all_inner_texts()) <= {
        f"item02{n}" for n in range(10)
    }
    assert page.locator("article:visible").count()


def test_head_to_head_explains_itself(show, arena):
    page = show(arena[0])
    assert heat_map(page, "who beats whom")["alder", "fir"] == "–*"
    assert "–*\N{NO-BREAK SPACE}These two never met" in (text := page.inner_text("#gaps"))
    assert "if both responses were equally long" in text
    cells = page.locator("[data-of='At equal length']").all_text_contents()
    assert len(cells) == 5 and all(re.fullmatch(r"\S+% \(\S+% to \S+%\)", one) for one in cells)


def test_a_fully_labelled_run_asks_for_no_labels(show, arena):
    text = show(arena[0]).evaluate(
        "['conclusion', 'leaderboard', 'audit'].map(id => document.getElementById(id).innerText)"
    )
    assert not re.search(r"(?i)label (more|some|a few|the|\d)|ensemble-eval label", " ".join(text))


def test_no_name_is_squeezed(show, arena):
    names = "[...document.querySelectorAll('.intervals tbody .name')]"
    for width in (1100, 880, 360):
        page = show(arena[0], width)
        assert min(page.evaluate(f"{names}.map(one => one.clientWidth)")) > 90
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_an_only_judge_that_is_believed_moves_nobody(tmp_path, random):
    """However unevenly the models met."""
    rows = battles(random, 20, [(model, "fir") for model in MODELS[:3]])
    added(tmp_path, *files(tmp_path, rows, judged(random, rows, ALONE)), True)
    assert View.of(tmp_path / "run").audit.damage["shift"].abs().max() < 1e-4


def test_one_model_has_its_score_once_and_its_labels_one_count(show, tmp_path, random):
    rows = answers(random, 37, MODELS[:1], repeat=["a", "b"])
    rows = rows.assign(response="Same", truth=1 * (rows["id"] < "item025"))
    rows["label"] = rows["truth"].where((rows["repeat"] == "a") & (rows.index % 3 == 0))
    document = scored(tmp_path, *files(tmp_path, rows, judged(random, rows)), *PPI)
    assert (document["counts"]["labelled"], document["counts"]["covered"]) == (13, 26)
    page = show(tmp_path)
    page.evaluate("document.getElementById('repeats').remove()")
    score = SHARES.figure(document["estimates"][0]["estimate"])
    for text in (page.inner_text("main"), (tmp_path / "run/summary.md").read_text("utf-8")):
        text = text.partition("With k samples")[0]
        assert text.count(score) == 1
        assert not re.search(r"(?i)second model|beats whom|\bgaps\b|\brank", text)
    assert "13 labelled" in page.inner_text(".eyebrow") and "13 labels" in page.inner_text("#audit")
    assert re.search(r"\b13\b.*identical.*\b26\b", page.inner_text(".answers"))
