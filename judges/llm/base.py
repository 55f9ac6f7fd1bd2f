"""What the LLM judge and the learned extractor share: identity, streaming and accounts."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.backend import Reply, Request
from ensemble_eval.judges.llm.keys import excerpt
from ensemble_eval.judges.llm.model import Model
from ensemble_eval.judges.llm.options import Options, Spec
from ensemble_eval.judges.protocol import Item, PairItem, PairVerdict, Verdict

# Raise this when a change to the code can change a verdict.
_REVISION = 1
# Unless max_characters is set, a text is sent whole up to the first size. If the model refuses the
# prompt, its texts are cut shorter and shorter, down to the second.
MOST_CHARACTERS, FEWEST_CHARACTERS = 400_000, 20_000

Row = TypeVar("Row", Item, PairItem)
Outcome = TypeVar("Outcome", Verdict, PairVerdict)


@dataclass(frozen=True)
class _Attempt(Generic[Row]):
    row: Row
    most: int
    request: Request
    note: str
    spent: Reply
    """What the earlier attempts cost."""


class ModelJudge(ABC):
    def __init__(self, spec: Spec, options: Options, name: str, shaped_by: Sequence[str]):
        """``shaped_by`` is whatever else decides the verdicts, such as the templates' text."""
        self._model = Model(spec, options)
        self._options = options
        self._most = options.max_characters or MOST_CHARACTERS
        self.name = options.name or name
        self.settings = options.changed()
        self.priced = not spec.url or None not in (options.price_input, options.price_output)
        self.batch_size = 8 * options.concurrency if spec.url else 512
        # A server's limits hold for each Ray worker, so more workers would multiply them.
        self.default_workers = 1 if spec.url else None
        self.weights = self._model.weights
        # Reasoning is given more room as it needs it, unless max_tokens is set.
        room = options.max_tokens if options.mode == "reasoned" else options.room
        # Prices and limits are left out, so that changing them never pays for a row again.
        parts: list[object] = [spec.fingerprint(), *shaped_by, options.mode, options.rubric, room]
        parts += [options.max_characters or FEWEST_CHARACTERS, options.extra_body, options.dtype]
        # The revision of the code for channels, which no other model has.
        parts += [2] if not spec.url and "gpt-oss" in spec.model.lower() else []
        digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
        self.version = f"{_REVISION}-{digest[:16]}"

    @abstractmethod
    def _ask(self, row: Item | PairItem, most: int | None = None) -> tuple[Request, str]:
        """The request for a row, and a note if a text was cut. ``most`` cuts it shorter."""

    @abstractmethod
    def _verdict(self, item: Item, reply: Reply) -> Verdict: ...

    def _settled(self, row: Item | PairItem) -> Verdict | None:
        """The verdict, where it takes no model."""
        # No response is wrong, but it need not be the lowest on a scale.
        if isinstance(row, Item) and not row.criterion and _is_empty(row):
            return Verdict(0.0, **self._accounts(Reply(note="empty response")))
        return None

    def judge(self, items: Sequence[Item]) -> list[Verdict]:
        return in_order(self.stream(items))

    def stream(self, items: Iterable[Item]) -> Iterator[tuple[int, Verdict]]:
        """Yield each item's position and verdict as soon as it is known."""
        return self._stream(items, self._verdict)

    def spend_at_most(self, money: float | None) -> None:
        self._model.budget.left = money

    def free_memory(self) -> None:
        self._model.free_memory()

    def estimate(self, rows: Iterable[Item | PairItem]) -> tuple[int, float]:
        """Rough tokens and money for these rows, with all of the reasoning allowed for."""
        read = written = 0
        for row in rows:
            if self._settled(row) is None:
                request, _ = self._ask(row)
                read += request.prompt.rough_tokens()
                written += 1 if request.labels and not request.reasoned else request.max_tokens
        return read + written, self._options.cost(
            Reply(input_tokens=read, output_tokens=written)
        ) or 0.0

    def _stream(
        self, rows: Iterable[Row], read: Callable[[Row, Reply], Outcome]
    ) -> Iterator[tuple[int, Outcome]]:
        waiting: dict[int, _Attempt[Row]] = {}
        settled: deque[tuple[int, Any]] = deque()

        def requests() -> Iterator[tuple[int, Request]]:
            for number, row in enumerate(rows):
                if (verdict := self._settled(row)) is not None:
                    settled.append((number, verdict))
                    continue
                waiting[number] = _Attempt(row, self._most, *self._ask(row), Reply())
                yield number, waiting[number].request

        again: list[tuple[int, Request]] = []

        def replies() -> Iterator[tuple[int, Reply]]:
            yield from self._model.run(requests())
            while again:
                yield from self._model.run([again.pop() for _ in range(len(again))])

        try:
            for number, reply in replies():
                attempt = waiting.pop(number)
                reply.add_costs(attempt.spent)
                if reply.too_long and (shorter := self._shorter(attempt, reply)):
                    waiting[number] = shorter
                    again.append((number, shorter.request))
                    continue
                reply.note = "; ".join(filter(None, (attempt.note, reply.note)))
                yield number, read(attempt.row, reply)
                while settled:
                    yield settled.popleft()
        except JudgeError:
            # The rows that wait for another attempt are failures, whose bills must still count.
            for number, attempt in waiting.items():
                if attempt.spent.input_tokens:
                    yield number, read(attempt.row, attempt.spent)
            raise
        yield from settled

    def _shorter(self, refused: _Attempt[Row], spent: Reply) -> _Attempt[Row] | None:
        """The next attempt at a prompt that was too long, if its texts may be cut further."""
        size = refused.request.prompt.characters
        most, fewest = min(refused.most, size), self._options.max_characters or FEWEST_CHARACTERS
        while most > fewest:
            most = max(most * 2 // 3, fewest)
            request, note = self._ask(refused.row, most)
            if request.prompt.characters < size:
                return _Attempt(refused.row, most, request, note, spent)
        return None

    def _accounts(self, reply: Reply, failure: str = "") -> dict[str, Any]:
        """The fields that every verdict has, a failed one too."""
        return {
            "failed": bool(failure),
            "note": failure or reply.note,
            "tokens": reply.input_tokens + reply.output_tokens,
            "seconds": reply.seconds,
            "cost": self._options.cost(reply),
        }


def _is_empty(item: Item) -> bool:
    turns = (turn for turn in item.messages if turn["role"] == "assistant")
    acted = any(turn.get("tool_calls") or (turn.get("content") or "").strip() for turn in turns)
    return not item.response.strip() and not acted


def in_order(stream: Iterable[tuple[int, Outcome]]) -> list[Outcome]:
    return [verdict for _, verdict in sorted(stream, key=lambda numbered: numbered[0])]


def unreadable(reply: Reply) -> str:
    """Why a reply gave no verdict."""
    cure = " (cut off: raise max_tokens)" if reply.cut_off else ""
    return reply.error or f"unreadable reply{cure}: {excerpt(reply.text)!r}"
