import csv
import io

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cortiflow.data.number_tables import read_number_table
from cortiflow.data.stimuli import read_stimuli
from cortiflow.data.tables import read_table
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
    assume(separator != "\t" or not any("\t" in cell and "\n" in cell for row in rows for cell in row))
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
        ("stimulus\ttime\na\t1,23,4.5\n", "not a number"),
        ("stimulus\ttime\na\t1_2\n", "not a number"),
        ("stimulus\ttime\na\t950\nb\t1,200\nc\t52,000\n", "line 3: '1,200' in column 'time' may be 1.2 or 1200"),
        ("stimulus\ttime\na\t950\nb\t1.200\nc\t52.000\n", "line 3: '1.200' in column 'time' may be 1.2 or 1200"),
        ("stimulus\ttime\na\t0.625\nb\t1,250\nc\t1.875\n", "line 3: '1,250' in column 'time' may be"),
        ("stimulus;time;size\na;1.234;0,5\n", "may be 1.234 or 1234"),
        ('stimulus,time\na,1\n"b,2\nc,3\n', "line 3: misplaced quotation mark"),
        ('stimulus,time,text\na,1,"so\na,2,it\na,3,goes"\n', "line 2: misplaced quotation mark .* up to line 4"),
        ('stimulus\ttext\tnote\na\t"so\tit"\n', "line 2: quotation marks join two cells"),
        ("stimulus\ttime\na\t1\nb\t2\nTotal\t3\n", "line 4: this row holds the totals"),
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


@pytest.mark.parametrize(
    ("times", "sizes", "expected"),
    [
        (["950", "1,200", "1,052,000"], "1", [950, 1200, 1_052_000]),
        (["950", "1,200", "3.5"], "1", [950, 1200, 3.5]),
        (["950", "1,200", "52,000"], "0.5", [950, 1200, 52_000]),
        (["950", "1,200", "52,000"], "0,5", [950, 1.2, 52]),
        (["0,950", "1,200", "52,000"], "0.5", [0.95, 1.2, 52]),
        (["9,5", "1.200", "52.000,5"], "1", [9.5, 1200, 52_000.5]),
        (["1\u202f200,5", "1'200.5", "1,20,000"], "1", [1200.5, 1200.5, 120_000]),
        (["0", "2.500", "125.125"], "1", [0, 2.5, 125.125]),
        (["-", "?", "\u22122"], "1", [np.nan, np.nan, -2]),
    ],
)
def test_the_other_numbers_tell_what_a_comma_means(tmp_path, times, sizes, expected):
    content = "time\tsize\n" + "".join(f"{time}\t{sizes}\n" for time in times)
    np.testing.assert_array_equal(read_table(saved(tmp_path, content), ["time"]).numbers("time"), expected)


@given(
    thousandths=st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=5),
    decimals=st.integers(0, 3),
    marks=st.sampled_from([(",", "."), ("", "."), ("", ","), ("\u00a0", ","), ("'", ".")]),
)
def test_formatted_numbers_are_read_rightly_or_called_ambiguous(tmp_path, thousandths, decimals, marks):
    values = [round(number / 1000, decimals) for number in thousandths]
    written = [f"{value:,.{decimals}f}".translate({ord(","): marks[0], ord("."): marks[1]}) for value in values]
    table = read_table(saved(tmp_path, "n\ttime\n" + "".join(f"1\t{cell}\n" for cell in written)), ["time"])
    try:
        outcome = table.numbers("time").tolist()
    except InputError as error:
        outcome = str(error)
    assert outcome == values or (decimals in (0, 3) and "may be" in outcome)


def test_quotation_marks_in_tab_separated_cells_are_text(tmp_path):
    words = ['"so', "it", 'goes"', '"Yes," she said', '"', '5" disk']
    content = "stimulus\ttext\n" + "".join(f"a\t{word}\n" for word in words) + 'a\t"two\nlines"\na\t"a\ttab"\n'
    table = read_table(saved(tmp_path, content), ["stimulus"])
    assert table.texts("text") == [*words, "two\nlines", "a\ttab"]


def test_words_and_ids_are_not_missing_values(tmp_path):
    words = ["NA", "na", "nan", "None", "null", "total"]
    content = "stimulus\ttext\tlabels\timage\n" + "".join(f"{word}\t{word}\t{word}\tNA\n" for word in words)
    stimuli = read_stimuli(saved(tmp_path, content + "last\tn/a\tN/A\tn/a\n"))
    assert list(stimuli.rows.stimulus) == [*words, "last"]
    assert list(stimuli.rows.text) == [*words, ""]
    assert stimuli.objects.categories == ["na", "nan", "none", "null", "total"]
    assert not any(stimuli.images)


@pytest.mark.parametrize(("times", "line"), [(["", "2", "3"], 2), (["1", "2", "NA"], 4)])
def test_a_missing_time_names_its_line(tmp_path, times, line):
    with pytest.raises(InputError, match=f"line {line}: 'time' is missing"):
        read_stimuli(saved(tmp_path, "stimulus\ttime\n" + "".join(f"a\t{time}\n" for time in times)))


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (",a,b\ny,1.5,2\nx,3,4\n", ["y", "x"]),
        (",0,1\n7,1.5,2\n5,3,4\n", ["7", "5"]),
        (",Unnamed: 0,a,b\n0,7,1.5,2\n1,5,3,4\n", ["7", "5"]),
        ("Unnamed: 0,stimulus,a,b\n8,y,1.5,2\n9,x,3,4\n", ["y", "x"]),
        ('"a" "b"\n"y" 1.5 2\n"x" 3 4\n', ["y", "x"]),
        ('"","a","b"\n"1",1.5,2\n"2",3,4\n', None),
        ("0,1\n1.5,2\n3,4\n", None),
        (",0.5,8\ny,1.5,2\nx,3,4\n", ["y", "x"]),
        ("My features,\n\n1.5,2\n3,4\n", None),
        ("# <matrix\n#  ni_dimen = 2\n# >\n 1.5  2 \n 3  4 \n# </matrix>\n", None),
    ],
)
def test_matrices_as_pandas_r_and_afni_write_them(tmp_path, content, ids):
    found, values = read_number_table(saved(tmp_path, content, "features.csv"))
    assert (found, values.tolist()) == (ids, [[1.5, 2], [3, 4]])


@pytest.mark.parametrize(("heading", "message"), [("", "may count the rows"), ("scene", "if 'scene' holds")])
def test_a_column_that_may_be_the_ids_in_another_order_is_refused(tmp_path, heading, message):
    file = saved(tmp_path, f"{heading},a\n1,0.1\n2,0.2\n3,0.3\n4,0.4\n")
    with pytest.raises(InputError, match=message):
        read_number_table(file, expected=["02", "01", "04", "03"])


def test_one_id_or_label_typed_in_two_ways(tmp_path):
    content = "stimulus,time,labels\nun café,1,dog\nun\u00a0cafe\u0301,2,Dog.\nun café,3,\uff44\uff4f\uff47\n"
    stimuli = read_stimuli(saved(tmp_path, content))
    assert (set(stimuli.rows.stimulus), stimuli.objects.categories) == ({"un café"}, ["dog"])
    with pytest.raises(InputError, match="line 5: 'Un café' has this row alone, but 'un café' has several"):
        read_stimuli(saved(tmp_path, content + "Un café,4,dog\n"))


def test_a_bad_cell_does_not_make_the_first_row_a_header(tmp_path):
    with pytest.raises(InputError, match="line 1: '#DIV/0!' in column '#2' is not a number"):
        read_number_table(saved(tmp_path, "1\t#DIV/0!\n3\t4\n"))
