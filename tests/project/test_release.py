"""What the first release stored still opens, whole. That release made the files in release-1."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.labels import rounds
from ensemble_eval.labels.log import current
from ensemble_eval.store import Run, database, folder
from tests.run.support import cli, cli_json, raw_scores

RAW = {"strong": 10 / 12, "weak": 5 / 12}


@pytest.fixture(autouse=True)
def _copy(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("release-1"), tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")


def fill(run, rule):
    sheet = pd.read_csv(f"{run}/to-label-1.csv", dtype=str)
    sheet.assign(label=list(map(rule, sheet.itertuples()))).to_csv(f"{run}/to-label-1.csv")


def test_a_run_of_scores_takes_in_its_waiting_sheet():
    fill("scores", lambda row: int(row.references in row.response))
    document = cli_json("score", "scores")
    assert raw_scores(document) == pytest.approx(RAW)
    assert (document["level"], document["judges"]) == (0.9, ["regex", "extractor"])
    run = Run.open("scores")
    labels = current(run).merge(run.rows())
    assert (len(labels), labels["probability"].count()) == (13, 5)
    assert all(row.label == (row.references[0] in row.response) for row in labels.itertuples())


def test_a_run_of_pairs_takes_in_its_waiting_sheet():
    fill("pairs", lambda row: "b" if "Hm" in row.response_a else "a")
    (row,) = cli_json("compare", "pairs")["estimates"]
    assert (row["raw"], row["labels"]) == (pytest.approx(17 / 24), 10)
    assert current(Run.open("pairs")).dropna(subset="round")["label"].tolist() == ["a"] * 6


def stored(run, query):
    return run.database.select(query).to_numpy().tolist()


@pytest.mark.parametrize("name", ["scores", "pairs"])
def test_format_1_is_read_as_it_is_and_migrated_whole_by_the_first_write(name):
    file = Path(name, "run.sqlite")
    original, run = file.read_bytes(), Run.open(name)
    run.database.connection.execute("PRAGMA query_only = ON")
    calibrate = ee.calibrate if name == "scores" else ee.calibrate_pairs

    def contents():
        figures = calibrate(name, method="ppi").estimates
        return [table.to_csv() for table in (current(run), rounds.waiting(run), figures)]

    before, log = contents(), stored(run, "SELECT * FROM labels")
    cli(run.outcome.command, name, "--dry-run")
    assert file.read_bytes() == original

    Run.open(name).keep_warnings("labels", [])
    assert stored(run, "PRAGMA user_version") == [[3]]
    assert contents() == before
    assert str(stored(run, "SELECT * FROM labels")) == str([[*entry, "", ""] for entry in log])
    for table in ("labels", "picks", "imported", "texts", "verdicts"):
        query = f"PRAGMA table_info({table})"
        assert str(stored(run, query)) == str(stored(folder.temporary(run.outcome), query))


def test_a_run_of_this_format_gains_the_columns_that_it_lacks():
    Run.open("scores").keep_warnings("labels", [])
    with closing(sqlite3.connect("scores/run.sqlite", isolation_level=None)) as connection:
        connection.execute("ALTER TABLE verdicts DROP COLUMN features")
    cli("score", "scores", "--judge", "regex", "--judge", "encoder", "--method", "raw")
    assert Run.open("scores").verdicts()["features"].notna().any()


def test_a_migration_that_fails_leaves_the_file_as_it_was(monkeypatch):
    def dump():
        with closing(sqlite3.connect("scores/run.sqlite")) as connection:
            return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]

    before = dump()
    monkeypatch.setattr(database, "_FROM_FORMAT_1", database._FROM_FORMAT_1 + "; a fault")
    with pytest.raises(sqlite3.OperationalError):
        Run.open("scores").keep_warnings("labels", [])
    assert dump() == before


def test_a_profile_is_used_with_the_verdicts_that_it_describes():
    result = ee.calibrate(Run.open("scores").verdicts(), profile="profile.json")
    assert result.estimates["estimate"].tolist() == pytest.approx(list(RAW.values()), abs=0.15)
    assert "profile" in " ".join(result.assumptions)


def test_a_panel_file_runs():
    document = cli_json("score", "answers.jsonl", "--panel", "panel.toml", "--method", "raw")
    assert (document["judges"], raw_scores(document)) == (
        ["regex", "extractor"],
        pytest.approx(RAW),
    )
