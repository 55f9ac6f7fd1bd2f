"""Which models should meet next."""

from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import expit

from ensemble_eval.calibration.bradley_terry import information
from ensemble_eval.calibration.next_battles import best_pairs
from ensemble_eval.estimation.arena import Arena

_MOST_PAIRS, _FEWEST_BATTLES = 10, 10
_COLUMNS = {"task": "str", "model_a": "str", "model_b": "str", "battles": int, "settles": float}


def no_battles() -> pd.DataFrame:
    return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)


def next_battles(arena: Arena, gaps: pd.DataFrame, level: float) -> pd.DataFrame:
    """First the pairs that would link the groups. Then those that settle most of the ``gaps``."""
    group, models = arena.group, arena.models
    # Half of a usual model's battles can move a gap, however large the arena is.
    battles = max(int(float(f"{np.median(arena.battles) / 2:.1g}")), _FEWEST_BATTLES)
    busiest = pd.Series(arena.battles).groupby(group).idxmax().to_numpy()
    hub = busiest[np.bincount(group).argmax()]
    links = [(hub, other, np.nan) for other in busiest if other != hub]

    # More battles cannot mend an order that is open because a pair's own result contradicts it.
    gaps = gaps[~gaps["clear"] & (gaps["lower"] <= 0) & (gaps["upper"] > 0)]
    ahead, behind = (pd.Index(models).get_indexer(gaps[side]) for side in ("model_a", "model_b"))
    first, second = arena.pairs
    chance = expit(arena.strength[0, first] - arena.strength[0, second])
    precision = information(first, second, arena.size * chance * (1 - chance), len(models))
    found = []
    for number in np.unique(group[ahead]) if arena.evidence.sampled[arena.cells].any() else ():
        own, within = np.flatnonzero(group == number), group[ahead] == number
        unclear = np.searchsorted(own, ahead[within]), np.searchsorted(own, behind[within])
        sampling = np.linalg.inv(precision[np.ix_(own, own)])
        best = best_pairs(arena.strength[:, own], sampling, unclear, battles, level)
        found += [(own[a], own[b], gain) for a, b, gain in islice(best, _MOST_PAIRS)]
    chosen = links + sorted(found, key=lambda pair: -pair[2])[:_MOST_PAIRS]
    rows = [(arena.task, models[a], models[b], battles, gain) for a, b, gain in chosen]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
