"""OpenAI Evals: the event log that ``oaieval`` writes."""

from collections.abc import Iterator

from ensemble_eval.readers.cells import as_message, as_question, as_references, as_text
from ensemble_eval.readers.failures import ERROR
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, Setup, each
from ensemble_eval.readers.records import Record


def _spec(file: File) -> Record:
    return next((line["spec"] for line in each(file) if "spec" in line), {})


def _identity(file: File) -> tuple[str, str]:
    spec = _spec(file)
    models = spec.get("completion_fns") or [spec.get("model_name") or "model"]
    return as_text(spec.get("eval_name") or file.stem), as_text(models[0])


def _setup(file: File) -> Setup:
    config = _spec(file).get("run_config") or {}
    settings = (config.get("eval_spec") or {}).get("args") or {}
    return Setup(settings, "it was run with --max_samples" if config.get("max_samples") else "")


def _rows(file: File) -> Iterator[Record]:
    task, model = _identity(file)
    # Threads interleave the samples' events. Of two samplings, the second is a grader's.
    samples: dict[str, Record] = {}
    for event in each(file):
        if event.get("sample_id") is not None:
            samples.setdefault(event["sample_id"], {}).setdefault(event["type"], event["data"])
    for name, events in samples.items():
        sampling, match = events.get("sampling", {}), events.get("match", {})
        sampled = sampling.get("sampled", match.get("sampled"))
        if sampled is None or sampled == []:
            file.source.leave_out("answer", ERROR, name)
            continue
        response = as_message(sampled[0] if isinstance(sampled, list) else sampled)
        yield {
            "task": task,
            "id": name,
            "model": model,
            "question": as_question(sampling.get("prompt", match.get("prompt"))),
            "references": as_references(match.get("expected")),
            "response": response,
            "scores": _scores(events),
            "compared": {"match": response},
        }


def _scores(events: Record) -> Record:
    if "match" in events:
        return {"match": events["match"]["correct"]}
    metrics = events.get("metrics", {})
    # A grader's reply that names no choice is given the lowest score.
    if metrics.get("choice") == "__invalid__":
        return {"score": None}
    return {name: value for name, value in metrics.items() if name not in ("choice", "metascore")}


OPENAI_EVALS = Log(
    "an OpenAI Evals log",
    lambda _, keys: {"run_id", "event_id", "sample_id", "type", "data"} <= keys,
    _rows,
    "evals",
    _identity,
    _setup,
    main_score_only=True,
)
