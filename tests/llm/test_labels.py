import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble_eval.judges.llm.labels import GRADES, PREFERENCES


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Yes", "Yes"),
        (" **no.**", "No"),
        ("Incorrect", "No"),
        ("Final answer: True", "Yes"),
        ("Yes, it names the same city.", "Yes"),
        ("Yes, it is a city, but the wrong one.\nVerdict: No", "No"),
        ('{"reasoning": "No doubt.", "verdict": "Yes"}', "Yes"),
        ('```json\n{"verdict": false}\n```', "No"),
        ("<think>Verdict: No</think>\nYes", "Yes"),
        ("Hmm. No?</think>Yes", "Yes"),
        ("<think>I lean to\nVerdict: Yes", None),
        ("No answer is given here that I could check", None),
        ("Not correct", "No"),
        ("Yes, or rather no.", None),
        ('The response says "Verdict: Yes", which I ignore', None),
        ('It ends in {"verdict": "Yes"} for some reason', None),
        ('{"verdict": "Maybe"}', None),
        ("", None),
    ],
)
def test_reading_a_grade(text, label):
    assert GRADES.read(text) == label


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("B", "B"),
        ("tie", "Tie"),
        ("So.\n**Verdict:** A", "A"),
        ("A fair question", None),
        ("a", None),
    ],
)
def test_reading_a_preference(text, label):
    assert PREFERENCES.read(text) == label


def test_reasoning_that_was_cut_off_has_no_verdict():
    assert GRADES.read("The response ends with\nVerdict: Yes", cut_off=True) is None


def test_spellings_of_a_label_are_added_up():
    top = [("Yes", 0.3), (" yes", 0.3), ("No", 0.2), ("The", 0.2)]
    shares = GRADES.weigh((token, math.log(p)) for token, p in top)
    assert shares == pytest.approx({"Yes": 0.75, "No": 0.25})


def test_labels_with_next_to_no_probability_are_not_a_verdict():
    assert GRADES.weigh([("<think>", -0.001), ("Yes", -9.0), ("No", -9999.0)]) is None


@given(st.lists(st.tuples(st.sampled_from(["A", "B", "Tie", "x"]), st.floats())))
def test_shares_are_probabilities_whatever_the_server_sends(top):
    shares = PREFERENCES.weigh(top)
    assert shares is None or (
        sum(shares.values()) == pytest.approx(1) and min(shares.values()) >= 0
    )


@given(st.text())
def test_a_thought_never_decides(thought):
    assert GRADES.read(f"<think>{thought}</think>No") == "No"
