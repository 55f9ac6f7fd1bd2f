"""An audit in the terminal."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from ensemble_eval.auditing import Audit
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.auditing.results import by_criterion
from ensemble_eval.auditing.summary import best_first
from ensemble_eval.auditing.wording import on_criterion
from ensemble_eval.charts.wording import is_named, on_task
from ensemble_eval.cli import audit_raters
from ensemble_eval.cli.console import out, plain
from ensemble_eval.outcomes import OUTCOMES, Outcome
from ensemble_eval.views.terminal.layout import Columns, header, show_table

_MOST_ROWS = 10
_ACCURACY = {
    "kappa": "beyond chance",
    "sensitivity": "passes right\nanswers",
    "specificity": "fails\nwrong ones",
    "offset": "above\npeople by",
    "spread": "spread, against\npeople's",
}
_HABITS = {
    "abstained": "abstains",
    "failed": "gives an error",
    "ties": "ties",
    "first": "picks the one\nshown first",
    "order_agreement": "orders agree",
    "brier": "Brier score",
    "calibration_error": "calibration error",
}


def show(audit: Audit) -> None:
    for line in audit.summary:
        out.print(plain(line), soft_wrap=True)
    out.print()
    if len(audit.judges):
        _judges(audit)
    for title, cells, names in audit_raters.tables(audit):
        parts = cells.iloc[:, :names], cells.iloc[:, names:]
        show_table(title, *(part.to_dict("list") for part in parts))
    _list("Rows to settle, widest first", audit_raters.to_settle(audit))
    _list("What this audit cannot show", audit.notes)


def _judges(audit: Audit) -> None:
    shared = audit.findings["kind"] == "shared_errors"
    _list("Biases, worst first", audit.findings.loc[~shared, "sentence"])
    _list("Shared mistakes", audit.findings.loc[shared, "sentence"].head(_MOST_ROWS))
    if len(audit.probes):
        moved = audit.probes[audit.probes["flips"] + audit.probes["lost"] > 0]
        steady = f"{len(audit.probes) - len(moved)} of {len(audit.probes)} probes moved no verdict."
        _list("Probes", [*moved["sentence"], steady])
    outcome = OUTCOMES[audit.kind]
    for criterion, own in by_criterion(audit).items():
        _tables(own, outcome, on_criterion(criterion))
    if (failures := audit.format_failures)["rate"].any():
        cells = failures.assign(cell=[figure(row, "rate", 3) for _, row in failures.iterrows()])
        _grid("Format failures: the share of responses in which a judge found no answer", cells)
    rows = audit.misgraded.head(_MOST_ROWS // 2).to_dict("records")
    _list("Most probably misgraded", [_misgraded(row, outcome) for row in rows])


def figure(row: Mapping[str, float], name: str, digits: int = 2) -> str:
    if pd.isna(row[name]):
        return "-"
    mid, low, high = (f"{row[name + end]:.{digits}f}" for end in ("", "_lower", "_upper"))
    return f"{mid} [{low}, {high}]"


def _list(title: str, lines: Iterable[str]) -> None:
    if lines := list(lines):
        out.print(title, style="bold")
        out.print(*(f"- {plain(line)}" for line in lines), "", sep="\n", soft_wrap=True)


def _tables(audit: Audit, outcome: Outcome, on: str) -> None:
    judges, metric = best_first(audit.judges), measures_of(outcome).metric
    headers = {"agreement": metric.name}
    headers |= {name: heading for name, heading in _ACCURACY.items() if name not in metric.hidden}
    against = "the labels" if audit.reference == "labels" else "the other judges"
    _figures(f"Each judge against {against}{on}, best first", judges, headers)
    _figures(f"Each judge's habits{on}", judges, _HABITS)
    _list(f"What a judge gives{on}, and the mean that {against} give there", _curves(audit))
    for task, table in audit.damage.groupby("task", sort=False):
        corrected = table.drop_duplicates("model")
        columns = [(corrected.assign(judge="our estimate"), "corrected", "corrected_rank")]
        cells = [
            {**row, "cell": f"{figure(row, score)} #{row[rank]:.0f}"}
            for part, score, rank in [*columns, (table, "score", "rank")]
            for row in part.to_dict("records")
        ]
        where = on or on_task(task) if audit.damage["task"].nunique() == 1 else on + on_task(task)
        _grid(f"Score and rank{where} if one judge alone were believed", pd.DataFrame(cells))


def _figures(title: str, table: pd.DataFrame, headers: dict[str, str]) -> None:
    columns: Columns = {
        heading: [figure(row, name) for _, row in table.iterrows()]
        for name, heading in headers.items()
        if name in table and table[name].fillna(0).any()
    }
    if columns:
        show_table(title, {"judge": table["judge"].tolist()}, columns)


def _curves(audit: Audit) -> Iterator[str]:
    """Five points of each judge's calibration curve, which the report draws."""
    curves = audit.reliability.dropna(subset="observed").sort_values("stated")
    for judge in best_first(audit.judges)["judge"].head(_MOST_ROWS // 2):
        if len(own := curves[curves["judge"] == judge]):
            own = own.iloc[sorted({round(part * (len(own) - 1) / 4) for part in range(5)})]
            points = (f"{one.stated:.3g} -> {one.observed:.2f}" for one in own.itertuples())
            yield f"{judge}: {', '.join(points)}"


def _grid(title: str, table: pd.DataFrame) -> None:
    grid = table.pivot_table("cell", "model", "judge", aggfunc="first", sort=False).fillna("-")
    columns: Columns = {header(judge): cells.tolist() for judge, cells in grid.items()}
    show_table(title, {"model": list(grid.index)}, columns)


def _misgraded(row: dict[str, object], outcome: Outcome) -> str:
    models = [str(row[name]) for name in outcome.systems]
    votes = ", ".join(
        f"{name.removeprefix('vote:')} {vote:.3g}"
        for name, vote in row.items()
        if name.startswith("vote:") and pd.notna(vote)
    )
    if pd.notna(row["label"]):
        truth = f"labelled {row['label']:.3g}"
    else:
        phrase = measures_of(outcome).metric.expectation
        truth = phrase.format(expected=row[outcome.expectation], words=outcome.words)
    criterion = row.get("criterion")
    line = (
        f"{row['id']}{on_task(row['task'])}, {' against '.join(models)}"
        f"{f', {criterion}' * is_named(criterion, 'criterion')}"
        f"{outcome.words.legend.format_map(row)}: {truth}. Votes: {votes}."
    )
    extracted = row.get("extracted")
    return line + (f" Extracted: {extracted[:80]!r}." if isinstance(extracted, str) else "")
