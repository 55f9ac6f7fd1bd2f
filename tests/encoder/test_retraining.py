"""``train`` from the shipped judge: who teaches it, and when it is recommended."""

import json
from dataclasses import replace
from io import StringIO
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from ensemble_eval.cli import console, train_data
from ensemble_eval.cli.app import app
from ensemble_eval.cli.train_comparison import FILE, conclude, measure, win
from ensemble_eval.errors import InputError
from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.blend import Signals
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.grounded.judge import GroundedJudge
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training import pipeline
from ensemble_eval.judges.training.calibration import refit_blend
from ensemble_eval.judges.training.examples import PEOPLE, Example
from ensemble_eval.judges.training.plan import plan_training
from ensemble_eval.judges.training.recipe import Recipe, load_recipe
from ensemble_eval.progress import Stage
from tests.llm.fake_server import FakeServer, says

GERMAN = Item(
    "Das Paket wird an alle Nachbarn gesendet, und es ist nicht verloren.",
    ("Der Router sendet das Paket an alle Nachbarn, aber nicht an den Absender.",),
    "Was macht der Router mit dem Paket?",
)


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_the_default_recipe_builds_the_shipped_network():
    adapt, shipped = load_recipe("adapt"), load_recipe("shipped")
    for name in ("base", "vocabulary", "frozen_layers", "input_layout"):
        assert getattr(adapt, name) == getattr(shipped, name)
    assert adapt.input_layout == folder.Manifest.read(adapt.start).layout


@pytest.mark.parametrize(
    ("options", "adapts"), [([], True), (["--base", "b"], False), (["--recipe", "paper"], False)]
)
def test_only_a_command_with_no_base_and_no_recipe_adapts(
    rows, write, monkeypatch, options, adapts
):
    def stop(_, recipe):
        raise InputError(f"adapt is {recipe.adapt}")

    monkeypatch.setattr("ensemble_eval.judges.training.plan.plan_training", stop)
    result = run("train", write("answers.jsonl", rows[:2]), "--out", "judge", *options)
    assert f"adapt is {adapts}" in result.stderr


def test_a_runs_llm_teaches_after_people_and_its_free_judges_never(rows, write, tmp_path):
    given = [row | {"label": 0 if number == 0 else None} for number, row in enumerate(rows[:6])]
    path, options = tmp_path / "run", ["--method", "raw", "--judge", "extractor"]
    assert run("score", write("answers.jsonl", given), "--out", path, *options).exit_code == 0
    found = train_data.examples([path], [], [], [], adapts=True)
    assert [e.label for e in found] == [0, *[None] * 5]

    server = FakeServer(lambda _: says("Yes", {"Yes": 0.6, "No": 0.2}))
    try:
        assert run("score", path, *options, "--judge", server.spec).exit_code == 0
    finally:
        server.close()
    found = train_data.examples([path], [], [], [], adapts=True)
    assert [e.label for e in found] == pytest.approx([0, *[0.75] * 5])
    assert found[0].labelled_by == PEOPLE
    assert found[1].labelled_by.startswith("openai:m")
    for teacher, message in (("extractor", "is a free judge"), ("llm:other", "has no verdicts by")):
        with pytest.raises(InputError, match=message):
            train_data.examples([path], [], [], [teacher], adapts=True)
    by_a_rule = train_data.examples([path], [], [], ["extractor"])
    assert {e.labelled_by for e in by_a_rule[1:]} == {""}


@pytest.mark.parametrize(
    ("judge", "of_support"), [("extractor", [False, False]), ("grounded", [True, True])]
)
def test_only_a_run_of_groundedness_teaches_groundedness(write, tmp_path, judge, of_support):
    row = {"question": "Where?", "context": "It is in Oslo.", "response": "In Oslo.", "label": 1}
    given = write("answers.jsonl", [row | {"id": "a", "reference": "Oslo"}, row | {"id": "b"}])
    options = ["--out", tmp_path / "run", "--method", "raw", "--judge", judge]
    assert run("score", given, *options).exit_code == 0
    found = train_data.examples([tmp_path / "run"], [], [], [], adapts=True)
    assert [e.grounded for e in found] == of_support


@pytest.mark.parametrize("others", [[], [{"id": "b", "reference": "Oslo"}]])
def test_a_teachers_verdict_is_of_support_only_if_it_was_asked_about_that(write, others):
    row = {"id": "a", "question": "Where?", "context": "It is in Oslo.", "response": "In Oslo."}
    given = write("answers.jsonl", [row, *(row | other for other in others)])
    server = FakeServer(lambda _: says("Yes"))
    try:
        found = train_data.examples([given], [], [], [server.spec], adapts=True)
    finally:
        server.close()
    asked = any("support" in str(call.body["messages"]) for call in server.calls)
    assert found[0].grounded == asked == (not others)


def test_supported_claims_alone_train_nothing(monkeypatch, tmp_path):
    recipe = load_recipe("adapt")
    checker, _ = GroundedJudge()._loaded
    monkeypatch.setattr(pipeline, "load_base", lambda *_: SimpleNamespace(checker=checker))
    said = "It opened in May. It was painted red."
    examples = [Example(Item(said, context=f"Bridge {n}."), n % 2) for n in range(40)]
    with pytest.raises(JudgeError, match="column called spans"):
        pipeline.train_judge(examples, recipe, tmp_path)


