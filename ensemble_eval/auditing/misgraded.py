"""The rows that the panel most probably misgrades."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.calibration.data import mean_vote
from ensemble_eval.calibration.shares import Array
from ensemble_eval.run.source import Source
from ensemble_eval.writing import safe_csv, write_whole

MISGRADED_ROWS = 200


def misgraded(source: Source, data: Evidence) -> pd.DataFrame:
    """The rows that the panel most probably misgrades, or by most, with each judge's vote."""
    outcome, scaling, measures = data.outcome, data.scaling, measures_on(data)
    expected = np.where(np.isnan(data.label), data.expected, data.label)
    panel = (
        scaling.as_share(data.stated[:, scaling.on_scale]) if any(scaling.on_scale) else data.votes
    )
    vote = mean_vote(panel).clip(0, 1)
    miss = measures.metric.miss(data, vote, expected)
    candidates = np.flatnonzero(miss >= measures.metric.least_miss)
    # Among rows that are surely misgraded, the panel's boldest mistakes come first.
    boldness = np.abs(vote - 0.5)
    top = candidates[np.lexsort((-boldness[candidates], -miss[candidates]))[:MISGRADED_ROWS]]

    shares = {outcome.expectation: expected, "vote": vote, "label": data.label}
    figures = {"misgraded": scaling.span * miss[top]}
    figures |= {name: scaling.in_units(share[top]) for name, share in shares.items()}
    figures |= {f"vote:{name}": data.stated[top, judge] for judge, name in enumerate(data.judges)}
    rows = data.row[top]
    table = source.vote_table.keys.iloc[rows].reset_index(drop=True).assign(**figures)
    if measures.extractors:
        table["extracted"] = extracted(source, rows)
    return table.join(source.text(rows).filter(["question", *outcome.responses, outcome.against]))


def most_misgraded(table: pd.DataFrame, spans: Mapping[str, float]) -> pd.DataFrame:
    """Of several criteria's rows, those that are furthest off for the span of their scale."""
    miss = table["misgraded"] / table["criterion"].map(spans).astype(float).fillna(1)
    worst = miss.sort_values(ascending=False, kind="stable").index[:MISGRADED_ROWS]
    return table.loc[worst].reset_index(drop=True)


def extracted(source: Source, rows: Array) -> list[str | None]:
    """The answers that the judges read in these rows."""
    verdicts, row = source.vote_table.sources["verdicts"]
    near = np.isin(row, rows)
    texts = verdicts[near].reindex(columns=["extracted"])["extracted"].set_axis(row[near]).dropna()
    read = {at: " | ".join(map(str, own.unique())) for at, own in texts.groupby(level=0)}
    return [read.get(at) for at in rows]


def write_misgraded(table: pd.DataFrame, path: Path) -> None:
    """Write the table as a CSV file in which a spreadsheet runs nothing."""

    def cell(value: object) -> str:
        if isinstance(value, list | np.ndarray):
            return " | ".join(map(str, value))
        if pd.isna(value):
            return ""
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    lines = [table.columns, *table.itertuples(index=False)]
    write_whole(path, safe_csv([cell(value) for value in line] for line in lines))
