"""The audit of one criterion. A run that names none has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ensemble_eval.auditing import accuracy
from ensemble_eval.auditing.bias import Bias
from ensemble_eval.auditing.bias_effects import averaged_effects, bias_effects
from ensemble_eval.auditing.choice import choice_tables
from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.examination import examine
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.auditing.misgraded import misgraded
from ensemble_eval.auditing.results import of_criterion
from ensemble_eval.calibration.shares import Interval
from ensemble_eval.charts.wording import SHARES, Units
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.source import Source


@dataclass(frozen=True, kw_only=True, eq=False)
class CriterionAudit:
    data: Evidence
    examined: int
    """The number of rows on which accuracy and biases were measured."""
    reference: str
    biases: list[Bias]
    effective_judges: Interval | None
    tables: dict[str, pd.DataFrame]
    """By their names in ``Audit``."""

    @property
    def name(self) -> str:
        return self.data.scaling.criterion.name

    @property
    def units(self) -> Units:
        return SHARES if self.data.scaling.positive else self.data.outcome.units


def audit_criterion(
    source: Source,
    data: Evidence,
    sample: Evidence,
    result: Result,
    families: Mapping[str, Sequence[str]],
    alpha: float,
    false_alarms: float,
    seed: int,
) -> CriterionAudit:
    """``sample`` is the part of ``data`` to examine. The tables' intervals miss with the chance
    ``alpha`` each, and ``false_alarms`` is the chance of any finding on unbiased judges."""
    examination = examine(sample, false_alarms, seed, source.routed, families)
    reference, effects = examination.reference, bias_effects(source.vote_table, data, result, alpha)
    biases = measures_on(data).restate(examination.biases, sample, effects)
    judges = accuracy.judge_table(data, reference, alpha, seed)
    ranks = of_criterion(result.ranks, data.scaling.criterion.name)
    effective = examination.shared.effective_judges(alpha)
    return CriterionAudit(
        data=data,
        examined=len(sample.row),
        reference=reference.name,
        biases=worst_first(biases),
        effective_judges=effective,
        tables={
            "judges": judges,
            **choice_tables(reference, judges, alpha, seed),
            "by_model": accuracy.model_table(reference, alpha),
            "reliability": accuracy.reliability_table(reference, alpha),
            "shared_errors": examination.shared.table(alpha),
            "effective_by_criterion": pd.DataFrame(
                [effective] if effective else [], columns=Interval._fields, dtype=float
            ),
            "damage": effects,
            "average_damage": averaged_effects(effects, ranks),
            "misgraded": misgraded(source, data),
        },
    )


def worst_first(biases: Sequence[Bias]) -> list[Bias]:
    """Shared errors move no score by themselves, so they come after the biases that do."""
    return sorted(biases, key=lambda b: (b.kind == "shared_errors", -abs(b.effect.estimate)))
