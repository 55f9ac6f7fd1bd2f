"""An answer is right or wrong, and a model's figure is its accuracy."""

from functools import partial
from typing import ClassVar

import pandas as pd

from ensemble_eval import readers
from ensemble_eval.calibration.families import BINARY
from ensemble_eval.outcomes.base import Outcome, Readers
from ensemble_eval.outcomes.words import Words
from ensemble_eval.readers import values
from ensemble_eval.readers.schemas import LABELS, VERDICTS
from ensemble_eval.readers.source import Source


class RightWrong(Outcome):
    kind = command = "score"
    words = Words(
        row="answer",
        judged="answer",
        figure="Accuracy",
        measure="accuracy",
        one_figure="A score",
        gap="Accuracy less that of",
        disputes=("all judges pass a wrong answer", "all judges fail a right answer"),
        success="right",
        chance="that it is right",
        signs={1.0: "✓ right", 0.5: "split", 0.0: "✗ wrong"},
        ask="Correct?  [y]es  [n]o",
        prompt="Is the response correct?",
        buttons={1.0: "Correct", 0.0: "Wrong"},
        fill="1 (correct) or 0 (wrong)",
    )
    read = Readers(
        partial(readers.verdicts_as, VERDICTS),
        partial(readers.labels_as, LABELS),
        partial(readers.tidy_answers, text=False),
        readers.tidy_verdicts,
        readers.tidy_labels,
    )
    label_keys: ClassVar = {"y": 1.0, "1": 1.0, "n": 0.0, "0": 0.0}
    label_menu = "1,0"
    family = BINARY

    def sheet_labels(self, sheet: pd.DataFrame, source: Source) -> pd.Series:
        return values.labels(sheet["label"], source)


OUTCOME = RightWrong()
