"""The kinds of table that are read: their fields, other names for those, and their values."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ensemble_eval.readers import cures, marks, raters, ratings, support, values
from ensemble_eval.readers.rubric import CHECKLIST, Rubric, Scale
from ensemble_eval.readers.source import Source
from ensemble_eval.tables import ANSWER_KEYS, ON_SCALE, PAIR_KEYS, RATING_KEYS, TAGS, WEIGHT


@dataclass(frozen=True)
class Schema:
    """A kind of table: its fields, each with the other names that people give it.

    Its labels and verdicts say right or wrong. Those of the subclasses are sides, or ratings.
    """

    noun: str
    required: tuple[str, ...]
    fields: Mapping[str, str]
    rubric: Rubric | None = None
    """Its labels and verdicts are ratings."""
    grades_suffice: bool = False
    """Answers with no reference need no response either, if the user names a column of grades."""

    keys: ClassVar[list[str]] = ANSWER_KEYS
    paired: ClassVar[bool] = False
    checklist: ClassVar[bool] = False
    grounded: ClassVar[bool] = False
    """Its labels and verdicts say whether the context supports the response."""
    optional: ClassVar[tuple[str, ...]] = (WEIGHT,)
    """Fields that ``--columns`` may name for another of the command's files."""

    def rated(self, scale: Scale | None) -> "Schema":
        """The same table of ratings, if there is a scale."""
        if scale is None:
            return self
        fields = {**self.fields, "criterion": "criteria aspect dimension"}
        if scale is CHECKLIST:
            return self._of_checklists()
        for name, others in RATED.items():
            if name in fields and "response" not in fields:
                fields[name] += f" {others}"
        if "label" in fields and "response" in fields:
            # Beside the answers, a bare "rating" or "score" is as likely to be a judge's.
            fields["label"] += " human_rating human_score"
        fields |= {ON_SCALE: ""} if "judge" in fields else {}
        return RatingSchema(self.noun, self.required, fields, Rubric.of(scale), self.grades_suffice)

    def _of_checklists(self) -> "Schema":
        if "response" in self.fields:  # an answer may list its criteria, or get them elsewhere
            return ChecklistSchema(self.noun, self.required, {**self.fields, **_CHECKLIST})
        fields, value = {**self.fields, **_CRITERION}, GRADES["judge" in self.fields]
        fields[value] += " criteria_met met"
        return ChecklistSchema(self.noun, (*self.required, "criterion"), fields)

    def names(self, field: str, rarer: bool = False) -> list[str]:
        others = _RARER.get(field, []) if rarer and "response" in self.fields else []
        return [field, *self.fields[field].split(), *others]

    def known(self, columns: Mapping[str, str]) -> set[str]:
        """Every header that this kind of table recognises, in plain form."""
        own = {name for field in self.fields for name in self.names(field, rarer=True)}
        named = {plain(name) for given in columns.values() for name in (given, *given.split("+"))}
        return own | {"answer"} | named - {""}

    def outcomes(self, table: pd.DataFrame, name: str, source: Source) -> pd.Series:
        """A column of labels or of verdicts, as sides or as numbers."""
        if name != "label":
            return values.verdicts(table[name], source)
        header = source.headers.get(name, name)
        return values.labels(table[name], source, lambda: cures.for_labels(table, header))

    def is_vote(self, word: str) -> bool:
        """Whether a cell could be a label or a verdict."""
        return (
            values.reads_as(values.grade, word) and not abs(values.grade(values.folded(word))) > 1
        )

    def votes_in(self, table: pd.DataFrame, name: str) -> np.ndarray:
        """The cells of a column that could be votes."""
        return values.where(table[name], lambda word: word and self.is_vote(word))

    def lists_raters(self, headers: Collection[str]) -> bool:
        """Whether a row may stand several times, once for each person who labelled it."""
        return "label" in headers and "rater" in headers

    def with_criteria(self, table: pd.DataFrame, source: Source) -> pd.DataFrame:
        """The table with each row's criterion as the rubric spells it."""
        return table

    def with_raters(self, labels: pd.DataFrame) -> pd.DataFrame:
        """The labels with raters for the votes of people who are not named."""
        return labels

    def check_systems(self, keys: pd.DataFrame, source: Source) -> None:
        """Refuse a row whose models cannot be."""

    def scale_hint(self, column: pd.Series) -> str:
        """The cure for a column that was passed over, if a scale would make it readable."""
        return values.scale_hint(column)

    def criterion_cure(self, table: pd.DataFrame) -> str:
        """The cure for a key that is there twice, if a scale would tell its rows apart."""
        if "criterion" not in table:
            return ""
        return (
            "To rate each criterion on its own, give the scale, as in --scale 1..5, or --scale "
            "0..1 for yes and no; in Python, scale=(1, 5). Where a yes is bad, name each with "
            '--failure NAME="QUESTION".'
        )


