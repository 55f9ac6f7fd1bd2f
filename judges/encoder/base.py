"""What the judges that run a network share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.protocol import Item, Verdict


class NetworkJudge:
    """A subclass loads its weights at the first use, and keeps them in ``_loaded``."""

    _KIND: ClassVar[str]
    _PACE: ClassVar[float]
    _source: sources.Trained | sources.Checkpoint

    def __init__(self, model: str | Path | None, name: str | None) -> None:
        self.name = name or (self._KIND if model is None else f"{self._KIND}:{model}")
        self.settings: dict[str, Any] = {} if model is None else {"model": str(model)}

    @property
    def pace(self) -> float | None:
        return self._PACE if self._source.may_be_copied else None

    def __getstate__(self) -> dict[str, Any]:
        """A copy sent to another process loads the model there."""
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    def trained_on(self, items: Sequence[Item]) -> list[bool]:
        """Whether a person's label of each answer went into the network."""
        return [folder.content_hash(item) in self._source.trained_on for item in items]


def as_verdict(logit: float) -> Verdict:
    if not math.isfinite(logit):
        return Verdict(None, failed=True, note=f"the model gave {logit}")
    return Verdict(round(0.5 + 0.5 * math.tanh(logit / 2), 6))
