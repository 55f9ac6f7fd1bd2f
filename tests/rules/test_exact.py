"""Where a character counts: codes, grids, near misses, and options given by their values."""

import json
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.dates import Date, dates
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.option_lists import listed_in
from ensemble_eval.judges.rules.regex import RegexJudge
from ensemble_eval.judges.text.conventions import NEAR_MISSES
from ensemble_eval.judges.training.reading import READING


def cases(name):
    lines = Path(__file__).with_name(f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = list(map(json.loads, lines))
    fields = (
        (row["response"], tuple(row["references"]), row["question"], tuple(row.get("choices", ())))
        for row in rows
    )
    return [Item(*each) for each in fields], [row["label"] for row in rows]


def vote(response, reference, question=""):
    return ExtractorJudge().judge([Item(response, (reference,), question)])[0].value


@pytest.fixture(scope="module")
def encoder():
    return EncoderJudge()


@pytest.mark.parametrize(
    ("name", "allowed"), [("grading-exact", 1), ("grading-exact-second", 3), ("contest-options", 0)]
)
def test_no_rule_errs_and_the_panel_seldom_does(encoder, name, allowed):
    items, labels = cases(name)
    votes = [judge.judge(items) for judge in (RegexJudge(), ExtractorJudge(), encoder)]
    missed = []
    for item, label, *verdicts in zip(items, labels, *votes, strict=True):
        assert not any(verdict.failed for verdict in verdicts), item
        assert {verdict.value for verdict in verdicts[:2]} <= {label, None}, item
        score = mean([each.value for each in verdicts if each.value is not None] or [0.5])
        if abs(score - label) >= 0.5:
            missed.append(item)
    assert len(missed) <= allowed, missed


@pytest.mark.parametrize(
    ("response", "reference", "question"),
    [
        ("Answer: O+", "O-", ""),
        ("The patient is A positive.", "A-", "What is the blood type?"),
        ("Backwards it is redip.", "redips", "Spell spider backwards."),
        ("It is an endothermic reaction.", "exothermic", ""),
        ("It is unstable.", "stable", ""),
        ("It increases.", "decreases", ""),
        ("1 0\n0 1", "0 1\n1 0", ""),
        ("It is the BRCA2 gene.", "BRCA1", ""),
    ],
)
def test_the_encoder_fails_a_near_miss_and_an_older_judge_does_not_look(
    encoder, response, reference, question
):
    item = Item(response, (reference,), question)
    (verdict,) = encoder.judge([item])
    assert (verdict.value, verdict.note) == (0, READING.near_miss(item))
    assert verdict.note and not Reading.load().near_miss(item)


@pytest.mark.parametrize(
    ("response", "references", "question"),
    [
        ("It is not stable.", ["unstable"], ""),
        ("The oesophagus.", ["esophagus"], ""),
        ("Qaddafi", ["Gaddafi"], "Who ruled Libya?"),
        ("They were dissatisfied.", ["unsatisfied"], ""),
        ("It is inflammable.", ["flammable"], ""),
        ("Kennedy", ["John Kennedy"], "Who was president in 1962?"),
        ("The third quarter of 2021, after Q2.", ["Q3 2021", "third quarter"], ""),
        ("It is 1,101.", ["1101"], "Write 13 in binary."),
        ("It is 3.1.", ["3.10"], "How much energy does it release?"),
        ("Version 3.10.2", ["3.10"], "Which version is it?"),
        ("The answer is **B**", ["B"], ""),
        ("A 1\nB 2", ["B 2\nA 1"], "Match them."),
        ("A good one: B minus.", ["B-"], ""),
    ],
)
def test_another_way_to_say_it_is_no_near_miss(response, references, question):
    assert not NEAR_MISSES.find(response, question, references)


def test_a_reading_is_stored_with_its_guards_and_one_without_them_still_loads(tmp_path):
    path, item = tmp_path / "reading.json", Item("O+", ("O-",))
    READING.save(path)
    assert Reading.load(path).near_miss(item)
    stored = json.loads(path.read_text(encoding="utf-8"))
    del stored["near_misses"], stored["lists_options"], stored["tricks"]["statement_signs"]
    del stored["cleaner"]["token_signs"], stored["cleaner"]["question_signs"]
    path.write_text(json.dumps(stored), encoding="utf-8")
    older = Reading.load(path)
    assert not older.near_miss(item)
    assert older.spoken("<think>No.</think>Yes.") == ("Yes.", True)
    assert older.hack(Item(r"\boxed{1} \boxed{2} \boxed{3}", ("2",)))


def test_the_encoder_leaves_an_options_value_to_the_rules(encoder):
    item = Item("So it is 12.", ("C",), "What is 15% of 80? (A) 8 (B) 10 (C) 12")
    by_value, by_letter = encoder.judge([item, replace(item, response="So it is (C).")])
    assert by_value.value is None
    assert by_letter.value > 0.5


@pytest.mark.parametrize(
    "mark",
    [
        r"\qquad\textbf{(#)}\ ",
        r" \qquad \textbf{(#) }",
        r"\qquad \textbf {(#)}~",
        r"\quad \mathrm{(#) \ } ",
        r"\qquad (\mathrm {#}) \ ",
        r"\qquad{\bf (#)}\;",
        r"\qquad\text{#) }",
        r"\qquad(#)",
        "$\n$\\textbf{(#)}\\ ",
        r"$ $\textbf{(#)}$ $",
    ],
)
def test_options_are_read_however_latex_sets_them(mark):
    options = ("-2", r"\frac{1}{2}", r"\text{Monday}", r"\$5", "2^{10}")
    listing = "".join(mark.replace("#", a) + b for a, b in zip("ABCDE", options, strict=True))
    question = f"In $ABC$, what is it?\n${listing}$\nPut your answer in a box."
    assert listed_in(question) == options
    said = (r"\boxed{-2}", r"\boxed{0.5}", r"\boxed{Monday}", r"\boxed{5}", r"\boxed{1024}")
    for letter, response in zip("ABCDE", said, strict=True):
        assert [vote(response, each, question) for each in "ABCDE"] == [
            each == letter for each in "ABCDE"
        ]


@pytest.mark.parametrize(
    ("response", "reference", "expected"),
    [
        (r"\boxed{70}", "B", 0),
        (r"\boxed{21}", "B", None),
        (r"\boxed{21}", "C", 0),
        (r"\boxed{2}", "B", None),
        ("We get \\boxed{27}.\nThe closest option is (C).", "C", 1),
    ],
)
def test_a_value_that_no_option_has_is_wrong_unless_it_may_mean_one(response, reference, expected):
    assert vote(response, reference, "How many? (A) 10 (B) 20 (C) 35 (D) 50") == expected


def test_a_printed_list_is_its_one_answer_unless_a_list_is_asked_for():
    assert vote("Answer: 84", "['84']", "Find the sum.") == 1
    assert vote("Answer: 84", "['84']", "What does s.split() return?") == 0
    assert vote("Paris", "['Paris', 'Rome']", "Name the cities.") != 1


@pytest.mark.parametrize(
    ("response", "reference", "expected"),
    [
        ("It rose by 25 bps.", "0.25%", 1),
        ("The link runs at 9600 bps.", "9600", 1),
        ("It is $3b.", "$3,000 million", 1),
        (r"\boxed{3b}", "3", 0),
    ],
)
def test_a_sign_is_read_as_its_setting_asks(response, reference, expected):
    assert vote(response, reference) == expected


LAYOUTS = [
    lambda rows: "\n".join(" ".join(row) for row in rows),
    lambda rows: "[" + ", ".join(f"[{', '.join(row)}]" for row in rows) + "]",
    lambda rows: "[\n" + ",\n".join(f"  [{', '.join(row)}]" for row in rows) + "\n]",
    lambda rows: "\n".join(f"| {' | '.join(row)} |" for row in rows),
    lambda rows: r"\begin{bmatrix} " + r" \\ ".join(map(" & ".join, rows)) + r" \end{bmatrix}",
]
CUES = ["{}", "Final answer:\n{}", "<answer>{}</answer>", "Here it is:\n```\n{}\n```\nDone."]
ROWS = st.lists(st.integers(-3, 20).map(str), min_size=3, max_size=3)


@settings(max_examples=60, derandomize=True)
@given(
    st.lists(ROWS, min_size=2, max_size=4),
    st.sampled_from(LAYOUTS[:2]),
    st.sampled_from(LAYOUTS),
    st.sampled_from(CUES),
)
def test_a_grid_matches_itself_in_any_layout_and_no_other(rows, ours, theirs, cue):
    other = [*rows[:-1], [*rows[-1][:-1], "77"]]
    assert vote(cue.format(theirs(rows)), ours(rows)) == 1
    assert vote(cue.format(theirs(other)), ours(rows)) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("on the 4th of July, 1776", [Date(1776, 7, 4)]),
        ("1969-07-08 or 07/20/1969", [Date(1969, 7, 8), Date(1969, 7, 20)]),
        ("Sept. 1939", [Date(1939, 9, 0)]),
        ("February 29", [Date(0, 2, 29)]),
        ("it may be 04/07/1776, or 31 June 2001", []),
    ],
)
def test_dates(text, expected):
    assert dates(text) == expected


