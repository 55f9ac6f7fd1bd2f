"""What a judge may offer beyond ``Judge`` and ``PairJudge``. Each is optional."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol, TypeGuard, TypeVar, runtime_checkable

from ensemble_eval.judges.protocol import Item, PairItem, PairVerdict, Verdict

Ability = TypeVar("Ability")

ROW_TEXTS = frozenset(
    {"question", "context", "choices", "references", "response", "conversation"}
    | {"first", "second", "first_conversation", "second_conversation"}
)
"""What a prompt calls the texts that every item brings."""


def offers(judge: object, ability: Callable[..., Ability]) -> TypeGuard[Ability]:
    """Whether the judge follows a protocol.

    From Python 3.12 on, ``isinstance`` misses what a wrapper passes on through ``__getattr__``.
    """
    return all(hasattr(judge, name) for name in members(ability))


@cache
def members(ability: Any) -> tuple[str, ...]:
    return tuple(name for name in vars(ability) if not name.startswith("_"))


@runtime_checkable
class Batched(Protocol):
    @property
    def batch_size(self) -> int | None:
        """How many rows to pass at a time."""


@runtime_checkable
class Streams(Protocol):
    def stream(self, items: Iterable[Item]) -> Iterable[tuple[int, Verdict]]:
        """Each item's position and verdict as soon as it is known, to be stored at once."""


@runtime_checkable
class StreamsPairs(Protocol):
    def stream_pairs(self, pairs: Iterable[PairItem]) -> Iterable[tuple[int, PairVerdict]]:
        """Each pair's position and verdict as soon as it is known, to be stored at once."""


@runtime_checkable
class Estimates(Protocol):
    def estimate(self, rows: Sequence[Item | PairItem]) -> tuple[float, float]:
        """The tokens and the money that these rows are expected to take."""


@runtime_checkable
class Priced(Protocol):
    @property
    def priced(self) -> bool:
        """False if the judge may cost money, and does not know how much."""


@runtime_checkable
class Capped(Protocol):
    def spend_at_most(self, money: float | None) -> None:
        """From now on, raise ``CapReachedError`` rather than spend more. None lifts the cap."""


@runtime_checkable
class Trained(Protocol):
    def trained_on(self, items: Sequence[Item]) -> Sequence[bool]:
        """Which items it learned from. Their labels cannot also calibrate it."""


@runtime_checkable
class Configured(Protocol):
    @property
    def settings(self) -> Mapping[str, Any]:
        """What the run and its report record of how the judge was set up."""


@runtime_checkable
class Measures(Protocol):
    @property
    def measures(self) -> str:
        """What its verdicts are of, if not of a right answer. The run takes that as its outcome."""


@runtime_checkable
class Asked(Protocol):
    @property
    def reads_criterion(self) -> bool:
        """It answers whatever an item's ``criterion`` asks, and so measures what the run does."""


@runtime_checkable
class OnScale(Protocol):
    @property
    def on_scale(self) -> bool:
        """Whether its ratings are on the scale of each item's criterion, as the labels are."""


@runtime_checkable
class RatesApart(Protocol):
    @property
    def rating_version(self) -> str:
        """Changes when its ratings may, while its other verdicts stay as they are."""


@runtime_checkable
class Prompted(Protocol):
    def choose_variables(self, offered: Mapping[str, str], tied: bool) -> Mapping[str, str]:
        """Those of ``offered`` that its prompt uses. It raises ``JudgeError`` if it needs others.

        Each name stands for one of ``ROW_TEXTS``, or for a column, which then comes under that
        name in each item's ``columns``. A ``tied`` judge is asked about one criterion only.
        """


@runtime_checkable
class Pooled(Protocol):
    @property
    def default_workers(self) -> int | None:
        """How many Ray workers to use unless the user says. None is as many as fit."""


@runtime_checkable
class Paced(Protocol):
    @property
    def pace(self) -> float | None:
        """Roughly the characters of answer and reference that it judges in a second on one core.

        A built-in judge with much work is then copied to the other cores, unless this is None.
        """


@runtime_checkable
class HoldsWeights(Protocol):
    @property
    def weights(self) -> str:
        """Names what it loads. Judges with the same weights stay in memory together."""

    def free_memory(self) -> None:
        """Unload before another judge's weights are loaded. The next batch loads them again."""


def batch_size(judge: object) -> int | None:
    return judge.batch_size if offers(judge, Batched) else None