class PairSchema(Schema):
    keys = PAIR_KEYS
    paired = True

    def outcomes(self, table: pd.DataFrame, name: str, source: Source) -> pd.Series:
        return values.sides(table, name, source)

    def votes_in(self, table: pd.DataFrame, name: str) -> np.ndarray:
        models = {*table["model_a"].unique(), *table["model_b"].unique()}
        return values.where(
            table[name],
            lambda word: word and (word in models or values.reads_as(values.side, word)),
        )

    def lists_raters(self, headers: Collection[str]) -> bool:
        # Beside a column of judges, a winner may be a judge's verdict.
        by_people = "rater" in headers or "judge" not in headers
        return "label" in headers or ("winner" in headers and by_people)

    def with_raters(self, labels: pd.DataFrame) -> pd.DataFrame:
        return raters.numbered_votes(labels, self.keys)

    def check_systems(self, keys: pd.DataFrame, source: Source) -> None:
        if (same := values.text(keys["model_a"]) == values.text(keys["model_b"])).any():
            raise source.error(
                "a model is compared with itself. Name the two sides apart, or delete the row.",
                same.idxmax(),
            )

    def scale_hint(self, column: pd.Series) -> str:
        return ""

    def criterion_cure(self, table: pd.DataFrame) -> str:
        return ""


class RatingSchema(Schema):
    keys = RATING_KEYS
    rubric: Rubric

    def known(self, columns: Mapping[str, str]) -> set[str]:
        return super().known(columns) | set(map(plain, self.rubric.names))

    def outcomes(self, table: pd.DataFrame, name: str, source: Source) -> pd.Series:
        if name == "label":
            return ratings.labels(table, name, self.rubric, source)
        return ratings.verdicts(table, name, self.rubric, source, judge=name.partition(":")[2])

    def is_vote(self, word: str) -> bool:
        if self.rubric.is_yes_no:
            return super().is_vote(word)
        return values.reads_as(ratings.rating, word)

    def with_criteria(self, table: pd.DataFrame, source: Source) -> pd.DataFrame:
        return ratings.with_criteria(table, self.rubric, source)

    def scale_hint(self, column: pd.Series) -> str:
        return ""

    def criterion_cure(self, table: pd.DataFrame) -> str:
        return ""


class GroundedSchema(Schema):
    grounded = True

    def outcomes(self, table: pd.DataFrame, name: str, source: Source) -> pd.Series:
        return super().outcomes(pd.DataFrame(support.as_grades(table[name], source)), name, source)


class ChecklistSchema(Schema):
    keys = RATING_KEYS
    checklist = True
    optional = ("rubric", "criterion", WEIGHT)

    def outcomes(self, table: pd.DataFrame, name: str, source: Source) -> pd.Series:
        return marks.read(table[name], source, by_people=name == "label")

    def is_vote(self, word: str) -> bool:
        return super().is_vote(word) or marks.is_a_mark(word)

    def with_criteria(self, table: pd.DataFrame, source: Source) -> pd.DataFrame:
        """A file that was saved on Windows has other line ends inside its cells too."""
        if not source.format or not values.where(table["criterion"], lambda x: "\r" in x).any():
            return table
        return table.assign(criterion=values.text(table["criterion"]).str.replace("\r\n", "\n"))

    def criterion_cure(self, table: pd.DataFrame) -> str:
        return ""


def is_checklist(headers: Collection[object]) -> bool:
    """Whether a table of verdicts with these columns, and no scale, is one of checklists."""
    names = set(map(plain, headers))
    both = all(names.intersection(CHECKLISTS.names(field)) for field in ("criterion", WEIGHT))
    return both and "model_a" not in names


