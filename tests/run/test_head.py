"""A run's labels teach the judges, and never vouch for themselves."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ensemble_eval as ee
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.heads import with_heads
from ensemble_eval.estimation.teaching import Teacher
from ensemble_eval.judges.text.likeness import likeness
from tests.run.support import cli, cli_json, save

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")
JUDGE = "tests.run.test_head:Vague"
KEY = [letter * 5 for letter in "abcdefghijkl"]


class Vague:
    """It hardly tells right from wrong, though one of its features does."""

    name, version = "vague", "1"

    def judge(self, items):
        counts = [sum(word in item.response for word in KEY) for item in items]
        return [
            ee.Verdict(0.4 + len(item.response) % 7 / 50, features={"found": n / 6, "odd": np.nan})
            for item, n in zip(items, counts, strict=True)
        ]


def paragraphs(count=240, seed=0):
    rng = np.random.default_rng(seed)
    right = rng.random(count) < 0.7
    found = np.where(right, rng.integers(5, 12, count), rng.integers(0, 7, count))
    return pd.DataFrame(
        {
            "id": [f"q{n:03}" for n in range(count)],
            "question": [f"Question {n}?" for n in range(count)],
            "references": [[" ".join(KEY)]] * count,
            "response": [" ".join([*KEY[:k], "x" * rng.integers(1, 60)]) for k in found],
            "label": right * 1.0,
        }
    )


ALL = paragraphs()
ANSWERS, LABELS = ALL.drop(columns="label"), ALL[["id", "label"]][:80]


@pytest.fixture(scope="module")
def verdicts():
    return ee.judge(ANSWERS, [Vague()])


@pytest.fixture(scope="module")
def profile(verdicts):
    return ee.fit_profile(verdicts, LABELS)


def taught(verdicts, labels=LABELS, answers=ANSWERS, profile=None):
    table = arrange(verdicts, labels, answers)
    return with_heads(table, profile, table.texts)


def agreement(votes):
    return ((np.ravel(votes) > 0.5) == ALL["label"])[80:].mean()


def test_labels_teach_a_judge_and_leave_the_raw_figure_alone(verdicts):
    plain, result = (
        ee.calibrate(verdicts, LABELS, target="benchmark", head=head) for head in (False, None)
    )
    assert agreement(plain.answers["vote"]) < 0.6 < 0.8 < agreement(result.answers["vote"])
    before, after = (one.estimates.iloc[0] for one in (plain, result))
    assert after["upper"] - after["lower"] < 0.8 * (before["upper"] - before["lower"])
    assert after["raw"] == before["raw"]
    assert result.judge_scores.equals(plain.judge_scores)
    assert plain.head.empty
    assert "taught vague: on held-out questions" in repr(result)


@pytest.mark.parametrize("method", ["raw", "ppi", "strict"])
def test_other_methods_keep_the_judges_own_votes(verdicts, method):
    assert ee.calibrate(verdicts, LABELS, method).head.empty


def test_the_texts_stand_in_for_features_but_never_overturn_a_proof(verdicts):
    bare = verdicts.drop(columns="features")
    proved = bare.index % 10 == 0
    bare.loc[proved, "verdict"] = 0.0
    assert taught(bare, answers=None).value is None
    value = taught(bare).value[:, 0]
    assert ((value > 0.5) == ALL["label"])[~proved].mean() > 0.8
    assert not value[proved].any()


def test_no_label_moves_a_vote_on_its_question_or_on_a_copy_of_its_answer(verdicts):
    answers = pd.concat([ANSWERS, ANSWERS[:1].assign(id="z")])
    more = pd.concat([verdicts, verdicts[:1].assign(id="z")])
    turned = LABELS.assign(label=LABELS["label"].mask(LABELS.index == 0, 1 - LABELS["label"]))
    first, second = (taught(more, labels, answers).value[:, 0] for labels in (LABELS, turned))
    assert first[0] == second[0] == first[-1] == second[-1]
    assert (first != second).mean() > 0.8


def test_votes_do_not_run_against_the_labels_that_were_left_out(monkeypatch):
    """With a plain intercept, a question with many right answers would get lower votes."""
    rng = np.random.default_rng(0)
    label = rng.random(400) < np.repeat(np.linspace(0.3, 0.95, 8), 50)
    rows = pd.DataFrame({"id": np.arange(400) // 50, "repeat": np.arange(400) % 50})
    features = [{"noise": x} for x in rng.normal(size=400)]
    table = arrange(
        rows.assign(judge="a", verdict=0.5, features=features), rows.assign(label=label)
    )
    monkeypatch.setattr("ensemble_eval.calibration.head.Gain.clear", True)
    teacher = Teacher(table, None)
    votes = teacher.votes(table.votes.value, teacher.lesson(table.votes.value).heads)[:, 0]
    assert np.ptp(pd.Series(votes).groupby(table.votes.question).mean()) < 0.02


def test_noise_and_a_few_labels_teach_nothing(verdicts):
    rng = np.random.default_rng(0)
    sound = verdicts.assign(verdict=expit(2 * (2 * ALL["label"] - 1 + rng.normal(size=240))))
    for _ in range(5):
        noise = [dict(zip("abcdef", row, strict=True)) for row in rng.normal(size=(240, 6))]
        assert taught(sound.assign(features=noise)).value is None
    assert taught(verdicts, LABELS[:9]).value is None


def test_labels_picked_by_the_votes_teach_only_with_their_probabilities(verdicts):
    chance = np.where(verdicts["verdict"] > 0.47, 0.9, 0.15)
    picks = ALL[["id", "label"]].assign(probability=chance)
    picks = picks[np.random.default_rng(0).random(240) < chance]
    assert agreement(taught(verdicts, picks).value) > 0.8
    assert taught(verdicts, picks.drop(columns="probability")).value is None


def test_a_profile_gives_each_question_the_head_that_never_saw_it(verdicts, profile):
    profile.save("profile.json")
    assert KEY[0] not in Path("profile.json").read_text()
    later = taught(verdicts, None, None, profile)
    assert np.array_equal(later.value, taught(verdicts).value)
    assert later.profile.answer_types == profile.head["answer_types"] != profile.answer_types


def test_a_grader_uses_the_head_of_its_profile(profile):
    def grades(profile):
        return ee.Grader([Vague()], profile).batch(ANSWERS["response"], ANSWERS["references"])

    assert agreement(grades(replace(profile, head=None))) < 0.75
    assert agreement(grades(profile)) > 0.85


def test_a_head_is_not_used_on_other_features_or_another_version(verdicts, profile):
    found = taught(verdicts.drop(columns="features"), profile=profile)
    assert found.value is None
    assert found.profile is profile
    assert "head for vague was not used" in found.warnings[0]
    assert taught(verdicts.assign(judge_version="2"), profile=profile).value is None


def test_a_damaged_head_is_refused(verdicts, profile):
    profile.save("profile.json")
    content = json.loads(Path("profile.json").read_text())
    content["head"]["judges"]["vague"]["weights"].pop()
    Path("profile.json").write_text(json.dumps(content))
    with pytest.raises(ee.InputError, match="not a judge profile"):
        ee.calibrate(verdicts, profile="profile.json")


def test_score_says_what_was_taught_and_saves_it(verdicts):
    inputs = save(ANSWERS, "answers.jsonl"), "--labels", save(LABELS, "labels.csv")
    said = cli("score", *inputs, "--judge", JUDGE, "--out", "run", "--save-profile", "p")
    assert "The labels also taught vague" in " ".join(said.stdout.split())
    assert json.loads(Path("p").read_text())["head"]["labels"] == 80
    recorded = cli_json("score", "--verdicts", save(verdicts, "v.csv"), *inputs[1:])
    assert recorded["head"][0]["taught"] > 0.8
    assert cli_json("score", "run", "--no-head")["head"] == []


def test_the_encoder_gives_features_for_what_it_weighed():
    row = {"id": "1", "question": "Where is it?", "references": ["Oslo"]}
    rows = pd.DataFrame([row | {"response": "In Oslo."}, row | {"id": "2", "response": ""}])
    weighed, empty = ee.judge(rows, ["encoder"])["features"]
    assert json.loads(weighed)["brief.recall"] == 1
    assert pd.isna(empty)


def test_likeness_leaves_out_the_questions_words_in_any_script():
    found = likeness("The capital is Bergen", ["The capital is Oslo"], "Name the capital", "")
    assert found["brief.recall"] == 0
    assert likeness("首都是北京", ["北京"], "首都是哪里", "")["brief.recall"] == 1
