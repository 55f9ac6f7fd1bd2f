"""What ratings and yes/no criteria share: a row is one answer on one criterion of a rubric."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.protocol import Item
from ensemble_eval.outcomes.base import Outcome, Readers
from ensemble_eval.outcomes.prompts import Prompt
from ensemble_eval.readers import ratings
from ensemble_eval.readers.rubric import UNNAMED, Rubric, Scale
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import ANSWER_KEYS, DEFAULT_KEYS, RATING_KEYS


class OnCriteria(Outcome):
    command = "score"
    keys = RATING_KEYS
    facets = ("criterion",)
    rubric: Rubric
    verdict_facts = ("length",)
    has_final_answers = False

    def __init__(self, scale: Scale) -> None:
        self.rubric = rubric = Rubric.of(scale)
        self.read = Readers(
            partial(readers.read_verdicts, scale=rubric),
            partial(readers.read_labels, scale=rubric),
            partial(readers.tidy_answers, text=False, rubric=rubric),
            partial(readers.tidy_verdicts, rubric=rubric),
            partial(readers.tidy_labels, rubric=rubric),
        )

    def record(self) -> dict[str, Any]:
        return self.rubric.record()

    def restored(self, record: Mapping[str, Any]) -> Self:
        return type(self)(Rubric.from_record(record))

    @property
    def criteria(self) -> list[str]:
        return self.rubric.names

    def criteria_of(self, rows: pd.DataFrame) -> pd.Series:
        return rows["criterion"]

    def guidance(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        stated = (one if one.yes else self.rubric[one.name] for one in self.asked_of(rows))
        texts = pd.Series([one.text for one in stated], rows.index, "str")
        return {"criterion": self.criteria_of(rows), "rubric": texts}

    def prompts(self, rows: pd.DataFrame) -> list[Prompt]:
        each = zip(super().prompts(rows), self.asked_of(rows), strict=True)
        return [
            replace(prompt, text=one.description) if one.yes else prompt for prompt, one in each
        ]

    def scale_of(self, criterion: str = UNNAMED) -> Criterion:
        return self.rubric[criterion]

    def check_options(self, *, profile: bool, average_criteria: bool) -> None:
        if profile:
            raise InputError(
                f"A profile says how often judges pass wrong answers, and these are {self.holds}. "
                "Leave out --profile and --save-profile: labels tie the judges to the scale."
            )

    def stream(
        self, paths: Sequence[Path], columns: Sequence[str], baseline: str | None, graded: bool
    ) -> Iterator[readers.Chunk]:
        return readers.stream_answers(paths, columns, self.rubric)

    def chunk(self, table: pd.DataFrame) -> readers.Chunk:
        answers = readers.tidy_answers(table, rubric=self.rubric)
        return readers.Chunk(*readers.split_verdicts(answers, self.rubric))

    def sheet_labels(self, sheet: pd.DataFrame, source: Source) -> pd.Series:
        return ratings.labels(sheet, "label", self.rubric, source)

    def subjects(self, index: pd.DataFrame, graded: bool) -> pd.DataFrame:
        """``second`` stands for the criterion's wording, so a changed one is judged again.

        A judge that can only grade sees each answer once, and answers no question of the user's.
        """
        if graded:
            return super().subjects(index[~index["criterion"].isin(self.rubric.questions)], graded)
        numbers = {name: number_of(self.asked(name)) for name in index["criterion"].unique()}
        second = index["criterion"].map(numbers).astype(int)
        return super().subjects(index, graded).assign(second=second)

    def items(
        self, subjects: pd.DataFrame, read: Callable[[list[int]], list[Item]]
    ) -> Sequence[Item]:
        criteria = {number_of(one): one for one in map(self.asked, self.rubric.names)}
        return [
            replace(item, criterion=criteria[second]) if second else item
            for item, second in zip(
                read(subjects["text"].tolist()), subjects["beside"], strict=True
            )
        ]

    def aligned(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """An answer or a verdict that names no criterion is about each that another table names."""
        found = {
            name: set(table["criterion"].unique()) if "criterion" in table else {UNNAMED}
            for name, table in tables.items()
        }
        if not (general := [name for name in tables if UNNAMED in found[name]]):
            return tables
        places = pd.concat(
            table.reindex(columns=["task", "criterion"]).drop_duplicates().dropna().astype("str")
            for table in tables.values()
        )
        places = places[places["criterion"] != UNNAMED]
        if "labels" in general and places["criterion"].nunique() > 1:
            general.remove("labels")
        criteria = places if len(places) else self.rubric.names or [UNNAMED]
        return tables | {name: self.spread(tables[name], criteria) for name in general}

    def spread(self, table: pd.DataFrame, criteria: Sequence[str] | pd.DataFrame) -> pd.DataFrame:
        if "criterion" not in table:
            table = table.assign(criterion=UNNAMED)
        table = table.reset_index(drop=True)
        general = table.drop(naming(table).index)
        if general.empty:
            return table
        if not isinstance(criteria, pd.DataFrame):
            criteria = pd.DataFrame({"criterion": list(criteria)}, dtype="str")
        stated = [
            key
            for key in criteria.columns.intersection(ANSWER_KEYS)
            if not any((part[key] == DEFAULT_KEYS.get(key)).all() for part in (general, criteria))
        ]
        places = criteria[[*stated, "criterion"]].drop_duplicates()
        each = general.drop(columns="criterion").merge(places, "left" if stated else "cross")
        each["criterion"] = each["criterion"].astype("str").fillna(UNNAMED)
        return pd.concat([table.drop(general.index), each], ignore_index=True)


def naming(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the judges that name criteria; with no judges, all or none."""
    named = table["criterion"] != UNNAMED
    if "judge" in table:
        return table[table["judge"].isin(table["judge"][named].unique())]
    return table if named.any() else table[:0]


def number_of(criterion: Criterion) -> int:
    """Negative, so that it is never the number of a text."""
    wording = criterion.text + criterion.yes
    digest = blake2b(wording.encode(errors="replace"), digest_size=6).digest()
    return -1 - int.from_bytes(digest)
