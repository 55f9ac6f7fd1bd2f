"""Which API key, if any, a server is given."""

import os
import re
from urllib.parse import urlsplit

from ensemble_eval.judges.errors import JudgeError

OPENAI_URL = "https://api.openai.com/v1"
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_OPENAI_VARIABLE = "OPENAI_API_KEY"
# Azure wants to be told which version of its API is meant.
_ALLOWED_QUERY = re.compile(r"(?:api-version=[\w.-]{1,24})?")


def checked_url(url: str) -> str:
    """The base URL, which is stored in the run and so may hold no secret. Errors never echo it."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s\\]", url):
        raise JudgeError("The server's address must look like http://HOST:PORT/v1.")
    if "@" in parts.netloc or parts.fragment or not _ALLOWED_QUERY.fullmatch(parts.query):
        raise JudgeError(
            "The server's address is stored in the run, so it cannot hold a password, or any query "
            "but api-version. Put the key in an environment variable and name that with the "
            "option api_key_env."
        )
    base = url.partition("?")[0].rstrip("/").removesuffix("/chat/completions")
    return f"{base}?{parts.query}" if parts.query else base


def key_variable(url: str, named: str | None) -> str:
    """The environment variable that holds this server's key."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    is_openai = parts.scheme == "https" and f".{host}".endswith(".api.openai.com")
    # Dots and hyphens are spelt apart, or api-x.com would be given the key of api.x.com.
    place = re.sub(r"[^a-z0-9.]", "__", host).replace(".", "_").upper()
    own = f"ENSEMBLE_EVAL_KEY_{place}" + (f"_{parts.port}" if parts.port else "")
    if named is None:
        return _OPENAI_VARIABLE if is_openai else own
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", named):
        raise JudgeError(
            "api_key_env takes the name of an environment variable, in capitals, not the key."
        )
    if named == _OPENAI_VARIABLE and not is_openai:
        raise JudgeError(
            f"{_OPENAI_VARIABLE} is sent only to {OPENAI_URL}. Put the key for {url} in {own}, "
            "or name another variable with api_key_env."
        )
    return named


class Key:
    """A server's key, and the means to keep it out of whatever the server says back."""

    def __init__(self, url: str, named: str | None):
        self.variable = variable = key_variable(url, named)
        self.for_openai = variable == _OPENAI_VARIABLE
        self._for_azure = bool(urlsplit(url).query)
        self._secret = os.environ.get(variable, "").strip()
        if not self and (named or self.for_openai):
            raise JudgeError(f"Set the environment variable {variable} to the server's API key.")
        if not (self._secret.isascii() and self._secret.isprintable()):
            raise JudgeError(f"{variable} holds characters that no key has. Copy the key again.")
        # Local servers are given placeholders such as "x", which are no secret and occur in words.
        spelt = "".join(map(_spellings, self._secret)) if len(self._secret) >= 6 else "(?!)"
        self._echo = re.compile(spelt)

    def __bool__(self) -> bool:
        return bool(self._secret)

    def headers(self) -> dict[str, str]:
        if not self:
            return {}
        azure = {"api-key": self._secret} if self._for_azure else {}
        return {"authorization": f"Bearer {self._secret}", **azure}

    def blanked(self, text: str) -> str:
        return self._echo.sub("[key]", text)


def excerpt(text: str) -> str:
    """The end of what a model wrote, for a note."""
    return without_long_words(" ".join(text.split()))[-120:]


def without_long_words(text: str) -> str:
    """A reply with no verdict may be a server's error, and a long word a key in some encoding."""
    return re.sub(r"\S{20,}", "...", text)


def _spellings(character: str) -> str:
    """A character as it is, or escaped for JSON (several times over), an address or HTML."""
    code = ord(character)
    escapes = rf"\\{{1,8}}u00{code:02x}|%(?:25)?{code:02x}|&#x0*{code:x};|&#0*{code};"
    if character.isalnum():
        return f"(?:{character}|(?i:{escapes}))"
    return rf"(?:\\{{0,8}}{re.escape(character)}|(?i:{escapes}|&[a-z]{{2,6}};))"
