"""``ensemble-eval generate``."""

import random
import shlex
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ensemble_eval.cli import console, options
from ensemble_eval.errors import InputError

SOME_ROWS_FAILED = 3
_MORE = "Other options"


def generate(
    tasks: Annotated[
        list[str],
        typer.Argument(
            metavar="TASK...",
            help="A file of questions, or mmlu, mmlu-pro, truthfulqa, arc-easy, arc-challenge, "
            "gpqa, squad-v2, hotpotqa, drop, coqa, gsm8k, math, asdiv, aime24 or aime25.",
        ),
    ],
    model: Annotated[
        str, typer.Option(metavar="SPEC", help="llm:MODEL, vllm:MODEL or openai:MODEL@BASE_URL.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .jsonl file. Missing answers are added to it.")
    ],
    answer_format: Annotated[
        Literal["soft", "strict", "none"],
        typer.Option(
            "--format",
            metavar="FORMAT",
            rich_help_panel=_MORE,
            help="soft: reason, then 'Final answer: X'. strict: that line only. none: ask no form.",
        ),
    ] = "soft",
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="What to call the model in the file.")
    ] = None,
    max_tokens: Annotated[int, typer.Option(min=1, metavar="N", help="The longest answer.")] = 2048,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Answer this many of each TASK, a fixed random draw."
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Another split of a named task.", rich_help_panel=_MORE),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A local copy of a named task's rows.", rich_help_panel=_MORE
        ),
    ] = None,
    columns: options.Columns = None,
    option: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="An option of the back end, as in a panel file. Repeatable.",
            rich_help_panel=_MORE,
        ),
    ] = None,
) -> None:
    """Have a model answer questions, greedily. Repeat the command to carry on."""
    from ensemble_eval import generating
    from ensemble_eval.judges.llm.options import OF_OWN_VERDICTS
    from ensemble_eval.progress import stages
    from ensemble_eval.tasks import load_questions

    given = {"name": name, "max_tokens": max_tokens} | dict(map(_option, option or []))
    for key in given.keys() & {"mode", "rubric", "max_characters", *OF_OWN_VERDICTS}:
        raise InputError(f"The option '{key}' is for judges. Leave it out.")
    if data and len(tasks) > 1:
        raise InputError("--data holds the rows of one task. Name only that task.")
    questions: dict[tuple[str, str], dict[str, Any]] = {}
    for task in dict.fromkeys(tasks):
        found = load_questions(task, data, split, columns)
        if limit:
            # One fixed order, so that a higher limit keeps the answers of a lower one.
            found = random.Random(0).sample(found, len(found))[:limit]
        for question in found:
            if questions.setdefault((question["task"], question["id"]), question) != question:
                raise InputError(
                    f"{task}: an earlier file has another question {question['id']} of the task "
                    f"{question['task']}. Give each file its own value in a task column."
                )

    with stages("Loading the model") as report:
        tally = generating.generate(
            list(questions.values()),
            model,
            out,
            answer_format,
            lambda so_far: report(
                "Answering", so_far.kept + so_far.written + len(so_far.failures), len(questions)
            ),
            given,
        )
    cost = "" if tally.cost is None else f", cost {tally.cost:.4g}"
    console.tell(
        f"{out}: {tally.written:,} new answers, {tally.kept:,} already there "
        f"({tally.tokens:,} tokens{cost})."
    )
    if tally.cut_off:
        console.warn(f"{tally.cut_off:,} of the new answers were cut off at --max-tokens.")
    if tally.failures:
        console.warn(
            f"{len(tally.failures):,} failed, and the same command tries them again. "
            f"The first: {tally.failures[0]}"
        )
        raise typer.Exit(SOME_ROWS_FAILED)
    console.tell(f"Next: ensemble-eval score {shlex.quote(str(out))} --out run")


def _option(text: str) -> tuple[str, Any]:
    """The value is read as TOML where it can be, and is otherwise plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError("Write each --option as KEY=VALUE, as in --option concurrency=32.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value
