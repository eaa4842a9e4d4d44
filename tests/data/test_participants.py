import numpy as np
import pytest

from cortiflow.analyses.transport.covariates import relation
from cortiflow.analyses.transport.participants import read_participants
from cortiflow.errors import InputError
from cortiflow.store.locate import locate


def covariate(folder, cells):
    rows = "".join(f"sub-{number:02}\t{cell}\n" for number, cell in enumerate(cells))
    (folder / "participants.tsv").write_text("Participant ID\tx\n" + rows, "utf-8")
    return read_participants(locate(folder / "participants.tsv"), list(map(str, range(len(cells))))).value


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["85%", "92.5 %", "n/a"], ["85.0", "92.5", ""]),
        (["-", "?", "31", "unknown", "NA", "."], ["", "", "31.0", "", "", ""]),
        (["$950", "$1,200", "-$1,200.50"], ["950.0", "1200.0", "-1200.5"]),
        (["31 years", "24,5 Years"], ["31.0", "24.5"]),
        (["F", "f.", "M", "NA", "?", "-"], ["f", "f", "m", "", "", ""]),
        (["none", "Nan", "unknown", "SSRI"], ["none", "nan", "unknown", "ssri"]),
        (["+", "-", "n/a"], ["+", "-", ""]),
        (["1a", "1b", "1a", "1b"], ["1a", "1b", "1a", "1b"]),
        (["22-25", "26-30", "36+"], ["22-25", "26-30", "36+"]),
        (["1", "2", "control", "control"], ["1", "2", "control", "control"]),
    ],
)
def test_covariates_as_people_type_them(tmp_path, cells, expected):
    assert list(covariate(tmp_path, cells)) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["950", "1,200", "52,000"], "line 3: '1,200' in column 'x' may be 1.2 or 1200"),
        (["85%", "0.9", "70%"], "line 3: 'x' holds numbers, but also '0.9'"),
        (["25 years", "300 months", "31 years"], "also '300 months'"),
        (["1", "2", "3", "tbd", "tbd", "tbd"], "line 5: 'x' holds numbers, but also 'tbd'"),
        (["(5)", "(7)", "2"], r"also '\(5\)'"),
        (["EU", "NA", "AS"], "line 3: in 'x', NA may be a level"),
    ],
)
def test_covariates_that_are_in_doubt(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        covariate(tmp_path, cells)


def test_percentages_are_correlated_and_no_level_is_lost(tmp_path):
    measure = np.array([1.0, 2, 3, 4, 9])
    found = relation(measure, covariate(tmp_path, ["10%", "20%", "30%", "40%", "-"]))
    assert (found["test"], found["subjects"], found["r"]) == ("correlation", 4, pytest.approx(1))
    assert relation(measure, covariate(tmp_path, ["Nan", "Nan", "Lee", "Lee", "Lee"]))["subjects"] == 5
