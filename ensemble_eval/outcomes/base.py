"""What the pipeline asks of an outcome. The defaults suit a row that is one model's answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensemble_eval import readers
from ensemble_eval.calibration.data import majority
from ensemble_eval.calibration.families import Family
from ensemble_eval.charts.shapes import Span
from ensemble_eval.charts.wording import SHARES, Units, chance
from ensemble_eval.errors import InputError
from ensemble_eval.judges.answer_types import answer_type
from ensemble_eval.judges.calls import GRADE, Call
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.protocol import Item, PairItem
from ensemble_eval.outcomes.prompts import Prompt, with_buttons
from ensemble_eval.outcomes.words import Words
from ensemble_eval.readers.rubric import UNNAMED, Rubric
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import ANSWER_KEYS, OWN_CRITERION, factorize
from ensemble_eval.tables import criteria as criteria_in

EFFORT = ["seconds", "tokens", "cost"]


@dataclass(frozen=True)
class Readers:
    """The functions that read and check an outcome's tables."""

    verdicts: Callable[..., pd.DataFrame]
    labels: Callable[..., pd.DataFrame]
    tidy_rows: Callable[[pd.DataFrame], pd.DataFrame]
    """Checks the keys and facts of rows in memory, and needs no text."""
    tidy_verdicts: Callable[[pd.DataFrame], pd.DataFrame]
    tidy_labels: Callable[[pd.DataFrame], pd.DataFrame]


