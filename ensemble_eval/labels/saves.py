"""The files that a page saves. Of one browser's saves the last counts, under whatever name.

Each line of a save names its ``browser`` and the time at which it was ``saved``, and a line with no
label takes one back. Files from the pages of 0.1 have neither, and are read as any other sheet.
"""

import time

import pandas as pd

from ensemble_eval.labels import log
from ensemble_eval.store import Run

_WHOSE = ["source", "rater"]
_KEPT = ["saved", *_WHOSE]


def is_save(table: pd.DataFrame) -> bool:
    return {"browser", "saved"} <= set(table)


def served_browser(rater: str) -> str:
    """All that a rater does on the served page is one browser's work, whichever port it has."""
    return f"served to {rater}"


def not_outdated(run: Run, lines: pd.DataFrame, name: str) -> pd.DataFrame:
    """The lines of this file for which the run has read no later save, each with its ``source``.

    Everybody's save of a page has one name, so a source is a browser's file, and not just a file.
    A line that names no rater is by the one whom its browser was last said to belong to.
    """
    named = lines["browser"].map(run.database.get("browsers", {})).astype("str").fillna("")
    lines = lines.assign(
        source=[f"{name} (browser {browser})" for browser in lines["browser"]],
        rater=lines["rater"].mask(lines["rater"] == "", named),
    )
    last = _last(run, lines)
    # A copy of the last save adds nothing, unless it comes with a name.
    is_copy = (last["source"] != lines["source"]) & (last["rater"] == lines["rater"])
    is_last = lines["saved"] == last["saved"]
    return lines[~(lines["saved"] < last["saved"]) & ~(is_last & is_copy)]


def supersede(run: Run, lines: pd.DataFrame) -> None:
    """Take back what earlier saves said of these rows, before the lines themselves are logged."""
    last = _last(run, lines).assign(row=lines["row"])
    stays = (last[_WHOSE] == lines[_WHOSE]).all(axis=1) & lines["label"].notna()
    log.take_back(run, last[~stays].dropna())
    said = dict(zip(_keys(lines), lines[_KEPT].to_numpy().tolist(), strict=True))
    run.database.put("saves", run.database.get("saves", {}) | said)
    raters = dict(zip(lines["browser"], lines["rater"], strict=True))
    run.database.put("browsers", run.database.get("browsers", {}) | raters)


def supersede_as_served(run: Run, pick: pd.Series, rater: str, source: str) -> None:
    """A label on the served page is later than any file that was saved from it."""
    line = {**pick[["row", "ticket"]], "rater": rater, "browser": served_browser(rater)}
    line |= {"label": True, "saved": 1000 * time.time(), "source": source}
    supersede(run, pd.DataFrame([line]))


def _keys(lines: pd.DataFrame) -> list[str]:
    return [f"{ticket} {browser}" for ticket, browser in lines[["ticket", "browser"]].to_numpy()]


def _last(run: Run, lines: pd.DataFrame) -> pd.DataFrame:
    known = run.database.get("saves", {})
    found = [known.get(key, [None] * len(_KEPT)) for key in _keys(lines)]
    types = {"saved": float, "source": "str", "rater": "str"}
    return pd.DataFrame(found, lines.index, _KEPT).astype(types)
