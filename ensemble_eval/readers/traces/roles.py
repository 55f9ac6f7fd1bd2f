"""Which of the traces' scores are verdicts, which are labels, and on which criterion."""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ensemble_eval.messages import listing, shown, words_of
from ensemble_eval.readers import ratings, support, values
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.directions import counts_something_else, is_a_measure
from ensemble_eval.readers.rubric import UNNAMED, Rubric
from ensemble_eval.readers.schemas import Schema
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.traces.spans import PERSON, PROGRAM, Score

Kind = tuple[str, str]
"""A score's name, and who the file says gave it."""

_OPTIONS = {PERSON: "label", PROGRAM: "verdict"}
_EACH = "For a figure on each score, add --scale 0..1."


@lru_cache(maxsize=4096)
def _number(word: str) -> float | None:
    """``None`` for a category or a remark, and NaN for no vote."""
    return ratings.rating(values.folded(word)) if values.reads_as(ratings.rating, word) else None


@dataclass
class _Seen:
    """What a whole reading holds of one kind of score."""

    who: set[str] = field(default_factory=set)
    low: float = math.inf
    high: float = -math.inf
    whole: bool = True
    words: bool = False

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high

    @property
    def scale(self) -> str:
        if self.within(0, 1):
            return "0..1"
        top = next((top for top in (1, 5, 10, 100) if self.high <= top), math.ceil(self.high))
        return f"{min(math.floor(self.low), 1 if 1 < top <= 10 else 0)}..{top}"


