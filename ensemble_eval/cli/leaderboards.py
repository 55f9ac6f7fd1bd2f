"""A result as terminal tables: the leaderboard, and with ``--full`` all that lies behind it."""

import pandas as pd

from ensemble_eval.charts.wording import is_named, keys_shown, on_task
from ensemble_eval.cli.ratings_output import show_raters, show_ratings
from ensemble_eval.cli.tables import Columns, figures, fits, header, intervals, show_table
from ensemble_eval.estimation.boards import Board, main_boards, rank_range, winners_first
from ensemble_eval.estimation.results import Result, outcome_in
from ensemble_eval.views.conclusion.api import narrowing
from ensemble_eval.views.conclusion.coverage import share_judged

_MOST_OF_THE_ROWS = 0.9
_FEW_ROWS = 12
_CELL = ["task", "criterion", "model", "model_a", "model_b"]


def show_result(result: Result, boards: list[Board], full: bool) -> None:
    main = main_boards(boards)
    if outcome_in(result).has_opponent:
        _show_comparison(result, boards if full else main, full)
    elif full:
        _show_every_score(result)
        for board in main:
            _show_gaps(board)
    else:
        _show_main_scores(result, main)
    if len(result.scales):
        show_ratings(result, full)
    if full:
        show_raters(result)
    _show_slices(result, full)
    _show_repeats(result, full)


def _title(rows: pd.DataFrame) -> str:
    task, criterion = rows["task"].iloc[0], rows.iloc[0].get("criterion")
    title = f"Task: {task}" if is_named(task) else "All questions"
    title = "Average over tasks, with equal weights" if pd.isna(task) else title
    return title + f", criterion: {criterion}" * is_named(criterion, "criterion")


def _averages(result: Result) -> pd.DataFrame:
    several = result.estimates["task"].nunique() > 1
    return (result.averages if several else result.averages[:0]).assign(task=None)


def _parts(table: pd.DataFrame) -> list[pd.DataFrame]:
    keys = [name for name in ("criterion", "task") if name in table]
    return [rows for _, rows in table.groupby(keys, dropna=False, sort=False)]


def _show_every_score(result: Result) -> None:
    for rows in [*_parts(result.estimates), *_parts(_averages(result))]:
        if rows["estimate"].isna().all():
            continue
        _show_scores(result, rows, _title(rows), ["model"], True)


def _show_main_scores(result: Result, main: list[Board]) -> None:
    """The ranking that the conclusion speaks of, and each task's figures where they are few."""
    overall = any(board.task is None for board in main)
    rows = (_averages(result) if overall else result.estimates).dropna(subset="estimate")
    if rows.empty:
        return
    if len(_parts(rows)) == 1:
        _show_scores(result, rows, _title(rows), ["model"], False)
    elif rows.filter(["criterion"]).nunique().sum() > 1 and len(rows) > _FEW_ROWS:
        tasks = result.estimates["task"].nunique()
        for task in dict.fromkeys(board.task for board in main):
            where = on_task(task) if task else ", averaged over tasks"
            _show_criteria([board for board in main if board.task == task], where * (tasks > 1))
    else:
        title = "Average over tasks, with equal weights" if overall else "Each ranking"
        keys = [name for name in ("criterion", "task") if name in rows and rows[name].nunique() > 1]
        _show_scores(result, rows, title, [*keys, "model"], False)
    if overall and len(result.estimates) <= _FEW_ROWS:
        _show_scores(result, result.estimates, "Each task", ["task", "criterion", "model"], False)


def _show_criteria(boards: list[Board], where: str) -> None:
    models = pd.concat([board.ranks for board in boards]).groupby("model")["rank"].mean()
    models = models.sort_values(kind="stable").index
    columns: Columns = {}
    for board in boards:
        own = board.ranks.set_index("model").reindex(models)
        ends = (figures(own[name], ".2f") for name in ("estimate", "lower", "upper"))
        columns[f"{header(str(board.criterion))}\n{board.scale}"] = [
            "-" if cells[0] == "-" else "{} [{}, {}]".format(*cells)
            for cells in zip(*ends, strict=True)
        ]
    title = f"{boards[0].outcome.words.figure} and its {100 * boards[0].level:g}% interval{where}"
    show_table(title, {"model": list(models)}, columns, full=False)


