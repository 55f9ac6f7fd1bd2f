import json
from random import Random

import pytest

from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.grounded.support import Checker
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.examples import Example, split
from ensemble_eval.judges.training.grounded import (
    bare_answers,
    labelled_claims,
    written_responses,
)
from ensemble_eval.judges.training.phrasing import MATERIAL
from ensemble_eval.judges.training.recipe import Recipe

OPENED, LONG, RED = "It opened in May.", "It is two miles long.", "It was painted red."


@pytest.fixture(scope="module")
def labels():
    checker = Checker(sources.find(folder.SHIPPED, False).load().encoder)
    return lambda *rows: {e.item.response: e.label for e in labelled_claims(rows, checker)}


def response(*sentences, label, spans=()):
    return Example(Item(" ".join(sentences), context="A bridge."), label, spans=spans)


def test_a_span_marks_its_sentence_alone(labels):
    assert labels(response(OPENED, RED, label=0, spans=("red",))) == {OPENED: 1, RED: 0}


def test_without_spans_a_claim_is_blamed_only_if_no_other_can_be(labels):
    assert labels(response(OPENED, RED, label=0)) == {}
    found = labels(response(OPENED, LONG, label=1), response(OPENED, RED, label=0))
    assert found == {OPENED: 1, LONG: 1, RED: 0}


def test_a_teachers_probability_passes_to_each_claim(labels):
    found = labels(response(OPENED, LONG, label=0.9), response(OPENED, RED, label=0.2))
    assert found == {OPENED: 0.9, LONG: 0.9, RED: 0.2}


def test_no_context_is_on_both_sides_of_the_split():
    rows = [Example(Item("x", (), f"q{n}", context=f"page {n % 40}"), 1) for n in range(400)]
    training, held_out = ({e.item.context for e in side} for side in split(rows, Recipe()))
    assert held_out
    assert training.isdisjoint(held_out)


def test_a_written_response_takes_its_passages_from_the_rows_given():
    first = json.loads((MATERIAL / "grounded.jsonl").read_text(encoding="utf-8").splitlines()[0])
    given = [
        Example(Item("", context=f"passage {n}"), 1, task, model, id=name)
        for n, (task, name, model) in enumerate(first["passages"])
    ]
    supported, *others = written_responses(given)
    assert supported.label == 1
    assert supported.item.context.startswith("passage 0")
    assert [e.label for e in others] == [0] * len(first["edits"])
    assert all(e.spans[0] in e.item.response for e in others)
    assert written_responses([]) == []


def test_a_bare_answer_is_unsupported_as_the_answer_to_another_question():
    asked = {"When?": "1901", "Who?": "Brunel"}
    rows = [Example(Item("", (a,), q, context="Brunel, 1901."), None) for q, a in asked.items()]
    for example in bare_answers(rows, Random(0)):
        assert example.label == (asked[example.item.question] == example.item.response)
    assert len(bare_answers(rows, Random(0))) == 4
