"""Answers that are compared as they stand: times, brackets, code, chemicals and sorted lists."""

import ast
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from ensemble_eval.judges.rules.clocks import is_clock, same_clock
from ensemble_eval.judges.rules.key import Key
from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.rules.prose import sentences, without_markup
from ensemble_eval.judges.rules.structures import is_signs, same_grid, same_signs_alone
from ensemble_eval.judges.text.characters import has_any
from ensemble_eval.judges.text.conventions import ASKS_TO_SORT
from ensemble_eval.judges.text.grids import sole_grid

_LONGEST = 600
_BRACKETS = re.compile(r"[()\[\]{}<>][()\[\]{}<> ,]*+")
_STRING = r"""(?:'(?:[^'\\\n]|\\[nt\\'"])*+'|"(?:[^"\\\n]|\\[nt\\'"])*+")"""
_LITERAL_TOKEN = re.compile(rf"{_STRING}|\b(?:true|false|null)\b")
_LITERAL = re.compile(
    rf"(?:{_STRING}|(?:-?\d++(?:\.\d++)?|[Tt]rue|[Ff]alse|None|null)\b|[\[\](){{}},:\s])++"
)
_JSON_WORDS = {"true": "True", "false": "False", "null": "None"}
_CODE = re.compile(r"\w\(\)|\.\w+\(|```|\b(?:def|assert|print|[Pp]ython|returns?|outputs?|JSON)\b")
_ASKS_FOR_A_LIST = re.compile(r"(?i)\b(?:list|array)\b|\w\(.*\[")
_CALL = re.compile(r"\.\w+\(|print\(")
_ELEMENT = (
    "A[cglrstu]|B[aeikr]?|C[adefelmorsu]?|Dy|E[rsu]|F[emr]?|G[ade]|H[efgo]?|I[nr]?|Kr?|L[aiu]"
    "|M[gno]|N[abdeiop]?|Os?|P[abdmortu]?|R[abehnu]|S[bceimnr]?|T[abcehilm]|U|V|W|Xe|Yb?|Z[nr]"
)
_COMPOUND = re.compile(
    rf"(?:(?:{_ELEMENT})\d{{0,3}}|[(\[]|[)\]]\d{{0,2}}|\*\d?){{1,30}}+(?:\^?\d?[-+])?"
)
_CHEMISTRY = re.compile(
    r"(?i)\b(?:formulae?|symbol|compounds?|molecul\w+|ions?|gas|products?|chemi\w+|element|\w*oxide"
    r"|acid|salt|react\w*)\b"
)
_THREE_SMALL_LETTERS = re.compile(r"(?<![</])[a-z]{3}")
_ASKS_TO_SORT = re.compile(ASKS_TO_SORT)
_SORT_SIGNS = ("sort", "arrange", "order", "ical", "revers", "rank", "scending", "est ", "from ")
_ITEM = re.compile(r"-?\d+(?:\.\d+)?|[^\W\d_]+(?:['&.][^\W\d_]+)*")
_BULLET = re.compile(r"(?m)^ *(?:[-*•]|\d\d?[.)]) +")
_LINES_OF_A_LIST = re.compile(
    rf"{_BULLET.pattern}.{{1,40}}$(?:\n+ *(?:[-*•]|\d\d?[.)]) +.{{1,40}}$)++"
)
_JOINING = frozenset(["and", "then", "finally", "followed", "by", "the"])


class Form(NamedTuple):
    fits: Callable[[str, str], object]
    """Whether a reference has this form, given the question."""
    same: Callable[[str, str, str], bool | None]
    """The verdict on what was said, given a reference and the question."""


class Verbatim:
    """Reads a statement whole, since its signs, case and order may be the answer."""

    def read(self, statement: str) -> Key | None:
        text = statement.removeprefix("**").removesuffix(".").removesuffix("**").strip("`. ")
        return Key(text) if text else None

    def search(self, text: str) -> Key | None:
        text = re.sub(r"```\w*", "", text[-2 * _LONGEST :]).strip()
        if len(text) < 200 or "." not in text[:-1]:
            return self.read(text)
        return Key(without_markup(sentences(text)[-1]), (text,), loose=True)


