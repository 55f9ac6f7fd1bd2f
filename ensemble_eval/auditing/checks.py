"""The checks that every judge goes through. Each spends ``alpha`` on one judge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ensemble_eval.auditing.bias import Bias
from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.reference import Reference
from ensemble_eval.calibration.shares import Array


class Checks(ABC):
    """One judge's votes beside the truth, cut in the ways that reveal each kind of bias."""

    NEEDS: ClassVar[Mapping[str, str]] = {
        "length": "length (it needs responses or lengths that vary)",
        "format": "format (it needs responses whose form varies)",
        "self_preference": "self-preference (no judge is named like some of the models)",
    }
    """What to say of each kind of bias where it could not be tested."""

    def __init__(self, reference: Reference, judge: int) -> None:
        self._data, self._judge = reference.evidence, judge
        self._votes = self._data.votes[:, judge]
        self._truth = reference.truth(judge)
        self._about = reference.about(judge)

    @staticmethod
    def without_reference(data: Evidence, judge: int, alpha: float) -> list[Bias]:
        """The biases that show with no label and no other judge."""
        return []

    @abstractmethod
    def overall(self, alpha: float) -> list[Bias]:
        """The biases that bear on every row."""

    @abstractmethod
    def models(self, alpha: float) -> list[Bias]: ...

    @abstractmethod
    def tasks(self, alpha: float) -> list[Bias]: ...

    @abstractmethod
    def length(self, alpha: float) -> list[Bias]: ...

    def formats(self, alpha: float) -> list[Bias]:
        formats, system = self._data.formats, self._data.system
        return [
            bias
            for name, trait in formats.items()
            for bias in self._towards(
                trait, system, alpha / len(formats), kind="format", detail=name
            )
        ]

    def self_preference(self, alpha: float, name: str, members: Sequence[int]) -> list[Bias]:
        model = self._data.models[members[0]] if len(members) == 1 else None
        trait = np.isin(self._data.sides, members).astype(float)
        return self._towards(
            trait, self._data.task, alpha, kind="self_preference", detail=name, model=model
        )

    @abstractmethod
    def _towards(self, trait: Array, stratum: Array, alpha: float, **about: Any) -> list[Bias]:
        """The bias towards responses that have a trait, which is in the shape of ``sides``.

        Rows are compared with others of their ``stratum`` alone.
        """
