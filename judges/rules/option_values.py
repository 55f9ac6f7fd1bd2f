"""Options that are numbers or formulas, which a response may give in place of their letters."""

from collections.abc import Sequence
from functools import lru_cache

from ensemble_eval.judges.answer_types import answer_type
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.rules.maths import same_maths
from ensemble_eval.judges.rules.quantities import sole_quantity

_LONGEST = 200
_NEAR = 0.1


@lru_cache(maxsize=256)
def are_values(options: tuple[str, ...]) -> bool:
    """Whether most are. One may be "none of these"."""
    return 2 * sum(map(is_value, options)) > len(options)


@lru_cache(maxsize=4096)
def is_value(text: str) -> bool:
    if not 0 < len(text) < _LONGEST or (text[:4].isalpha() and len(text) > 1 and "\\" not in text):
        return False
    plain = plain_maths(text)
    return bool(sole_quantity(plain)) or answer_type(Item("", (plain,))) in ("numeric", "math")


def equal_to(said: str, options: Sequence[str], question: str) -> list[int]:
    """The places of the options with that value. One that is equal goes before one rounded."""
    plain = plain_maths(said)
    if same := [place for place, each in enumerate(options) if plain_maths(each) == plain]:
        return same
    places = [place for place, each in enumerate(options) if is_value(each)]
    same = [place for place in places if same_maths(said, options[place], question)]
    if len(same) > 1 and (ours := sole_quantity(plain)):
        theirs = {place: sole_quantity(plain_maths(options[place])) for place in same}
        return [place for place, each in theirs.items() if each and each.value == ours.value]
    return same


def perhaps_meant(said: str, options: Sequence[str], question: str) -> list[int]:
    """The places of the options that a value equal to none may stand for.

    It may be near one, or be its rank, or mean the option "none of these".
    """
    ours = sole_quantity(plain_maths(said))

    def may_be(place: int, option: str) -> bool:
        if not is_value(option) or same_maths(said, option, question) is not False:
            return True
        if not ours or not (theirs := sole_quantity(plain_maths(option))):
            return False
        is_near = abs(theirs.value - ours.value) < _NEAR * abs(ours.value)
        return is_near or ours.value == place + 1 or theirs.unit != ours.unit

    return [place for place, each in enumerate(options) if may_be(place, each)]
