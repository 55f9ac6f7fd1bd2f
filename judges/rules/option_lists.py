"""Options that stand only in the text of a question or a prompt."""

import re
from dataclasses import replace
from functools import lru_cache
from string import ascii_uppercase

from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.latex import plain_maths

_MARKS = [
    re.compile(
        r"(?:^|(?<=[\s?:{$。？]))[(（\[]?([A-Z])"
        r"(?:[.):\]](?:\\? ?\}|\s|\\ )|[)）．、]|\.(?=[^\x00-\x7f]))"
    ),
    re.compile(r"(?:^|(?<=\s))\(?([a-z])[).] "),
]
_SECOND_MARK = re.compile(r"[Bb][.):\]）．、]")
_SPACING = re.compile(r"\\(?:q?quad|textbf|mathrm|text)\b\{?$|^\\? |^~|[$,;]$")


@lru_cache(maxsize=256)
def listed_in(question: str) -> tuple[str, ...]:
    """The options that a question lists as "A. ..." or "(a) ...", the last such list if several."""
    for pattern in _MARKS:
        found: list[re.Match[str]] = []
        marks: list[re.Match[str]] = []
        for mark in pattern.finditer(question):
            follows = marks and ord(mark[1]) == ord(marks[-1][1]) + 1
            # "A. 2 A. B. 3 A." has units between its options.
            if follows or (
                mark[1] in "Aa"
                and (len(marks) != 1 or "\n" in question[marks[0].end() : mark.end()])
            ):
                marks = [*marks, mark] if follows else [mark]
                found = marks if len(marks) > 1 else found
        if found:
            stops = [mark.start() for mark in found[1:]] + [len(question)]
            spans = zip(found, stops, strict=True)
            return tuple(_bare(question[mark.end() : stop]) for mark, stop in spans)
    return ()


def with_listed_options(item: Item) -> Item | None:
    """The item as multiple choice, if its reference is the text of an option in its question."""
    question = item.question[-4000:]
    if item.choices or len(item.references) != 1 or not _SECOND_MARK.search(question):
        return None
    options, wanted = listed_in(question), plain_maths(item.references[0]).casefold()
    texts = [plain_maths(each).casefold() for each in options]
    if len(options) < 2 or texts.count(wanted) != 1 or re.fullmatch(r"\(?[a-j]\)?", wanted):
        return None
    letter = ascii_uppercase[texts.index(wanted)]
    return replace(item, references=(letter,), choices=options, answer_type="multiple_choice")


def _bare(option: str) -> str:
    option = option.strip().partition("\n")[0]
    option = option.strip("$ ") if option.count("$") == 1 and option[0] != "$" else option
    for _ in range(3):
        option = _SPACING.sub("", option).strip() if "\\" in option else option.rstrip(",;")
    return option
