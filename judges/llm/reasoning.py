"""What a judge wrote besides its verdict."""

import json
import re
from collections.abc import Callable
from typing import Any

from ensemble_eval.judges.llm.replies import json_objects, without_thoughts

_LEFT_OF_JSON = re.compile(r"```(?:json)?\s*```|\A\{\s*\"reasoning\"\s*:\s*\"")
# A word or two, perhaps under a heading or in tags, but not after a sentence.
_SHORT_LINE = re.compile(
    r"(?!.*\w[.!?,;] +\W*\w)\W*(?:\w[\w ]{0,24}\W+)?[\w./]+(?: \w+)?(?:</\w+>)?\W*"
)
_LONGEST_VERDICT_LINE = 60


def reasoning_in(text: str, is_verdict: Callable[[str], object], field: str = "") -> str:
    """The reply's thought, prose and JSON fields, less a line or a ``field`` of the verdict."""
    before, _, after = text.rpartition("</think>")
    thoughts = [re.sub(r"</?think>", "", before), after.partition("<think>")[2]]
    prose, fields, kept_from = "", [], 0
    text = without_thoughts(text)
    for start, end, record in json_objects(text):
        # An object amid a sentence is a quotation, such as a tool's result.
        if (rest := _without(record, (field or "verdict").casefold())) != record or (
            text[:start].strip() in ("", "```", "```json") and not text[end:].strip("`\n ")
        ):
            prose, kept_from = prose + text[kept_from:start], end
            fields.append(_written_out(rest))
    lines = _LEFT_OF_JSON.sub("", prose + text[kept_from:]).strip().splitlines()
    for place in (-1, 0):
        line = lines[place] if lines else ""
        if len(line) <= _LONGEST_VERDICT_LINE and _SHORT_LINE.fullmatch(line) and is_verdict(line):
            del lines[place]
            break
    parts = (part.strip() for part in (*thoughts, "\n".join(lines), *fields))
    return "\n\n".join(filter(None, parts))


def _without(record: dict[str, Any], path: str) -> dict[str, Any]:
    rest: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and path.startswith(prefix := f"{key.casefold()}."):
            rest |= _without(value, path.removeprefix(prefix))
        elif key.casefold() != path:
            rest[key] = value
    return rest


def _written_out(record: dict[str, Any]) -> str:
    texts = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in record.items()
    }
    if len(record) == 1 and isinstance(only := next(iter(record.values())), str):
        return only
    return "\n".join(f"{key}: {text}" for key, text in texts.items())
