"""Names that are nearly the same, and so name different things."""

from ensemble_eval.judges.rules.words import STOP_WORDS, word_set, words
from ensemble_eval.judges.text.numbers import roman_value

Words = tuple[str, ...]

# Within a line, no two words can be true of one thing.
_CLASSES = """
red blue green yellow black white brown orange purple pink grey
monday tuesday wednesday thursday friday saturday sunday
january february march april may june july august september october november december
north south east west
northern southern eastern western
mother father son daughter brother sister uncle aunt niece nephew husband wife cousin grandmother \
grandfather grandson granddaughter
mercury venus earth mars jupiter saturn uranus neptune
solid liquid gas
spring summer autumn winter
left right
upper lower
on off
open closed
odd even
male female
jr sr
hot cold
day night
empty full
indoor outdoor
increase decrease unchanged
positive negative
acute chronic
anterior posterior
superior inferior
"""
_CLASS_OF = {
    form: index
    for index, line in enumerate(_CLASSES.splitlines())
    for word in words(line)
    for form in (word, word.removesuffix("e").removesuffix("ed") if len(word) > 3 else word)
}
_MAKES_ANOTHER = word_set(
    "vice deputy grand great step half anti non assistant semi ex lieutenant associate sub"
)
_MAKES_ANOTHER_PLACE = word_set("new north south east west northern equatorial")
_NUMERALS = frozenset(
    tens + units
    for tens in ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx")
    for units in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
)


def terms(text: str, question: str) -> Words:
    """``words``, with the numeral of Louis XIV in figures, unless numerals are the point."""
    found = words(text)
    if _NUMERALS.isdisjoint(found) or "oman numeral" in question:
        return found

    def in_figures(index: int, word: str) -> str:
        following = found[index + 1 : index + 2]
        closes = index and (not following or following[0] in STOP_WORDS)
        is_numeral = word in _NUMERALS and (closes or (len(word) > 1 and word != "xi"))
        return str((is_numeral and roman_value(word.upper())) or word)

    return tuple(in_figures(*each) for each in enumerate(found))


def exclude_each_other(first: str, second: str) -> bool:
    """Two colours, two weekdays, two numbers and the like."""
    same_class = _CLASS_OF.get(first, -1) == _CLASS_OF.get(second, -2)
    if first.replace("hyper", "hypo", 1) == second.replace("hyper", "hypo", 1):
        return first != second
    return first[:5] != second[:5] and (same_class or (first.isdigit() and second.isdigit()))


def is_another(ours: Words, theirs: Words, said: str, question: str) -> bool:
    """Whether a name differs from the reference in the one word that tells the two apart."""
    if len(ours) == len(theirs):
        return _swaps_a_word(ours, theirs)
    return (
        _has_a_qualifier(ours, theirs, said, question)
        or _has_other_initials(ours, theirs)
        or _is_a_relative(ours, theirs)
        or _adds_a_middle_name(ours, theirs, said)
    )


def _swaps_a_word(ours: Words, theirs: Words) -> bool:
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    if len(differing) != 1:
        return False
    letters = all(len(word) == 1 for word in differing[0]) and ours[0] == theirs[0]
    return letters or exclude_each_other(*differing[0])


def _has_a_qualifier(ours: Words, theirs: Words, said: str, question: str) -> bool:
    """A part of a place answers "where", but West Virginia is not Virginia."""
    short, long = sorted((ours, theirs), key=len)
    extra = long[-len(short) - 1] if long[-len(short) :] == short else ""
    if not extra or len(long) > len(short) + 2 or extra in words(question[-600:]):
        return False
    is_a_place = extra in _MAKES_ANOTHER_PLACE and "where" not in question.lower()
    is_a_title = extra in ("great", "grand") and not said[1:].islower()
    return (extra in _MAKES_ANOTHER and not is_a_title) or (is_a_place and said.istitle())


def _has_other_initials(ours: Words, theirs: Words) -> bool:
    if min(len(ours), len(theirs)) < 3 or (ours[0], ours[-1]) != (theirs[0], theirs[-1]):
        return False
    return all(len(word) == 1 for word in ours[1:-1] + theirs[1:-1])


def _is_a_relative(ours: Words, theirs: Words) -> bool:
    """Martin Luther King Jr. is not Martin Luther, nor is a father-in-law a father."""
    short, long = sorted((ours, theirs), key=len)
    is_a_junior = len(theirs) > 1 and ours[len(theirs) + 1 :] == ("jr",)
    return long[:-2] == short and (is_a_junior or long[-2:] == ("in", "law"))


def _adds_a_middle_name(ours: Words, theirs: Words, said: str) -> bool:
    """A reference may give a name in full, but a word that it lacks makes John Quincy Adams."""
    adds_a_name = len(ours) == 3 and theirs == (ours[0], ours[2]) and len(ours[1]) > 2
    return adds_a_name and said.istitle() and len(said.split()) == 3
