"""What happens to every log's answers: which targets are references, and which scores count."""

import math
import re
from collections import Counter
from collections.abc import Collection
from statistics import fmean

from ensemble_eval.messages import listing
from ensemble_eval.readers.cells import as_text, is_missing, last_mention
from ensemble_eval.readers.directions import (
    counts_right_answers,
    counts_something_else,
    is_a_measure,
)
from ensemble_eval.readers.logs.log import Log, number
from ensemble_eval.readers.logs.prompts import is_letter, last_question, lettered_options
from ensemble_eval.readers.logs.targets import CODE_OR_TESTS, doubt
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.rubric import UNNAMED, Rubric
from ensemble_eval.readers.schemas import Schema
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.wide import REASONING, RECORDED
from ensemble_eval.tables import (
    EXACT_JUDGE,
    FAILED_ON_FORMAT,
    HARNESS_SCORED,
    LOG_LIKELIHOOD,
    ON_SCALE,
)

_MAIN = re.compile(r"^acc$|prompt_level_strict|pass(?:@|_at_)1\b")
_RUNS_TESTS = re.compile(r"pass(?:@|_at_)1\b")
_REFUSALS = re.compile("refus")
_NOTHING_FOUND = ("", "[invalid]", "[invalidanswer]")
_LEAST_RISE = 0.1
_FEWEST = 3
"""Rows on each side, before they can show which way a metric runs."""


