"""Building a run's judges again.

A run folder may come from a cache or from somebody else, so it cannot choose code to run or a key
to send. The user names such judges again.
"""

import os
import shlex
from collections.abc import Sequence
from urllib.parse import urlsplit

from ensemble_eval.errors import InputError
from ensemble_eval.judges.calls import Call
from ensemble_eval.judges.llm.keys import key_variable
from ensemble_eval.judges.llm.options import Spec
from ensemble_eval.judging.panel import Member, build_member
from ensemble_eval.judging.specs import is_plug_in
from ensemble_eval.store.records import JudgeRecord

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_THE_USERS_CHOICE = {
    "api_key_env": "sends the key that api_key_env names",
    "trust_remote_code": "runs its model's own code",
}


def rebuilt(records: Sequence[JudgeRecord], call: Call) -> tuple[Member, ...]:
    """These judges, built from their specs. If one has to be named again, none is built."""
    for record in records:
        if reason := _why_not(record):
            raise InputError(
                f"The run's judge {record.name!r} {reason}, so it is not built from what the run "
                f"has stored. Name the judges again, with {_options(records)}. Their stored "
                "verdicts are not paid for twice."
            )
    return tuple(build_member(one.spec, one.options | {"name": one.name}, call) for one in records)


def _why_not(record: JudgeRecord) -> str | None:
    if not record.spec:
        return "came from Python"
    if is_plug_in(record.spec):
        return "is a plug-in"
    if _sends_key_in_clear(record.spec):
        return "sends your key over plain http"
    return next((why for name, why in _THE_USERS_CHOICE.items() if record.options.get(name)), None)


def _sends_key_in_clear(spec: str) -> bool:
    """A host's key goes to no other host, but the run must not strip its encryption on the way."""
    url = Spec.parse(spec.removeprefix("extractor:")).url if "openai:" in spec else ""
    address = urlsplit(url)
    exposed = address.scheme == "http" and address.hostname not in _THIS_MACHINE
    return exposed and bool(os.environ.get(key_variable(url, None)))


def _options(records: Sequence[JudgeRecord]) -> str:
    if any(record.options or not record.spec for record in records):
        return "--panel FILE or --judge"
    return shlex.join(word for record in records for word in ("--judge", str(record.spec)))
