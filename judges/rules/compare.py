"""Does an extracted answer match the references?"""

import re
from dataclasses import replace
from functools import lru_cache

from ensemble_eval.judges.answer_types import answer_type
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.foreign import with_decimal_points
from ensemble_eval.judges.rules.forms import FORMS, printed_answer
from ensemble_eval.judges.rules.key import NO_VALID_ANSWER
from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.rules.logic import any_of
from ensemble_eval.judges.rules.maths import same_figures, same_maths
from ensemble_eval.judges.rules.option_lists import listed_in
from ensemble_eval.judges.rules.option_texts import OptionTexts
from ensemble_eval.judges.rules.options import Options
from ensemble_eval.judges.rules.phrases import same_phrase
from ensemble_eval.judges.rules.statements import boxes, statements
from ensemble_eval.judges.rules.words import same_signs, words
from ensemble_eval.judges.text.characters import has_any, tidy
from ensemble_eval.judges.text.conventions import NEAR_MISSES
from ensemble_eval.judges.text.languages import is_foreign

OPTIONS, VALUES = ("multiple_choice", "several_options"), ("numeric", "math")

_LONGEST = 2000
_LONGEST_WRAPPED = 200
_CONCLUDED = re.compile(r"\\boxed|\n#### |[Ff]inal [Aa]nswer(?: is|\W{0,2}:)|^The answer is ")
_INSIDE = re.compile(
    r"\$?\\text(?:bf)?\{([^{}\\$]+)\}\$?\.?"
    r"|\$(?:\\mathrm\{)?((?:[A-H] ?){1,6})\}?\$|(-?[\d.]+) ?[.。]"
    r"|The [a-z ]{3,50} is (-?\d[\d.,/]*?)\.?"
)
_DECIMAL_COMMA = re.compile(r"-?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+),\d\d?(?: ?[^\d,]{1,12})?")
_WRAPPED = re.compile(r"\\text|,(?<=\d,)\d|\.(?<=\d \.)|。(?<=\d。)")
_WRAPPED_START = re.compile(r"""\$[A-H\\]|The |\[['"]""")
_LETTER = re.compile(r"\(?[A-Ja-j]\)?")
_SEVERAL = re.compile(r"\W{0,2}[A-J](?:(?:\W{0,4}|\W{1,2}and )[A-J]){1,9}\W{0,2}")
_YES_OR_NO = re.compile(r"\W{0,3}(yes|no)(?:[,.!;:*]|$| [-—–])", re.I)


def matches(extracted: str, item: Item) -> bool | None:
    """True or False where the rules can tell, and None where they cannot."""
    item = as_compared(item)
    return matches_as(reading_type(item), tidy(extracted), item)


def as_compared(item: Item) -> Item:
    """The item with each reference cut to its final answer, and without its wrapping."""
    if item.choices or not _any_is_wrapped(item.references[:5]):
        return item
    references = []
    for text in item.references:
        text = printed_answer(text, item.question) or text
        if _concludes(text) and (found := statements(text := tidy(text))):
            text = "; ".join(boxes(text)) or found[0].text.removesuffix(".") or text
        if inside := _INSIDE.fullmatch(text.strip()):
            text = inside[1] or inside[3] or inside[4] or inside[2].replace(" ", "")
        if _DECIMAL_COMMA.fullmatch(text) and is_foreign(item.question):
            text = with_decimal_points(text)
        references.append(text)
    return replace(item, references=tuple(references))


def with_listed_options(item: Item) -> Item | None:
    """The item as multiple choice, if its one reference is an option that its question lists."""
    if item.choices or len(item.references) != 1:
        return None
    options, reference = listed_in(item.question[-4000:]), item.references[0]
    if len(options) < 2 or _LETTER.fullmatch(reference):
        return None
    if not (letter := OptionTexts(options, item.question).listing(reference)):
        return None
    return replace(item, references=(letter,), choices=options, answer_type="multiple_choice")


def _concludes(reference: str) -> bool:
    return has_any(reference, ("boxed", "####", "nswer")) and bool(_CONCLUDED.search(reference))


@lru_cache(maxsize=1024)
def _any_is_wrapped(references: tuple[str, ...]) -> bool:
    return any(map(_is_wrapped, references))


