"""Run any judge on a Ray cluster, through a Ray Data pool of actors."""

import logging
import math
import os
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ensemble_eval.judges import abilities
from ensemble_eval.judges.abilities import offers
from ensemble_eval.judges.calls import call_for
from ensemble_eval.judges.errors import CapReachedError, JudgeError, described, require_extra
from ensemble_eval.judges.protocol import Item, Judge, PairItem, PairJudge, PairVerdict, Verdict

_PASSED_THROUGH = (
    abilities.Configured,
    abilities.Estimates,
    abilities.OnScale,
    abilities.Priced,
    abilities.Trained,
)
# A chunk is what a killed worker has to do again, and what a killed command may pay for twice.
_USUAL_CHUNK, _LARGEST_CHUNK = 64, 512
_CHUNKS_PER_WORKER = 4
_MOST_FATAL_ROWS = 10


class RayJudge:
    """``judge`` on ``workers`` actors. It keeps its name and version, and so its stored verdicts.

    ``address`` is a cluster's HOST:PORT, "auto" for the cluster that this machine is in, or "local"
    to start Ray here.
    """

    # Each call starts the actors and loads their models, so calls should be few.
    batch_size = 1 << 17

    def __init__(
        self, judge: Any, address: str, workers: int | None = None, gpus_per_worker: float = 0.0
    ):
        require_extra("ray", "ray")
        self._judge = judge
        self._address = address
        self._workers = workers or (
            judge.default_workers if offers(judge, abilities.Pooled) else None
        )
        self._gpus = gpus_per_worker
        self._money: float | None = None
        # It offers what the judge offers, since callers look to see what a judge can do.
        self.name, self.version = judge.name, judge.version
        for ability in _PASSED_THROUGH:
            if offers(judge, ability):
                vars(self).update({key: getattr(judge, key) for key in abilities.members(ability)})
        if offers(judge, Judge):
            self.stream = lambda items: self._stream(list(items))
            self.judge = self._in_order
        if offers(judge, PairJudge):
            self.stream_pairs = lambda pairs: self._stream(list(pairs))
            self.compare = self._in_order

    def spend_at_most(self, money: float | None) -> None:
        self._money = money

    def _in_order(self, rows: Sequence[Any]) -> list[Any]:
        verdicts = dict(self._stream(rows))
        return [verdicts[position] for position in range(len(rows))]

    def _stream(self, rows: Sequence[Item | PairItem]) -> Iterator[tuple[int, Any]]:
        if not rows:
            return
        ray = _connect(self._address)
        delivered: set[int] = set()
        problem: JudgeError | None = None
        try:
            for batch in self._results(ray, rows):
                verdicts, stopped = ray.cloudpickle.loads(bytes.fromhex(batch["done"][0]))
                # Ray runs a dead actor's chunk again, so a position might come twice.
                yield from ((at, verdict) for at, verdict in verdicts if at not in delivered)
                delivered.update(at for at, _ in verdicts)
                problem = stopped or problem
                # At the cap, what the other workers have spent must still be counted.
                if stopped and not isinstance(stopped, CapReachedError):
                    break
        except ray.exceptions.RayError as error:
            reason = str(error).strip().splitlines()[-1]
            problem = JudgeError(
                f"The Ray workers of '{self._judge.name}' keep failing: {reason} Check their "
                "memory, and that every machine has this version of ensemble-eval and the judge. "
                "Then run the same command again: it will carry on from here."
            )
        if problem:
            raise problem

    def _results(self, ray: Any, rows: Sequence[Item | PairItem]) -> Iterable[Any]:
        workers = self._pool_size(ray.cluster_resources())
        size = min(
            abilities.batch_size(self._judge) or _USUAL_CHUNK,
            _LARGEST_CHUNK,
            math.ceil(len(rows) / (workers * _CHUNKS_PER_WORKER)),
        )
        chunks = [
            {"start": start, "rows": ray.cloudpickle.dumps(rows[start : start + size]).hex()}
            for start in range(0, len(rows), size)
        ]
        most = min(workers, len(chunks))
        if offers(self._judge, abilities.Capped):
            self._judge.spend_at_most(self._money and self._money / most)
        try:
            judge = ray.cloudpickle.dumps(self._judge)
        except Exception as error:  # Pickling runs the judge's own code.
            raise JudgeError(
                f"The judge '{self._judge.name}' cannot be sent to Ray workers ({error}). "
                "Have it open its files and models at its first batch, not when it is built."
            ) from error
        ledger = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Ledger).remote()
        judged = ray.data.from_items(chunks, override_num_blocks=len(chunks)).map_batches(
            _Worker,
            fn_constructor_args=(judge, ledger),
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(size=most, max_tasks_in_flight_per_actor=2),
            num_cpus=1,
            num_gpus=self._gpus,
        )
        return judged.iter_batches(batch_size=None, prefetch_batches=0)

    def _pool_size(self, resources: dict[str, float]) -> int:
        """Ray would wait for ever for actors that the cluster has no room for."""
        cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
        room = int(min(cpus, gpus / self._gpus) if self._gpus else cpus)
        if room < (self._workers or 1):
            raise JudgeError(
                f"The Ray cluster has {cpus:g} CPUs and {gpus:g} GPUs, which is room for {room} "
                f"workers of one CPU and {self._gpus:g} GPUs. Lower --ray-workers or --ray-gpus, "
                "or add machines."
            )
        return self._workers or room


