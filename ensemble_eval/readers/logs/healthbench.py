"""HealthBench: the ``_allresults.json`` of openai/simple-evals. Its data files are plain tables."""

import re
from collections.abc import Iterator

from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, listed
from ensemble_eval.readers.records import Record

_NAME = re.compile(
    r"(?P<task>healthbench(?:_hard|_consensus)?)_(?P<model>.+?)"
    r"_\d{8}_\d{4,6}(?P<trial>_DEBUG)?_allresults"
)


def _identity(file: File) -> tuple[str, ...]:
    """Only the file's name says what was run."""
    found = _NAME.fullmatch(file.stem)
    return (found["task"], found["model"] + (found["trial"] or "")) if found else ()


def _rows(file: File) -> Iterator[Record]:
    names = dict(zip(("task", "model"), _identity(file) or ["healthbench"], strict=False))
    if '"overall_score_length_adjusted"' in file.head():
        file.source.warn("the score here is its overall_score, with no adjustment for length.")
    for example in listed(file, "metadata", "example_level_metadata"):
        yield names | {
            "id": example["prompt_id"],
            "messages": [*example["prompt"], *example["completion"]],
            "response": example["completion"][-1]["content"],
            "rubric": example["rubric_items"],
        }


def _matches(_: File, keys: set[str]) -> bool:
    """A large file's start has only its metrics and its pages of HTML."""
    return {"htmls", "overall_score"} <= keys or {"example_level_metadata", "rubric_items"} <= keys


HEALTHBENCH = Log(
    "HealthBench's results", _matches, _rows, identity=_identity, holds_checklists=True
)
