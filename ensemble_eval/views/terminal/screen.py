"""The console that results go to. It needs no more than Rich, so that ``--help`` stays quick."""

from rich import box
from rich.console import Console
from rich.table import Table

from ensemble_eval.messages import plain

# Names and answers are the user's text, so nothing in them is read as Rich's markup.
out = Console(markup=False, emoji=False, highlight=False)


def new_table(title: str | None, *headers: str, names: int = 1) -> Table:
    """A table whose first ``names`` columns hold text, and the others figures."""
    table = Table(
        title=title and plain(title),
        title_justify="left",
        title_style="bold",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        min_width=min(len(title or ""), out.width),
    )
    for number, header in enumerate(headers):
        table.add_column(
            plain(header), justify="left" if number < names else "right", overflow="fold"
        )
    return table