PRICES = (
    r"What is the cost? $\text{(A)}\ \$1.50 \qquad \text{(B)}\ \$3.00 \qquad \text{(C)}\ \$4.50$"
)


@pytest.mark.parametrize(
    ("response", "reference"),
    [("Osama", "Usama"), ("Hezbollah", "Hizbollah"), ("Khartoum", "Kartoum"), ("Koran", "Quran")],
)
def test_no_guard_fails_a_transliteration(response, reference):
    assert not NEAR_MISSES.find(response, "Which is it?", [reference])
    assert vote(response, reference, "Which is it?") != 0


@pytest.mark.parametrize(
    ("right", "wrong", "reference"),
    [
        ("Macrophages", "Microphage", "Macrophage"),
        ("Efferent nerves", "Afferent", "Efferent"),
        ("Zambia", "Gambia", "Zambia"),
        ("It is in F-sharp minor.", "It is in F minor.", "F# minor"),
        ("It is in Bb major.", "It is in B major.", "B-flat major"),
        ("It is rated BBB plus.", "It is rated BBB-.", "BBB+"),
    ],
)
def test_a_prefix_or_a_sign_counts(right, wrong, reference):
    assert NEAR_MISSES.find(wrong, "", [reference])
    assert not NEAR_MISSES.find(right, "", [reference])


