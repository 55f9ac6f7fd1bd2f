"""One chat call to an OpenAI-compatible server: its key, its pace, its retries and its bill."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai
import tenacity

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.backend import Reply
from ensemble_eval.judges.llm.faults import PassingError, RowError, diagnose
from ensemble_eval.judges.llm.keys import THIS_MACHINE, Key
from ensemble_eval.judges.llm.options import Options, Spec
from ensemble_eval.judges.llm.spending import Accounts, Bill, Budget, output_limit

_FIRST_WAIT, _LONGEST_BACK_OFF = 0.25, 30.0
# Rate limits are counted by the minute, so without a hint each wait is this many first waits more.
_RATE_LIMIT_WAITS = 24
_USUAL_SECONDS, _SLOWEST_TOKENS_A_SECOND = 120.0, 25
# After this many rows in a row have used up their retries, the server is taken to be down.
_OUTAGE_ROWS = 16
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_SILENCE_CURE = "Check the server, or raise the option timeout"


@dataclass
class PendingRequest:
    """One row's request, through all of its calls."""

    stop: asyncio.Event
    """Set when the run is ending: calls in flight finish, and no other starts."""
    reply: Reply = field(default_factory=Reply)
    timeouts: int = 0

    async def sleep(self, seconds: float) -> None:
        if seconds > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stop.wait(), seconds)
        if self.stop.is_set():
            raise RowError("stopped before an answer came")


class Client:
    """Shared by all of one judge's rows, on one event loop."""

    def __init__(self, spec: Spec, options: Options, budget: Budget):
        self._spec, self._options = spec, options
        self.key = Key(spec.url, options.api_key_env)
        self._accounts = Accounts(spec, options, budget)
        # A proxy could not reach a server on this machine, and would see its key.
        address = urlsplit(spec.url)
        direct = address.scheme == "http" and address.hostname in THIS_MACHINE
        self._openai = openai.AsyncOpenAI(
            base_url=spec.url.partition("?")[0],
            default_query=dict(parse_qsl(address.query)),
            api_key="set-by-the-hook",
            max_retries=0,
            # The library's limits start anew with each byte, so ours is on the whole call.
            timeout=openai.Timeout(None, connect=min((options.timeout or 20) / 2, 10)),
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=not direct,
                event_hooks={"request": [self._set_headers]},
            ),
        )
        self._next_start = 0.0
        self._reached = self._answered = False
        self._exhausted = 0

    async def _set_headers(self, request: Any) -> None:
        # The library adds headers from OPENAI_* variables, whichever server it is talking to.
        if not self.key.for_openai:
            for name in set(request.headers) - _HEADERS:
                del request.headers[name]
        request.headers.update(self.key.headers())

    async def post(self, body: dict[str, Any], pending: PendingRequest) -> dict[str, Any]:
        """The completion. Raises RowError, or JudgeError if no row can succeed."""
        retries = 0 if self._exhausted >= _OUTAGE_ROWS else self._options.retries
        try:
            return await tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception_type(PassingError),
                # A call that timed out may have been billed, so it gets one more try only.
                stop=lambda state: state.attempt_number > retries or pending.timeouts > 1,
                wait=_wait,
                sleep=pending.sleep,
                reraise=True,
            )(self._attempt, body, pending)
        except PassingError as error:
            self._exhausted += 1
            # A 5xx may be the row's own doing, and such rows must not keep a rerun from finishing.
            if error.cure and self._exhausted >= _OUTAGE_ROWS + self._options.concurrency:
                raise JudgeError(
                    f"{self._spec.url} has stopped answering ({error}). {error.cure}, and run the "
                    "same command again: it will carry on from here."
                ) from None
            raise

    async def _attempt(self, body: dict[str, Any], pending: PendingRequest) -> dict[str, Any]:
        await pending.sleep(self._turn())
        seconds = self._options.timeout or max(
            _USUAL_SECONDS, output_limit(body) / _SLOWEST_TOKENS_A_SECOND
        )
        async with self._accounts.attempt(body, pending.reply) as bill:
            if pending.stop.is_set():
                bill.waive()
                await pending.sleep(0)
            started = time.perf_counter()
            try:
                async with asyncio.timeout(seconds):
                    text = await self._openai.post("/chat/completions", body=body, cast_to=str)
            except TimeoutError:
                pending.timeouts += 1
                raise PassingError(f"timed out after {seconds:g} seconds", _SILENCE_CURE) from None
            except openai.APIStatusError as error:
                said = error.response
                raise self._fault(error.status_code, said.text, said.headers, bill) from None
            except openai.APIConnectionError as error:
                raise self._unreached(error.__cause__ or error, bill) from None
            finally:
                pending.reply.seconds += time.perf_counter() - started
            return self._completion(text, bill)

    def _turn(self) -> float:
        """Seconds until this row may call, under requests_per_minute."""
        if not self._options.requests_per_minute:
            return 0.0
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + 60 / self._options.requests_per_minute
        return start - now

    def _fault(self, status: int, text: str, headers: Any, bill: Bill) -> Exception:
        self._reached = True
        if status < 500:
            bill.waive()
        return diagnose(status, text, headers, self._spec, self.key, self._answered)

    def _unreached(self, cause: BaseException, bill: Bill) -> Exception:
        # Once connected, the error's text may quote what the server sent.
        reason = type(cause).__name__
        if reason in ("ConnectError", "ConnectTimeout"):
            reason = str(cause) or reason
            bill.waive()
            if not self._reached:
                return JudgeError(
                    f"Cannot reach {self._spec.url} ({reason}). Start the server, or correct the "
                    "address after the @."
                )
        return PassingError(f"connection lost: {reason}", _SILENCE_CURE)

    def _completion(self, text: str, bill: Bill) -> dict[str, Any]:
        self._reached = True
        data: Any = None
        with suppress(ValueError, RecursionError):
            data = json.loads(text)
        match data:
            case {"choices": [{"finish_reason": "error"}, *_]}:
                bill.read(data.get("usage"))
            # Gemini leaves the message out where nothing was written.
            case {"choices": [{"message": dict()} | {"finish_reason": str()}, *_]}:
                bill.read(data.get("usage"))
                self._answered, self._exhausted = True, 0
                return data
            # A gateway that has already sent its 200 puts the status in the body.
            case {"error": {"code": int(status)}} if 400 <= status < 600:
                raise self._fault(status, text, {}, bill)
        if not self._answered and text.lstrip().lower().startswith(("<!doctype", "<html")):
            bill.waive()
            raise JudgeError(
                f"{self._spec.url} answers with a web page. Give the address of the API, "
                "which usually ends in /v1."
            )
        raise PassingError("the reply is not a chat completion")


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, PassingError)
    asked = _RATE_LIMIT_WAITS * _FIRST_WAIT if error.wait is None else error.wait
    growing = tenacity.wait_exponential(_FIRST_WAIT, _LONGEST_BACK_OFF)
    return asked + (growing + tenacity.wait_random(0, _FIRST_WAIT))(state)
