import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.audit_simulation import MODELS, World, answers, pairs
from ensemble_eval import readers
from ensemble_eval.auditing import api
from ensemble_eval.errors import InputError
from tests.run import support
from tests.run.support import QUICK, cli, cli_json, refusal, save

pytestmark = pytest.mark.filterwarnings(
    "ignore::ensemble_eval.errors.EnsembleEvalWarning", "error::RuntimeWarning"
)
SMALL = World(rows=800, labels=800)


def quick_audit(verdicts, rows, **options):
    """An audit whose corrected scores need no sampler."""
    calibrate = ee.calibrate if "model" in rows else ee.calibrate_pairs
    result = calibrate(verdicts, rows, method="ppi")
    return ee.audit(verdicts, rows=rows, result=result, **options)


def test_both_real_faults_of_judging_judges_are_found(data_dir):
    folder = data_dir / "answers" / "judging-judges"
    verdicts = readers.read_verdicts(folder / "verdicts.csv.gz")
    audit = quick_audit(verdicts, readers.read_answers(folder / "answers.jsonl.gz"))
    specific = audit.findings.query("kind == 'model_specific'")
    assert specific.query("judge == 'gpt-4-turbo'")["model"].tolist() == ["llama2-13b-chat"]
    favoured = specific.query("judge == 'gemma-2b' and effect > 0")["model"]
    assert {"gpt-4t", "llama2-7b-chat", "mistral-7b"} <= set(favoured)
    agreement = audit.by_model.set_index(["judge", "model"])["agreement"]
    assert agreement["gpt-4-turbo", "llama2-13b-chat"] == pytest.approx(0.64, abs=0.01)
    assert audit.judges["agreement"].agg(["min", "max"]).round(3).tolist() == [0.709, 0.927]
    assert 1 < audit.effective_judges.lower < audit.effective_judges.upper < 6
    assert audit.findings.query("kind != 'shared_errors'")["effect"].abs().is_monotonic_decreasing


def test_vicuna80_has_position_bias_and_each_finding_once(data_dir):
    folder = data_dir / "pairs" / "vicuna80"
    verdicts = readers.read_pair_verdicts(folder / "verdicts.csv.gz")
    audit = quick_audit(verdicts, readers.read_pairs(folder / "pairs.jsonl.gz"))
    judges = audit.judges.set_index("judge")
    expected = {"bard": 0.81, "gpt-4": 0.62, "claude": 0.36, "gpt-3.5": 0.49}
    assert judges["first"][list(expected)].round(2).to_dict() == expected
    assert judges["agreement"][["gpt-4", "claude"]].tolist() == pytest.approx([0.6425, 0.606875])
    position = audit.findings.query("kind == 'position'").set_index("judge")["effect"]
    assert position.drop("vicuna-13b", errors="ignore").round(2).to_dict() == {
        "bard": 0.31,
        "claude": -0.14,
        "gpt-4": 0.12,
    }
    assert audit.findings.query("judge == model")["kind"].tolist() == ["self_preference"]
    shared = audit.findings.query("kind == 'shared_errors'")[["judge", "detail"]].to_numpy()
    assert 0 < len(set(map(frozenset, shared))) == len(shared)


def test_bem_is_strict_on_nq301_and_the_best_judge_tops_its_table(data_dir):
    folder = data_dir / "answers" / "nq301"
    verdicts = readers.read_verdicts(folder / "verdicts.csv.gz")
    audit = quick_audit(verdicts, readers.read_answers(folder / "answers.jsonl.gz"))
    (strict,) = audit.findings.query("kind == 'leniency'").itertuples()
    assert strict.sentence.startswith("bem is strict") and strict.lower < -0.07 < strict.upper < 0
    best = audit.judges["judge"][audit.judges["balanced_agreement"].idxmax()]
    assert f"by balanced agreement with the labels, is {best}:" in audit.summary[1]


def test_an_abstention_on_an_answer_that_was_read_is_no_format_failure():
    verdicts, rows = answers(SMALL, 0)
    verdicts.loc[np.r_[:400, 800:900], "verdict"] = np.nan
    verdicts.loc[8:799, "extracted"] = "so"
    failures = quick_audit(verdicts, rows).format_failures
    assert failures[["judge", "rate"]].to_numpy().tolist() == [[MODELS[0], pytest.approx(0.01)]] * 4


def test_figures_equal_their_definitions():
    verdicts, rows = answers(SMALL, 0, "leniency")
    verdicts.loc[:39, ["verdict", "status"]] = [np.nan, "abstained"]
    verdicts.loc[40:47, ["verdict", "status"]] = [np.nan, "failed"]
    audit = quick_audit(verdicts, rows)
    row = audit.judges.iloc[0]
    vote, label = verdicts["verdict"][48:800], rows["label"][48:]
    chance = vote.mean() * label.mean() + (1 - vote.mean()) * (1 - label.mean())
    expected = {
        "sensitivity": vote[label == 1].mean(),
        "specificity": 1 - vote[label == 0].mean(),
        "kappa": ((vote == label).mean() - chance) / (1 - chance),
        "abstained": 0.05,
        "failed": 0.01,
    }
    for name, value in expected.items():
        assert row[f"{name}_lower"] < row[name] == pytest.approx(value)
        assert row[name] < row[f"{name}_upper"]
    assert audit.format_failures.empty
    scores = verdicts.groupby(["judge", "model"])["verdict"].mean()
    damage = audit.damage.set_index(["judge", "model"]).sort_index()
    assert damage["score"].tolist() == pytest.approx(scores.tolist())
    assert damage["rank"].tolist() == scores.groupby("judge").rank("min", ascending=False).tolist()
    assert audit.effective_judges.upper == pytest.approx(5)


