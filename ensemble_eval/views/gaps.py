"""The charts of the gaps between models, so that any two have theirs with its interval."""

from collections.abc import Iterator

from ensemble_eval.charts.shapes import MOST_LINES, Chart
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.views.plots import who_beats_whom
from ensemble_eval.views.tables import ALL_PAIRS_UP_TO
from ensemble_eval.views.view import View


def first_charts(view: View) -> list[Chart]:
    """Of the leaderboard that the conclusion speaks of first."""
    heat_maps = [who_beats_whom(one) for one in view.main[:1] if len(one.ranks) > 2]
    return [*heat_maps, *(table.chart() for table in [view.gaps()] if table)]


def further_charts(view: View) -> Iterator[Chart]:
    """The rest of that leaderboard's gaps, then those of each other criterion and of each task."""
    is_paired = bool(view.head_to_head)
    for number, one in enumerate(view.worth_a_table([*view.main, *view.others])):
        is_large = len(one.ranks) > (2 if is_paired else ALL_PAIRS_UP_TO)
        if is_large and number:
            yield who_beats_whom(one)
        if (is_large or number) and _fits_a_chart(one):
            yield view.tables.gaps(one, every=True).chart()
    yield from (table.chart() for table in view.head_to_head[1:])


def _fits_a_chart(leaderboard: Leaderboard) -> bool:
    """Among more models, the heat map's cells hold the intervals."""
    return 0 < len(leaderboard.gaps) <= MOST_LINES
