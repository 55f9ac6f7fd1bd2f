"""The view model of an audit: what the terminal and the report show of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from ensemble_eval.auditing import Audit
from ensemble_eval.auditing.choice import best_first
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.auditing.metrics import Metric
from ensemble_eval.auditing.results import by_criterion
from ensemble_eval.auditing.wording import on_criterion
from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Span
from ensemble_eval.charts.tables import Figures, Table
from ensemble_eval.outcomes import Outcome
from ensemble_eval.readers.rubric import UNNAMED
from ensemble_eval.views.tables import rater_severity

_ROUNDS_TO_ZERO = 0.005


def _per_cent(rate: float) -> str:
    return wording.percent(rate, 0)


@dataclass(frozen=True)
class Measure:
    """A column of ``Audit.judges``."""

    key: str
    heading: str
    write: Callable[[float], str] = _per_cent
    detail: bool = False
    """It is shown only where there is room."""


BALANCED = Measure("balanced_agreement", "balanced agreement")
RATES = (Measure("tpr", "TPR"), Measure("tnr", "TNR"))
ACCURACY = (
    Measure("kappa", "beyond chance", wording.RATINGS.figure, detail=True),
    Measure("sensitivity", "passes right answers"),
    Measure("specificity", "fails wrong ones"),
    Measure("offset", "above people by", wording.RATINGS.gap),
    Measure("spread", "spread, against people's", wording.RATINGS.figure),
)
HABITS = (
    Measure("first", "picks the one shown first"),
    Measure("order_agreement", "orders agree"),
    Measure("abstained", "abstains"),
    Measure("failed", "gives an error"),
    Measure("ties", "ties", detail=True),
    Measure("brier", "Brier score", wording.RATINGS.figure, detail=True),
    Measure("calibration_error", "calibration error", wording.RATINGS.figure, detail=True),
)


@dataclass(frozen=True)
class AuditView:
    """An audit, or one criterion's part of it."""

    audit: Audit
    outcome: Outcome

    def by_criterion(self) -> dict[str, "AuditView"]:
        return {name: replace(self, audit=own) for name, own in by_criterion(self.audit).items()}

    @property
    def positive(self) -> str:
        """What a label of 1 means, if it is a yes and means the same throughout."""
        meanings = pd.unique(self.audit.judges.get("positive", pd.Series()))
        return meanings[0] if len(meanings) == 1 and pd.notna(meanings[0]) else ""

    @property
    def metric(self) -> Metric:
        return measures_of(self.outcome, self.positive).metric

    @property
    def units(self) -> wording.Units:
        """Of scores and biases."""
        return wording.SHARES if self.positive else self.outcome.units

    @property
    def main(self) -> list[Measure]:
        """The figure that ranks the judges, and those that always stand beside it."""
        plain = Measure("agreement", self.metric.name)
        if not self.positive:
            return [plain]
        ranked = [BALANCED, *RATES, plain]
        return ranked if self.judges[BALANCED.key].notna().any() else [plain, *RATES]

    @property
    def against(self) -> str:
        return "the labels" if self.audit.reference == "labels" else "the other judges"

    @cached_property
    def judges(self) -> pd.DataFrame:
        return best_first(self.audit.judges)

    @property
    def biases(self) -> pd.DataFrame:
        return self.audit.findings.query("kind != 'shared_errors'")

    @property
    def shared_mistakes(self) -> pd.DataFrame:
        return self.audit.findings.query("kind == 'shared_errors'")

    @property
    def format_failures(self) -> pd.DataFrame:
        """Empty if every judge always found an answer."""
        table = self.audit.format_failures
        return table if table["rate"].any() else table[:0]

    def telling(self, measures: Sequence[Measure]) -> list[Measure]:
        """Those that suit the outcome, and are not zero for every judge."""
        return [
            one
            for one in measures
            if one.key in self.judges
            and one.key not in self.metric.hidden
            and (self.judges[one.key].abs() >= _ROUNDS_TO_ZERO).any()
        ]

    def comparisons(self, most: int, criterion: str = UNNAMED) -> Table:
        """The best judge against each of the next."""
        best, rows = self.judges["judge"].iloc[0], self.audit.comparisons
        rows = rows[rows["judge_a"] == best].head(most)
        more = rows["more_labels"].where(rows["more_labels"] > 0)
        return Table(
            title=f"{wording.name(best)}'s lead in balanced agreement{on_criterion(criterion)}",
            names={"over": rows["judge_b"].tolist()},
            measure="lead",
            estimates=Figures([Span(*one) for one in rows[list(Span._fields)].to_numpy()]),
            level=self.audit.level,
            units=wording.SHARES,
            columns={"labels to add": wording.numbers(more, ",.0f")},
            signed=True,
            mark=0.0,
        )

    def curves(self) -> Iterator[tuple[str, bool, pd.DataFrame]]:
        """Best first: a judge, whether it uses the labels' scale, and its calibration curve."""
        points = self.audit.reliability.dropna(subset="observed").sort_values("stated")
        for judge in self.judges.itertuples():
            if len(own := points[points["judge"] == judge.judge]):
                yield judge.judge, judge.on_scale, own

    def rater_agreement(self) -> Table:
        rows = self.audit.rater_agreement
        return Table(
            title="The raters' agreement (Krippendorff's alpha)",
            names=wording.keys_shown(rows, ["criterion"]),
            measure="alpha",
            estimates=Figures.of(rows, "alpha"),
            level=self.audit.level,
            units=wording.RATINGS,
            columns={name: wording.numbers(rows[name], ",.0f") for name in ("raters", "rows")},
        )

    def raters(self, most: int | None = None) -> Table:
        rows = self.audit.raters
        kept, note = _highest(rows, rows["lean"].abs(), most, "furthest from it")
        table = rater_severity(kept, self.outcome, self.audit.level)
        return replace(table, title=table.title + note)

    def ceiling(self, most: int | None = None) -> Table:
        """Each judge's agreement with one person, beside that of a second person."""
        facets, measure = (
            list(self.outcome.facets),
            " or ".join(self.audit.ceiling["measure"].unique()),
        )
        units = wording.SHARES if measure == "agreement" else wording.RATINGS
        rising = [True] * len(facets) + [False]
        rows = self.audit.ceiling.dropna(subset=["agreement", "gap"])
        rows = rows.sort_values([*facets, "agreement"], ascending=rising, kind="stable")
        place = rows.groupby(self.outcome.criteria_of(rows)).cumcount()
        rows, note = _highest(rows, -place, most, "best")
        gaps = Figures.of(rows, "gap").spans
        return Table(
            title=f"{measure.capitalize()} with one person: each judge beside a second "
            f"person{note}",
            names=wording.keys_shown(rows, ["criterion", "judge"]),
            measure=measure,
            estimates=Figures.of(rows, "agreement"),
            level=self.audit.level,
            units=units,
            columns={
                "a second person": Figures.of(rows, "person", with_interval=True),
                f"the judge less that person,{units.of_gap}".rstrip(","): [
                    "{} ({} to {})".format(*map(units.gap, gap)) for gap in gaps if gap
                ],
                "rows": wording.numbers(rows["rows"], ",.0f"),
            },
        )


def _highest(
    rows: pd.DataFrame, by: pd.Series, most: int | None, which: str
) -> tuple[pd.DataFrame, str]:
    """At most so many rows, in their order, and what to add to the title if some are left out."""
    if most is None or len(rows) <= most:
        return rows, ""
    kept = rows[rows.index.isin(by.nlargest(most).index)]
    return kept, f": of {len(rows)}, the {most} {which}. --json has all"
