"""Numbers in prose, with their scale, unit and precision, and when two of them agree."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from ensemble_eval.judges.text.numbers import NUMBER_WORDS, SCALES, SPELLED_NUMBER, spelled_value
from ensemble_eval.judges.text.units import Unit, unit

_DIGITS = (
    r"(?P<whole>\d{1,3}(?:,\d{3}){1,20}(?!\d)|\d{1,2}(?:,\d\d){1,4},\d{3}(?!\d)"
    r"|\d{1,3}(?: \d{3}){1,6}(?![\d/])|\d{1,300}+|(?=\.\d))"
    r"(?:\.(?P<decimals>\d{1,60}+)|(?:(?: and)? (?P<top>\d{1,9}))?/(?P<bottom>\d{1,30}+)(?!\.\d))?"
    r"(?:(?:[eE]| ?(?:[x×*·]|\\times|\\cdot) ?10\^[{(]?)(?P<power>[-+]?\d{1,3}+)[})]?)?"
)
_FORM = (
    r"(?<![\w.])(?<![a-z]\^)(?<![a-z]\^[-{])(?<![a-z]\^\{-)"  # nor a unit's power
    r"(?P<minus>(?<![)%] )(?<!\d )(?<![-)%])[-–]|[Nn]egative |(?<!\d )[Mm]inus )?"
    r"(?:US)?(?P<currency>(?:[$€£¥₹]|USD|EUR|GBP|JPY|INR) ?)?"
    r"(?P<inner_minus>(?<=[$€£¥₹])-)?(?:NUMBER)(?!\d)"
    r"(?:st\b|nd\b|rd\b|th\b)?"
    r"(?P<scale> ?(?i:thousand|million|billion|trillion|[bmt]n)s?\b"
    r"|(?:k|MM|[KMBm]|(?(currency)[Tb]|(?!)))\b)?"
    r"(?P<percent> ?%| ?per ?cent(?:age points?)?\b)?"
    r"(?P<basis> ?bps?\b| basis points?)?"
    r"(?=(?P<after>(?:[ -]?(?:degrees? )?(?P<unit>° ?[CF]\b|¢"
    r"|[^\W\d_][^\s\d,.;:()*!?\"$^]{0,20}(?:\^\{?-?\d\}?)?))?))"
)
_NUMERAL = re.compile(r"(?=[-–$€£¥₹.\dNnMmUEGJI])" + _FORM.replace("NUMBER", _DIGITS))
_ANY_NUMBER = re.compile(
    r"(?<![\w.])(?=[-–$€£¥₹.\dNnMmUGJIZzOoTtFfSsEeAa])"
    + _FORM.replace("NUMBER", rf"{_DIGITS}|(?P<spelled>(?i:{SPELLED_NUMBER}))")
)
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mm": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SHORT_SCALES |= {"t": 10**12, "tn": 10**12}
_APPROXIMATELY = re.compile(r"(?:about|around|approx\w*\.?|roughly|nearly|almost|[~≈]) ?$", re.I)
_ASKS_TO_ROUND = re.compile(r"\b(?:nearest|round(?:ed)? (?:to|your)|approximately|roughly)\b", re.I)
_ASKED_UNIT = re.compile(r"\b(?:[Ii]n|[Hh]ow many) (?:USD |\$ ?)?([^\s,.?)]+)")
_BOUND = re.compile(
    r"\b(?:(?:more|less|fewer|greater|larger|smaller) than|at (?:least|most)|over|under|above|below"
    r"|up to|multiples? of|divisible|except|not|between|powers? of)\b|[<>≤≥±]",
    re.I,
)
_BASIS_POINTS = "bp"
_COUNTED = frozenset(["$", "€", "£", "¥", "₹", "month"])
_TO_KELVIN: dict[object, tuple[float, float]] = {
    (("K", 1),): (0, 1),
    (("°C", 1),): (273.15, 1),
    (("°F", 1),): (459.67, 5 / 9),
}
_LETTERS = re.compile(r"[a-z]+")
_FRACTION_GLYPHS = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4", "⅛": "1/8"}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number as it was written: 1.28 billion has ``value`` 1.28 and ``step`` 0.01."""

    value: Fraction
    step: Fraction
    """The place of the last digit. It is 0 for a fraction, which is exact."""
    scale: int
    percent: bool
    unit: Unit | None
    approximate: bool
    noun: str
    """The word that follows."""
    start: int
    end: int


def plain_digits(text: str) -> str:
    """The text with fraction glyphs and superscripts spelled in ASCII."""
    if text.isascii():
        return text
    text = re.sub(r" ?([½⅓⅔¼¾⅛])", lambda glyph: " " + _FRACTION_GLYPHS[glyph[1]], text)
    return re.sub(r"[⁰¹²³⁴-⁹⁻]+", lambda up: f"^{{{up[0].translate(_SUPERSCRIPTS)}}}", text)


