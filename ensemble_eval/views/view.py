"""The view model: all that is said about a run, whichever medium shows it.

Each part is worked out when it is first wanted. One that cannot be gives its reason instead.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pandas as pd

from ensemble_eval.auditing import Audit, audit
from ensemble_eval.charts.shapes import Curves, Grid
from ensemble_eval.charts.tables import Table
from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.estimation.results import Result
from ensemble_eval.leaderboards import Leaderboard, main_leaderboards
from ensemble_eval.outcomes import Outcome
from ensemble_eval.planning import Plan, plan
from ensemble_eval.run.alarms import ALARM, trend_failures
from ensemble_eval.run.gate import UNCHECKED, Gate, about_unstored_gate, stored_gate, stored_rule
from ensemble_eval.run.growth import models_in_order, steps
from ensemble_eval.run.harness import Misgrading, misgrading
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source, open_run, open_source
from ensemble_eval.store import Run
from ensemble_eval.tables import criteria
from ensemble_eval.views import history, plots, support, trend
from ensemble_eval.views.conclusion import Conclusion, conclude
from ensemble_eval.views.conclusion.cautions import not_said_otherwise
from ensemble_eval.views.conclusion.trust import labels_given, own_estimates
from ensemble_eval.views.disputes import Disputes, find_disputes
from ensemble_eval.views.losses import Losses, losses
from ensemble_eval.views.next_battles import NextBattles, next_battles
from ensemble_eval.views.tables import FEW_PAIRS, Tables, predictive_checks

Part = TypeVar("Part")

# Planning takes about 10 ms for each model on each task.
_MOST_CELLS_PLANNED_QUICKLY = 200


@dataclass
class View:
    source: Source
    result: Result
    gate: Gate | None = None
    rule: Rule = field(default_factory=Rule)
    quick: bool = False
    """Leave out the cost plan of a run that has very many models and tasks."""
    unstored_gate: list[str] = field(default_factory=list)
    """A warning, where the run's summary has a verdict that cannot be worked out again."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why ``audit``, ``plan`` or ``disputes`` is missing."""

    @classmethod
    def of(cls, run: Run | str | Path) -> "View":
        source = open_run(run)
        result = source.calibrate()
        assert source.run
        gate, rule = stored_gate(source, result), stored_rule(source.run)
        return cls(source, result, gate, rule, unstored_gate=about_unstored_gate(source.run))

    @property
    def run(self) -> Run:
        assert self.source.run
        return self.source.run

    @property
    def outcome(self) -> Outcome:
        return self.source.outcome

    @cached_property
    def conclusion(self) -> Conclusion:
        shut = bool(self.failures) if self.rule.asked else None
        return conclude(self.source, self.result, self.gate, shut)

    @cached_property
    def failures(self) -> list[str]:
        """Why the gate is shut."""
        failures = self.gate.failures if self.gate else []
        if self.rule.if_worse and len(self.result.trend):
            failures = [*failures, *trend_failures(self.source, self.result, self.rule)]
        return list(dict.fromkeys(failures))

    @property
    def other_failures(self) -> list[str]:
        """Those that the conclusion and its table do not already give."""
        if self.gate and self.gate.failures:
            return [text for text in self.failures if text not in self.gate.failed_tests]
        return [text for text in self.failures if not text.startswith(ALARM)]

    def trend_tables(self, most: int | None = None) -> list[Table]:
        return trend.tables(self.source, self.result, most)

    def trend_charts(self) -> list[Curves]:
        return trend.charts(self.source, self.result)

    @cached_property
    def new_failures(self) -> pd.DataFrame | None:
        """Those of a trend's last period."""
        return trend.new_failures(self.source, self.result) if len(self.result.trend) else None

    @property
    def is_unchecked(self) -> bool:
        """No label or exact verdict checks any judge, which the conclusion says itself."""
        return not (self.result.estimates["labels"].any() or self.result.exact)

    @property
    def warnings(self) -> list[str]:
        """Less those that the conclusion, or a reason why the gate is shut, has given."""
        given = (UNCHECKED,) * self.is_unchecked
        if self.failures and self.source.run and (stopped := self.run.database.get("unfinished")):
            given += (stopped,)
        every = [
            *self.unstored_gate,
            *(self.gate.warnings if self.gate else ()),
            *not_said_otherwise(self.source, self.result),
        ]
        return [
            text
            for text in every
            if not (text.startswith(given) or any(text in reason for reason in self.failures))
        ]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The run's size. A label that is ``labelled`` on one row also holds for identical
        answers, which makes so many rows ``covered``."""
        table = own_estimates(self.result)
        return {
            "models": table[list(self.outcome.systems)].stack().nunique(),
            "tasks": table["task"].nunique(),
            "criteria": criteria(table).nunique(),
            "rows": int(table["answers"].sum()),
            "judges": len(self.result.judges),
            "labelled": labels_given(self.source),
            "covered": int(table["labels"].sum()),
        }

    @property
    def has_its_score_in_the_headline(self) -> bool:
        """So that a table of the one model's main figure would only repeat it."""
        if len(self.main) != 1 or len(self.main[0].ranks) > 1:
            return False
        (only,) = self.main
        if "judged" in self.tables.ranking([only]).columns:
            return False
        return only.outcome.units.figure(only.ranks["estimate"][0]) in self.conclusion.headline

    @property
    def leaderboards(self) -> list[Leaderboard]:
        return self.conclusion.leaderboards

    @cached_property
    def main(self) -> list[Leaderboard]:
        """The leaderboards that the conclusion speaks of."""
        return main_leaderboards(self.leaderboards)

    @cached_property
    def others(self) -> list[Leaderboard]:
        return [one for one in self.leaderboards if all(one is not it for it in self.main)]

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.result, self.outcome)

    @cached_property
    def head_to_head(self) -> list[Table]:
        return self.tables.head_to_head()

    def worth_a_table(self, leaderboards: list[Leaderboard]) -> list[Leaderboard]:
        """A ranking of two models says nothing that their result head to head does not."""
        return [one for one in leaderboards if len(one.ranks) > 2 or not self.head_to_head]

    def overview(self) -> list[Table]:
        """The figures to show where there is room for only a few."""
        main, title = self.main if len(self.main) > 1 else self.worth_a_table(self.main), ""
        if len(main) > 1:
            overall = all(one.task is None for one in main)
            title = "Average over tasks, with equal weights" if overall else "Each ranking"
        pairs = [table for table in self.head_to_head[:1] if len(table) <= FEW_PAIRS]
        return [*([self.tables.ranking(main, title)] if main else []), *pairs]

    def next_battles(self, most: int | None = None) -> NextBattles | None:
        return next_battles(self.result, self.main, most)

    def gaps(self) -> Table | None:
        """The gaps within the first leaderboard, as they were measured."""
        if self.head_to_head:
            return self.head_to_head[0]
        return self.tables.gaps(self.main[0]) if self.main and len(self.main[0].gaps) else None

    @cached_property
    def against_baseline(self) -> Table | None:
        return self.tables.against_baseline(self.gate) if self.gate else None

    @cached_property
    def checks(self) -> Table | None:
        """The posterior predictive check, where the fit has one."""
        checks = self.result.checks
        return predictive_checks(checks, self.outcome, self.result.level) if len(checks) else None

    def shares(self) -> list[Grid]:
        return list(plots.shares(self.result))

    def own_means(self) -> list[Grid]:
        return list(plots.own_means(self.result, self.outcome.systems))

    @cached_property
    def losses(self) -> list[Losses]:
        return losses(self.source, self.result) if len(self.result.losses) else []

    @cached_property
    def unsupported(self) -> pd.DataFrame | None:
        return support.least_supported(self.source, self.result)

    @cached_property
    def misgrading(self) -> Misgrading | None:
        return misgrading(self.run, self.result)

    def in_order(self) -> list[Table]:
        """Each model's own figure in the order added, for a run that has grown."""
        grown = steps(self.run) and self.counts["models"] > 1 and self.result.trend.empty
        return self.tables.in_order(models_in_order(self.run)) if grown else []

    @cached_property
    def changes(self) -> list[history.Change]:
        return history.changes(self.source, self.result, self.gate)

    @cached_property
    def audit(self) -> Audit | None:
        # Without judges there is nothing for its charts, and open_source says so.
        return self._attempt(
            "audit", lambda: audit(open_source(self.source, None, None), result=self.result)
        )

    @cached_property
    def plan(self) -> Plan | None:
        return self._attempt("plan", self._plan)

    @cached_property
    def disputes(self) -> Disputes | None:
        return self._attempt("disputes", lambda: find_disputes(self.source, self.result))

    def _plan(self) -> Plan:
        verdicts, _ = self.source.vote_table.sources["verdicts"]
        if not any(
            name in verdicts and verdicts[name].notna().any() for name in ("cost", "seconds")
        ):
            raise InputError(
                "The judges' costs are not known. Give their verdicts a cost column, "
                "or state the costs to ensemble-eval plan."
            )
        if self.quick and len(self.result.estimates) > _MOST_CELLS_PLANNED_QUICKLY:
            raise InputError(
                "With so many models and tasks it takes a while: ensemble-eval report adds it."
            )
        return plan(self.source)

    def _attempt(self, part: str, compute: Callable[[], Part]) -> Part | None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", EnsembleEvalWarning)  # the result has them already
                return compute()
        except InputError as error:
            self.reasons[part] = str(error)
        except Exception as error:  # the scores are worth a report even so
            self.reasons[part] = f"It could not be computed ({type(error).__name__}: {error})."
            message = f"The report has no {part}. {self.reasons[part]}"
            warnings.warn(message, EnsembleEvalWarning, stacklevel=2)
        return None
