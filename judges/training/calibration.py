"""From a network's log-odds, and any other signals, to probabilities that can be believed."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ensemble_eval.judges.encoder.blend import PARAGRAPH, Signals, Weights
from ensemble_eval.judges.encoder.scoring import Logits

# How far a weight is expected to stray from "believe the network", per unit of its signal.
_SPREAD = 2.0
# The same, from a weight that was fitted on thousands of rows.
_SPREAD_OF_A_REFIT = 0.3
_FEWEST_OF_A_CLASS = 5
# Rows of one source share its graders' strictness, so past this many they say little of another.
_MOST_FROM_A_SOURCE = 200
# The signals that each rank paragraphs well alone, and the share that their equal weights get.
# Above a half, the network can no longer fail a copy of the reference that is negated.
# Both were chosen with saf-en and mtrag in view.
_EQUAL_SIGNALS = ("network", "recall", "precision", "beyond_question")
_EQUAL_SHARE = 0.5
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
    blend = {
        str(kind): _regress([row for row in rows if row.kind == kind], labels[at], weights[at])
        for kind in np.unique(kinds)
        for at in [kinds == kind]
    }
    long = [place for place, row in enumerate(rows) if row.is_paragraph and weights[place]]
    if _has_both_classes(labels[long]):
        # The few paragraphs to fit on are mostly built, and the network finds them far easier
        # than real ones. So their weights are shrunk towards equal ones, which need little data.
        equal = _equal_weights([rows[i] for i in long], labels[long], weights[long])
        blend[PARAGRAPH] = {
            name: round((1 - _EQUAL_SHARE) * weight + _EQUAL_SHARE * equal.get(name, 0), 4)
            for name, weight in blend[rows[long[0]].kind].items()
        }
    return blend


def refit_blend(
    rows: Sequence[Signals], labels: Logits, weights: Logits, blend: Weights
) -> dict[str, dict[str, float]]:
    """A blend, moved only as far as the rows show. A kind with too few of them is left as it is."""
    refitted = {kind: dict(of_kind) for kind, of_kind in blend.items()}
    for kind in blend:
        at = [place for place, row in enumerate(rows) if row.weighed_as(blend) == kind]
        if _has_both_classes(labels[at]):
            refitted[kind] = _regress([rows[i] for i in at], labels[at], weights[at], blend[kind])
    return refitted


def _has_both_classes(labels: Logits) -> bool:
    return np.bincount(labels > 0.5, minlength=2).min() >= _FEWEST_OF_A_CLASS


def _equal_weights(rows: Sequence[Signals], labels: Logits, weights: Logits) -> dict[str, float]:
    """One weight for all the standardised signals, where right and wrong answers weigh the same."""
    right = (labels > 0.5).astype(int)
    weights = weights * weights.sum() / (2 * np.bincount(right, weights)[right])
    table = np.array([[row.values[name] for name in _EQUAL_SIGNALS] for row in rows])
    deviations = np.sqrt(np.cov(table.T, aweights=weights).diagonal())
    units = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-6)
    sums = [Signals(PARAGRAPH, {"constant": 1.0, "sum": total}) for total in table @ units]
    fitted = _regress(sums, labels, weights)
    each = zip(_EQUAL_SIGNALS, (fitted["sum"] * units).tolist(), strict=True)
    return {"constant": fitted["constant"], **dict(each)}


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
