"""Draw docs/benchmarks.md and the README's figures from results/*.json and templates/."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean

from jinja2 import Environment, FileSystemLoader, StrictUndefined

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks" / "results"
_REGION = re.compile(r"<!--([\w-]+)-->.*?<!--/\1-->", re.S)


def named(records: Mapping[str, dict]) -> list[dict]:
    return [{"name": name, **record} for name, record in records.items()]


def chosen(records: Mapping[str, dict], names: Mapping[str, str]) -> dict[str, dict]:
    """Some of the records, each under a name for the reader."""
    return {shown: records[name] for name, shown in names.items()}


def by_labels(cases: Mapping[str, dict]) -> list[dict]:
    """A row for each case and number of labels of ``coverage`` or ``hard_cases``."""
    return [
        {"name": name, "labels": int(labels), **budgets[labels]}
        for name, budgets in cases.items()
        for labels in sorted(budgets, key=int)
    ]


def _cell(layout: str, row: dict) -> str:
    words = {key: "yes" if value else "no" for key, value in row.items() if isinstance(value, bool)}
    try:
        return layout.format_map(row | words).replace("|", r"\|")
    except KeyError:
        return ""


def table(rows: Iterable[dict] | Mapping[str, dict], columns: Mapping[str, str]) -> str:
    """A Markdown table, from a format string for each heading. A row that lacks a figure has an
    empty cell. Rows given by name have that as their ``name``."""
    rows = named(rows) if isinstance(rows, Mapping) else list(rows)
    cells = {heading: [_cell(layout, row) for row in rows] for heading, layout in columns.items()}
    if empty := [heading for heading, column in cells.items() if not any(column)]:
        raise ValueError(f"No row has a figure for {', '.join(empty)}.")
    lines = [list(columns), ["---"] * len(columns), *zip(*cells.values(), strict=True)]
    return "\n".join(f"|{'|'.join(line)}|" for line in lines)


def _render(template: str, results: dict[str, dict]) -> str:
    environment = Environment(
        loader=FileSystemLoader(ROOT / "benchmarks" / "templates"),
        undefined=StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: f"{value:,}" if isinstance(value, int) else value,
    )
    environment.filters |= {
        "by_labels": by_labels,
        "chosen": chosen,
        "fmt": format,
        "mean": fmean,
        "named": named,
    }
    return environment.get_template(template).render(results, table=table)


def with_regions(text: str, drawn: str) -> str:
    """``text``, with each ``<!--name-->...<!--/name-->`` of ``drawn`` in place of its own."""
    regions = {found[1]: found[0] for found in _REGION.finditer(drawn)}
    if odd := set(regions) ^ set(_REGION.findall(text)):
        raise ValueError(f"README.md and its template must both mark {', '.join(sorted(odd))}.")
    return _REGION.sub(lambda found: regions[found[1]], text)


def pages() -> dict[Path, str]:
    """What each file should hold."""
    results = {file.stem: json.loads(file.read_bytes()) for file in RESULTS.glob("*.json")}
    readme = ROOT / "README.md"
    return {
        ROOT / "docs" / "benchmarks.md": _render("benchmarks.md.jinja", results),
        readme: with_regions(readme.read_text("utf-8"), _render("readme.md.jinja", results)),
    }


def draw() -> None:
    for path, text in pages().items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    draw()
