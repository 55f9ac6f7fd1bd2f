"""Tool spans put into a conversation, so that every tool that ran is there once."""

from collections.abc import Callable

from ensemble_eval.readers.records import Record
from ensemble_eval.readers.traces import turns
from ensemble_eval.readers.traces.spans import Span, decoded

_ALIKE: tuple[Callable[[Span, Record], bool], ...] = (
    lambda span, call: bool(span.call_id) and span.call_id == call["id"],
    lambda span, call: (
        span.name == call["function"]["name"]
        and decoded(turns.arguments(span)) == decoded(call["function"]["arguments"])
    ),
    lambda span, call: span.name == call["function"]["name"],
)


def with_tools(
    messages: list[Record], tools: list[tuple[Span, str]], answered_at: float | None
) -> list[Record]:
    """``tools`` are in the order of time, each with the id of the tool that it ran inside.

    Those inside another, such as a sub-agent's, stand between that one's call and its result.
    """
    calls = [(at, call) for at, one in enumerate(messages) for call in one.get("tool_calls", ())]
    results = _results(messages, calls)
    inside: dict[str, list[Span]] = {}
    for span, outer in tools:
        inside.setdefault(outer, []).append(span)
    last = len(messages) - 1
    asked_last = {n for n, (at, _) in enumerate(calls) if at == last}
    late = {span.id for span, _ in tools if answered_at is not None and span.start > answered_at}
    # A tool that ran after the last call to the model can only be one that this call asked for.
    own = inside.get("", [])
    matched = _matched([s for s in own if s.id in late], calls, asked_last)
    matched |= _matched(
        [s for s in own if s.id not in late], calls, {*range(len(calls))} - asked_last
    )
    numbers = {span.id: f"span_{number}" for number, (span, _) in enumerate(tools, 1)}

    def told(span: Span, call: Record | None = None) -> list[Record]:
        """A tool's turns, but for its call if that is there already."""
        turn: list[Record] = []
        if call is None:
            function = {"name": span.name, "arguments": turns.arguments(span)}
            call = {"id": numbers[span.id], "type": "function", "function": function}
            turn = [{"role": "assistant", "content": "", "tool_calls": [call]}]
        result = {"role": "tool", "content": turns.result(span), "tool_call_id": call["id"]}
        inner = [one for child in inside.get(span.id, ()) for one in told(child)]
        return [*turn, *inner, result | {"name": span.name}]

    before: dict[int, list[Record]] = {}
    waiting: list[Record] = []
    for span in own:
        if span.id in matched:
            at, call = calls[number := matched[span.id]]
            before.setdefault(at, []).extend(waiting)
            waiting, added = [], told(span, call)
            if number in results:
                before.setdefault(results[number], []).extend(added[:-1])
            else:
                after = (n for n in range(at + 1, last + 1) if messages[n]["role"] != "tool")
                before.setdefault(next(after, last + 1), []).extend(added)
        elif span.id in late:
            before.setdefault(last + 1, []).extend(told(span))
        else:
            waiting += told(span)
    before.setdefault(last, []).extend(waiting)
    whole = [one for at, own in enumerate(messages) for one in (*before.get(at, ()), own)]
    return whole + before.get(last + 1, [])


def _results(messages: list[Record], calls: list[tuple[int, Record]]) -> dict[int, int]:
    """Where each call's result stands. Some instrumentations give the two different ids: a result
    that names no call then answers the first open call of the turns just before it."""
    found: dict[int, int] = {}
    named = {one.get("tool_call_id") for one in messages} - {None, ""}
    waiting: list[int] = []
    number = 0
    for at, one in enumerate(messages):
        if one["role"] != "tool":
            if not (at and messages[at - 1].get("tool_calls")):
                waiting = [n for n in waiting if calls[n][1]["id"] in named]
            waiting += range(number, number := number + len(one.get("tool_calls", ())))
            continue
        own = [n for n in waiting if calls[n][1]["id"] == one.get("tool_call_id")]
        if own := own or [n for n in waiting if calls[n][1]["id"] not in named]:
            waiting.remove(own[0])
            found[own[0]], one["tool_call_id"] = at, calls[own[0]][1]["id"]
    return found


def _matched(spans: list[Span], calls: list[tuple[int, Record]], free: set[int]) -> dict[str, int]:
    """Each span's call. The latest fit best, since the first may be those of earlier traces."""
    found: dict[str, int] = {}
    left = sorted(free, reverse=True)
    for alike in _ALIKE:
        for span in (span for span in reversed(spans) if span.id not in found):
            if (own := next((n for n in left if alike(span, calls[n][1])), None)) is not None:
                found[span.id] = own
                left.remove(own)
    return found
