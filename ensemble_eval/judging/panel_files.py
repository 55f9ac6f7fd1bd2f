"""Panel files: judges, their options, a cascade and a rubric, in TOML."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from ensemble_eval.errors import InputError
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.llm.options import OF_OWN_VERDICTS
from ensemble_eval.judges.llm.own_prompts import is_inline
from ensemble_eval.judging.specs import is_plug_in
from ensemble_eval.readers.ratings import named
from ensemble_eval.readers.rubric import Rubric, described
from ensemble_eval.store.records import JudgeRecord, Stage

FORMAT_VERSION = 3
"""Format 2 adds the criteria, and format 3 users' own judges. A file is written in the oldest
format that holds it."""

TIED_TO = "tied to"
"""The option under which a judge's ``criterion`` is passed on. No judge has one of this name."""


@dataclass(frozen=True)
class PanelFile:
    live: list[tuple[str, dict[str, Any]]]
    """Each judge's spec and options."""
    recorded: tuple[str, ...]
    stages: tuple[Stage, ...]
    rubric: Rubric | None = None
    measures: str = ""


def read_panel(path: Path) -> PanelFile:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the panel file's name.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend it.") from error
    version = document.get("version", FORMAT_VERSION)
    if isinstance(version, str):
        raise InputError(f"{path}: write the version as a number, with no quotes.")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has panel format version {version!r}, and this ensemble-eval reads up to "
            f"version {FORMAT_VERSION}. Upgrade ensemble-eval."
        )
    _allow(document, {"version", "measures", "judge", "stage", "criterion"}, str(path))
    live, recorded = [], []
    for number, table in enumerate(_tables(document, "judge", path), start=1):
        place = f"{path}, judge {number}"
        if table.pop("recorded", False):
            _allow(table, {"name"}, place)
            recorded.append(_text(table, "name", place))
            continue
        spec = _text(table, "spec", place)
        if "name" in table:
            _text(table, "name", place)
        # In an older file, a plug-in may have an option of this name.
        if "criterion" in table and (not is_plug_in(spec) or document.get("version", 1) >= 3):
            table[TIED_TO] = _text(table, "criterion", place)
            del table["criterion"]
        prompt = None if is_plug_in(spec) else table.get("prompt")
        if isinstance(prompt, str) and not is_inline(prompt, path.parent):
            table["prompt"] = str((path.parent / prompt).resolve())
        live.append((spec, {key: value for key, value in table.items() if key != "spec"}))
    criteria = _criteria(_tables(document, "criterion", path), path)
    if not live and not recorded and not criteria:
        raise InputError(f'{path} names no judge. Add [[judge]] with a line like spec = "regex".')
    stages = enumerate(_tables(document, "stage", path), start=1)
    return PanelFile(
        live,
        tuple(recorded),
        tuple(_stage(table, f"{path}, stage {n}") for n, table in stages),
        Rubric(criteria) if criteria else None,
        _text(document, "measures", str(path)) if "measures" in document else "",
    )


def _criteria(tables: list[dict[str, Any]], path: Path) -> tuple[Criterion, ...]:
    criteria: dict[str, Criterion] = {}
    for number, table in enumerate(tables, start=1):
        place = f"{path}, criterion {number}"
        name = _text(table, "name", place).strip()
        if not name or named(name, list(criteria)):
            raise InputError(f"{place}: give it a name that no other criterion has.")
        try:
            criteria[name] = described(name, {k: v for k, v in table.items() if k != "name"})
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return tuple(criteria.values())


def _tables(document: dict[str, Any], key: str, path: Path) -> list[dict[str, Any]]:
    tables = document.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{path}: begin each {key} with a line [[{key}]], in double brackets.")
    return tables


def _allow(table: dict[str, Any], keys: set[str], place: str) -> None:
    if unknown := sorted(set(table) - keys):
        raise InputError(f"{place}: unknown key '{unknown[0]}'. Use {', '.join(sorted(keys))}.")


def _text(table: dict[str, Any], key: str, place: str) -> str:
    value = table.get(key)
    if not isinstance(value, str) or not value:
        raise InputError(f'{place} has no {key}. Add a line {key} = "...".')
    return value


def _stage(table: dict[str, Any], place: str) -> Stage:
    _allow(table, {"judges", "doubtful"}, place)
    match table.get("judges"):
        case [*names] if names and all(isinstance(name, str) for name in names):
            judges = tuple(names)
        case _:
            raise InputError(f'{place} has no judges. Add a line like judges = ["regex"].')
    match table.get("doubtful", Stage.doubtful):
        case [int() | float() as low, int() | float() as high] if 0 <= low <= high <= 1:
            return Stage(judges, (float(low), float(high)))
    raise InputError(f"{place}: doubtful must be two rising numbers in 0 to 1, like [0.2, 0.8].")


def write_panel(
    path: str | Path,
    judges: Sequence[JudgeRecord],
    stages: Sequence[Stage] = (),
    comment: str = "",
    rubric: Rubric | None = None,
    measures: str = "",
) -> Path:
    """Write a file that ``--panel`` runs. A judge with no spec is replayed from its verdicts."""
    tables = [("judge", _judge_table(judge)) for judge in judges]
    tables += [("stage", {"judges": s.judges, "doubtful": s.doubtful}) for s in stages]
    criteria = [rubric[name] for name in rubric.names] if rubric else []
    tables += [("criterion", _criterion_table(criterion)) for criterion in criteria]
    lines = [f"# {line}" for line in comment.splitlines() if line.isprintable()]
    version = max([3 if measures else 2 if criteria else 1, *map(_format_of, judges)])
    lines.append(f"version = {version}")
    lines += [f'measures = "{measures}"'] * bool(measures)
    for heading, table in tables:
        # tomli_w would fold short tables into one line, which is harder to edit.
        flat = {key: value for key, value in table.items() if not isinstance(value, dict)}
        nested = {key: value for key, value in table.items() if isinstance(value, dict)}
        # A multi-line string would lose its carriage returns.
        unfolded = not any("\r" in str(value) for value in flat.values())
        lines.append(f"\n[[{heading}]]\n{tomli_w.dumps(flat, multiline_strings=unfolded).rstrip()}")
        lines += [tomli_w.dumps({heading: {key: value}}).rstrip() for key, value in nested.items()]
    path = Path(path)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def _judge_table(judge: JudgeRecord) -> dict[str, Any]:
    if not judge.spec:
        return {"name": judge.name, "recorded": True}
    tie = {"criterion": judge.criterion} if judge.criterion else {}
    return {"spec": judge.spec, **judge.options, **tie, "name": judge.name}


def _format_of(judge: JudgeRecord) -> int:
    options = {} if is_plug_in(judge.spec or "") else judge.options
    own = options.keys() & OF_OWN_VERDICTS or is_inline(options.get("prompt", ""))
    return 3 if own or judge.criterion or judge.variables else 1


def _criterion_table(criterion: Criterion) -> dict[str, Any]:
    if criterion.yes:
        failure = criterion.yes == "failure"
        return {"name": criterion.name, "question": criterion.description, "failure": failure}
    table = {
        "name": criterion.name,
        "description": criterion.description,
        "scale": [criterion.low, criterion.high],
        "levels": {f"{at:g}": text for at, text in criterion.levels.items()},
    }
    return {key: value for key, value in table.items() if value}
