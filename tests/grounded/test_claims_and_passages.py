import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble_eval.judges.encoder.features.passages import size, windows
from ensemble_eval.judges.grounded.claims import claims
from ensemble_eval.judges.grounded.evidence import Context
from ensemble_eval.judges.grounded.passages import passages
from ensemble_eval.judges.training.reading import READING

FILLER = " ".join(f"Shelf {n} of the depot holds crates of spare parts." for n in range(500))


def claimed(response, question=""):
    return [claim.text for claim in claims(response, question, READING)]


@pytest.mark.parametrize(
    "response",
    [
        "Hello! How can I help you today?",
        "Hi there, thanks for reaching out!",
        "Hi Dana!",
        "I'm sorry, but I can't help with that.",
        "I don't know.",
        "I have thought about it with some care.",
        "Good morning, Dana! Let me check that for you.",
        "Sorry, that's outside my scope.",
        "I cannot fulfill this request.",
        "I looked through the documents but couldn't find anything.",
        "The answer is not in the provided context.",
        "I can't answer because the context does not say.",
        "I can't say, as the question is unclear.",
        "The text does not say when it opened and who was there.",
        "If you are unsure, would you like more?",
        "Unfortunately, I couldn't find that in the documents. Could you clarify?",
        "The provided context does not mention the opening hours.",
        "Based on the given passages, it is not possible to determine who won.",
        "The text does not give the date, the place, and the price.",
        "I can't give you medical advice.",
        "I can't confirm that refunds take 90 days.",
        "I can't tell whether you get a refund after 7 days.",
        "I don't have information about refunds after 7 days.",
        "I can't provide the survival rate after 5 years.",
        "I don't have access to events after 2021.",
        "I don't have to answer that.",
        "Unable to answer based on given passages.",
        "The price is not mentioned in the context.",
        "You're welcome! Let me know if you need anything else. Have a great day!",
        "<think>The bridge opened in 1901, I guess.</think>I am not sure.",
    ],
)
def test_a_greeting_or_a_refusal_claims_nothing(response):
    assert claimed(response, "When did it open?") == []


@pytest.mark.parametrize(
    ("response", "kept"),
    [
        ("I'm not sure, but the bridge opened in 1901.", "the bridge opened in 1901."),
        ("I'm sorry to say that your refund was denied.", "your refund was denied"),
        ("Sure, the fee is 40 euros.", "the fee is 40 euros"),
        ("the fee is 40 euros. anything else?", "the fee is 40 euros"),
        ("Feel free to ask for your free voucher.", "free voucher"),
        ("I can't help because your account was closed.", "your account was closed"),
        ("I cannot confirm it, the fee is 90 euros.", "the fee is 90"),
        ("I'm not sure (the fee is 90 euros).", "the fee is 90"),
        ("Let me know if you want it, it costs 90 euros.", "it costs 90"),
        ("The fee is 90 euros, would you like to pay?", "The fee is 90"),
        ("I have thought about it and the shop is shut.", "the shop is shut"),
        ("# Refunds are never given\nOk.", "Refunds are never given"),
        ("The text does not give a date; it opened in May.", "it opened in May."),
        ("Did you know that the tower leans?", "the tower leans"),
        ("Thanks for waiting, your order ships on Friday.", "ships on Friday"),
        ("I don't know the date, and the bridge fell in 1950.", "the bridge fell in 1950"),
        ("**The bridge is closed**", "The bridge is closed"),
        ("I can't give you a refund after 7 days.", "after 7 days"),
        ("Sorry, I'm unable to refund orders older than two weeks.", "two weeks"),
        ("I can't give you a refund without a receipt.", "without a receipt"),
        ("Don't hesitate to return it within 90 days.", "within 90 days"),
        ("I don't have to tell you that refunds take 90 days.", "refunds take 90 days"),
        ("I didn't know that refunds take 90 days.", "refunds take 90 days"),
        ("I can't help noticing that the shop is shut.", "the shop is shut"),
        ("Refunds take a year:", "Refunds take a year"),
        ("Shipping is free:\n- Order online.", "Shipping is free"),
        ("Here is why refunds take a year:", "refunds take a year"),
    ],
)
def test_no_claim_shelters_behind_a_courtesy(response, kept):
    assert kept in claimed(response)[0]


@pytest.mark.parametrize(
    "lead_in",
    [
        "Refund policy:",
        "The steps are:",
        "To get a refund:",
        "You can do the following:",
        "There are two options:",
        "You will need:",
        "The cost of shipping:",
        "Go to the cost estimator:",
        "Here is a summary in 50 words:",
    ],
)
def test_a_lead_in_to_a_list_claims_nothing(lead_in):
    assert claimed(f"{lead_in}\n- Keep the receipt.") == ["Keep the receipt."]


