"""Inspect: ``.eval`` archives and ``.json`` logs."""

import re
import struct
import zipfile
from collections.abc import Iterator
from typing import Any

import zstandard

from ensemble_eval.judges.last_answer import last_answer
from ensemble_eval.readers import limits
from ensemble_eval.readers.beside import IN_THE_CHAT
from ensemble_eval.readers.cells import (
    as_message,
    as_question,
    as_references,
    as_text,
    beside_question,
)
from ensemble_eval.readers.conversations import as_messages
from ensemble_eval.readers.failures import ERROR, why_empty
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, Setup, each, listed, member
from ensemble_eval.readers.records import Numbered, Record, parse

_HEADERS = ("header.json", "_journal/start.json")  # a run that was cut short has only the second
_ZSTANDARD = 93
_VALUES = {"c": 1, "p": 0.5, "i": 0, "n": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_GRADER_FAILED = ("grader_failed", "scoring_failed", "timeout")
_MATCHES_STRINGS = re.compile(r"(?:\w+/)?(?:match|exact|f1|pattern|answer|choice)\d*")
_SETTINGS = ("task_args", "solver_args", "model_args", "model_generate_config")


def _member(archive: zipfile.ZipFile, name: str, file: File) -> Any:
    """One JSON member. No more than the limit is unpacked, whatever size it claims."""
    info = archive.getinfo(name)
    if info.compress_type == _ZSTANDARD:  # which zipfile cannot read before Python 3.14
        assert archive.fp
        archive.fp.seek(info.header_offset + 26)
        try:
            archive.fp.seek(sum(struct.unpack("<HH", archive.fp.read(4))), 1)
            packed = archive.fp.read(min(info.compress_size, limits.RECORD))
            unpacker = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
            content = unpacker.read(min(info.file_size, limits.RECORD) + 1)
        except (struct.error, zstandard.ZstdError) as error:
            raise zipfile.BadZipFile(error) from None
    elif (
        info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not info.flag_bits & 1
    ):
        with archive.open(info) as packed_member:
            content = packed_member.read(limits.RECORD + 1)
    else:
        raise zipfile.BadZipFile(f"{name} is encrypted or packed in an unknown way")
    if len(content) > limits.RECORD:
        raise limits.record_too_long(file.source, name)
    return parse(content.decode(), file.source, name)


def _header(file: File) -> Record:
    if file.kind != "zip":
        return {key: member(file.path, key) for key in ("status", "eval")}
    file.source.unit = "member"
    with file.archive() as archive:
        return _member(archive, next(name for name in _HEADERS if name in archive.namelist()), file)


def _identity(file: File) -> tuple[str, str]:
    run = _header(file)["eval"] or {}
    return as_text(run["task"]), as_text(run["model"])


def _setup(file: File) -> Setup:
    header = _header(file)
    run, status = header["eval"], header.get("status") or "started"
    settings = {"solver": run.get("solver")}
    for part in _SETTINGS:
        settings |= run.get(part) or {}
    if status != "success":
        return Setup(settings, f"the run did not finish (its status is {status!r})")
    config = run.get("config") or {}
    limited = config.get("limit") or config.get("sample_id")
    return Setup(settings, "it was run with --limit or --sample-id" if limited else "")


def _archived(file: File) -> Iterator[Numbered]:
    with file.archive() as archive:
        sizes = {
            info.filename: info.file_size
            for info in archive.infolist()
            if info.filename.startswith("samples/") and info.filename.endswith(".json")
        }
        limits.check_expansion(sum(sizes.values()), file.size, file.source)
        for name in sorted(sizes, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name)):
            yield name, _member(archive, name, file), sizes[name]


