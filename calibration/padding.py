"""Arrays in a few standard sizes, so that one compiled sampler serves many tables."""

from typing import Any

import numpy as np

_FINER_FROM = 1024


def padded(size: int, least: int) -> int:
    """The smallest of ``least``, twice that, four times that... that holds ``size``. Large arrays
    cost more to pad than to compile for, so they have a size halfway too."""
    whole = least << max(0, -(-size // least) - 1).bit_length()
    return whole * 3 // 4 if whole >= _FINER_FROM and size <= whole * 3 // 4 else whole


def pad(array: Any, *shape: int, fill: float = 0) -> Any:
    """Filled up to ``shape`` on its first axes, in the 32-bit types that JAX computes with."""
    kind = {"b": bool, "i": np.int32, "u": np.int32}.get(array.dtype.kind, np.float32)
    out = np.full((*shape, *array.shape[len(shape) :]), fill, kind)
    out[tuple(slice(size) for size in array.shape)] = array
    return out