@pytest.mark.parametrize(
    "recipe",
    [Recipe(), load_recipe("adapt"), Recipe(layout="marked", embedder="e", blend={"colours": 6})],
    ids=["paper", "adapt", "blend"],
)
def test_no_question_has_two_uses(examples, recipe):
    plan = plan_training(examples, recipe)
    parts = [{e.subject for e in part} for part in (plan.training, plan.calibrating, plan.compared)]
    assert all(parts)
    assert sum(map(len, parts)) == len(set.union(*parts)) == 120


def test_questions_that_trained_the_starting_judge_are_not_compared(examples, tmp_path):
    familiar, *others = plan_training(examples, Recipe()).compared
    folder.write_trained_on(tmp_path, [folder.content_hash(familiar.item)])
    left = plan_training(examples, Recipe(start_from=str(tmp_path))).compared
    assert set(left) == {e for e in others if e.subject != familiar.subject}


def test_labels_that_rest_on_the_free_judges_compare_nothing(examples):
    assert not plan_training([replace(e, labelled_by="") for e in examples], Recipe()).compared


def test_rare_wrong_answers_weigh_as_much_as_the_right_ones(examples):
    skewed = [replace(e, label=float(n % 10 > 0)) for n, e in enumerate(examples)]
    training = plan_training(skewed, load_recipe("adapt")).training
    assert np.average(
        [e.label for e in training], weights=[e.weight for e in training]
    ) == pytest.approx(0.5)


def test_other_languages_do_not_train_the_english_network(examples):
    foreign = [
        Example(replace(GERMAN, question=f"{GERMAN.question} {n}"), n % 2) for n in range(20)
    ]
    plan = plan_training([*examples, *foreign], load_recipe("adapt"))
    assert {e.task for e in (*plan.training, *plan.calibrating, *plan.seen)} == {"colours"}
    with pytest.raises(JudgeError, match="multilingual --base"):
        plan_training(foreign, load_recipe("adapt"))


def test_a_blend_moves_with_many_labels_and_hardly_with_few():
    blend = {"short": {"constant": -1.0}, "choice": {"constant": 2.0}}

    def refitted(count):
        rows = [Signals("short", {"constant": 1.0})] * count
        return refit_blend(rows, np.arange(count) % 2.0, np.ones(count), blend)

    assert refitted(8) == blend
    assert -1 < refitted(10)["short"]["constant"] < -0.8
    assert refitted(4000) == {**blend, "short": {"constant": pytest.approx(0, abs=0.02)}}


def compared(new, shipped, labelled_by=PEOPLE, count=400, questions=400):
    """Each judge is a function of the labels, a fifth of which say wrong."""
    labels = (np.arange(count) % 5 > 0).astype(float)
    rows = [
        Example(Item("", ("r",), f"q{n * questions // count}"), label, labelled_by=labelled_by)
        for n, label in enumerate(labels)
    ]
    return measure("encoder", rows, np.c_[new(labels), shipped(labels)])


def errs(every):
    return lambda labels: np.where(np.arange(len(labels)) % every, labels, 1 - labels)


def test_a_judge_that_passes_everything_is_not_recommended(tmp_path, monkeypatch):
    (found,) = compared(np.ones_like, errs(4))
    assert (found.new, found.shipped, found.new_passes_wrong) == pytest.approx((0.5, 0.75, 1))
    monkeypatch.setattr(console.out, "file", screen := StringIO())
    conclude([found], tmp_path)
    said = screen.getvalue()
    assert "Keep the shipped judge" in said and "is worse" in said and "Use it" not in said
    assert json.loads((tmp_path / FILE).read_text())["recommended"] == []


def test_only_a_clear_gain_wins_and_people_overrule_a_teacher():
    assert win(compared(np.copy, errs(4))).labelled_by == PEOPLE
    assert not win(compared(np.copy, errs(4), count=20, questions=20))
    assert not win(
        compared(np.copy, lambda labels: np.r_[1 - labels[:100], labels[100:]], questions=4)
    )
    taught = compared(np.copy, errs(4), "llm:big")
    assert win(taught).labelled_by == "llm:big"
    assert not win([*compared(errs(4), np.copy, count=20), *taught])


def test_time_left_counts_from_where_a_stage_resumed():
    stage = Stage("Training", total=1000, first=400, began=50.0)
    assert replace(stage, done=400).status(55.0) == "400 of 1,000, 5 s so far"
    assert replace(stage, done=500).status(170.0) == "500 of 1,000, about 10 min left"


@pytest.mark.skipif(torch.accelerator.is_available(), reason="asks the GPU")
@pytest.mark.parametrize("has_it", [True, False])
def test_bf16_is_used_only_where_the_processor_has_it(
    monkeypatch, examples, recipe, tmp_path, has_it
):
    def stop(_network, _loss, _lengths, used, *_):
        raise JudgeError(f"bf16 is {used.bf16}")

    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_it})
    monkeypatch.setattr(pipeline, "fit", stop)
    with pytest.raises(JudgeError, match=f"bf16 is {has_it}"):
        pipeline.train_judge(examples, replace(recipe, bf16=True), tmp_path)
