"""lighteval: the Parquet files of ``--save-details``."""

import re
from collections.abc import Iterator

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, Setup, each, member
from ensemble_eval.readers.logs.prompts import last_question
from ensemble_eval.readers.logs.targets import final_answers
from ensemble_eval.readers.parquet import parquet_batches
from ensemble_eval.readers.records import Numbered, Record
from ensemble_eval.tables import LOG_LIKELIHOOD

_TIME = r"\d{4}-\d\d-\d\dT[\d.:-]+"
_NAME = re.compile(rf"(?:details_)?(.+?)(?:[|_](\d+)_{_TIME})?")


def _identity(file: File) -> tuple[str, str]:
    named = _NAME.fullmatch(file.stem)
    task, shots = named.groups() if named else (file.stem, None)
    folders = list(file.path.resolve().parent.parts[1:])
    if folders and re.fullmatch(_TIME, folders[-1]):
        folders.pop()
    below = folders[::-1].index("details") if "details" in folders else 1
    model = "/".join(folders[-below:]) if below and folders else "model"
    return task if shots in (None, "0") else f"{task}|{shots}", model


def _setup(file: File) -> Setup:
    """From ``results/<model>/results_<time>.json``, which lies beside ``details/``."""
    folder = file.path.resolve().parent
    root = next((one.parent for one in folder.parents if one.name == "details"), folder)
    results = root / "results" / _identity(file)[1] / f"results_{folder.name}.json"
    general = member(results, "config_general") or {}
    limited = "it was run with --max-samples" if general.get("max_samples") else ""
    return Setup(general.get("model_config") or {}, limited)


def _records(file: File) -> Iterator[Numbered]:
    # Small batches, because each row also holds its token ids.
    for first, batch in parquet_batches(file, rows=256):
        for number, record in enumerate(batch.to_pylist(), first):
            yield number, record, batch.nbytes // len(batch)


def _rows(file: File) -> Iterator[Record]:
    task, model = _identity(file)
    for record in each(file, _records(file)):
        doc, reply, scores = record["doc"], record["model_response"], record["metric"] or {}
        gold = doc["gold_index"] if isinstance(doc["gold_index"], list) else [doc["gold_index"]]
        choices = doc["choices"] or []
        right = (choices[index] for index in gold if index in range(len(choices)))
        row = {
            "task": task,
            "id": doc["id"],
            "model": model,
            "question": last_question(doc["query"]),
            "references": [text for choice in right for text in final_answers(choice)],
        }
        if reply["text"] or not reply.get("logprobs"):
            texts = reply["text"] or [""]
            for text in texts:
                yield row | {
                    "response": text,
                    "pooled" if texts[1:] else "scores": scores,
                    "compared": {name: text for name in ("em", "qem") if name in scores},
                }
        else:
            options = [as_text(option).strip() for option in choices]
            likelihoods = reply["logprobs"][: len(options)]
            pick = options[likelihoods.index(max(likelihoods))] if options else None
            picked = {"choices": options, "extracted": pick, LOG_LIKELIHOOD: True}
            yield row | picked | {"scores": scores}


LIGHTEVAL = Log(
    "lighteval details",
    lambda file, names: file.kind == "parquet" and {"doc", "metric", "model_response"} <= names,
    _rows,
    "lighteval",
    _identity,
    _setup,
)
