"""Which option of a multiple-choice question a response chooses."""

import re
from collections.abc import Iterable

from ensemble_eval.judges.rules.key import NO_ANSWER, Key
from ensemble_eval.judges.rules.option_texts import OptionTexts
from ensemble_eval.judges.rules.prose import cut_off, ends, sentences, without_markup

_WRAPPING = re.compile(r"\\(?:boxed|text\w{0,2}|math\w{2})\b|\\[()\[\]]|[${}*\"]")
_LEAD_IN = re.compile(
    r"(?:[\s:>#'-]|it(?:'s| is)\b|(?:most |very )?(?:likely|probably|clearly|definitely|therefore"
    r"|thus|indeed"
    r"|either|both|then|still|actually|simply)\b,?|(?:the )?(?:options?|choices?|letter"
    r"|answer|opci[oó]n|letra|lettre)\b|(?:la|el|die) (?=\(?(?-i:[A-J])\b|op|le))*+",
    re.I,
)
_LETTER = re.compile(r"[(\[<]{0,2} ?([A-Za-z])(?: ?[)\]>]{1,2}|(?![\w'+=/^-]|\.\w)|(?=/[A-Z]\b))")
# After these, a lone "A" or "I" is an option rather than an article or a pronoun.
_NOT_A_NOUN = re.compile(
    r" (?:(?:is|was|and|or|because|since|as|seems|fits|but|for|given|here)\b|(?:only|alone)\W*$)"
)
_NEXT_LETTER = re.compile(r"(?:[ ,/&]|\b(?:and|or|maybe|perhaps|possibly|[Oo]ption)\b)++")
_NEXT_MARKED = re.compile(r"(?:,|\band|\bor)(?: maybe| possibly)? (?:[Oo]ption )?\(?([A-Z])\)")
_ASIDE = re.compile(
    r"\b(?:because|since|as|while|whereas|not|but|although|which|is|are)\b|;|\.(?<!\b[A-Z]\.) "
)
_MENTION = re.compile(
    r"(?:[Oo]ptions?|[Cc]hoices?|[Aa]nswer|[Ll]etter) \(?([A-Z])\b(?!')|(?<![\w)])\(([A-Z])\)"
    r"|(?:^|(?<=[\s*]))([A-Z])\)|^\W{0,4}([A-Z])[.:] |\*\*([A-Z])\b[.*]"
    r"|(?:\b(?:is|be|it's|with|so|thus|hence|therefore|or|leaves|choose)[,:]?|:) ([A-Z])(?=[.,]|$"
    r"| or )"
    r"|(?:^|(?<=\s))([A-Z])(?= (?:is|seems|would be) (?:the )?(?:correct|right|best|answer|most)"
    r"| or )"
)
_VERDICT = re.compile(r" (?:is|be):?\s+(?=\**(?:[Oo]ption [A-Z]\b|\(?[A-Z]\))(?![^\n]*\n+\(?B\)))")
_LISTED = re.compile(r"^\W{0,4}(?:[Oo]ption )?\(?([A-Z])[).:]", re.M)
_RUN = re.compile(
    r"(?<![\w'])\(?[A-J]\)?(?:(?:,? and |, ?| ?[&+;、和与と] ?| )\(?[A-J]\)?(?![\w']))++"
)
_CLAUSE = re.compile(
    r";|,? \b(?:but|while|whereas|because|since|so(?! [A-Z]\.?$)|leaving)\b"
    r"|,? (?=not |rather than|so [A-Z]\.?$)"
)
_CONCESSION = re.compile(r"^(?:Although|While|Though|Even though|Unlike) [^,]++,")
_DENIAL = re.compile(r"(?:\bnot|n't)\b[^,;]*+")
_NO_SUCH_OPTION = re.compile(r"[Aa]nswer(?: is:?|:) \(?[A-Z]\)?(?:[.,]|\Z)")
_REJECTS = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|incorrect|wrong|unlikely|less likely|rather than"
    r"|instead of|eliminat\w+|exclud\w+|rule[sd]? (?:\w+ )?out|the others|tempting)\b|n't\b",
    re.I,
)
_ENDORSES = re.compile(
    r"\b(?:correct|(?<=is )right|right (?:one|answer)|best|answer|therefore|thus|hence|conclu\w+"
    r"|based on"
    r"|leav(?:es|ing)"
    r"|most (?:likely|appropriate|accurate|suitable|\w+ble))\b|^so\b",
    re.I,
)
_NONE_FITS = re.compile(
    r"\b(?:none of (?:the|these)|neither|no correct|not (?:listed|among))", re.I
)


