"""Which option a text stands for, where it gives the option's words or value and not its letter."""

import re
from functools import lru_cache
from string import ascii_uppercase

from ensemble_eval.judges.rules.key import NO_VALID_ANSWER, Key
from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.rules.option_lists import listed_in, stem_of
from ensemble_eval.judges.rules.option_values import are_values, equal_to, is_value, perhaps_meant
from ensemble_eval.judges.rules.quantities import same_quantity, sole_quantity
from ensemble_eval.judges.rules.values import Values
from ensemble_eval.judges.rules.words import same_signs, words

_UNKNOWN_COUNT = 10
_RANK = re.compile(r"(?i)(?:the )?(first|second|third|fourth|fifth) (?:one|option|choice)")
_MARKED = re.compile(r"\(?([A-J])[.)] ?(.*)")
_SYNONYMS = {"yes": "true", "no": "false", "true": "yes", "false": "no"}


class OptionTexts:
    """The given options, or else those that the question lists."""

    def __init__(self, choices: tuple[str, ...], question: str) -> None:
        self._question = question[-2000:]
        self.choices = tuple(choices[:26]) or listed_in(question[-4000:])
        if choices and choices[0].startswith(("A. ", "A) ", "(A) ")):
            self.choices = tuple(each.partition(" ")[2] for each in self.choices)
        self.letters = ascii_uppercase[: len(self.choices) or _UNKNOWN_COUNT]

    def listing(self, reference: str) -> str | None:
        """The option that a reference gives: by its text or its value, with or without its mark."""
        plain = plain_maths(reference)
        if marked := _MARKED.fullmatch(plain):
            agrees = not marked[2] or self.named(marked[2]) == marked[1]
            return marked[1] if agrees and marked[1] in self.letters else None
        texts = [plain_maths(each).casefold() for each in self.choices]
        if texts.count(plain.casefold()) == 1:
            return self.letters[texts.index(plain.casefold())]
        return self.named(reference) if len(texts) > 2 and is_value(reference) else None

    def _text(self, letter: str) -> str:
        return self.choices[self.letters.index(letter)]

    def words_of(self, letter: str) -> tuple[str, ...]:
        return _plain_words(self._text(letter))

    def named(self, text: str) -> str | None:
        """The option whose text this is, if it is nothing more."""
        text = text.strip().rstrip(" .").removeprefix("\\ ")
        if not text or not self.choices:
            return None
        if self.choices.count(text) == 1:
            return self.letters[self.choices.index(text)]
        said = _plain_words(text)
        if are_values(self.choices) and is_value(text):
            places = equal_to(text, self.choices, self._question)
            return self.letters[places[0]] if len(places) == 1 else None
        same = [
            letter
            for letter in self.letters
            if said and said == self.words_of(letter) and same_signs(text, self._text(letter))
        ] or self._synonyms(text, said)
        if len(same) > 1:  # options that differ only in signs or symbols
            same = [c for c in same if self._text(c).strip(" .") == text]
        return same[0] if same else None

    def _synonyms(self, text: str, said: tuple[str, ...]) -> list[str]:
        if rank := _RANK.fullmatch(text):
            return list(self.letters[int(words(rank[1])[0]) - 1 :][:1])
        opening = re.match(r"(yes|no|true|false)(?:[,.!;]|$)", text[:6].lower())
        if opening:
            labels = {(opening[1],), (_SYNONYMS[opening[1]],)}
            return [letter for letter in self.letters if self.words_of(letter) in labels]
        amount = sole_quantity(text) if len(said) < 5 else None
        if not amount:
            return []
        options = zip(self.letters, map(sole_quantity, self.choices), strict=True)
        return [letter for letter, other in options if other and same_quantity(amount, other, "")]

    def by_value(self, text: str, stated: bool) -> Key | None:
        """The option whose value a statement gives, or a text works out."""
        if not are_values(self.choices):
            return None
        values = (each.replace("\\$", "$") for each in self.choices if is_value(each))
        are_numbers = all(map(sole_quantity, values))
        reader = Values(stem_of(self._question), symbolic=not are_numbers)
        key = reader.read(text) if stated else reader.search(text)
        if not key or key.text == NO_VALID_ANSWER or not is_value(key.text):
            return None
        letter = self.named(key.text)
        rivals = tuple(filter(None, map(self.named, key.rivals)))
        if letter:
            return Key(letter, rivals)
        if not stated:
            return None
        places = perhaps_meant(key.text, self.choices, self._question)
        return Key(NO_VALID_ANSWER, (*rivals, *(self.letters[place] for place in places)))

    def found_in(self, text: str) -> list[str]:
        """The options whose texts occur, less those that occur only inside a longer one."""
        said = f" {' '.join(words(text))} "
        found = {}
        for letter, phrase in _phrases(self.choices):
            if phrase in said:
                found[letter] = said.index(phrase)
                said = said.replace(phrase, " " + "_" * (len(phrase) - 2) + " ")
        return sorted(found, key=found.__getitem__)


@lru_cache(maxsize=256)
def _phrases(choices: tuple[str, ...]) -> list[tuple[str, str]]:
    # A formula's words are not enough to know it by.
    lettered = zip(ascii_uppercase, choices, strict=False)
    pairs = ((letter, " ".join(_plain_words(text))) for letter, text in lettered if "^" not in text)
    return sorted(((c, f" {text} ") for c, text in pairs if text), key=lambda p: -len(p[1]))


def _plain_words(text: str) -> tuple[str, ...]:
    return words(plain_maths(text) if "\\text" in text else text)
