"""Building a run's judges again.

A run folder may come from a cache or from somebody else, so it cannot choose code to run or a key
to send. The user names such judges again.
"""

import os
import shlex
from collections.abc import Sequence
from typing import NoReturn
from urllib.parse import urlsplit

from ensemble_eval.errors import InputError
from ensemble_eval.judges.calls import Call
from ensemble_eval.judges.llm.keys import THIS_MACHINE, key_variable
from ensemble_eval.judges.llm.options import Spec
from ensemble_eval.judges.llm.own_prompts import OwnPrompt, is_inline
from ensemble_eval.judging.panel import Member, build_member
from ensemble_eval.judging.panel_files import TIED_TO
from ensemble_eval.judging.specs import is_plug_in
from ensemble_eval.store.records import JudgeRecord

_THE_USERS_CHOICE = {
    "api_key_env": "sends the key that api_key_env names",
    "trust_remote_code": "runs its model's own code",
}


def rebuilt(records: Sequence[JudgeRecord], call: Call) -> tuple[Member, ...]:
    """These judges, built from their specs. If one has to be named again, none is built."""

    def refuse(record: JudgeRecord, reason: str) -> NoReturn:
        raise InputError(
            f"The run's judge {record.name!r} {reason}, so it is not built from what the run "
            f"has stored. Name the judges again, with {_options(records)}. Their stored "
            "verdicts are not paid for twice."
        )

    for record in records:
        if reason := _why_not(record):
            refuse(record, reason)
    members = tuple(
        build_member(one.spec, one.options | {"name": one.name, TIED_TO: one.criterion}, call)
        for one in records
    )
    for record, member in zip(records, members, strict=True):
        if record.version.startswith(member.record.version):
            continue
        if _may_be_any_file(record):
            refuse(record, "has a prompt file that has changed")
        if "extra_body" in record.options:
            refuse(record, "may have had a key in extra_body, which a run does not keep")
    return members


def _may_be_any_file(record: JudgeRecord) -> bool:
    """Nearly any text with braces is a prompt, and a run must not have one sent to its server."""
    if not (prompt := record.options.get("prompt")) or is_inline(prompt):
        return False
    template = OwnPrompt(prompt)
    return not (template.is_jinja and template.variables & {"response", "first"})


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
    exposed = address.scheme == "http" and address.hostname not in THIS_MACHINE
    return exposed and bool(os.environ.get(key_variable(url, None)))


def _options(records: Sequence[JudgeRecord]) -> str:
    if any(record.options or record.criterion or not record.spec for record in records):
        return "--panel FILE or --judge"
    return shlex.join(word for record in records for word in ("--judge", str(record.spec)))
