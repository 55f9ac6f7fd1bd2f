"""The output file of OpenAI's Batch API: chat completions, completions or responses."""

from collections.abc import Iterator

from ensemble_eval.readers.cells import as_message, as_text
from ensemble_eval.readers.failures import why_empty
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, each
from ensemble_eval.readers.records import Record


def _replies(body: Record) -> Iterator[tuple[str, object]]:
    """Each reply's text, and why it ended."""
    if "choices" in body:
        for choice in body["choices"]:
            message = choice.get("message") or {"content": choice.get("text")}
            text = as_message(message.get("content") or message.get("refusal"))
            yield text, choice.get("finish_reason")
        return
    # Commentary is what the model says on the way to its answer.
    parts = (
        as_text(part.get("text", part.get("refusal")))
        for item in body["output"]
        if item["type"] == "message" and item.get("phase") != "commentary"
        for part in item["content"]
    )
    yield "\n".join(parts), (body.get("incomplete_details") or {}).get("reason", body.get("status"))


def _rows(file: File) -> Iterator[Record]:
    for line in each(file):
        reply, name = line.get("response") or {}, line["custom_id"]
        body = reply.get("body") or {}
        failed = line.get("error") or body.get("error") or body.get("choices") == []
        if failed or as_text(reply.get("status_code")) != "200":
            file.source.leave_out("request", "that failed", name)
            continue
        for text, finish in _replies(body):
            if why := why_empty(text, finish):
                file.source.leave_out("answer", why, name)
            else:
                yield {"id": name, "model": body["model"], "response": text}


def _matches(file: File, keys: set[str]) -> bool:
    return {"custom_id", "response"} <= keys and (
        {"status_code", "body"} <= keys or ("error" in keys and '"batch_req_' in file.head())
    )


OPENAI_BATCH = Log("OpenAI Batch output", _matches, _rows, takes_references=True)