class Outcome(ABC):
    """An outcome's key columns, values, likelihood and words."""

    kind: str
    """The name under which a run stores it."""
    command: str
    holds: str = "right and wrong answers"
    """What a run of this kind holds, for a message."""
    measures: str = ""
    """What a judge says that it ``measures``, to give a run this outcome."""
    against: Literal["references", "context"] = "references"
    """The column that a response is checked against."""
    default_judges: tuple[str, ...] | None = None
    """``None`` is the default panel."""
    words: Words
    units: Units = SHARES
    read: Readers

    keys: list[str] = ANSWER_KEYS
    systems: tuple[str, ...] = ("model",)
    """The keys that name what a figure is estimated for."""
    facets: tuple[str, ...] = ()
    """The keys by which one answer is several rows."""
    weighted: bool = False
    """Those rows have weights, and make one figure together. Otherwise each has its own."""
    responses: tuple[str, ...] = ("response",)
    verdict_facts: tuple[str, ...] = ("answer_type", "length")
    """Columns of a row that its verdicts repeat, because calibration goes by them."""

    call: Call = GRADE
    """What a judge is asked. One that cannot take this call grades each response."""
    orders: int = 1
    """The ways in which a judge may be shown a row, of which one is that nobody knows."""

    named_values: ClassVar[Mapping[str, float]] = {}
    """The number that each value stands for, where labels and verdicts are words."""
    label_keys: ClassVar[Mapping[str, float | str]]
    """The label that each key gives in the terminal."""
    label_menu: str
    """The labels that a spreadsheet offers."""

    family: Family
    """How the model treats its values."""
    even: float | None = None
    """The figure at which a system is level with its opponent, if it has one."""
    expectation: str = "probability"
    """The column of ``Result.answers`` that holds a row's expected value."""

    has_final_answers: bool = True
    """A value follows from the answer that a response settles on, as pass@k and maj@k assume."""

    rubric: Rubric | None = None
    """The criteria and their scales, where an answer has a row for each."""
    yes: Literal["", "pass", "failure"] = ""
    """What a 1 means, where the criteria are all yes/no. ``"failure"`` only if it does on all."""

    def on(self, *criteria: str) -> "Outcome":
        """The outcome as it speaks of these criteria alone, or of the average of them all."""
        return self

    def on_failures(self, table: pd.DataFrame) -> pd.Series:
        """The rows of a table on which lower is better."""
        names = criteria_in(table)
        return names.isin([name for name in names.unique() if self.on(name).yes == "failure"])

    def leads(self, gaps: pd.DataFrame) -> pd.DataFrame:
        """Differences of figures as leads, which are positive for the better model; and back."""
        if not (falling := self.on_failures(gaps)).any():
            return gaps
        opposite = {"estimate": "estimate", "lower": "upper", "upper": "lower"}
        return gaps.assign(**{a: gaps[a].mask(falling, 0 - gaps[b]) for a, b in opposite.items()})

    def record(self) -> dict[str, Any]:
        """What a run must store, beside ``kind``, to have this outcome back."""
        return {}

    def restored(self, record: Mapping[str, Any]) -> "Outcome":
        return self

    @property
    def criteria(self) -> list[str]:
        """The criteria's names, in the order in which they were stated."""
        return [UNNAMED]

    def criteria_of(self, rows: pd.DataFrame) -> pd.Series:
        """Each row's criterion."""
        return pd.Series(UNNAMED, rows.index)

    def result_criteria(self, rows: pd.DataFrame) -> pd.Series:
        """The criterion under which the results have each row's figure."""
        return criteria_in(rows.filter(self.result_facets))

    def guidance(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """The columns that tell a labeller what is asked of each row."""
        return {}

    def scale_of(self, criterion: str = UNNAMED) -> Criterion:
        """What is asked of a row: its ``low``, ``high`` and ``steps``, and its ``text``."""
        return Criterion(criterion, 0.0, 1.0)

    def prompt(self, criterion: str = UNNAMED) -> Prompt:
        """What a labeller is asked of a row, and the labels that they can give."""
        return with_buttons(self.words.prompt, self.words.buttons, self.label_keys)

    def prompts(self, rows: pd.DataFrame) -> list[Prompt]:
        """The same for each of these rows."""
        return [self.prompt(name) for name in self.criteria_of(rows)]

    def check_options(self, *, profile: bool, average_criteria: bool) -> None:
        """Refuse the options that mean nothing for this outcome."""
        if average_criteria:
            raise InputError("--average-criteria needs ratings: add --scale, as in --scale 1..5.")

    def menu(self, criterion: str = UNNAMED) -> str:
        """The labels that a spreadsheet offers for a row, if they are few."""
        return self.label_menu

    def asked(self, name: str) -> Criterion:
        """A criterion as a judge is asked about it."""
        return self.scale_of(name)

    def asked_of(self, rows: pd.DataFrame) -> list[Criterion]:
        """The same for each of these rows, with its own question where it has one."""
        own = rows.get(OWN_CRITERION, pd.Series("", rows.index)).fillna("").astype("str")
        each = zip(self.criteria_of(rows), own, strict=True)
        return [self.asked(name).asking(question) for name, question in each]

    @property
    def levels(self) -> tuple[float, ...]:
        """The values that a label can have, where they are the same in every run."""
        return self.family.levels

    @property
    def lengths(self) -> list[str]:
        return [name.replace("response", "length") for name in self.responses]

    @property
    def answer_keys(self) -> list[str]:
        """The keys of what is read once, whatever the number of its criteria."""
        return [key for key in self.keys if key not in self.facets]

    @property
    def result_facets(self) -> tuple[str, ...]:
        """The facets that have results of their own, and so are columns of the estimates."""
        return () if self.weighted else self.facets

    @property
    def value_type(self) -> type[float] | str:
        return "str" if self.named_values else float

    @property
    def has_opponent(self) -> bool:
        return len(self.systems) > 1

    def numbers(self, values: pd.Series) -> NDArray[np.float64]:
        """Labels or verdicts as numbers, with NaN for none."""
        if pd.api.types.is_numeric_dtype(values.dtype) or not self.named_values:
            return values.to_numpy(float, na_value=np.nan)
        codes, names = factorize(values)
        return np.array([*(self.named_values.get(name, np.nan) for name in names), np.nan])[codes]

    def votes(self, verdicts: pd.DataFrame) -> NDArray[np.float64]:
        """Verdicts as numbers: the judge's probability, wherever it stated one."""
        return self.numbers(verdicts["verdict"])

    def called(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The value that each probability, or mean of opinions, comes down on."""
        return majority(values)

    def turned(self, table: pd.DataFrame) -> pd.DataFrame:
        """The same rows, labels, picks or verdicts with the sides exchanged."""
        return table

    def other_side(self, figures: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """A result's rows as each one's opponent has them. ``names`` are the figures to turn."""
        return figures[:0]

    def both_ways(self, figures: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """A result's rows, once for each of their models as the first of ``systems``."""
        return pd.concat([figures, self.other_side(figures, names)], ignore_index=True)

    def by_model(self, figures: pd.DataFrame) -> pd.DataFrame:
        """What a result's estimates say of each ``model`` on its leaderboard."""
        return figures

    def gaps(self, differences: pd.DataFrame, figures: pd.DataFrame) -> pd.DataFrame:
        """The leads of ``model_a`` over ``model_b`` that a gate tests, from a result's differences
        and its figures over all tasks."""
        return differences

    def is_worse(self, now: pd.Series, before: pd.Series, criterion: str) -> pd.Series:
        """Where one answer's expected value is clearly below another's."""
        return (now < 0.5) & (before > 0.5)

    def expected_text(self, value: float) -> str:
        """A row's expected value, in words."""
        return f"{chance(value)} chance {self.words.chance}"

    def label_text(self, label: float, models: Sequence[str]) -> str:
        """What follows the word "labelled"."""
        return self.vote_text(label)[0].lstrip("✓✗ ")

    def vote_text(self, value: float) -> tuple[str, str]:
        """A vote or a label in words, and its colour: ``yes``, ``no`` or ``none``."""
        end, side = (1.0, "yes") if value > 0.5 else (0.0, "no") if value < 0.5 else (0.5, "none")
        return self.words.signs[end] + ("" if value == end else f" {value:.2f}"), side

    def measure_text(self, models: Sequence[str]) -> str:
        """What the figure of the first of a leaderboard's models is, in a sentence."""
        return self.words.measure

    def gap_text(self, model: str, other: str, where: str, gap: Span) -> str:
        """A sentence on a model's gap to a baseline."""
        if gap.estimate < 0:
            lead = Span(-gap.estimate, -gap.upper, -gap.lower)
            return f"{model} trails {other}{where} by {self.units.lead(*lead)}."
        return f"{model}'s lead over {other}{where} is {self.units.lead(*gap)}."

    def settled(self, labels: pd.DataFrame) -> pd.DataFrame:
        """One file's labels, by ``row``, where several of its lines are about one row."""
        return labels

    def stream(
        self, paths: Sequence[Path], columns: Sequence[str], baseline: str | None, graded: bool
    ) -> Iterator[readers.Chunk]:
        """The rows of the input. ``graded`` says that every judge grades one response at a time."""
        return readers.stream_answers(paths, columns)

    def chunk(self, table: pd.DataFrame) -> readers.Chunk:
        """The rows of a table in memory."""
        return readers.Chunk(*readers.split_verdicts(readers.tidy_answers(table)))

    @abstractmethod
    def sheet_labels(self, sheet: pd.DataFrame, source: Source) -> pd.Series:
        """The values of a sheet's ``label`` column."""

    def facts(self, items: Sequence[Item]) -> dict[str, list[Any]]:
        """Columns that a run works out from the text of its rows."""
        return {"answer_type": [answer_type(item) for item in items]}

    def subjects(self, index: pd.DataFrame, graded: bool) -> pd.DataFrame:
        """What a judge has to look at for a run's rows: ``row``, ``text``, ``second``, ``side``."""
        return index[["row", "text"]].assign(second=0, side="a")

    def put(self, item: Item) -> Item:
        """An answer as a judge is asked about it, where that is the same for every row."""
        return item

    def items(
        self, subjects: pd.DataFrame, read: Callable[[list[int]], list[Item]]
    ) -> Sequence[Item | PairItem]:
        """What a judge is shown for each ``text`` and ``beside``. ``read`` gives numbered texts."""
        return read(subjects["text"].tolist())

    def spread(self, table: pd.DataFrame, criteria: Sequence[str] | pd.DataFrame) -> pd.DataFrame:
        """Answers or verdicts that name no criterion, once for each.

        ``criteria`` are names, or a table that says by some of the keys which apply where.
        """
        return table

    def aligned(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Tidy ``verdicts``, and any ``rows`` and ``labels``, with the same keys for one row."""
        return tables

    def verdicts(self, said: pd.DataFrame, graded: bool) -> pd.DataFrame:
        """What a judge said of ``subjects``, as verdicts on their rows."""
        table = said[["row", "verdict", "status", "extracted", "note", *EFFORT]]
        return table.astype({"verdict": float})
