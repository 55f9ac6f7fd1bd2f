"""Tables and harness logs, read as people have them and put in one tidy form."""

from ensemble_eval.readers.checklist_files import holds_checklists, is_a_checklist
from ensemble_eval.readers.columns import parse_columns
from ensemble_eval.readers.reading import (
    holds_pairs,
    labels_as,
    read_answers,
    read_labels,
    read_pair_labels,
    read_pair_verdicts,
    read_pairs,
    read_verdicts,
    verdicts_as,
)
from ensemble_eval.readers.streaming import Chunk, split_verdicts, stream_answers, stream_pairs
from ensemble_eval.readers.tidy import (
    tidy_answers,
    tidy_labels,
    tidy_pair_labels,
    tidy_pair_verdicts,
    tidy_pairs,
    tidy_verdicts,
)

__all__ = [
    "Chunk",
    "holds_checklists",
    "holds_pairs",
    "is_a_checklist",
    "labels_as",
    "parse_columns",
    "read_answers",
    "read_labels",
    "read_pair_labels",
    "read_pair_verdicts",
    "read_pairs",
    "read_verdicts",
    "split_verdicts",
    "stream_answers",
    "stream_pairs",
    "tidy_answers",
    "tidy_labels",
    "tidy_pair_labels",
    "tidy_pair_verdicts",
    "tidy_pairs",
    "tidy_verdicts",
    "verdicts_as",
]
