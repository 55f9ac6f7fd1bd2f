"""The rows on which judges, labels or raters disagree."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval import transcripts
from ensemble_eval.auditing.evidence import ABSTAINED, FAILED, Evidence, gather
from ensemble_eval.auditing.misgraded import extracted
from ensemble_eval.calibration.data import mean_vote
from ensemble_eval.calibration.shares import Array
from ensemble_eval.estimation.raters import opinions
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.source import Source
from ensemble_eval.tables import FINAL, MESSAGES, OWN_CRITERION, WEIGHT
from ensemble_eval.views.support import sentence_judges, weakest

RATERS, SPLIT, ORDER = "raters disagree", "judges disagree", "a judge flips with the order"
FAR = 0.4
"""Two opinions are at odds from this share of their scale apart: two steps on 1 to 5."""
_ORDERS = {"a": "[With A shown first]\n", "b": "[With B shown first, which the judge may call A]\n"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Disputes:
    """All of them. The kinds take turns, so that the first few hold some of each."""

    source: Source
    evidence: Evidence
    """Its ``label`` is what the raters settled on."""
    kinds: pd.DataFrame
    """A column for each kind of dispute, true on every row that has it."""
    likely: Array
    """The label or, without one, the calibrated probability or the expected rating."""
    said: Array
    """(rows, judges): the vote. NaN for a judge that rates on another scale."""
    dissents: Array
    """(rows, judges): the judge is at odds with what is likely."""
    raters: pd.DataFrame
    """Where there are several: ``row``, ``rater`` and ``value``."""

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def kinds_of(self) -> list[list[str]]:
        """By row."""
        return [list(compress(self.kinds, row)) for row in self.kinds.to_numpy().tolist()]

    @property
    def counts(self) -> dict[str, int]:
        """The rows of each kind that occurs, the most common first. A row may be of several."""
        counts = self.kinds.sum().sort_values(ascending=False, kind="stable")
        return {str(kind): int(count) for kind, count in counts.items() if count}

    def texts(self, part: slice) -> pd.DataFrame:
        """The keys and the texts of these disputes."""
        rows, outcome = self.evidence.row[part], self.source.outcome
        text = self.source.text(rows)
        if "response" in text:
            text["extracted"] = extracted(self.source, rows)
        if sentence_judges(self.source):
            text[["extracted", "passage"]] = weakest(self.source, rows)
        wanted = [
            OWN_CRITERION,
            *[WEIGHT] * outcome.weighted,
            "question",
            "choices",
            outcome.against,
            *outcome.responses,
            "extracted",
            *["passage"] * bool(sentence_judges(self.source)),
            *MESSAGES.values(),
        ]
        return text.filter([*self.source.vote_table.keys, *wanted])

    def votes(self, part: slice) -> pd.DataFrame:
        """A column a judge: a number, ``abstained``, ``failed``, or NaN where it was not asked."""
        stated, status = self.evidence.stated[part], self.evidence.status[part].max(2, initial=0)
        votes = stated.astype(object)
        for code, word in ((ABSTAINED, "abstained"), (FAILED, "failed")):
            votes[np.isnan(stated) & (status == code)] = word
        return pd.DataFrame(votes, columns=list(self.evidence.judges))

    def reasoning(self, part: slice) -> pd.DataFrame:
        """A column for each judge that wrote any about these disputes. On a pair it has both
        orders, and says which is which: a judge's own "A" is often the side that it saw first."""
        keys = self.source.vote_table.keys.iloc[self.evidence.row[part]].reset_index(drop=True)
        if not self.source.run:
            return keys[[]]
        found = keys.reset_index(names="place").merge(self.source.run.reasoning(keys))
        found = found[~found["judge"].isin(sentence_judges(self.source))]
        if "shown_first" in found:
            found = found.sort_values("shown_first", kind="stable")
            found["reasoning"] = found["shown_first"].map(_ORDERS).fillna("") + found["reasoning"]
        texts = found.groupby(["place", "judge"])["reasoning"].agg("\n\n".join)
        return texts.unstack("judge").reindex(keys.index).fillna("")

    @property
    def table(self) -> pd.DataFrame:
        """Keys, the first kind of ``dispute``, the calibrated figure, ``label``, a ``vote:JUDGE``
        each, text, any ``reasoning:JUDGE``, and all its ``kinds``."""
        text, keys = self.texts(slice(None)), list(self.source.vote_table.keys)
        text = transcripts.as_columns(text, self.source.outcome.responses)
        figures: dict[str, Any] = {"dispute": [kinds[0] for kinds in self.kinds_of]}
        figures[self.source.outcome.expectation] = self.likely
        figures["label"] = self.evidence.label
        if len(self.raters):
            each = self.raters["rater"] + " " + self.raters["value"].map("{:g}".format)
            figures["raters"] = each.groupby(self.raters["row"]).agg(", ".join)
            figures["raters"] = pd.Series(self.evidence.row).map(figures["raters"]).to_numpy()
        votes = self.votes(slice(None)).add_prefix("vote:")
        reasoning = self.reasoning(slice(None)).add_prefix("reasoning:")
        parts = [text[keys].assign(**figures), votes, text.drop(columns=keys), reasoning]
        return pd.concat(parts, axis=1).assign(kinds=list(map("; ".join, self.kinds_of)))