def _is_wrapped(reference: str) -> bool:
    if len(reference) < _LONGEST_WRAPPED and (
        _WRAPPED_START.match(reference) or _WRAPPED.search(reference)
    ):
        return True
    return _concludes(reference)


def reading_type(item: Item) -> str:
    """The answer type, or a finer one: ``several_options`` or one of the ``FORMS``."""
    return _reading_type(item.references, item.question[-4000:], item.choices, item.answer_type)


@lru_cache(maxsize=4096)  # a question is the same for every model and every judge
def _reading_type(
    references: tuple[str, ...], question: str, choices: tuple[str, ...], stated: str
) -> str:
    item = Item("", references, question, choices, answer_type=stated)
    kind = answer_type(item)
    if kind != "multiple_choice" and not stated and _is_a_listed_letter(item):
        return "multiple_choice"
    reference = item.references[0].strip() if item.references else ""
    if kind == "multiple_choice" or (kind == "category" and item.choices):
        several = _SEVERAL.fullmatch(reference) and reference not in item.choices
        return "several_options" if several else "multiple_choice"
    if reference and len(reference) < _LONGEST and not reference.isdigit():
        question = item.question[-_LONGEST:]
        for name, form in FORMS.items():
            if form.fits(reference, question):
                return name
        if kind in VALUES and NEAR_MISSES.codes.whole(reference, question):
            return "short_answer"  # version 3.10 is not 3.1, and in hexadecimal 1e2 is not 100
    return kind


def _is_a_listed_letter(item: Item) -> bool:
    is_a_letter = len(item.references) == 1 and _LETTER.fullmatch(item.references[0])
    return bool(is_a_letter and len(listed_in(item.question)) > 2)


def matches_as(kind: str, said: str, item: Item, presume: bool = True) -> bool | None:
    """``matches``, for tidy text and a ``reading_type`` that is already known.

    With ``presume``, a short name that is unlike every reference is wrong, though it might be an
    alias.
    """
    references = item.references
    if not any(map(str.strip, references)):
        return None
    if not said or said == NO_VALID_ANSWER:
        # Where the reference itself says "either ... or", so may a right answer.
        may_waver = kind in ("short_answer", "long_form") and " or " in references[0]
        return None if said and may_waver else False
    if len(said) > _LONGEST:
        return None
    if said in references and kind not in OPTIONS:
        return True
    if kind != "short_answer":
        references = tuple(text for each in references if (text := tidy(each[:_LONGEST])))
    question = item.question[-_LONGEST:]
    if kind in OPTIONS:
        options = Options(item.choices, item.question, several=kind == "several_options")
        return _same_option(said, references, options)
    if kind in VALUES:
        return any_of(same_maths(said, each, question) for each in references)
    if form := FORMS.get(kind):
        if " or " in said and " or " not in references[0]:
            return None
        return any_of(
            form.same(said, each, question)
            if form.fits(each, question)
            else same_phrase(said, (each,), question, False) or None
            for each in references[:50]
        )
    if kind == "long_form":
        return any_of(_same_explanation(said, each, item.question) for each in references)
    return same_phrase(said, references, item.question, presume)


def _same_option(said: str, references: tuple[str, ...], options: Options) -> bool | None:
    wanted = [options.reference(each) for each in references]
    key = options.read(said)
    if not key or not any(wanted):
        return True if words(said) in map(words, references) else None
    if key.doubtful:
        return None if any(each in wanted for each in (key.text, *key.rivals)) else False
    # Several letters, one a reference, are either alternatives or a set to be given whole.
    return key.text in wanted or key.text == ", ".join(sorted(filter(None, wanted)))


def _same_explanation(said: str, reference: str, question: str) -> bool | None:
    """Rules can see only a copy, a yes against a no, or figures given with next to no words."""
    if words(said[:40])[:2] == words(reference[:40])[:2] and words(said) == words(reference):
        return same_signs(said, reference) or None
    ours, theirs = _YES_OR_NO.match(plain_maths(said[:40])), _YES_OR_NO.match(reference)
    if ours and theirs:
        is_all = " " not in ours.string and reference.count(" ") < 6  # "Yes, it is possible."
        return ours[1].lower() == theirs[1].lower() and (is_all or None)
    if len(said) > 100 or len(re.findall(r"(?<!\\)\b[a-z]{3}", said)) > 4:
        return None
    return same_figures(plain_maths(said), plain_maths(reference), question)
