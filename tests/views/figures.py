"""Whether the figures that a medium shows are those of ``--json``, whatever words stand between.

A column of a table must be one field of one JSON table, each cell from a row that has the same
names, in the same order. In prose, an interval must be that of one JSON figure, and any other
fraction a JSON value, unless the JSON has that very sentence.
"""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

_NAMED_BY = ["task", "criterion", "model", "model_a", "model_b", "judge", "judge_a", "judge_b"]
_NAMED_BY += ["other", "rater", "period", "statistic", "topic"]
_SIDES = [("model_a", "model_b"), ("judge_a", "judge_b"), ("judge", "other")]
_RATES = "estimate", "lower", "upper", "raw", "length_controlled", "score", "head_to_head"
_NUMBER = r"(?<![\w.,])[-+−]?\d+(?:,\d{3})*(?:\.\d+)?"
_INTERVAL = re.compile(
    rf"(?:({_NUMBER})(?:%| points?)? (?!interval))?"
    rf"(?:\(|\[|interval (?:of )?)({_NUMBER})%?(?: to|,) ({_NUMBER})"
)
_OF_NO_JUDGE = re.compile("corrected|task|criterion|model")
_FRACTION = re.compile(r"(?<![\w.,$])[-+−]?\d+\.\d+")


@cache
def _limits(written):
    slack = 0.5001 * 10 ** -len(written.partition(".")[2])
    number = float(written.replace("−", "-").replace(",", ""))
    return number - slack, number + slack


def _equal(written, value):
    """To the last digit that is written."""
    low, high = _limits(written)
    return low <= value <= high


class Row(NamedTuple):
    table: str
    names: dict[str, str]
    values: dict[str, float]


def _walk(part, table=""):
    if isinstance(part, dict):
        yield table, part
        for key, inner in part.items():
            yield from _walk(inner, f"{table}/{key}")
    elif isinstance(part, list):
        for inner in part:
            yield from _walk(inner, table)
    elif isinstance(part, str):
        yield table, part


def _other_side(row):
    """The row of a pair as its second name has it."""
    if "other" in row.names:
        names = {"judge": row.names["other"], "other": row.names["judge"]}
        return row._replace(names=row.names | names)
    values = dict(row.values)
    for field, value in row.values.items():
        stem = field.removesuffix("_lower").removesuffix("_upper")
        if stem in _RATES:
            is_gap = row.table.endswith("differences") and stem != "head_to_head"
            other = re.sub(
                "lower|upper", lambda end: "upper" if end[0] == "lower" else "lower", field
            )
            values[other] = -value if is_gap else 1 - value
    if "win" in values:
        values |= {"win": row.values["loss"], "loss": row.values["win"]}
    names = {"model_a": row.names["model_b"], "model_b": row.names["model_a"]}
    return Row(row.table, row.names | names, values)


