"""On worker processes, which all these tests share."""

import gc
import os
import pickle
import signal

import dask.array as da
import joblib
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster, Scheduler, SpecCluster, Worker, futures_of

import manifill as m
from manifill.dask import fit_resample
from manifill.dask.memory import Budget
from support.command import fail, succeed
from support.partitioned import check, customers, numbers, split


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("kind", [m.ADASYN, m.BorderlineSMOTE, m.LocalManifoldSampler])
def test_samplers_that_look_at_the_majority(client, kind):
    X, y = customers()
    lazy = split(X, [0, 30, 250]), split(y, [100])
    check(kind(random_state=0), (X, y), lazy, exact=kind is not m.LocalManifoldSampler)


@pytest.mark.parametrize("kind", [m.SMOTE, m.PCASampler])
def test_a_class_in_blocks(client, kind):
    X, y = numbers((300, 160))
    lazy = da.from_array(X, (100, 3)), da.from_array(y, 70)
    check(kind(random_state=0), (X, y), lazy, exact=kind is m.SMOTE, memory_limit="150kB")


def test_blocks_count_for_more_on_a_small_worker_so_that_it_spills_in_time(client):
    X, y = numbers((3000, 1600), columns=20)
    lazy = da.from_array(X, (2300, 20)), da.from_array(y, 2300)
    blocks = futures_of(fit_resample(m.PCASampler(), *lazy, memory_limit="2MB")[0])
    reported = sum(client.nbytes([block.key for block in blocks], summary=False).values())
    assert 2.9 < reported / (X[y == 1].nbytes + y[y == 1].nbytes) < 3.1
    assert Budget(64 * 10**9, 1).weight < 1.01


def test_the_budget_is_that_of_the_smallest_of_many_workers():
    options = {"host": "127.0.0.1", "dashboard_address": None}
    workers = {
        number: {"cls": Worker, "options": options | {"nthreads": 1, "memory_limit": f"{size}GB"}}
        for number, size in enumerate([9] * 6 + [8] + [9] * 6)
    }
    scheduler = {"cls": Scheduler, "options": options | {"dashboard_address": "127.0.0.1:0"}}
    with SpecCluster(workers, scheduler) as cluster, Client(cluster):
        assert Budget.of_workers().limit == 8 * 10**9


def test_the_result_outlives_persisted_input(client):
    X, y = numbers()
    sampler = m.SMOTE(random_state=0)
    lazy = client.persist([da.from_array(X, (100, 5)) + 1, da.from_array(y, 70) + 1])
    lazy = fit_resample(sampler, *lazy)
    gc.collect()
    client.submit(int).result()  # The scheduler has heard of any release by now.
    for found, expected in zip(lazy, sampler.fit_resample(X + 1, y + 1), strict=True):
        assert np.array_equal(found.compute(), expected)


def test_the_limit_is_the_workers(client):
    assert Budget.of_workers() == Budget(2 * 10**9, 1)


@pytest.mark.filterwarnings("ignore:Class")
def test_the_majority_stays_on_the_workers(client, monkeypatch):
    """Even a column of names, whose levels are as many as the rows, is not gathered."""
    X, y = customers((20_000, 20))
    received, gather = [], client.gather

    def spy(*arguments, **options):
        result = gather(*arguments, **options)
        received.append(len(pickle.dumps(result)))
        return result

    lazy = split(X, [5000, 10_000, 15_000]), split(y, [5000, 10_000, 15_000])
    monkeypatch.setattr(client, "gather", spy)
    fit_resample(m.ADASYN(), *lazy)
    # Most of it is the sample for snapping, whose size is fixed.
    assert 0 < sum(received) < len(pickle.dumps(X["name"])) / 2


def test_compare_runs_its_folds_on_the_workers(client):
    X, y = numbers((80, 20))
    options = {"samplers": ["PCASampler"], "cv": 3, "random_state": 0}
    client.wait_for_workers(2)
    before = client.cluster.scheduler.n_tasks
    with joblib.parallel_config("dask"):
        scores = m.compare(X, y, **options).scores
    assert client.cluster.scheduler.n_tasks > before
    assert scores.equals(m.compare(X, y, n_jobs=1, **options).scores)


def test_the_command_on_a_scheduler(client, tmp_path):
    X, y = customers()
    pl.from_pandas(X.assign(kind=y)).write_parquet(tmp_path / "in.parquet", row_group_size=50)
    options = "--target", "kind", "--sampler", "adasyn", "--seed", 1
    remote = "--scheduler", client.scheduler.address, "--memory-limit", "500kB"
    succeed("resample", tmp_path / "in.parquet", tmp_path / "one.parquet", *options)
    before = client.cluster.scheduler.n_tasks
    outcome = succeed("resample", tmp_path / "in.parquet", tmp_path / "many", *options, *remote)
    assert client.cluster.scheduler.n_tasks > before + 10
    assert "Sampler: ADASYN" in outcome.out
    assert pl.read_parquet(tmp_path / "many").equals(pl.read_parquet(tmp_path / "one.parquet"))
    assert "exists" in fail("resample", tmp_path / "in.parquet", tmp_path / "many", *options)


def test_a_worker_killed_part_way_changes_no_row(client, tmp_path):
    """It dies holding blocks of a large class, and their neighbour lists."""
    X, y = numbers((400, 160, 10))
    sampler, fuse = m.SMOTE(random_state=0), tmp_path / "fuse"
    fuse.touch()

    def die_once(block, block_id=None):
        if block_id[0] == 10 and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    lazy = da.from_array(X, (100, 5)), da.from_array(y, 100)
    X_new, y_new = fit_resample(sampler, *lazy, memory_limit="150kB")
    assert futures_of(X_new)
    before = set(client.run(os.getpid).values())
    found = X_new.map_blocks(die_once, meta=X[:0]).compute()
    expected = sampler.fit_resample(X, y)
    assert not fuse.exists()
    assert np.array_equal(found, expected[0])
    assert np.array_equal(y_new.compute(), expected[1])
    assert before - set(client.run(os.getpid).values())
