"""Each labelled row's inclusion probability, from the rounds that picked it."""

import pandas as pd

IN_ITS_ROUND = "probability_in_round"


def probabilities(picks: pd.DataFrame, labelled: pd.Series, systems: list[str]) -> pd.DataFrame:
    """The ``round`` of each of these rows that was picked, its probability in that round alone,
    and its ``pooled`` one. ``picks`` are in the order shown."""
    picks = picks.dropna(subset="probability")
    answered = _answered(picks, picks["row"].isin(labelled))
    # Each round is a sample of what the earlier ones left.
    is_earlier = picks["row"].map(answered.set_index("row")["round"]) < picks["round"]
    asked = answered["round"].map(picks[~is_earlier].groupby("round")["row"].nunique())

    def count(*keys: str) -> pd.Series:
        return answered.groupby(list(keys))["row"].transform("size")

    # A round is shown in random order. Weighting it by the share of a model's labels that it
    # supplied makes rounds of any size, and half-filled ones, one sample.
    in_round = answered["probability"] * count("round") / asked
    pooled = (in_round * count(*systems) / count("round", *systems)).clip(upper=1)
    return answered[["row", "round"]].assign(pooled=pooled, **{IN_ITS_ROUND: in_round})


def _answered(picks: pd.DataFrame, is_labelled: pd.Series) -> pd.DataFrame:
    """One pick of each labelled row. A round may pick a row that still waits in another, and the
    row then belongs to the first round whose labelling got as far as its place."""
    is_shared = picks.groupby("row")["round"].transform("nunique") > 1
    lists = [picks["round"], picks["rater"]]
    # Only a label that no other round asked for proves how far a rater got.
    is_reached = (is_labelled & ~is_shared)[::-1].groupby(lists).cummax()[::-1]
    short_by = (~is_labelled & ~is_reached).groupby(lists).cumsum()
    is_begun = is_reached.groupby(lists).transform("any")
    is_begun |= is_labelled.groupby(lists).transform("all")
    # Where nothing tells, the latest round was the one shown.
    turn = picks["round"].where(is_begun, -picks["round"])
    ranked = picks.assign(short_by=short_by, is_idle=~is_begun, turn=turn)[is_labelled]
    return ranked.sort_values(["short_by", "is_idle", "turn"]).drop_duplicates("row")
