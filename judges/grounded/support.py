"""From each claim's log-odds to the signals that a whole response is judged by."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from ensemble_eval.judges.encoder.blend import Signals
from ensemble_eval.judges.encoder.layouts import Encoder
from ensemble_eval.judges.encoder.scoring import Inputs, Logits, best_of_each
from ensemble_eval.judges.grounded.claims import Claim, claims
from ensemble_eval.judges.grounded.evidence import BUDGET, Context, Evidence
from ensemble_eval.judges.protocol import Item

GROUNDED = "grounded"
"""The kind, in a judge's blend, of a response that is checked against its context."""
_CONTEXTS_KEPT = 64

Checks = Sequence[tuple[Claim, Evidence]]


class Support(NamedTuple):
    signals: Signals
    weakest: str
    """The least supported sentence."""
    nearest: str
    """The passage that bears most on it."""


class Checker:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._context = lru_cache(_CONTEXTS_KEPT)(partial(Context, reading=encoder.reading))

    def claims(self, item: Item) -> list[Claim]:
        return claims(item.response, item.question, self._encoder.reading)

    def evidence(self, item: Item, claim: str, budget: int = BUDGET) -> Evidence:
        return self._context(item.context).evidence(claim, item.question, budget)

    def checks(self, item: Item) -> Checks:
        return [(claim, self.evidence(item, claim.text)) for claim in self.claims(item)]

    def support(
        self, responses: Sequence[Checks], network: Callable[[Inputs], Logits]
    ) -> list[Support]:
        """Each response needs a claim."""
        inputs = [[self._encoder.marked(seen)] for checks in responses for _, seen in checks]
        logits = iter(best_of_each(network, inputs))
        return [_support(checks, np.array([next(logits) for _ in checks])) for checks in responses]


def _support(checks: Checks, logits: Logits) -> Support:
    seen = [evidence for _, evidence in checks]
    log_all = min(float(log_expit(logits).sum()), -1e-6)
    values = {
        "constant": 1.0,
        "network": log_all - math.log(-math.expm1(log_all)),
        "mean_claim": float(logits.mean()),
        "log_claims": math.log(len(seen)),
        "least_overlap": min(each.overlap for each in seen),
        "mean_overlap": sum(each.overlap for each in seen) / len(seen),
        "figures_missing": math.log1p(sum(each.figures_missing for each in seen)),
        "names_missing": math.log1p(sum(each.names_missing for each in seen)),
        "words_missing": math.log1p(sum(each.words_missing for each in seen)),
    }
    claim, evidence = checks[int(logits.argmin())]
    return Support(Signals(GROUNDED, values), claim.sentence, evidence.nearest)
