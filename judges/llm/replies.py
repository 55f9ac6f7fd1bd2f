"""Find where a judge's reply states its verdict.

A model that is told to write one word often writes what its other users ask for instead: a line
such as ``Verdict: PASS``, a JSON object, a tag or a sentence. A label in passing, in a quotation
or in a thought is no verdict, and neither is a reply that says two things.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

PHRASE_ENDS = (
    r"(?=[\]\"'”’]*(?:[ \t]*(?:$|[\n;:!…()|<}]|[.,](?!\d))|\s+[-–—]|[–—](?!\d)"
    r"|\s(?:because|since|as|given|overall)\b| (?-i:The|It|This) ))"
    r"(?![\"',]* ?(?:or(?! rather)|/)\s)"
)
"""What follows a verdict that stands by itself, and is not the start of other words."""

_LONGEST_PHRASE = 300
_OPENING_MARKS = " \t\r\n\"'“‘[(#•"
_EMPHASIS = re.compile(r"```\w*|[*`$✅❌✓✔✗✘\ufe0f]|(?<![^\W_])_+|_+(?![^\W_])|\\text\w*(?=\{)")
_QUOTATION = re.compile(r"\"[^\"\n]*\"|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)|^ *>.*", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!…])\s+|\n|,\s(?=(?:so|therefore|thus|hence)\b)")
_CLAUSE_START = r"(?:^|(?<=[.!?…,;:{(|–—])|\b(?:so|thus|therefore|hence)\b)[ \t#\"'•-]{0,9}"
_QUALIFIERS = r"(?:(?:my|the|our|final|overall|total|revised|corrected)[ _]){0,3}"
_ANNOUNCES = r"(?: ?\([^()\n]{1,30}\))?[\"']? ?(?P<sign>[:=：|]|[-–—→]\s|(?:is|of)\b:?|\n)"
_MARKUP = r"\[\[|\[RESULT\]"
_LIST_NUMBER = re.compile(r"(?m)^ *\d+[.)] +(?=\S)")
_FIRST_OF_A_LIST = re.compile(r"(?m)^ *1[.)] +\S")
_OBJECT_START = re.compile(r"\{\s*\"")
_BEFORE_OBJECT = re.compile(r"(?:\A|[\n:\[`]|json) *\Z")
_AFTER_OBJECT = re.compile(r"[ .]*(?:[\n`]|\Z)")


class Wording(Protocol):
    """The words in which one kind of verdict is given."""

    cue: ClassVar[str]
    headings: ClassVar[str]
    """A pattern for what the verdict is called, as the heading of a line, a tag or a field."""
    vague_headings: ClassVar[str]
    """The same, for words that may also head something else."""
    idioms: ClassVar[Mapping[str, str]]
    """Patterns for what the prompts of well-known tools ask for, and plainer words for each."""

    def stated(self, phrase: str) -> str | None:
        """The label that a phrase begins with."""

    def mentioned(self, text: str) -> set[str]:
        """The labels that any of its clauses end on."""


class _Statement(NamedTuple):
    start: int
    label: str | None
    """None is a verdict that is not on offer, such as "maybe"."""


def verdict_in(text: str, wording: Wording) -> str | None:
    """The label that a whole reply settles on. Of its formal statements, the last one counts."""
    text = _EMPHASIS.sub("", _json_written_out(without_thoughts(text), wording)).strip()
    text = _LIST_NUMBER.sub("- ", text) if _FIRST_OF_A_LIST.search(text) else text
    text = _QUOTATION.sub(_blank_if_it_holds_a_statement, _in_plain_words(text, wording))
    if formal := list(_formal_statements(text, wording)):
        start, label = max(formal, key=lambda statement: statement.start)
        own, *afterwards = _sentences(text[start:]) or [""]
        closing = [_read(sentence, wording) for sentence in afterwards[-1:]]
        return label and _only({label, *wording.mentioned(own), *closing})
    in_prose = _verdict_in_prose(text, wording)
    return _only(_vague_statements(text, wording) | {in_prose})


def _in_plain_words(text: str, wording: Wording) -> str:
    for idiom, meaning in wording.idioms.items():
        text = re.sub(idiom, meaning, text)
    return text


def _read(phrase: str, wording: Wording) -> str | None:
    phrase = phrase[:_LONGEST_PHRASE].lstrip(_OPENING_MARKS + "{")
    return wording.stated(phrase.removeprefix("\\boxed{"))


def _read_after(found: re.Match[str], wording: Wording) -> str | None:
    return _read(found.string[found.end() : found.end() + _LONGEST_PHRASE], wording)


def _only(labels: set[str | None]) -> str | None:
    labels = labels - {None}
    return labels.pop() if len(labels) == 1 else None


def _sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if re.search(r"\w", part)]


def _blank_if_it_holds_a_statement(quotation: re.Match[str]) -> str:
    text, quoted = quotation.string, quotation[0]
    is_a_line = text[quotation.start() - 1 : quotation.start()] in "\n" and ">" not in quoted
    return " " * len(quoted) if re.search(r"[:>\[]", quoted) and not is_a_line else quoted


def json_objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each outermost JSON object in a text, after where it starts and ends."""
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in (opening.start() for opening in _OBJECT_START.finditer(text)):
        if start < end:
            continue
        try:
            record, end = decoder.raw_decode(text, start)
        except ValueError:
            continue
        except RecursionError:
            break
        yield start, end, record


