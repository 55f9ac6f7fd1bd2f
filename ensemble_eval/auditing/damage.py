"""What the judges' errors do: to scores and ranks, and to single answers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import ABSTAINED, OK, Evidence
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.auditing.results import of_criterion
from ensemble_eval.calibration.shares import Array, Interval, mean_cast
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.source import Source
from ensemble_eval.writing import safe_csv, write_whole

MISGRADED_ROWS = 200
NEARLY_ALL = 0.9
_CORRECTED = {
    "estimate": "corrected",
    "lower": "corrected_lower",
    "upper": "corrected_upper",
    "rank": "corrected_rank",
    "rank_lower": "corrected_rank_lower",
    "rank_upper": "corrected_rank_upper",
}


def damage_table(data: Evidence, result: Result, alpha: float) -> pd.DataFrame:
    """Each model's score and rank if one judge alone were believed, beside the corrected ones.

    In a comparison, the score is the win rate against the average opponent. A score on a judge's
    own scale has no shift.
    """
    metric, scaling = measures_of(data.outcome).metric, data.scaling
    size, sides = len(data.models), data.sides.shape[1]
    cell, cells = (data.task * size + data.sides.T).ravel(), len(data.tasks) * size
    question, system = np.tile(data.question, sides), data.system
    tables = []
    for judge, name in enumerate(data.judges):
        votes = mean_cast(data.ballots[:, judge])
        cast = np.bincount(system, ~np.isnan(votes))
        weight = np.tile(1 / np.maximum(cast, 1)[system], sides)
        values = np.concatenate([votes, 1 - votes][:sides])
        score = metric.means(values, weight, question, cell, cells, alpha)
        if scaling.on_scale[judge]:
            score = Interval(*(end.clip(scaling.in_units(0), scaling.in_units(1)) for end in score))
        turned = Interval(-score.estimate, -score.upper, -score.lower)
        table = {
            "task": np.repeat(data.tasks, size),
            "model": np.tile(data.models, len(data.tasks)),
            "judge": name,
            "votes": np.bincount(cell[~np.isnan(values)], minlength=cells),
            **score.columns("score"),
            **_ranks(turned if scaling.backwards[judge] else score, size).columns("rank"),
        }
        tables.append(pd.DataFrame(table).query("votes > 0"))
    return _beside_corrected(pd.concat(tables), data, result)


def _beside_corrected(scores: pd.DataFrame, data: Evidence, result: Result) -> pd.DataFrame:
    ranks = of_criterion(result.ranks, data.scaling.criterion.name)
    corrected = ranks[["task", "model", *_CORRECTED]].rename(columns=_CORRECTED)
    table = corrected.merge(scores, on=["task", "model"])
    comparable = table["judge"].isin(np.array(data.judges, object)[data.scaling.on_scale])
    # The judge's score on these answers is a known number, so only the truth is uncertain.
    score = table["score"].where(comparable)
    ends = ("corrected", "corrected_upper", "corrected_lower")
    table = table.assign(**Interval(*(score - table[end] for end in ends)).columns("shift"))
    own = [name for name in table if not name.startswith("corrected")]
    return table[[*own, *_CORRECTED.values()]]


def of_nearly_all_rows(damage: pd.DataFrame) -> pd.DataFrame:
    """A score from a part of the answers says more about that part than about the judge."""
    cell = list(damage.filter(["criterion", "task", "model"]))
    return damage[damage["votes"] >= NEARLY_ALL * damage.groupby(cell)["votes"].transform("max")]


def _ranks(score: Interval, models: int) -> Interval:
    """Ranks within each task. The bounds count the models whose intervals lie wholly beyond."""
    estimate, lower, upper = (figure.reshape(-1, models) for figure in score)

    def beyond(theirs: Array, ours: Array) -> Array:
        return (theirs[:, None, :] > ours[:, :, None] + 1e-12).sum(2).ravel()

    ranked = np.repeat((~np.isnan(estimate)).sum(1), models)
    worst = ranked - beyond(-upper, -lower)
    return Interval(1 + beyond(estimate, estimate), 1 + beyond(lower, upper), worst)


def format_failures(source: Source, data: Evidence, alpha: float) -> pd.DataFrame:
    """The share of each model's responses in which a judge that reads out answers found none.

    An abstention on an answer that it did find is no format failure, nor is another judge's.
    """
    verdicts, row = source.arrangement.sources["verdicts"]
    text = verdicts.reindex(columns=["extracted"])["extracted"]
    said = (text.notna() & (text != "")).to_numpy(bool)
    read = np.zeros((len(source.arrangement.keys), len(data.judges)), bool)
    read[row[said], pd.Index(data.judges).get_indexer(verdicts["judge"][said])] = True
    specs = measures_of(data.outcome).extractors
    parsers = [
        judge.name for judge in source.judges if (judge.spec or judge.name).startswith(specs)
    ]
    tables = []
    for judge, name in enumerate(data.judges):
        status = data.status[:, judge, 0]
        silent = (status == ABSTAINED) & ~read[data.row, judge]
        if name in parsers or read[:, judge].any():
            missed = np.where(np.isin(status, (OK, ABSTAINED)), silent, np.nan)
            rate = data.by_model(missed, np.ones(len(missed))).interval(alpha)
            table = {"model": data.models, "judge": name, **rate.columns("rate")}
            tables.append(pd.DataFrame(table).dropna())
    columns = ["model", "judge", "rate", "rate_lower", "rate_upper"]
    return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)


def misgraded(source: Source, data: Evidence) -> pd.DataFrame:
    """The rows that the panel most probably misgrades, or by most, with each judge's vote."""
    outcome, scaling, measures = data.outcome, data.scaling, measures_of(data.outcome)
    expected = np.where(np.isnan(data.label), data.expected, data.label)
    panel = (
        scaling.as_share(data.stated[:, scaling.on_scale]) if any(scaling.on_scale) else data.votes
    )
    vote = mean_cast(panel).clip(0, 1)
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
    table = source.arrangement.keys.iloc[rows].reset_index(drop=True).assign(**figures)
    if measures.extractors:
        table["extracted"] = extracted(source, rows)
    return table.join(source.text(rows).filter(["question", *outcome.responses, "references"]))


def most_misgraded(table: pd.DataFrame, spans: Mapping[str, float]) -> pd.DataFrame:
    """Of several criteria's rows, those that are furthest off for the span of their scale."""
    miss = table["misgraded"] / table["criterion"].map(spans).astype(float)
    worst = miss.sort_values(ascending=False, kind="stable").index[:MISGRADED_ROWS]
    return table.loc[worst].reset_index(drop=True)


def extracted(source: Source, rows: Array) -> list[str | None]:
    """The answers that the judges read in these rows."""
    verdicts, row = source.arrangement.sources["verdicts"]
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
