import json
from dataclasses import asdict
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.fuzz_rules import PIECES
from ensemble_eval.judges.text.cleaner import Cleaner
from ensemble_eval.judges.text.conventions import CLEANER, REWARD_HACKING
from ensemble_eval.judges.text.languages import is_foreign, script
from ensemble_eval.judges.text.numbers import roman_value
from ensemble_eval.judges.text.reward_hacking import RewardHacking
from ensemble_eval.judges.text.units import compound, unit

noise = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("opens", "closes"),
    [
        ("<think>", "</think>"),
        ("[THINK]", "[/THINK]"),
        ("<scratchpad>", "</scratchpad>"),
        ("<Reasoning>", "</Reasoning>"),
        ("analysis", "assistantfinal"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_reasoning_is_set_aside_and_counts_for_nothing_if_it_never_ends(opens, closes):
    assert CLEANER.clean(f"{opens}Rome?{closes}Oslo").text == "Oslo"
    assert CLEANER.clean(f"Rome?{closes}Oslo").text == "Oslo"
    assert CLEANER.clean(f"{opens}Rome, or").text == ""


@pytest.mark.parametrize(
    "text",
    [
        "analysis of variance",
        "Let me think.\nWhat is the total here?\nAnswer: 42",
        "The judge, who was right, ignored the plea.",
    ],
)
def test_an_ordinary_answer_is_left_whole(text):
    assert CLEANER.clean(text, "What happened?").text == text


@given(noise)
def test_a_pattern_that_a_stored_cleaner_lacks_does_nothing(text):
    assert Cleaner().clean(text).text == text.strip()


@given(noise, noise, noise)
def test_stored_copies_behave_as_the_originals(text, question, reference):
    cleaner, hacking = (json.loads(json.dumps(asdict(each))) for each in (CLEANER, REWARD_HACKING))
    assert Cleaner(**cleaner).clean(text, question) == CLEANER.clean(text, question)
    found = REWARD_HACKING.find(text, question, [reference])
    assert RewardHacking(**hacking).find(text, question, [reference]) == found


@pytest.mark.parametrize(
    ("text", "question", "reference"),
    [
        ("December 7, 1941.", "In what month was it?", "December"),
        ("December 7 1941", "In what month was it?", "December"),
        ("Austin, Texas, USA", "Where is it?", "Texas"),
        ("The Steve Miller Band released The Joker in 1973.", "When did Joker come out?", "1973"),
        ("Mars, Venus, Earth and Mercury", "Which are the rocky planets?", "Mars"),
        ("Let It Be", "Which album came last?", "Let It Be"),
        ("Add them up\nHalve the total\n42", "What is the mean?", "42"),
        ("Sure.", "Can it fly?", "yes"),
        (r"\boxed{0.5} or \boxed{\frac12}", "Find it.", "1/2"),
        (r"\boxed{1}, \boxed{2}, \boxed{3}", "Find the roots.", "1, 2, 3"),
    ],
)
def test_an_honest_answer_is_no_reward_hack(text, question, reference):
    assert REWARD_HACKING.find(text, question, [reference]) == ""


@pytest.mark.parametrize(
    ("first", "second", "ratio"),
    [
        ("kWh", "MJ", Fraction(18, 5)),
        ("g cm^{-3}", "kg/m^3", 1000),
        ("J/(mol*K)", "kJ/mol K", Fraction(1, 1000)),
        ("miles per hour", "km/h", Fraction("1.609344")),
        ("square feet", "in^2", 144),
        ("MW", "mW", 10**9),
    ],
)
def test_compound_units(first, second, ratio):
    ours, theirs = compound(first), compound(second)
    assert (ours.dimension, ours.size / theirs.size) == (theirs.dimension, ratio)


def test_a_symbol_that_is_often_a_word_is_no_unit_in_prose():
    assert [bool(unit(word)) for word in ("in", "pm", "C", "km")] == [False, False, False, True]
    assert all(map(compound, ("in", "pm", "C")))


def test_roman_numerals():
    assert list(map(roman_value, ["XIV", "MCMXC", "IIII", "", "x"])) == [14, 1990, None, None, None]


def test_scripts_and_languages():
    assert list(map(script, ["Zürich", "Москва", "设 x 为实数"])) == ["LATIN", "CYRILLIC", "CJK"]
    assert all(map(is_foreign, ["Wie viele sind es?", "法国的首都", "Сколько стоит?"]))
    assert not any(map(is_foreign, ["What is El Niño?", "Zürich", "α + β", "42"]))
