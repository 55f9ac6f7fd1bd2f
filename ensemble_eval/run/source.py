"""What a calibration, an audit or a plan reads: a run folder, or tables in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from ensemble_eval.calibration.periods import Periods
from ensemble_eval.calibration.shares import Array
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.api import check_settings, result_of
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.features import Texts
from ensemble_eval.estimation.profiles import Profile
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.trend import find_periods
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.judging.specs import build_judge
from ensemble_eval.labels import frames, log
from ensemble_eval.outcomes import Outcome
from ensemble_eval.outcomes.choice import on_rubric
from ensemble_eval.readers.pairing import check_baseline
from ensemble_eval.readers.periods import columns_meant
from ensemble_eval.readers.rubric import Scale
from ensemble_eval.run.growth import about_drift
from ensemble_eval.run.harness import logged_scores
from ensemble_eval.run.notices import about_run
from ensemble_eval.run.settings import profile_of
from ensemble_eval.store import JudgeRecord, Run, Settings, Stage
from ensemble_eval.store.rows import items_of
from ensemble_eval.store.samples import StoredSamples
from ensemble_eval.tables import HARNESS_SCORED, flagged

_TEXTS_AT_ONCE = 10_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    vote_table: VoteTable
    judges: tuple[JudgeRecord, ...]
    settings: Settings = field(default_factory=Settings)
    stages: tuple[Stage, ...] = ()
    run: Run | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_run(
        cls,
        run: Run,
        by: tuple[str, ...] = (),
        over: str | None = None,
        exact: Sequence[str] | None = None,
    ) -> Self:
        """Load a run, with the columns for ``by`` and ``over``. No judge is built or run."""
        with run.database.reading():
            verdicts, labels = run.verdicts(), log.current(run)
            over = over or run.settings.over
            rows = run.facts([*(by or run.settings.by), *columns_meant(over)])
            warnings = about_run(run, verdicts)
        if labels.empty and not (verdicts["status"] == "ok").any():
            raise InputError(
                " ".join(["No judge cast a vote, so there is nothing to score.", *warnings])
            )
        rows = _without_ungraded(rows, [verdicts, labels], run.keys)
        exact = run.settings.exact if exact is None else exact
        vote_table = arrange(verdicts, None if labels.empty else labels, rows, run.outcome, exact)
        return cls(
            vote_table=vote_table,
            judges=run.judges,
            settings=run.settings,
            stages=run.stages,
            run=run,
            warnings=(
                *warnings,
                *frames.about_unreached(run, labels),
                *(() if over else about_drift(run, vote_table)),
            ),
        )

    @classmethod
    def of_tables(
        cls,
        verdicts: pd.DataFrame,
        labels: pd.DataFrame | None,
        rows: pd.DataFrame | None,
        outcome: Outcome | None = None,
        exact: Sequence[str] | None = None,
    ) -> Self:
        vote_table = arrange(verdicts, labels, rows, outcome, exact)
        judges = (JudgeRecord(name, source="recorded") for name in vote_table.judges_as_given)
        return cls(vote_table=vote_table, judges=tuple(judges))

    @property
    def outcome(self) -> Outcome:
        return self.vote_table.outcome

    @property
    def routed(self) -> list[str]:
        """The judges that a cascade shows only some rows."""
        return [name for stage in self.stages[1:] for name in stage.judges]

    @property
    def profile(self) -> Profile | None:
        return profile_of(self.run) if self.run else None

    @cached_property
    def stored(self) -> pd.DataFrame:
        """By row of the vote table: its number in the run, ``row``, and its place, ``index``."""
        assert self.run
        return self.vote_table.keys.merge(self.run.index().reset_index())[["row", "index"]]

    @cached_property
    def logged_scores(self) -> pd.DataFrame | None:
        """A harness's own scores, where some of its verdicts may count as abstentions here."""
        kinds = {judge.source for judge in self.judges}
        is_mixed = {"harness", "live"} <= kinds and not self.outcome.rubric
        return logged_scores(self.run) if self.run and is_mixed else None

    @cached_property
    def periods(self) -> Periods:
        assert self.settings.over
        return find_periods(self.vote_table, self.settings.over)[0]

    def table(self, name: str) -> pd.DataFrame | None:
        """The ``verdicts``, ``labels`` or ``rows``, if there are any."""
        return self.vote_table.sources.get(name, (None,))[0]

    def text(self, rows: Array) -> pd.DataFrame:
        """All the columns of these rows of the vote table, as far as they are known."""
        if not self.run:
            return self.vote_table.text(rows)
        keys = self.vote_table.keys.iloc[rows].reset_index(drop=True)
        return keys.merge(self.run.rows(keys), how="left")

    @property
    def texts(self) -> Texts | None:
        """``text``, if there is any response to read."""
        return self.text if self.run and self.run.has_text else self.vote_table.texts

    def _key_answers(self) -> pd.Series:
        """What each response settles on: as the judges read it or, if they did not, as ours do."""
        verdicts, row = self.vote_table.sources["verdicts"]
        rows = np.arange(len(self.vote_table.keys))
        read = verdicts.reindex(columns=["judge", "extracted"]).astype("str").set_axis(row)
        read = read[read["extracted"].fillna("") != ""].sort_values("judge")
        keys = read["extracted"].groupby(level=0).first().reindex(rows)
        if 2 * keys.count() >= len(rows):
            return keys
        extractor, found = build_judge("extractor"), []
        for part in np.array_split(rows, 1 + len(rows) // _TEXTS_AT_ONCE):
            found += extractor.judge(items_of(self.text(part), "response"))
        return keys.fillna(pd.Series([verdict.extracted for verdict in found], dtype="str"))

    def _baseline(self, given: str | None) -> str | None:
        """The one given or else the run's last, if it still has that model."""
        models = list(self.vote_table.models)
        check_baseline(given, models)
        stored = self.run.database.get("baseline") if self.run else None
        return given or (stored if stored in models else None)

    def calibrate(self, profile: Any = None, baseline: str | None = None, **changes: Any) -> Result:
        """Calibrate with the stored settings, but for these."""
        s = replace(self.settings, **changes)
        check_settings(s.method, s.target, s.level, s.seed)
        profile = self.profile if profile is None else profile
        settings = s.method, s.target, s.level, profile, s.seed, s.by
        cache = StoredSamples(self.run.path) if self.run and self.run.database.file else None
        more = self._key_answers, s.average_criteria, cache, s.over
        result = result_of(
            self.vote_table, *settings, *more, self._baseline(baseline), s.head, self.texts
        )
        return replace(result, warnings=(*self.warnings, *result.warnings))


def _without_ungraded(
    rows: pd.DataFrame, said: list[pd.DataFrame], keys: list[str]
) -> pd.DataFrame:
    """Where a harness's metric is the score, a row on which its grader failed is missing, unless
    another judge or a person has graded it."""
    if not (own := flagged(rows, HARNESS_SCORED)).any():
        return rows
    graded = pd.MultiIndex.from_frame(pd.concat([table[keys] for table in said]))
    return rows[~own | pd.MultiIndex.from_frame(rows[keys]).isin(graded)].reset_index(drop=True)


RunLike: TypeAlias = Source | Run | str | Path | pd.DataFrame


def open_run(
    run: Run | str | Path,
    *tables: pd.DataFrame | None,
    by: tuple[str, ...] = (),
    over: str | None = None,
    exact: Sequence[str] | None = None,
) -> Source:
    if any(table is not None for table in tables):
        raise InputError(
            "A run has its own rows and labels. Pass them only with a table of verdicts, or add "
            "labels to the run with: ensemble-eval score RUN --labels FILE"
        )
    return Source.of_run(run if isinstance(run, Run) else Run.open(run), by, over, exact)


def open_source(
    run: RunLike,
    labels: pd.DataFrame | None,
    rows: pd.DataFrame | None,
    scale: Scale | None = None,
    judged: bool = True,
    exact: Sequence[str] | None = None,
) -> Source:
    """With a table of verdicts, the labels may also be a ``label`` column of ``rows``. If it must
    be ``judged``, a run of labels alone is refused."""
    if isinstance(run, pd.DataFrame):
        if labels is None and rows is not None and "label" in rows:
            labels = rows
        outcome = None if scale is None else on_rubric(scale)
        run = Source.of_tables(run, labels, rows, outcome, exact)
    source = run if isinstance(run, Source) else open_run(run, labels, rows, exact=exact)
    if judged and not source.vote_table.judges_as_given:
        raise InputError("There are no verdicts to go by. Score the answers with a judge first.")
    return source
