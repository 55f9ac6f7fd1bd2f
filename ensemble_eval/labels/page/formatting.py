"""A text made easy to read: code, maths, tables and lists set apart, and reasoning folded.

This is less than Markdown on purpose. Markdown would turn the answers ``2*3*4``, ``> 5`` and
``__init__`` into other answers, and strip the indentation from code that has no fence.
"""

from collections.abc import Callable, Iterator
from itertools import groupby

import regex
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Number, String

from ensemble_eval.judges.text.conventions import CLEANER
from ensemble_eval.labels.page.maths import LONGEST, Node, formula

_LONGEST_FORMATTED = 200_000
_LONGEST_COLOURED = 10_000
_LANGUAGES = regex.compile(
    r"python3?|py|javascript|js|typescript|ts|java|c|cpp|c\+\+|csharp|go|rust|ruby|php|kotlin|swift"
    "|r|sql|bash|sh|json|yaml|html|css"
)
_COLOURS = {Keyword: "keyword", String: "string", Number: "number", Comment: "comment"}


def _between(opens: str, closes: str, name: str) -> str:
    """The search ends at the next opening, so a text of nothing but openings is read quickly."""
    return rf"{opens}(?P<{name}>(?:(?!{opens}).){{1,{LONGEST}}}?){closes}"


_THOUGHT = regex.compile(f"(?P<opens>{CLEANER.thought_opens})|{CLEANER.thought_closes}")
_FENCE = regex.compile(
    r"(?ms)^[ \t]*+(?P<fence>`{3,}+)(?P<language>[\w+#-]*+)[ \t]*+\n(?P<code>.*?)"
    r"(?:^[ \t]*+(?P=fence)[ \t]*+$|\Z)"
)
_CODE = r"(?<!`)`(?P<code>[^`\n]++)`(?!`)"
_BLOCK = regex.compile(
    "|".join(
        [
            f"(?s){_CODE}",
            _between(r"\\\[", r"\\\]", "latex"),
            _between(r"\$\$", r"\$\$", "latex"),
            r"(?<=(?:\A|\n) {0,8})(?P<latex>"
            + _between(r"\\begin\{(?:align|equation|gather)\*?\}", r"\\end\{[aeg]\w+\*?\}", "_")
            + ")",
        ]
    )
)
_INLINE = regex.compile(
    "|".join(
        [
            _CODE,
            _between(r"\\\(", r"\\\)", "latex"),
            # Prices and shell variables have a letter or a digit after the second dollar sign.
            r"(?<![\\$])\$(?P<doubtful>(?:\\.|[^$\\])++)\$(?![A-Za-z0-9${(])",
            r"(?P<latex>\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\}){1,300}+\})",
            r"(?<![\w*)\]])\*\*(?P<bold>[^\s*](?:(?!\*\*).){0,500}+)(?<![\s(,])\*\*(?![\w*(])",
        ]
    )
)
_WORDS = regex.compile(
    r"\\(?:text|math|operator)\w*+\{[^{}]*+\}(*SKIP)(*F)|(?<![\\\w])\pL{3,}+ \pL{2}"
)
_BARE_LATEX = regex.compile(
    r"\\(?:[dt]?frac|sqrt|text|math\w+|begin|pi|times|cdot|left|infty)\b|[_^]\{"
)
_ITEM = regex.compile(r"([ \t]*+(?:[-*•]|\d{1,3}[.)]) )(.+)")
_HEADING = regex.compile(r"(#{1,6} )(.+)")
_TABLE_RULE = regex.compile(r"\|(?: *+:?-++:? *+\|)++")


def formatted(text: str) -> list[Node]:
    """The text as nodes for the page."""
    if len(text) > _LONGEST_FORMATTED:
        return [text]
    return list(_split(_FENCE, text.replace("\r\n", "\n"), _code, _prose))


def formatted_answer(text: str) -> list[Node]:
    """The same for a reference or an option, which may be LaTeX with nothing around it."""
    bare = _BARE_LATEX.search(text) and not regex.search(r"[$`]|\\[(\[]", text)
    drawn = bare and not _WORDS.search(text[:LONGEST]) and formula(text, block=True)
    return [["div", {"class": "formula"}, drawn]] if drawn else formatted(text)


