"""Every figure in the report, the summary and the terminal equals its value in ``--json``."""

import html
import io
import json
import os
import re
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from typer.testing import CliRunner

from ensemble_eval.cli.app import app
from ensemble_eval.views.page import write_report
from ensemble_eval.views.terminal.audit import show_audit
from ensemble_eval.views.terminal.result import show_view
from ensemble_eval.views.terminal.screen import out
from tests.views.figures import Figures
from tests.views.media import read_page, read_screen, read_summary
from tests.views.runs import KINDS

# More seeds make a longer search.
SEEDS = range(int(os.environ.get("ENSEMBLE_EVAL_SEEDS", "1")))
READERS = {"page": read_page, "summary": read_summary}


def json_of(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code in (0, 1), done.output
    return json.loads(done.stdout)


def printed(show, *arguments):
    with pytest.MonkeyPatch.context() as changed:
        changed.setattr(out, "width", 300)
        changed.setattr(out, "file", screen := io.StringIO())
        show(*arguments)
    return screen.getvalue()


def scored(folder, kind, seed):
    """The JSON of each command that the report draws on, and the text of each medium. The
    terminal's is drawn from the command's own view, which spares a fit for each."""
    run, command = folder / "run", KINDS[kind](np.random.default_rng(seed), folder)
    with patch("ensemble_eval.views.page.write_report", wraps=write_report) as written:
        documents = {"run": json_of(*command, "--out", run)}
    (view,) = written.call_args.args
    if view.plan:
        documents |= {"audit": json_of("audit", run), "plan": json_of("plan", run)}
    else:
        documents["audit"] = view.audit.to_dict()
    return documents, {
        "page": (run / "report.html").read_text("utf-8"),
        "summary": (run / "summary.md").read_text("utf-8"),
        "screen": printed(show_view, view, False),
        "full": printed(show_view, view, True),
        "audit": printed(show_audit, view.audit, True),
    }


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    return cache(lambda kind, seed: scored(tmp_path_factory.mktemp("figures"), kind, seed))


def wrong(documents, medium, text):
    return Figures(documents).wrong(READERS.get(medium, read_screen)(text))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_figure_is_that_of_the_json(run_of, kind, seed):
    documents, texts = run_of(kind, seed)
    found = {medium: wrong(documents, medium, text) for medium, text in texts.items()}
    assert not any(found.values()), "\n".join(
        f"{medium}: {one}" for medium, own in found.items() for one in own[:4]
    )
    for medium in ("page", "full", "audit"):
        assert READERS.get(medium, read_screen)(texts[medium]).cells


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_count_is_that_of_the_json(run_of, kind, seed):
    documents, texts = run_of(kind, seed)
    page, run = texts["page"], documents["run"]

    def counts(pattern, text=page):
        found = re.sub("<[^>]*>", " ", html.unescape(" ".join(re.findall(pattern, text))))
        return [int(count.replace(",", "")) for count in re.findall(r"\d[\d,]*", found)]

    names = ["models", "tasks", *["criteria"] * (run["counts"]["criteria"] > 1), "rows", "judges"]
    assert counts('class="eyebrow">(.*)') == [run["counts"][name] for name in [*names, "labelled"]]
    disputes = run["disputes"]
    assert counts(r'id="disputed">\n.*\n(.*)') == [disputes["rows"], *disputes["kinds"].values()]
    changed = [one[side] for one in run["changes"] for side in ("worse", "better")]
    section = page.partition('id="changes"')[2].partition("</section>")[0]
    assert counts("<summary>(.*)</summary>", section) == list(filter(None, changed))
    if "new_failures" in run["counts"]:
        assert f"{run['counts']['new_failures']} new failures" in page


def test_a_loss_that_the_interval_does_not_show_is_put_down_to_the_judges(run_of):
    documents, texts = run_of("gate", 0)
    (gap,) = (gap for gap in documents["run"]["baseline"] if gap["worse"])
    assert gap["upper"] > 0
    for medium in ("page", "summary", "screen"):
        assert f"{gap['model']} is credibly worse by the judges alone" in texts[medium]


@pytest.mark.parametrize("medium", ["page", "summary", "screen", "full", "audit"])
def test_a_planted_figure_is_found(run_of, medium):
    documents, texts = run_of("gate", 0)
    shown = READERS.get(medium, read_screen)(texts[medium])
    cell = next(cell for cell in shown.cells if re.match(r"\d+\.\d+", cell.text))
    figure = re.match(r"\d+\.\d+", cell.text)[0]
    off_by_one = f"{figure[:-1]}{(int(figure[-1]) + 1) % 10}"
    assert wrong(documents, medium, texts[medium].replace(figure, off_by_one))
    swapped = re.sub(
        "alder|birch", lambda name: "birch" if name[0] == "alder" else "alder", texts[medium]
    )
    assert wrong(documents, medium, swapped)


def test_a_planted_sign_or_end_of_an_interval_is_found(run_of):
    documents, texts = run_of("gate", 0)
    assert wrong(documents, "page", texts["page"].replace('figure">+', 'figure">−', 1))
    assert wrong(documents, "summary", re.sub(r"% to (\d)", r"% to 1\1", texts["summary"], count=1))