class Listed(Verbatim):
    """Reads an order, which may be a list with a line for each item."""

    def search(self, text: str) -> Key | None:
        for found in deque(_LINES_OF_A_LIST.finditer(text[-4 * _LONGEST :]), 1):
            listed = ", ".join(_BULLET.sub("", without_markup(found[0])).strip().splitlines())
            # Where the text comes back to its items, the list was only a step on the way.
            if set(_items(listed)).isdisjoint(_items(found.string[found.end() :])):
                return Key(listed)
        return super().search(text)


def _same_brackets(said: str, reference: str, question: str) -> bool | None:
    runs = [re.sub("[ ,]", "", run) for run in _BRACKETS.findall(said.replace("\\", ""))]
    wanted = re.sub("[ ,]", "", reference)
    if len(runs) != 1:
        return None
    # The whole sequence, with the question's brackets before it, may or may not be accepted.
    is_longer = runs[0] != wanted and runs[0].endswith(wanted)
    return (
        None
        if is_longer and runs[0][: -len(wanted)] in question.replace(" ", "")
        else (runs[0] == wanted)
    )


def _literal(text: str) -> tuple[object] | None:
    """The value of a Python or JSON literal. Nothing else gets as far as the parser."""
    if len(text) > _LONGEST or not _LITERAL.fullmatch(text):
        return None
    try:
        python = _LITERAL_TOKEN.sub(lambda found: _JSON_WORDS.get(found[0], found[0]), text)
        return (ast.literal_eval(python.strip()),)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None


def _is_literal(reference: str, question: str) -> object:
    if reference[0] in "[{(" and re.search(r"""['"]|[a-z]{3}|\d: """, reference):
        return _literal(reference)
    if reference[0] in "'\"[":
        return _CODE.search(question) and _literal(reference)
    is_output = reference.isalpha() and "(" in question and _CALL.search(question)
    return is_output and reference.lower() not in ("true", "false", "yes", "no", "none", "error")


def printed_answer(reference: str, question: str) -> str:
    """The answer in ``['84']``, a list of references that was saved as text, or else ""."""
    found = reference.startswith(("['", '["')) and _literal(reference)
    if not found or not isinstance(listed := found[0], list) or len(listed) != 1:
        return ""
    return "" if _CODE.search(question) or _ASKS_FOR_A_LIST.search(question) else str(listed[0])


def _same_literal(said: str, reference: str, question: str) -> bool | None:
    (wanted,) = _literal(reference) or (reference,)
    said = said.rpartition("==")[2].strip()
    tail = re.split(r"\b(?:is|be|returns?|prints?|gives|outputs?|to)\b:?\s", said)[-1]
    readings = (said, *re.findall("`([^`]+)", said)[-1:], tail.strip("`* "))
    if found := next(filter(None, map(_literal, readings)), None):
        if found[0] == wanted:  # but True is not 1
            return sorted(repr(found[0])) == sorted(repr(wanted)) or None
        may_be_an_alias = isinstance(wanted, list) and str(found[0]) in wanted
        if may_be_an_alias and not _CODE.search(question):
            return None
        return None if str(found[0]) == str(wanted) else False
    if not isinstance(wanted, str):
        return None
    return wanted in readings or (False if " " not in readings[-1] else None)


def _chemical(text: str) -> str:
    text = plain_maths(unicodedata.normalize("NFKC", text))
    return re.sub(r"[{}^]| ?_ ?|\((?:aq|[gls])\)", "", re.sub(r"\} (?=[A-Z_(])", "}", text))


def _is_compound(reference: str, question: str) -> object:
    if len(reference) > 60 or (reference[0] not in "$\\([" and not reference[0].isupper()):
        return False
    if "\\" not in reference and _THREE_SMALL_LETTERS.search(reference):
        return False
    formula = _chemical(reference).replace(" ", "")
    if not _COMPOUND.fullmatch(formula) or re.search("I{2}|frac", reference):
        return False
    has_counts = re.search(r"[A-Za-z)]\d", formula) and len(re.findall("[A-Z]", formula)) > 1
    return (has_counts or "formula" in question or "symbol" in question) and _CHEMISTRY.search(
        question
    )