class Figures:
    """All that some JSON documents hold."""

    def __init__(self, documents):
        parts = list(_walk(documents))
        self.sentences = " ".join(part for _, part in parts if isinstance(part, str))
        records = [(table, part) for table, part in parts if isinstance(part, dict)]
        kinds = defaultdict(set)
        for _, record in records:
            for key in _NAMED_BY:
                if isinstance(record.get(key), str):
                    kinds[key.partition("_")[0]].add(record[key])
        # The only one of its kind may go unnamed.
        self.known = {name for names in kinds.values() if len(names) > 1 for name in names}
        self.places = [self.known & kinds["task"], self.known & kinds["criterion"]]
        every = sorted({name for names in kinds.values() for name in names}, key=len, reverse=True)
        self.name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, every))})(?!\w)")
        self.rows = [self._row(table, record) for table, record in records]
        self.rows += [
            self._row(f"{table}/recorded", record | {"judge": judge})._replace(
                values={"score": score}
            )
            for table, record in records
            for judge, score in record.get("recorded", {}).items()
        ]
        self.rows += [
            self._row(table, {key: x for key, x in record.items() if _OF_NO_JUDGE.match(key)})
            for table, record in records
            if table == "/audit/damage"
        ]
        self.rows += [_other_side(row) for row in self.rows if {"model_b", "other"} & {*row.names}]
        self.by_names = defaultdict(list)
        for row in self.rows:
            self.by_names[frozenset(row.names.values())].append(row)

    def _row(self, table, record):
        names = {key: record[key] for key in _NAMED_BY if str(record.get(key)) in self.known}
        values = {key: x for key, x in record.items() if type(x) in (int, float)}
        if "width" in values:
            values["half the width"] = values["width"] / 2
        if "margin" in values:
            values["the limit below"] = -values["margin"]
        return Row(table, names, values)

    def _numbers(self, text):
        return re.findall(_NUMBER, self.name.sub("name", text))

    def _names(self, text):
        return [name for name in self.name.findall(text) if name in self.known]

    def _about(self, cell):
        """The rows of the JSON that this cell could come from."""
        own, title = self._names(f"{cell.row} {cell.heading}"), self._names(cell.title)
        wanted, named = set(own), {*own, *title}
        # The title says which task or criterion it is, unless the row does.
        wanted.update(*(kind.intersection(title) for kind in self.places if kind.isdisjoint(own)))
        order = title + own if len(own) < 2 else own
        counts = self._numbers(f"{cell.row} {cell.heading}")
        for row in (
            row for names in self.by_names if names <= named for row in self.by_names[names]
        ):
            if not (wanted <= {*row.names.values()} or row.table == "/plan/frontier"):
                continue
            sides = ([row.names.get(key) for key in keys] for keys in _SIDES)
            if any(
                a and b and order.index(a) > order.index(b) for a, b in sides if {a, b} <= {*order}
            ):
                continue
            if all(f"{row.values[key]:g}" in counts for key in ("k", "level") if key in row.values):
                yield row

    def wrong(self, shown):
        """What a medium shows that the JSON does not have."""
        return [*self._wrong_cells(shown.cells), *self._wrong_prose(shown.prose)]

    def _wrong_cells(self, cells):
        fields = {}
        for cell in cells:
            if cell.heading == "k":
                continue  # it names the row, whose other cells are held to it
            # "2 of 3" tasks: the total is checked where the run is counted.
            numbers = self._numbers(re.sub(r"^(\d+) of \d+$", r"\1", cell.text))
            rows = list(self._about(cell)) if numbers else []
            for place, written in enumerate(numbers):
                found = {
                    (row.table, field.replace("the limit below", "margin"), factor)
                    for row in rows
                    for field, value in row.values.items()
                    for factor in (1, 100)
                    if _equal(written, factor * value)
                }
                column = cell.table, cell.column, len(numbers), place
                if found := found & fields.get(column, found):
                    fields[column] = found
                else:
                    yield written, cell

    def _wrong_prose(self, paragraphs):
        values = [value for row in self.rows for value in row.values.values()]
        for sentence in (one for text in paragraphs for one in re.split(r"(?<=\.) ", text)):
            for found in _INTERVAL.finditer(sentence):
                if not self._has_interval(*found.groups()):
                    yield found[0], sentence
            is_quoted = sentence.removeprefix("- ") in self.sentences
            for written in _FRACTION.findall(self.name.sub("name", sentence)):
                if is_quoted and (f"±{written}" in sentence or f"{written}%" not in sentence):
                    continue
                if not any(
                    _equal(written.lstrip("+-−"), f * abs(x)) for x in values for f in (1, 100)
                ):
                    yield written, sentence

    def _has_interval(self, estimate, lower, upper):
        for row in self.rows:
            for field in (field for field in row.values if field.endswith("lower")):
                stem = field.removesuffix("lower")
                ends = row.values[field], row.values.get(f"{stem}upper", float("nan"))
                names = [stem[:-1]] if stem else ["estimate", "effect"]
                middle = next((row.values[x] for x in names if x in row.values), float("nan"))
                # As it is, as the other side's lead, and as a win rate.
                for figures in (
                    (middle, *ends),
                    (-middle, -ends[1], -ends[0]),
                    (middle + 0.5, ends[0] + 0.5, ends[1] + 0.5),
                ):
                    pairs = list(zip((estimate, lower, upper), figures, strict=True))
                    if any(all(_equal(a, f * b) for a, b in pairs if a) for f in (1, 100)):
                        return True
        return False
