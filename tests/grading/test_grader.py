"""What a grader returns, and how a profile moves it."""

import gzip
import json
import warnings
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensemble_eval as ee
from benchmarks.fuzz_rules import PATHOLOGICAL
from ensemble_eval.estimation.profiles import SHIPPED, load_profile
from ensemble_eval.grading.chances import Calibrated
from ensemble_eval.judges.answer_types import ANSWER_TYPES
from tests.grading.support import PROSE, Fixed

FREE = ["regex", "extractor", "encoder"]
RELEASED = Path(__file__).parents[1] / "project" / "release-1" / "profile.json"


def sample(data_dir, name, count):
    with gzip.open(data_dir / name / "answers.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["label"] is not None]
    return Random(0).sample(rows, count)


def arguments(row):
    return row["response"], row["references"], row["question"], row.get("choices")


def test_it_gives_the_votes_of_judge_on_real_rows(grader, data_dir):
    sets = ("answers/evouna-test", "answers/hardverify-math", "training/thoughtsource")
    rows = [row for name in sets for row in sample(data_dir, name, 40)]
    rows += sample(data_dir, "answers/mtrag", 3)
    table = pd.DataFrame(rows).assign(id=[str(number) for number in range(len(rows))])
    votes = ee.judge(table).set_index(["id", "judge"])["verdict"]
    explained = [grader.explain(*arguments(row)) for row in rows]
    for number, (_, verdicts) in enumerate(explained):
        ours = [np.nan if verdicts[name].value is None else verdicts[name].value for name in FREE]
        assert ours == pytest.approx(votes[str(number)][FREE].tolist(), abs=1e-4, nan_ok=True)

    chances = [chance for chance, _ in explained]
    assert [grader(*arguments(row)) for row in rows] == chances
    assert grader.batch(*zip(*map(arguments, rows), strict=True)) == pytest.approx(
        chances, abs=1e-4
    )
    assert 10 < sum(0 < chance < 1 for chance in chances) < 100
    assert np.mean((np.array(chances) > 0.5) == table["label"]) > 0.8


@pytest.mark.parametrize(
    ("answer", "reward"),
    [
        ((r"So it is \boxed{\frac{1}{2}}.", "0.5"), 1.0),
        ((r"So it is \boxed{\frac{1}{3}}.", ["0.5"]), 0.0),
        (("The answer is 18.", "She sells 9 eggs at $2 each.\n#### 18"), 1.0),
        (("Final answer: 1,200", 1200), 1.0),
        (("Final answer: Blair", np.array(["Orwell", "Blair"])), 1.0),
        (("The answer is (B).", "Mars", "Which is a planet?", ["Moon", "Mars"]), 1.0),
        (("The answer is (A).", "B", "Which is a planet?", ["Moon", "Mars"]), 0.0),
        (("<think>It could be 4, and so", "4"), 0.0),
        (("", "4"), 0.0),
        ((None, "4"), 0.0),
        ((b"4", "4"), 1.0),
        (([{"role": "assistant", "content": "4"}], "4"), 1.0),
        (([{"role": "assistant", "content": "5"}, {"role": "tool", "content": "4"}], "4"), 0.0),
        (([{"role": "assistant", "reasoning_content": "The answer is 4."}], "4"), 0.0),
    ],
)
def test_a_proof_is_exact_and_no_costly_judge_is_asked(answer, reward):
    costly = Fixed(1 - reward)
    given = ee.Grader([costly, "extractor", "regex"])(*answer)
    assert (given, type(given), costly.seen) == (reward, float, [])


def test_a_batch_asks_a_costly_judge_once_about_each_unproved_answer():
    costly = Fixed(1)
    responses = ["Oslo", PROSE[0], "", PROSE[0]]
    first, second, third, fourth = ee.Grader(["regex", costly]).batch(responses, ["Oslo"] * 4)
    assert (first, third, costly.seen) == (1, 0, [PROSE[0]])
    assert second == fourth == 1


def test_judges_with_no_profile_give_their_mean_vote():
    judges = [Fixed(1, "a"), Fixed(0.5, "b"), Fixed(None, "c")]
    assert ee.Grader(judges)("x", "y") == 0.75


def nested(depth):
    value = "4"
    for _ in range(depth):
        value = [value, value] if isinstance(value, str) else [value]
    return value


@pytest.mark.parametrize(
    ("judges", "answer", "cause"),
    [
        (None, ("Oslo", []), "no reference"),
        (None, ("Oslo", None), "no reference"),
        (
            None,
            ("这是一个非常古老的北方城市。\n那里有很多人居住。", "Oslo, the capital of Norway"),
            "language",
        ),
        (None, ("4" * 10_000_001, "4"), "over the limit"),
        (None, (nested(100_000), "4"), "cannot be read as text"),
        (None, ("B", 1, "Which is a planet?", ["Moon", "Mars"]), "counts the choices"),
        ([Fixed(None)], ("Oslo", "Oslo"), "no judge votes"),
        ([Fixed(OSError("full"))], ("Oslo", "Oslo"), "fixed failed .* full"),
    ],
    ids=range(8),
)
def test_an_answer_with_no_vote_gets_nothing_and_one_warning(judges, answer, cause):
    grader = ee.Grader(judges)
    with pytest.warns(ee.EnsembleEvalWarning) as caught:
        assert grader(*answer) == 0
    assert pd.Series([str(one.message) for one in caught]).str.contains(cause).any()
    with warnings.catch_warnings(action="error"):
        assert grader(*answer) == 0


def test_a_judge_that_can_grade_nothing_stops_the_loop():
    with pytest.raises(ee.JudgeError, match="bad key"):
        ee.Grader([Fixed(ee.JudgeError("bad key"))])("x", "y")


HOSTILE = PATHOLOGICAL | {
    "surrogate": "The answer is \ud83d\x00",
    "nested json": '{"answer": ' * 20_000,
    "nested fractions": r"\boxed{" + r"\frac{1}{" * 300 + "2" + "}" * 301,
    "huge integer": 10**5000,
    "not a number": float("nan"),
    "object": object(),
    "record": {"role": "assistant", "content": [{"type": "text"}]},
    "broken chat": [{"role": "assistant"}, 5],
}


@pytest.mark.parametrize("name", HOSTILE)
def test_no_response_raises_or_is_rewarded(grader, name):
    for reference in ("x^2", "Oslo"):
        assert 0 <= grader(HOSTILE[name], reference) < 0.5


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda grader: grader.batch("Oslo", "Oslo"), "takes a list for response"),
        (lambda grader: grader.batch(["a", "b"], "ab"), "takes a list for references"),
        (lambda grader: grader.batch(["a", "b"], ["a", "b"], ["q"]), "1 in question"),
        (lambda grader: grader("a", "a", choices=4), "not a list"),
        (lambda _: ee.Grader([]), "list of judges is empty"),
        (lambda _: ee.Grader(profile="absent.json"), "cannot read the profile"),
        (lambda _: ee.Grader([Fixed()], RELEASED), "shares a judge"),
    ],
)
def test_a_callers_mistake_names_its_cure(grader, call, cure):
    with pytest.raises(ee.InputError, match=cure):
        call(grader)


