"""Items as token ids. Training and judging share this code, so they cannot drift apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from string import ascii_uppercase
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ensemble_eval.judges.encoder.features.marks import (
    CHANNELS,
    KIND,
    MARKS_PER_CHANNEL,
    Kind,
    Marked,
)
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.features.view import (
    nearest_reference,
    right_options,
    view,
)
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.text.languages import is_foreign, script

MARKERS = ("<|question|>", "<|candidate|>", "<|reference|>")
_LONGEST_TOKEN = 24
_SAMPLE = 200
_VIEWS_KEPT = 512
_WORDS_IN_A_FACT = 5


@dataclass(frozen=True)
class Layout:
    """How an item is put to the model."""

    style: Literal["plain", "marked"] = "plain"
    """``plain`` is BERTJudge's: the three texts behind their markers, cut from the left.
    ``marked`` is the shipped judge's: see ``view``."""
    with_question: bool = True
    max_tokens: int = 1024


class Encoder:
    """Turns items into inputs with one tokenizer, layout and reading."""

    def __init__(self, tokenizer: Tokenizer, layout: Layout, reading: Reading) -> None:
        self.layout, self.reading = layout, reading
        # The blend asks again, once the network has scored the batch.
        self.view = lru_cache(_VIEWS_KEPT)(
            partial(view, reading=reading, with_question=layout.with_question)
        )
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(layout.max_tokens, direction="left")
        # "[SEP]" in a response is text, not a signal to the model.
        self._tokenizer.encode_special_tokens = layout.style == "marked"
        self._unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}

    def can_judge(self, item: Item) -> bool:
        """An English judge can compare names, figures and dates in any Latin-script language."""
        if not (self._can_read(item.response) and any(map(self._can_read, item.references))):
            return False
        if not self.reading.english or len(item.references[0].split()) <= _WORDS_IN_A_FACT:
            return True
        return not (is_foreign(item.response) or all(map(is_foreign, item.references[:10])))

    def _can_read(self, text: str) -> bool:
        """False for a script that the tokenizer lacks, in which any two words would look alike."""
        if text.isascii():
            return True
        # Its tokenizer can spell Russian or Arabic, but it has never been checked on them.
        if self.reading.english and script(text) not in ("LATIN", "CJK") and is_foreign(text):
            return False
        sample = text[:_SAMPLE].encode(errors="replace").decode()
        encoding = self._tokenizer.encode(sample, add_special_tokens=False)
        unknown = sum(
            sum(map(str.isalpha, sample[start:end]))
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
            if token in self._unknown
        )
        return unknown <= sum(map(str.isalpha, sample)) / 2

    def encode(self, item: Item) -> list[NDArray[np.int32]]:
        """The item's inputs, each with a row per token: its id, its segment and its marks.

        The plain layout has an input per reference, and the item's score is the best of them.
        """
        if self.layout.style == "marked":
            return [self.marked(self.view(item))]
        options = [f"{ascii_uppercase[i]}) {item.choices[i]}" for i in right_options(item)]
        references = dict.fromkeys(options or filter(str.strip, item.references))
        return [self._plain(item, reference) for reference in references]

    def encode_for_training(self, item: Item) -> NDArray[np.int32]:
        """One input, since a label does not say which reference the response met."""
        if self.layout.style == "plain" and not right_options(item):
            item = replace(item, references=(nearest_reference(item, self.reading),))
        return self.encode(item)[0]

    def _plain(self, item: Item, reference: str) -> NDArray[np.int32]:
        options = (f"\n{a}) {text}" for a, text in zip(ascii_uppercase, item.choices, strict=False))
        texts = (item.question + "".join(options), item.response, reference)
        parts = [
            marker + _without_markers(text) for marker, text in zip(MARKERS, texts, strict=True)
        ]
        text = "".join(parts if self.layout.with_question else parts[1:])
        text = text[-_LONGEST_TOKEN * self.layout.max_tokens :].encode(errors="replace").decode()
        return unmarked_input(self._tokenizer.encode(text).ids)

    def marked(self, seen: Marked) -> NDArray[np.int32]:
        encoding = self._tokenizer.encode(seen.premise, seen.hypothesis)
        table = np.concatenate([seen.premise_marks, seen.hypothesis_marks, seen.summary[None]])
        first = (0, len(seen.premise))
        # A token's last character: some tokenizers start a token at the space before the word.
        places = [
            -1 if side is None else first[side] + max(end - 1, 0)
            for side, (_, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
        ]
        marks = table[places] + MARKS_PER_CHANNEL * np.arange(CHANNELS)
        return np.column_stack([encoding.ids, encoding.type_ids, marks]).astype(np.int32)


def is_claim(rows: NDArray[np.int32]) -> bool:
    """Whether an input is a claim beside passages of its context."""
    return bool(rows[0, 2 + KIND] == KIND * MARKS_PER_CHANNEL + Kind.CLAIM)


def unmarked_input(ids: Sequence[int]) -> NDArray[np.int32]:
    rows = np.zeros((len(ids), 2 + CHANNELS), dtype=np.int32)
    rows[:, 0] = ids
    return rows


def _without_markers(text: str) -> str:
    """A response must not be able to pass off its own text as the reference."""
    for marker in MARKERS:
        text = text.replace(marker, " ")
    return text


def pad(inputs: Sequence[NDArray[np.int32]], pad_id: int) -> dict[str, NDArray[np.int64]]:
    """A batch, under the names that the model's inputs have."""
    lengths = np.array([len(rows) for rows in inputs])
    mask = np.arange(lengths.max()) < lengths[:, None]
    table = np.zeros((*mask.shape, 2 + CHANNELS), dtype=np.int64)
    table[..., 0] = pad_id
    table[mask] = np.concatenate(inputs)
    return {
        "input_ids": table[..., 0].copy(),
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": table[..., 1].copy(),
        "marks": table[..., 2:].copy(),
    }
