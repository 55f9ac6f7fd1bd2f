"""Labelling in the terminal, one key a row."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd
from rich.console import Console
from rich.padding import Padding

from ensemble_eval.errors import InputError
from ensemble_eval.labels import instructions, rounds
from ensemble_eval.labels.keys import key_presses
from ensemble_eval.labels.sheets import SHOWN
from ensemble_eval.messages import plain
from ensemble_eval.outcomes import Outcome
from ensemble_eval.readers.source import Source
from ensemble_eval.store import Run
from ensemble_eval.transcripts import Transcript, column
from ensemble_eval.writing import shortened

_LONGEST_SHOWN, _LONGEST_CHAT = 6000, 100_000
_MOVES = "[s]kip  [u]p one  [q]uit"
_POINTS = (".", ",")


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
    scales = [name for name in criteria if outcome.prompt(name).range]
    one_key = {name for name in scales if _digits(outcome, name)}
    digits = "0123456789" if set(scales) - one_key else ""
    with key_presses(repeatable=f"\b\x7f{digits}") as keys:
        while place < len(picks):
            follows_a_digit = last == place - 1 and last in given and criteria[last] in one_key
            moves = [*"suq", *(_POINTS if follows_a_digit else ())]
            out.print()
            out.rule(f"{place + 1} of {len(picks)}")
            if place - 1 == last and as_before.iloc[place]:
                out.print("The same response.", end="\n\n")
            else:
                _show(texts.iloc[place], out)
            if outcome.prompt(criteria[place]).range:
                said = _rating(outcome, criteria[place], begun, moves, keys, out)
            else:
                own = outcome.on(criteria[place])
                if own.yes:
                    out.print(plain(shown["rubric"].iloc[place]))
                elif prompts:
                    out.print(plain(f"{prompts[place].name}: {prompts[place].text}"))
                out.print(f"{own.words.ask}  {_MOVES}", style="bold")
                key = _first(keys, [*own.label_keys, *moves])
                said = own.label_keys.get(key, key)
            last, begun = place, ""
            if said == "q":
                break
            if said in _POINTS:
                # The key before was the start of 3.5, and not a whole rating.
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


def _digits(outcome: Outcome, criterion: str) -> dict[str, float]:
    """The steps of a scale by their keys, if each is one digit."""
    steps = {f"{step:g}": step for step in outcome.scale_of(criterion).steps}
    return steps if all(len(step) == 1 for step in steps) else {}


def _rating(
    outcome: Outcome,
    criterion: str,
    begun: str,
    moves: list[str],
    keys: Iterator[str],
    out: Console,
) -> float | str:
    """A rating, or the key that was pressed in its place. Where every step is a digit, one key."""
    scale = outcome.scale_of(criterion)
    out.print(plain(scale.text))
    if not begun and (steps := _digits(outcome, criterion)):
        out.print(f"Rating?  {'  '.join(f'[{step}]' for step in steps)}  {_MOVES}", style="bold")
        while (key := _first(keys, [*"0123456789", *moves])).isdigit() and key not in steps:
            out.print(f"The scale is {scale.scale}.")
        return steps.get(key, key)
    out.print(f"Type a rating, then Enter.  {_MOVES}", style="bold")
    while (line := _line(begun, moves, keys, out)) not in moves:
        cell = pd.DataFrame({"label": [line], "criterion": [criterion]}, index=[None])
        try:
            rating = float(outcome.sheet_labels(cell, Source("Not a rating")).iloc[0])
            if not math.isnan(rating):
                return rating
        except InputError:
            out.print(f"Type a number from {scale.low:g} to {scale.high:g}.")
        begun = ""
    return line


def _line(text: str, moves: list[str], keys: Iterator[str], out: Console) -> str:
    """A number up to Enter, shown as it is typed; or a move. The input's end quits."""
    out.file.write(text)
    out.file.flush()
    for key in map(str.lower, keys):
        is_a_move = key in moves and not (text and key in _POINTS)
        if is_a_move or (key in "\r\n" and text):
            out.print()
            return key if is_a_move else text
        if key in "\b\x7f" and text:
            text = text[:-1]
            out.file.write("\b \b")
        elif key in "0123456789.,-":
            text += key
            out.file.write(key)
        out.file.flush()
    return "q"