def find_disputes(source: Source, result: Result) -> Disputes:
    data, keys, outcome = gather(source.vote_table), source.vote_table.keys, source.outcome
    raters, label = _labels(source, data)
    ballots, far = data.ballots.astype(float), np.full(len(keys), FAR)
    if own_scales := not outcome.family.probabilities:
        ballots, far = _on_the_scale(source, data, result)
    said = mean_vote(ballots)
    lowest, highest = (ends.reduce(said, 1, initial=np.nan) for ends in (np.fmin, np.fmax))
    # With no opinion at all both ends are NaN, and no comparison with those holds.
    given = raters.groupby("row")["value"].agg(["min", "max"]).reindex(range(len(keys)))
    cases = {
        RATERS: (given["max"] - given["min"]).to_numpy() >= far,
        SPLIT: highest - lowest >= far,
        ORDER: (np.fmax.reduce(ballots, 2) > np.fmin.reduce(ballots, 2)).any(1),
    }
    above, below = outcome.words.disputes
    cases[above] = (highest - label >= far) & (lowest > label)
    cases[below] = cases.get(below, False) | (label - lowest >= far) & (highest < label)
    kind = np.select(list(cases.values()), range(len(cases)), -1)
    rows = np.flatnonzero(kind >= 0)

    figure = outcome.expectation
    found = keys.iloc[rows].merge(result.answers[[*keys, figure]], how="left")[figure]
    kind, label, said, far = kind[rows], label[rows], said[rows], far[rows]
    likely = np.where(np.isnan(label), found.to_numpy(float), label)
    vote, truth = mean_vote(said), likely
    distance = np.abs(vote - likely) / far
    if not own_scales:
        # First the rows where the panel most probably errs, then those where most judges dissent.
        distance = np.abs(outcome.called(vote) - likely) + 0.01 * distance
        truth, far = outcome.called(likely), far / 2
    dissents = np.abs(said - truth[:, None]) >= far[:, None]
    order = _in_turns(kind, np.nan_to_num(distance), data.system[rows], np.round(label / far))
    evidence = data.take(rows[order])
    evidence.label[:] = label[order]
    return Disputes(
        source=source,
        evidence=evidence,
        kinds=pd.DataFrame({name: found[rows[order]] for name, found in cases.items()}),
        likely=likely[order],
        said=said[order],
        dissents=dissents[order],
        raters=raters[raters["row"].isin(rows)],
    )


def _labels(source: Source, data: Evidence) -> tuple[pd.DataFrame, Array]:
    """Each rater's labels, and one for each row: the final one, their majority or their mean."""
    lines, label = opinions(source.vote_table), data.label.copy()
    if lines["rater"].nunique() < 2:
        return lines[:0], label
    turned = source.vote_table.swapped[lines["row"]]
    lines["value"] = lines["value"].mask(turned, 1 - lines["value"])
    settled = lines.groupby("row")["value"].mean()
    settled.update(lines[lines["rater"] == FINAL].set_index("row")["value"])
    label[settled.index] = settled
    return lines, source.outcome.called(label)


def _on_the_scale(source: Source, data: Evidence, result: Result) -> tuple[Array, Array]:
    """The ratings that can be set beside a label, and how far apart two must be to be at odds."""
    criterion = source.vote_table.keys["criterion"]
    uses = result.judge_scores.pivot_table("on_scale", "criterion", "judge", aggfunc="max")
    uses = uses.reindex(index=criterion, columns=list(data.judges)).eq(True).to_numpy()
    scales = result.scales.set_index("criterion").reindex(criterion)
    far = (FAR - 1e-9) * (scales["high"] - scales["low"]).to_numpy()
    return np.where(uses, data.stated, np.nan)[:, :, None], far


def _in_turns(kind: Array, distance: Array, *groups: Array) -> Array:
    """The widest disputes first, while the kinds take turns, and within each kind the groups."""
    table = pd.DataFrame(dict(enumerate([kind, *groups])))
    table = table.iloc[np.argsort(-distance, kind="stable")]
    for keys in (list(table), [0]):
        turn = table.groupby(keys, dropna=False).cumcount()
        table = table.iloc[np.argsort(turn.to_numpy(), kind="stable")]
    return table.index.to_numpy()
