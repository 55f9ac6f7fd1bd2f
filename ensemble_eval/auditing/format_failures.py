"""How often a judge finds no answer in a response."""

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import ABSTAINED, OK, Evidence
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.run.source import Source


def format_failures(source: Source, data: Evidence, alpha: float) -> pd.DataFrame:
    """The share of each model's responses in which a judge that reads out answers found none.

    An abstention on an answer that it did find is no format failure, nor is another judge's.
    """
    verdicts, row = source.vote_table.sources["verdicts"]
    text = verdicts.reindex(columns=["extracted"])["extracted"]
    said = (text.notna() & (text != "")).to_numpy(bool)
    read = np.zeros((len(source.vote_table.keys), len(data.judges)), bool)
    read[row[said], pd.Index(data.judges).get_indexer(verdicts["judge"][said])] = True
    specs = measures_of(data.outcome).extractors
    parsers = [
        judge.name for judge in source.judges if (judge.spec or judge.name).startswith(specs)
    ]
    tables = []
    for judge, name in enumerate(data.judges):
        status = data.status[:, judge, 0]
        silent = (status == ABSTAINED) & ~read[data.row, judge]
        if name in parsers or (read[:, judge].any() and data.outcome.against == "references"):
            missed = np.where(np.isin(status, (OK, ABSTAINED)), silent, np.nan)
            rate = data.by_model(missed, np.ones(len(missed))).interval(alpha)
            table = {"model": data.models, "judge": name, **rate.columns("rate")}
            tables.append(pd.DataFrame(table).dropna())
    columns = ["model", "judge", "rate", "rate_lower", "rate_upper"]
    return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)
