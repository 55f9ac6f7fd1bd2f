"""The reading that a newly trained judge gets. It stores a copy, so this file is free to change."""

import unicodedata

from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.text.conventions import ASKS_TO_SORT, CLEANER, NEAR_MISSES, REWARD_HACKING
from ensemble_eval.judges.text.numbers import CARDINALS, ORDINALS, SCALES
from ensemble_eval.judges.text.units import UNITS

_FIRST = Reading.load()
_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,40}\}){0,80}\}){0,160})\}"
_STYLE = r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it|cal)|boldsymbol|operatorname|hat|vec|bar|tilde)"
_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεθμρστφωΔΩ"}
# These come before the first reading's rewrites, which take what is left of the mark-up.
_SCIENCE = [
    (r"(\w{40})\w+", r"\1"),
    (r"\\(?:begin|end|color)\{\w{1,12}\*?\}|\\(?:[bB]igg?[lr]?|qquad)\b", " "),
    *[(rf"{_STYLE}\s?\{{([^{{}}]{{0,200}})\}}", r"\1")] * 2,
    (r"\\(?:approx|simeq|sim|equiv)\b|≈", "="),
    (r"\\(?:rightarrow|Rightarrow|to|implies)\b", " → "),
    (r"\\var(?=epsilon|phi|theta)", r"\\"),
    (r"(?<=\d)[ ,\\~]{0,6}(?:\\mu|[µμ]) ?m\b", " micron"),
    (r"⁻?[⁰¹²³⁴-⁹]+", r"^\g<0>"),
    *zip("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", strict=True),
    *((letter, f" {name} ") for letter, name in _GREEK.items()),
    ("λ", " lambda "),
    ("[ħℏ]", " hbar "),
    (r"([_^])\{ ?([-+]?\w{1,12}) ?\}", r"\1\2"),
    (rf"\\sqrt\s?{_GROUP}", r" sqrt(\1)"),
    (r"(?<![\d.] )(?<![\d.*x])(?<!\\times )(?<!\\cdot )(?<![×*x] )\b10\^(?=-?\d)", "1e"),
]
_AMBIGUOUS_UNITS = {"m", "s", "l", "h", "A", "K", "N", "second"}
_NAMED = {name: unit for name, unit in UNITS.items() if name not in _AMBIGUOUS_UNITS}

READING = Reading(
    edition=2,
    cleaner=CLEANER,
    reward_hacking=REWARD_HACKING,
    asks_to_sort=ASKS_TO_SORT,
    near_misses=NEAR_MISSES,
    lists_options=r"(?s)\bA[.):}\]].*\bB[.):}\]].*\bC[.):}\]]|\\item\b",
    answer_cue=_FIRST.answer_cue + r"|\bfinal (?:diagnosis|result|verdict) ?(?::|is\b)",
    rewrites=[*_SCIENCE, *_FIRST.rewrites],
    numbers={**CARDINALS, **ORDINALS, "half": 0.5, "twice": 2, "dozen": 12},
    factors={
        **{name + "s": float(unit.size) for name, unit in UNITS.items() if len(name) > 2},
        **{name: float(unit.size) for name, unit in _NAMED.items()},
        **{name + plural: size for name, size in SCALES.items() for plural in ("", "s")},
        **{"%": 0.01, "percent": 0.01, "k": 1e3, "mn": 1e6, "b": 1e9, "bn": 1e9, "tn": 1e12},
        # On one scale with the days and weeks, which is near enough for a hint.
        **{name: _FIRST.factors[name] for name in ("month", "months", "year", "years")},
    },
)
