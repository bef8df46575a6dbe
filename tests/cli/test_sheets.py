"""Workbooks, in and out."""

import zipfile
from datetime import date, datetime

import openpyxl
import pytest
import xlsxwriter

from support.command import CUSTOMERS, HEADER, customers_text, fail, save, succeed, values

SMOTE = ["--target", "class", "--sampler", "smote", "--seed", 0]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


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


def test_sheet_keeps_values_and_text_stays_text(tmp_path):
    texts = iter(["=1+1", "{=SUM(A1)}", "http://example.com", "<r>a & b</r>", "+a", *"abcde"])
    text = customers_text(city=lambda _: next(texts)).replace("visits", "=visits")
    succeed("resample", save(tmp_path / "in.csv", text), tmp_path / "out.xlsx", *SMOTE)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert sheet.max_row == 15
    assert not any(cell.data_type == "f" or cell.hyperlink for row in sheet for cell in row)
    first = ["9007199254740993", "01234", "=1+1", datetime(2024, 1, 5), 1234.5, 3, True, "EU"]
    assert [cell.value for cell in sheet[2]] == first
    assert sheet["C5"].value == "<r>a & b</r>"
    assert values(tmp_path / "out.xlsx")[1][3] == date(2024, 2, 17)


def test_sheet_refuses_to_cut_a_text(tmp_path):
    path = save(tmp_path / "in.csv", customers_text().replace("Paris", "x" * 40_000))
    assert "32,767" in fail("resample", path, tmp_path / "out.xlsx", *SMOTE)
    assert list(tmp_path.iterdir()) == [path]


def test_a_sheet_beyond_the_limit_of_a_plain_zip_file(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    succeed("resample", save(tmp_path / "in.csv", customers_text()), tmp_path / "out.xlsx", *SMOTE)
    monkeypatch.undo()
    assert len(values(tmp_path / "out.xlsx")) == 14


def test_a_formula_needs_a_stored_value(tmp_path):
    path = workbook(tmp_path / "in.xlsx", data=[["x", "class"], [1, "a"], ["=A2*2", "b"]])
    with pytest.raises(ValueError, match="Cell A3 of the sheet 'data' is a formula"):
        values(path)

    def saved(*value):
        with xlsxwriter.Workbook(path) as book:
            book.add_worksheet("notes").write_formula("A1", "=1+1")
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["x", 1])
            sheet.write_formula("A3", "=A2*2", None, *value)
            sheet.write_column("B1", ["class", "a", "b"])
        return path

    assert values(saved(2)) == [[1, "a"], [2, "b"]]
    with pytest.raises(ValueError, match="Cell A3"):
        values(saved())


def test_a_far_cell_on_another_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        notes, data = book.add_worksheet(), book.add_worksheet()
        notes.write("A1", "near")
        notes.write("XFD1048576", "far")
        data.write_row("A1", ["x", "class"])
        data.write_row("A2", [1, "a"])
    assert values(tmp_path / "in.xlsx") == [[1, "a"]]
