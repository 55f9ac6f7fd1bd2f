"""Which script a text is in, whether it is English, and whether it denies something."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

_SAMPLE = 400
_ENGLISH = re.compile(
    r"\b(?:the|of|and|are|what|which|who|when|where|how|why|that|this|with|from|does|did|it|for)\b"
)
# Common words of other languages in the Latin script, none of which is common in English.
_FOREIGN = re.compile(
    r"\b(?:el|los|las|una|qué|que|cuál|cuánt[oa]s?|es|por|les|est|une|quel(?:le)?s?|combien|dans"
    r"|der|das|ist|und|wie|viele?|welche[rs]?|ein|eine|nicht|não|é|qual|quant[oaie]s?|uma|il|che|è"
    r"|het|een|hoeveel|wat|je|se|jak|kolik|byl[ao]?|kter[áéý]m?|jest|się|ile|och|är|hur|bir|kaç"
    r"|wann|wer|warum|wurde|quién|dónde|cuándo|hangi|nedir|kimdir"
    r"|yang|berapa|adalah|là|của|és|què|amb|els|eta|zer|dira|unha|cal)\b"
)
_ONLY_ENGLISH = re.compile(
    r"\b(?:the|and|wh(?:at|ich|om?|en|ere|y)|how|th(?:at|is|ese|ey|eir|ere|an|en|erefore)|with|from"
    r"|does|did|its?|were|have|she|his|your?|been|would|should|can|not|if|each|many|much|but|about"
    r"|after|before|into|answer|because)\b"
)
# Each of these is common in some other language too.
_ALSO_ENGLISH = re.compile(r"\b(?:of|are|for|is|was|ha[sd]|her?|we|be|or|all|by|to|at|so|total)\b")
_SMALL_ENGLISH = re.compile(rf"{_ALSO_ENGLISH.pattern}|\b(?:in|on|an|as)\b")
_LOWER_CASE_WORD = re.compile(r"(?<![^ ¿])[^\W\d_A-Z]{2,}+(?=[,.?!:;]?(?: |$))")
_OTHER_SCRIPT = re.compile("[\u0400-\u1cff\u3040-\ud7af]{2}|[\u0386-\u03ce]{4}")
_SENTENCE_BREAK = re.compile(
    r"(?<=[。！？।؟])|(?<=[^\s\d]{3}[.!?])\s|(?<=\S\S[.!?]) (?=[^\W\d_a-z][^\W\d_])|\n"
)
_PLAINLY_ENGLISH = re.compile(r" (?:the|and|with|that|answer) ")
_AMOUNT = re.compile(r"-?\d[\d.,]*(?: [^\W\d]+){1,3}\.?")
_CODE = re.compile(r"[{}_\[\]]|\w\(")
_WORDS_IN_A_CLAUSE, _WORDS_IN_PROSE = 3, 12

_DENIES_WHAT_FOLLOWS = (
    r"\b(?:not|never|nicht|kein\w{0,2}|nie|niet|geen|ikke|inte|pas|non|não|no (?:es|és|son|fue|era)"
    r"|nunca|nikoliv?|nen[ií]|nejsou|nebyl\w?|tidak|bukan|không|не|δεν|ليس\w?|لا|لم|לא)\b"
    r"|n't\b|不是|[并並]非|[没沒]有|[并並]不|不[能会會存在对對]|[无無]法|ไม่(?:ใช่)?"
)
_DENIES_WHAT_PRECEDES = r"ではな|じゃな|(?:では)?ありません|아[니닙닌]|않|없|değil|नहीं|نیست"
_DENIED = re.compile(
    rf"(?:{_DENIES_WHAT_FOLLOWS})(?:[ $€£¥*]{{0,3}}\d[\d.,]*|[^\d,.;:!?，。、\n]{{0,30}})"
    rf"|(?:\d[\d.,]{{0,15}})?[^\s\d,.;:!?，。、は]{{0,12}} ?(?:{_DENIES_WHAT_PRECEDES})",
    re.IGNORECASE,
)
# These say "no" or "not" in one language, and some say another thing elsewhere.
_MAY_DENY = r"\b(?:no|nein|nee|ne|nem|nu|ei|ez|нет|ні|όχι)\b|\bn['’]|ません|いいえ"
_DENIAL = re.compile(f"{_DENIES_WHAT_FOLLOWS}|{_DENIES_WHAT_PRECEDES}|{_MAY_DENY}", re.IGNORECASE)


def script(text: str) -> str:
    """The script of most letters, as Unicode names it: LATIN, CYRILLIC, CJK, HIRAGANA and so on."""
    if text.isascii():
        return "LATIN"
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text[:_SAMPLE]))
    counts = Counter(unicodedata.name(letter, "?").partition(" ")[0] for letter in letters)
    counts["CJK"] *= 4  # one character does the work of a word
    return counts.most_common(1)[0][0] if counts.total() else "LATIN"


def is_foreign(text: str) -> bool:
    """Whether the text shows that it is not English. A name or a formula shows nothing."""
    return _is_foreign(text[:_SAMPLE].lower())


@lru_cache(maxsize=4096)
def _is_foreign(sample: str) -> bool:
    english = len(_ENGLISH.findall(sample))
    if not english and script(sample) not in ("LATIN", "GREEK" if len(sample) < 20 else ""):
        return True
    return len(_FOREIGN.findall(sample)) > english


def in_another_language(text: str, question: str = "") -> bool:
    """Whether the text has words that are not English, be they of a language that is not listed.

    A few words show little, so they are taken to be in the language of the question.
    """
    sample = text[:_SAMPLE]
    if _AMOUNT.fullmatch(sample) and is_foreign(question):
        sample = sample.lower()  # A German unit has a capital, and would be taken for a name.
    if sample.isascii() and (
        " " not in sample or sample.istitle() or _PLAINLY_ENGLISH.search(sample)
    ):
        return False
    is_english, words = _shows_english(sample)
    if is_english:
        return False
    if _OTHER_SCRIPT.search(sample) or (words >= _WORDS_IN_A_CLAUSE and is_foreign(sample)):
        return True
    # What is left is a guess, which two small English words outweigh.
    small = {*_SMALL_ENGLISH.findall(sample.lower())}
    if len(small) > 1 and sample.isascii() and not is_foreign(question):
        return False
    if words >= _WORDS_IN_PROSE and ". " in f"{sample} " and not _CODE.search(sample):
        return True
    return bool(words) and _asks_in_another_language(question[-_SAMPLE:])


def sentences(text: str) -> list[str]:
    """The sentences and lines of a text in any script."""
    return [part for piece in _SENTENCE_BREAK.split(text) if (part := piece.strip())] or [text]


def denies(text: str) -> bool:
    """Whether it has a word for "not". In some languages that word means something else."""
    return bool(_DENIAL.search(text))


def affirmed(text: str) -> str:
    """The text without what it denies: of "nicht 18, sondern 20", the last two words."""
    return _DENIED.sub(" ", text) if denies(text) else text


@lru_cache(maxsize=1024)
def _asks_in_another_language(question: str) -> bool:
    is_english, words = _shows_english(question)
    return not is_english and (words > _WORDS_IN_A_CLAUSE or is_foreign(question))


def _shows_english(sample: str) -> tuple[bool, int]:
    """Whether enough of its words are common English ones, and how many it has in lower case."""
    words = _LOWER_CASE_WORD.findall(sample.replace("\n", " "))
    only, also = (set(each.findall(sample.lower())) for each in (_ONLY_ENGLISH, _ALSO_ENGLISH))
    english = len(only) + len(also) / 3
    foreign = len(_FOREIGN.findall(sample)) + sum(not word.isascii() for word in words)
    foreign += len(_OTHER_SCRIPT.findall(sample)) // 2
    return english > min(len(words) / _WORDS_IN_PROSE, 1.9) and english >= foreign, len(words)
