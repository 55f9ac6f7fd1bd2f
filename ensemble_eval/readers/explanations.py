"""The reasoning that a file of verdicts records."""

import pandas as pd

from ensemble_eval.readers import values
from ensemble_eval.readers.columns import missing_column
from ensemble_eval.readers.schemas import plain
from ensemble_eval.readers.source import Source

_NAMES = ("reasoning", "explanation", "rationale", "critique", "justification", "reason")


def with_reasoning(table: pd.DataFrame, named: str | None, source: Source) -> pd.DataFrame:
    """Tidy verdicts with a ``reasoning`` column, if the file has one or one for each judge.

    ``named`` is the column that the user gave. A column that several judges' votes share is
    none of theirs.
    """
    headers = {plain(name): name for name in table}
    if named and plain(named) not in headers:
        raise missing_column("reasoning", table.columns, source)
    found = pd.Series(None, range(len(table)), "str")
    alone = table.index.is_unique
    for judge in table["judge"].unique() if named != "" else ():
        own = [f"{judge}_{name}" for name in _NAMES] + [f"reasoning:{judge}"]
        shared = [*_NAMES, *(f"judge_{name}" for name in _NAMES)] if alone else []
        names = [
            headers[name]
            for name in map(plain, [named] if named else own + shared)
            if name in headers
        ]
        if texts := [name for name in names if not pd.api.types.is_numeric_dtype(table[name])]:
            rows = (table["judge"] == judge).to_numpy()
            found[rows] = values.text(table[texts[0]][rows]).to_numpy()
    if not (written := found.fillna("") != "").any():
        return table.rename(columns={"reasoning": "original_reasoning"})
    return table.assign(reasoning=found.where(written).array)
