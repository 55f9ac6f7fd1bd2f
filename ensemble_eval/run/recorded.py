"""Bringing verdicts that another tool recorded into a run."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.labels.matching import about_stale, file_digest, match
from ensemble_eval.messages import Tell, counted
from ensemble_eval.progress import progress
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run, verdicts
from ensemble_eval.tables import MEASURES

Recorded = Callable[[Path], pd.DataFrame]


def verdict_files(run: Run, request: Request) -> Recorded:
    """Reads each file of verdicts once, when it is first wanted."""

    @cache
    def read(path: Path) -> pd.DataFrame:
        with progress("Reading verdicts"):
            return run.outcome.read.verdicts(path, request.columns)

    return read


def take_verdicts(run: Run, request: Request, recorded: Recorded, tell: Tell) -> None:
    """Store the request's files of verdicts, beside or in place of the run's own."""
    if not request.verdicts:
        return
    imported = run.database.get("imported", {})
    files = {
        key: names for key, names in imported.items() if request.add or key == verdicts.HARNESS
    }
    warnings, seen = [], {}
    for path in request.verdicts:
        table = run.outcome.spread(recorded(path), run.index())
        digest = file_digest(path)
        _note_measured(run, table)
        if digest in seen:
            continue
        tied = verdicts.rows_of_source(run.database, digest)
        table, unused = match(run, table, path, "verdict", tied)
        if (stale := _carried_over(run, table)).any():
            unused.append(about_stale(run, table[stale], path, "verdict"))
            table = table[~stale]
        seen[digest] = table.reindex(columns=["row", "judge", "shown_first"])
        if pd.concat(seen.values()).duplicated().any():
            raise InputError(
                f"{path}: a judge votes twice on the same row, here or in an earlier file. "
                "Keep one verdict, or give the judges different names."
            )
        verdicts.save_imported(run.database, digest, table, run.index()["row"].tolist())
        files[digest] = [str(name) for name in table["judge"].unique()]
        judges = counted(len(files[digest]), "judge")
        tell(f"Read {counted(len(table), 'verdict')} by {judges} from {path}.")
        warnings += unused
    run.database.put("imported", files)
    run.keep_warnings("verdicts", warnings)


def _note_measured(run: Run, table: pd.DataFrame) -> None:
    """Keep the names of the judges that say they measure what the run does."""
    if run.outcome.measures:
        run.outcome.aligned({"verdicts": table})
        own = table["judge"][table.reindex(columns=[MEASURES])[MEASURES] == run.outcome.measures]
        run.database.put("measuring", sorted({*run.database.get("measuring", ()), *own}))


def _carried_over(run: Run, table: pd.DataFrame) -> pd.Series:
    """The verdicts of a file that was added to, on rows whose text has changed since.

    A judge that says of every changed text exactly what it said of the old one has not read them.
    """
    if (former := run.former()).empty:
        return pd.Series(False, table.index)
    earlier = verdicts.read_recorded(run.database)
    now = run.index()[["row", *run.keys]]
    said = [name for name in table if name in earlier and name not in ("row", "judge")]
    old = earlier.merge(former[["row", *run.keys]]).drop(columns="row").merge(now)
    entries = table[~table["quoted"]]

    def among(others: pd.DataFrame, names: list[str]) -> pd.Series:
        ours, theirs = (
            pd.MultiIndex.from_frame(_comparable(part[["row", "judge", *names]]))
            for part in (entries, others)
        )
        return pd.Series(ours.isin(theirs), entries.index)

    changed = among(old, []) & ~among(earlier, [])
    repeated = (among(old, said) | ~changed).groupby(entries["judge"]).transform("all")
    return (changed & repeated).reindex(table.index, fill_value=False)


def _comparable(table: pd.DataFrame) -> pd.DataFrame:
    numbers = table.select_dtypes(["number", "bool"]).astype(float)
    return table.assign(**numbers).astype("str").fillna("")
