"""The tables of how well each judge agrees with the reference, on one criterion."""

from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import OK, Evidence
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.auditing.reference import Reference
from ensemble_eval.calibration.moments import UNKNOWN
from ensemble_eval.calibration.shares import Interval


def judge_table(data: Evidence, reference: Reference, alpha: float, seed: int) -> pd.DataFrame:
    """A row for each judge. ``data`` has all the rows, and what cannot be measured is NaN."""
    metric, rows = measures_on(data).metric, []
    for judge, name in enumerate(data.judges):
        truth = reference.truth(judge, clear=False)
        figures = {
            "agreement": metric.agreement(reference.evidence, judge, truth, alpha),
            **metric.details(reference, judge, alpha, seed),
            **{key: rate.interval(alpha) for key, rate in metric.habits(data, judge).items()},
        }
        row: dict[str, Any] = {
            "judge": name,
            "votes": int((data.status[:, judge] == OK).sum()),
            "on_scale": bool(data.scaling.on_scale[judge]),
            "basis": reference.name,
            "labels": int((~np.isnan(data.votes[:, judge] + data.label)).sum()),
        }
        if data.scaling.positive:
            row["positive"] = data.scaling.positive
        for key, figure in figures.items():
            row |= Interval(*map(float, figure)).columns(key)
        rows.append(row)
    return pd.DataFrame(rows)


def model_table(reference: Reference, alpha: float) -> pd.DataFrame:
    """Each judge's agreement on each model's answers, or on the comparisons that it is in."""
    data, metric = reference.evidence, measures_on(reference.evidence).metric
    involved = [np.flatnonzero((data.sides == one).any(axis=1)) for one in range(len(data.models))]
    parts, rows = [data.take(own) for own in involved], []
    for judge, name in enumerate(data.judges):
        truth = reference.truth(judge, clear=False)
        for model, part, own in zip(data.models, parts, involved, strict=True):
            figure = metric.agreement(part, judge, truth.take(own), alpha)
            rows.append([name, model, *map(float, figure)])
    return pd.DataFrame(rows, columns=["judge", "model", *UNKNOWN.columns("agreement")]).dropna()


def reliability_table(reference: Reference, alpha: float) -> pd.DataFrame:
    """The calibration curves: the mean truth where a judge states so much."""
    data, metric = reference.evidence, measures_on(reference.evidence).metric
    curves = {name: metric.curve(reference, judge, alpha) for judge, name in enumerate(data.judges)}
    return stack(curves, "judge").drop(columns="share")


def stack(tables: dict[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """The tables one under another, with their names in the first column, ``key``."""
    filled = {name: table for name, table in tables.items() if len(table)} or tables
    named = [table.assign(**{key: name}) for name, table in filled.items()]
    whole = pd.concat(named, ignore_index=True)
    return whole[[key, *whole.columns.drop(key)]]
