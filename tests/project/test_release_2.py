"""What the second release stored still opens, whole. That release made the files in release-2.

Its runs are of twelve sums: `strong` gets the first ten right, and `weak` the first five.
"""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.labels import instructions, rounds
from ensemble_eval.labels.log import current
from ensemble_eval.store import Run
from tests.run.support import answers, cli, cli_json, truth

SUMS = answers(12, strong=10, weak=5).assign(right=truth, number=lambda t: t["id"].astype(int))
WINNERS = {f"{number:03}": "a" if 5 <= number < 10 else "tie" for number in range(12)}
CRITERIA = [
    ("accuracy", 1, 5, "Is the sum right?", {1: "Wrong.", 5: "Right."}),
    ("tone", 1, 3, "Does it sound sure?", {1: "Unsure.", 2: "Neutral.", 3: "Sure."}),
]


@pytest.fixture(autouse=True)
def _copy(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("release-2"), tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")


def lines(table, *columns):
    return sorted(table[list(columns)].to_numpy().tolist())


def fill(run, rule):
    sheet = pd.read_csv(f"{run}/to-label-1.csv", dtype=str)
    sheet.assign(label=list(map(rule, sheet.itertuples()))).to_csv(f"{run}/to-label-1.csv")


def rubric_of(run):
    scales = map(run.outcome.scale_of, ("accuracy", "tone"))
    return [(one.name, one.low, one.high, one.description, dict(one.levels)) for one in scales]


def assert_scored(document, count):
    assert len(document["estimates"]) == count
    assert all(row["lower"] <= row["estimate"] <= row["upper"] for row in document["estimates"])


def test_a_run_of_scores_has_all_that_was_stored():
    run, columns = Run.open("scores"), ["task", "id", "model", "question", "references", "response"]
    assert lines(run.rows(), *columns) == lines(SUMS, *columns)
    assert run.rows()["size"].tolist() == ["large", "small"] * 12
    for judge in ("regex", "extractor"):
        verdicts = run.verdicts().query(f"judge == '{judge}'")
        assert lines(verdicts, "id", "model", "verdict") == lines(SUMS, "id", "model", "right")

    ann, bo = (SUMS[SUMS["number"].isin(own)].copy() for own in ([0, 3, 6, 11], [3, 6, 10]))
    bo.loc[(bo["number"] == 3) & (bo["model"] == "weak"), "right"] = 0
    given = pd.concat([ann.assign(rater="ann"), bo.assign(rater="bo")])
    whose = "rater", "id", "model"
    assert lines(current(run), *whose, "label") == lines(given, *whose, "right")

    settings = run.settings
    assert (settings.method, settings.level, settings.seed) == ("ppi", 0.9, 7)
    assert settings.by == ("size",)
    assert instructions.of(run) == "Only the final number counts."
    assert sorted(rounds.waiting(run)["rater"]) == ["ann"] * 3 + ["bo"] * 3


def test_a_run_of_scores_takes_in_its_waiting_sheet_and_page():
    fill("scores", lambda row: int(row.references in row.response))
    html = Path("scores/page.html").read_text(encoding="utf-8")
    page = json.loads(re.search('<script id="round".*?>(.*?)</script>', html)[1])
    saved = []
    for item in page["items"]:
        texts = page["texts"][item["texts"]]
        right = texts["references"][0]["typed"] in texts["responses"][0]["typed"]
        saved.append({"id": item["ticket"], "label": int(right), "note": "", "rater": "bo"})
    Path("page.json").write_text(json.dumps(saved))

    document = cli_json("score", "scores", "--labels", "page.json")
    assert_scored(document, 2)
    assert {row["rater"]: row["labels"] for row in document["raters"]} == {"ann": 11, "bo": 9}
    run = Run.open("scores")
    picked = current(run).dropna(subset=["round", "probability"]).merge(SUMS)
    assert picked["label"].tolist() == picked["right"].tolist()
    assert (len(picked), len(rounds.waiting(run))) == (6, 0)


def test_a_run_of_pairs_has_all_that_was_stored_and_takes_in_its_waiting_sheet():
    run = Run.open("pairs")
    for side, model in (("a", "strong"), ("b", "weak")):
        own = lines(SUMS[SUMS["model"] == model], "id", "model", "response")
        assert lines(run.rows(), "id", f"model_{side}", f"response_{side}") == own
    said = {"a": WINNERS | {"000": "a", "001": "a"}, "b": WINNERS | {"011": "b"}}
    for first, verdicts in said.items():
        stored = run.verdicts().query(f"judge == 'critic' and shown_first == '{first}'")
        assert dict(lines(stored, "id", "verdict")) == verdicts
    assert dict(lines(current(run), "id", "label")) == dict([*WINNERS.items()][::2])

    fill("pairs", lambda row: "b" if "Hm" in row.response_a else "a")
    document = cli_json("compare", "pairs")
    assert_scored(document, 1)
    assert (document["method"], document["target"]) == ("ppi", "benchmark")
    assert current(Run.open("pairs")).dropna(subset="round")["label"].tolist() == ["a"] * 4


def test_a_run_of_ratings_has_all_that_was_stored_and_takes_in_its_waiting_sheet():
    run, keys = Run.open("ratings"), ["id", "model", "criterion"]
    assert rubric_of(run) == CRITERIA
    rows = SUMS.merge(pd.Series(["accuracy", "tone"], name="criterion"), how="cross")
    assert lines(run.rows(), *keys, "response") == lines(rows, *keys, "response")
    verdicts = dict(list(run.verdicts().groupby("judge")))
    recorded = pd.read_csv("ratings.csv", dtype={"id": str})
    columns = *keys, "verdict", "on_scale"
    assert lines(verdicts["critic"], *columns) == lines(recorded, *columns)
    assert lines(verdicts["regex"], *keys, "verdict") == lines(rows, *keys, "right")
    accuracy = SUMS.assign(criterion="accuracy", label=1 + 4 * SUMS["right"])[::2]
    tone = SUMS.assign(criterion="tone", label=SUMS["model"].map({"strong": 3, "weak": 1}))[::3]
    assert lines(current(run), *keys, "label") == lines(pd.concat([accuracy, tone]), *keys, "label")

    fill("ratings", lambda row: {"accuracy": 4, "tone": 2}[row.criterion])
    assert_scored(cli_json("score", "ratings"), 4)
    picked = current(Run.open("ratings")).dropna(subset="round")
    assert len(picked) == 4
    assert (picked["label"] == picked["criterion"].map({"accuracy": 4, "tone": 2})).all()


@pytest.mark.parametrize(
    ("name", "calibrate"), [("scores", ee.calibrate), ("pairs", ee.calibrate_pairs)]
)
def test_a_profile_is_used_with_the_verdicts_that_it_describes(name, calibrate):
    estimates = calibrate(Run.open(name).verdicts(), profile=f"{name}-profile.json").estimates
    assert set(estimates["basis"]) == {"profile"}
    assert estimates["estimate"].between(estimates["lower"], estimates["upper"]).all()


def test_a_panel_file_of_format_2_runs_with_its_criteria():
    inputs = "answers.jsonl", "--panel", "panel.toml", "--verdicts", "ratings.csv"
    document = cli_json("score", *inputs, "--method", "raw", "--out", "new")
    assert_scored(document, 4)
    assert document["judges"] == ["regex", "critic"]
    assert rubric_of(Run.open("new")) == CRITERIA


def test_a_report_leaves_the_only_record_of_a_gates_verdict():
    summary, verdict = Path("pairs/summary.md"), "### The gate is shut against strong\n"
    summary.write_text(verdict)
    assert "only in summary.md" in cli("report", "pairs").stderr
    assert summary.read_text() == verdict
    assert "only in summary.md" in Path("pairs/report.html").read_text()
    cli("compare", "pairs", "--method", "raw")
    assert "gate" not in summary.read_text()
