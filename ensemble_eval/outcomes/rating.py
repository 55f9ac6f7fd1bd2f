"""An answer is rated on a scale, and a model's figure is the mean rating that people would give.

A yes/no criterion among ratings is fitted as a rating of 0 or 1, and keeps its own words.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval.calibration.families import ORDINAL
from ensemble_eval.charts.wording import RATINGS
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.outcomes.base import Outcome
from ensemble_eval.outcomes.on_criteria import OnCriteria
from ensemble_eval.outcomes.prompts import Prompt, on_a_scale
from ensemble_eval.outcomes.words import Words
from ensemble_eval.outcomes.yes_no import YesNo, with_directions
from ensemble_eval.readers.rubric import UNNAMED, Rubric, Scale

_LONGEST_MENU = 21
# As a share of the scale: a little under one step of 1 to 5.
CLEAR_MOVE = 0.2


class Rating(OnCriteria):
    """Ratings on the scales that ``scale=`` or ``--scale`` gives, or by a rubric."""

    kind, holds = "rating", "ratings"
    words = Words(
        row="answer",
        judged="answer",
        planned="rating",
        figure="Mean rating",
        measure="mean rating",
        one_figure="A mean rating",
        gap="Mean rating less that of",
        changes=("falls on", "rises on"),
        worst_changes="The steepest falls",
        disputes_note="Ratings are at odds when they lie two fifths of the scale apart, and a "
        "judge counts only if it rates on the labels' scale.",
        success="rated highest",
        chance="expected rating",
        signs={},
        ask="Rating?",
        fill="a rating on the scale",
    )
    units = RATINGS
    label_keys: ClassVar = {}
    label_menu = ""
    family = ORDINAL
    expectation = "expected"

    def __init__(self, scale: Scale) -> None:
        super().__init__(scale)
        if self.rubric.questions:
            either = replace(
                self.words,
                planned="check",
                figure="Mean rating or rate",
                one_figure="A figure",
                gap="Figure less that of",
                worst_changes="The clearest changes for the worse",
            )
            self.words = with_directions(either, self.rubric)

    def on(self, *criteria: str) -> Outcome:
        if not (asked := self.rubric.questions) or not criteria:
            return self
        if set(criteria) <= set(asked):
            return YesNo(self.rubric.only(criteria))
        if set(criteria).isdisjoint(asked):
            return Rating(self.rubric.only(set(self.criteria) - set(asked), with_others=True))
        return self

    def prompt(self, criterion: str = UNNAMED) -> Prompt:
        scale = self.rubric[criterion]
        return self.on(criterion).prompt(criterion) if scale.yes else on_a_scale(scale)

    def menu(self, criterion: str = UNNAMED) -> str:
        steps = self.rubric[criterion].steps
        return ",".join(f"{step:g}" for step in steps) if len(steps) <= _LONGEST_MENU else ""

    def called(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values

    def is_worse(self, now: pd.Series, before: pd.Series, criterion: str) -> pd.Series:
        if (scale := self.scale_of(criterion)).yes:
            return self.on(criterion).is_worse(now, before, criterion)
        return before - now >= CLEAR_MOVE * (scale.high - scale.low)

    def expected_text(self, value: float) -> str:
        return f"{self.words.chance} {self.units.figure(value)}"

    def vote_text(self, value: float) -> tuple[str, str]:
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}", "none"

    def asked(self, name: str) -> Criterion:
        criterion = self.rubric[name]
        if criterion.name == UNNAMED and not criterion.description:
            return replace(criterion, description="how good the response is overall")
        return criterion


OUTCOME = Rating(Rubric())
