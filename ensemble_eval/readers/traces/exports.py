"""The records of a tool's export, with or without the wrapper that its API puts around a page."""

import json
import re
from collections.abc import Iterator

from ensemble_eval.readers.files import File
from ensemble_eval.readers.logs.log import each
from ensemble_eval.readers.parquet import parquet_frames
from ensemble_eval.readers.records import Numbered, Record, json_records, json_stream

_OPENS_WITH_A_LIST = re.compile(r'\s*\{\s*"(\w+)"\s*:\s*\[')


def exported(file: File, *wrappers: str) -> Iterator[Record]:
    """Each record. An object with no id that has lists under ``wrappers`` stands for theirs."""
    for record in each(file, _records(file, wrappers)):
        lists = [record[key] for key in wrappers if isinstance(record.get(key), list)]
        if lists and "id" not in record:
            yield from (inner for own in lists for inner in own)
        else:
            yield record


def _records(file: File, wrappers: tuple[str, ...]) -> Iterator[Numbered]:
    if file.kind == "parquet":
        for table in parquet_frames(file):
            records = json.loads(table.to_json(orient="records", date_format="iso", date_unit="us"))
            yield from ((row, record, 0) for row, record in zip(table.index, records, strict=True))
    elif (opening := _OPENS_WITH_A_LIST.match(file.head())) and opening[1] in wrappers:
        # Such an object may be far longer than one record may be.
        with json_stream(file) as stream:
            while stream.peek():
                for key in stream.members():
                    if key in wrappers and stream.peek() == "[":
                        yield from stream.elements()
                    else:
                        stream.skip()
    else:
        yield from json_records(file)
