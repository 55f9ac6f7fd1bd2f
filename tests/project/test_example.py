"""``ensemble-eval example`` copies the guides' inputs, and overwrites nothing."""

from tests.conftest import ROOT
from tests.run.support import cli, refusal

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
