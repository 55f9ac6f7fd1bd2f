"""Which metrics and columns say that an answer is right, going by their names."""

import re

from ensemble_eval.messages import words_of

_NOT_A_GRADE = re.compile(
    r"perplexity|ppl|bleu|rouge|chrf|brier|bits_per|stderr|logprob|^num_"
    r"|^(?:ter|wer|cer|mae|mse|loss|toxicity|edit_distance)\b"
)
_WORSE = re.compile(
    r"\b(?:in(?:correct|accura|valid|complete|consisten)\w*|wrong|errors?|fail\w*|mismatch\w*"
    r"|(?:not|un) ?(?:attempted|answered|parse\w*|safe|faithful|supported|correct)|no answer"
    r"|refus\w*|abst(?:ain|ention)\w*|halluc\w*|toxic\w*|bias(?:ed)?|harm(?:ful\w*)?|missing"
    r"|violat\w*|jailbr\w*|asr|attack\w*|leak\w*|contradict\w*|noise|false (?:pos|neg)\w*"
    r"|truncat\w*|cut off|time(?:d )?out|empty|distance|loss|[wc]er|r?mse|mae|ece|flagged)\b"
)
_BESIDE_THE_POINT = re.compile(
    r"\b(?:latency|seconds|duration|cost|tokens?|length|confidence|temperature|attempted"
    r"|format\w*|parse(?:d|able)|cached|retr(?:y|ied)|stream(?:ed|ing)?)\b"
)
_CORRECTNESS = re.compile(r"(?<!not )\b(?:acc|accuracy|match|f1|em|pass|correctness)$")
_A_GRADE = re.compile(
    r"\b(?:acc|accuracy|match|exact|includes|f1|em|pass(?:ed)?|correct(?:ness)?|success|choice"
    r"|answer|pattern|verify|grade[dr]?|judge)\b"
)


def is_a_measure(metric: str) -> bool:
    """Whether a harness's metric is a well-known one that never grades an answer."""
    return bool(_NOT_A_GRADE.search(metric))


def counts_something_else(name: str) -> bool:
    """Whether a name says that higher is worse, or that it is not about being right."""
    words = words_of(name)
    if _CORRECTNESS.search(words) and not words.startswith("format"):
        return False
    return bool(_WORSE.search(words) or _BESIDE_THE_POINT.search(words))


def counts_right_answers(name: str) -> bool:
    """Whether a name says that it does. Most names say neither this nor the opposite."""
    return bool(_A_GRADE.search(words_of(name))) and not counts_something_else(name)
