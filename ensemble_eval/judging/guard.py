"""Calling a judge so that whatever it does with one answer costs only that answer."""

import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ensemble_eval.errors import EnsembleEvalWarning
from ensemble_eval.judges.abilities import OnScale, offers
from ensemble_eval.judges.calls import Call
from ensemble_eval.judges.errors import JudgeError, described
from ensemble_eval.judges.protocol import Item, PairVerdict, Verdict

AnyVerdict = Verdict | PairVerdict
Finished = list[tuple[int, AnyVerdict]]
"""Verdicts to be stored together, each with its place in the batch."""
_Check = Callable[[int, Any, float], AnyVerdict]

_NUMBERS = (float, Real, np.bool_)
_ANY = sys.float_info.max
_PLACES = 4


def ask(judge: Any, items: Sequence[Any], call: Call) -> Iterator[Finished]:
    """One sound verdict for each item, as they finish. Only a ``JudgeError`` gets out."""
    places = list(range(len(items)))
    held = offers(judge, OnScale) and judge.on_scale

    def sound(place: int, reply: Any, seconds: float) -> AnyVerdict:
        return _sound(reply, call.verdict, seconds, _range(items[place], held))

    if stream := call.stream(judge):
        places = yield from _streamed(stream, items, sound)
    if places:
        yield from _batched(call.batch(judge), items, places, call.verdict, sound)


def _range(item: Any, on_scale: bool) -> tuple[float, float]:
    if not isinstance(item, Item) or item.criterion is None or item.criterion.yes:
        return 0, 1
    return (item.criterion.low, item.criterion.high) if on_scale else (-_ANY, _ANY)


def _batched(
    call: Callable[..., Any],
    items: Sequence[Any],
    places: list[int],
    shape: type[AnyVerdict],
    sound: _Check,
) -> Iterator[Finished]:
    start = time.perf_counter()
    try:
        replies = list(call([items[place] for place in places]))
        if len(replies) != len(places):
            raise ValueError(f"{len(replies)} verdicts came back for {len(places)} items")
    except JudgeError:
        raise
    except (Exception, SystemExit) as error:
        if len(places) == 1:
            yield [(places[0], _failed(shape, described(error)))]
        else:
            # One at a time, so that no item is judged more than twice.
            for place in places:
                yield from _batched(call, items, [place], shape, sound)
        return
    seconds = (time.perf_counter() - start) / len(places)
    yield [(at, sound(at, reply, seconds)) for at, reply in zip(places, replies, strict=True)]


def _streamed(
    stream: Callable[..., Any], items: Sequence[Any], sound: _Check
) -> Generator[Finished, None, list[int]]:
    """Yields what the stream delivers, and returns the places that it left out."""
    waiting = set(range(len(items)))
    start = time.perf_counter()
    try:
        for place, reply in stream(items):
            if place in waiting:
                waiting.remove(place)
                yield [(place, sound(place, reply, time.perf_counter() - start))]
                start = time.perf_counter()
    except JudgeError:
        raise
    except Exception as error:
        warnings.warn(
            f"A judge's stream broke off ({described(error)}). "
            f"Its {len(waiting):,} remaining rows are asked for again.",
            EnsembleEvalWarning,
            stacklevel=2,
        )
    return sorted(waiting)


def _failed(shape: type[AnyVerdict], note: str) -> AnyVerdict:
    return shape(None, failed=True, note=note)


def _sound(
    reply: Any, shape: type[AnyVerdict], seconds: float, allowed: tuple[float, float]
) -> AnyVerdict:
    """The reply as a verdict that can be stored. A bare value counts; nonsense is a failure."""
    verdict: Any = reply if isinstance(reply, shape) else shape(reply)
    fields: dict[str, Any]
    if shape is Verdict:
        said, chance = verdict.value, _amount(verdict.value, *allowed[::-1])
        valid = said is None or chance is not None
        extracted = None if verdict.extracted is None else str(verdict.extracted)
        fields = {"value": chance, "extracted": extracted, "features": _features(verdict.features)}
    else:
        said = verdict.winner
        valid = said is None or (isinstance(said, str) and said in ("first", "second", "tie"))
        fields = {"probability_first": _amount(verdict.probability_first, most=1)}
    if not valid:
        wanted = "0, 1, a probability" if shape is Verdict else "'first', 'second', 'tie'"
        if allowed != (0, 1):
            wanted = "a number" + " from {:g} to {:g}".format(*allowed) * (allowed[1] < _ANY)
        verdict, fields = _failed(shape, f"It returned {said!r:.80}, not {wanted} or None."), {}
    tokens, measured = _amount(verdict.tokens, most=2**53), _amount(verdict.seconds)
    return replace(
        verdict,
        **fields,
        note=str(verdict.note),
        reasoning=str(verdict.reasoning or ""),
        seconds=seconds if measured is None else measured,
        tokens=None if tokens is None else int(tokens),
        cost=_amount(verdict.cost),
    )


def _features(given: Any) -> dict[str, float]:
    """One that is not a finite number is missing."""
    if not isinstance(given, Mapping):
        return {}
    numbers = ((str(name), _amount(value, least=-_ANY)) for name, value in given.items())
    return {name: round(number, _PLACES) for name, number in numbers if number is not None}


def _amount(value: Any, most: float = _ANY, least: float = 0) -> float | None:
    is_number = value is not None and isinstance(value, _NUMBERS)
    return float(value) if is_number and least <= value <= most else None
