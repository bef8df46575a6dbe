import csv
import gzip
import os
import signal
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import manifill
from manifill.cli import resample as module
from manifill.samplers.names import NAMES
from support.command import (
    CUSTOMERS,
    HEADER,
    customers_text,
    fail,
    run,
    save,
    succeed,
    succeed_unheard,
)
from support.inputs import imbalanced
from support.platforms import not_on_windows, only_on_windows
from support.samplers import COMBINED, REMOVING

SMOTE = ["--target", "class", "--sampler", "smote", "--seed", 0]


@pytest.fixture
def customers(tmp_path):
    return save(tmp_path / "in.csv", customers_text())


@pytest.fixture
def numbers(tmp_path):
    X, y = imbalanced()
    frame = pl.DataFrame(X * [1, 10, 100, 1e6], list("abcd"), orient="row")
    frame.with_columns(pl.Series("class", y)).write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


def resampled(path, *options):
    out = path.with_name("out.parquet")
    succeed("resample", path, out, *SMOTE, *options)
    return pl.read_parquet(out)


def test_rows_are_the_librarys_on_standardised_columns(numbers):
    frame = pl.read_csv(numbers)
    sampler = manifill.SMOTE(standardize=True, k_neighbors=3, random_state=0)
    X, y = sampler.fit_resample(frame.drop("class").to_numpy(), frame["class"].to_numpy())
    for name in ("out.csv", "out.parquet"):
        out = numbers.with_name(name)
        said = succeed("resample", numbers, out, *SMOTE, "--set", "k-neighbors=3").out
        result = pl.read_csv(out) if name == "out.csv" else pl.read_parquet(out)
        np.testing.assert_array_equal(result.to_numpy(), np.column_stack([X, y]))
    assert ["1", "50", "200"] in [line.split() for line in said.splitlines()]


def test_rows_that_are_held_narrow_and_drawn_in_pieces_are_the_librarys(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_CELLS_A_PIECE", 0)
    monkeypatch.setattr(module, "_FEWEST_ROWS_A_PIECE", 7)
    random = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "small": random.integers(256, size=300),
            "flag": random.integers(2, size=300),
            "large": random.integers(2**40, size=300),
            "gapped": pl.Series(random.choice([np.nan, 0.5, 1.25, 7.5], 300)).fill_nan(None),
            "town": random.choice(list("abc"), 300),
        }
    )
    y = pl.Series("class", ["x"] * 250 + ["y"] * 30 + ["z"] * 20)
    X.with_columns(y).write_csv(tmp_path / "in.csv")
    X_new, y_new = manifill.SMOTE(standardize=True, random_state=0).fit_resample(X, y)
    assert_frame_equal(resampled(tmp_path / "in.csv"), X_new.with_columns(y_new), check_exact=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_grows_by_less_than_four_times_the_file(tmp_path):
    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.integers(100, size=(20_000, 20))).with_columns(
        pl.Series("town", random.choice(["Rome", "Köln"], 20_000))
    )
    code = (
        "import atexit, sys; from manifill.cli import main; "
        "atexit.register(lambda: print(open('/proc/self/status').read())); main(sys.argv[1:])"
    )

    def peak_and_size(repeats):
        table = pl.concat([rows] * repeats).with_columns(**{"class": pl.int_range(pl.len()) < 99})
        table.write_csv(path := tmp_path / "in.csv")
        command = sys.executable, "-c", code, "resample", path, tmp_path / "out.csv", *SMOTE
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
        return np.array(
            [1024 * int(done.stdout.split("VmHWM:")[1].split()[0]), path.stat().st_size]
        )

    more_memory, more_file = peak_and_size(30) - peak_and_size(8)
    assert more_memory < 4 * more_file


@pytest.mark.parametrize(
    ("options", "size"),
    [(["--strategy", "0.5"], 100), (["--strategy", "minority"], 200), (["--rows", "1=77"], 77)],
)
def test_strategy(numbers, options, size):
    assert Counter(resampled(numbers, *options)["class"]) == {0: 200, 1: size}


def test_default_says_what_it_chose_and_why(numbers):
    said = succeed("resample", numbers, numbers.with_name("out.csv"), "--target", "CLASS").out
    frame = pl.read_csv(numbers)
    sampler = manifill.AutoSampler().fit(frame.drop("class"), frame["class"])
    assert f"{type(sampler.sampler_).__name__}. {sampler.reason_}" in said


@pytest.mark.parametrize("name", NAMES)
def test_every_sampler_marks_exactly_the_rows_that_it_made(numbers, name):
    frame = pl.read_csv(numbers).with_columns(town=pl.Series(["01", "02"] * 125))
    frame.with_row_index("id").write_csv(numbers)
    options = ["--sampler", name.lower().removesuffix("sampler"), "--mark", "new", "--ignore", "id"]
    result = resampled(numbers, *options)
    old, new = result.filter(~pl.col("new")), result.filter("new")
    assert_frame_equal(old.drop("id", "new"), frame[old["id"].cast(int)])
    assert old["id"].is_unique().all()
    assert set(new["class"]) == (
        {0} if name == "ClusterCentroids" else set() if name in REMOVING else {1}
    )
    assert (len(old) < 250) == (name in REMOVING + COMBINED)
    if name.startswith("SMOTE") and name != "SMOTEN":
        assert not set(new["a"]) & set(frame["a"])


