"""Runs of checklists: judging each criterion, storing, and labelling."""

import re
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.judges.protocol import Verdict
from tests.llm.fake_server import FakeServer, says
from tests.readers.helpers import quietly
from tests.run.plugins import log
from tests.run.support import QUICK, calls, cli_json, raw_scores, refusal, save, warned

MARKER = ("--judge", f"{__name__}:Marker")
MET = ("not to ride", "worn pads", "would not help")


class Marker:
    """A criterion is met where the response repeats it."""

    name, version = "marker", "1"

    def judge(self, items):
        log(self.name, *(item.criterion.text for item in items))
        return [Verdict(float(item.criterion.text in item.response)) for item in items]


def listed(questions=6):
    """``good`` scores 3/4 on every question, and ``bad`` (1 - 2)/4 on every third and else 1/4."""
    rows = []
    for number in range(questions):
        weights = {f"Big {number}.": 3, f"Small {number}.": 1, "Rude.": -2}
        rubric = [
            {
                "criterion": text,
                "weight": weight,
                "tags": [f"axis:{'fault' if weight < 0 else 'fact'}"],
            }
            for text, weight in weights.items()
        ]
        said = {"good": f"Big {number}.", "bad": f"Small {number}." + " Rude." * (number % 3 == 0)}
        rows += [
            {
                "id": number,
                "model": model,
                "question": f"Q{number}",
                "response": text,
                "rubric": rubric,
            }
            for model, text in said.items()
        ]
    return pd.DataFrame(rows)


SCORES = {"good": pytest.approx(3 / 4), "bad": pytest.approx(1 / 12)}


def criterion_in(call):
    return re.search("<criterion>(.*)</criterion>", call.body["messages"][-1]["content"])[1]


def test_an_llm_judge_marks_each_criterion_after_the_shared_part(cases_dir):
    path = cases_dir / "checklists" / "rubric-on-each-row.jsonl"
    answers = ee.read_answers(path)
    assert answers["rubric"].map(len).tolist() == [4, 3]

    def script(call):
        return says("Yes" if any(part in criterion_in(call) for part in MET) else "No")

    with closing(FakeServer(script)) as server:
        forecast = cli_json("score", path, "--judge", server.spec, "--dry-run")
        assert (forecast["work"][0]["calls"], server.calls) == (7, [])
        document = cli_json("score", path, "--judge", server.spec, *QUICK, "--out", "run")
    assert raw_scores(document) == {"model": pytest.approx((12 / 15 - 5 / 15) / 2)}
    prompts = {call.body["messages"][-1]["content"] for call in server.calls}
    starts = {prompt.partition("<criterion>")[0] for prompt in prompts}
    assert (len(prompts), len(starts)) == (7, 2)
    assert any("How long did it rise?" in start and "more salt" in start for start in starts)


def test_the_cap_counts_every_call_and_an_answer_is_judged_in_one_go():
    save(listed(), "answers.jsonl")
    with closing(FakeServer(lambda _: says("Yes"))) as server:
        options = "price_input = 10\nprice_output = 10\nconcurrency = 1"
        Path("panel.toml").write_text(f'[[judge]]\nspec = "{server.spec}"\n{options}')
        command = ("score", "answers.jsonl", "--panel", "panel.toml", *QUICK, "--out", "run")
        (work,) = cli_json(*command, "--max-cost", 0.03)["work"]
        assert 3 < work["calls"] == len(server.calls) == 36 - work["left"] < 36
        assert work["cost"] <= 0.03
        responses = pd.Series([call.response for call in server.calls])
        assert (responses != responses.shift()).sum() == responses.nunique()
        assert cli_json(*command, "--dry-run")["work"][0]["calls"] == work["left"]


def test_the_free_judges_are_turned_down():
    save(listed(), "answers.jsonl")
    assert "add an LLM judge" in " ".join(refusal("score", "answers.jsonl").split())
    assert "regex cannot mark" in refusal("score", "answers.jsonl", "--judge", "regex")


