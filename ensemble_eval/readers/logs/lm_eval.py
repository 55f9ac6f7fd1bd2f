"""lm-evaluation-harness: the ``samples_<task>_<time>.jsonl`` files of ``--log_samples``, and the
saved result of ``simple_evaluate``, which holds its samples."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ensemble_eval.readers.cells import as_choices, as_references, as_text, last_mention
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, Setup, each, member, number
from ensemble_eval.readers.logs.prompts import is_letter, last_question, lettered_options
from ensemble_eval.readers.logs.targets import final_answers
from ensemble_eval.readers.records import Record, json_stream
from ensemble_eval.tables import LOG_LIKELIHOOD

_NAME = re.compile(r"(?:samples_)?(.+?)(?:_(\d{4}-\d\d-\d\dT[\d.:-]+))?")
_QUESTION_KEYS = ("question", "Question", "problem", "Problem", "query", "input", "prompt")
_PASSAGE_KEYS = ("passage", "context", "story", "article", "paragraph")
_NO_CONTENT = (None, "LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER")
_MATCHES_STRINGS = ("exact_match", "em")


def _named(file: File) -> tuple[str, Path]:
    """The task, and the run's results file."""
    named = _NAME.fullmatch(file.stem)
    task, time = named.groups() if named else (file.stem, None)
    return task, file.path.with_name(f"results_{time}.json")


def _identity(file: File) -> tuple[str, str]:
    task, results = _named(file)
    folder = file.path.resolve().parent.name.replace("__", "/")
    return task, as_text(member(results, "model_name")) or folder or "model"


def _arguments(given: Any) -> Record:
    """Arguments as the command line has them, ``a=1,b=2``, or as a mapping."""
    if isinstance(given, dict):
        return given
    return {k.strip(): v for k, _, v in (part.partition("=") for part in as_text(given).split(","))}


def _setup_in(results: Path, task: str = "") -> Setup:
    config = member(results, "config") or {}
    settings = _arguments(config.get("model_args")) | _arguments(config.get("gen_kwargs"))
    settings["num_fewshot"] = (member(results, "n-shot") or {}).get(task)
    for name in ("system_instruction", "chat_template"):
        settings[name] = member(results, name)
    return Setup(settings, "it was run with --limit" if config.get("limit") else "")


def _rows(file: File) -> Iterator[Record]:
    task, model = _identity(file)
    higher = member(_named(file)[1], "higher_is_better")
    return _task_rows(file, partial(each, file), task, model, higher)


def _own_model(file: File) -> str:
    config = member(file.path, "config") or {}
    arguments = _arguments(config.get("model_args"))
    names = [arguments.get(key) for key in ("peft", "delta", "pretrained", "model", "path")]
    names = [member(file.path, "model_name"), *names, config.get("model"), file.stem]
    return as_text(next(filter(None, names)))


def _own_rows(file: File) -> Iterator[Record]:
    model, higher = _own_model(file), member(file.path, "higher_is_better")
    with json_stream(file) as first, json_stream(file) as second:
        if first.find("samples") and second.find("samples"):
            for task, _ in zip(first.members(), second.members(), strict=True):
                passes = iter([each(file, stream.elements()) for stream in (first, second)])
                yield from _task_rows(file, passes.__next__, task, model, higher)


def _task_rows(
    file: File, lines: Callable[[], Iterator[Record]], task: str, model: str, higher: Record | None
) -> Iterator[Record]:
    rises = (higher or {}).get(task) or {}
    # A document has a line for each filter, far apart, so the scores take a pass of their own.
    filters: dict[str, dict[str, tuple[int | None, Record, Record]]] = {}
    for line in lines():
        known, used = as_text(line["doc_id"]), as_text(line.get("filter", "none"))
        if used in filters.setdefault(known, {}):
            raise file.source.error(
                f"duplicate key (doc_id {known}). Keep one run in each file.", file.source.place[0]
            )
        names = line.get("metrics") or [name for name in line if name not in ("doc_id", "target")]
        suffix = "" if used == "none" else f"/{used}"
        names = [name for name in names if name in line and rises.get(name) is not False]
        scores = {name + suffix: _score(line[name]) for name in names}
        kept = (line.get("filtered_resps") or [None])[0]
        literal = [name + suffix for name in names if name in _MATCHES_STRINGS]
        compared = dict.fromkeys(literal, kept) if isinstance(kept, str) else {}
        filters[known][used] = _scored_sample(line, used, names), scores, compared
    for line in lines():
        if (own := filters.pop(as_text(line["doc_id"]), None)) is None:
            continue
        by_sample: dict[int | None, Record] = {}
        compared = {}
        for sample, scores, texts in own.values():
            by_sample.setdefault(sample, {}).update(scores)
            compared |= texts
        doc, requests = line.get("doc") or {}, _requests(line.get("arguments") or {})
        prompt = as_text(requests[0][0]) if requests else ""
        asked = next((doc[key] for key in _QUESTION_KEYS if isinstance(doc.get(key), str)), None)
        question = asked or last_question(prompt)
        row = {"task": task, "id": line["doc_id"], "model": model, "question": question}
        samples = line["resps"][0]
        if isinstance(samples[0], list) or (requests and len(requests[0]) == 1):
            options = [as_text(request[-1]).strip() for request in requests]
            yield (
                row
                | _picked(line, options)
                | {LOG_LIKELIHOOD: True, "scores": by_sample.get(0, {})}
            )
            continue
        row |= _expected(line["target"], doc, prompt) | {"pooled": by_sample.get(None, {})}
        for key in _PASSAGE_KEYS:
            if isinstance(doc.get(key), str) and doc[key] not in question and doc[key] in prompt:
                row.setdefault("context", doc[key])
        for sample, response in enumerate(samples):
            if response in _NO_CONTENT:
                file.source.leave_out("answer", "for which the API gave no text", line["doc_id"])
                continue
            if response == "":
                file.source.warn(
                    "empty responses count as wrong. The harness also logs as empty a reply that "
                    "an API cut off or filtered: if these are such, raise max_gen_toks."
                )
            scores = by_sample.get(sample, {})
            yield row | {"response": response, "scores": scores, "compared": compared}


