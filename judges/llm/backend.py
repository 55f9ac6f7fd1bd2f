"""What every back end is asked, and what it hands back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from ensemble_eval.judges.llm.labels import Labels

# English runs to about four characters a token, and maths and markup to fewer.
_CHARACTERS_PER_TOKEN = 3.5
_CHAT_FRAME_TOKENS = 15


@dataclass(frozen=True, slots=True)
class Prompt:
    user: str
    system: str = ""
    chat: bool = True
    """False sends the text as it stands, for models tuned without a chat template."""

    def messages(self) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": self.user}]

    @property
    def characters(self) -> int:
        return len(self.system) + len(self.user)

    def rough_tokens(self) -> int:
        return rough_tokens(self.system + self.user) + _CHAT_FRAME_TOKENS


def rough_tokens(text: str) -> int:
    """A token count for when no tokenizer is at hand."""
    wide = sum(character > "\u2000" for character in text) if not text.isascii() else 0
    return round((len(text) - wide) / _CHARACTERS_PER_TOKEN) + wide


@dataclass(frozen=True, slots=True)
class Request:
    """Free text by default; a verdict with ``labels``; a short answer with ``pattern``."""

    prompt: Prompt
    max_tokens: int
    labels: Labels | None = None
    reasoned: bool = False
    """With ``labels``: write up to ``max_tokens`` of reasoning before the verdict."""
    pattern: str = ""
    """A regular expression that the whole reply is held to."""
    choices: tuple[str, ...] = ()
    """Every string that ``pattern`` admits, if they are few: servers take a list more often."""
    grows: bool = False
    """It gets more room than ``max_tokens`` if thinking uses that up."""


@dataclass(slots=True)
class Reply:
    """Filled in as a request goes through its steps, so that a failed one keeps its costs."""

    text: str = ""
    earlier_text: str = ""
    """The reasoning, where the verdict took a further call."""
    cut_off: bool = False
    probabilities: dict[str, float] | None = None
    """By label, from log-probs. They sum to one."""
    tokens: list[tuple[str, list[tuple[str, float]]]] = field(default_factory=list)
    """Each token of a server's reply, with the log-probs of the likeliest in its place."""
    label: str | None = None
    error: str = ""
    note: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0
    """Those of the input tokens that the server had seen before."""
    cache_write_tokens: int = 0
    """Those of the input tokens that the server has kept, to see them again."""
    output_tokens: int = 0
    seconds: float = 0.0

    @property
    def too_long(self) -> bool:
        return self.error.startswith(("prompt too long", "out of memory"))

    def add_costs(self, other: "Reply") -> None:
        self.input_tokens += other.input_tokens
        self.cached_tokens += other.cached_tokens
        self.cache_write_tokens += other.cache_write_tokens
        self.output_tokens += other.output_tokens
        self.seconds += other.seconds


class Backend(Protocol):
    def run(self, requests: Iterable[tuple[int, Request]]) -> Iterator[tuple[int, Reply]]:
        """Answer numbered requests greedily and in any order, reading only a little ahead."""
