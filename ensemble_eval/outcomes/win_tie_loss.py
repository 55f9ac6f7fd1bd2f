"""One of two responses wins, or they tie, and a pair of models' figure is a win rate."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval import readers
from ensemble_eval.calibration.families import PAIRWISE
from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Span
from ensemble_eval.errors import InputError
from ensemble_eval.judges.calls import COMPARE
from ensemble_eval.judges.protocol import Item, PairItem
from ensemble_eval.outcomes.base import EFFORT, Outcome, Readers
from ensemble_eval.outcomes.words import Words
from ensemble_eval.readers import values
from ensemble_eval.readers.pairing import pair_answers, winner_by_correctness
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import PAIR_KEYS

_OTHER_SIDE = {"a": "b", "b": "a", "tie": "tie"}


class WinTieLoss(Outcome):
    kind = command = "compare"
    holds = "pairs"
    words = Words(
        row="pair",
        judged="comparison",
        figure="Win rate",
        measure="win rate against the average opponent",
        one_figure="A pair's win rate",
        ranks_note="A lead of 100 in Elo wins 64% of battles. Win rates are against the average "
        "opponent, a tie counting half. ",
        heat_map="The row's win rate against the column, head to head, in per cent. Bold on colour "
        "marks a clear result, whose {level} interval leaves out 50. The ranks count these.",
        changes=("newly loses", "newly wins"),
        worst_changes="The surest losses",
        disputes=("all judges against the label",) * 2,
        gap="Win rate, less a half, against",
        success="a win",
        chance="that A wins",
        signs={1.0: "A", 0.5: "tie", 0.0: "B"},
        legend=" (1 is a win for {model_a})",
        severity="from B (−) to A (+)",
        ask="Which is better?  [a]  [b]  [t]ie",
        prompt="Which response is better?",
        buttons={"a": "A is better", "tie": "Tie", "b": "B is better"},
        fill="a, b or tie",
    )
    read = Readers(
        readers.read_pair_verdicts,
        readers.read_pair_labels,
        readers.tidy_pairs,
        readers.tidy_pair_verdicts,
        readers.tidy_pair_labels,
    )
    keys = PAIR_KEYS
    systems = ("model_a", "model_b")
    responses = ("response_a", "response_b")
    verdict_facts = ()
    call = COMPARE
    orders = 3
    named_values: ClassVar = {"a": 1.0, "tie": 0.5, "b": 0.0}
    label_keys: ClassVar = {"a": "a", "b": "b", "t": "tie"}
    label_menu = "a,b,tie"
    family = PAIRWISE
    even = 0.5

    def votes(self, verdicts: pd.DataFrame) -> NDArray[np.float64]:
        called = super().votes(verdicts)
        if "probability_a" not in verdicts:
            return called
        stated = verdicts["probability_a"].to_numpy(float, na_value=np.nan)
        return np.where(np.isnan(stated + called), called, stated)

    def turned(self, table: pd.DataFrame) -> pd.DataFrame:
        changed: dict[str, pd.Series] = {}
        for a, b in (self.systems, self.responses, ("messages_a", "messages_b")):
            if a in table and b in table:
                changed |= {a: table[b], b: table[a]}
        for name in table.columns.intersection(["label", "verdict", "shown_first"]):
            changed[name] = table[name].map(_OTHER_SIDE).astype(table[name].dtype)
        if "probability_a" in table:
            changed["probability_a"] = 1 - table["probability_a"]
        if "swapped" in table:
            changed["swapped"] = ~table["swapped"].astype(bool)
        return table.assign(**changed)

    def other_side(self, figures: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        sides = {"model_a": "model_b", "model_b": "model_a", "win": "loss", "loss": "win"}
        turned = figures.rename(columns=sides)
        for name in figures.columns.intersection(names):
            turned[name] = 1 - figures[name]
            ends = [f"{name}_{end}".removeprefix("estimate_") for end in ("lower", "upper")]
            if ends[0] in figures:
                turned[ends] = 1 - figures[ends[::-1]].to_numpy()
        return turned

    def by_model(self, figures: pd.DataFrame) -> pd.DataFrame:
        """The raw win rate against the average opponent, for a model that met every other."""
        sides = self.both_ways(figures, ["raw"]).rename(columns={"model_a": "model"})
        by_model = sides.groupby(["task", "model"], dropna=False, as_index=False)
        # Of labels, profile and unchecked, the last in the alphabet is the weakest.
        table = by_model.agg(raw=("raw", "mean"), met=("raw", "count"), basis=("basis", "max"))
        others = table.groupby("task", dropna=False)["model"].transform("size") - 1
        return table.assign(raw=table["raw"].where(table["met"] == others))

    def gaps(self, differences: pd.DataFrame, figures: pd.DataFrame) -> pd.DataFrame:
        """Each pair's own win rate, less an even one."""
        return figures.assign(**(figures[list(Span._fields)] - 0.5))

    def label_text(self, label: float, models: Sequence[str]) -> str:
        return "a tie" if label == 0.5 else f"a win for {models[int(label < 0.5)]}"

    def measure_text(self, models: Sequence[str]) -> str:
        return (
            f"win rate against {wording.name(models[1])}"
            if len(models) == 2
            else self.words.measure
        )

    def gap_text(self, model: str, other: str, where: str, gap: Span) -> str:
        rate = self.units.ranged(*(figure + 0.5 for figure in gap))
        return f"{model}'s win rate against {other}{where} is {rate}."

    def settled(self, labels: pd.DataFrame) -> pd.DataFrame:
        """A pair that one rater labelled in both orders, and differently, is a tie."""
        torn = labels.groupby(["row", "rater"])["label"].transform("nunique") > 1
        return labels.assign(label=labels["label"].mask(torn, "tie"))

    def stream(
        self, paths: Sequence[Path], columns: Sequence[str], baseline: str | None, graded: bool
    ) -> Iterator[readers.Chunk]:
        if readers.holds_pairs(paths, columns):
            return readers.stream_pairs(paths, columns)
        return pair_answers(list(readers.stream_answers(paths, columns)), baseline, graded)

    def chunk(self, table: pd.DataFrame) -> readers.Chunk:
        pairs = readers.tidy_pairs(table)
        if not set(self.responses) <= set(pairs):
            raise InputError("The pairs table needs response_a and response_b for a judge to read.")
        return readers.Chunk(pairs)

    def sheet_labels(self, sheet: pd.DataFrame, source: Source) -> pd.Series:
        return values.sides(sheet.assign(model_a="a", model_b="b"), "label", source)

    def facts(self, items: Sequence[Item]) -> dict[str, list[Any]]:
        return {}

    def subjects(self, index: pd.DataFrame, graded: bool) -> pd.DataFrame:
        """Both orders; or, for a judge that can only grade, each response alone."""
        row, a, b = index["row"], index["text"], index["text_b"]
        sides = [
            pd.DataFrame(
                {"row": row, "text": first, "second": 0 if graded else other, "side": side}
            )
            for first, other, side in ((a, b, "a"), (b, a, "b"))
        ]
        return pd.concat(sides).sort_index(kind="stable")

    def items(
        self, subjects: pd.DataFrame, read: Callable[[list[int]], list[Item]]
    ) -> Sequence[Item | PairItem]:
        firsts = read(subjects["text"].tolist())
        if not subjects["beside"].iloc[0]:
            return firsts
        return list(map(pair_of, firsts, read(subjects["beside"].tolist())))

    def verdicts(self, said: pd.DataFrame, graded: bool) -> pd.DataFrame:
        return _by_correctness(said) if graded else _in_terms_of_models(said)


