"""``audit``: how each judge of a run errs, and what that does to the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.auditing import formats, limits, probing, wording
from ensemble_eval.auditing.accuracy import stack
from ensemble_eval.auditing.bias import bias_table
from ensemble_eval.auditing.criteria import each_criterion
from ensemble_eval.auditing.criterion_audit import CriterionAudit, audit_criterion, worst_first
from ensemble_eval.auditing.evidence import Evidence, gather
from ensemble_eval.auditing.findings import once_each
from ensemble_eval.auditing.format_failures import format_failures
from ensemble_eval.auditing.measures import measures_of, measures_on
from ensemble_eval.auditing.misgraded import most_misgraded
from ensemble_eval.auditing.raters import of_raters_alone, with_raters
from ensemble_eval.auditing.results import Audit
from ensemble_eval.auditing.summary import summary
from ensemble_eval.calibration.shares import whole_questions
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.exact import with_truth_as_labels
from ensemble_eval.estimation.results import Result
from ensemble_eval.judging.panel import build_panel
from ensemble_eval.messages import listed
from ensemble_eval.progress import progress
from ensemble_eval.readers.rubric import Scale
from ensemble_eval.run.source import RunLike, Source, open_source

# More rows than this would sharpen nothing that anyone acts on.
_MOST_ROWS = 50_000
_TEXTS_AT_ONCE = 10_000
_REFERENCES = ("labels", "consensus", "none")


def audit(
    run: RunLike,
    labels: pd.DataFrame | None = None,
    *,
    rows: pd.DataFrame | None = None,
    result: Result | None = None,
    families: Mapping[str, Sequence[str]] | None = None,
    probe: int = 0,
    level: float | None = None,
    seed: int | None = None,
    scale: Scale | None = None,
    judges: Sequence[Any] = (),
    panel: str | Path | None = None,
    exact: Sequence[str] | None = None,
) -> Audit:
    """Find how each judge errs, and what that does to the scores.

    Args:
        run: A run folder, or a table of verdicts.
        labels: With a table of verdicts, its labels. By default the ``label`` column of ``rows``.
        rows: With a table of verdicts, its answers or pairs, which supply the text.
        result: A calibration of the same verdicts, which spares a second one.
        families: Each judge's own models, where the names do not tell.
        probe: The number of rows on which live judges are asked again about changed answers.
            ``True`` is 50. Paid judges are paid again.
        level: The probability that each interval holds. By default the run's.
        seed: By default the run's.
        scale: With a table of verdicts, the scale on which its labels are ratings.
        judges: For a probe, the run's judges that are not built from what it has stored, such as
            plug-ins: as specs or objects.
        panel: The same, as a panel file.
        exact: The judges whose verdicts are the truth, as in ``calibrate``. The others are
            measured against them.

    Returns:
        The findings in words, and the tables behind them.

    Raises:
        InputError: The run, a table or an argument cannot be used.
        JudgeError: A judge cannot be built for a probe.
    """
    source = open_source(run, labels, rows, scale, judged=bool(probe), exact=exact)
    level = source.settings.level if level is None else level
    seed = source.settings.seed if seed is None else seed
    if not 0 < level < 1 or probe < 0:
        raise InputError("Give a level between 0 and 1, such as 0.95, and a probe of 0 or more.")
    scored, source = source, _against_exact_judges(source)
    alpha, data = 1 - level, gather(source.vote_table)
    families = _checked(families or {}, data)
    probes, probe_notes = pd.DataFrame(columns=probing.COLUMNS), list[str]()
    if probe:
        size = probing.DEFAULT_ROWS if probe is True else probe
        named = build_panel(judges, Path(panel) if panel else None, source.outcome.call)
        probes, probe_notes = probing.probe(source, data, size, alpha, seed, named)

    result = result or scored.calibrate(level=level, seed=seed)
    if not data.judges:
        return of_raters_alone(scored, data, result, level)
    criteria, parts = list(each_criterion(_with_result(data, source, result))), []
    with progress("Auditing", len(criteria)) as advance:
        for own in criteria:
            # The criteria share the rows to examine, and the allowance for false alarms.
            sample = sample_with_traits(source, own, seed, _MOST_ROWS // len(criteria))
            false_alarms = alpha / len(criteria)
            parts.append(
                audit_criterion(source, own, sample, result, families, alpha, false_alarms, seed)
            )
            advance(1)
    found = with_raters(_joined(parts, source, data, level), scored, data, result)
    if names := list(source.vote_table.exact_judges):
        said = f"The exact verdicts of {listed(names)} are the labels here."
        found = replace(found, summary=(said, *found.summary))
    return replace(found, probes=probes, notes=(*found.notes, *probe_notes))


def _against_exact_judges(source: Source) -> Source:
    """With the exact judges' verdicts as labels, and no longer as verdicts."""
    vote_table = source.vote_table
    if not vote_table.exact_judges:
        return source
    verdicts, row = vote_table.sources["verdicts"]
    kept = ~verdicts["judge"].isin(list(vote_table.exact_judges)).to_numpy()
    sources = vote_table.sources | {"verdicts": (verdicts[kept].reset_index(drop=True), row[kept])}
    return replace(source, vote_table=replace(with_truth_as_labels(vote_table), sources=sources))