def numerals(text: str) -> list[re.Match[str]]:
    """Where the text has numbers, in digits or in words. Cheaper than reading their values."""
    spelled = not NUMBER_WORDS.isdisjoint(_LETTERS.findall(text.lower()))
    return list((_ANY_NUMBER if spelled else _NUMERAL).finditer(text))


def quantities(text: str) -> list[Quantity]:
    """Every number in the text."""
    return [each for each in map(quantity, numerals(text)) if each]


@lru_cache(maxsize=4096)
def sole_quantity(text: str) -> Quantity | None:
    """The number, if the text is one number with at most a few harmless words around it."""
    if len(text) > 320:
        return None
    if text.isascii() and text.isdigit():
        return Quantity(Fraction(int(text)), Fraction(1), 1, False, None, False, "", 0, len(text))
    text = plain_digits(text)
    found = numerals(text)
    only = quantity(found[0]) if len(found) == 1 else None
    if not only:
        return None
    before, after = text[: only.start], text[only.end :]
    if only.unit or only.noun.startswith("unit"):
        after = re.sub(r"^ ?\S+", "", after)
    elif re.match(r"[^\W\d_]| ?(?:pi|sqrt|[a-z])\b(?! \w)|!.|\|| ?- ?(?:[a-z]\b|\()", after):
        return None  # 3x, 2 pi
    around = f"{before} {after}"
    if re.search(
        r"[\\^√π+*=\d]|-\s*$|\b(?:sqrt|log|ln|sin|cos|tan)\b|\w\( |(?<!\w)/", around.strip()
    ):
        return None
    return None if _BOUND.search(around) or before.endswith(("/", "-", "- ")) else only


def same_quantity(said: Quantity, reference: Quantity, question: str) -> bool | None:
    """Whether the two agree, once scales, units and rounding are allowed for."""
    if said.percent != reference.percent:  # elsewhere, bp may be base pairs and bps a bit rate
        said, reference = _in_percent(said), _in_percent(reference)
    plain = said.scale == reference.scale == 1 and not (
        said.unit or said.percent or reference.percent
    )
    if plain and not _is_physical(reference):
        return _agree(said, Fraction(1), reference, question)
    if said.unit and reference.unit and said.unit.dimension != reference.unit.dimension:
        return _same_temperature(said, reference)
    asked = [word for word in _ASKED_UNIT.findall(question[-400:]) if said.unit or said.scale > 1]
    factor = Fraction(said.scale, reference.scale)
    factors = [factor]
    if said.percent and not reference.percent:
        factors.append(factor / 100)
    elif reference.percent and not said.percent:
        factors.append(factor * 100)
    if said.unit and reference.unit:
        factors = [factor * said.unit.size / reference.unit.size]
    elif said.unit:
        wanted = [
            each for each in map(unit, asked) if each and each.dimension == said.unit.dimension
        ]
        factors += [factor * said.unit.size / each.size for each in wanted]
        if len(wanted) == 1 and wanted[0] != said.unit and said.value == reference.value:
            return None  # the right figure, but in another unit than the one asked for
    if reference.scale == 1:
        scales = (SCALES.get(word.lower().removesuffix("s")) for word in asked)
        factors += [factor / scale for scale in scales if scale]
    outcomes = {_agree(said, each, reference, question) for each in factors}
    if True in outcomes:
        return True
    # A table "in millions" often leaves the scale out on one side.
    is_in_full = said.unit and reference.unit and reference.scale > 1
    if (said.scale == 1) != (reference.scale == 1) and (
        said.value == reference.value or not is_in_full
    ):
        guesses = (factor * Fraction(1000) ** power for power in (-3, -2, -1, 1, 2, 3))
        if any(_agree(said, each, reference, question) for each in guesses):
            return None
    # So does a unit's prefix: 7750 may be 7.75 km.
    if (_is_physical(said) or _is_physical(reference)) and not (said.unit and reference.unit):
        ratio = abs(reference.value / said.value) if said.value and len(factors) == 1 else 0
        power = round(math.log10(ratio.numerator) - math.log10(ratio.denominator)) if ratio else 0
        if power and _agree(said, Fraction(10) ** power, reference, question):
            return None
    return None if None in outcomes else False


def _in_percent(number: Quantity) -> Quantity:
    if number.noun != _BASIS_POINTS:
        return number
    return replace(number, value=number.value / 100, step=number.step / 100, percent=True)


def _is_physical(number: Quantity) -> bool:
    return number.unit is not None and _COUNTED.isdisjoint(dict(number.unit.dimension))


