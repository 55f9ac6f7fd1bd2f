"""The labelling loop: sheets, the terminal, and labels that conflict or go stale."""

import csv
import os
import select
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from ensemble_eval.labels import rounds
from ensemble_eval.labels.log import current, history
from ensemble_eval.store import Run
from tests.run.support import (
    CONTAINS,
    PLUGINS,
    QUICK,
    answers,
    calls,
    cli,
    cli_json,
    refusal,
    save,
)

SCORE = ("score", "answers.jsonl", *QUICK, "--judge", CONTAINS, "--out", "run")
SHEET = Path("run/to-label-1.csv")
HOSTILE = [
    *("=1+1", "+1+1", "-1+1", "@SUM(1)", " =1+1", "\t=1+1", "\r=1+1", "a\n=1+1", "a;=1+1"),
    *('a","=1+1', '=HYPERLINK("file:///x")', "\x01=1+1", "1/2", "é" * 40_000),
]


@pytest.fixture(autouse=True)
def _run(_own_folder):
    save(answers(), "answers.jsonl")
    cli(*SCORE)
    calls()


def read(path=SHEET):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def filled(sheet):
    right = [row.references in row.response for row in sheet.itertuples()]
    return sheet.assign(label=["yes" if value else "No " for value in right])


def labels_are_true():
    run = Run.open("run")
    rows = current(run).merge(run.rows())
    return all(row.label == (row.references[0] in row.response) for row in rows.itertuples())


def test_the_sheet_is_blind():
    cli("label", "run", "--budget", 10)
    assert list(read().columns) == ["id", "question", "references", "response", "label"]
    assert len(read()) == 10
    assert not any(word in SHEET.read_text() for word in ("strong", "weak", "contains"))


def test_a_sheet_may_come_back_sorted_half_filled_and_saved_another_way():
    cli("label", "run", "--budget", 12)
    sheet = filled(read())
    sheet.loc[6:, "label"] = ""
    sheet = sheet.sort_values("response").iloc[:, ::-1].rename(columns=str.title).assign(note="x")
    sheet.to_csv(SHEET, sep=";", encoding="utf-16", index=False)
    document = cli_json("score", "run")
    assert sum(row["labels"] for row in document["estimates"]) == 6
    assert labels_are_true()
    assert current(Run.open("run"))["probability"].between(0.01, 0.6).all()
    assert not calls()


def test_rounds_add_up_and_never_ask_twice():
    for number, budget in ((1, 5), (2, 25), (3, 50)):
        cli("label", "run", "--budget", budget)
        path = Path(f"run/to-label-{number}.csv")
        filled(read(path)).to_csv(path, index=False)
    assert len(read(path)) == 10
    cli(*SCORE)
    assert current(Run.open("run"))["round"].value_counts().to_dict() == {2: 25, 3: 10, 1: 5}
    assert labels_are_true()
    assert "has a label already" in refusal("label", "run", "--budget", 1)


def test_labels_outlive_their_sheet_and_a_change_is_announced():
    cli("label", "run", "--budget", 4)
    filled(read()).to_csv("back.csv", index=False)
    cli("score", "run", "--labels", "back.csv")
    Path("back.csv").unlink()
    cli(*SCORE)
    assert len(current(Run.open("run"))) == 4
    assert labels_are_true()
    first = filled(read()).head(1)
    first.assign(label=str(first["label"][0] != "yes")).to_csv(SHEET, index=False)
    assert any("Conflicting labels on 1 row" in text for text in cli_json(*SCORE)["warnings"])
    assert not labels_are_true()
    first.to_csv(SHEET, index=False)
    assert any("1 label changed in" in text for text in cli_json(*SCORE)["warnings"])
    assert not any("label" in text and "keeps" in text for text in cli_json(*SCORE)["warnings"])
    assert labels_are_true()
    assert len(history(Run.open("run"))) == 6


