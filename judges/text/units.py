"""Units of measure, enough to compare "2 km" with "2,000 metres" and "1 N m" with "1 J".

The table is our own, since Pint takes "cats" and "points" for units.
"""

import math
import re
from collections import Counter
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    dimension: tuple[tuple[str, int], ...]
    """The base units, each with its power."""
    size: Fraction


# Each entry is its spellings, then a size in earlier units, or nothing for a base unit. Names may
# take a plural s. A * takes the SI prefixes. A ? is read only where a unit is expected, since in
# prose it is more often something else.
_TABLE = f"""
*m metre meter; *g gram; *s second sec; *A ampere amp; *K kelvin; *mol mole; month; *B? byte;
°C celsius ℃; °F fahrenheit ℉; $ USD dollar; € EUR euro; £ GBP; ¥ JPY yen; ₹ INR rupee;
*rad radian; dB decibel; ¢ cent = 1/100 $; pence = 1/100 £; yr yrs year = 12 month;
decade = 10 yr; century centuries = 100 yr; micron = 1 µm; Å angstrom = 1e-10 m;
inch inches in? = 0.0254 m; ft foot feet = 12 inch; yd yard = 3 ft; mi mile = 5280 ft;
AU = 149597870700 m; ly? = 9.4607e15 m; pc? parsec = 3.0857e16 m; kpc = 1000 pc; Mpc = 1000 kpc;
kilo = 1 kg; mcg = 1 µg; tonne = 1000 kg; lb lbs = 453.59237 g; oz ounce = 1/16 lb;
amu u? Da? = 1.66054e-24 g; min mins minute = 60 s; h hr hrs hour = 60 min; day = 24 h;
week = 7 day; *L litre liter = 1/1000 m^3; l = 1 L; ml cc = 1 mL; dl = 1 dL;
gal gallon = 3.785411784 L; ha? hectare = 10000 m^2; barn = 1e-28 m^2; kph = 1 km/h;
mph = 1 mi/h; c? = 299792458 m/s; *Hz hertz = 1 s^-1; rpm = 1/60 Hz; *Bq becquerel = 1 Hz;
*Ci? curie = 3.7e10 Bq; *N newton = 1 kg m/s^2; dyn dyne = 1e-5 N; *J joule = 1 N m; *Nm = 1 J;
erg ergs = 1e-7 J; *eV electronvolt = 1.602176634e-19 J; *cal calorie = 4.184 J; *W watt = 1 J/s;
hp horsepower = 745.7 W; *Wh Whr = 1 W h; *Pa pascal = 1 N/m^2; *bar = 100000 Pa;
atm atmosphere = 101325 Pa; psi = 6894.757 Pa; mmHg torr = 133.322 Pa; *C? coulomb = 1 A s;
*V volt = 1 W/A; *Ω ohm = 1 V/A; *S? siemens = 1 A/V; *F? farad = 1 C/V; *Wb weber = 1 V s;
*T? tesla = 1 Wb/m^2; *G? gauss Gs? = 1e-4 T; *H? henry = 1 Wb/A; *M? molar = 1 mol/L;
*Gy? Sv? = 1 J/kg; °? deg? degree? = {math.pi / 180} rad
"""
_PREFIXES = (
    "f femto -15, p pico -12, n nano -9, µ micro -6, μ micro -6, u micro -6, m milli -3, "
    "c centi -2, d deci -1, h hecto 2, k kilo 3, M mega 6, G giga 9, T tera 12"
)
_WORDS_IN_PROSE = frozenset(["pm", "us", "Ms", "hm", "um", "ds", "dm", "pH", "Mm", "MM", "Gs"])
_FACTOR = re.compile(
    r"\s*+(?:(?P<below>/|per\b)|[*.()]|-(?=[^\W\d_])|(?P<raised>sq\b\.?|square\b|cubic\b)"
    r"|(?P<name>°[CF]?|[$€£¥₹℃℉]|[^\W\d_]++)"
    r"(?: ?\^ ?[{(]? ?(?P<power>[-+]?\d) ?[})]?|(?P<glued>-?[1-4])\b| (?P<word>squared|cubed))?)"
)
_POWERS = {"sq": 2, "sq.": 2, "square": 2, "squared": 2, "cubic": 3, "cubed": 3}


def _named(word: str, units: dict[str, Unit]) -> Unit | None:
    """Short symbols are case-sensitive, as mW is not MW."""
    if word in units or len(word) < 4:
        return units.get(word)
    return units.get(word.lower()) or units.get(word.lower().removesuffix("s"))


def _product(text: str, units: dict[str, Unit]) -> Unit | None:
    """As people write it, everything after a slash is below the line: J/mol K."""
    powers: Counter[str] = Counter()
    size, sign, raised, end = Fraction(1), 1, 1, 0
    while factor := _FACTOR.match(text, end):
        end = factor.end()
        sign = -1 if factor["below"] else sign
        if not factor["name"]:
            raised = _POWERS.get(factor["raised"], 1)
            continue
        if not (found := _named(factor["name"], units)):
            return None
        power = sign * int(
            factor["power"] or factor["glued"] or _POWERS.get(factor["word"], raised)
        )
        size, raised = size * found.size**power, 1
        powers.update({base: power * each for base, each in found.dimension})
    dimension = tuple(sorted(each for each in powers.items() if each[1]))
    return Unit(dimension, size) if end == len(text) and powers else None


def _all_units() -> tuple[dict[str, Unit], dict[str, Unit]]:
    prefixes = [each.split() for each in _PREFIXES.split(",")]
    units: dict[str, Unit] = {}
    doubtful = set(_WORDS_IN_PROSE)
    for entry in _TABLE.split(";"):
        spellings, _, definition = entry.strip().partition(" = ")
        size, _, meaning = definition.partition(" ")
        names = [each.strip("*?") for each in spellings.split()]
        base = _product(meaning, units) or Unit(((names[0], 1),), Fraction(1))
        base = Unit(base.dimension, base.size * Fraction(size or 1))
        units |= dict.fromkeys(names, base)
        doubtful |= {each.strip("*?") for each in spellings.split() if each.endswith("?")}
        for symbol, prefix, power in prefixes if spellings.startswith("*") else ():
            for name in (symbol + names[0], *(prefix + each for each in names[1:])):
                units.setdefault(name, Unit(base.dimension, base.size * Fraction(10) ** int(power)))
    return units, {name: each for name, each in units.items() if name not in doubtful}


_EVERY_UNIT, UNITS = _all_units()


def unit(word: str) -> Unit | None:
    """The unit that a word after a number in prose names."""
    return _named(word, UNITS) or (compound(word) if "/" in word or word[1:-1].count("^") else None)


@lru_cache(maxsize=1024)
def compound(text: str) -> Unit | None:
    """The unit that the whole text spells, such as ``kg m^{-3}`` or ``miles per hour``."""
    return _product(text.strip(), _EVERY_UNIT) if len(text) < 60 else None
