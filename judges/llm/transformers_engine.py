"""Run a model with transformers, computing each shared prompt prefix once."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from ensemble_eval.judges.llm.chat import ChatTokenizer, load_tokenizer
from ensemble_eval.judges.llm.engine import Job, Written
from ensemble_eval.judges.llm.labels import TOP_TOKENS
from ensemble_eval.judges.llm.options import Options
from ensemble_eval.judges.llm.packing import Pack, pack, shared_length

_ASSUMED_CONTEXT = 4096
_STINT = 8
# An attention mask has an entry for each two tokens. So a prompt that is longer than a piece is
# read alone, a piece at a time, and a padded batch is held to this many entries.
_PIECE = 4096
_LARGEST_MASK = 1 << 29


def load_model(name: str, options: Options) -> tuple[Any, Any]:
    """The model on its device, and its tokenizer."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    device = torch.device(options.device or accelerator or "cpu")
    # On a CPU the half-precision types are several times slower than float32.
    dtype = "float32" if options.dtype == "auto" and device.type == "cpu" else options.dtype
    trust = {"trust_remote_code": options.trust_remote_code}
    transformers.logging.disable_progress_bar()
    kind = type(transformers.AutoConfig.from_pretrained(name, **trust))
    loader = transformers.AutoModelForCausalLM
    # Some models, Mistral's among them, come only wrapped with an image encoder.
    wrapped = kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if wrapped and kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        loader = transformers.AutoModelForImageTextToText
    model = loader.from_pretrained(name, dtype=dtype, use_safetensors=True, **trust)
    return model.to(device).eval(), load_tokenizer(name, options.trust_remote_code)


