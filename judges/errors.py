"""Errors that stop a judge as a whole. A fault in one answer is a failed verdict instead."""

from importlib.util import find_spec


class JudgeError(Exception):
    """A judge cannot be built, trained or run.

    Raise it from a judge of your own to stop the run; the verdicts so far are kept. Any other
    exception fails only the answer that caused it.

    Args:
        *args: The message, which gives the cure.
    """


class CapReachedError(JudgeError):
    """The next call might cost more than is left. The run goes on without this judge."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless all of the extra's ``modules`` are installed."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise JudgeError(
            f"This needs {', '.join(missing)}. Install the '{extra}' extra: "
            f"run pip install '.[{extra}]' in a checkout of ensemble-eval."
        )


def described(error: BaseException) -> str:
    """An error from a judge's own code, to be stored. A server's words may echo its key."""
    cause: BaseException | None = error
    seen = []
    while cause is not None and cause not in seen:
        seen.append(cause)
        # As the usual HTTP clients, and the model makers' libraries, keep the status.
        for holder in (cause, getattr(cause, "response", None)):
            for name in ("status_code", "status", "code"):
                if isinstance(status := getattr(holder, name, None), int) and 300 <= status < 600:
                    return f"{type(error).__name__}: HTTP {status}"
        cause = cause.__cause__ or cause.__context__
    return f"{type(error).__name__}: {error}"
