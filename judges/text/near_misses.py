"""Near misses: responses that look like the reference, and for that very reason are not it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

from ensemble_eval.judges.text.characters import has_any
from ensemble_eval.judges.text.codes import Code, Codes
from ensemble_eval.judges.text.grids import grids, sole_grid

# Where many spellings are listed as right, the list is what counts.
_MOST_REFERENCES = 4
_MOST_WORDS = 3
_BRIEF, _LONGEST = 300, 2000
_SHORTEST_STEM, _LONGEST_PREFIX = 3, 6
_WORD = re.compile(r"[^\W_]+")
_LETTERS = re.compile(r"(?:[Nn]on-)?[A-Za-z]{5,}")
_FIGURE = re.compile(r"\d+")
_MATHS = re.compile(r"[\\=^(+$]")
_CONTRASTS = re.compile(r"m[ai]cro|int(?:er|ra)|ant[ei]|[ae]ff|e(?:mi|ru|li)|i(?:mm|rr|ll)")
_AS_CONSONANTS = str.maketrans("cqjzw", "kkgsv", "aeiouyh'")
_MARKUP = re.compile(r"</?\w+>|\\[a-z]+")


@dataclass(frozen=True)
class NearMisses:
    """Words and patterns, as plain data that a trained judge can store."""

    codes: Codes
    negating_prefix: str
    """With one of these, a word is the opposite of the word without it."""
    keeps_its_sense: str
    """Words with such a prefix that are no opposites."""
    ending: str
    """What words share without being related."""
    spellings: Sequence[Sequence[str]]
    """Letters that spell one sound, and what both are read as."""
    denies: str
    """After such a word, an opposite may agree with the reference."""
    asks_for_a_name: str
    asks_for_a_kind: str
    filler: str

    @cached_property
    def _re(self) -> SimpleNamespace:
        texts = {name: each for name, each in vars(self).items() if isinstance(each, str)}
        return SimpleNamespace(**{name: re.compile(each) for name, each in texts.items()})

    def find(self, text: str, question: str, references: Sequence[str]) -> str:
        """How a cleaned response just misses the references, or "" if it does not."""
        if not 0 < len(references) <= _MOST_REFERENCES:
            return ""
        question = question[-_LONGEST:]
        misses = [self._miss(text, question, each.strip()) for each in references]
        if not any(misses):
            return ""
        # It may miss one reference and give another.
        said = set(_words(text))
        others = (each for each, miss in zip(references, misses, strict=True) if not miss)
        return "" if any(said.intersection(_words(each)) for each in others) else max(misses)

    def respelled(self, text: str, question: str, references: Sequence[str]) -> str:
        """The text with a code written as the reference writes it: "O negative" as "O-"."""
        for reference in references if len(references) <= _MOST_REFERENCES else ():
            if code := self.codes.whole(reference.strip(), question[-_LONGEST:]):
                text = _respelled(code, text)
        return text

    def _miss(self, text: str, question: str, reference: str) -> str:
        if grid := sole_grid(reference):
            found = grids(text)
            return "its grid is another" if found and grid not in found else ""
        if len(reference) > _BRIEF:
            return ""
        codes = self.codes.within(reference, question)
        if codes and any(_has_only_rivals(code, text, question) for code in codes):
            return "it differs in a character that counts"
        if len(text) > _BRIEF or _opens_a_word(reference.lower(), text.lower()):
            return ""
        if self._has_another_word(text, question, reference):
            return "it has another word with the same stem"
        if " " not in reference or _MATHS.search(reference):
            return ""
        said, wanted = _words(_MARKUP.sub(" ", text)), _words(reference)
        if _is_out_of_order(said, wanted, question):
            return "it has the words in another order"
        return "it gives only part of the name" if self._is_a_part(said, wanted, question) else ""

    def _has_another_word(self, text: str, question: str, reference: str) -> bool:
        """Whether it has "endothermic" for "exothermic". Forms of one word differ at the end."""
        lowered, endings = text.lower(), [word[-4:-1] for word in reference.lower().split()]
        if len(endings) > _MOST_WORDS or not has_any(lowered, endings):
            return False
        # With another figure, another scale or unit may give the same amount.
        figures = _FIGURE.findall(reference)
        if (figures or "illion" in reference) and figures != _FIGURE.findall(text):
            return False
        for word in _LETTERS.findall(reference):
            wanted = word.lower().removesuffix("s")
            if wanted[-4:] not in lowered or any(map(wanted.__eq__, _singulars(lowered))):
                continue
            if self._re.denies.search(lowered) or self._re.asks_for_a_name.search(question.lower()):
                return False
            for other in _LETTERS.finditer(text):
                opens = not other.start() or text[: other.start()].rstrip("* ")[-1:] in ".:>\n"
                is_a_name = not other[0].islower() and (not opens or " " in reference)
                said = other[0].lower().removesuffix("s")
                is_given = said in question.lower() and wanted not in question.lower()
                if word.istitle() and is_a_transliteration(said, wanted):
                    return False
                if not is_a_name and not is_given and self._differ_in_front(said, wanted):
                    return said not in reference.lower()
        return False

    def _differ_in_front(self, first: str, second: str) -> bool:
        if self._re.keeps_its_sense.search(f"{first} {second}"):
            return False
        endings = (first[start:] for start in range(len(first) + 1))
        shared = next(filter(second.endswith, endings))
        short, long = sorted((word.removesuffix(shared) for word in (first, second)), key=len)
        if not short:
            return bool(self._re.negating_prefix.fullmatch(long))
        if "un" in (short, long) and all(map(self._re.negating_prefix.fullmatch, (short, long))):
            return False  # unsatisfied and dissatisfied
        if len(self._re.ending.sub("", shared)) < _SHORTEST_STEM or len(long) > _LONGEST_PREFIX:
            return False
        return len(shared) >= len(long) and self._sound(first) != self._sound(second)

    def _sound(self, word: str) -> str:
        for letters, sound in self.spellings:
            word = re.sub(letters, sound, word)
        return word

    def _is_a_part(self, said: list[str], wanted: list[str], question: str) -> bool:
        """Whether it is only the part of a name that other things share: "Owl" for "Snowy Owl"."""
        if not 0 < len(said) < len(wanted) + 4 or len(wanted) > _MOST_WORDS + 1:
            return False
        given = [word for word in said if not self._re.filler.fullmatch(word)]
        if not given or not set(given) < set(wanted):
            return False
        asked = set(_words(question))
        left_out = [word for word in wanted if word not in given and word not in asked]
        if not left_out or any(map(str.isdigit, "".join(given))):
            return False
        if given == wanted[: len(given)]:  # the make without the model
            return any(map(str.isdigit, wanted[len(given)])) and wanted[len(given)] in left_out
        is_given = asked.issuperset(given) and "or" not in asked
        names_a_class = is_given or self._re.asks_for_a_kind.search(question.lower())
        return given == wanted[-1:] and bool(names_a_class)


def is_a_transliteration(first: str, second: str) -> bool:
    """Whether two names differ only as spellings from another script do: Osama and Usama."""
    first, second = first.lower(), second.lower()
    if _CONTRASTS.match(first) and _CONTRASTS.match(second):
        return False
    ours, theirs = (
        re.sub(r"(.)\1", r"\1", each.translate(_AS_CONSONANTS)) for each in (first, second)
    )
    return ours == theirs and len(ours) > 1


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _opens_a_word(reference: str, text: str) -> bool:
    before, found, _ = text.partition(reference or "\0")
    return bool(found) and not before[-1:].isalpha() and not before.endswith("non-")


def _singulars(lowered: str) -> Iterator[str]:
    return (word.removesuffix("s") for word in _LETTERS.findall(lowered))


def _respelled(code: Code, text: str) -> str:
    return code.pattern.sub(lambda found: code.written if code.same(found) else found[0], text)


def _has_only_rivals(code: Code, text: str, question: str) -> bool:
    """Whether the text never gives the code, and has another that is not the question's."""
    is_bare = text.count(" ") < _MOST_WORDS
    given = {found[0].lower() for found in code.pattern.finditer("" if is_bare else question)}
    has_a_rival = False
    for found in code.pattern.finditer(text[-_LONGEST:]):
        if same := code.same(found):
            return False
        is_new = found[0].lower() not in given or code.written.lower() in given
        has_a_rival |= same is False and is_new
    return has_a_rival and code.written not in text[:-_LONGEST]


def _is_out_of_order(said: list[str], wanted: list[str], question: str) -> bool:
    """Whether the reference reorders words of the question, and the response does so otherwise."""
    if len(wanted) < 3 or "and" in wanted or not set(said) >= set(wanted):
        return False

    def orders(words: list[str]) -> list[list[str]]:
        runs = (words[start : start + len(wanted)] for start in range(len(words)))
        return [run for run in runs if sorted(run) == sorted(wanted)]

    given, ours = orders(_words(question)), orders(said)
    return bool(given) and wanted not in given + ours and any(run not in given for run in ours)
