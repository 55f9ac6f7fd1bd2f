"""An answer meets a criterion or not, or shows a failure mode or not. A figure is the rate of yes.

Tables keep the user's coding, in which 1 is yes. ``VoteTable.ends`` turns a failure mode round for
the model, and ``Outcome.leads`` turns its gaps round for whatever asks who is ahead.
"""

from dataclasses import replace
from typing import ClassVar

import pandas as pd

from ensemble_eval.calibration.families import BINARY
from ensemble_eval.charts.shapes import Span
from ensemble_eval.charts.wording import names
from ensemble_eval.outcomes.base import Outcome
from ensemble_eval.outcomes.on_criteria import OnCriteria
from ensemble_eval.outcomes.prompts import Prompt
from ensemble_eval.outcomes.right_wrong import RightWrong
from ensemble_eval.outcomes.words import Words
from ensemble_eval.readers.rubric import UNNAMED, Rubric, Scale

_RATES = Words(
    row="answer",
    judged="answer",
    planned="check",
    figure="Rate",
    measure="rate",
    one_figure="A rate",
    gap="Rate less that of",
    disputes=("all judges say yes against the label", "all judges say no against the label"),
    success="a yes",
    chance="of a yes",
    signs={1.0: "yes", 0.5: "split", 0.0: "no"},
    ask="[y]es  [n]o",
    buttons={1.0: "Yes", 0.0: "No"},
    fill="1 (yes) or 0 (no)",
)
_PASSES = replace(
    _RATES,
    figure="Pass rate",
    measure="pass rate",
    one_figure="A pass rate",
    scores="has a pass rate of",
    ranked_by=". Pass rate",
    gap="Pass rate less that of",
    chance="of a pass",
    signs={1.0: "✓ yes", 0.5: "split", 0.0: "✗ no"},
)
_FAILURES = replace(
    _RATES,
    figure="Failure rate",
    measure="failure rate",
    one_figure="A failure rate",
    scores="has a failure rate of",
    worsening=("rise", "rose"),
    ranked_by=". Failure rate: lower is better",
    gaps_note=". The first one's failure rate less the second's",
    heat_map="The row's failure rate less the column's{unit}, so lower is better. Bold on colour "
    "marks a clear gap, whose {level} interval leaves out zero. The ranks count these.",
    gap="Failure rate less that of",
    disputes=("all judges see a failure that is not there", "all judges miss a failure"),
    success="a failure",
    chance="of the failure",
    signs={1.0: "✗ failure", 0.5: "split", 0.0: "✓ no failure"},
    fill="1 (yes, the failure occurred) or 0 (no)",
)
_OTHER_COLOUR = {"yes": "no", "no": "yes", "none": "none"}


def with_directions(words: Words, rubric: Rubric) -> Words:
    """For a table of several kinds of criterion, which has to say where lower is better."""
    if not rubric.failures:
        return words
    return replace(
        words, ranked_by=f". Failure rates, where lower is better: {names(rubric.failures)}"
    )


class YesNo(OnCriteria):
    kind, holds = "yes/no", "yes/no criteria"
    label_keys: ClassVar = RightWrong.label_keys
    label_menu = RightWrong.label_menu
    family = BINARY

    def __init__(self, scale: Scale) -> None:
        super().__init__(scale)
        failures = self.rubric.failures
        self._mixed = 0 < len(failures) < len(self.criteria)
        self.yes = "failure" if failures and not self._mixed else "pass"
        if self._mixed or not self.criteria:
            self.words = with_directions(_RATES, self.rubric)
        else:
            self.words = _FAILURES if failures else _PASSES

    def on(self, *criteria: str) -> Outcome:
        if not self._mixed or not criteria:
            return self
        # The average of both kinds is a pass rate.
        passes = set(self.criteria) - set(self.rubric.failures)
        kept = set(criteria) if set(criteria) <= set(self.criteria) else {*criteria, *passes}
        return YesNo(self.rubric.only(kept))

    def prompt(self, criterion: str = UNNAMED) -> Prompt:
        asked = self.rubric[criterion]
        return replace(super().prompt(criterion), name=asked.name, text=asked.description)

    def is_worse(self, now: pd.Series, before: pd.Series, criterion: str) -> pd.Series:
        if self.scale_of(criterion).yes == "failure":
            now, before = before, now
        return super().is_worse(now, before, criterion)

    def vote_text(self, value: float) -> tuple[str, str]:
        text, colour = super().vote_text(value)
        return text, _OTHER_COLOUR[colour] if self.yes == "failure" else colour

    def gap_text(self, model: str, other: str, where: str, gap: Span) -> str:
        if self.yes != "failure":
            return super().gap_text(model, other, where, gap)
        side = "above"
        if gap.estimate < 0:
            side, gap = "below", Span(-gap.estimate, -gap.upper, -gap.lower)
        return f"{model}'s failure rate{where} is {self.units.lead(*gap)} {side} {other}'s."


OUTCOME = YesNo(Rubric())
