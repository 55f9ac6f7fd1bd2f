"""A user's prompt as they wrote it: Jinja, or plain text with ``{name}`` or ``{{name}}``."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from jinja2 import nodes

from ensemble_eval.judges.abilities import ROW_TEXTS
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.backend import Prompt
from ensemble_eval.judges.llm.prompts import Template

logger = logging.getLogger(__name__)

BUILT_IN = ROW_TEXTS | {"criterion", "ratings", "rubric", "reasoned", "has_turns"}

_JUDGED = {"response", "first", "conversation", "first_conversation"}
_MAY_BE_ABSENT = {"question", "context", "choices", "references"}
_NAME = r"[^\W\d](?:[\w. -]{0,80}\w)?"
_DOUBLE = re.compile(rf"(?<!\{{)\{{\{{\s*({_NAME})\s*\}}\}}")
_SINGLE = re.compile(rf"\{{\{{|\}}\}}|\{{({_NAME})\}}")
_NOT_JSON = re.compile(r"\{\{(?!\s*([\"'])[^\n\"']*\1\s*:)")


def is_inline(prompt: str, folder: Path = Path()) -> bool:
    """Whether the option holds a prompt, and not the path of one."""
    # Path.is_file raises on a name that is too long.
    return bool(re.search(r"[{\n]", prompt)) and not os.path.isfile(folder / prompt)  # noqa: PTH113


class OwnPrompt(Template):
    def __init__(self, prompt: str):
        self._placeholder: re.Pattern[str] | None = None
        self._optional: set[str] = set()
        super().__init__(prompt)

    @property
    def is_jinja(self) -> bool:
        return self._placeholder is None

    def _read(self, path: str | Path) -> tuple[str, str]:
        if not is_inline(str(path)):
            return super()._read(path)
        return f"that begins {' '.join(str(path).split())[:40]!r}", str(path)

    def _find_variables(self) -> set[str]:
        """One style counts in a prompt, and any other braces are text."""
        source, jinja = self.source, set()
        with suppress(JudgeError):
            jinja = super()._find_variables()
        double, single = (set(style.findall(source)) - {""} for style in (_DOUBLE, _SINGLE))
        if "{%" in source or (jinja & _JUDGED and jinja <= BUILT_IN):
            self._placeholder = None
        elif single and (not double | jinja or (single & _JUDGED and not jinja & _JUDGED)):
            self._placeholder = _DOUBLE if double & _JUDGED else _SINGLE
        elif double and not _NOT_JSON.search(_DOUBLE.sub("", source)):
            self._placeholder = _DOUBLE
        self._as_text = double if self._placeholder is _SINGLE else single
        if self._placeholder is _SINGLE:
            # "{your reasons here}" is a blank for the model to fill, unless a column is so named.
            self._optional = {name for name in single if " " in name}
            return single
        if self._placeholder is _DOUBLE:
            return double
        found = super()._find_variables()
        self._optional = _may_be_undefined(self._parsed())
        return found

    def choose(self, offered: Mapping[str, str], has_rubric: bool) -> dict[str, str]:
        """What each of its variables stands for, but for those that every prompt has."""
        # Where the judge has no such setting, a plain prompt means the column of that name.
        unset = ({"criterion"} & offered.keys()) | (set() if has_rubric else {"rubric"})
        built_in = BUILT_IN if self.is_jinja else BUILT_IN - unset
        wanted = sorted(self.variables - built_in)
        known = sorted({*offered, *built_in})
        for name in wanted:
            if name not in offered and name not in self._optional:
                close = "".join(f" Did you mean '{x}'?" for x in get_close_matches(name, known, 1))
                columns = sorted(set(offered.values()) - ROW_TEXTS)
                raise JudgeError(
                    f"The prompt template {self.name} uses '{name}', which is no column that a "
                    f"judge may see.{close} It can use {', '.join([*sorted(built_in), *columns])}. "
                    "Labels and models' names are never offered. If it is the file's name for "
                    f"the response, add --columns response={name}."
                    + " If it is meant as text, double its braces."
                    * (self._placeholder is _SINGLE)
                )
        for name in sorted(self._as_text.intersection(known) - self.variables):
            mixed = f"The prompt template {self.name} has both single and double braces, and "
            mixed += f"'{name}' would be sent as text. Write all its variables in one way."
            self._object(mixed)
        # A template with statements may well look whether a text is there.
        absent = set() if "{%" in self.source else _MAY_BE_ABSENT - offered.keys()
        for name in sorted(absent & (self.variables - self._optional)):
            self._object(
                f"The prompt template {self.name} uses '{name}', and no row has that, so the judge "
                f"would see a gap. Name its column with --columns {name}=NAME, or take it out."
            )
        return {name: offered[name] for name in wanted if name in offered}

    def _object(self, problem: str) -> None:
        """A Jinja template may mean what a plain prompt cannot, so it only gets a warning."""
        if not self.is_jinja:
            raise JudgeError(problem)
        logger.warning(problem)

    def _filled(self, values: dict[str, Any]) -> Prompt:
        if self._placeholder is None:
            return super()._filled(values)
        # As in a Python format string. JSON has "}}" where objects nest, but never "{{".
        doubled = "{{" in self.source

        def fill(found: re.Match[str]) -> str:
            if not (name := found[1]):
                return found[0][0] if doubled else found[0]
            if name in values:
                value = values[name]
                return "\n".join(value) if isinstance(value, list | tuple) else str(value)
            if name in self._optional:
                return found[0]
            raise LookupError(f"'{name}' is undefined")

        return Prompt(self._placeholder.sub(fill, self.source).strip())


def _may_be_undefined(tree: nodes.Template) -> set[str]:
    """The names that a Jinja template sets itself, tests for, or has a default for."""
    guards = ("defined", "undefined", "default", "d")
    checks = [*tree.find_all(nodes.Test), *tree.find_all(nodes.Filter)]
    names = [check.node for check in checks if getattr(check, "name", "") in guards]
    names += [name for name in tree.find_all(nodes.Name) if name.ctx != "load"]
    return {name.name for name in names if isinstance(name, nodes.Name)}
