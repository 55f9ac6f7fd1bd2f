"""Comparing short answers. A rule votes only where it is surer than a learned judge would be."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain

from ensemble_eval.judges.rules.dates import dates, same_date, sole_date
from ensemble_eval.judges.rules.foreign import UNSPACED, same_unspaced
from ensemble_eval.judges.rules.logic import any_of
from ensemble_eval.judges.rules.names import Words, is_another, terms
from ensemble_eval.judges.rules.quantities import same_quantity, sole_quantity
from ensemble_eval.judges.rules.words import STOP_WORDS, same_signs, word_set, words
from ensemble_eval.judges.text.conventions import NEAR_MISSES
from ensemble_eval.judges.text.languages import script
from ensemble_eval.judges.text.near_misses import is_a_transliteration

_SYNONYMS: dict[Words, Words] = {("true",): ("yes",), ("false",): ("no",)}
_LABELS = word_set("yes no maybe positive negative neutral entailment contradiction valid invalid")
# Beside a name, these make it the name of something else.
_CHANGES_A_NAME = word_set(
    "new north south east west northern southern non anti vice deputy jr junior not no"
)
_MAKES_AN_ASIDE = word_set("of than for near against like with after before and while although")
_TWO_NAMES = re.compile(r"(?:[A-Z][\w'-]*+ ){1,3}or(?: [A-Z][\w'-]*+){1,3}")
_NAME = re.compile(r"(?:[Tt]he )?\W?[^\W_a-z](?!.* (?:is|are|was|were) )")
_PROPER_OR_ONE_WORD = re.compile(r"(?:(?:[Tt]he|[Aa]n?) )?(?:\S++|[^\W_a-z].* \W?[^\W_a-z].*)")
_MANY_NAMES = re.compile(
    r"(?i)^where\b|\b(?:what|which|likely|final) (?:\w+ ){0,4}?(?:drug|medication|diagnosis"
    r"|treatment|disease|condition|term)\b[^.]{0,200}\W*+$"
)
_DESCRIPTION = re.compile(r" [a-z]+ .*[a-z]\.$|^\w{4,}(?:ing|ly)$")
_ACRONYM = re.compile(r"(?:[Tt]he )?[A-Z]\.?(?:[A-Z\d]\.?){1,3}")
_BETWEEN_ITEMS = re.compile(r"[,;] (?:and )?| and | & ")
_PEOPLE = re.compile(r"(?:[A-Z]\w+ [A-Z]\w+(?:, | and |, and )){1,5}[A-Z]\w+ [A-Z]\w+")
_ASKS_FOR_SEVERAL = re.compile(r"(?i)\b(?:two|three|four|five|both|all|list|which \w+s|[2-5])\b")
_NEXT_NAME = re.compile(r"(?<=[a-z][- ])[A-Z]\w*")
_LISTS = re.compile(r" or |,.*,|;")
_LONGEST_ANSWER = 16


def same_phrase(
    said: str, references: tuple[str, ...], question: str, presume: bool
) -> bool | None:
    """Whether a short answer is one of the references, or None if that takes judgement."""
    if not said.isascii() and UNSPACED.search(said):
        if any(map(UNSPACED.search, references)):
            verdict = same_unspaced(said, references, question)
            return verdict if presume else verdict or None
        return same_phrase(UNSPACED.sub(" ", said), references, question, False) or None
    found = _compared(said, references, question)
    if isinstance(found, _Unlike):
        return False if presume else None
    return found


class _Unlike:
    """A name that is unlike every reference. It is wrong, unless it is an alias."""


@lru_cache(maxsize=16)  # it is asked with and without the presumption
def _compared(said: str, references: tuple[str, ...], question: str) -> bool | _Unlike | None:
    if NEAR_MISSES.find(said, question, references):
        return False
    if said.lower() in map(str.lower, references):
        return True
    said = NEAR_MISSES.respelled(said, question, references)
    if not (ours := terms(said, question)):
        return None
    theirs = _wanted(references, question)
    if ours in theirs and not any(same_signs(said, each) for each in references):
        return None
    if ours in theirs or (len(ours) == 1 and _label(ours) in map(_label, theirs)):
        return True
    if theirs and all(is_another(ours, each, said, question) for each in theirs):
        return False
    if (listed := _same_list(said, references, question)) is not None:
        return listed
    asked = set(words(question[-600:]))
    text = f" {' '.join(ours)} "
    held = [each for each in theirs if each[0] in ours and f" {' '.join(each)} " in text]
    if held and _hedges(said, theirs):
        return False
    if held:
        return any(_stands_in(ours, each, said, asked) for each in held) or None
    if (
        any(word[-1].isdigit() for word in ours)
        and (figures := _figures(said, references, question)) is not None
    ):
        return figures
    if len(ours) > 6:
        return None
    joined = "".join(ours)
    is_a_person = not all(each[1:].islower() for each in references)
    if any(
        joined == "".join(each) or _same_name(ours, each, is_a_person, asked) for each in theirs
    ):
        return None if any(map(str.isdigit, ours)) else True
    if not theirs or script(said) != script(references[0]):
        return None
    if all(len(each) == 1 and _label(each)[0] in _LABELS for each in theirs):
        return False if " ".join(_label(ours)) in _LABELS else None
    offered = "or" in asked and asked.issuperset(ours + theirs[0])
    # A description has many wordings, where a name or a term has few.
    is_a_name = len(ours) == 1 or _NAME.match(said)
    names = is_a_name and len(theirs[0]) < 6 and not _DESCRIPTION.search(references[0])
    abbreviates = bool(_ACRONYM.fullmatch(said)) != bool(_ACRONYM.fullmatch(references[0]))
    is_sole_name = names and not abbreviates and _has_one_name(references, question)
    if not (offered or is_sole_name) or not _unrelated(ours, theirs):
        return None
    if offered:
        return False
    return None if any(is_a_transliteration(said, each) for each in references) else _Unlike()


@lru_cache(maxsize=4096)  # lists of aliases run to hundreds
def _wanted(references: tuple[str, ...], question: str) -> list[Words]:
    return [found for each in references if (found := terms(each, question))]


def _label(said: Words) -> Words:
    return _SYNONYMS.get(said, said)


def _has_one_name(references: tuple[str, ...], question: str) -> bool:
    """Places lie inside one another, and a heart attack is a myocardial infarction."""
    return any(map(_PROPER_OR_ONE_WORD.fullmatch, references)) and not _MANY_NAMES.search(question)


def mentions(text: str, references: tuple[str, ...], question: str) -> bool:
    """Whether the text has any telling word of a reference."""
    telling = set(words(text)) - STOP_WORDS - set(words(question[-600:]))
    everything = set(words(text))
    return any(
        not telling.isdisjoint(each) or everything.issuperset(each)
        for each in map(words, references)
    )


def rouge_l(said: Words, reference: Words) -> float:
    """ROUGE-L's F-measure, from the longest common subsequence of words."""
    positions: dict[str, int] = {}
    for index, word in enumerate(reference):
        positions[word] = positions.get(word, 0) | 1 << index
    row = everything = (1 << len(reference)) - 1
    for word in said:  # the bit-parallel algorithm: each cleared bit is a common word
        matched = row & positions.get(word, 0)
        row = ((row + matched) | (row - matched)) & everything
    common = len(reference) - row.bit_count()
    return 2 * common / (len(said) + len(reference)) if common else 0.0


