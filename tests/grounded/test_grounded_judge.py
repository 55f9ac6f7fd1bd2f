import json
import pickle
from pathlib import Path

import pytest

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.grounded.judge import MOST_CONTEXT, GroundedJudge
from ensemble_eval.judges.protocol import Item

POLICY = (
    "Orders ship from our Leeds warehouse within two working days. Unused items can be returned "
    "within 30 days for a full refund. Sale items cannot be returned.\n\n"
    "Support is open from Monday to Friday, by email only."
)
TABLE = "| plan | seats | price |\n|---|---|---|\n| Basic | 3 | $15 |\n| Team | 20 | $80 |"
RECORD = json.dumps({"name": "Hotel Miramar", "city": "Porto", "rooms": 42, "pool": "heated"})
FILLER = " ".join(f"Aisle {n} is swept on a rota by the night staff." for n in range(400))
SUPPORTED = "You can return unused items within 30 days and get all of your money back."


@pytest.fixture(scope="module")
def judge():
    return GroundedJudge()


@pytest.mark.parametrize(
    ("context", "supported", "unsupported"),
    [
        (POLICY, SUPPORTED, SUPPORTED.replace("30", "90")),
        (POLICY, "Items bought in a sale cannot be returned.", "Sale items can be returned."),
        (POLICY, "You can email support on weekdays.", "You can phone support at weekends."),
        (f"{FILLER} {POLICY} {FILLER}", SUPPORTED, "Returns are collected free by a courier."),
        (TABLE, "The Team plan has 20 seats and costs $80.", "The Team plan has 50 seats."),
        (TABLE, TABLE, TABLE.replace("80", "95")),
        (RECORD, "Hotel Miramar in Porto has 42 rooms.", "Hotel Miramar in Lisbon has a casino."),
    ],
    ids=["figure", "negation", "paraphrase", "long", "table", "rows", "json"],
)
def test_it_tells_a_supported_sentence_from_another(judge, context, supported, unsupported):
    good, bad = judge.judge([Item(said, context=context) for said in (supported, unsupported)])
    assert good.value > 0.5 > bad.value


def test_it_names_the_least_supported_sentence_and_its_passage(judge):
    wrong = "Orders ship from our Bristol warehouse."
    response = f"Hello! {SUPPORTED} {wrong} Sale items cannot be returned."
    (verdict,) = judge.judge([Item(response, context=POLICY)])
    assert verdict.value < 0.5
    assert verdict.extracted == wrong
    assert verdict.reasoning == "Orders ship from our Leeds warehouse within two working days."


def test_a_refusal_is_grounded_and_what_cannot_be_read_gets_no_vote(judge):
    refusal, *others = judge.judge(
        [
            Item("Sorry, I don't know.", context=POLICY),
            Item(SUPPORTED),
            Item(" ", context=POLICY),
            Item(SUPPORTED, context="a " * MOST_CONTEXT),
            Item("Das ist nicht der Fall, und das ist gut.", context=POLICY),
        ]
    )
    assert (refusal.value, refusal.note) == (1, "it claims nothing")
    assert [verdict.status for verdict in others] == ["abstained"] * 4


def test_foreign_names_are_not_a_foreign_language(judge):
    names = "Juan de los Santos met Ludwig van der Berg in El Paso."
    german = "[1] Das ist nicht der Fall, und das ist gut."
    english, other = judge.judge([Item(names, context=names), Item(SUPPORTED, context=german)])
    assert english.value > 0.5
    assert other.status == "abstained"


def test_a_verdict_depends_on_neither_its_batch_nor_its_process(judge):
    item = Item(SUPPORTED, context=POLICY)
    together = judge.judge([Item("It has 42 rooms.", context=RECORD), item])[1]
    (alone,) = pickle.loads(pickle.dumps(judge)).judge([item])
    assert alone.value == pytest.approx(together.value, abs=0.01)


def test_a_judge_that_never_learned_it_is_refused():
    with pytest.raises(JudgeError, match="was not trained to check"):
        GroundedJudge(Path(__file__).parent.parent / "encoder" / "format-1" / "marked")