def _same_temperature(said: Quantity, reference: Quantity) -> bool | None:
    """Only temperatures convert across dimensions. Elsewhere the same figure shows a wrong unit."""
    kelvins = [
        (each.value * each.unit.size + scale[0]) * scale[1]
        for each in (said, reference)
        if each.unit and (scale := _TO_KELVIN.get(each.unit.dimension))
    ]
    if said.value * said.scale == reference.value * reference.scale:
        return False
    if len(kelvins) < 2:
        return None
    gap = abs(kelvins[0] - kelvins[1])
    return True if gap <= max(said.step, reference.step) / 2 + 0.15 else None if gap < 2 else False


def _agree(said: Quantity, factor: Fraction, reference: Quantity, question: str) -> bool | None:
    """Whether ``said``, converted by ``factor``, is the reference or differs only by rounding."""
    value, target = said.value * factor, reference.value
    if value == target:
        return True
    gap = abs(value - target)
    if gap * 2 > abs(target):
        return False
    error = float(gap / abs(target))
    # A whole number with no unit is a count, and exact. Any other reference may be rounded.
    estimated = reference.percent or reference.approximate or max(said.scale, reference.scale) > 1
    measured = estimated or reference.step not in (0, 1)
    physical = _is_physical(reference) or _is_physical(said)
    scientific = reference.step > 1 or 0 < reference.step < Fraction(1, 10**4)
    asked_to_round = _ASKS_TO_ROUND.search(question[-400:])
    if gap * 2 <= reference.step:  # the reference is what was said, rounded
        if measured:
            # 27.0 may be a count that a table has stored as a decimal.
            is_whole = target.denominator == 1 and reference.step == Fraction(1, 10)
            counted = not (physical or estimated) and (
                is_whole or (said.step == 1 and value > 10**7)
            )
            two_figures = abs(target) >= 10 * reference.step
            close = error <= 0.02 or two_figures or reference.approximate
            return True if close and not counted else None
        if _is_physical(reference) and error <= 0.05:
            return error <= 0.005 or None
        return None if asked_to_round or (reference.unit and error <= 0.01) else False
    step = said.step * factor
    if said.approximate and said.step == 1:  # "about 17,200" is given to the nearest hundred
        step *= 10 ** (len(str(said.value)) - len(str(said.value).rstrip("0")))
    may_round = measured or said.percent or reference.unit or target.denominator > 1
    if gap * 2 <= step and may_round and error <= 0.08:  # what was said is the reference, rounded
        if said.step == 1 and not (said.approximate or said.percent or said.scale > 1):
            return None if error <= (0.03 if physical else 0.005) else False
        return (
            True
            if error <= (0.02 if said.approximate or physical or scientific else 0.0055)
            else None
        )
    # People differ on a figure that rounding along the way has put slightly out.
    if (physical and (measured or said.step != 1 or factor != 1)) or scientific:
        return None if error <= 0.03 else False  # constants may have been rounded too
    is_loose = estimated or (measured and (asked_to_round or said.step != reference.step))
    return None if is_loose and error <= (0.03 if reference.approximate else 0.005) else False


def quantity(found: re.Match[str]) -> Quantity | None:
    """The value of one of the ``numerals``, unless it divides by zero."""
    step = Fraction(1)
    if found["whole"] is None:
        value = spelled_value(found["spelled"].lower())
        step = Fraction(value.denominator == 1)
    else:
        decimals = found["decimals"] or ""
        step = Fraction(1, 10 ** len(decimals))
        value = Fraction(int(re.sub("[, ]", "", found["whole"]) + decimals), step.denominator)
        if found["bottom"]:
            if not (bottom := int(found["bottom"])):
                return None
            value = value + Fraction(int(found["top"]), bottom) if found["top"] else value / bottom
            step = Fraction(0)
        if found["power"]:
            power = Fraction(10) ** int(found["power"])
            value, step = value * power, step * power
    suffix, noun = (found["scale"] or "").strip(), found["unit"] or ""
    if suffix in ("m", "K") and not found["currency"]:  # metres and kelvins
        suffix, noun = "", suffix
    suffix = suffix.lower().removesuffix("s")
    currency = (found["currency"] or "").strip()
    return Quantity(
        value=-value if found["minus"] or found["inner_minus"] else value,
        step=step,
        scale=SCALES.get(suffix) or _SHORT_SCALES.get(suffix, 1),
        percent=bool(found["percent"]),
        unit=unit(currency or noun.replace(" ", "")),
        approximate=bool(
            _APPROXIMATELY.search(found.string, max(0, found.start() - 15), found.start())
        ),
        noun=_BASIS_POINTS if found["basis"] else noun,
        start=found.start(),
        end=found.end(),
    )
