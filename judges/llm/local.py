"""The steps of a request on an engine in this process: transformers or vLLM."""

import gc
import os
import sys
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ensemble_eval.judges.errors import JudgeError, require_extra
from ensemble_eval.judges.llm.backend import Reply, Request
from ensemble_eval.judges.llm.chat import opens_thought
from ensemble_eval.judges.llm.engine import Engine, Job
from ensemble_eval.judges.llm.options import MOST_ROOM, Options, Spec
from ensemble_eval.judges.llm.scales import Path, Ratings, Top

_BATCH_SIZES = {"llm": 32, "vllm": 512}
_BATCHES_SORTED_TOGETHER = 8
_VERDICT_TOKENS = 8
# Room kept in the context for closing a thought, the cue and the verdict.
_VERDICT_ROOM = 32


# One model at a time is loaded, and once for all the judges that use it.
_engines: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


@dataclass(slots=True)
class _Row:
    request: Request
    text: str
    """The prompt, followed by whatever has been written after it."""
    ids: list[int]
    reply: Reply = field(default_factory=Reply)


class LocalBackend:
    def __init__(self, spec: Spec, options: Options):
        if spec.backend == "vllm":
            require_extra("vllm", "vllm")
            # So that judges that run first can look for a GPU without starting its driver.
            os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
        else:
            require_extra("llm", "torch", "transformers", "xgrammar")
        self._spec = spec
        self._options = options
        self._batch_size = options.batch_size or _BATCH_SIZES[spec.backend]
        self._key = engine_key(spec, options)
        self._engine: Engine | None = None
        """Keeps the engine loaded for as long as the judge lives, or until another loads."""

    def unload(self) -> None:
        if self._key in _engines:
            _unload(self._key)

    def run(self, requests: Iterable[tuple[int, Request]]) -> Iterator[tuple[int, Reply]]:
        requests = iter(requests)
        while window := list(islice(requests, self._batch_size * _BATCHES_SORTED_TOGETHER)):
            window.sort(key=lambda numbered: _neighbourhood(numbered[1]))
            for start in range(0, len(window), self._batch_size):
                numbers, batch = zip(*window[start : start + self._batch_size], strict=True)
                self._engine = _engines.get(self._key) or _load(
                    self._key, self._spec, self._options
                )
                yield from zip(numbers, _answer_within_memory(self._engine, batch), strict=True)


def _neighbourhood(request: Request) -> tuple[int, str]:
    """Direct verdicts batch well if their prompts start alike; writing, if they are as long."""
    direct = request.labels is not None and not request.reasoned
    return (0 if direct else len(request.prompt.user), request.prompt.user)


def engine_key(spec: Spec, options: Options) -> str:
    shaping = ("dtype", "device", "trust_remote_code", "tensor_parallel_size", "max_model_len")
    return repr([spec.fingerprint(), *(getattr(options, name) for name in shaping)])


def _load(key: str, spec: Spec, options: Options) -> Engine:
    _unload(*_engines)
    engine: Engine
    with loading(spec):
        if spec.backend == "vllm":
            from ensemble_eval.judges.llm.vllm_engine import VllmEngine

            engine = VllmEngine(spec.model, options)
        else:
            from ensemble_eval.judges.llm.transformers_engine import TransformersEngine

            engine = TransformersEngine(spec.model, options)
    _engines[key] = engine
    return engine


def _unload(*keys: str) -> None:
    """Dropping an engine is not enough: libraries keep tracebacks, whose frames hold it."""
    for key in keys:
        if engine := _engines.pop(key, None):
            engine.close()
    gc.collect()
    # Asking whether there is a GPU would start its driver, and vLLM could no longer fork.
    if (torch := sys.modules.get("torch")) and torch.accelerator.current_accelerator():
        torch.accelerator.empty_cache()


@contextmanager
def loading(spec: Spec) -> Iterator[None]:
    """Turn the many ways in which a model can fail to load into one message."""
    try:
        yield
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise JudgeError(
            f"Cannot load {spec}: {reason}\nGive the hub name or the folder of a causal language "
            "model with safetensors weights, and check the options device and dtype. A model with "
            "code of its own needs trust_remote_code."
        ) from error


def _answer_within_memory(engine: Engine, requests: Sequence[Request]) -> list[Reply]:
    try:
        return _answer(engine, requests)
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and "memory" not in str(error).lower():
            raise
    # Out here the exception is gone, and with it the tensors that its frames held.
    if len(requests) == 1:
        return [Reply(error="out of memory: lower max_characters or max_tokens")]
    halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
    return [reply for half in halves for reply in _answer_within_memory(engine, half)]


def _answer(engine: Engine, requests: Sequence[Request]) -> list[Reply]:
    started = time.perf_counter()
    rows = [_start(engine, request) for request in requests]
    fitting = [row for row in rows if not row.reply.error]
    _weigh(engine, [row for row in fitting if row.request.labels and not row.request.reasoned])
    _write(engine, [row for row in fitting if not row.request.labels or row.request.reasoned])
    _force(engine, [row for row in fitting if row.request.labels and not row.reply.probabilities])
    # A batch's time is shared out by tokens.
    tokens = [row.reply.input_tokens + row.reply.output_tokens for row in rows]
    each = (time.perf_counter() - started) / max(sum(tokens), 1)
    for row, count in zip(rows, tokens, strict=True):
        row.reply.seconds = count * each
    return [row.reply for row in rows]


