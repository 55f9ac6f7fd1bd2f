"""What ``calibrate`` and ``calibrate_pairs`` return."""

from __future__ import annotations

import html
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval.charts import wording
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.losses import no_losses
from ensemble_eval.estimation.next_battles import no_battles
from ensemble_eval.estimation.raters import no_raters
from ensemble_eval.estimation.repeats import no_repeats
from ensemble_eval.estimation.teaching import about_heads, heads_table
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.leaderboards import leaderboards, main_leaderboards
from ensemble_eval.outcomes import Outcome, measuring, outcome_of
from ensemble_eval.outcomes.choice import on_rubric
from ensemble_eval.readers.rubric import Rubric

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PLOTTED = 6


def no_scales() -> pd.DataFrame:
    return _empty(["criterion"], ["low", "high"])


def scales_table(criteria: list[Criterion]) -> pd.DataFrame:
    if not criteria:
        return no_scales()
    table = pd.DataFrame([(x.name, x.low, x.high) for x in criteria], columns=no_scales().columns)
    yes = [one.yes or None for one in criteria]
    return table.assign(yes=yes) if any(yes) else table


def no_shares() -> pd.DataFrame:
    return _empty(["task", "criterion", "model"], ["level", "estimate", "lower", "upper"])


def no_trend() -> pd.DataFrame:
    figures = ["estimate", "lower", "upper", "change", "change_lower", "change_upper"]
    return _empty(["task", "model", "period"], figures)


