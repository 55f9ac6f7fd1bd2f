"""One spelling for maths, whether it came as LaTeX, as Unicode or as plain text."""

import re
import unicodedata
from functools import lru_cache

from ensemble_eval.judges.rules.quantities import plain_digits

_SYMBOLS = {
    "×·⋅∙": "*", "÷": "/", "–—−": "-", "π": r"\pi ", "√": r"\sqrt ", "∛": r"\sqrt[3]",
    "∞": r"\infty ", "≤⩽": "<=", "≥⩾": ">=", "≠": r"\ne ", "±": r"\pm ", "∓": r"\mp ",
    "∪": r"\cup ", "∩": r"\cap ", "∈": r"\in ", "∅": r"\emptyset ", "≡": r"\equiv ",
    "ℝ": r"\R ", "ℤ": r"\Z ", "ℕ": r"\N ", "⌊": r"\lfloor ", "⌋": r"\rfloor ", "⌈": r"\lceil ",
    "⌉": r"\rceil ", "⟨": "(", "⟩": ")", "∀": " for all ", "…": r"\dots ", "∖": r"\setminus ",
    "∠": r"\angle ", "~": " ", "、": ",", "º": "°", "ħℏ": r"\hbar ", "ℓ": "l", "µ": r"\mu ",
    "ϵ": r"\epsilon ", "ϕ": r"\phi ", "\u2126": r"\Omega ", "\u212b": "Å", "≃≅": "≈", "′": "'",
}  # fmt: skip
_LETTERS = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθκλμνξρστφχψω"
}
_LETTERS |= {letter: _LETTERS[letter.lower()].title() for letter in "ΓΔΘΛΣΦΨΩ"}
GREEK = frozenset(_LETTERS.values())
_SYMBOLS |= {letter: f"\\{name} " for letter, name in _LETTERS.items()}
_CHARACTERS = {ord(old): new for olds, new in _SYMBOLS.items() for old in olds}
_CHARACTERS |= {0x2460 + index: f"{index + 1}," for index in range(9)}  # circled numbers
_COMMANDS = {
    "left right big Big bigg Bigg bigl bigr Bigl Bigr displaystyle textstyle limits rm bf": "",
    "biggl biggr Biggl Biggr small large Large scriptsize it vec overrightarrow": "",
    "quad qquad enspace thinspace": " ",
    "dfrac tfrac cfrac": r"\frac",
    "dbinom tbinom": r"\binom",
    "cdot times ast": "*",
    "div": "/",
    "le leq leqslant": "<=",
    "ge geq geqslant": ">=",
    "lt": "<",
    "gt": ">",
    "neq": r"\ne",
    "approx simeq cong sim": "≈",
    "varnothing": r"\emptyset",
    "vert lvert rvert mid": "|",
    "langle": "(",
    "rangle": ")",
    "lbrace": r"\{",
    "rbrace": r"\}",
    "ldots cdots": r"\dots",
    "degree": "°",
    "land wedge": " and ",
    "lor vee": " or ",
    "forall": " for all ",
    "backslash": r"\setminus",
    "varphi": r"\phi",
    "varepsilon": r"\epsilon",
    "vartheta": r"\theta",
    "ell": " l",
    "AA": "Å",
    "prime": "'",
    "overline": r"\bar",
    "tg": r"\tan",
    "colon": ":",
}
_RENAMED = {name: new for names, new in _COMMANDS.items() for name in names.split()}
_COMMAND = re.compile(
    r"\\\\|\\([a-zA-Z]++)|\\[,;:! ()\[\]]"
    r"|\\?\$(?!\d[\d,.]*+(?: [a-z]{2}|$|(?:[kKMBTbm]|[mbt]n)\b))|\\(?=[%$])"
)
_WRAPPER = re.compile(
    r"\\(?:text(?:bf|it|rm|normal|sf|tt)?|math(?:rm|bf|it|sf|cal)|mbox|operatorname|boxed|fbox"
    r"|boldsymbol|bm|ce|unit|vec)"
    r" ?\{((?:[^{}]|\{[^{}]*+\})*+)\}"
)
_SYSTEM = re.compile(r"\\begin\{(?:cases|align\w*\*?|gathered)\}(.*)\\end\{[acg][^r]\w+\*?\}")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)(?:\{,\}|,\\! ?|\\,)(?=\d{3})", ""),
        (r"\^ ?(?:\{ ?\\circ ?\}|\\circ)", "°"),
        (r"\\mathbb ?\{?([RZNQC])\}?", r"\\\1 "),
        (r"\\(left|right)\.", ""),
        (r"\.(?<!\.\.)(?=[\])])", ""),
        (r"<sup>([^<]{1,40})</sup>", r"^{\1}"),
        (r"<sub>([^<]{1,40})</sub>", r"_{\1}"),
        (r"(?<=\d)\^\{? ?(?:\\\w+\{)?(?:st|nd|rd|th)\b\}*", ""),
        (r"(?<=[\w)])\*\*(?=[\w(-])", "^"),
        (r"_ ?\\(?:text|mathrm) ?(?=\{)", "_"),
        (r"\\(?:overset\{\\circ\}|mathring) ?\{?(?:\\\w+\{A\}|A)\}?", "Å"),
        (r"\^ ?(?:\{\\prime\}|\\prime)", "'"),
        (r"\\langle ?(\\?[A-Za-z]+) ?(?:\\right)?\\rangle", r"\\bar{\1}"),
        (r"(?<=\d)\\[dt]?frac ?(\d)(\d)", r"\\frac{\1}{\2}"),
        (r"\\lg\b", r"\\log_{10}"),
        (r"(?<=\d) ?\\[dt]?frac\{(\d)\}\{(\d\d?)\}(?= ?\\?%)", r" \1/\2"),
        (r"\\(?:mathbf|hat|vec|boldsymbol) ?\{([ijk])\}(?![_^])", r" \\hat{\1}"),
        (r"\\(?:[hv]space|phantom|color)\{[^{}]*\}", " "),
        (r"(?<![A-Za-z])C_\{?(\d+|2?n)\}?\^\{?(\d+|[kn])\}?", r"\\binom{\1}{\2}"),
    ]
]


