"""How far people agree with one another, and a judge with them. Each table has a line a label:
``row``, ``question``, ``value`` and the row's ``weight``."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from ensemble_eval.calibration.data import ratio
from ensemble_eval.calibration.moments import UNKNOWN
from ensemble_eval.calibration.shares import Array, Interval, combine, share

_GROUPS = 20
_FEWEST_GROUPS = 3
# The library keeps a table of rows by distinct values.
_MOST_VALUES = 200


def _jackknife(
    question: Array, figure: Callable[[Array], Array], alpha: float
) -> tuple[Array, Array]:
    """A figure of the lines in a mask, and half the width of its interval, from leaving out a
    group of questions at a time."""
    group = pd.factorize(question, sort=True)[0] % _GROUPS
    whole, groups = figure(group >= 0), group.max() + 1
    if groups < _FEWEST_GROUPS:
        return whole, whole * np.nan
    error = np.std([figure(group != left) for left in range(groups)], axis=0) * np.sqrt(groups - 1)
    return whole, error * special.stdtrit(groups - 1, 1 - alpha / 2)


def krippendorff(
    lines: pd.DataFrame, distance: Literal["nominal", "interval"], span: float, alpha: float
) -> Interval:
    """Krippendorff's alpha. ``span`` is the farthest that two labels can lie apart."""
    value = lines["value"] / span
    if value.nunique() < 2:
        return UNKNOWN
    if value.nunique() > _MOST_VALUES:
        value = (value * _MOST_VALUES).round() / _MOST_VALUES
    places = lines.assign(value=value, place=lines.groupby("row").cumcount())
    matrix = places.pivot(index="place", columns="row", values="value")
    question = lines.groupby("row")["question"].first().to_numpy()

    def disagreement(rows: Array) -> Array:
        import evalica  # slow to import, and every report runs an audit

        return np.array(1 - evalica.alpha(matrix.loc[:, rows], distance).alpha)

    found, reach = _jackknife(question, disagreement, alpha)
    if np.isnan(reach):
        return UNKNOWN._replace(estimate=float(1 - found))
    variance = (reach / special.ndtri(1 - alpha / 2)) ** 2
    # Fay and Feuer's gamma interval, whose far end allows for one more row of utter disagreement.
    chance = 2 * value.var() if distance == "interval" else 1 - _chance_of_a_match(value)
    step = 1 / (len(question) * chance)
    least = _gamma(found, variance, alpha / 2) if found > 0 and variance > 0 else found
    most = _gamma(found + step, variance + step**2, 1 - alpha / 2)
    return Interval(float(1 - found), max(float(1 - most), -1.0), float(1 - least))


def _chance_of_a_match(value: pd.Series) -> float:
    return float((value.value_counts(normalize=True) ** 2).sum())


def _gamma(mean: Array, variance: Array, chance: float) -> Array:
    return special.gammaincinv(mean**2 / variance, chance) * variance / mean


def by_matches(lines: pd.DataFrame, agrees: Array, alpha: float) -> list[Interval]:
    """How often a judge ``agrees`` with one person's label, how often another person does, and
    the gap between the two."""
    count = lines.groupby("row")["value"].transform("size")
    person = (lines.groupby(["row", "value"])["value"].transform("size") - 1) / (count - 1)
    rows = lines.assign(judge=agrees, person=person).groupby("row")
    rows = rows[["judge", "person", "weight", "question"]].mean()
    judge, person, weight, question = rows.to_numpy().T
    judge, person, ahead, behind = (
        Interval(*map(float, share(part, weight, question).interval(alpha)))
        for part in (judge, person, (judge - person).clip(0), (person - judge).clip(0))
    )
    return [judge, person, Interval(*map(float, combine([(1, ahead), (-1, behind)])))]


def by_correlation(lines: pd.DataFrame, said: Array, alpha: float) -> list[Interval]:
    """The same for ratings, which a judge has ``said`` on a scale of its own."""
    value, by_row = lines["value"].to_numpy(), lines.groupby("row")["value"]
    count = by_row.transform("size").to_numpy()
    others = (by_row.transform("sum").to_numpy() - value) / (count - 1)
    weight = lines["weight"].to_numpy() / count

    def figures(kept: Array) -> Array:
        moments = np.cov([value[kept], said[kept], others[kept]], aweights=weight[kept], ddof=0)
        moments[np.abs(moments) < 1e-20] = 0
        # With the mean of the others, the covariance is that with any one of them.
        both = ratio(moments[0, 1:], np.sqrt(moments[0, 0] * moments.diagonal()[[1, 0]]))
        return np.append(np.arctanh(both.clip(-1 + 1e-9, 1 - 1e-9)), both[0] - both[1])

    found, reach = _jackknife(lines["question"].to_numpy(), figures, alpha)
    ends = np.array([found, found - reach, found + reach]).T
    return [Interval(*map(float, one)) for one in (*np.tanh(ends[:2]), ends[2].clip(-2, 2))]
