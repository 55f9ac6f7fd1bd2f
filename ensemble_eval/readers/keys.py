"""Key columns: defaults for absent ones, ids for rows that have none, and duplicates."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_eval import attachments
from ensemble_eval.errors import InputError
from ensemble_eval.fingerprints import questions
from ensemble_eval.messages import shown
from ensemble_eval.readers import values
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import DEFAULT_KEYS, MESSAGES, describe_key, row_codes

TEXTS = ["question", "context", "choices", "references", *MESSAGES, *MESSAGES.values()]
INVENTED_ID = r"q[0-9a-f]{14}(-blank\d+)?"


class DuplicateKeyError(InputError):
    """Two rows of the input have the same keys."""


def coded_keys(table: pd.DataFrame, names: Sequence[str], source: Source) -> pd.DataFrame:
    """The key columns as categories, in which form they are quick to compare."""
    zeros = np.zeros(len(table), dtype=np.int8)
    columns = {
        name: values.key(table[name], source, "0" if name == "repeat" else None)
        if name in table
        else values.spelled([DEFAULT_KEYS[name]], zeros, table.index, categorical=True)
        for name in names
    }
    return pd.DataFrame(columns, copy=False)


def with_keys(table: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """The table with these keys first, as strings. Categorical keys stay categorical."""
    compact = any(values.is_categorical(table[name]) for name in keys if name in table)
    columns = {}
    for name, coded in keys.items():
        given = table.get(name)
        if compact if given is None else values.is_categorical(given):
            columns[name] = coded.cat.reorder_categories(coded.cat.categories.sort_values())
        else:
            columns[name] = values.spelled(coded.cat.categories, coded.cat.codes, table.index)
    others = {name: column for name, column in table.items() if name not in columns}
    return pd.DataFrame(columns | others, copy=False)


def has_duplicates(keys: pd.DataFrame) -> bool:
    codes = row_codes(keys, keys.columns)
    codes.sort()
    return bool((codes[1:] == codes[:-1]).any())


def check_unique(keys: pd.DataFrame, source: Source, cure: str) -> None:
    if has_duplicates(keys):
        codes = row_codes(keys, keys.columns)
        second = int(np.argmax(pd.Index(codes).duplicated()))
        first = int(np.argmax(codes == codes[second]))
        raise _duplicate(keys, second, source, f"{source.unit} {keys.index[first]}", cure)


def _duplicate(
    keys: pd.DataFrame, position: int, source: Source, earlier: str, cure: str
) -> InputError:
    key = describe_key(keys.iloc[position], keys.columns)
    said = f"duplicate key ({key}), first seen at {earlier}. {cure}"
    return DuplicateKeyError(str(source.error(said, keys.index[position])))


class Ledger:
    """The keys of a whole reading, so that its chunks and files are held to one another."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._spellings: dict[tuple[str, str], str] = {}
        self._seen: set[int] = set()
        self._lines: set[int] = set()
        self._ids: dict[int, dict[str, object]] = {}
        self._chunks: list[tuple[Source, pd.Series]] = []

    def invent_ids(self, table: pd.DataFrame, system: Sequence[str]) -> pd.DataFrame:
        """Ids from the questions, so that models pair up in any order; or else by position.

        A question that one model answers again is a repeat.
        """
        group = table[[name for name in ("task", *system) if name in table]].astype(str)
        asked = pd.Series(questions(table), dtype=object)
        if (asked == "").all():
            by = group.assign(repeat=table.get("repeat", "")).astype(str)
            return table.assign(id=[str(count + 1) for count in self._occurrences(by)])
        parts = [table[name] for name in ("context", "choices", "references") if name in table]
        beside = attachments.of_questions(table)
        ids = [question_id(*question) for question in zip(asked, *parts, beside, strict=True)]
        if (blank := (asked == "").to_numpy()).any():
            # Blank questions that share a reference need not be one question.
            by = group.assign(id=ids, repeat=table.get("repeat", ""))[blank].astype(str)
            for row, count in zip(np.flatnonzero(blank), self._occurrences(by), strict=True):
                ids[row] += f"-blank{count + 1}"
        if "repeat" in table:
            return table.assign(id=ids)
        counts = self._occurrences(group.assign(id=ids))
        if "model" in system:
            return table.assign(id=ids, repeat=counts)
        return table.assign(
            id=[f"{i}-{n + 1}" if n else i for i, n in zip(ids, counts, strict=True)]
        )

    def further(self, lines: pd.DataFrame) -> np.ndarray:
        """Which of these lines are just like an earlier one, here or in an earlier chunk."""
        hashes = pd.util.hash_pandas_object(lines, index=False)
        earlier = np.array([one in self._lines for one in hashes.tolist()], bool)
        self._lines.update(hashes.tolist())
        return hashes.duplicated().to_numpy() | earlier

    def ids_by_rater(
        self, table: pd.DataFrame, system: Sequence[str], source: Source
    ) -> pd.DataFrame:
        """As ``invent_ids``, but an answer that stands once for each of its raters has one id."""
        texts = table[table.columns.intersection(["task", "repeat", *system, *TEXTS])].map(str)
        texts = texts.assign(attachments=attachments.of_rows(table))
        if source.wide_labels:
            rows = pd.util.hash_pandas_object(texts)  # with the number of the row
            first = ~rows.duplicated().to_numpy()
            turns = self._occurrences(texts[first].assign(file=source.name))
            texts = texts.assign(unlabelled=False, turn=np.take(turns, pd.factorize(rows)[0]))
        else:
            # A line with no rater and no label is nobody's copy of another.
            said = values.where(table["rater"], bool) | values.where(table["label"], bool)
            texts = texts.assign(unlabelled=~said)
            texts["turn"] = self._occurrences(texts.assign(rater=values.text(table["rater"])))
        answers = pd.util.hash_pandas_object(texts, index=False)
        new = ~answers.duplicated().to_numpy() & [one not in self._ids for one in answers.tolist()]
        invented = self.invent_ids(table[new], system).filter(["id", "repeat"])
        self._ids |= zip(answers[new].tolist(), invented.to_dict("records"), strict=True)
        given = pd.DataFrame([self._ids[one] for one in answers.tolist()], dtype=object)
        return table.assign(**{name: given[name].array for name in given})

    def _occurrences(self, table: pd.DataFrame) -> list[int]:
        counts = []
        for row in pd.util.hash_pandas_object(table, index=False).tolist():
            counts.append(self._counts[row])
            self._counts[row] += 1
        return counts

    def add(self, keys: pd.DataFrame, source: Source, cure: str) -> None:
        """Take in a chunk's keys, and refuse one that an earlier chunk had."""
        hashes = pd.util.hash_pandas_object(keys, index=False)
        fresh = hashes.tolist()
        if not self._seen.isdisjoint(fresh):
            position = next(i for i, value in enumerate(fresh) if value in self._seen)
            earlier = next(
                place.at(old.index[np.argmax(old == fresh[position])])
                for place, old in self._chunks
                if (old == fresh[position]).any()
            )
            raise _duplicate(keys, position, source, earlier, cure)
        self._seen.update(fresh)
        self._chunks.append((source, hashes))

    def check_spelling(self, table: pd.DataFrame, source: Source) -> None:
        """Warn of names that differ so little that they may be meant as one."""
        for column in table.columns.intersection(["task", "model", "model_a", "model_b", "judge"]):
            noun = column.split("_")[0]
            for name in table[column].unique():
                first = self._spellings.setdefault((noun, values.folded(name)), name)
                if first != name:
                    source.warn(
                        f"{shown(first)} and {shown(name)} count as two {noun}s. "
                        "If they are one, spell them alike."
                    )


def question_id(*parts: str | list[str]) -> str:
    """An id that depends on the question alone."""
    texts = (part if isinstance(part, str) else "\x1f".join(part) for part in parts if part)
    question = unicodedata.normalize("NFC", "\x1e".join(text.strip() for text in texts))
    return "q" + hashlib.blake2b(question.encode(), digest_size=7).hexdigest()
