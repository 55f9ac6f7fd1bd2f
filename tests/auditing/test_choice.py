import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks import judge_choice as simulated
from benchmarks.judge_choice import World
from ensemble_eval.auditing.balanced import Confusion
from tests.run.support import cli, cli_json, save

pytestmark = pytest.mark.filterwarnings(
    "ignore::ensemble_eval.errors.EnsembleEvalWarning", "error::RuntimeWarning"
)


def tables(accuracies, rows=200, seed=0, **keys):
    """Verdicts of judges with these accuracies, and labels of which about 30% are 1."""
    random = np.random.default_rng(seed)
    label = (random.random(rows) < 0.3).astype(float)
    ids = pd.DataFrame({"task": "t", "id": np.arange(rows).astype(str), "model": "m", **keys})
    verdicts = [
        ids.assign(judge=name, verdict=np.where(random.random(rows) < right, label, 1 - label))
        for name, right in accuracies.items()
    ]
    return pd.concat(verdicts, ignore_index=True), ids.assign(label=label)


def audit_of(verdicts, labels, scale=None):
    result = ee.calibrate(verdicts, labels, "raw", scale=scale)
    return ee.audit(verdicts, labels, result=result, scale=scale)


def said(audit):
    return " ".join([*audit.summary, *audit.notes])


def test_rates_and_differences_equal_their_definitions():
    verdicts, labels = tables({"fair": 0.7, "good": 0.92}, 400)
    verdicts.loc[:29, "verdict"] = np.nan
    labels = labels[:200].assign(probability=np.tile([0.8, 0.2], 100))
    audit = audit_of(verdicts, labels)

    def rates(judge, rows):
        rows = rows.merge(verdicts[verdicts["judge"] == judge].dropna())
        own = (rows[rows["label"] == value] for value in (1, 0))
        return [np.average(o["verdict"] == o["label"], weights=1 / o["probability"]) for o in own]

    for row in audit.judges.itertuples():
        assert [row.tpr, row.tnr] == pytest.approx(rates(row.judge, labels))
        assert row.tpr_lower < row.tpr <= row.tpr_upper and row.tnr_lower < row.tnr
        assert (row.tpr, row.tnr, row.positive) == (row.sensitivity, row.specificity, "right")
    (pair,) = audit.comparisons.itertuples()
    assert (pair.judge_a, pair.judge_b, pair.labels, pair.more_labels) == ("good", "fair", 170, 0)
    lead = np.mean(rates("good", labels[30:])) - np.mean(rates("fair", labels[30:]))
    assert 0 < pair.lower < pair.estimate == pytest.approx(lead)
    assert "good is better than the next, fair" in said(audit)


def test_the_best_judge_is_not_the_one_that_always_says_no():
    verdicts, labels = tables({"useful": 0.65, "never": 1})
    verdicts.loc[verdicts["judge"] == "never", "verdict"] = 0
    audit = audit_of(verdicts, labels)
    assert audit.judges["agreement"].idxmax() == 1
    assert audit.choice["judge"].tolist() == ["useful"]


def test_a_judge_with_a_few_lucky_votes_is_not_chosen():
    verdicts, labels = tables({"a": 0.9, "b": 0.7, "lucky": 1})
    audit = audit_of(verdicts[:412], labels)
    assert audit.choice[["judge", "candidates"]].to_numpy().tolist() == [["a", 2]]
    assert "lucky has a higher figure, but voted on only 12 labelled rows" in said(audit)


def test_judges_that_voted_alike_are_not_known_to_be_equal_in_either_order():
    verdicts, labels = tables({"a": 0.8}, 60)
    verdicts = pd.concat([verdicts, verdicts.assign(judge="b")])
    audit, turned = (audit_of(one, labels) for one in (verdicts, verdicts[::-1]))
    (pair,) = audit.comparisons.itertuples()
    assert pair.lower < -0.03 and pair.estimate == 0 and pair.more_labels > 60
    assert "The labels cannot tell a from b" in said(audit) and "more labels" in said(audit)
    assert audit.choice["estimate"][0] == pytest.approx(audit.choice["naive"][0])
    pd.testing.assert_frame_equal(audit.comparisons, turned.comparisons)


def test_labels_of_one_class_or_none_compare_nothing():
    verdicts, labels = tables({"a": 0.9, "b": 0.8, "c": 0.8})
    one_class, none = audit_of(verdicts, labels.query("label == 0")), audit_of(verdicts, None)
    assert "No row is labelled 1, so there is no TPR" in said(one_class)
    for audit in (one_class, none):
        assert audit.choice.empty and audit.comparisons.empty
        assert list(audit.comparisons)[:5] == ["judge_a", "judge_b", "estimate", "lower", "upper"]


