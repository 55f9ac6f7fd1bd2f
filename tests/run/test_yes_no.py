"""Yes/no criteria and failure modes, from the flags to the gates."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensemble_eval as ee
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judging.panel_files import read_panel, write_panel
from ensemble_eval.readers import values, yes_no
from ensemble_eval.readers.rubric import Rubric
from tests.llm.fake_server import FakeServer, says
from tests.run.support import PLUGINS, QUICK, calls, cli, cli_json, refusal, save, warned

RATER = ("--judge", f"{PLUGINS}:Rater")
RUDE, SOLVED = ("--failure", "rude=Is it rude?"), ("--criterion", "solved=Is it solved?")
PASS, FAILURE = {"question": "Is it?"}, {"question": "Is it?", "failure": True}


def replies(questions=40, **models):
    """A model with the value n is rude in its first n replies, and solves every other request."""
    rows = [
        {
            "id": number,
            "model": model,
            "question": f"Request {number}",
            "response": json.dumps(
                {"rude": int(number < rude), "solved": number % 2, "tone": 3, "by": model}
            ),
        }
        for model, rude in (models or {"calm": 4, "gruff": 24}).items()
        for number in range(questions)
    ]
    return pd.DataFrame(rows)


def judged(table, name="rude"):
    said = [json.loads(response)[name] for response in table["response"]]
    return table.assign(**{"verdict:mine": said})


def rates(document):
    return {(row["criterion"], row["model"]): row["raw"] for row in document["estimates"]}


def simulated(seed=0):
    """Two models on two criteria over three weeks. The last week is worse on ``x``."""
    random = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product(
        [range(240), [*"ab"], [*"xy"]], names=["id", "model", "criterion"]
    )
    rows = rows.to_frame(index=False).assign(week=lambda t: t["id"] % 3)
    worse = 0.25 * (rows["model"] == "b") + 0.5 * (rows["week"] == 2) * (rows["criterion"] == "x")
    good = random.random(len(rows)) < 0.93 - worse
    vote = np.where(good ^ (random.random(len(rows)) < 0.05), 0.875, 0.125)
    return rows.assign(judge="j", verdict=vote), rows.assign(label=1.0 * good)[rows["id"] < 60]


def turned(table, column):
    return table.assign(
        **{column: table[column].mask(table["criterion"] == "x", 1 - table[column])}
    )


def assert_mirrored(ours, theirs, total, *prefixes):
    x = (ours["criterion"] == "x").to_numpy()
    assert ours.select_dtypes("str").equals(theirs.select_dtypes("str"))
    for prefix in prefixes:
        names = [prefix.rstrip("_") or "estimate", f"{prefix}lower", f"{prefix}upper"]
        expected = theirs[names].to_numpy(copy=True)
        expected[x] = total - expected[x][:, [0, 2, 1]]
        np.testing.assert_allclose(ours[names], expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")
@pytest.mark.parametrize(
    ("other", "options"),
    [
        (PASS, {"method": "anchored"}),
        (PASS, {"method": "raw", "by": "week"}),
        (PASS, {"over": "week"}),
        ((0, 1), {"method": "ppi"}),
    ],
)
def test_a_failure_mode_is_the_mirror_of_its_criterion(other, options):
    verdicts, labels = simulated()
    options |= {"average_criteria": True}
    passes = ee.calibrate(verdicts, labels, scale={"x": PASS, "y": other}, **options)
    verdicts, labels = turned(verdicts, "verdict"), turned(labels, "label")
    fails = ee.calibrate(verdicts, labels, scale={"x": FAILURE, "y": other}, **options)

    assert_mirrored(fails.estimates, passes.estimates, 1, "", "raw_")
    assert_mirrored(fails.ranks, passes.ranks, 1, "")
    assert_mirrored(fails.differences, passes.differences, 0, "")
    same = ["probability_a_better", "clear"]
    assert fails.differences[same].equals(passes.differences[same])
    assert fails.ranks["model"].tolist() == ["a", "b"] * 3
    assert turned(fails.answers, "label")["label"].equals(passes.answers["label"])
    assert "x" not in set(fails.shares["criterion"])
    if "by" in options:
        assert_mirrored(fails.slices, passes.slices, 1, "")
    if "over" in options:
        assert_mirrored(fails.trend, passes.trend, 1, "")
        assert_mirrored(fails.trend, passes.trend, 0, "change_")
        np.testing.assert_allclose(fails.trend["headroom"], passes.trend["headroom"])
        assert set(fails.trend.query("alarm")["criterion"]) == {"x", "average"}


def test_the_average_of_failure_modes_is_a_failure_rate():
    verdicts, _ = simulated()
    scale = {"x": FAILURE, "y": FAILURE}
    result = ee.calibrate(verdicts, method="raw", scale=scale, average_criteria=True)
    figures = result.estimates.pivot(index="model", columns="criterion", values="estimate")
    np.testing.assert_allclose(figures["average"], figures[["x", "y"]].mean(axis=1), atol=1e-6)
    assert result.ranks.query("criterion == 'average'")["model"].tolist() == ["b", "a"]
    assert set(result.scales["yes"]) == {"failure"}


def test_a_run_keeps_its_questions_and_asks_only_a_changed_one_again():
    data, more = save(replies(), "a.jsonl"), save(replies(mild=8), "b.jsonl")
    document = cli_json("score", data, *RUDE, *SOLVED, *RATER, *QUICK, "--out", "run")
    assert rates(document)["rude", "gruff"] == pytest.approx(0.6)
    assert rates(document)["solved", "gruff"] == pytest.approx(0.5)
    assert rates(cli_json("score", "run")) == rates(document)
    asked = len(calls())

    changed = ("--failure", "rude=Is it curt?")
    assert "another question" in refusal("score", "run", *changed)
    cli("score", "run", *changed, *RATER)
    assert len(calls()) == asked / 2
    added = cli_json("score", more, "--add", "--out", "run", *RATER)
    assert [row["model"] for row in added["ranks"][:3]] == ["calm", "mild", "gruff"]

    assert "both a failure mode and a criterion" in refusal("score", "run", "--criterion", "rude=?")
    assert "holds yes/no criteria" in refusal("score", "run", "--scale", "tone=1..5")
    assert "has no rows for" in refusal("score", "run", "--failure", "slow=Is it slow?")


def test_the_report_speaks_of_failure_rates():
    table = judged(replies()).assign(label=[0] + [None] * 79)
    output = cli("score", save(table, "a.csv"), *RUDE, *QUICK, "--out", "run", "--baseline", "calm")
    said = " ".join(output.stdout.split())
    assert "calm beats gruff" in said
    assert "Failure rate: lower is better" in said and "+0.500" in said
    assert "failure rate for rude is 50.0 points" in Path("run/report.html").read_text()
    assert "gruff newly fails 20 questions and newly passes 0" in Path("run/summary.md").read_text()
    page = Path("run/report.html").read_text()
    assert "all judges see a failure that is not there" in page
    assert "mean rating" not in page.lower()
    assert "calm leads" in cli("score", "run").stdout


@pytest.mark.parametrize(
    ("gate", "more"),
    [(("--fail-if-worse",), ("--scale", "tone=1..5")), (("--fail-unless-within", "0.1"), ())],
)
def test_the_gates_shut_on_more_failures(gate, more):
    command = ("score", save(replies(), "a.jsonl"), *RUDE, *more, *RATER, *QUICK, *gate, "--json")
    cli(*command, "--baseline", "gruff")
    shut = json.loads(cli(*command, "--baseline", "calm", status=1).stdout)
    (gap,) = (row for row in shut["baseline"] if row["criterion"] == "rude")
    assert gap["worse"]
    assert 0 < gap["lower"] < gap["estimate"] == pytest.approx(0.5)


def test_missing_rows_count_as_failures():
    table = judged(replies(200, old=0, new=0))
    gate = (*RUDE, *QUICK, "--baseline", "old", "--fail-unless-within", "0.1")
    cli("score", save(table[:-2], "a.csv"), *gate)
    said = cli("score", save(table[:-50], "a.csv"), *gate, status=1).stderr
    assert "At worst its gap is +0.250" in said


def test_labels_shut_the_gate_on_failures_that_the_judge_misses():
    table = replies(100, old=5, new=60)
    table = judged(table).rename(columns={"verdict:mine": "label"})
    table["verdict:mine"] = 1 * (table["id"] < 5)
    gate = (*RUDE, "--method", "ppi", "--baseline", "old", "--fail-if-worse", "--json")
    (gap,) = json.loads(cli("score", save(table, "a.csv"), *gate, status=1).stdout)["baseline"]
    assert gap["basis"] == "labels"
    assert 0 < gap["lower"] < gap["estimate"] == pytest.approx(0.55)


@pytest.mark.parametrize(("last", "status"), [(60, 1), (0, 0)])
def test_a_trend_reports_a_rise_in_failures(last, status):
    weeks = [
        judged(replies(100, bot=rude)).assign(week=week, id=lambda t, w=week: t["id"] + 100 * w)
        for week, rude in enumerate([20, 20, last])
    ]
    options = (*RUDE, *QUICK, "--over", "week", "--fail-if-worse", "--out", "run")
    output = cli("score", save(pd.concat(weeks), "a.csv"), *options, status=status)
    assert ("the failure rate rose in week 2" in output.stdout) == bool(status)
    assert f"{last} new failures" in Path("run/report.html").read_text()


def test_labellers_are_asked_the_question():
    cli("score", save(replies(), "a.jsonl"), *RUDE, *RATER, *QUICK, "--out", "run")
    output = cli("label", "run", "--budget", 2, "--terminal", keys="yy")
    assert "Is it rude?" in output.stdout
    assert ee.calibrate("run").answers["label"].dropna().tolist() == [1, 1]


@pytest.mark.parametrize(
    "words", [("yes", "no"), ("TRUE", "false"), ("fail", "pass"), ("failed", "passed"), (1, 0)]
)
def test_words_for_a_failure(words):
    table = pd.DataFrame({"id": [1, 2], "judge": "j", "verdict": words, "label": words})
    path, scale = save(table, "a.csv"), {"rude": FAILURE}
    assert ee.read_verdicts(path, scale=scale)["verdict"].tolist() == [1, 0]
    assert ee.read_labels(path, scale=scale)["label"].tolist() == [1, 0]


@given(
    st.sampled_from([*values._GRADES, "not correct", "0.25", "80%", "n/a"]) | st.text(max_size=6)
)
def test_no_word_of_praise_is_read_as_a_failure(word):
    failure = Criterion("x", 0, 1, yes="failure")
    try:
        number = yes_no.answer(values.folded(word), failure)
    except ValueError:
        return
    if word in ("pass", "passed", "correct", "good", "right", "✓", "👍"):
        assert number == 0
    if word in ("fail", "wrong", "bad", "incorrect", "not correct", "✗", "👎"):
        assert number == 1


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({}, RUDE, "add an LLM judge"),
        ({"references": "x"}, (*RUDE, "--judge", "regex"), "regex cannot answer"),
        ({"verdict:mine": "correct"}, RUDE, "where the failure occurred"),
        ({"verdict:passed": 1}, RUDE, "has 1 for a good answer"),
        ({"verdict:mine": 3}, SOLVED, "a probability"),
        ({"verdict:mine": 1}, (*RUDE, *SOLVED), "which of"),
        ({"verdict:rude": 1, "label": 1}, (*RUDE, *SOLVED), "which of"),
        ({}, (*RUDE, "--criterion", "Rude=Is it?"), "is both"),
        ({}, (*RUDE, "--scale", "rude=1..5"), "is both"),
        ({}, (*RUDE, "--failure", "rude=Is it curt?"), "two questions"),
        ({}, ("--criterion", "Is it solved?"), "a short name and a question"),
    ],
)
def test_refusals(columns, options, words):
    said = refusal("score", save(replies(4).assign(**columns), "a.csv"), *options, *QUICK)
    assert words in " ".join(said.split())


def test_a_folder_of_right_and_wrong_is_refused():
    data = save(judged(replies()), "a.csv")
    cli("score", data, *QUICK, "--out", "run")
    assert "holds right and wrong" in refusal("score", data, *RUDE, "--out", "run")


def test_the_free_judges_do_not_vote_on_a_question_among_ratings():
    table, scale = replies(4).assign(references="x"), {"rude": FAILURE, "tone": (1, 5)}
    verdicts = ee.judge(table, ["regex", RATER[1]], scale=scale)
    assert set(verdicts.query("judge == 'regex'")["criterion"]) == {"tone"}
    with pytest.raises(ee.InputError, match="No judge can answer 'rude'"):
        ee.judge(table, ["regex"], scale=scale)


def test_labels_alone_get_a_warning():
    table = judged(replies()).rename(columns={"verdict:mine": "label"})
    document = cli_json("score", save(table, "a.csv"), *RUDE, "--method", "ppi")
    assert [row["estimate"] for row in document["estimates"]] == pytest.approx([0.1, 0.6])
    assert warned(document, "No judge can answer", "add an LLM judge")


def test_a_tools_metric_votes_only_on_the_criterion_of_its_name():
    columns = {"verdict:promptfoo:rude": [1, 1, 1, 0], "verdict:promptfoo:fluent": 1}
    table = save(replies(4, bot=0).assign(**columns), "a.csv")
    document = cli_json("score", table, *RUDE, *QUICK)
    assert len(document["judges"]) == 1
    assert rates(document) == {("rude", "bot"): 0.25}


def test_a_panel_file_states_questions():
    rubric = Rubric.of({"rude": FAILURE, "solved": PASS, "tone": (1, 5)})
    assert read_panel(write_panel("panel.toml", [], rubric=rubric)).rubric == rubric


def test_a_labelled_criterion_is_not_dropped():
    data, rest = save(replies(4), "a.jsonl"), (*RATER, *QUICK, "--out", "run")
    labels = save(pd.DataFrame({"id": [0], "model": "calm", "label": 1}), "labels.csv")
    cli("score", data, *RUDE, "--labels", labels, *rest)
    assert "holds labels of 'rude'" in refusal("score", data, *SOLVED, *rest)
    reworded = cli_json("score", data, "--failure", "rude=Is it curt?", *rest)
    assert warned(reworded, "answered 'Is it rude?'")


def test_a_cascade_sends_on_what_it_takes_for_failures():
    Path("panel.toml").write_text(
        f'[[judge]]\nspec = "{RATER[1]}"\n[[judge]]\nspec = "{RATER[1]}"\nname = "dear"\n'
        '[[stage]]\njudges = ["rater"]\ndoubtful = [0.0, 0.5]\n[[stage]]\njudges = ["dear"]\n'
    )
    data = save(replies(10, bot=3), "a.jsonl")
    document = cli_json("score", data, *RUDE, "--panel", "panel.toml", *QUICK)
    assert [work["calls"] for work in document["work"]] == [10, 3]
    assert {row["judge"]: row["votes"] for row in document["judge_scores"]}["dear"] == 3


def test_each_row_is_asked_its_own_question():
    questions = ["Was the hotel booked?", "Was the {flight} booked?"]
    rows = pd.DataFrame({"id": [1, 2], "response": "Goodbye.", "criterion": questions})
    options = ("--criterion", "met={criterion}", *QUICK, "--out", "run")

    def script(call):
        return says("Yes" if "hotel" in json.dumps(call.body["messages"]) else "No")

    with closing(FakeServer(script)) as server:
        judge = ("--judge", server.spec)
        document = cli_json("score", save(rows, "a.csv"), *options, *judge)
        assert rates(document) == {("met", "model"): 0.5}
        cli("label", "run", "--budget", 2, "--sheet", "sheet.html")
        assert all(question in Path("sheet.html").read_text() for question in questions)

        rows["criterion"] = [questions[0], "Was another hotel found?"]
        document = cli_json("score", save(rows, "a.csv"), *options, *judge)
        assert rates(document) == {("met", "model"): 1}
        assert document["work"][0]["calls"] == 1

        other = cli_json("score", "a.csv", *SOLVED, *QUICK, *judge, "--out", "other")
        assert warned(other, 'met="{criterion}"')
        bare = save(rows.drop(columns="criterion"), "b.csv")
        assert "no column holds those" in refusal("score", bare, *options, *judge)


def test_a_chosen_metric_answers_the_only_question(cases_dir):
    log, scale = cases_dir / "logs" / "deepeval.json", {"solved": PASS}
    metric = ee.read_verdicts(log, scale=(0, 1))["judge"][0].partition(":")[2]
    chosen = ee.read_verdicts(log, {"verdict": metric}, scale=scale)
    assert set(chosen["criterion"]) == {"solved"}