def test_python_goes_from_answers_to_slices():
    answers = ee.read_answers(save(listed(), "answers.jsonl"))
    verdicts = ee.judge(answers, [Marker()])
    result = quietly(lambda: ee.calibrate(verdicts, method="raw", by="axis", answers=answers))
    assert result.estimates.set_index("model")["raw"].to_dict() == SCORES
    facts = result.slices.query("axis == 'fact'").set_index("model")["raw"]
    assert facts.to_dict() == pytest.approx({"good": 0.75, "bad": 0.25})


def test_verdicts_and_labels_follow_the_criterion_and_not_its_weight():
    table = listed()
    labels = pd.DataFrame(
        {"id": 0, "model": "good", "criterion": ["Big 0.", "Rude."], "label": 0.5}
    )
    command = ("score", "answers.jsonl", *MARKER, *QUICK, "--out", "run")
    save(table, "answers.jsonl")
    assert raw_scores(cli_json(*command, "--labels", save(labels, "labels.csv"))) == SCORES
    assert len(calls()) == 36
    for rubric in table["rubric"]:
        rubric[1]["weight"], rubric[2]["criterion"] = 3, "Rude!"
    save(table.assign(model=table["model"] + "-2"), "answers.jsonl")
    document = cli_json(*command)
    assert set(calls()) == {"Rude!"}
    assert raw_scores(document) == pytest.approx({"good-2": 0.5, "bad-2": 0.5})
    assert sum(row["labels"] for row in document["estimates"]) == 1
    assert warned(document, "1 stored label not used")


def test_answers_get_their_criteria_from_the_verdicts_the_run_or_the_labels():
    table = listed()
    verdicts = ee.judge(table, [Marker()])[
        ["id", "model", "criterion", "weight", "judge", "verdict"]
    ]
    plain = table.drop(columns="rubric")
    inputs = (
        save(plain, "answers.csv"),
        "--verdicts",
        save(verdicts.assign(judge="old"), "verdicts.csv"),
    )
    assert raw_scores(cli_json("score", *inputs, *QUICK, "--out", "run")) == SCORES
    new = save(plain.query("model == 'good'").assign(model="new"), "new.csv")
    document = cli_json("score", new, *MARKER, "--add", "--out", "run")
    assert raw_scores(document)["new"] == SCORES["good"]
    labels = save(verdicts.drop(columns="judge").rename(columns={"verdict": "label"}), "l.csv")
    document = cli_json("score", "answers.csv", *MARKER, "--labels", labels, *QUICK)
    assert raw_scores(document) == SCORES
    assert warned(document, "must list every criterion")
    save(pd.concat([plain, plain[:1].assign(id=99)]), "answers.csv")
    assert "no criterion is listed for id '99'" in " ".join(refusal("score", *inputs).split())


def test_a_weight_beside_answers_counts_only_when_it_is_named():
    rows = {"id": [*"abc"], "response": ["1", "2", "3"], "reference": "1", "weight": [8, 1, 1]}
    command = ("score", save(pd.DataFrame(rows), "a.csv"), "--judge", "regex", *QUICK)
    document = cli_json(*command)
    assert raw_scores(document) == {"model": pytest.approx(1 / 3)}
    assert warned(document, "--columns weight=weight")
    assert not warned(cli_json(*command, "--columns", "weight="), "weight")
    assert raw_scores(cli_json(*command, "--columns", "weight=weight")) == {
        "model": pytest.approx(0.8)
    }
    verdicts = ee.judge(ee.read_answers("a.csv", "weight=weight"), ["regex"])
    assert verdicts["weight"].tolist() == [8, 1, 1]
    document = cli_json("score", "--verdicts", save(verdicts, "v.csv"), *QUICK)
    assert raw_scores(document) == {"model": pytest.approx(0.8)}
