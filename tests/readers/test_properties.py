import contextlib
import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.readers import cells
from ensemble_eval.readers.records import JsonStream
from tests.readers.helpers import quietly, write
from tests.readers.test_logs import INSPECT_HEADER, INSPECT_SAMPLES, lm_eval_line

TEXT = st.text(st.sampled_from(",;\t|\"'\r\n\u2028\\ 0.[]{}é") | st.characters(codec="utf-8"))
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["text", "role", "content", "type", "0"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@given(
    st.lists(TEXT, min_size=1, max_size=4),
    st.sampled_from([",", ";", "\t", "|", "jsonl", "json", "parquet"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_comes_back_unchanged(folder, texts, form, encoding):
    rows = [{"id": f"0{i}", "response": text} for i, text in enumerate(texts)]
    text = io.StringIO()
    if form == "json":
        json.dump(rows, text, indent=1)
    elif form == "jsonl":
        text.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    elif form != "parquet":
        csv.writer(text, delimiter=form).writerows([rows[0], *(row.values() for row in rows)])
    content = text.getvalue().encode(encoding) if text.tell() else pd.DataFrame(rows).to_parquet()
    answers = readers.read_answers(write(folder / "table", content))
    assert answers[["id", "response"]].to_dict("records") == rows


@given(st.lists(TEXT, max_size=4), st.sampled_from([repr, json.dumps]))
def test_a_list_written_out_is_read_back(texts, spell):
    assert cells.quoted_strings(spell(texts)) == texts


@given(st.lists(VALUES), st.integers(1, 9))
def test_streamed_json_equals_parsed_json_however_it_arrives(values, step):
    class Trickle(io.StringIO):
        def read(self, _):
            return super().read(step)

    stream = JsonStream(Trickle(json.dumps(values, indent=1)), "values")
    assert [value for _, value, _ in stream.elements()] == values


def only_input_errors(path):
    for read in (readers.read_answers, readers.read_verdicts):
        with contextlib.suppress(InputError):
            assert len(quietly(read, path)) > 0


SOUND = [
    b'id,response,gold,label,judge,verdict\n1,"a\nb",c,yes,j,0.5\n',
    b'{"id": 1, "response": "a", "verdict": 1}\n{"id": 2, "response": "b", "verdict": 0}\n',
    json.dumps(INSPECT_HEADER | {"samples": INSPECT_SAMPLES}).encode(),
    pd.DataFrame({"id": ["1"], "response": ["a"], "verdict": [1]}).to_parquet(),
]


@given(st.sampled_from(SOUND), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(folder, content, at, cut, junk):
    start = int(at * len(content))
    only_input_errors(write(folder / "damaged", content[:start] + junk + content[start + cut :]))


@settings(max_examples=120)
@given(
    st.sampled_from(
        [
            dict.fromkeys(["id", "model", "question", "response", "references"], "a")
            | {"choices": [], "label": 1, "verdict": 1, "cost": 1},
            lm_eval_line(0, ["1"], 1),
        ]
    ),
    st.data(),
)
def test_any_value_in_any_field_is_read_or_refused(folder, record, data):
    changed = record | {data.draw(st.sampled_from(sorted(record))): data.draw(VALUES)}
    only_input_errors(write(folder / "values.jsonl", [changed]))
