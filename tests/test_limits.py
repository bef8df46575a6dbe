"""A container's limits, as Linux's control groups show them."""

import os

import numpy as np
import pytest

from manifill import _limits, rbf_kernel

VERSION_1 = {
    "cgroup": "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a",
    "memory/memory.limit_in_bytes": "500000000",  # The container sees its own group as the top.
    "cpu/cpu.cfs_quota_us": "250000",
    "cpu/cpu.cfs_period_us": "100000",
}
VERSION_2 = {
    "cgroup": "0::/pod/job",
    "pod/job/memory.max": "max",
    "pod/job/cpu.max": "250000 100000",
    "pod/memory.max": "500000000",
    "pod/cpu.max": "800000 100000",
}


@pytest.fixture
def container(tmp_path, monkeypatch):
    def enter(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(_limits, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(_limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    return enter


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_tightest_limits_count(container, files):
    container(files)
    assert _limits.cpu_limit() == 3
    with pytest.raises(ValueError, match=r"need 0.8 GB.* has 0.5 GB"):
        rbf_kernel(np.zeros((10_000, 1)))


@pytest.mark.parametrize(
    "files",
    [{}, VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1"}, {"cgroup": "0::/", "cpu.max": "max 1"}],
)
def test_without_a_quota_all_cores_count(container, files):
    container(files)
    assert _limits.cpu_limit() == 64
