"""The verdict on a doubtful answer: the network's, weighed against signals that err differently.

The weights were fitted on sets that the network never saw, where it deserves less trust.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ensemble_eval.judges.encoder.features import overlap, passages
from ensemble_eval.judges.encoder.features.marks import Kind
from ensemble_eval.judges.encoder.features.view import is_formula, nearest_reference
from ensemble_eval.judges.encoder.layouts import Encoder
from ensemble_eval.judges.encoder.meaning import Embedder, Texts
from ensemble_eval.judges.encoder.scoring import Exported, Inputs
from ensemble_eval.judges.protocol import Item

Weights = Mapping[str, Mapping[str, float]]
"""For each kind of reference, the weight of each signal in log-odds."""
SETTLED = "settled"
"""The kind of an answer that the screen settled, whose log-odds only need calibrating."""
PARAGRAPH = "paragraph"
"""The weights for a reference too long for the network to read whole, if a blend has them."""
# The signals that a run's labels make use of. The embedder's other cosines only add noise.
_FEATURES = (
    *("network", "unread", "recall", "precision", "figures_missing", "symbols"),
    "beyond_question",
)
_LONGEST_TEXT = 240
_LONGEST_QUESTION = 40


class Signals(NamedTuple):
    kind: str
    values: dict[str, float]

    @property
    def is_paragraph(self) -> bool:
        return self.values.get("unread", 0) > 0

    def weighed_as(self, weights: Weights) -> str:
        return PARAGRAPH if self.is_paragraph and PARAGRAPH in weights else self.kind

    def logit(self, weights: Weights) -> float:
        of_kind = weights.get(self.weighed_as(weights), {"network": 1.0})
        return sum(weight * self.values[name] for name, weight in of_kind.items())

    def features(self) -> dict[str, float]:
        """For a run's labels to weigh anew. A signal means something else for each kind."""
        names = (name for name in _FEATURES if name in self.values)
        return {f"{self.kind}.{name}": float(self.values[name]) for name in names}


class Scored(NamedTuple):
    logit: float
    features: dict[str, float]


def network_signals(network: Exported, inputs: Sequence[Inputs]) -> list[Signals]:
    """The highest log-odds among each item's inputs. Identical inputs are scored once."""
    distinct = {rows.tobytes(): rows for each in inputs for rows in each}
    logits, settled = network.scored(list(distinct.values()))
    found = dict(zip(distinct, zip(logits.tolist(), settled, strict=True), strict=True))
    return [
        Signals(SETTLED if stands else "", {"constant": 1.0, "network": logit})
        for logit, stands in (max(found[rows.tobytes()] for rows in each) for each in inputs)
    ]


class Blend:
    """A judge's screen, network and embedder, loaded."""

    def __init__(self, path: Path, weights: Weights, encoder: Encoder, network: Exported) -> None:
        self._weights, self._network, self._embedder = weights, network, Embedder(path)
        self._reading, self._with_question = encoder.reading, encoder.layout.with_question
        self._view = encoder.view

    def __call__(self, items: Sequence[Item], inputs: Sequence[Inputs]) -> list[Scored]:
        rows = self.signals(items, inputs)
        return [Scored(row.logit(self._weights), row.features()) for row in rows]

    def signals(self, items: Sequence[Item], inputs: Sequence[Inputs]) -> list[Signals]:
        found, worded = network_signals(self._network, inputs), {}
        for row, (kind, values) in enumerate(found):
            if kind != SETTLED:
                found[row], texts = self._read(items[row], values)
                if found[row].kind in ("short", "sentence"):
                    worded[row] = texts
        self._view.cache_clear()
        for row, nearness in zip(
            worded, self._embedder.compare(list(worded.values())), strict=True
        ):
            found[row].values.update(nearness)
        return found

    def _read(self, item: Item, values: dict[str, float]) -> tuple[Signals, Texts]:
        """The signals that words give, and the texts whose meaning is worth comparing."""
        reading = self._reading
        seen = self._view(item)
        question = reading.plain(item.question) if self._with_question else ""
        kind, reference = seen.kind.name.lower(), seen.hypothesis.partition(" | ")[0]
        said = passage = seen.passage
        if seen.kind is Kind.SENTENCE:
            # The network reads only the gist of a long reference. These signals read it all.
            whole = reading.plain(nearest_reference(item, reading))
            unread = max(0, 1 - len(reference) / (len(whole) or 1))
            values |= {"unread": unread, "network_unread": unread * values["network"]}
            said, reference = seen.said, passages.clip(whole, _LONGEST_TEXT)
            passage = passages.clip(said, _LONGEST_TEXT) if unread else passage
        elif seen.kind is Kind.QUANTITY and is_formula(item.references[0]):
            kind, values["symbols"] = "formula", overlap.symbols(passage, reference)
        values |= overlap.words(said, reference, question, reading)
        question = passages.clip(question, _LONGEST_QUESTION, len(question))
        return Signals(kind, values), Texts(question, passage, reference)
