"""What a server's error means: for this attempt, for this row or for the whole run.

An error's body may echo the request, key included, in any encoding. So it is only searched, and
every message is in our own words.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.client import responses

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.keys import Key
from ensemble_eval.judges.llm.options import Spec

_LONGEST_RETRY_AFTER = 300.0

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large|many tokens)|max_model_len"
    r"|maximum.{0,20}length|input (token count|length)|`inputs` (tokens|must have less)"
    r"|exceeded model token limit"
)
# Not "exceeded your current quota": Gemini says that of a rate limit too.
_NO_CREDIT = re.compile(
    r"insufficient[ _](user_)?(quota|balance|credit|funds)|credit.balance|billing.hard.limit"
    r"|(out of|no|any|more|available|prepayment) credits|(spending|key) limit|api usage limits"
)
_WRONG_KEY = re.compile(
    r"\b(invalid|incorrect|wrong|bad|missing|expired|no)[ _](\w+[ -])?(api.?key|key|token)\b"
    r"|api.?key.{0,40}(invalid|not valid|incorrect|expired|revoked|missing|required)"
)
_NOT_PERMITTED = re.compile(r"permissions|scope|organization|allowlist|\bip\b")
_FILTERED = re.compile(r"content.(filter|policy|management)|moderation|flagged|usage polic")
_WRONG_MODEL = re.compile(
    r"model.{0,120}(not found|not_found|not exist|not available)|pinned to"
    r"|(invalid|unknown|no such|not a valid) model"
)
_PARAMETER = re.compile(r"logprob|temperature|response.format|max_\w*tokens")
_PARAMETERS = (
    *("api-version", "logprobs", "max_completion_tokens", "max_tokens", "messages"),
    *("reasoning_effort", "response_format", "temperature"),
)


class RowError(Exception):
    """This row failed, and others may not."""


class RefusedError(RowError):
    """The server did not accept the request as it was written."""

    def __init__(self, problem: str, said: str):
        super().__init__(problem)
        self.said = said
        """All of the server's words, in lower case. They may hold the key, so show none."""


class TooLongError(RefusedError):
    """The prompt and the room for a reply do not fit."""


@dataclass
class PassingError(RowError):
    """Another try may succeed."""

    problem: str
    cure: str = ""
    """What to do if it never passes. Without one, the fault may be the row's own doing."""
    wait: float | None = 0.0
    """Seconds that the server asks for. None is a rate limit with no hint."""

    def __str__(self) -> str:
        return self.problem


def diagnose(
    status: int, text: str, headers: Mapping[str, str], spec: Spec, key: Key, answered: bool
) -> Exception:
    """The error to raise for a status. ``answered``: the server has served this key before."""
    said = re.sub(r"\\{1,8}u00([2-7][0-9a-f])", lambda code: chr(int(code[1], 16)), text.lower())
    problem, url = _described(status, said), spec.url
    refused = status in (400, 403, 413, 422)
    # What it says of a parameter is not about the key, the model or the account.
    set_up = refused and not _PARAMETER.search(said)
    if status == 402 or _NO_CREDIT.search(said):
        cure = "says that the account is out of credit. Add some and run the same command again"
    elif status == 429 and "request too large" in said:  # for any minute's limit of tokens
        return TooLongError(f"prompt too long: lower max_characters ({problem})", said)
    elif status in (408, 409, 425, 429) or status >= 500:
        return _passing(status, problem, headers, url)
    elif (status == 401 and not (key and _NOT_PERMITTED.search(said))) or (
        set_up and not answered and _WRONG_KEY.search(said)
    ):
        fault = "refused the key in" if key else "wants a key, and there is none in"
        cure = f"{fault} {key.variable}. Set that variable to this server's key"
    elif 300 <= status < 400:
        cure = "redirects, and redirects are not followed. Give the server's final address"
    elif refused and _FILTERED.search(said):
        return RowError(f"the server's content filter refused the prompt ({problem})")
    elif refused and (status == 413 or _TOO_LONG.search(said)):
        return TooLongError(f"prompt too long: lower max_characters ({problem})", said)
    elif status in (404, 405) or (set_up and _WRONG_MODEL.search(said)):
        cure = (
            f"has no chat model '{spec.model}'. Check the name against the server's list, at "
            "/models, and the address, which usually ends in /v1"
        )
    elif status == 401 or (status == 403 and set_up and not answered):
        cure = f"denies access to '{spec.model}'. Check what the account may use, and from where"
        cure += "" if key else f". If it wants a key, put that in {key.variable}"
    else:
        return RefusedError(problem, said)
    return JudgeError(f"{url} {cure}. ({problem})")


def _described(status: int, said: str) -> str:
    """The status, and those of a request's parameters that the server's words name."""
    problem = f"HTTP {status} {responses.get(status, '')}".strip()
    named = ", ".join(name for name in _PARAMETERS if name in said)
    return f"{problem}, about {named}" if named else problem


def _passing(status: int, problem: str, headers: Mapping[str, str], url: str) -> Exception:
    wait = _retry_after(headers.get("retry-after", ""))
    if wait and wait > _LONGEST_RETRY_AFTER:
        return JudgeError(
            f"{url} asks for a wait of {wait:.0f} seconds. Run the same command again after "
            "that: it will carry on from here."
        )
    if status == 429:
        return PassingError(
            problem, "Lower the option concurrency, or set requests_per_minute", wait
        )
    return PassingError(problem, wait=wait or 0.0)


def _retry_after(header: str) -> float | None:
    try:
        return max(0.0, float(header))
    except ValueError:
        try:
            return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
        except ValueError:
            return None