def _start(engine: Engine, request: Request) -> _Row:
    free_text = request.labels is None and not request.pattern
    text = engine.chat.render(request.prompt, think=free_text or request.reasoned)
    row = _Row(request, text, engine.chat.encode(text))
    if len(row.ids) + _VERDICT_ROOM >= engine.context:
        row.reply.error = (
            f"prompt too long: {len(row.ids)} tokens for a context of {engine.context}; "
            "lower max_characters"
        )
    else:
        row.reply.input_tokens = len(row.ids)
    return row


def _weigh(engine: Engine, rows: list[_Row], again: bool = True) -> None:
    """Read the verdict's probability from the next token."""
    if not rows:
        return
    thinkers = []
    for row, tokens in zip(rows, _look(engine, rows, [row.ids for row in rows]), strict=True):
        if again and tokens and tokens[0][0].strip() in ("<think>", "<think", "<th"):
            row.text += engine.chat.thoughts.opens + engine.chat.thoughts.closes
            row.ids = engine.chat.encode(row.text)
            row.reply.note = "the model began to think: read after an empty thought"
            thinkers.append(row)
        elif row.reply.probabilities is None:
            row.reply.note = "the next token was no label: verdict forced by the grammar"
    _weigh(engine, thinkers, again=False)


def _look(engine: Engine, rows: list[_Row], prompts: list[list[int]]) -> list[Top]:
    """Weigh each row's labels after its prompt, and give the likeliest next tokens.

    Where a token only begins a rating, the model is asked what would follow it.
    """
    tops: list[dict[Path, Top]] = [{} for _ in rows]
    ids: dict[tuple[int, Path], list[int]] = {(n, ()): [] for n in range(len(rows))}
    wanted = list(ids)
    while wanted:
        found = engine.next_tokens([prompts[n] + ids[n, path] for n, path in wanted])
        for (n, path), top in zip(wanted, found, strict=True):
            tops[n][path] = [(engine.chat.decode([token]), logprob) for token, logprob in top]
            for (token, _), (text, _) in zip(top, tops[n][path], strict=True):
                ids.setdefault((n, (*path, text)), [*ids[n, path], token])
            rows[n].reply.output_tokens += 1
        wanted = [
            (n, path)
            for n, row in enumerate(rows)
            if isinstance(row.request.labels, Ratings)
            for path in row.request.labels.to_follow(tops[n])
        ]
    for row, seen in zip(rows, tops, strict=True):
        if isinstance(labels := row.request.labels, Ratings):
            row.reply.probabilities = labels.weigh_along(seen)
        elif labels:
            row.reply.probabilities = labels.weigh(seen[()])
    return [seen[()] for seen in tops]


def _write(engine: Engine, rows: list[_Row]) -> None:
    if not rows:
        return
    jobs = []
    for row in rows:
        room = engine.context - len(row.ids) - (_VERDICT_ROOM if row.request.labels else 0)
        jobs.append(Job(row.ids, min(row.request.max_tokens, room), row.request.pattern))
    thinkers = []
    for row, written in zip(rows, engine.write(jobs), strict=True):
        opened = "<think>\n" if opens_thought(row.text) else ""
        row.reply.text = opened + engine.chat.decode(written.ids)
        row.reply.cut_off = written.cut_off
        row.reply.output_tokens += len(written.ids)
        if written.cut_off and row.request.grows and "<think>" in row.reply.text:
            row.request = replace(row.request, max_tokens=MOST_ROOM, grows=False)
            thinkers.append(row)
        else:
            row.ids = row.ids + written.ids
    _write(engine, thinkers)


def _force(engine: Engine, rows: list[_Row]) -> None:
    """Have the grammar admit nothing but a label, after whatever reasoning there was."""
    for row in rows:
        assert row.request.labels
        text = row.reply.text
        thinking = text.rfind("<think>") > text.rfind("</think>")
        bridge = engine.chat.thoughts.closes if thinking else "\n\n" if text else ""
        row.ids = row.ids + engine.chat.encode(bridge + row.request.labels.cue)
        if row.reply.cut_off:
            row.reply.note = "reasoning cut at max_tokens"
    if rated := [row for row in rows if isinstance(row.request.labels, Ratings)]:
        _look(engine, rated, [row.ids for row in rated])
    if not (rows := [row for row in rows if not row.reply.probabilities]):
        return
    jobs = []
    for row in rows:
        assert row.request.labels
        names = "|".join(row.request.labels.names).replace(".", r"\.")
        jobs.append(Job(row.ids, _VERDICT_TOKENS, f" ({names})"))
    for row, written in zip(rows, engine.write(jobs), strict=True):
        assert row.request.labels
        row.reply.label = row.request.labels.named(engine.chat.decode(written.ids))
        row.reply.output_tokens += len(written.ids)
