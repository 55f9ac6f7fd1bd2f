"""Ratings as people type them and as tools log them, and the scales that they are held to."""

import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble_eval import InputError, readers
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.readers.rubric import Rubric
from tests.readers.helpers import write
from tests.readers.test_logs import INSPECT_HEADER, INSPECT_SAMPLES

TONE = {"tone": {"scale": "1..3", "levels": ["Rude", "Flat", "Warm"]}}


def label(cell, scale):
    table = pd.DataFrame({"id": ["q"], "label": [cell]})
    return readers.tidy_labels(table, Rubric.of(scale))["label"][0]


def logged(path, scale):
    """By judge: the criterion, whether it is on the scale, and the mean."""
    chunks = readers.stream_answers([path], None, Rubric.of(scale))
    votes = pd.concat([chunk.verdicts for chunk in chunks])
    votes = votes.assign(on_scale=votes.get("on_scale", pd.NA)).astype({"on_scale": object})
    return {
        judge: (own["criterion"].iloc[0], own["on_scale"].iloc[0], round(own["verdict"].mean(), 3))
        for judge, own in votes.fillna({"on_scale": "unsaid"}).groupby("judge")
    }


@given(st.integers(-100, 100), st.integers(1, 100), st.sampled_from(["..", "-", " to ", "…"]))
def test_a_scale_reads_back(low, span, mark):
    rubric = Rubric.of([f"{low}{mark}{low + span}", f"a b={low}..{low + span}.5"])
    assert rubric.others == (low, low + span)
    assert Rubric.from_record(rubric.record()) == rubric
    assert Rubric.of({"a b": rubric["a b"].scale}).criteria == rubric.criteria


@pytest.mark.parametrize("scale", ["5..1", "5", "1..", (1, 1), (1, 2, 3), (0, math.inf), {}])
def test_what_is_no_scale_is_refused(scale):
    with pytest.raises(InputError, match="scale"):
        Rubric.of(scale)


@pytest.mark.parametrize(
    ("cell", "scale", "rating"),
    [
        *((cell, "1..5", 4) for cell in ("4", " 4.0", "4/5", "4 of 5", "4 - good", "★★★★☆", "４")),
        ("3,5", "1..5", 3.5),
        ("−1", "-2..2", -1),
        ("80%", "0..100", 80),
        ("Yes", "0..1", 1),
        ("warm", TONE, 3),
        ("n/a", "1..5", math.nan),
    ],
)
def test_a_typed_rating(cell, scale, rating):
    assert label(cell, scale) == pytest.approx(rating, nan_ok=True)


@pytest.mark.parametrize("cell", ["0", "6", "4/10", "yes", "80%", "3-4", "04-May", "inf"])
def test_a_label_off_the_scale_is_refused_with_its_row(tmp_path, cell):
    path = write(tmp_path / "mine.csv", f"id,label\na,2\nb,{cell}\n")
    with pytest.raises(InputError, match=r"mine\.csv, (line|row) 3.*1\.\.5"):
        readers.read_labels(path, scale=(1, 5))


def test_each_criterion_has_its_own_scale_in_rows_or_in_columns(tmp_path):
    scale = ["1..5", "Is safe=0..1", "tone=1..3"]
    long = write(tmp_path / "long.csv", "id,criterion,rating\na,is_safe,no\na,Tone,3\n")
    wide = write(tmp_path / "wide.csv", "id,is safe,TONE\na,no,3\n")
    for path in (long, wide):
        table = readers.read_labels(path, scale=scale)
        assert table[["criterion", "label"]].to_numpy().tolist() == [["Is safe", 0], ["tone", 3]]
    with pytest.raises(InputError, match=r"'tone' is 1\.\.3"):
        readers.read_labels(write(long, "id,criterion,label\na,wit,4\na,tone,4\n"), scale=scale)
    with pytest.raises(InputError, match="'wit' has no scale"):
        readers.read_labels(long, scale=scale[1:])


@pytest.mark.parametrize(
    ("read", "text", "hint"),
    [
        (readers.read_labels, "id,label\na,1\nb,4\nc,5\n", "--scale 1..5"),
        (readers.read_labels, "id,label\na,7/10\n", "--scale 1..10"),
        (readers.read_labels, "id,rating\na,2\nb,5\n", "--scale 1..5"),
        (readers.read_labels, "id,note,tone,wit\na,ok,3,2\n", "--scale tone=1..3"),
        (OUTCOMES["score"].read.labels, "id,criterion,label\na,x,1\na,y,0\n", "--scale 0..1"),
        (readers.read_verdicts, "id,judge,verdict\na,j,85\n", "--scale 0..100"),
        (readers.read_verdicts, "id,gpt,claude\na,7,9\n", "--scale 1..10"),
    ],
)
def test_ratings_without_a_scale_get_one_suggested(tmp_path, read, text, hint):
    with pytest.raises(InputError) as refusal:
        read(write(tmp_path / "mine.csv", text))
    assert hint in str(refusal.value)


