"""Tables as people save them give the clean file's result, or a message with the cause."""

import csv
import datetime
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ensemble_eval import readers
from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.readers import limits
from tests.readers.helpers import Reading, quietly, write

KEYS = [["t", "007", "m"], ["t", "7", "m"], ["t", "1e3", "m"]]
TABLES = {
    "read_answers": (
        ["response", "references", "label"],
        [["NA", "1/2", "1"], ['Café, "x";\n1,5', "None", "0"], ["", "007", ""]],
    ),
    "read_verdicts": (["judge", "verdict"], [["é", "0.25"], ["é", "1"], ["é", ""]]),
    "read_labels": (["label", "remark"], [["1", "é"], ["0", ""], ["", ""]]),
}


def grid(reader):
    header, rows = TABLES[reader]
    return [["task", "id", "model", *header], *(k + r for k, r in zip(KEYS, rows, strict=True))]


def delimited(rows, separator=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


def workbook(rows, edit=lambda book: None):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(data)
    return data.getvalue()


def table(rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


SAVED = {
    "semicolons.csv": lambda rows: delimited(rows, ";"),
    "tabs.tsv": lambda rows: delimited(rows, "\t"),
    "bars.txt": lambda rows: delimited(rows, "|"),
    "crlf.csv": lambda rows: delimited(rows, end="\r\n"),
    "mark.csv": lambda rows: delimited(rows).encode("utf-8-sig"),
    "utf16.txt": lambda rows: delimited(rows, "\t", "\r\n").encode("utf-16"),
    "utf16-big.csv": lambda rows: ("\ufeff" + delimited(rows)).encode("utf-16-be"),
    "windows.csv": lambda rows: delimited(rows, ";").encode("cp1252"),
    "title.csv": lambda rows: 'sep=;\nResults, "final\nmodel;m\n\n' + delimited(rows, ";"),
    "blanks.csv": lambda rows: delimited([rows[0], [], rows[1], [""] * 5, *rows[2:], []]),
    "headers.csv": lambda rows: delimited([[f" {h.upper()} " for h in rows[0]], *rows[1:]]),
    "joined.csv": lambda rows: delimited(rows[:2]) + "\ufeff" + delimited([rows[0], *rows[2:]]),
    "index.csv": lambda rows: table(rows).to_csv(),
    "packed.CSV.gz": lambda rows: gzip.compress(delimited(rows).encode()),
    "sheet.xlsx": lambda rows: workbook([["Title"], [], *([None, *row] for row in rows)]),
    "second.xlsx": lambda rows: workbook(rows, lambda b: b.create_sheet("Notes", 0).append(["x"])),
    "columns.parquet": lambda rows: table(rows).to_parquet(),
    "packed.parquet.gz": lambda rows: gzip.compress(table(rows).to_parquet()),
    "lines.jsonl": lambda rows: table(rows).to_json(orient="records", lines=True),
    "lines.json": lambda rows: table(rows).to_json(orient="records", lines=True).encode("utf-16"),
    "list.json": lambda rows: table(rows).to_json(orient="records", indent=2),
    "pandas.json": lambda rows: table(rows).to_json(),
    "split.json": lambda rows: table(rows).to_json(orient="split"),
    "wrapped.json": lambda rows: {"date": "today", "data": table(rows).to_dict("records")},
    "printed.json": lambda rows: "\n".join(
        json.dumps(row, indent=1) for row in table(rows).to_dict("records")
    ),
}


@pytest.mark.parametrize("reader", TABLES)
@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_clean_result(tmp_path, reader, name):
    read = getattr(readers, reader)
    clean = read(write(tmp_path / "clean.csv", delimited(grid(reader))))
    saved = quietly(read, write(tmp_path / name, SAVED[name](grid(reader))))
    assert_frame_equal(saved.rename(columns=str.lower), clean)


def test_ids_and_text_stay_as_written(tmp_path):
    answers = readers.read_answers(write(tmp_path / "a.csv", delimited(grid("read_answers"))))
    assert answers["id"].tolist() == ["007", "7", "1e3"]
    assert answers["response"].tolist() == ["NA", 'Café, "x";\n1,5', ""]
    assert answers["references"].tolist() == [["1/2"], ["None"], ["007"]]


def test_json_values_become_text_without_loss(tmp_path):
    lines = [
        '{"id": 9007199254740993, "response": "a\u2028b\x85c", "references": 18}',
        '{"id": 2, "response": null, "references": [true, 0.5], "more": ["\\udc00"]}',
        '{"id": "x", "response": "cut \\ud83d", "references": "[\'a\']", "label": NaN}',
    ]
    answers = readers.read_answers(write(tmp_path / "a.jsonl", "\n".join(lines)))
    assert answers["id"].tolist() == ["9007199254740993", "2", "x"]
    assert answers["response"].tolist() == ["a\u2028b\x85c", "", "cut \ufffd"]
    assert answers["more"][1] == ["\ufffd"]
    assert answers["references"].tolist() == [["18"], ["True", "0.5"], ["['a']"]]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("prediction,target", None),
        ("Output,Gold", None),
        ("answer,reference", None),
        ("Model Output,answer", None),
        ("mine,label", "response=mine,references=label"),
        ("mine,truth", ["mine=response", "references=Truth"]),
        ("output,prediction", {"response": "output", "references": "prediction"}),
    ],
)
def test_other_column_names(tmp_path, header, columns):
    answers = readers.read_answers(write(tmp_path / "a.csv", f"{header}\nsaid,right\n"), columns)
    assert answers[["response", "references"]].values.tolist() == [["said", ["right"]]]


