from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dendrogate import InputError
from dendrogate.tables import read_table

CLEAN = "time_ms,group,index\n0.5,eye,0\n1.25,eye,1\n1200.5,ear,2\n"
GERMAN = "time_ms;group;index\n0,5;eye;0\n1,25;eye;1\n1200,5;ear;2\n"


@pytest.fixture(params=["small", "large"])
def table(tmp_path, request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr("dendrogate.tables.regular.LARGE_BYTES", 0)

    def read(text):
        path = tmp_path / "t.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "space after commas": CLEAN.replace(",", ", "),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": 'time_ms,group,index\n"0,5",eye,0\n"1,25",eye,1\n"1200,5",ear,2\n',
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "header in words": CLEAN.replace("time_ms,group,index", "Time (ms),GROUP , Index"),
    "title": "Session 3, left eye\n\n" + CLEAN,
    "padded title": "Spikes,,\nRate,30,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "units row": CLEAN.replace("time_ms,group,index", "time,group,index\n[ms],,"),
    "commented header": "# " + CLEAN,
    "comments": "# by hand\n" + CLEAN.replace("1.25", "# later\n1.25"),
    "blank rows": CLEAN.replace("\n1.25", "\n\n  \n,,\n1.25") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other columns": "note,index,group,time_ms\n,0,eye,5e-1\nx,1.0,eye,1.25\n,2,ear,1200.5",
    "pandas index": ",time_ms,group,index\n0,0.5,eye,0\n1,1.25,eye,1\n2,1200.5,ear,2\n",
    "Latin-1 title": b"Zeit in \xb5s\n" + CLEAN.encode(),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_clean_result(table, text):
    read = table(text)
    codes, labels = read.labels("group")
    assert read.numbers("time_ms").tolist() == [0.5, 1.25, 1200.5]
    assert read.integers("index").tolist() == [0, 1, 2]
    assert [labels[code] for code in codes] == ["eye", "eye", "ear"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("Weights\n1,2\n3,4.5\n", [[1, 2], [3, 4.5]]),
        ("0,1 -77,5\n0,2 -77\n", [[0.1, -77.5], [0.2, -77]]),
        ("v_mv\n-77,5\n-76\n", [[-77.5], [-76]]),
        ("-77,5\n-76\n-75,25\n", [[-77.5], [-76], [-75.25]]),
        ("0,1,2\n0.5,0.25,1.5\n", [[0.5, 0.25, 1.5]]),
        ("a;b\n1,234;2\n", [[1.234, 2]]),
        ("a;b\n1.234;2\n", [[1.234, 2]]),
        ("a;b\n1.234;2,5\n", [[1234, 2.5]]),
        ("nan,1\n,2\n3,n/a\n", [[np.nan, 1], [np.nan, 2], [3, np.nan]]),
        ("a,b\n,1\n2,3\n", [[np.nan, 1], [2, 3]]),
        ("nan\n0\n1\n", [[np.nan], [0], [1]]),
        ("f\nnan\n0\n1\n", [[np.nan], [0], [1]]),
        ('f\n1\n""\n2\n', [[1], [np.nan], [2]]),
        ("a,b\n1,2\n3,\n4,\n5,\n", [[1, 2], [3, np.nan], [4, np.nan], [5, np.nan]]),
        ("a,b\n−1,2\n", [[-1, 2]]),
    ],
)
def test_matrices(table, text, expected):
    np.testing.assert_array_equal(table(text).matrix(gaps=True), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n1,2\n\n3,x\n", r"row 4, column 'b': 'x' is not a number"),
        ("Title\n\na,b\noops,2\n3,4\n5,6\n", r"row 4, column 'a': 'oops' is not a number"),
        ("x,2\n3,4\n5,6\n", r"row 1, column 1: 'x' is not a number"),
        ("a,b\n1,2\nbad,row\n3,4\n", r"row 3, column 'a': 'bad' is not a number"),
        ("a,b\nbad,row\n1,2\n3,4\n", r"no column is called a"),
        ("a,b\n1,2\n3,inf\n", r"row 3, column 'b': 'inf' is not a finite number"),
        ("a,b\n1,2\n#DIV/0!,4\n", r"row 3, column 'a': '#DIV/0!'"),
        ("a,b\n1,2\n3,4\n0,5,6\n", "row 4: 3 cells, where the table has 2 columns"),
        ("a,b\n0,5,1\n1,5,2\n", "row 2: 3 cells, where the table has 2 columns"),
        ("a\tb\n1,234\t2\n", "row 2, column 'a': '1,234' could hold a decimal mark or a thousands"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("a,A\n1,2\n", "two columns are called"),
    ],
)
def test_faults_are_named_with_their_place(table, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read = table(text)
        if read.names:
            read.column("a")
        read.matrix()
    assert "t.csv" in str(caught.value)


def test_a_fault_far_down_a_long_file_is_found(table):
    read = table("a,b\n" + "1,2\n" * 5000 + "1,2.5\n")
    with pytest.raises(InputError, match=r"row 5002, column 'b': 2\.5 is not a whole number"):
        read.integers("b")


@settings(max_examples=150)
@given(
    rows=st.integers(2, 5).flatmap(
        lambda width: st.lists(
            st.lists(st.floats(-1e9, 1e9), min_size=width, max_size=width), min_size=1, max_size=12
        )
    ),
    style=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), (" ", ".")]),
    title=st.sampled_from(["", "My cell\n", "\ufeffRecorded on day 2\n\n"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_numbers_come_back_exactly(tmp_path_factory, rows, style, title, end):
    separator, mark = style
    names = [f"c{at}" for at in range(len(rows[0]))]
    lines = [names] + [[repr(value).replace(".", mark) for value in row] for row in rows]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_bytes((title + "".join(separator.join(line) + end for line in lines)).encode())
    read = read_table(path)
    assert list(read.names) == names
    assert read.matrix().tolist() == rows


@settings(max_examples=400)
@given(st.text("0123456789,,;;\t \n\n\r\"'.-e#an`", max_size=40))
def test_any_text_is_a_table_or_one_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        read = read_table(path)
        assert read.matrix(gaps=True).shape == (len(read), read.width)
    except InputError as error:
        assert "any.csv" in str(error)


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.lists(
            st.sampled_from(["1", "-2.5", "1.250", "3e2", "", "NaN", "x"]), min_size=1, max_size=3
        ),
        max_size=4,
    ),
    marks=st.sampled_from([",.", ";,", "\t.", "\t,"]),
)
def test_the_quick_parsers_agree_with_reading_cell_by_cell(tmp_path_factory, rows, marks):
    path = tmp_path_factory.getbasetemp() / "quick.csv"
    lines = [marks[0].join(row) for row in [["a", "b"], *[["7", "8"]] * 9, *rows]]
    path.write_text("\n".join(lines).replace(".", marks[1]) + "\n")

    def outcome(module, name, value):
        with mock.patch(f"dendrogate.tables.{module}.{name}", value):
            try:
                return str(read_table(path).matrix(gaps=True))
            except InputError as error:
                return str(error)

    slow = outcome("table", "read_regular", lambda *_: None)
    assert outcome("regular", "LARGE_BYTES", 0) == slow
    assert outcome("regular", "LARGE_BYTES", 2**40) == slow
