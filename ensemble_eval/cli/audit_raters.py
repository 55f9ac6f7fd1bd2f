"""An audit's tables on raters, as the terminal shows them."""

from collections.abc import Iterator

import pandas as pd

from ensemble_eval.auditing import Audit
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.tables import describe_key

_MOST_LINES = 16
_MOST_TO_SETTLE = 5


def tables(audit: Audit) -> Iterator[tuple[str, pd.DataFrame, int]]:
    """Each table's title, its cells as text, and how many of its columns are names."""
    people, ceiling = audit.rater_agreement, audit.ceiling
    if len(people) > 1:
        cells = people[["criterion", "raters", "rows"]].assign(alpha=_figures(people, "alpha"))
        yield _table("The raters' agreement (Krippendorff's alpha)", cells, "criterion")
    if len(raters := audit.raters):
        raters = raters.rename(columns={"lower": "lean_lower", "upper": "lean_upper"})
        cells = raters.filter(["criterion", "rater", "labels", "shared"]).assign(
            lean=_figures(raters, "lean", "+.2f"), noise=raters["noise"].map("{:.2f}".format)
        )
        title = f"Each rater's lean from the average rater, {OUTCOMES[audit.kind].words.severity}"
        yield _table(title, cells, "rater", raters["lean"].abs(), "that lean most")
    if len(ceiling):
        names = {"judge with\na rater": "agreement", "rater with\na rater": "person", "gap": "gap"}
        cells = ceiling.filter(["criterion", "judge", "rows"]).assign(
            **{heading: _figures(ceiling, name) for heading, name in names.items()}
        )
        title = f"Each judge beside a second person, by {ceiling['measure'].iloc[0]}"
        by = ceiling.get("criterion", ceiling["measure"])
        place = ceiling["agreement"].groupby(by).rank(ascending=False)
        yield _table(title, cells, "judge", -place, "best")


def to_settle(audit: Audit) -> Iterator[str]:
    for _, row in audit.to_settle.head(_MOST_TO_SETTLE).iterrows():
        yield f"{describe_key(row, OUTCOMES[audit.kind].keys)}: {row['said']}."


def _figures(table: pd.DataFrame, name: str, style: str = ".2f") -> list[str]:
    return [
        ("" if pd.isna(figure) else format(figure, style))
        + ("" if pd.isna(lower) else f" [{lower:{style}}, {upper:{style}}]")
        for figure, lower, upper in table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy()
    ]


def _table(
    title: str, cells: pd.DataFrame, last_name: str, merit: pd.Series | None = None, which: str = ""
) -> tuple[str, pd.DataFrame, int]:
    if last_name != "criterion" and "criterion" in cells and cells["criterion"].nunique() == 1:
        cells = cells.drop(columns="criterion")
    if merit is not None and len(cells) > _MOST_LINES:
        title += f": of {len(cells)}, the {_MOST_LINES} {which}. --json has all"
        cells = cells.loc[merit.nlargest(_MOST_LINES).index].sort_index()
    return title, cells.astype(str), list(cells).index(last_name) + 1
