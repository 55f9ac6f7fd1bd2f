"""The places where a response announces its answer, or takes it back."""

import re
from collections import deque
from typing import NamedTuple

from ensemble_eval.judges.text.characters import has_any, lower

_KEPT = 12  # only the last few statements can matter
_LONGEST = 1500

_VERB = (
    r"(?:is|are|was|remains|becomes|(?:would|should|must|will|has to|seems to|appears to) be)\b"
    r"(?! (?:not|correct|right|wrong|incorrect|based|supported|consistent|derived|obtained)\b)"
)
_ANSWER_CUE = re.compile(
    r"answers?(?: (?:choice|option|letter))?"
    r"(?:(?: (?:to|for|from|among|in|here|then)\b[^.\n:]{0,100}?|, \w{4,9},)?"
    rf"\*{{0,2}} (?:that )?{_VERB}[* ]{{0,3}}:?|[*_ ]{{0,3}}(?::|=| - )|\*{{0,2}}(?=\n))"
)
# Each cue, under its signs.
_OTHER_CUES = {
    ("option", "choice", "label", "letter"): re.compile(
        rf"(?:correct|right|best|final) (?:option|choice|label|letter)(?: {_VERB}:?|\**+:)"
    ),
    ("####",): re.compile(r"####(?<!#####) ?(?=[-$(\\]{0,2}(?:\d(?!\d?\. \w)|[a-j]\)?(?:\n|\Z)))"),
    ("\na: ",): re.compile(r"\na: (?=[^\n]{1,40}\Z)"),
    ("puesta", "ponse", "posta"): re.compile(
        r"r(?:espuesta|[ée]ponse(?<!response)|esposta|isposta)(?: \w{1,12})?"
        r"(?: (?:est?|é|è)\b ?:?|\** ?:)"
    ),
    ("antwo",): re.compile(r"antwo(?:rt|ord)(?: (?:ist|is|lautet)\b:?|\** ?:)"),
    ("jawaban", "svar", "cevap"): re.compile(
        r"(?:jawaban(?:nya)?|svar(?:et)?|cevap)(?: (?:adalah|är|er)\b:?|\**:)"
    ),
}
_WIDE_CUE = re.compile(
    r"(?:答案|正确选项|正確選項)(?:应该|应|應)?(?:[是为為选] ?:?|】:?|\** ?:)"
    r"|(?:故|所以|因此|应)选择?:?"
    r"|(?:答え?|正解|正答|解答|回答)(?:\** ?:|は[、:]?)|정?답(?:은|\** ?:)|คำตอบ(?:คือ|:)"
    r"|[Оо]твет\** ?[:—-]|[Вв]ідповідь:|odpow?i?v?[eě]d?[źď](?: (?:je|to)\b:?|:)"
    r"|[Đđ]áp án(?: là|:)|उत्तर(?: है)? ?:|(?:الإجابة|الجواب)(?: الصحيحة)?(?: ه[يو]:?|:)"
)
_WEAK_CUE = re.compile(
    r"\b(?:i(?:'d|'ll| would| will)? (?:choose|pick|select|say|go (?:with|for)|settle on)\b:?"
    r"|my (?:pick|choice|guess|result)(?: is\b:?|:)"
    r"|(?<![a-z] )(?:final )?(?:result|verdict|label|prediction|ans|diagnosis|output)"
    r"\*{0,2} ?:(?=[^\n]*+\s*+(?:[^\n]*+\s*+)\Z))"
)
_WEAK_SIGNS = (":", "i ", "i'", "my ")
_DISOWNED = re.compile(
    r"\b(?:wrong|incorrect|tempting|naive|previous|earlier|original|initial|first|other|your"
    r"|all(?: the)?)\W+$"
    r"|\b(?:might|may|could|people|students|many|some|often) (?:\w+ )?"
    r"(?:think|assume|say|believe|guess)\b(?!.*\b(?:but|however)\b)"
    r"|\b(?:thought|whether|don't think|do not think)\b(?!.*\b(?:but|however)\b)"
)
_CONDITIONAL = re.compile(r"\b(?:if|unless|otherwise|had|suppose)\b")
_HEADING = re.compile(r"[\s#*]*+(?:final )?")
_JSON_FIELD = re.compile(
    r"""(["'])(?:final[_ ]?)?answer\1 ?: ?\n? ?"""
    r"""(?:"((?:[^"\\]|\\.){0,1500}+)"|'([^']{0,1500}+)'|(\[[^\]]{0,1500}+\]|[^\n}"]{1,200}+))""",
    re.DOTALL,
)
_JSON_END = re.compile(r"""["'\d\n] ?\}\s*+(?:```|\n|\Z)""")
_JSON_ESCAPE = re.compile(r'\\(\\|"|n(?![a-z])|u[0-9a-fA-F]{4})')
_TAG = re.compile(r"<((?:final_)?answer)>([^\0]{0,1500}?)</\1>")
_BOX = re.compile(r"\\(?:boxed|fbox|framebox) ?(?:\{|(?<= )(?=[-\d]))")
_BRACE = re.compile(r"\\[{}\\]|[{}]")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()\[\],;]|\\q?quad|\\text\{|\}|and|or|\w{1,3} ?=)*+")
_UNKNOWN = re.compile(r"(?<![\\a-z])[A-Za-z]")
_REMARK = re.compile(r"(?:[a-z]{2,}+,? ){3}|[a-z]{4,}+(?:[ ,]|\.?$)(?<!none)")
_DISPLAY = re.compile(r"\\\[.*?\\\]|\$\$.+?\$\$", re.DOTALL)
_BULLETS = re.compile(r"(?:(?:[-*•]|\d\d?[.)]) [^\n]*+\n*+){2,}")

