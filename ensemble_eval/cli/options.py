"""Options that mean the same in every command that has them."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _level(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter("give a number between 0 and 1, such as 0.95.")
    return value


def _amount(value: float | None) -> float | None:
    if value is not None and not value >= 0:
        raise typer.BadParameter("give a number that is 0 or more.")
    return value


def margins(texts: list[str] | None) -> dict[str, float]:
    """By criterion, from ``0.2`` or ``tone=0.1``. The first kind has the name ``""``."""
    found = {}
    for name, _, number in (text.rpartition("=") for text in texts or ()):
        try:
            margin = float(number)
        except ValueError:
            margin = math.nan
        if not margin >= 0:
            raise typer.BadParameter(
                "give a number that is 0 or more, such as 0.02 for two points of accuracy.",
                param_hint="--fail-unless-within",
            )
        found[name.strip()] = margin
    return found


def _seed(value: int | None) -> int | None:
    if value is not None and not 0 <= value < 2**31:
        raise typer.BadParameter(f"give a whole number from 0 to {2**31 - 1}.")
    return value


def _option(name: str, panel: str | None, text: str, **more: Any) -> Any:
    return typer.Option(name, help=text, rich_help_panel=panel, show_default=False, **more)


_COMMON = None
_CRITERIA, _JUDGES, _STATISTICS = "Ratings and your own criteria", "Judges", "Statistics"
_GATES, _RAY = "Gates and trends", "Judging on a cluster"

RunFolder = Annotated[
    Path, typer.Argument(metavar="RUN", help="A folder made by score or compare with --out.")
]

Verdicts = Annotated[
    list[Path] | None,
    _option(
        "--verdicts",
        _COMMON,
        "Grades that another tool or judge has given. They are used in place of the free judges, "
        "unless you add --judge. Repeatable.",
        metavar="FILE",
    ),
]
Labels = Annotated[
    list[Path] | None,
    _option(
        "--labels",
        _COMMON,
        "Human labels: a table or a filled sheet, or NAME=FILE for one rater's. Repeatable.",
        metavar="FILE",
    ),
]
Columns = Annotated[
    list[str] | None,
    _option(
        "--columns",
        _COMMON,
        "Say which of your columns is which, as in response=completion,references=solution.",
        metavar="OURS=YOURS",
    ),
]
Scale = Annotated[
    list[str] | None,
    _option(
        "--scale",
        _CRITERIA,
        "The labels are ratings on this scale, as in 1..5, or tone=1..3 for one criterion. "
        "Repeatable.",
        metavar="LOW..HIGH",
    ),
]
Criteria = Annotated[
    list[str] | None,
    _option(
        "--criterion",
        _CRITERIA,
        "A yes/no question for LLM judges and labellers, where yes is a pass. Repeatable.",
        metavar='NAME="QUESTION"',
    ),
]
Failures = Annotated[
    list[str] | None,
    _option(
        "--failure",
        _CRITERIA,
        "The same, where yes is a failure: 1 means that it occurred, and a lower rate is better.",
        metavar='NAME="QUESTION"',
    ),
]

Judges = Annotated[
    list[str] | None,
    _option(
        "--judge",
        _COMMON,
        "Who grades. The default is three free judges: regex, extractor and encoder. Others are "
        "grounded, encoder:multilingual, "
        "regex:PATTERN, encoder:MODEL, extractor:MODEL, llm:MODEL, vllm:MODEL, "
        "openai:MODEL@BASE_URL or your own module:Name. Repeatable.",
        metavar="SPEC",
    ),
]
PanelFile = Annotated[
    Path | None,
    _option(
        "--panel", _JUDGES, "A TOML file of judges, with any cascade and rubric.", metavar="FILE"
    ),
]
DryRun = Annotated[
    bool, _option("--dry-run", _JUDGES, "Estimate the cost. Judge and change nothing.")
]
MaxCost = Annotated[
    float | None,
    _option(
        "--max-cost",
        _JUDGES,
        "Stop judging before this command spends more. Repeat it to go on.",
        metavar="MONEY",
        callback=_amount,
    ),
]
Ray = Annotated[
    str | None,
    _option("--ray", _RAY, "Judge on this Ray cluster, or 'local'.", metavar="ADDRESS"),
]
RayWorkers = Annotated[
    int | None, _option("--ray-workers", _RAY, "Ray actors for a judge.", min=1, metavar="N")
]
RayGpus = Annotated[
    float, _option("--ray-gpus", _RAY, "GPUs for each actor.", callback=_amount, metavar="N")
]

Method = Annotated[
    Literal["auto", "anchored", "strict", "raw", "dawid-skene", "bwrs", "ppi"] | None,
    _option(
        "--method",
        _STATISTICS,
        "auto (the default, which is anchored) corrects the judges by the labels. strict and ppi "
        "use only each model's own labels. raw corrects nothing. dawid-skene and bwrs are "
        "published baselines.",
        metavar="METHOD",
    ),
]
Target = Annotated[
    Literal["population", "benchmark"] | None,
    _option(
        "--target",
        _STATISTICS,
        "What the interval is for. population (the default): new questions like these. "
        "benchmark: exactly these answers.",
        metavar="TARGET",
    ),
]
Level = Annotated[
    float | None,
    _option(
        "--level", _STATISTICS, "The confidence level (default 0.95).", callback=_level, metavar="P"
    ),
]
Seed = Annotated[
    int | None,
    _option(
        "--seed",
        _STATISTICS,
        "The same seed gives the same figures (default 0, or the run's).",
        callback=_seed,
        metavar="N",
    ),
]
By = Annotated[
    list[str] | None,
    _option(
        "--by",
        _STATISTICS,
        "Also give the scores for each value of this column. Repeatable.",
        metavar="COLUMN",
    ),
]
Over = Annotated[
    str | None,
    _option(
        "--over",
        _GATES,
        "Give the trend over the periods in this column. Group dates with :day, :week or :month.",
        metavar="COLUMN",
    ),
]
Exact = Annotated[
    list[str] | None,
    _option(
        "--exact",
        _JUDGES,
        "This judge's verdicts are the truth, as a reward's or a test suite's are. Repeatable.",
        metavar="NAME",
    ),
]
NoExact = Annotated[
    bool, _option("--no-exact", _JUDGES, "No judge is exact, whatever the log or the run says.")
]
AverageCriteria = Annotated[
    bool | None,
    _option(
        "--average-criteria/--no-average-criteria",
        _STATISTICS,
        "Also give the mean of criteria that share a scale, and gate on that.",
    ),
]
Head = Annotated[
    bool | None,
    _option(
        "--head/--no-head",
        _STATISTICS,
        "Fit the judges to your labels, where that helps on held-out questions. On by default.",
    ),
]
Profile = Annotated[
    Path | None,
    _option(
        "--profile",
        _STATISTICS,
        "How these judges erred on other data, from --save-profile.",
        metavar="FILE",
    ),
]
SaveProfile = Annotated[
    Path | None,
    _option(
        "--save-profile",
        _STATISTICS,
        "Save how the judges erred on this run's labels, for --profile.",
        metavar="FILE",
    ),
]

Out = Annotated[
    Path | None,
    _option(
        "--out",
        _COMMON,
        "Keep verdicts, labels and a report in this folder. A rerun judges only what is new.",
        metavar="RUN",
    ),
]
Add = Annotated[
    bool,
    _option("--add", _GATES, "Add the input to what --out holds, with that run's judges."),
]
Json = Annotated[bool, _option("--json", _COMMON, "Print one JSON object and nothing else.")]
Full = Annotated[
    bool, _option("--full", _COMMON, "Print every table, and not only what fits a screen.")
]
Baseline = Annotated[
    str | None,
    _option("--baseline", _COMMON, "Show each model's gap to this one.", metavar="MODEL"),
]
FailIfWorse = Annotated[
    bool,
    _option(
        "--fail-if-worse",
        _GATES,
        "Exit with 1 if a model is credibly worse than the baseline or, with --over, than before.",
    ),
]


FailUnlessWithin = Annotated[
    list[str] | None,
    _option(
        "--fail-unless-within",
        _GATES,
        "Exit with 1 unless every model is credibly at most this much worse than the baseline. "
        "0.02 is two points of accuracy. For ratings it is in the scale's units, and tone=0.1 "
        "sets one criterion's.",
        metavar="MARGIN",
    ),
]
AllowPartial = Annotated[
    bool,
    _option(
        "--allow-partial",
        _GATES,
        "Let a gate test a model on only some of the baseline's questions.",
    ),
]