def test_without_a_scale_criterion_is_a_column_like_any(tmp_path):
    path = write(tmp_path / "a.csv", "id,response,criterion\na,x,Be brief\nb,y,\n")
    assert readers.read_answers(path)["criterion"][0] == "Be brief"


def test_ratings_beside_the_answers_are_read_once_it_is_clear_whose_they_are(tmp_path):
    text = "id,response,human_rating,gpt_score\na,x,4,2\nb,y,,1\nc,z,5,3\n"
    path, rubric = write(tmp_path / "a.csv", text), Rubric.of("1..5")
    (read,) = readers.stream_answers([path], None, rubric)
    assert read.rows["label"].sum() == 9 and read.verdicts is None
    assert "verdict=gpt_score" in read.notes[0] and not read.warnings
    (named,) = readers.stream_answers([path], "verdict=gpt_score", rubric)
    assert named.verdicts["verdict"].tolist() == [2, 1, 3]


def test_a_verdict_is_any_number(tmp_path):
    path = write(tmp_path / "v.csv", "id,reward,bleu\na,-7.5,0.2\nb,1e3,error\n")
    table = readers.read_verdicts(path, scale=(1, 5))
    assert table["verdict"].dropna().tolist() == [-7.5, 1000, 0.2]
    assert table["status"].tolist() == ["ok", "ok", "ok", "failed"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("3,400 2.5", [3400, 2.5]),
        ("-3.400 2,5", [-3400, 2.5]),
        ("3,400 2,5", [3.4, 2.5]),
        ("3.400 error 2", [3.4, 2]),
    ],
)
def test_a_verdicts_decimal_mark_is_that_of_its_column(cells, numbers):
    table = pd.DataFrame({"id": cells.split(), "judge": "j", "verdict": cells.split()})
    verdicts = readers.tidy_verdicts(table, Rubric.of("1..5"))["verdict"]
    assert verdicts.dropna().tolist() == numbers


def test_mt_benchs_failed_grade_is_missing(cases_dir):
    path = cases_dir / "logs/mt-bench-single.jsonl"
    assert logged(path, "1..10") == {"grader": ("rating", True, 6.8)}
    assert logged(path, "1..5") == {"grader": ("rating", False, 6.8)}
    with pytest.raises(InputError, match=r"--scale 1\.\.10"):
        readers.read_answers(path)


def test_ragas_metrics_are_criteria_or_judges_of_what_people_rate(tmp_path):
    row = {"user_input": "Q", "response": "A", "faithfulness": 0.5, "answer_relevancy": 0.25}
    path = write(tmp_path / "ragas.jsonl", [row])
    assert logged(path, "0..1") == {
        "ragas:faithfulness": ("faithfulness", True, 0.5),
        "ragas:answer_relevancy": ("answer_relevancy", True, 0.25),
    }
    assert logged(path, "faithfulness=1..5")["ragas:faithfulness"] == ("faithfulness", False, 0.5)


def test_deepeval_gives_scores_and_not_passes(tmp_path):
    metric = {"name": "Tone [GEval]", "success": True, "score": 0.7}
    case = {"input": "Q", "actualOutput": "A", "success": True, "metricsData": [metric]}
    path = write(tmp_path / "run.json", {"testCases": [case]})
    assert logged(path, "tone=0..1") == {"deepeval:Tone [GEval]": ("tone", True, 0.7)}


def test_promptfoo_adds_up_the_assertions_of_a_metric(tmp_path):
    result = {
        "provider": {"id": "m"},
        "prompt": {"raw": "Q", "label": "p"},
        "response": {"output": "A"},
        "success": True,
        "testCase": {"assert": [{"type": "llm-rubric", "metric": "tone"}] * 2},
        "namedScores": {"tone": 1.5},
    }
    path = write(tmp_path / "out.json", {"results": {"version": 3, "results": [result]}})
    assert logged(path, "0..1") == {"promptfoo:tone": ("tone", True, 0.75)}


def test_an_inspect_scorer_may_give_several_ratings(tmp_path):
    sample = INSPECT_SAMPLES[0] | {"scores": {"rubric": {"value": {"tone": 4, "depth": 2}}}}
    path = write(tmp_path / "log.json", INSPECT_HEADER | {"samples": [sample]})
    assert logged(path, ["tone=1..5", "depth=1..5"]) == {
        "inspect:rubric/tone": ("tone", "unsaid", 4),
        "inspect:rubric/depth": ("depth", "unsaid", 2),
    }
