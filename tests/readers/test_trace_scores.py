"""A program's scores of traces are verdicts, people's are labels, and the rest are asked about."""

import re
import shlex
from pathlib import Path

import pytest

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.readers.rubric import Rubric
from tests.readers.helpers import Reading, quietly, write
from tests.readers.spans import call, langfuse, said, user
from tests.run.support import cli_json

MLFLOW = Path(__file__).parent / "traces" / "mlflow.jsonl"


def labels(path, columns=None, scale=None):
    table = quietly(lambda: readers.read_labels(path, columns, scale=scale)).dropna(subset="label")
    return table.filter(["criterion", "rater", "label"]).to_numpy().tolist()


def verdicts(path, columns=None, scale=None):
    table = quietly(lambda: readers.read_verdicts(path, columns, scale=scale))
    return sorted(table.filter(["criterion", "judge", "verdict"]).to_numpy().tolist())


def score(*arguments):
    return cli_json("score", *arguments, "--method", "raw")


def test_mlflows_assessments():
    assert Reading(MLFLOW).rows["references"].tolist() == [[], ["Yes"]]
    assert labels(MLFLOW) == [["ann", 1], ["ann", 1]]
    assert verdicts(MLFLOW, scale="0..1") == [
        ["helpful", "mlflow:helpful", 0],
        ["helpful", "mlflow:helpful", 1],
        ["polite", "mlflow:polite", 0.75],
    ]
    *_, last = readers.stream_answers(MLFLOW, None, Rubric.of("0..1"))
    assert "1 verdict of polite on which the grader failed" in " ".join(last.warnings)


def test_each_rater_and_judge_keeps_their_latest_word(tmp_path):
    trace = langfuse(
        1,
        *[("good", 0, "ANNOTATION", "ann"), ("good", 1, "ANNOTATION", "ann")],
        *[("good", 0, "ANNOTATION", "bo"), ("good", 0.75, "EVAL")],
    )
    trace["scores"][1]["timestamp"] = "2026-03-05T10:00:00Z"
    trace["scores"][3]["comment"] = "It is kind."
    reading = Reading(path := write(tmp_path / "trace.json", trace))
    assert labels(path) == [["ann", 1], ["bo", 0]]
    assert reading.verdicts[["verdict", "reasoning"]].to_numpy().tolist() == [[0.75, "It is kind."]]
    assert "It is kind." not in reading.rows.to_json()
    assert "Read 1 answer " in reading.notes


def test_scores_that_clash_or_have_no_trace_are_named(tmp_path):
    write(tmp_path / "a.json", langfuse(1, ("good", 0, "EVAL"), ("good", 1, "EVAL")))
    stray = {"traceId": "t9", "dataType": "NUMERIC", "source": "EVAL", "name": "good", "value": 1}
    write(tmp_path / "b.json", {"data": [stray]})
    reading = Reading(tmp_path)
    assert reading.verdicts is None
    assert "in 1 trace ('t1'), scores of one name by one scorer differ" in reading.warnings
    assert "the scores of 1 trace whose spans are in no file" in reading.warnings


@pytest.mark.parametrize("names", [["thumbs"], ["thumbs, up", "it's fine"]])
def test_every_option_that_the_question_suggests_works(tmp_path, names):
    traces = [
        langfuse(n, ("good", 1, "EVAL"), *((name, n % 2, "API") for name in names))
        for n in range(4)
    ]
    path = write(tmp_path / "traces.jsonl", traces)
    with pytest.raises(InputError, match="does not say who gave") as refusal:
        readers.read_answers(path)
    cures = re.findall(r"add (--columns .*?)(?:\. |$)", str(refusal.value))
    people, program, neither = map(shlex.split, cures)
    assert sum(row["labels"] for row in score(path, *people)["estimates"]) == 4 * len(names)
    judges = [{judge for judge, _ in verdicts(path, cure[1])} for cure in (program, neither)]
    assert judges == [{f"langfuse:{name}" for name in ["good", *names]}, {"langfuse:good"}]


def test_peoples_scores_of_several_names_are_never_merged(tmp_path):
    trace = langfuse(1, ("kind", 1, "ANNOTATION"), ("brief", 0, "ANNOTATION"))
    path = write(tmp_path / "trace.json", trace)
    with pytest.raises(InputError, match=r"--scale 0\.\.1.*--columns label=brief"):
        labels(path)
    assert labels(path, "label=brief") == [["", 0]]
    assert labels(path, scale="0..1") == [["brief", "", 0], ["kind", "", 1]]


