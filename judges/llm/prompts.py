"""Prompt templates, and the escaping that keeps each text inside its slot."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.backend import Prompt
from ensemble_eval.judges.llm.turns import CUT_NOTE, Conversation, without_tags

TEMPLATES = Path(__file__).parent / "templates"

Slot = str | Sequence[str] | Conversation

# A server's tokenizer is unknown, so anything shaped like a special token is escaped:
# </s>, <|im_end|>, <start_of_turn>, [INST]. Comparisons such as "x < 3" stay as they are.
_TOKEN_SHAPES = (
    r"<(?=\s{0,20}/|[|｜]|[A-Za-z_][^\s<>]{0,64}>)"
    r"|\[(?=/[A-Z_]+\]|(?:INST|[gs]?MASK|[BE]OS|ARGS|THINK|[A-Z]+_[A-Z_]+)\])"
)
_ESCAPES = {"<": "&lt;", "[": "&#91;"}
_CUT = "\n[... the middle is left out ...]\n"


def letter(index: int) -> str:
    """An option's letter: A to Z, then AA and so on."""
    return (letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def lettered(choices: Sequence[str]) -> list[str]:
    return [f"{letter(index)}. {choice}" for index, choice in enumerate(choices)]


def unescape(text: str) -> str:
    """Undo the escaping in text that a model has copied out of its prompt."""
    for character, escape in _ESCAPES.items():
        text = text.replace(escape, character)
    return text


class Template:
    """A sandboxed Jinja file. It may set ``system``, and set ``chat`` to false."""

    def __init__(self, path: str | Path, max_characters: int | None = None, escape: bool = True):
        self._max_characters = max_characters
        self._escape = escape
        self.name, self.source = self._read(path)
        self.variables = self._find_variables()
        # Whatever this template marks its slots with must not be forged either.
        tags = "|".join(sorted(set(re.findall(r"</(\w+)>", self.source))))
        own_tags = rf"|<(?=\s{{0,20}}(?i:{tags})\b)" if tags else ""
        self._openers = re.compile(_TOKEN_SHAPES + own_tags)
        self._fences = sorted(set(re.findall(r"([`\"'~=#*-])\1\1", self.source)))
        self._headings = re.findall(r"(?m)^(\[\w[\w ']*\]|\w[\w ]{0,30}:)", self.source)
        self._compiled: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_compiled": None}

    def _read(self, path: str | Path) -> tuple[str, str]:
        """What messages call the template, and its text."""
        path = Path(path).expanduser()
        try:
            return str(path), path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise JudgeError(
                f"Cannot read the prompt template {path}: {error}. Give the path of a UTF-8 Jinja "
                f"file, such as a copy of one in {TEMPLATES}."
            ) from None

    def _parsed(self) -> nodes.Template:
        return _environment().parse(self.source)

    def _find_variables(self) -> set[str]:
        try:
            return meta.find_undeclared_variables(self._parsed())
        except TemplateSyntaxError as error:
            raise JudgeError(
                f"The prompt template {self.name}, line {error.lineno}: {error.message}"
            ) from None

    def require(self, *names: str) -> None:
        """Refuse a template that would not show the model what it is to judge."""
        for name in names:
            if name not in self.variables:
                raise JudgeError(f"The prompt template {self.name} must use {{{{ {name} }}}}.")

    def render(
        self, texts: Mapping[str, Slot], most: int | None = None, /, **trusted: Any
    ) -> tuple[Prompt, str]:
        """The prompt, and a note if a text was cut. ``texts`` are escaped; ``trusted`` are not.

        ``most`` takes the place of the template's own ``max_characters``.
        """
        most = most or self._max_characters
        used = {name: value for name, value in texts.items() if name in self.variables}
        has_turns = any(isinstance(value, Conversation) for value in used.values())
        cut, notes = [], []

        def escaped(text: str) -> str:
            # Lone surrogates, which JSON allows, break tokenizers and HTTP bodies.
            text = text.encode(errors="replace").decode()
            text = self._escaped(text) if self._escape else text
            return without_tags(text) if has_turns else text

        def slot(name: str, value: Slot) -> Any:
            if isinstance(value, Conversation):
                text, note = value.fenced(most, escaped)
                notes.append(note)
                return text
            if not isinstance(value, str):
                return [slot(name, text) for text in value]
            if most and len(value) > most:
                # The final answer is usually at the end, so the tail gets more of the room.
                head = most // 3
                value = value[:head] + _CUT + value[head - most :]
                cut.append(name)
            return escaped(value)

        slots = {name: slot(name, value) for name, value in used.items()}
        try:
            prompt = self._filled(trusted | slots)
        except Exception as error:  # A template can raise whatever its expressions can.
            raise JudgeError(
                f"The prompt template {self.name} failed: {error}. "
                f"It can use {', '.join([*texts, *trusted])}."
            ) from None
        if cut:
            notes.append(f"{' and '.join(dict.fromkeys(cut))} {CUT_NOTE}")
        return prompt, "; ".join(filter(None, notes))

    def _filled(self, values: dict[str, Any]) -> Prompt:
        self._compiled = self._compiled or _environment().from_string(self.source)
        made = self._compiled.make_module(values)
        system = str(getattr(made, "system", "")).strip()
        return Prompt(str(made).strip(), system, bool(getattr(made, "chat", True)))

    def _escaped(self, text: str) -> str:
        text = self._openers.sub(lambda found: _ESCAPES[found[0]], text)
        for mark in self._fences:
            text = re.sub(f"{re.escape(mark)}{{3,}}", lambda found: " ".join(found[0]), text)
        for heading in self._headings:
            text = re.sub(rf"(?im)^(?=[ \t]*{re.escape(heading)})", "> ", text)
        return text


def _environment() -> ImmutableSandboxedEnvironment:
    return ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
