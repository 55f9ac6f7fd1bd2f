"""The rule of a cascade, which both the judging and the reading of a run follow."""

from collections.abc import Sequence

import pandas as pd

from ensemble_eval.outcomes import Outcome
from ensemble_eval.store.records import Stage


def decided(outcome: Outcome, verdicts: pd.DataFrame, stage: Stage, keys: list[str]) -> pd.Index:
    """The keys of the rows whose chance of a pass, by the stage, is outside its doubtful band."""
    own = verdicts[verdicts["judge"].isin(stage.judges)]
    votes = pd.Series(outcome.votes(own), own.index)
    votes = votes.mask(outcome.on_failures(own), 1 - votes)
    # Both orders of one judge are one vote.
    by_judge = votes.groupby([own[name] for name in (*keys, "judge")], sort=False).mean()
    score = by_judge.groupby(level=keys, sort=False).mean()
    low, high = stage.doubtful
    return score.index[(score < low) | (score > high)]


def replay(
    outcome: Outcome, verdicts: pd.DataFrame, stages: Sequence[Stage], keys: list[str]
) -> pd.DataFrame:
    """The verdicts that the cascade would have asked for."""
    for number, stage in enumerate(stages[:-1], start=1):
        later = [name for step in stages[number:] for name in step.judges]
        settled = verdicts.set_index(keys).index.isin(decided(outcome, verdicts, stage, keys))
        verdicts = verdicts[~(settled & verdicts["judge"].isin(later))]
    return verdicts
