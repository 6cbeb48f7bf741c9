"""The same rows in every format, and as people save them."""

import csv
import gzip
import io
import json
from datetime import date, datetime, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.suites.tables import delimited_rows

HEADER = ["id", "question", "expected"]
TABLE = [["a", 'Café, "Zürich"?\nSay.', "007"], ["b", "{{7*7}}", "NA"], ["c", "Price", "1.10"]]
ROWS = [dict(zip(HEADER, cells, strict=True)) for cells in TABLE]


def suite(tasks):
    return {"tasks": tasks, "input": "{{ question }}", "checks": [{"equals": "{{ expected }}"}]}


def table(rows=(HEADER, *TABLE), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(formats=None, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(data := io.BytesIO())
    return data.getvalue()


def parquet(rows):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), data := io.BytesIO())
    return data.getvalue()


def read_back(tasks):
    return [[task.id, task.input, str(task.checks[0].value)] for task in tasks]


SAVED = {
    "plain.csv": lambda: table().encode(),
    "bom.csv": lambda: table().encode("utf-8-sig"),
    "unicode-text.csv": lambda: table(delimiter="\t").encode("utf-16"),
    "semicolons.CSV": lambda: ("sep=;\n" + table(delimiter=";")).encode(),
    "old-mac.csv": lambda: table(lineterminator="\r", quoting=csv.QUOTE_ALL).encode(),
    "title.csv": lambda: table([["Quiz, v2"], ["By", "Ana"], [], HEADER, *TABLE]).encode(),
    "header-case.csv": lambda: table([["ID ", "Question", "EXPECTED"], *TABLE]).encode(),
    "empty-rows.csv": lambda: table([HEADER, [], TABLE[0], ["", " ", ""], *TABLE[1:]]).encode(),
    "margins.csv": lambda: table([["", *row, ""] for row in (HEADER, *TABLE)]).encode(),
    "joined.csv": lambda: table([HEADER, TABLE[0], HEADER, *TABLE[1:]]).encode(),
    "padded.csv": lambda: table(quoting=csv.QUOTE_ALL).replace('","', '", "').encode(),
    "fenced.csv": lambda: f"```csv\n{table()}```\n".encode(),
    "plain.tsv": lambda: table(delimiter="\t").encode(),
    "packed.csv.gz": lambda: gzip.compress(table().encode()),
    "plain.jsonl": lambda: ROWS,
    "packed.jsonl.gz": lambda: gzip.compress("\r\n\r\n".join(map(json.dumps, ROWS)).encode()),
    "plain.json": lambda: ROWS,
    "nested.json": lambda: {"canary": "x", "examples": ROWS},
    "numbers.json": lambda: json.dumps(ROWS).replace('"1.10"', "1.10").encode("utf-8-sig"),
    "plain.yaml": lambda: ROWS,
    "plain.xlsx": lambda: workbook(Notes=[["Read me"]], Quiz=[["Quiz"], [], HEADER, *TABLE]),
    "plain.parquet": lambda: parquet(ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_to_save_gives_the_same_tasks(load, name):
    tasks = load({"suites/suite.yaml": suite(name), f"suites/{name}": SAVED[name]()})
    assert read_back(tasks) == TABLE


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,query,expected\na,b,c", "The fields are id, query, expected"),
        ("a.csv", "question,expected\nOne, two?,3", "a.csv, line 2: more cells than the 2 columns"),
        ("a.csv", 'question,expected\na,b\n"c,d\ne,f', "a.csv, line 3: a quote mark is unclosed"),
        ("a.csv", "question,expected,expected\na,b,c", "2 columns are named `expected`"),
        ("a.csv", "question,expected\nCafé?,b".encode("cp1252"), "a.csv, line 2: the byte 0xe9"),
        ("a.csv", "question,expected\n", "holds no tasks"),
        ("a.csv", "", "holds no tasks"),
        ("a.csv.gz", "question,expected\na,b", "cannot be read"),
        ("a.jsonl", '{"question": "a", "expected": "b"}\n{"question"', "line 2: not valid JSON"),
        (
            "a.jsonl",
            '{"question": "a", "question": "b"}',
            "line 1: an object sets `question` twice",
        ),
        ("a.jsonl", '[{"question": "a"}]', "name a file that holds one array .json"),
        ("a.jsonl", '{"question": null, "expected": "b"}', "line 1: a field that it uses is null"),
        ("a.json", '{"a": [{"x": 1}], "b": [{"x": 1}]}', "Its keys are a, b"),
        ("a.json", "[" * 100 + "]" * 100, "nested more than 64 deep"),
        ("a.json", "[" * 5000 + "]" * 5000, "nested more than 64 deep"),
        ("a.json", "[" * 1_000_000, "nested more than 64 deep"),
        ("a.xlsx", "question,expected", "not an Excel workbook"),
        ("a.parquet", "question,expected", "not a Parquet file"),
        ("a.doc", "question,expected", "no known format"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(refusal, name, content, message):
    assert message in refusal({"suites/suite.yaml": suite(name), f"suites/{name}": content})


@pytest.mark.parametrize(
    ("options", "content"),
    [
        ({"file": "a.csv", "encoding": "cp1252"}, table().encode("cp1252")),
        ({"file": "a.json", "key": "data.test"}, {"data": {"train": [], "test": ROWS}}),
    ],
    ids=["encoding", "key"],
)
def test_an_option_settles_what_is_ambiguous(load, options, content):
    tasks = load({"suites/suite.yaml": suite(options), f"suites/{options['file']}": content})
    assert read_back(tasks) == TABLE


def test_quotes_can_be_plain_text(load):
    files = {"suites/a.tsv": 'question\texpected\n"Hi" she said\ta'}
    [task] = load(files | {"suites/suite.yaml": suite({"file": "a.tsv", "quotes": False})})
    assert task.input == '"Hi" she said'


def test_two_sheets_of_tasks_need_a_choice(load, refusal):
    book = workbook(Old=[HEADER, ["x", "y", "z"]], New=[HEADER, *TABLE])
    assert "the sheets Old, New" in refusal(
        {"suites/s.yaml": suite("a.xlsx"), "suites/a.xlsx": book}
    )
    assert read_back(load({"suites/s.yaml": suite({"file": "a.xlsx", "sheet": "New"})})) == TABLE


def test_a_value_far_from_the_table_is_named_and_a_format_there_is_not(load, refusal):
    far = [[], *([[]] * 20_000), [None] * 1_000 + ["x"]]
    book = workbook({"XFD1048576": "0.00"}, Notes=far, Quiz=[HEADER, *TABLE])
    assert "the sheet Notes reaches row 20002 and column ALM" in refusal(
        {"suites/s.yaml": suite("a.xlsx"), "suites/a.xlsx": book}
    )
    assert read_back(load({"suites/s.yaml": suite({"file": "a.xlsx", "sheet": "Quiz"})})) == TABLE


SHOWN = [
    (7, "000", "007"),
    (-7, "000", "-007"),
    (1.1, "0.00", "1.10"),
    (2.675, "0.00", "2.68"),
    (2.5, "0", "3"),
    (-0.001, "0.00", "0.00"),
    (0.25, "0%", "25%"),
    (0, "General", "0"),
    (0.1 + 0.2, "General", "0.3"),
    (4111111111111111, "General", "4111111111111111"),
    (date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
    (datetime(2024, 2, 1, 9, 30), "d-mmm-yy h:mm", "2024-02-01 09:30:00"),
    (time(9, 30), "h:mm", "09:30:00"),
    (False, "0", "FALSE"),
    ("#N/A", "General", "#N/A"),
    (" 1.5 ", "0.00", " 1.5 "),
]


@pytest.mark.parametrize(("margin", "column"), [(0, "B"), (26, "AB")])
def test_excel_cells_are_read_as_excel_shows_them(load, margin, column):
    rows = [["question", "expected"], *([at, cell[0]] for at, cell in enumerate(SHOWN))]
    book = workbook(
        {f"{column}{row}": cell[1] for row, cell in enumerate(SHOWN, 3)},
        Notes=[],
        Quiz=[[], *([None] * margin + row for row in rows)],
    )
    tasks = load({"suites/suite.yaml": suite("a.xlsx"), "suites/a.xlsx": book})
    assert [task.checks[0].value for task in tasks] == [cell[2] for cell in SHOWN]
    assert tasks[0].source == "suites/a.xlsx, sheet Quiz, row 3"


def test_parquet_keeps_lists_and_gives_dates_as_text(load):
    rows = [{"question": "a", "expected": date(2024, 2, 1), "turns": ["b"]}]
    [task] = load({"suites/suite.yaml": suite("a.parquet"), "suites/a.parquet": parquet(rows)})
    assert (task.checks[0].value, task.turns) == ("2024-02-01", ("b",))


def test_limits_on_size_hold_after_unpacking(refusal, monkeypatch):
    monkeypatch.setattr("harness.config.files.MAX_FILE_BYTES", 2**20)
    files = {"suites/s.yaml": suite("a.csv.gz"), "suites/a.csv.gz": gzip.compress(b"a" * 2**21)}
    assert "more than the limit of 1 MB" in refusal(files)


@pytest.mark.parametrize("name", ["plain.csv", "plain.jsonl", "plain.json", "plain.parquet"])
def test_too_many_rows_are_refused(refusal, monkeypatch, name):
    monkeypatch.setattr("harness.suites.row.MAX_ROWS", 2)
    files = {"suites/suite.yaml": suite(name), f"suites/{name}": SAVED[name]()}
    assert "more than the limit of 2 rows" in refusal(files)


CELLS = st.text('ab ,;\t|"\n0é', min_size=1).filter(str.strip)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_cells_survive_any_separator(rows, separator):
    text = table([("input", "expected"), *rows], delimiter=separator, lineterminator="\n")
    read = delimited_rows(text, "a.csv", ["input"], tabs=False, quotes=True)
    assert [tuple(row.fields.values()) for row in read] == rows
