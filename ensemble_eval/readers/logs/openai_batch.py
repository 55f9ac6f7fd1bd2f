"""The output file of OpenAI's Batch API: chat completions, completions or responses."""

from collections.abc import Iterator

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.failures import why_empty
from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import Log, each
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.replies import replies_in


def _rows(file: File) -> Iterator[Record]:
    for line in each(file):
        reply, name = line.get("response") or {}, line["custom_id"]
        body = reply.get("body") or {}
        failed = line.get("error") or body.get("error") or body.get("choices") == []
        if failed or as_text(reply.get("status_code")) != "200":
            file.source.leave_out("request", "that failed", name)
            continue
        if not (replies := replies_in(body)):
            raise KeyError("choices")
        for one in replies:
            if why := why_empty(one.text, one.finish):
                file.source.leave_out("answer", why, name)
            else:
                yield {"id": name, "model": body["model"], "response": one.said}


def _matches(file: File, keys: set[str]) -> bool:
    return {"custom_id", "response"} <= keys and (
        {"status_code", "body"} <= keys or ("error" in keys and '"batch_req_' in file.head())
    )


OPENAI_BATCH = Log("OpenAI Batch output", _matches, _rows, takes_references=True)
