"""A file as people save it gives the clean file's values, or a message that names the cause."""

import csv
import gzip
import io
import json
import unicodedata
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifill.cli import delimited
from manifill.cli.reading import open_file
from manifill.cli.source import Source
from manifill.cli.survey import Reading
from manifill.cli.table import read_table
from support.command import CUSTOMERS, customers_text, save, values

CLEAN = customers_text()
TOP, BODY = CLEAN.split("\n", 1)
GERMAN = str.maketrans(",.", ".,")


def column(folder, cells, separator=",", **options):
    lines = [f"x{separator}class", *(f'"{cell}"{separator}a' for cell in cells)]
    return [row[0] for row in values(save(folder / "in.csv", "\n".join(lines)), **options)]


@pytest.fixture(params=[1 << 22, 7], ids=["whole", "in pieces"])
def block_bytes(request, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", request.param)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_A_COLUMN", 0)


def dated(form):
    return customers_text(joined=lambda day: day.strftime(form))


VARIANTS = {
    "clean": CLEAN,
    "semicolons": customers_text(";"),
    "tabs": customers_text("\t"),
    "bars": customers_text("|"),
    "all quoted": customers_text(quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "mixed lines": CLEAN.replace("\n", "\r\n", 4),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,,,,,\n,,\n", 3),
    "title": "Customers, by class\n\n" + CLEAN,
    "padded title": "class,,,,,,,\n,,,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + customers_text(";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a separator after each row of data": TOP + "\n" + BODY.replace("\n", ",\n"),
    "a separator after the header": f"{TOP},\n{BODY}",
    "spaces as separator": customers_text(" "),
    "aligned by spaces": customers_text("\t", csv.QUOTE_ALL)
    .replace("\t", "   ")
    .replace("\n", " \n "),
    **{
        f"R's row names and {mark!r}": "".join(
            f'"{at + 5}"{mark}' * (at > 0) + line
            for at, line in enumerate(customers_text(mark, csv.QUOTE_ALL).splitlines(True))
        )
        for mark in " \t,"
    },
    "dollars": customers_text(income=lambda x: f"${x:,}" if x > 0 else f"(${-x})"),
    "euros": customers_text(";", income=lambda x: f"{x:,}\u00a0€".translate(GERMAN)),
    "per cent": customers_text(income="{}%".format),
    "spaces": customers_text(";").replace(";", " ; "),
    "spaces before quotes": customers_text(";", csv.QUOTE_ALL).replace(";", "; "),
    "capital header": f"{TOP.upper()}\n{BODY}",
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "truth in capitals": customers_text(member=lambda flag: str(flag).upper()),
    "exponents": customers_text(income="{:.8E}".format),
    "minus sign": customers_text(income=lambda x: str(x).replace("-", "\u2212")),
    "thousands commas": customers_text(income="{:,}".format, visits="{:,}".format),
    "decimal commas": customers_text(";", income=lambda x: str(x).translate(GERMAN)),
    "quoted decimal commas": customers_text(income=lambda x: str(x).translate(GERMAN)),
    "thousands points": customers_text(
        ";", **dict.fromkeys(["income", "visits"], lambda x: f"{x:,}".translate(GERMAN))
    ),
    "thousands spaces": customers_text(income=lambda x: f"{x:,}".replace(",", "\u00a0")),
    **{form: dated(form) for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d"]},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_gives_the_clean_values(tmp_path, name, block_bytes):
    assert values(save(tmp_path / "in.csv", VARIANTS[name])) == CUSTOMERS


def test_gzip_capitals_and_brackets_in_the_name(tmp_path):
    assert values(save(tmp_path / "[a].CSV.GZ", gzip.compress(CLEAN.encode()))) == CUSTOMERS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    path = save(tmp_path / "in.csv", CLEAN.encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        values(path)
    assert values(path, encoding=encoding) == CUSTOMERS


def test_what_is_left_out_or_taken_for_categories_is_said(tmp_path, capsys):
    values(save(tmp_path / "in.csv", VARIANTS["title"]), ignore=["ID"])
    out, err = capsys.readouterr()
    assert "above the header: 'Customers by class'" in err
    assert "Categories: 'postcode', 'city', 'member'" in out
    assert "Not used: 'id'" in out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (TOP, "no rows"),
        (TOP + "\n,,,,,,,\n", "no rows"),
        (CLEAN.replace("class", "klass"), "no column 'class'. Did you mean 'klass'"),
        (customers_text(";").replace("class", "klass"), "Did you mean 'klass'"),
        (CLEAN.replace("visits", "income"), "2 columns are named 'income'"),
        (CLEAN + "1,2,3\n", "has 3: '1,2,3'"),
        (CLEAN + "1,2,3,4,5,6,7,8,9\n", "has 9"),
        ('x,class\n1,a\n2,"b\n3,a\n4,b\n', "line 3 is not closed"),
        ('x,class\n"1,a\n2,b\n"3,a\n4,b\n', "line 2 is not closed"),
        (CLEAN + "Total,,,,5,5,,EU\n", "last row starts with 'Total'"),
        (CLEAN.replace(",NA\n", ",\n", 1), "'class' is empty in data row 8"),
        (CLEAN.replace("2200.25", "about 2200"), "'income', data row 2, holds 'about 2200'"),
        (CLEAN.replace("2200.25", "#DIV/0!"), "holds '#DIV/0!'"),
        (CLEAN.replace("2200.25", "inf"), "holds 'inf'"),
        (CLEAN.replace("2200.25", '"2200,25"'), "holds '2200,25'"),
        ("x,class\n$1,a\n€2,a\n", "holds '€2'"),
        ("x,class\n5%,a\n0.05,a\n", "holds '0.05'"),
        ('x,class\n"Hello" she said,a\n', "line 2 is not closed, or text follows"),
        ("x,class\n1,5,a\n2,5,b\n", "has 3"),
        (CLEAN.replace("2024-02-17", "2024-02-30"), "holds '2024-02-30'"),
        (CLEAN.replace("2024-02-17", "soon"), "'joined', data row 2, holds 'soon'"),
        ("x,class\n" + "1,a\n2,a\n" + "few,a\n" * 9, "holds 'few'"),
        ("x,class\n" + "".join(f"1,{n}.5\n" for n in range(30)), "regression"),
        ("class\na\nb\n", "no column of features"),
    ],
)
def test_unclear_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        values(save(tmp_path / "in.csv", text))


@pytest.mark.parametrize("name", ["in.csv.gz", "in.parquet", "in.xlsx"])
def test_wrong_content_for_the_name(tmp_path, name):
    with pytest.raises(ValueError, match="Cannot read"):
        values(save(tmp_path / name, CLEAN))


def test_decimal_mark_that_may_group_thousands(tmp_path):
    assert column(tmp_path, ["1.234", "12"]) == [1.234, 12]
    for cell, separator in [("1.234", ";"), ("1,234", ";"), ("1,234", ",")]:
        with pytest.raises(ValueError, match="--decimal"):
            column(tmp_path, [cell, "12"], separator)
    assert column(tmp_path, ["1.234", "12"], ";", decimal=",") == [1234, 12]
    assert column(tmp_path, ["1,234", "12"], ";", decimal=",") == [1.234, 12]


def test_day_and_month_either_way(tmp_path, block_bytes):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(ValueError, match="--date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, date_format="%m/%d/%Y") == [date(2024, 1, 2), date(2024, 3, 4)]
    assert column(tmp_path, ["01022024"], date_format="%d%m%Y") == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "", "n/a", "2"], [1, None, None, None, None, 2]),
        (["1.5", "NaN", "#NULL!", "<NA>"], [1.5, None, None, None]),
        (["", "NA", "1", "2", "3", "4", "2.5"], [None, None, 1, 2, 3, 4, 2.5]),
        (["1,200", "3", "4", "5", "6,5"], [1.2, 3, 4, 5, 6.5]),
        (["TRUE", "NA", "false"], [True, None, False]),
        (["1/2/2024", "3/2/2024", "13/2/2024"], [date(2024, 2, day) for day in (1, 3, 13)]),
        (["10115", "20095", "80331", "01234"], None),
        (["2024-01-02 03:04:05.25"], [datetime(2024, 1, 2, 3, 4, 5, 250_000)]),
        (["1.5", "02", "3"], [1.5, 2, 3]),
        (["2024-01-02T03:04:05"], [datetime(2024, 1, 2, 3, 4, 5)]),
        (
            ["2024-01-02T03:04:05Z", "2024-01-02T04:04:05+01:00", "2024-01-01T23:34:05-0330"],
            [datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)] * 3,
        ),
        (["1", "2", "123456789012345678901234567890"], None),
        (["+4917612345678", "+4917612345679"], None),
        (["1.2.3", "10.0.1"], None),
        (["None", "NA", "some"], None),
        (["two\nlines", "one"], None),
    ],
)
def test_kind_of_a_column(tmp_path, cells, expected, block_bytes):
    assert column(tmp_path, cells) == (expected or cells)


