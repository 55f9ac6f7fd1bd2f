"""Where a context fails its response: the least supported sentence, and its nearest passage."""

import pandas as pd

from ensemble_eval.calibration.shares import Array
from ensemble_eval.charts.wording import is_named, name
from ensemble_eval.estimation.claims import NO_CLAIMS
from ensemble_eval.estimation.results import Result
from ensemble_eval.messages import counted
from ensemble_eval.run.source import Source

TITLE = "The least supported answers"
_MOST_NAMED = 4


def sentence_judges(source: Source) -> list[str]:
    """Those whose ``extracted`` is the least supported sentence, and ``reasoning`` its passage."""
    if source.outcome.against != "context":
        return []
    return [judge.name for judge in source.judges if judge.measures]


def weakest(source: Source, rows: Array) -> pd.DataFrame:
    """The ``sentence`` and ``passage`` of these rows, by the judge that doubts each most."""
    keys = source.vote_table.keys.iloc[rows].reset_index(drop=True)
    names = ["sentence", "passage"]
    if not (source.run and (judges := sentence_judges(source))):
        return pd.DataFrame("", keys.index, names)
    verdicts, row = source.vote_table.sources["verdicts"]
    said = verdicts.assign(at=row)[verdicts["judge"].isin(judges)].dropna(subset="extracted")
    said = said.sort_values("verdict", kind="stable").drop_duplicates("at").set_index("at")
    said = said[["judge", "extracted"]].astype("str").reindex(rows).reset_index(drop=True)
    found = keys.join(said).merge(source.run.reasoning(keys), how="left")
    return found[["extracted", "reasoning"]].set_axis(names, axis=1).fillna("")


def least_supported(source: Source, result: Result) -> pd.DataFrame | None:
    """The answers that are more probably unsupported than not, surest first: their keys,
    ``probability``, ``label``, ``sentence``, ``passage`` and ``row`` of the vote table."""
    if not sentence_judges(source):
        return None
    keys = source.vote_table.keys
    rows = keys.reset_index(names="row").merge(result.answers)
    rows = rows[rows["probability"] < 0.5].sort_values(["probability", "vote"], ignore_index=True)
    return rows[[*keys, "probability", "label", "row"]].join(
        weakest(source, rows["row"].to_numpy())
    )


def lines(unsupported: pd.DataFrame, most: int) -> list[str]:
    """The first few, each in a line."""
    return [
        f"{name(row.id)}{f' of {name(row.model)}' * is_named(row.model, 'model')}: "
        f"“{name(row.sentence, 200)}” Nearest passage: “{name(row.passage, 200)}”"
        for row in unsupported[unsupported["sentence"] != ""].head(most).itertuples()
    ]


def about_claims(result: Result) -> str:
    """How many responses claim nothing, if any do."""
    table = result.estimates
    if NO_CLAIMS not in table or not (count := int(table[NO_CLAIMS].sum())):
        return ""
    verbs = ("claims", "counts") if count == 1 else ("claim", "count")
    text = (
        f"{count:,} of {counted(int(table['answers'].sum()), 'response')} {verbs[0]} nothing, as a "
        f"refusal does, and {verbs[1]} as grounded"
    )
    each = table.groupby("model")[NO_CLAIMS].sum().sort_values(ascending=False, kind="stable")
    if len(each) == 1 or not all(is_named(model, "model") for model in each.index):
        return f"{text}."
    parts = [f"{own:,} of {name(model)}'s" for model, own in each[each > 0].items()]
    return f"{text}: {', '.join(parts[:_MOST_NAMED])}{' and more' * (len(parts) > _MOST_NAMED)}."
