"""Runs of checklists: judging each criterion, storing, and labelling."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import ensemble_eval as ee
from ensemble_eval.calibration.label_design import in_two_stages
from ensemble_eval.judges.protocol import Verdict
from ensemble_eval.labels.log import current
from ensemble_eval.labels.log import picks as asked
from ensemble_eval.labels.page.content import round_data
from ensemble_eval.store import Run
from tests.llm.fake_server import FakeServer, says
from tests.readers.helpers import quietly
from tests.run.plugins import Contains, log
from tests.run.support import QUICK, calls, cli, cli_json, raw_scores, refusal, save, warned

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
    document = cli_json("score", new, *MARKER, "--add", "--out", "run", "--dry-run")
    assert document["work"][0]["calls"] == 36  # the new model repeats another's answers
    labels = save(verdicts.drop(columns="judge").rename(columns={"verdict": "label"}), "l.csv")
    document = cli_json("score", "answers.csv", *MARKER, "--labels", labels, "--dry-run")
    assert document["work"][0]["calls"] == 36
    assert warned(document, "must list every criterion")
    save(pd.concat([plain, plain[:1].assign(id=99)]), "answers.csv")
    assert "no criterion is listed for id '99'" in " ".join(refusal("score", *inputs).split())


def test_a_weight_beside_answers_counts_only_when_it_is_named():
    rows = {"id": [*"abc"], "response": ["1", "2", "3"], "reference": "1", "weight": [8, 1, 1]}
    with pytest.warns(ee.EnsembleEvalWarning, match="--columns weight=weight"):
        unnamed = ee.read_answers(save(pd.DataFrame(rows), "a.csv"))
    for answers in (unnamed, ee.read_answers("a.csv", "weight=")):
        assert "question_weight" not in answers
    verdicts = ee.judge(ee.read_answers("a.csv", "weight=weight"), [Contains()])
    assert verdicts["weight"].tolist() == [8, 1, 1]
    document = cli_json("score", "--verdicts", save(verdicts, "v.csv"), *QUICK)
    assert raw_scores(document) == {"model": pytest.approx(0.8)}


def test_people_label_single_criteria_and_read_each_answer_once():
    ee.judge(listed(12), [Marker()], out="run")
    picks = pd.DataFrame(cli_json("label", "run", "--budget", 12)["picks"])
    sheet = pd.read_csv("run/to-label-1.csv")
    assert sheet["criterion"].tolist() == picks["criterion"].tolist()
    answers = picks.groupby(["id", "model"]).ngroups
    assert (sheet["reading"] == "new response").sum() == answers < len(sheet) == 12
    assert (sheet["kind"].str.startswith("fault") == (sheet["criterion"] == "Rude.")).all()
    sheet.assign(label=["half"] * 4 + [""] * 8).to_csv("run/to-label-1.csv", index=False)

    shown = cli("label", "run", "--terminal", keys="0.5h" + "yn" * 4).stdout
    rest = picks[4:]
    assert shown.count("\nResponse\n") == rest.groupby(["id", "model"]).ngroups
    assert all(criterion in shown for criterion in rest["criterion"])
    run = Run.open("run")
    with closing(run.database):
        stored = picks.merge(current(run), on=["id", "model", "criterion"])
        page = round_data(run, asked(run), "", served=False)
    assert stored["label"].tolist() == [0.5] * 5 + [1, 0, 1, 0, 1, 0, 1]
    assert stored["probability_y"].between(0, 1, "right").all()
    assert len(page["texts"]) == answers
    assert [page["asks"][item["ask"]]["text"] for item in page["items"]] == [*sheet["criterion"]]
    assert {choice["value"] for choice in page["asks"][0]["choices"]} == {0, 0.5, 1}


def test_picks_go_by_weight_and_their_chances_leave_no_bias():
    rng = np.random.default_rng(0)
    answer = np.repeat(np.arange(40), rng.integers(1, 12, 40))
    weight = rng.choice([1.0, 8.0], len(answer))
    draws, totals, times, read = 1000, np.zeros(len(answer)), np.zeros(len(answer)), 0
    for _ in range(draws):
        rows, chance = in_two_stages(weight, answer, 24, np.arange(40) % 2, weight, rng)
        assert len(set(rows)) == 24
        assert len(set(answer[rows])) == 1 + np.count_nonzero(np.diff(answer[rows]))
        totals[rows] += 1 / chance / draws
        times[rows] += 1
        read += len(set(answer[rows])) / draws
    assert [totals[weight == size].mean() for size in (1, 8)] == pytest.approx([1, 1], abs=0.05)
    assert times[weight == 8].mean() / times[weight == 1].mean() == pytest.approx(8, rel=0.2)
    assert read < 11


def test_the_report_lists_what_costs_most_and_the_terminal_shows_one_screen():
    table = listed(12)
    table["rubric"][1][0]["criterion"] = table["rubric"][0][0]["criterion"] = "<b>Big</b> 0."
    command = ("score", save(table, "answers.jsonl"), *MARKER, *QUICK, "--baseline", "good")
    assert len(cli(*command, "--out", "run").stdout.splitlines()) <= 24
    page = BeautifulSoup(Path("run/report.html").read_text("utf-8"), "html.parser")
    good, bad = page.select("#losses details")
    first = [cell.get_text() for cell in bad.select("table")[1].select("tbody tr")[0].children]
    assert [text for text in first if text.strip()] == ["Rude.", "16.7", "-2", "33%", "12"]
    assert "<b>Big</b> 0." in good.select("table")[1].select("tbody th")[0].get_text()
    assert "Does worse on 12 questions" in page.select_one("#changes").get_text()
    assert "could not be computed" not in page.get_text()