def test_stray_text_far_down_and_declaring_it(tmp_path):
    cells = ["1"] * 30_000 + ["x"]
    with pytest.raises(ValueError, match="data row 30,001"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, categorical=["x"]) == cells


@given(
    st.lists(st.lists(st.text('ab1 ,;|\t"\n\r#é'), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_cells_are_those_that_were_written(tmp_path, block_bytes, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [["x", "y", "class"], *([*row, "c"] for row in rows)]
    )
    file = open_file(Source(save(tmp_path / "in.csv", text.getvalue()), "class", header=True))
    cells = pa.concat_tables(cells for cells, _ in file.pieces()).to_pylist()
    assert [[row["x"] or "", row["y"] or ""] for row in cells] == rows


def test_columns_that_disagree_about_the_decimal_mark(tmp_path, block_bytes):
    path = save(tmp_path / "in.tsv", "a\tb\tclass\n8,201\t6.478\tx\n6,721\t8.605\ty\n")
    with pytest.raises(ValueError, match="--decimal point or --decimal comma"):
        values(path)
    assert values(path, decimal=",") == [[8.201, 6478, "x"], [6.721, 8605, "y"]]


def test_a_row_of_many_megabytes(tmp_path):
    cells = ["a", "b\r\n" * 3_000_000 + "c", "d"]
    assert column(tmp_path, cells) == cells


@pytest.mark.parametrize(
    ("name", "numbers", "is_feature"),
    [
        ("x", range(1001, 1031), False),
        ("x", np.arange(30.0).tolist(), False),
        ("customer_id", [7 * n % 31 for n in range(30)], False),
        ("paid", [7 * n % 31 for n in range(30)], True),
        ("store_id", [n % 7 for n in range(30)], True),
    ],
)
def test_a_column_that_numbers_the_rows_is_no_feature(tmp_path, capsys, name, numbers, is_feature):
    path = save(tmp_path / "in.csv", f"{name},y,class\n" + "".join(f"{n},5,a\n" for n in numbers))
    assert values(path) == [[n] * is_feature + [5, "a"] for n in numbers]
    assert (f"'{name}' numbers the rows" in capsys.readouterr().err) != is_feature
    assert values(path, feature=[name]) == [[n, 5, "a"] for n in numbers]


def test_another_file_is_read_in_the_same_way(tmp_path):
    first = save(tmp_path / "a.csv", "day;x;code;class\n13/02/2024;1,5;01;a\n")
    stored = json.dumps(read_table(Source(first, "class")).layout.reading.as_data())
    later = save(tmp_path / "b.csv", "code;x;day\n12;1.234;01/02/2024\n")
    [piece] = open_file(Source(later, "class")).pieces()
    X = Reading.from_data(json.loads(stored)).X(*piece)
    assert X.to_pylist() == [{"day": date(2024, 2, 1), "x": 1234, "code": "12"}]


def labelled(folder, labels, **options):
    lines = ["x,class", *(f"{at},{label}" for at, label in enumerate(labels))]
    return [row[1] for row in values(save(folder / "in.csv", "\n".join(lines)), **options)]


@pytest.mark.parametrize("labels", ["0 1 NA", "0.0 1.0 nan", "TRUE FALSE ?", "cat dog NaN"])
def test_a_missing_label_is_not_a_class(tmp_path, labels, block_bytes):
    with pytest.raises(ValueError, match=r"data row 3, holds .* --categorical 'class'"):
        labelled(tmp_path, labels.split())
    assert labelled(tmp_path, labels.split(), categorical=["class"]) == labels.split()


@pytest.mark.parametrize("labels", ["+ -", "None mild severe", "NA none"])
def test_words_that_are_gaps_elsewhere_may_be_classes(tmp_path, labels):
    assert labelled(tmp_path, labels.split()) == labels.split()


def test_classes_that_are_spelt_alike_get_a_warning(tmp_path, capsys):
    assert labelled(tmp_path, ["no", "yes", "Yes."]) == ["no", "yes", "Yes."]
    assert "different classes: 'Yes.', 'yes'" in capsys.readouterr().err


def test_days_without_separators_are_dates(tmp_path):
    days = [date(2024, 1, 31), None, date(1999, 12, 1)]
    assert column(tmp_path, ["20240131", "", "19991201"]) == days
    assert column(tmp_path, ["20240131", "20240161"]) == [20240131, 20240161]


def test_a_leading_zero_before_a_point_may_be_a_code(tmp_path):
    cells = ["250.01", "038.9"]
    with pytest.raises(ValueError, match=r"holds '038\.9', which may be a code"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, categorical=["x"]) == cells
    assert column(tmp_path, cells, decimal=".") == [250.01, 38.9]


def test_times_keep_their_nanoseconds(tmp_path):
    path = save(tmp_path / "in.csv", "x,class\n2024-01-31 10:00:00.123456789,a")
    assert read_table(Source(path, "class")).X["x"][0].value % 10**9 == 123456789
