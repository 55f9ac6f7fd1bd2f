"""A caller's values as what a judge sees. They are read as the cells of a table are."""

from typing import Any

from ensemble_eval.errors import InputError
from ensemble_eval.grading import turns
from ensemble_eval.judges.protocol import Item
from ensemble_eval.messages import shown
from ensemble_eval.readers import cells, limits
from ensemble_eval.readers.conversations import as_messages
from ensemble_eval.readers.options import is_no_option


class UngradableError(Exception):
    """No judge should see this answer. The message holds none of it, so that it is given once."""


def as_item(response: Any, references: Any, question: Any, choices: Any, context: Any = "") -> Item:
    options = cells.as_choices(choices)
    if options is None:
        raise InputError(f"The choices are {shown(choices)}, which is not a list. Pass a list.")
    accepted = cells.as_references(list(references) if isinstance(references, set) else references)
    if options and any(is_no_option(text.strip(), options) for text in accepted):
        raise UngradableError(
            "a reference is a number that no choice holds. If it counts the choices, pass the "
            "letter or the choice's text instead"
        )
    said = _text(response, question)
    if turns.in_another_form(question):
        question = as_messages(question)
    passages = cells.as_passage(context, written_out=True)
    return Item(said, tuple(accepted), cells.as_question(question), tuple(options), passages)


def _text(response: Any, question: Any) -> str:
    try:
        text, in_thought = turns.last_message(response, turns.opens_thought(question))
    except Exception:
        raise UngradableError("the response cannot be read as text. Pass a string") from None
    if len(text) > limits.FIELD:
        raise UngradableError(f"the response is over the limit of {limits.FIELD:,} characters")
    return turns.last_turn(text, in_thought)
