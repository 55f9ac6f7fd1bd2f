"""Which judge is better on one yes/no criterion, and how good the best one really is."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.auditing.balanced import Confusion
from ensemble_eval.auditing.bias import SMALLEST
from ensemble_eval.auditing.reference import Reference
from ensemble_eval.auditing.wording import Detail, on_criterion
from ensemble_eval.calibration.moments import UNKNOWN
from ensemble_eval.charts.wording import SHARES
from ensemble_eval.messages import counted

_FIGURE = ["estimate", "lower", "upper"]
COLUMNS = {
    "comparisons": ["judge_a", "judge_b", *_FIGURE, "labels", "more_labels"],
    "choice": ["judge", *_FIGURE, "naive", "candidates", "contenders"],
}
_LEAST_LABELLED = 0.5
"""A candidate voted on this share of the labelled rows of the judge that voted on most."""


def best_first(judges: pd.DataFrame) -> pd.DataFrame:
    """The order of every table of judges. A correlation counts by its size."""
    order = judges.reindex(columns=["balanced_agreement", "agreement"]).abs().round(9)
    order.insert(0, "candidate", _is_candidate(judges))
    order["name"] = judges["judge"].rank(ascending=False)
    return judges.loc[order.sort_values(list(order), ascending=False).index]


def _is_candidate(judges: pd.DataFrame) -> pd.Series:
    """A judge that voted on few labelled rows could top the table by luck, or on the easy ones."""
    figures = judges.reindex(columns=["labels", "balanced_agreement"])
    labels = figures["labels"].where(figures["balanced_agreement"].notna())
    return labels >= _LEAST_LABELLED * labels.max()


def choice_tables(
    reference: Reference, judges: pd.DataFrame, alpha: float, seed: int
) -> dict[str, pd.DataFrame]:
    """``comparisons`` and ``choice``, from the table of ``judges``. They need two judges with a
    balanced agreement, and labels: a consensus would favour whichever is most like the rest."""
    tables = {name: pd.DataFrame(columns=columns) for name, columns in COLUMNS.items()}
    ranked = best_first(judges).reindex(columns=["judge", "balanced_agreement"]).dropna()
    if reference.name != "labels" or len(ranked) < 2:
        return tables
    data, names = reference.evidence, ranked["judge"].to_numpy()
    confusion = Confusion(data.votes[:, ranked.index], data.label, data.weight, data.question)
    tables["comparisons"] = _comparisons(confusion, names, alpha)
    if (candidates := int(_is_candidate(judges).sum())) > 1:
        figure, contenders = confusion.chosen(np.arange(candidates), alpha, seed)
        best, naive = ranked.iloc[0]
        row = [best, *figure, naive, candidates, contenders]
        tables["choice"] = pd.DataFrame([row], columns=COLUMNS["choice"])
    return tables


def _comparisons(confusion: Confusion, names: np.ndarray, alpha: float) -> pd.DataFrame:
    """Each two judges once, the better first, if they share labelled rows of both classes."""
    tables = []
    for judge, name in enumerate(names[:-1]):
        others = np.arange(judge + 1, len(names))
        found = confusion.differences(judge, others, alpha)
        estimate, lower, upper = found.interval
        # Even a gap that only just fails to show takes twice the labels to show reliably.
        more = np.maximum(found.more_labels(_gap_to_show(*found.interval), alpha), found.labels)
        more *= (lower <= 0) & (upper >= 0)
        figures = name, names[others], estimate, lower, upper, found.labels, more
        tables.append(pd.DataFrame(dict(zip(COLUMNS["comparisons"], figures, strict=True))))
    table = pd.concat(tables).dropna(subset="estimate", ignore_index=True)
    return table.assign(more_labels=[int(float(f"{more:.2g}")) for more in table["more_labels"]])


def _gap_to_show(estimate: Any, lower: Any, upper: Any) -> Any:
    """No number of labels would show a gap of zero, so a small one that is still open stands in."""
    return np.maximum(np.abs(estimate), np.minimum(SMALLEST, (upper - lower) / 4))


def sentences(tables: dict[str, pd.DataFrame], criterion: str, unlabelled: int) -> Iterator[str]:
    """The best judge's figures, and whether it is surely the best."""
    judges, on = best_first(tables["judges"]), on_criterion(criterion)
    best = judges.iloc[0]
    balanced, tpr, tnr = (
        SHARES.ranged(*best[list(UNKNOWN.columns(name))])
        for name in ("balanced_agreement", "tpr", "tnr")
    )
    if tables["choice"].empty:
        text = f"{best['judge']}{on} has a TPR of {tpr} and a TNR of {tnr}."
        yield Detail(f"{text} Their mean, its balanced agreement with the labels, is {balanced}.")
    else:
        choice = tables["choice"].iloc[0]
        yield (
            f"The best of {choice['candidates']} judges{on}, by balanced agreement with the "
            f"labels, is {best['judge']}: {SHARES.ranged(*choice[_FIGURE])} by cross-validation."
        )
        yield Detail(
            f"On the labels that chose it, it has {SHARES.figure(choice['naive'])}, with a TPR of "
            f"{tpr} and a TNR of {tnr}."
        )
    if len(ahead := judges[judges["balanced_agreement"] > best["balanced_agreement"] + 1e-9]):
        yield (
            f"{ahead['judge'].iloc[0]} has a higher figure{on}, but voted on only "
            f"{counted(int(ahead['labels'].iloc[0]), 'labelled row')}, too few to be chosen."
        )
    rivals = tables["comparisons"][tables["comparisons"]["judge_a"] == best["judge"]]
    if len(rivals):
        yield from _against_the_next(rivals, on, unlabelled)
    elif judges["balanced_agreement"].count() > 1:
        yield (
            f"{best['judge']} shares too few labelled rows{on} with any other judge to be compared "
            "with it. Run the judges on the same rows."
        )


def _against_the_next(rivals: pd.DataFrame, on: str, unlabelled: int) -> list[str]:
    """``rivals`` are the best judge's comparisons."""
    row, still_open = rivals.iloc[0], (rivals["lower"] <= 0).iloc[1:]
    best, second, lead = row["judge_a"], row["judge_b"], SHARES.lead(*row[_FIGURE])
    others = counted(int(still_open.sum()), "other judge")
    if row["lower"] > 0:
        text = f"{best} is better than the next{on}, {second}, by {lead}."
        return [text + f" It is not shown to be better than {others}." * bool(still_open.any())]
    if row["upper"] < 0:
        return [f"But on the rows that both judged{on}, it trails {second}: its lead is {lead}."]
    more = int(row["more_labels"])
    rest = f", nor from {others}" * bool(still_open.any())
    short = f", and the run has {counted(unlabelled, 'unlabelled row')}" * (more > unlabelled)
    return [
        f"The labels cannot tell {best} from {second}{on}{rest}: its lead is {lead}.",
        f"A true gap of {SHARES.size(_gap_to_show(*row[_FIGURE]))} would take about "
        f"{counted(more, 'more label')} to show{short}.",
    ]
