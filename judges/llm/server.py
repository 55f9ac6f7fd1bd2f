"""The steps of a request on an OpenAI-compatible server.

Servers ignore constraints and leave out log-probs without a word, so every reply is checked, and
every fallback leaves a note on the verdict.
"""

import asyncio
import os
import re
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from itertools import islice
from typing import Any

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.backend import Reply, Request
from ensemble_eval.judges.llm.chatting import Chat, Messages
from ensemble_eval.judges.llm.client import PendingRequest
from ensemble_eval.judges.llm.faults import RowError
from ensemble_eval.judges.llm.labels import TOP_TOKENS, Labels
from ensemble_eval.judges.llm.options import Options, Spec
from ensemble_eval.judges.llm.replies import json_field, without_thoughts
from ensemble_eval.judges.llm.scales import Ratings
from ensemble_eval.judges.llm.spending import Budget

# A model that opens with something else this often, and never with a label, always will.
_FIRST_TOKEN_TRIES = 8
# The first row goes alone and learns for all, but if it hangs it must not hold up the rest.
_HEAD_START_SECONDS = 5.0
_LOG_PROBS: dict[str, Any] = {"logprobs": True, "top_logprobs": TOP_TOKENS}


@cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """In a thread of its own, since a notebook's thread has one. A forked child makes another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class Server:
    def __init__(self, spec: Spec, options: Options, budget: Budget):
        self._chat = Chat(spec, options, budget)
        self._concurrency = options.concurrency
        self._begun = False
        self._first_token_misses = 0
        self._first_token_works = False

    def run(self, requests: Iterable[tuple[int, Request]]) -> Iterator[tuple[int, Reply]]:
        loop, stop, requests = _event_loop(os.getpid()), asyncio.Event(), iter(requests)
        running: dict[Future[None], tuple[int, Reply]] = {}
        fatal: BaseException | None = None
        try:
            while True:
                free = (self._concurrency if self._begun else 1) - len(running)
                for number, request in islice(requests, 0 if stop.is_set() else free):
                    pending = PendingRequest(stop)
                    started = asyncio.run_coroutine_threadsafe(self._answer(request, pending), loop)
                    running[started] = number, pending.reply
                if not running:
                    break
                patience = None if self._begun else _HEAD_START_SECONDS
                finished = wait(running, patience, FIRST_COMPLETED).done
                self._begun = True
                for future in islice(finished, 1):
                    number, reply = running.pop(future)
                    fatal = fatal or future.exception()
                    # Whatever was paid for is handed over before an error.
                    if reply.input_tokens or not stop.is_set():
                        yield number, reply
        finally:
            for future in running:
                future.cancel()
        if fatal:
            raise fatal

    async def _answer(self, request: Request, pending: PendingRequest) -> None:
        try:
            await self._steps(request, request.prompt.messages(), pending)
        except Exception as error:
            reply = pending.reply
            reply.error, reply.label, reply.probabilities = str(error) or repr(error), None, None
            if not isinstance(error, RowError):
                pending.stop.set()
                raise

    async def _steps(self, request: Request, messages: Messages, pending: PendingRequest) -> None:
        if not request.prompt.chat:
            raise JudgeError("A template that sets chat to false needs llm: or vllm:, not openai:.")
        if request.labels and request.reasoned:
            await self._reasoned(messages, request.labels, pending)
        elif request.labels:
            await self._direct(messages, request.labels, pending)
        elif request.pattern:
            await self._chat.ask_with_room(messages, pending, **_shape(answer=request.choices))
            text = without_thoughts(pending.reply.text)
            stated = json_field(text, "answer")
            pending.reply.text = text if stated is None else stated
        elif request.grows:
            await self._chat.ask_with_room(messages, pending)
        else:
            await self._chat.ask(messages, pending, request.max_tokens)

    async def _direct(self, messages: Messages, labels: Labels, pending: PendingRequest) -> None:
        reply = pending.reply
        if self._first_token_works or self._first_token_misses < _FIRST_TOKEN_TRIES:
            await self._first_token(messages, labels, pending)
            if reply.probabilities:
                return
        if reply.label is None:
            await self._held(messages, labels, pending)
        reply.note = "no log-probs for the labels: verdict read from the whole reply"

    async def _first_token(
        self, messages: Messages, labels: Labels, pending: PendingRequest
    ) -> None:
        """Weigh the labels by their log-probs. The token itself counts only as a whole reply."""
        reply = pending.reply
        if isinstance(labels, Ratings):
            top = await self._chat.ask(messages, pending, labels.room, **_LOG_PROBS)
            reply.probabilities = labels.weigh_reply(reply.tokens) if top else None
        else:
            top = await self._chat.ask(messages, pending, 1, **_LOG_PROBS)
            reply.probabilities = labels.weigh(top)
        if reply.probabilities:
            # Whatever the token says, it is no reasoning.
            self._first_token_works, reply.text = True, ""
            return
        reply.label = labels.read(reply.text, reply.cut_off)
        hopeless = not top or "<think>" in reply.text or not reply.text
        self._first_token_misses += _FIRST_TOKEN_TRIES if hopeless else 1

    async def _reasoned(self, messages: Messages, labels: Labels, pending: PendingRequest) -> None:
        reply = pending.reply
        await self._held(messages, labels, pending, reasoning=())
        # Chat templates drop earlier thoughts, so an unfinished one is passed as plain text.
        reasoning = re.sub(r"</?think>", "", reply.text).strip()
        # Hidden thinking that was cut off would only be cut off again.
        if reply.label is None and (reasoning or not reply.cut_off):
            why = "reasoning cut at max_tokens" if reply.cut_off else "no verdict in the reasoning"
            reply.note = f"{why}: verdict asked for in a second call"
            reply.earlier_text, reply.text = reply.text, ""
            messages += [
                {"role": "assistant", "content": reasoning or "..."},
                {"role": "user", "content": f"Give only the verdict: {' or '.join(labels.names)}."},
            ]
            await self._held(messages, labels, pending)
        elif json_field(without_thoughts(reply.text), "verdict") is None:
            reply.note = "no structured output: verdict read from the text"

    async def _held(
        self, messages: Messages, labels: Labels, pending: PendingRequest, **before: tuple[str, ...]
    ) -> None:
        """Ask for a reply that the schema holds to the labels."""
        reply, wanted = pending.reply, _shape(**before, verdict=labels.names)
        wanted |= _LOG_PROBS if isinstance(labels, Ratings) else {}
        await self._chat.ask_with_room(messages, pending, **wanted)
        reply.label = labels.read(reply.text, reply.cut_off)
        if isinstance(labels, Ratings) and reply.label:
            reply.probabilities = labels.weigh_reply(reply.tokens, reply.label)


def _shape(**fields: tuple[str, ...]) -> dict[str, Any]:
    """Ask for a JSON object of strings, each held to its choices where it has any."""
    properties = {
        name: {"type": "string", **({"enum": list(choices)} if choices else {})}
        for name, choices in fields.items()
    }
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(fields),
        "additionalProperties": False,
    }
    described = {"name": "reply", "strict": True, "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": described}}
