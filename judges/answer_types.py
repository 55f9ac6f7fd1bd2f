"""The kind of answer that a question calls for, which decides how answers are compared."""

import re
from functools import lru_cache

from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.text.units import compound

ANSWER_TYPES = ("multiple_choice", "category", "numeric", "math", "short_answer", "long_form")

_SPELLINGS = {
    "multiple_choice": "mc mcq mcqa choice multichoice option options letter alphabetoption",
    "category": "categorical categoricallabel class classification label bool boolean yesno "
    "truefalse binary",
    "numeric": "number numerical num int integer float decimal",
    "math": "maths mathematics latex expression symbolic equation",
    "short_answer": "short shorttext span extractive factoid entity qa exactmatch",
    "long_form": "long longanswer longtext freeform freetext open openended essay",
}
_BY_SPELLING = {
    spelling: kind
    for kind, spellings in _SPELLINGS.items()
    for spelling in (kind.replace("_", ""), *spellings.split())
}

# A reference of more words than this is an explanation rather than a name or a value.
_SHORT_WORDS = 12
_SHORT_CHARACTERS = 600

_LETTERS = re.compile(r"\(?[A-J]\)?\.?(?:(?:, ?|,? and )\(?[A-J]\)?){0,9}|\([a-j]\)")
_MAY_BE_LETTERS = re.compile(r"[a-j]|A?B?C?D?E?F?G?H?")
_LISTED_OPTIONS = re.compile(r"(?:^|\s)\(?[Aa][.):]\s.{1,600}?\s\(?[Bb][.):]\s", re.DOTALL)
_ASKS_FOR_A_LETTER = re.compile(
    r"\b(?:(?:what|which|the) letter|symbol|vitamin|note|key|numeral|grade)\b", re.I
)
_LABEL = re.compile(
    r"(?:yes|no|true|false|maybe|positive|negative|neutral|entailment|contradiction"
    r"|(?:in)?valid)\.?"
)
_NUMBER = re.compile(
    r"(?:(?i:about|around|approximately|roughly) |[~≈] ?)?[-+−]?(?:\\?\$|US\$|[€£¥₹])? ?[-−]?"
    r"(?:\d+(?:,\d\d\d)*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?(?: ?\\?%| ?°[CF]?)?"
    # Units and counted things, but not "24 May", "2 pi" or "12 Angry Men".
    r"(?: (?!(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)|(?:pi|or|and|[ap]m|bc|ad)\b)"
    r"(?:[a-z]{2,}|[gmsJKLNVW]|[kmMG]?[A-ZΩ][azm]?(?:·m)?)(?:/[a-zL]+)?){0,2}"
    r"(?: per \w+(?: [a-z]+)?)?\.?"
)
_MONEY = re.compile(
    r"-?(?:US\$|[$€£¥₹]|(?:USD|EUR|GBP|JPY|INR) ?)\d[\d,.]*"
    r" ?(?i:[kmbt]|[mbt]n|mm|\w+illion|thousand)?"
    r"|\d[\d,.]* (?:\w+illion|thousand) (?:USD|EUR|GBP|JPY|INR)"
)
_VALUES = re.compile(
    r"(?:\([a-z1]\) )?-?[\d./]++(?: ?[^\W\d_][\w/^-]{0,7}+| ?%)?"
    r"(?:(?:[,;]|,? and|,? or|(?= \())(?: \(\w{1,3}\))?"
    r" -?[\d./]++(?: ?[^\W\d_][\w/^-]{0,7}+| ?%)?)++"
)
_MEASURE = re.compile(r"-?[\d.,]++(?:[eE][-+]?\d+| ?[x×*] ?10\^?[-⁻]?[\d⁰¹²³⁴-⁹]++)? ?(.{1,30})")
_YES_OR_NO_AND_WHY = re.compile(r"(?:Yes|No)[,.] \S+ [a-z]\S* \S+")
_YEAR = re.compile(r"1\d{3}|20\d\d")
_ASKS_FOR_AN_AMOUNT = re.compile(
    r"\bhow (?:many|much|long|far)\b|\b(?:compute|calculate|find|total|sum)\b|[=^\\$]", re.I
)
_ASKS_FOR_A_DATE = re.compile(r"\b(?:when|years?|date)\b", re.I)
_FUNCTIONS = re.compile(r"\b(?:sqrt|pi|(?:arc)?(?:sin|cos|tan)h?|log|ln|exp|inf|or|and)\b")
_WORD = re.compile(r"[^\W\d_]{3}")
_LATEX = re.compile(r"\\[a-zA-Z{!,]|\$[^$]+\$|[\^_]\{|[√π∞≤≥±∪∈①-⑨]")
_OPERATION = re.compile(
    r"[=<>^*]|[\w)] ?\+ ?[\w(]|^-? ?[\d(\[{].*[/,(]|^-?\d*[a-z]$|\w\(\w|\d[a-z] ?-"
    r"|\b[a-z] ?[-/] ?\d|\d!$| - \d*[a-z]\b|\|\S.*\||^\d+_\d+$|^\d+:\d(?::\d+)*$"
)
_RATIO = re.compile(r"\d{1,9} ?: ?\d{1,9}")
_DATED = r"(?i)\b(?:1[5-9]|20)\d\d\b|\d(?:st|nd|rd|th)\b|\b(?:bc|ad|bce|[ap]m)\b"
_SPAN_OR_DATE = re.compile(r"\d+ ?[-–] ?\d+|\d+[-/.]\d+[-/.]\d+|\d{3}0s|\d{4}/\d\d(?:\d\d)?")


