"""What the report says."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from ensemble_eval.cli.app import app
from ensemble_eval.errors import EnsembleEvalWarning
from ensemble_eval.views import view as view_module
from ensemble_eval.views.disputes import Disputes
from ensemble_eval.views.page import render, write_page, write_report
from ensemble_eval.views.plots import who_beats_whom
from ensemble_eval.views.view import View


def one_judge(make_contents, scores, **settings):
    """``scores`` gives, for each task and model, how many of 100 answers are right."""
    rows = pd.DataFrame(
        [
            (task, id, model, id < right)
            for (task, model), right in scores.items()
            for id in range(100)
        ],
        columns=["task", "id", "model", "verdict"],
    )
    answers = rows.drop(columns="verdict").assign(response="R", references="x")
    return make_contents("score", answers, rows.assign(judge="j"), **settings)


def test_a_clear_lead_with_labels(scored):
    said = scored.conclusion
    assert said.headline.endswith(" leads") and "weak" not in said.headline
    assert f"{scored.result.averages['estimate'].max():.1%}" in said.lead
    assert said.gaps.startswith("The gap is clear")
    assert "labels on 120 of 240 answers" in said.trust


def test_without_labels_the_next_step_is_to_label(compared):
    said = compared.conclusion
    assert said.headline == "x leads" and "win rate" in said.lead
    assert said.trust.startswith("The figures are unchecked")
    assert shlex.split(said.step.command)[1:] == ["label", str(compared.run.path), "--budget", "30"]
    assert "costs are not known" in render(compared)


@pytest.mark.parametrize(
    ("scores", "headline", "gaps"),
    [
        ({("t", "a"): 70}, "a scores 70.0%", ""),
        ({("t", "a"): 70, ("t", "b"): 71}, "Too close to call between b and a", "is not clear"),
        (
            {("t", "a"): 70, ("t", "b"): 70, ("t", "c"): 20},
            "Too close",
            "a is ahead of c; b is ahead of c",
        ),
        ({("t", "a"): 100, ("u", "b"): 0}, "No single ranking", ""),
    ],
)
def test_the_conclusion_claims_no_more_than_the_data(make_contents, scores, headline, gaps):
    contents = one_judge(make_contents, scores, method="raw")
    said = contents.conclusion
    assert said.headline.startswith(headline) and gaps in said.gaps
    assert bool(gaps) == bool(said.gaps)
    assert (
        said.trust.startswith("The figures are unchecked") and "--method auto" in said.step.command
    )
    assert not re.search(r"\bnan\b", render(contents))


def test_who_beats_whom_reads_from_row_to_column(compared):
    grid = who_beats_whom(compared.leaderboards[0])
    assert grid.rows == ["x", "y", "z"]
    rate = compared.result.estimates.query("model_a == 'z'")["estimate"].item()
    assert grid.cells[2][0][:3] == (f"{100 * rate:.0f}", -4, True) and grid.cells[1][1] is None
    assert grid.cells[0][2][:3] == (f"{100 - 100 * rate:.0f}", 4, True)


def test_a_section_that_fails_says_so_and_the_rest_is_written(scored, monkeypatch, tmp_path):
    monkeypatch.setattr(view_module, "audit", lambda *_, **__: 1 / 0)
    with pytest.warns(EnsembleEvalWarning, match="no audit"):
        page = write_page(replace(scored, reasons={}), tmp_path / "new/page.html").read_text(
            "utf-8"
        )
    assert "It could not be computed (ZeroDivisionError" in page and "<article" in page


def test_the_page_stays_under_five_megabytes_whatever_the_run(forty, monkeypatch):
    """Hundreds of tasks, and disputes whose every character must be escaped."""

    def many_tasks(table):
        own = table[table["task"] == "task-0"]
        copies = [own.assign(task=f"task-{number}") for number in range(100)]
        return pd.concat([*copies, table[table["task"].isna()]], ignore_index=True)

    tables = ("estimates", "ranks", "differences")
    result = replace(
        forty.result, **{name: many_tasks(getattr(forty.result, name)) for name in tables}
    )
    contents = View(forty.source, result)
    contents.audit, contents.plan, contents.disputes = forty.audit, forty.plan, forty.disputes
    texts, huge = Disputes.texts, {"response": '"' * 20_000, "question": "😀" * 5_000}
    monkeypatch.setattr(Disputes, "texts", lambda *given: texts(*given).assign(**huge))
    page = render(contents)
    assert 4_500_000 < len(page.encode()) < 5_000_000
    assert "characters left out" in page and "would make this page too large" in page
    assert "so the search and the filters cover only those" in page


def test_a_run_with_many_tasks_does_not_wait_for_its_cost_plan(forty, monkeypatch):
    monkeypatch.setattr(view_module, "_MOST_CELLS_PLANNED_QUICKLY", 50)
    page = write_report(View(forty.source, forty.result, quick=True)).read_text("utf-8")
    assert "ensemble-eval report adds it" in page
    assert replace(forty, reasons={}).plan is not None


def test_the_command(compared, tmp_path):
    run = compared.run.path
    (run / "report.html").unlink(missing_ok=True)
    done = CliRunner().invoke(app, ["report", str(run), "--export", "csv"])
    assert done.exit_code == 0, done.output
    assert "x leads" in (run / "report.html").read_text("utf-8")
    exported = pd.read_csv(run / "exports/estimates.csv")["estimate"]
    assert np.allclose(exported, compared.result.estimates["estimate"], atol=1e-6)
    for arguments in ([str(tmp_path)], [str(run), "--out", str(run / "run.sqlite")]):
        assert CliRunner().invoke(app, ["report", *arguments]).exit_code == 2