def _json_written_out(text: str, wording: Wording) -> str:
    """The text with a line for each JSON object's verdict. One amid a sentence is left out."""
    pieces, kept_from = [], 0
    for start, end, record in json_objects(text):
        pieces.append(text[kept_from:start])
        kept_from = end
        if _BEFORE_OBJECT.search(text[max(start - 20, 0) : start]) or _AFTER_OBJECT.match(
            text, end
        ):
            pieces += [f"\n{wording.cue} {label or '?'}\n" for label in _fields(record, wording)]
    return "".join([*pieces, text[kept_from:]])


def _fields(record: dict[str, Any], wording: Wording) -> list[str | None]:
    """What the fields that are named like a verdict say, if there are any."""

    def under(headings: str) -> list[Any]:
        name = re.compile(rf"{_QUALIFIERS}(?:{headings})", re.IGNORECASE)
        return [value for key, value in record.items() if name.fullmatch(key)]

    def read(values: list[Any], cue: str = "") -> list[str | None]:
        said = (f"{cue} {value}" for value in values if not isinstance(value, dict))
        return [_read(_in_plain_words(text, wording).removeprefix(cue), wording) for text in said]

    if plain := read(under(wording.headings), wording.cue):
        return [_only(set(plain))]
    if vague := set(read(under(wording.vague_headings))) - {None}:
        return [_only(vague)]
    wrapped = under(f"{wording.headings}|{wording.vague_headings}")
    return [label for one in wrapped if isinstance(one, dict) for label in _fields(one, wording)]


def _formal_statements(text: str, wording: Wording) -> Iterator[_Statement]:
    name = rf"{_QUALIFIERS}(?:{wording.headings})"
    for found in re.finditer(rf"(?im){_CLAUSE_START}{name}{_ANNOUNCES}|<{name}>|{_MARKUP}", text):
        label = _read_after(found, wording)
        # An unreadable verdict takes back an earlier one. "The verdict is hard" does not.
        if label or found["sign"] == ":":
            yield _Statement(found.end(), label)
    before, _, last = text.rpartition("\n")
    is_alone = re.fullmatch(r"\W*\w+\W*", last) and not before.rstrip().endswith((":", "?"))
    if is_alone and (label := _read(last, wording)):
        yield _Statement(len(before) + 1, label)


def _vague_statements(text: str, wording: Wording) -> set[str | None]:
    """Those under a vague heading, or a longer one such as "Accuracy score", or in a last box."""
    name = rf"{_QUALIFIERS}(?:{wording.vague_headings})"
    pattern = (
        rf"(?im){_CLAUSE_START}{name}[\"']? ?[:=]|<{name}>|\b(?:{wording.headings}){_ANNOUNCES}"
        r"|\\boxed(?=\{[^\n]{1,30}\}\W*\Z)"
    )
    return {_read_after(found, wording) for found in re.finditer(pattern, text)}


def _verdict_in_prose(text: str, wording: Wording) -> str | None:
    """What the first or the last sentence says, unless the reply also says something else."""
    if not (sentences := _sentences(text)):
        return None
    said = [_read(sentence, wording) for sentence in sentences]
    label = _only(set(said)) if said[0] or said[-1] else None
    # An opening verdict must outlast all that follows it, and a closing one its own sentence.
    rest = text if said[0] else sentences[-1]
    return label if wording.mentioned(rest) <= {label} else None


def without_thoughts(text: str) -> str:
    """What follows a ``<think>`` block. Some chat templates open the block themselves."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def json_field(text: str, name: str) -> str | None:
    """A field of a reply that is one JSON object, in a code fence or not."""
    text = text.strip().removeprefix("```").removeprefix("json").removesuffix("```")
    try:
        found = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return str(found[name]) if isinstance(found, dict) and found.get(name) is not None else None
