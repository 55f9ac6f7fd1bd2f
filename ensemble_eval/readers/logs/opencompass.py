"""OpenCompass: ``predictions/<model>/<data set>.json``, with its scores under ``results/``."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, each
from ensemble_eval.readers.logs.prompts import last_question
from ensemble_eval.readers.logs.targets import final_answers
from ensemble_eval.readers.records import Numbered, Record, json_stream
from ensemble_eval.tables import LOG_LIKELIHOOD


def _identity(file: File) -> tuple[str, str, str]:
    """The data set, the model and the part: a large set is split in ``_0``, ``_1`` and so on."""
    model = file.path.resolve().parent.name or "model"
    if part := re.fullmatch(r"(.+)_(\d{1,3})", file.stem):
        siblings = (f"{part[1]}_{n}.json" for n in range(max(int(part[2]), 1) + 1))
        if all(file.path.with_name(name).is_file() for name in siblings):
            return part[1], model, part[2]
    return file.stem, model, "0"


def _results(file: File) -> Path:
    task, model, _ = _identity(file)
    return file.path.resolve().parent.parent.parent / "results" / model / f"{task}.json"


def _graded(detail: Record, right: Any) -> list[Record]:
    if right is None:
        return [{}]
    found = detail.get("pred", detail.get("predictions", "?"))
    if "example_abbr" not in detail or not right:
        right, found = [right], [found]
    if not isinstance(found, list) or len(found) != len(right):
        found = ["?"] * len(right)
    # Its post-processors give an empty answer where their pattern finds none.
    return [
        {"scores": {"correct": one}, "compared": {} if as_text(text) else {"correct": ""}}
        for one, text in zip(right, found, strict=True)
    ]


def _verdicts(file: File) -> list[Record]:
    """How each prediction was graded. With ``n`` runs, a question's detail lists them all."""
    if not (path := _results(file)).is_file():
        return []
    runs: dict[int, list[Record]] = {}
    with json_stream(File(path)) as stream:
        if not stream.find("details") or stream.peek() not in ("[", "{"):
            return []
        details: Iterator[tuple[str, Any]] = (
            ((str(i), detail) for i, (_, detail, _) in enumerate(stream.elements()))
            if stream.peek() == "["
            else ((key, stream.value()) for key in stream.members())
        )
        for key, detail in details:
            if key.isdecimal() and isinstance(detail, dict):
                names = ("correct", "is_correct", "cascade_correct")
                right = next((detail[name] for name in names if name in detail), None)
                runs[int(key)] = _graded(detail, right)
    return [
        right for run in zip(*(runs[key] for key in sorted(runs)), strict=False) for right in run
    ]


def _entries(file: File) -> Iterator[Numbered]:
    with json_stream(file) as stream:
        for key in stream.members():
            yield key, (key, stream.value()), stream.last_size


def _rows(file: File) -> Iterator[Record]:
    task, model, part = _identity(file)
    verdicts = _verdicts(file)
    ids: dict[int, str] = {}
    repeats = Counter[str]()
    position = -1
    earlier = [File(file.path.with_name(f"{task}_{n}.json")) for n in range(int(part))]
    for one in [*earlier, file]:
        offset = position + 1  # each part counts from 0
        for key, entry in each(one, _entries(one)):
            position = offset + int(key) if key.isdecimal() else position + 1
            options = {name[7:]: one for name, one in entry.items() if name.startswith("label: ")}
            # With n, the whole data set is asked n times over, and only the prompts show it.
            asked = entry.get("origin_prompt") or [one.get("prompt") for one in options.values()]
            known = hash(as_text([asked, entry.get("gold")])) if any(asked) else position
            first = ids.setdefault(known, str(position) if key.isdecimal() else key)
            answers = _answers(entry, options)
            for answer in answers:
                if len(answers) == 1 and not options and position < len(verdicts):
                    answer |= verdicts[position]
                repeats[first] += 1
                if one is file:
                    keys = {"task": task, "id": first, "model": model, "repeat": repeats[first] - 1}
                    yield keys | answer


def _answers(entry: Record, options: Record) -> list[Record]:
    references = final_answers(entry.get("gold"))
    if options and references:
        pick = min(options, key=lambda name: options[name]["PPL"])
        question = last_question(options[pick].get("testing input", ""))
        picked = {"extracted": pick, LOG_LIKELIHOOD: True, "scores": {"acc": pick in references}}
        return [{"question": question, "references": references, **picked}]
    question, given = last_question(entry["origin_prompt"]), entry["prediction"]
    return [
        {"question": question, "references": references, "response": as_text(response)}
        for response in (given if isinstance(given, list) else [given])
    ]


def _matches(file: File, keys: set[str]) -> bool:
    numbered = file.kind == "json" and re.match(r'\s*\{\s*"\d+"\s*:', file.head())
    return bool(numbered) and ({"origin_prompt", "prediction"} <= keys or "PPL" in keys)


OPENCOMPASS = Log(
    "OpenCompass predictions", _matches, _rows, "opencompass", _identity, twin=_results
)
