"""A linear map under which the posterior is near a standard normal, so that it is quick to sample.

It comes from the labels' Fisher information, and changes only how fast the chains mix.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from ensemble_eval.calibration.data import Floats
from ensemble_eval.calibration.frame import Frame, reached
from ensemble_eval.calibration.predictor import CLUSTERS, parameters

_STEP = 1e-2
# The information is averaged over as many draws as make so many lines and levels.
_LINES, _DRAWS = 2000, (3, 6)


def whitening(frame: Frame, draws: Floats, count: int) -> Floats:
    """Entries by ``count``: a square root of the covariance of the first ``count`` entries near
    these draws and, in the rows of any clusters beyond those, how they move with them."""
    size = len(frame.lines.level) * frame.design.levels.values.shape[1]
    some = np.linspace(len(draws) - 1, 0, int(np.clip(_LINES // size, *_DRAWS)))
    parts = [_scores(frame, draws[draw], count) for draw in np.unique(some.astype(int))]
    first, rest = np.vstack([x for x, _ in parts]), sparse.vstack([x for _, x in parts])
    cross = (rest.T @ first).astype(float) / len(parts)
    own = rest.T @ rest / len(parts) + sparse.eye_array(rest.shape[1])
    coupling = -splu(sparse.csc_array(own)).solve(cross) if rest.nnz else cross
    precision = np.eye(count) + (first.T @ first) / len(parts) + cross.T @ coupling
    values, vectors = linalg.eigh(precision)
    # The symmetric root, under which each coordinate stays nearest to one entry.
    factor = (vectors / np.sqrt(values.clip(1))) @ vectors.T
    return np.vstack([factor, coupling @ factor])


def _scores(frame: Frame, entries: Floats, count: int) -> tuple[Floats, sparse.csr_array]:
    """Lines and levels by entries, in two parts: a square root of the information, by finite
    differences. A line has one member of each cluster, so one difference serves them all."""
    design, lines = frame.design, frame.lines
    steps = _STEP * np.eye(1 + count + len(CLUSTERS), len(entries), k=-1)
    steps[1 + count :] = 0
    sites = frame.unpack(entries + steps)
    for number, name in enumerate(CLUSTERS):
        sites[name][:, 1 + count + number] += _STEP
    found = parameters(sites, design.structure, design.priors)
    above = reached(found, sites, design.structure, lines)
    chance = -np.diff(above, axis=1, prepend=np.float32(1), append=np.float32(0))
    root = np.sqrt(lines.weight[:, None, None] * chance.clip(0)).reshape(-1, len(steps))
    slopes = (root[:, 1:] - root[:, :1]) * (2 / _STEP)

    sizes = [len(frame.shared[name]) for name in CLUSTERS]
    member = lines.cluster[lines.row].repeat(chance.shape[1], axis=0)
    column = member + len(entries) - np.cumsum(sizes[::-1])[::-1] - count
    beyond = (member >= 0) & (column >= 0)
    rest = sparse.csr_array(
        (slopes[:, count:][beyond], (np.nonzero(beyond)[0], column[beyond])),
        shape=(len(root), len(entries) - count),
    )
    return slopes[:, :count], rest