def _same_compound(said: str, reference: str, question: str) -> bool | None:
    said, wanted = _chemical(said), _chemical(reference).replace(" ", "")
    if _COMPOUND.fullmatch(joined := said.replace(" ", "")):
        said = joined
    tokens = [each.strip(".,;:!\"'*") for each in re.split(r"\s+|/", said)]
    tokens = [each[1:-1] if re.fullmatch(r"\(\w+\)", each) else each for each in tokens]
    given = {
        each
        for each in tokens
        if _COMPOUND.fullmatch(each)
        and (each == tokens[-1] or not re.fullmatch("[A-Z][a-z]?", each))
    } | ({wanted} & set(tokens[1:]))
    given -= set(re.findall(r"\w+", question)) - {wanted}
    if re.fullmatch("[A-Z][a-z]?", said):  # a symbol, if only of no element
        return said == wanted
    if not given and tokens[-1].lower() == wanted.lower() and not tokens[-1].islower():
        return False
    if not given:  # h2so4 can be nothing else, but co may be cobalt
        return (tokens[-1] == wanted.lower() and any(map(str.isdigit, wanted))) or None
    if len(given) > 1 or re.search(r"\bnot\b|n't\b", said):
        return None
    (ours,) = given
    return ours == wanted or (None if _atoms(ours) == _atoms(wanted) else False)


def _atoms(formula: str) -> Counter[str]:
    """CH3COOH and C2H4O2 have the same atoms, and may or may not be one compound."""
    for _ in range(3):
        formula = re.sub(r"[(\[](\w{1,40})[)\]](\d?)", lambda m: m[1] * int(m[2] or 1), formula)
    atoms: Counter[str] = Counter()
    for element, count in re.findall(r"([A-Z][a-z]?|[-+])(\d{0,3})", formula):
        atoms[element] += int(count or 1)
    return atoms


def _items(text: str) -> list[str]:
    text = re.sub(r"(?m)(?:^|(?<=[,;] ))\d\d?[.)] |(?<=\d),(?=\d{3}\b)", "", text.casefold())
    found = (each for each in _ITEM.findall(text) if each not in _JOINING)
    return [f"{float(each):.15g}" if each[-1].isdecimal() else each for each in found]


def _is_sorted_list(reference: str, question: str) -> object:
    if (" " not in reference and "," not in reference) or re.search(r"[\\/^=(+]", reference):
        return False
    if not has_any(question.lower(), _SORT_SIGNS) or not _ASKS_TO_SORT.search(question):
        return False
    items = _items(reference)
    if len(items) < (2 if "," in reference else 3):
        return False
    # Items that the question does not give are in order only if that is what it ends by asking.
    asks = reference.count(",") > 1 and _ASKS_TO_SORT.search(sentences(question)[-1])
    return asks or set(_items(question)) >= set(items)


def _same_order(said: str, reference: str, question: str) -> bool | None:
    wanted = _items(reference)
    said = plain_maths(said) if "\\" in said else said
    ours = _items(re.split(r":\s", said)[-1])
    if ("<" in said and ">" in reference) or (">" in said and "<" in reference):
        ours.reverse()
    places = [index for index, each in enumerate(ours) if each in wanted]
    if not places:
        return None
    run = ours[places[0] : places[-1] + 1]
    if sorted(run) != sorted(wanted):
        return False if set(run) <= set(wanted) and len(run) == len(ours) < len(wanted) else None
    # "From smallest to largest they are ..." may be right, the other way round.
    if run != wanted:
        return None if places[0] and run == wanted[::-1] and _ASKS_TO_SORT.search(said) else False
    return (places[-1] == len(ours) - 1 and (not places[0] or "," not in said[:12])) or None


FORMS = {
    "brackets": Form(lambda text, _: _BRACKETS.fullmatch(text) and text != "{}", _same_brackets),
    "clock": Form(is_clock, same_clock),
    "literal": Form(_is_literal, _same_literal),
    "grid": Form(lambda text, _: sole_grid(text), same_grid),
    "signs": Form(is_signs, same_signs_alone),
    "compound": Form(_is_compound, _same_compound),
    "sorted": Form(_is_sorted_list, _same_order),
}