def _stands_in(ours: Words, reference: Words, said: str, asked: set[str]) -> bool:
    """Whether the reference, which occurs in the answer, is what the answer gives."""
    if set(reference) <= asked | STOP_WORDS or len(ours) > _LONGEST_ANSWER:
        return False
    size = len(reference)
    start = next(index for index in range(len(ours)) if ours[index : index + size] == reference)
    # In "Marlowe, a friend of Shakespeare" the answer is what comes first.
    if start > 3 or _MAKES_AN_ASIDE.intersection(ours[:start]):
        return False
    if start and len(words(said.partition(", ")[0])) <= start:
        return False
    neighbours = {*ours[max(0, start - 1) : start], *ours[start + size : start + size + 1]}
    if start and ours[start - 1].isdigit() and size == 1 and not dates(said):
        return False  # "741 weeks" is not "a week"
    if ours[start + size :][:1] and ours[start + size].isdigit() and not re.search(r"[\d,]", said):
        return False  # Elizabeth II is not any Elizabeth
    is_a_name = not start and size == 2 and len(ours) == 3 and "who" in asked and said.istitle()
    if is_a_name and ours[2] not in asked and "," not in said:
        return False  # Martin Luther King is not Martin Luther
    if _runs_on(ours[start + size :], said, asked):
        return False
    if neighbours & _CHANGES_A_NAME or (_LISTS.search(said) and not sole_date(said)):
        return False
    if size > 4 and len(ours) > size + 3:  # a statement, which the other words may undo
        return False
    other_numbers = {word for word in ours if word[-1].isdigit()} - set(reference) - asked
    return not (other_numbers and reference[0].isdigit() and len(dates(said)) != 1)


