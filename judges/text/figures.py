"""Numbers in any script, read without knowing the language around them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ensemble_eval.judges.text.languages import DENIAL_AFTER, DENIAL_BEFORE

_HAN_DIGITS = "零〇一二两兩三四五六七八九"
_PLACES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_PLACES |= {"십": 10, "백": 100, "천": 1000, "만": 10**4, "억": 10**8}
_PLACE = f"[{''.join(_PLACES)}]"
_SCALES = {
    r"thousand|tausend|mille|mila?\b|tisíc|tysi|тыс|ribu|nghìn|ألف|آلاف|हज़?ार|พัน": 10**3,
    r"lakh|लाख|লাখ|แสน": 10**5,
    r"billion|mill?[ij]ard|mrd|mld|миллиард|млрд|مليار": 10**9,
    r"mill?[ij][oóa]|mill[oó]|milh[ãõ]|milyon|mio\b|mln|миллион|млн|juta|triệu|مليون|ล้าน": 10**6,
    r"crore|करोड|কোটি": 10**7,
}
_SCALE = re.compile(" ?(?:" + "|".join(f"({words})" for words in _SCALES) + ")", re.IGNORECASE)
_FIGURE = re.compile(
    r"(?P<minus>(?<![\da-zA-Z)%][ ])(?<![\da-zA-Z)%-])[-−]|[负負]|マイナス)?"
    rf"(?:(?P<placed>(?:\d{{1,9}}(?:\.\d{{1,6}})?{_PLACE}{{1,2}}){{1,4}}\d{{0,4}}"
    rf"|[{_HAN_DIGITS}十][{_HAN_DIGITS}十百千万萬亿億]{{0,15}})"
    r"|(?<![\d/])(?P<top>\d{1,3})/(?P<bottom>\d{1,3})(?![\d/])"
    r"|(?P<digits>\d{1,3}(?:[ ']\d{3}(?!\d)){1,6}(?:[.,]\d{1,15})?|\d{1,30}(?:[.,]\d{1,30}){0,8}))"
)
# With a point for decimals, and with a comma. In India the groups of a large number have two digits.
_CUSTOMS = (
    (re.compile(r"(?:\d+|[^0]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d+)?"), str.maketrans("", "", ",")),
    (re.compile(r"(?:\d+|[^0]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"), str.maketrans(",", ".", ".")),
)
_SEPARATORS = str.maketrans("٫٬\xa0\u202f", ".,  ")
_DENIED_BEFORE = re.compile(rf"(?:{DENIAL_BEFORE})(?<!\bno)[ $€£¥*]{{0,3}}$", re.IGNORECASE)
_DENIED_AFTER = re.compile(rf"\w{{0,2}} ?(?:{DENIAL_AFTER})")
_ROUNDING = 0.005


class Figure(NamedTuple):
    values: tuple[float, ...]
    """What it may stand for: 1.250 is a little over one, or over a thousand."""
    start: int
    end: int
    denied: bool = False

    def is_among(self, others: Iterable["Figure"], scales: Iterable[float] = (1,)) -> bool:
        """Whether another has its value, if this one is multiplied by one of the scales."""
        ours = [value * scale for scale in scales for value in self.values]
        return any(_agree(a, b) for other in others for b in other.values for a in ours)


def figures(text: str) -> list[Figure]:
    """The numbers that are written in digits or in Chinese characters, in order."""
    text = text.translate(_SEPARATORS)
    return [figure for found in _FIGURE.finditer(text) for figure in _read(found)]


def candidates(said: list[Figure], question: str, wanted: list[Figure]) -> list[Figure]:
    """Those that may be a result: not denied, nor taken from the question unless it is wanted."""
    given = figures(question)
    return [
        each for each in said if not each.denied and (each.is_among(wanted) or not each.is_among(given))
    ]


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
        values = [float(digits.translate(plain)) for form, plain in _CUSTOMS if form.fullmatch(digits)]
        if not values:  # a date, or a list
            for part in re.finditer(r"\d+", found[0]):
                yield Figure((float(part[0]),), start + part.start(), start + part.end())
    if scale := _SCALE.match(text, end):
        factor = list(_SCALES.values())[(scale.lastindex or 1) - 1]
        values, end = [value * factor for value in values], scale.end()
    elif text.startswith(("%", " %"), end):
        values += [value / 100 for value in values]
    if values:
        sign = -1 if found["minus"] else 1
        denied = _DENIED_BEFORE.search(text, max(0, start - 12), start) or _DENIED_AFTER.match(text, end)
        yield Figure(tuple(dict.fromkeys(sign * value for value in values)), start, end, bool(denied))


def _agree(a: float, b: float) -> bool:
    """Equal, or equal once the one with more decimals is rounded."""
    if math.isclose(a, b, rel_tol=1e-12):
        return True
    is_near = math.isclose(a, b, rel_tol=_ROUNDING) and not (a.is_integer() or b.is_integer())
    return is_near and any(round(a, n) == b or round(b, n) == a for n in range(1, 7))
