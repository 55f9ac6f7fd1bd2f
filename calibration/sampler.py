"""Hamiltonian Monte Carlo for our NumPyro models, compiled once for each padded shape."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
from numpyro.infer.hmc import hmc
from numpyro.infer.util import ParamInfo, potential_energy
from platformdirs import user_cache_path

from ensemble_eval.calibration.data import Bools, Floats
from ensemble_eval.calibration.diagnostics import passed
from ensemble_eval.calibration.fit import POSTERIOR_DRAWS
from ensemble_eval.calibration.padding import pad, padded

CHAINS = 2
_KEPT = POSTERIOR_DRAWS // CHAINS
_PILOT, _PILOT_KEPT, _WARM_UP = 30, 20, 20
_MOST_DENSE = 256
_MOST_LEAPS = 64
_SLOWER = 0.6


class _Care(NamedTuple):
    thinning: int
    acceptance: float
    path: float
    """The mean length of a trajectory. After a quarter of an orbit, or 1.57, a draw from a
    standard normal has forgotten its start."""


_ATTEMPTS = _Care(1, 0.8, 2.2), _Care(1, 0.9, 4.0), _Care(2, 0.96, 5.0)


class _Coordinates(NamedTuple):
    """The chains move in ``u``, and the free entries are ``centre + diagonal * u + dense @ u``,
    where ``dense`` has columns for the first few alone, and only the ``rows`` that are not 0."""

    centre: Any
    diagonal: Any
    dense: Any
    rows: Any
    place: Any
    """For each entry of each site: which free entry it is."""


class _Run(NamedTuple):
    positions: Floats
    gradients: Floats
    divergences: int
    step_size: float


def sample(
    model: Callable[..., None],
    arguments: Sequence[Any],
    free: dict[str, Bools],
    start: Floats,
    whitening: Callable[[Floats, int], Floats],
    watch: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> tuple[Floats, dict[str, float]]:
    """Draws by free entries, and their diagnostics.

    ``free`` marks the entries of each unconstrained site that are sampled, and the others stay
    at 0. They are set end to end in the order given. ``whitening(draws, count)`` guesses the first
    ``count`` columns of a square root of the posterior's covariance near those draws. ``watch``
    turns draws into the quantities whose convergence matters.

    A short pilot run finds the posterior's place and shape. A fit that fails the checks is the
    pilot of another, with smaller steps and longer trajectories.
    """
    _keep_compiled_samplers()
    count = len(start)
    size, columns = padded(count, _MOST_DENSE), min(count, _MOST_DENSE)
    numbers = np.split(np.arange(count), np.cumsum([x.sum() for x in free.values()])[:-1])
    place = {name: np.full(mask.shape, size, np.int32) for name, mask in free.items()}
    for (name, mask), number in zip(free.items(), numbers, strict=True):
        place[name][mask] = number

    def chains(near: _Run, begins: Floats, warm_up: int, kept: int, care: _Care) -> _Run:
        dense = whitening(near.positions, columns)
        # Under the posterior, the mean square of a gradient is the mean curvature.
        diagonal = np.maximum((near.gradients**2).mean(axis=0), 1) ** -0.5
        # Columns are shortened where that is more than twice what ``whitening`` expects.
        too_long = np.maximum(((near.gradients @ dense) ** 2).mean(axis=0) / 2, 1) ** -0.5
        dense, diagonal = dense * too_long, diagonal * (np.arange(count) >= columns)
        rows = np.flatnonzero(dense.any(axis=1))
        # Entries that move by themselves mix easily, and if many they would limit the step.
        diagonal = np.where(dense.any(axis=1), diagonal, _SLOWER * diagonal)
        height = padded(len(rows), _MOST_DENSE)
        shape = pad(diagonal, size), pad(dense[rows], height, _MOST_DENSE), pad(rows, height), place
        runs = []
        for begin in begins:
            seed = rng.integers(2**32, size=2, dtype=np.uint32)
            settings = seed, near.step_size, warm_up, kept, care
            runs.append(_chain(model, arguments, _Coordinates(pad(begin, size), *shape), *settings))
        found, divergences, step_sizes = zip(*runs, strict=True)
        joined = np.concatenate([np.asarray(x)[:kept, :, :count] for x in found])
        moves, pulls = joined[:, 0], joined[:, 1]
        # The chains' own coordinates are undone.
        positions = begins.repeat(kept, axis=0) + diagonal * moves + moves[:, :columns] @ dense.T
        rest = pulls[:, columns:] / diagonal[columns:]
        first = np.linalg.solve(dense[:columns].T, (pulls[:, :columns] - rest @ dense[columns:]).T)
        gradients = np.hstack([first.T, rest])
        return _Run(positions, gradients, int(sum(divergences)), float(min(step_sizes)))

    run = _Run(start[None], np.zeros((1, count)), 0, 0.25)
    run = chains(run, run.positions, _PILOT, _PILOT_KEPT, _ATTEMPTS[0])
    for attempt, care in enumerate(_ATTEMPTS, start=1):
        ends = np.linspace(0, len(run.positions) - 1, CHAINS + 1).astype(int)[1:]
        run = chains(run, run.positions[ends], _WARM_UP * attempt, _KEPT, care)
        diagnostics = _diagnose(watch(run.positions), run.divergences) | {"attempts": attempt}
        if passed(diagnostics):
            break
    return run.positions, diagnostics


def _keep_compiled_samplers() -> None:
    """Give JAX a cache folder, unless the user has chosen one or ours cannot be written."""
    if jax.config.jax_compilation_cache_dir is None:
        folder = user_cache_path("ensemble-eval") / "jax"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))


def _diagnose(watched: Floats, divergences: int) -> dict[str, float]:
    watched = watched.reshape(CHAINS, _KEPT, -1).astype(float)
    with np.errstate(all="ignore"):
        r_hat = np.nan_to_num(split_gelman_rubin(watched), nan=np.inf)
        effective = np.nan_to_num(effective_sample_size(watched))
    return {
        "r_hat": float(min(r_hat.max(), 99)),
        # Strongly alternating draws make the estimator overflow into the negative.
        "effective_draws": float(np.where(effective < 0, POSTERIOR_DRAWS, effective).min()),
        "divergences": divergences,
    }


@partial(jax.jit, static_argnums=0)
def _chain(
    model: Callable[..., None],
    arguments: tuple[Any, ...],
    coordinates: _Coordinates,
    seed: Any,
    step_size: Any,
    warm_up: Any,
    kept: Any,
    care: _Care,
) -> tuple[Any, Any, Any]:
    """One chain from the centre: its draws of ``u`` with their gradients, its divergences and its
    step size. The settings are traced, so that a retry does not compile."""
    centre, diagonal, dense, rows, place = coordinates
    every = jnp.concatenate([x.ravel() for x in place.values()])

    def potential(u: Any) -> Any:
        entries = jnp.append((centre + diagonal * u).at[rows].add(dense @ u[:_MOST_DENSE]), 0)
        parts = jnp.split(entries[every], np.cumsum([x.size for x in place.values()])[:-1])
        sites = {name: x.reshape(place[name].shape) for name, x in zip(place, parts, strict=True)}
        return potential_energy(model, arguments, {}, sites)

    begin, advance = hmc(potential, algo="HMC")
    origin = jnp.zeros(len(centre))
    # The first move has no length and is always accepted, so the model is compiled only once.
    state = begin(
        ParamInfo(origin, jnp.float32(jnp.inf), origin),
        num_warmup=0,
        adapt_step_size=False,
        adapt_mass_matrix=False,
        rng_key=seed,
    )

    def step(number: Any, carried: tuple[Any, Any, Any, Any]) -> tuple[Any, Any, Any, Any]:
        state, draws, divergences, size = carried
        # Steps and paths vary, by sequences that fill their range evenly, lest one resonate.
        own = size * (0.7 + 0.6 * (number * 2**0.5 % 1))
        path = care.path * (0.3 + 1.4 * (number * 5**0.5 % 1))
        state = advance(
            state._replace(
                trajectory_length=jnp.where(number, jnp.minimum(path, _MOST_LEAPS * own), 1e-9),
                adapt_state=state.adapt_state._replace(step_size=own),
            )
        )
        # Robbins and Monro's rule tunes the step during the warm-up.
        gain = (number < warm_up) * (1.5 / jnp.sqrt(4 + number))
        size = jnp.minimum(size * jnp.exp(gain * (state.accept_prob - care.acceptance)), 1)
        slot = jnp.maximum(number - warm_up, 0) // care.thinning
        draws = draws.at[slot].set(jnp.stack([state.z, state.z_grad]))
        return state, draws, divergences + state.diverging * (number >= warm_up), size

    first = state, jnp.zeros((_KEPT, 2, len(centre))), 0, step_size
    return jax.lax.fori_loop(0, warm_up + kept * care.thinning, step, first)[1:]
