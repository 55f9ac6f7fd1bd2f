"""Numbers in any script, read without knowing the language around them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ensemble_eval.judges.text.languages import affirmed, is_foreign, script

_HAN_DIGITS = "零〇一二两兩三四五六七八九"
_PLACES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_PLACES |= {"십": 10, "백": 100, "천": 1000, "만": 10**4, "억": 10**8}
_PLACE = f"[{''.join(_PLACES)}]"
# The first that matches counts. Most of Europe has the long scale, whose billion is 10**12.
_SCALES = {
    r"tril(?:lion(?:s|e[nr]?)|l[oó]n(?:es)?|joen|jon(?:er)?)\b": 10**18,
    r"bil(?:lion(?:s|e[nr]?)\b|l[oó]n(?:es)?\b|j(?:oe|oo|o)n|ion\w|l?ió|i[ãõ])\w*": 10**12,
    r"trillion|trilh[ãõ]|trilyon|triliun|триллион|трлн": 10**12,
    r"billion|bilh[ãõ]|mill?i?[ij][aá]rd|mil[iy]ar\b|mil mil(?:l[oó]n|h[õo]es|ions)"
    r"|mrd|mld|миллиард|млрд|مليار": 10**9,
    r"mill?i?[ij]o[aeo]?n|mill?ió|milijun|mill[oó]n|milh[ãõ]|milyon|mio\b|mln|миллион|млн|juta"
    r"|triệu|مليون|ล้าน": 10**6,
    r"thousand|tausend|mille\b|mila?\b|tisíc|tysi|тыс|ribu|nghìn|ألف|آلاف|हज़?ार|พัน": 10**3,
    r"lakh|लाख|লাখ|แสน": 10**5,
    r"crore|करोड|কোটি": 10**7,
}
_FRACTION_OR_PERSON = r"[a-z]{5,12}(?:stel|ths?\b|ième|[eé]sim|är|aire|ari[oa])"
_SCALE = re.compile(
    rf" ?(?!{_FRACTION_OR_PERSON})(?:" + "|".join(f"({words})" for words in _SCALES) + ")",
    re.IGNORECASE,
)
_LONG_SCALE = {"billion": 10**12, "trillion": 10**18}
_FIGURE = re.compile(
    r"(?P<minus>(?<![\da-zA-Z)%][ ])(?<![\da-zA-Z)%-])[-−]|[负負]|マイナス)?"
    rf"(?:(?P<placed>(?:\d{{1,9}}(?:\.\d{{1,6}})?{_PLACE}{{1,2}}){{1,4}}\d{{0,4}}"
    rf"|[{_HAN_DIGITS}十][{_HAN_DIGITS}十百千万萬亿億]{{0,15}})"
    r"|(?<![\d/])(?P<top>\d{1,3})/(?P<bottom>\d{1,3})(?![\d/])"
    r"|(?P<digits>\d{1,3}(?:[ ']\d{3}(?!\d)){1,6}(?:[.,]\d{1,15})?|\d{1,30}(?:[.,]\d{1,30}){0,8}))"
)
# With a point for decimals, and with a comma. In India large numbers have groups of two digits.
_CUSTOMS = (
    (re.compile(r"(?:\d+|[^0]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d+)?"), str.maketrans("", "", ",")),
    (re.compile(r"(?:\d+|[^0]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"), str.maketrans(",", ".", ".")),
)
_SEPARATORS = str.maketrans("٫٬\xa0\u202f", ".,  ")
_OR = re.compile(
    r"\D{0,12}(?:\b(?:or|oder|o|ou|eller|tai|nebo|lub|albo|sau|vagy|veya|atau|hoặc|au|или|або|ή|أو"
    r"|یا|או)\b|या|或者?|[还還]是|または|か|또는|หรือ)\W{0,3}"
)
_DIGIT = re.compile(r"\d")
_NEXT_WORD = re.compile(r" ?([^\W\d]{1,4})")
_LARGE_SCALES = [10.0**power for power in (-6, -3, 3, 4, 5, 6, 7, 8, 9, 12)]
_TWO_TO_TWELVE = (
    "zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "twee drie vier vijf zes zeven acht negen tien elf twaalf",
    "deux trois quatre cinq six sept huit neuf dix onze douze",
    "dos tres cuatro cinco seis siete ocho nueve diez once doce",
    "dois três quatro cinco seis sete oito nove dez onze doze",
    "due tre quattro cinque sei sette otto nove dieci undici dodici",
    "dwa trzy cztery pięć sześć siedem osiem dziewięć dziesięć jedenaście dwanaście",
    "dva tři čtyři pět šest sedm osm devět deset jedenáct dvanáct",
    "два три четыре пять шесть семь восемь девять десять одиннадцать двенадцать",
)
_SPELLED = {
    word: float(value) for row in _TWO_TO_TWELVE for value, word in enumerate(row.split(), 2)
}
_ROUNDING = 0.005


class Figure(NamedTuple):
    values: tuple[float, ...]
    """What it may stand for: 1.250 is a little over one, or over a thousand."""
    start: int
    end: int

    def is_among(self, others: Iterable["Figure"], scales: Iterable[float] = (1,)) -> bool:
        """Whether another has its value, if this one is multiplied by one of the scales."""
        ours = [value * scale for scale in scales for value in self.values]
        return any(_agree(a, b) for other in others for b in other.values for a in ours)


def figures(text: str) -> list[Figure]:
    """The numbers that are written in digits or in Chinese characters, in order."""
    text = text.translate(_SEPARATORS)
    return [figure for found in _FIGURE.finditer(text) for figure in _read(found)]


def spelled(text: str) -> list[Figure]:
    """Small numbers in words. Some are other words in another language, so they prove little."""
    words = re.finditer(r"\w+", text.lower())
    return [Figure((_SPELLED[word[0]],), *word.span()) for word in words if word[0] in _SPELLED]


def offered(text: str, question: str, wanted: list[Figure]) -> list[Figure]:
    """The numbers that may be a result: none that it denies, or only repeats from the question."""
    given = {value for each in figures(question) + spelled(question) for value in each.values}
    said = figures(text := affirmed(text))
    new = [each for each in said if each.is_among(wanted) or given.isdisjoint(each.values)]
    # Chinese has numerals inside ordinary words, so beside digits they are seldom a result.
    likely = [
        each for each in new if _DIGIT.search(text, each.start, each.end) or each.is_among(wanted)
    ]
    return likely or new


def wavers(text: str) -> bool:
    """Whether it ends by offering one number or another."""
    *_, first, second = [None, None, *figures(text)]
    if not (first and second) or first.is_among([second]):
        return False
    return bool(_OR.fullmatch(text, first.end, second.start))


def may_be_scaled(text: str, question: str, wanted: list[Figure]) -> bool:
    """Whether a number would be right if the unknown word after it meant, say, millions."""
    return any(
        (word := _NEXT_WORD.match(text, each.end))
        and word[1] not in question
        and each.is_among(wanted, _LARGE_SCALES)
        for each in figures(text)
    )


def character_value(text: str) -> float:
    """The value of a number that has characters for its places, as 三百二十 and 7만5천 have."""
    total = section = digit = 0.0
    for piece in re.findall(r"[\d.]+|.", text):
        place = _PLACES.get(piece, 0)
        if piece in _HAN_DIGITS:
            digit = digit * 10 + (2 if piece in "两兩" else unicodedata.numeric(piece))
        elif not place:
            digit = float(piece)
        elif place < 10**4:
            section, digit = section + (digit or 1) * place, 0
        else:
            total, section, digit = total + (section + digit) * place, 0, 0
    return total + section + digit


def _read(found: re.Match[str]) -> Iterator[Figure]:
    text, (start, end) = found.string, found.span()
    if found["placed"]:
        # On its own, the character for one is mostly an article or a part of a word.
        values = [character_value(found["placed"])] * (found["placed"] != "一" or len(text) < 4)
    elif found["top"]:
        values = [int(found["top"]) / (int(found["bottom"]) or math.inf)]
    else:
        digits = re.sub("[ ']", "", found["digits"])
        values = [
            float(digits.translate(plain)) for form, plain in _CUSTOMS if form.fullmatch(digits)
        ]
        if not values:  # a date, or a list
            for part in re.finditer(r"\d+", found[0]):
                yield Figure((float(part[0]),), start + part.start(), start + part.end())
    if scale := _SCALE.match(text, end):
        factor = _factor(scale, values)
        values, end = [value * factor for value in values], scale.end()
    elif text.startswith(("%", " %"), end):
        values += [value / 100 for value in values]
    if values:
        sign = -1 if found["minus"] else 1
        yield Figure(tuple(dict.fromkeys(sign * value for value in values)), start, end)


def _factor(scale: re.Match[str], values: list[float]) -> int:
    """Below two, German and French spell their billion as English does."""
    factor, text = list(_SCALES.values())[(scale.lastindex or 1) - 1], scale.string
    if min(values, default=0) < 2 and is_foreign(text) and script(text) == "LATIN":
        return _LONG_SCALE.get(scale[0].strip().lower(), factor)
    return factor


def _agree(a: float, b: float) -> bool:
    """Equal, or equal once the one with more decimals is rounded."""
    if math.isclose(a, b, rel_tol=1e-12):
        return True
    is_near = math.isclose(a, b, rel_tol=_ROUNDING) and not (a.is_integer() or b.is_integer())
    return is_near and any(round(a, n) == b or round(b, n) == a for n in range(1, 7))
