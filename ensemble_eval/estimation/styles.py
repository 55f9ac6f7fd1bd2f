"""The two responses' differences in length and in Markdown."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_eval import styles
from ensemble_eval.calibration.data import Floats
from ensemble_eval.calibration.length import length_covariate
from ensemble_eval.calibration.style import relative_difference
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.tables import MESSAGES


def with_styles(vote_table: VoteTable) -> tuple[VoteTable, pd.DataFrame]:
    """Comparisons with their differences in style as evidence, so that labels can show what style
    is worth to people. And by row, those relative differences that the input gives and that are
    not all 0, from the side of the cell's model."""
    votes, responses = vote_table.votes, vote_table.outcome.responses
    counts, lengths = _counts(vote_table), _lengths(vote_table)
    sides = {
        style: counts[[styles.column(style, name) for name in responses]].to_numpy(float).T
        for style in (styles.ALL_TURNS, *styles.MARKDOWN)
    }
    whole = sides.pop(styles.ALL_TURNS)
    sides = {"length": np.where(np.isnan(whole), lengths, whole), **sides}
    found = pd.DataFrame({name: relative_difference(*x) * votes.side for name, x in sides.items()})
    found = found.loc[:, found.fillna(0).any()]
    covariates = {name: found[name].fillna(0).to_numpy() for name in found if name != "length"}
    if (longer := length_covariate(votes, (lengths[0] - lengths[1]) * votes.side)).any():
        covariates["length"] = longer
    votes = replace(votes, covariates=votes.covariates | covariates)
    return replace(vote_table, votes=votes), found


def _counts(vote_table: VoteTable) -> pd.DataFrame:
    """A run brings the counts in place of its texts."""
    responses = vote_table.outcome.responses
    kinds = (styles.ALL_TURNS, *styles.MARKDOWN)
    counts = _columns(vote_table, [styles.column(kind, x) for kind in kinds for x in responses])
    if len(counts.columns):
        return counts
    texts = _columns(vote_table, [*responses, *(MESSAGES[name] for name in responses)])
    return styles.count_styles(texts, responses)


def _columns(vote_table: VoteTable, names: list[str]) -> pd.DataFrame:
    found = {name: column for name in names if (column := vote_table.column(name)) is not None}
    return pd.DataFrame(found, range(len(vote_table.keys)))


def _lengths(vote_table: VoteTable) -> Floats:
    """Sides by rows: the stated length, or else the response's characters, or else NaN."""
    outcome = vote_table.outcome
    sizes = np.full((2, len(vote_table.keys)), np.nan)
    for own, length, response in zip(sizes, outcome.lengths, outcome.responses, strict=True):
        size = vote_table.column(length)
        if size is None and (text := vote_table.column(response)) is not None:
            size = text.str.len()
        if size is not None:
            own[:] = size.to_numpy(float, na_value=np.nan)
    return sizes
