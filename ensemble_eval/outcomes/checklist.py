"""Each question has its own weighted criteria, and a model's figure is the mean of its scores.

A row is one answer on one criterion. Tables keep the user's coding, in which 1 is met, on a
negative criterion too. All the criteria make one figure, so results have no ``criterion``.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval import readers
from ensemble_eval.calibration.families import IN_PART
from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.protocol import Item
from ensemble_eval.outcomes.base import Outcome, Readers
from ensemble_eval.outcomes.on_criteria import number_of
from ensemble_eval.outcomes.prompts import READING, SAME_RESPONSE, Prompt
from ensemble_eval.outcomes.rating import CLEAR_MOVE
from ensemble_eval.outcomes.words import Words
from ensemble_eval.readers.checklists import with_criteria_of
from ensemble_eval.readers.rubric import CHECKLIST
from ensemble_eval.readers.schemas import LABELS
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import ANSWER_KEYS, RATING_KEYS, TAGS, WEIGHT, name_rows

NO_MERIT = (
    "A score is a share of the positive weights, and there is none for {}. Give the question a "
    "positive criterion, or leave it out."
)
_FAULT = "fault: met if the response has it"
_OF_A_FAULT = {1.0: "it has this fault", 0.5: "in part", 0.0: "it is free of it"}


class Checklist(Outcome):
    kind, holds = "checklist", "checklists"
    command = "score"
    words = Words(
        row="check",
        judged="check",
        figure="Score",
        measure="score",
        one_figure="A score",
        gap="Score less that of",
        changes=("does worse on", "does better on"),
        worst_changes="The clearest changes for the worse",
        disputes=("all judges say met against the label", "all judges say unmet against the label"),
        success="met",
        chance="that it is met",
        signs={1.0: "met", 0.5: "half met", 0.0: "not met"},
        ask="Met?  [y]es  [h]alf  [n]o",
        prompt="Does the response meet this criterion?",
        buttons={1.0: "Met", 0.5: "Half met", 0.0: "Not met"},
        fill="1 (met), 0.5 (half met) or 0 (not met), on a negative criterion too",
    )
    read = Readers(
        partial(readers.read_verdicts, scale=CHECKLIST),
        partial(readers.read_labels, scale=CHECKLIST),
        partial(readers.tidy_answers, text=False, rubric=CHECKLIST),
        partial(readers.tidy_verdicts, rubric=CHECKLIST),
        partial(readers.tidy_labels, rubric=CHECKLIST),
    )
    keys = RATING_KEYS
    facets = ("criterion",)
    weighted = True
    verdict_facts = ("length", WEIGHT, TAGS)
    # No digits, or whoever typed 0.5 would give a 0.
    label_keys: ClassVar = {"y": 1.0, "h": 0.5, "n": 0.0}
    label_menu = "1,0.5,0"
    family = IN_PART
    has_final_answers = False

    def check_options(self, *, profile: bool, average_criteria: bool) -> None:
        if profile:
            raise InputError(
                "A profile says how often judges pass wrong answers, and these are checklists. "
                "Leave out --profile and --save-profile: labels measure the judges."
            )
        if average_criteria:
            raise InputError(
                "A checklist's criteria make one score already. Leave out --average-criteria."
            )

    def asked(self, name: str) -> Criterion:
        return Criterion.of_checklist(name)

    def asked_of(self, rows: pd.DataFrame) -> list[Criterion]:
        return [self.asked(text) for text in rows["criterion"]]

    def guidance(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """A sheet repeats an answer beside each of its criteria, and says where it does."""
        answers = rows[self.answer_keys]
        is_new = (answers != answers.shift()).any(axis=1)
        return {
            READING: is_new.map({True: "new response", False: SAME_RESPONSE}),
            "criterion": rows["criterion"],
            "kind": (rows[WEIGHT] < 0).map({True: _FAULT, False: "merit"}),
        }

    def prompts(self, rows: pd.DataFrame) -> list[Prompt]:
        usual = self.prompt()
        numbers = rows.groupby(self.answer_keys, sort=False, observed=True).cumcount() + 1
        faults = [replace(one, meaning=_OF_A_FAULT[float(one.value)]) for one in usual.choices]
        weights = rows.get(WEIGHT, numbers)
        return [
            replace(usual, name=f"Criterion {number}", text=text)
            if not weight < 0
            else replace(usual, name=f"Criterion {number}, a fault", text=text, choices=faults)
            for number, text, weight in zip(numbers, rows["criterion"], weights, strict=True)
        ]

    def is_worse(self, now: pd.Series, before: pd.Series, criterion: str) -> pd.Series:
        """Of two answers' scores."""
        return before - now >= CLEAR_MOVE

    def vote_text(self, value: float) -> tuple[str, str]:
        """With no colour, since to meet a criterion may be good or bad."""
        return super().vote_text(value)[0], "none"

    def stream(
        self, paths: Sequence[Path], columns: Sequence[str], baseline: str | None, graded: bool
    ) -> Iterator[readers.Chunk]:
        return readers.stream_answers(paths, columns, CHECKLIST)

    def chunk(self, table: pd.DataFrame) -> readers.Chunk:
        answers = readers.tidy_answers(table, rubric=CHECKLIST)
        return readers.Chunk(*readers.split_verdicts(answers, CHECKLIST))

    def facts(self, items: Sequence[Item]) -> dict[str, list[Any]]:
        return {}

    def subjects(self, index: pd.DataFrame, graded: bool) -> pd.DataFrame:
        """``second`` stands for the criterion's text alone, so a new weight is not judged again."""
        codes, texts = pd.factorize(index["criterion"])
        numbers = np.array([number_of(self.asked(text)) for text in texts], np.int64)
        subjects = super().subjects(index, graded)
        return subjects.assign(second=numbers[codes], criterion=index["criterion"])

    def items(self, subjects: pd.DataFrame, read: Callable[[list[int]], list[Item]]) -> list[Item]:
        each = zip(read(subjects["text"].tolist()), subjects["criterion"], strict=True)
        return [replace(item, criterion=self.asked(text)) for item, text in each]

    def aligned(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Answers with no ``rubric`` have the criteria that the verdicts give them."""
        if "rows" not in tables or "criterion" in tables["rows"]:
            return tables
        rows, unlisted = with_criteria_of(tables["rows"], tables["verdicts"], [WEIGHT])
        if len(unlisted):
            warnings.warn(
                f"No verdict lists a criterion for {name_rows(unlisted, ANSWER_KEYS)}, so the "
                "scores leave those answers out. Judge them, or make the keys agree.",
                EnsembleEvalWarning,
                stacklevel=1,
            )
        return tables | {"rows": rows}

    def called(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.rint(2 * values) / 2

    def sheet_labels(self, sheet: pd.DataFrame, source: Source) -> pd.Series:
        return LABELS.rated(CHECKLIST).outcomes(sheet, "label", source)


OUTCOME = Checklist()