class _Ledger:
    """An actor that knows what work was begun and never finished.

    Ray would try a chunk for ever, though one of its rows kills every worker that meets it.
    """

    def __init__(self) -> None:
        self._begun: set[str] = set()
        self._fatal: set[str] = set()

    def begin(self, work: str) -> bool:
        """False if a worker has died on this work before."""
        fresh = work not in self._begun
        self._begun.add(work)
        return fresh

    def finish(self, work: str) -> None:
        self._begun.discard(work)

    def give_up(self, work: str) -> int:
        self._fatal.add(work)
        return len(self._fatal)


class _Worker:
    """An actor. Rows and verdicts travel pickled, since Ray's tables would change their types."""

    def __init__(self, judge: bytes, ledger: Any):
        import ray

        self._ray, self._ledger = ray, ledger
        self._judge = ray.cloudpickle.loads(judge)

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        verdicts: list[tuple[int, Any]] = []
        problem = None
        try:
            for start, packed in zip(map(int, batch["start"]), batch["rows"], strict=True):
                rows = self._ray.cloudpickle.loads(bytes.fromhex(packed))
                fresh = self._tell("begin", f"chunk {start}")
                for at, verdict in self._judged(rows) if fresh else self._warily(rows, start):
                    verdicts.append((start + at, verdict))
        except JudgeError as error:
            kind = CapReachedError if isinstance(error, CapReachedError) else JudgeError
            problem = kind(str(error))
        return {"done": [self._ray.cloudpickle.dumps((verdicts, problem)).hex()]}

    def _tell(self, what: str, work: str) -> Any:
        return self._ray.get(getattr(self._ledger, what).remote(work))

    def _warily(self, rows: Sequence[Item | PairItem], start: int) -> Iterator[tuple[int, Any]]:
        """Row by row, to find out whether one of them killed the last worker."""
        for at, row in enumerate(rows):
            work = f"row {start + at}"
            if self._tell("begin", work):
                yield from ((at, verdict) for _, verdict in self._judged([row]))
                self._tell("finish", work)
            elif self._tell("give_up", work) <= _MOST_FATAL_ROWS:
                yield at, _failed(row, "its Ray worker died on this row")
            else:
                raise JudgeError(
                    f"The Ray workers of '{self._judge.name}' keep dying. Give them more memory, "
                    "then run the same command again: it will carry on from here."
                )

    def _judged(self, rows: Sequence[Item | PairItem]) -> Iterator[tuple[int, Any]]:
        """A row that makes the judge raise fails alone, as it does without Ray."""
        waiting = dict(enumerate(rows))
        try:
            for at, verdict in self._asked(rows):
                waiting.pop(at, None)
                yield at, verdict
            reason = "the judge gave no verdict"
        except JudgeError:
            raise
        except Exception as error:
            reason = described(error)
        for at, row in waiting.items():
            alone = self._judged([row]) if len(rows) > 1 else [(0, _failed(row, reason))]
            yield from ((at, verdict) for _, verdict in alone)

    def _asked(self, rows: Sequence[Item | PairItem]) -> Iterable[tuple[int, Any]]:
        call = call_for(rows[0])
        if stream := call.stream(self._judge):
            return stream(rows)
        started = time.perf_counter()
        verdicts = list(call.batch(self._judge)(rows))
        seconds = (time.perf_counter() - started) / len(rows)
        timed = [
            replace(verdict, seconds=seconds) if getattr(verdict, "seconds", 0) is None else verdict
            for verdict in verdicts
        ]
        return list(zip(range(len(rows)), timed, strict=True))


def _failed(row: Item | PairItem, note: str) -> Verdict | PairVerdict:
    return (PairVerdict if isinstance(row, PairItem) else Verdict)(None, failed=True, note=note)


def _connect(address: str) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    settings: dict[str, Any] = {}
    if address == "local":
        # A cluster of one machine has no reason to listen beyond it.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        settings = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
    import ray
    import ray.data

    if not ray.is_initialized():
        if address not in ("local", "auto"):
            _check_reachable(address)
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False, **settings)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise JudgeError(f"Cannot use the Ray cluster '{address}': {error}") from error
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    return ray


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying a wrong address for minutes."""
    cure = (
        "Run on a machine of the cluster, with --ray auto or its head's HOST:PORT, or use 'local'."
    )
    try:
        parts = urlsplit(f"//{address}")
        if not parts.port:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise JudgeError(f"Cannot reach a Ray cluster at {address} ({error}). {cure}") from None