def test_the_picks_can_go_to_another_tool_and_come_back_as_a_table():
    picks = pd.DataFrame(cli_json("label", "run", "--budget", 8)["picks"])
    assert picks["sheet_id"].tolist() == read()["id"].tolist()
    cli("score", "run", "--labels", save(picks[["id", "model"]].assign(label=1), "mine.csv"))
    labels = current(Run.open("run")).merge(picks, on=["id", "model"])
    assert labels["probability_x"].tolist() == pytest.approx(labels["probability_y"].tolist())
    assert len(labels) == 8


def test_a_faulty_sheet_is_named_with_its_row():
    cli("label", "run", "--budget", 4)
    blank = read()
    blank.assign(label=["1", "perhaps", "", ""]).to_csv(SHEET, index=False)
    assert "to-label-1.csv, row 3" in refusal("score", "run").replace("line", "row")
    pd.concat([blank.assign(label=1), blank.assign(label=0)]).to_csv(SHEET, index=False)
    assert "two different labels" in refusal("score", "run")
    blank.assign(label=1, id=[*blank["id"][:3], "7"]).to_csv(SHEET, index=False)
    assert any("never asked" in text for text in cli_json("score", "run")["warnings"])
    assert "another run" in refusal(*SCORE[:-1], "other", "--labels", SHEET)
    assert "exists already" in refusal("label", "run", "--budget", 4, "--sheet", SHEET)


def test_a_changed_answer_gets_no_label_from_an_old_sheet_until_it_changes_back():
    cli("label", "run", "--budget", 40)
    save(answers(strong=16, weak=12), "answers.jsonl")
    cli(*SCORE)
    filled(read()).to_csv(SHEET, index=False)
    assert any("4 stored labels not used" in text for text in cli_json(*SCORE)["warnings"])
    assert len(current(Run.open("run"))) == 36
    assert labels_are_true()
    save(answers(), "answers.jsonl")
    cli(*SCORE)
    assert len(current(Run.open("run"))) == 40


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_runs_no_formula_and_survives_libreoffice(suffix, tmp_path):
    table = pd.DataFrame({"id": [f"0{n}" for n in range(len(HOSTILE))], "response": HOSTILE})
    save(table.assign(question=HOSTILE, references="=2+2"), "answers.jsonl")
    cli(*SCORE)
    sheet = Path(f"sheet.{suffix}")
    cli("label", "run", "--budget", len(HOSTILE), "--sheet", sheet)
    if suffix == "csv":
        for separator in ",;\t":
            lines = csv.reader(sheet.open(encoding="utf-8-sig", newline=""), delimiter=separator)
            assert not [cell for line in lines for cell in line if cell.startswith(tuple("=+-@"))]
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "back", sheet]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    book = openpyxl.load_workbook("back/sheet.xlsx")
    rows = list(book.active.iter_rows(min_row=2))
    assert {cell.data_type for row in rows for cell in row if cell.value is not None} == {"s"}
    for row in rows:
        row[-1].value = int("1/2" in row[-2].value)
    book.save("back/sheet.xlsx")
    cli("score", "run", "--labels", "back/sheet.xlsx")
    labels = current(Run.open("run"))
    assert len(labels) == len(HOSTILE)
    assert labels.query("label == 1")["id"].tolist() == ["012"]


@pytest.mark.parametrize("terminal", [False, True])
def test_pairs_are_shown_in_random_order_and_mapped_back(terminal):
    save(answers(strong=20, weak=0), "answers.jsonl")
    cli("compare", "answers.jsonl", *QUICK, "--judge", f"{PLUGINS}:Longer", "--out", "pairs")
    cli("label", "pairs", "--budget", 20)
    path = Path("pairs/to-label-1.csv")
    sheet = read(path)
    better = ["a" if row.references in row.response_a else "b" for row in sheet.itertuples()]
    assert set(better) == {"a", "b"}
    if terminal:
        cli("label", "pairs", "--terminal", keys="".join(better))
    else:
        sheet.assign(label=better).to_csv(path, index=False)
        cli("compare", "pairs")
    assert current(Run.open("pairs"))["label"].tolist() == ["a"] * 20


