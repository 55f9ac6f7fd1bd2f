"""An audit in the terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import pandas as pd

from ensemble_eval.auditing import Audit
from ensemble_eval.auditing.limits import CURE
from ensemble_eval.auditing.wording import Detail, on_criterion
from ensemble_eval.charts.wording import is_named, keys_shown, on_task
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.tables import describe_key
from ensemble_eval.views.audit import ACCURACY, HABITS, AuditView, Measure
from ensemble_eval.views.terminal.layout import Columns, header, show_table
from ensemble_eval.views.terminal.screen import out, say
from ensemble_eval.views.terminal.tables import show, show_briefly

_MOST_ROWS = 10
_MOST_LINES = 16
_MOST_TO_SETTLE = 5
_WIDEST_HEADING = 18
_CHANCE_OF_YES = "{expected:.0%} likely to be a yes"
_FEW_JUDGES, _FEW_BIASES = 4, 2


def show_audit(audit: Audit, full: bool = False) -> None:
    view = AuditView(audit, OUTCOMES[audit.kind])
    say(audit.summary[0], "bold")
    if not full:
        _overview(view)
        return
    for line in audit.summary[1:]:
        say(line)
    out.print()
    if len(audit.judges):
        _judges(view)
    _raters(view)
    _list("What this audit cannot show", audit.notes)


def _overview(view: AuditView) -> None:
    """The worst biases, the best judges, and what limits the audit."""
    audit, biases = view.audit, view.biases["sentence"]
    for sentence in biases.head(_FEW_BIASES):
        # What follows the bias itself is its effect on an imagined model.
        say(f"- {sentence.partition(' That moves ')[0]}", indent="  ")
    if len(biases) > _FEW_BIASES:
        say(f"- And {len(biases) - _FEW_BIASES:,} more.")
    out.print()
    if len(audit.judges):
        _best_judges(view)
    elif len(audit.raters):
        show_briefly(view.raters(_MOST_ROWS))
    _probes(audit)
    for sentences in (audit.summary[1:], audit.notes):
        # The next step has the cure.
        kept = (
            text.removesuffix(CURE).strip() for text in sentences if not isinstance(text, Detail)
        )
        say(" ".join(kept))


def _best_judges(view: AuditView) -> None:
    parts = view.by_criterion()
    each = max(1, _FEW_JUDGES // len(parts))
    best = pd.concat(part.judges.head(each).assign(criterion=name) for name, part in parts.items())
    measures = {one.key: one for part in parts.values() for one in part.main[:3]}
    which = "Each judge" if len(best) == len(view.audit.judges) else "The best judges"
    names = keys_shown(best, ["criterion"] * (len(parts) > 1) + ["judge"])
    on = on_criterion(next(iter(parts))) * (len(parts) == 1)
    _figures(f"{which} against {view.against}{on}", best, list(measures.values()), names)


def _probes(audit: Audit) -> None:
    if len(audit.probes):
        moved = audit.probes[audit.probes["flips"] + audit.probes["lost"] > 0]
        steady = f"{len(audit.probes) - len(moved)} of {len(audit.probes)} probes moved no verdict."
        _list("Probes", [*moved["sentence"], steady])


def _judges(view: AuditView) -> None:
    audit = view.audit
    _list("Biases, worst first", view.biases["sentence"])
    _list("Shared mistakes", view.shared_mistakes["sentence"].head(_MOST_ROWS))
    _probes(audit)
    for criterion, part in view.by_criterion().items():
        _tables(part, criterion)
    if len(failures := view.format_failures):
        cells = failures.assign(cell=[_figure(row, "rate", 3) for _, row in failures.iterrows()])
        _grid("Format failures: the share of responses in which a judge found no answer", cells)
    rows = audit.misgraded.head(_MOST_ROWS // 2).to_dict("records")
    parts = view.by_criterion()
    lines = (_misgraded(row, parts.get(row.get("criterion"), view)) for row in rows)
    _list("Most probably misgraded", lines)


def _raters(view: AuditView) -> None:
    audit = view.audit
    # The summary has given the agreement on a single criterion.
    if len(audit.rater_agreement) > 1:
        show(view.rater_agreement())
    if len(audit.raters):
        show(view.raters(_MOST_LINES))
    if len(audit.ceiling):
        show(view.ceiling(_MOST_LINES))
    rows = audit.to_settle.head(_MOST_TO_SETTLE).iterrows()
    lines = (f"{describe_key(row, view.outcome.keys)}: {row['said']}." for _, row in rows)
    _list("Rows to settle, widest first", lines)


def _figure(row: Mapping[str, float], name: str, digits: int = 2) -> str:
    if pd.isna(row[name]):
        return "-"
    mid, low, high = (f"{row[name + end]:.{digits}f}" for end in ("", "_lower", "_upper"))
    return f"{mid} [{low}, {high}]"


def _list(title: str, lines: Iterable[str]) -> None:
    if lines := list(lines):
        say(title, "bold")
        for line in lines:
            say(f"- {line}", indent="  ")
        out.print()


def _tables(part: AuditView, criterion: str) -> None:
    audit, against, on = part.audit, part.against, on_criterion(criterion)
    measures = [*part.main, *part.telling(ACCURACY)]
    _figures(f"Each judge against {against}{on}, best first", part.judges, measures)
    if len(audit.comparisons):
        show(part.comparisons(len(part.judges), criterion))
    _figures(f"Each judge's habits{on}", part.judges, part.telling(HABITS))
    _list(f"What a judge gives{on}, and the mean that {against} give there", _curves(part))
    for task, table in audit.damage.groupby("task", sort=False):
        corrected = table.drop_duplicates("model")
        columns = [(corrected.assign(judge="our estimate"), "corrected", "corrected_rank")]
        cells = [
            {**row, "cell": f"{_figure(row, score)} #{row[rank]:.0f}"}
            for part, score, rank in [*columns, (table, "score", "rank")]
            for row in part.to_dict("records")
        ]
        where = on or on_task(task) if audit.damage["task"].nunique() == 1 else on + on_task(task)
        title = f"Score and rank{where} if one judge alone were believed"
        if part.outcome.weighted:
            title = f"Score and rank{where.removeprefix(on)} if one judge alone were believed{on}"
        _grid(title, pd.DataFrame(cells))


def _figures(
    title: str, judges: pd.DataFrame, measures: Sequence[Measure], names: Columns | None = None
) -> None:
    columns: Columns = {
        textwrap.fill(one.heading, _WIDEST_HEADING): [
            _figure(row, one.key) for _, row in judges.iterrows()
        ]
        for one in measures
        if judges[one.key].notna().any()
    }
    if columns:
        show_table(title, names or {"judge": judges["judge"].tolist()}, columns)


def _curves(part: AuditView) -> Iterator[str]:
    """Five points of each judge's calibration curve, which the report draws."""
    for judge, _, curve in islice(part.curves(), _MOST_ROWS // 2):
        own = curve.iloc[sorted({round(step * (len(curve) - 1) / 4) for step in range(5)})]
        points = (f"{one.stated:.3g} -> {one.observed:.2f}" for one in own.itertuples())
        yield f"{judge}: {', '.join(points)}"


def _grid(title: str, table: pd.DataFrame) -> None:
    grid = table.pivot_table("cell", "model", "judge", aggfunc="first", sort=False).fillna("-")
    columns: Columns = {header(judge): cells.tolist() for judge, cells in grid.items()}
    show_table(title, {"model": list(grid.index)}, columns)


def _misgraded(row: dict[str, object], view: AuditView) -> str:
    outcome = view.outcome
    models = [str(row[name]) for name in outcome.systems]
    votes = ", ".join(
        f"{name.removeprefix('vote:')} {vote:.3g}"
        for name, vote in row.items()
        if name.startswith("vote:") and pd.notna(vote)
    )
    if pd.notna(row["label"]):
        truth = f"labelled {row['label']:.3g}"
    else:
        phrase = _CHANCE_OF_YES if view.positive and outcome.facets else view.metric.expectation
        truth = phrase.format(expected=row[outcome.expectation], words=outcome.words)
    criterion = row.get("criterion")
    line = (
        f"{row['id']}{on_task(row['task'])}, {' against '.join(models)}"
        f"{f', {criterion}' * is_named(criterion, 'criterion')}"
        f"{outcome.words.legend.format_map(row)}: {truth}. Votes: {votes}."
    )
    extracted = row.get("extracted")
    heading = outcome.words.extracted if outcome.measures else "Extracted"
    return line + (f" {heading}: {extracted[:80]!r}." if isinstance(extracted, str) else "")
