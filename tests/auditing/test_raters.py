"""The audit of the people who labelled."""

import io

import evalica
import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.rater_simulation import SCALE, whole, world
from ensemble_eval.auditing import agreement
from ensemble_eval.cli import console
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.views.audit import AuditView
from ensemble_eval.views.terminal.audit import show_audit


def audited(verdicts, labels, scale=None):
    if "model_a" in verdicts:
        result = ee.calibrate_pairs(verdicts, labels, "raw")
    else:
        result = ee.calibrate(verdicts, labels, "raw", scale=scale)
    return ee.audit(verdicts, labels, result=result, scale=scale)


def lines(table):
    """A column for each rater, as the lines of the rows that two or more labelled."""
    found = table[table.count(axis=1) > 1].stack().dropna().rename("value")
    found = found.rename_axis(["row", "rater"]).reset_index()
    return found.assign(question=found["row"], weight=1.0)


@pytest.mark.parametrize(("distance", "published"), [("nominal", 0.743), ("interval", 0.849)])
def test_alpha_on_krippendorffs_own_example(distance, published):
    given = ("123321412   ", "1233224125 3", " 3332342251 ", "12332441251 ")
    table = pd.DataFrame([[float(x.strip() or "nan") for x in rater] for rater in given]).T
    found = agreement.krippendorff(lines(table), distance, 4, 0.05)
    assert found.estimate == pytest.approx(published, abs=5e-4)
    assert found.lower < published < found.upper <= 1


def test_a_few_rows_of_perfect_agreement_prove_little():
    table = pd.DataFrame({"ann": [0.0, 1] * 10, "bo": [0.0, 1] * 10})
    found = agreement.krippendorff(lines(table), "nominal", 1, 0.05)
    assert (found.estimate, found.upper) == (1, 1)
    assert 0.5 < found.lower < 0.75


@pytest.mark.parametrize("story", ["other thresholds", "pairs", "ratings"])
def test_an_audit_measures_the_raters_and_sets_the_judges_beside_them(story):
    verdicts, labels, _ = world(story, 0, own=20, shared=150, questions=200)
    twin = labels[labels["rater"] == "ann"].drop(columns="rater")
    verdicts = pd.concat([verdicts, twin.rename(columns={"label": "verdict"}).assign(judge="twin")])
    audit = audited(verdicts, labels, SCALE if story == "ratings" else None)
    said = labels.pivot(index=list(labels)[:2], columns="rater", values="label").dropna()
    same = (said["ann"] == said["bo"]).mean()

    (people,) = audit.rater_agreement.itertuples()
    distance = "interval" if story == "ratings" else "nominal"
    truth = evalica.alpha(whole(story)[:5000].T, distance).alpha
    assert (people.raters, people.rows) == (2, 300)
    assert people.alpha_lower < truth < people.alpha_upper < people.alpha_lower + 0.3
    assert audit.raters["upper"][0] < 0 < audit.raters["lower"][1]

    ceiling = audit.ceiling.set_index("judge")
    if story == "ratings":
        both = np.r_[said["ann"], said["bo"]]
        person = np.corrcoef(both, np.r_[said["bo"], said["ann"]])[0, 1]
        judge = np.corrcoef(both, np.tile(said["ann"], 2))[0, 1]
    else:
        person, judge = same, (1 + same) / 2
    assert ceiling["person"].tolist() == pytest.approx([person] * 4, abs=1e-6)
    assert ceiling["agreement"]["twin"] == pytest.approx(judge, abs=1e-6)
    assert ceiling["gap_lower"]["twin"] > 0

    assert len(audit.to_settle) == min(200, round(300 * (1 - same)))
    assert audit.to_settle["spread"].is_monotonic_decreasing
    view = AuditView(audit, OUTCOMES[audit.kind])
    assert (len(view.raters()), len(view.ceiling())) == (2, 4)
    best = view.ceiling(most=1)
    assert best.estimates.spans[0].estimate == ceiling["agreement"].max()
    assert len(best) == 1 and "of 4, the 1 best" in best.title


def test_a_settled_row_leaves_the_list_and_the_agreement_as_it_was(monkeypatch):
    verdicts, labels, _ = world("other thresholds", 1, own=0, shared=30, questions=40)
    before = audited(verdicts, labels)
    final = before.to_settle[["id", "model"]][:3].assign(rater="final", label=1)
    after = audited(verdicts, pd.concat([labels, final]))
    assert after.to_settle.equals(before.to_settle[3:].reset_index(drop=True))
    assert after.rater_agreement.equals(before.rater_agreement)
    monkeypatch.setattr(console.out, "file", io.StringIO())
    show_audit(after, full=True)
    shown = console.out.file.getvalue()
    assert all(text in shown for text in ("Krippendorff", "lean", "second person", "ann 0, bo 1"))


def test_with_no_shared_row_there_is_nothing_to_measure():
    verdicts, labels, _ = world("alike", 2, own=20, shared=0, questions=40)
    two, one = audited(verdicts, labels), audited(verdicts, labels.drop(columns="rater"))
    assert any("No row was labelled by two people" in note for note in two.notes)
    assert "rater" not in repr(one)
    tables = "rater_agreement", "ceiling", "to_settle"
    assert not any(audit.to_dict()[name] for audit in (one, two) for name in tables)
