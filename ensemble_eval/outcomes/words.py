"""The words of an outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Words:
    """How messages, the terminal and the report speak of an outcome."""

    row: str
    """One row of the input."""
    judged: str
    """One row that was judged."""
    planned: str = ""
    """One row as a plan counts it, if that is not ``judged``."""
    figure: str
    """A model's figure, as a heading."""
    measure: str
    """The same in a sentence."""
    one_figure: str
    """The figure of a row of ``estimates``, as the subject of a sentence."""
    scores: str = "scores"
    """What stands between a model and its figure."""
    worsening: tuple[str, str] = ("fall", "fell")
    """A change for the worse, as a noun and as a past tense."""
    ranked_by: str = ""
    """What follows the title of a leaderboard."""
    ranks_note: str = ""
    gaps_note: str = ""
    """What follows the title of a leaderboard's gaps."""
    heat_map: str = (
        "The row's lead over the column{unit}. Bold on colour marks a clear gap, whose {level} "
        "interval leaves out zero. The ranks count these."
    )
    changes: tuple[str, str] = ("newly fails", "newly passes")
    """What a model does on a question on which it is worse, or better, than another."""
    worst_changes: str = "The surest new failures"
    disputes: tuple[str, str] = ("all judges above the label", "all judges below the label")
    disputes_note: str = ""
    """What makes two opinions a dispute, where that needs saying."""
    gap: str
    """The title of the gaps to a baseline, which it precedes."""
    success: str
    """What a row with the value 1 is."""
    chance: str
    """What a row's probability is the chance of."""
    signs: Mapping[float, str]
    """A vote or a label, by its number."""
    extracted: str = "Read as"
    """The heading of the part of a response that a judge picked out."""
    legend: str = ""
    """How to read one row's numbers, where that is not plain. It may use the row's keys."""
    severity: str = "from harsh (−) to kind (+)"
    """What the sign of a rater's severity means."""
    ask: str
    """The question to a labeller, with its keys."""
    prompt: str = ""
    """The same on the labelling page."""
    buttons: Mapping[float | str, str] = field(default_factory=dict)
    """The page's button for each label, from left to right."""
    fill: str
    """What to write in a sheet's label column."""