class TransformersEngine:
    def __init__(self, name: str, options: Options):
        self.model, tokenizer = load_model(name, options)
        self.chat = ChatTokenizer(tokenizer)
        config = self.model.config.get_text_config()
        self.context: int = getattr(config, "max_position_embeddings", None) or _ASSUMED_CONTEXT
        self._shareable = _shareable_length(self.model, self.context)
        self._cache_argument = _cache_argument(self.model)
        self._pack_size = 256 if self.model.device.type == "cpu" else 2048
        stops = self.model.generation_config.eos_token_id
        stops = stops if isinstance(stops, list) else [stops]
        self._stops = sorted({*stops, tokenizer.eos_token_id} - {None})
        # A model's own settings may sample or penalise repeats, and we want plain greedy decoding.
        self.model.generation_config = transformers.GenerationConfig(
            do_sample=False, eos_token_id=self._stops, pad_token_id=self._stops[0]
        )
        self._prefix: list[int] = []
        self._prefix_states: list[tuple[Any, Any]] = []
        self._compiler: Any = None

    @torch.inference_mode()
    def next_tokens(self, prompts: Sequence[list[int]]) -> list[list[tuple[int, float]]]:
        logits: dict[int, Any] = {}
        packable = [n for n, prompt in enumerate(prompts) if len(prompt) <= self._shareable]
        short = [n for n in packable if len(prompts[n]) <= _PIECE]
        # In sorted order, each finds the most of itself in the prefix that the last one left.
        long = sorted(set(packable) - set(short), key=prompts.__getitem__)
        for group in filter(None, [short, *([n] for n in long)]):
            shared = self._share([prompts[n] for n in group])
            for tree in pack([prompts[n][shared:] for n in group], self._pack_size):
                numbers = [group[n] for n in tree.paths]
                logits.update(zip(numbers, self._run_pack(tree, shared), strict=True))
        for n in set(range(len(prompts))) - set(packable):
            logits[n] = self.model(self._tensor([prompts[n]]), logits_to_keep=1).logits[0, -1]
        stacked = torch.stack([logits[n] for n in range(len(prompts))])
        top = stacked.float().log_softmax(-1).topk(TOP_TOKENS)
        rows = zip(top.indices.tolist(), top.values.tolist(), strict=True)
        return [list(zip(tokens, logprobs, strict=True)) for tokens, logprobs in rows]

    @torch.inference_mode()
    def write(self, jobs: Sequence[Job]) -> list[Written]:
        written: dict[int, Written] = {}
        for group in self._groups(jobs):
            written.update(zip(group, self._generate([jobs[n] for n in group]), strict=True))
        return [written[n] for n in range(len(jobs))]

    def close(self) -> None:
        del self.model, self._prefix_states

    def _groups(self, jobs: Sequence[Job]) -> Iterator[list[int]]:
        """Jobs that can share a call: about as long, and all held to a grammar or none."""
        group: list[int] = []
        for n in sorted(range(len(jobs)), key=lambda n: (bool(jobs[n].pattern), len(jobs[n].ids))):
            first, job = jobs[group[0] if group else n], jobs[n]
            alike = (bool(job.pattern), job.max_tokens) == (bool(first.pattern), first.max_tokens)
            full = group and (len(group) + 1) * len(job.ids) ** 2 > _LARGEST_MASK
            if full or not alike or len(job.ids) > 1.15 * len(first.ids) + job.max_tokens / 2:
                yield group
                group = []
            group.append(n)
        yield group

    def _generate(self, jobs: Sequence[Job]) -> list[Written]:
        longest = max(len(job.ids) for job in jobs)
        can_share = longest + jobs[0].max_tokens <= self._shareable
        shared = self._share([job.ids for job in jobs]) if can_share else 0
        # The padding goes after the shared prefix, which must lie alike in every row.
        ids, mask = [], []
        for job in jobs:
            gap = longest - len(job.ids)
            ids.append(job.ids[:shared] + [self._stops[0]] * gap + job.ids[shared:])
            mask.append([1] * shared + [0] * gap + [1] * (len(job.ids) - shared))
        tokens, seen = self._tensor(ids), self._tensor(mask)
        cache = self._cache(shared, len(jobs)) if can_share else None
        # generate() keeps working on rows that have ended, so it runs in stints, and they are
        # dropped in between. A grammar's state lasts for one call only, but its texts are short.
        stint = _STINT if can_share and not jobs[0].pattern else jobs[0].max_tokens
        written: dict[int, Written] = {}
        rows = list(range(len(jobs)))
        while rows:
            tokens = self.model.generate(
                input_ids=tokens,
                attention_mask=torch.nn.functional.pad(
                    seen, (0, tokens.shape[1] - longest), value=1
                ),
                max_new_tokens=min(stint, longest + jobs[0].max_tokens - tokens.shape[1]),
                logits_processor=[self._grammars(jobs)] if jobs[0].pattern else None,
                **({} if cache is None else {self._cache_argument: cache}),
            )
            for row, new in zip(rows, tokens[:, longest:].tolist(), strict=True):
                end = next((i for i, token in enumerate(new) if token in self._stops), None)
                if end is not None or len(new) == jobs[0].max_tokens:
                    written[row] = Written(new[:end], cut_off=end is None)
            going = [place for place, row in enumerate(rows) if row not in written]
            if cache is not None and 0 < len(going) < len(rows):
                cache.batch_select_indices(self._tensor(going))
            rows, tokens, seen = [rows[place] for place in going], tokens[going], seen[going]
        return [written[row] for row in range(len(jobs))]

    def _grammars(self, jobs: Sequence[Job]) -> Any:
        import xgrammar

        if self._compiler is None:
            # The model's vocabulary may be padded beyond the tokenizer's.
            vocabulary = xgrammar.TokenizerInfo.from_huggingface(
                self.chat.tokenizer,
                vocab_size=self.model.config.get_text_config().vocab_size,
                stop_token_ids=self._stops,
            )
            self._compiler = xgrammar.GrammarCompiler(vocabulary, cache_limit_bytes=1 << 28)
        grammars = [self._compiler.compile_regex(job.pattern) for job in jobs]
        return xgrammar.contrib.hf.LogitsProcessor(grammars)

    def _share(self, prompts: Sequence[list[int]]) -> int:
        """Compute the prompts' common prefix, as far as the last batch has not. Give its length."""
        length = min(shared_length(min(prompts), max(prompts)), min(map(len, prompts)) - 1)
        prefix = prompts[0][:length]
        known = shared_length(prefix, self._prefix)
        if known < length:
            cache = self._cache(known)
            for piece in self._tensor([prefix[known:]]).split(_PIECE, dim=1):
                self.model(piece, logits_to_keep=1, **{self._cache_argument: cache})
            self._prefix = prefix
            self._prefix_states = [(layer.keys, layer.values) for layer in cache.layers]
        return length

    def _cache(self, length: int, rows: int = 1) -> Any:
        """A fresh cache that holds the first ``length`` tokens of the prefix for each row."""
        cache = transformers.DynamicCache()
        for layer, states in enumerate(self._prefix_states if length else []):
            keys, values = (s[:, :, :length].expand(rows, -1, -1, -1) for s in states)
            cache.update(keys, values, layer)
        return cache

    def _run_pack(self, tree: Pack, shared: int) -> Any:
        """The logits at the end of each of the pack's prompts."""
        size = len(tree.tokens)
        seen = torch.zeros(size, size, dtype=torch.bool)
        for path in tree.paths.values():
            places = torch.tensor(path)
            seen[places[:, None], places] = True
        seen = torch.cat([torch.ones(size, shared, dtype=torch.bool), seen.tril()], dim=1)
        mask = torch.zeros(seen.shape, dtype=self.model.dtype)
        mask.masked_fill_(~seen, torch.finfo(mask.dtype).min)
        return self.model(
            self._tensor([tree.tokens]),
            attention_mask=mask[None, None].to(self.model.device),
            position_ids=self._tensor([tree.depths]) + shared,
            logits_to_keep=self._tensor([path[-1] for path in tree.paths.values()]),
            **{self._cache_argument: self._cache(shared)},
        ).logits[0]

    def _tensor(self, values: Sequence[Any]) -> Any:
        return torch.tensor(values, device=self.model.device)


def _cache_argument(model: Any) -> str:
    """Its name differs between releases of transformers."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def _shareable_length(model: Any, context: int) -> int:
    """The longest prompt for which our own masks and caches are exact.

    They are for plain attention, and for a sliding window until it starts to slide. Recurrent
    layers and position biases take no such mask.
    """
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ["full_attention"])
    plain = kinds <= {"full_attention", "sliding_attention"} and model.is_backend_compatible()
    if not (plain and _keeps_only_keys_and_values(model)):
        return 0
    return getattr(config, "sliding_window", None) or context


@torch.inference_mode()
def _keeps_only_keys_and_values(model: Any) -> bool:
    """Not every config names its recurrent layers, but they show in what a token leaves behind."""
    token = torch.zeros((1, 1), dtype=torch.long, device=model.device)
    cache = model(token, use_cache=True).get(_cache_argument(model))
    plain = (DynamicLayer, DynamicSlidingWindowLayer)
    return type(cache) is transformers.DynamicCache and all(
        type(layer) in plain and layer.get_seq_length() == 1 for layer in cache.layers
    )
