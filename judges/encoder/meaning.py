"""How near two texts are in meaning, by sentence embeddings. It needs no word in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.features import passages
from ensemble_eval.judges.encoder.layouts import unmarked_input
from ensemble_eval.judges.encoder.scoring import Session

Vectors = NDArray[np.float64]


class Texts(NamedTuple):
    question: str
    response: str
    reference: str


class Embedder:
    def __init__(self, path: Path) -> None:
        self._tokenizer = folder.read_tokenizer(path / folder.EMBEDDER_TOKENIZER)
        self._session = Session(path / folder.EMBEDDER, pad_id=0)

    def compare(self, rows: Sequence[Texts]) -> list[dict[str, float]]:
        """Each sentence is embedded once, however many answers share it."""
        split = [
            ([row.question], passages.sentences(row.response), passages.sentences(row.reference))
            for row in rows
        ]
        distinct = list({text: None for row in split for side in row for text in side})
        inputs = [unmarked_input(self._tokenizer.encode(text).ids) for text in distinct]
        vectors = dict(zip(distinct, _unit(self._session(inputs)), strict=True)) if rows else {}
        return [nearness(*row, vectors) for row in split]


def nearness(
    question: list[str], response: list[str], claims: list[str], vectors: dict[str, Vectors]
) -> dict[str, float]:
    asked, said, wanted = (
        np.array([vectors[t] for t in side]) for side in (question, response, claims)
    )
    said_sizes, sizes = (np.array([len(t) + 1 for t in side]) for side in (response, claims))
    whole = _unit(np.array([said_sizes @ said, sizes @ wanted]))
    # A wrong answer is on the subject too, so what both sides share with the question is removed.
    beyond = _unit(whole - whole @ asked.T * asked)
    pairs = wanted @ said.T
    return {
        "cosine": whole[0] @ whole[1],
        "beyond_question": beyond[0] @ beyond[1],
        "claims": np.average(pairs.max(axis=1), weights=sizes),
        "best_claim": pairs.max(),
        "support": np.average(pairs.max(axis=0), weights=said_sizes),
        "echo": whole[0] @ asked[0],
        "given": whole[1] @ asked[0],
    }


def _unit(vectors: Vectors) -> Vectors:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
