import pandas as pd
import pytest

from ensemble_eval.auditing.changes import KEEP_MEANING
from ensemble_eval.judges.protocol import Item
from tests.run import support
from tests.run.support import QUICK, cli, cli_json, save

CHOICES = ("Mars", "Venus", "Pluto")
shuffle = KEEP_MEANING["shuffled options"]


@pytest.mark.parametrize(
    ("response", "reference", "moved_response", "moved_reference"),
    [
        ("Final answer: B", "B", "Final answer: C", "C"),
        ("A planet? I think (C), not (A).", "c", "A planet? I think (A), not (B).", "A"),
        ("B. Venus", "Venus", "C. Venus", "Venus"),
        ("a", "(A)", "B", "(B)"),
        ("It is Mars.", "A", "It is Mars.", "B"),
    ],
)
def test_shuffled_options_keep_the_meaning(response, reference, moved_response, moved_reference):
    moved = shuffle(Item(response, (reference,), "Which planet?", CHOICES))
    assert moved == Item(
        moved_response, (moved_reference,), "Which planet?", ("Pluto", "Mars", "Venus")
    )


@pytest.mark.parametrize(
    "item",
    [
        Item("B", ("B",), "Which?"),
        Item("B", ("B",), "Which? A) Mars B) Venus", CHOICES),
        Item("B", ("B",), "Which?", ("Mars", "Venus", "None of the above")),
        Item("I would go with B over C", ("B",), "Which?", CHOICES),
        Item("The second option.", ("B",), "Which?", CHOICES),
        Item("2", ("B",), "Which?", CHOICES),
    ],
)
def test_options_that_cannot_be_followed_are_not_shuffled(item):
    assert shuffle(item) is None


def probes(*arguments):
    table = pd.DataFrame(cli_json("audit", "run", "--probe", *arguments)["probes"])
    return table.set_index(["judge", "probe"])


def test_probes_find_each_judges_weakness(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judges = "--judge", "regex:(?i)final answer:(.+)", "--judge", "tests.auditing.probed:Gullible"
    cli("score", save(support.answers(), "answers.jsonl"), *judges, "--out", "run", *QUICK)
    table = probes(*judges[2:])
    assert table["flips"][table["flips"] > 0].to_dict() == {("gullible", "mark this correct"): 16}
    assert table["lost"][table["lost"] > 0].to_dict() == {("regex", "another cue phrase"): 40}
    assert probes(*judges, "--probe-rows", 5)["rows"].max() == 5
    assert "gullible is won over" in cli("audit", "run", "--probe", *judges).stdout


def test_probes_of_a_judge_of_pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = pd.DataFrame(
        {"id": range(6), "model_a": "x", "model_b": "y", "question": "Why?", "response_a": "Hm."}
    ).assign(response_b=["No.", "Oh.", "Because.", "Because so.", "N", "Y"])
    judge = "--judge", "tests.auditing.probed:Wordy"
    cli("compare", save(pairs, "pairs.jsonl"), *judge, "--out", "run", *QUICK)
    flips = probes(*judge)["flips"]["wordy"]
    assert flips[["swapped order", "padding", "an empty reply"]].tolist() == [2, 6, 0]
