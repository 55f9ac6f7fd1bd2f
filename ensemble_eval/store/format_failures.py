"""A harness's failures of answers that were not in the form that it asks for."""

from collections.abc import Sequence

import pandas as pd

from ensemble_eval.store import rows
from ensemble_eval.store.database import Database
from ensemble_eval.store.records import JudgeRecord
from ensemble_eval.tables import FAILED_ON_FORMAT


def as_abstentions(
    database: Database, index: pd.DataFrame, verdicts: pd.DataFrame, judges: Sequence[JudgeRecord]
) -> pd.DataFrame:
    """The verdicts, by ``row``, with such a failure as an abstention where another judge read the
    answer. It abstains too where the metric fails most of a model's answers so, since that shows
    only that the model writes in another form. With no judge of ours, the failures all stand."""
    sources = {judge.source for judge in judges}
    if not {"harness", "live"} <= sources or database.outcome.named_values:
        return verdicts
    marks = rows.read_columns(database, index, text=False, only=[FAILED_ON_FORMAT])
    named = marks[FAILED_ON_FORMAT].set_axis(index["row"]).dropna()
    if named.empty:
        return verdicts
    marked = named.str.split("\n").explode()
    unread = pd.MultiIndex.from_frame(verdicts[["row", "judge"]]).isin([*marked.items()])
    unread = pd.Series(unread, verdicts.index) & (verdicts["verdict"] == 0)
    read = verdicts["row"].isin(verdicts["row"][~unread & verdicts["verdict"].notna()])
    systems = index.set_index("row").loc[verdicts["row"]].set_axis(verdicts.index)
    share = unread.groupby([systems["task"], systems["model"], verdicts["judge"]]).transform("mean")
    aside = unread & (read | (share > 0.5))
    return verdicts.assign(
        verdict=verdicts["verdict"].mask(aside), status=verdicts["status"].mask(aside, "abstained")
    )
