"""Balance a Parquet data set of four times the workers' total memory, and a tenth of it.

    python benchmarks/larger_than_memory.py FOLDER

It runs `manifill resample --scheduler` against fresh worker processes. The data are generated in a
temporary folder inside FOLDER, which needs room for three times the larger set.
"""

import argparse
import logging
import math
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from dask.utils import parse_bytes
from distributed import Client, LocalCluster

COLUMNS, ROWS_PER_GROUP, RARE_SHARE = 32, 30_000, 0.005
TIMES_MEMORY = 4
BYTES_PER_FILE = ROWS_PER_GROUP * COLUMNS * 8


def generate(folder, n_files):
    folder.mkdir()
    for number in range(n_files):
        random = np.random.default_rng(number)
        is_rare = random.random(ROWS_PER_GROUP) < RARE_SHARE
        values = random.random((COLUMNS, ROWS_PER_GROUP)) + 0.3 * is_rare
        rows = pa.table({f"x{at}": column for at, column in enumerate(values)} | {"rare": is_rare})
        pq.write_table(
            rows, folder / f"{number:05}.parquet", compression=None, use_dictionary=False
        )


def gigabytes(path):
    return sum(file.stat().st_size for file in path.rglob("*")) / 1e9


def peaks_during(command, workers):
    """The greatest resident memory of the command and of any worker, sampled at 50 Hz."""
    peaks = Counter()
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for watched in (process, *workers):
                    peaks[watched] = max(peaks[watched], watched.memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0
    assert all(worker.is_running() for worker in workers), "a worker ran out of memory"
    return peaks[process], max(peaks[worker] for worker in workers)


def measure(folder, n_files, options):
    source, out = folder / "in", folder / "out"
    generate(source, n_files)
    with (
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit=options.memory,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=str(folder),
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster),
    ):
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        command = [sys.executable, "-m", "manifill", "resample", source, out, "--target=rare"]
        command += [f"--sampler={options.sampler}", f"--scheduler={cluster.scheduler_address}"]
        start = time.perf_counter()
        of_command, of_worker = peaks_during(command, workers)
        seconds = time.perf_counter() - start
    rare = pq.read_table(out, columns=["rare"])["rare"].to_numpy()
    assert 2 * rare.sum() == len(rare)
    print(
        f"| {gigabytes(source):.2f} GB, {n_files * ROWS_PER_GROUP:,} rows "
        f"| {gigabytes(out):.2f} GB, {len(rare):,} rows | {seconds:.1f} s "
        f"| {of_worker / 1e6:.0f} MB | {of_command / 1e6:.0f} MB |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", type=parse_bytes, default="400MB", help="of each worker")
    parser.add_argument("--sampler", default="smote")
    options = parser.parse_args()
    tenth = math.ceil(TIMES_MEMORY * options.workers * options.memory / BYTES_PER_FILE / 10)
    print(f"{options.sampler}, on {options.workers} workers of {options.memory / 1e6:.0f} MB\n")
    print("| in | out | time | peak of a worker | peak of the command |\n|---|---|---|---|---|")
    for n_files in (tenth, 10 * tenth):
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            measure(Path(folder), n_files, options)


if __name__ == "__main__":
    main()
