"""Who leads, which gaps are clear, how far to trust it, and what to do next."""

from dataclasses import dataclass

from ensemble_eval.charts.wording import joined, names
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.teaching import about_heads
from ensemble_eval.leaderboards import Leaderboard, leaderboards, main_leaderboards
from ensemble_eval.run.gate import Gate
from ensemble_eval.run.power import Step
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria
from ensemble_eval.views.conclusion.baseline import of_baseline
from ensemble_eval.views.conclusion.cautions import grave
from ensemble_eval.views.conclusion.clear_gaps import of_gaps, of_gaps_to
from ensemble_eval.views.conclusion.coverage import of_unjudged
from ensemble_eval.views.conclusion.headline import (
    Finding,
    of_leaderboard,
    of_leaderboards,
)
from ensemble_eval.views.conclusion.next_step import next_step
from ensemble_eval.views.conclusion.recorded import misranking, of_misranking, recorded_scores
from ensemble_eval.views.conclusion.trend import of_trend
from ensemble_eval.views.conclusion.trust import of_basis, of_exactness, of_precision
from ensemble_eval.views.support import about_claims


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    headline: str
    figures: str
    """The main figures in words, for where no table has them."""
    remarks: str
    """What the tables do not say."""
    gaps: str
    """Empty where there is none to measure."""
    basis: str
    """What the figures rest on."""
    precision: str
    """How wide the intervals are, and what would narrow them."""
    step: Step
    leaderboards: list[Leaderboard]
    """Those that it was read from."""

    @property
    def lead(self) -> str:
        return joined(self.figures, self.remarks)

    @property
    def trust(self) -> str:
        return joined(self.basis, self.precision)


def conclude(
    source: Source, result: Result, gate: Gate | None = None, shut: bool | None = None
) -> Conclusion:
    """``shut`` is the verdict of all the gates that were asked for."""
    found = leaderboards(result, source.outcome)
    main = every = main_leaderboards(found)
    figures = result.estimates
    if averaged := [leaderboard for leaderboard in main if leaderboard.averaged]:
        main, figures = averaged, figures[criteria(figures) == averaged[0].criterion]
    gaps = of_gaps_to(gate) if gate and len(gate.gaps) else of_gaps(main, result.level)
    # With a baseline too, the trend leads only where it alone shuts the gate.
    over = len(result.trend) and (not gate or (shut and not gate.failures))
    if over and main:
        finding, gaps = of_trend(source, result, shut)
    elif gate:
        finding = of_baseline(gate, source.outcome, result.estimates["task"].nunique())
    elif unjudged := of_unjudged(result, main):
        finding = Finding(*unjudged)
    elif len(main) == 1:
        finding = of_leaderboard(main[0], recorded_scores(source, result, main[0]))
        finding = finding._replace(headline=finding.headline + " on average" * bool(averaged))
    elif main:
        finding = of_leaderboards(main)
    else:
        finding = Finding(
            "No ratings yet",
            "No judge answers on your scale, so only labels can turn their scores into ratings.",
        )
    remarks = [finding.remarks]
    if not over and (gate or len(main) > 1):
        remarks += _misrankings(source, result, main)[:1]
    ranked = {leaderboard.criterion for leaderboard in every}
    if main and (bare := [one for one in result.scales["criterion"] if one not in ranked]):
        remarks.append(f"There is no estimate for {names(bare, last='or')} yet.")
    caution = "These figures may be wrong: read the warning first." * bool(grave(result))
    basis = of_exactness(source) or of_basis(source, result)
    return Conclusion(
        headline=finding.headline,
        figures=finding.figures,
        remarks=joined(*remarks, about_claims(result)),
        gaps=gaps,
        basis=joined(caution, basis, *about_heads(result.head)),
        precision="" if over else of_precision(result, figures, source.outcome),
        step=next_step(source, result, main, gate),
        leaderboards=found,
    )


def _misrankings(source: Source, result: Result, main: list[Leaderboard]) -> list[str]:
    return [
        of_misranking(*wrong, one, f" on {one.name}" * (len(main) > 1))
        for one in main
        if len(one.gaps) and (wrong := misranking(recorded_scores(source, result, one), one))
    ]