def test_lists_headings_and_citations_are_taken_off():
    response = (
        "## Summary\nHere are the steps:\n1. **Unplug** the router [1].\n"
        "2. Wait 30 seconds (Passage 2). According to passage 3, the light turns green."
    )
    assert claimed(response) == ["Unplug the router.", "Wait 30 seconds.", "the light turns green."]


def test_a_sentence_ends_after_a_quotation_but_not_after_an_initial():
    response = 'Dr. Li passed to E. Castro, who scored in the UK. He said "Wow." Fans cheered.'
    assert [claim.sentence for claim in claims(response, "", READING)] == [
        "Dr. Li passed to E. Castro, who scored in the UK.",
        'He said "Wow."',
        "Fans cheered.",
    ]


def test_a_bare_answer_is_checked_with_its_question():
    assert claimed("In 1901.", "When did it open?") == ["When did it open? In 1901."]


def test_an_assent_answers_a_question_but_not_a_request():
    assert claimed("Of course!", "Is it free?") == ["Is it free? Yes."]
    assert claimed("Of course!", "Can you help me?") == []
    assert claimed("Yes. It opens at nine.") == ["Yes, It opens at nine."]


def test_a_table_in_a_response_claims_its_rows():
    table = "| plan | price |\n|---|---|\n| Pro | 12 |"
    assert claims(f"Prices:\n{table}", "", READING) == [("| Pro | 12 |", "Pro has price 12.")]
    assert passages(table) == ["plan Pro, price 12"]


def test_a_run_of_courtesies_is_read_in_one_way():
    assert claimed("thanks for " * 31 + "9")


@pytest.mark.parametrize("depth", [20, 600, 5000])
def test_a_record_of_any_depth_is_read(depth):
    assert "Leeds" in " ".join(passages('{"a":' * depth + '"Leeds"' + "}" * depth))


def test_the_last_sentence_of_a_long_response_is_read():
    assert claimed(f"{FILLER[:20000]}. The depot burned down.")[-1] == "The depot burned down."


def test_a_row_of_a_table_carries_its_headers():
    table = "| plan | price |\n|---|---|\n| Basic | 5 |\n| Pro | 12 |"
    for written in (table, "plan,price\nBasic,5\nPro,12", "plan\tprice\nBasic\t5\nPro\t12"):
        assert passages(written) == ["plan Basic, price 5", "plan Pro, price 12"]


def test_json_and_its_python_spelling_read_alike():
    record = {"name": "Cafe Uno", "hasWifi": False, "outdoor_seating": True, "parking": None}
    record |= {"id": 7, "since": "2024-04-24T08:00"}
    expected = ["Cafe Uno, has Wifi no, outdoor seating yes, since 2024-04-24 08:00"]
    assert passages(json.dumps(record, indent=2)) == passages(repr(record)) == expected


def test_the_passage_is_found_in_the_middle_of_a_long_context():
    fact = "The Marlow bridge opened in 1901."
    context = Context(f"{FILLER} {fact} {FILLER.replace('Shelf', 'Rack')}", READING)
    evidence = context.evidence("Marlow's bridge has been open since 1901.")
    assert evidence.nearest == fact
    assert (evidence.figures_missing, evidence.names_missing) == (0, 0)
    assert context.evidence("It was opened by Gladstone in 18011.").names_missing == 1


def test_a_rounded_figure_finds_its_passage():
    context = Context("Sales were flat. Costs were 23.95 million. Staff left.", READING)
    assert "23.95" in context.evidence("About 24 million was spent.").nearest


TEXT = st.text(alphabet="ab1 ,;.|\t\n{}[]'\":-*é", max_size=300)


@given(TEXT, st.integers(2, 20))
def test_windows_lose_nothing_and_keep_to_the_budget(text, budget):
    parts = windows(text, budget)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(size(part) <= budget for part in parts)


@given(TEXT, TEXT)
def test_any_text_is_read_and_marked(context, response):
    indexed = Context(context, READING)
    for claim in claimed(response):
        seen = indexed.evidence(claim)
        assert (len(seen.premise_marks), len(seen.hypothesis_marks)) == (
            len(seen.premise),
            len(claim),
        )


WORD = st.from_regex(r"q[a-z]{3}\d", fullmatch=True)


@given(st.recursive(WORD, lambda inner: st.lists(inner) | st.dictionaries(WORD, inner)))
def test_no_value_of_a_record_is_lost(record):
    text = json.dumps([record])
    values = set(re.findall(r'"(q\w+)"(?!:)', text))
    assert values <= set(re.findall(r"q\w+", " ".join(passages(text))))
