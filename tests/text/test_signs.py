"""A pattern is tried only on text that has one of its signs, which must change nothing."""

import sys
from random import Random

from benchmarks.fuzz_rules import PIECES
from benchmarks.rule_timer import forget
from ensemble_eval.grading import turns
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules import maths
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.text import characters
from tests.rules.test_traps import ITEMS

MARKS = [
    *("<think>", "</think>", "[THINK]", "[/think]", "◁think▷", "assistantfinal", ".Human: "),
    *("\nQuestion: Why?", "\nuser\n", "\nTool: ", "[INST]", "[TOOL_CALLS]", "```output", "\n \n\n"),
    *(
        "Antwort: ",
        "Réponse : ",
        "Svaret är ",
        "best option is ",
        "I pick ",
        "unknown",
        "I can't say",
    ),
]


def test_no_sign_hides_a_match(monkeypatch):
    monkeypatch.setattr(maths, "symbolically_equal", lambda *_: None)
    rng = Random(0)
    noise = ("".join(rng.choices([*PIECES, *MARKS * 3], k=rng.randint(1, 5))) for _ in range(1500))
    items = [*ITEMS, *(Item(text, (rng.choice(["5", "B", "Oslo"]),)) for text in noise)]

    def outcomes():
        forget()
        said = [turns.last_turn(item.response, False) for item in items]
        return list(zip(items, said, ExtractorJudge().judge(items), strict=True))

    quick, has_any = outcomes(), characters.has_any
    for module in list(sys.modules.values()):
        if module.__name__.startswith("ensemble_eval") and vars(module).get("has_any") is has_any:
            monkeypatch.setattr(module, "has_any", lambda text, signs: True)
    assert outcomes() == quick
    forget()
