"""Runs of one model that differ in their settings, and so are different systems."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.keys import question_id

# Where a run happens, how fast, and with whose key. None of these changes the system.
_PLUMBING = re.compile(
    r"batch|device|parallel|gpu|memory|cache|concurren|connections|retries|timeout|url|host|port$"
    r"|key$|secret|password|(?:^|_)token$|auth|header|trust_remote|seed|verbose|offload|swap_space"
    r"|eager|max_num_seqs|^model_name$|^pretrained$|^model$"
)
_WEIGHTS = ("revision", "subfolder", "gguf_file")
_LONGEST = 30


def settings_of(given: Mapping[str, Any]) -> dict[str, str]:
    """The settings that bear on the answers, as text, with nested ones under their own names."""
    flat = dict(given)
    for name, value in given.items():
        if isinstance(value, dict) and not _PLUMBING.search(name.lower()):
            flat |= flat.pop(name)
    return {
        name: as_text(value)
        for name, value in flat.items()
        if as_text(value) and not _PLUMBING.search(name.lower())
        if (name, value) != ("revision", "main")
    }


def suffixes(runs: Sequence[tuple[str, Mapping[str, str]]]) -> list[str]:
    """What to add to a model's name in each of its runs, given their tasks and settings.

    Tasks have settings of their own, so a setting counts where it varies within a task, or where
    it picks the weights.
    """
    varying = set()
    for task in {task for task, _ in runs}:
        varying |= _varying([settings for own, settings in runs if own == task])
    varying |= _varying([settings for _, settings in runs]).intersection(_WEIGHTS)
    told = (
        ", ".join(f"{name}={_short(settings[name])}" for name in sorted(varying & {*settings}))
        for _, settings in runs
    )
    return [f" ({text})" if text else "" for text in told]


def _varying(runs: Sequence[Mapping[str, str]]) -> set[str]:
    names = {name for settings in runs for name in settings}
    return {name for name in names if len({settings.get(name) for settings in runs}) > 1}


def _short(value: str) -> str:
    return value if len(value) <= _LONGEST and value.isprintable() else question_id(value)[1:7]
