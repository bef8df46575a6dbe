"""Every format gives the same table."""

import bz2
import io
import json
import lzma
import subprocess
import sys
import zipfile

import pyarrow as pa
import pytest

from support.command import save, values

NAMES = ["age", "income", "town", "class"]
ROWS = [[43, 2411.99, "Orléans", "no"], [45, None, "Rome, IT", "yes"], [57, 0.5, None, "no"]]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
TEXT = 'age,income,town,class\n43,2411.99,Orléans,no\n45,,"Rome, IT",yes\n57,0.5,,no\n'.encode()
ARFF = """% A comment
@RELATION people
@ATTRIBUTE 'age' NUMERIC
@attribute income real
@attribute town string
@attribute class {yes,no}

@DATA
43,2411.99,Orléans,no
% Another
45,?,'Rome, IT',yes
57,0.5,?,no
"""
KEEL = """@relation people
@attribute age integer [20, 70]
@attribute income real[0.0, 9999.0]
@attribute town{Orléans, "Rome, IT"}
@attribute class {yes, no}
@inputs age, income, town
@outputs class
@data
43, 2411.99, Orléans, no
45, <null>, "Rome, IT", yes
57, 0.5, <null>, no
"""


def zipped(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, TEXT)
    return data.getvalue()


def feather():
    table = pa.Table.from_pylist(RECORDS)
    with pa.ipc.new_file(data := io.BytesIO(), table.schema) as file:
        file.write_table(table)
    return data.getvalue()


FILES = {
    "in.csv.zip": zipped("in.csv", "__MACOSX/._in.csv"),
    "in.csv.bz2": bz2.compress(TEXT),
    "in.csv.xz": lzma.compress(TEXT),
    "in.csv.zst": pa.compress(TEXT, "zstd", asbytes=True),
    "in.feather": feather(),
    "in.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "in.arff": ARFF,
    "in.dat": KEEL,
    "in.dat.xz": lzma.compress(KEEL.encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_format(tmp_path, name):
    assert values(save(tmp_path / name, FILES[name])) == ROWS


@pytest.mark.parametrize("name", list(FILES)[:6])
def test_a_file_that_is_cut_short(tmp_path, name):
    with pytest.raises(ValueError, match="Cannot read"):
        values(save(tmp_path / name, FILES[name][:-9]))


def test_an_archive_of_two_files(tmp_path):
    with pytest.raises(ValueError, match="one file, not 'a', 'b'"):
        values(save(tmp_path / "in.zip", zipped("a", "b")))


def test_nominal_numbers_are_categories(tmp_path):
    text = "@relation r\n@attribute x {1,2}\n@attribute class {0,1}\n@data\n1,0\n2,1\n"
    assert values(save(tmp_path / "in.arff", text)) == [["1", 0], ["2", 1]]


def test_libsvm(tmp_path):
    path = save(tmp_path / "a9a", "-1 1:43 3:2.5\n+1 2:7\n")
    assert values(path) == [[43, 0, 2.5, -1], [0, 7, 0, 1]]


@pytest.mark.parametrize(
    ("name", "maker"), [("a.dta", "Stata"), ("a.sav", "SPSS"), ("a.xpt", "SAS")]
)
def test_other_formats_are_refused_by_name(tmp_path, name, maker):
    with pytest.raises(ValueError, match=maker):
        values(save(tmp_path / name, b"\xff"))


def test_standard_input(tmp_path):
    options = "--target", "class", "--sampler", "random"
    command = [sys.executable, "-m", "manifill", "resample", "-", tmp_path / "out.csv", *options]
    subprocess.run(command, input=TEXT, capture_output=True, check=True)
    assert (tmp_path / "out.csv").read_bytes() == TEXT + b'45,,"Rome, IT",yes\n'
