"""A simulated arena: sparse battles, in which people and a judge are swayed by style."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize
from scipy.special import expit, log_expit

# What length, headers, lists and bold are worth to people, in log-odds.
TASTE = np.array([1.2, 0.3, 0.4, 0.3])
_USUAL = np.array([60, 1, 3, 2])
_TIE = 0.4
_POPULATION = 60_000


class Arena(NamedTuple):
    pairs: pd.DataFrame
    """With the ``label`` that people give each battle, and the judge's ``verdict``."""
    truth: pd.DataFrame
    """By model: ``elo`` on endless such battles, and ``style_elo`` had all one style."""

    @property
    def verdicts(self) -> pd.DataFrame:
        return self.pairs[["id", "model_a", "model_b", "verdict"]].assign(judge="judge")

    @property
    def texts(self) -> pd.DataFrame:
        return self.pairs.drop(columns=["label", "verdict"])

    def labels(self, count: int) -> pd.DataFrame:
        return self.pairs[["id", "model_a", "model_b", "label"]][:count]


def simulate_arena(models: int, battles: int, seed: int = 0, judge_taste: float = 1.5) -> Arena:
    """Some models fight ten times as often as others. The judge sees what people do through
    noise, and cares ``judge_taste`` times as much for style."""
    rng = np.random.default_rng(seed)
    merit = rng.normal(0, 0.7, models)
    habits = _USUAL * np.exp(rng.normal(0, 0.6, (models, len(TASTE))))
    popularity = np.geomspace(1, 10, models)
    count = max(battles, _POPULATION)
    first, second = rng.choice(models, (2, 2 * count), p=popularity / popularity.sum())
    first, second = (side[first != second][:count] for side in (first, second))
    amounts = [rng.poisson(habits[x] * rng.gamma(4, 1 / 4, (count, 4))) for x in (first, second)]
    for amount in amounts:
        amount[:, 0] += 1
    style = (amounts[0] - amounts[1]) / (amounts[0] + amounts[1] + 1) @ TASTE
    gap = merit[first] - merit[second]

    def elo(lead: np.ndarray) -> np.ndarray:
        rate = (expit(lead - _TIE) + expit(lead + _TIE)) / 2
        return bradley_terry_elo(first, second, rate, models)

    names = np.array([f"model-{number:02}" for number in range(models)])
    truth = pd.DataFrame({"elo": elo(gap + style), "style_elo": elo(gap)}, names)
    felt = (gap + style)[:battles] + rng.logistic(size=battles)
    seen = felt + (judge_taste - 1) * style[:battles] + rng.normal(0, 1, battles)
    pairs = pd.DataFrame({"id": np.arange(battles).astype(str)})
    for side, model, amount in zip("ab", (first, second), amounts, strict=True):
        pairs[f"model_{side}"] = names[model[:battles]]
        pairs[f"response_{side}"] = [_text(side, n, *x) for n, x in enumerate(amount[:battles])]
        pairs[f"length_{side}"] = amount[:battles, 0]
    return Arena(pairs.assign(label=_winner(felt), verdict=_winner(seen)), truth)


def bradley_terry_elo(
    first: np.ndarray, second: np.ndarray, rate: np.ndarray, models: int
) -> np.ndarray:
    """By maximum likelihood and a general optimiser, so that it shares no code with the package."""
    place = np.r_[first * models + second, second * models + first]
    wins = np.bincount(place, np.r_[rate, 1 - rate], models**2).reshape(models, models) / len(rate)

    def loss(strength: np.ndarray) -> tuple[float, np.ndarray]:
        lead = strength[:, None] - strength
        surprise = wins * expit(-lead)
        return -(wins * log_expit(lead)).sum(), surprise.sum(axis=0) - surprise.sum(axis=1)

    found = optimize.minimize(loss, np.zeros(models), jac=True, tol=1e-9).x
    return 1000 + 400 / np.log(10) * (found - found.mean())


def _winner(lead: np.ndarray) -> np.ndarray:
    return np.select([lead > _TIE, lead < -_TIE], ["a", "b"], "tie")


def _text(side: str, number: int, words: int, headers: int, items: int, bold: int) -> str:
    marked = "## Part\n" * headers + "- point\n" * items + "**note** " * bold
    return f"Answer {number}{side}.\n{marked}{'word ' * words}"
