"""Options that stand only in the text of a question or a prompt."""

import re
from functools import lru_cache
from itertools import count
from string import ascii_uppercase

from ensemble_eval.judges.text.characters import has_any

_MARKS = [
    re.compile(
        r"(?:^|(?<=[\s?:{$。？]))[(（\[]?([A-Z])"
        r"(?:[.):\]](?:\\? ?\}|\s|\\ )|[)）．、]|\.(?=[^\x00-\x7f]))"
    ),
    re.compile(r"(?:^|(?<=\s))\(?([a-z])(?: ?\)|\.) "),
]
_SECOND_MARK = re.compile(r"[Bb] ?[.):\]}）．、]|\\item|\\choice")
_STYLE = r"\\(?:text(?:bf|rm|it|sf)?|math(?:rm|bf|it|sf)|mbox|bf|rm)"
_GAP = r"(?:\s|~|\\[ ,;:!])*+"
# \textbf{(A)}, (\mathrm{A}), {\bf A.}, \item[(A)] and **(A)**, with any spacing.
_STYLED_MARK = re.compile(
    rf"(?:{_STYLE} ?\{{|\{{{_STYLE} |\\item ?\[|\*\*){_GAP}(?:\(([A-J])\)|([A-J])[.):]){_GAP}"
    rf"(?:[}}\]]|\*\*){_GAP}|\({_STYLE} ?\{{ ?([A-J]) ?\}}\){_GAP}"
)
_LAYOUT = re.compile(r"\\(?:q?quad|hfill|newline|[hv]space\{[^{}]*\})|\\\\(?=\s*+\([A-J]\))")
_LIST = re.compile(r"\\begin\{(?:enumerate|itemize|(?:onepar)?choices)\}(?:\[[^\]\n]*\])?")
_ITEM = re.compile(r"\\(?:item|choice|CorrectChoice)\b")
_AFTER_THE_LIST = re.compile(r"\\end\{(?:enumerate|itemize|\w*choices)\}|\n|\\\](?<!\\\\\])")
_SPACING = re.compile(rf"{_STYLE}\b ?\{{?$|^(?:\\? |~)+|(?:\\ |[\s~,;\\])+$")


def listed_in(question: str) -> tuple[str, ...]:
    """The options that a question lists as "A. ..." or "(a) ...", the last such list if several."""
    return _split(question)[1]


def stem_of(question: str) -> str:
    """The question up to its options, whose numbers are not among those that it gives."""
    return _split(question)[0] or question


@lru_cache(maxsize=256)
def _split(question: str) -> tuple[str, tuple[str, ...]]:
    if not _SECOND_MARK.search(question):
        return "", ()
    question = _with_plain_marks(question)
    for pattern in _MARKS:
        found: list[re.Match[str]] = []
        marks: list[re.Match[str]] = []
        for mark in pattern.finditer(question):
            follows = marks and ord(mark[1]) == ord(marks[-1][1]) + 1
            # "A. 2 A. B. 3 A." has units between its options.
            if follows or (mark[1] in "Aa" and not _is_a_unit(mark, marks)):
                marks = [*marks, mark] if follows else [mark]
                found = marks if len(marks) > 1 else found
        if found:
            stops = [mark.start() for mark in found[1:]] + [len(question)]
            spans = zip(found, stops, strict=True)
            options = tuple(_bare(question[mark.end() : stop]) for mark, stop in spans)
            return question[: found[0].start()], options
    return "", ()


def _is_a_unit(mark: re.Match[str], earlier: list[re.Match[str]]) -> bool:
    if len(earlier) != 1 or mark[0].startswith("("):
        return False
    return "\n" not in mark.string[earlier[0].end() : mark.end()]


def _with_plain_marks(question: str) -> str:
    """The question with each option's mark as " (A) ", however LaTeX or Markdown set it."""
    if not has_any(question, "\\*"):
        return question
    question = _STYLED_MARK.sub(lambda mark: f" ({mark[mark.lastindex or 0]}) ", question)
    *before, listed = _LIST.split(question)
    if before:
        places = count()
        listed = _ITEM.sub(lambda _: f" ({ascii_uppercase[next(places) % 26]}) ", listed)
    return _LAYOUT.sub(" ", " ".join([*before, listed]))


def _bare(option: str) -> str:
    """An option without the pieces of maths mode and of groups that span the whole list."""
    option = _AFTER_THE_LIST.split(option.strip(), maxsplit=1)[0]
    pieces = re.split(r"(?<!\\)\$", option)
    is_money = len(pieces) == 2 and not pieces[0] and re.fullmatch(r"[\d.,]+[\w ,;]*", pieces[1])
    if len(pieces) > 1 and not is_money and (len(pieces) % 2 == 0 or not pieces[1].strip()):
        option = next((piece for piece in pieces if piece.strip()), "")
    for _ in range(2):
        option = _SPACING.sub("", option)
    if option.count("}") > option.count("{"):
        option = option.removesuffix("}").strip()
    return option.removesuffix("\\)").strip() if "\\(" not in option else option
