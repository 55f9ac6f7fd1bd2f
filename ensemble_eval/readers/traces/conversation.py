"""The one step from a trace's spans to its messages.

The call to a model that gave the answer holds the conversation up to then. The other spans fill in
what it lacks: tools that it does not show, retrieved documents, and the user's own words.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ensemble_eval.readers import failures
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.traces import turns
from ensemble_eval.readers.traces.spans import GRADER, LLM, RETRIEVER, TOOL, Span, decoded
from ensemble_eval.readers.traces.tools import with_tools
from ensemble_eval.readers.traces.tree import Trace, has_text
from ensemble_eval.readers.turns import ConversationError

FAILED = "that ended in an error"
NO_REPLY = "with no recorded reply"
UNREADABLE = "whose messages are cut short or in an unknown form"
NO_MODEL = "with no call to a model"
NO_TEXT = "whose messages were not recorded"


@dataclass
class Conversation:
    messages: list[Record] = field(default_factory=list)
    question: str = ""
    context: list[str] = field(default_factory=list)
    model: str = ""
    missing: str = ""
    """Why there is nothing to judge."""
    others: int = 0
    """Calls to a model that are no part of it, such as one that rewrote a query."""
    guessed: bool = False
    """There are such calls, and only the order of time says which gave the answer."""
    reworded: bool = False
    """The application's answer is not what the model wrote."""
    bare: bool = False
    """It is only the trace's own input and output."""


def conversation(trace: Trace, needs_a_model: bool) -> Conversation:
    """Without ``needs_a_model``, the trace's own input and output will do."""
    roots = [span for span in trace.outer if not span.parent]
    if any(span.error for span in roots):
        return Conversation(missing=FAILED)
    # What somebody scored is an answer, whatever made it.
    needs_a_model &= not any(span.scores or span.expected is not None for span in trace.spans)
    own = [span for span in trace.outer if span.kind not in (LLM, RETRIEVER, GRADER)]
    try:
        asked = next(filter(None, map(turns.asked, own)), [])
        answered = next(filter(None, map(turns.answered, own)), [])
        if any(has_text(call) or call.error for call in trace.calls):
            made = _of_calls(trace, asked, answered, own)
        elif asked and answered and (trace.calls or not needs_a_model):
            whole = answered if answered[0] == asked[0] else asked + answered
            made = Conversation(with_tools(whole, _tools(trace, None), None), bare=True)
        else:
            return Conversation(missing=NO_TEXT if trace.calls else NO_MODEL)
    except (ConversationError, RecursionError):
        return Conversation(missing=UNREADABLE)
    made.question = _last(asked, "user") or _last(made.messages, "user")
    made.context = _context(trace)
    return made


def _of_calls(
    trace: Trace, asked: list[Record], answered: list[Record], own: list[Span]
) -> Conversation:
    said = list(map(turns.reply, trace.calls))
    answer = _answer(asked, answered)
    shown = [answer] if answer else [one for span in own for one in _texts(decoded(span.output))]
    shared = [_overlap(_last(one.messages, "assistant"), shown) for one in said]
    shared = _less_earlier_turns(trace, said, shared)
    # Among equals the one that ended last: a call may run beside another.
    at = max(range(len(said)), key=lambda i: (shared[i], trace.calls[i].end, i))
    call, (reply, finish) = trace.calls[at], said[at]
    if call.error or not reply:
        return Conversation(missing=FAILED if call.error else NO_REPLY)
    spoke = any(one["content"] or one.get("tool_calls") for one in reply)
    if not spoke and (why := failures.why_empty("", finish)):
        return Conversation(missing=why)
    messages = _history(trace, at, said) + reply
    if not any(one["role"] != "assistant" and one["content"] for one in (*asked, *messages)):
        return Conversation(missing=NO_TEXT)
    question = _last(asked, "user")
    if question and not any(question in one["content"] for one in messages):
        place = int(messages[0]["role"] == "system")
        messages.insert(place, {"role": "user", "content": question})
    heard = {key for one in messages for key in _keys(one)}
    others = sum(
        bool(keys := {key for one in turn.messages for key in _keys(one)})
        and heard.isdisjoint(keys)
        for turn in said
    )
    reworded = bool(answer) and answer != _last(reply, "assistant")
    messages = with_tools(messages, _tools(trace, call), call.start)
    messages += [{"role": "assistant", "content": answer}] * reworded
    guessed = bool(others) and not shared[at]
    return Conversation(
        messages, model=call.model, others=others, guessed=guessed, reworded=reworded
    )


