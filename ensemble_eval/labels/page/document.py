"""The page as one document, which loads nothing."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

LONGEST_NOTE = 2000
_SCRIPTS = ("keeping.js", "drawing.js", "session.js", "ending.js", "page.js")


def document(data: dict[str, Any]) -> bytes:
    """The page for this ``content.round_data``."""
    style, script = _asset("page.css") + chat_style(), "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = Environment(autoescape=True).from_string(_asset("page.html.jinja"))
    return template.render(
        policy=policy + ("; connect-src 'self'" if data["served"] else ""),
        style=Markup(style),
        script=Markup(script),
        data=data,
        longest_note=LONGEST_NOTE,
    ).encode()


def chat_style() -> str:
    """The report draws a conversation in the same way."""
    return _asset("chat.css")


def _asset(name: str) -> str:
    return files("ensemble_eval.labels.page").joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