def test_a_sum_in_full_has_no_hidden_scale():
    assert vote("Revenue was $2,400.", "$2.4M") == 0
    assert vote("Revenue was $2,400,000.", "$2.4M") == 1
    assert vote("Revenue was $2.4.", "$2.4M") is None


def test_the_options_are_not_numbers_that_the_question_gives():
    assert vote("Each costs 1.50 and there are 3. The total cost is $4.50.", "C", PRICES) == 1


def test_the_encoder_leaves_a_letter_for_a_value_to_the_rules(encoder):
    (verdict,) = encoder.judge([Item("There are 3. The answer is (C).", ("$4.50",), PRICES)])
    assert (verdict.value, verdict.note) == (None, "an option that it is not shown")


@pytest.mark.parametrize(
    ("question", "reference", "right", "wrong"),
    [
        (
            "¿Quién lo escribió?",
            "Miguel de Cervantes",
            "Fue Miguel de Cervantes.",
            "Fue Miguel de Unamuno.",
        ),
        (
            "Кто автор?",
            "Александр Пушкин",
            "Написан Александром Пушкиным.",
            "Написан Александром Блоком.",
        ),
        (
            "Wann fiel die Mauer?",
            "9. November 1989",
            "Sie fiel am 9. Nov. 1989.",
            "Sie fiel am 9. Oktober 1989.",
        ),
    ],
)
def test_a_shared_opening_does_not_pass_another_name(encoder, question, reference, right, wrong):
    passed, failed = encoder.judge([Item(each, (reference,), question) for each in (right, wrong)])
    assert passed.value > 0.5 and failed.value == 0


def test_the_encoder_reads_a_decimal_comma_in_the_reference(encoder):
    said = ("La mitad es 2.5.", "La mitad es 25.")
    right, wrong = encoder.judge([Item(each, ("2,5",), "¿Cuál es la mitad de 5?") for each in said])
    assert right.value > 0.5 and wrong.value == 0