def pair_of(first: Item, second: Item) -> PairItem:
    """Two answers to one question, as a judge is to see them."""
    shared = first.question, first.references, first.choices, first.context
    return PairItem(
        first.response, second.response, *shared, first.messages, second.messages, first.columns
    )


def _in_terms_of_models(said: pd.DataFrame) -> pd.DataFrame:
    a_first, chance = said["side"] == "a", said["probability_first"]
    verdict = said["verdict"].map({"first": "a", "second": "b", "tie": "tie"})
    table = said[["row"]].assign(
        shown_first=said["side"],
        verdict=verdict.where(a_first, verdict.map(_OTHER_SIDE)),
        probability_a=chance.where(a_first, 1 - chance),
    )
    return table.join(said[["status", "note", *EFFORT]])


def _by_correctness(said: pd.DataFrame) -> pd.DataFrame:
    a, b = (said[said["side"] == side].set_index("row") for side in "ab")
    a, b = a.align(b, join="inner", axis=0)
    verdict = winner_by_correctness(a["verdict"], b["verdict"])
    failed = (a["status"] == "failed") | (b["status"] == "failed")
    table = pd.DataFrame(
        {
            "shown_first": None,
            "verdict": verdict,
            "status": np.select([failed, verdict.isna()], ["failed", "abstained"], "ok"),
            "note": a["note"].where(a["note"].notna(), b["note"]),
        },
        index=a.index,
    )
    return table.join(a[EFFORT] + b[EFFORT]).reset_index()


OUTCOME = WinTieLoss()
