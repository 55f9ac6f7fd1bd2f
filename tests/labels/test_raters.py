"""Several people's labels in a run, and labelling on a scale."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ensemble_eval.calibration.label_design import pick
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.labels.log import current
from ensemble_eval.outcomes.rating import Rating
from ensemble_eval.store import Run
from tests.run.support import CONTAINS, QUICK, answers, cli, cli_json, refusal, save, warned

ROWS = answers(8, strong=6, weak=3)
JUDGED = ("--judge", CONTAINS, "--method", "ppi")
RUBRIC = """version = 2
[[criterion]]
name = "tone"
scale = "1..3"
description = "=how polite it is"
levels = {1 = "rude", 3 = "kind"}
[[criterion]]
name = "use"
scale = "0..100"
"""


def labels(run="run"):
    return current(Run.open(run))


def figures(document):
    return pd.DataFrame(document["estimates"])[["estimate", "lower", "upper", "labels"]]


def test_every_way_of_naming_raters_gives_the_same_figures_in_any_order():
    keys, given = ROWS[["task", "id", "model"]], {"ann": [1, 0] * 8, "bo": [1, 1, 1, 0] * 4}
    long = pd.concat(ROWS.assign(who=who, label=own) for who, own in given.items())
    for who, own in given.items():
        save(keys.assign(label=own), f"{who}.csv")
    save(ROWS, "a.jsonl")
    wide = ROWS.assign(**{f"label:{who}": own for who, own in given.items()})
    ways = [
        ("a.jsonl", "--labels", "ann=ann.csv", "--labels", "bo=bo.csv"),
        ("a.jsonl", "--labels", "bo=bo.csv", "--labels", "ann=ann.csv"),
        ("a.jsonl", "--labels", save(long[::-1], "long.csv"), "--columns", "rater=who"),
        (save(long, "long.jsonl"), "--columns", "rater=who"),
        (save(wide, "wide.jsonl"),),
    ]
    first, *others = (cli_json("score", *way, *JUDGED) for way in ways)
    assert figures(first)["estimate"].tolist() == pytest.approx([0.625] * 2, abs=0.05)
    assert [row["rater"] for row in first["raters"]] == ["ann", "bo"]
    assert all(figures(other).equals(figures(first)) for other in others)
    assert not any(warned(document, "Conflicting") for document in (first, *others))


def test_unnamed_files_that_disagree_are_one_raters_until_they_are_named():
    for name, label in (("a=1", 1), ("b", 0)):
        save(ROWS[["id", "model"]].assign(label=label), f"{name}.csv")
    score = "score", save(ROWS, "a.jsonl"), "--judge", CONTAINS, *QUICK, "--out", "run"
    document = cli_json(*score, "--labels", "a=1.csv", "--labels", "b.csv")
    assert warned(document, "Conflicting labels on 16 rows", "--labels ann=FILE")
    assert labels()["label"].tolist() == [0] * 16
    document = cli_json("score", "run", "--labels", "ann=a=1.csv", "--labels", "Ann=b.csv")
    assert not warned(document, "Conflicting")
    assert warned(document, "'Ann' and 'ann' count as two raters")
    cli("score", "run", "--labels", "ann=a=1.csv", "--labels", "bo=b.csv")
    save(ROWS[["id", "model"]][:4].assign(label=1), "later.csv")
    cli("score", "run", "--labels", "bo=later.csv")
    assert labels().groupby("rater")["label"].mean().to_dict() == {"ann": 1, "bo": 0.25}
    assert "both" in refusal("score", "run", "--labels", "ann=b.csv", "--labels", "bo=b.csv")


def test_copies_of_a_waiting_sheet_stay_their_raters():
    cli("score", save(ROWS, "a.jsonl"), "--judge", CONTAINS, *QUICK, "--out", "run")
    cli("label", "run", "--budget", 4)
    sheet = pd.read_csv("run/to-label-1.csv")
    save(sheet.assign(label=1), "run/to-label-1.csv")
    save(sheet.assign(label=0, who="bo"), "run/to-label-1 copy.csv")
    cli("score", "run", "--labels", "ann=run/to-label-1.csv", "--columns", "rater=who")
    assert not warned(cli_json("score", "run"), "to-label")
    assert labels().groupby("rater")["label"].sum().to_dict() == {"ann": 4, "bo": 0}


def test_several_votes_on_one_battle_are_several_raters():
    battles = pd.DataFrame({"question_id": [*range(12)] * 2, "model_a": "x", "model_b": "y"})
    battles["winner"] = ["model_a"] * 18 + ["model_b"] * 6
    first, turned = (
        cli_json("compare", save(table, "battles.jsonl"), "--out", run, "--method", "ppi")
        for table, run in ((battles, "run"), (battles[::-1], "other"))
    )
    assert labels().groupby("rater").size().tolist() == [12, 12]
    assert figures(first)["estimate"][0] == pytest.approx(0.75, abs=0.08)
    assert figures(first).equals(figures(turned))
    assert not warned(first, "Label some")
    assert "They differ on 6 rows" in cli("audit", "run").stdout
    judged = save(battles.assign(judge=["p"] * 12 + ["q"] * 12), "judged.jsonl")
    assert "--columns rater=judge" in refusal("compare", judged)


def test_pairs_made_of_answers_go_by_most_of_their_raters():
    said = {"ann": [0] * 8 + [1] * 8, "bo": [1] * 8 + [0] * 8, "cy": [1] * 8 + [0] * 8}
    long = pd.concat(ROWS.assign(rater=who, label=own) for who, own in said.items())
    cli("compare", save(long, "long.jsonl"), "--judge", CONTAINS, *QUICK, "--out", "run")
    assert labels()["label"].tolist() == ["a"] * 8


@pytest.fixture
def _rated():
    Path("panel.toml").write_text(RUBRIC)
    verdicts = pd.concat(
        ROWS[["task", "id", "model"]].assign(criterion=name, judge="j", verdict=[1, 2, 3, 3] * 4)
        for name in ("tone", "use")
    )
    inputs = save(ROWS, "a.jsonl"), "--verdicts", save(verdicts, "v.csv"), "--panel", "panel.toml"
    cli("score", *inputs, *QUICK, "--out", "run")


@pytest.mark.usefixtures("_rated")
def test_a_sheet_shows_the_rubric_and_holds_each_line_to_its_scale():
    cli("label", "run", "--budget", 32, "--sheet", "s.xlsx")
    sheet, book = pd.read_excel("s.xlsx"), openpyxl.load_workbook("s.xlsx")
    tone = sheet["criterion"] == "tone"
    assert set(sheet["rubric"][tone]) == {"tone (1 to 3): =how polite it is\n1: rude\n3: kind"}
    (menu,) = book.active.data_validations.dataValidation
    assert menu.formula1 == '"1,2,3"'
    assert [cell.coordinate in menu.sqref for cell in book.active["G"][1:]] == tone.tolist()
    save(sheet[["id"]].assign(label=80), "s.csv")
    assert "The scale of 'tone' is 1..3" in refusal("score", "run")
    save(sheet[["id"]].assign(label=tone.map({True: "Kind", False: "80"})), "s.csv")
    cli("score", "run")
    assert labels().groupby("criterion")["label"].mean().to_dict() == {"tone": 3, "use": 80}


@pytest.mark.usefixtures("_rated")
def test_the_terminal_shows_the_rubric_and_takes_ratings():
    picks = pd.DataFrame(cli_json("label", "run", "--budget", 32)["picks"])[:6]
    typed = {
        "tone": iter(["73", "1.5\n", "2\n"]),
        "use": iter(["101\n100\n", "79\x7f2,5\n", "0\n"]),
    }
    keys = "".join(next(typed[name]) for name in picks["criterion"])
    shown = cli("label", "run", "--terminal", keys=keys).stdout
    assert all(text in shown for text in ("1: rude", "The scale is 1..3", "from 0 to 100"))
    # Once for each answer, and once more after the point has gone back to the rating before.
    assert shown.count("The same response") == 4
    given = picks.merge(labels(), on=["id", "model", "criterion"]).groupby("criterion")["label"]
    assert given.agg(list).to_dict() == {"tone": [3, 1.5, 2], "use": [100, 72.5, 0]}


def test_in_the_terminal_a_half_rating_does_not_spill_into_the_next_row():
    verdicts = save(ROWS[["task", "id", "model"]].assign(judge="j", verdict=[2, 5] * 8), "v.csv")
    inputs = save(ROWS, "a.jsonl"), "--verdicts", verdicts, "--scale", "1..5"
    cli("score", *inputs, *QUICK, "--out", "run")
    cli("label", "run", "--budget", 3, "--terminal", "--rater", "ann", keys="3.5\n3")
    assert sorted(labels()["label"]) == [3, 3.5]
    cli("label", "run", "--budget", 2, "--terminal", "--rater", "bo", "--overlap", 1, keys="55")
    (widest,) = cli_json("label", "run", "--budget", 1, "--rater", "final")["picks"]
    assert 3 in labels().merge(pd.DataFrame([widest])[["id", "model"]])["label"].tolist()


def test_ratings_are_picked_by_whole_answers_with_their_true_chances():
    rows = pd.concat(ROWS.assign(criterion=name) for name in "ab").reset_index(drop=True)
    rows.loc[rows["id"] == "000", "response"] = "The same from both models."
    keys = rows[["task", "id", "model", "criterion"]]
    tables = keys.assign(judge="j", verdict=3), keys[1:4].assign(label=2), rows
    vote_table = arrange(*tables, Rating((1, 5)))
    answer, rng = rows.groupby(["id", "model"]).ngroup(), np.random.default_rng(0)
    answer = vote_table.keys.merge(keys.assign(answer=answer))["answer"].to_numpy()
    votes, stands_for = vote_table.votes, np.zeros(len(rows))
    for _ in range(600):
        picked, chance = pick(votes, answer, 9, np.ones(len(rows), bool), None, rng)
        assert len(set(votes.text[picked])) == 9
        assert np.count_nonzero(np.diff(answer[picked])) <= 7
        stands_for[votes.text[picked]] += 1 / chance / 600
    assert not stands_for[votes.text[votes.labelled]].any()
    assert stands_for[votes.text[~votes.labelled]] == pytest.approx(1, abs=0.25)
