"""The tables of an audit, for one criterion."""

from itertools import combinations

import numpy as np
import pandas as pd

from ensemble_eval.auditing.accuracy import habits, stack
from ensemble_eval.auditing.damage import beside_corrected, ranks
from ensemble_eval.auditing.evidence import OK
from ensemble_eval.auditing.ratings.views import View
from ensemble_eval.calibration.moments import UNKNOWN, Pairs, means
from ensemble_eval.calibration.shares import Array, Interval, mean_cast, ratio
from ensemble_eval.estimation.results import Result
from ensemble_eval.run.source import Source

_MOST_POINTS, _ROWS_A_POINT = 11, 15
# Half a step on a scale of 1 to 5.
_LEAST_MISS = 0.125


def judges(view: View, whole: View, alpha: float) -> pd.DataFrame:
    """``whole`` has all the rows, of which ``view`` may be a sample."""
    rows = []
    for judge, name in enumerate(view.data.judges):
        pairs, comparable = view.pairs(judge), view.on_scale[judge] and view.has_labels
        offset = pairs.offset(alpha) if comparable else UNKNOWN
        place = whole.data.judges.index(name)
        figures = {
            "agreement": view.pairs(judge, stated=True).correlation(alpha),
            "offset": Interval(*(view.span * figure for figure in offset)),
            "spread": pairs.spread(alpha) if comparable else UNKNOWN,
        } | {key: rate.interval(alpha) for key, rate in habits(whole.data, place).items()}
        votes = int((whole.data.status[:, place] == OK).sum())
        row = {"judge": name, "votes": votes, "on_scale": bool(view.on_scale[judge])}
        for key, figure in figures.items():
            row |= Interval(*map(float, figure)).columns(key)
        rows.append(row)
    return pd.DataFrame(rows)


def by_model(view: View, alpha: float) -> pd.DataFrame:
    rows = []
    for judge, name in enumerate(view.data.judges if view.reference else ()):
        pairs = view.pairs(judge, stated=True)
        model = view.reference.evidence.sides[pairs.rows, 0] if view.reference else pairs.rows
        for number in np.unique(model):
            own = Pairs.of(
                pairs.judge, pairs.truth, pairs.weight * (model == number), pairs.question
            )
            rows.append([name, view.data.models[number], *own.correlation(alpha)])
    return pd.DataFrame(rows, columns=["judge", "model", *UNKNOWN.columns("agreement")]).dropna()


def curves(view: View, alpha: float) -> pd.DataFrame:
    """The mean label at each of a judge's ratings, or in each band of its numbers."""
    tables = []
    for judge, name in enumerate(view.data.judges if view.has_labels else ()):
        pairs = view.pairs(judge, stated=True)
        values, group = np.unique(pairs.judge, return_inverse=True)
        if len(values) > _MOST_POINTS:
            bands = np.clip(len(group) // _ROWS_A_POINT, 2, _MOST_POINTS - 1)
            band = (pd.Series(pairs.judge).rank(pct=True).to_numpy() * bands - 1e-9).astype(int)
            values, group = np.unique(band, return_inverse=True)
        stated, observed = (
            means(numbers, pairs.weight, pairs.question, group, len(values), alpha)
            for numbers in (pairs.judge, pairs.truth)
        )
        observed = Interval(*(view.in_units(figure.clip(0, 1)) for figure in observed))
        columns = {"judge": name, "stated": stated.estimate, **observed.columns("observed")}
        tables.append(pd.DataFrame(columns).assign(answers=np.bincount(group)))
    return stack(tables, ["judge", "stated", *UNKNOWN.columns("observed"), "answers"])


def shared_errors(view: View, alpha: float) -> pd.DataFrame:
    """The correlations between what the labels leave unexplained of each judge."""
    rows = []
    if view.reference and view.has_labels:
        data = view.reference.evidence
        errors = np.full(data.votes.shape, np.nan)
        for judge in range(len(data.judges)):
            pairs = view.pairs(judge)
            line, root = np.c_[np.ones(len(pairs.rows)), pairs.truth], np.sqrt(pairs.weight)
            slopes = np.linalg.lstsq(line * root[:, None], pairs.judge * root)[0]
            errors[pairs.rows, judge] = pairs.judge - line @ slopes
        for first, second in combinations(range(len(data.judges)), 2):
            both = Pairs.of(errors[:, first], errors[:, second], data.weight, data.question)
            rows.append([data.judges[first], data.judges[second], *both.correlation(alpha)])
    table = pd.DataFrame(rows, columns=["judge", "other", *UNKNOWN.columns("correlation")])
    return table.dropna().sort_values("correlation", ascending=False)


def damage(view: View, result: Result, alpha: float) -> pd.DataFrame:
    """Each model's mean and rank by one judge alone. Only a mean on the scale has a shift."""
    data, tables = view.data, []
    size = len(data.models)
    cell, cells = data.task * size + data.sides[:, 0], len(data.tasks) * size
    for judge, name in enumerate(data.judges):
        values = data.stated[:, judge]
        score = means(values, np.ones(len(cell)), data.question, cell, cells, alpha)
        if view.on_scale[judge]:
            score = Interval(*(figure.clip(view.scale.low, view.scale.high) for figure in score))
        turned = Interval(-score.estimate, -score.upper, -score.lower)
        table = {
            "task": np.repeat(data.tasks, size),
            "model": np.tile(data.models, len(data.tasks)),
            "judge": name,
            "votes": np.bincount(cell[~np.isnan(values)], minlength=cells),
            **score.columns("score"),
            **ranks(turned if view.backwards[judge] else score, size).columns("rank"),
        }
        tables.append(pd.DataFrame(table).query("votes > 0"))
    found = beside_corrected(pd.concat(tables), result)
    elsewhere = found["judge"].isin(np.array(data.judges, object)[~view.on_scale])
    found.loc[elsewhere, list(UNKNOWN.columns("shift"))] = np.nan
    return found


def misgraded(source: Source, view: View, result: Result, count: int) -> pd.DataFrame:
    """The rows on which the panel is furthest from the label, or from the expected rating."""
    data, keys = view.data, source.arrangement.keys.iloc[view.data.row]
    expected = keys.merge(result.answers[[*keys, "expected"]], how="left")["expected"].to_numpy()
    panel = data.votes[:, view.on_scale] if view.on_scale.any() else data.votes
    vote, label = (view.in_units(x.clip(0, 1)) for x in (mean_cast(panel), data.label))
    expected = np.where(np.isnan(label), expected, label)
    miss = np.abs(vote - expected)
    far = np.flatnonzero(ratio(miss, view.span) >= _LEAST_MISS)
    top = far[np.argsort(-miss[far], kind="stable")[:count]]
    figures: dict[str, Array] = {"misgraded": miss, "expected": expected, "vote": vote}
    figures["label"] = label
    figures |= {f"vote:{name}": data.stated[:, judge] for judge, name in enumerate(data.judges)}
    table = pd.DataFrame({name: column[top] for name, column in figures.items()})
    text = source.text(data.row[top])
    wanted = [name for name in ("question", "response", "references") if name in text]
    own = keys.iloc[top].drop(columns="criterion").reset_index(drop=True)
    return pd.concat([own, table, text[wanted]], axis=1)
