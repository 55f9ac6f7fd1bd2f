"""One view feeds the terminal, the report and the summary, whatever the outcome."""

import io
import re
from dataclasses import replace

import pandas as pd
import pytest

from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.run.margins import Rule
from ensemble_eval.views.page import render
from ensemble_eval.views.summary import summary
from ensemble_eval.views.tables import predictive_checks
from ensemble_eval.views.terminal.result import show_view
from ensemble_eval.views.terminal.screen import out
from ensemble_eval.views.view import View
from tests.views.tables import tables


def printed(view, monkeypatch):
    monkeypatch.setattr(out, "width", 160)
    monkeypatch.setattr(out, "file", screen := io.StringIO())
    show_view(view, False)
    return screen.getvalue()


def run_of(make_contents, kind):
    verdicts, _ = tables(kind, [0.2, 0.5, 0.9], 0, 0)
    rows = verdicts.filter(["id", "model", "model_a", "model_b"]).drop_duplicates()
    texts = {name: name + rows.index.astype(str) for name in OUTCOMES[kind].responses}
    return make_contents(kind, rows.assign(**texts), verdicts, method="raw")


@pytest.mark.parametrize("kind", ["score", "compare"])
def test_every_medium_has_the_same_figures_and_the_gates_reasons(make_contents, monkeypatch, kind):
    view = run_of(make_contents, kind)
    gate = judge_gate(view.source, view.result, "m2", rule=Rule(if_worse=True))
    view = View(view.source, view.result, gate)
    terminal, markdown, page = printed(view, monkeypatch), summary(view), render(view)
    for row in view.result.ranks.itertuples():
        if kind == "compare":
            assert re.search(
                rf"{row.elo:.0f} +\[{row.elo_lower:.0f}, {row.elo_upper:.0f}]", terminal
            )
            assert f"| {row.model} | {row.elo:.0f} | {row.elo_lower:.0f} to" in markdown
            assert f'<td class="figure">{row.elo:.0f}</td>' in page
            continue
        assert f"{row.estimate:.3f}  [{row.lower:.3f}, {row.upper:.3f}]" in terminal
        assert f"| {row.model} | {row.estimate:.1%} | {row.lower:.1%} to" in markdown
        assert f'<td class="figure">{row.estimate:.1%}</td>' in page
    assert "Credibly worse than m2" in markdown and "Credibly worse than m2" in page


CHECKS = pd.DataFrame(
    [
        ("t", "fits", 20, 0.80, 0.78, 0.60, 0.95, 0.85),
        ("t", "<b>fools", 30, 0.40, 0.75, 0.60, 0.90, 0.001),
        ("t", "on the end", 3, 1 / 3, 0.4, 0.33333334, 1.0, 1.0),
    ],
    columns=["task", "model", "labels", "observed", "expected", "lower", "upper", "p_value"],
)


def test_the_report_says_where_the_model_misses_the_labels(scored):
    view = replace(scored, reasons={})
    view.checks = None
    assert 'id="checks"' not in render(view)
    view.checks = predictive_checks(CHECKS, view.outcome, 0.95)
    section = render(view).split('id="checks"')[1].split("</section>")[0]
    assert "outside the 95% interval of those draws for 1 of 3 figures" in section
    cells = re.findall(r"<t[hd][^>]*>([^<]+)</t[hd]>", section.split("<tbody>")[1])
    assert cells[:7] == [
        "t · &lt;b&gt;fools",
        "75.0%",
        "60.0 to 90.0",
        "40.0%",
        "30",
        "0.00",
        "outside",
    ]


def test_a_check_is_keyed_and_written_like_its_outcome():
    pairs = CHECKS.rename(columns={"model": "model_a"}).assign(model_b="rival", task="default")
    assert (
        predictive_checks(pairs, OUTCOMES["compare"], 0.9).chart().lines[0].label
        == "<b>fools · rival"
    )
    rated = predictive_checks(CHECKS.assign(criterion="tone"), OUTCOMES["rating"], 0.9).chart()
    assert (rated.lines[0].label, rated.lines[0].cells[0]) == ("t · tone · <b>fools", "0.40")