def _runs_on(after: Words, said: str, asked: set[str]) -> bool:
    """Whether more names follow, which make a longer name (Guinea-Bissau) or a row of guesses."""
    if not after or after[0] in asked or after[0] in STOP_WORDS or not after[0].isalpha():
        return False
    is_bare = STOP_WORDS.isdisjoint(after) and asked.isdisjoint(after) and "(" not in said
    is_joined = any(name.lower().startswith(after[0]) for name in _NEXT_NAME.findall(said))
    return is_joined or (is_bare and len(after) > 1 and not any(map(str.isdigit, after)))


def _figures(said: str, references: tuple[str, ...], question: str) -> bool | None:
    """The verdict where dates or amounts settle it."""
    wanted = [sole_date(reference) for reference in references]
    if any(wanted):
        given = dates(said)
        if len(given) != 1 or re.search(r"\d{4} ?[-–/] ?\d\d\b(?!-)", said):
            return None
        verdict = any_of(same_date(given[0], each) for each in wanted if each)
        return verdict if verdict or all(wanted) else None
    ours = sole_quantity(said) if said.count(" ") < 4 else None
    amounts = [sole_quantity(each) if each.count(" ") < 3 else None for each in references[:20]]
    if not ours or not all(amounts):
        return None
    # "Apollo 11" is not "Chapter 11", so other words must not differ.
    verdict = any_of(same_quantity(ours, each, question) for each in amounts if each)
    plain = ours.start == 0 or ours.approximate
    return verdict if not verdict or (plain and (ours.unit or not ours.noun)) else None


def _same_name(ours: Words, theirs: Words, is_a_person: bool, asked: set[str]) -> bool:
    """Names that differ only by middle names, or by words that the question supplies."""
    short, long = sorted((ours, theirs), key=len)
    if is_a_person and len(short) == 2 and len(long) < 5 and short == (long[0], long[-1]):
        is_ours = long is ours and any(len(word) > 1 for word in long[1:-1])
        return not is_ours and not (STOP_WORDS | _CHANGES_A_NAME).intersection(long)
    new = tuple(word for word in ours if word not in asked)
    return bool(new) and new == tuple(word for word in theirs if word not in asked)


def _hedges(said: str, references: list[Words]) -> bool:
    """Whether the answer is "Oslo or Bergen", and only one of the two is a reference."""
    names = _TWO_NAMES.fullmatch(said)
    return bool(names) and sum(words(name) in references for name in said.split(" or ")) == 1


def _same_list(said: str, references: tuple[str, ...], question: str) -> bool | None:
    """Several things must all be given, in any order."""
    if len(references) != 1 or not _BETWEEN_ITEMS.search(references[0]):
        return None
    wanted, given = (
        [x for each in _BETWEEN_ITEMS.split(text) if (x := terms(each, question))]
        for text in (references[0], said)
    )
    if len(wanted) < 2 or max(map(len, wanted)) > 4 or " or " in said or "espectively" in question:
        return None
    if given and len(given[0]) < 9:  # "it is bordered by Spain and France"
        given[0] = next((each for each in wanted if given[0][-len(each) :] == each), given[0])
    are_several = _ASKS_FOR_SEVERAL.search(question)
    if sorted(given) == sorted(wanted):
        return True if are_several or " and " in references[0] else None
    missing = [each for each in wanted if each not in given]
    are_people = (
        _PEOPLE.fullmatch(references[0]) and " and " in references[0] and question.startswith("Who")
    )
    if not (are_several or are_people) or not 0 < len(missing) < len(wanted):
        return None
    others = [each for each in given if each not in wanted]
    if any(_alike(a, b) for a in chain(*missing) for b in chain(*others) if a[0] == b[0]):
        return None
    # Another name in its place is wrong, but other words may mean the same.
    return (
        False if not others or (references[0][0].isupper() and max(map(len, others)) < 4) else None
    )


def _unrelated(ours: Words, theirs: list[Words]) -> bool:
    """Whether the answer plainly names something else."""
    if len(ours) > 4:
        return False
    ours_set = set(ours) - STOP_WORDS
    theirs_set = {word for each in theirs for word in each} - STOP_WORDS
    if ours_set & theirs_set or not ours_set:
        return False
    if _initials(ours) in theirs_set or not ours_set.isdisjoint(map(_initials, theirs)):
        return False
    return not any(
        _alike(a, b) for a in ours_set for b in theirs_set if a[0] == b[0] or a[-3:] == b[-3:]
    )


def _initials(name: Words) -> str:
    return "".join(word[0] for word in name if word not in STOP_WORDS)


def _alike(first: str, second: str) -> bool:
    """Spellings, abbreviations or forms of one word."""
    if first[0].isdigit() or second[0].isdigit():
        return False
    if first[:4] == second[:4] or first.startswith(second) or second.startswith(first):
        return True
    return (
        abs(len(first) - len(second)) < 3 and SequenceMatcher(None, first, second).ratio() >= 0.75
    )
