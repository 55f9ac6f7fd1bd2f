"""A panel: built judges, each with the record that the run keeps of it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from ensemble_eval.errors import InputError
from ensemble_eval.judges.abilities import Configured, Measures, OnScale, Priced, RatesApart, offers
from ensemble_eval.judges.calls import GRADE, Call
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judging.panel_files import TIED_TO, PanelFile, read_panel
from ensemble_eval.judging.specs import build_judge, is_plug_in
from ensemble_eval.store.records import FREE_JUDGES, JudgeRecord, Stage

DEFAULT_JUDGES = FREE_JUDGES

_SECRET_NAME = re.compile(
    r"(^key|(api|access|secret|private).?key|token|secret|password|credentials?|authorization)$",
    re.I,
)
_SECRET_IN_ADDRESS = re.compile(r"(?<=://)[^/\s]*@|(?<=[?&])(?!api-version=)([\w-]+=)[^&\s]*")


@dataclass(frozen=True)
class Member:
    judge: Any
    record: JudgeRecord

    @property
    def priced(self) -> bool:
        """Its cost is known, if only because it is free."""
        return not offers(self.judge, Priced) or self.judge.priced


@dataclass(frozen=True)
class Panel:
    members: tuple[Member, ...] = ()
    recorded: tuple[str, ...] = ()
    """The imported judges to use. Empty means all of them."""
    stages: tuple[Stage, ...] = ()
    left_out: frozenset[str] = frozenset()
    """The imported judges that a run holds and does not use."""
    default: bool = False
    """Nobody asked for these judges."""
    measures: str = ""
    """What its file says that the judges measure."""

    @property
    def stated_measure(self) -> str:
        """What its file or one of its judges says is measured, if anything."""
        stated = (self.measures, *(member.record.measures for member in self.members))
        return next(filter(None, stated), "")

    def check_measures(self, measure: str) -> None:
        """Refuse the judges that cannot measure this, if it is not whether answers are right."""
        for record in (member.record for member in self.members if measure):
            if record.needs_references or record.measures not in ("", measure):
                raise InputError(
                    f"{record.name} judges {record.measures or 'whether an answer is right'}, and "
                    f"its verdicts cannot count towards {measure}. Leave it out, and use it "
                    "apart, with another folder for its run."
                )

    def rating(self) -> "Panel":
        """The same judges, as a run of ratings records them."""
        return replace(self, members=tuple(map(_as_rater, self.members)))


def _as_rater(member: Member) -> Member:
    judge, record = member.judge, member.record
    if record.needs_references:
        return Member(judge, replace(record, by_correctness=True, on_scale=False))
    version = record.version + (f"+{judge.rating_version}" if offers(judge, RatesApart) else "")
    on_scale = bool(judge.on_scale) if offers(judge, OnScale) else None
    return Member(judge, replace(record, version=version, on_scale=on_scale))


def build_panel(
    judges: Sequence[Any] | None = None, file: Path | None = None, call: Call = GRADE
) -> Panel:
    """The judges of a panel file and of a list of specs or objects. Neither gives the default."""
    if judges is None:
        judges = () if file else DEFAULT_JUDGES
    elif not isinstance(judges, list | tuple):
        judges = [judges]
    written = read_panel(file) if file else PanelFile([], (), ())
    try:
        members = [build_member(spec, options, call) for spec, options in written.live]
    except JudgeError as error:
        raise JudgeError(f"{file}: {error}") from error
    members += [build_member(judge, {}, call) for judge in judges]
    names = [*(member.record.name for member in members), *written.recorded]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two judges are named '{twice[0]}'. Drop one, or give each a name in a panel file."
        )
    staged = [name for stage in written.stages for name in stage.judges]
    for name in staged:
        if name not in names or staged.count(name) > 1:
            raise InputError(
                f"{file}: '{name}' cannot be in that stage. Each judge may be in one stage, "
                f"and the judges are: {', '.join(names)}."
            )
    return Panel(tuple(members), written.recorded, written.stages, measures=written.measures)


def build_member(judge: Any, options: dict[str, Any], call: Call) -> Member:
    options = dict(options)
    name, criterion = options.pop("name", None), options.pop(TIED_TO, "")
    spec = judge if isinstance(judge, str) else None
    if spec is not None:
        judge = build_judge(spec, **options)
    elif isinstance(judge, type):
        raise JudgeError(f"{judge.__name__} is a class. Pass an object: {judge.__name__}().")
    _check(judge, spec or type(judge).__name__, call)
    version = judge.version
    if spec and options and is_plug_in(spec):
        # A plug-in's version seldom follows its options, and its verdicts usually do.
        # In a list, "key" is as likely to name a field, and a digest gives no secret away.
        shaping = _without_secrets(options, in_lists=False)
        settings = json.dumps(shaping, sort_keys=True, default=str)
        version += "+" + sha256(settings.encode()).hexdigest()[:8]
    # The judge is built again from these, and an address in a prompt is part of its text.
    ours = spec and not is_plug_in(spec)
    wording = {key: options[key] for key in ("prompt", "rubric") if ours and key in options}
    record = JudgeRecord(
        name=_without_secrets(name or judge.name),
        version=version,
        spec=_without_secrets(spec),
        options=_without_secrets(options) | wording,
        settings=_without_secrets(judge.settings if offers(judge, Configured) else {}),
        by_correctness=not call.offered_by(judge),
        criterion=criterion,
        measures=str(judge.measures or "") if offers(judge, Measures) else "",
    )
    return Member(judge, record)


def _check(judge: Any, called: str, call: Call) -> None:
    for attribute in ("name", "version"):
        value = getattr(judge, attribute, None)
        if not isinstance(value, str) or not value:
            raise JudgeError(
                f"The judge '{called}' has no {attribute}. Give it the text attributes name and "
                "version, and change the version whenever its verdicts may change."
            )
    if not GRADE.offered_by(judge) and not call.offered_by(judge):
        raise JudgeError(
            f"'{called}' cannot grade answers. Give it a method judge(items) that returns "
            "one verdict for each item."
        )


def _without_secrets(value: Any, in_lists: bool = True) -> Any:
    """A spec or options as a run folder may hold them: with no key, in a field or an address."""
    if isinstance(value, dict):
        kept = (key for key in value if not _SECRET_NAME.search(str(key)))
        return {str(key): _without_secrets(value[key], in_lists) for key in kept}
    if in_lists and isinstance(value, list | tuple):
        return [_without_secrets(one) for one in value]
    if isinstance(value, str) and "://" in value:
        return _SECRET_IN_ADDRESS.sub(lambda found: found[1] or "", value)
    return value
