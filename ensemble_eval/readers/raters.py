"""Who gave each label: a ``rater`` column, a column for each rater, or a file for each."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.messages import counted, listing, shown
from ensemble_eval.readers import values
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import ANSWER_KEYS, FINAL, FURTHER_VOTE, anonymous, row_codes

OWN_COLUMN = "label:"
"""A column ``label:NAME`` holds the labels that NAME gave."""

_PERSON = r"(?i)(annotator|rater|labell?er|reviewer|worker{})[ _-]?(id|name)?"


def rater_name(text: str) -> str:
    name = unicodedata.normalize("NFC", text.strip())
    return FINAL if name.casefold() == FINAL else name


def names_in(table: pd.DataFrame, otherwise: str = "") -> pd.Series:
    """Each line's rater, with ``otherwise`` where it names nobody."""
    codes, names = values.distinct(table.get("rater", pd.Series("", table.index)))
    raters = values.spelled(list(map(rater_name, names)), codes, table.index)
    return raters.mask(anonymous(raters).to_numpy(), otherwise) if otherwise else raters


def by_file(files: Iterable[tuple[object, Path]]) -> dict[Path, str]:
    """Each file's rater, from the pairs of rater and file that the user gave."""
    named: dict[Path, str] = {}
    places: dict[Path, str] = {}
    for given, path in files:
        named[path] = rater = rater_name(str(given))
        if (other := places.setdefault(path.resolve(), rater)) != rater:
            raise InputError(
                f"{path} is given as the labels of both {shown(other)} and {shown(rater)}. Give "
                "each their own file, or give it once, with a 'rater' column."
            )
    return named


def named_file(given: Path) -> tuple[str, Path]:
    """The rater and the file of ``NAME=FILE``. A file that is really called so has no rater."""
    rater, _, rest = str(given).partition("=")
    if given.exists() or not rest or len(Path(rater).parts) != 1:
        return "", given
    return rater, Path(rest).expanduser()


def owner(header: str) -> str:
    """The rater whose own column this is, if it is one."""
    is_own = header.casefold().startswith(OWN_COLUMN)
    return rater_name(header[len(OWN_COLUMN) :]) if is_own else ""


def own_columns(headers: Sequence[str], named: Mapping[str, str], source: Source) -> dict[str, str]:
    """The rater of each column that is one rater's. ``named`` gives a rater's header, if any."""
    found = {header: owner(header) for header in headers if owner(header)}
    found |= {header: rater for rater, header in named.items() if header in headers}
    # With none of them, the option is meant for another file.
    if 0 < len(absent := [one for one in named.values() if one not in headers]) < len(named):
        raise source.error(
            f"--columns names {shown(absent[0])}, but the columns are {listing(headers)}."
        )
    return found


def by_rater(table: pd.DataFrame, own: Mapping[str, str], source: Source) -> pd.DataFrame:
    """A table with a column for each rater, as a line for each label. No row is left out."""
    source.note(f"a rater from each of the columns {listing(list(own))}")
    source.wide_labels = "rater" not in table
    given = [(rater, table[header]) for header, rater in own.items()]
    if "label" in table:
        given.append((names_in(table).array, table["label"]))
    shared = table.drop(columns=list(own))
    parts = [shared.assign(rater=rater, label=labels.astype(object)) for rater, labels in given]
    said = np.array([values.where(labels, bool) for _, labels in given])
    said[0] |= ~said.any(axis=0)
    order = np.argsort(np.nonzero(said)[1], kind="stable")
    return pd.concat(parts)[said.ravel()].iloc[order]


def numbered_votes(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Labels of pairs, where several votes on one battle that name nobody get a stand-in each."""
    raters = names_in(table)
    unnamed = ((raters == "") & table["label"].notna()).to_numpy()
    votes = table.loc[unnamed, list(keys)].astype("str")
    if not votes.duplicated().any():
        return table
    a, b = votes.pop("model_a"), votes.pop("model_b")
    votes = votes.assign(first=a.where(a < b, b), second=b.where(a < b, a))
    number = np.zeros(len(table), int)
    number[unnamed] = votes.groupby(list(votes)).cumcount()
    stand_ins = [FURTHER_VOTE.format(earlier + 1) for earlier in number]
    return table.assign(rater=raters.mask(number > 0, np.array(stand_ins)))


def replaced(table: pd.DataFrame, keys: pd.DataFrame, source: Source) -> np.ndarray:
    """The labels after which the same person gave the row another. ``keys`` include the rater."""
    lines = pd.DataFrame({"key": row_codes(keys, keys.columns), "label": table["label"].array})
    lines = lines[~anonymous(names_in(table)).to_numpy()].dropna()
    earlier = lines[lines.duplicated("key", keep="last")]
    last = lines.groupby("key")["label"].transform("last")
    if len(changed := lines.index[lines["label"] != last]):
        source.warn(
            f"{counted(len(changed), 'label')} replaced by a later one of the same rater, first "
            f"that of {table['rater'].iloc[changed[0]]} at {source.unit} {table.index[changed[0]]}."
        )
    return np.isin(np.arange(len(table)), earlier.index)


def about_spelling(raters: pd.Series) -> list[str]:
    """Warnings of names that differ so little that they may be one person's."""
    first: dict[str, str] = {}
    return [
        f"{shown(other)} and {shown(name)} count as two raters. If they are one, spell them alike."
        for name in sorted(raters.unique())
        if (other := first.setdefault(values.folded(name), name)) != name
    ]


def naming_cure(table: pd.DataFrame) -> str:
    """How to say that two labels of one row are two people's."""
    for name in map(str, table):
        if name != "rater" and re.fullmatch(_PERSON.format("|judge|user"), name):
            return f"If {shown(name)} says who labelled, add --columns rater={name}."
    return "If they are different people's, add a 'rater' column."


def check_unnamed(table: pd.DataFrame, source: Source) -> None:
    """Warn where labels name no rater, though a column seems to tell several people apart."""
    for name in table if "rater" not in table else ():
        if re.fullmatch(_PERSON.format(""), name) and len(set(values.distinct(table[name])[1])) > 2:
            source.warn(
                f"its labels count as one rater's. If {shown(name)} says who labelled, add "
                f"--columns rater={name}, so that a harsh one does not look like a weak model."
            )


def mean_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """One ``label`` for each labelled answer: the final one, or else the mean of its raters'."""
    said = labels.dropna(subset="label")
    if "rater" in said:
        final = said["rater"] == FINAL
        answer = [said[key] for key in ANSWER_KEYS]
        said = said[final | ~final.groupby(answer, observed=True).transform("any")]
    return said.groupby(ANSWER_KEYS, observed=True, as_index=False)[["label"]].mean()
