"""From a network's log-odds, and any other signals, to probabilities that can be believed."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ensemble_eval.judges.encoder.blend import Signals, Weights
from ensemble_eval.judges.encoder.scoring import Logits

# How far a weight is expected to stray from "believe the network", per unit of its signal.
_SPREAD = 2.0
# The same, from a weight that was fitted on thousands of rows.
_SPREAD_OF_A_REFIT = 0.3
_FEWEST_OF_A_CLASS = 5
# Rows of one source share its graders' strictness, so past this many they say little of another.
_MOST_FROM_A_SOURCE = 200
# More of a signal can only count for an answer, so that no set's accident is learnt as a rule.
_SIGNS = {
    "constant": (None, None),
    "unread": (None, None),
    "log_claims": (None, None),
    "figures_missing": (None, 0),
    "names_missing": (None, 0),
    "words_missing": (None, 0),
    "network_unread": (None, 0),
}


def calibrate(logits: Logits, labels: Logits) -> tuple[float, float]:
    """Platt's scale and shift, held towards "no change" so that a few rows cannot wreck a judge."""

    def loss(parameters: Logits) -> float:
        scaled = np.exp(parameters[0]) * logits + parameters[1]
        return np.sum(np.logaddexp(0, scaled) - labels * scaled) + np.sum(parameters**2)

    log_scale, shift = minimize(loss, np.zeros(2), method="Nelder-Mead").x
    return round(float(np.exp(log_scale)), 4), round(float(shift), 4)


def fit_blend(
    rows: Sequence[Signals], labels: Logits, weights: Logits, sources: Sequence[str]
) -> dict[str, dict[str, float]]:
    """A logistic regression for each kind of reference. Rows of weight 0 take no part."""
    kinds = np.array([row.kind for row in rows])
    group = np.unique(np.c_[kinds, sources], axis=0, return_inverse=True)[1].ravel()
    weights = weights / np.maximum(1, np.bincount(group, weights)[group] / _MOST_FROM_A_SOURCE)
    return {
        str(kind): _regress([row for row in rows if row.kind == kind], labels[at], weights[at])
        for kind in np.unique(kinds)
        for at in [kinds == kind]
    }


def refit_blend(
    rows: Sequence[Signals], labels: Logits, weights: Logits, blend: Weights
) -> dict[str, dict[str, float]]:
    """A blend, moved only as far as the rows show. A kind with too few of them is left as it is."""
    refitted = {kind: dict(of_kind) for kind, of_kind in blend.items()}
    for kind in blend:
        at = [place for place, row in enumerate(rows) if row.kind == kind]
        if np.bincount(labels[at] > 0.5, minlength=2).min() >= _FEWEST_OF_A_CLASS:
            refitted[kind] = _regress([rows[i] for i in at], labels[at], weights[at], blend[kind])
    return refitted


def _regress(
    rows: Sequence[Signals],
    labels: Logits,
    weights: Logits,
    before: Mapping[str, float] | None = None,
) -> dict[str, float]:
    centre, spread = (before, _SPREAD_OF_A_REFIT) if before else ({"network": 1.0}, _SPREAD)
    names = list(rows[0].values)
    table = np.array([[row.values[name] for name in names] for row in rows])
    start = np.array([centre.get(name, 0.0) for name in names])

    def loss(fitted: Logits) -> tuple[float, Logits]:
        logits, pull = table @ fitted, (fitted - start) / spread**2
        value = weights @ (np.logaddexp(0, logits) - labels * logits) + pull @ (fitted - start) / 2
        return value, table.T @ (weights * (expit(logits) - labels)) + pull

    bounds = [_SIGNS.get(name, (0, None)) for name in names]
    fitted = minimize(loss, start, jac=True, bounds=bounds).x
    return {name: round(float(weight), 4) for name, weight in zip(names, fitted, strict=True)}


def left_out_logits(
    rows: Sequence[Signals], labels: Logits, weights: Logits, sources: Sequence[str]
) -> Logits:
    """Each row's log-odds under a blend that was fitted without its source."""
    blends = {
        source: fit_blend(rows, labels, weights * (np.array(sources) != source), sources)
        for source in set(sources)
    }
    return np.array([row.logit(blends[source]) for row, source in zip(rows, sources, strict=True)])
