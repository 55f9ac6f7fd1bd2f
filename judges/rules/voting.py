"""What the two rule judges share: one verdict an answer, whatever that answer holds."""

from collections.abc import Callable, Sequence

from ensemble_eval.judges.last_answer import ONLY_A_CALL, ends_in_a_call
from ensemble_eval.judges.protocol import Item, Verdict

# Raise this with any change to the rules, or to answer_types.py, that can change a verdict.
RULES_VERSION = "9"
RULES_PACE = 1_000_000

_LONGEST_RECORD = 300


def judge_each(items: Sequence[Item], judge: Callable[[Item], Verdict]) -> list[Verdict]:
    """An empty response is wrong, and a fault in one answer fails only that answer."""
    verdicts = []
    for item in items:
        if item.messages and ends_in_a_call(item.messages):
            verdicts.append(Verdict(None, note=ONLY_A_CALL))
            continue
        if not item.response or item.response.isspace():
            verdicts.append(Verdict(0.0, note="empty response"))
            continue
        try:
            verdicts.append(judge(item))
        except Exception as error:
            verdicts.append(
                Verdict(None, failed=True, note=f"{type(error).__name__}: {error}"[:300])
            )
    return verdicts


def vote(correct: bool | None, extracted: str, doubt: str = "rules cannot compare this") -> Verdict:
    """The verdict on an extracted answer. ``doubt`` is the note if it abstains."""
    # Half a surrogate pair, which broken JSON can hold, could not be stored.
    extracted = extracted[:_LONGEST_RECORD].encode(errors="replace").decode()
    if correct is None:
        return Verdict(None, extracted, note=doubt)
    return Verdict(float(correct), extracted)
