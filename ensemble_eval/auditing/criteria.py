"""Each criterion's rows, with the labels and every judge brought to one scale, from 0 to 1."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.reference import FEWEST_LABELS
from ensemble_eval.calibration.data import mean_vote
from ensemble_eval.calibration.shares import Array


def each_criterion(data: Evidence) -> Iterator[Evidence]:
    """The evidence on each criterion that was judged, with only its own judges and tasks.

    ``ballots`` and ``stated`` stay in the judges' own numbers.
    """
    for number, scaling in enumerate(data.scalings):
        own = data.take(data.criterion == number)
        if not (seen := own.status.any(axis=(0, 2))).any():
            continue
        tasks, task = np.unique(own.task, return_inverse=True)
        scaling = replace(
            scaling, on_scale=scaling.on_scale[seen], backwards=scaling.backwards[seen]
        )
        yield _on_one_scale(
            replace(
                own,
                scalings=(scaling,),
                criterion=np.zeros_like(own.criterion),
                judges=tuple(np.array(own.judges, object)[seen]),
                tasks=tuple(own.tasks[one] for one in tasks),
                task=task,
                status=own.status[:, seen],
                ballots=own.ballots[:, seen],
                stated=own.stated[:, seen],
                votes=scaling.as_share(own.votes[:, seen]),
                label=scaling.as_share(own.label),
                expected=scaling.as_share(own.expected),
            )
        )


def _on_one_scale(data: Evidence) -> Evidence:
    """Give a judge with a scale of its own the labels' mean, deviation and direction.

    While labels are few, the other judges stand in for them.
    """
    scaling, like = data.scaling, data.label
    if scaling.on_scale.all():
        return data
    if np.isfinite(data.label).sum() < FEWEST_LABELS:
        like = mean_vote(data.votes[:, scaling.on_scale])
        scaling = replace(scaling, backwards=_against_the_rest(data.votes, scaling.on_scale))
    matched = _matched(np.where(scaling.backwards, -data.votes, data.votes), like)
    return replace(data, scalings=(scaling,), votes=np.where(scaling.on_scale, data.votes, matched))


def _against_the_rest(values: Array, on_scale: Array) -> Array:
    """The judges whose numbers fall as those of most others rise.

    A judge on the labels' scale is known to rise, so it counts double.
    """
    signs = np.sign(np.nan_to_num(pd.DataFrame(values).corr().to_numpy()).round(1))
    return (signs @ (1 + on_scale) < 0) & ~on_scale


def _matched(values: Array, like: Array) -> Array:
    """Each column with the mean and the deviation of ``like``, or else of ordinary ratings."""
    like = like[~np.isnan(like)]
    mean, deviation = (like.mean(), like.std()) if len(np.unique(like)) > 1 else (0.5, 0.25)
    centred = values - mean_vote(values.T)
    return mean + deviation * centred / np.maximum(np.sqrt(mean_vote(centred.T**2)), 1e-12)
