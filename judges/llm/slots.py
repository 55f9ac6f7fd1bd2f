"""The texts of a row, under the names that prompts have for them."""

from collections.abc import Sequence

from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.last_answer import adds_nothing, last_answer
from ensemble_eval.judges.llm.prompts import Slot, letter, lettered
from ensemble_eval.judges.llm.turns import Conversation
from ensemble_eval.judges.protocol import Item, Message, PairItem


def texts_of(row: Item | PairItem) -> dict[str, Slot]:
    texts: dict[str, Slot] = {
        "question": row.question,
        "context": row.context,
        "choices": lettered(row.choices),
        "references": [_in_full(reference, row.choices) for reference in row.references],
    }
    if isinstance(row, PairItem):
        sides = [("first", "first_conversation", row.first)]
        sides += [("second", "second_conversation", row.second)]
    else:
        sides = [("response", "conversation", row.response)]
        texts |= {"criterion": _asked(row.criterion)} if row.criterion else {}
    for (name, whole, answer), messages in zip(sides, conversations_of(row), strict=True):
        texts[name] = answer or last_answer(messages)
        texts[whole] = Conversation.of(messages, row.question, answer)
    return texts


def conversations_of(row: Item | PairItem) -> list[Sequence[Message]]:
    """Each side's turns. A chat of just the question and its answer is judged as those are."""
    if isinstance(row, PairItem):
        sides = [(row.first_messages, row.first), (row.second_messages, row.second)]
    else:
        sides = [(row.messages, row.response)]
    return [() if adds_nothing(turns, row.question, answer) else turns for turns, answer in sides]


def question_beside(row: Item | PairItem) -> str:
    """The question, unless the conversation has it already."""
    said = (turn["content"] for turns in conversations_of(row) for turn in turns)
    return "" if any(row.question.strip() in text for text in said) else row.question


def _asked(criterion: Criterion) -> str:
    if not criterion.yes:
        return criterion.text
    meanings = (f"{'Yes' if at else 'No'}: {text}" for at, text in criterion.levels.items())
    return "\n".join([criterion.description or criterion.name, *meanings])


def _in_full(reference: str, choices: Sequence[str]) -> str:
    """A multiple-choice reference as letter and text, since the response may give either."""
    for spellings in ([letter(index) for index in range(len(choices))], list(choices)):
        if reference.strip() in spellings:
            return lettered(choices)[spellings.index(reference.strip())]
    return reference