def test_columns_reach_into_nested_records(tmp_path):
    path = write(tmp_path / "a.jsonl", [{"out": {"choices": [{"text": "4"}]}, "gold": "4"}])
    assert readers.read_answers(path, "response=out.choices.0.text")["response"].tolist() == ["4"]


def test_a_tsv_that_never_quotes_keeps_its_quotation_marks(tmp_path):
    path = write(tmp_path / "a.tsv", 'response\tgold\n"Hamlet" it is\tx\n"open\ty\n')
    assert readers.read_answers(path)["response"].tolist() == ['"Hamlet" it is', '"open']


def test_decimal_commas(tmp_path):
    text = "id;judge;verdict;cost;tokens\n1;j;0,75;1.234,5;1.200\n2;j;50 %;1,250;1,200\n"
    verdicts = readers.read_verdicts(write(tmp_path / "v.csv", text))
    assert verdicts[["verdict", "cost", "tokens"]].values.tolist() == [
        [0.75, 1234.5, 1200],
        [0.5, 1.25, 1200],
    ]


def test_spreadsheet_cells_read_as_they_are_shown(tmp_path):
    def edit(book):
        book.active["A2"].number_format = "000"

    rows = [["id", "response", "gold"], [7, "=1+1", 2.0], [8, "x", datetime.date(2025, 1, 2)]]
    with pytest.warns(EnsembleEvalWarning, match="C3 is stored as a date"):
        answers = readers.read_answers(write(tmp_path / "a.xlsx", workbook(rows, edit)))
    assert answers.iloc[0][["id", "response", "references"]].tolist() == ["007", "=1+1", ["2"]]


def test_files_without_a_model_are_named_apart_and_pair_up_by_question(tmp_path):
    write(tmp_path / "small/out.csv", "question,response,gold\nQ1,a,x\nQ2,b,y\n")
    write(tmp_path / "large/out.csv", "question,response,gold\nQ2,c,y\nQ1,d,x\nQ1,e,x\n")
    write(tmp_path / "labels.csv", "id,label\n1,1\n")
    read = Reading(tmp_path)
    assert read.rows["model"].tolist() == ["large"] * 3 + ["small"] * 2
    assert read.rows.groupby("question")["id"].nunique().tolist() == [1, 1]
    assert read.rows["repeat"].tolist() == ["0", "0", "1", "0", "0"]
    assert "labels.csv" in read.warnings


def test_a_missing_reference_and_near_twins_are_named(tmp_path):
    read = Reading(write(tmp_path / "a.csv", "id,model,response,gold\n1,gpt,a,x\n1,GPT,b,\n"))
    assert "no reference for 1 answer: line 3" in read.notes
    assert "'gpt' and 'GPT' count as two models" in read.warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "naïve", "€5", "“x”", "5 °C", "it’s", "Zoë ñ", "\x1b[0m"])
@pytest.mark.parametrize("before", [0, 30_000])
def test_one_accent_in_a_short_file_or_late_in_a_long_one(tmp_path, encoding, word, before):
    text = f"id,response\n0,{'plain text ' * before}\n1,{word}\n"
    read = Reading(write(tmp_path / "a.csv", text.encode(encoding)))
    assert read.rows["response"][1] == word
    assert ("Windows-1252" in read.warnings) == (encoding == "cp1252" and not word.isascii())


@pytest.mark.parametrize("sample", [12, limits.ENCODING_SAMPLE])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("word", ["naïve", "仓库的屋顶", "5 €"])
def test_a_stray_byte_is_refused_with_its_line(tmp_path, monkeypatch, sample, encoding, word):
    monkeypatch.setattr(limits, "ENCODING_SAMPLE", sample)
    clean = f"response\n{word}\n{'plain ' * 9}\n".encode(encoding)
    assert Reading(write(tmp_path / "a.csv", clean)).rows["response"][0] == word
    with pytest.raises(InputError, match="line 4: the byte 0x92 is not valid UTF-8"):
        Reading(write(tmp_path / "a.csv", clean + b"it\x92s\nend\n"))


def test_windows_text_that_is_utf8_by_chance_in_one_place(tmp_path):
    words = ["„Fuß“", "schön", "Übung", "Käse", "Tür"]
    path = write(tmp_path / "a.csv", "\n".join(["response", *words]).encode("cp1252"))
    assert Reading(path).rows["response"].tolist() == words


