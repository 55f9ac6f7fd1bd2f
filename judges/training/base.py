"""A pretrained encoder, made ready to be a judge."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.fallback.judge import falls_back
from ensemble_eval.judges.encoder.layouts import MARKERS, Encoder, Layout
from ensemble_eval.judges.encoder.network import Network, load_pretrained, longest_input, pad_token
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.grounded.judge import is_english
from ensemble_eval.judges.grounded.support import Checker
from ensemble_eval.judges.training.examples import Example
from ensemble_eval.judges.training.quantise import restore
from ensemble_eval.judges.training.reading import READING
from ensemble_eval.judges.training.recipe import Recipe

# Fewer tokens of context than judging reads. It trains sooner, and still gains from more.
_EVIDENCE = 104


@dataclass(frozen=True)
class Base:
    network: Any
    tokenizer: Tokenizer
    encoder: Encoder
    pad_id: int

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.encoder)

    def encode(self, example: Example) -> NDArray[np.int32]:
        """The input to train on. A grounded example's response is one claim."""
        item = example.item
        if example.grounded:
            return self.encoder.marked(self.checker.evidence(item, item.response, _EVIDENCE))
        return self.encoder.encode_for_training(item)


def load_base(recipe: Recipe, trust_remote_code: bool) -> Base:
    torch.manual_seed(recipe.seed)
    classifier, loaded, _ = load_pretrained(recipe.base, trust_remote_code)
    pad_id = pad_token(classifier, loaded)
    tokenizer = loaded.backend_tokenizer
    # A BERTJudge checkpoint is a judge already, and keeps its head.
    if tokenizer.token_to_id(MARKERS[1]) is None or recipe.layout == "marked":
        _new_head(classifier)
    if recipe.vocabulary:
        tokenizer = _prune(classifier, tokenizer, recipe.vocabulary, pad_id)
    if recipe.layout == "plain":
        tokenizer.add_tokens(list(MARKERS))
        if tokenizer.get_vocab_size() > classifier.get_input_embeddings().num_embeddings:
            classifier.resize_token_embeddings(tokenizer.get_vocab_size(), mean_resizing=False)
    longest = min(recipe.max_tokens, longest_input(classifier, loaded))
    layout = replace(recipe.input_layout, max_tokens=longest)
    network = Network(classifier, layout, recipe.frozen_layers)
    if recipe.start:
        _continue(network, recipe.start)
        if recipe.adapt:
            _train_only_vectors(network)
            return Base(network, *_reader(recipe.start, layout), pad_id)
    reading = replace(READING, english=recipe.english)
    if recipe.layout == "plain":  # the paper's, in which the network alone decides
        reading = replace(
            reading, reward_hacking=None, near_misses=None, asks_to_sort="", lists_options=""
        )
    return Base(network, tokenizer, Encoder(tokenizer, layout, reading), pad_id)


def readable(examples: Sequence[Example], judge: Path, layout: Layout) -> list[Example]:
    """The rows in a language that the judge's network reads."""
    _, encoder = _reader(judge, layout)

    def can_read(example: Example) -> bool:
        item = example.item
        return is_english(item) if example.grounded else not falls_back(item, encoder)

    return list(filter(can_read, examples))


def _reader(judge: Path, layout: Layout) -> tuple[Tokenizer, Encoder]:
    reading = folder.read_reading(judge, folder.Manifest.read(judge))
    tokenizer = folder.read_tokenizer(judge / folder.TOKENIZER)
    return tokenizer, Encoder(tokenizer, layout, reading)


def _train_only_vectors(network: Any) -> None:
    """Biases, norms and the output, as in BitFit (arXiv 2106.10199).

    A short training moves a matrix by less than a step of int8, so the export would round it back.
    """
    for weight in network.parameters():
        if weight.squeeze().ndim > 1:
            weight.requires_grad_(False)


def _continue(network: Any, judge: Path) -> None:
    """Take the weights that train from a judge that has the same base."""
    folder.Manifest.read(judge)
    stored = restore(onnx.load(judge / folder.MODEL))
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            if name not in stored or stored[name].shape != weight.shape:
                raise JudgeError(
                    f"Cannot start from {judge}: it has no {name} of this shape. Give the base and "
                    "layout that it was trained with, and frozen_layers of 1 or more."
                )
            weight.data.copy_(torch.tensor(stored[name]))


def _new_head(classifier: Any) -> None:
    """One output. An entailment model starts from "entailed, not contradicted", which is close."""
    linear = (
        found for found in classifier.named_modules() if isinstance(found[1], torch.nn.Linear)
    )
    name, old = [found for found in linear if found[1].out_features == classifier.num_labels][-1]
    new = torch.nn.Linear(old.in_features, 1)
    torch.nn.init.normal_(new.weight, std=0.02)
    torch.nn.init.zeros_(new.bias)
    rows = {str(label).lower(): int(row) for row, label in classifier.config.id2label.items()}
    if {"entailment", "contradiction"} <= rows.keys():
        new.weight.data[0] = 0.4 * (
            old.weight.data[rows["entailment"]] - old.weight.data[rows["contradiction"]]
        )
    classifier.set_submodule(name, new)
    classifier.num_labels = classifier.config.num_labels = 1


def _prune(classifier: Any, tokenizer: Tokenizer, size: int, pad_id: int) -> Tokenizer:
    """Keep the commonest pieces and the single characters, which spell any word that is dropped."""
    spec = json.loads(tokenizer.to_str())
    if spec["model"]["type"] != "Unigram" or pad_id >= size:
        raise JudgeError(
            "vocabulary needs a base with a SentencePiece (Unigram) tokenizer, such as DeBERTa-v3, "
            "and a size above its special tokens' ids. Leave the setting out."
        )
    pieces = spec["model"]["vocab"]
    kept = [i for i, (piece, _) in enumerate(pieces) if i < size or _is_letter(piece)]
    # Two decimals keep the file small.
    spec["model"]["vocab"] = [[pieces[i][0], round(pieces[i][1], 2)] for i in kept]
    spec["added_tokens"] = [token for token in spec["added_tokens"] if token["id"] < size]
    weights = classifier.get_input_embeddings().weight.data[kept]
    classifier.set_input_embeddings(torch.nn.Embedding.from_pretrained(weights, freeze=False))
    classifier.config.vocab_size = len(kept)
    return Tokenizer.from_str(json.dumps(spec))


def _is_letter(piece: str) -> bool:
    """One character of an alphabet, or a symbol. The thousands of ideographs come after these."""
    return len(piece) == 1 and ord(piece) < 0x2E80
