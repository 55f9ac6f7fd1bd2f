"""The assistant's last answer in a conversation, and what it was asked."""

from collections.abc import Sequence

from ensemble_eval.judges.protocol import Message

ONLY_A_CALL = "the last reply is a tool call, with no answer to compare"


def last_answer(messages: Sequence[Message]) -> str:
    """What the assistant said last. If it only ever called tools, those calls are written out.

    It is empty only where the assistant's last reply holds neither text nor a call.
    """
    if (place := _place(messages)) is None:
        return ""
    turn = messages[place]
    if _has_text(turn):
        return str(turn["content"])
    calls = (call["function"] for call in turn.get("tool_calls") or ())
    return "\n".join(f"{call['name']}({call['arguments']})" for call in calls)


def last_question(messages: Sequence[Message]) -> str:
    """The user's turn that the last answer replies to."""
    asked = (turn for turn in reversed(messages[: _place(messages)]) if turn["role"] == "user")
    return str(next(asked, {"content": ""})["content"])


def ends_in_a_call(messages: Sequence[Message]) -> bool:
    """Whether the last reply calls a tool and never comes to an answer.

    Words in the same turn as a call, such as "Let me look", are no answer.
    """
    reply = [messages[place] for place in _last_reply(messages)]
    answered = any(_has_text(turn) and not turn.get("tool_calls") for turn in reply)
    return not answered and any(turn.get("tool_calls") for turn in reply)


def with_last_answer(messages: Sequence[Message], text: str) -> Sequence[Message]:
    """The conversation with other words in its last answer."""
    if (place := _place(messages)) is None:
        return messages
    return [*messages[:place], {**messages[place], "content": text}, *messages[place + 1 :]]


def adds_nothing(messages: Sequence[Message], question: str, response: str) -> bool:
    """Whether there is no conversation, or one that is just this question and this response."""
    if len(messages) != 2:
        return not messages
    said = [(turn["role"], turn["content"].strip(), turn.get("tool_calls")) for turn in messages]
    return said == [("user", question.strip(), None), ("assistant", response.strip(), None)]


def as_asked(messages: Sequence[Message], question: str) -> str:
    """All that the assistant was asked, as one text: what two models' conversations share."""
    asked = [turn for turn in messages if turn["role"] in ("system", "user")]
    texts = [turn["content"].strip() for turn in asked]
    if question.strip() not in ("", *texts):
        texts.append(question)
    return "\x1d".join(texts) if asked else question


def _has_text(turn: Message) -> bool:
    return bool(turn.get("content")) and not turn["content"].isspace()


def _last_reply(messages: Sequence[Message]) -> list[int]:
    """The places of the assistant's turns since the user last drew a reply, latest first."""
    places: list[int] = []
    for place in reversed(range(len(messages))):
        if messages[place]["role"] == "assistant":
            places.append(place)
        elif places and messages[place]["role"] == "user":
            break
    return places


def _place(messages: Sequence[Message]) -> int | None:
    reply = _last_reply(messages)
    calls = [place for place in reply if messages[place].get("tool_calls")]
    answers = [place for place in reply if place not in calls and _has_text(messages[place])]
    if answers or not calls:
        return next(iter(answers or reply), None)
    own = (place for place in range(reply[0], -1, -1) if messages[place]["role"] == "assistant")
    return next((place for place in own if _has_text(messages[place])), calls[0])
