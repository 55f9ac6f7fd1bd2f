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
    r"|yang|berapa|adalah|là|của|és|què|amb|els|eta|zer|dira|unha|cal)\b"
)
_COMMON_ENGLISH = frozenset(
    "the of and are what which who whom when where how why that this these with from does did it "
    "its for is was were has have had he she they his her their we you your be been would should "
    "can there than then not or if each many much all but by about after before into to at answer "
    "total therefore so because".split()
)
# Each of these is common in some other language too.
_ALSO_FOREIGN = frozenset("of are for is was has had he her we be or all by to at so".split())
_LOWER_CASE_WORD = re.compile(r"(?<![^ ¿])[^\W\d_A-Z]{2,}+(?=[,.?!:;]?(?: |$))")
_OTHER_SCRIPT = re.compile("[\u0400-\u1cff\u3040-\ud7af]{2}|[\u0386-\u03ce]{4}")
_CODE = re.compile(r"[{}_\[\]]|\w\(")
_WORDS_IN_A_CLAUSE, _WORDS_IN_PROSE = 3, 12

_DENIES_WHAT_FOLLOWS = (
    r"\b(?:not|never|nicht|kein\w{0,2}|nie|niet|geen|ikke|inte|pas|non|não|no (?:es|és|son|fue|era)"
    r"|nunca|nikoliv?|nen[ií]|nejsou|nebyl\w?|tidak|bukan|không|не|δεν|ليس\w?|لا|لم|לא)\b"
    r"|n't\b|不是|[并並]非|[没沒]有|[并並]不|不[能会會存在对對]|[无無]法|ไม่(?:ใช่)?"
)
_DENIES_WHAT_PRECEDES = r"ではな|じゃな|(?:では)?ありません|아[니닙닌]|않|없|değil|नहीं|نیست"
_DENIED = re.compile(
    rf"(?:{_DENIES_WHAT_FOLLOWS})(?:[^,.;:!?，。、\n]{{0,20}}?\d[\d.,]*|[^,.;:!?，。、\n]{{0,30}})"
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
    sample = text[:_SAMPLE].lower()
    english = len(_ENGLISH.findall(sample))
    if not english and script(sample) not in ("LATIN", "GREEK" if len(sample) < 20 else ""):
        return True
    return len(_FOREIGN.findall(sample)) > english


def in_another_language(text: str, question: str = "") -> bool:
    """Whether the text has words that are not English, be they of a language that is not listed.

    A few words show little, so they are taken to be in the language of the question.
    """
    sample = text[:_SAMPLE]
    if sample.isascii() and (" the " in sample or " " not in sample):
        return False
    is_english, words = _shows_english(sample)
    if is_english:
        return False
    if _OTHER_SCRIPT.search(sample) or (words >= _WORDS_IN_A_CLAUSE and is_foreign(sample)):
        return True
    if words >= _WORDS_IN_PROSE and ". " in f"{sample} " and not _CODE.search(sample):
        return True
    return bool(words) and _asks_in_another_language(question[-_SAMPLE:])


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
    common = _COMMON_ENGLISH.intersection(re.findall(r"\w+", sample.lower()))
    evidence = len(common) - len(common & _ALSO_FOREIGN) * 2 / 3
    foreign = len(_FOREIGN.findall(sample)) + sum(not word.isascii() for word in words)
    is_outweighed = foreign > evidence or (evidence < 3 and _OTHER_SCRIPT.search(sample))
    return evidence > min(len(words) / _WORDS_IN_PROSE, 1.9) and not is_outweighed, len(words)
