"""One spelling for characters that differ only in how they were typed."""

import re
from collections.abc import Iterable

_HEAD, _TAIL = 50_000, 250_000

_ODD_CHARACTER = re.compile(r"[\x08\t\f\r\xa0\u2000-\u200b\u202f\u3000\ufeff’‘“”−！-～]")
_PLAIN_CHARACTERS = {
    **dict.fromkeys([0x09, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], " "),
    **dict.fromkeys([0x0D, 0x200B, 0xFEFF], ""),
    **{ord(odd): plain for odd, plain in zip("’‘“”−", "''\"\"-", strict=True)},
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
}
# Careless JSON turns the start of \frac or \text into a control character.
_EATEN_COMMAND = re.compile(
    r"\f(?=rac\b)|\t(?=ext\{|imes\b|heta\b)|\x08(?=oxed|inom|egin)|\r(?=ight\W)"
)
_SPACES = re.compile(r"  ++")
_BLANK_LINES = re.compile(r"\n ?\n[\n ]++")


def has_any(text: str, signs: Iterable[str]) -> bool:
    """Whether the text holds one of the strings.

    It takes a small part of the time of a pattern's search, so a costly pattern is tried only on
    text that has one of its signs: strings of which every match holds at least one.
    """
    for sign in signs:  # noqa: SIM110 (a generator would take twice as long)
        if sign in text:
            return True
    return False


def replace_whole(
    text: str, wanted: str, new: str, before: re.Pattern[str], after: re.Pattern[str]
) -> str:
    """Replaces ``wanted``, in any case, where the lookarounds on its two sides hold.

    A pattern for each reference would take longer to compile than the whole verdict takes.
    """
    lowered, wanted = (each.replace("İ", "i").lower() for each in (text, wanted))
    pieces, kept_from, start = [], 0, lowered.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        is_whole = before.match(text, start) and after.match(text, end)
        if is_whole:
            pieces.append(text[kept_from:start])
            kept_from = end
        start = lowered.find(wanted, end if is_whole else start + 1)
    return new.join([*pieces, text[kept_from:]])


def lower(text: str) -> str:
    """Lower-case the ASCII letters only, which keeps every offset valid."""
    if text.isascii():
        return text.lower()
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


def tidy(text: str) -> str:
    """Plain quotes, single spaces and a bounded length."""
    if has_any(text, "\x08\t\f\r") or (not text.isascii() and _ODD_CHARACTER.search(text)):
        text = _EATEN_COMMAND.sub(
            lambda found: ascii(found[0])[1:-1].replace("x0c", "f").replace("x08", "b"), text
        )
        text = text.translate(_PLAIN_CHARACTERS)
    if "  " in text:
        text = _SPACES.sub(" ", text)
    if has_any(text, ("\n\n\n", "\n\n ", "\n \n")):
        text = _BLANK_LINES.sub("\n\n", text)
    text = text.strip()
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n{text[-_TAIL:]}"
