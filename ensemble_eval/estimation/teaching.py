"""The run's labels teach the judges: which rows share a fold, and whether the heads are used."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ensemble_eval.calibration.checks import unlike_a_random_sample
from ensemble_eval.calibration.data import Floats, Ints, mean_vote
from ensemble_eval.calibration.families import BINARY
from ensemble_eval.calibration.head import FOLDS, Head, Sample, fit_head, gain
from ensemble_eval.calibration.signals import of_labelled_rows_alone
from ensemble_eval.calibration.weights import design_weights, likelihood_weights
from ensemble_eval.estimation.features import FeatureReader, Texts
from ensemble_eval.estimation.vote_table import VoteTable, line_of_each_row
from ensemble_eval.messages import listed

_ROWS_AT_ONCE = 10_000
_BANDS = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class Lesson:
    """A head for each of some judges, and how the panel agreed with labels before and after."""

    heads: Mapping[str, Head]
    labels: int
    own: float
    taught: float


class Teacher:
    """Fits heads on one table, and gives its rows their taught votes."""

    def __init__(self, vote_table: VoteTable, texts: Texts | None) -> None:
        self._table, self._features = vote_table, FeatureReader(vote_table, texts)

    @cached_property
    def folds(self) -> Ints:
        """By row. A question is in one fold, and so are questions that share an identical answer.

        The fold follows from the id, so a later run gives a question the head of a profile that
        never saw its labels.
        """
        question, same = self._table.votes.question, self._table.same_texts
        same = self._table.votes.text if same is None else same
        size = int(question.max()) + int(same.max()) + 2
        graph = coo_array((np.ones(len(same), bool), (question, size - 1 - same)), (size, size))
        group = np.unique(connected_components(graph, False)[1][question], return_inverse=True)[1]
        ids = self._table.keys["id"].iloc[line_of_each_row(group, int(group.max()) + 1)]
        return np.array([crc32(name.encode(errors="replace")) % FOLDS for name in ids])[group]

    def lesson(self, value: Floats) -> Lesson | None:
        """What the labels add to these votes, if that is clear on labels which were left out."""
        votes = replace(self._table.votes, value=value)
        # Several criteria would each need a head of their own.
        if votes.family != BINARY or len(self._table.scales) > 1 or not votes.labelled.any():
            return None
        labelled, left_out = np.flatnonzero(votes.labelled), of_labelled_rows_alone(votes)
        places = {
            judge: np.isin(labelled, self._features.rows(judge))
            for judge in np.flatnonzero(~left_out).tolist()
        }
        # Labels that were picked by the votes, and do not say so, are sound only given those votes.
        if not any(map(np.any, places.values())) or unlike_a_random_sample(self._table.votes):
            return None
        sample, own = self._sample(), np.where(left_out, np.nan, value[labelled])
        heads, taught = {}, own.copy()
        for judge, place in places.items():
            if not (part := sample.take(place)).enough:
                continue
            features = self._features.read(judge, labelled[place])
            if head := fit_head(own[place, judge], features, part):
                heads[self._table.judges[judge]] = head
                taught[place, judge] = head.votes(own[place, judge], features, part.fold)
        voted = ~np.isnan(mean_vote(own))
        found = gain(mean_vote(own[voted]), mean_vote(taught[voted]), sample.take(voted))
        if not (heads and found.clear):
            return None
        return Lesson(heads=heads, labels=int(voted.sum()), own=found.own, taught=found.taught)

    def _sample(self) -> Sample:
        votes = self._table.votes
        band = np.rint(_BANDS * np.nan_to_num(votes.score, nan=0.5)).astype(int)
        text = votes.text[votes.labelled]
        return Sample(
            label=votes.label[votes.labelled],
            fold=self.folds[votes.labelled],
            # Labels on identical answers are one piece of evidence.
            weight=likelihood_weights(votes, band) / np.bincount(text)[text],
            stands_for=design_weights(votes),
        )

    def votes(self, value: Floats, heads: Mapping[str, Head]) -> Floats:
        """Rows by judges, with each head's vote in place of its judge's."""
        taught = value.copy()
        for name, head in heads.items():
            judge = self._table.judges.index(name)
            every = self._features.rows(judge)
            for rows in np.array_split(every, 1 + len(every) // _ROWS_AT_ONCE):
                features = self._features.read(judge, rows)
                taught[rows, judge] = head.votes(value[rows, judge], features, self.folds[rows])
        return taught


def heads_table(lessons: Mapping[str, Lesson]) -> pd.DataFrame:
    """``lessons`` are by their source."""
    types = {"judge": "str", "source": "str", "labels": int, "own": float, "taught": float}
    rows = [
        (judge, source, lesson.labels, lesson.own, lesson.taught)
        for source, lesson in lessons.items()
        for judge in lesson.heads
    ]
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def about_heads(table: pd.DataFrame) -> list[str]:
    """What each lesson of a ``heads_table`` gained, in a sentence."""
    teachers = {"labels": "The labels also", "profile": "The profile's labels"}
    return [
        f"{teachers[str(source)]} taught {listed(rows['judge'].tolist())}: on held-out questions, "
        f"balanced agreement went from {rows['own'].iloc[0]:.2f} to {rows['taught'].iloc[0]:.2f}."
        for source, rows in table.groupby("source", sort=False)
    ]