def test_rows_drawn_twice_are_not_marked_as_new(numbers):
    options = ["--sampler", "random-under", "--set", "replacement=true", "--rows", "0=200"]
    result = resampled(numbers, *options, "--mark", "new", "--seed", "0")
    assert (len(result), result["new"].any()) == (250, False)
    assert result["a"].n_unique() < 200


def test_text_comes_back_as_written_and_new_rows_are_spelt_alike(tmp_path):
    text = "\ufeff" + customers_text(
        ";",
        income=lambda x: f"{x:.4f}".replace(".", ","),
        joined=lambda day: f"{day.day}.{day.month}.{day.year}",
        member=lambda flag: str(flag).upper(),
    )
    succeed("resample", save(tmp_path / "in.csv", text), tmp_path / "out.csv", *SMOTE)
    written = (tmp_path / "out.csv").read_text("utf-8")
    assert written.startswith(text)
    rare = list(csv.reader(text.splitlines()[-3:], delimiter=";"))
    new = list(csv.reader(written.removeprefix(text).splitlines(), delimiter=";"))
    assert len(new) == 4
    for row in new:
        for place in (1, 2, 3, 6, 7):
            assert row[place] in {cells[place] for cells in rare}
        assert "." not in row[4]
        assert 4100.5 <= float(row[4].replace(",", ".")) <= 6100.25
        assert 5 <= int(row[5]) <= 11


def test_amounts_keep_their_units_and_padding_is_dropped(tmp_path):
    rows = [f'"${n},000.5", {n}.5%, {"ok" if n > 3 else "fraud"}\n' for n in range(1, 10)]
    path = save(tmp_path / "in.csv", "".join(["paid, rate, class\n", *rows]))
    assert resampled(path).row(0) == (1000.5, 1.5, "fraud")
    succeed("resample", path, tmp_path / "out.csv", *SMOTE)
    _, first, *_, (paid, rate, label) = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert first == ["$1,000.5", "1.5%", "fraud"]
    assert (paid[0], rate[-1], label) == ("$", "%", "fraud")
    assert 1000.5 <= float(paid[1:]) <= 3000.5


def test_quotes_in_cells_are_kept(tmp_path):
    text = 'x,note,class\n1, "c",a\n2," ""c""",a\n3,"""Hello"" she said",a\n4,5" nail,a\n'
    path = save(tmp_path / "in.csv", text + '5,"a, ""b""\r\nc",b\n6,d,b\n')
    succeed("resample", path, tmp_path / "out.csv", *SMOTE)
    with path.open(newline="") as given, (tmp_path / "out.csv").open(newline="") as written:
        assert list(csv.reader(written))[:7] == list(csv.reader(given))


@pytest.mark.parametrize("unit", [0.1, 100])
def test_a_target_of_measurements_is_refused(tmp_path, unit):
    labels = np.random.default_rng(0).normal(225, 70, 506).round() * unit
    pl.DataFrame({"x": labels % 7, "class": labels}).write_csv(tmp_path / "in.csv")
    error = fail("resample", tmp_path / "in.csv", tmp_path / "out.csv", *SMOTE)
    assert "regression" in error.lower()
    assert len(error.splitlines()) == 1
    assert 200 < len(set(labels)) < 253  # under half of the rows


def test_text_becomes_typed_parquet(customers):
    result = resampled(customers, "--mark", "is new")
    assert_frame_equal(result[:10, :8], pl.DataFrame(CUSTOMERS, HEADER, orient="row"))
    assert result["is new"].to_list() == [False] * 10 + [True] * 4


def test_parquet_types_survive(tmp_path):
    frame = pl.DataFrame(CUSTOMERS, HEADER, orient="row").with_columns(
        pl.col("income").cast(pl.Float32),
        pl.col("visits").cast(pl.UInt16),
        pl.col("city", "class").cast(pl.Categorical),
        price=pl.Series([Decimal(n) / 4 for n in range(10)]),
        seen=pl.Series([datetime(2024, 1, n + 1, tzinfo=UTC) for n in range(10)]),
        tags=pl.Series([[n] for n in range(10)]),
        nothing=pl.lit(None, pl.Float64),
    )
    frame.write_parquet(tmp_path / "in.parquet")
    result = resampled(tmp_path / "in.parquet", "--categorical", "visits")
    assert_frame_equal(result[:10], frame)
    assert set(result["visits"][10:]) <= {9, 11, 5}
    assert "'tags'" in fail("resample", tmp_path / "in.parquet", tmp_path / "out.csv", *SMOTE)