def test_only_a_criterion_labelled_0_and_1_is_a_yes_or_no(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rude = tables({"rude-1": 0.9, "rude-2": 0.8, "silent": 1}, criterion="rude")
    rude[0].loc[400:, "verdict"] = 0
    rude[0].loc[:199, "verdict"] = 0.1 + 0.8 * rude[0]["verdict"]
    tone = tables({"tone-1": 0.9}, criterion="tone")
    tone[1].loc[:20, "label"] = 0.5
    verdicts, labels = (pd.concat(pair) for pair in zip(rude, tone, strict=True))
    files = "--verdicts", save(verdicts, "votes.csv"), "--labels", save(labels, "labels.csv")
    cli("score", *files, "--scale", "0..1", "--out", "run", "--method", "raw")

    found = cli_json("audit", "run")
    judges = pd.DataFrame(found["judges"]).set_index("judge")
    assert judges["criterion"].tolist() == ["rude"] * 3 + ["tone"]
    assert judges.loc["silent", ["tpr", "tnr"]].tolist() == [0, 1]
    assert judges["tpr"]["rude-1"] == (rude[0]["verdict"][:200][rude[1]["label"] == 1] > 0.5).mean()
    assert judges["tpr"].isna().tolist() == judges["spread"].notna().tolist() == [0, 0, 0, 1]
    assert [row["criterion"] for row in found["comparisons"]] == ["rude"] * 3
    wrong = [row for row in found["misgraded"] if row["criterion"] == "rude"]
    assert wrong and all((row["vote"] > 0.5) != row["label"] for row in wrong)
    shown = cli("audit", "run", "--full").stdout
    page = (tmp_path / "run" / "report.html").read_text("utf-8")
    for text in (shown, page):
        assert "TPR" in text and "lead in balanced agreement" in text
        assert "silent says yes too seldom on rude" in text


def test_raters_who_differ_leave_a_criterion_a_yes_or_no():
    verdicts, labels = tables({"a": 0.9, "b": 0.8}, 60, criterion="rude")
    second = labels.assign(rater="bo", label=labels["label"].mask(labels.index < 5, 1))
    audit = audit_of(verdicts, pd.concat([labels.assign(rater="al"), second]), (0, 1))
    assert len(audit.comparisons) == 1 and set(audit.ceiling["measure"]) == {"agreement"}
    json.dumps(audit.to_dict(), allow_nan=False)


def test_on_a_failure_mode_a_judge_favours_the_model_that_it_flags_less():
    models = np.repeat(["llama-3-8b", "other"], 400)
    verdicts, labels = tables({"llama-3-8b": 0.95}, 800, criterion="rude", model=models)
    verdicts.loc[:399, "verdict"] = 0
    audit = audit_of(verdicts, labels, {"rude": {"question": "Is it rude?", "failure": True}})
    (own,) = audit.findings.query("kind == 'self_preference'").itertuples()
    assert own.upper < 0 and own.sentence.startswith("llama-3-8b favours its own model")
    assert "which means that the failure occurred" in said(audit)
    assert audit.damage.set_index("model")["rank"].to_dict() == {"llama-3-8b": 1, "other": 2}


def test_many_judges_fit_a_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verdicts, labels = tables({f"prompt-{number}": 0.75 for number in range(14)}, 60)
    files = "--verdicts", save(verdicts, "votes.csv"), "--labels", save(labels, "labels.csv")
    cli("score", *files, "--out", "run", "--method", "raw")
    shown = cli("audit", "run").stdout
    assert len(shown.splitlines()) <= 24 and "by cross-validation" in " ".join(shown.split())
    assert "Each judge against the labels" in cli("audit", "run", "--full").stdout


@pytest.mark.parametrize("case", simulated.PAIRS)
def test_the_paired_difference_covers(case):
    assert simulated.comparing(simulated.PAIRS[case], 400)[0] >= 0.92


def test_copies_of_a_row_in_one_question_add_nothing():
    (once,) = World().samples(World().population(), 1)
    parts = once.votes, once.label, once.weight, once.question
    copies = Confusion(*(np.repeat(part, 4, axis=0) for part in parts))
    judges = np.arange(2)
    intervals = [np.ravel(one.differences(0, judges, 0.05).interval) for one in (once, copies)]
    assert intervals[0] == pytest.approx(intervals[1])
    assert once.cross_validated(judges, 0) == pytest.approx(copies.cross_validated(judges, 0))


def test_cross_validation_removes_the_winners_curse():
    world = replace(simulated.EQUALS, accuracies=(0.7,) * 20)
    samples = list(world.samples(world.population(), 100))
    assert np.mean([simulated.balanced(one).max() for one in samples]) > 0.77
    estimates = [one.cross_validated(np.arange(20), 0) for one in samples]
    assert np.mean(estimates) == pytest.approx(0.7, abs=0.025)
