"""How far missing rows could move a gap to the baseline: a worst-case bound, as in Manski (1989).

Each missing answer of the model is put at the bottom of the scale, and each of the baseline's at
the top. The gap moves with them, and its sampling error is worked out again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ensemble_eval.calibration.checklists import lacks_criteria
from ensemble_eval.calibration.data import Floats, Votes, number_rows
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.vote_table import turned
from ensemble_eval.run.source import Source

_CELL = ["task", "criterion"]
_QUESTION = [*_CELL, "question"]
# Stand-ins for the number of a text.
_ABSENT, _OPPONENT = -1, -2


@dataclass(frozen=True, kw_only=True)
class WorstCase:
    """A gap with every missing row counted against the model."""

    estimate: float
    lower: float
    upper: float
    untested: int
    """The baseline's questions that the model has no answer to, or that no judge was asked."""
    failed: int
    """The questions on which an answer was lost, or got no verdict or not all of them."""
    tested: int
    """The other questions."""


class MissingRows:
    """Which of a run's rows have no value that a gate can rely on."""

    def __init__(self, source: Source, result: Result, *, allow_partial: bool) -> None:
        self._outcome = source.outcome
        self._reach = ndtri((1 + result.level) / 2) * (result.target == "population")
        self._allow_partial = allow_partial
        rows = _rows(source, result)
        self._rows = pd.concat([rows, *_lost(source, rows)], ignore_index=True)
        self._unpaired = unpaired(source)

    def worst_case(self, gap: dict[str, Any]) -> WorstCase:
        """For a row of ``Gate.leads``."""
        rows = self._weighted(gap)
        lacking = rows.groupby(_QUESTION)[["untested", "failed"]].any()
        if self._allow_partial:
            rows = rows[~rows.groupby(_QUESTION)["untested"].transform("any")]
        now, worst, best = _gaps(rows)
        estimate = gap["estimate"] + _mean(worst) - _mean(now)
        before, after = (self._reach * _standard_error(gaps) for gaps in (now, worst))
        # Each end is taken as low as the change in sampling error could put it. The upper one may
        # already allow for the missing rows, by as much as half of their range.
        below = gap["estimate"] - gap["lower"] + max(after - before, 0)
        above = max(gap["upper"] - gap["estimate"] - _mean(best - worst) / 2, 0)
        above = np.sqrt(max(above**2 + after**2 - before**2, 0))
        parts = max(lacking.index.get_level_values("criterion").nunique(), 1)
        untested, failed = lacking["untested"], lacking["failed"] & ~lacking["untested"]
        return WorstCase(
            estimate=estimate,
            lower=estimate - below,
            upper=min(estimate + above, gap["upper"]),
            untested=-(-int(untested.sum()) // parts),
            failed=-(-int(failed.sum()) // parts),
            tested=int((~untested & ~failed).sum()) // parts,
        )

    def _weighted(self, gap: dict[str, Any]) -> pd.DataFrame:
        """Both sides' rows on the baseline's questions, each with its weight in their gap."""
        model, baseline, rows = gap["model"], gap["baseline"], self._rows
        # An average has no rows of its own, and rests on those of all its tasks or criteria.
        for key in _CELL:
            if (own := rows[key] == gap.get(key)).any():
                rows = rows[own]
        own, theirs = (rows[rows["model"] == name] for name in (model, baseline))
        if self._outcome.even is not None:
            # An answer that was lost is a lost comparison with every opponent.
            both = pd.concat([theirs, own])
            lost = both[both["opponent"].isna()].drop_duplicates("question")
            own = pd.concat([own[own["opponent"] == baseline], lost])
            theirs = self._as_opponent(pd.concat([theirs, lost]), own, model, baseline)
        theirs = theirs[theirs["task"].isin(rows["task"][rows["model"] == model])]
        absent = theirs[~theirs["question"].isin(own["question"])].drop_duplicates("question")
        absent = absent.assign(text=_ABSENT, value=np.nan, untested=True, failed=False)
        absent = absent.assign(low=absent["bottom"], high=absent["top"])
        own = pd.concat([own[own["question"].isin(theirs["question"])], absent])
        sides = [
            side.assign(weight=sign / side.groupby("question")["text"].transform("size"))
            for side, sign in ((own, 1), (theirs, -1))
        ]
        return pd.concat(sides, ignore_index=True)

    def _as_opponent(
        self, theirs: pd.DataFrame, own: pd.DataFrame, model: str, baseline: str
    ) -> pd.DataFrame:
        """A win rate is set against an even one, on every question that the baseline answered."""
        questions = theirs.drop_duplicates("question")
        parts, free = [questions], min(self._rows["question"].min(), 0) - 1
        for task, count in self._unpaired.get((baseline, model), {}).items():
            seen = questions[questions["task"] == task]
            # The questions that the baseline answered alone may be among the rows already.
            others = own["question"][own["opponent"].notna() | (own["model"] == baseline)]
            more = count - int((~seen["question"].isin(others)).sum())
            if len(seen) and more > 0:
                parts.append(seen.iloc[[0] * more].assign(question=free - np.arange(more)))
                free -= more
        even = {"value": self._outcome.even, "untested": False, "failed": False}
        return pd.concat(parts).assign(text=_OPPONENT, **even)


def unpaired(source: Source) -> dict[tuple[str, str], dict[str, int]]:
    """By two models and then by task, the first one's answers that the second has no rival to."""
    found: dict[tuple[str, str], dict[str, int]] = {}
    for model, other, task, count in source.run.database.get("unpaired", ()) if source.run else ():
        found.setdefault((model, other), {})[task] = count
    return found


def _rows(source: Source, result: Result) -> pd.DataFrame:
    """Each row from the side of each of its models, with its ``value``, which is higher where it is
    better, and its scale's ends. A missing value lies between ``low`` and ``high``."""
    outcome, vote_table = source.outcome, source.vote_table
    row = vote_table.sources["verdicts"][1]
    rows = result.answers.assign(
        criterion=outcome.result_criteria(result.answers),
        question=vote_table.votes.question,
        text=vote_table.votes.text,
        importance=vote_table.votes.question_weight,
        value=result.answers[outcome.expectation],
    )
    place, valued = np.arange(len(rows)), rows["value"].notna()
    labelled = rows["label"].notna().groupby(rows["text"]).transform("any")
    settled = valued & (labelled | ~np.isnan(vote_table.exact))
    asked = np.isin(place, row)
    # An exact judge has no doubts, so its silence is a failure and not an abstention.
    broke = vote_table.failed | np.isnan(vote_table.votes.score) & bool(vote_table.exact_judges)
    rows = rows.assign(untested=~settled & ~asked, failed=~settled & asked & (broke | ~valued))

    scales = {name: outcome.scale_of(name) for name in rows["criterion"].unique()}
    rows["bottom"] = rows["criterion"].map({name: scale.low for name, scale in scales.items()})
    rows["top"] = rows["criterion"].map({name: scale.high for name, scale in scales.items()})
    rows = rows.assign(low=rows["bottom"], high=rows["top"])
    worst, span = vote_table.ends(vote_table.votes.criterion)
    rows["value"] = rows["low"] + (rows["value"] - worst) * np.sign(span)
    rows["value"] = turned(rows["value"].to_numpy(), vote_table.votes.negative)
    if result.method != "raw":
        # A row that nothing speaks for is taken to be like the model's others.
        typical = rows.groupby([*_CELL, *outcome.systems])["value"].transform("mean")
        rows["value"] = rows["value"].fillna(typical).fillna(rows["low"])
    if outcome.weighted:
        rows = _as_answers(rows, vote_table.votes)
    sides = outcome.both_ways(rows, ["value"])
    return sides.assign(model=sides[outcome.systems[0]], opponent=sides[outcome.systems[-1]])


def _as_answers(rows: pd.DataFrame, votes: Votes) -> pd.DataFrame:
    """A checklist's rows as one for each answer, with its score. Its missing criteria, each at its
    worst and at its best, give ``low`` and ``high``."""
    answer, first = number_rows(votes.sample)
    value = rows["value"].to_numpy()
    missing = (rows["untested"] | rows["failed"]).to_numpy()

    def score(outcomes: Floats) -> Floats:
        stakes = votes.stakes(answer, present=~np.isnan(outcomes))
        lost = np.bincount(answer, stakes * np.nan_to_num(1 - outcomes))
        return np.where(np.bincount(answer, stakes) > 0, 1 - lost, np.nan)

    by_answer, short = rows.groupby(answer), lacks_criteria(votes)[first]
    # Nothing says what an absent criterion would cost, so it may be all that any answer can lose.
    least = pd.Series(score(np.zeros(len(rows))))
    bottom = least.groupby(votes.question[first]).transform("min").to_numpy()
    return rows.iloc[first].assign(
        text=by_answer["text"].min().to_numpy(),
        untested=by_answer["untested"].any().to_numpy() | short,
        failed=by_answer["failed"].any().to_numpy(),
        value=score(value),
        low=np.where(short, bottom, score(np.where(missing, 0, value))),
        high=np.where(short, 1, score(np.where(missing, 1, value))),
        bottom=bottom,
    )


def _lost(source: Source, rows: pd.DataFrame) -> list[pd.DataFrame]:
    """A failed row for each answer that a reader left out, and that no other file has supplied."""
    if not (stored := source.run and source.run.database.get("lost")):
        return []
    answer = ["task", "id", "model"]
    lost = pd.DataFrame(stored, columns=[*answer, "samples"]).groupby(answer, as_index=False).max()
    ends = rows.groupby(_CELL, as_index=False).agg(low=("bottom", "min"), high=("top", "max"))
    lost = lost.merge(ends.assign(bottom=ends["low"], top=ends["high"]))
    lost = lost.merge(rows.groupby([*answer, "criterion"], as_index=False).size(), "left")
    lost = lost.loc[lost.index.repeat((lost["samples"] - lost["size"].fillna(0)).clip(lower=0))]
    # A question that nobody answered gets a number of its own.
    named = [*_CELL, "id"]
    lost = lost.merge(rows[[*named, "question"]].drop_duplicates(named), "left")
    question = lost["question"].fillna(-1 - lost.groupby(named).ngroup()).astype(int)
    text = _OPPONENT - 1 - np.arange(len(lost))
    return [lost.assign(question=question, text=text, untested=False, failed=True)]


def _gaps(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Each question's gap: as it stands where both models answered, at worst, and at best."""
    rows = rows.assign(
        missing=rows["untested"] | rows["failed"], part=rows["weight"] * rows["value"]
    )
    sides = rows.groupby([*_QUESTION, np.sign(rows["weight"]).rename("side")])["value"].mean()
    sides = sides.unstack().reindex(columns=[1, -1])
    now = (sides[1] - sides[-1]).dropna()
    # An answer that both models gave adds nothing to their gap, whatever it is worth.
    texts = rows.groupby([*_QUESTION, "text"]).agg(
        {"weight": "sum", "part": "sum", "missing": "any", "low": "first", "high": "first"}
    )
    ends = texts[["low", "high"]].mul(texts["weight"], axis=0)
    worst, best = (
        end.where(texts["missing"], texts["part"]).groupby(_QUESTION).sum()
        for end in (ends.min(axis=1), ends.max(axis=1))
    )
    importance = rows.groupby(_QUESTION)["importance"].last().fillna(1)
    return _by_importance(now, importance), *(_by_importance(x, importance) for x in (worst, best))


def _by_importance(gaps: pd.Series, importance: pd.Series) -> pd.Series:
    """Scaled so that their plain mean is the mean under the questions' weights."""
    importance = importance.reindex(gaps.index)
    return gaps * importance / importance.groupby(_CELL).transform("mean")


def _mean(gaps: pd.Series) -> float:
    """Tasks and criteria weigh the same."""
    return float(gaps.groupby(_CELL).mean().mean())


def _standard_error(gaps: pd.Series) -> float:
    cells = gaps.groupby(_CELL)
    return float(np.sqrt((cells.var(ddof=0) / cells.size()).sum()) / max(cells.ngroups, 1))
