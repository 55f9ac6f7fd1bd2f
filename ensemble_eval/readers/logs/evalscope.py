"""EvalScope 1: ``reviews/<model>/<benchmark>_<subset>.jsonl``."""

from collections.abc import Iterator
from pathlib import Path

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.failures import ERROR
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, each
from ensemble_eval.readers.logs.prompts import last_question
from ensemble_eval.readers.logs.targets import final_answers
from ensemble_eval.readers.records import Record


def _predictions(file: File) -> Path:
    folder = file.path.resolve().parent
    return folder.parent.parent / "predictions" / folder.name / file.path.name


def _failed(score: Record) -> bool:
    """Before EvalScope had statuses, a judge's failure was a 0 whose explanation said so."""
    unusable = score.get("status", "success") not in ("success", "fallback", "degraded")
    return unusable or "[ERROR]" in as_text(score.get("explanation"))[:40]


def _scores(score: Record, earlier: list[str]) -> Record:
    """The metrics, the main one first. Those that failed are left out of a sample's value."""
    main = score.get("main_score_name")
    scores = ({main: None} if main else {}) | (score.get("value") or {})
    return dict.fromkeys(scores or earlier or ["score"]) if _failed(score) else scores


def _rows(file: File) -> Iterator[Record]:
    folder = file.path.resolve().parent
    model = {"model": folder.name} if folder.parent.name == "reviews" else {}
    metrics: list[str] = []
    for review in each(file):
        sample = review["sample_score"]
        score, group = sample["score"], sample.get("group_id")
        scores = _scores(score, metrics)
        metrics = list(scores)
        if _failed(score) and not score.get("prediction"):
            file.source.leave_out("answer", ERROR, review["index"])
            continue
        yield {
            "task": file.stem if model else "evalscope",
            "id": review["index"] if group is None else group,  # repeats share a group
            **model,
            "question": last_question(review.get("input") or review.get("messages")),
            "references": final_answers(review.get("target")),
            "response": score.get("prediction"),
            "scores": scores,
            "compared": {} if score.get("extracted_prediction") else dict.fromkeys(scores, ""),
        }


EVALSCOPE = Log(
    "EvalScope reviews",
    lambda _, keys: {"index", "sample_score", "extracted_prediction"} <= keys,
    _rows,
    "evalscope",
    twin=_predictions,
    main_score_only=True,
)