def _rows(file: File) -> Iterator[Record]:
    task, model = _identity(file)
    for sample in each(file, _archived(file)) if file.kind == "zip" else listed(file, "samples"):
        output = sample.get("output") or {}
        attachments = sample.get("attachments") or {}
        response = output.get("completion")
        if not response and output.get("choices"):
            response = output["choices"][0]["message"]["content"]
        response = _resolved(as_message(response), attachments)
        if why := _failure(sample, output, response):
            file.source.leave_out("answer", why, sample["id"])
            continue
        references = [_resolved(text, attachments) for text in as_references(sample["target"])]
        if sample.get("choices") and len(references) > 1:  # all of these letters are required
            references = [", ".join(references)]
        messages = _conversation(sample, attachments)
        beside = not messages and beside_question(sample["input"])
        yield {
            "task": task,
            "id": sample["id"],
            "model": model,
            "repeat": sample.get("epoch", 1),
            "question": _resolved(as_question(sample["input"]), attachments),
            **({IN_THE_CHAT: beside} if beside else {}),
            "choices": sample.get("choices") or [],
            "references": references,
            "response": response or last_answer(messages),
            **({"messages": messages} if messages else {}),
            **_scores(sample.get("scores") or {}),
        }


def _conversation(sample: Record, attachments: Record) -> list[Record]:
    """The sample's messages, unless they are just one question and a reply in words."""

    def resolved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolved(cell) for key, cell in value.items()}
        if isinstance(value, list):
            return list(map(resolved, value))
        return _resolved(value, attachments) if isinstance(value, str) else value

    messages = as_messages(resolved(sample.get("messages")))
    said = [turn for turn in messages if turn["role"] != "system"]
    return messages if len(said) > 2 or any("tool_calls" in turn for turn in said) else []


def _failure(sample: Record, output: Record, response: str) -> str:
    if sample.get("invalidation"):
        return "marked as invalid"
    if output.get("error") or (sample.get("error") and not (sample.get("scores") and response)):
        return ERROR
    stop = (output.get("choices") or [{}])[0].get("stop_reason")
    # Where an API turns a request down, its complaint stands as the reply, which used no tokens.
    unused = "model_usage" in sample and not output.get("usage")
    turned_down = unused and stop in ("model_length", "content_filter")
    return why_empty("" if turned_down else response, stop)


def _resolved(text: str, attachments: Record) -> str:
    """Inspect moves long strings out of the way, and leaves a link."""
    if "attachment://" not in text:
        return text
    lines = (
        as_text(attachments.get(line.removeprefix("attachment://"), line))
        if line.startswith("attachment://")
        else line
        for line in text.split("\n", 50)
    )
    return "\n".join(lines)


def _scores(scores: Record) -> Record:
    flat, graded, compared, reasons = {}, [], {}, {}
    for scorer, score in scores.items():
        value, reason = score.get("value"), score.get("reason")
        # Earlier versions marked the answer incorrect where the grader's reply held no grade.
        unread = as_text(score.get("explanation")).startswith("Grade not found in model output")
        if value is None and reason == "excluded":
            continue
        for part, grade in value.items() if isinstance(value, dict) else [("", value)]:
            name = f"{scorer}/{part}" if part else scorer
            flat[name] = _VALUES.get(grade.lower(), grade) if isinstance(grade, str) else grade
            reasons[name] = score.get("explanation")
            if unread or reason in _GRADER_FAILED:
                flat[name] = None
            if grade in ("C", "P", "I", "N"):
                graded.append(name)
            if reason == "invalid_response_format":
                compared[name] = ""
            elif _MATCHES_STRINGS.fullmatch(scorer) and ("answer" in score or grade == "N"):
                compared[name] = as_text(score.get("answer"))
    return {"scores": flat, "graded": graded, "compared": compared, "reasons": reasons}


def _matches(file: File, names: set[str]) -> bool:
    if file.kind == "zip":
        return not names.isdisjoint(_HEADERS)
    return {"eval", "task", "model", "status"} <= names and not names.isdisjoint(
        {"run_id", "plan", "samples"}
    )


INSPECT = Log("an Inspect log", _matches, _rows, "inspect", _identity, _setup)