class Answers:
    """Finishes one file's rows, a batch at a time. The first batch shows what its targets are."""

    _needs_references = True

    def __init__(self, log: Log, source: Source, chosen: str) -> None:
        self._log, self._source, self._chosen = log, source, chosen
        self._is_grade: dict[str, bool] = {}
        self._main = ""
        self._doubts: tuple[str, str] | None = None
        self._repeats = Counter[int]()

    def finish(self, rows: list[Record]) -> list[Record | None]:
        """The rows with their scores as verdicts, and ``None`` for one that is left out."""
        graded: set[str] = set()
        for row in rows:
            given = self._given(row.get("scores", {}), row.pop("ratings", None))
            row["failed"] = [name for name, value in given.items() if is_missing(value)]
            graded.update(named := row.pop("graded", ()))
            row["scores"] = self._numbers(given, named)
            row["pooled"] = self._numbers(row.get("pooled", {}))
        if self._doubts is None:
            self._check_directions(rows, graded)
        metrics = [name for name, is_grade in self._is_grade.items() if is_grade]
        chosen = list(filter(self._is_chosen, metrics))
        if self._chosen and not chosen and self._chosen not in rows[0]:
            self._source.warn(f"it has no score named {self._chosen!r}.")
        ranked = chosen or sorted(metrics, key=lambda name: not _MAIN.search(name))
        # Where a task measures nothing but refusals, to refuse is what it asks for.
        self._main = self._main or [*ranked, *filter(_REFUSALS.search, self._is_grade), ""][0]
        if self._doubts is None:
            written = [row for row in rows if self._log.harness and LOG_LIKELIHOOD not in row]
            self._doubts = (
                doubt(written, "references", self._main),
                doubt(written, "spare", self._main),
            )
        votes = chosen if self._chosen else self._voting(metrics, ranked[:1])
        reasons = [row.pop("reasons", {}) for row in rows]
        done = [self._row(row, votes, *self._doubts) for row in rows]
        return [
            row and row | self._reasoning(row, own) for row, own in zip(done, reasons, strict=True)
        ]

    def _reasoning(self, row: Record, reasons: Record) -> Record:
        """What the graders that vote wrote. One that compares strings only repeats the response."""
        named = {f"{self._log.harness}:{name}": as_text(text) for name, text in reasons.items()}
        return {
            REASONING + name: text
            for name, text in named.items()
            if RECORDED + name in row and text not in as_text(row.get("response"))
        }

    def _given(self, scores: Record, ratings: Record | None) -> Record:
        return scores

    def _voting(self, metrics: list[str], main: list[str]) -> list[str]:
        """The metrics that count as judges where the user has chosen none."""
        return main if self._log.main_score_only else metrics

    def _check_directions(self, rows: list[Record], graded: set[str]) -> None:
        """Beside a metric that is known to count right answers, another must rise with it."""
        votes = [name for name, is_grade in self._is_grade.items() if is_grade]
        known = list(filter(counts_right_answers, votes))
        for name in votes:
            vouched = name in known or (name in graded and not counts_something_else(name))
            if not self._is_chosen(name) and (
                _upside_down(rows, name) or not (vouched or _rises_with(rows, name, known))
            ):
                self._set_aside(name)

    def _is_chosen(self, metric: str) -> bool:
        return self._chosen in (metric, metric.split("/")[0])

    def _set_aside(self, metric: str) -> None:
        self._is_grade[metric] = False
        self._source.note(f"{metric} is no vote for a right answer")

    def _numbers(self, scores: Record, graded: Collection[str] = ()) -> dict[str, float]:
        """A metric that leaves the range from 0 to 1 on any row is no grade on the others."""
        numbers = _numeric(scores)
        for name, value in numbers.items():
            if name not in self._is_grade:
                trusted = self._is_chosen(name) or name in graded
                self._is_grade[name] = trusted or not is_a_measure(name)
                if not trusted and 0 <= value <= 1 and counts_something_else(name):
                    self._set_aside(name)
            if self._is_grade[name] and not 0 <= value <= 1:
                self._is_grade[name] = False
                self._source.note(f"if {name} is a rating, add --scale to use it")
        return numbers

    def _row(self, row: Record, votes: list[str], doubted: str, spare_too: str) -> Record | None:
        scores, pooled = row.pop("scores"), row.pop("pooled")
        spare, prompt = row.pop("spare", []), row.pop("prompt", None)
        failed, compared = row.pop("failed"), row.pop("compared", {})
        why = row.pop("doubt", f"its targets are {doubted}" if doubted else "")
        if "id" in row and "repeat" not in row:
            key = hash(str([row.get("task"), row["id"], row.get("model")]))
            row["repeat"] = self._repeats[key]
            self._repeats[key] += 1
        if LOG_LIKELIHOOD in row:
            return self._picked(row, scores)
        for name in failed:
            if name in votes or not votes:
                named = row["id"] if "id" in row else row["question"]
                self._source.leave_out("verdict", f"of {name} on which the grader failed", named)
        if self._log.harness and (why or not row["references"]):
            row["references"] = [] if spare_too else spare
            if row["references"]:
                self._source.note("references from its documents, as the targets are none")
            elif self._needs_references:
                return self._unreferenced(row, pooled | scores, why, self._main in failed)
        if self._log.harness and not row.get("choices"):
            options = lettered_options(last_question(prompt or row["question"]))
            picks = (is_letter(r) or r.isdecimal() or r in options for r in row["references"])
            row["choices"] = options if any(picks) else []
        cast = {name: scores[name] for name in votes if name in scores}
        if unread := self._failed_on_format(row, cast, compared):
            row[FAILED_ON_FORMAT] = "\n".join(unread)
        return row | self._verdicts(cast)

    def _failed_on_format(self, row: Record, cast: Record, compared: Record) -> list[str]:
        return [
            f"{self._log.harness}:{name}"
            for name, text in compared.items()
            if cast.get(name) == 0 and _only_format(text, row["references"])
        ]

    def _picked(self, row: Record, scores: dict[str, float]) -> Record | None:
        """An answer that was picked by log-likelihood. One metric is its result, and is exact."""
        if self._main not in scores:
            self._source.warn(
                "answers with no text and no accuracy, as in a perplexity task, were left out."
            )
            return None
        self._source.note(
            "scored by log-likelihood, so there is no text to judge and "
            f"{self._main} stands as it is"
        )
        grades = {name: value for name, value in scores.items() if self._is_grade[name]}
        return row | {"response": ""} | self._only_main(scores) | grades

    def _unreferenced(
        self, row: Record, scores: dict[str, float], why: str, failed: bool
    ) -> Record:
        why = why or "it has answers with no reference"
        if failed:
            return row | {HARNESS_SCORED: True}
        if self._main not in scores:
            self._source.warn(
                f"{why}, and it holds no score for them either. Keep the harness's results "
                "beside it, or give an LLM judge (--judge) or recorded verdicts (--verdicts)."
            )
            return row
        self._source.warn(
            f"{why}, so the free judges do not vote on those and the harness's own metric, "
            f"{self._main}, is their score."
        )
        # Beside other targets, a metric of this name may match strings.
        if why.endswith(CODE_OR_TESTS) and _RUNS_TESTS.match(self._main):
            row[EXACT_JUDGE] = f"{self._log.harness}:{self._main}"
        return row | {HARNESS_SCORED: True} | self._only_main(scores)

    def _only_main(self, scores: dict[str, float]) -> Record:
        if others := [name for name in scores if name != self._main and self._is_grade[name]]:
            self._source.note(
                f"for {listing(others)} in its place, add --columns verdict={others[0]}"
            )
        return self._verdicts({self._main: scores[self._main]})

    def _verdicts(self, scores: dict[str, float]) -> Record:
        return {f"{RECORDED}{self._log.harness}:{name}": value for name, value in scores.items()}


