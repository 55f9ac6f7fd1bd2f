"""The model's posterior, as draws of its sites. With no labels it is the prior."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ensemble_eval.calibration.cutpoints import BEYOND
from ensemble_eval.calibration.data import Bools, Floats, indicator, number_rows
from ensemble_eval.calibration.design import Design
from ensemble_eval.calibration.fit import POSTERIOR_DRAWS
from ensemble_eval.calibration.frame import Frame, model_frame, reached
from ensemble_eval.calibration.padding import pad, padded
from ensemble_eval.calibration.predictor import (
    CLUSTERS,
    EFFECTS,
    Lines,
    Parameters,
    Sites,
    Structure,
    Terms,
    parameters,
)
from ensemble_eval.calibration.whitening import whitening

Samples = tuple[Floats, dict[str, float]]
"""Draws by informed entries, and the sampler's diagnostics."""
_WATCHED_SYSTEMS, _WATCHED_LINES = 16, 400


class SampleCache(Protocol):
    """Samples by a digest of everything that they depend on."""

    def get(self, key: str, /) -> Samples | None: ...

    def __setitem__(self, key: str, samples: Samples, /) -> None: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Posterior:
    frame: Frame
    informed: Floats
    """Draws by the entries that labels bear on, in the order of ``Frame.informed``."""
    diagnostics: dict[str, float]

    def sites(self, draws: Any, rng: np.random.Generator) -> Sites:
        """The sites in these draws. Entries that no label bears on are drawn from the prior."""
        return self.frame.unpack(self.informed[draws % len(self.informed)], rng)

    def parameters(self, sites: Sites) -> Parameters:
        found = parameters(sites, self.frame.design.structure, self.frame.design.priors)
        return Parameters(*(np.asarray(x, np.float32) for x in found))


def prior_parameters(design: Design) -> Parameters:
    """Draws from the prior, whatever labels the design has."""
    frame, rng = model_frame(design), np.random.default_rng(0)
    count = sum(int(mask.sum()) for mask in frame.informed.values())
    sites = frame.unpack(rng.standard_normal((POSTERIOR_DRAWS, count), np.float32), rng)
    return parameters(sites, design.structure, design.priors)


def infer(frame: Frame, seed: int, cache: SampleCache | None = None) -> Posterior:
    if not len(frame.lines.level):
        return Posterior(frame=frame, informed=np.zeros((POSTERIOR_DRAWS, 0)), diagnostics={})
    arguments = padded_arguments(frame)
    key = _digest(arguments, seed)
    samples = None if cache is None else cache.get(key)
    if samples is None:
        samples = _sample(frame, arguments, np.random.default_rng(seed))
        if cache is not None:
            cache[key] = samples
    return Posterior(frame=frame, informed=samples[0], diagnostics=samples[1])


def _sample(frame: Frame, arguments: tuple[Any, ...], rng: np.random.Generator) -> Samples:
    # JAX is slow to import, and a run with no labels or with stored draws does without it.
    from ensemble_eval.calibration.model import model
    from ensemble_eval.calibration.sampler import sample

    start = np.zeros(sum(int(mask.sum()) for mask in frame.informed.values()))
    helpers = partial(whitening, frame), partial(expected_levels, frame)
    return sample(model, arguments, arguments[0], start, *helpers, rng)


def expected_levels(frame: Frame, entries: Floats) -> Floats:
    """Draws by systems: the expected label of other answers like the labelled ones."""
    design, lines = frame.design, frame.lines
    some = np.unique(np.linspace(0, len(lines.row) - 1, _WATCHED_LINES).astype(int))
    rows, only_question = lines.row[some], np.arange(len(CLUSTERS)) == 0
    cluster = np.where(only_question, lines.cluster[rows], -1)
    own = (x[some] for x in (lines.level, lines.weight, lines.rater, lines.side))
    lines = Lines(lines.terms.take(rows), cluster, slice(None), *own)
    sites = frame.unpack(entries)
    found = parameters(sites, design.structure, design.priors)
    level = reached(found, sites, design.structure, lines).sum(axis=1)
    system = number_rows(design.structure.system[lines.group] % _WATCHED_SYSTEMS)[0]
    return (indicator(system, system.max() + 1, lines.weight) @ level).T


def padded_arguments(frame: Frame) -> tuple[dict[str, Bools], Structure, Lines, Any]:
    """The arguments of ``model``, in standard sizes."""
    design, lines, informed = frame.design, frame.lines, frame.informed
    structure, terms = design.structure, lines.terms
    count = padded(len(lines.level), 256)
    rows = padded(len(terms.group), 256)
    # Only the cells' effects can be very many, so the other kinds share one size.
    few = max(len(informed[name]) for name in ("task", "model", "contamination"))
    members = {name: padded(max(few, design.members[name]), 32) for name in EFFECTS}
    groups = max(padded(len(structure.system), 32), members["model"])
    slots = padded(structure.member.shape[1], 4)
    panel, judge = padded(terms.panel.shape[1], 8), padded(terms.judge.shape[1], 16)
    criteria, cutpoints = structure.cutpoints.shape
    if not design.votes.family.levels:
        criteria, cutpoints = padded(criteria, 8), padded(cutpoints, 4)
    raters = padded(len(structure.raters), 8) if structure.raters.any() else 1
    sizes = {
        "panel": (panel,),
        "judge": (judge,),
        "cutpoints": (criteria, cutpoints),
        **{name: (size,) for name, size in members.items()},
        "contamination": (members["model"],),
        **dict.fromkeys(["severity", "noise"], (raters,)),
        **dict.fromkeys(CLUSTERS, (rows // 2 + 1,)),
        "row": (min(rows, count // 2) * (raters > 1) + 1,),
    }
    firsts = np.cumsum([0, *members.values()])
    moved = [x + np.arange(size) for x, size in zip(firsts, design.members.values(), strict=False)]
    return (
        {name: pad(mask, *sizes.get(name, mask.shape)) for name, mask in informed.items()},
        Structure(
            member=pad(np.concatenate(moved)[structure.member], groups, slots),
            loading=pad(structure.loading, groups, slots),
            system=pad(structure.system, groups),
            exposure=pad(structure.exposure, groups),
            criterion=pad(structure.criterion, groups),
            cutpoints=pad(structure.cutpoints, criteria, cutpoints, fill=BEYOND),
            raters=pad(structure.raters, raters),
        ),
        Lines(
            terms=Terms(
                offset=pad(terms.offset, rows),
                vote=pad(terms.vote, rows),
                unseen=pad(terms.unseen, rows),
                panel=pad(terms.panel, rows, panel),
                judge=pad(terms.judge, rows, judge),
                group=pad(terms.group, rows),
            ),
            cluster=pad(lines.cluster, rows, fill=-1),
            row=pad(lines.row, count),
            level=pad(lines.level, count),
            weight=pad(lines.weight, count),
            rater=pad(lines.rater, count),
            side=pad(lines.side, count),
        ),
        design.priors,
    )


def _digest(arguments: tuple[Any, ...], seed: int) -> str:
    digest = hashlib.blake2b(f"{_source()} {seed}".encode(), digest_size=16)
    for array in _leaves(arguments):
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _leaves(tree: Any) -> Iterator[Floats]:
    if isinstance(tree, dict | tuple):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(branch)
    else:
        yield np.asarray(tree)


@cache
def _source() -> str:
    """A digest of the code that samples, so that another release does not reuse these draws."""
    names = ("model", "predictor", "sampler", "whitening", "diagnostics", "inference")
    code = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in names)
    return hashlib.blake2b(code, digest_size=16).hexdigest()
