"""``ensemble-eval example`` copies the guides' inputs, and the demo shows what it claims."""

import re

import pandas as pd

from tests.conftest import ROOT
from tests.run.support import cli, cli_json, refusal

BUNDLED = ROOT / "ensemble_eval" / "example"


def test_it_copies_the_data_and_may_be_repeated(tmp_path):
    cli("example", tmp_path)
    (tmp_path / "rag/labels.csv").unlink()
    cli("example", tmp_path)
    assert (tmp_path / "rag/labels.csv").read_bytes() == (BUNDLED / "rag/labels.csv").read_bytes()
    assert not [*tmp_path.rglob("*.py*")]


def test_it_leaves_a_file_of_the_users_alone(tmp_path):
    mine = tmp_path / "answers.jsonl"
    mine.write_text("mine")
    assert "is not the bundled file" in refusal("example", tmp_path)
    assert [*tmp_path.iterdir()] == [mine] and mine.read_text() == "mine"


def test_the_demos_regex_ranks_wrongly_and_the_correction_does_not(tmp_path):
    answers = pd.read_json(BUNDLED / "demo/answers.jsonl", lines=True)
    for row in answers.to_dict("records"):
        stated = re.search("Final answer: (.+)", row["response"])
        key = stated and stated[1].strip().rstrip(".").lower()
        assert row["verdict:strict-regex"] == (key in map(str.lower, row["references"]))
    truth = pd.read_csv(BUNDLED / "demo/all-labels.csv").groupby("model")["label"].mean()
    assert answers.groupby("model")["verdict:strict-regex"].mean().idxmin() == truth.idxmax()

    printed = cli_json("score", BUNDLED / "demo/answers.jsonl", "--out", tmp_path / "run")
    found = pd.DataFrame(printed["estimates"]).set_index("model")
    assert [*found["estimate"].sort_values().index] == [*truth.sort_values().index]
    assert truth.between(found["lower"][truth.index], found["upper"][truth.index]).all()
