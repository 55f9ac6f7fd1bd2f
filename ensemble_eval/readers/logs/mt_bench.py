"""MT-Bench: judgments that play each pair in both orders, and single answers' grades."""

from collections.abc import Iterable, Iterator

from ensemble_eval.messages import counted
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.conversations import alternating
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, each, number
from ensemble_eval.readers.logs.prompts import between
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.wide import RECORDED

ANSWERED = "answered turns"
"""A column of the answers up to a row's own, until the questions are joined to them."""

_WINNERS = {"model_1": "a", "model_2": "b", "tie": "tie"}
_EDGES = ("Start", "End")


def _two_turns(prompt: str, side: str) -> Record:
    """One assistant's conversation, as the judge of a second turn is shown it."""
    marks = (f"<|The {edge} of Assistant {side}'s Conversation with User|>" for edge in _EDGES)
    turns = f"{between(prompt, *marks)}\n".split(f"\n\n### Assistant {side}:\n", 2)
    if len(turns) < 3:
        return {"question": "", "response": "", "messages": []}
    first, _, question = turns[1].rpartition("\n\n### User:\n")
    asked, response = [turns[0].removeprefix("### User:\n"), question], turns[2].removesuffix("\n")
    messages = alternating(asked, [first, response])
    return {"question": question, "response": response, "messages": messages}


def _one_turn(prompt: str, heading: str, assistant: str) -> Record:
    question = between(prompt, f"[{heading}]\n", "\n\n[The Start of ")
    response = between(prompt, *(f"[The {edge} of {assistant}'s Answer]" for edge in _EDGES))
    messages = alternating([question], [response])
    return {"question": question, "response": response, "messages": messages}


def _texts(prompt: str) -> Record:
    """The question and responses, which the log keeps only inside the judge's prompt."""
    texts = {}
    for side in "ab":
        if "[The Start of Assistant A's Answer]" in prompt:
            own = _one_turn(prompt, "User Question", f"Assistant {side.upper()}")
        else:
            own = _two_turns(prompt, side.upper())
        texts["question"] = own.pop("question")
        texts |= {f"{name}_{side}": value for name, value in own.items()}
    return texts


def turn_id(question: object, turn: object) -> str:
    return as_text(question) + ("" if as_text(turn) == "1" else f"-turn{turn}")


def turn_rows(record: Record) -> Iterator[Record]:
    """A model's answers, a row for each turn. The user's turns are in the table of questions."""
    for choice in record["choices"]:
        for turn, response in enumerate(choice["turns"], 1):
            row = _question(record | {"turn": turn}) | {"model": record["model_id"]}
            yield row | {"response": response, ANSWERED: choice["turns"][:turn]}


def _question(record: Record) -> Record:
    turn = as_text(record.get("turn", 1))
    return {"task": "mt_bench", "id": turn_id(record["question_id"], turn), "turn": turn}


def _judge(record: Record) -> str:
    return as_text(record["judge"][0] if isinstance(record["judge"], list) else record["judge"])


def _pair(record: Record) -> Record:
    # The second game's winner is already in terms of the models, not of the order shown.
    winners = [_WINNERS.get(record[game]) for game in ("g1_winner", "g2_winner")]
    # MT-Bench drops a pair with an error, since the other game alone leans to one position.
    status = "failed" if None in winners else "ok"
    return {
        **_question(record),
        "model_a": record["model_1"],
        "model_b": record["model_2"],
        **_texts(as_text(record.get("g1_user_prompt"))),
        "verdicts": [
            {
                "judge": _judge(record),
                "shown_first": first,
                "verdict": winner,
                "status": status,
            }
            for first, winner in zip("ab", winners, strict=True)
        ],
    }


MT_BENCH = Log(
    "MT-Bench judgments",
    lambda _, keys: {"model_1", "model_2", "g1_winner"} <= keys,
    lambda file: map(_pair, each(file)),
    holds_pairs=True,
)


def _single_texts(prompt: str) -> Record:
    if "[The Start of Assistant's Answer]" in prompt:
        texts = _one_turn(prompt, "Question", "Assistant")
        reference = between(prompt, *(f"[The {edge} of Reference Answer]" for edge in _EDGES))
    else:
        texts = _two_turns(prompt, "A")
        both = between(prompt, *(f"<|The {edge} of Reference Answer|>" for edge in _EDGES))
        reference = both.rpartition("### Reference answer:\n")[2]
    return texts | {"references": [reference] if reference else []}


def _singles(file: File) -> Iterable[Record]:
    """An answer is given once, with the grade of each judge."""
    rows: dict[tuple[str, str], Record] = {}
    failed = 0
    for record in each(file):
        keys = _question(record) | {"model": as_text(record["model"])}
        texts = _single_texts(as_text(record.get("user_prompt")))
        row = rows.setdefault((keys["id"], keys["model"]), keys | texts)
        column, grade = RECORDED + _judge(record), number(record["score"])
        if row["response"] != texts["response"]:
            raise file.source.error(
                f"{keys['model']} has another answer to question {keys['id']} earlier in the file. "
                "Keep one run's grades, or give the runs different model names.",
                file.source.place[0],
            )
        # MT-Bench writes -1 where it found no grade in the judge's reply.
        if not grade >= 0:
            failed += 1
        elif row.setdefault(column, grade) != grade:
            file.source.warn("a judge graded some answers twice, and its first grade was kept.")
    if failed:
        file.source.warn(f"{counted(failed, 'grade')} failed: missing, and not counted as low.")
    return rows.values()


MT_BENCH_SINGLE = Log(
    "MT-Bench's single grades",
    lambda _, keys: {"question_id", "model", "judge", "user_prompt"} <= keys,
    _singles,
    scale=(1, 10),
)
