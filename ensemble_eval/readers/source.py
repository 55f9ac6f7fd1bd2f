"""Where a table came from, so that every message can name the file and the row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ensemble_eval.errors import InputError
from ensemble_eval.messages import counted, listing


@dataclass
class Source:
    """A file or a table in memory, and what the user should be told about it.

    While a table is being read, its index holds the row numbers that messages quote.
    """

    name: str
    unit: str = "row"
    """What the row numbers count: lines of a text file, rows of a sheet, items of a list."""
    format: str = ""
    has_lists: bool = False
    """The format can hold a list, so a reference that is a string is never a list written out."""
    one_object: bool = False
    """It is JSON that is not a list, so that its one record may be the whole table."""
    unnested: bool = False
    """Its records lay under keys, which are now columns."""
    wide_labels: bool = False
    """Each rater has a column, so that one row of it is one answer."""
    rows: int = 0
    place: tuple[object, int] = (None, 0)
    """The number and the size of the record that a log's reader is at."""
    headers: dict[str, str] = field(default_factory=dict)
    """What the table calls each of our columns."""
    index_bases: dict[str, int] = field(default_factory=dict)
    """For each task whose references count the choices, where the count starts."""
    notes: list[str] = field(default_factory=list)
    dropped: list[dict[str, object]] = field(default_factory=list)
    """The rows and traces that were left out as failures, without their texts."""
    _warnings: list[str] = field(default_factory=list)
    _missing: dict[tuple[str, str], list[object]] = field(default_factory=dict)

    @property
    def warnings(self) -> list[str]:
        return self._warnings + [
            f"left out {counted(len(ids), noun)} {why} ({listing(ids, 3)}): "
            "a failure is not a wrong answer."
            for (noun, why), ids in self._missing.items()
        ]

    @property
    def lost(self) -> list[object]:
        """The id of each answer that was left out."""
        return [
            name for (noun, _), ids in self._missing.items() if noun != "verdict" for name in ids
        ]

    def at(self, row: object = None) -> str:
        return self.name if row is None else f"{self.name}, {self.unit} {row}"

    def error(self, problem: str, row: object = None) -> InputError:
        return InputError(f"{self.at(row)}: {problem}")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.append(text)

    def warn_of_unanswered(self, ids: Collection[str]) -> None:
        self.warn(
            f"the score leaves out {counted(len(ids), 'question')} with no answer "
            f"({listing(sorted(ids), 3)})."
        )

    def leave_out(self, noun: str, why: str, name: object) -> None:
        """Count an answer or a verdict that is missing through somebody else's failure."""
        self._missing.setdefault((noun, why), []).append(name)


def summarise(sources: Sequence[Source], noun: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What was read, and the warnings. Files that have the same to say say it once."""
    alike: dict[tuple[str, ...], list[Source]] = {}
    warned: dict[str, list[Source]] = {}
    for source in sources:
        if source.rows:
            alike.setdefault((source.format, *source.notes), []).append(source)
        for warning in source.warnings:
            warned.setdefault(warning, []).append(source)
    notes = (
        f"Read {counted(sum(one.rows for one in group), noun[:-1])} from {_names(group)} "
        f"({'; '.join(details)})."
        for details, group in alike.items()
    )
    return tuple(notes), tuple(f"{_names(group)}: {text}" for text, group in warned.items())


def _names(sources: Sequence[Source]) -> str:
    others = f" and {counted(len(sources) - 1, 'more file')}" if sources[1:] else ""
    return sources[0].name + others
