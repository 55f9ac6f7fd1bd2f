"""Tables that are not simply a row for each answer: a column for each model, totals, keys."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ensemble_eval.messages import counted, listing
from ensemble_eval.readers import cures, values
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.nesting import KEY
from ensemble_eval.readers.schemas import GRADES, Schema, plain
from ensemble_eval.readers.source import Source

_TOTAL = re.compile(
    r"(?:grand |sub-?|overall )?(?:totals?|sums?|averages?|avg|means?|median|overall|std|accuracy"
    r"|summary|score|count|(?:pass|success) rate|(?:%|percent|number) correct"
    r"|summe|gesamt|mittelwert|moyenne|promedio|合计|总计|平均|合計)"
    r"(?: (?:scores?|accuracy|correct))?(?: ?\([^()]*\))?[:：]?"
)
_ASKED = ["id", "question"]


def by_model(
    table: pd.DataFrame, columns: Mapping[str, str], source: Source
) -> tuple[pd.DataFrame, Mapping[str, str]]:
    """Where ``--columns`` joins names with +, each is one model's column: a row for each model.

    The columns are returned too, as they are for that table.
    """
    headers = {plain(name): name for name in table}
    several = {
        field: [headers[plain(name)] for name in columns[field].split("+")]
        for field in ("response", *GRADES)
        if "+" in columns.get(field, "") and plain(columns[field]) not in headers
        if all(plain(name) in headers for name in columns[field].split("+"))
    }
    if not several:
        return table, columns
    models = next(iter(several.values()))
    if any(len(names) != len(models) for names in several.values()):
        raise source.error(
            f"--columns must name as many columns for each of {listing([*several])}."
        )
    source.note(f"a model from each of the columns {listing(models)}")
    used = {name for names in several.values() for name in names}
    shared = table.drop(columns=list(used))
    shared = shared.rename(
        columns=lambda name: f"original_{name}" if name in {*several, "model"} else name
    )
    parts = (
        shared.assign(model=model, **{field: table[names[n]] for field, names in several.items()})
        for n, model in enumerate(models)
    )
    return pd.concat(parts), {**columns, "model": "model", **{field: field for field in several}}


def without_totals(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """The table, under our names, less the rows of sums or means that people put below the data."""
    if "response" in table:
        # A total has no response, or else it has no reference and a figure or its name for one.
        lacking = ~values.where(table["response"], bool)
        if "references" in table and not source.has_lists:
            lacking |= ~values.where(table["references"], bool)
        places = np.flatnonzero(lacking).tolist()
        totals = [place for place in places[-50:] if _is_total(table.iloc[place])]
    else:
        totals = []
        while len(totals) < len(table) - 1 and _is_total(table.iloc[-1 - len(totals)]):
            totals.append(len(table) - 1 - len(totals))
    if not totals:
        return table
    places_named = ", ".join(str(table.index[place]) for place in sorted(totals)[:5])
    source.note(f"{counted(len(totals), 'row')} of totals left out: {source.unit} {places_named}")
    return table[~np.isin(np.arange(len(table)), totals)]


def _is_total(row: pd.Series) -> bool:
    filled = {
        name: word for name, cell in row.items() if (word := values.folded(as_text(cell).strip()))
    }
    words = {
        name: word
        for name, word in filled.items()
        if not re.fullmatch(r"[-+\d.,% ]+(?:e[-+]?\d+)?", word)
    }
    asked = [name for name in _ASKED if name in row]
    if "references" in filled and next(iter(filled)) != "references":
        return False
    named = [name for name, word in words.items() if _TOTAL.fullmatch(word)]
    if len(words) == len(filled) or any(name in filled and name not in named for name in asked):
        return False
    # With no word at all, only the lack of an id and of a question shows it.
    unanswered = "response" in row and "response" not in filled
    return set(words) <= {*named, "model", "task"} and bool(named or (asked and unanswered))


def check_keys(table: pd.DataFrame, schema: Schema, source: Source) -> None:
    """The keys that records lay under may be models, tasks or samples, and only the user knows."""
    asked = [name for name in _ASKED if name in table]
    names = [name for name in table if re.fullmatch(rf"{KEY}(_\d+)?", name)]
    if not source.unnested or not names or "model" not in schema.fields:
        return
    if not asked:  # then questions are known by their places
        keys = [values.text(table[name]).to_numpy() for name in names]
        table, asked = table.assign(question=table.groupby(keys).cumcount()), ["question"]
    asked += ["references"] * ("references" in table)
    own = [*asked, *table.columns.intersection(["task", "model", "repeat", "judge", "rater"])]
    for name in names:
        rows = table[[*dict.fromkeys([*own, *names])]].apply(values.text).drop_duplicates()
        rest = [column for column in rows if column != name]
        if rows.duplicated(rest).any():
            raise source.error(
                f"the same questions stand under the keys {listing(rows[name].unique(), 3)}. Add "
                f"{cures.option(model=name)} if those are models, or repeat={name} if they are "
                "samples. To read one of them alone, give its path as records=PATH."
            )
        if "id" in rest and rows.duplicated([one for one in rest if one not in asked[1:]]).any():
            raise source.error(
                f"the keys {listing(rows[name].unique(), 3)} number their questions alike. Add "
                f"{cures.option(task=name)}."
            )
