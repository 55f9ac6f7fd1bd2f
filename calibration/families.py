"""The kinds of outcome that the model serves. Each is a cumulative link over levels from 0 to 1."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Family:
    slope: str
    """The field of ``Priors`` that says how telling one judge usually is."""
    levels: tuple[float, ...] = ()
    """With none, each criterion has those of its own scale, and the cutpoints are free."""
    contrast: bool = False
    """A row sets a model against an opponent, so every term changes sign when the two swap."""

    @property
    def probabilities(self) -> bool:
        """A vote is the chance of the highest level. Otherwise it is a number on any scale."""
        return bool(self.levels)


BINARY = Family(slope="binary_slope", levels=(0.0, 1.0))
IN_PART = Family(slope="binary_slope", levels=(0.0, 0.5, 1.0))
"""Yes, no, or half of each."""
PAIRWISE = Family(slope="pairwise_slope", levels=(0.0, 0.5, 1.0), contrast=True)
ORDINAL = Family(slope="ordinal_slope")