def _empty(names: list[str], figures: list[str]) -> pd.DataFrame:
    types = dict.fromkeys(names, "str") | dict.fromkeys(figures, "float")
    return pd.DataFrame(columns=list(types)).astype(types)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """Corrected accuracies, win rates or mean ratings, with what they rest on.

    A *system* is a model in a score, and a pair of models in a comparison. With ratings every
    table has a ``criterion``, and each criterion has figures of its own, in its own units. They
    are NaN where no label checks the judges and no judge uses the labels' scale. On a failure mode
    every figure is a failure rate, and a lower one ranks higher. A checklist's criteria make one
    score, and ``answers`` and ``labels`` count single criteria.

    Attributes:
        estimates: A row per task and system: ``task``, ``model`` (or ``model_a``, ``model_b``),
            ``estimate``, ``lower``, ``upper``, ``mode``, ``raw``, ``raw_lower``, ``raw_upper``,
            ``answers`` and ``labels``, which counts those shared with identical answers.
            ``judge_share`` is the part of the variance that is judge error and not too few
            questions. ``basis`` says what the correction rests on: ``labels``, ``profile``, or
            ``unchecked`` where nothing was corrected; it is ``exact`` where an exact judge graded
            every answer. Comparisons add ``win``, ``tie``, ``loss``
            and, given lengths, ``length_controlled`` with its ``_lower`` and ``_upper``.
            Groundedness adds ``no_claims``, the responses that claim nothing and count as grounded.
        averages: The same figures per system, averaged over tasks with equal weights.
        ranks: A row per task and model, best first: ``task``, ``model``, ``estimate``, ``lower``,
            ``upper``, ``rank``, ``rank_lower``, ``rank_upper``. The range starts after the models
            that are ``clear`` ahead in ``differences``, and ends before those clear behind.
            With several tasks, rows whose task is missing rank the averages. Comparisons add the
            Bradley-Terry ``strength`` with its ``_lower`` and ``_upper``; their ``estimate`` is
            the mean win rate against the other models of their ``group``, the models that
            comparisons link. ``elo``, ``elo_lower`` and ``elo_upper`` are 1000 + 400 log10 of the
            odds against the group's mean model or, if there is one, the baseline ``elo_anchor``.
            They are missing where nothing links a model to that baseline. ``raw_elo`` is by the
            judges' vote alone. Given texts or lengths, ``style_elo`` with its ``_lower`` and
            ``_upper`` is at equal length and Markdown. ``battles`` counts a model's comparisons,
            and ``record`` says if it is ``unbeaten`` or ``winless``, alone or in a ``group``.
        differences: ``model_a`` less ``model_b`` for the rows of ``ranks``: ``task``, ``model_a``,
            ``model_b``, ``estimate``, ``lower``, ``upper``, ``probability_a_better``. A gap of
            scores is on the ``shared`` questions, which both models answered, and ignores those
            ``left_out``. With none in common it is not ``paired``. A gap is ``clear`` when its
            interval leaves out zero.
            Comparisons add ``model_a``'s own win rate ``head_to_head``
            with its ``_lower`` and ``_upper``: a sure win there makes the gap clear, and a sure
            loss unclear.
        next_battles: For each leaderboard of comparisons, the pairs to compare next, best first:
            ``task``, ``model_a``, ``model_b``, a number of ``battles``, and how many unclear gaps
            each pair's are expected to make clear, ``settles``, if all are fought. That is missing
            for a pair that would link two groups.
        slices: ``estimates`` within each value of the ``by`` columns, and ``judged``, the share of
            the slice's rows that got a vote. Empty without ``by``.
        repeats: Where questions have several samples: ``task``, ``model``, ``statistic``
            (``pass@k``, ``pass^k`` or ``maj@k``), ``k``, ``estimate``, ``lower``, ``upper`` and
            ``raw``. With up to 8 samples there is every k, and otherwise each power of two and
            the number of samples. Yes/no criteria add ``criterion``; on a failure mode a sample
            passes if it is free of the failure.
        raters: Where several people labelled: ``rater``, their ``labels``, how many are ``shared``
            with another, their ``lean`` from the average rater with its ``lower`` and ``upper``
            (in a comparison, towards ``model_a``), and the ``noise`` of one label.
        judge_scores: Each judge's own figure: the system's keys, ``judge``, ``score``, ``votes``.
        answers: A row per answer or comparison: its keys, the panel's ``vote``, its ``label`` and
            the calibrated ``probability`` that it is correct (or that ``model_a`` wins, a tie as
            half).
            With ratings: ``vote``, ``label`` and the ``expected`` rating. With checklists: a row
            per ``criterion``, with its ``weight`` and the ``probability`` that it is met.
        scales: With ratings: each ``criterion``, and the ``low`` and ``high`` ends of its scale.
            With yes/no criteria, also whether ``yes`` is a ``pass`` or a ``failure``.
        shares: On an ordinal scale: ``task``, ``criterion``, ``model``, and for each ``level`` but
            the lowest the share of ratings at or above it: ``estimate``, ``lower``, ``upper``.
        losses: With checklists, for each ``task`` and ``model``: the 20 criteria that cost it most,
            and then the 20 tags. A row has a ``criterion`` or a ``tag``, the score ``lost`` on it,
            the same by the ``raw`` vote, its mean ``weight``, the share ``met``, and its numbers of
            ``questions`` and ``labels``. ``id`` names the question where there is only one.
        checks: A posterior predictive check, for each row of ``estimates`` with ``labels``: their
            ``observed`` mean, the mean that the model ``expected`` had the judges treated this
            system as they do the others, its ``lower`` and ``upper``, and a two-sided ``p_value``.
        trend: With ``over``, a row per ``task``, ``model`` and ``period``, in order of time:
            ``estimate``, ``lower``, ``upper``, and the ``change`` from the mean of the periods
            before, with ``change_lower`` and ``change_upper``. ``alarm`` marks a fall that chance
            does not explain, and ``headroom`` is how much further the figure could have fallen
            without one. Also ``raw``, ``answers``, ``labels`` and ``basis``; the rows whose votes
            are ``missing``; ``new_judges`` where the panel changed; and ``labels_wanted``, the
            fresh labels that would make up for the age of the others. ``order`` numbers the
            periods. With several tasks, rows whose task is missing are their averages.
        head: A row for each ``judge`` whose votes a head changed. Its ``source`` is this run's
            ``labels`` or a ``profile``. ``own`` and ``taught`` are the panel's balanced agreement
            before and after, on that many ``labels``, each left out of the head that voted on it.
            The ``vote`` in ``answers`` is then the taught one. ``raw`` never is.
        draws: Posterior draws, a column for each row of ``estimates``.
        method: The method that ran. Passing it to ``calibrate`` repeats the result.
        target: ``population`` or ``benchmark``.
        level: The level of the intervals.
        seed: The seed of the draws.
        judges: The judges' names.
        exact: Those of them whose verdicts were taken for the truth.
        measures: ``groundedness`` where that is what the figures are, and otherwise empty.
        warnings: What looks wrong, in plain sentences.
        assumptions: What the intervals take for granted, in plain sentences.
        diagnostics: ``r_hat``, ``effective_draws``, ``divergences`` and ``attempts``, where a
            sampler ran.
    """

    estimates: pd.DataFrame
    averages: pd.DataFrame
    ranks: pd.DataFrame
    differences: pd.DataFrame
    next_battles: pd.DataFrame = field(default_factory=no_battles)
    slices: pd.DataFrame
    repeats: pd.DataFrame = field(default_factory=no_repeats)
    raters: pd.DataFrame = field(default_factory=no_raters)
    judge_scores: pd.DataFrame
    answers: pd.DataFrame
    scales: pd.DataFrame = field(default_factory=no_scales)
    shares: pd.DataFrame = field(default_factory=no_shares)
    losses: pd.DataFrame = field(default_factory=no_losses)
    checks: pd.DataFrame
    trend: pd.DataFrame = field(default_factory=no_trend)
    head: pd.DataFrame = field(default_factory=lambda: heads_table({}))
    draws: NDArray[np.float64]
    method: str
    target: str
    level: float
    seed: int
    judges: tuple[str, ...]
    exact: tuple[str, ...] = ()
    measures: str = ""
    warnings: tuple[str, ...]
    assumptions: tuple[str, ...]
    diagnostics: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """The summary that ``--json`` prints.

        Returns:
            The settings, notes and tables, less ``answers`` and ``draws``, as plain values that
            JSON can hold. Missing values are ``None``.
        """
        tables = (
            "estimates",
            "averages",
            "ranks",
            "differences",
            "next_battles",
            "slices",
            "repeats",
            "raters",
            "judge_scores",
            "scales",
            "shares",
            "losses",
            "checks",
            "trend",
            "head",
        )
        return {
            "method": self.method,
            "target": self.target,
            "level": self.level,
            "seed": self.seed,
            "judges": list(self.judges),
            "exact": list(self.exact),
            **({"measures": self.measures} if self.measures else {}),
            "warnings": list(self.warnings),
            "assumptions": list(self.assumptions),
            "diagnostics": self.diagnostics,
            **{name: records(getattr(self, name)) for name in tables},
        }

    def plot(self, task: str | None = None) -> Figure:
        """Draw the leaderboard as an interval plot, raw beside corrected.

        Args:
            task: The task to show. ``None`` shows the average over tasks.

        Returns:
            A Matplotlib figure. No window opens.

        Raises:
            InputError: There is no such task.
        """
        from ensemble_eval.charts.plots import draw  # Matplotlib is slow to import

        every = leaderboards(self, _outcome_in(self))
        on_the_task = [one for one in every if one.task == task]
        shown = main_leaderboards(every) if task is None else on_the_task
        if not every:
            raise InputError("There is no estimate to plot. Each judge's mean is in judge_scores.")
        if not shown:
            tasks = wording.names(self.estimates["task"].unique(), 12)
            raise InputError(f"There is no task {task!r}. The tasks are {tasks}.")
        *charts, last = (one.table().chart() for one in shown[:_MOST_PLOTTED])
        cut = wording.only(_MOST_PLOTTED, len(shown), "leaderboards")
        return draw(*charts, replace(last, note=wording.joined(last.note, cut)))

    def _shown(self) -> tuple[str, pd.DataFrame]:
        title = f"{self.method} estimates, {100 * self.level:g}% intervals, {self.target} target"
        title = f"{self.measures}: {title}" if self.measures else title
        return title, self.estimates.drop(columns=["mode", "raw_lower", "raw_upper"]).round(3)

    def _notes(self) -> list[str]:
        return [*about_heads(self.head), *self.warnings]

    def __repr__(self) -> str:
        title, table = self._shown()
        return "\n".join([title, table.to_string(index=False, max_rows=60), *self._notes()])

    def _repr_html_(self) -> str:
        title, table = self._shown()
        heading, *notes = (f"<p>{html.escape(text)}</p>" for text in (title, *self._notes()))
        # The class keeps a notebook from reading dollar signs in names as mathematics.
        body = table.to_html(index=False, max_rows=60, border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{body}{"".join(notes)}</div>'


def _outcome_in(result: Result) -> Outcome:
    if result.measures:
        return measuring(result.measures)
    if result.scales.empty:
        return outcome_of(result.answers)
    rated = result.scales[result.scales["criterion"].isin(result.answers["criterion"])]
    rows = rated.reindex(columns=["criterion", "low", "high", "yes"], fill_value="").fillna("")
    criteria = (Criterion(name, low, high, yes=yes) for name, low, high, yes in rows.to_numpy())
    return on_rubric(Rubric(tuple(criteria)))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as plain values that JSON can hold."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
