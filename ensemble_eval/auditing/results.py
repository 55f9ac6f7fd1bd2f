"""What ``audit`` returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ensemble_eval.calibration.shares import Interval
from ensemble_eval.estimation.results import records
from ensemble_eval.readers.rubric import UNNAMED


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Audit:
    """How each judge of a run errs. A figure ``x`` has ``x_lower`` and ``x_upper`` beside it.

    With criteria the tables begin with ``criterion``. On a rating, as opposed to a yes/no
    criterion, figures are in points of its scale.
    ``agreement`` is then a correlation, and ``reliability`` is each judge's calibration curve: the
    mean label ``observed`` at each rating that it ``stated``. A judge that is ``on_scale`` has an
    ``offset`` from the labels' mean and a ``spread``, its standard deviation over theirs. A row is
    ``misgraded`` by the distance from the panel's ``vote`` to its ``expected`` rating.

    Attributes:
        kind: ``score``, ``compare`` or ``rating``.
        reference: What accuracy was measured against: ``labels``, ``consensus`` or ``none``.
        level: The probability that each interval holds.
        summary: The conclusion, in sentences.
        notes: What this audit could not show, and why.
        findings: The biases that the audit is confident of, worst first: ``judge``, ``kind``,
            ``effect``, ``lower``, ``upper``, ``model``, ``task``, ``detail``, ``among``, ``basis``,
            ``shift`` and ``sentence``. The intervals hold all together, not only one by one.
        biases: Every bias that was measured, in the same columns, with ``found`` for ``sentence``.
        judges: A row a judge: ``votes``, ``on_scale``, the ``basis`` that it was measured against,
            ``agreement``, ``kappa``, ``sensitivity``, ``specificity``, ``gap``, ``brier``,
            ``calibration_error``, ``abstained``, ``failed``, and in a comparison ``ties``,
            ``order_agreement`` and ``first``. It voted on so many ``labels``. Where a label is a
            yes or a no, also ``tpr``, ``tnr``, their mean ``balanced_agreement``, and what a label
            of 1, the ``positive``, means: ``right``, ``supported``, ``pass``, ``failure`` or just
            ``yes``.
        comparisons: Each two judges of a yes or a no, the better first: ``judge_a``, ``judge_b``,
            and the paired difference in balanced agreement as ``estimate``, ``lower`` and
            ``upper``, on the ``labels`` that both voted on. Where the interval holds zero, about
            ``more_labels`` would show the gap.
        choice: The best ``judge`` of so many ``candidates``, and its balanced agreement by
            cross-validation as ``estimate``, ``lower`` and ``upper``. ``naive`` is its figure on
            the labels that chose it, and any of so many ``contenders`` may be the best.
        by_model: ``judge``, ``model``, ``agreement``.
        reliability: For judges that give probabilities: ``judge``, ``stated``, ``observed``,
            ``answers``.
        shared_errors: ``judge``, ``other`` and the ``correlation`` of their errors, highest first.
        effective_judges: How many independent judges the panel is worth.
        effective_by_criterion: The same for each criterion: ``estimate``, ``lower``, ``upper``.
        damage: ``task``, ``model``, ``judge``, its ``votes``, ``score`` and ``rank``, their
            ``shift`` from the ``corrected`` score, and the ``corrected_rank``.
        average_damage: ``model``, ``judge``, and the mean ``shift`` over all the model's ``tasks``.
            It is missing where the judge left out over a tenth of the rows of any task.
        format_failures: ``model``, ``judge`` and the ``rate`` at which the judge found no answer.
        misgraded: The rows most probably ``misgraded`` by the panel: their keys, ``probability`` of
            being correct, ``vote``, ``label``, a ``vote:JUDGE`` for each judge, ``extracted`` and
            the text.
        probes: ``judge``, ``probe``, ``expected``, ``rows``, ``flips``, ``rate``, ``lost``,
            ``sentence``. Empty unless probes were asked for.
        raters: Rater severity and noise, as in ``Result.raters``. With one rater, this table
            and the next three are empty.
        rater_agreement: The number of ``raters``, the ``rows`` that two or more labelled, and
            Krippendorff's ``alpha`` on those.
        ceiling: On those ``rows``, each ``judge``'s ``agreement`` with one rater, that of a second
            ``person``, and the ``gap``. The ``measure`` is ``agreement`` or ``correlation``.
        to_settle: Up to 200 rows on which raters differ, widest first: their keys, the ``spread``
            of their labels, who ``said`` what, and the text.
    """

    kind: str
    reference: str
    level: float
    summary: tuple[str, ...]
    notes: tuple[str, ...]
    findings: pd.DataFrame
    biases: pd.DataFrame
    judges: pd.DataFrame
    comparisons: pd.DataFrame
    choice: pd.DataFrame
    by_model: pd.DataFrame
    reliability: pd.DataFrame
    shared_errors: pd.DataFrame
    effective_judges: Interval | None
    effective_by_criterion: pd.DataFrame
    damage: pd.DataFrame
    average_damage: pd.DataFrame
    format_failures: pd.DataFrame
    misgraded: pd.DataFrame
    probes: pd.DataFrame = field(default_factory=pd.DataFrame)
    raters: pd.DataFrame = field(default_factory=pd.DataFrame)
    rater_agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    ceiling: pd.DataFrame = field(default_factory=pd.DataFrame)
    to_settle: pd.DataFrame = field(default_factory=pd.DataFrame)

    def to_dict(self) -> dict[str, Any]:
        """Give what ``--json`` prints.

        Returns:
            Plain values, with ``None`` for missing ones.
        """
        plain = {
            name: records(value) if isinstance(value, pd.DataFrame) else value
            for name, value in vars(self).items()
        }
        return plain | {
            "summary": list(self.summary),
            "notes": list(self.notes),
            "effective_judges": self.effective_judges and self.effective_judges._asdict(),
        }

    def __repr__(self) -> str:
        probes = self.probes.loc[self.probes["flips"] + self.probes["lost"] > 0, "sentence"]
        return "\n".join([*self.summary, *self.findings["sentence"], *probes, *self.notes])


def of_criterion(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """One criterion's rows. A table that names no criterion holds for each."""
    return table[table["criterion"] == name] if "criterion" in table else table


def by_criterion(audit: Audit) -> dict[str, Audit]:
    """Each criterion's part of the tables. Without criteria, the whole is the one part."""
    tables = {name: one for name, one in vars(audit).items() if isinstance(one, pd.DataFrame)}
    parts = {}
    for criterion in dict.fromkeys(audit.judges.get("criterion", [UNNAMED])):
        own: dict[str, Any] = {name: of_criterion(one, criterion) for name, one in tables.items()}
        reference = next(iter(own["judges"].get("basis", ())), audit.reference)
        parts[criterion] = replace(audit, reference=reference, **own)
    return parts
