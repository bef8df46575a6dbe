import copy
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.utils.data import DataLoader, Subset, TensorDataset

from manifill import MLSMOTE, SMOTE, LocalManifoldSampler, RandomUnderSampler, TomekLinks
from manifill.torch import BalancedBatches
from support.samplers import classes

pytestmark = pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")


def epoch_of(batches):
    X, y = zip(*batches, strict=True)
    return torch.cat(X).numpy(), torch.cat(y).numpy()


def row_set(X):
    rows = {row.tobytes() for row in X}
    assert len(rows) == len(X)
    return rows


@pytest.mark.parametrize("kind", [SMOTE, LocalManifoldSampler])
def test_the_first_epoch_is_the_balanced_set_and_the_next_has_other_new_rows(kind):
    X, y = classes(200, 40, 15)
    dataset = BalancedBatches(kind(random_state=3), X, y, batch_size=30)
    first, second = epoch_of(dataset), epoch_of(dataset)
    balanced = kind(random_state=3).fit_resample(X, y)
    assert row_set(np.column_stack(first)) == row_set(np.column_stack(balanced))
    assert row_set(first[0]) & row_set(second[0]) == row_set(X)
    assert not np.array_equal(first[0][first[1] == 0], second[0][second[1] == 0])
    assert all(labels.bincount().tolist() == [10, 10, 10] for _, labels in dataset)


def test_any_number_of_jobs_gives_the_same_batches():
    X, y = classes(60, 12)
    one, many = (epoch_of(BalancedBatches(SMOTE(n_jobs=count), X, y)) for count in (1, 2**40))
    assert_array_equal(one[0], many[0])


def test_set_epoch_repeats_an_epoch_and_the_seed_changes_it():
    X, y = classes(60, 12)
    dataset, twin = (BalancedBatches(SMOTE(), X, y, 16) for _ in range(2))
    first, second = epoch_of(dataset)[0], epoch_of(dataset)[0]
    twin.set_epoch(1)
    assert_array_equal(epoch_of(twin)[0], second)
    reseeded = epoch_of(BalancedBatches(SMOTE(), X, y, 16, seed=1))[0]
    assert row_set(first) & row_set(reseeded) == row_set(X)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.bfloat16, torch.float32])
def test_tensors_keep_their_shape_and_dtype(dtype):
    images = (255 * torch.rand(50, 3, 5, 4, generator=torch.Generator().manual_seed(0))).to(dtype)
    y = (torch.arange(50) < 8).int()
    dataset = BalancedBatches(SMOTE(), images.transpose(2, 3), y, 32)
    batches = list(DataLoader(dataset, batch_size=None))
    assert [tuple(X.shape) for X, _ in batches] == [(size, 3, 4, 5) for size in (32, 32, 20)]
    assert {(X.dtype, labels.dtype) for X, labels in batches} == {(dtype, torch.int32)}
    assert len(dataset) == 3
    assert len(list(BalancedBatches(SMOTE(), images, y, 32, drop_last=True))) == 2


def test_blocks_of_wide_rows_join_up():
    X, y = classes(150, 20, columns=5000)
    rows = epoch_of(BalancedBatches(SMOTE(), X, y, 7))[0]
    assert row_set(rows) == row_set(SMOTE(random_state=0).fit_resample(X, y)[0])


def test_undersampled_epochs_are_balanced_and_go_through_the_majority():
    X, y = classes(60, 12)
    dataset = BalancedBatches(RandomUnderSampler(), X, y, 8)
    epochs = [epoch_of(dataset) for _ in range(5)]
    assert [np.bincount(labels).tolist() for _, labels in epochs] == [[12, 12]] * 5
    assert row_set(np.unique(np.vstack([rows for rows, _ in epochs]), axis=0)) == row_set(X)


def test_multi_label_targets():
    X, _ = classes(200)
    y = (np.random.default_rng(0).uniform(size=(200, 3)) < [0.6, 0.5, 0.1]).astype(np.float32)
    epoch = epoch_of(BalancedBatches(MLSMOTE(), X, y))
    balanced = MLSMOTE(random_state=0).fit_resample(X, y)
    assert sorted(map(tuple, np.hstack(epoch))) == sorted(map(tuple, np.hstack(balanced)))