_ADMISSION = (
    r"correction\b|scratch that|oops|my (?:mistake|bad)|i (?:made an? (?:mistake|error)|was wrong"
    r"|misread|miscounted|miscalculated|forgot|meant?\b|take that back)|make that\b"
    r"|that(?:'s| is| was) (?:wrong|incorrect|not right|a mistake)|on (?:second thoughts?"
    r"|reflection)"
    r"|let me correct (?:that|myself)"
)
_CORRECTION = re.compile(
    r"[-.!?,;:—–\n(…] ?(?:(?:but|hmm|oh|no|ah),? )?"
    rf"(?:{_ADMISSION}|wait\b|actually\b|hold on\b|sorry,|no,|or rather\b)"
    rf"(?:[\s,.:!—–…]|- |no[,.]|wait\b|actually\b|sorry\b|{_ADMISSION})*+"
)
_REVISED = re.compile(r"\b(?:it's|it is|it was|that's|(?:should|must|has to) be|go with)\s")
_CONFIRMED = re.compile(
    r"\b(?:yes|checks out|confirms?|(?:that|which)(?:'s| is) (?:right|correct))\b"
)
_SECOND_THOUGHT = re.compile(
    r"[.!?,;\n] ?(?:(?:or|but|although|though|however|alternatively|then again),? )"
    r"(?:(?:maybe|perhaps|possibly) (?:it's |it is )?|it (?:could|might|may) (?:also |well )?be )"
    r"|[.!?] or "
)


class Statement(NamedTuple):
    """The words after a cue, and where they start."""

    start: int
    text: str


class Correction(NamedTuple):
    """What follows "wait" or "I made a mistake"."""

    text: str
    admitted: bool
    """The response says outright that it was wrong."""
    revision: str
    """The words after a late "it should be", if there is one."""


def statements(text: str) -> list[Statement]:
    """The firm statements of an answer, the one that counts most first."""
    lowered = lower(text)
    firm, conditional = _after_answer_cues(text, lowered)
    cues = [cue for signs, cue in _OTHER_CUES.items() if has_any(lowered, signs)]
    for cue in cues if text.isascii() else (*cues, _WIDE_CUE):
        firm += [statement_at(text, found.end()) for found in deque(cue.finditer(lowered), _KEPT)]
    if "answer>" in lowered:
        tags = _TAG.finditer(lowered, max(0, len(lowered) - 8 * _LONGEST))
        tagged = [Statement(tag.start(2), text[slice(*tag.span(2))].strip()) for tag in tags]
        firm = [each for each in firm if "<answer>" not in each.text] + tagged
    if boxed := _boxes(text):
        # After a box, "the answer is exact since ..." is a remark on it.
        end = boxed[-1].start
        firm = [each for each in firm if each.start < end or not _REMARK.match(each.text)] + boxed
    is_json = has_any(text, ("{", '":')) and has_any(lowered, ('answer"', "answer'"))
    if is_json and (fields := deque(_JSON_FIELD.finditer(lowered, _before_field(lowered)), 1)):
        # The answer field outranks whatever the object's other fields say.
        closed = _JSON_END.search(text, fields[0].end() - 1)
        later = [each for each in firm if closed and each.start >= closed.end()]
        return [*sorted(later, reverse=True), _json_value(text, fields[0]), *firm[::-1]][:_KEPT]
    return [*sorted(firm, reverse=True), *conditional[::-1]][:_KEPT]


def _before_field(lowered: str) -> int:
    return max(0, lowered.find("answer") - len('"final_'))


def boxes(text: str) -> tuple[str, ...]:
    """The different things that the last few boxes hold."""
    return tuple(dict.fromkeys(each.text for each in _boxes(text)))