def test_ignored_column_moves_no_row_and_is_copied(numbers):
    plain = resampled(numbers)
    pl.read_csv(numbers).with_row_index("id").write_csv(numbers)
    result = resampled(numbers, "--ignore", "id")
    assert_frame_equal(result.drop("id"), plain)
    assert set(result["id"][250:].cast(int)) == set(range(200, 250))


def test_odd_column_names(tmp_path):
    text = customers_text().replace(",".join(HEADER[:5]), ",*,a.b,count,[x]")
    succeed("resample", save(tmp_path / "in.csv", text), tmp_path / "out.csv", *SMOTE)
    assert (tmp_path / "out.csv").read_text("utf-8").lstrip('"').startswith(text)


def test_gzipped_tabs(customers):
    succeed("resample", customers, customers.with_name("OUT.TSV.GZ"), *SMOTE)
    text = gzip.decompress(customers.with_name("OUT.TSV.GZ").read_bytes()).decode()
    assert text.startswith(customers_text("\t"))


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_input_is_never_overwritten(customers, link):
    out = customers.with_name("link.csv") if link else customers
    if link:
        link(customers, out)
    if not out.exists():
        pytest.skip("Wine makes no symbolic links")
    assert "never overwritten" in fail("resample", customers, out, *SMOTE)
    assert customers.read_text("utf-8") == customers_text()


def test_input_folder_is_not_written_to(tmp_path):
    assert "input folder" in fail("resample", tmp_path, tmp_path / "out.parquet", *SMOTE)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("out.json", "End it in"), ("no/out.csv", "Cannot write"), ("folder.csv", "not a file")],
)
def test_bad_output_is_refused_before_reading(tmp_path, name, cause):
    (tmp_path / "folder.csv").mkdir()
    assert cause in fail("resample", save(tmp_path / "empty.csv", ""), tmp_path / name, *SMOTE)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", None) or signal.SIGBREAK]
)
def test_interrupted_write_leaves_the_old_file(numbers, monkeypatch, number):
    def write_half(path, *_):
        path.write_text("half")
        signal.raise_signal(number)

    monkeypatch.setattr(module, "write_pieces", write_half)
    out = save(numbers.with_name("out.csv"), "old")
    assert run("resample", numbers, out, *SMOTE).code == 128 + number
    assert out.read_text() == "old"
    assert set(numbers.parent.iterdir()) == {numbers, out}


@only_on_windows
def test_an_output_that_is_open_elsewhere_is_refused_before_reading(tmp_path):
    out = save(tmp_path / "out.csv", "old")
    with out.open():
        assert "Close it" in fail("resample", save(tmp_path / "empty.csv", ""), out, *SMOTE)
    assert out.read_text() == "old"


def test_out_is_written_though_the_reader_of_the_report_has_gone(numbers):
    out = numbers.with_name("out.csv")
    succeed_unheard("resample", numbers, out, *SMOTE)
    assert len(pl.read_csv(out)) == 400


@not_on_windows
def test_replaced_file_stays_private(numbers):
    out = save(numbers.with_name("out.csv"), "old")
    out.chmod(0o600)
    succeed("resample", numbers, out, *SMOTE)
    assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sampler", "smot"], "Did you mean 'SMOTE'"),
        (["--set", "k_neighbours=3"], "Did you mean 'k_neighbors'"),
        (["--set", "k_neighbors=many"], "k_neighbors"),
        (["--set", "k_neighbors"], "NAME=VALUE"),
        (["--rows", "2=5"], "no class '2'"),
        (["--rows", "1=1000000000000"], "not fit on the disk"),
        (["--strategy", "2"], "at most 1"),
        (["--mark", "a"], "'a' already"),
        (["--ignore", "e"], "no column 'e'"),
        (["--encoding", "klingon"], "not a known"),
    ],
)
def test_bad_option(numbers, options, cause):
    assert cause in fail("resample", numbers, numbers.with_name("out.csv"), *SMOTE, *options)
    assert list(numbers.parent.iterdir()) == [numbers]


def test_missing_input(tmp_path):
    message = fail("resample", tmp_path / "in.csv", tmp_path / "out.csv", *SMOTE)
    assert "in.csv: No such file" in message or "in.csv: File not found" in message


def test_names_are_not_markup_and_warnings_are_plain(tmp_path):
    path = save(tmp_path / "in.csv", "x,class\n1,[/b]\n2,[/b]\n3,\x1b[31m:smile:\n")
    _, out, err = succeed("resample", path, tmp_path / "out.csv", *SMOTE)
    assert "[/b]" in out
    assert r"\x1b[31m:smile:" in out
    assert "\x1b" not in out + err
    assert err.startswith("Warning: ")
    assert "copies" in err


@pytest.mark.parametrize("name", ["uci/musk2", "highdim/mnist5k"])
def test_real_data(shared, tmp_path, name):
    path = shared / "data" / f"{name}.csv.gz"
    succeed("resample", path, tmp_path / "out.csv", "--target", "class")
    assert (tmp_path / "out.csv").read_bytes().startswith(gzip.decompress(path.read_bytes()))
    assert len(set(Counter(pl.read_csv(tmp_path / "out.csv")["class"]).values())) == 1
