"""A small parser for the maths of final answers. It builds a tree and executes nothing.

It covers what most answers use, in about a hundredth of the time of a symbolic parser. What it
does not know, such as sums and integrals, it hands on by raising ``Unsupported``.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from ensemble_eval.judges.rules.math_tokens import (
    FUNCTIONS,
    LETTER_NAMES,
    Prose,
    Unsupported,
    tokenise,
)
from ensemble_eval.judges.rules.words import word_set

_ACCENTS = word_set("hat bar dot ddot tilde")
_RELATIONS = word_set("= ≈ < > <= >= ne in equiv")
_CLOSERS = {"(": ")]", "[": ")]", "{": "}", "\\{": ("\\}",)}
_FENCES = {"|": ("|", "abs"), "lfloor": ("rfloor", "floor"), "lceil": ("rceil", "ceil")}
_SYMBOLS = LETTER_NAMES | _ACCENTS | {"pi", "hbar"}
_OPENS_A_FACTOR = FUNCTIONS | _SYMBOLS | word_set("( [ { \\{ sqrt frac binom lfloor lceil begin")
_DEEPEST = 30


@dataclass(frozen=True, slots=True)
class Node:
    """``kind`` is an operator, a function's name, ``number``, ``variable`` or a collection."""

    kind: str
    parts: tuple["Node", ...] = ()
    text: str = ""
    """A number's digits, a variable's name, a group's brackets or a relation's signs."""

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


