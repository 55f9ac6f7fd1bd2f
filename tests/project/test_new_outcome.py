"""An outcome that is defined here, and nowhere in the source, goes through the whole product."""

import io
import json
import re
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval import readers
from ensemble_eval.calibration.families import BINARY, ORDINAL
from ensemble_eval.charts.wording import Units
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.outcomes.base import Outcome, Readers
from ensemble_eval.outcomes.words import Words
from ensemble_eval.readers import values
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.run.source import Source
from ensemble_eval.views.audit_charts import audit_charts
from ensemble_eval.views.page import render
from ensemble_eval.views.summary import summary
from ensemble_eval.views.terminal.audit import show_audit
from ensemble_eval.views.terminal.plan import show_plan
from ensemble_eval.views.terminal.result import show_view
from ensemble_eval.views.terminal.screen import out
from ensemble_eval.views.view import View

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.errors.EnsembleEvalWarning")

RATES = {"fresh": 0.7, "stale": 0.3}
SEEDS, LABELLED = 300, 80
OTHERS_WORDS = re.compile("[Aa]ccuracy|[Ww]in rate|[Mm]ean rating")


class Germination(Outcome):
    """A seed sprouts or does not, and a lot's figure is its germination, per mille."""

    kind, command = "germination", "score"
    family = BINARY
    units = Units(1000, 0, "‰", " per mille")
    words = Words(
        row="seed",
        judged="seed",
        figure="Germination",
        measure="germination",
        one_figure="A germination",
        gap="Germination less that of",
        success="a sprout",
        chance="that it sprouts",
        signs={1.0: "sprouted", 0.5: "split", 0.0: "dormant"},
        ask="Sprouted?",
        fill="1 or 0",
    )
    read = Readers(
        readers.read_verdicts,
        readers.read_labels,
        partial(readers.tidy_answers, text=False),
        readers.tidy_verdicts,
        readers.tidy_labels,
    )
    label_keys: ClassVar = {"y": 1.0, "n": 0.0}
    label_menu = "1,0"

    def sheet_labels(self, sheet, source):
        return values.labels(sheet["label"], source)


@pytest.fixture(scope="module")
def trial():
    """Seeds with the truth as ``label``, and three judges, of which ``eager`` passes too many."""
    random = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([RATES, range(SEEDS)], names=["model", "id"])
    keys = keys.to_frame(index=False)
    truth = random.random(len(keys)) < keys["model"].map(RATES)
    votes = {name: truth ^ (random.random(len(keys)) < 0.1) for name in ("eager", "lens", "scale")}
    votes["eager"] |= random.random(len(keys)) < 0.6
    verdicts = pd.concat(
        [keys.assign(judge=name, verdict=1.0 * vote, cost=0.001) for name, vote in votes.items()],
        ignore_index=True,
    )
    return keys.assign(response="seed " + keys.index.astype(str), label=1.0 * truth), verdicts


@pytest.fixture(scope="module")
def view(trial, tmp_path_factory):
    """The trial, read from files into a run folder, which is then opened again."""
    (seeds, verdicts), folder = trial, tmp_path_factory.mktemp("germination")
    seeds.drop(columns="label").to_csv(folder / "seeds.csv", index=False)
    seeds[seeds["id"] < LABELLED].to_csv(folder / "labels.csv", index=False)
    verdicts.to_csv(folder / "verdicts.csv", index=False)
    request = Request(
        inputs=[folder / "seeds.csv"],
        verdicts=[folder / "verdicts.csv"],
        labels=[folder / "labels.csv"],
        out=folder / "run",
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(OUTCOMES, "germination", Germination())
        judged(OUTCOMES["germination"], request)
        opened = View.of(folder / "run")
        yield replace(opened, gate=judge_gate(opened.source, opened.result, "stale"))


@pytest.fixture
def printed(monkeypatch):
    def shown_by(show, *arguments):
        monkeypatch.setattr(out, "width", 160)
        monkeypatch.setattr(out, "file", screen := io.StringIO())
        show(*arguments)
        return screen.getvalue()

    return shown_by


def test_it_is_read_stored_and_calibrated(view, trial):
    assert isinstance(view.outcome, Germination) and view.result.diagnostics
    estimates = view.result.estimates.set_index("model")
    assert estimates[["answers", "labels"]].to_numpy().tolist() == [[SEEDS, LABELLED]] * 2
    truth = trial[0].groupby("model")["label"].mean()
    assert truth.between(estimates["lower"], estimates["upper"]).all()
    stale = estimates.loc["stale"]
    assert abs(stale["estimate"] - truth["stale"]) < abs(stale["raw"] - truth["stale"])


def test_it_is_audited(view, printed):
    assert view.audit.findings.query("kind == 'leniency'")["judge"].tolist() == ["eager"]
    assert json.loads(json.dumps(view.audit.to_dict(), allow_nan=False))["kind"] == "germination"
    shown = printed(show_audit, view.audit)
    assert "eager is lenient" in shown and not OTHERS_WORDS.search(shown)


@pytest.mark.parametrize(("family", "measure"), [(BINARY, "Agreement"), (ORDINAL, "Correlation")])
def test_its_family_decides_how_judges_are_measured(trial, family, measure):
    (seeds, verdicts), toy = trial, type("Toy", (Germination,), {"family": family})()
    source = Source.of_tables(verdicts, seeds, seeds, toy)
    audit = ee.audit(source, result=ee.calibrate(verdicts, method="raw"))

    votes, labels = verdicts["verdict"][: len(seeds)], seeds["label"]
    expected = (votes == labels).mean() if family is BINARY else np.corrcoef(votes, labels)[0, 1]
    assert audit.judges.set_index("judge")["agreement"]["eager"] == pytest.approx(expected)
    (charts,) = audit_charts(audit, toy).values()
    assert charts["judges"].title.lower().endswith(f"{measure} with the labels".lower())


def test_it_is_planned_for(view, printed):
    assert view.plan.frontier["width"].is_monotonic_decreasing and len(view.plan.frontier) > 1
    assert f"{2 * SEEDS} seeds" in printed(show_plan, view.plan)


def test_every_medium_shows_it_in_its_own_words(view, printed):
    page = render(view).partition("<body")[2].partition("<script")[0]
    terminal, markdown = printed(show_view, view, True), summary(view)
    best = view.result.estimates["estimate"].max()
    assert f"{best:.3f}" in terminal
    assert all(f"{1000 * best:.0f}‰" in shown for shown in (markdown, page))
    for shown in (terminal, markdown, page):
        assert "Germination less that of the baseline" in shown and "per mille" in shown
        assert "seeds" in shown.lower() and not OTHERS_WORDS.search(shown)
    assert "dormant" in page and 'id="checks"' in page and not view.reasons
