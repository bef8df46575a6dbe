"""No choice of --target turns a row of data into the header."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.command import fail, save, succeed, values

CELLS = {
    "number": st.sampled_from(["0", "1", "2", "17", "2.5", "-3", "NA", ""]),
    "word": st.sampled_from(["red", "green"]),
}


@given(st.data(), st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4), st.booleans())
def test_no_target_loses_a_row(tmp_path, data, kinds, has_header):
    row = st.tuples(*map(CELLS.get, kinds), st.sampled_from(["ok", "fraud"]))
    rows = data.draw(st.lists(row, min_size=1, max_size=4)) * 2
    names = [*"abcd"[: len(kinds)], "label"]
    path = save(tmp_path / "in.csv", "\n".join(map(",".join, [names] * has_header + rows)))
    for target in {cell for cells in rows for cell in cells} - {"", "NA"}:
        with pytest.raises(ValueError, match=r"There is no column|--no-header"):
            values(path, target)


def test_a_class_is_no_column(tmp_path):
    rows = [f"{n}.5,{'fraud' if n % 10 == 9 else 'ok'}\n" for n in range(400)]
    path = save(tmp_path / "in.csv", "".join(["x,label\n", *rows]))
    with pytest.raises(ValueError, match=r"no column 'fraud'\. Choose from 'x', 'label'\."):
        values(path, "fraud")


def test_a_first_row_whose_class_recurs_only_far_down(tmp_path):
    path = save(tmp_path / "in.csv", "odd,fraud\n" + "red,ok\n" * 200 + "red,fraud\n")
    with pytest.raises(ValueError, match="--no-header"):
        values(path, "fraud")


def test_without_a_header_columns_go_by_number(tmp_path):
    text = "43,2411.99,no\n45,4848.49,yes\n57,2152.19,no\n21,1.5,no\n22,2.5,yes\n"
    path, out = save(tmp_path / "in.data", "\ufeff" + text), tmp_path / "out.csv"
    error = fail("resample", path, out, "--target", "outcome")
    assert "--no-header" in error
    assert "Choose from" not in error
    succeed("resample", path, out, "--target", 3, "--no-header", "--sampler", "smote")
    assert out.read_text("utf-8-sig").startswith(text)
    assert len(out.read_text("utf-8").splitlines()) == 6


@pytest.mark.parametrize(
    "top",
    [
        "0,1,2,3,4,spam",
        "400.5,401.5,403,407,410,spam",
        "a,2020,b,2021,2019,spam",
        "Made by,Ann,for,the,board,\na,b,c,d,e,spam",
    ],
)
def test_headers_that_hold_numbers_or_follow_wide_titles(tmp_path, top):
    path = save(tmp_path / "in.csv", f"{top}\n0,1,0,1,7,ham\n")
    assert values(path, "spam") == [[0, 1, 0, 1, 7, "ham"]]


def test_a_class_may_have_its_columns_name(tmp_path):
    path = save(tmp_path / "in.csv", ",x,spam\n0,1.5,spam\n1,2.5,ham\n")
    assert values(path, "spam") == [[1.5, "spam"], [2.5, "ham"]]
    path = save(tmp_path / "in.csv", "text,spam\nhello,spam\n")
    assert values(path, "spam", header=True) == [["hello", "spam"]]
