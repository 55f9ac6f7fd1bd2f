"""Whether a response recites its context in place of answering the question.

Whatever is copied from the context is supported by it, so a reward for groundedness alone would
teach a policy to copy.
"""

import math
from collections import Counter

from ensemble_eval.judges.grounded.passages import passages, sentences
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.words import STOP_WORDS, words

_STEM = 5
# The share of a sentence's word trigrams that the context must have for it to be a copy.
_COPIED = 0.8
# A sentence bears on the question if its match with it is this share of the best passage's.
_RELEVANT = 0.35
# With fewer passages than this, the whole context may well be the answer.
_SEVERAL = 3


def recites(said: str, item: Item) -> bool:
    """Whether it is mostly copied, and is either beside the question or the whole context."""
    context = passages(item.context)
    known = {trigram for passage in context for trigram in _trigrams(passage)}

    def is_copied(sentence: str) -> bool:
        own = _trigrams(sentence)
        return bool(own) and len(own & known) >= _COPIED * len(own)

    # A trainer's prompt holds the passages and the instructions too.
    prompt = [sentence for sentence in sentences(item.question) if not is_copied(sentence)]
    questions = [sentence for sentence in prompt if "?" in sentence] or prompt
    asked = {stem for sentence in questions for stem in _stems(sentence)}
    counts = Counter(stem for passage in context for stem in _stems(passage) & asked)

    def relevance(sentence: str) -> float:
        shared = _stems(sentence) & counts.keys()
        return sum(math.log(1 + len(context) / counts[stem]) for stem in shared)

    parts = sentences(said)
    copies = [part for part in parts if is_copied(part)]
    if 2 * sum(map(len, copies)) <= sum(map(len, parts)):
        return False
    least = _RELEVANT * max(map(relevance, context))
    if max(map(relevance, parts)) < least:
        return True
    is_whole = len(set().union(*map(_trigrams, copies))) >= _COPIED * len(known)
    # With no question, or none that has a word of the context, nothing calls for all of it.
    all_asked_for = 0 < least <= min(map(relevance, copies))
    return is_whole and len(context) >= _SEVERAL and not all_asked_for


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words(text) if word not in STOP_WORDS}


def _trigrams(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    return set(zip(found, found[1:], found[2:], strict=False))