class Options:
    """Reads option letters and option texts. A key is a letter, or several such as ``A, C``."""

    def __init__(self, choices: tuple[str, ...], question: str, several: bool = False) -> None:
        self._several, self._texts = several, OptionTexts(choices, question)
        self._letters = self._texts.letters

    def read(self, statement: str) -> Key | None:
        if len(bare := statement.strip("().*")) == 1 and bare in self._letters:
            return Key(bare)
        text = _WRAPPING.sub("", without_markup(statement[:600])).strip()
        rest = text[_end(_LEAD_IN.match(text)) :]
        run = _RUN.match(rest.lstrip("[").replace("'", ""))
        if run and (named := self._texts.named(text) or self._texts.named(rest)):
            return Key(named)  # "Both A and B" may be an option
        if run and (self._several or run.end() > len(rest) - 2):
            return Key(_together(re.findall("[A-J]", run[0])))
        letter = self._letter_at(rest, 0)
        if letter and not (len(rest) > 3 and rest[1] == " " and self._texts.named(rest)):
            return self._with_company(letter[0], rest[letter[1] :])
        if named := self._texts.named(statement) or self._texts.named(rest):
            return Key(named)
        if not _MENTION.search(text) and (valued := self._by_value(statement, stated=True)):
            return valued
        if re.fullmatch(f"[{self._letters}]{{2,6}}\\.?", rest):
            return Key(_together(rest.rstrip(".")))
        opening = sentences(text)[:1]
        chosen, _ = self._mentions(opening[0]) if opening else ([], [])
        if len(chosen) > 1 and self._several and " or " not in text:
            return Key(_together(chosen))
        if len(chosen) > 1:
            return NO_ANSWER if " or " in text else Key(chosen[0], tuple(chosen[1:]), doubtful=True)
        if chosen:
            return Key(chosen[0])
        return self._none_of_them() if _NONE_FITS.match(rest) else None

    def search(self, text: str) -> Key | None:
        text = ends(text, 1500)
        if self._several:
            return self._selection(text)
        listed = set(_LISTED.findall(text)) & set(self._letters)
        opening = None
        lines = filter(None, text.split("\n", 30))
        if len(listed) > 1 and all(self._texts.named(line[3:]) for line in lines):
            return NO_ANSWER  # it only copies the options
        if len(listed) < 2:
            line = text.partition("\n")[0]
            bare = _WRAPPING.sub("", line[:40])
            letter = self._letter_at(bare, _end(_LEAD_IN.match(bare)))
            rejected = letter and _REJECTS.search(bare[letter[1] :][:20]) and not listed
            is_capitals = len(line) < 8 and line.isupper()
            if (letter and not rejected) or self._texts.named(line) or is_capitals:
                opening = self.read(line)
        last_line = text.rpartition("\n")[2]
        if len(last_line) < 8 and last_line != text and (closing := self.read(last_line)):
            return closing
        if opening and len(text) < 12:
            return opening
        if not opening and (verdict := self._verdict(text)):
            return verdict
        parts = sentences(text)
        if opening and len(parts) == 1:
            return opening
        if not opening and not _MENTION.search(text[-300:]) and (valued := self._by_value(text)):
            return valued
        gives_up = cut_off(text) or _NO_SUCH_OPTION.search(text[-200:])
        return self._conclusion(parts, opening) or (NO_ANSWER if gives_up else None)

    def reference(self, reference: str) -> str | None:
        """The letters that a reference stands for."""
        reference = reference.strip()
        if len(reference) == 1 and reference in self._letters:
            return reference
        if reference in self._texts.choices:
            return self._letters[self._texts.choices.index(reference)]
        key = self.read(reference)
        return key.text if key and key != NO_ANSWER and not key.doubtful else None

    def _selection(self, text: str) -> Key | None:
        """The options that a text puts forward, where several are right."""
        parts = sentences(without_markup(text))
        if len(parts) == 1 and (key := self.read(text)) and "," in key.text:
            return key
        kept: set[str] = set()
        for sentence in parts[-14:]:
            runs = _RUN.findall(_CLAUSE.split(sentence)[0])
            chosen, rejected = self._mentions(sentence)
            if runs and not _REJECTS.search(_CLAUSE.split(sentence)[0]):
                kept = set(re.findall("[A-J]", runs[-1]))
            else:
                kept = kept.union(chosen).difference(rejected)
        if not kept or " or " in parts[-1]:
            return self.read(parts[-1]) if parts else None
        # A longer text may go through the options one by one, without choosing them.
        return Key(_together(kept), loose=len(parts) > 2)

    def _verdict(self, text: str) -> Key | None:
        """The option after the last "the best treatment is", or after an "is" near the end."""
        for found in reversed(list(_VERDICT.finditer(text))):
            lead = sentences(text[max(0, found.start() - 300) : found.start()] + " is")[-1]
            rest = text[found.end() :]
            closes = len(sentences(rest)) == 1
            if (closes or _ENDORSES.search(lead)) and not _REJECTS.search(lead[-40:]):
                return self.read(rest.partition("\n")[0])
        return None

    def _conclusion(self, parts: list[str], opening: Key | None) -> Key | None:
        """The last option that a sentence endorses, or else the last that is not rejected."""
        kept: list[str] = []
        endorsed: list[str] = []
        last: list[str] = []
        for sentence in parts if len(parts) < 14 else [*parts[:4], *parts[-10:]]:
            chosen, rejected = self._mentions(sentence)
            kept = [letter for letter in kept if letter not in rejected] + chosen
            if set(endorsed) <= set(rejected):
                endorsed = []
            if chosen and _ENDORSES.search(_DENIAL.sub("", sentence)):
                endorsed = chosen
            if len(chosen) > 1 and " or " in sentence and sentence is parts[-1] and not opening:
                return NO_ANSWER if len(sentence) < 100 else Key(NO_ANSWER.text, tuple(chosen))
            last = chosen or last
        if opening:
            others = tuple(letter for letter in endorsed if letter not in opening.text)
            return Key(opening.text, opening.rivals + others, opening.doubtful or len(others) == 1)
        best = endorsed or [letter for letter in last if letter in kept] or kept
        if not best:
            return None
        if len(endorsed) == 1:
            return Key(best[0], () if last == endorsed else tuple(sorted(set(kept) - {best[0]})))
        # With no endorsement, a long text's passing mention of an option settles little.
        possible = self._letters if len(parts) > 3 and len(set(kept)) > 1 else kept
        rivals = tuple(sorted(set(possible) - {best[-1]}))
        return Key(best[-1], rivals, doubtful=len(best) > 1 or (len(parts) > 2 and bool(rivals)))

    def _mentions(self, sentence: str) -> tuple[list[str], list[str]]:
        """The options that a sentence puts forward, and those that it rejects."""
        chosen: list[str] = []
        rejected: list[str] = []
        for clause in _CLAUSE.split(_CONCESSION.sub("", sentence))[:8]:
            marked = ["".join(groups) for groups in _MENTION.findall(clause)]
            named = self._texts.found_in(clause)
            found = [letter for letter in marked if letter in self._letters] or named
            own_words = {word for letter in named for word in self._texts.words_of(letter)}
            denials = [each for each in _REJECTS.findall(clause) if each.lower() not in own_words]
            if denials and not found and re.match(r" ?(?:it|they|this|that|is|are|less)\b", clause):
                found, chosen = chosen, []  # "C is possible, but it is not the best"
            (rejected if denials else chosen).extend(found)
        if not chosen and not rejected and _CLAUSE.search(sentence):
            # An option's own text may have a "because" in it.
            chosen = self._texts.found_in(sentence)
        return list(dict.fromkeys(chosen)), rejected

    def _letter_at(self, text: str, start: int) -> tuple[str, int] | None:
        found = _LETTER.match(text, start)
        if not found or found[1].upper() not in self._letters:
            return None
        unmarked = found[0] == found[1]
        in_prose = unmarked and re.match(r" [a-z\d]", text[found.end() : found.end() + 2])
        is_word = found[1] in "AI" or found[1].islower()
        if in_prose and is_word and not _NOT_A_NOUN.match(text, found.end()):
            return None
        return found[1].upper(), found.end()

    def _with_company(self, letter: str, rest: str) -> Key:
        """The key, once we know whether more letters or an option's text follow the first."""
        if not rest.strip(" ."):
            return Key(letter)
        letters, end = [letter], 0
        while (gap := _NEXT_LETTER.match(rest, end)) and gap[0].strip():
            more = self._letter_at(rest, gap.end())
            if not more or re.match(r" (?:is|are|was|would|does)\b", rest[more[1] :]):
                break
            letters.append(more[0])
            end = more[1]
        named = self._texts.named(rest.lstrip(" .:,-"))
        if named == letter:
            return Key(letter)
        if len(letters) == 1:
            clause = _ASIDE.split(rest, maxsplit=1)[0]
            letters += [each for each in _NEXT_MARKED.findall(clause) if each in self._letters]
            end = len(clause)
        if len(set(letters)) > 1:
            wavers = re.search(r"\bor\b|/|maybe|perhaps|possibly", rest[:end])
            if wavers and wavers[0] == "/" and self._several:
                wavers = None
            return NO_ANSWER if wavers else Key(_together(letters))
        return Key(letter, (named,), doubtful=True) if named else Key(letter)

    def _by_value(self, text: str, stated: bool = False) -> Key | None:
        return None if self._several else self._texts.by_value(text, stated)

    def _none_of_them(self) -> Key:
        """What "none of these" chooses: an option that says so in any words, or else nothing."""
        options = zip(self._letters, self._texts.choices, strict=False)
        return next((Key(letter) for letter, text in options if _NONE_FITS.match(text)), NO_ANSWER)


def _together(letters: Iterable[str]) -> str:
    return ", ".join(sorted(set(letters)))


def _end(found: re.Match[str] | None) -> int:
    return found.end() if found else 0