@lru_cache(maxsize=4096)
def plain_maths(text: str) -> str:
    """The maths without its delimiters, sizing, spacing and wrappers such as ``\\text``."""
    if not text.isascii() or "~" in text:
        text = re.sub("[₀-₉]+", lambda low: f"_{{{unicodedata.normalize('NFKC', low[0])}}}", text)
        text = plain_digits(text).translate(_CHARACTERS)
    text = text.replace("np.", "")
    if re.search(r"[\\$<{]|\*\*", text):
        if "begin{" not in text:  # doubled by one escaping too many
            text = re.sub(r"\\\\(?=[a-zA-Z]{2}|[{}()\[\]])", r"\\", text)
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        text = _SYSTEM.sub(_as_list, text)
        for _ in range(3):
            text = _WRAPPER.sub(r" \1 ", text)
        if text.count("$") - text.count("\\$") > 1:
            text = re.sub(r"(?<!\\)\$", "", text)
        text = _COMMAND.sub(_renamed, text).replace("**", "")
    return " ".join(text.replace("...", r"\dots ").split()).lstrip("`").rstrip(" .,;`")


def _renamed(command: re.Match[str]) -> str:
    if command[1]:
        return _RENAMED.get(command[1], command[0])
    if command[0] == "\\\\":
        return command[0]
    return " " if command[0][-1] in ",;: " else ""


def _as_list(system: re.Match[str]) -> str:
    """Equations stacked behind a brace, as a list."""
    return re.sub(r",? ?\\\\", ", ", system[1].replace("&", ""))
