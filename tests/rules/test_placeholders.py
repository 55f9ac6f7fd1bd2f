"""A prompt's "Final answer: X", copied after the answer, is not the answer."""

import pytest

from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.extractor import ExtractorJudge

CAPITAL = "What is the capital of Canada?"


def vote(response, reference, question=CAPITAL):
    return ExtractorJudge().judge([Item(response, (reference,), question)])[0].value


@pytest.mark.parametrize(
    "echo",
    [
        "\n\nFinal answer: X",
        " The final answer is X.",
        "\n**Final Answer:** X",
        "\nAnswer: <answer>",
        "\nFinal answer: [your answer here]",
    ],
)
def test_the_answer_before_a_placeholder_counts(echo):
    assert vote(f"The capital of Canada is Ottawa.{echo}", "Ottawa") == 1
    assert vote(f"The capital of Canada is Toronto.{echo}", "Ottawa") == 0


def test_a_placeholder_alone_is_wrong():
    assert vote("Final answer: X", "Ottawa") == 0


@pytest.mark.parametrize(
    ("question", "response", "reference", "right"),
    [
        ("What is Twitter called now?", "It was renamed in 2023.\nFinal answer: X", "X", True),
        ("Which chromosome has SRY?", "I thought of Y at first.\nFinal answer: X", "Y", False),
        ("Write nine in Roman numerals.", "It is near IX.\nFinal answer: X", "IX", False),
    ],
)
def test_x_stays_where_it_could_be_meant(question, response, reference, right):
    assert (vote(response, reference, question) == 1) == right
