"""Whether a checklist's criterion is met, as people and judges write it."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval.readers.source import Source
from ensemble_eval.readers.values import floats, folded, grade, scale_hint

_MET = {
    **dict.fromkeys(["met", "fully met"], 1.0),
    **dict.fromkeys(["half", "half met", "partial", "partly", "partially", "1/2", "1⁄2"], 0.5),
    **dict.fromkeys(["partly met", "partially met"], 0.5),
    **dict.fromkeys(["not met", "unmet"], 0.0),
}


def read(column: pd.Series, source: Source, by_people: bool) -> pd.Series:
    """Labels or verdicts on a checklist's criteria, on which 1 is met."""

    def parse(word: str) -> float:
        if is_a_mark(word):
            return _MET[_spaced(word)]
        return 0.0 if by_people and word == "failed" else grade(word)

    def allowed(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.isin(numbers, (0, 0.5, 1)) if by_people else (numbers >= 0) & (numbers <= 1)

    cure = "Write 1 (met), 0.5 (half met) or 0 (not met), "
    cure += "or leave it empty." if by_people else "a probability, or leave it empty."
    return floats(column, parse, allowed, source, cure + scale_hint(column))


def is_a_mark(word: str) -> bool:
    return _spaced(folded(word)) in _MET


def _spaced(word: str) -> str:
    return re.sub(r"(?<=[a-z])[\s_-]+", " ", word)