class RatedAnswers(Answers):
    """With a scale every metric is a rating, whatever its name, its range or its direction."""

    _needs_references = False

    def __init__(self, log: Log, source: Source, chosen: str, rubric: Rubric) -> None:
        super().__init__(log, source, chosen)
        self._scales = {rubric.others, *((one.low, one.high) for one in rubric.criteria)} - {None}
        self._question = rubric.implied if chosen and rubric.is_yes_no else UNNAMED

    def _verdicts(self, scores: dict[str, float]) -> Record:
        """A metric that the user has chosen answers the only question, whatever its name."""
        if self._question != UNNAMED:
            scores = {f"{name}/{self._question}": value for name, value in scores.items()}
        return super()._verdicts(scores)

    def _given(self, scores: Record, ratings: Record | None) -> Record:
        return scores if ratings is None else ratings

    def _voting(self, metrics: list[str], main: list[str]) -> list[str]:
        return metrics

    def _check_directions(self, rows: list[Record], graded: set[str]) -> None:
        pass

    def _numbers(self, scores: Record, graded: Collection[str] = ()) -> dict[str, float]:
        numbers = _numeric(scores)
        self._is_grade |= dict.fromkeys(numbers, True)
        return numbers

    def _row(self, row: Record, votes: list[str], doubted: str, spare_too: str) -> Record | None:
        if self._log.scale:
            row[ON_SCALE] = self._scales == {self._log.scale}
        return super()._row(row, votes, doubted, spare_too)

    def _picked(self, row: Record, scores: dict[str, float]) -> Record | None:
        raise self._source.error(
            "it is scored by log-likelihood, and has no text to rate. Leave out --scale."
        )

    def _failed_on_format(self, row: Record, cast: Record, compared: Record) -> list[str]:
        return []


class GroundedAnswers(Answers):
    """A metric is a judge of groundedness only where the user says so."""

    _needs_references = False

    def _voting(self, metrics: list[str], main: list[str]) -> list[str]:
        if metrics:
            self._source.note(
                f"without {listing(metrics)}: if one says whether the context supports the "
                "response, add --columns verdict=NAME"
            )
        return []

    def _check_directions(self, rows: list[Record], graded: set[str]) -> None:
        pass

    def _picked(self, row: Record, scores: dict[str, float]) -> Record | None:
        raise self._source.error(
            "it is scored by log-likelihood, and has no text to check. Leave this log out."
        )

    def _failed_on_format(self, row: Record, cast: Record, compared: Record) -> list[str]:
        return []


def answers_of(log: Log, source: Source, chosen: str, schema: Schema) -> Answers:
    if schema.rubric:
        return RatedAnswers(log, source, chosen, schema.rubric)
    return (GroundedAnswers if schema.grounded else Answers)(log, source, chosen)


def _numeric(scores: Record) -> dict[str, float]:
    return {name: n for name, value in scores.items() if not math.isnan(n := number(value))}


def _only_format(compared: object, references: list[str]) -> bool:
    """Whether a string match failed for finding no answer, or one with more around it."""
    text = as_text(compared).strip()
    return text in _NOTHING_FOUND or _says(text, references)


def _says(text: str, references: list[str]) -> bool:
    return any(last_mention(reference, text) >= 0 for reference in references[:20])


def _upside_down(rows: list[Record], metric: str) -> bool:
    """Whether a metric is far lower on the responses that give a reference than on the others."""
    sides: dict[bool, list[float]] = {True: [], False: []}
    for row in rows[:: len(rows) // 500 + 1]:
        if metric in row["scores"] and row.get("references") and row.get("response"):
            sides[_says(as_text(row["response"]), row["references"])].append(row["scores"][metric])
    enough = min(map(len, sides.values())) >= _FEWEST
    return enough and fmean(sides[False]) - fmean(sides[True]) > 0.75


def _rises_with(rows: list[Record], metric: str, known: list[str]) -> bool:
    """Whether a metric is higher where a known one passes. With no such rows, nothing is shown."""
    sides: dict[bool, list[float]] = {True: [], False: []}
    for scores in (row["scores"] for row in rows if metric in row["scores"]):
        if theirs := [scores[name] for name in known if name in scores]:
            sides[max(theirs) > 0.5].append(scores[metric])
    if not sides[True]:
        return True
    return fmean(sides[True]) > (fmean(sides[False]) + _LEAST_RISE if sides[False] else 0.5)
