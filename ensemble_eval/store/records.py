"""The small records that a run keeps beside its tables."""

from dataclasses import dataclass, field
from typing import Any, Literal

FREE_JUDGES = ("regex", "extractor", "encoder")


@dataclass(frozen=True)
class Settings:
    """How a run is calibrated."""

    method: str = "auto"
    target: str = "population"
    level: float = 0.95
    seed: int = 0
    by: tuple[str, ...] = ()
    profile: str | None = None
    """The name of the file that ``--profile`` gave. The run keeps a copy of it."""
    average_criteria: bool = False
    over: str | None = None
    exact: tuple[str, ...] | None = None
    """The judges whose verdicts are the truth. ``None`` is those that a log names."""
    head: bool = True


@dataclass(frozen=True)
class JudgeRecord:
    """One judge of a run's panel. It is data: reading it builds and imports nothing."""

    name: str
    version: str = ""
    spec: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """What ``spec`` was built with."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What the judge says of itself."""
    source: Literal["live", "recorded", "harness"] = "live"
    by_correctness: bool = False
    """Among pairs or ratings: the judge only grades each response as right or wrong."""
    on_scale: bool | None = None
    """Whether it rates on the labels' scale. ``None`` where nothing says."""
    criterion: str = ""
    """The only criterion that it is asked about. Empty for all of them."""
    variables: dict[str, str] = field(default_factory=dict)
    """The column or the text that each of its prompt's own variables stands for."""
    measures: str = ""
    """What it says that its verdicts are of, if not of a right answer."""

    @property
    def needs_references(self) -> bool:
        return (self.spec or "").partition(":")[0] in FREE_JUDGES


@dataclass(frozen=True)
class Stage:
    """One step of a cascade. A row goes on unless the judges' mean vote is outside ``doubtful``."""

    judges: tuple[str, ...]
    doubtful: tuple[float, float] = (0.5, 0.5)
