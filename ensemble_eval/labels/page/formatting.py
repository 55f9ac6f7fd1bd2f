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
_BETWEEN_NAMED_TAGS = regex.compile(r"and|or|to|[,/…]|\.\.\.")
_AFTER_A_NAMED_TAG = regex.compile(r" \p{Ll}|[,.;:)] ")
_BEFORE_A_NAMED_TAG = regex.compile(r"""(?r)(?:\A|[\w,:] | ["'(“‘]|\*)\Z""")
_FENCE = regex.compile(
    r"(?ms)^[ \t]*+(?P<fence>`{3,}+)(?P<language>[\w+#-]*+)[ \t]*+\n(?P<code>.*?)"
    r"(?:^[ \t]*+(?P=fence)[ \t]*+$|\Z)"
)
_CODE = r"(?<!`)`(?P<code>[^`\n]++)`(?!`)"
# Straight after a letter or one of these, a delimiter is that of US$, a[0] or a regex.
_APART = r"""(?<![A-Za-z0-9\\$/^'"])"""
_BLOCK = regex.compile(
    "|".join(
        [
            f"(?s){_CODE}",
            _APART + _between(r"\\\[", r"\\\]", "latex"),
            _APART + _between(r"\$\$", r"\$\$(?!\$)", "latex"),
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
            _APART + _between(r"\\\(", r"\\\)", "latex"),
            # Prices and shell variables go on after the second dollar sign.
            _APART + r"\$(?P<dollars>(?:\\.|[^$\\])++)\$(?![A-Za-z0-9_$@#{(]|[.,]\d)",
            r"(?P<latex>\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\}){1,300}+\})",
            r"(?<![\w*)\]])\*\*(?P<bold>[^\s*](?:(?!\*\*).){0,500}+)(?<![\s(,])\*\*(?![\w*(])",
        ]
    )
)
_LATEX = regex.compile(r"\\[A-Za-z]{2}|[\w)}]\^|_\{")
_SHELL = regex.compile(r"[\s$]*+(?:echo|printf|export|grep|sed|awk) ")
_SPACED = regex.compile(r" (?:\pL|\pL.*=.*\S) ")
_NO_FORMULA = regex.compile(r"""\pL{4}|\pL{2} \pL{2}|["`]|[-+*/=<>,:;&(\[]\s*\Z""")
_WORDS = regex.compile(
    r"\\(?:text|math|operator)\w*+\{[^{}]*+\}(*SKIP)(*F)|(?<![\\\w])\pL{3,}+ \pL{2}"
)
_BARE_LATEX = regex.compile(
    r"\\(?:[dt]?frac|sqrt|text|math\w+|begin|pi|times|cdot|left|infty|alpha|beta|gamma|delta"
    r"|epsilon|theta|lambda|mu|sigma|omega)\b|[_^]\{"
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
    bare = _BARE_LATEX.search(text) and not regex.search(r"[$`]|\\[(\[]|\S\s*\n\s*\S|:\\", text)
    drawn = bare and not _WORDS.search(text[:LONGEST]) and formula(text, block=True)
    return [["div", {"class": "formula"}, drawn]] if drawn else formatted(text)


def formatted_response(text: str) -> list[Node]:
    """The same for a response. Its reasoning is folded, unless there is nothing else to read."""
    if len(text) > _LONGEST_FORMATTED:
        return [text]
    if not (found := _reasoning(text)):
        return formatted_answer(text)
    thought, answer = found
    title = ["summary", {}, f"Reasoning, {len(thought.strip()):,} characters"]
    attributes = {"class": "reasoning"} | ({} if answer.strip() else {"open": ""})
    fold = [["details", attributes, title, *formatted(thought)]] if thought.strip() else []
    return [*fold, *formatted_answer(answer)]


def _reasoning(text: str) -> tuple[str, str] | None:
    """The reasoning that a response begins with, and the rest. Any other tag is only spoken of."""
    marks = list(_THOUGHT.finditer(text))
    closes = next((mark for mark in marks if not mark["opens"]), None)
    if closes and _AFTER_A_NAMED_TAG.match(text, closes.end()):
        return None
    if marks and marks[0]["opens"] and not text[: marks[0].start()].strip():
        if closes is None:
            return text, ""
        thought, answer = text[marks[0].end() : closes.start()], text[closes.end() :]
        is_real = (thought + answer).strip() and not _BETWEEN_NAMED_TAGS.fullmatch(thought.strip())
        return (thought, answer) if is_real else None
    # Some chat templates open the reasoning in the prompt, so it only closes in the response.
    if closes and closes is marks[0]:
        thought, answer = text[: closes.start()], text[closes.end() :]
        is_named = _BEFORE_A_NAMED_TAG.search(thought) or thought.count("`") % 2
        if answer.strip() and not is_named:
            return thought, answer
    return None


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


def _code(found: regex.Match) -> Node | None:
    if not found["code"].strip():
        return None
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
    latex = found["latex"] or ""
    # Within a line, \[1\] is as likely a citation whose brackets were escaped.
    starts_a_line = not found.string[: found.start()].rpartition("\n")[2].strip()
    is_meant = starts_a_line or found[0].startswith("$") or "=" in latex or _LATEX.search(latex)
    drawn = is_meant and _is_maths(latex) and formula(latex, block=True)
    return ["div", {"class": "formula"}, drawn] if drawn else None


def _is_maths(latex: str) -> bool:
    return bool(_LATEX.search(latex) or not _NO_FORMULA.search(latex))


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
    inner = line.strip().removeprefix("|").removesuffix("|")
    cells = regex.split(r"(?:`[^`]*+`|\$[^$\s]++\$|\\\|)(*SKIP)(*F)|\|", inner)
    return ["tr", {}, *([tag, {}, *_inline(cell.strip())] for cell in cells)]


def _line(line: str) -> Node:
    if item := _ITEM.fullmatch(line):
        return ["p", {"class": "item"}, ["span", {}, item[1]], ["span", {}, *_inline(item[2])]]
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
    latex = found["latex"] or found["dollars"]
    if found["dollars"]:
        is_meant = latex == latex.strip() or _LATEX.search(latex) or _SPACED.fullmatch(latex)
        if not is_meant or _SHELL.match(found.string) or _WORDS.search(latex[:LONGEST]):
            return None
    return formula(latex, block=False) if _is_maths(latex) else None
