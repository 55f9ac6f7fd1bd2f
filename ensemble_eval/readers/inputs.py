"""Which files to read, given the files and folders that the user named."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ensemble_eval.errors import InputError
from ensemble_eval.messages import listing
from ensemble_eval.readers.columns import OtherTableError
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs import detect
from ensemble_eval.readers.logs.log import Log, Setup, laid_out
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.variants import settings_of, suffixes
from ensemble_eval.writing import DATABASE

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SUFFIXES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".eval"}


@dataclass
class Input:
    file: File
    log: Log | None
    name: str = ""
    """What tells this file from the others, for rows that name no model or judge."""
    task: str = ""
    """A name for the log's task, where another harness has a task of the same name."""
    variant: str = ""
    """What to add to the model's name, where its runs differ in their settings."""

    @cached_property
    def setup(self) -> Setup:
        if not (self.log and self.log.setup):
            return Setup()
        with laid_out(self.file):
            setup = self.log.setup(self.file)
            return Setup(settings_of(setup.settings), setup.shortfall)

    @cached_property
    def identity(self) -> tuple[str, ...]:
        if not (self.log and self.log.identity):
            return ()
        with laid_out(self.file):
            found = self.log.identity(self.file)
        return found and (self.log.name, *found)


def as_paths(paths: Paths) -> list[Path]:
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise InputError("No file was given. Name a file or a folder.")
    return [Path(path).expanduser() for path in given]


def find_inputs(
    paths: Paths,
    noun: str,
    check: Callable[[Input], object],
    has_references: Callable[[Input], bool] = lambda _: False,
    has_checklists: Callable[[Input], bool] = lambda _: False,
) -> tuple[list[Input], list[Source]]:
    """The inputs, and the folders, which may have something to say about what they left out.

    ``check`` raises ``OtherTableError`` at a file that holds something else than ``noun``.
    Such a file is kept if it ``has_references`` for a log in its folder that has none, or if it
    ``has_checklists``.
    """
    inputs: dict[Path, Input] = {}
    folders = []
    for path in as_paths(paths):
        if path.is_dir():
            folders.append(Source(str(path)))
            found = _in_folder(path, folders[-1], noun, check, has_references, has_checklists)
        else:
            found = [as_input(path)]
        for one in found:
            inputs.setdefault(one.file.path.resolve(), one)
    tell_apart(list(inputs.values()))
    return list(inputs.values()), folders


def as_input(path: Path) -> Input:
    file = File(path)
    log = detect(file)
    file.source.format = log.name if log else ""
    return Input(file, log)


def files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if DATABASE in names and Path(parent) != folder:  # a run of ours, with label sheets
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            suffix = Path(name.lower().removesuffix(".gz")).suffix
            if suffix in _SUFFIXES and not name.startswith((".", "~$")):
                yield Path(parent, name)


def _in_folder(
    folder: Path,
    source: Source,
    noun: str,
    check: Callable[[Input], object],
    has_references: Callable[[Input], bool],
    has_checklists: Callable[[Input], bool],
) -> list[Input]:
    candidates = [as_input(path) for path in files_in(folder)]
    twins = {one.log.twin(one.file) for one in candidates if one.log and one.log.twin}
    candidates = [one for one in candidates if one.file.path.resolve() not in twins]
    # Harnesses write summaries and settings as JSON beside their logs.
    among_logs = any(one.log for one in candidates)
    bare = any(one.log and one.log.takes_references for one in candidates)
    found, skipped = [], []
    for one in candidates:
        name = str(one.file.path.relative_to(folder))
        companion = among_logs and not one.log and ".json" in one.file.path.suffixes
        try:
            check(one)
            if not (companion and one.file.source.unnested):  # a summary may repeat the samples
                found.append(one)
        except OtherTableError:
            if not one.log and ((bare and has_references(one)) or has_checklists(one)):
                found.append(one)
            elif not companion:
                skipped.append(name)
        except InputError:
            if not companion:
                raise
    if not found:
        seen = f"It has {listing(skipped)}: name one to see why." if skipped else "Check the path."
        raise OtherTableError(f"{folder}: no file in this folder holds {noun}. {seen}")
    if skipped:
        source.warn(f"left out {listing(skipped)}, in which no {noun} were found.")
    return _latest(found, folder, source)


def _latest(inputs: list[Input], folder: Path, source: Source) -> list[Input]:
    """Of several like runs of one model on one task, the last that is whole, if one is."""
    runs: dict[object, Input] = {}
    left: dict[str, list[str]] = {}
    # The files' names hold their times.
    for one in sorted(inputs, key=lambda one: (one.file.path.name, one.file.path), reverse=True):
        key = (one.identity or one.file.path, *sorted(one.setup.settings.items()))
        if (kept := runs.setdefault(key, one)) is one:
            continue
        why = "a later run has the same task and model"
        if kept.setup.shortfall and not one.setup.shortfall:
            runs[key], one = one, kept
            why = f"{one.setup.shortfall}, and an earlier run is whole"
        left.setdefault(why, []).insert(0, str(one.file.path.relative_to(folder)))
    for why, names in left.items():
        source.warn(f"left out {listing(names, 3, width=200)}, as {why}.")
    return sorted(runs.values(), key=lambda one: one.file.path)


def _name_variants(inputs: list[Input]) -> None:
    models: dict[tuple[str, str], list[Input]] = {}
    for one in inputs:
        if one.log and one.identity:
            models.setdefault((one.log.harness, one.identity[2]), []).append(one)
    for runs in models.values():
        named = suffixes([(one.identity[1], one.setup.settings) for one in runs])
        for one, suffix in zip(runs, named, strict=True):
            one.variant = suffix


def tell_apart(inputs: list[Input]) -> None:
    _name_variants(inputs)
    if len(inputs) < 2:
        inputs[0].name = ""
        return
    paths = [one.file.path.resolve().with_name(one.file.stem).parts for one in inputs]
    for namer in (
        lambda parts: parts[-1],
        lambda parts: parts[-2],
        lambda parts: "/".join(parts[-2:]),
    ):
        names = [namer(parts) for parts in paths]
        if len(set(names)) == len(names):
            break
    else:
        names = [str(one.file.path) for one in inputs]
    # Two harnesses number the questions of a task differently, so their tasks must not merge.
    identities = [one.identity[:2] for one in inputs]
    harnesses = Counter(identity[1] for identity in set(identities) if identity)
    for one, name, identity in zip(inputs, names, identities, strict=True):
        one.name = name
        if identity and harnesses[identity[1]] > 1:
            one.task = f"{identity[1]} ({identity[0].removeprefix('an ').split()[0]})"
