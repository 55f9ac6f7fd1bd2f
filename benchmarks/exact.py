"""The panel where a character counts, and what each phrase rule earns."""

from collections.abc import Callable
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.agreement import as_item, read, votes
from benchmarks.common import ROOT, publish
from benchmarks.rule_timer import forget
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules import names, phrases
from ensemble_eval.judges.rules.compare import reading_type
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.regex import RegexJudge
from tests.rules.test_kinds import KINDS

CASES = ("grading-exact", "grading-exact-second", "contest-options")
PUBLIC = ("evouna-test", "nq301", "agents-hotpot")
# Each rule's function, and what it returns where it does not apply.
RULES = {
    "the reference stands in the answer": (phrases, "_stands_in", False),
    "a name unlike every reference": (phrases, "_unrelated", False),
    "dates and amounts": (phrases, "_figures", None),
    "one name, written more fully": (phrases, "_same_name", False),
    "lists in any order": (phrases, "_same_list", None),
    "one word swapped": (names, "_swaps_a_word", False),
    "West Virginia is not Virginia": (names, "_has_a_qualifier", False),
    "other initials": (names, "_has_other_initials", False),
    "a junior or an in-law": (names, "_is_a_relative", False),
    "an added middle name": (names, "_adds_a_middle_name", False),
}


def rule_votes(item: Item) -> list[float | None]:
    return [judge.judge([item])[0].value for judge in (RegexJudge(), ExtractorJudge())]


def credit(cast: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """1 where the mean of the votes agrees with the label, and half where there is none."""
    lean = np.sign(np.nansum(cast - 0.5, axis=1))
    return (1 + lean * (2 * labels - 1)) / 2


def own_cases(name: str) -> list[tuple[Item, int]]:
    return [(as_item(row), row["label"]) for row in read(ROOT / "tests/rules" / f"{name}.jsonl")]


def passed(name: str, encoder: EncoderJudge) -> dict[str, int]:
    items, labels = zip(*own_cases(name), strict=True)
    cast = [[*rule_votes(a), b.value] for a, b in zip(items, encoder.judge(items), strict=True)]
    right = credit(np.array(cast, float), np.array(labels)) == 1
    return {"rows": len(items), "right": right.sum()}


def short_answers(encoder: EncoderJudge) -> pd.DataFrame:
    """Each one's item, label and encoder's vote, and whether it is from a public set."""
    public = pd.concat(map(votes, PUBLIC)).to_dict("records")
    rows = [
        (Item(r["response"], tuple(r["references"]), r["question"]), r["label"], r["encoder"], True)
        for r in public
    ]
    own = [case for name in ("grading", "grading-traps", *CASES) for case in own_cases(name)]
    own = [case for case in own + KINDS if case[1] is not None]
    own = [case for case in own if reading_type(case[0]) == "short_answer"]
    verdicts = encoder.judge([item for item, _ in own])
    rows += [(*case, verdict.value, False) for case, verdict in zip(own, verdicts, strict=True)]
    table = pd.DataFrame(rows, columns=["item", "label", "encoder", "public"])
    return table[table["item"].map(reading_type) == "short_answer"]


def outcomes(table: pd.DataFrame, cast: list[list[float | None]]) -> pd.Series:
    regex, extractor = np.array(cast, float).reshape(-1, 2).T
    labels, public = table["label"].to_numpy(float), table["public"].to_numpy()
    earned = credit(np.column_stack([regex, extractor, table["encoder"]]).astype(float), labels)
    return pd.Series(
        {
            "panel_public": earned[public].sum(),
            "panel_own": earned[~public].sum(),
            "proofs": (~np.isnan(regex) | (extractor == 1))[public].sum(),
            "right_votes": (extractor == labels)[public].sum(),
            "wrong_votes": (extractor == 1 - labels)[public].sum(),
        }
    )


def ablations(table: pd.DataFrame) -> dict[str, pd.Series]:
    """A rule is taken out only on the rows where it applies, which one pass finds."""
    applies: dict[str, set[int]] = {name: set() for name in RULES}
    cast: list[list[float | None]] = []

    def watched(name: str, rule: Callable, idle: bool | None) -> Callable:
        def run(*arguments: object) -> object:
            if (result := rule(*arguments)) is not idle:
                applies[name].add(len(cast))
            return result

        return run

    forget()
    with ExitStack() as stack:
        for name, (module, function, idle) in RULES.items():
            rule = watched(name, getattr(module, function), idle)
            stack.enter_context(patch.object(module, function, rule))
        for item in table["item"]:
            cast.append(rule_votes(item))
    gains = {}
    for name, (module, function, idle) in RULES.items():
        print(name, flush=True)
        rows = sorted(applies[name])
        forget()
        with patch.object(module, function, return_value=idle):
            without = outcomes(table.iloc[rows], list(map(rule_votes, table["item"].iloc[rows])))
        gains[name] = outcomes(table.iloc[rows], [cast[row] for row in rows]) - without
    return gains


def main() -> None:
    encoder = EncoderJudge()
    table = short_answers(encoder).drop_duplicates("item")
    publish(
        files={name: passed(name, encoder) for name in CASES},
        public_rows=table["public"].sum(),
        own_rows=(~table["public"]).sum(),
        rules=ablations(table),
    )


if __name__ == "__main__":
    main()
