"""A file as people save it gives the clean file's values, or a message that names the cause."""

import csv
import gzip
import io
import unicodedata
from datetime import UTC, date, datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifill.cli.reading import read_grid
from manifill.cli.source import Source
from manifill.cli.table import read_table
from support.command import CUSTOMERS, HEADER, customers_text, save

CLEAN = customers_text()
TOP, BODY = CLEAN.split("\n", 1)
GERMAN = str.maketrans(",.", ".,")


def values(path, target="class", **options):
    table = read_table(Source(path, target, **options))
    return [list(row) for row in table.X.with_columns(table.y).rows()]


def column(folder, cells, separator=",", **options):
    lines = [f"x{separator}class", *(f'"{cell}"{separator}a' for cell in cells)]
    return [row[0] for row in values(save(folder / "in.csv", "\n".join(lines)), **options)]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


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
def test_variant_gives_the_clean_values(tmp_path, name):
    assert values(save(tmp_path / "in.csv", VARIANTS[name])) == CUSTOMERS


def test_gzip_capitals_and_brackets_in_the_name(tmp_path):
    assert values(save(tmp_path / "[a]*.CSV.GZ", gzip.compress(CLEAN.encode()))) == CUSTOMERS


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
        (customers_text(income="${}".format), r"holds '\$1234.5'"),
        (CLEAN.replace("2024-02-17", "soon"), "'joined', data row 2, holds 'soon'"),
        ("x,class\n" + "1,a\n2,a\n" + "few,a\n" * 9, "holds 'few'"),
        ("x,class\n" + "".join(f"1,{n}.5\n" for n in range(30)), "not measurements"),
        (CLEAN.replace("city", "^c$"), "Rename column"),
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


def test_day_and_month_either_way(tmp_path):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(ValueError, match="--date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, date_format="%m/%d/%Y") == [date(2024, 1, 2), date(2024, 3, 4)]
    assert column(tmp_path, ["01022024"], date_format="%d%m%Y") == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "", "n/a", "2"], [1, None, None, None, None, 2]),
        (["1.5", "NaN"], [1.5, None]),
        (["1.5", "02", "3"], [1.5, 2, 3]),
        (["2024-01-02T03:04:05"], [datetime(2024, 1, 2, 3, 4, 5)]),
        (
            ["2024-01-02T03:04:05Z", "2024-01-02T04:04:05+01:00"],
            [datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)] * 2,
        ),
        (["1", "2", "123456789012345678901234567890"], None),
        (["+4917612345678", "+4917612345679"], None),
        (["1.2.3", "10.0.1"], None),
        (["None", "NA", "some"], None),
        (["two\nlines", "one"], None),
    ],
)
def test_kind_of_a_column(tmp_path, cells, expected):
    assert column(tmp_path, cells) == (expected or cells)


def test_stray_text_far_down_and_declaring_it(tmp_path):
    cells = ["1"] * 30_000 + ["x"]
    with pytest.raises(ValueError, match="data row 30,001"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, categorical=["x"]) == cells


def test_a_row_that_repeats_the_targets_name_is_data(tmp_path):
    path = save(tmp_path / "in.csv", ",x,spam\n0,1.5,spam\n1,2.5,ham\n")
    assert values(path, "spam") == [[1.5, "spam"], [2.5, "ham"]]


@given(
    st.lists(st.lists(st.text('ab1 ,;|\t"\n\r#é'), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_cells_are_those_that_were_written(tmp_path, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [["x", "y", "class"], *([*row, "c"] for row in rows)]
    )
    cells = read_grid(Source(save(tmp_path / "in.csv", text.getvalue()), "class")).cells
    assert cells.fill_null("").rows() == [(*row, "c") for row in rows]


def test_workbook_with_title_notes_and_empty_rows(tmp_path):
    rows = [[str(row[0]), *row[1:]] for row in CUSTOMERS]
    sheet = [["Report"], [], HEADER, *rows[:3], [], *rows[3:]]
    assert values(workbook(tmp_path / "in.XLSX", notes=[["Hello"]], data=sheet)) == CUSTOMERS


def test_workbook_with_two_fitting_sheets(tmp_path):
    path = workbook(tmp_path / "in.xlsx", a=[["x", "class"], [1, 0]], b=[["x", "class"], [2, 0]])
    with pytest.raises(ValueError, match=r"'a', 'b'.*--sheet"):
        values(path)
    assert values(path, sheet="B") == [[2, 0]]


def test_workbook_column_of_mixed_cells(tmp_path):
    def read(*cells):
        rows = [["x", "class"], *([cell, 0] for cell in cells)]
        return [row[0] for row in values(workbook(tmp_path / "in.xlsx", data=rows))]

    assert read(1.234, "2.5", "NA") == [1.234, 2.5, None]
    assert read(date(2024, 1, 2), datetime(2024, 1, 2, 3))[0] == datetime(2024, 1, 2)
    with pytest.raises(ValueError, match="holds 'few'"):
        read(1, 2, "few")
    with pytest.raises(ValueError, match="holds '#DIV/0!'"):
        read(1, 2, "#DIV/0!")
    with pytest.raises(ValueError, match="holds '2,5'"):
        read(1.234, "2,5", "3,5")


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame(CUSTOMERS, HEADER, orient="row").cast({"visits": pl.String})
    frame.write_parquet(tmp_path / "in.parquet")
    assert values(tmp_path / "in.parquet") == [list(row) for row in frame.rows()]


def test_partitioned_parquet_folder(tmp_path):
    frame = pl.DataFrame(CUSTOMERS, HEADER, orient="row")
    frame.to_pandas().to_parquet(tmp_path / "in", partition_cols=["postcode", "class"])
    (tmp_path / "in" / "_SUCCESS").touch()
    table = read_table(Source(tmp_path / "in", "class"))
    columns = ["id", "postcode", "class"]
    assert sorted(table.X.with_columns(table.y)[columns].rows()) == sorted(frame[columns].rows())


def labelled(folder, labels, **options):
    lines = ["x,class", *(f"{at},{label}" for at, label in enumerate(labels))]
    return [row[1] for row in values(save(folder / "in.csv", "\n".join(lines)), **options)]


@pytest.mark.parametrize("labels", ["0 1 NA", "0.0 1.0 nan", "TRUE FALSE ?", "cat dog NaN"])
def test_a_missing_label_is_not_a_class(tmp_path, labels):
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
    with pytest.raises(ValueError, match=r"row 2, holds '038\.9', which may be a code"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, categorical=["x"]) == cells
    assert column(tmp_path, cells, decimal=".") == [250.01, 38.9]


def test_times_keep_their_nanoseconds(tmp_path):
    path = save(tmp_path / "in.csv", "x,class\n2024-01-31 10:00:00.123456789,a")
    assert read_table(Source(path, "class")).X["x"].dt.nanosecond().item() == 123456789
