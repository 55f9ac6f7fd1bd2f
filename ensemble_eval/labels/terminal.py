"""Labelling in the terminal, one key a row."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
from rich.console import Console
from rich.padding import Padding

from ensemble_eval.errors import InputError
from ensemble_eval.labels import instructions, rounds
from ensemble_eval.labels.sheets import SHOWN
from ensemble_eval.messages import plain
from ensemble_eval.outcomes import Outcome
from ensemble_eval.readers.source import Source
from ensemble_eval.store import Run
from ensemble_eval.transcripts import Transcript, column
from ensemble_eval.writing import shortened

_LONGEST_SHOWN, _LONGEST_CHAT = 6000, 100_000
_MOVES = "[s]kip  [u]p one  [q]uit"
_POINT = "."


def label_here(run: Run, picks: pd.DataFrame, out: Console, rater: str | None = None) -> bool:
    """Returns whether the labeller came to the end."""
    shown, outcome = rounds.blind(run, picks), run.outcome
    texts = shown.filter([*SHOWN, *outcome.responses])
    criteria = outcome.criteria_of(shown).tolist()
    prompts = outcome.prompts(rounds.shown(run, picks)) if outcome.weighted else []
    as_before = (texts == texts.shift()).all(axis=1)
    if told := instructions.of(run):
        out.print(plain(told))
    place, last, begun = 0, -1, ""
    given: dict[int, float | str] = {}
    with key_presses() as keys:
        while place < len(picks):
            out.print()
            out.rule(f"{place + 1} of {len(picks)}")
            if place - 1 == last and as_before.iloc[place]:
                out.print("The same response.", end="\n\n")
            else:
                _show(texts.iloc[place], out)
            if outcome.prompt(criteria[place]).range:
                said = _rating(outcome, criteria[place], begun, keys, out)
            else:
                own = outcome.on(criteria[place])
                if own.yes:
                    out.print(plain(shown["rubric"].iloc[place]))
                elif prompts:
                    out.print(plain(f"{prompts[place].name}: {prompts[place].text}"))
                out.print(f"{own.words.ask}  {_MOVES}", style="bold")
                key = _first(keys, [*own.label_keys, *"suq"])
                said = own.label_keys.get(key, key)
            last, begun = place, ""
            if said == "q":
                break
            if said == _POINT:
                # The key before was the start of 3.5, and not a whole rating.
                if place - 1 in given:
                    place, begun = place - 1, f"{given[place - 1]:g}."
                continue
            if said not in ("s", "u"):
                rounds.record(run, picks.iloc[place], said, rater=rater)
                given[place] = said
            place = max(place - 1, 0) if said == "u" else place + 1
    out.print(f"\nLabels saved: {len(given)}.")
    return place == len(picks)


def _show(texts: pd.Series, out: Console) -> None:
    for name, text in texts.items():
        if isinstance(text, Transcript):
            out.print(column(name).replace("_", " ").title(), style="bold")
            _show_turns(text, out)
        elif text or name.startswith("response"):
            out.print(name.replace("_", " ").title(), style="bold")
            out.print(plain(shortened(text, _LONGEST_SHOWN)) or "(empty)", end="\n\n")


def _show_turns(transcript: Transcript, out: Console) -> None:
    """A turn's text is indented, where it wraps too, so that only headings touch the margin."""
    for heading, text in transcript.within(_LONGEST_CHAT).blocks():
        out.print(heading, style="bold")
        if text is not None:
            out.print(Padding(plain(text), (0, 0, 0, 4), expand=False))
    out.print()


def _first(keys: Iterator[str], wanted: Sequence[str]) -> str:
    return next((key for key in map(str.lower, keys) if key in wanted), "q")


def _rating(
    outcome: Outcome, criterion: str, begun: str, keys: Iterator[str], out: Console
) -> float | str:
    """A rating, or the key that was pressed in its place. Where every step is a digit, one key."""
    scale = outcome.scale_of(criterion)
    steps = {f"{step:g}": step for step in scale.steps}
    out.print(plain(scale.text))
    if not begun and all(len(step) == 1 for step in steps):
        out.print(f"Rating?  {'  '.join(f'[{step}]' for step in steps)}  {_MOVES}", style="bold")
        pressed = (key.replace(",", _POINT) for key in keys)
        while (key := _first(pressed, [*"0123456789suq", _POINT])).isdigit() and key not in steps:
            out.print(f"The scale is {scale.scale}.")
        return steps.get(key, key)
    out.print(f"Type a rating, then Enter.  {_MOVES}", style="bold")
    while (line := _line(begun, keys, out)) not in ("s", "u", "q"):
        cell = pd.DataFrame({"label": [line], "criterion": [criterion]}, index=[None])
        try:
            rating = float(outcome.sheet_labels(cell, Source("Not a rating")).iloc[0])
            if not math.isnan(rating):
                return rating
        except InputError:
            out.print(f"Type a number from {scale.low:g} to {scale.high:g}.")
        begun = ""
    return line


def _line(text: str, keys: Iterator[str], out: Console) -> str:
    """A number up to Enter, shown as it is typed; or a move. The input's end quits."""
    out.file.write(text)
    out.file.flush()
    for key in map(str.lower, keys):
        if key in "suq" or (key in "\r\n" and text):
            out.print()
            return key if key in "suq" else text
        if key in "\b\x7f" and text:
            text = text[:-1]
            out.file.write("\b \b")
        elif key in "0123456789.,-":
            text += key
            out.file.write(key)
        out.file.flush()
    return "q"


@contextmanager
def key_presses() -> Iterator[Iterator[str]]:
    """The keys as they are pressed, until the input ends. Arrows and the like are left out."""
    if not sys.stdin.isatty():
        yield iter(lambda: sys.stdin.read(1), "")
    elif sys.platform == "win32":
        import typer

        yield iter(typer.getchar, "")
    else:
        import termios
        import tty

        terminal = sys.stdin.fileno()
        before = termios.tcgetattr(terminal)
        # For the whole session, so that a key pressed while the screen is drawn is not lost.
        tty.setcbreak(terminal)
        try:
            yield _typed(terminal)
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _typed(terminal: int) -> Iterator[str]:
    while (typed := os.read(terminal, 64).decode(errors="ignore")) not in ("", "\x04"):
        # The up arrow arrives as Escape, "[" and "A", which must not count as the key "a".
        yield from typed.partition("\x1b")[0]
