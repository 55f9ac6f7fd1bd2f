"""DeepEval: a saved test run, such as ``.deepeval/.latest_test_run.json``."""

from collections.abc import Iterator

from ensemble_eval.judges.last_answer import last_answer, last_question
from ensemble_eval.readers.cells import as_references
from ensemble_eval.readers.conversations import as_messages
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, listed
from ensemble_eval.readers.records import Record

_ABOUT = {"scenario": "scenario", "expected_outcome": "expectedOutcome"}


def _crashed(metric: Record) -> bool:
    """DeepEval fails a case whose metric crashed or gave NaN, which says nothing of the answer."""
    return bool(metric.get("error")) or ("score" in metric and metric["score"] is None)


def _passes(case: Record, metrics: dict[str, Record]) -> Record:
    """A metric with no threshold neither passes nor fails, and a flaky one decides no case."""
    passes = {
        name: None if _crashed(metric) else metric["success"]
        for name, metric in metrics.items()
        if metric.get("success") is not None
    }
    deciding = [passed for name, passed in passes.items() if not metrics[name].get("flaky")]
    if not deciding:
        return passes
    return {"success": None if None in deciding else case.get("success", all(deciding))} | passes


def _scores(case: Record) -> Record:
    metrics = case.get("metricsData") or case.get("metricsMetadata") or []
    named = {metric.get("name") or metric["metric"]: metric for metric in metrics}
    reasons = {name: metric["reason"] for name, metric in named.items() if metric.get("reason")}
    together = "\n".join(f"{name}: {reason}" for name, reason in reasons.items())
    return {
        "scores": _passes(case, named),
        "reasons": {"success": together} | reasons,
        "graded": list(named),
        "ratings": {
            name: None if _crashed(metric) else metric.get("score")
            for name, metric in named.items()
        },
    }


def _turns(turn: Record) -> list[Record]:
    """Earlier versions make a conversation of test cases, each a question with its answer."""
    if "role" in turn:
        return [turn]
    answer = {"content": turn.get("actualOutput"), "toolsCalled": turn.get("toolsCalled")}
    return [{"role": "user", "content": turn["input"]}, {"role": "assistant"} | answer]


def _rows(file: File) -> Iterator[Record]:
    """A case's name is only its position, so ids are left to come from the questions."""
    wrapper = ["testRunData"] if '"testRunData"' in file.head()[:200] else []
    for case in listed(file, *wrapper, "testCases"):
        yield {
            "task": "deepeval",
            "question": case["input"],
            "context": case.get("retrievalContext") or case.get("context"),
            "references": as_references(case.get("expectedOutput")),
            "response": case.get("actualOutput"),
            **({"messages": _turns(case)} if case.get("toolsCalled") else {}),
            "name": case.get("name"),
            **_scores(case),
        }
    for case in listed(file, *wrapper, "conversationalTestCases"):
        turns = case.get("turns") or case.get("testCases") or []
        messages = as_messages([one for turn in turns for one in _turns(turn)])
        retrieved = [text for turn in turns for text in turn.get("retrievalContext") or ()]
        yield {
            "task": "deepeval",
            "question": last_question(messages),
            "context": retrieved or case.get("context"),
            "references": [],
            "response": last_answer(messages),
            "messages": messages,
            "name": case.get("name"),
            **{ours: case[theirs] for ours, theirs in _ABOUT.items() if case.get(theirs)},
            **_scores(case),
        }


def _matches(_: File, keys: set[str]) -> bool:
    marks = {"actualOutput", "testRunData"}
    return ("testCases" in keys and not keys.isdisjoint(marks)) or "conversationalTestCases" in keys


DEEPEVAL = Log("a DeepEval test run", _matches, _rows, "deepeval", main_score_only=True)
