"""Who leads, which gaps are clear, how far to trust it, and what to do next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_eval.charts.wording import ELO, name, names, percent
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.teaching import about_heads
from ensemble_eval.leaderboards import Leaderboard, leaderboards, main_leaderboards
from ensemble_eval.messages import counted
from ensemble_eval.outcomes import Outcome
from ensemble_eval.run.gate import Gate
from ensemble_eval.run.power import Step, row_noun
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria
from ensemble_eval.views.conclusion.baseline import of_baseline
from ensemble_eval.views.conclusion.cautions import grave
from ensemble_eval.views.conclusion.coverage import of_unjudged
from ensemble_eval.views.conclusion.headline import (
    MOST_NAMED,
    Finding,
    of_leaderboard,
    of_leaderboards,
)
from ensemble_eval.views.conclusion.next_step import next_step
from ensemble_eval.views.conclusion.recorded import misranking, of_misranking, recorded_scores
from ensemble_eval.views.conclusion.trend import of_trend
from ensemble_eval.views.support import about_claims

_WORTH_SAYING = 0.05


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
        return _joined(self.figures, self.remarks)

    @property
    def trust(self) -> str:
        return _joined(self.basis, self.precision)


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def conclude(
    source: Source, result: Result, gate: Gate | None = None, shut: bool | None = None
) -> Conclusion:
    """``shut`` is the verdict of all the gates that were asked for."""
    found = leaderboards(result, source.outcome)
    main = every = main_leaderboards(found)
    figures = result.estimates
    if averaged := [leaderboard for leaderboard in main if leaderboard.averaged]:
        main, figures = averaged, figures[criteria(figures) == averaged[0].criterion]
    gaps = _gaps_to(gate) if gate and len(gate.gaps) else _gaps(main, result.level)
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
    basis = _exactness(source) or _basis(source, result)
    return Conclusion(
        headline=finding.headline,
        figures=finding.figures,
        remarks=_joined(*remarks, about_claims(result)),
        gaps=gaps,
        basis=_joined(caution, basis, *about_heads(result.head)),
        precision="" if over else _margin(result, figures, source.outcome),
        step=next_step(source, result, main, gate),
        leaderboards=found,
    )


def _misrankings(source: Source, result: Result, main: list[Leaderboard]) -> list[str]:
    return [
        of_misranking(*wrong, one, f" on {one.name}" * (len(main) > 1))
        for one in main
        if len(one.gaps) and (wrong := misranking(recorded_scores(source, result, one), one))
    ]


def own_estimates(result: Result) -> pd.DataFrame:
    """The estimates that have rows of their own, which an average of criteria has not."""
    own = criteria(result.answers.filter(result.estimates.columns)).unique()
    return result.estimates[criteria(result.estimates).isin(own)]


def _gaps_to(gate: Gate) -> str:
    gaps, baseline = gate.gaps, name(gate.baseline)
    clear = int(((gaps["lower"] > 0) | (gaps["upper"] < 0)).sum())
    if len(gaps) == 1:
        return f"The gap to {baseline} is {'clear' if clear else 'not clear'}."
    share = {0: "None of the", len(gaps): "All"}.get(clear, f"{clear:,} of the")
    return f"{share} {len(gaps):,} gaps to {baseline} {'are' if clear > 1 else 'is'} clear."


def _gaps(leaderboards: list[Leaderboard], level: float) -> str:
    if all(leaderboard.gaps.empty for leaderboard in leaderboards):
        return ""
    gaps = pd.concat([leaderboard.gaps for leaderboard in leaderboards], ignore_index=True)
    clear, upsets = gaps[gaps["clear"]], ""
    if "head_to_head" in gaps and len(lost := gaps[gaps["head_to_head_upper"] < 0.5]):
        upsets = (
            f" {name(lost['model_b'].iloc[0])} beats {name(lost['model_a'].iloc[0])} head to head "
            "but does worse against all opponents, which leaves their order open."
        )
    if len(gaps) == 1:
        verdict = "is clear." if len(clear) else "is not clear: either model may be the better."
        level_pair = gaps["lower"][0] == gaps["upper"][0] == 0
        return "There is no gap between the two." if level_pair else f"The gap {verdict}"
    if clear.empty:
        return f"None of the {len(gaps):,} gaps between pairs of models is clear.{upsets}"
    if len(clear) == len(gaps):
        return f"All {len(gaps):,} gaps between pairs of models are clear."
    verb = "is" if len(clear) == 1 else "are"
    text = f"{len(clear):,} of the {len(gaps):,} gaps between pairs of models {verb} clear"
    if len(leaderboards) > 1:
        text += "."
    elif len(clear) <= MOST_NAMED:
        sides = ((gap.model_a, gap.model_b)[:: gap.ahead] for gap in clear.itertuples(index=False))
        text += f": {'; '.join(f'{name(a)} is ahead of {name(b)}' for a, b in sides)}."
    elif len(steps := clear.query("second == first + 1 and ahead > 0")):
        text += f", with a clear step down after {names(steps['model_a'].tolist())}."
    else:
        text += ", but none between neighbours in the ranking."
    chance = " Among so many, a few may look clear by chance." * (len(gaps) * (1 - level) >= 1)
    return text + upsets + chance


def _exactness(source: Source) -> str:
    vote_table, noun = source.vote_table, row_noun(source)
    if not (count := int(vote_table.certain.sum())):
        return ""
    said = f"The verdicts of {names(list(vote_table.exact_judges))} are taken as exact"
    if vote_table.certain.all():
        return f"{said}, so judge error plays no part."
    return f"{said}. They cover {count:,} of {counted(len(vote_table.keys), noun)}."


def labels_given(source: Source) -> int:
    """The rows that people labelled. The estimates also count the answers identical to those."""
    return int((source.vote_table.votes.labelled & ~source.vote_table.certain).sum())


def _basis(source: Source, result: Result) -> str:
    table, noun = own_estimates(result), row_noun(source)
    labels, rows = int(table["labels"].sum()), int(table["answers"].sum())
    judged = table[table["judge_share"] != 0]
    unchecked = int((judged["basis"] == "unchecked").sum())
    if result.method == "raw":
        return "The figures are unchecked: the intervals take the judges' votes to be right."
    if labels >= rows:
        judges = ", not on the judges" * bool(result.judges)
        return f"Every {noun} has a label, so the figures rest on people{judges}."
    if labels:
        text = f"The judges were checked against labels on {labels:,} of {counted(rows, noun)}."
        if (given := labels_given(source)) < labels:
            text = (
                f"{counted(given, 'label')} checked the judges. With identical answers, that is "
                f"{labels:,} of the {rows:,}."
            )
        return text + f" No label reaches {counted(unchecked, 'unchecked figure')}." * (
            unchecked > 0
        )
    if judged.empty:
        return "No text had to be judged, so the judges' mistakes play no part."
    if unchecked == len(judged):
        return "The figures are unchecked: no labels say how these judges err."
    return f"There are no labels on the {counted(rows, noun)}, so the judges' error is assumed."


def _margin(result: Result, estimates: pd.DataFrame, outcome: Outcome) -> str:
    table = estimates.dropna(subset="estimate")
    margin = (table["upper"] - table["lower"]).mean() / 2
    if not margin > 0:
        return ""
    outcome = outcome.on(*criteria(table).unique())
    each = outcome.words.one_figure + (" on one task" if table["task"].nunique() > 1 else "")
    size, scales = outcome.units.size(margin), result.scales.set_index("criterion")
    width = criteria(table).map(scales["high"] - scales["low"])
    if width.nunique() > 1:
        size = f"{percent(((table['upper'] - table['lower']) / width).mean() / 2)} of its scale"
    if "elo" in result.ranks and result.ranks["model"].nunique() > 2:
        widths = result.ranks["elo_upper"] - result.ranks["elo_lower"]
        each, size = "A model's Elo", ELO.size(widths[widths > 0].median() / 2)
    text = f"{each} is typically known to ±{size}"
    all_labelled = table["labels"].sum() >= table["answers"].sum()
    if result.method == "raw":
        return f"{text}."
    if result.target == "benchmark" and all_labelled:
        return f"{text}, because raters differ."
    if result.target == "benchmark":
        return f"{text}, which labels on every {outcome.words.judged} would bring to zero."
    if (most := narrowing(table["judge_share"]).max()) < _WORTH_SAYING:
        return f"{text}, which only more questions can narrow."
    more = f"{text}. More {'raters' if all_labelled else 'labels'} could"
    if most > 1 - _WORTH_SAYING:
        return f"{more} remove nearly all of that from some intervals."
    return f"{more} narrow that by up to {percent(most, 0)}. The rest takes more questions."


def narrowing(judge_share: pd.Series) -> pd.Series:
    """The part of an interval's width that a label on every row would remove."""
    return 1 - np.sqrt(1 - judge_share.clip(0, 1))
