"""Small tools for reading prose.

Every pattern in this package that runs over a whole response is linear: its repeats are bounded or
possessive. With the cleaner's cap on length, that bounds the time that any response can cost.
"""

import re

from ensemble_eval.judges.text.characters import has_any, lower

_REFUSAL = re.compile(
    r"\b(?=[inucpdt])(?:i(?: am|'m) (?:not (?:sure|certain|able|aware)|unable|unsure|sorry)"
    r"|i (?:really )?(?:do not|don't|cannot|can't|can not|couldn't|could not|won't|will not) "
    r"(?:know|have|answer|say|tell|determine|provide|find|help|solve|recall|remember|be sure"
    r"|decide)"
    r"|i have no (?:idea|way|information)"
    r"|(?:not enough|insufficient) (?:information|data|context)"
    r"|(?:cannot|can't|can not) be (?:determined|answered)"
    r"|(?:impossible|not possible|unable) to (?:determine|say|tell|answer)"
    r"|(?:passage|context|text|document)s? do(?:es)?(?: not|n't) "
    r"(?:say|mention|provide|contain|include|specify|state))"
    r"|^\W{0,3}(?:unanswerable|unknown|no answer|(?:i have )?no comment|no idea|not sure)\W{0,3}$"
)
_REFUSAL_SIGNS = ("i ", "i'm", "no", "n't", "insufficient", "impossible", "unable", "unanswerable")
_DANGLING = re.compile(
    r"(?:[,=+/×(\\]|\s[-*]|\s(?:the|an|of|to|and|or|is|are|by|with|that|we|so|for|then|than|be"
    r"|where|when|which|if|let|since|because))\Z"
)
_SENTENCE_BREAK = re.compile(
    r"\n|[.!?](?<!(?<!\d )\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|Mt|Jr|Sr|vs)\.)(?<!\b(?:Mrs|e\.g|i\.e)\.)"
    r"(?<!\bapprox\.)(?<!\n\d\.)(?<!^\d\.)(?<![\d\\]!)[\"*]{0,2} (?=[^a-z])"
)
_MARKUP = re.compile(r"\*\*++|__++|`++|</?(?:b|i|u|em|strong|p)>")


def without_markup(text: str) -> str:
    """The text without Markdown's or HTML's emphasis."""
    return _MARKUP.sub("", text) if has_any(text, ("*", "__", "`", "<")) else text


def sentences(text: str) -> list[str]:
    """The sentences and lines of the text."""
    return [part for piece in _SENTENCE_BREAK.split(text) if (part := piece.strip())]


def first_sentence(text: str) -> str:
    """The text up to its first sentence break."""
    return _SENTENCE_BREAK.split(text.lstrip(), maxsplit=1)[0].strip()


def ends(text: str, size: int) -> str:
    """The opening and the close of a long text, where an answer without a cue would stand."""
    return text if len(text) <= 2 * size else f"{text[:size]}\n{text[-size:]}"


def refuses(text: str) -> bool:
    """Whether the text opens or closes by declining to answer."""
    lowered = lower(ends(text, 120))
    return has_any(lowered, _REFUSAL_SIGNS) and bool(_REFUSAL.search(lowered))


def cut_off(text: str) -> bool:
    """Whether the text stops in the middle of a sentence or a calculation."""
    if len(text) > 400 and text.count(text[-60:], -1500) > 3:  # it loops until it is stopped
        return True
    return len(text) > 30 and bool(_DANGLING.search(text[-8:]))
