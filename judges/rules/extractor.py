"""The judge that finds the key answer, then compares it, after xFinder (arXiv 2405.11874)."""

from collections.abc import Sequence

from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.rules.grading import Method, grade
from ensemble_eval.judges.rules.voting import RULES_PACE, RULES_VERSION, judge_each

_METHOD = Method("no key answer found", searches=True)


class ExtractorJudge:
    """Votes on the answer that a response settles on, and abstains where rules cannot tell."""

    name = "extractor"
    version = RULES_VERSION
    pace = RULES_PACE

    def judge(self, items: Sequence[Item]) -> list[Verdict]:
        return judge_each(items, lambda item: grade(item, _METHOD))
