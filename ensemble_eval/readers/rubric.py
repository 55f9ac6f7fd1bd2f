"""The criteria that answers are rated on, and their scales, however the user states them."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, TypeAlias

from ensemble_eval.errors import InputError
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.messages import listing, shown
from ensemble_eval.readers.values import folded
from ensemble_eval.tables import DEFAULT_KEYS

UNNAMED = DEFAULT_KEYS["criterion"]

_KINDS = {"": "a rating", "pass": "a criterion", "failure": "a failure mode"}
_NUMBER = r"([+-]?\d+(?:[.,]\d+)?)"
_RANGE = re.compile(rf"{_NUMBER}\s*(?:\.\.\.?|…|[-–:]|to)\s*{_NUMBER}")


@dataclass(frozen=True)
class Rubric:
    criteria: tuple[Criterion, ...] = ()
    """Those that the user named."""
    others: tuple[float, float] | None = None
    """The scale of every criterion that is not named."""
    found: tuple[str, ...] = ()
    """Those of the others that a run has met."""

    @classmethod
    def of(cls, scale: "Scale") -> "Rubric":
        """From ``scale=(1, 5)``, ``{"tone": (1, 3)}``, or texts such as ``tone=1..3``.

        In a mapping, a criterion may also be the table that a panel file has for it, such as
        ``{"rude": {"question": "Is the reply rude?", "failure": True}}``.
        """
        if isinstance(scale, Rubric):
            return scale
        entries: list[tuple[object, Any]]
        if isinstance(scale, Mapping):
            entries = list(scale.items())
        elif isinstance(scale, str):
            entries = _entries([scale])
        elif isinstance(scale, Sequence) and all(_is_entry(text) for text in scale):
            entries = _entries(map(str, scale))
        else:
            entries = [("", scale)]
        found: dict[str, Criterion] = {}
        for name, given in entries:
            name = str(name).strip()
            one = described(name, given if isinstance(given, Mapping) else {"scale": given})
            if found.setdefault(name, one) != one:
                which = shown(name) if name else "the ratings"
                raise InputError(
                    f"There are two scales for {which}. Keep one, or name each one's criterion, "
                    "as in --scale tone=1..3."
                )
        if not found:
            raise InputError("The scale is empty. Give its ends, as in scale=(1, 5).")
        others = found.pop("", None)
        return cls(_once_each(found.values()), (others.low, others.high) if others else None)

    @classmethod
    def of_options(
        cls, scales: Sequence[str], criteria: Sequence[str], failures: Sequence[str]
    ) -> "Rubric | None":
        """From ``--scale``, and ``--criterion`` and ``--failure`` as ``NAME=QUESTION``."""
        rated = cls.of(scales) if scales else cls()
        found = list(rated.criteria)
        for flag, texts in (("--criterion", criteria), ("--failure", failures)):
            for text in texts:
                name, _, question = (part.strip() for part in text.partition("="))
                if not name or not question or "?" in name:
                    raise InputError(
                        f"{flag}: cannot read {shown(text)}. Give a short name and a question, as "
                        f'in {flag} refund="Did the assistant promise a refund?"'
                    )
                new = described(name, {"question": question, "failure": flag == "--failure"})
                found += [new] * (new not in found)
        return cls(_once_each(found), rated.others) if found or rated.others else None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        criteria = (
            Criterion(**one | {"levels": {float(at): text for at, text in one["levels"].items()}})
            for one in record["criteria"]
        )
        others = record["others"] and tuple(record["others"])
        return cls(tuple(criteria), others, tuple(record["found"]))

    def record(self) -> dict[str, Any]:
        """What a run stores."""
        return asdict(self)

    @property
    def names(self) -> list[str]:
        return [*(criterion.name for criterion in self.criteria), *self.found]

    @property
    def questions(self) -> list[str]:
        """The names of the yes/no criteria."""
        return [criterion.name for criterion in self.criteria if criterion.yes]

    @property
    def failures(self) -> list[str]:
        """The names of the failure modes."""
        return [criterion.name for criterion in self.criteria if criterion.yes == "failure"]

    @property
    def by_row(self) -> bool:
        """One of its questions is each row's own."""
        return any(criterion.by_row for criterion in self.criteria)

    @property
    def is_yes_no(self) -> bool:
        """It has questions, and nothing to rate."""
        return 0 < len(self.questions) == len(self.criteria) and not self.others

    def only(self, names: Collection[str], with_others: bool = False) -> "Rubric":
        kept = tuple(criterion for criterion in self.criteria if criterion.name in names)
        return replace(self, criteria=kept) if with_others else Rubric(kept)

    @property
    def implied(self) -> str:
        """The criterion of a table that has no such column."""
        return self.names[0] if len(self.criteria) == 1 and not self.others else UNNAMED

    def __getitem__(self, name: str) -> Criterion:
        name = self.implied if name == UNNAMED else name
        for criterion in self.criteria:
            if criterion.name == name:
                return criterion
        if self.others:
            return Criterion(name, *self.others)
        if name == UNNAMED:
            raise InputError(
                f"nothing says which of {listing(self.names)} was rated. Add a criterion column, "
                "or give each criterion a column of its own name."
            )
        if self.is_yes_no:
            raise InputError(
                f"the criterion {shown(name)} has no question; only {listing(self.names)} have "
                "one. Give it one with --criterion or --failure, or correct its name."
            )
        raise InputError(
            f"the criterion {shown(name)} has no scale; only {listing(self.names)} have one. "
            f"Give it one, as in --scale {shown(f'{name}=1..5')}, or correct its name."
        )

    def under(self, newer: "Rubric") -> "Rubric":
        """This rubric where the newer one says nothing. A bare scale keeps the wording."""
        merged = {criterion.name: criterion for criterion in self.criteria}
        for new in newer.criteria:
            old = merged.get(new.name, new)
            bare = replace(old, description="", levels={}) == new
            merged[new.name] = old if bare else new
        _once_each([*self.criteria, *newer.criteria], reworded=True)
        return Rubric(tuple(merged.values()), newer.others or self.others).knowing(self.found)

    def knowing(self, names: Iterable[str]) -> Self:
        """With these among its ``names``, if it has a scale for them."""
        new = [name for name in dict.fromkeys(names) if self.others and name not in self.names]
        return replace(self, found=(*self.found, *new))


