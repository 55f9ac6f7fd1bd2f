"""The files that a page saves. Of one browser's saves the last counts, under whatever name.

Each line of a save names its ``browser`` and the time at which it was ``saved``, and a line with no
label takes one back. Files from the pages of 0.1 have neither, and are read as any other sheet.
"""

import time

import pandas as pd

from ensemble_eval.labels import log
from ensemble_eval.store import Run

_KEPT = ["saved", "source", "rater"]


def is_save(table: pd.DataFrame) -> bool:
    return {"browser", "saved"} <= set(table)


def served_browser(rater: str) -> str:
    """All that a rater does on the served page is one browser's work, whichever port it has."""
    return f"served to {rater}"


def not_outdated(run: Run, lines: pd.DataFrame, source: str) -> pd.DataFrame:
    """The lines for which the run has read no later save."""
    last = _last(run, lines)
    is_same = (lines["saved"] == last["saved"]) & (last["source"] == source)
    return lines[is_same | ~(lines["saved"] <= last["saved"])]


def supersede(run: Run, lines: pd.DataFrame, source: str) -> None:
    """Take back what earlier saves said of these rows, before the lines themselves are logged."""
    last = _last(run, lines).assign(row=lines["row"])
    stays = (last["source"] == source) & (last["rater"] == lines["rater"]) & lines["label"].notna()
    log.take_back(run, last[~stays].dropna())
    said = lines.assign(source=source)[_KEPT].to_numpy().tolist()
    known = run.database.get("saves", {}) | dict(zip(_keys(lines), said, strict=True))
    run.database.put("saves", known)


def supersede_as_served(run: Run, pick: pd.Series, rater: str, source: str) -> None:
    """A label on the served page is later than any file that was saved from it."""
    line = {**pick[["row", "ticket"]], "rater": rater, "browser": served_browser(rater)}
    supersede(run, pd.DataFrame([line | {"label": True, "saved": 1000 * time.time()}]), source)


def _keys(lines: pd.DataFrame) -> list[str]:
    return [f"{ticket} {browser}" for ticket, browser in lines[["ticket", "browser"]].to_numpy()]


def _last(run: Run, lines: pd.DataFrame) -> pd.DataFrame:
    known = run.database.get("saves", {})
    found = [known.get(key, [None] * len(_KEPT)) for key in _keys(lines)]
    types = {"saved": float, "source": "str", "rater": "str"}
    return pd.DataFrame(found, lines.index, _KEPT).astype(types)