class Survey:
    """Sees every score before the first row is made, so that all rows are read alike."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str, bool], _Seen] = {}

    def add(self, score: Score) -> None:
        if score.value is None and not score.failed:  # a bare comment, or a scorer that skipped
            return
        seen = self._seen.setdefault((score.name, score.by, score.is_mean), _Seen())
        seen.who.add(score.who)
        if (number := _number(as_text(score.value).strip())) is None:
            seen.words = True
        elif math.isfinite(number):
            seen.low, seen.high = min(seen.low, number), max(seen.high, number)
            seen.whole &= number.is_integer()

    @property
    def itemised(self) -> set[str]:
        return {name for name, _, is_mean in self._seen if not is_mean}

    def kinds(self) -> dict[Kind, _Seen]:
        """Less the means of scores that are there themselves."""
        itemised = self.itemised
        return {
            (name, by): seen
            for (name, by, is_mean), seen in sorted(self._seen.items())
            if not (is_mean and name in itemised)
        }


class Roles:
    def __init__(
        self,
        survey: Survey,
        tool: str,
        columns: Mapping[str, str],
        schema: Schema,
        source: Source,
    ) -> None:
        self._source, self._seen = source, survey.kinds()
        self.itemised, self._grounded, rubric = survey.itemised, schema.grounded, schema.rubric
        self._chosen = {role: self._named(columns.get(word, "")) for role, word in _OPTIONS.items()}
        self._unused: dict[str, str] = {}
        self._cautions: list[str] = []
        self.of = {
            kind: role for kind in self._seen if (role := self._role(kind, columns)) is not None
        }
        """Whose each kind of score is taken to be."""
        self.criteria = self._on_criteria(rubric) if rubric else self._on_correctness()
        """The criterion of each kind that is used. It is empty where the run has none."""
        self._check_known(bool(rubric))
        self.judges = self._name_judges(tool)
        self.labels = sorted({kind[0] for kind in self.criteria if self.of[kind] == PERSON})
        stated = rubric.names if rubric and self.criteria else []
        self.rows = list(dict.fromkeys([*stated, *self.criteria.values()])) or [""]
        """The criteria that each trace has a row for."""

    def _named(self, given: str) -> set[str]:
        names, found = {name for name, _ in self._seen}, set()
        for part in filter(None, [given] if given in names else given.split("+")):
            own = {part} & names or {name for name in names if words_of(name) == words_of(part)}
            if not own:  # the option may be meant for another file
                self._source.warn(f"it has no score named {shown(part)}.")
            found |= own
        return found

    def _role(self, kind: Kind, columns: Mapping[str, str]) -> str | None:
        """``None`` for a score that is left out, and empty where nothing says whose it is."""
        name, by = kind
        if self._seen[kind].words:
            self._unused[name] = "Its values are neither numbers nor yes and no."
            return None
        for role, names in self._chosen.items():
            # What the file says is overruled only where the name can mean no other scores.
            if name in names and (not by or not {(name, ""), (name, role)} & self._seen.keys()):
                return role
        if not by and not columns.keys().isdisjoint(_OPTIONS.values()):
            self._unused[name] = "To use it, say who gave it: name it in --columns too."
            return None
        # To say whose an unclear score is leaves the clear ones as they are.
        chosen = self._chosen.get(by, set())
        picks = _OPTIONS.get(by) in columns and not any((one, "") in self._seen for one in chosen)
        if picks and name not in chosen and (chosen or not columns[_OPTIONS[by]]):
            self._unused[name] = "--columns leaves it out."
            return None
        return by

    def _is_chosen(self, kind: Kind) -> bool:
        return kind[0] in self._chosen.get(self.of[kind], ())

    def _on_correctness(self) -> dict[Kind, str]:
        """With no criteria there is one figure, so people's scores must have one name."""
        kinds = list(filter(self._is_a_grade, self.of))
        people = [kind for kind in kinds if self.of[kind] == PERSON]
        labels = sorted({name for name, _ in [*filter(self._is_chosen, people)] or people})
        if labels[1:]:
            raise self._source.error(
                f"people gave the scores {listing(labels)}. {_EACH} To take one for right and "
                f"wrong, add --columns {_option('label', _typed(labels[0]))}."
            )
        has_a_judge = any(kind[0] in labels and self.of[kind] == PROGRAM for kind in kinds)
        kept = []
        for kind in kinds:
            outranked = self.of[kind] == PERSON or (has_a_judge and self.of[kind] == PROGRAM)
            if outranked and kind[0] not in labels and not self._is_chosen(kind):
                self._unused[kind[0]] = _EACH
            else:
                kept.append(kind)
        judges = sorted({kind[0] for kind in kept if self.of[kind] == PROGRAM})
        if judges[1:] and not (labels or self._grounded):
            self._cautions.append(
                f"{listing(judges)} count as judges of whether the answer is right. {_EACH}"
            )
        return dict.fromkeys(kept, "")

    def _is_a_grade(self, kind: Kind) -> bool:
        name, seen = kind[0], self._seen[kind]
        if self._grounded and self._is_chosen(kind):
            support.check_direction(name, self._source)
        if self._grounded and not self._is_chosen(kind):
            self._unused[name] = (
                "If one says whether the context supports the response, add --columns label=NAME "
                "where people gave it, or verdict=NAME where a judge did."
            )
        elif not seen.within(0, 1) or (self.of[kind] == PERSON and not seen.whole):
            self._unused[name] = f"To rate by it, add --scale {_option(name, seen.scale)}."
        elif not self._is_chosen(kind) and (counts_something_else(name) or is_a_measure(name)):
            self._unused[name] = (
                f"By its name it does not count good answers. To use it, add --scale "
                f"{_option(name, '0..1')}, or --failure {_option(name, 'QUESTION')}."
            )
        else:
            return True
        return False

    def _on_criteria(self, rubric: Rubric) -> dict[Kind, str]:
        """A score rates the criterion of its name, or the only one if ``--columns`` names it."""
        own = {kind: ratings.named(kind[0], rubric.names) for kind in self.of}
        stated = rubric.names or sorted(self._chosen[PERSON])
        shared = rubric.others if any(own.values()) or not rubric.names else None
        found = {}
        for kind, criterion in own.items():
            name, seen = kind[0], self._seen[kind]
            if not criterion and self._is_chosen(kind) and len(stated) == 1:
                criterion = stated[0]
            elif not criterion and shared and seen.within(*shared):
                criterion = name
            if criterion:
                found[kind] = criterion
            else:
                self._unused[name] = f"To rate by it, add --scale {_option(name, seen.scale)}."
                if len(stated) == 1 and self.of[kind]:
                    option = _option(_OPTIONS[self.of[kind]], _typed(name))
                    self._unused[name] += (
                        f" If it rates {shown(stated[0])}, add --columns {option}."
                    )
        return found

    def _check_known(self, rated: bool) -> None:
        if not (unclear := [kind for kind in self.criteria if not self.of[kind]]):
            return
        names = [_typed(name) for name, _ in unclear]
        as_labels = f"--columns {_option('label', '+'.join(names))}"
        if not rated and (names[1:] or not self._seen[unclear[0]].whole):
            as_labels += " --scale 0..1"
        people = "+".join(_typed(kind[0]) for kind in self.criteria if self.of[kind] == PERSON)
        raise self._source.error(
            f"it does not say who gave the scores {listing([name for name, _ in unclear])}. If "
            f"people did, add {as_labels}. If a judge or a program did, add --columns "
            f"{_option('verdict', '+'.join(names))}. To leave them out, add --columns "
            f"{_option('label', people)}"
        )

    def _name_judges(self, tool: str) -> dict[tuple[str, str, str], str]:
        """``TOOL:NAME``, with the scorer in front where several gave scores of that name."""
        kinds = [kind for kind in self.criteria if self.of[kind] == PROGRAM]
        judges = {}
        for name, by in kinds:
            # Users whose thumbs are taken as verdicts are one judge, and not a judge each.
            scorers = self._seen[name, by].who if by == PROGRAM else {""}
            several = len(scorers) > 1 or sum(kind[0] == name for kind in kinds) > 1
            criterion = self.criteria[name, by]
            tied = criterion not in ("", UNNAMED) and not ratings.named(name, [criterion])
            for who in scorers:
                parts = [(who or by or "api") * several, name, criterion * tied]
                judges[name, by, who] = f"{tool}:{'/'.join(filter(None, parts))}"
        return judges

    def describe(self, source: Source) -> None:
        if self.judges:
            source.note(f"its own verdicts as {listing(sorted({*self.judges.values()}))}")
        if self.labels:
            source.note(f"labels from the scores {listing(self.labels)}")
        alike: dict[str, list[str]] = {}
        for name, cure in self._unused.items():
            alike.setdefault(cure, []).append(name)
        for cure, names in alike.items():
            source.warn(f"no verdict or label was taken from the score {listing(names)}. {cure}")
        for caution in self._cautions:
            source.warn(caution)


def _typed(name: str) -> str:
    """A name without the marks that part an option's names."""
    return re.sub(r"[,+=]", "_", name)


def _option(name: str, value: str) -> str:
    return shlex.quote(f"{name}={value}")
