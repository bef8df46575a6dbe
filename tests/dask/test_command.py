"""`manifill resample` in partitions writes what it writes in memory."""

import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import get_worker
from polars.testing import assert_frame_equal

import dask
from manifill.cli.dataset import Writer
from support.command import fail, succeed
from support.partitioned import customers, numbers

SMALL = "--memory-limit", "100kB"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mixed(sizes=(300, 25, 10)):
    X, y = customers(sizes)
    return pl.from_pandas(X.assign(kind=y)).with_columns(
        id=pl.int_range(pl.len()),
        code=pl.int_range(pl.len()) % 3 * 100,
        tags=pl.concat_list(pl.col("name")),
        nothing=pl.lit(None, pl.Float64),
        level=pl.col("plan").cast(pl.String).cast(pl.Enum(list("hgfedcba"))),
        price=pl.col("ratio").cast(pl.Decimal(9, 2)),
    )


def both_ways(source, out, *options, exact=True):
    common = "--target", "kind", "--seed", 0, *options
    whole = succeed("resample", source, "whole.parquet", *common)
    parts = succeed("resample", source, out, *common, *SMALL)
    cause, *report, _ = parts.out.splitlines()
    assert "partitions" in cause
    assert report == whole.out.splitlines()[:-1]
    assert not parts.err
    assert_frame_equal(pl.read_parquet(out), pl.read_parquet("whole.parquet"), check_exact=exact)
    return parts.out


def test_a_file_that_is_too_large_is_read_in_partitions(tmp_path):
    mixed().write_parquet("in.parquet", row_group_size=60)
    options = "--ignore", "id", "--categorical", "code", "--mark", "new", "--rows", "asks=70"
    out = both_ways("in.parquet", "out.parquet", *options, exact=False)
    assert "too large" in out
    assert "Sampler: LocalManifoldSampler" in out
    assert {path.stem for path in tmp_path.iterdir()} == {"in", "out", "whole"}


def test_a_class_that_is_too_large_goes_to_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("manifill.dask.memory._BLOCK_SHARE", 1 / 4)
    mixed((100, 70)).write_parquet("in.parquet", row_group_size=60)
    both_ways("in.parquet", "out", "--sampler", "smote", "--ignore", "id", "--categorical", "code")
    assert len(list((tmp_path / "out").iterdir())) > 2


def test_folders_names_are_columns():
    X, y = numbers((600, 20))
    rows = pl.DataFrame(X).with_columns(
        kind=y,
        year=2020 + pl.int_range(620) % 2,
        area=pl.Series(["12", "north"]).gather(1 * (X[:, 0] > 0)),
    )
    rows.to_pandas().to_parquet("in", partition_cols=["kind", "year", "area"])
    both_ways("in", "out.parquet", "--sampler", "borderline-smote", "--categorical", "area")


def test_a_categorical_target_in_folders_names_stays_text():
    labels = "NA", "7"
    X, y = numbers((600, 20))
    rows = pl.DataFrame(X).with_columns(kind=pl.Series(labels).gather(y))
    rows.to_pandas().to_parquet("in", partition_cols=["kind"])
    both_ways("in", "out.parquet", "--sampler", "smote", "--categorical", "kind")
    assert set(pl.read_parquet("out.parquet")["kind"]) == set(labels)


def test_a_file_that_fits_is_not():
    mixed().write_parquet("in.parquet")
    options = "--target", "kind", "--memory-limit", "1GB"
    assert "partitions" not in succeed("resample", "in.parquet", "out.parquet", *options).out


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("out.parquet", ("--sampler", "svm-smote", *SMALL), "SVMSMOTE needs the whole table"),
        ("out.csv", SMALL, "'tags' has the type"),
        ("out.parquet", ("--memory-limit", "lots"), "takes a size"),
        ("out", ("--mark", "id"), "column 'id' already"),
    ],
)
def test_refusals(tmp_path, out, options, message):
    mixed().write_parquet("in.parquet")
    assert message in fail("resample", "in.parquet", out, "--target", "kind", *options)
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


