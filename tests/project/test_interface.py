"""interface.txt holds the names that the manual shows. One may leave only with its upgrade step.

Each release keeps a copy of the list, as interface-VERSION.txt.
"""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest
import typer.main

import ensemble_eval as ee
from ensemble_eval import adapters
from ensemble_eval.cli.app import app
from ensemble_eval.inspect_scorer import panel
from tests.conftest import ROOT

HERE = Path(__file__).parent
LISTED = (HERE / "interface.txt").read_text("utf-8").splitlines()
MANUAL = "\n".join(
    page.read_text("utf-8") for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
)
ADAPTERS = {"inspect_scorer.panel": panel} | {
    f"adapters.{name}": getattr(adapters, name) for name in adapters.__all__
}


def signature(function):
    shown = inspect.signature(function)
    bare = [part.replace(annotation=part.empty) for part in shown.parameters.values()]
    return str(shown.replace(parameters=bare, return_annotation=shown.empty))


def interface():
    for name in ee.__all__:
        thing = getattr(ee, name)
        if not inspect.isclass(thing):
            yield f"{name}{signature(thing)}"
            continue
        yield name
        members = {member for member in dir(thing) if member not in dir(Exception)}
        if dataclasses.is_dataclass(thing):
            members |= {field.name for field in dataclasses.fields(thing)}
        for member in sorted(member for member in members if not member.startswith("_")):
            value = getattr(thing, member, None)
            yield f"{name}.{member}{signature(value) if inspect.isfunction(value) else ''}"
    yield f"Grader{signature(ee.Grader)}"
    yield f"Grader.__call__{signature(ee.Grader.__call__)}"
    yield from (f"{name}{signature(function)}" for name, function in ADAPTERS.items())
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            yield f"ensemble-eval {name} {' '.join(parameter.opts)}"


def test_the_interface_is_the_promised_one():
    assert sorted(interface()) == LISTED


def names(lines):
    """Each function, class, member, command and option, and each argument as ``function name=``."""
    for line in lines:
        name, _, arguments = line.partition("(")
        if name.startswith("ensemble-eval "):
            _, command, *options = name.split()
            yield f"ensemble-eval {command}"
            yield from (f"ensemble-eval {command} {one}" for one in options if one[0] == "-")
        else:
            yield name
            found = re.findall(r"(?:^|, )([a-z]\w*)", arguments)
            yield from (f"{name} {argument}=" for argument in found if argument != "self")


def test_the_manual_shows_every_listed_name():
    """But for the arguments, which ``help`` shows."""
    reference = (ROOT / "docs" / "python.md").read_text("utf-8")

    def is_shown(name):
        owner, _, member = name.partition(".")
        if " --" in name:
            return re.search(rf"{name.split()[-1]}(?![\w-])", MANUAL)
        if name.startswith("ensemble-eval "):
            return name in MANUAL
        return f"`{name}`" in reference or re.search(rf"\| `{owner}` \|.*`{member}`", reference)

    assert [name for name in names(LISTED) if name[-1] != "=" and not is_shown(name)] == []


def test_every_name_that_the_manual_shows_is_listed():
    listed = set(names(LISTED))
    classes = "|".join(name for name in ee.__all__ if name[0].isupper())
    shown = {*re.findall(r"\bee\.(\w+)", MANUAL), *re.findall(rf"`((?:{classes})\.\w+)", MANUAL)}
    calls = re.findall(r"(?:^|`)(ensemble-eval [a-z]+)([^`#\n]*)", MANUAL.replace("\\\n", ""), re.M)
    for command, rest in calls:
        options = re.findall(r" (--[\w-]+)", rest)
        # A switch is listed by its positive form, and every command has help.
        known = {f"{command} {option}" for option in options if option != "--help"}
        shown |= {command, *(one if one in listed else one.replace("--no-", "--") for one in known)}
    assert shown - listed == set()


def unexplained(released, listed, changelog):
    """The names that have left, and that the changelog does not name in code type."""
    quoted = " ".join(re.findall(r"`([^`]+)`", changelog))
    gone = set(names(released)) - set(names(listed))
    return {
        name
        for name in gone
        if not re.search(rf"(?<![\w-]){re.escape(name.split()[-1])}(?![\w-])", quoted)
    }


@pytest.mark.parametrize("release", sorted(HERE.glob("interface-*.txt")), ids=lambda one: one.stem)
def test_a_released_name_leaves_only_with_its_upgrade_step(release):
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    version = release.stem.removeprefix("interface-")
    since = re.split(rf"(?m)^## {re.escape(version)}\b", changelog)[0]
    assert unexplained(release.read_text("utf-8").splitlines(), LISTED, since) == set()


def test_a_name_that_leaves_in_silence_is_found():
    released = ["Result.old", "ensemble-eval score --old", "judge(answers, *, old=None)"]
    listed = ["ensemble-eval score --older", "judge(answers, *, new=None)"]
    gone = {"Result.old", "ensemble-eval score --old", "judge old="}
    assert unexplained(released, listed, "Use `--older`, and not --old.") == gone
    assert unexplained(released, listed, "Drop `Result.old`, `--old` and `old=`.") == set()


def documented():
    for name in ee.__all__:
        thing = getattr(ee, name)
        yield name, thing
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if inspect.isfunction(value) and not member.startswith("_"):
                yield f"{name}.{member}", value
    yield "Grader.__call__", ee.Grader.__call__
    yield from ADAPTERS.items()


@pytest.mark.parametrize(("name", "thing"), dict(documented()).items(), ids=dict(documented()))
def test_help_describes_every_argument(name, thing):
    text = inspect.getdoc(thing)
    assert text
    if dataclasses.is_dataclass(thing):
        names = [field.name for field in dataclasses.fields(thing)]
    elif inspect.isclass(thing):
        names = list(inspect.signature(thing).parameters) if "__call__" in vars(thing) else []
    else:
        shown = inspect.signature(thing)
        names = [name for name in shown.parameters if name != "self"]
        assert "Returns:" in text or shown.return_annotation in (None, "None")
    described = re.findall(r"^    (\w+): ", text, re.M)
    assert [name for name in names if name[0] != "_" and name not in described] == []
