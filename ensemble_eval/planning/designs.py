"""A way to use judges: all of them on every row, or in the stages of a cascade."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensemble_eval.calibration.data import Votes, mean_vote
from ensemble_eval.calibration.shares import Array
from ensemble_eval.store import Stage

Band = tuple[float, float]


@dataclass(frozen=True)
class Design:
    """Judges by their columns. ``bands[n]`` holds the scores of stage ``n`` that go on."""

    stages: tuple[tuple[int, ...], ...]
    bands: tuple[Band, ...] = ()

    @property
    def judges(self) -> list[int]:
        return [judge for stage in self.stages for judge in stage]

    def joined_by(self, judge: int) -> "Design":
        """The same, with one more judge in the last stage."""
        return Design((*self.stages[:-1], tuple(sorted({*self.stages[-1], judge}))), self.bands)

    def followed_by(self, judge: int, band: Band) -> "Design":
        return Design((*self.stages, (judge,)), (*self.bands, band))

    def play(self, value: Array) -> tuple[Array, Array]:
        """Each row's score from the last stage that votes on it, and the rows each stage sees."""
        score = np.full(len(value), np.nan)
        reached = np.ones((len(self.stages), len(value)), dtype=bool)
        for number, judges in enumerate(self.stages):
            own = mean_vote(value[:, judges])
            score = np.where(reached[number] & ~np.isnan(own), own, score)
            if number < len(self.bands):
                reached[number + 1] = reached[number] & doubtful(own, self.bands[number])
        return score, reached

    def calls(self, value: Array, applies: Array) -> Array:
        """(rows, ``judges``): the row reaches the judge, and is of one of its criteria."""
        reached = np.repeat(self.play(value)[1], [len(stage) for stage in self.stages], axis=0)
        return reached.T & applies[:, self.judges]

    def asks(self, votes: Votes) -> Votes:
        """The votes that this design would have asked for."""
        _, reached = self.play(votes.value)
        asked = np.repeat(reached, [len(stage) for stage in self.stages], axis=0).T
        votes = votes.with_judges(np.array(self.judges))
        return replace(
            votes,
            value=np.where(asked, votes.value, np.nan),
            abstained=votes.abstained & asked,
            tied=votes.tied & asked,
        )

    def cascade(self, names: Sequence[str]) -> tuple[Stage, ...]:
        """The stages as a panel file has them: none where every judge sees every row."""
        bands = (*self.bands, Stage.doubtful)
        stages = zip(self.stages, bands, strict=True) if self.bands else ()
        return tuple(Stage(tuple(names[j] for j in judges), band) for judges, band in stages)

    def describe(self, names: Sequence[str], shares: Sequence[float]) -> str:
        def listed(judges: Sequence[int]) -> str:
            return " + ".join(names[judge] for judge in judges)

        later = zip(self.stages[1:], shares[1:], strict=True)
        steps = [f"{listed(judges)} on {share:.0%}" for judges, share in later]
        return ", then ".join([listed(self.stages[0]), *steps])


def doubtful(score: Array, band: Band) -> Array:
    """The rule of ``store.cascade``: a row goes on unless its score lies outside the band."""
    # Votes are held in 32 bits here, where a score of 0.2 is not quite the band's 0.2.
    score = np.round(score, 6)
    return ~((score < band[0]) | (score > band[1]))
