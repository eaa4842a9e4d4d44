import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortiflow.data.tables import read_number_table, read_table
from cortiflow.errors import InputError
from cortiflow.store.locate import locate

CLEAN = "stimulus\ttime\ttext\n01\t1.5\tun café, noir\n1e3\t2\tno\n"
SAVED = {
    "clean": CLEAN.encode(),
    "crlf and a byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "commas": 'stimulus,time,text\n01,1.5,"un café, noir"\n1e3,2,no'.encode(),
    "semicolons": "sep=;\nstimulus;time;text\n01;1,5;un café, noir\n1e3;2;no\n;;\n".encode(),
    "title and empty rows": ('"My study" 2026\n\n' + CLEAN.replace("\n", "\n\t\t\n")).encode(),
    "case and spaces": CLEAN.replace("stimulus\ttime", "Stimulus\tTIME").replace("\t", " \t ").encode(),
    "trailing separators": CLEAN.replace("\n", "\t\t\n").encode(),
}


def saved(folder, content, name="table.tsv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return locate(folder / name)


@pytest.mark.parametrize("name", ["table.tsv", "table.csv"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form, name):
    table = read_table(saved(tmp_path, SAVED[form], name), ["stimulus"])
    assert table.required("stimulus") == ["01", "1e3"]
    assert table.numbers("time").tolist() == [1.5, 2]
    assert table.texts("text") == ["un café, noir", "no"]


cells = st.text(st.sampled_from("ab1 ,;\t\"'\néß日"), min_size=1).map(str.strip).filter(bool)


@given(rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=5), separator=st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("stimulus", "text"), *rows])
    table = read_table(saved(tmp_path, text.getvalue()), ["stimulus"])
    assert list(zip(table.texts("stimulus"), table.texts("text"), strict=True)) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        ("", "no header with the columns stimulus"),
        ("image\ttime\na\t1\n", "Its first line is 'image"),
        ("stimulus\ttime\n", "has no rows"),
        ("stimulus,time\na,1,5\n", "line 2: 3 values under 2 columns"),
        ("stimulus\ttime\n\na\t1 s\n", "line 3: '1 s' in column 'time' is not a number"),
        ("stimulus\ttime\na\t1,234.5\n", "not a number"),
        ('stimulus\ttime\na\t1\n"b\t2\nc\t3\n', "line 3: misplaced quotation mark"),
        ("stimulus\ttime\tTime\na\t1\t2\n", "two columns named 'time'"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, content), ["stimulus"]).numbers("time")


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2\n3,4\n",
        "1,5;2\n3;4\n;\n",
        "1.5 2\n3 4",
        "a\tb\n1.5\t2\n3\t4\n",
        ",a,b\n0,1.5,2\n1,3,4\n",
        "a;Stimulus;b\n1,5;x;2\n3;y;4",
    ],
)
def test_tables_of_numbers(tmp_path, content):
    ids, values = read_number_table(saved(tmp_path, content, "features.csv"))
    np.testing.assert_array_equal(values, [[1.5, 2], [3, 4]])
    assert ids == (["x", "y"] if "Stimulus" in content else None)


def test_ids_under_another_name_are_not_taken_for_a_feature(tmp_path):
    with pytest.raises(InputError, match="if 'stimulus_id' holds the rows' ids"):
        read_number_table(saved(tmp_path, "stimulus_id,a\n2,0.5\n1,0.7\n"))
