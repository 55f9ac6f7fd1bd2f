"""Questions for a model to answer: a local table, or one of the tasks declared in tasks.toml."""

import json
import random
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ensemble_eval.errors import InputError
from ensemble_eval.judges.errors import require_extra
from ensemble_eval.judges.llm.prompts import letter
from ensemble_eval.readers.columns import Columns, parse_columns
from ensemble_eval.readers.files import File
from ensemble_eval.readers.frames import table_frames
from ensemble_eval.readers.keys import Ledger
from ensemble_eval.readers.schemas import ANSWERS, Schema
from ensemble_eval.readers.tidy import tidy_rows

Question = dict[str, Any]

_FIELDS = ("task", "id", "question", "choices", "context", "answer_type")
_QUESTIONS = Schema(
    "answers",
    ("question",),
    {name: ANSWERS.fields[name] for name in _FIELDS}
    | {"references": ANSWERS.fields["references"] + " answer"},
)
# What was said about some earlier answer does not hold for the new one.
_OF_AN_ANSWER = re.compile(
    r"response|model|repeat|human(_label)?|label(_source)?|probability|extracted|length|cut_off"
)


@cache
def declared() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def load_questions(
    task: str, data: Path | None = None, split: str | None = None, columns: Columns = None
) -> list[Question]:
    """``task`` is a file or a declared task, whose rows ``data`` may hold in place of the hub."""
    name = task.lower().replace("_", "-")
    if name in declared() and not Path(task).is_file():
        return list(_declared_questions(name, data, split))
    if not Path(task).exists():
        raise InputError(f"{task} is neither a file nor a task. Tasks: {', '.join(declared())}.")
    if data or split:
        raise InputError(f"--data and --split are for named tasks, and {task} is a file.")
    return list(_file_questions(File(Path(task)), columns))


def _file_questions(file: File, columns: Columns) -> Iterator[Question]:
    ledger = Ledger()
    seen: dict[tuple[str, str], str] = {}
    with file.guard():
        for table in table_frames(file, _QUESTIONS, parse_columns(columns)):
            if "task" not in table:
                table = table.assign(task=file.stem)
            table = tidy_rows(table, _QUESTIONS, file.source, ledger)
            kept = [name for name in table if not _OF_AN_ANSWER.fullmatch(name)]
            rows = json.loads(table[kept].to_json(orient="records", date_format="iso"))
            for number, row in zip(table.index, rows, strict=True):
                if not (row["question"] or "").strip():
                    raise file.source.error("the question is empty. Fill it in.", number)
                # A table of answers has each question once for every model.
                key = row["task"], row["id"]
                if key not in seen:
                    seen[key] = row["question"]
                    yield {name: cell for name, cell in row.items() if cell not in (None, "", [])}
                elif seen[key] != row["question"]:
                    raise file.source.error("another question has this id. Change it.", number)
    if not seen:
        raise file.source.error("it holds no questions.")


def _declared_questions(name: str, data: Path | None, split: str | None) -> Iterator[Question]:
    task = declared()[name]
    split = split or task["split"]
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    environment.globals |= {"letter": letter, "boxed": _boxed, "zip": zip}
    environment.filters["without_unit"] = lambda text: re.sub(r"\s\(.*\)\s*$", "", text).strip()
    expressions: dict[str, Any] = {
        field: environment.compile_expression(source, undefined_to_none=False)
        for field, source in {"turns": task.get("turns", "1"), **task["fields"]}.items()
    }
    turns = expressions.pop("turns")
    for number, row in enumerate(_rows(task, data, split), 1):
        try:
            for turn in range(turns(row)):
                scope = {**row, "row": row, "turn": turn}
                fields = {field: _plain(value(scope)) for field, value in expressions.items()}
                key = f"{split}-{number}" + (f"-{turn + 1}" if "turns" in task else "")
                yield _question(name, key, fields)
        except (TemplateError, ValueError, TypeError, LookupError) as error:
            raise InputError(
                f"{data or task['dataset']}, row {number}: this is not a row of {name} ({error}). "
                f"Give rows with the columns of {task['dataset']}."
            ) from None


def _question(name: str, key: str, fields: Question) -> Question:
    task = declared()[name]
    fields["references"] = [text for text in dict.fromkeys(fields["references"]) if text]
    if task.get("shuffle"):
        random.Random(fields["question"]).shuffle(fields["choices"])
        fields["references"] = [letter(fields["choices"].index(r)) for r in fields["references"]]
    kind = {"answer_type": task["answer_type"]} if "answer_type" in task else {}
    return {"task": name, "id": key, **fields, **kind}


def _plain(value: Any) -> Any:
    return [_plain(part) for part in value] if isinstance(value, list) else str(value).strip()


def _rows(task: dict[str, Any], data: Path | None, split: str) -> Iterator[dict[str, Any]]:
    require_extra("train", "datasets")
    import datasets

    datasets.disable_progress_bars()
    if data is None:
        sources = [(task["dataset"], {"name": c}) for c in task.get("configs", [None])]
        cure = "Check the network, the split and your access, or give a local copy with --data."
    else:
        builder = {"delimited": "csv"}.get(kind := File(data).kind, kind)
        # "None" and "N/A" are real options, and are not to be read as missing.
        extra = {"na_filter": False} if builder == "csv" else {}
        sources = [(builder, {"data_files": {split: str(data)}, **extra})]
        cure = "Give a JSONL, CSV or Parquet file."
    for path, options in sources:
        try:
            rows = datasets.load_dataset(path, split=split, **options)
        except Exception as error:  # The library has no base class for its errors.
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(f"Cannot load {data or path}: {reason} {cure}") from None
        yield from rows


def _boxed(solution: str) -> str:
    """What the last box of a worked solution holds. Two in MATH have no braces."""
    rest = re.split(r"\\(?:boxed|fbox)\s*", solution)
    if len(rest) == 1:
        raise ValueError("the solution has no \\boxed answer")
    if not rest[-1].startswith("{"):
        return rest[-1].partition("$")[0]
    depth = 0
    for mark in re.finditer(r"\\.|[{}]", rest[-1]):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if depth == 0:
            return rest[-1][1 : mark.start()]
    raise ValueError("the solution's \\boxed is not closed")
