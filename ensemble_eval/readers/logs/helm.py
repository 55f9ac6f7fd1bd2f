"""HELM: a run's ``scenario_state.json``, with the scores in ``per_instance_stats.json``."""

import re
from collections.abc import Iterator
from pathlib import Path

from ensemble_eval.readers.cells import as_question, as_text
from ensemble_eval.readers.failures import ERROR, FILTERED, why_empty
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, each, laid_out, listed, member
from ensemble_eval.readers.logs.targets import final_answers
from ensemble_eval.readers.records import Record
from ensemble_eval.tables import LOG_LIKELIHOOD

# HELM computes many variants for every run. The first of these that a run has is its headline.
_HEADLINES = (
    "chain_of_thought_correctness",
    "math_equiv.*",
    "final_number_exact_match",
    "exact_match_indicator",
    ".*_accuracy|code_eval_acc|strict_acc|pass|.*_score_rescaled|safety_score",
    "exact_match",
    "quasi_exact_match",
    ".*(match|acc|f1|score).*",
)


def _beside(file: File, name: str) -> Path:
    path = file.path.with_name(name)
    return path if path.is_file() else path.with_name(f"{name}.gz")


def _task(file: File) -> str:
    """The run's name without the model, so that all models share it."""
    name = as_text(member(_beside(file, "run_spec.json"), "name"))
    scenario, _, arguments = (name or file.path.resolve().parent.name).partition(":")
    kept = [part for part in arguments.split(",") if part and not re.match("model|method=", part)]
    return f"{scenario}:{','.join(kept)}" if kept else scenario


def _scores(file: File) -> dict[tuple[str, int], Record]:
    if not (path := _beside(file, "per_instance_stats.json")).is_file():
        file.source.note("without HELM's scores, as per_instance_stats.json is not beside it")
        return {}
    stats, scores = File(path), dict[tuple[str, int], Record]()
    stats.source.format = file.source.format
    with laid_out(stats):
        for instance in each(stats):
            if not instance.get("perturbation"):  # each group of metrics has an entry of its own
                key = (as_text(instance["instance_id"]), instance.get("train_trial_index", 0))
                for stat in instance["stats"]:
                    scores.setdefault(key, {})[stat["name"]["name"]] = stat.get("mean")
    names = sorted({name for means in scores.values() for name in means})
    ranked = [name for headline in _HEADLINES for name in names if re.fullmatch(headline, name)]
    return {
        key: {name: means[name] for name in ranked if name in means}
        for key, means in scores.items()
    }


def _failure(result: Record, completion: Record) -> str:
    """HELM scores an error that is not fatal as an empty completion."""
    if result.get("success") is False:
        return ERROR
    finish = as_text((completion.get("finish_reason") or {}).get("reason"))
    if not completion["text"] and re.search("content (?:policy|management|filter)", finish):
        return FILTERED
    return why_empty(completion["text"], finish)


def _rows(file: File) -> Iterator[Record]:
    task, scores = _task(file), _scores(file)
    for state in listed(file, "request_states"):
        instance, trial = state["instance"], state.get("train_trial_index", 0)
        if instance.get("perturbation"):
            file.source.note("perturbed copies of the questions left out")
            continue
        correct = [
            one["output"]["text"] for one in instance["references"] if "correct" in one["tags"]
        ]
        options = dict(sorted((state.get("output_mapping") or {}).items()))
        letters = [letter for letter, text in options.items() if text in correct]
        row = {
            "task": task,
            "id": instance["id"],
            "model": state["request"]["model"],
            "repeat": trial,
            "question": as_question(instance["input"].get("messages") or instance["input"]["text"]),
            "choices": list(options.values()),
            "references": letters or final_answers(correct),
            "split": instance.get("split"),
            "scores": scores.get((as_text(instance["id"]), trial), {}),
        }
        if row["split"] == "valid":
            file.source.note("with the 'valid' split, which --by split shows apart")
        if state.get("reference_index") is None:
            first = (state["result"]["completions"] or [{"text": ""}])[0]
            if why := _failure(state["result"], first):
                file.source.leave_out("answer", why, instance["id"])
                continue
            literal = [name for name in row["scores"] if name.endswith("exact_match")]
            yield row | {
                "response": first["text"],
                "compared": dict.fromkeys(literal, first["text"]),
            }
        elif state["reference_index"] == 0 and state.get("request_mode") != "calibration":
            # Each option was a request of its own, and the likeliest one was the answer.
            yield row | {LOG_LIKELIHOOD: True}


HELM = Log(
    "a HELM run",
    lambda _, keys: {"adapter_spec", "request_states"} <= keys,
    _rows,
    "helm",
    main_score_only=True,
)