CHECKLIST = Rubric(others=(0.0, 1.0))
"""Given as the scale, this very object says that each question has weighted criteria of its own."""

Scale: TypeAlias = Rubric | str | Sequence[float] | Sequence[str] | Mapping[str, Any]


def _once_each(criteria: Iterable[Criterion], reworded: bool = False) -> tuple[Criterion, ...]:
    """Refuse a question's name that another criterion has, unless it may be ``reworded``."""
    seen: dict[str, Criterion] = {}
    for one in (criteria := tuple(criteria)):
        other = seen.setdefault(letters(one.name), one)
        if other.yes != one.yes:
            raise InputError(
                f"{shown(one.name)} is both {_KINDS[other.yes]} and {_KINDS[one.yes]}, so its "
                "labels would mean two things. Give one of them another name."
            )
        if one.yes and other is not one and not (reworded and other.name == one.name):
            raise InputError(
                f"There are two questions for {shown(other.name)}. Keep one, and spell its name "
                "one way."
            )
    return criteria


def letters(name: str) -> str:
    """A criterion's name without its letter case and its choice of word separator."""
    return re.sub(r"[\s_-]+", "", folded(name))


def _asked(name: str, table: Mapping[str, Any]) -> Criterion:
    if unknown := sorted(set(table) - {"question", "failure"}):
        raise InputError(
            f"a yes/no criterion takes no {shown(unknown[0])}. Use name, question, failure."
        )
    question, failure = table.get("question"), table.get("failure", False)
    if not isinstance(question, str) or not question.strip():
        raise InputError(f'{shown(name)} has no question. Add a line like question = "...?".')
    if not isinstance(failure, bool):
        raise InputError("failure must be true or false, with no quotes.")
    if name in ("", UNNAMED):
        raise InputError(f"A yes/no criterion cannot be called {shown(name)}. Name it otherwise.")
    return Criterion(name, 0.0, 1.0, question.strip(), yes="failure" if failure else "pass")


def described(name: str, table: Mapping[str, Any]) -> Criterion:
    """A criterion from its ``scale``, its ``description`` and the meaning of its ``levels``; or
    from its ``question``, and whether a yes is a ``failure``."""
    if "question" in table or "failure" in table:
        return _asked(name, table)
    if unknown := sorted(set(table) - {"scale", "description", "levels"}):
        raise InputError(
            f"unknown key {shown(unknown[0])}. Use name, description, scale, levels; or for yes "
            "and no, name, question, failure."
        )
    if not isinstance(description := table.get("description", ""), str):
        raise InputError("the description must be a text in quotes.")
    if "scale" not in table:
        raise InputError(f'{shown(name)} has no scale. Add a line like scale = "1..5".')
    bare = Criterion(name, *bounds(table["scale"]), description.strip())
    return replace(bare, levels=_levels(table.get("levels", {}), bare))


def _levels(given: Any, criterion: Criterion) -> dict[float, str]:
    if isinstance(given, list | tuple) and len(given) == len(criterion.steps):
        given = dict(zip(criterion.steps, given, strict=True))
    if not isinstance(given, Mapping):
        raise InputError(
            f"the levels must be a list of {len(criterion.steps)} texts, lowest first, or a table "
            f'such as {{ {criterion.high:g} = "..." }}.'
        )
    levels = {}
    for key, value in given.items():
        # TOML reads the bare key 0.5 as the key 5 in a table 0.
        parts = value.items() if isinstance(value, Mapping) else [(None, value)]
        for decimals, text in parts:
            at = f"{key}" if decimals is None else f"{key}.{decimals}"
            rating = float(at.replace(",", ".")) if re.fullmatch(_NUMBER, at) else math.nan
            if not criterion.low <= rating <= criterion.high or not isinstance(text, str):
                raise InputError(
                    f"the level {shown(at)} must be a rating on the scale {criterion.scale}, with "
                    "its meaning as a text."
                )
            levels[rating] = text.strip()
    return dict(sorted(levels.items()))


def bounds(given: Any) -> tuple[float, float]:
    """The ends of one scale, from a pair of numbers or a text such as ``1..5``."""
    ends = given
    if isinstance(given, str):
        found = _RANGE.fullmatch(given.strip())
        ends = [end.replace(",", ".") for end in found.groups()] if found else ()
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(
            f"{shown(given)} is not a scale. Give the lowest rating and then the highest, as in "
            "--scale 1..5 or --scale tone=1..3; in Python, scale=(1, 5)."
        )
    return low, high


def _is_entry(text: object) -> bool:
    return isinstance(text, str) and not re.fullmatch(_NUMBER, text)


def _entries(texts: Iterable[str]) -> list[tuple[object, Any]]:
    """A comma parts two scales where a name follows it."""
    parts = (part for text in texts for part in re.split(r"(?<=\d),(?=\s*[^\d\s][^=]*=)", text))
    return [(name, ends) for name, _, ends in (part.rpartition("=") for part in parts)]