@pytest.mark.parametrize(
    ("start", "persistent"), [("fork", False), ("fork", True), ("spawn", True)]
)
def test_workers_share_out_the_rows_of_each_epoch(start, persistent):
    X, y = classes(101, 20)
    alone, shared = (BalancedBatches(SMOTE(), X, y, 16) for _ in range(2))
    loader = DataLoader(
        shared, None, num_workers=2, multiprocessing_context=start, persistent_workers=persistent
    )
    for _ in range(3):
        assert row_set(epoch_of(loader)[0]) == row_set(epoch_of(alone)[0])


def test_ranks_get_disjoint_rows_and_equal_numbers_of_batches():
    X, y = classes(97, 20)
    ranks = [BalancedBatches(SMOTE(), X, y, 16, rank=rank, world_size=3) for rank in range(3)]
    whole = BalancedBatches(SMOTE(), X, y, 16)
    for _ in range(2):
        parts = [epoch_of(rank)[0] for rank in ranks]
        assert [len(part) for part in parts] == [64, 64, 64]
        assert row_set(np.vstack(parts)) < row_set(epoch_of(whole)[0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda of: pickle.loads(pickle.dumps(of))])
def test_a_copy_moves_on_to_new_epochs_under_forked_workers(duplicate):
    X, y = classes(101, 20)
    alone = BalancedBatches(SMOTE(), X, y, 16)
    loader = DataLoader(duplicate(alone), None, num_workers=2, multiprocessing_context="fork")
    for _ in range(2):
        assert row_set(epoch_of(loader)[0]) == row_set(epoch_of(alone)[0])


def test_a_dataset_stands_for_its_rows_and_labels():
    X, y = map(torch.as_tensor, classes(60, 12))
    pairs, expected = TensorDataset(X, y), epoch_of(BalancedBatches(SMOTE(), X, y))[0]
    for given in [pairs], [Subset(pairs, range(72))], [TensorDataset(X), y]:
        assert_array_equal(epoch_of(BalancedBatches(SMOTE(), *given))[0], expected)
    with pytest.raises(TypeError, match="a row and its label"):
        BalancedBatches(SMOTE(), TensorDataset(X))


def train_as_rank(rank, dataset, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/group", rank=rank, world_size=2)
    loader = DataLoader(dataset, None, num_workers=1, multiprocessing_context="fork")
    np.save(folder / f"{rank}.npy", [epoch_of(loader)[0] for _ in range(2)])
    torch.distributed.destroy_process_group()


def test_ranks_that_inherit_one_dataset_get_their_own_rows_of_each_epoch(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    X, y = classes(60, 12)
    dataset = BalancedBatches(SMOTE(), X, y)
    torch.multiprocessing.start_processes(
        train_as_rank, (dataset, tmp_path), 2, start_method="fork"
    )
    for rank in range(2):
        told = BalancedBatches(SMOTE(), X, y, rank=rank, world_size=2)
        assert_array_equal(np.load(tmp_path / f"{rank}.npy"), [epoch_of(told)[0] for _ in range(2)])


def test_a_spawned_worker_keeps_the_rank_of_its_process_group(monkeypatch):
    X, y = classes(60, 12)
    dataset = BalancedBatches(SMOTE(), X, y)
    for name, value in [("is_initialized", True), ("get_rank", 1), ("get_world_size", 4)]:
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    sent = pickle.dumps(dataset)
    monkeypatch.undo()
    told = BalancedBatches(SMOTE(), X, y, rank=1, world_size=4)
    assert_array_equal(epoch_of(pickle.loads(sent))[0], epoch_of(told)[0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sampler": TomekLinks()}, "TomekLinks"),
        ({"y": ["a"] * 30 + ["b"] * 10}, "y must be"),
        ({"batch_size": 0}, "batch_size"),
        ({"rank": 2, "world_size": 2}, "rank"),
        ({"rank": 0}, "world_size"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    X, y = classes(30, 10)
    with pytest.raises((TypeError, ValueError), match=message):
        BalancedBatches(**{"sampler": SMOTE(), "X": X, "y": y} | changes)


def test_the_example_finds_more_rare_digits_with_new_rows(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples/rare_digits.py"), run_name="__main__")
    plain, *balanced = (
        float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[1:]
    )
    assert len(balanced) == 2
    assert min(balanced) > plain


def test_new_rows_are_snapped():
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.normal(size=200), rng.choice([0.5, 2.0, 9.0], 200)], np.arange(200) < 20
    found, _ = epoch_of(BalancedBatches(SMOTE(), X, y.astype(int), batch_size=64))
    assert len(found) > len(X)
    assert set(found[:, 1]) == {0.5, 2.0, 9.0}
