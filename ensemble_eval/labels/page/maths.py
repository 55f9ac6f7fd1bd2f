"""LaTeX as MathML, which browsers draw by themselves."""

from typing import Any
from xml.etree import ElementTree

import regex
from math_core import LatexError, LatexToMathML

Node = str | list[Any]
"""Text, or ``[tag, attributes, *children]``. The page builds from it and parses no HTML."""

LONGEST = 2000
_LONGEST_UNBROKEN = 40
_BREAKS = set("=≈≃≡≤≥<>→⇒⟹+;")
_DEEPEST = 40
# A formula with any other element, such as a link or a phantom, is shown as it was typed.
_TAGS = regex.compile(
    "m(ath|row|i|n|o|text|space|frac|sqrt|root|style|sub|sup|subsup|under|over|underover"
    "|multiscripts|prescripts|table|tr|td|enclose)"
)
_ATTRIBUTES = regex.compile(
    "display(style)?|mathvariant|accent(under)?|stretchy|symmetric|largeop|movablelimits|form"
    "|(min|max)size|linethickness|notation|columnspan"
)
# Colours, and gaps that are wide or negative, could hide a part of an answer.
_SMALL_GAP = regex.compile(r"0|[012](\.\d+)?em")
_CELL_STYLE = regex.compile(r"(?:text-align|justify-items|padding-\w+|border-\w+): ?[\w. ]+;")
# LaTeX draws 2^10 as 2¹0, the set {1, 2} without its braces, and ~5 as 5.
_MISDRAWN = regex.compile(
    r"(?:[_^]|\\sqrt) *+(?:\d\.?\d|[-+]\w|\()"
    r"|(?<![\w^}\]\\] *)\{[^{}]*\w,[^{}]*\}|(?<![\w}])~\d"
)
# It also drops the spaces of 2 1/2 and New York. Those between a command's arguments must go.
_MEANT_SPACE = regex.compile(
    r"(?:\\[a-z]*(?:frac|binom|set)\s*\w\s+|\\begin\{array\}\s*\{[^{}]*\}|\\[A-Za-z]+\s*)(*SKIP)(*F)"
    r"|(?<=[^\W_]|\d[,.])[ \t]+(?=[^\W_])"
)
_CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def formula(latex: str, *, block: bool) -> Node | None:
    """The formula, or ``None`` where it cannot be drawn faithfully."""
    if len(latex) > LONGEST or not latex.strip() or _MISDRAWN.search(latex):
        return None
    is_long = len(latex) > _LONGEST_UNBROKEN
    latex = _MEANT_SPACE.sub(r"\\ ", latex)
    # A model means a percentage, where LaTeX would drop the rest of the line.
    latex = regex.sub(r"(?<!\\)%", r"\\%", latex)
    latex = regex.sub(r"\\tag\*?\{([^{}]*)\}", r"\\qquad\\text{(\1)}", latex)
    if "\\\\" in latex and "\\begin" not in latex:
        latex = rf"\begin{{gathered}}{latex}\end{{gathered}}"
    try:
        drawn = _CONVERTER.convert_with_local_state(latex, displaystyle=block)
        # The name that follows \sin and \log is HTML's, and unknown to XML.
        drawn = drawn.replace("&ApplyFunction;", "\u2061")
        whole = _node(ElementTree.fromstring(drawn), _DEEPEST)
    except (LatexError, ElementTree.ParseError, ValueError):
        return None
    return _breakable(whole[2:], block) if is_long else whole


def _breakable(nodes: list[Any], block: bool) -> Node:
    """A browser never breaks a formula's line, so the end of a long answer would be out of sight.

    It does break between formulas, and between words.
    """
    if len(nodes) == 1 and nodes[0][:2] in (["mrow", {}], ["menclose", {"notation": "box"}]):
        return ["span", {"class": "boxed"} if nodes[0][1] else {}, _breakable(nodes[0][2:], block)]
    pieces: list[Any] = []
    is_open = False
    for tag, attributes, *children in nodes:
        words = "".join(children).replace("\xa0", " ") if all(map(_is_text, children)) else ""
        if tag == "mtext" and len(words.split()) > 2:
            pieces, is_open = [*pieces, words], False
            continue
        if not is_open:
            pieces.append(["math", {"displaystyle": str(block).lower()}])
        pieces[-1].append([tag, attributes, *children])
        is_open = words not in _BREAKS and attributes.get("width") not in ("1em", "2em")
    return ["span", {}, *pieces]


def _is_text(node: Node) -> bool:
    return isinstance(node, str)


def _node(element: ElementTree.Element, room: int) -> list[Any]:
    if not (room and _TAGS.fullmatch(element.tag)):
        raise ValueError(element.tag)
    kept = {
        name: value
        for name, value in element.items()
        if _ATTRIBUTES.fullmatch(name)
        or (name in ("width", "lspace", "rspace") and _SMALL_GAP.fullmatch(value))
    }
    if element.tag == "mtd":
        kept["style"] = "".join(_CELL_STYLE.findall(element.get("style", "")))
    children = [element.text] if element.text else []
    return [element.tag, kept, *children, *(_node(child, room - 1) for child in element)]
