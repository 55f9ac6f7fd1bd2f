"""A conversation is a row: what judges see, what is stored, and what labels and verdicts follow."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.judges.protocol import PairVerdict, Verdict
from ensemble_eval.labels.log import current
from ensemble_eval.store import Run
from tests.readers.test_conversations import ASKED, CALL, CASES, RESULT, SHAREGPT, WHOLE, chat
from tests.run.support import QUICK, cli_json, raw_scores, save, warned

POLITE = ("--judge", f"{__name__}:Polite")


class Polite:
    name, version = "polite", "1"

    def __init__(self):
        self.seen = []

    def judge(self, items):
        self.seen += items
        return [Verdict(float("fool" not in str(item.messages))) for item in items]

    def compare(self, pairs):
        return [
            PairVerdict("second" if "fool" in str(p.first_messages) else "first") for p in pairs
        ]


def greeted(*greetings, **columns):
    chats = [chat("Hi", greeting, "2+2?", "4") for greeting in greetings]
    return pd.DataFrame({"messages": chats} | columns)


def test_a_judge_sees_it_whole_and_the_run_gives_it_back():
    judge, table = Polite(), pd.DataFrame({"conversations": [WHOLE, chat("Q", "A")]})
    ee.judge(table, [judge], out="run")
    assert [item.messages for item in judge.seen] == [WHOLE, chat("Q", "A")]
    assert Run.open("run").rows()["messages"].tolist() == [WHOLE, chat("Q", "A")]


def test_a_changed_turn_is_judged_again_and_loses_its_label():
    judge = Polite()
    ee.judge(greeted("Hello", "Hey", id=["a", "b"], label=[1, 1]), [judge], out="run")
    verdicts = ee.judge(greeted("Hello", "Go, fool", id=["a", "b"]), [judge], out="run")
    assert (len(judge.seen), verdicts["verdict"].tolist()) == (3, [1, 0])
    assert current(Run.open("run"))["id"].tolist() == ["a"]


def test_a_plain_row_keeps_its_label_and_verdicts_as_a_chat():
    shutil.copytree(Path(__file__).parents[1] / "project" / "release-2" / "scores", "run")
    before = Run.open("run")
    index, labels = before.index(), current(before)
    table = before.rows().drop(columns="answer_type")
    table["messages"] = list(map(chat, table.pop("question"), table.pop("response")))
    ee.judge(table, ["regex"], out="run")
    pd.testing.assert_frame_equal(Run.open("run").index(), index)
    pd.testing.assert_frame_equal(current(Run.open("run")), labels)


def test_the_free_judges_grade_the_last_answer_and_abstain_on_a_call():
    chats = [
        chat("2+2?", "Final answer: 4", "Thanks, or is it 5?"),
        chat("2+2?", "Final answer: 5", "Final answer: 4"),
        [ASKED, CALL, RESULT | {"content": "Final answer: 4"}],
        [*chat("Hi", "Final answer: 5", "2+2?"), CALL],
    ]
    verdicts = ee.judge(pd.DataFrame({"messages": chats, "references": "4"}))
    for _, own in verdicts.groupby("judge"):
        assert own["verdict"].round().fillna(-1).tolist() == [1, 0, -1, -1]


def test_a_grader_reads_other_forms():
    grader = ee.Grader(["regex"])
    thanked = [*SHAREGPT, {"from": "human", "value": "Final answer: No"}]
    assert [grader(thanked, "Yes"), grader(thanked, "No"), grader(SHAREGPT[:3], "-3")] == [1, 0, 0]


def test_the_same_last_words_share_no_label():
    table = greeted("Hello", "Go, fool", "Hello", id="1", model=["x", "y", "z"])
    labels = pd.DataFrame({"id": ["1"], "model": ["x"], "label": [1]})
    result = ee.calibrate(ee.judge(table, [Polite()]), labels, answers=table, method="raw")
    assert result.estimates.set_index("model")["labels"].to_dict() == {"x": 1, "y": 0, "z": 1}


@pytest.mark.parametrize("paired", [True, False])
def test_a_battle_that_ends_alike_is_no_tie(paired):
    path = CASES / "battle-of-two-turns.jsonl"
    if not paired:
        path = save(greeted("Hello", "Go away, fool", model=["x", "y"]), "chats.jsonl")
    cli_json("compare", path, *POLITE, *QUICK, "--out", "run")
    assert ee.calibrate_pairs("run", method="raw").estimates["estimate"].tolist() == [1]
    pairs = Run.open("run").rows()
    assert ee.judge_pairs(pairs, [Polite()])["verdict"].tolist() == ["a", "a"]


def test_only_the_whole_conversation_proves_what_a_label_is_about():
    def score(table, labels):
        path = save(table, "chats.jsonl")
        return cli_json("score", path, *POLITE, *QUICK, "--labels", labels, "--out", "run")

    first, second = (greeted("Hello", other, id=["a", "b"]) for other in ("Hey", "Go, fool"))
    ends = save(first[["id"]].assign(response="4", label=1), "ends.csv")
    score(first, ends)
    assert warned(score(second, ends), "1 label not used", "'b'")
    assert warned(score(second, save(first.assign(label=1), "old.csv")), "1 label not used", "'b'")
    assert current(Run.open("run"))["id"].tolist() == ["a"]
    score(second, save(second.assign(label=[1, 0]), "new.csv"))
    assert current(Run.open("run"))["label"].tolist() == [1, 0]


def test_an_environments_reward_scores_with_no_option():
    path = save(greeted("Hello", "Hey", id=["a", "b"], reward=[1, 0]), "chats.jsonl")
    document = cli_json("score", path, *QUICK)
    assert (document["judges"], raw_scores(document)) == (["reward"], {"model": 0.5})


def test_a_score_says_that_it_leaves_out_the_calls():
    table = pd.DataFrame({"messages": [chat("2+2?", "4"), [ASKED, CALL]], "references": "4"})
    document = cli_json("score", save(table, "chats.jsonl"), "--judge", "regex", *QUICK)
    assert warned(document, "abstain on 1 row", "tool call")
