"""tau2-bench: a file of simulations. tau-bench's own results are a plain table."""

from collections.abc import Iterator

from ensemble_eval.readers.failures import ERROR
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, listed, member
from ensemble_eval.readers.records import Record
from ensemble_eval.tables import EXACT_JUDGE

_NOT_THE_AGENTS_FAULT = ("infrastructure_error", "unexpected_error")
_ASKS_A_MODEL = "NL_ASSERTION"


def _rows(file: File) -> Iterator[Record]:
    """The agent's policy is not among the messages, so it is the context."""
    info = member(file.path, "info") or {}
    environment = info.get("environment_info") or {}
    model = (info.get("agent_info") or {}).get("llm")
    for simulation in listed(file, "simulations"):
        if (ending := simulation.get("termination_reason")) in _NOT_THE_AGENTS_FAULT:
            file.source.leave_out("answer", ERROR, simulation["task_id"])
            continue
        reward = simulation.get("reward_info") or {}
        yield {
            "task": environment.get("domain_name") or "tau2",
            "id": simulation["task_id"],
            **({"model": model} if model else {}),
            "repeat": simulation.get("trial"),
            "context": simulation.get("policy") or environment.get("policy"),
            "messages": simulation["messages"],
            "termination_reason": ending,
            "reward": reward.get("reward"),
            EXACT_JUDGE: "" if _ASKS_A_MODEL in (reward.get("reward_basis") or ()) else "reward",
        }


def _matches(_: File, keys: set[str]) -> bool:
    return {"agent_info", "environment_info"} <= keys or {"simulations", "reward_info"} <= keys


TAU2_BENCH = Log("tau2-bench's results", _matches, _rows)