def formatted_response(text: str) -> list[Node]:
    """The same for a response. Its reasoning is folded, unless there is nothing else to read."""
    if len(text) > _LONGEST_FORMATTED:
        return [text]
    parts, start, thinking = [], 0, False
    for mark in _THOUGHT.finditer(text):
        # Some chat templates open the reasoning in the prompt, so it only closes in the response.
        if not (thinking and mark["opens"]):
            parts.append((text[start : mark.start()], not mark["opens"]))
            start, thinking = mark.end(), bool(mark["opens"])
    parts = [part for part in [*parts, (text[start:], thinking)] if part[0].strip()]
    unfolded = {"open": ""} if all(is_thought for _, is_thought in parts) else {}
    nodes: list[Node] = []
    for part, is_thought in parts:
        if is_thought:
            title = ["summary", {}, f"Reasoning, {len(part.strip()):,} characters"]
            nodes.append(["details", {"class": "reasoning", **unfolded}, title, *formatted(part)])
        else:
            nodes += formatted_answer(part)
    return nodes


def formatted_data(text: str) -> list[Node]:
    """What a tool is given or returns: as it is, and coloured if it looks like JSON."""
    return _coloured(text, "json" if text.startswith(("{", "[")) else "")


def _split(
    pattern: regex.Pattern,
    text: str,
    special: Callable[[regex.Match], Node | None],
    ordinary: Callable[[str], list[Node]],
) -> Iterator[Node]:
    """The matches that ``special`` makes something of, and what lies between them."""
    start = 0
    for found in pattern.finditer(text):
        if node := special(found):
            yield from ordinary(text[start : found.start()])
            yield node
            start = found.end()
    yield from ordinary(text[start:])


def _code(found: regex.Match) -> Node:
    return [
        "pre",
        {"title": found["language"]},
        *_coloured(found["code"], found["language"].lower()),
    ]


def _coloured(code: str, language: str) -> list[Node]:
    pieces: list[Node] = [code]
    if _LANGUAGES.fullmatch(language) and len(code) <= _LONGEST_COLOURED:
        pieces = []
        for _, token, piece in get_lexer_by_name(language).get_tokens_unprocessed(code):
            colour = next((name for kind, name in _COLOURS.items() if token in kind), None)
            pieces.append(["span", {"class": colour}, piece] if colour else piece)
    return pieces


def _prose(text: str) -> list[Node]:
    return list(_split(_BLOCK, text, _displayed, _lines))


def _displayed(found: regex.Match) -> Node | None:
    drawn = found["latex"] and formula(found["latex"], block=True)
    return ["div", {"class": "formula"}, drawn] if drawn else None


def _lines(text: str) -> list[Node]:
    nodes: list[Node] = []
    lines = regex.sub(r"\A\s*\n", "", text.rstrip()).split("\n") if text.strip() else []
    for _, group in groupby(lines, lambda line: line.startswith("|")):
        some = list(group)
        if len(some) > 2 and _TABLE_RULE.fullmatch(some[1].strip()):
            nodes.append(["table", {}, _row(some[0], "th"), *(_row(row, "td") for row in some[2:])])
        else:
            nodes += map(_line, some)
    return nodes


def _row(line: str, tag: str) -> Node:
    cells = regex.split(r"(?:`[^`]*+`|\$[^$\s]++\$|\\\|)(*SKIP)(*F)|\|", line.strip().strip("|"))
    return ["tr", {}, *([tag, {}, *_inline(cell.strip())] for cell in cells)]


def _line(line: str) -> Node:
    if item := _ITEM.fullmatch(line):
        mark = ["span", {}, item[1].replace("*", "•")]
        return ["p", {"class": "item"}, mark, ["span", {}, *_inline(item[2])]]
    if heading := _HEADING.fullmatch(line):
        return [
            "p",
            {"class": "heading"},
            ["span", {}, heading[1]],
            ["b", {}, *_inline(heading[2])],
        ]
    return ["p", {}, *_inline(line)]


def _inline(line: str) -> list[Node]:
    return list(_split(_INLINE, line, _marked, lambda text: [text] if text else []))


def _marked(found: regex.Match) -> Node | None:
    if found["code"]:
        # The backticks stay: in a shell command or an SQL query they are a part of the answer.
        return ["code", {}, ["span", {}, "`"], found["code"], ["span", {}, "`"]]
    if found["bold"]:
        return ["b", {}, *_inline(found["bold"])]
    if found["doubtful"] and _WORDS.search(found["doubtful"][:LONGEST]):
        return None
    return formula(found["latex"] or found["doubtful"], block=False)
