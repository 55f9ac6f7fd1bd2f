"""One question to a hosted model, put again until the model accepts it and has room to answer."""

import logging
from contextlib import suppress
from typing import Any

from ensemble_eval.judges.llm.backend import rough_tokens
from ensemble_eval.judges.llm.client import Client, PendingRequest
from ensemble_eval.judges.llm.dialect import Dialect, names_limit
from ensemble_eval.judges.llm.faults import RefusedError, RowError, TooLongError
from ensemble_eval.judges.llm.keys import excerpt
from ensemble_eval.judges.llm.options import MOST_ROOM, USUAL_ROOM, Options, Spec
from ensemble_eval.judges.llm.replies import without_thoughts
from ensemble_eval.judges.llm.spending import Budget, completion_tokens, prompt_tokens
from ensemble_eval.judges.llm.truncation import Truncation

logger = logging.getLogger(__name__)

_GROWTH = 4
_FILTERED = ("refusal", "safety", "prohibited", "recitation", "content_filter")

Messages = list[dict[str, str]]
Top = list[tuple[str, float]]


class Chat:
    """Each question leaves its text and its costs in the pending request's reply."""

    def __init__(self, spec: Spec, options: Options, budget: Budget):
        self._spec = spec
        self._client = Client(spec, options, budget)
        self._dialect = Dialect(spec, options)
        self._truncation = Truncation()
        self._room = USUAL_ROOM
        self._model_checked = False

    async def ask(
        self, messages: Messages, pending: PendingRequest, limit: int, **wanted: Any
    ) -> Top:
        """Ask with this output limit, and give the first token's log-probs."""
        reply, key = pending.reply, self._client.key
        data = await self._accepted(messages, pending, limit, **wanted)
        choice = data["choices"][0]
        message = choice["message"] if isinstance(choice.get("message"), dict) else {}
        ending = str(choice.get("finish_reason")).lower()
        reply.text = key.blanked(_content(message))
        # Where a server does not say why a reply ended, it may have been for want of room.
        unexplained = ending == "none" and max(completion_tokens(data.get("usage")), 1) >= limit
        reply.cut_off = ending in ("length", "max_tokens") or unexplained
        self._check_model(key.blanked(str(data.get("model") or ""))[:200])
        if refusal := message.get("refusal"):
            raise RowError(f"the model refused: {excerpt(key.blanked(str(refusal)))}")
        if reason := next((word for word in _FILTERED if word in ending), None):
            raise RowError(f"the server's content filter stopped the reply ({reason})")
        await self._check_whole(messages, pending, prompt_tokens(data.get("usage")))
        reply.tokens = []
        with suppress(LookupError, TypeError, ValueError):
            for place in choice["logprobs"]["content"]:
                top = [(str(one["token"]), float(one["logprob"])) for one in place["top_logprobs"]]
                # One token gives no ratio to read.
                reply.tokens.append((str(place.get("token")), top if len(top) > 1 else []))
        # A thought's first word is no verdict.
        return reply.tokens[0][1] if reply.tokens and "</think>" not in reply.text else []

    async def ask_with_room(
        self, messages: Messages, pending: PendingRequest, **wanted: Any
    ) -> None:
        """Ask again with more room for as long as thinking uses it up, unless the user set it."""
        if self._dialect.most:
            await self.ask(messages, pending, self._dialect.most, **wanted)
            return
        reply, room, too_little, most = pending.reply, self._room, 0, MOST_ROOM
        while too_little < room:
            try:
                await self.ask(messages, pending, room, **wanted)
            except RefusedError as error:
                # The model or its context may not have that much room to give.
                if room <= USUAL_ROOM or not (
                    isinstance(error, TooLongError) or names_limit(error)
                ):
                    raise
                room = most = room // 2
                continue
            if not reply.cut_off or rough_tokens(without_thoughts(reply.text)) > room // 8:
                self._room = max(self._room, room)
                return
            too_little, room = room, min(max(room * _GROWTH, self._room), most)
        raise RowError(
            f"cut off while still thinking after {too_little:,} tokens: set a higher max_tokens, "
            "or less reasoning in extra_body"
        )

    async def _accepted(
        self, messages: Messages, pending: PendingRequest, limit: int, **wanted: Any
    ) -> dict[str, Any]:
        while True:
            body = self._dialect.body(messages, limit, **wanted)
            try:
                return await self._client.post(body, pending)
            except RefusedError as error:
                # Some reasoning models refuse, where others cut off, a reply with too little room.
                if "output limit was reached" in error.said:
                    return {"choices": [{"finish_reason": "length"}]}
                if not self._dialect.learn(error, body):
                    raise

    async def _check_whole(self, messages: Messages, pending: PendingRequest, count: int) -> None:
        async def count_with(padding: str) -> int:
            longer = [*messages[:-1], messages[-1] | {"content": messages[-1]["content"] + padding}]
            try:
                return prompt_tokens((await self._accepted(longer, pending, 1)).get("usage"))
            except TooLongError:
                return 0

        text = "\n".join(message["content"] for message in messages)
        if await self._truncation.happened(text, count, count_with):
            raise RowError(
                f"prompt too long: the server silently cut it to {count:,} tokens. Give the server "
                "a longer context (Ollama: OLLAMA_CONTEXT_LENGTH), or lower max_characters"
            )

    def _check_model(self, served: str) -> None:
        """Some servers answer to any name with the one model that they have."""
        ours, theirs = self._spec.model.casefold(), served.casefold()
        if ours not in theirs and theirs not in ours and not self._model_checked:
            self._model_checked = True
            url, model = self._spec.url, self._spec.model
            logger.warning("%s was asked for '%s' and answered with '%s'.", url, model, served)


def _content(message: dict[str, Any]) -> str:
    """The message's text, with a thought that the server split off put back before it."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    thought = message.get("reasoning_content") or message.get("reasoning")
    text = f"<think>{thought}</think>{content}" if isinstance(thought, str) else str(content)
    return text.encode(errors="replace").decode()
