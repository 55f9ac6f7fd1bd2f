"""Reasoning Gym: one task's results, ``<run>/<category>/<task>.json``."""

from collections.abc import Iterator

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.failures import ERROR
from ensemble_eval.readers.files import File
from ensemble_eval.readers.keys import question_id
from ensemble_eval.readers.logs.log import Log, listed, member
from ensemble_eval.readers.records import Record


def _rows(file: File) -> Iterator[Record]:
    task = as_text(member(file.path, "name")) or file.stem
    model = member(file.path.resolve().parent.parent / "summary.json", "model")
    for result in listed(file, "results"):
        question, answer = as_text(result["question"]), as_text(result["expected_answer"])
        row: Record = {
            "task": task,
            "id": question_id(question, answer),  # another seed asks other questions
            **({"model": model} if model else {}),
            "question": question,
            "references": [answer],
        }
        if answer in ("", "None"):
            row["doubt"] = "its puzzles have no single answer"
        if not result["completions"]:
            file.source.leave_out("answer", ERROR, question)
        for completion in result["completions"]:
            if completion.get("error") and not completion["full_model_response"]:
                file.source.leave_out("answer", ERROR, question)
                continue
            score = None if completion.get("error") else completion["score"]
            yield row | {
                "response": completion["full_model_response"],
                "scores": {"score": score},
                "compared": {} if completion.get("model_answer", True) else {"score": ""},
            }


def _matches(_: File, keys: set[str]) -> bool:
    # A run's results.json repeats every task's file under "categories".
    return {"results", "expected_answer", "best_score"} <= keys and "categories" not in keys


REASONING_GYM = Log("Reasoning Gym results", _matches, _rows, "reasoning-gym")