def _score(value: Any) -> float | str | None:
    """NaN was read as ``None``. What is no number, such as a corpus metric's texts, is dropped."""
    return value if value is None or isinstance(value, int | float) else as_text(value)[:30]


def _scored_sample(line: Record, used: str, metrics: list[str]) -> int | None:
    """Which sample a filter's scores are about, or ``None`` for all of them together."""
    samples = [as_text(sample) for sample in line["resps"][0]]
    if len(samples) == 1:
        return 0
    kept = (line.get("filtered_resps") or [""])[0]
    if (isinstance(kept, list) and len(kept) > 1) or any("@" in name for name in metrics):
        return None
    if voters := re.search(r"@(\d{1,6})", used):
        samples = samples[: int(voters[1]) or None]
    answer = as_text(kept[0] if isinstance(kept, list) and kept else kept)
    ends = {i: end for i, text in enumerate(samples) if (end := last_mention(answer, text)) >= 0}
    if not re.search("@|maj|vote", used) and ("first" in used or 0 in ends):
        return 0
    # Other samples may name it on the way to their own answer, or in a form that the filter missed.
    return min(
        ends, key=lambda i: (len(samples[i]) - ends[i], f" {answer}" not in samples[i]), default=0
    )


def _expected(target: Any, doc: Record, prompt: str) -> Record:
    """References and options. A task that scores in its own code may leave the target unused."""
    references, answers = final_answers(target), doc.get("answers")
    if isinstance(answers, list) and answers and all(isinstance(one, list) for one in answers):
        # As in DROP: each annotator's answer, all of whose spans are required.
        return {"references": as_references([", ".join(map(as_text, one)) for one in answers])}
    if isinstance(answers, dict) and "answer_start" in answers:  # SQuAD's target is only the first
        references = list(dict.fromkeys(as_references(answers))) or references
    if references[1:] and {"outputs", "max_length"} <= doc.keys():  # RULER
        return {"references": [], "doubt": "its targets are lists of which all may be required"}
    spare = next((doc[key] for key in ("correct_answers", "answer") if key in doc), None)
    expected: Record = {"references": references, "spare": final_answers(spare), "prompt": prompt}
    numbered = re.search(r"^\(?2[.)] ", prompt, re.MULTILINE)  # then the model answers in numbers
    if len(references) == 1 and (
        is_letter(references[0]) or (references[0].isdecimal() and not numbered)
    ):
        listed = lettered_options(last_question(prompt))  # perhaps shuffled from the document's
        expected["choices"] = listed or as_choices(doc.get("choices", doc.get("options")))
    return expected


def _requests(arguments: Any) -> list[list[Any]]:
    """Each request's arguments, which older versions write as lists."""
    if isinstance(arguments, dict):
        requests = (arguments[f"gen_args_{i}"] for i in range(len(arguments)))
        return [[request[key] for key in sorted(request)] for request in requests]
    return arguments


def _picked(line: Record, options: list[str]) -> Record:
    target = as_text(line["target"]).strip()
    if len(options) < 2:
        return {"references": [target]}
    likelihoods = [number(response[0][0]) for response in line["resps"]]
    is_index = target.isdecimal() and len(target) < 4 and int(target) < len(options)
    return {
        "choices": options,
        "references": [options[int(target)] if is_index else target],
        "extracted": options[likelihoods.index(max(likelihoods))],
    }


def _is_result(file: File, keys: set[str]) -> bool:
    """Many tasks' configs can push the samples out of sight."""
    if file.kind != "json":
        return False
    if not re.match(r'\s*\{\s*"results"\s*:\s*\{', file.head()) or "alias" not in keys:
        is_one_object = not file.path.name.removesuffix(".gz").endswith(".jsonl")
        return is_one_object and {"results", "samples", "doc_id", "resps"} <= keys
    with json_stream(file) as stream:
        return stream.find("samples") and stream.peek() == "{"


def _matches(file: File, keys: set[str]) -> bool:
    # A very long document can push the later keys out of sight.
    named = "doc" in keys and file.stem.startswith("samples_")
    return "doc_id" in keys and ({"resps", "filtered_resps"} <= keys or named)


def _setup(file: File) -> Setup:
    task, results = _named(file)
    return _setup_in(results, task)


def _own_identity(file: File) -> tuple[str, str]:
    return ", ".join(sorted(member(file.path, "results") or ())), _own_model(file)


# This one is tried first, since it has all the keys of the other.
LM_EVAL_RESULT = Log(
    "lm-evaluation-harness results",
    _is_result,
    _own_rows,
    "lm-eval",
    _own_identity,
    lambda file: _setup_in(file.path),
)
LM_EVAL = Log("lm-evaluation-harness samples", _matches, _rows, "lm-eval", _identity, _setup)