def _answer(asked: list[Record], answered: list[Record]) -> str:
    """What the application said. It may only give back what it was given, or an earlier turn."""
    last = next((one for one in reversed(answered) if one["role"] in ("user", "assistant")), None)
    text = last["content"].strip() if last and last["role"] == "assistant" else ""
    return "" if text == _last(asked, "user") else text


def _less_earlier_turns(trace: Trace, said: list[turns.Said], shared: list[int]) -> list[int]:
    """Of the replies that the output quotes, one that a later one was given is not the answer."""
    quoted = [at for at, size in enumerate(shared) if size]
    shared = shared[:]
    for place, later in enumerate(quoted[1:], 1):
        given = turns.request(trace.calls[later])
        heard = {one["content"].strip() for one in given if one["role"] == "assistant"}
        for at in quoted[:place]:
            if _last(said[at].messages, "assistant") in heard:
                shared[later] = max(shared[later], shared[at])
    return shared


def _history(trace: Trace, at: int, said: list[turns.Said]) -> list[Record]:
    """A call's request, with the turns before it where the API remembered those."""
    messages = turns.request(trace.calls[at])
    for earlier in reversed(range(at)):
        opening = next((one["role"] for one in messages if one["role"] != "system"), "")
        if opening != "tool" and not turns.follows_on(trace.calls[earlier + 1]):
            break
        before = turns.request(trace.calls[earlier]) + said[earlier].messages
        messages = before + [
            one for one in messages if one["role"] != "system" or one not in before
        ]
    return messages


def _tools(trace: Trace, answer: Span | None) -> list[tuple[Span, str]]:
    """Each tool that ran, and the id of the tool that it ran inside."""
    around = {span.id for span in trace.above[answer.id]} if answer else set()
    kept: dict[str, tuple[Span, str]] = {}
    tools = [span for span in trace.steps if span.kind == TOOL and span.id not in around]
    for span in sorted(tools, key=lambda span: len(trace.above[span.id])):
        outer = next((one for one in trace.tools_above(span) if one.id in kept), None)
        traced_twice = outer and outer.name == span.name and outer.id == span.parent
        if not traced_twice:
            kept[span.id] = span, outer.id if outer else ""
    return [kept[span.id] for span in tools if span.id in kept]


def _context(trace: Trace) -> list[str]:
    """A retriever around another has chosen among that one's documents."""
    found = (
        passage
        for span in trace.steps
        if span.kind == RETRIEVER
        and not any(one.kind == RETRIEVER and one.output for one in trace.above[span.id])
        for passage in turns.documents(span)
    )
    return list(dict.fromkeys(found))


def _last(messages: list[Record], role: str) -> str:
    return next((one["content"].strip() for one in reversed(messages) if one["role"] == role), "")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif isinstance(value, str):
        yield value.strip()


def _overlap(reply: str, shown: list[str]) -> int:
    """How much of a reply is in what the application gave back. A word is there by chance."""
    pairs = (sorted((reply, one), key=len) for one in shown)
    found = (len(part) for part, whole in pairs if part == whole or (" " in part and part in whole))
    return max(found, default=0)


def _keys(message: Record) -> list[str]:
    """What shows that an assistant's turn is one that a call gave."""
    if message["role"] != "assistant":
        return []
    names = [call["function"]["name"] for call in message.get("tool_calls", ())]
    return [key for key in (message["content"].strip(), *names) if key]
