"""Ratings in the terminal and in the report."""

import re

import pandas as pd
import pytest

from ensemble_eval.views import exports
from ensemble_eval.views.audit_charts import audit_charts
from ensemble_eval.views.page import render
from tests.run.support import cli
from tests.views.conftest import calibrated
from tests.views.tables import tables

SCALES = "--scale", "tone=1..5", "--scale", "depth=0..100"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two criteria on two scales, two raters, a kind judge and a metric on a scale of its own."""
    folder, verdicts, labels = tmp_path_factory.mktemp("rated"), [], []
    for seed, (criterion, skills) in enumerate({"tone": [0.2, 0.8], "depth": [0.8, 0.2]}.items()):
        votes, given = tables("rating", skills, 40, seed, questions=60)
        votes["verdict"] = votes["verdict"].mask(votes["judge"] == "j2", votes["verdict"].clip(4))
        given = pd.concat([given.assign(rater="ann"), given.assign(rater="bo")], ignore_index=True)
        given.loc[(given["rater"] == "bo") & (given["id"] == "1"), "label"] = [5.0, 1.0]
        for table, column in ((votes, "verdict"), (given, "label")):
            table[column] = (table[column] - 1) * 25 if criterion == "depth" else table[column]
        votes["verdict"] = votes["verdict"].mask(votes["judge"] == "j3", votes["verdict"] - 500)
        verdicts.append(votes.assign(criterion=criterion, cost=0.001))
        labels.append(given.assign(criterion=criterion))
    pd.concat(verdicts).to_csv(folder / "verdicts.csv", index=False)
    pd.concat(verdicts).query("judge == 'j3'").to_csv(folder / "metric.csv", index=False)
    pd.concat(labels).to_csv(folder / "labels.csv", index=False)
    return folder


def test_each_criterion_has_its_own_figures_and_audit(folder):
    given = "--verdicts", folder / "verdicts.csv", "--labels", folder / "labels.csv"
    shown = cli("score", *given, *SCALES, "--out", folder / "run", "--full").stdout
    assert shown.split("\n")[1].strip() == "The leader depends on the criterion"
    assert "4 or more" in shown and "Each rater against the average rater" in shown
    audited = cli("audit", folder / "run", "--full").stdout
    assert "j2 is lenient on tone" in audited and "What a judge gives on depth" in audited

    contents = calibrated(folder / "run")
    page = render(contents)
    assert not contents.reasons and not re.search(r"\bnan\b|default", page.partition("<body")[2])
    for words in ("depth, rated 0 to 100", "tone: the share at each level", "raters disagree"):
        assert words in page
    assert 'id="raters"' in page and "On their own scales" in page
    charts = audit_charts(contents.audit, contents.run.outcome)["tone"]
    curves = {chart.title: chart for name, chart in charts.items() if name.startswith("curve")}
    assert [len(curves[judge].curves) for judge in ("j1", "j2", "j3")] == [2, 2, 1]
    assert [stated for stated, _ in curves["j2"].curves[0].points] == [4, 5]
    assert {"shares-1", "raters", "judges-1-depth"} <= set(exports.charts_of(contents))
    assert {"shares", "raters", "disputed"} <= set(exports.tables_of(contents))


def test_with_no_estimate_the_judges_own_means_are_shown(folder):
    shown = cli("score", "--verdicts", folder / "metric.csv", *SCALES, "--out", folder / "bare")
    assert "No ratings yet" in shown.stdout and "Each judge's own mean" in shown.stdout
    contents = calibrated(folder / "bare")
    page = render(contents).partition("<body")[2].partition("<script")[0]
    assert "tone: each judge&#39;s own mean" in page and "could not be computed" not in page
    assert not re.search(r"\bnan\b|corrected", shown.stdout + page)
    assert exports.export(contents, ["csv"], folder / "exports")
