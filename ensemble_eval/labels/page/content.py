"""All that the page is told of a round. No model, task, verdict or path is among it."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.labels import instructions, log, rounds
from ensemble_eval.labels.page.formatting import (
    formatted,
    formatted_answer,
    formatted_data,
    formatted_response,
)
from ensemble_eval.labels.page.maths import Node
from ensemble_eval.outcomes import Outcome
from ensemble_eval.store import Run
from ensemble_eval.transcripts import Transcript, Turn

_STORAGE_FORMAT = 1
_LONGEST_CHAT = 300_000
# These would have a browser draw 12 as 21.
_OVERRIDES = {0x202D: "<U+202D>", 0x202E: "<U+202E>"}
_STYLES = {"assistant": formatted_response, "call": formatted_data, "tool": formatted_data}


def round_data(run: Run, picks: pd.DataFrame, rater: str, *, served: bool) -> dict[str, Any]:
    """The picks as items to label. Those of one answer share its texts."""
    outcome, shown = run.outcome, rounds.shown(run, picks)
    lines = shown[outcome.answer_keys].assign(swapped=picks["swapped"].tolist())
    is_new = (lines != lines.shift()).any(axis=1)
    prompts = outcome.prompts(shown)
    asks = pd.factorize(pd.Series(map(repr, prompts)))[0]
    items = pd.DataFrame({"ticket": shown["ticket"], "texts": is_new.cumsum() - 1, "ask": asks})
    places = pd.Index(outcome.criteria).get_indexer(outcome.criteria_of(shown))
    items = items.iloc[np.lexsort((places, items["texts"]))]
    items = items.merge(rounds.given(run, picks, rater), how="left").fillna({"note": ""})
    return {
        "number": int(picks["round"].max()),
        "served": served,
        "rater": rater,
        "shelf": _shelf(run, rater, str(run.path.resolve()) if served else ""),
        "instructions": formatted(instructions.of(run)),
        "asks": [asdict(prompts[first]) for first in np.unique(asks, return_index=True)[1]],
        "texts": [_texts(outcome, row) for _, row in shown[is_new].iterrows()],
        "items": items.astype(object).where(items.notna(), None).to_dict("records"),
    }


def _shelf(run: Run, rater: str, place: str) -> str:
    """The name under which a browser keeps this rater's work. A run's first ticket is unique."""
    whose = repr((log.picks(run)["ticket"].iloc[0], rater, place))
    return f"ensemble-eval:{_STORAGE_FORMAT}:{hashlib.sha256(whose.encode()).hexdigest()[:16]}:"


def _texts(outcome: Outcome, row: pd.Series) -> dict[str, Any]:
    return {
        "question": row["question"] and _text(row["question"], formatted),
        "context": row["context"] and _text(row["context"], formatted),
        "choices": [_text(choice, formatted) for choice in row["choices"]],
        "references": [_text(reference, formatted_answer) for reference in row["references"]],
        "responses": [_response(row[name]) for name in outcome.responses],
    }


def _text(typed: str, style: Callable[[str], list[Node]]) -> dict[str, Any]:
    typed = typed.translate(_OVERRIDES)
    return {"typed": typed, "nodes": style(typed)}


def _response(response: str | Transcript) -> dict[str, Any]:
    if isinstance(response, Transcript):
        return {"turns": [_turn(turn) for turn in response.within(_LONGEST_CHAT).turns]}
    return _text(response, formatted_response)


def _turn(turn: Turn) -> dict[str, Any]:
    style = _STYLES.get(turn.role, formatted)
    return {
        "role": turn.role,
        "title": turn.title,
        "name": turn.name,
        "folded": turn.is_folded,
        "previews": turn.previews,
        "parts": [{"heading": heading, **_text(text, style)} for heading, text in turn.parts],
    }
