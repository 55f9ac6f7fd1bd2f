"""Rows that are conversations: their ``messages``, and the question and response that those hold.

It takes two steps, because ids come from what was asked, and a row may hold several samples.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.judges.last_answer import ends_in_a_call, last_answer, last_question
from ensemble_eval.messages import shown
from ensemble_eval.readers import cells, values
from ensemble_eval.readers.chat_columns import HISTORY, chat_columns
from ensemble_eval.readers.conversations import SYSTEM, as_messages, is_conversation, linked, parsed
from ensemble_eval.readers.failures import without
from ensemble_eval.readers.replies import ToolUse, replies_in, with_reply_texts
from ensemble_eval.readers.schemas import ANSWERS, PAIRS, Schema, plain
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.turns import ConversationError, Turn
from ensemble_eval.tables import MESSAGES

_PROMPT = "request turns"
"""A column that keeps each question as the chat that it came as, from one step to the next."""
_BLOCKS = re.compile(r"""\[\s*\{\s*["'](?:type|text)["']""")
# A column called "system" may also hold a system's name.
_A_PROMPT = re.compile(r"(?i)(?:\S\s+\S*){4}\S|[.!。]\s*$|\byour?\b")


def with_conversations(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
    """The table with its conversations in our form, but for replies that have a column apart.

    A question that is a chat of one user's turn stays a plain question.
    """
    if "messages_b" not in table and plain(source.headers.get("messages_a")) in HISTORY:
        table = table.assign(messages_b=table["messages_a"])
    if not (sides := _sides(table, schema, "question")):
        return table
    if "messages" in table:
        table = _with_requested_model(with_reply_texts(table))
    prompts, questions = _read(table, "question", source, text=True), _cells(table, "question")
    changed: dict[str, list[Any]] = {}
    for response in sides:
        chats, given = _read(table, MESSAGES[response], source), _cells(table, response)
        for place, asked in _still_to_ask(table, response, chats, source):
            prompts[place] = [{"role": "user", "content": asked}]
            chats[place] += prompts[place]
        for place, turns in enumerate(_read(table, response, source, text=True)):
            roles = [turn["role"] for turn in prompts[place]]
            if _is_whole(turns, questions[place]):
                chats[place], given[place] = turns, None
                changed[response] = given
            elif not chats[place] and len(roles) - roles.count("system") > 1:
                chats[place], questions[place] = prompts[place], None
                changed["question"] = questions
            elif not chats[place] and "system" in roles and not _is_more_than_text(turns):
                _note_system_prompts(source, schema)
        if MESSAGES[response] in table or any(chats):
            changed[MESSAGES[response]] = _with_system_prompts(table, chats, source)
    return _assigned(table, changed | ({_PROMPT: prompts} if any(prompts) else {}))


def with_last_answers(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
    """The table with each reply in its conversation, and each conversation's last answer and its
    question in their columns. What those columns already say stands."""
    changed: dict[str, list[Any]] = {}
    for response in _sides(table, schema):
        field, replies = MESSAGES[response], _read(table, response, source, text=True)
        if field not in table and not any(replies):
            continue
        chats = _with_prompts(table, field, replies, source)
        texts = list(map(_text, _cells(table, response), replies))
        apart = _replies_stand_apart(chats, texts, _cells(table, _PROMPT))
        for place, (chat, reply, text) in enumerate(zip(chats, replies, texts, strict=True)):
            if _is_more_than_text(reply):
                chats[place] = chat if chat[-len(reply) :] == reply else linked(chat + reply)
                texts[place] = last_answer(chats[place])
            elif chat and response in table and _is_new(chat, text, apart[place] or bool(reply)):
                if _is_answered(chat) and field in source.headers:
                    _warn_of_two_answers(field, response, source)
                chats[place] = [*chat, {"role": "assistant", "content": text}]
            elif chat and not text.strip() and not (response in table and _ends_in_silence(chat)):
                texts[place] = last_answer(chat)
        changed |= {response: texts} | ({field: chats} if field in table or any(chats) else {})
    if sides := [changed[field] for field in MESSAGES.values() if field in changed]:
        rows = zip(_cells(table, "question"), *sides, strict=True)
        changed["question"] = [cells.as_text(own) or _shared_question(rest) for own, *rest in rows]
    table = _assigned(table.drop(columns=_PROMPT, errors="ignore"), changed)
    return table.astype({name: "str" for name in changed if name not in MESSAGES.values()})


def with_quoted_conversations(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Labels or verdicts, with the conversations that they quote in our form. A spreadsheet may
    have cut those short, and then they are set aside."""
    texts = PAIRS if schema.paired else ANSWERS
    if schema.fields.keys() & MESSAGES.values():
        return table
    source = Source("")
    found = {name: field for field, name in chat_columns(table, texts, {}, source).items() if name}
    found = {name: field for name, field in found.items() if field in MESSAGES.values()}
    aside = {name: f"original_{name}" for name in MESSAGES.values() if name in table}
    if found:
        with suppress(InputError):
            named = table.rename(columns=aside | found)
            return with_last_answers(with_conversations(named, texts, source), texts, source)
    return table.rename(columns=aside) if aside else table


def without_unanswered(table: pd.DataFrame, fields: list[str], source: Source) -> pd.DataFrame:
    """Tidy rows, less those with a conversation that broke off before the assistant's first turn.

    A pair with no turn on either side stays, since verdicts and labels need no text.
    """
    if not fields:
        return table
    for chat, references in zip(table[fields[0]], _cells(table, "references"), strict=True):
        if references and chat and chat[-1]["role"] == "user":
            source.warn(
                "some conversations end on a turn of the user's, so the answer before it is "
                "compared with the reference. If the reply is in another column, name it with "
                "--columns response=NAME."
            )
    kept = [
        all(any(turn["role"] == "assistant" for turn in chat) for chat in sides)
        or (fields != ["messages"] and not any(sides))
        for sides in zip(*(table[field] for field in fields), strict=True)
    ]
    reasons = np.where(kept, "", "with no turn of the assistant's").astype(object)
    return without(table, reasons, "conversation", source)


@contextmanager
def _naming(source: Source, column: str, row: object) -> Iterator[None]:
    try:
        yield
    except ConversationError as error:
        header = shown(source.headers.get(column, column))
        raise source.error(f"in the column {header}, {error}", row) from None


def _sides(table: pd.DataFrame, schema: Schema, *also: str) -> list[str]:
    """The schema's responses that may come with a conversation here. A column of text has none."""
    return [
        response
        for response, field in MESSAGES.items()
        if field in schema.fields
        if field in table
        or (response in table and (table.filter([response, *also]).dtypes == "object").any())
    ]


def _cells(table: pd.DataFrame, name: str) -> list[Any]:
    return table[name].tolist() if name in table else [None] * len(table)


def _read(table: pd.DataFrame, name: str, source: Source, text: bool = False) -> list[list[Turn]]:
    """Each cell's turns. In a column of ``text``, a string is never a conversation."""
    found = []
    for row, cell in zip(table.index, _cells(table, name), strict=True):
        if isinstance(cell, ToolUse):
            found.append(cell.turns)
        elif cell is None or (text and (isinstance(cell, str) or not is_conversation(cell))):
            found.append([])
        else:
            with _naming(source, name, row):
                found.append(as_messages(cell))
    return found


def _assigned(table: pd.DataFrame, columns: dict[str, list[Any]]) -> pd.DataFrame:
    return table.assign(**{k: pd.Series(v, table.index, dtype=object) for k, v in columns.items()})


def _is_whole(turns: list[Turn], question: Any) -> bool:
    """Whether a response holds its own prompt. A rollout may have later turns of the user's."""
    asked = [turn["content"] for turn in turns if turn["role"] == "user"]
    if asked and turns[0]["role"] == "assistant":
        return cells.as_question(question) == asked[0]
    return bool(asked)


def _still_to_ask(
    table: pd.DataFrame, response: str, chats: list[list[Turn]], source: Source
) -> list[tuple[int, str]]:
    """Each row's place and question, if the conversations hold only the turns before those."""
    if "question" not in table or response not in table:
        return []
    named = plain(source.headers.get(MESSAGES[response])) in HISTORY
    found, signs = [], 0
    rows = zip(chats, table["question"].tolist(), table[response].tolist(), strict=True)
    for place, (chat, asked, said) in enumerate(rows):
        if chat and chat[-1]["role"] in ("system", "assistant"):
            asked, said = cells.as_question(asked), cells.as_message(said).strip()
            is_a_copy = said in last_answer(chat)
            is_open = asked.strip() and not (said and is_a_copy and asked == last_question(chat))
            found += [(place, asked)] if is_open else []
            is_absent = not any(asked.strip() in turn["content"] for turn in chat)
            signs += 1 if is_open and (named or (is_absent and not is_a_copy)) else -1
    return found if signs > 0 else []


def _with_prompts(
    table: pd.DataFrame, field: str, replies: list[list[Turn]], source: Source
) -> list[list[Turn]]:
    """The rows' conversations. A plain question begins one where its reply calls a tool."""
    chats = [chat or [] for chat in _cells(table, field)]
    asked = zip(_cells(table, _PROMPT), map(cells.as_text, _cells(table, "question")), strict=True)
    begun = [
        prompt or as_messages(question and {"input": question})
        if not chat and _is_more_than_text(reply)
        else []
        for (prompt, question), chat, reply in zip(asked, chats, replies, strict=True)
    ]
    begun = _with_system_prompts(table, begun, source)
    return [chat or own for chat, own in zip(chats, begun, strict=True)]


def _warn_of_two_answers(field: str, response: str, source: Source) -> None:
    source.warn(
        f"in {shown(source.headers[field])}, some conversations end on another answer than the "
        "response, so judges and raters see both. If the response does not continue them, add "
        f"--columns {field}= to ignore them, or {response}= to judge them as they are."
    )


def _note_system_prompts(source: Source, schema: Schema) -> None:
    cure = f"add --columns messages={source.headers.get('question', 'question')}"
    cure = "put them in messages_a and messages_b" if schema.paired else cure
    source.note(f"to show judges the system prompts too, {cure}")


def _with_requested_model(table: pd.DataFrame) -> pd.DataFrame:
    """A request names the model that it went to."""
    named = [cell.get("model") if isinstance(cell, dict) else None for cell in table["messages"]]
    return table.assign(model=named) if named and all(named) and "model" not in table else table


def _with_system_prompts(
    table: pd.DataFrame, chats: list[list[Turn]], source: Source
) -> list[list[Turn]]:
    """Anthropic's requests, OpenAI's Responses and ShareGPT keep those beside the turns."""
    for name in (name for name in SYSTEM if name in table):
        is_prompt = name != "system" or values.where(table[name], _A_PROMPT.search).any()
        for place, cell in enumerate(table[name].tolist()):
            if chats[place] and chats[place][0]["role"] != "system" and cells.as_text(cell):
                if not is_prompt:
                    source.warn(
                        "the column 'system' seems to hold names, so it was not put in the "
                        "conversations. If it holds prompts, call it system_prompt. To compare by "
                        "it, add --columns model=system."
                    )
                    break
                if isinstance(cell, str) and _BLOCKS.match(cell):
                    with suppress(ConversationError):
                        cell = parsed(cell)
                chats[place] = as_messages({"system": cell, "messages": []}) + chats[place]
    return chats


def _text(cell: Any, reply: list[Turn]) -> str:
    if isinstance(cell, ToolUse) or _is_more_than_text(reply):
        return last_answer(reply)
    if reply and replies_in(cell):
        return replies_in(cell)[0].text
    return cells.as_message(cell) or last_answer(reply)


def _is_more_than_text(reply: list[Turn]) -> bool:
    return any(turn["role"] != "assistant" or "tool_calls" in turn for turn in reply)


def _is_answered(chat: list[Turn]) -> bool:
    return bool(chat) and chat[-1]["role"] == "assistant"


def _ends_in_silence(chat: list[Turn]) -> bool:
    return _is_answered(chat) and not chat[-1]["content"].strip() and not ends_in_a_call(chat)


def _replies_stand_apart(
    chats: list[list[Turn]], texts: list[str], prompts: list[list[Turn] | None]
) -> list[bool]:
    """Whether each conversation is a prompt: it came as the question, or others that end as it
    does have a new response. Its own is then new even if it is empty, or repeats a turn."""
    rows = [(chat, text) for chat, text in zip(chats, texts, strict=True) if chat]
    rows = [(chat, text) for chat, text in rows if _is_answered(chat)] or rows
    ends = {
        _is_answered(chat) for chat, text in rows if text.strip() and _is_new(chat, text, False)
    }
    return [
        _is_answered(chat) in ends or (not _is_answered(chat) and chat[-1:] == (own or [{}])[-1:])
        for chat, own in zip(chats, prompts, strict=True)
    ]


def _is_new(chat: list[Turn], text: str, apart: bool) -> bool:
    """Whether a response is one more turn, and not a copy of the last answer or a part of it."""
    text, last = text.strip(), last_answer(chat).strip()
    if _is_answered(chat):
        is_in_words = bool(chat[-1]["content"].strip()) and "tool_calls" not in chat[-1]
        return text not in last or (apart and is_in_words and not text)
    return apart or not any(turn["role"] == "assistant" for turn in chat) or text not in ("", last)


def _shared_question(chats: list[list[Turn]]) -> str:
    asked = {last_question(chat) for chat in chats if chat}
    return asked.pop() if len(asked) == 1 else ""