@pytest.mark.parametrize(
    ("name", "out"), [("in.csv", "out.csv"), ("in.csv.gz", "out.parquet"), ("in.jsonl", "out.csv")]
)
def test_text_that_is_too_large_is_read_in_partitions(tmp_path, monkeypatch, name, out):
    monkeypatch.setattr("manifill.cli.delimited._BLOCK_BYTES_A_COLUMN", 1)
    monkeypatch.setattr("manifill.cli.delimited._BLOCK_BYTES", 4000)
    monkeypatch.setattr("manifill.cli.reading._JSON_BLOCK_BYTES", 4000)
    X, y = numbers((1500, 15))
    row = pl.int_range(len(y))
    rows = pl.DataFrame(X.round(1)).with_columns(
        kind=y,
        id=row,
        town=pl.Series(["Rome, IT", "Köln", None]).gather(np.arange(len(y)) % 3),
        day=pl.date(2024, 1 + row % 12, 1 + row // 100).dt.strftime("%d/%m/%Y"),
        late=pl.when(row > 900).then(row % 7 / 2),
        count=row % 11 * (1 + row // 1000 * 10**6),
    )
    if name == "in.jsonl":
        rows.write_ndjson(name)
    else:
        rows.write_csv(name, compression="gzip" if name.endswith("gz") else "uncompressed")
    options = "--target", "kind", "--seed", 0, "--sampler", "smote", "--mark", "new"
    whole = succeed("resample", name, f"whole-{out}", *options)
    parts = succeed("resample", name, out, *options, "--memory-limit", "300kB")
    cause, *report, _ = parts.out.splitlines()
    assert "too large" in cause
    assert report == whole.out.splitlines()[:-1]
    read = pl.read_parquet if out == "out.parquet" else partial(pl.read_csv, infer_schema=False)
    assert_frame_equal(read(out), read(f"whole-{out}"), check_exact=True)
    assert {path.name for path in tmp_path.iterdir()} == {name, out, f"whole-{out}"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.lit(None, pl.String).alias("kind"), "empty in data row 336"),
        (pl.col("id").cast(pl.String), "b.parquet has other columns or types"),
    ],
)
def test_a_bad_file_leaves_out_as_it_was(tmp_path, change, message):
    mixed().write_parquet("in/a.parquet", mkdir=True)
    mixed().with_columns(change).write_parquet("in/b.parquet")
    (tmp_path / "out.parquet").write_text("old")
    error = fail("resample", "in", "out.parquet", "--target", "kind", "--ignore", "id", *SMALL)
    assert message in error
    assert len(error.splitlines()) == 1
    assert (tmp_path / "out.parquet").read_text() == "old"
    assert {path.stem for path in tmp_path.iterdir()} == {"in", "out"}


def test_partitions_as_text(tmp_path):
    mixed().drop("tags").write_parquet("in.parquet", row_group_size=60)
    options = "--target", "kind", "--seed", 0, "--sampler", "smote", "--ignore", "id"
    succeed("resample", "in.parquet", "whole.csv", *options)
    assert "partitions" in succeed("resample", "in.parquet", "parts.csv", *options, *SMALL).out
    assert (tmp_path / "parts.csv").read_text() == (tmp_path / "whole.csv").read_text()


def test_the_local_worker_listens_only_for_tls_whatever_scheduler_is_configured(monkeypatch):
    def listening():
        own = psutil.Process().net_connections()
        return {at.laddr for at in own if at.status == psutil.CONN_LISTEN}

    def look(*_, **__):
        worker = get_worker()
        seen.append((listening() - before, {worker.address, worker.scheduler.address}))

    before, seen = listening(), []
    monkeypatch.setattr(Writer, "_save", look)
    mixed().write_parquet("in.parquet")
    with socket.create_server(("127.0.0.1", 0)) as other:
        before.add(other.getsockname())
        with dask.config.set({"scheduler-address": f"tcp://127.0.0.1:{other.getsockname()[1]}"}):
            succeed("resample", "in.parquet", "out", "--target", "kind", "--sampler", "random")
    ports, addresses = seen[0]
    assert {f"tls://{ip}:{port}" for ip, port in ports} == addresses


def test_ctrl_c_while_partitions_are_written_leaves_nothing(tmp_path):
    X, y = numbers((600, 20))
    pl.DataFrame(X).with_columns(kind=y).write_parquet("in.parquet")
    options = "--target", "kind", "--sampler", "smote", "--rows", "1=20000000"
    command = [sys.executable, "-m", "manifill", "resample", "in.parquet", "out", *options]
    with subprocess.Popen([*command, "--memory-limit", "500MB"], stderr=subprocess.PIPE) as process:
        while process.poll() is None and len(list(tmp_path.glob(".*/out/*"))) < 3:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(25) == 130  # Dask gives up closing after 60 seconds.
        finally:
            process.kill()
        assert not process.stderr.read().strip()
    assert os.listdir() == ["in.parquet"]


def test_undersampling_keeps_the_rows_that_it_keeps_in_memory():
    mixed().write_parquet("in.parquet", row_group_size=40)
    both_ways("in.parquet", "out.parquet", "--sampler", "RandomUnderSampler", "--ignore", "id")
    assert pl.read_parquet("out.parquet").height == 30


def test_too_many_rows_for_a_sheet_are_refused_before_any_is_written(monkeypatch):
    monkeypatch.setattr(Writer, "old", None)
    mixed().drop("tags").write_parquet("in.parquet")
    options = "--target", "kind", "--sampler", "random", "--rows", "asks=2000000", *SMALL
    assert "A sheet holds" in fail("resample", "in.parquet", "out.xlsx", *options)
