"""All that an audit does differently for classes, for comparisons and for ratings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ensemble_eval.auditing import findings, trials, wording
from ensemble_eval.auditing.answer_biases import AnswerChecks
from ensemble_eval.auditing.bias import Bias
from ensemble_eval.auditing.checks import Checks
from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.metrics import Agreement, Correlation, Metric, PairAgreement, YesNo
from ensemble_eval.auditing.pair_biases import PairChecks
from ensemble_eval.auditing.rating_biases import RatingChecks
from ensemble_eval.auditing.reference import FEWEST_LABELS, Consensus, MeanRating
from ensemble_eval.auditing.shared_errors import ErrorCorrelations, SharedErrors
from ensemble_eval.outcomes import Outcome


@dataclass(frozen=True, kw_only=True)
class Measures:
    metric: Metric
    checks: type[Checks]
    shared_errors: type[ErrorCorrelations]
    consensus: type[Consensus]
    enough_labels: int
    """With this many labels, or half of the rows, the consensus has nothing to add."""
    restate: Callable[[Sequence[Bias], Evidence, pd.DataFrame], list[Bias]]
    """The biases as they are to be told, given all of them and their effects on the scores."""
    describe: Callable[[Bias], str]
    trials: trials.Trials
    extractors: tuple[str, ...]
    """How the specs begin of the judges that read out a row's answer."""


CLASSES = Measures(
    metric=Agreement(),
    checks=AnswerChecks,
    shared_errors=SharedErrors,
    consensus=Consensus,
    enough_labels=1000,
    restate=findings.with_net_errors,
    describe=wording.about_answers,
    trials=trials.of_answers,
    extractors=("regex", "extract"),
)
COMPARISONS = replace(
    CLASSES,
    metric=PairAgreement(),
    checks=PairChecks,
    describe=wording.about_pairs,
    trials=trials.of_pairs,
    extractors=(),
)
RATINGS = replace(
    CLASSES,
    metric=Correlation(),
    checks=RatingChecks,
    shared_errors=ErrorCorrelations,
    consensus=MeanRating,
    enough_labels=FEWEST_LABELS,
    restate=findings.without_echoes,
    describe=wording.about_ratings,
    trials=trials.of_ratings,
)
RIGHT_WRONG = replace(CLASSES, metric=YesNo())
YES_NO = replace(RIGHT_WRONG, describe=wording.about_yes_no, trials=trials.of_ratings)


def measures_of(outcome: Outcome, positive: str = "") -> Measures:
    """They follow from the outcome's shape, so that a new outcome has an audit at once, and from
    whether the criterion is a yes or a no, as ``Scaling.positive`` says."""
    if positive or outcome.yes or outcome.weighted:
        return YES_NO if outcome.facets else RIGHT_WRONG
    if outcome.has_opponent:
        return COMPARISONS
    return CLASSES if outcome.levels else RATINGS


def measures_on(data: Evidence) -> Measures:
    """For the evidence on one criterion."""
    return measures_of(data.outcome, data.scaling.positive)
