"""An outcome that the audit has never heard of is audited by its shape."""

import io
import json

import numpy as np
import pytest

import ensemble_eval as ee
from benchmarks.audit_simulation import MODELS, World, answers
from ensemble_eval.cli import console
from ensemble_eval.cli.audit_output import show
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.outcomes.right_wrong import RightWrong
from ensemble_eval.run.source import Source
from ensemble_eval.views.audit_charts import audit_charts


@pytest.mark.parametrize(("levels", "measure"), [((0.0, 1.0), "Agreement"), ((), "Correlation")])
def test_a_new_outcome_is_audited(levels, measure, monkeypatch):
    toy = type("Toy", (RightWrong,), {"kind": "toy", "levels": levels})()
    monkeypatch.setitem(OUTCOMES, "toy", toy)
    monkeypatch.setattr(console.out, "file", io.StringIO())
    verdicts, rows = answers(World(rows=400, labels=400, skills=(0.9,) * 3), 0)
    passed = (verdicts["judge"] == MODELS[0]) & (verdicts.index % 2 == 0)
    verdicts["verdict"] = verdicts["verdict"].mask(passed, 1.0)

    source = Source.of_tables(verdicts, rows, rows, toy)
    audit = ee.audit(source, result=ee.calibrate(verdicts, method="raw"))

    votes, labels = verdicts["verdict"][:400], rows["label"]
    expected = (votes == labels).mean() if levels else np.corrcoef(votes, labels)[0, 1]
    assert audit.judges["agreement"][0] == pytest.approx(expected)
    assert audit.findings.query("kind == 'leniency'")["judge"].tolist() == [MODELS[0]]
    assert json.loads(json.dumps(audit.to_dict(), allow_nan=False))["kind"] == "toy"
    show(audit)
    assert f"{MODELS[0]} is lenient" in console.out.file.getvalue()
    (charts,) = audit_charts(audit, toy).values()
    assert charts["judges"].title == f"{measure} with the labels"
