"""How much Markdown each response of a pair has, by the counts that LMArena controls for."""

from collections.abc import Sequence

import pandas as pd

from ensemble_eval.tables import MESSAGES

MARKDOWN = {
    "headers": r"\n#{1,6}[ \t]",
    "lists": r"\n[ \t]*(?:[0-9]+\.|[-*+])[ \t]",
    "bold": r"\*\*[^*\n]+\*\*|__[^_\n]+__",
}
ALL_TURNS = "characters in all turns"
_CODE_BLOCK = "```[^`]*```"


def column(style: str, response: str) -> str:
    return f"style:{style}:{response}"


def count_styles(table: pd.DataFrame, responses: Sequence[str]) -> pd.DataFrame:
    """Counts outside code blocks, over all of a model's turns. They are NaN where neither side
    has text. ``ALL_TURNS`` is a length only where a side has several turns."""
    turns = [_turns(table, name) for name in responses]
    most = pd.concat([side.map(len) for side in turns], axis=1).max(axis=1)
    counts: dict[str, pd.Series] = {}
    for name, side in zip(responses, turns, strict=True):
        # Arrow's regular expressions take linear time, whatever a response holds.
        text = side.map("\n".join).astype("string[pyarrow]")
        prose = "\n" + text.str.replace(_CODE_BLOCK, "", regex=True)
        counts |= {column(style, name): prose.str.count(x) for style, x in MARKDOWN.items()}
        counts[column(ALL_TURNS, name)] = text.str.len().where(most > 1)
    found = pd.DataFrame(counts).astype("Float32").astype("float32")
    return found.where(most > 0, axis=0)


def _turns(table: pd.DataFrame, response: str) -> pd.Series:
    """The texts that the model wrote on each row."""
    found = []
    for text, chat in table.reindex(columns=[response, MESSAGES[response]]).to_numpy(object):
        chat = chat if isinstance(chat, list) else ()
        said = [turn.get("content") for turn in chat if turn.get("role") == "assistant"]
        found.append([part for part in said or [text] if isinstance(part, str) and part])
    return pd.Series(found, table.index, object)
