"""One cell as text or as a list of texts. What is already text is never rewritten."""

import datetime
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.attachments import described

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
_ESCAPE = re.compile(
    r"""\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|[\\'"nrtbf/])"""
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_missing(value: Any) -> bool:
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def as_text(value: Any) -> str:
    """A cell as the text that a person would see in it. A missing one is empty."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if is_missing(value):
        return ""
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, dict | list | tuple | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return as_text(json.dumps(plain, ensure_ascii=False, default=str))
    return str(value)


def as_message(value: Any) -> str:
    """Like ``as_text``, but a chat message gives its content and a chat gives its last turn."""
    if isinstance(value, dict) and "content" in value and "role" in value:
        return as_message(value["content"])
    if isinstance(value, list | tuple | np.ndarray):
        if all(isinstance(part, dict) and "type" in part and "role" not in part for part in value):
            return "\n".join(as_text(part.get("text")) for part in value if part["type"] == "text")
        if len(value) == 1 and isinstance(value[0], str):
            return as_text(value[0])
        if isinstance(value[-1], dict) and "role" in value[-1]:
            return as_message(value[-1])
    return as_text(value)


def as_question(value: Any) -> str:
    """Like ``as_message``, but a chat gives the user's last turn."""
    if isinstance(value, list | tuple | np.ndarray):
        asked = [
            turn.get("content", turn.get("prompt"))
            for turn in value
            if isinstance(turn, dict) and str(turn.get("role")).lower() in ("user", "human")
        ]
        if asked:
            return as_message(asked[-1])
    return as_message(value)


def beside_question(value: Any) -> str:
    """What ``as_question`` leaves out of the user's turns: earlier ones, and images or files."""
    if not isinstance(value, list | tuple | np.ndarray):
        return ""
    turns = [turn for turn in value if isinstance(turn, dict)]
    asked = [
        turn.get("content") for turn in turns if str(turn.get("role")).lower() in ("user", "human")
    ]
    *earlier, last = asked or [[turn for turn in turns if "role" not in turn]]
    parts = last if isinstance(last, list | tuple | np.ndarray) else []
    media = [part for part in parts if isinstance(part, dict) and part.get("type") != "text"]
    return described([*earlier, *media])


def as_passage(value: Any, *, written_out: bool = False) -> str:
    """Like ``as_text``, but a list of retrieved texts gives a paragraph each."""
    if isinstance(value, str) and written_out:
        strings = quoted_strings(value)
        value = value if strings is None else strings
    if isinstance(value, list | tuple | np.ndarray):
        return "\n\n".join(map(as_text, value))
    return as_text(value)


def last_mention(words: str, text: str) -> int:
    """Where a text last says these words, and not as part of a longer word or number; or -1."""
    pattern = rf"(?<!\w)(?<!\d[.,]){re.escape(words.strip())}(?!\w|[.,]\d)"
    said = words.strip() and words.strip().lower() in text.lower()
    found = re.finditer(pattern, text, re.IGNORECASE) if said else ()
    return max((mention.end() for mention in found), default=-1)


def as_references(value: Any, *, written_out: bool = False) -> list[str]:
    """The references in a cell.

    With ``written_out``, a list of quoted strings is a list. ``[1, 2]`` never is: in a
    reference it is an interval or a vector.
    """
    if isinstance(value, str) and written_out:
        strings = quoted_strings(value)
        value = value if strings is None else strings
    elif isinstance(value, dict):  # as SQuAD and TriviaQA have them
        value = next((value[key] for key in ("text", "aliases") if key in value), value)
    if isinstance(value, list | tuple | np.ndarray):
        return [text for text in map(as_text, value) if text.strip()]
    text = as_text(value)
    return [text] if text.strip() else []


def as_choices(value: Any) -> list[str] | None:
    """The options in a cell, in order, or ``None`` if it holds no list."""
    if isinstance(value, str):
        return _written_choices(value.strip())
    if isinstance(value, dict):
        return as_choices(value.get("text", [value[key] for key in sorted(value)]))
    if isinstance(value, list | tuple | np.ndarray):
        return [as_text(_option(option)) for option in value]
    return [] if is_missing(value) else None


def _option(option: Any) -> Any:
    if isinstance(option, dict):
        return option.get("text", option)
    lettered = isinstance(option, list | tuple) and len(option) == 2 and len(str(option[0])) == 1
    return option[1] if lettered and str(option[0]).isalpha() else option


def _written_choices(text: str) -> list[str] | None:
    if not text:
        return []
    if text[0] in "[{":
        as_json = _QUOTED.sub(lambda quoted: json.dumps(_unquote(quoted[0])), text)
        try:
            return as_choices(json.loads(as_json, parse_float=str))
        except (ValueError, RecursionError):
            if strings := quoted_strings(text):
                return strings
    separator = next((mark for mark in "\n|;" if mark in text), None)
    return [option.strip() for option in text.split(separator)] if separator else None


def quoted_strings(text: str) -> list[str] | None:
    """The strings of a list as JSON, Python or NumPy prints it, or ``None`` for other text."""
    text = text.strip()
    if not (text.startswith("[") and text.endswith("]")):
        return None
    strings, position = [], 1
    while position < len(text) - 1:
        if text[position] in ", \r\n\t":
            position += 1
        elif quoted := _QUOTED.match(text, position):
            strings.append(_unquote(quoted[0]))
            position = quoted.end()
        else:
            return None
    return strings


def _unquote(quoted: str) -> str:
    def unescape(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        return {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}.get(code, code)

    text = _ESCAPE.sub(unescape, quoted[1:-1])
    # JSON writes a character beyond U+FFFF as two escapes, which this joins again.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