def _show_scores(
    result: Result, rows: pd.DataFrame, title: str, keys: list[str], full: bool
) -> None:
    cell = [name for name in _CELL if name in rows]
    ranks = result.ranks[[*cell, "rank", "rank_lower", "rank_upper"]].astype({"task": "str"})
    rows = rows.astype({"task": "str"}).merge(ranks, how="left")
    rows = rows.sort_values("estimate", ascending=False, kind="stable")
    rows = rows.sort_values([*cell[:-1], "rank"], kind="stable", ignore_index=True)
    main = _scores(result, rows, full)
    if rows["rank_upper"].max() > 1:
        main["rank"] = [
            rank_range(row) if pd.notna(row["rank"]) else "-" for row in rows.to_dict("records")
        ]
    _with_judges(result, rows, title, keys_shown(rows, keys), [main], full)


def _with_judges(
    result: Result,
    rows: pd.DataFrame,
    title: str,
    names: Columns,
    groups: list[Columns],
    full: bool,
) -> None:
    """Each judge's own figure goes beside the rest if there is room, and otherwise underneath."""
    judges = _judge_scores(result, rows)
    headed = {header(judge): scores for judge, scores in judges.items()}
    few = any(cell.startswith("(") for scores in judges.values() for cell in scores)
    note = "A count in brackets is how few rows a judge's own score rests on." * few
    if fits(names, *groups, headed):
        show_table(title, names, *groups, headed, full=full, note=note)
        return
    show_table(title, names, *groups, full=full)
    if len(judges) > max(len(rows), 4):
        heads = (header(" ".join(system)) for system in zip(*names.values(), strict=True))
        names = {"judge": list(judges)}
        headed = dict(zip(heads, zip(*judges.values(), strict=True), strict=True))
    if judges and full:
        show_table("Each judge's own score", names, headed, full=full, note=note)


def _show_comparison(result: Result, boards: list[Board], full: bool) -> None:
    for board in boards:
        ranks = board.ranks
        if len(ranks) > 2:
            columns: Columns = {
                "win rate": figures(ranks["estimate"]),
                _interval_header(result.level): intervals(ranks),
                "rank": [rank_range(row) for row in ranks.to_dict("records")],
                "strength": figures(ranks["strength"], "+.2f"),
                "its interval": intervals(ranks, "strength_", "+.2f"),
            }
            title = f"{board.title}: win rate against the average opponent, Bradley-Terry strength"
            show_table(title, keys_shown(ranks, ["model"]), columns, full=full)
    overall = _parts(_averages(result))
    for pairs in [*overall, *_parts(result.estimates)][: None if full else 1]:
        rows = winners_first(pairs)
        names = {"result": rows[["model_a", "verb", "model_b"]].agg(" ".join, axis=1).tolist()}
        title = f"{_title(rows)}. The first named's win rate head to head, a tie counting half"
        groups = [_scores(result, rows, full), _outcomes(rows, full)]
        groups = [group for group in groups if group and (full or fits(names, groups[0] | group))]
        if full:
            _with_judges(result, rows, title, names, groups, full)
        else:
            show_table(title, names, *(groups or [_scores(result, rows, full)]), full=full)


def _interval_header(level: float) -> str:
    return f"{100 * level:g}% interval"


def _scores(result: Result, rows: pd.DataFrame, full: bool) -> Columns:
    unchecked = (rows["basis"] == "unchecked").any() or not result.judges
    columns: Columns = {"raw": figures(rows["raw"])}
    if result.judges and ((judged := share_judged(result, rows)) < _MOST_OF_THE_ROWS).any():
        columns["judged"] = figures(judged, ".0%")
    columns |= {
        "estimate" if unchecked else "corrected": figures(rows["estimate"]),
        _interval_header(result.level): intervals(rows),
        f"{outcome_in(result).words.row}s": figures(rows["answers"], ",.0f"),
        "labels": figures(rows["labels"], ",.0f"),
    }
    if result.method != "raw" and (full or (rows["basis"] != "labels").any()):
        columns["basis"] = rows["basis"].tolist()
    if result.method != "raw" and full:
        columns["labels could\nnarrow it by"] = figures(narrowing(rows["judge_share"]), ".0%")
    return columns


