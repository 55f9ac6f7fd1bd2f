"""What a call to a server can cost and did cost, and the cap on their sum."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from ensemble_eval.judges.errors import CapReachedError
from ensemble_eval.judges.llm.backend import Reply
from ensemble_eval.judges.llm.options import Options, Spec

logger = logging.getLogger(__name__)

LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
# What a chat template may put around the messages, a system message of its own included.
_FRAME_TOKENS = 256
# Where services put these counts in their usage figures.
_CACHE_READS = (
    ("prompt_tokens_details", "cached_tokens"),
    ("prompt_cache_hit_tokens",),
    ("cache_read_input_tokens",),
)
_CACHE_WRITES = (
    ("prompt_tokens_details", "cache_write_tokens"),
    ("prompt_tokens_details", "cache_creation_tokens"),
    ("cache_creation_input_tokens",),
)


@dataclass
class Budget:
    left: float | None = None
    """None is no cap."""


@dataclass
class Bill:
    used: Reply
    unstated: bool = False

    def waive(self) -> None:
        self.used = Reply()

    def read(self, usage: Any) -> None:
        """Take the server's figures, as far as it gives them."""
        read = prompt_tokens(usage)
        cached = min(max(_count(usage, *path) for path in _CACHE_READS), read)
        kept = min(max(_count(usage, *path) for path in _CACHE_WRITES), read - cached)
        shown, total = completion_tokens(usage), _count(usage, "total_tokens")
        thought = _count(usage, "completion_tokens_details", "reasoning_tokens")
        # Most servers count thinking among the completion's tokens, and some only in the total.
        written = max(shown + thought * (thought > shown), total - read if read else 0)
        none_written = read and (total or usage.get("completion_tokens") == 0)
        self.unstated = not (read and (written or none_written))
        self.used = Reply(
            input_tokens=read or self.used.input_tokens,
            cached_tokens=cached,
            cache_write_tokens=kept,
            output_tokens=written if written or none_written else self.used.output_tokens,
        )


class Accounts:
    """Sets each call's worst case aside before it starts, so calls in flight cannot pass a cap."""

    def __init__(self, spec: Spec, options: Options, budget: Budget):
        self._spec, self._options, self._budget = spec, options, budget
        self._held: list[float] = []
        self._queue, self._settled = asyncio.Lock(), asyncio.Event()
        self._warned: set[str] = set()
        # How far this server has been seen to go beyond what it was sent, and beyond its limit.
        self._more_input = self._more_output = 0

    @asynccontextmanager
    async def attempt(self, body: dict[str, Any], reply: Reply) -> AsyncIterator[Bill]:
        """Adds the bill to ``reply``. It is the worst case unless the caller learns better."""
        worst = Reply(
            input_tokens=_most_input(body) + self._more_input,
            output_tokens=_most_output(body) + self._more_output,
        )
        bill, options = Bill(worst), self._options
        all_cached = replace(worst, cached_tokens=worst.input_tokens)
        all_kept = replace(worst, cache_write_tokens=worst.input_tokens)
        most = max(options.cost(used) or 0 for used in (worst, all_cached, all_kept))
        await self._hold(most)
        try:
            yield bill
        finally:
            reply.add_costs(bill.used)
            if self._budget.left is not None:
                self._budget.left -= options.cost(bill.used) or 0
            self._held.remove(most)
            self._settled.set()
            self._check(bill, body)

    async def _hold(self, most: float) -> None:
        async with self._queue:
            while (left := self._budget.left) is not None and most > max(left - sum(self._held), 0):
                if not self._held:
                    self._warn(
                        "stops short of --max-cost, since one more call could pass it at worst. "
                        "Raise the cap, or lower max_tokens."
                    )
                    raise CapReachedError(f"stopped by --max-cost: a call may cost {most:.3g}")
                self._settled.clear()
                await self._settled.wait()
            self._held.append(most)

    def _check(self, bill: Bill, body: dict[str, Any]) -> None:
        used, options = bill.used, self._options
        self._more_input = max(self._more_input, used.input_tokens - _most_input(body))
        self._more_output = max(self._more_output, used.output_tokens - _most_output(body))
        if bill.unstated and options.priced:
            self._warn("does not say how many tokens it used, so calls count at their worst case.")
        if self._budget.left is None or not options.priced:
            return
        if self._more_output:
            self._warn("does not keep to its output limit, so spending may pass --max-cost.")
        if self._more_input:
            self._warn("bills more input than it was sent, so spending may pass --max-cost.")

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s %s", self._spec, message)


def _most_input(body: dict[str, Any]) -> int:
    """No token is shorter than a byte."""
    return len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) + _FRAME_TOKENS


def _most_output(body: dict[str, Any]) -> int:
    return output_limit(body) * max(_count(body, "n"), 1)


def output_limit(body: dict[str, Any]) -> int:
    """0 if there is none."""
    return max(_count(body, name) for name in LIMIT_NAMES)


def prompt_tokens(usage: Any) -> int:
    """0 if the server does not say."""
    return _count(usage, "prompt_tokens")


def completion_tokens(usage: Any) -> int:
    """0 if the server does not say."""
    return _count(usage, "completion_tokens")


def _count(table: Any, *path: str) -> int:
    for name in path:
        table = table.get(name) if isinstance(table, dict) else None
    return int(table) if isinstance(table, int | float) and 0 < table < 2**53 else 0
