"""The criteria of a checklist, and their tags, that cost each model most."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.source import Source

_MOST_MODELS, _MOST_LINES = 60, 10
_LONGEST_NAME, _LONGEST_QUESTION = 400, 160


class Loss(NamedTuple):
    """One criterion or tag, ready to show."""

    name: str
    where: str
    """Its question, where it has only one."""
    lost: float
    """The score that it cost, from 0 to 1."""
    weight: float
    met: float
    questions: int


@dataclass(frozen=True)
class Losses:
    """Those of one model on one task, costliest first."""

    model: str
    task: str
    criteria: list[Loss]
    tags: list[Loss]

    @property
    def digits(self) -> int:
        """Decimals that tell its losses apart, in points. Among many questions each is small."""
        return int(np.clip(1 - np.floor(np.log10(100 * self.criteria[0].lost)), 1, 4))


def losses(source: Source, result: Result) -> list[Losses]:
    """For the best models first."""
    cells = result.estimates.sort_values("estimate", ascending=False, kind="stable")
    table = cells[["task", "model"]].head(_MOST_MODELS).merge(result.losses)
    table = table.groupby(["task", "model", table["tag"].isna()]).head(_MOST_LINES)
    table = table.assign(where=_questions(source, table))
    several = result.estimates["task"].nunique() > 1
    return [
        Losses(
            wording.name(model),
            wording.on_task(task) * several,
            *(
                [_loss(row, kind) for row in own.dropna(subset=kind).to_dict("records")]
                for kind in ("criterion", "tag")
            ),
        )
        for (task, model), own in table.groupby(["task", "model"], sort=False)
    ]


def _loss(row: dict[Any, Any], kind: str) -> Loss:
    figures = (row[name] for name in ("lost", "weight", "met", "questions"))
    return Loss(wording.name(row[kind], _LONGEST_NAME), row["where"], *figures)


def _questions(source: Source, table: pd.DataFrame) -> list[str]:
    keys = source.vote_table.keys[["task", "id"]].drop_duplicates().reset_index(names="place")
    places = table[["task", "id"]].merge(keys, "left")["place"]
    known = places.dropna().astype(int).unique()
    asked = source.text(known).reindex(columns=["question"])["question"].astype("str").fillna("")
    texts = places.map(asked.set_axis(known)).fillna("")
    return [
        wording.name(f"{name}: {text}".removesuffix(": "), _LONGEST_QUESTION) if name else ""
        for name, text in zip(table["id"].fillna(""), texts, strict=True)
    ]