def test_in_the_terminal_a_row_can_be_skipped_corrected_and_resumed():
    shown = cli("label", "run", "--budget", 4, "--terminal", keys="yu?nsyq").stdout
    assert "strong" not in shown
    assert sorted(current(Run.open("run"))["label"]) == [0, 1]
    assert "1 of 2" in cli("label", "run", "--terminal", keys="nn").stdout
    assert len(current(Run.open("run"))) == 4
    assert "--budget" in refusal("label", "run", "--terminal")


def test_a_label_is_taken_back_by_a_further_entry():
    cli("compare", "answers.jsonl", *QUICK, "--judge", f"{PLUGINS}:Longer", "--out", "pairs")
    run = Run.open("pairs")
    picks = rounds.begin_round(run, 8, 0, (), print)
    pick = picks[picks["swapped"]].iloc[0]
    for rater, label in (("ann", "a"), ("ann", "a"), ("bo", "b")):
        rounds.record(run, pick, label, rater=rater, note="hard")
    assert current(run)[["rater", "label"]].to_numpy().tolist() == [["ann", "b"], ["bo", "a"]]
    assert rounds.given(run, picks, "ann").to_numpy().tolist() == [[pick["ticket"], "a", "hard"]]
    assert len(rounds.waiting(run)) == 7
    for rater in ("ann", "bo", "bo"):
        rounds.record(run, pick, None, rater=rater, note="unsure")
    assert (len(current(run)), len(rounds.waiting(run)), len(history(run))) == (0, 8, 4)
    assert rounds.given(run, picks, "bo")["note"].tolist() == ["unsure"]


def test_a_round_is_split_among_raters_with_an_overlap():
    names = "--rater", "Bo", "--rater", "ann", "--rater", "../cy"
    document = cli_json("label", "run", "--budget", 24, *names)
    picks = pd.DataFrame(document["picks"])
    assert document["sheets"] == [f"run/to-label-1-{name}.csv" for name in ("cy", "bo", "ann")]
    assert picks["rater"].value_counts().tolist() == [10] * 3
    teams = picks.groupby(["id", "model"])["rater"].agg(frozenset).value_counts()
    assert sorted(zip(map(len, teams.index), teams, strict=True)) == [(1, 6)] * 3 + [(2, 2)] * 3
    for path in document["sheets"][:2]:
        filled(read(path)).to_csv(path, index=False)
    cli("label", "run", "--terminal", "--rater", "ann", keys="n" * 12)
    labels = current(Run.open("run")).merge(picks, on=["id", "model", "rater"])
    assert labels["probability_x"].tolist() == pytest.approx(labels["probability_y"].tolist())
    assert len(labels) == 30

    disputed = labels.groupby(["id", "model"])["label"].nunique().pipe(lambda n: n[n > 1].index)
    settle = pd.DataFrame(cli_json("label", "run", "--budget", 9, "--rater", "final")["picks"])
    assert set(zip(settle["id"], settle["model"], strict=True)) == set(disputed)
    late = cli_json("label", "run", "--budget", 8, "--rater", "di", "--overlap", 0.5)["picks"]
    assert len(pd.DataFrame(late).merge(picks[["id", "model"]].drop_duplicates())) == 4
    assert "names" in refusal("label", "run", "--budget", 2, "--overlap", 0.5)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_in_a_real_terminal_each_key_is_saved_without_enter():
    cli("label", "run", "--budget", 5)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "ensemble_eval", "label", "run", "--terminal"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)

    def wait_for(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 4096)

    try:
        wait_for(b"1 of 5")
        os.write(ours, b"y")
        wait_for(b"2 of 5")
        os.write(ours, b"n\x1b[1;5A")  # and Ctrl with the up arrow, whose code holds a "1"
        wait_for(b"3 of 5")
        os.write(ours, b"nnnny")  # the repeats of a key that is held down, and then another
        wait_for(b"4 of 5")
        os.write(ours, b"y")
        wait_for(b"5 of 5")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
    assert sorted(current(Run.open("run"))["label"]) == [0, 1, 1, 1]
