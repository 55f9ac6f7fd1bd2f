"""A trace's spans as a tree: which are the main agent's calls, and which lie around them."""

from contextlib import suppress

from ensemble_eval.readers import limits
from ensemble_eval.readers.traces import turns
from ensemble_eval.readers.traces.spans import GRADER, LLM, RETRIEVER, TOOL, WHOLE, Span
from ensemble_eval.readers.turns import ConversationError


def has_text(span: Span) -> bool:
    return span.input is not None or span.output is not None


class Trace:
    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self._by_id = {span.id: span for span in spans if span.id != WHOLE}
        self.above = {span.id: self._ancestors(span) for span in spans}
        """Each span's ancestors, the nearest first."""
        if moved := self._sub_agents():
            self._by_id |= moved
            self.above = {one.id: self._ancestors(moved.get(one.id, one)) for one in spans}
        self.steps = [
            span
            for span in spans
            if span.kind and all(one.kind != GRADER for one in (span, *self.above[span.id]))
        ]
        self.calls = self._calls()
        self.outer = self._outer()
        """The trace's own record, and the spans around all its calls, the outermost first."""

    def _ancestors(self, span: Span) -> list[Span]:
        found: dict[str, Span] = {}
        while span.parent in self._by_id and span.parent not in found:
            if len(found) == limits.NESTING:
                break
            span = self._by_id[span.parent]
            found[span.id] = span
        return list(found.values())

    def _sub_agents(self) -> dict[str, Span]:
        """Some instrumentations put an agent beside the tool that runs it, and not inside. It then
        runs within the tool's time, and its reply is in the tool's result."""
        moved = {}
        calls = [span for span in self.spans if span.kind == LLM and not self.tools_above(span)]
        for tool in (span for span in self.spans if span.kind == TOOL and span.end > span.start):
            for call in (call for call in calls if _within(call, tool) and _returns(tool, call)):
                around = {span.id for span in self.above[tool.id]}
                own = [one for one in self.above[call.id] if one.id not in around]
                agent = [call, *(one for one in own if _within(one, tool))][-1]
                moved[agent.id] = agent._replace(parent=tool.id)
        return moved

    def tools_above(self, span: Span) -> list[Span]:
        return [one for one in self.above[span.id] if one.kind == TOOL]

    def _calls(self) -> list[Span]:
        """Those of the main agent, once each: a framework's span may lie around the API's."""
        calls = [span for span in self.steps if span.kind == LLM]
        calls = [span for span in calls if has_text(span) or span.error] or calls
        depths = [sum(one.kind in (TOOL, RETRIEVER) for one in self.above[s.id]) for s in calls]
        least = min(depths, default=0)
        calls = [span for span, depth in zip(calls, depths, strict=True) if depth == least]
        around = {one.id for span in calls if has_text(span) for one in self.above[span.id]}
        return [span for span in calls if span.id not in around] or calls

    def _outer(self) -> list[Span]:
        whole = [span for span in self.spans if span.id == WHOLE]
        tops = [span for span in self._by_id.values() if not span.parent and span.start]
        shared = self.above[self.calls[0].id][::-1] if self.calls else []
        for call in self.calls[1:]:
            own = {span.id for span in self.above[call.id]}
            shared = [span for span in shared if span.id in own]
        root = tops if len(tops) == 1 else []
        return list({span.id: span for span in (*whole, *root, *shared)}.values())


def _within(span: Span, other: Span) -> bool:
    return other.start <= span.start and span.end <= other.end


def _returns(tool: Span, call: Span) -> bool:
    with suppress(ConversationError):
        said = "".join(turn["content"] for turn in turns.reply(call).messages).strip()
        return bool(said) and said in turns.result(tool)
    return False