def test_a_profile_of_pairs_is_refused():
    pairs = pd.DataFrame({"id": ["1", "2"], "model_a": "x", "model_b": "y"})
    profile = ee.fit_profile(
        pairs.assign(judge="regex", verdict=["a", "b"]), pairs.assign(label=["a", "b"])
    )
    with pytest.raises(ee.InputError, match="compare run"):
        ee.Grader(profile=profile)


def test_a_profile_of_the_first_release_is_used_with_warnings():
    with pytest.warns(ee.EnsembleEvalWarning) as caught:
        grader = ee.Grader(profile=RELEASED)
    said = " ".join(str(one.message) for one in caught)
    assert "another version" in said and "not measured 'encoder'" in said
    assert grader("Final answer: 4", "4") > 0.9 > 0.1 > grader("Final answer: 5", "4")


def test_a_proof_stands_unless_the_labels_overturn_it():
    table = pd.DataFrame({"response": ["Final answer: 4", "Final answer: 5"] * 50})
    table = table.assign(id=table.index.astype(str), question=table.index, references="4")
    judges = ["regex", costly := Fixed(None)]
    verdicts = ee.judge(table, judges)
    agreeing = ee.Grader(judges, ee.fit_profile(verdicts, table.assign(label=[1, 0] * 50)))
    lenient = ee.Grader(judges, ee.fit_profile(verdicts, table.assign(label=[1, 0, 1, 1] * 25)))
    costly.seen.clear()
    answers = ["Final answer: 7", "Final answer: 8"], ["7", "7"]
    assert (agreeing.batch(*answers), costly.seen) == ([1, 0], [])
    assert lenient.batch(*answers) == [1, pytest.approx(0.5, abs=0.1)]
    assert costly.seen == ["Final answer: 8"]


def test_a_profile_calibrates_it_on_other_questions(grader, data_dir, tmp_path):
    """These raters accept true answers that the references lack."""
    table = pd.DataFrame(sample(data_dir, "answers/nq301", 700))
    half = table["id"].isin(table["id"].unique()[::2])
    errors = []
    for seen, new in ((table[half], table[~half]), (table[~half], table[half])):
        ee.fit_profile(ee.judge(seen), seen).save(tmp_path / "profile.json")
        rows = new["response"], new["references"], new["question"]
        graders = grader, ee.Grader(profile=tmp_path / "profile.json")
        errors.append([one.batch(*rows) - new["label"] for one in graders])
    before, after = np.hstack(errors)
    assert abs(after.mean()) < min(0.06, abs(before.mean()))
    assert (after**2).mean() < (before**2).mean()


@pytest.fixture(scope="module")
def shipped():
    return Calibrated(dict.fromkeys([*FREE, "other"], ""), load_profile(SHIPPED))


@given(
    votes=st.lists(st.none() | st.floats(0, 1), min_size=4, max_size=4),
    judge=st.integers(0, 3),
    pair=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    kind=st.sampled_from(ANSWER_TYPES),
)
def test_raising_a_vote_never_lowers_the_probability(shipped, votes, judge, pair, kind):
    def chance(vote):
        said = map(ee.Verdict, [*votes[:judge], vote, *votes[judge + 1 :]])
        verdicts = dict(zip([*FREE, "other"], said, strict=True))
        return shipped(ee.Item("", answer_type=kind), verdicts)

    assert 0 <= chance(min(pair)) <= chance(max(pair)) + 1e-12 < 1.001
    assert chance(0) < chance(1)
