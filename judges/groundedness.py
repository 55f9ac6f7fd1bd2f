"""What every judge of groundedness is asked, and the notes that mean the same from all of them."""

from dataclasses import replace

from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.last_answer import ends_in_a_call
from ensemble_eval.judges.protocol import Item

GROUNDEDNESS = "groundedness"
"""What such a judge ``measures``."""
QUESTION = "Does the context support everything that the response claims?"
SUPPORT = Criterion(GROUNDEDNESS, 0.0, 1.0, QUESTION, yes="pass")
CLAIMS_NOTHING = "it claims nothing"


def about_support(item: Item) -> Item:
    """The answer as a judge of groundedness is asked about it."""
    return replace(item, references=(), criterion=SUPPORT)


def nothing_to_check(item: Item) -> str:
    """Why no judge can vote, if that is so."""
    if ends_in_a_call(item.messages):
        return "the last reply is a tool call, with no answer to check"
    if not item.context.strip():
        return "no context"
    return "" if item.response.strip() else "empty response"