_QUESTION = {
    "task": "task_name dataset dataset_name benchmark",
    "id": "question_id qid doc_id sample_id example_id item_id problem_id prompt_id uid",
}
_ANSWER = {**_QUESTION, "model": "model_name model_id generator", "repeat": "repetition trial"}
_PAIR = {**_QUESTION, "model_a": "model_1 generator_1", "model_b": "model_2 generator_2"}
GRADES = ("label", "verdict")
INDEXES = ("index_from_0", "index_from_1")
"""Columns that hold the reference as the number of its choice."""
_TEXT = {
    **dict.fromkeys(INDEXES, ""),
    "question": "problem query prompt instruction input user_input",
    "references": "reference target targets gold golds gold_answer gold_answers ground_truth "
    "reference_answer reference_answers correct_answer expected expected_answer expected_output "
    "ideal answers ground_truths",
    "choices": "options",
    "context": "passage retrieved_contexts contexts",
    "attachment": "",
}
_RESPONSE = (
    "prediction output completion generation pred model_output model_response model_answer "
    "llm_output generated_text predicted_answer actual_output responses predictions multi_responses"
)
# These count only in a table that has no commoner name for its response.
_RARER = {
    "response": ["outputs", "generated_answer", "generated_response", "llm_response", "llm_answer"],
    "references": ["golden_answer", "golden_answers", "true_answer"],
    "question": ["inputs"],
}
_LABEL = {"label": "human_label human", "probability": "", "rater": ""}
_VERDICT = {
    "judge": "judge_name grader evaluator scorer",
    **dict.fromkeys(["status", "seconds", "tokens", "cost", "judge_version"], ""),
}
RATED = {"label": "rating human_rating human_score score", "verdict": "rating"}
_CRITERION = {"criterion": "criterion_text criteria", WEIGHT: "points", TAGS: ""}
_CHECKLIST = {"rubric": "rubrics rubric_items checklist", **_CRITERION}
_LENGTHS = {"length_a": "", "length_b": ""}

ANSWERS = Schema(
    "answers",
    ("response",),
    {
        "response": _RESPONSE,
        **_ANSWER,
        **_TEXT,
        **_LABEL,
        **dict.fromkeys(["answer_type", "length", "messages"], ""),
    },
)
QUESTIONS = Schema(
    "references", ("id",), {**_QUESTION, **_TEXT, "id": f"custom_id {_QUESTION['id']}"}
)
CHECKLISTS = ChecklistSchema("checklists", (), {**_ANSWER, **_TEXT, **_CHECKLIST})
VERDICTS = Schema(
    "verdicts",
    ("id",),
    {
        **_ANSWER,
        **_VERDICT,
        "verdict": "vote judgment judgement score grade",
        **dict.fromkeys(["extracted", "features", "answer_type", "length", WEIGHT], ""),
    },
)
LABELS = Schema(
    "labels",
    ("id", "label"),
    {**_ANSWER, **_LABEL, "label": "human_label human correct is_correct grade", "trained_on": ""},
)
GROUNDED_ANSWERS = GroundedSchema(ANSWERS.noun, ANSWERS.required, ANSWERS.fields)
GROUNDED_LABELS = GroundedSchema(
    LABELS.noun,
    LABELS.required,
    {**LABELS.fields, "label": "human_label human grade grounded supported faithful"},
)
PAIRS = PairSchema(
    "pairs",
    ("model_a", "model_b"),
    {
        **_PAIR,
        **_TEXT,
        **_LABEL,
        **_LENGTHS,
        "response_a": "answer_a output_a response_1 answer_1 output_1",
        "response_b": "answer_b output_b response_2 answer_2 output_2",
        **dict.fromkeys(["messages_a", "messages_b"], ""),
    },
)
PAIR_VERDICTS = PairSchema(
    "verdicts",
    ("id", "model_a", "model_b"),
    {
        **_PAIR,
        **_VERDICT,
        **_LENGTHS,
        "verdict": "winner vote judgment judgement preference",
        "shown_first": "",
        "probability_a": "",
    },
)
PAIR_LABELS = PairSchema(
    "labels",
    ("id", "model_a", "model_b", "label"),
    {**_PAIR, **_LABEL, "label": "human_label human winner preference", "trained_on": ""},
)
FIELDS = {
    field
    for schema in (ANSWERS, VERDICTS.rated(Rubric()), LABELS, PAIRS, PAIR_VERDICTS, PAIR_LABELS)
    for field in schema.fields
} | {"records", "reasoning", *_CHECKLIST}


def plain(name: object) -> str:
    """A header without its letter case, stray spaces and choice of word separator."""
    return re.sub(r"[\s_-]+", "_", str(name).replace("\ufeff", "").strip().casefold())