def _with_result(data: Evidence, source: Source, result: Result) -> Evidence:
    """Add each row's calibrated value, and allow for the raters' severity where that can be."""
    keys, outcome = source.vote_table.keys, source.outcome
    columns = ["label", outcome.expectation]
    rows = keys.merge(result.answers[[*keys, *columns]], how="left")
    adjusted, expected = rows[columns].to_numpy(float).T
    label = data.label.copy()
    for number, scaling in enumerate(data.scalings):
        own, metric = data.criterion == number, measures_of(outcome, scaling.positive).metric
        label[own] = metric.label(label[own], adjusted[own])
    return replace(data, label=label, expected=expected)


def _joined(parts: Sequence[CriterionAudit], source: Source, data: Evidence, level: float) -> Audit:
    """One audit of all the criteria."""
    outcome = source.outcome
    words = {part.name: (measures_on(part.data).describe, part.units) for part in parts}
    biases = worst_first([bias for part in parts for bias in part.biases])
    found = [bias for bias in biases if bias.found]
    sentences = [wording.sentence(bias, *words[bias.scaling.criterion.name]) for bias in found]
    tables = {
        name: stack({part.name: part.tables[name] for part in parts}, "criterion")
        for name in parts[0].tables
    }
    if outcome.weighted:
        # A misgraded row is known by its own criterion, and not by that criterion's sign.
        own = (part.tables["misgraded"] for part in parts)
        tables["misgraded"] = pd.concat(own, ignore_index=True)
    tables["findings"] = once_each(bias_table(found).assign(sentence=sentences), data.judges)
    tables["biases"] = bias_table(biases).assign(found=[bias.found for bias in biases])
    spans = {part.name: part.data.scaling.span for part in parts}
    tables["misgraded"] = most_misgraded(tables["misgraded"], spans)
    unused = list({"criterion"} - set(outcome.keys))
    reference = min((part.reference for part in parts), key=_REFERENCES.index)
    return Audit(
        kind=outcome.kind,
        reference=reference,
        level=level,
        summary=tuple(summary(parts)),
        notes=tuple(limits.notes(parts, reference, source.routed)),
        effective_judges=parts[0].effective_judges if len(parts) == 1 else None,
        format_failures=format_failures(source, data, 1 - level),
        **{name: table.drop(columns=unused) for name, table in tables.items()},
    )


def _checked(families: Mapping[str, Sequence[str]], data: Evidence) -> dict[str, list[str]]:
    checked = {judge: [own] if isinstance(own, str) else [*own] for judge, own in families.items()}
    for judge, own in checked.items():
        for what, names, known in (("judge", [judge], data.judges), ("model", own, data.models)):
            if unknown := [name for name in names if name not in known]:
                raise InputError(f"There is no {what} '{unknown[0]}'. Use: {', '.join(known)}.")
    return checked


def sample_with_traits(source: Source, data: Evidence, seed: int, most: int) -> Evidence:
    """The rows to examine, with the formats that vary, and lengths where none were given."""
    labelled = ~np.isnan(data.label)
    kept = (whole_questions(data.question, r, most, seed) for r in (labelled, labelled | True))
    data = data.take(np.logical_or(*kept))
    names, parts = source.outcome.responses, []
    for start in range(0, len(data.row), _TEXTS_AT_ONCE):
        text = source.text(data.row[start : start + _TEXTS_AT_ONCE]).reindex(columns=[*names])
        parts.append(np.stack([formats.describe(text[name]) for name in names], axis=-1))
    described = zip(["length", *formats.FORMATS], np.concatenate(parts).swapaxes(0, 1), strict=True)
    traits = {name: trait for name, trait in described if pd.Series(trait.ravel()).nunique() > 1}
    if (stated := source.vote_table.column("format")) is not None:
        traits |= {name: trait[:, None] for name, trait in formats.named(stated[data.row]).items()}
    return replace(data, traits=traits | dict(data.traits))
