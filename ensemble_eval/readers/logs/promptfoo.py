"""promptfoo: the JSON of ``promptfoo eval --output``, versions 2 and 3."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ensemble_eval.messages import counted
from ensemble_eval.readers.cells import as_question, as_references, as_text
from ensemble_eval.readers.failures import ERROR, why_empty
from ensemble_eval.readers.files import File
from ensemble_eval.readers.keys import question_id
from ensemble_eval.readers.logs.log import Log, listed, number
from ensemble_eval.readers.records import Record

# The assertions whose value is an expected answer, and not code, a pattern or a rubric.
_STATES_AN_ANSWER = re.compile(
    r"equals|i?contains(-any)?|starts-with|similar(:\w+)?|(model-graded-)?factuality"
    r"|levenshtein|rouge-n|bleu|gleu|meteor"
)
_NOT_ABOUT_THE_ANSWER = {"cost", "latency", "perplexity", "perplexity-score", "finish-reason"}
# How a grader's failure reads in versions that do not flag it.
_GRADER_FAILED = re.compile(
    r"API (?:call )?error|Could not extract JSON|No output$|Could not perform remote grading"
    r"|[\w-]+ produced malformed response"
)
_ERROR = 2
"""The ``failureReason`` of a test that threw, as against one whose assertion failed."""


def _assertions(result: Record) -> list[Record]:
    votes = (result.get("gradingResult") or {}).get("componentResults") or []
    stated = (result.get("testCase") or {}).get("assert")
    return [vote["assertion"] for vote in votes if vote.get("assertion")] or stated or []


def _grader_failed(grading: Record) -> bool:
    if (grading.get("metadata") or {}).get("graderError"):
        return True
    if parts := grading.get("componentResults"):
        return any(map(_grader_failed, filter(None, parts)))
    return not grading.get("pass") and bool(_GRADER_FAILED.match(as_text(grading.get("reason"))))


def _expected(result: Record) -> Record:
    """An assertion gives the reference only if no other must hold too, or if it is ``equals``."""
    tests = [
        test
        for test in _assertions(result)
        if test.get("type") not in _NOT_ABOUT_THE_ANSWER and test.get("weight") != 0
    ]
    tests = [test for test in tests if test.get("type") == "equals"] or tests
    if len(tests) > 1:
        return {"references": [], "doubt": "some tests have several assertions that must all hold"}
    kind = as_text(tests[0].get("type")) if tests else ""
    # A transform makes the value one of some part of the output.
    if _STATES_AN_ANSWER.fullmatch(kind) and not tests[0].get("transform"):
        value, variables = tests[0].get("value"), result.get("vars") or {}
        texts = [
            re.sub(
                r"\{\{ ?(\w+) ?\}\}", lambda name: as_text(variables.get(name[1], name[0])), text
            )
            for text in as_references(value)
        ]
        if kind.endswith("-any") and isinstance(value, str):
            texts = [part.strip() for text in texts for part in text.split(",")]
        if not any(re.search(r"^(file://|package:)|\{\{|\{%", text) for text in texts):
            return {"references": texts}
    return {"references": [], "doubt": "some tests have no assertion that states the answer"}


def _test(result: Record) -> str:
    """What the repeats of a test share. ``--repeat`` gives each a ``testIdx`` of its own."""
    given = {name: value for name, value in (result.get("vars") or {}).items() if name[:2] != "__"}
    case = result.get("testCase") or {}
    shared = [given or result["prompt"]["raw"], case.get("assert"), case.get("description")]
    return question_id(json.dumps(shared, sort_keys=True))


def _prompt(result: Record) -> str:
    prompt = result["prompt"]
    return as_text(prompt.get("label") or prompt.get("display") or prompt["raw"])


def _system(result: Record) -> tuple[str, str]:
    return as_text(result["provider"].get("label") or result["provider"]["id"]), _prompt(result)


def _rows(file: File) -> Iterator[Record]:
    prompts, graded = set(), Counter[bool]()
    first_index: dict[str, Any] = {}
    # Providers that differ only in their config have one id, but a column of results each.
    columns: dict[tuple[str, str], set[int]] = {}
    for result in listed(file, "results", "results"):
        prompts.add(_prompt(result))
        columns.setdefault(_system(result), set()).add(result.get("promptIdx") or 0)
        graded[bool(_assertions(result))] += 1
        if (index := result.get("testIdx")) is not None:
            test = _test(result)
            first_index[test] = min(index, first_index.get(test, index))
    if graded[False]:
        effect = "pass whatever they say" if graded[True] else "were not graded by promptfoo"
        file.source.warn(f"{counted(graded[False], 'answer')} had no assertions, and so {effect}.")
    for result in listed(file, "results", "results"):
        response = result.get("response") or {}
        variables = json.dumps(result.get("vars"), sort_keys=True)
        name = first_index.get(_test(result), question_id(variables))
        # A failed assertion fills "error" too, so only a missing output shows a failed call.
        failed = response.get("output") is None and result.get("error")
        if failed or (response.get("error") and not response.get("output")):
            file.source.leave_out("answer", ERROR, name)
            continue
        if why := why_empty(response.get("output"), response.get("finishReason")):
            file.source.leave_out("answer", why, name)
            continue
        provider, prompt = _system(result)
        if len(alike := sorted(columns[provider, prompt])) > 1:
            provider += f" #{alike.index(result.get('promptIdx') or 0) + 1}"
        scores: Record = {"pass": bool(result["success"])} if graded[True] else {}
        ratings = _ratings(result)
        grading = result.get("gradingResult") or {}
        if result.get("failureReason") == _ERROR or _grader_failed(grading):
            scores, ratings = dict.fromkeys(scores), dict.fromkeys(ratings)
        literal = {test.get("type") for test in _assertions(result)} == {"equals"}
        yield {
            "task": "promptfoo",
            "id": name,
            "model": f"{provider} / {_short(prompt)}" if len(prompts) > 1 else provider,
            "question": _asked(result["prompt"]["raw"]),
            **_expected(result),
            "response": as_text(response.get("output")),
            "provider": provider,
            "success": result["success"],
            "scores": scores,
            "compared": {"pass": response.get("output")} if literal else {},
            "ratings": ratings,
        }


def _ratings(result: Record) -> Record:
    """The named metrics or, with none, the score of all the test's assertions."""
    grading = result.get("gradingResult") or {}
    named = result.get("namedScores") or grading.get("namedScores") or {}
    # promptfoo adds up the assertions that share a metric, unless it also logs their weights.
    shared = Counter(test.get("metric") for test in _assertions(result))
    if "namedScoreWeights" not in grading:
        named = {name: number(score) / max(shared[name], 1) for name, score in named.items()}
    return named or (
        {"score": result.get("score", result["success"])} if _assertions(result) else {}
    )


def _short(prompt: str) -> str:
    """A name for a prompt, whose label is often its whole template."""
    line = " ".join(prompt.split())
    return (
        line if line == prompt and len(line) <= 40 else f"{line[:30]}… {question_id(prompt)[1:7]}"
    )


def _asked(raw: Any) -> str:
    """A chat prompt is stored as JSON inside a string."""
    if isinstance(raw, str) and raw.lstrip().startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            return as_question(json.loads(raw))
    return as_question(raw)


def _matches(_: File, keys: set[str]) -> bool:
    return {"results", "provider", "raw"} <= keys and not keys.isdisjoint(
        {"evalId", "gradingResult", "namedScores"}
    )


PROMPTFOO = Log("promptfoo results", _matches, _rows, "promptfoo")