def _outcomes(rows: pd.DataFrame, full: bool) -> Columns:
    columns: Columns = {
        name: figures(rows[name]) for name in ("win", "tie", "loss") if name in rows
    }
    if "length_controlled" in rows and rows["length_controlled"].notna().any():
        columns["length-\ncontrolled" if full else "at equal length"] = figures(
            rows["length_controlled"]
        )
        columns["its interval"] = intervals(rows, "length_controlled_")
    return columns


def _judge_scores(result: Result, rows: pd.DataFrame) -> Columns:
    """Each judge's own figure, after its number of votes where it left many rows out."""
    scores, columns = result.judge_scores.astype({"task": "str"}), Columns()
    cell = [name for name in _CELL if name in rows]
    if "model_b" in scores:
        other_way = scores.rename(columns={"model_a": "model_b", "model_b": "model_a"})
        scores = pd.concat([scores, other_way.assign(score=1 - scores["score"])])
    for judge, own in scores.groupby("judge", sort=False):
        own = rows[[*cell, "answers"]].astype({"task": "str"}).merge(own, how="left")
        if own["score"].notna().any():
            columns[judge] = [
                f"({row.votes:,.0f}) {score}"
                if 0 < row.votes < _MOST_OF_THE_ROWS * row.answers
                else score
                for row, score in zip(own.itertuples(), figures(own["score"]), strict=True)
            ]
    return {judge: columns[judge] for judge in result.judges if judge in columns}


def _show_gaps(board: Board) -> None:
    """Each model against the next one down. ``--json`` has every two models."""
    gaps = board.gaps.query("second == first + 1")
    if gaps.empty:
        return
    columns: Columns = {
        "gap": figures(gaps["estimate"], "+.3f"),
        _interval_header(board.level): intervals(gaps, form="+.3f"),
        "": ["clear" if clear else "unclear" for clear in gaps["clear"]],
    }
    if "left_out" in gaps and gaps["left_out"].any():
        columns["shared\nquestions"] = figures(gaps["shared"], ",.0f")
    names: Columns = {"model": gaps["model_a"].tolist(), "next": gaps["model_b"].tolist()}
    show_table(f"{board.title}. Gaps between neighbours, paired by question", names, columns)


def _show_slices(result: Result, full: bool) -> None:
    if result.slices.empty:
        return
    keys = list(result.slices.loc[:, :"estimate"].columns[:-1])
    by, systems = [name for name in keys if name not in _CELL], outcome_in(result).systems
    for rows in _parts(result.slices):
        title = f"{_title(rows)}, by {' and '.join(by)}"
        title += ". Win rate of model_a" * (len(systems) > 1)
        show_table(title, keys_shown(rows, [*by, *systems]), _scores(result, rows, full))


def _show_repeats(result: Result, full: bool) -> None:
    """On a screen, only the largest k."""
    table = result.repeats[result.repeats["k"] > 1]
    most = table.groupby(["task", "model"])["k"].transform("max")
    if not full and len(table.drop_duplicates(["task", "model", "k"])) > _FEW_ROWS:
        table = table[table["k"] == most]
    rows, columns = table[["task", "model", "k"]].drop_duplicates(), Columns()
    for statistic, own in table.groupby("statistic", sort=False):
        own = rows.merge(own, how="left")
        columns[f"raw\n{statistic}"] = figures(own["raw"])
        columns[statistic] = figures(own["estimate"])
        columns[f"{statistic}\n{_interval_header(result.level)}"] = intervals(own)
    if columns:
        names = keys_shown(rows, [*["task"] * (rows["task"].nunique() > 1), "model", "k"])
        show_table("With k samples of a question", names, columns, full=full)
