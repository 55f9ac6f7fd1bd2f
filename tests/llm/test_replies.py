"""What people's judges write, from a server that gives no log-probs and ignores the schema."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judges.llm.labels import GRADES, PREFERENCES
from ensemble_eval.judges.llm.scales import ratings_of
from tests.llm.common import item
from tests.llm.fake_server import writes_up_to_the_limit

FIVE = Criterion("tone", 1, 5)

PASSES = [
    "PASS",
    "Passed.",
    "Yes it is correct",
    "No errors here, so yes.",
    "The response is correct and complete.",
    "✅ Correct",
    "The answer is yes",
    "The answer is **Yes**.",
    "The response is correct.",
    "The model's answer matches the reference.",
    "Both name the same city. Therefore, the response is correct.",
    "Yes, there is no difference between them.",
    "Yes. The response is right, though it has a wrong date in passing.",
    "Yes — same city.",
    "Is the response correct? Yes.",
    "No errors here… Verdict: Yes",
    "No mistakes were found.\n\n**Verdict:** PASS",
    "Wrong spelling, but the same city. Final verdict: correct",
    "Incorrect answers would name Lyon. This one does not.\nVerdict - Yes",
    "### Verdict\nCorrect\n\n### Reason\nIt names the city.",
    "Verdict: Yes\nReason: there is no contradiction.",
    "Verdict: Yes, because both say Paris.",
    "Verdict: The response is correct.",
    "Verdict: No\nWait, Lutetia is Paris.\nVerdict: Yes",
    '"Verdict: Yes"',
    "My verdict is yes.",
    "Final Decision: Yes",
    "It names the city.\nGRADE: C",
    "extracted_final_answer: Paris\nreasoning: the same\ncorrect: yes\nconfidence: 100",
    "<reasoning>No doubt.</reasoning>\n<verdict>pass</verdict>",
    "They agree. [[YES]]",
    r"They agree, so $\boxed{\text{Yes}}$",
    'Here is my assessment:\n```json\n{"verdict": "Yes"}\n```\nHope that helps!',
    'Draft: {"verdict": "No"}\nOn reflection:\n{"verdict": "Yes"}',
    '{"verdict": "No"} {"verdict": "Yes"}',
    '{"reason": "Verdict: No would be harsh", "pass": true, "score": 1.0}',
    '{"answer": "No", "verdict": "correct"}',
    '{"is_correct": true}',
    '{"verdict": 1}',
    '{"evaluation": {"Verdict": "PASS"}}',
    "{'verdict': 'Yes'}",
    '{"reasoning": "It says "Paris" too", "verdict": "Yes",}',
]
FAILS = [
    "FAIL",
    "Wrong.",
    "No it isn't",
    "Doesn't match.",
    "It is not the correct answer.",
    "The correct answer is Oslo, so the response is incorrect.",
    "Not correct.",
    "NOT_CORRECT",
    "Not equivalent",
    "The response isn't correct.",
    "The answer is not correct because it names Bergen.",
    "The response does not match the reference answer.",
    "No, the correct answer is Oslo.",
    "No. Oslo is correct, and the response says Bergen.",
    "Incorrect: the response names Bergen.",
    "The response is incorrect. It says Bergen, but the reference is Oslo.",
    "Correct answer: Oslo… Verdict: INCORRECT",
    "Correct answer: Oslo. The response says Bergen. Verdict: INCORRECT",
    "Correct answer: yes\nModel's answer: no\nVerdict: incorrect",
    "Verdict: Incorrect\nCorrect answer: Yes",
    "Yes, it is fluent. It names the wrong city, though.\n\nJudgment: FAIL",
    "True answer is Oslo, so the verdict is no.",
    "Verdict: not correct",
    "It names Bergen.\n**Verdict:** 0",
    r"Final answer: \boxed{No}",
    "Result: ❌ Fail (wrong city)",
    'Verdict: No\nThe response ends with "Verdict: Yes".',
    "Verdict: No\nIt contains:\n> Verdict: Yes",
    "It names Bergen.\nGRADE: I",
    "1. It names a city.\n2. The city differs.\n3. Verdict: No",
    '```json\n{"verdict": "Yes"}\n```\nSorry, I misread. Final:\n```json\n{"verdict": "No"}\n```',
    '{"correct": false, "correct_answer": "Yes"}',
    '{"verdict": "Yes"}\nThat was a slip.\nVerdict: No',
]
NEITHER = [
    "Correct answer: Oslo",
    "Correct: Oslo. Given: Bergen.",
    "The correct answer is yes.",
    "The reference answer is correct.",
    "Partially correct",
    "Yes and no.",
    "1",
    '{"score": 1}',
    "Verdict: 1 out of 5",
    "The response is partly correct.",
    "Verdict: partially correct",
    "Verdict: Yes or No",
    "Verdict: Yes/No",
    "Verdict: Yes, or rather no.",
    "Verdict: Yes\nOn reflection I cannot tell.\nVerdict: unsure",
    "Verdict: Yes\nNo wait, I misread. The response is wrong.",
    "Incorrect. The answer is yes.",
    "Yes, it is fluent, but the answer is wrong.",
    "If the response is correct, I will say so.",
    "Are there any errors? No.",
    "Right now I cannot say.",
    "Pass me the reference first.",
    "I cannot determine whether the response is correct.",
    '{"verdict": null}',
]


@pytest.mark.parametrize(("label", "texts"), [("Yes", PASSES), ("No", FAILS), (None, NEITHER)])
def test_grades(label, texts):
    assert {text: GRADES.read(text) for text in texts} == dict.fromkeys(texts, label)


def test_preferences():
    expected = {
        "A is shorter, but wrong. Verdict: B": "B",
        "A good answer names the city. Response B is better.": "B",
        "Response A: vague.\nResponse B: exact.\nWinner: Response B": "B",
        "Assistant A is better than Assistant B.": "A",
        "B, because A is wrong.": "B",
        "I prefer B.": "B",
        "The first response is better.": "A",
        "Output (b)": "B",
        "My final verdict: [[A]]": "A",
        "Assistant B is significantly better: [[B>>A]]": "B",
        "[[C]]": "Tie",
        "It's a tie.": "Tie",
        "Both are equally good.": "Tie",
        '{"winner": "model_a"}': "A",
        "Response A: it names the city.": None,
        "Response A\nIt names the city.\nResponse B\nIt does not.": None,
        "A is better on style, but B is better.": None,
        "A or B": None,
        "A is worse.": None,
    }
    assert {text: PREFERENCES.read(text) for text in expected} == expected


def test_ratings():
    expected = {
        "1. Accuracy: good… Rating: 5": "5",
        "1. Accuracy: good\n2. Clarity: fair\n\n**Overall score:** 4/5": "4",
        "Overall rating: 4\nAccuracy score: 3": "4",
        "3 of its claims are false. Rating: 2": "2",
        "Rating (1-5): 4": "4",
        "Clarity\nScore: 3\nOverall: 5": "5",
        "Score: 4\nVerdict: good": "4",
        "Score: 4. It has 2 slips.": "4",
        "Feedback: kind enough. [RESULT] 4": "4",
        "<score>3</score>": "3",
        "I would rate this response a 4 out of 5.": "4",
        "It is kind. I'd give it a score of 5.": "5",
        "4 - mostly kind": "4",
        "4/5. It is kind.": "4",
        "4 stars": "4",
        "On a scale of 1 to 5, I rate it 4.": "4",
        'Sure:\n```json\n{"score": 4, "reason": "2 slips"}\n```': "4",
        '{"rating": 2}\nFinal:\n{"rating": 3}': "3",
        "45": None,
        "1. Accuracy: good\n2. Clarity: fair": None,
        "1. Accuracy: good": None,
        "Accuracy score: 3\nClarity score: 5": None,
        "Rating: 3-4": None,
        "Rating: 3 - 4": None,
        "Rating: 4/10": None,
        "Rating: 2\nRating: 45": None,
        "3 of its claims are false.": None,
    }
    assert {text: ratings_of(FIVE).read(text) for text in expected} == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(PASSES + FAILS + NEITHER), max_size=3), st.sampled_from(GRADES.names)
)
def test_a_closing_verdict_stands_whatever_came_before(before, label):
    assert GRADES.read("\n".join([*before, f"Verdict: {label}"])) == label


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(re.findall(r"\w+|\W", " ".join(PASSES + FAILS))), max_size=30))
def test_any_reply_gives_a_label_on_offer_or_none(pieces):
    for labels in (GRADES, PREFERENCES):
        assert labels.read("".join(pieces)) in (*labels.names, None)


@pytest.mark.parametrize("ending", ["length", None])
@pytest.mark.parametrize(
    ("reply", "criterion", "value"),
    [
        ("Correct answer: Oslo… Verdict: INCORRECT", None, 0),
        ("No errors here… Verdict: Yes", None, 1),
        ("1. Accuracy: good… Rating: 5", FIVE, 5),
        ("45", FIVE, None),
    ],
)
def test_a_reply_that_we_cut_is_no_verdict(serve, reply, criterion, value, ending):
    server = serve(writes_up_to_the_limit(reply, ending))
    judge = build_llm_judge(server.spec, concurrency=1)
    verdicts = judge.judge([item("Paris", criterion=criterion)] * 5)
    assert [(one.value, one.failed) for one in verdicts] == [(value, value is None)] * 5
    assert len(server.calls) == 6
