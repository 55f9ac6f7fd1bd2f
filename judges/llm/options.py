"""A judge's spec and options, checked before any model is loaded or any call is made."""

import difflib
import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.backend import Reply
from ensemble_eval.judges.llm.keys import OPENAI_URL, checked_url

USUAL_ROOM = 512
"""Tokens that a model may write, unless max_tokens is set."""
MOST_ROOM = 16_384
"""The same for a model that needs more to finish thinking."""
OF_OWN_VERDICTS = ("verdict_field", "verdict_pattern", "pass_words", "fail_words")

_LOCAL = ("llm", "vllm")
# What services that bill for writing to their cache usually ask, over the price of input.
_CACHE_WRITE = 1.25
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Spec:
    """``llm:MODEL``, ``vllm:MODEL`` or ``openai:MODEL@BASE_URL``."""

    backend: str
    model: str
    url: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """A model with no back end before it runs on transformers."""
        backend, colon, model = text.partition(":")
        if not colon or backend not in (*_LOCAL, "openai"):
            backend, model = "llm", text
        url = ""
        if backend == "openai":
            # Model names may hold an @ too.
            if found := re.fullmatch(r"(.*?)@(\w+://.*)", model):
                model, url = found[1], checked_url(found[2])
            elif "@" in model or "://" in model:
                raise JudgeError(
                    "Write the server as openai:MODEL@BASE_URL, with http:// or https://, as in "
                    "openai:my-model@http://127.0.0.1:8000/v1."
                )
            else:
                url = OPENAI_URL
        if not model.strip():
            raise JudgeError(f"Name a model after '{backend}:'.")
        return cls(backend, os.path.expanduser(model), url)  # noqa: PTH111 (Path rewrites "./x")

    def __str__(self) -> str:
        return f"{self.backend}:{self.model}" + (f"@{self.url}" if self.url else "")

    def fingerprint(self) -> str:
        """Changes when a model folder is trained anew, without reading all of its weights."""
        if self.url or not Path(self.model).is_dir():
            return str(self)
        digest = hashlib.sha256(self.backend.encode())
        for path in sorted(Path(self.model).iterdir()):
            if path.suffix in (".safetensors", ".json", ".jinja") and path.is_file():
                size = path.stat().st_size
                with path.open("rb") as file:
                    for start in range(0, size, max(size // 64, _SAMPLE_BYTES)):
                        file.seek(start)
                        digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()


def _option(default: Any, kind: type, *backends: str, least: float = 0, among: str = "") -> Any:
    rules = {"kind": kind, "backends": backends, "least": least, "among": among.split()}
    return field(default=default, metadata=rules)


@dataclass(frozen=True)
class Options:
    """docs/llm-judges.md says what each one does."""

    name: str | None = _option(None, str)
    mode: str = _option("direct", str, among="direct reasoned")
    prompt: str | None = _option(None, str)
    verdict_field: str = _option("", str)
    verdict_pattern: str = _option("", str)
    pass_words: list[Any] | None = _option(None, list)  # noqa: RUF009
    fail_words: list[Any] | None = _option(None, list)  # noqa: RUF009
    rubric: str = _option("", str)
    max_tokens: int | None = _option(None, int, least=1)
    max_characters: int | None = _option(None, int, least=100)
    price_input: float | None = _option(None, float)
    price_output: float | None = _option(None, float)
    price_per_hour: float | None = _option(None, float, *_LOCAL)

    price_cached: float | None = _option(None, float, "openai")
    price_cache_write: float | None = _option(None, float, "openai")
    api_key_env: str | None = _option(None, str, "openai")
    concurrency: int = _option(8, int, "openai", least=1)
    requests_per_minute: float | None = _option(None, float, "openai", least=0.01)
    timeout: float | None = _option(None, float, "openai", least=0.01)
    retries: int = _option(5, int, "openai")
    extra_body: dict[str, Any] | None = _option(None, dict, "openai")  # noqa: RUF009

    batch_size: int | None = _option(None, int, *_LOCAL, least=1)
    dtype: str = _option("auto", str, *_LOCAL, among="auto float32 bfloat16 float16")
    trust_remote_code: bool = _option(False, bool, *_LOCAL)
    device: str | None = _option(None, str, "llm")
    tensor_parallel_size: int = _option(1, int, "vllm", least=1)
    gpu_memory_utilization: float | None = _option(None, float, "vllm", least=0.01)
    max_model_len: int | None = _option(None, int, "vllm", least=-1)

    @classmethod
    def parse(cls, spec: Spec, given: Mapping[str, Any]) -> Self:
        rules = {option.name: option.metadata for option in fields(cls)}
        usable = [
            key
            for key, rule in rules.items()
            if spec.backend in rule["backends"] or not rule["backends"]
        ]
        values = {}
        for key, value in given.items():
            if value is None:
                continue
            if key not in usable:
                close = [] if key in rules else difflib.get_close_matches(key, usable, n=1)
                cure = f"Did you mean '{close[0]}'?" if close else f"It takes {', '.join(usable)}."
                raise JudgeError(f"{spec} has no option '{key}'. {cure}")
            values[key] = _checked(f"The option '{key}' of {spec}", value, rules[key])
        if values.get("max_model_len") == 0:
            raise JudgeError(f"max_model_len of {spec} cannot be 0. Use -1 for as much as fits.")
        return cls(**values)

    @property
    def room(self) -> int:
        return self.max_tokens or USUAL_ROOM

    def changed(self) -> dict[str, Any]:
        """The options that are not at their defaults. None of them holds a key."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {option.name: value for option, value in values if value != option.default}

    @property
    def priced(self) -> bool:
        return (self.price_input, self.price_output, self.price_per_hour) != (None, None, None)

    def cost(self, used: Reply) -> float | None:
        """Money spent, or None where no price was given: unknown is not free."""
        if not self.priced:
            return None
        fresh = self.price_input or 0
        kept = fresh * _CACHE_WRITE if self.price_cache_write is None else self.price_cache_write
        tokens = (
            (used.input_tokens - used.cached_tokens - used.cache_write_tokens) * fresh
            + used.cache_write_tokens * kept
            + used.cached_tokens * (fresh if self.price_cached is None else self.price_cached)
            + used.output_tokens * (self.price_output or 0)
        )
        return tokens / 1e6 + used.seconds * (self.price_per_hour or 0) / 3600


def _checked(what: str, value: Any, rule: Mapping[str, Any]) -> Any:
    kind = rule["kind"]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if kind in (int, float):
        number = isinstance(value, int | kind) and not isinstance(value, bool)
        if not (number and math.isfinite(value) and value >= rule["least"]):
            whole = "whole " if kind is int else ""
            raise JudgeError(
                f"{what} must be a {whole}number, {rule['least']} or more: got {value!r}."
            )
    elif kind is list:
        value = list(value) if isinstance(value, list | tuple) else [value]
        if not all(isinstance(word, str | int | float) for word in value):
            raise JudgeError(f"{what} must be a word, or a list of words.")
    elif not isinstance(value, kind):
        wanted = {str: "text", bool: "true or false", dict: "a table"}[kind]
        raise JudgeError(f"{what} must be {wanted}, not {type(value).__name__}.")
    elif rule["among"] and value not in rule["among"]:
        raise JudgeError(f"{what} must be one of {', '.join(rule['among'])}: got {value!r}.")
    elif kind is dict:
        try:
            json.dumps(value)
        except TypeError as error:
            raise JudgeError(f"{what} must hold only JSON values: {error}.") from None
    return value