def test_utf16_without_its_mark_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="UTF-16 needs its byte-order mark"):
        Reading(write(tmp_path / "a.csv", "id,response\n1,é\n".encode("utf-16-le")))


def test_a_response_that_looks_like_a_header_is_not_taken_for_one(tmp_path):
    text = 'Responses\nid,response\n1,"Columns:\nid,task,model,output,gold\nend"\n2,b\n'
    assert readers.read_answers(write(tmp_path / "a.csv", text))["id"].tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.json", "[]", "empty"),
        ("a.csv", "id,response\n", "empty"),
        ("a.csv", "id,text\n1,x\n", "no 'response' column.*'text'.*--columns response="),
        ("a.csv", "output,prediction\nx,y\n", "could be the response.*--columns"),
        ("a.csv", "response,response\nx,y\n", "twice"),
        ("a.csv", 'id,response\n1,"a\nb"\n1,c\n', r"line 4: duplicate key \(id '1'\).*line 2"),
        ("a.csv", "id,response\n1,a, b\n", "line 2.*3 cells.*quotes"),
        ("a.csv", 'id,response\n1,"open\n2,b\n', "line 2.*quotation mark"),
        ("a.csv", "id,response\n,a\n", "line 2: the id is empty"),
        ("a.csv", "response,label\na,1\nb,maybe\n", "line 3: the label is 'maybe'.*yes/no"),
        ("a.csv", "response,choices\na,x or y\n", "line 2.*not a list"),
        ("a.csv", b"response\n\x81\x8d\n", "UTF-8"),
        ("a.jsonl", '{"response": "a"}\n\n{"response": \n', "line 3.*not valid JSON"),
        ("a.jsonl", '{"response": "a"}\nrubbish\n', "line 2.*not valid JSON"),
        ("a.jsonl", '{"response": "a"}\n{"id": 2}\n', "line 2.*no 'response'"),
        ("a.jsonl", '{"response": "a"}\n[1]\n', "line 2.*not a record"),
        ("a.json", '[{"response": "a"},\n{"response": "b"}', "line 2.*ends too early"),
        (
            "a.csv.gz",
            gzip.compress(b"response\n" + b"x\n" * 999, mtime=0)[:-9],
            "damaged or cut short",
        ),
        ("a.parquet", b"PAR1 and no more", "damaged"),
        ("a.xlsx", b"PK\x03\x04 and no more", "damaged"),
        ("a.pkl", b"\x80\x04cos\nsystem\n", "not a format that can be read"),
    ],
)
def test_bad_input_names_the_file_the_row_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        readers.read_answers(write(tmp_path / name, content))


def test_paths_and_options_that_cannot_be_used(tmp_path):
    path = write(tmp_path / "a.csv", "response\nx\n")
    for arguments, message in [
        ([tmp_path / "absent.csv"], "absent.csv: there is no such file"),
        ([write(tmp_path / "empty/notes.md", "").parent], "no file in this folder"),
        ([path, "response"], "--columns: cannot read"),
        ([path, "respons=x"], "not a field"),
        ([path, "id=typo"], "names 'typo'"),
    ]:
        with pytest.raises(InputError, match=message):
            readers.read_answers(*arguments)


def test_a_comma_that_could_be_either_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"line 2.*decimals or thousands"):
        readers.read_verdicts(write(tmp_path / "v.csv", "id;judge;verdict;cost\n1;j;1;1,234\n"))


def test_duplicates_across_chunks_and_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_ROWS", 2)
    first = write(tmp_path / "a.csv", "id,model,response\n1,m,x\n2,m,x\n3,m,x\n")
    second = write(tmp_path / "b.jsonl", [{"id": 3, "model": "m", "response": "y"}])
    assert [len(chunk.rows) for chunk in readers.stream_answers(first)] == [2, 1]
    with pytest.raises(InputError, match=r"b\.jsonl, line 1: duplicate.*a\.csv, line 4"):
        readers.read_answers([first, second])
    with pytest.raises(InputError, match=r"line 4: duplicate.*line 2"):
        readers.read_answers(write(first, "id,response\n1,x\n2,x\n1,x\n"))


def test_verdicts_and_labels_from_several_files(tmp_path):
    one = write(tmp_path / "one.csv", "id,verdict,label\n1,1,yes\n")
    two = write(tmp_path / "two.csv", "id,verdict,label\n1,0,no\n")
    assert readers.read_verdicts([one, two])["judge"].tolist() == ["one", "two"]
    with pytest.raises(InputError, match=r"two\.csv, line 2.*one\.csv, line 2.*labels differ"):
        readers.read_labels([one, two])
    for path in (one, two):
        write(path, "id,judge,verdict\n1,j,1\n")
    with pytest.raises(InputError, match=r"two\.csv, line 2: duplicate.*one\.csv"):
        readers.read_verdicts([one, two])
