"""Arena-Hard: a model's answers, and judgments that play each pair once in each order."""

from collections.abc import Iterator

from ensemble_eval.readers.cells import as_question, as_text
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, each
from ensemble_eval.readers.logs.mt_bench import turn_rows
from ensemble_eval.readers.logs.prompts import between
from ensemble_eval.readers.records import Record

_SHOWN_WINNERS = {"A>B": 0, "B<A": 0, "B>A": 1, "A<B": 1, "A=B": 2, "B=A": 2}
_ORDERS = ("ba", "ab")
"""The model is side a, and the baseline is shown first in game 0."""


def _answers(file: File) -> Iterator[Record]:
    for record in each(file):
        if any(len(choice["turns"]) > 1 for choice in record.get("choices") or ()):
            yield from turn_rows(record)  # MT-Bench's answers have the same layout
            continue
        row = {"task": "arena_hard", "id": record["uid" if "uid" in record else "question_id"]}
        if "messages" in record:
            said = record["messages"][-1]["content"]
            replies = [said["answer"] if isinstance(said, dict) else said]
            row |= {"model": record["model"], "question": as_question(record["messages"][:-1])}
        else:  # version 0.1, which does not repeat the question
            turns = (choice["turns"][0] for choice in record["choices"])
            replies = [turn["content"] if isinstance(turn, dict) else turn for turn in turns]
            row["model"] = record["model_id"]
        for reply in replies:
            if reply == "$ERROR$":
                file.source.warn("calls that ended in an error were left out.")
            else:
                yield row | {"response": reply}


def _texts(record: Record) -> Iterator[Record]:
    """Each game's question and responses, which the log keeps only inside the judge's prompt."""
    for shown, game in zip(_ORDERS, record["games"], strict=False):
        prompt = as_question(game and game.get("prompt", game.get("user_prompt")))
        if "<|The End of Assistant B's Answer|>" in prompt:
            texts = {"question": between(prompt, "<|User Prompt|>", "<|The Start of Assistant A")}
            for side, letter in zip(shown, "AB", strict=True):
                marks = (
                    f"<|The {end} of Assistant {letter}'s Answer|>" for end in ("Start", "End")
                )
                texts[f"response_{side}"] = between(prompt, *marks)
            yield texts


def _pairs(file: File) -> Iterator[Record]:
    file.source.note("a strong preference counts once here, and three times in Arena-Hard's score")
    muddled = any(
        len({frozenset(one.items()) for one in _texts(record)}) > 1 for record in each(file)
    )
    if muddled:
        file.source.warn(
            "the two games of a pair show different texts, so only verdicts were read."
        )
    for record in each(file):
        verdicts = []
        for shown, game in zip(_ORDERS, record["games"], strict=False):
            score = as_text((game or {}).get("score"))
            winner = _SHOWN_WINNERS.get(score.replace(">>", ">").replace("<<", "<"))
            verdicts.append(
                {
                    "judge": record["judge"],
                    "shown_first": shown[0],
                    "verdict": None if winner is None else (*shown, "tie")[winner],
                    "status": "failed" if winner is None else "ok",
                    "strong": ">>" in score or "<<" in score,
                }
            )
        yield {
            "task": record.get("category") or "arena_hard",
            "id": record["uid" if "uid" in record else "question_id"],
            "model_a": record["model"],
            "model_b": record.get("baseline") or "baseline",
            **({} if muddled else next(_texts(record), {})),
            "verdicts": verdicts,
        }


ANSWERS = Log(
    "Arena-Hard or MT-Bench answers",
    lambda _, keys: {"ans_id", "messages"} <= keys or {"answer_id", "model_id", "turns"} <= keys,
    _answers,
    takes_references=True,
)
JUDGMENTS = Log(
    "Arena-Hard judgments",
    lambda _, keys: {"games", "judge", "model"} <= keys,
    _pairs,
    holds_pairs=True,
)