def weak_statements(text: str) -> list[Statement]:
    """Statements such as "I choose", which count where there is no firm one."""
    if not has_any(lowered := lower(text), _WEAK_SIGNS):
        return []
    found = _WEAK_CUE.finditer(lowered, max(0, len(text) - 4000))
    return [statement_at(text, cue.end()) for cue in deque(found, _KEPT)][::-1]


def correction(text: str) -> Correction | None:
    """The last place where the text stops to correct itself, unless it then confirms."""
    text = text[-3000:]
    lowered = lower(text)
    found = list(_CORRECTION.finditer(lowered))
    if not found:
        return None
    start = found[-1].end()
    admitted = any(re.search(_ADMISSION, each[0]) for each in found)
    if not admitted and _CONFIRMED.search(lowered, start):
        return None
    revised = deque(_REVISED.finditer(lowered, start), 1)
    return Correction(
        text[start:], admitted, statement_at(text, revised[0].end()).text if revised else ""
    )


def second_thought(text: str) -> str:
    """The words after an "or maybe" that comes soon after the start of the text."""
    found = _SECOND_THOUGHT.search(lower(text[:160]))
    return statement_at(text, found.end()).text if found else ""


def braced(text: str, start: int) -> int | None:
    """Where the brace that opened just before ``start`` closes, if it does so within reach."""
    depth = 1
    for brace in _BRACE.finditer(text, start, start + _LONGEST):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.start()
    return None


def _after_answer_cues(text: str, lowered: str) -> tuple[list[Statement], list[Statement]]:
    firm: list[Statement] = []
    conditional: list[Statement] = []
    if "answer" not in lowered:
        return firm, conditional
    for cue in deque(_ANSWER_CUE.finditer(lowered), _KEPT):
        line = lowered[max(0, cue.start() - 100) : cue.start()].rpartition("\n")[2]
        clause = line.rpartition(". ")[2]
        is_heading = text.startswith("\n", cue.end()) and cue[0].rstrip("*").endswith("answer")
        if (is_heading and not _HEADING.fullmatch(line)) or _DISOWNED.search(clause):
            continue
        hypothetical = _CONDITIONAL.search(clause) and "final" not in clause
        (conditional if hypothetical else firm).append(statement_at(text, cue.end()))
    return firm, conditional


def statement_at(text: str, start: int) -> Statement:
    rest = text[start : start + _LONGEST]
    if rest.lstrip(" ").startswith(("**\n", "** ")):  # the end of an emphasised cue
        rest = rest.lstrip(" *")
    rest = rest.lstrip()
    if rest.startswith("```"):
        rest = re.sub(r"```(?:\w*\n)?", "", rest)
    if block := _DISPLAY.match(rest):
        return Statement(start, block[0].replace("\n", " "))
    if bullets := _BULLETS.match(rest):
        lines = [line.partition(" ")[2] for line in bullets[0].splitlines() if line]
        return Statement(start, ", ".join(lines))
    line, _, more = rest.partition("\n")
    if line.rstrip("* ").endswith(":"):
        line += " " + more.lstrip().partition("\n")[0]
    return Statement(start, line.strip())


def _boxes(text: str) -> list[Statement]:
    """Each box's content. Boxes that follow each other in one list are one statement."""
    found: list[Statement] = []
    if "box" not in text:
        return found
    last_end = -1
    for box in deque(_BOX.finditer(text), _KEPT):
        if box[0].endswith("{"):
            end = braced(text, box.end())
        else:
            end = box.end() + len(re.split(r"[\s$]", text[box.end() : box.end() + 40])[0])
        if end is None or not (content := text[box.end() : end].replace("\n", " ").strip()):
            continue
        gap = text[last_end + 1 : box.start()] if found and box.start() - last_end < 40 else "-"
        # Values side by side are a list too, but a formula and then its value are one answer.
        are_values = found and not _UNKNOWN.search(f"{content} {found[-1].text}")
        is_listed = are_values or re.search(r"[,;]|and|or", gap)
        joined = is_listed and _BETWEEN_BOXES.fullmatch(gap)
        if joined and content != found[-1].text:
            content = f"{found.pop().text}{' or ' if 'or' in gap else ', '}{content}"
        found.append(Statement(box.end(), content))
        last_end = end
    return found


def _json_value(text: str, field: re.Match[str]) -> Statement:
    """The field's value. Models' JSON is so often invalid that a JSON parser is of no use."""

    def unescape(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] == "u":
            point = int(code[1:], 16)
            return "" if 0xD800 <= point <= 0xDFFF else chr(point)
        return " " if code == "n" else code

    group = field.lastindex or 0
    value = text[slice(*field.span(group))]
    if value.startswith(('["', "['")):
        value = re.sub(r"""["']""", "", value[1:-1])
    value = _JSON_ESCAPE.sub(unescape, value).replace("\n", " ").strip(" ,")
    boxes = _boxes(value)
    return Statement(field.end(), boxes[-1].text if boxes else value)
