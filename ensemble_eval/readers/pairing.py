"""Making pairs out of several models' answers to the same questions."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.messages import counted, listing
from ensemble_eval.readers.raters import mean_labels, names_in
from ensemble_eval.readers.streaming import Chunk
from ensemble_eval.tables import ANSWER_KEYS, FAILED_ON_FORMAT, PAIR_KEYS, name_rows

_QUESTION = ["task", "id"]
_OF_ONE_ANSWER = [
    *("model", "repeat", "response", "messages", "length", "label", "probability", "extracted")
]


def pair_answers(chunks: list[Chunk], baseline: str | None, correctness: bool) -> Iterator[Chunk]:
    """A chunk for each two models: all against all, or each against the baseline.

    With ``correctness`` a pair is won by being right, so the answers' own labels and a harness's
    scores carry over. They say nothing of which response a judge should prefer otherwise.
    """
    answers = _once_each(pd.concat([chunk.rows for chunk in chunks], ignore_index=True))
    scored = [chunk.verdicts for chunk in chunks if chunk.verdicts is not None]
    models = list(answers["model"].unique())
    if len(models) < 2:
        raise InputError(
            f"A comparison needs two models, and the input has only {listing(models)}. Give "
            "several models' answers with a model column, or pairs with model_a and model_b."
        )
    check_baseline(baseline, models)
    warnings = list(chunks[-1].warnings)
    if (again := answers.duplicated([*_QUESTION, "model"])).any():
        warnings.append(
            f"Only each model's first answer to a question is compared: "
            f"{counted(int(again.sum()), 'repeat')} left out."
        )
    answers = answers[~again]
    scores = None
    if scored and correctness:
        scores = pd.concat(scored).drop_duplicates().merge(answers[ANSWER_KEYS])
        scores = _without_format_failures(scores, answers)
    by_model = {model: own.set_index(_QUESTION) for model, own in answers.groupby("model")}
    met: dict[str, set[tuple[str, str]]] = {model: set() for model in models}
    rivals = list(combinations(models, 2))
    if baseline is not None:
        rivals = [(model, baseline) for model in models if model != baseline]
    unpaired = []
    for one, other in rivals:
        unpaired += [*_unpaired(by_model, one, other), *_unpaired(by_model, other, one)]
        a, b = by_model[one].align(by_model[other], join="inner", axis=0)
        if a.empty:
            continue
        met[one].update(a.index)
        met[other].update(a.index)
        pairs = _pairs(a, b, correctness)
        carried = None if scores is None else _scores(pairs, scores)
        yield Chunk(pairs, carried)
    alone = pd.concat([own[~own.index.isin(met[model])] for model, own in by_model.items()])
    if len(alone) == len(answers):
        raise InputError(
            "No question was answered by two models. Give a question the same task and id in "
            "every file."
        )
    if len(alone):
        warnings.append(
            f"{counted(len(alone), 'answer')} left out, with no rival on the same question "
            f"({name_rows(alone.reset_index(), ANSWER_KEYS)})."
        )
    yield Chunk(
        pd.DataFrame(columns=PAIR_KEYS),
        None,
        chunks[-1].notes,
        tuple(warnings),
        tuple(unpaired),
        _never_answered(chunks, answers),
    )


def _never_answered(chunks: list[Chunk], answers: pd.DataFrame) -> pd.DataFrame | None:
    """One answer to a question is compared, so a lost sample matters only where none is left."""
    if not (parts := [chunk.lost for chunk in chunks if chunk.lost is not None]):
        return None
    lost = pd.concat(parts).merge(answers[[*_QUESTION, "model"]], "left", indicator=True)
    return lost[lost.pop("_merge") == "left_only"].assign(samples=1)


def _unpaired(
    by_model: dict[str, pd.DataFrame], model: str, other: str
) -> list[tuple[str, str, str, int]]:
    tasks = by_model[model].index.difference(by_model[other].index).get_level_values("task")
    return [(model, other, task, int(count)) for task, count in tasks.value_counts().items()]


def _without_format_failures(scores: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """An answer in another form than the harness asks for is not the worse answer."""
    if FAILED_ON_FORMAT not in answers:
        return scores
    named = scores[ANSWER_KEYS].merge(answers)[FAILED_ON_FORMAT].fillna("")
    pairs = zip(scores["judge"], named, strict=True)
    unread = pd.Series([judge in names.split("\n") for judge, names in pairs], scores.index)
    return scores.assign(verdict=scores["verdict"].mask(unread))


def _once_each(answers: pd.DataFrame) -> pd.DataFrame:
    """An answer that several people labelled has the mean of their labels, or the final one."""
    if not {"rater", "label"} <= {*answers}:
        return answers
    said = answers[[*ANSWER_KEYS, "label"]].assign(rater=names_in(answers)).dropna()
    said = said.drop_duplicates([*ANSWER_KEYS, "rater"], keep="last")
    answers = answers.drop(columns=["rater", "label"]).drop_duplicates(ANSWER_KEYS)
    return answers.join(mean_labels(said).set_index(ANSWER_KEYS), ANSWER_KEYS)


def check_baseline(baseline: str | None, models: list[str]) -> None:
    if baseline is not None and baseline not in models:
        raise InputError(f"--baseline: there is no model {baseline!r}. Use {listing(models)}.")


def _pairs(a: pd.DataFrame, b: pd.DataFrame, correctness: bool) -> pd.DataFrame:
    # Prompts may differ by chat template. With other references too, it is another question.
    differ = a["references"].map(tuple) != b["references"].map(tuple)
    if "question" in a and (differ := differ & (a["question"] != b["question"])).any():
        raise InputError(
            f"{a['model'].iloc[0]!r} and {b['model'].iloc[0]!r} have different questions under "
            f"the same id ({name_rows(a[differ].reset_index(), _QUESTION)}). Make the ids agree, "
            "or add --columns id= to pair by the question's text."
        )
    pairs = a.drop(columns=[*_OF_ONE_ANSWER, FAILED_ON_FORMAT], errors="ignore").assign(
        model_a=a["model"], model_b=b["model"], response_a=a["response"], response_b=b["response"]
    )
    if "messages" in a:
        pairs = pairs.assign(messages_a=a["messages"], messages_b=b["messages"])
        # Two conversations may have taken different turns, and then each holds its own question.
        both = (a["messages"].str.len() > 0) & (b["messages"].str.len() > 0)
        pairs["question"] = a["question"].mask(both & (a["question"] != b["question"]), "")
    if correctness and "label" in a:
        pairs["label"] = winner_by_correctness(a["label"], b["label"])
    return pairs.reset_index()


def _scores(pairs: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    both = pairs[PAIR_KEYS]
    for side in "ab":
        own = scores[[*_QUESTION, "model", "judge", "verdict"]]
        both = both.merge(own.rename(columns={"model": f"model_{side}", "verdict": side}))
    verdict = winner_by_correctness(both.pop("a"), both.pop("b"))
    return both.assign(verdict=verdict, status=np.where(verdict.isna(), "abstained", "ok"))


def winner_by_correctness(a: pd.Series, b: pd.Series) -> pd.Series:
    """The correct response wins, and two right or two wrong ones tie. An even chance is no vote."""
    right_a, right_b = (np.sign(side.astype(float) - 0.5).replace(0, np.nan) for side in (a, b))
    return (right_a - right_b).map({2: "a", 0: "tie", -2: "b"})
