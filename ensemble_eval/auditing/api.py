"""``audit``: how each judge of a run errs, and what that does to the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.auditing import accuracy, damage, formats, limits, probing, wording
from ensemble_eval.auditing.bias import bias_table
from ensemble_eval.auditing.evidence import Evidence, gather
from ensemble_eval.auditing.examination import examine
from ensemble_eval.auditing.findings import once_each, with_net_errors
from ensemble_eval.auditing.raters import of_raters_alone, with_raters
from ensemble_eval.auditing.ratings.api import of_ratings
from ensemble_eval.auditing.results import Audit
from ensemble_eval.calibration.shares import whole_questions
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.results import Result
from ensemble_eval.judging.panel import build_panel
from ensemble_eval.readers.rubric import Scale
from ensemble_eval.run.source import RunLike, Source, open_source

# More rows than this would sharpen nothing that anyone acts on.
_MOST_ROWS = 50_000
_TEXTS_AT_ONCE = 10_000
_SHARED = ["judge", "other", "correlation", "correlation_lower", "correlation_upper"]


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

    Returns:
        The findings in words, and the tables behind them.

    Raises:
        InputError: The run, a table or an argument cannot be used.
        JudgeError: A judge cannot be built for a probe.
    """
    source = open_source(run, labels, rows, scale, judged=bool(probe))
    level = source.settings.level if level is None else level
    seed = source.settings.seed if seed is None else seed
    if not 0 < level < 1 or probe < 0:
        raise InputError("Give a level between 0 and 1, such as 0.95, and a probe of 0 or more.")
    alpha, data = 1 - level, gather(source.arrangement)
    families = _checked(families or {}, data)
    probes, probe_notes = pd.DataFrame(columns=probing.COLUMNS), list[str]()
    if probe:
        size = probing.DEFAULT_ROWS if probe is True else probe
        named = build_panel(judges, Path(panel) if panel else None, source.outcome.has_opponent)
        probes, probe_notes = probing.probe(source, data, size, alpha, seed, named)

    result = result or source.calibrate(level=level, seed=seed, by=())
    if not data.judges:
        return of_raters_alone(source, data, result, level)
    sample = sample_with_traits(source, data, seed)
    of_outcome = of_ratings if source.outcome.rubric else _of_votes
    found = of_outcome(source, data, sample, result, families, level, seed)
    found = replace(found, findings=once_each(found.findings, data.judges))
    found = with_raters(found, source, data, result)
    return replace(found, probes=probes, notes=(*found.notes, *probe_notes))


def _of_votes(
    source: Source,
    data: Evidence,
    sample: Evidence,
    result: Result,
    families: Mapping[str, Sequence[str]],
    level: float,
    seed: int,
) -> Audit:
    alpha = 1 - level
    examination = examine(sample, alpha, seed, source.routed, families)
    reference, shared = examination.reference, examination.shared
    harm = damage.damage_table(data, result, alpha)
    biases = with_net_errors(examination.biases, sample, harm)
    # Shared errors move no score by themselves, so they come after the biases that do.
    biases.sort(key=lambda bias: (bias.kind == "shared_errors", -abs(bias.effect.estimate)))
    found = [bias for bias in biases if bias.found]

    judges = accuracy.judge_table(data, reference, alpha, seed)
    effective = shared.effective_judges(alpha) if shared else None
    against = "the labels" if reference and reference.name == "labels" else "the others"
    return Audit(
        kind=source.outcome.kind,
        reference=reference.name if reference else "none",
        level=level,
        summary=tuple(wording.summary(biases, judges, harm, effective, against)),
        notes=tuple(limits.notes(data, sample, examination, source.routed)),
        findings=bias_table(found).assign(
            sentence=[wording.sentence(b, source.outcome) for b in found]
        ),
        biases=bias_table(biases).assign(found=[bias.found for bias in biases]),
        judges=judges,
        by_model=accuracy.model_table(reference, alpha),
        reliability=accuracy.reliability_table(reference, alpha),
        shared_errors=shared.table(alpha) if shared else pd.DataFrame(columns=_SHARED),
        effective_judges=effective,
        damage=harm,
        format_failures=damage.format_failures(source, data, alpha),
        misgraded=damage.misgraded(source, data, result, damage.MISGRADED_ROWS),
    )


def _checked(families: Mapping[str, Sequence[str]], data: Evidence) -> dict[str, list[str]]:
    checked = {judge: [own] if isinstance(own, str) else [*own] for judge, own in families.items()}
    for judge, own in checked.items():
        for what, names, known in (("judge", [judge], data.judges), ("model", own, data.models)):
            if unknown := [name for name in names if name not in known]:
                raise InputError(f"There is no {what} '{unknown[0]}'. Use: {', '.join(known)}.")
    return checked


def sample_with_traits(source: Source, data: Evidence, seed: int) -> Evidence:
    """The rows to examine, with the formats that vary, and lengths where none were given."""
    labelled = ~np.isnan(data.label)
    kept = (
        whole_questions(data.question, r, _MOST_ROWS, seed) for r in (labelled, labelled | True)
    )
    data = data.take(np.logical_or(*kept))
    names, parts = source.outcome.responses, []
    for start in range(0, len(data.row), _TEXTS_AT_ONCE):
        text = source.text(data.row[start : start + _TEXTS_AT_ONCE]).reindex(columns=[*names])
        parts.append(np.stack([formats.describe(text[name]) for name in names], axis=-1))
    described = zip(["length", *formats.FORMATS], np.concatenate(parts).swapaxes(0, 1), strict=True)
    traits = {name: trait for name, trait in described if pd.Series(trait.ravel()).nunique() > 1}
    if (
        not source.outcome.has_opponent
        and (stated := source.arrangement.column("format")) is not None
    ):
        traits |= {name: trait[:, None] for name, trait in formats.named(stated[data.row]).items()}
    return replace(data, traits=traits | dict(data.traits))
