"""When a sampler's run can be trusted."""

from collections.abc import Mapping, Sequence

MOST_R_HAT = 1.05
LEAST_EFFECTIVE_DRAWS = 100
MOST_DIVERGENCES = 5


def passed(diagnostics: Mapping[str, float]) -> bool:
    return (
        diagnostics["r_hat"] <= MOST_R_HAT
        and diagnostics["effective_draws"] >= LEAST_EFFECTIVE_DRAWS
        and diagnostics["divergences"] <= MOST_DIVERGENCES
    )


def worst(runs: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The worst of each figure over several runs."""
    return {
        name: (min if name == "effective_draws" else max)(run[name] for run in runs)
        for name in runs[0]
    }
