"""Each round's sampling frame: the rows that it could have picked."""

import base64
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval.store import Run

_WORTH_SAYING = 0.2


def keep(run: Run, number: int, rows: pd.Series) -> None:
    bits = np.packbits(np.bincount(rows) > 0).tobytes()
    run.database.put(f"frame {number}", base64.b64encode(bits).decode())


def of_rounds(
    run: Run, numbers: Collection[int], rows: NDArray[np.int64]
) -> dict[int, NDArray[np.bool_]]:
    """For those rounds whose frame is known, which of these rows are in it."""
    found = {}
    for number in numbers:
        if (stored := run.database.get(f"frame {number}")) is not None:
            bits = np.frombuffer(base64.b64decode(stored), np.uint8)
            found[number] = np.isin(rows, np.flatnonzero(np.unpackbits(bits)))
    return found


def about_unreached(run: Run, labels: pd.DataFrame) -> list[str]:
    """A warning where every round left out the same rows of a model that it labelled."""
    if labels.empty or labels["round"].hasnans or run.settings.over:
        return []
    index, numbers = run.index(), set(labels["round"].astype(int))
    if len(found := of_rounds(run, numbers, index["row"].to_numpy())) < len(numbers):
        return []
    outside = pd.Series(~np.any([*found.values()], axis=0), index.index)[index["judged"]]
    shares = outside.groupby([index[key] for key in run.outcome.systems]).mean()
    if not shares.between(_WORTH_SAYING, 1, "left").any():
        return []
    return [
        f"No label could fall on {shares[shares < 1].max():.0%} of a model's answers, as when rows "
        "are picked for a gap. Its own score takes the judges to err on those as on the others. To "
        "check that, label a round without --baseline."
    ]
