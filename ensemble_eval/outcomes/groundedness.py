"""A response is supported by its context or not, and a model's figure is its groundedness."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.judges.groundedness import GROUNDEDNESS, QUESTION, about_support
from ensemble_eval.judges.protocol import Item
from ensemble_eval.outcomes.right_wrong import RightWrong
from ensemble_eval.outcomes.words import Words
from ensemble_eval.readers.metrics import is_a_tools_metric
from ensemble_eval.readers.schemas import GROUNDED_ANSWERS, GROUNDED_LABELS
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.wide import REASONING, RECORDED
from ensemble_eval.tables import EXACT_JUDGE, HARNESS_SCORED, MEASURES

_BESIDE_REFERENCES = (
    "The input has references beside its labels. The references are not used, and a label of 1 is "
    "taken to say that the context supports the response. If it says that the response is right, "
    "score into a new folder with --columns label=."
)


class Groundedness(RightWrong):
    kind = measures = holds = GROUNDEDNESS
    against = "context"
    default_judges = ("grounded",)
    words = Words(
        row="answer",
        judged="answer",
        figure="Groundedness",
        measure="groundedness",
        one_figure="Groundedness",
        scores="has a groundedness of",
        ranked_by=". Groundedness",
        gap="Groundedness less that of",
        changes=("is newly unsupported on", "is newly supported on"),
        worst_changes="The surest newly unsupported answers",
        disputes=("all judges pass an unsupported answer", "all judges fail a supported answer"),
        success="supported",
        chance="that it is supported",
        signs={1.0: "✓ supported", 0.5: "split", 0.0: "✗ unsupported"},
        extracted="Least supported",
        ask="Supported?  [y]es  [n]o",
        prompt=f"{QUESTION} Go by the context alone. A refusal claims nothing, and is supported.",
        buttons={1.0: "Supported", 0.0: "Unsupported"},
        fill="1 (the context supports all that the response claims) or 0 (it does not)",
    )
    read = replace(RightWrong.read, labels=partial(readers.labels_as, GROUNDED_LABELS))
    verdict_facts = ("length",)
    has_final_answers = False

    def stream(
        self, paths: Sequence[Path], columns: Sequence[str], baseline: str | None, graded: bool
    ) -> Iterator[readers.Chunk]:
        return map(_by_context, readers.stream_answers(paths, columns, schema=GROUNDED_ANSWERS))

    def chunk(self, table: pd.DataFrame) -> readers.Chunk:
        """A table that was read from a log has the tool's own scores, which are of other things."""
        scores = [
            name
            for name in table
            if str(name).startswith((RECORDED, REASONING))
            and is_a_tools_metric(name.partition(":")[2])
        ]
        unused = [*scores, HARNESS_SCORED, EXACT_JUDGE]
        return _by_context(super().chunk(table.drop(columns=unused, errors="ignore")))

    def put(self, item: Item) -> Item:
        return about_support(item)

    def items(self, subjects: pd.DataFrame, read: Callable[[list[int]], list[Item]]) -> list[Item]:
        return list(map(self.put, read(subjects["text"].tolist())))

    def facts(self, items: Sequence[Item]) -> dict[str, list[Any]]:
        return {}

    def guidance(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return {"asked": pd.Series(self.words.prompt, rows.index)}

    def sheet_labels(self, sheet: pd.DataFrame, source: Source) -> pd.Series:
        return GROUNDED_LABELS.outcomes(sheet, "label", source)

    def aligned(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        check_unmixed(tables["verdicts"])
        return tables


def check_unmixed(verdicts: pd.DataFrame) -> None:
    """Only a run of right and wrong answers gives its judges' verdicts an answer type."""
    marks = verdicts.reindex(columns=["judge_version", "answer_type", MEASURES]).notna()
    others = verdicts["judge"][marks["judge_version"] & marks["answer_type"] & ~marks[MEASURES]]
    if len(others):
        raise InputError(
            f"The verdicts of {others.iloc[0]} say whether answers are right, and cannot count "
            "towards groundedness. Leave them out, and score them apart."
        )


def _by_context(chunk: readers.Chunk) -> readers.Chunk:
    """Without references, so that no judge, labeller or label's identity goes by them."""
    rows = chunk.rows
    if "references" not in rows:
        return chunk
    if "label" in rows and (rows["references"].map(bool) & rows["label"].notna()).any():
        chunk = replace(chunk, warnings=(*chunk.warnings, _BESIDE_REFERENCES))
    return replace(chunk, rows=rows.assign(references=[[] for _ in rows.index]))


OUTCOME = Groundedness()