def test_pick_probabilities_undo_uneven_labelling():
    verdicts, rows = answers(World(rows=8000, labels=2000, picked=True), 0)
    weighted = quick_audit(verdicts, rows).judges["agreement"].mean()
    naive = quick_audit(verdicts, rows.drop(columns="probability")).judges["agreement"].mean()
    assert naive < 0.8 < 0.84 < weighted < 0.86


def test_overconfident_probabilities_show_as_miscalibrated():
    verdicts, rows = answers(replace(SMALL, rows=2000, labels=2000, skills=(0.8,) * 3), 0)
    sure = verdicts["judge"].map({MODELS[0]: 0.99, "judge-1": 0.8, "judge-2": 1.0})
    verdicts["verdict"] = np.where(verdicts["verdict"] == 1, sure, 1 - sure)
    audit = quick_audit(verdicts, rows)
    bold, honest, _ = audit.judges.itertuples()
    assert bold.calibration_error_lower > 0.12 > honest.calibration_error_upper
    assert set(audit.reliability["judge"]) == {MODELS[0], "judge-1"}


def test_twins_are_worth_one_judge():
    verdicts, rows = answers(replace(SMALL, skills=(0.85,) * 3), 0)
    verdicts["verdict"] = np.tile(verdicts["verdict"][:800], 3)
    assert quick_audit(verdicts, rows).effective_judges.estimate == pytest.approx(1)


@pytest.mark.parametrize("make", [answers, pairs])
@pytest.mark.parametrize(("judges", "labels"), [(1, 0), (1, 3), (2, 0), (3, 3)])
def test_little_to_go_on_is_said_and_does_not_fail(make, judges, labels):
    verdicts, rows = make(World(rows=12, labels=12, skills=(0.9,) * judges), 0)
    rows["label"] = rows["label"].where(rows.index < labels)
    calibrate = ee.calibrate if make is answers else ee.calibrate_pairs
    audit = ee.audit(verdicts, rows=rows, result=calibrate(verdicts, method="raw"))
    assert audit.reference == ("consensus" if judges > 1 else "labels" if labels else "none")
    assert audit.findings.empty
    assert "ensemble-eval label" in audit.notes[0]
    assert json.loads(json.dumps(audit.to_dict(), allow_nan=False))["findings"] == []


def test_a_large_run_is_sampled_but_keeps_its_labels(monkeypatch):
    verdicts, rows = answers(replace(SMALL, labels=100), 0)
    whole = quick_audit(verdicts, rows)
    monkeypatch.setattr(api, "_MOST_ROWS", 200)
    sampled = quick_audit(verdicts, rows)
    assert "of the 800 rows" in sampled.notes[-1]
    pd.testing.assert_frame_equal(sampled.judges, whole.judges)


def test_families_can_be_stated():
    verdicts, rows = answers(World(), 0, "model_specific")
    audit = quick_audit(verdicts, rows, families={MODELS[0]: [MODELS[1]]})
    assert audit.findings.query("kind == 'self_preference'")["model"].tolist() == [MODELS[1]]
    with pytest.raises(InputError, match="no model 'elm'"):
        ee.audit(verdicts, families={MODELS[0]: ["elm"]})


def test_the_command_prints_findings_and_writes_the_misgraded_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = support.answers(60, strong=40, weak=20)
    table["label"] = support.truth(table)
    table.loc[0, ["label", "response"]] = [1, "=cmd() [bold]\x1b[2J Final answer: 5"]
    votes = table[["task", "id", "model"]].assign(judge="pushover", verdict=0.6)
    files = save(table, "answers.jsonl"), "--verdicts", save(votes, "votes.csv")
    cli("score", *files, "--judge", "regex", "--out", "run", "--method", "ppi")

    finding = cli_json("audit", "run")["findings"][0]
    assert (finding["judge"], finding["kind"], finding["model"]) == ("pushover", "leniency", None)
    assert 0.5 < finding["lower"] < finding["effect"] == finding["upper"] == 1
    shown = cli("audit", "run").stdout
    assert "pushover is lenient: it passes 100% of wrong answers" in shown
    assert "\x1b[2J" not in shown
    with (tmp_path / "run" / "misgraded.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert (first["id"], first["vote:regex"], first["extracted"]) == ("000", "0", "5")
    assert first["response"].startswith("'=cmd()")

    assert "not a run folder" in refusal("audit", "elsewhere")
    assert "JUDGE=MODEL" in refusal("audit", "run", "--family", "regex")


def test_the_command_audits_a_comparison(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verdicts, rows = pairs(replace(SMALL, labels=0), 0, "position")
    files = save(rows, "pairs.jsonl"), "--verdicts", save(verdicts, "votes.csv")
    cli("compare", *files, "--out", "run", *QUICK)
    shown = cli("audit", "run").stdout
    assert f"{MODELS[0]} favours the response shown first" in shown
    assert "cannot show a bias or a mistake that they share" in " ".join(shown.split())
    assert "were all recorded" in refusal("audit", "run", "--probe")
