"""From the votes on one answer to the probability that it is right."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

import numpy as np
import pandas as pd

from ensemble_eval.calibration.patterns import LEVELS, VALUES, Patterns, encode
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.features import states_a_doubt
from ensemble_eval.estimation.profiles import Profile, after_teaching, find_profile, lesson_of
from ensemble_eval.judges.answer_types import ANSWER_TYPES, answer_type
from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.text.likeness import likeness
from ensemble_eval.messages import listing
from ensemble_eval.tables import MEASURES

# People slip too, so labels may overturn this share of the proofs and leave the rest standing.
_MOST_OVERTURNED = 0.03
_PATTERNS_KEPT = 4096


class MeanVote:
    """With no profile. The shipped one is no better row by row, and pays wrong answers more."""

    warnings: Sequence[str] = ()

    def upholds(self, judge: str, vote: float, item: Item) -> bool:
        return True

    def __call__(self, item: Item, verdicts: Mapping[str, Verdict]) -> float:
        return mean_vote(verdicts)


def mean_vote(verdicts: Mapping[str, Verdict]) -> float:
    return fmean(one.value or 0 for one in verdicts.values() if one.status == "ok")


class Calibrated:
    """What the user's profile makes of a panel's votes."""

    def __init__(self, versions: Mapping[str, str], profile: Profile, measures: str = "") -> None:
        # Recorded verdicts state no answer type, and their profile then serves for every type.
        typed = any(kind in profile.answer_types for kind in ANSWER_TYPES)
        self._kind = answer_type if typed else lambda _: ""
        kinds = ANSWER_TYPES if typed else ("",)
        # A run of one answer of each type, so that the profile is matched as for any run.
        rows = [(f"#{kind}", kind, *judge, 1) for kind in kinds for judge in versions.items()]
        columns = ["id", "answer_type", "judge", "judge_version", "verdict"]
        self._run = arrange(pd.DataFrame(rows, columns=columns).assign(**{MEASURES: measures}))
        prior, self.warnings = find_profile(self._run, profile)
        assert prior
        if absent := [name for name in versions if name not in profile.judges]:
            self.warnings.append(
                f"The profile has not measured {listing(absent)}, whose error is assumed. "
                "Save it from a labelled run of this very panel."
            )
        self._prior, past = prior, prior.past.patterns
        self._pass_rate = np.average(np.nan_to_num(past.score, nan=0.5), weights=past.rows)
        self._overturned = _overturned(prior, self._run.judges, self._run.answer_types)
        self._expected = lru_cache(_PATTERNS_KEPT)(self._expect)
        self._expected(kinds[0], (0,) * len(versions))  # the first use fits the profile

    def upholds(self, judge: str, vote: float, item: Item) -> bool:
        """False where the user's labels often went against such a vote."""
        return (judge, vote, self._kind(item)) not in self._overturned

    def __call__(self, item: Item, verdicts: Mapping[str, Verdict]) -> float:
        said = [verdicts[name] for name in self._run.judges]
        value = np.array([None if one.failed else one.value for one in said], float)
        abstained = np.array([one.status == "abstained" for one in said])
        tied = np.zeros_like(abstained)
        codes = encode(replace(self._run.votes, value=value, abstained=abstained, tied=tied))
        return self._expected(self._kind(item), tuple(codes.tolist()))

    def _expect(self, kind: str, codes: tuple[int, ...]) -> float:
        # The model wants the author's pass rate. Two pseudo-rows give it the labelled run's.
        patterns = Patterns(
            family=self._run.votes.family,
            cells=self._run.votes.cells,
            stratum=np.zeros(3, int),
            cell=np.zeros(3, int),
            answer_type=np.full(3, self._run.answer_types.index(kind)),
            codes=np.array([codes, [0] * len(codes), [len(LEVELS) - 1] * len(codes)]),
            covariates={},
            rows=np.array([0, 1 - self._pass_rate, self._pass_rate]),
            copies=np.arange(len(codes)),
        )
        return float(self._prior.probability(patterns)[0])


class WithHeads(Calibrated):
    """The same, by the taught votes wherever the profile's heads know an answer's features."""

    def __init__(self, versions: Mapping[str, str], profile: Profile, measures: str = "") -> None:
        super().__init__(versions, profile, measures)
        lesson = lesson_of(profile, versions)
        self._heads = lesson.heads if lesson else {}
        self._taught = Calibrated(versions, after_teaching(profile), measures)

    def __call__(self, item: Item, verdicts: Mapping[str, Verdict]) -> float:
        taught = {}
        for name, head in self._heads.items():
            if (own := verdicts[name]).status != "ok":
                continue
            features = [own.features]
            if not own.features and states_a_doubt(own.value):
                features = [likeness(item.response, item.references, item.question, item.context)]
            if head.reaches(features)[0]:
                taught[name] = Verdict(float(head.votes(np.array([own.value]), features)[0]))
        if not taught:
            return super().__call__(item, verdicts)
        # The heads were fitted on these very labels, more finely than the counts could be.
        if all(name in taught for name, one in verdicts.items() if one.status == "ok"):
            return mean_vote(taught)
        return self._taught(item, {**verdicts, **taught})


def chances_by(
    versions: Mapping[str, str], profile: Profile | None, measures: str
) -> MeanVote | Calibrated:
    if profile is None:
        return MeanVote()
    return (WithHeads if profile.head else Calibrated)(versions, profile, measures)


def _overturned(
    prior: ProfilePrior, judges: Sequence[str], kinds: Sequence[str]
) -> set[tuple[str, float, str]]:
    """The judges' hard votes, by answer type, that too many labels went against."""
    past, found = prior.past.patterns, set()
    for kind, number in zip(kinds, prior.answer_types, strict=True):
        # A type that was never labelled goes by all the others.
        alike = (past.answer_type == number) | (number not in past.answer_type)
        for judge, votes in zip(prior.judges, VALUES[past.codes].T, strict=True):
            for vote in (0.0, 1.0):
                wrong, _, right = prior.past.outcomes[alike & (votes == vote)].sum(axis=0)
                if (wrong if vote else right) > _MOST_OVERTURNED * (wrong + right):
                    found.add((judges[judge], vote, kind))
    return found