@lru_cache(maxsize=256)
def normalise_answer_type(text: str) -> str | None:
    """The answer type that a spelling such as ``Multiple choice`` or ``mcq`` means, if any."""
    return _BY_SPELLING.get(re.sub(r"[^a-z]", "", text.lower()))


def answer_type(item: Item) -> str:
    """The item's stated type, or else one inferred from all but its response."""
    stated = normalise_answer_type(item.answer_type) if item.answer_type else None
    if stated:
        return stated
    if item.choices:
        return "multiple_choice"
    may_be_letters = len(item.references) == 1 and _MAY_BE_LETTERS.fullmatch(item.references[0])
    if may_be_letters and may_be_letters[0] and _LISTED_OPTIONS.search(item.question[-4000:]):
        return "multiple_choice"
    shapes = set()
    for reference in item.references:
        shape = _shape(reference.strip()[: _SHORT_CHARACTERS + 1])
        if _RATIO.fullmatch(reference) and re.search("ratio|odds", item.question):
            shape = "math"
        if shape == "short_answer":  # lists of aliases run to hundreds, so stop early
            return shape
        shapes.add(shape)
    shapes.discard("")
    question = item.question[-4000:]
    if shapes == {"letter"}:
        about_a_letter = _ASKS_FOR_A_LETTER.search(question)
        if about_a_letter and not _LISTED_OPTIONS.search(question):
            return "short_answer"
        return "multiple_choice"
    if shapes == {"category"}:
        return "category"
    if shapes == {"long_form"}:
        return "long_form"
    if not shapes or not shapes <= {"numeric", "year", "math"}:
        return "short_answer"
    if "math" in shapes:
        return "math"
    is_date = "year" in shapes and len(question) < 250 and _ASKS_FOR_A_DATE.search(question)
    return "short_answer" if is_date and not _ASKS_FOR_AN_AMOUNT.search(question) else "numeric"


@lru_cache(maxsize=4096)
def _shape(reference: str) -> str:
    if not reference:
        return ""
    if len(reference) > _SHORT_CHARACTERS or _YES_OR_NO_AND_WHY.match(reference):
        return "long_form"
    if _LETTERS.fullmatch(reference):
        return "letter"
    if _LABEL.fullmatch(reference.lower()):
        return "category"
    if _NUMBER.fullmatch(reference) or _MONEY.fullmatch(reference):
        return "year" if _YEAR.fullmatch(reference) else "numeric"
    # Neither the 1970s nor 5 pm is a measurement.
    measure = not reference.endswith(("0s", "pm")) and _MEASURE.fullmatch(reference)
    if measure and compound(measure[1].replace("²", "^2").replace("³", "^3")):
        return "numeric"
    if _VALUES.fullmatch(reference) and not re.search(_DATED, reference):
        return "math"
    prose = sum(word.strip(".,;:").isalpha() and len(word) > 2 for word in reference.split())
    if _LATEX.search(reference) and prose <= _SHORT_WORDS // 2:
        return "math"
    if len(reference.split()) > _SHORT_WORDS and prose > _SHORT_WORDS // 2:
        return "long_form"
    wordless = not _WORD.search(_FUNCTIONS.sub("", reference))
    if wordless and _OPERATION.search(reference) and not _SPAN_OR_DATE.fullmatch(reference):
        return "math"
    return "short_answer"