def test_a_score_votes_only_on_what_it_measures(tmp_path):
    scores = [("toxicity", 0.25, "EVAL"), ("stars", 4, "EVAL"), ("mood", "calm", "EVAL")]
    reading = Reading(path := write(tmp_path / "trace.json", langfuse(1, *scores)))
    assert reading.verdicts is None and reading.rows["score:mood"][0] == "calm"
    assert "--scale stars=1..5" in reading.warnings and "--failure toxicity=" in reading.warnings
    assert verdicts(path, scale="0..1") == [["toxicity", "langfuse:toxicity", 0.25]]
    assert verdicts(path, scale="stars=1..5") == [["stars", "langfuse:stars", 4]]
    rude = {"rude": {"question": "Is it rude?", "failure": True}}
    assert verdicts(path, "verdict=toxicity", rude) == [["rude", "langfuse:toxicity/rude", 0.25]]


def test_named_scores_are_criteria_and_failure_modes(tmp_path):
    traces = [
        langfuse(
            n,
            *[("Made up", "fail" if n < 2 else "pass", "EVAL"), ("kind", n % 2, "EVAL")],
            *[("kind", 1, "ANNOTATION", "ann")] * (n < 3),
        )
        for n in range(8)
    ]
    path = write(tmp_path / "traces.jsonl", traces)
    found = score(path, "--failure", "made_up=Is it made up?", "--criterion", "kind=Is it kind?")
    rates = {row["criterion"]: (row["raw"], row["labels"]) for row in found["estimates"]}
    assert rates == {"made_up": (0.25, 0), "kind": (0.5, 3)}


def test_langsmiths_feedback_replaces_its_means(tmp_path):
    run = {"id": "r", "trace_id": "r", "run_type": "llm", "start_time": "2026-03-02T10:00:00"}
    texts = {"inputs": {"messages": [user("q")]}, "outputs": said("a")}
    write(tmp_path / "runs.jsonl", [run | texts | {"feedback_stats": {"good": {"avg": 0.5}}}])
    with pytest.raises(InputError, match="does not say who gave the scores 'good'"):
        Reading(tmp_path)
    sources = [(0, {"type": "model"}), (1, {"type": "app", "user_name": "ann"})]
    feedback = [
        {"run_id": "r", "key": "good", "score": n, "feedback_source": by} for n, by in sources
    ]
    write(tmp_path / "feedback.jsonl", feedback)
    assert (labels(tmp_path), verdicts(tmp_path)) == ([["ann", 1]], [["langsmith:good", 0]])


def test_braintrusts_scorers_and_reviews(tmp_path):
    def row(name, kind, parent, **more):
        ids = {"root_span_id": "root", "span_id": name, "span_parents": parent and [parent]}
        return {"id": name, "created": "2026-03-02T10:00:00Z", **ids, **more} | {
            "span_attributes": {"name": name, "type": kind}
        }

    edit = {"action": "merge", "path": ["scores", "good"]}
    audit = [{"source": "app", "audit_data": edit, "metadata": {"user_id": "ann"}}]
    rows = [
        row(
            "root",
            "eval",
            None,
            input="q",
            output="a",
            expected="b",
            scores={"good": 1},
            audit_data=audit,
        ),
        row("scorer", "score", "root", scores={"good": 0.25, "skipped": None}),
        row("judge", "llm", "scorer", input=[user("Grade a")], output=[{"message": said("bad")}]),
    ]
    path = write(tmp_path / "experiment.json", {"events": rows, "cursor": "x"})
    assert Reading(path).rows.loc[0, ["response", "references"]].tolist() == ["a", ["b"]]
    assert (labels(path), verdicts(path)) == ([["ann", 1]], [["braintrust:good", 0.25]])


def test_scores_on_opentelemetrys_spans(tmp_path):
    prefix = "annotations.0.annotation."
    stated = {prefix + "name": "good", prefix + "label": "yes", prefix + "annotator_kind": "HUMAN"}
    result = {"gen_ai.evaluation.name": "good", "gen_ai.evaluation.score.value": 0.5}
    events = [{"name": "gen_ai.evaluation.result", "attributes": result}]
    path = write(tmp_path / "spans.json", [call("a", 1, "q", "a", **stated) | {"events": events}])
    assert labels(path, "verdict=good") == [["", 1]]
    assert verdicts(path, "verdict=good") == [["otel:good", 0.5]]
