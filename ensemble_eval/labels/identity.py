"""A label belongs to the question and the text that was read, and follows them to a new row.

A row leaves the input when its model, task or id is renamed, or when a pair's sides swap. What was
stored on it stays there, and is read as if it were on the row that has the same text now.
"""

import pandas as pd

from ensemble_eval import attachments
from ensemble_eval.store import Run
from ensemble_eval.store.rows import read_attachments

_TEXTS = ["text", "text_b"]
_ASKED = "SELECT row FROM labels UNION SELECT row FROM picks"


def followed(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """Labels, picks or verdicts, each by the ``row`` that has its text now, and turned to suit."""
    if table["row"].isin(run.index()["row"]).all():
        return table
    moves = _successors(run, pd.concat([run.database.select(_ASKED)["row"], table["row"]]))
    turned = table["row"].isin(moves.index[moves["turned"]])
    table = table.assign(row=table["row"].map(moves["row"]).fillna(table["row"]).astype(int))
    if not turned.any():
        return table
    return pd.concat([table[~turned], run.outcome.turned(table[turned])]).loc[table.index]


def _successors(run: Run, rows: pd.Series) -> pd.DataFrame:
    """By the number of each of these rows that has left: its ``row`` now, and if it is turned."""
    systems, now, left = list(run.outcome.systems), run.index().assign(turned=False), run.former()
    if run.outcome.has_opponent:
        other = run.outcome.turned(now).assign(text=now["text_b"], text_b=now["text"], turned=True)
        now = pd.concat([now, other])
    blank = run.database.select("SELECT text FROM texts WHERE trim(response) = ''")["text"]
    for table in (now, left):
        # Rows with no response are alike in nothing but their ids.
        table["blank"] = table["id"].where(table[_TEXTS].isin([0, *blank]).all(axis=1), "")
    alike, suffixes = [*_TEXTS, "blank", *run.outcome.facets], ("_was", "")
    former = [f"{name}_was" for name in systems]
    wanted = left[left["row"].isin(rows)]

    # A renamed model is known by how many of its answers another model has now.
    kin = left.merge(wanted[systems].drop_duplicates())
    old, new = (t.loc[t["blank"] == "", [*systems, *_TEXTS]].drop_duplicates() for t in (kin, now))
    shared = old.merge(new, on=_TEXTS, suffixes=suffixes).groupby([*former, *systems]).size()
    found = _with_the_same_attachments(run, wanted.merge(now, on=alike, suffixes=suffixes))
    found = found.merge(shared.rename("shared").reset_index(), how="left")
    same = pd.DataFrame({key: found[key] == found[f"{key}_was"] for key in run.outcome.answer_keys})
    found = found.assign(
        named=same[systems].all(axis=1), keys=same.sum(axis=1), free=~found["row"].isin(rows)
    )
    found = found[
        (found["blank"] == "") | (same["task"] & (found["named"] | found["shared"].gt(0)))
    ]
    ranked_by = ["named", "shared", "keys", "free"]
    found = found.sort_values(
        [*ranked_by, *run.keys], ascending=[False] * 4 + [True] * len(run.keys)
    )

    # Two rows of one model never become one, or a label would be lost.
    moves: dict[int, tuple[int, bool]] = {}
    taken = set()
    for was, row, turned, *system in found[["row_was", "row", "turned", *former]].to_numpy():
        if was not in moves and (row, *system) not in taken:
            moves[was] = row, turned
            taken.add((row, *system))
    table = pd.DataFrame(moves.values(), list(moves), ["row", "turned"])
    return table.astype({"row": int, "turned": bool})


def _with_the_same_attachments(run: Run, found: pd.DataFrame) -> pd.DataFrame:
    """The same words about another image are another answer."""
    rows = pd.concat([found["row_was"], found["row"]]).drop_duplicates()
    attached = dict(zip(rows, read_attachments(run.database, rows), strict=True))
    pairs = zip(found["row_was"], found["row"], strict=True)
    agreeing = [attachments.agree(attached[was], attached[now]) for was, now in pairs]
    return found[pd.Series(agreeing, found.index, dtype=bool)]
