"""The two things that a judge can be asked: to grade an answer, or to compare two."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ensemble_eval.judges.abilities import Streams, StreamsPairs, members, offers
from ensemble_eval.judges.protocol import Item, Judge, PairItem, PairJudge, PairVerdict, Verdict


@dataclass(frozen=True)
class Call:
    protocol: Any
    """What a judge follows if it takes this call."""
    method: str
    streaming: Any
    """What it follows if it also gives each verdict as soon as that is known."""
    verdict: type[Verdict] | type[PairVerdict]

    def offered_by(self, judge: object) -> bool:
        return offers(judge, self.protocol)

    def batch(self, judge: object) -> Any:
        """The judge's method that takes a list of items."""
        return getattr(judge, self.method)

    def stream(self, judge: object) -> Callable[..., Any] | None:
        (method,) = members(self.streaming)
        return getattr(judge, method, None)


GRADE = Call(Judge, "judge", Streams, Verdict)
COMPARE = Call(PairJudge, "compare", StreamsPairs, PairVerdict)


def call_for(item: Item | PairItem) -> Call:
    return COMPARE if isinstance(item, PairItem) else GRADE
