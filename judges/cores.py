"""How many of the machine's cores the judges may use."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_ALONE = ContextVar("one_core", default=False)


def usable_cores() -> int:
    """The fewest that the CPU affinity, a container's quota and ``OMP_NUM_THREADS`` allow."""
    if _ALONE.get():
        return 1
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    if os.access(_QUOTA, os.R_OK):
        quota, period = _QUOTA.read_text().split()
        if quota != "max":
            limits.append(math.ceil(int(quota) / int(period)))
    threads = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if threads.isdecimal() and int(threads):
        limits.append(int(threads))
    return min(limits)


@contextmanager
def one_core() -> Iterator[None]:
    """For work in this thread while other processes have the other cores."""
    token = _ALONE.set(True)
    try:
        yield
    finally:
        _ALONE.reset(token)
