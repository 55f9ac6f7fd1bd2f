from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble_eval.judges.encoder.features.marks import MARKS_PER_CHANNEL, Role
from ensemble_eval.judges.encoder.features.matching import Relation, compare
from ensemble_eval.judges.encoder.features.overlap import symbols
from ensemble_eval.judges.encoder.features.passages import size
from ensemble_eval.judges.encoder.features.stance import Stance
from ensemble_eval.judges.encoder.features.view import right_options
from ensemble_eval.judges.encoder.features.view import view as view_with
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.reading import READING

view, terms = partial(view_with, reading=READING), READING.terms
FILLER = " ".join(
    f"Sentence {word} goes on about other matters entirely." for word in "abcdefg" * 9
)


def marks_of(word, response, reference, **more):
    seen = view(Item(response, (reference,), **more))
    return seen.premise_marks[seen.premise.rindex(word)]


@pytest.mark.parametrize(
    ("a", "b", "relation"),
    [
        ("1,200", "1200.00", Relation.SAME_NUMBER),
        ("twenty-five", "25", Relation.SAME_NUMBER),
        ("three hundred and six", "306", Relation.SAME_NUMBER),
        ("1 1/2", "1.5", Relation.SAME_NUMBER),
        ("50%", "1/2", Relation.SAME_NUMBER),
        ("2.5 km", "2500 metres", Relation.SAME_NUMBER),
        ("1.2e-5", "1.2 x 10^-5", Relation.SAME_NUMBER),
        ("3.14159", "3.14", Relation.ROUNDED),
        ("1.6 billion", "1,577 million", Relation.ROUNDED),
        ("1.577 billion", "1577.00", Relation.RESCALED),
        ("5 million", "5 billion", Relation.OTHER_SCALE),
        ("-7", "7", Relation.OTHER_SCALE),
        ("1969", "1968", Relation.ABSENT_NUMBER),
        ("25.70", "25", Relation.ABSENT_NUMBER),
        ("1e-9", "2e-9", Relation.ABSENT_NUMBER),
    ],
)
def test_quantities(a, b, relation):
    assert compare(terms(a)[0].quantity, terms(b)[0].quantity) == relation


@pytest.mark.parametrize(
    ("word", "response", "reference", "relation"),
    [
        ("Röntgen", "Röntgen did", "Wilhelm Rontgen", Relation.SAME),
        ("seashells", "seashells", "Sea Shells", Relation.SAME_STEM),
        ("Tchaikovsky", "Tchaikovsky", "Tchaikowsky", Relation.SIMILAR),
        ("UK", "the UK", "United Kingdom", Relation.SIMILAR),
        ("fell", "Margins fell", "Margins increased", Relation.OPPOSITE),
        ("May", "2005-05-03", "May 3, 2005", Relation.SAME),
        ("Lyon", "It is Lyon", "Paris", Relation.ABSENT_NAME),
    ],
)
def test_words(word, response, reference, relation):
    assert marks_of(word, response, reference)[0] == relation


def test_a_negated_reference_is_marked():
    assert marks_of("Paris", "It is not Paris.", "Paris")[4] == Stance.OTHER_POLARITY
    assert marks_of("Paris", "Not Lyon, but Paris.", "Paris")[4] == Stance.ALIKE


def test_options_are_marked_by_letter_and_by_text():
    choices = ("oak", "red oak", "pine")
    assert view(Item("B", ("B",), choices=choices)).hypothesis == "B: red oak"
    assert marks_of("B", "It is (B).", "red oak", choices=choices)[0] == Relation.WHOLE
    assert marks_of("C", "It is (C).", "B", choices=choices)[0] == Relation.OTHER_OPTION
    assert marks_of("oak", "A red oak.", "B", choices=choices)[0] == Relation.WHOLE
    assert marks_of("oak", "A red oak.", "A", choices=choices)[0] == Relation.OTHER_OPTION


def test_a_reference_that_is_a_letter_and_an_option_is_read_as_the_letter():
    assert right_options(Item("", ("A",), choices=("B", "A"))) == [0]
    assert right_options(Item("", ("O",), choices=("AB", "O"))) == [1]


def test_a_long_response_keeps_its_final_answer_and_the_buried_fact():
    closed = view(Item(f"It may be 12. {FILLER} The answer is 14. Good luck!", ("12",))).premise
    assert "The answer is 14" in closed
    assert "12" not in closed
    buried = view(Item(f"{FILLER} Röntgen found the rays. {FILLER}", ("Röntgen",))).premise
    assert "Röntgen found the rays" in buried
    assert size(buried) < 80


def test_scratch_work_and_new_questions_are_left_out():
    response = "<think>Lyon?</think>Paris\n\nQuestion: And Spain?\nMadrid"
    assert view(Item(response, ("Paris",))).premise == "Paris"
    assert marks_of("Paris", "<think>Paris, perhaps", "Paris")[1] == Role.UNFINISHED


def test_the_nearest_of_many_references_is_shown():
    references = (*(f"Other name {n}" for n in range(100)), "Lutetia")
    assert view(Item("Lutetia", references)).hypothesis.startswith("Lutetia")


@pytest.mark.parametrize(
    ("reference", "shown"),
    [
        (r"E_{0} \approx 216\ \text{MeV}", "216 MeV"),
        ("x + y = 3", "x + y = 3"),
        ("x = 3, y = 4", "x = 3, y = 4"),
        ("3 × 10⁻⁴", "3 * 10^-4"),
        (f"{FILLER} So we get \\boxed{{42}}.", "42"),
    ],
)
def test_a_reference_comes_down_to_its_result(reference, shown):
    assert view(Item("x", (reference,))).hypothesis.strip() == shown


def test_a_long_formula_is_shown_whole():
    formula = " + ".join(rf"\frac{{a_{n}}}{{b^{n}}}" for n in range(5)) + " + z"
    assert view(Item(f"{FILLER} So \\boxed{{{formula}}}", (formula,))).premise.endswith("+ z")


def test_symbols_are_compared_whatever_their_order_and_subscripts():
    assert symbols("boxed E = (c^2 m_0)/(2)", "1/2 mc^2") > symbols("boxed E = mgh", "1/2 mc^2")
    assert symbols("answer: v = omega_0 r", "r omega") == 1


PIECES = ["answer: ", "\\frac{", "}", "1", "0", "/", ".", " ", "\n", "(A)", "not ", "İ", "ß", "e9"]
PIECES += ["<think>", "</think>", "six", " hundred", "ſix", "-", "%", "²", "٣", "\ud800", "|", "B"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join)


@given(texts, st.lists(texts, min_size=1, max_size=3), texts, st.lists(texts, max_size=3))
def test_any_text_gets_a_valid_mark_for_each_character(response, references, question, choices):
    seen = view(Item(response, tuple(references), question, tuple(choices)))
    assert len(seen.premise_marks) == len(seen.premise)
    assert len(seen.hypothesis_marks) == len(seen.hypothesis)
    for marks in (seen.premise_marks, seen.hypothesis_marks, seen.summary):
        assert ((marks >= 0) & (marks < MARKS_PER_CHANNEL)).all()
