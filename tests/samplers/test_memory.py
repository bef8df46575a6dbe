import json
import os
import subprocess
import sys

import pytest

from support import peaks

pytestmark = pytest.mark.skipif(
    sys.platform != "linux"
    or not os.access("/proc/self/clear_refs", os.W_OK)
    or "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="needs Linux's count of resident memory, and the ordinary allocator",
)
# Allocators that keep freed memory would charge it to one sampler and give it to the next.
PROMPT_FREEING = {
    "MALLOC_MMAP_THRESHOLD_": "65536",
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0",
}


@pytest.fixture(scope="module")
def measured():
    settings = os.environ | PROMPT_FREEING | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", peaks.__name__]
    return json.loads(subprocess.check_output(command, env=settings))


@pytest.mark.parametrize("container", peaks.CONTAINERS)
@pytest.mark.parametrize("name", peaks.CASES)
def test_the_peak_is_the_output_and_at_most_one_copy_of_the_rows_searched(
    measured, name, container
):
    peak, output = measured[f"{name} {container}"]
    searched = {"SMOTE": 0, "RandomOverSampler": 0, "SMOTENC": 0, "SMOTETomek": output}.get(name, 1)
    assert 0.4 * output < peak <= 1.2 * output + searched


def test_the_peak_of_smote_stays_low_on_short_rows(measured):
    peak, output = measured["narrow"]
    assert output < peak <= 1.2 * output
