"""DeepEval: a saved test run, such as ``.deepeval/.latest_test_run.json``."""

from collections.abc import Iterator

from ensemble_eval.readers.cells import as_references
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, listed
from ensemble_eval.readers.records import Record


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


def _rows(file: File) -> Iterator[Record]:
    """A case's name is only its position, so ids are left to come from the questions."""
    wrapper = ["testRunData"] if '"testRunData"' in file.head()[:200] else []
    for case in listed(file, *wrapper, "testCases"):
        metrics = case.get("metricsData") or case.get("metricsMetadata") or []
        named = {metric.get("name") or metric["metric"]: metric for metric in metrics}
        yield {
            "task": "deepeval",
            "question": case["input"],
            "context": case.get("retrievalContext") or case.get("context"),
            "references": as_references(case.get("expectedOutput")),
            "response": case.get("actualOutput"),
            "name": case.get("name"),
            "scores": _passes(case, named),
            "graded": list(named),
            "ratings": {
                name: None if _crashed(metric) else metric.get("score")
                for name, metric in named.items()
            },
        }
    if next(listed(file, *wrapper, "conversationalTestCases"), None):
        file.source.warn("conversational test cases were left out.")


DEEPEVAL = Log(
    "a DeepEval test run",
    lambda _, keys: "testCases" in keys and not keys.isdisjoint({"actualOutput", "testRunData"}),
    _rows,
    "deepeval",
    main_score_only=True,
)
