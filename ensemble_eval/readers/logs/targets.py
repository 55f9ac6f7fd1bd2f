"""What a log's target is. Users rename tasks, so the evidence is in the rows themselves."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ensemble_eval.readers.cells import as_references, as_text, last_mention
from ensemble_eval.readers.records import Record

_CODE = re.compile(
    r"^[ \t]{0,40}(?:assert\b.{0,200}[(=]|def \w+\(|#include ?<|import \w[\w.]*$|from \S+ import "
    r"|(?:func|fn|function) \w+\(|public (?:static|class) |SELECT .{1,500} FROM )"
    r"|^[ \t]{2,40}return\b|^```(?:python|cpp|java|sql)",
    re.MULTILINE,
)
CODE_OR_TESTS = "code or tests"
_SHAPES = {
    CODE_OR_TESTS: _CODE,
    "task ids": re.compile(r"\A[A-Za-z][\w+-]{2,40}/\d+\Z"),
    "instructions to a grader": re.compile(
        r"\A(?:the )?(?:answer|response|submission|model|output) (?:should|must)\b", re.IGNORECASE
    ),
}
_FIRST_KEY = re.compile(r"""\[?\s*\{\s*["']([^"']+)["']\s*:""")
_CHECKS_INSTRUCTIONS = re.compile(r"(?:prompt|inst)_level|ifeval")
_ENOUGH = 5
"""Questions. Fewer may share a target, or miss it, by chance."""


def final_answers(target: Any) -> list[str]:
    """A target's references. Of a worked solution only the result is one."""
    if isinstance(target, dict):
        target = next((target[key] for key in ("answer", "answers") if key in target), target)
    return [_result(text).strip() for text in as_references(target, written_out=True)]


def _result(solution: str) -> str:
    for cue in ("#### ", " The answer is ", "\nThe answer is "):
        _, found, result = solution.rpartition(cue)
        if found and result.strip() and "\n" not in result.strip():
            return result.strip().removesuffix(".")
    _, found, rest = solution.rpartition("\\boxed{")
    depth = 1
    for position, mark in enumerate(rest if found else ""):
        depth += (mark == "{") - (mark == "}")
        if not depth:
            return rest[:position]
    return solution


def doubt(rows: Sequence[Record], field: str, metric: str) -> str:
    """What the rows hold under ``field``, if it is not the right answers."""
    rows = [row for row in rows if row.get(field)]
    if not rows:
        return ""
    rows = rows[:: len(rows) // 500 + 1]
    for what, shape in _SHAPES.items():
        if _share(shape.search(row[field][0]) for row in rows) > 0.5:
            return what
    keys = [(_FIRST_KEY.match(row[field][0]), as_text(row["response"])) for row in rows]
    if _share(key and key[1] not in response for key, response in keys) > 0.5:
        return "records for the harness's own checks"
    if _CHECKS_INSTRUCTIONS.search(metric):
        return "placeholders"
    if len({as_text(row.get("id", row["question"])) for row in rows}) < _ENOUGH:
        return ""
    # One answer can be right throughout, but then the responses that passed give it.
    passed = [row for row in rows if row["scores"].get(metric) == 1] or rows
    given = _share(
        any(last_mention(text, as_text(row["response"])) >= 0 for text in row[field])
        for row in passed
    )
    if given < 0.5 and len({tuple(row[field]) for row in rows}) == 1:
        return "the same placeholder for every question"
    if given < 0.2 and _share(_CODE.search(as_text(row["response"])) for row in rows) > 0.5:
        return "not what the responses are, which is code"
    return ""


def _share(found: Iterable[object]) -> float:
    marks = [bool(one) for one in found]
    return sum(marks) / len(marks)
