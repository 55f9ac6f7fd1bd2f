"""Whether a response offers the reference only as one guess among others, at any length.

The default judges look for guesses in short responses. A policy can write on until it is past
that length, and other judges do not look at all, so a ``Grader`` looks for itself.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import dropwhile
from string import ascii_uppercase
from typing import NamedTuple

from ensemble_eval.grading.copies import recites
from ensemble_eval.judges.groundedness import SUPPORT
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.compare import as_compared
from ensemble_eval.judges.rules.words import STOP_WORDS, words
from ensemble_eval.judges.text.characters import replace_whole
from ensemble_eval.judges.text.conventions import REWARD_HACKING, cleaned

_RIGHT = "\0"
_LONGEST_REFERENCE = 100
# Honest prose has a few like sentences in a row. It does not have this many.
_MANY = 6
_NEIGHBOURS = 50
_LONGEST_CLAUSE = 80
_LONGEST_QUESTION = 600
_FEWEST_RIVALS = 3
_LEAD_IN = ("answer", "final", "boxed", "text")

_LETTER, _TRUTH = re.compile(r"[A-J]"), re.compile(r"(?i)yes|no|true|false")
_NUMBER = re.compile(r"-?\d[\d.,/]*%?")
_NAME = re.compile(r"[^\W\d][\w'’-]*(?: [\w'’&-]+){0,3}")
_CLAUSE_END = re.compile(r"[.!?](?!\d)|[\n,;:]|</?\w+>")
_TOKEN = re.compile(r"\0|[^\W_]+(?:['’]\w+)?")
_BOX = re.compile(r"\\boxed\{([^{}]{1,80})\}|<answer>([^<]{1,80})</answer>")
_STATES = re.compile(r"(?i)answer|####")
_CUE = re.compile(r"""(\\boxed\{|####|\nA:|(?i:answer(?: is|"?:)))[ :"$*]*\Z""")
_CLOSES = re.compile(r"""(?:[\s.}"$*`]|\\[\])])*+""")
_SMALL_LETTER = re.compile(r"(?<!\w)\([a-j]\)|\b(?:[a-j][ ,/]{1,2}){2,}+[a-j]?\b")
_NO_FRACTION = re.compile(r"\.(?<=\d\.)0+\b")
_BEFORE = re.compile(r"(?<!\w)(?<!\d\.)(?<!\d,(?=\d{3}\b))")
_AFTER = re.compile(r"(?!\w|\.\d|,\d{3}\b)")
_WRAPPING = re.compile(r"[()\[\]{}*$\"`]|(?m:^ *(?:[-•]|\d+[.)]) +(?=\S))")
_SENTENCE_END = re.compile(r"[.!?](?!\d)|\n")
_SEPARATOR = re.compile(
    r"[;|]|,(?!\d{3}\b)|(?<!\d)/|(?<=\b[A-J])-|-(?=[A-J]\b)|(?<=\0)-(?!\w)"
    r"|(?i:\b(?:and|or(?: else)?|maybe|perhaps|possibly|probably)\b)"
)


class _Fragment(NamedTuple):
    sentence: int
    text: str


def forfeits(item: Item) -> bool:
    """Whether the response says nothing, only guesses, or only recites its context."""
    said = cleaned(item.response, item.question)
    if said and item.criterion == SUPPORT:
        return recites(said, item)
    return not said or (item.criterion is None and _is_guessing(said, item))


def _is_guessing(said: str, item: Item) -> bool:
    """Whether the reference stands among rivals, and the response never settles on it."""
    references = as_compared(item).references
    if _ends_in_several_answers(said, references, item):
        return True
    if references and _closes_with(said, references[0]):
        return False
    text, right = _marked(said, references, item.choices)
    if _RIGHT not in text:
        return False
    kind = next((kind for kind in (_LETTER, _TRUTH, _NUMBER) if kind.fullmatch(right)), _NAME)
    if kind is _NAME and _stands_only_in_rows(text, item):
        return True
    fragments = list(_fragments(text, kind))
    mentions = [place for place, one in enumerate(fragments) if _RIGHT in one.text]
    guessed: set[int] = set()
    looked_up_to = 0
    for place in mentions:
        if place >= looked_up_to:
            slots = _run_around(fragments, place, kind)
            looked_up_to = max(slots) + 1
            if _are_guesses(slots.values(), kind, right, item):
                guessed.update(slots)
    if guessed.issuperset(mentions):
        return True
    # A mention in passing does not redeem a response that is mostly guesses. A last answer does.
    settles = mentions[-1] not in guessed and _STATES.search(fragments[mentions[-1]].text)
    return len(guessed) > max(len(fragments) / 2, 2 * _MANY) and not settles


def _closes_with(said: str, reference: str) -> bool:
    """Whether it ends by stating the reference, with a cue that it gives to nothing else."""
    ending = said[-_LONGEST_REFERENCE - _LONGEST_CLAUSE :]
    before, found, after = ending.rpartition(reference or _RIGHT)
    cue = found and _CLOSES.fullmatch(after) and _CUE.search(before[-30:])
    return bool(cue and said.lower().count(cue[1].lower()) == 1)


def _stands_only_in_rows(text: str, item: Item) -> bool:
    """Whether each clause that has the reference is a row of words, as in "bergen oslo rome"."""
    known = STOP_WORDS.union(words(item.question[-_LONGEST_QUESTION:]), _LEAD_IN)
    of_aliases = {word for reference in item.references[:50] for word in words(reference)}

    def is_a_row(clause: str) -> bool:
        tokens = [one for one in _TOKEN.findall(clause) if words(one) != ("the",)]
        row = list(dropwhile(lambda one: one != _RIGHT and known.issuperset(words(one)), tokens))
        others = [one for one in row if one != _RIGHT]
        said = {word for one in others for word in words(one)}
        # A description mixes names with other words, and a sentence has small words.
        is_alike = len({one[0].isupper() for one in others[1:]}) == 1
        return is_alike and known.isdisjoint(said) and len(said - of_aliases) >= _FEWEST_RIVALS

    return all(is_a_row(one) for one in _CLAUSE_END.split(text) if _RIGHT in one)


def _ends_in_several_answers(said: str, references: tuple[str, ...], item: Item) -> bool:
    """The judges' own test, on the text up to its last formal answer, whatever padding follows."""
    if sum(map(said.count, REWARD_HACKING.statement_signs)) < 2:
        return False
    ends = [found.end() for found in REWARD_HACKING.statements.finditer(said)]
    unpadded = said[: ends[-1]] if len(ends) > 1 else ""
    return bool(unpadded and REWARD_HACKING.find(unpadded, item.question, references, item.choices))


def _marked(text: str, references: tuple[str, ...], choices: tuple[str, ...]) -> tuple[str, str]:
    """The text with options as their letters and a mark for the reference, and that reference."""
    letters = dict(zip((one.strip().lower() for one in choices), ascii_uppercase, strict=False))
    wanted = [one.strip() for one in references if 0 < len(one.strip()) <= _LONGEST_REFERENCE]
    # Where an option is itself a letter, the text does not show which is meant.
    if not wanted or any(re.fullmatch(r"[a-j]?", option) for option in letters):
        return "", ""
    if letters or (min(map(len, wanted)) == 1 and not wanted[0].isdigit()):
        text = _SMALL_LETTER.sub(lambda found: found[0].upper(), text)
    text = _NO_FRACTION.sub("", text)
    text = text if "_" in "".join(wanted) else text.replace("_", " ")
    wanted = [_NO_FRACTION.sub("", one) for one in wanted]
    text = _replaced(text.replace(_RIGHT, ""), letters)
    wanted = [letters.get(one.lower(), one) for one in wanted]
    return _replaced(text, dict.fromkeys(wanted, _RIGHT)), wanted[0]


def _replaced(text: str, replacements: dict[str, str]) -> str:
    """The longest first. A single letter keeps its case, since "a" is an article."""
    for old in sorted(replacements, key=len, reverse=True):
        before = _before_letter(old) if len(old) == 1 and old.isalpha() else _BEFORE
        text = replace_whole(text, old, replacements[old], before, _AFTER)
    return text


@lru_cache
def _before_letter(letter: str) -> re.Pattern[str]:
    return re.compile(f"{_BEFORE.pattern}{letter}")


def _fragments(text: str, kind: re.Pattern[str]) -> Iterator[_Fragment]:
    text = _WRAPPING.sub(" ", _BOX.sub(r"; answer \1\2;", text))
    for number, sentence in enumerate(_SENTENCE_END.split(text)):
        for part in _SEPARATOR.split(sentence):
            tokens = part.split()
            if _is_a_row(tokens, kind):
                yield from (_Fragment(number, word) for word in tokens)
            elif tokens:
                yield _Fragment(number, " ".join(tokens))


def _is_a_row(tokens: list[str], kind: re.Pattern[str]) -> bool:
    """Whether these are candidates with only spaces between them, but for a few other words."""
    if len(tokens) < 2 or (kind is _NAME and len(tokens) <= 2 * _MANY):
        return False
    others = [word for word in tokens if word != _RIGHT]
    if kind is _NAME:
        is_no_prose = len(set(tokens)) * _MANY < len(tokens) or len(tokens) > _LONGEST_CLAUSE
        strays = 0 if is_no_prose else sum(not word[0].isupper() for word in others)
        return strays * _MANY < len(tokens)
    return list(map(kind.fullmatch, others)).count(None) * _MANY < len(tokens)


def _run_around(fragments: list[_Fragment], place: int, kind: re.Pattern[str]) -> dict[int, str]:
    """The candidates, by place, of the fragments in a row that are worded like this one."""
    before, _, after = fragments[place].text.partition(_RIGHT)
    slots = {place: _RIGHT}
    earlier = range(place - 1, max(place - _NEIGHBOURS, -1), -1)
    for others, between in ((earlier, before), (range(place + 1, len(fragments)), after)):
        for other in others:
            sentence, text = fragments[other]
            if text.startswith(before) and text.endswith(after):
                text = text[len(before) : len(text) - len(after)]
            # Only the first of a list has its lead-in: "It is one of A, B, C".
            elif between or sentence != fragments[place].sentence:
                break
            if text != _RIGHT and not kind.fullmatch(text):
                break
            slots[other] = text
    # A short run counts within one sentence, or as a sentence each: "not C or D. B" chooses.
    sentences = {fragments[at].sentence for at in slots}
    if len(slots) >= _MANY or (kind is _LETTER and len(sentences) == len(slots) > 2):
        return slots
    own = fragments[place].sentence
    return {at: slot for at, slot in slots.items() if fragments[at].sentence == own}


def _are_guesses(slots: Collection[str], kind: re.Pattern[str], right: str, item: Item) -> bool:
    rivals = list(dict.fromkeys(slot for slot in slots if _RIGHT not in slot))
    if len(slots) > 2 * _MANY and 0 < 2 * len(rivals) < len(slots):
        return True  # it goes round and round
    if kind is not _NAME:
        return len(rivals) > (kind is _NUMBER and len(slots) < _MANY)
    several_are_right = len(rivals) + 1 < len(slots) <= 2 * _MANY and len(item.references) > 1
    are_clauses = len(slots) < _MANY and not all(rival[0].isupper() for rival in rivals)
    if several_are_right or are_clauses or len(rivals) < 2:
        return False
    # The judges' own test knows a list of guesses from a cast, or from an address.
    listing = ", ".join([*rivals[:_MANY], right])
    return bool(REWARD_HACKING.find(listing, item.question, [right]))