@lru_cache(maxsize=2048)
def parse(text: str) -> Node:
    """The tree of text that ``plain_maths`` has normalised."""
    parser = _Parser(tokenise(text))
    tree = parser.sequence()
    if parser.next:
        raise Unsupported(parser.next)
    return tree


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens[::-1]
        self._depth = 0
        self._in_bars = False

    @property
    def next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self, *wanted: str) -> str:
        """The next token, consumed, if it is one of those wanted."""
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else ""

    def _expect(self, *wanted: str) -> str:
        if not (token := self._take(*wanted)):
            raise Unsupported(self.next)
        return token

    def _while(self, wanted: Callable[[str], bool]) -> str:
        taken = ""
        while self.next and wanted(self.next):
            taken += self._tokens.pop()
        return taken

    def sequence(self) -> Node:
        items, joints = [self._relation()], set()
        while joint := self._take(",", ";", "or", "and"):
            joints.add(self._take("or", "and") or joint)
            items.append(self._relation())
        if len(items) == 1:
            return items[0]
        return Node("list", tuple(items), " ".join(sorted(joints)))

    def _relation(self) -> Node:
        sides, signs = [self._ratio()], []
        while sign := self._take(*_RELATIONS):
            signs.append(sign)
            sides.append(self._ratio())
        if signs and (bracket := self._modulus_follows()) is not None:
            sides.append(self._sum())
            if bracket:
                self._expect(")")
            return Node("congruence", tuple(sides))
        return Node("relation", tuple(sides), " ".join(signs)) if signs else sides[0]

    def _modulus_follows(self) -> bool | None:
        if self._tokens[-2:] == ["mod", "("]:
            del self._tokens[-2:]
            return True
        return False if self._take("pmod", "mod") else None

    def _joined(self, kind: str, joint: str, part: Callable[[], Node]) -> Node:
        parts = [part()]
        while self._take(joint):
            parts.append(part())
        return Node(kind, tuple(parts)) if len(parts) > 1 else parts[0]

    def _ratio(self) -> Node:
        return self._joined("ratio", ":", self._union)

    def _union(self) -> Node:
        return self._joined("union", "cup", lambda: self._joined("without", "setminus", self._sum))

    def _sum(self) -> Node:
        terms = [self._product()]
        while self.next in ("+", "-", "pm", "mp"):
            terms.append(self._product())
        if len(terms) == 2 and terms[1].kind == "-" and terms[1].parts[0].kind == "set":
            return Node("without", (terms[0], terms[1].parts[0]))
        return Node("+", tuple(terms)) if len(terms) > 1 else terms[0]

    def _product(self) -> Node:
        sign = self._take("+", "-", "pm", "mp")
        factors = [self._mixed_number() or self._power()]
        while True:
            if operator := self._take("*", "/"):
                factor = self._signed_power()
                # 1/2x is x/2, but in E/kT and p^2/2m all that follows is below the line.
                binds = operator == "/" and not factor.kind == factors[-1].kind == "number"
                while binds and (self.next in _SYMBOLS or _is_letter(self.next)):
                    factor = Node("*", (factor, self._power()))
                factors.append(Node("inverse", (factor,)) if operator == "/" else factor)
            elif self._factor_follows():
                if self.next[0].isdigit() and factors[-1].kind == "number":
                    raise Unsupported("two numbers in a row")
                factors.append(self._power())
            else:
                product = Node("*", tuple(factors)) if len(factors) > 1 else factors[0]
                product = product if sign in ("", "+") else Node(sign, (product,))
                is_a_multiple = factors[-1].text == "matrix" and product is not factors[-1]
                return _scaled(product, factors[-1]) if is_a_multiple else product

    def _factor_follows(self) -> bool:
        token = self.next
        if not token or self._tokens[-2:] == ["mod", "("]:
            return False
        if token == "|":
            return not self._in_bars and self._tokens.count("|") > 1
        return token in _OPENS_A_FACTOR or token[0].isdigit() or _is_letter(token)

    def _mixed_number(self) -> Node | None:
        ahead = " ".join(self._tokens[:-9:-1]) + " "
        found = re.match(r"(\d+) (?:frac \{ (\d+) \} \{ (\d+) \}|(\d+) / (\d+)) ", ahead)
        if not found:
            return None
        whole, top, bottom = (int(group[:300]) for group in found.groups() if group)
        if top >= bottom:
            return None
        del self._tokens[-len(found[0].split()) :]
        return _exact(whole + Fraction(top, bottom))

    def _signed_power(self) -> Node:
        return Node("-", (self._power(),)) if self._take("-") else self._power()

    def _power(self) -> Node:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Prose("nested too deeply for a final answer")
        base = self._atom()
        for _ in range(3):
            if mark := self._take("!", "%", "°"):
                base = Node("!!" if mark == "!" and self._take("!") else mark, (base,))
        if self._take("^"):
            base = Node("^", (base, self._signed_power()))
        self._depth -= 1
        return base

    def _argument(self) -> Node:
        r"""A command's argument: a group, or a single digit as in ``\frac12``."""
        if self.next.isdigit() and len(self.next) > 1:
            digits = self._tokens.pop()
            self._tokens += [digits[1:], digits[0]]
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Prose("nested too deeply for a final answer")
        argument = self._atom()
        self._depth -= 1
        return argument

    def _atom(self) -> Node:
        if not self._tokens:
            raise Unsupported("it ends early")
        token = self._tokens.pop()
        if token[0].isdigit() or (token[0] == "." and len(token) > 1):
            return _number(token)
        if token in _CLOSERS:
            return self._group(token)
        if token in _FENCES:
            closer, name = _FENCES[token]
            outer, self._in_bars = self._in_bars, token == "|"
            inside = self._sum()
            self._in_bars = outer
            self._expect(closer)
            return Node(name, (inside,))
        if token == "frac":
            return Node("*", (self._argument(), Node("inverse", (self._argument(),))))
        if token == "binom":
            return Node("binom", (self._argument(), self._argument()))
        if token == "sqrt":
            degree = self._group(self._tokens.pop()).parts[:1] if self.next == "[" else ()
            radicand = _number(self._tokens.pop()) if self.next.isdigit() else self._argument()
            return Node("root", (radicand, *(degree or [Node("number", text="2")])))
        if token in FUNCTIONS:
            return self._call(token)
        if token == "begin":
            return self._matrix()
        if token in ("pi", "infty", "emptyset", "\\R"):
            return Node(token.lstrip("\\"))
        if token == "angle":
            return Node("variable", text="angle " + self._while(str.isupper))
        if token == "hbar":
            return parse(r"\frac{h}{2\pi}")
        if token in _ACCENTS and (marked := self._argument()).kind == "variable":
            return self._variable(f"{token} {marked.text}")
        if token in LETTER_NAMES or _is_letter(token):
            return self._variable(token)
        raise Unsupported(token)

    def _variable(self, name: str) -> Node:
        if name == "Delta" and (self.next in LETTER_NAMES or _is_letter(self.next)):
            name += " " + self._tokens.pop()
        while self.next[:1] in ("_", "'") and self._tokens[-2:] != ["(", "'"]:
            mark = self._tokens.pop()
            name += mark + (self._subscript() if mark == "_" else "")
        if self._tokens[-3:] == [")", "0", "("]:  # x(0) is x_0, not nothing
            del self._tokens[-3:]
            name += "_0"
        # In "f(x) = ..." the left side is a name, not a product.
        ahead = " ".join(self._tokens[:-12:-1])
        call = re.match(r"(?:\^ \{ - 1 \} |' )?\( (?:- )?\w+ (?:, \w ){0,2}\) ?", ahead)
        is_left_side = call and ahead.startswith("=", call.end()) and call[0].count(" ") == 3
        if call and (name.partition("_")[0] in ("f", "g", "F", "P") or is_left_side):
            del self._tokens[-len(call[0].split()) :]
            argument = call[0].split()[-2]
            name += "()" if argument.isalpha() else f"({argument})"
        return Node("variable", text=name)

    def _subscript(self) -> str:
        if not self._take("{"):
            return self._argument().text
        inside = self._while(lambda token: token != "}")
        self._expect("}")
        return inside

    def _group(self, opener: str) -> Node:
        if opener in ("{", "\\{") and self._take(*_CLOSERS[opener]):
            return Node("emptyset")
        outer, self._in_bars = self._in_bars, False
        builder = opener in ("{", "\\{") and re.match(
            r"[a-z] (?:in \\R )?[|:] ", " ".join(self._tokens[:-6:-1])
        )
        if builder and (opener == "\\{" or self._tokens.count("|") % 2):
            del self._tokens[-len(builder[0].split()) :]
        inside = self.sequence()
        self._in_bars = outer
        if opener == "{" and self._take("choose"):
            inside = Node("binom", (inside, self._sum()))
        brackets = opener + self._expect(*_CLOSERS[opener])
        items = inside.parts if inside.kind == "list" else (inside,)
        if builder and items[0].kind == "relation":
            return inside
        if opener == "\\{" or (opener == "{" and len(items) > 1):
            return Node("set", items)
        return inside if len(items) == 1 and opener != "[" else Node("tuple", items, brackets)

    def _call(self, name: str) -> Node:
        base = (self._argument(),) if name == "log" and self._take("_") else ()
        power = self._argument() if self._take("^") else None
        if power and power.kind == "-" and name in ("sin", "cos", "tan"):
            name, power = f"arc{name}", None
        if self.next in ("(", "{", "\\{"):
            argument = self._argument()
        else:  # sin 2x
            factors = [self._power()]
            while self._factor_follows() and self.next not in FUNCTIONS | {"("}:
                factors.append(self._power())
            argument = Node("*", tuple(factors))
        arguments = argument.parts if argument.kind in ("tuple", "set") else (argument,)
        call = Node(name, arguments + base)
        return Node("^", (call, power)) if power else call

    def _matrix(self) -> Node:
        rows = []
        while not self._take("end"):
            row = self._joined("row", "&", self._sum)
            rows.append(Node("tuple", row.parts, "matrix") if row.kind == "row" else row)
            if self.next != "end":
                self._expect("\\\\")
        return rows[0] if len(rows) == 1 else Node("tuple", tuple(rows), "matrix")


def _scaled(product: Node, matrix: Node) -> Node:
    """A multiple of a matrix, as the matrix of its entries' multiples."""

    def with_entry(node: Node, entry: Node) -> Node:
        if entry.text == "matrix":
            return replace(entry, parts=tuple(with_entry(node, each) for each in entry.parts))
        if node is matrix:
            return entry
        return replace(node, parts=tuple(with_entry(each, entry) for each in node.parts))

    return with_entry(product, matrix)


def _is_letter(token: str) -> bool:
    return len(token) == 1 and token.isalpha()


def _number(token: str) -> Node:
    if len(token) > 300:
        raise Prose("too many digits for a final answer")
    fixed, _, repeating = token.rstrip("}").replace("{", "").replace(" ", "").partition("\\bar")
    if not repeating:
        return Node("number", text=token)
    shift = 10 ** len(fixed.partition(".")[2])
    return _exact(
        Fraction(f"0{fixed}0") + Fraction(int(repeating), (10 ** len(repeating) - 1) * shift)
    )


def _exact(value: Fraction) -> Node:
    top, bottom = (Node("number", text=str(part)) for part in value.as_integer_ratio())
    return Node("*", (top, Node("inverse", (bottom,))))
